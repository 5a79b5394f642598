//! Turns bytes into text.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Result;
use crate::error::within;
use crate::limits;

fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(input)
}

/// The whole input.
#[cfg(any(feature = "csv", feature = "trtexec"))]
pub(crate) fn read_all(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    decoded(input).take(limits::MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    within(bytes.len(), limits::MAX_TEXT_BYTES, "bytes")?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// Hands `visit` each line with its number and its line end, which only a last line can lack.
///
/// Serial consoles end lines with any mix of CR and LF, so either ends one; only LF counts towards the number.
#[cfg(any(feature = "kernel-log", feature = "trtexec"))]
pub(crate) fn for_each_line(input: impl Read, mut visit: impl FnMut(u64, &str) -> Result<()>) -> Result<()> {
    use std::io::{BufRead, BufReader};

    let mut input = BufReader::with_capacity(1 << 16, decoded(input));
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        if input.by_ref().take(limits::MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        within(bytes.len(), limits::MAX_LINE_BYTES, "bytes in a line")?;
        let text = String::from_utf8_lossy(&bytes);
        for line in text.split_inclusive('\r').filter(|line| *line != "\n" || text.len() == 1) {
            visit(number, line)?;
        }
    }
    Ok(())
}
