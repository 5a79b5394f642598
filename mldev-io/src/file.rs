//! What the file readers share.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;

use crate::{Error, Result};

/// The most characters of a file that a message repeats.
const QUOTED: usize = 60;

impl Error {
    pub(crate) fn at_line(line: u64, message: impl Into<String>) -> Self {
        Self::Text { line, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into() }
    }
}

/// A whole text file of at most `limit` bytes.
pub(crate) fn text(reader: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(reader).take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(Error::invalid(format!("the file is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTED) {
        Some((cut, _)) => format!("`{}…`", &text[..cut]),
        None if text.is_empty() => "nothing".to_owned(),
        None => format!("`{text}`"),
    }
}
