//! One event of the trace, as it is written.

use super::json::{Cursor, Parsed, Text};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// `X`: a call, a command or a stage of one.
    Span,
    /// `M`: the name of the process or of a track, or the end of the trace.
    Metadata,
    /// Flow arrows, and whatever another tool added.
    Other,
    #[default]
    Missing,
}

/// What an event's `tid` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Track {
    Thread(u64),
    /// `<queue>.1`, or for a stage `<serial>.<queue>`.
    Pair(u64, u64),
    /// Minus the queue's number or handle, up to version 3.0.3.
    Negative(u64),
    /// The command's name: the queue is lost.
    Named,
}

#[derive(Default)]
pub(super) struct Event<'a> {
    pub phase: Phase,
    pub process_id: u32,
    pub track: Option<Track>,
    pub name: Option<Text<'a>>,
    pub start_ns: Option<u64>,
    pub duration_ns: Option<u64>,
    /// `args.id`: the number of the enqueue.
    pub id: Option<u64>,
    /// `args.name`: what a metadata event calls its process or track.
    pub title: Text<'a>,
    /// Whether it is spelled exactly as the layer writes a span.
    pub is_verbatim: bool,
}

impl<'a> Event<'a> {
    /// Fills an empty event. Returning one instead would copy it, which costs a tenth of a trace's time.
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let mut quick = Cursor { rest: cursor.rest };
        if self.read_verbatim(&mut quick).is_some() {
            cursor.rest = quick.rest;
            return Ok(());
        }
        *self = Self::default();
        self.read_any_spelling(cursor)
    }

    /// Nearly every event of a large trace is spelled so, and comparing whole keys is faster than finding them.
    #[inline(always)]
    fn read_verbatim(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        self.process_id = cursor.after(br#"{"ph":"X","pid":"#)?.plain_integer()? as u32;
        self.track = Some(track(cursor.after(br#","tid":"#)?).ok()?);
        self.name = Some(cursor.after(br#","name":""#)?.plain_text()?);
        self.start_ns = Some(cursor.after(br#"","ts":"#)?.three_decimals()?);
        self.duration_ns = Some(cursor.after(br#","dur":"#)?.three_decimals()?);
        if cursor.literal(br#","cname":""#) {
            cursor.plain_text()?;
            cursor.after(b"\"")?;
        }
        if cursor.literal(br#","args":{"id":"#) {
            self.id = Some(cursor.plain_integer()?);
            cursor.after(b"}")?;
        }
        (self.phase, self.is_verbatim) = (Phase::Span, true);
        cursor.after(b"}").map(drop)
    }

    #[inline(never)]
    fn read_any_spelling(&mut self, outer: &mut Cursor<'a>) -> Parsed<()> {
        // A cursor of this function's own can stay in registers.
        let mut cursor = Cursor { rest: outer.rest };
        let parsed = cursor.object(|cursor, key| self.member(cursor, key));
        outer.rest = cursor.rest;
        parsed
    }

    #[inline(always)]
    fn member(&mut self, cursor: &mut Cursor<'a>, key: &[u8]) -> Parsed<()> {
        match (key, cursor.peek()) {
            // A table library fills the keys that an event lacks with null.
            (_, Some(b'n')) => cursor.skip()?,
            (b"ph", _) if cursor.literal(br#""X""#) => self.phase = Phase::Span,
            (b"ph", _) if cursor.literal(br#""M""#) => self.phase = Phase::Metadata,
            (b"ph", _) => self.phase = cursor.string().map(|_| Phase::Other)?,
            (b"pid", _) => self.process_id = integer(cursor)? as u32,
            (b"tid", _) => self.track = Some(track(cursor)?),
            (b"name", _) => self.name = Some(cursor.string()?),
            (b"ts", _) => self.start_ns = Some(cursor.thousandths()?),
            (b"dur", _) => self.duration_ns = Some(cursor.thousandths()?),
            (b"args", Some(b'{')) => cursor.object(|cursor, key| match (key, cursor.peek()) {
                (b"id", Some(b'0'..=b'9')) => integer(cursor).map(|id| self.id = Some(id)),
                (b"id", Some(b'"')) => cursor.string().map(|id| self.id = id.decode().parse().ok()),
                (b"name", Some(b'"')) => cursor.string().map(|title| self.title = title),
                _ => cursor.skip(),
            })?,
            _ => cursor.skip()?,
        }
        Ok(())
    }
}

#[inline(always)]
fn integer(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    cursor.thousandths().map(|thousandths| thousandths / 1000)
}

#[inline(always)]
fn track(cursor: &mut Cursor<'_>) -> Parsed<Track> {
    if cursor.peek() == Some(b'"') {
        // No kernel's name starts with a digit, so such a string is a number that was saved as text.
        return cursor
            .string()
            .map(|text| numbered_track(&mut Cursor { rest: text.0 }).unwrap_or(Track::Named));
    }
    numbered_track(cursor).ok_or("a number or a string")
}

#[inline(always)]
fn numbered_track(cursor: &mut Cursor<'_>) -> Option<Track> {
    let (start, negative) = (cursor.rest, cursor.literal(b"-"));
    let (whole, digits) = cursor.digits();
    let (fraction, places) = if cursor.literal(b".") { cursor.digits() } else { (0, 0) };
    match (negative, fraction) {
        _ if digits == 0 => None,
        _ if places > 5 || matches!(cursor.rest.first(), Some(b'e' | b'E')) => {
            cursor.rest = start;
            from_float(cursor.bare())
        }
        (true, _) => Some(Track::Negative(whole)),
        (false, 0) => Some(Track::Thread(whole)),
        (false, _) => Some(Track::Pair(whole, fraction)),
    }
}

/// `2.1000000000000001` and `2.1e0` are how some tools print the float nearest to `2.1`.
#[cold]
fn from_float(number: &[u8]) -> Option<Track> {
    let number: f64 = str::from_utf8(number).ok()?.parse().ok()?;
    let text = format!("{:.5}", number.abs());
    let (whole, fraction) = text.trim_end_matches('0').split_once('.')?;
    let whole = whole.parse().ok()?;
    Some(match fraction.parse() {
        _ if number < 0.0 => Track::Negative(whole),
        Ok(fraction) => Track::Pair(whole, fraction),
        Err(_) => Track::Thread(whole),
    })
}
