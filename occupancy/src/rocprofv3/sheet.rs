//! A CSV file as rocprofv3 writes it, or as a spreadsheet saves it again: rows of cells, with named columns.

use std::io::{Chain, Cursor, Read};

use super::number;
use super::splitter::{Found, Splitter};
use crate::reading::text::{Decoding, decoding};
use crate::{Error, Result};

/// The header is looked for this far, past any title rows.
const HEAD_BYTES: u64 = 64 * 1024;
const HEAD_LINES: usize = 100;
/// The longest row. Names from template libraries reach tens of kilobytes.
const MAX_ROW_BYTES: usize = 4 << 20;

/// A column's title without case, spacing and underscores.
fn key(title: &[u8]) -> String {
    title.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|b| b.to_ascii_lowercase() as char).collect()
}

pub(super) fn no_header(columns: &[&str]) -> Error {
    let columns = columns.join(" and ");
    let reach = format!("the first {HEAD_LINES} lines and {HEAD_BYTES} bytes");
    Error::at_line(1, format!("found no header with the columns {columns} in {reach}"))
}

#[derive(Debug)]
pub(super) struct Header {
    keys: Vec<String>,
    separator: u8,
    line_end: u8,
    /// The lines and bytes up to the first row.
    lines: u64,
    size: usize,
}

impl Header {
    /// The first line that has all the columns of one of `kinds`.
    pub fn find(head: &[u8], kinds: &[&[&str]]) -> Option<Self> {
        let line_end = if head.contains(&b'\n') { b'\n' } else { b'\r' };
        let mut size = 0;
        head.split_inclusive(|&byte| byte == line_end).zip(1..).take(HEAD_LINES).find_map(|(line, lines)| {
            size += line.len();
            let count = |separator: &u8| line.iter().filter(|&byte| byte == separator).count();
            let separator = b"|\t;,".iter().copied().max_by_key(count)?;
            let keys = line.split(|&byte| byte == separator).map(key).collect();
            let header = Self { keys, separator, line_end, lines, size };
            kinds.iter().any(|titles| header.has(titles)).then_some(header)
        })
    }

    pub fn has(&self, titles: &[&str]) -> bool {
        titles.iter().all(|title| self.keys.contains(&key(title.as_bytes())))
    }

    pub fn optional(&self, title: &'static str) -> Option<Column> {
        let wanted = key(title.as_bytes());
        self.keys.iter().position(|key| *key == wanted).map(|index| Column { index, title })
    }

    pub fn required(&self, title: &'static str) -> Result<Column> {
        self.optional(title)
            .ok_or_else(|| Error::at_line(self.lines, format!("the header has no column {title}")))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Column {
    index: usize,
    title: &'static str,
}

type Text<R> = Chain<Cursor<Vec<u8>>, Decoding<R>>;

/// A cursor over the rows.
#[derive(Debug)]
pub(super) struct Sheet<R> {
    pub header: Header,
    row: Splitter<Text<R>>,
    /// The columns that have a title. A row may have more cells only if they are empty.
    width: usize,
}

impl<R: Read> Sheet<R> {
    /// Reads up to the header of one of `kinds`. Without one, `missing` gets the file's start.
    pub fn open(reader: R, kinds: &[&[&str]], missing: impl FnOnce(&[u8]) -> Error) -> Result<Self> {
        let (mut text, mut head) = (decoding(reader), Vec::new());
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let header = Header::find(&head, kinds).ok_or_else(|| missing(&head))?;
        let rows = Cursor::new(head.split_off(header.size)).chain(text);
        // The CR of a CRLF is trimmed with the last cell.
        let row = Splitter::new(rows, header.separator, header.line_end, MAX_ROW_BYTES);
        let width = header.keys.iter().rposition(|key| !key.is_empty()).map_or(0, |last| last + 1);
        Ok(Self { header, row, width })
    }

    /// Moves to the next row that is not empty.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            match self.row.advance()? {
                Found::Row if self.row.cells().all(|cell| cell.trim_ascii().is_empty()) => {}
                Found::Row => return Ok(true),
                Found::End => return Ok(false),
                Found::TooLong => {
                    return Err(
                        self.error(format!("the row is longer than the limit of {MAX_ROW_BYTES} bytes"))
                    );
                }
            }
        }
    }

    /// Whether the file ended before this row's line did.
    pub fn lacks_line_end(&self) -> bool {
        self.row.lacks_line_end
    }

    /// The line that the row ends on.
    pub fn line(&self) -> u64 {
        self.header.lines + self.row.line
    }

    /// The line of a row that the file ends in. If it has swallowed others, the file was not merely cut.
    pub fn last_line(&self) -> Result<u64> {
        match self.row.quoted_lines {
            0 => Ok(self.line()),
            swallowed => Err(Error::at_line(
                self.line().saturating_sub(swallowed),
                "a quote is opened and never closed",
            )),
        }
    }

    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::at_line(self.line(), problem)
    }

    /// Whether the row repeats the header, as it does where files were joined.
    pub fn is_header(&self) -> bool {
        self.row.width() >= self.width
            && self.row.cells().zip(&self.header.keys).all(|(cell, title)| key(cell) == *title)
    }

    /// Refuses a row whose cells do not line up with the titles.
    pub fn check_width(&self) -> Result<()> {
        let mut extra = (self.width..self.row.width()).map(|index| self.row.cell(index).trim_ascii());
        if self.row.width() < self.width || extra.any(|cell| !cell.is_empty()) {
            return Err(self.error(format!("found {} cells, expected {}", self.row.width(), self.width)));
        }
        Ok(())
    }

    pub fn cell(&self, column: Column) -> &[u8] {
        self.row.cell(column.index).trim_ascii()
    }

    #[inline(always)]
    pub fn number(&self, column: Column) -> Result<u64> {
        number::plain(self.row.cell(column.index)).map_or_else(|| self.formatted_number(column), Ok)
    }

    #[inline(never)]
    fn formatted_number(&self, column: Column) -> Result<u64> {
        let cell = self.cell(column);
        if let Some(number) = number::plain(cell) {
            return Ok(number);
        }
        let text = String::from_utf8_lossy(cell);
        number::formatted(&text, self.header.separator).map_err(|fault| {
            let shown: String = text.chars().take(60).collect();
            self.error(format!("{} is {shown:?}, {fault}", column.title))
        })
    }
}
