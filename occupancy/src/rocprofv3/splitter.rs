//! Splits CSV text into rows of cells, in place.
//!
//! The `csv` crate copies every byte through a state machine. On rows of short numbers that alone takes
//! over half of the time that `wc -w` needs for the file. The tests hold this splitter to that crate's results.

use std::io::{self, Read};
use std::ops::Range;

const BUFFER_BYTES: u64 = 128 * 1024;

/// What [`Splitter::advance`] came to.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Found {
    Row,
    End,
    TooLong,
}

#[derive(Debug)]
pub(super) struct Splitter<R> {
    reader: R,
    separator: u8,
    line_end: u8,
    max_row_bytes: usize,
    buffer: Vec<u8>,
    /// Where the next row starts in `buffer`.
    next: usize,
    is_spent: bool,
    cells: Vec<Range<usize>>,
    /// The cells that have more to undo than a quote at each end.
    escaped: Vec<usize>,
    /// The line that the row ends on, from 1.
    pub line: u64,
    /// The line ends inside the row's quotes.
    pub quoted_lines: u64,
    /// Whether the text ended before the row's line did.
    pub lacks_line_end: bool,
}

impl<R: Read> Splitter<R> {
    pub fn new(reader: R, separator: u8, line_end: u8, max_row_bytes: usize) -> Self {
        Self {
            reader,
            separator,
            line_end,
            max_row_bytes,
            buffer: Vec::new(),
            next: 0,
            is_spent: false,
            cells: Vec::new(),
            escaped: Vec::new(),
            line: 0,
            quoted_lines: 0,
            lacks_line_end: false,
        }
    }

    pub fn advance(&mut self) -> io::Result<Found> {
        loop {
            let end = self.split();
            self.lacks_line_end = end == self.buffer.len();
            if end - self.next > self.max_row_bytes {
                self.line += 1;
                return Ok(Found::TooLong);
            }
            if self.lacks_line_end && !self.is_spent {
                self.refill()?;
            } else if self.next == self.buffer.len() {
                return Ok(Found::End);
            } else {
                self.next = self.buffer.len().min(end + 1);
                self.line += 1 + self.quoted_lines;
                for &index in &self.escaped {
                    let cell = &mut self.cells[index];
                    cell.end = cell.start + unquote(&mut self.buffer[cell.clone()]);
                }
                return Ok(Found::Row);
            }
        }
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// The cell at `index`, which is empty past the row's end.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| &self.buffer[cell.clone()])
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.width()).map(|index| self.cell(index))
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.next);
        self.next = 0;
        self.is_spent = self.reader.by_ref().take(BUFFER_BYTES).read_to_end(&mut self.buffer)? == 0;
        Ok(())
    }

    /// Marks the next row's cells, and gives the place of its line end, or else the buffer's length.
    fn split(&mut self) -> usize {
        let (text, separator, line_end) = (self.buffer.as_slice(), self.separator, self.line_end);
        self.cells.clear();
        self.escaped.clear();
        self.quoted_lines = 0;
        let mut start = self.next;
        loop {
            let is_quoted = text.get(start) == Some(&b'"');
            let (bare, is_simple) = match is_quoted {
                true => pass_quotes(text, start + 1, line_end, &mut self.quoted_lines),
                false => (start, true),
            };
            let length = text[bare..].iter().position(|&byte| byte == separator || byte == line_end);
            let end = length.map_or(text.len(), |length| bare + length);
            if is_quoted && is_simple && end == bare {
                self.cells.push(start + 1..end - 1);
            } else {
                if is_quoted {
                    self.escaped.push(self.cells.len());
                }
                self.cells.push(start..end);
            }
            if text.get(end) != Some(&separator) {
                return end;
            }
            start = end + 1;
        }
    }
}

/// The place after the closing quote, and whether there is one with no doubled quote before it.
#[inline]
fn pass_quotes(text: &[u8], mut at: usize, line_end: u8, lines: &mut u64) -> (usize, bool) {
    let mut is_simple = true;
    while let Some(distance) = memchr::memchr2(b'"', line_end, &text[at..]) {
        at += distance + 1;
        if text[at - 1] == line_end {
            *lines += 1;
        } else if text.get(at) == Some(&b'"') {
            (at, is_simple) = (at + 1, false);
        } else {
            return (at, is_simple);
        }
    }
    (text.len(), false)
}

/// Takes the quoting out of a cell that opens with a quote, and gives the length that is left.
fn unquote(cell: &mut [u8]) -> usize {
    let (mut from, mut to, mut is_open) = (1, 0, true);
    while let Some(&byte) = cell.get(from) {
        from += 1;
        if is_open && byte == b'"' {
            is_open = cell.get(from) == Some(&b'"');
            if !is_open {
                continue;
            }
            from += 1;
        }
        cell[to] = byte;
        to += 1;
    }
    to
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ours(text: impl Read) -> Vec<Vec<Vec<u8>>> {
        let (mut splitter, mut rows) = (Splitter::new(text, b',', b'\n', 100), Vec::new());
        while splitter.advance().unwrap() == Found::Row {
            rows.push(splitter.cells().map(<[u8]>::to_vec).collect());
        }
        rows.retain(|row| row != &[b""]);
        rows
    }

    fn reference(text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text);
        let rows = reader.byte_records().map(|row| row.unwrap().iter().map(<[u8]>::to_vec).collect());
        rows.filter(|row| row != &[b""]).collect()
    }

    #[test]
    fn every_short_text_splits_as_the_csv_crate_splits_it() {
        for code in 0..4_usize.pow(5) {
            let text: Vec<u8> = (0..5).map(|place| b"a,\"\n"[code >> (2 * place) & 3]).collect();
            for text in [text.clone(), [b"\"", &text[..], b"\"b\n"].concat()] {
                assert_eq!(ours(&text[..]), reference(&text), "{:?}", str::from_utf8(&text));
            }
        }
    }

    #[test]
    fn a_row_may_cross_the_end_of_the_buffer_anywhere() {
        let row = b"1,\"a\"\"\n,b\"c,\"d\"\n";
        for shift in 0..row.len() {
            let filler = b"a123456789b123456789c123456789d\n".repeat(BUFFER_BYTES as usize / 32);
            let text = [&filler[shift..], row, row].concat();
            assert_eq!(ours(&text[..]), reference(&text), "{shift}");
        }
    }
}
