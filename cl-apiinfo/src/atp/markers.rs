//! One thread's entries in the marker section, paired into spans.

use std::borrow::Cow;
use std::ops::{ControlFlow, RangeInclusive};

use super::fields::{Fields, Mismatch, name_of};
use super::file::Text;
use super::header::Header;
use super::index::{Block, note_cut};
use super::lines::{BUFFER_BYTES, Lines};
use super::thread::has_all_digits;
use crate::{Handler, Marker, Result, TraceInfo};

pub(super) const BEGIN: &str = "clBeginPerfMarker";
pub(super) const END: &str = "clEndPerfMarker";
pub(super) const END_AND_NAME: &str = "clEndPerfMarkerEx";

pub(super) struct MarkerCursor {
    lines: Lines,
    owner: (u32, u64),
    next: Option<Entry>,
    open: Vec<Marker<'static>>,
    latest_ns: u64,
    unopened: u64,
    unclosed: u64,
    cut_line: Option<u64>,
}

struct Entry {
    opens: bool,
    time_ns: u64,
    /// The name and the group.
    label: Option<(String, String)>,
}

impl MarkerCursor {
    pub fn new(block: &Block, header: &Header, buffer_bytes: usize) -> Self {
        Self {
            lines: block.lines(buffer_bytes),
            owner: header.owner(block.thread),
            next: None,
            open: Vec::new(),
            latest_ns: 0,
            unopened: 0,
            unclosed: 0,
            cut_line: None,
        }
    }

    pub fn next_ns(&self) -> Option<u64> {
        self.next.as_ref().map(|entry| entry.time_ns)
    }

    pub fn advance(&mut self, text: &mut dyn Text) -> Result<()> {
        self.next = None;
        if !self.lines.advance(text)? {
            return Ok(());
        }
        let line = self.lines.padded();
        let is_whole = |entry: &Entry| {
            entry.label.is_none() && (line.ends_with(b" ") || has_all_digits(entry.time_ns, self.latest_ns))
        };
        match entry(line) {
            Ok(entry) if self.lines.terminated || is_whole(&entry) => {
                self.latest_ns = entry.time_ns;
                self.next = Some(entry);
            }
            Err(mismatch) if self.lines.terminated => {
                return Err(self.lines.error(mismatch.expected, mismatch.found));
            }
            _ => self.cut_line = Some(self.lines.number),
        }
        Ok(())
    }

    pub fn deliver(&mut self, handler: &mut dyn Handler) -> ControlFlow<()> {
        let Some(Entry { opens, time_ns, label }) = self.next.take() else {
            return ControlFlow::Continue(());
        };
        let (process_id, thread_id) = self.owner;
        let new = || Marker { process_id, thread_id, start_ns: time_ns, ..Marker::default() };
        let Some(mut marker) = (if opens { Some(new()) } else { self.open.pop() }) else {
            self.unopened += 1;
            return ControlFlow::Continue(());
        };
        if let Some((name, group)) = label {
            (marker.name, marker.group) = (Cow::Owned(name), Cow::Owned(group));
        }
        marker.end_ns = time_ns.max(marker.start_ns);
        if !opens {
            return handler.marker(&marker);
        }
        handler.marker_opened(&marker);
        self.open.push(marker);
        ControlFlow::Continue(())
    }

    /// Closes the markers that the program left open.
    pub fn close_all(&mut self, time_ns: u64, handler: &mut dyn Handler) -> ControlFlow<()> {
        self.unclosed = self.open.len() as u64;
        self.open.drain(..).rev().try_for_each(|marker| handler.marker(&Marker { end_ns: time_ns, ..marker }))
    }
}

fn entry(line: &[u8]) -> Result<Entry, Mismatch<'_>> {
    const TIME: &str = "a marker's time";
    let mut fields = Fields(line);
    let keyword = fields.word();
    let label = |name, rest: &[u8]| {
        let group = if rest.trim_ascii().is_empty() { b"Default" } else { rest.trim_ascii() };
        Some((name_of(name).into_owned(), name_of(group).into_owned()))
    };
    if keyword == BEGIN.as_bytes() {
        // A name may hold spaces and short numbers. The time is the line's longest number.
        let mut rest = fields;
        rest.word();
        let words = std::iter::from_fn(|| Some(rest.word()).filter(|word| !word.is_empty()));
        let digits = words.filter(|word| word.iter().all(u8::is_ascii_digit)).map(<[u8]>::len).max();
        let is_time = |mut rest: Fields<'_>| {
            let word = rest.word();
            Some(word.len()) == digits && word.iter().all(u8::is_ascii_digit)
        };
        let name = fields.words_until(is_time);
        let time_ns = fields.decimal(TIME)?;
        Ok(Entry { opens: true, time_ns, label: label(name, fields.0) })
    } else if keyword == END.as_bytes() {
        Ok(Entry { opens: false, time_ns: fields.decimal(TIME)?, label: None })
    } else if keyword == END_AND_NAME.as_bytes() {
        let (time_ns, name) = (fields.decimal(TIME)?, fields.word());
        Ok(Entry { opens: false, time_ns, label: label(name, fields.0) })
    } else {
        Err(Mismatch { expected: "`clBeginPerfMarker` or `clEndPerfMarker`", found: keyword })
    }
}

/// Reads every entry of a side file, so that its errors are its own, and gives the time that they cover.
pub(super) fn span(text: &mut dyn Text, blocks: &[Block]) -> Result<Option<RangeInclusive<u64>>> {
    let mut span: Option<RangeInclusive<u64>> = None;
    for block in blocks {
        let mut cursor = MarkerCursor::new(block, &Header::default(), BUFFER_BYTES);
        while let Some(time) = cursor.advance(text).map(|()| cursor.next_ns())? {
            span = Some(span.map_or(time..=time, |span| time.min(*span.start())..=time.max(*span.end())));
        }
    }
    Ok(span)
}

pub(super) fn warn(cursors: &[MarkerCursor], in_side_file: bool, info: &mut TraceInfo) {
    match cursors.iter().find_map(|cursor| cursor.cut_line) {
        Some(line) if in_side_file => {
            info.warnings.push(format!("the marker file is cut off at line {line}"))
        }
        Some(line) => note_cut(info, line),
        None => {}
    }
    let unopened: u64 = cursors.iter().map(|cursor| cursor.unopened).sum();
    if unopened > 0 {
        info.warnings.push(format!("ends of markers that were never opened are left out: {unopened}"));
    }
    let unclosed: u64 = cursors.iter().map(|cursor| cursor.unclosed).sum();
    if unclosed > 0 {
        info.warnings.push(format!("markers that were never closed run to the end of the trace: {unclosed}"));
    }
}
