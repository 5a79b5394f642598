//! Splits rows into cells.
//!
//! A general CSV reader takes one kind of quote and expects it doubled inside a cell. cuDLA wraps names in
//! single quotes with no known escaping, and a spreadsheet then adds double quotes around some of them.

use std::borrow::Cow;

use crate::{Error, Result, limits};

const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub(super) struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub quoted: bool,
    /// How many spaces were trimmed from its start.
    pub indent: usize,
}

/// A cursor over the rows of a text.
pub(super) struct Rows<'a> {
    pub rest: &'a str,
    pub delimiter: char,
    /// The line that the cursor is on.
    pub line: u64,
}

impl<'a> Rows<'a> {
    /// Fills `cells` with the next row, without its trailing empty cells.
    pub fn read(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<()> {
        cells.clear();
        let mut line_len = self.line_len();
        loop {
            limits::COLUMNS.check(cells.len() + 1).map_err(|error| error.on_line(self.line))?;
            let before = self.rest.len();
            cells.push(self.cell(line_len)?);
            if !self.rest.starts_with(self.delimiter) {
                break;
            }
            self.rest = &self.rest[1..];
            line_len = line_len.checked_sub(before - self.rest.len()).unwrap_or_else(|| self.line_len());
        }
        self.skip_line();
        while cells.pop_if(|cell| cell.text.is_empty() && !cell.quoted).is_some() {}
        Ok(())
    }

    pub fn line_len(&self) -> usize {
        self.rest.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(self.rest.len())
    }

    pub fn skip_line(&mut self) {
        let end = &self.rest[self.line_len()..];
        self.rest = end.strip_prefix("\r\n").or_else(|| end.strip_prefix(LINE_ENDS)).unwrap_or(end);
        self.line += 1;
    }

    fn cell(&mut self, line_len: usize) -> Result<Cell<'a>> {
        let line = self.rest[..line_len].trim_start_matches([' ', '\0']);
        let indent = line_len - line.len();
        self.rest = &self.rest[indent..];
        if line.starts_with('"') {
            return self.double_quoted();
        }
        if let Some(end) = line.strip_prefix('\'').and_then(|inner| self.closing_quote(inner)) {
            let text = &line[1..=end];
            self.rest = self.rest[end + 2..].trim_start_matches(' ');
            let text = if text.contains("''") { text.replace("''", "'").into() } else { text.into() };
            return Ok(Cell { text, quoted: true, indent });
        }
        // How cuDLA spells its lists of precisions is not known, so a list in brackets stays one cell.
        let list_end = if line.starts_with('[') { line.find(']').unwrap_or(0) } else { 0 };
        let end = line[list_end..].find(self.delimiter).map_or(line.len(), |end| list_end + end);
        self.rest = &self.rest[end..];
        Ok(Cell { text: line[..end].trim().into(), quoted: false, indent })
    }

    /// The first single quote that ends a cell. One that may be the second of a pair is taken only if no other does.
    fn closing_quote(&self, inner: &str) -> Option<usize> {
        let mut ends = inner.match_indices('\'').map(|(at, _)| at).filter(|&at| {
            let after = inner[at + 1..].trim_start_matches(' ');
            after.is_empty() || after.starts_with(self.delimiter)
        });
        let first = ends.clone().next();
        ends.find(|&at| (at - inner[..at].trim_end_matches('\'').len()).is_multiple_of(2)).or(first)
    }

    fn double_quoted(&mut self) -> Result<Cell<'a>> {
        let inner = &self.rest[1..];
        let mut end = 0;
        loop {
            let unclosed = || Error::at_line(self.line, "a double quote opens a cell, and none closes it");
            end += inner[end..].find('"').ok_or_else(unclosed)?;
            if !inner[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let text = &inner[..end];
        self.rest = inner[end + 1..].trim_start_matches(' ');
        if !(self.rest.is_empty()
            || self.rest.starts_with(LINE_ENDS)
            || self.rest.starts_with(self.delimiter))
        {
            let message =
                format!("text follows a cell's closing double quote; expected {:?}", self.delimiter);
            return Err(Error::at_line(self.line, message));
        }
        self.line += text.matches('\n').count() as u64;
        let text = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text);
        let text = if text.contains('"') { text.replace("\"\"", "\"").into() } else { text.into() };
        Ok(Cell { text, quoted: true, indent: 0 })
    }
}
