//! Turns the stored bytes of a text format into UTF-8.

use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// `stored` as UTF-8 with no byte-order mark. Bytes that are not UTF-8 pass, and become U+FFFD where they are used.
pub(crate) fn decoder<R: Read>(stored: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stored)
}

/// The same for the start of a file.
pub(crate) fn decoded(head: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    decoder(head).read_to_end(&mut text).expect("a slice can be read");
    text
}
