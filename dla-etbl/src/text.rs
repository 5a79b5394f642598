//! Turns bytes into text.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Result;
use crate::error::within;
use crate::limits::MAX_TEXT_BYTES;

fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(input)
}

/// The whole input.
pub(crate) fn read_all(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    decoded(input).take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    within(bytes.len(), MAX_TEXT_BYTES, "bytes")?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
