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
    #[inline(always)]
    pub fn parse(cursor: &mut Cursor<'a>) -> Parsed<Self> {
        let start = cursor.rest;
        if let Some(event) = Self::verbatim(cursor) {
            return Ok(event);
        }
        cursor.rest = start;
        Self::in_any_spelling(cursor)
    }

    /// Nearly every event of a large trace is this, and comparing whole keys is twice as fast as finding them.
    #[inline(always)]
    fn verbatim(cursor: &mut Cursor<'a>) -> Option<Self> {
        let process_id = cursor.literal(br#"{"ph":"X","pid":"#).then(|| integer(cursor))?.ok()? as u32;
        let track = cursor.literal(br#","tid":"#).then(|| track(cursor))?.ok();
        let name = cursor.literal(br#","name":"#).then(|| cursor.string())?.ok();
        let start_ns = cursor.literal(br#","ts":"#).then(|| cursor.thousandths())?.ok();
        let duration_ns = cursor.literal(br#","dur":"#).then(|| cursor.thousandths())?.ok();
        if cursor.literal(br#","cname":"#) {
            cursor.string().ok()?;
        }
        let mut id = None;
        if cursor.literal(br#","args":{"id":"#) {
            id = Some(integer(cursor).ok().filter(|_| cursor.literal(b"}"))?);
        }
        let whole = track.is_some() && name.is_some() && start_ns.is_some() && duration_ns.is_some();
        let (phase, title) = (Phase::Span, Text::default());
        let event =
            Self { phase, process_id, track, name, start_ns, duration_ns, id, title, is_verbatim: true };
        (whole && cursor.literal(b"}")).then_some(event)
    }

    #[inline(never)]
    fn in_any_spelling(outer: &mut Cursor<'a>) -> Parsed<Self> {
        let mut event = Self::default();
        // A cursor of this function's own can stay in registers.
        let mut cursor = Cursor { rest: outer.rest };
        let parsed = cursor.object(|cursor, key| event.member(cursor, key));
        outer.rest = cursor.rest;
        parsed.map(|()| event)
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
        _ if places > 8 => shortened(&start[..start.len() - cursor.rest.len()]),
        (true, _) => Some(Track::Negative(whole)),
        (false, 0) => Some(Track::Thread(whole)),
        (false, _) => Some(Track::Pair(whole, fraction)),
    }
}

/// `2.1000000000000001` is how some tools print the float nearest to `2.1`.
#[cold]
fn shortened(number: &[u8]) -> Option<Track> {
    let text = format!("{:.6}", str::from_utf8(number).ok()?.parse::<f64>().ok()?);
    let (whole, fraction) = text.trim_end_matches('0').split_once('.')?;
    Some(Track::Pair(whole.parse().ok()?, fraction.parse().ok()?))
}
