//! Cursors that each read the lines of one part of a shared file, and the fields of a line.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytes;

use super::MAX_LINE_BYTES;
use crate::{Error, Result};

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Small enough to stay in the processor's cache, and large enough that reads cost little.
pub(super) const BUFFER_BYTES: usize = 128 << 10;

/// Text in UTF-8 that can be read at any offset.
#[derive(Debug)]
pub(super) struct Text<R> {
    input: R,
    /// The whole text, if decoding changes it: a decoder cannot seek.
    decoded: Option<Vec<u8>>,
    pub bytes: Range<u64>,
}

impl<R: Read + Seek> Text<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        let mut head = Vec::new();
        input.rewind()?;
        input.by_ref().take(BOM.len() as u64).read_to_end(&mut head)?;
        if head.is_ascii() || head == BOM {
            let bytes = if head == BOM { BOM.len() as u64 } else { 0 }..input.seek(SeekFrom::End(0))?;
            return Ok(Self { input, decoded: None, bytes });
        }
        let mut decoded = Vec::new();
        DecodeReaderBytes::new(head.chain(&mut input)).read_to_end(&mut decoded)?;
        Ok(Self { input, bytes: 0..decoded.len() as u64, decoded: Some(decoded) })
    }

    fn fill(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.decoded {
            Some(decoded) => (&decoded[offset as usize..]).read_exact(buffer),
            None => self.input.seek(SeekFrom::Start(offset)).and_then(|_| self.input.read_exact(buffer)),
        }
    }
}

/// A cursor over the lines in a range of a [`Text`].
#[derive(Debug)]
pub(super) struct Lines {
    buffer: Vec<u8>,
    buffer_bytes: usize,
    /// The part of the range that is not yet in the buffer.
    unread: Range<u64>,
    /// The current line in the buffer, without its line end, and where the next one starts.
    line: Range<usize>,
    next: usize,
    /// The current line's number.
    pub number: u64,
    /// Whether the current line has a line end. If not, the file may have been cut within it.
    pub terminated: bool,
}

impl Lines {
    pub fn new(bytes: Range<u64>, lines_before: u64, buffer_bytes: usize) -> Self {
        Self {
            buffer: Vec::new(),
            buffer_bytes,
            unread: bytes,
            line: 0..0,
            next: 0,
            number: lines_before,
            terminated: true,
        }
    }

    /// The current line with its padding.
    #[inline]
    pub fn padded(&self) -> &[u8] {
        &self.buffer[self.line.clone()]
    }

    /// Where the line after the current one starts in the text.
    pub fn offset(&self) -> u64 {
        self.unread.start - (self.buffer.len() - self.next) as u64
    }

    pub fn bytes_left(&self) -> u64 {
        self.unread.end - self.offset()
    }

    /// Moves to the next line that is not blank, if there is one.
    #[inline]
    pub fn advance<R: Read + Seek>(&mut self, text: &mut Text<R>) -> Result<bool> {
        loop {
            self.line.start = self.next;
            if !self.take_line(text)? {
                self.release();
                return Ok(false);
            }
            if !self.padded().iter().all(u8::is_ascii_whitespace) {
                return Ok(true);
            }
        }
    }

    /// Frees the buffer of a cursor that is not needed any more.
    pub fn release(&mut self) {
        (self.buffer, self.line, self.next, self.unread.start) = (Vec::new(), 0..0, 0, self.unread.end);
    }

    /// Takes the next line into the current one, line end and all, if there is one.
    #[inline]
    pub fn take_line<R: Read + Seek>(&mut self, text: &mut Text<R>) -> Result<bool> {
        let mut searched = self.next;
        loop {
            let found = memchr::memchr(b'\n', &self.buffer[searched..]).map(|at| searched + at);
            let end = found.unwrap_or(self.buffer.len());
            if end - self.line.start > MAX_LINE_BYTES {
                let limit = format!("a line of at most {MAX_LINE_BYTES} bytes");
                return Err(Error::at_line(self.number + 1, limit, "a longer one"));
            }
            if found.is_none() && !self.unread.is_empty() {
                searched = end - self.line.start;
                self.refill(text)?;
            } else if found.is_none() && end == self.next {
                return Ok(false);
            } else {
                (self.line.end, self.terminated) = (end, found.is_some());
                self.next = end + usize::from(self.terminated);
                self.number += 1;
                return Ok(true);
            }
        }
    }

    /// Moves the current line to the front of the buffer and reads on after it.
    #[cold]
    fn refill<R: Read + Seek>(&mut self, text: &mut Text<R>) -> io::Result<()> {
        let kept = self.buffer.len() - self.line.start;
        self.buffer.copy_within(self.line.start.., 0);
        self.next -= self.line.start;
        self.line = 0..self.line.end.saturating_sub(self.line.start);
        let room = self.buffer_bytes.max(2 * kept) - kept;
        let more = (self.unread.end - self.unread.start).min(room as u64);
        self.buffer.resize(kept + more as usize, 0);
        text.fill(self.unread.start, &mut self.buffer[kept..])?;
        self.unread.start += more;
        Ok(())
    }

    /// An error at the current line.
    #[cold]
    pub fn error(&self, expected: &str, found: &[u8]) -> Error {
        let mut shown: String = String::from_utf8_lossy(found.trim_ascii()).chars().take(61).collect();
        if shown.chars().count() > 60 {
            shown.pop();
            shown.push('…');
        }
        let found = if shown.is_empty() { "the end of the line".into() } else { format!("`{shown}`") };
        Error::at_line(self.number, expected, found)
    }
}

/// What a line should have had, and the bytes from where it did not.
pub(super) struct Mismatch<'a> {
    pub expected: &'static str,
    pub found: &'a [u8],
}

/// The rest of a line whose fields are set apart by white space.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// Skips padding, which is most of a line, eight bytes at a time.
    #[inline]
    pub fn skip_space(&mut self) {
        while let Some(word) = self.0.first_chunk() {
            let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                self.0 = &self.0[others.trailing_zeros() as usize / 8..];
                break;
            }
            self.0 = &self.0[8..];
        }
        self.0 = self.0.trim_ascii_start();
    }

    /// The next field, which is empty at the end of the line.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_space();
        let length = self.0.iter().position(|&byte| byte <= b' ').unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(length);
        self.0 = rest;
        word
    }

    /// The next field as a decimal number.
    #[inline]
    pub fn decimal(&mut self, expected: &'static str) -> Result<u64, Mismatch<'a>> {
        self.skip_space();
        self.whole(decimal(self.0), expected)
    }

    /// The next field as a decimal number, or `None` for the `?` that our writer puts for an unknown one.
    #[inline]
    pub fn decimal_or_unknown(&mut self, expected: &'static str) -> Result<Option<u64>, Mismatch<'a>> {
        self.skip_space();
        match self.0 {
            [b'?', rest @ ..] => self.whole(Some((0, rest)), expected).map(|_| None),
            _ => self.decimal(expected).map(Some),
        }
    }

    /// The next field as a handle.
    #[inline]
    pub fn handle(&mut self, expected: &'static str) -> Result<u64, Mismatch<'a>> {
        self.skip_space();
        self.whole(number(self.0), expected)
    }

    #[inline]
    fn whole(
        &mut self,
        parsed: Option<(u64, &'a [u8])>,
        expected: &'static str,
    ) -> Result<u64, Mismatch<'a>> {
        match parsed {
            Some((value, rest)) if rest.first().is_none_or(|&byte| byte <= b' ') => {
                self.0 = rest;
                Ok(value)
            }
            _ => Err(Mismatch { expected, found: self.word() }),
        }
    }
}

/// The decimal number that `text` starts with, and the rest.
#[inline]
pub(super) fn decimal(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut rest) =
        match text.split_first_chunk().and_then(|(word, rest)| Some((eight_digits(*word)?, rest))) {
            Some(start) => start,
            None => (0, text),
        };
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        rest = tail;
    }
    (rest.len() < text.len()).then_some((value, rest))
}

/// The value of eight digits, found by adding neighbours in three steps. Times have thirteen or more.
#[inline]
fn eight_digits(word: [u8; 8]) -> Option<u64> {
    let digits = u64::from_le_bytes(word) ^ 0x3030_3030_3030_3030;
    // A byte is over 9 if its high half is set, or becomes so when 6 is added.
    if (digits | digits.wrapping_add(0x0606_0606_0606_0606)) & 0xF0F0_F0F0_F0F0_F0F0 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF)
}

/// The number that `text` starts with, as `NULL`, in hexadecimal or in decimal, and the rest.
#[inline]
pub(super) fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => {
            let (mut value, mut length) = (0u64, 0);
            while let Some(digit @ 0..16) = digits.get(length).map(|&byte| HEX_DIGITS[usize::from(byte)]) {
                value = value << 4 | u64::from(digit);
                length += 1;
            }
            (1..=16).contains(&length).then(|| (value, &digits[length..]))
        }
        [b'N', b'U', b'L', b'L', rest @ ..] => Some((0, rest)),
        [b'-', digits @ ..] => decimal(digits).map(|(value, rest)| (value.wrapping_neg(), rest)),
        _ => decimal(text),
    }
}

/// Each byte's value as a hexadecimal digit, or 16. Handles mix digits and letters at random, which
/// would defeat the prediction of branches.
const HEX_DIGITS: [u8; 256] = {
    let (mut table, mut byte) = ([16; 256], 0);
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// `bytes` as text. Checking first is much faster than the lossy conversion alone.
#[inline]
pub(super) fn text_of(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

/// How a space is spelled within a field.
pub(super) const SPACE: &str = "&nbsp;";

/// A name with its spaces put back.
#[inline]
pub(super) fn name_of(field: &[u8]) -> std::borrow::Cow<'_, str> {
    let name = text_of(field);
    if field.contains(&b'&') { name.replace(SPACE, " ").into() } else { name }
}
