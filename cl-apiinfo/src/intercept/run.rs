//! One pass over a trace: from events to records, and what the trace says about itself.

use super::event::{Event, Phase, Track};
use super::join::{Line, Span};
use super::json::{Parsed, Text};
use super::label::{Labels, Stage};
use super::records;
use super::tracks::Tracks;
use crate::{Handler, TraceInfo};

pub(super) struct Run<'h> {
    handler: &'h mut dyn Handler,
    labels: Labels,
    tracks: Tracks,
    line: Line,
    application: Option<String>,
    seen: Seen,
    stopped: bool,
}

/// What the trace has turned out to hold.
#[derive(Default)]
struct Seen {
    end_marker: bool,
    calls: bool,
    commands: u64,
    unjoined_commands: u64,
    lost_queues: bool,
    /// Stages that another tool wrote again, which may have turned `3.10` into `3.1`.
    rewritten_stages: bool,
}

impl<'h> Run<'h> {
    pub fn new(handler: &'h mut dyn Handler) -> Self {
        let (labels, tracks, seen) = Default::default();
        Self { handler, labels, tracks, line: Line::new(), application: None, seen, stopped: false }
    }

    pub fn is_wanted(&self) -> bool {
        !self.stopped
    }

    pub fn progress(&mut self, done: u64, total: u64) {
        self.handler.progress(done, total);
    }

    #[inline]
    pub fn add(&mut self, event: &Event<'_>) -> Parsed<()> {
        match event.phase {
            Phase::Span => self.add_span(event)?,
            Phase::Metadata => self.add_metadata(event)?,
            Phase::Other => {}
            Phase::Missing => return Err("an event with `ph`"),
        }
        self.deliver(false);
        Ok(())
    }

    #[inline]
    fn add_span(&mut self, event: &Event<'_>) -> Parsed<()> {
        let (Some(track), Some(name), Some(start_ns), Some(duration_ns)) =
            (event.track, event.name, event.start_ns, event.duration_ns)
        else {
            return Err("an event with `tid`, `name`, `ts` and `dur`");
        };
        let end_ns = start_ns.checked_add(duration_ns).ok_or("an event that ends within 2^64 ns")?;
        let label = self.labels.get(name, !matches!(track, Track::Thread(_)));
        self.line.label_bytes = self.labels.made_bytes;
        let queue = match (track, label.stage) {
            (Track::Thread(thread_id), _) => {
                self.seen.calls |= !label.is_overhead;
                self.line.add_call(
                    event.process_id,
                    event.id,
                    Span { label, track: thread_id, start_ns, end_ns },
                );
                return Ok(());
            }
            (Track::Pair(queue, _), Stage::Whole) | (Track::Negative(queue), _) => queue,
            (Track::Pair(_, queue), _) => {
                self.seen.rewritten_stages |= !event.is_verbatim;
                queue
            }
            (Track::Named, _) => {
                self.seen.lost_queues = true;
                0
            }
        };
        self.line.add_command(event.process_id, event.id, Span { label, track: queue, start_ns, end_ns });
        Ok(())
    }

    fn add_metadata(&mut self, event: &Event<'_>) -> Parsed<()> {
        match (event.name.unwrap_or(Text(b"")).0, event.track) {
            (b"clintercept_eof", _) => self.seen.end_marker = true,
            (b"process_name", _) => {
                _ = self.application.get_or_insert_with(|| event.title.decode().into_owned())
            }
            (b"thread_name", Some(Track::Pair(queue, _) | Track::Negative(queue))) => {
                self.tracks.name_queue(event.process_id, queue, &event.title.decode())?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Hands over the records that are ready, or `all`.
    #[inline]
    fn deliver(&mut self, all: bool) {
        while let Some(record) = self.line.ready(all) {
            if record.command.is_some() {
                self.seen.commands += 1;
                self.seen.unjoined_commands += u64::from(record.call.is_none());
            }
            self.stopped = self.stopped || records::deliver(record, &self.tracks, self.handler).is_break();
            self.line.drop_oldest();
        }
    }

    pub fn finish(mut self) -> TraceInfo {
        self.deliver(true);
        let mut info = TraceInfo::new("intercept");
        info.complete = self.seen.end_marker && !self.stopped;
        info.has_arguments = false;
        info.warnings = if self.stopped { Vec::new() } else { self.warnings() };
        info.application = self.application.filter(|name| !name.is_empty());
        info.devices = self.tracks.devices;
        info
    }

    fn warnings(&self) -> Vec<String> {
        let Seen { end_marker, calls, commands, unjoined_commands, .. } = self.seen;
        let warnings = [
            (!end_marker).then(|| {
                "the trace has no end marker: the run was killed, and what followed its last blocking call is \
                 lost; or the layer is version 3.0.4 or older, which writes none"
                    .to_owned()
            }),
            (!calls).then(|| "the trace has no calls, so host times are unknown; cliloader records them with -ccl".to_owned()),
            (commands == 0).then(|| "the trace has no commands, so device times are unknown; cliloader records them with -cdt".to_owned()),
            (calls && unjoined_commands > 0).then(|| {
                format!("{unjoined_commands} of {commands} commands could not be joined to their calls; both count in every total")
            }),
            (self.seen.lost_queues && self.tracks.devices.len() > 1).then(|| {
                "with -ckt the trace does not say which of its devices ran a command; -cdt does".to_owned()
            }),
            (self.seen.rewritten_stages && self.tracks.queues.len() >= 10).then(|| {
                "this JSON was saved again, which can turn the track 3.10 into 3.1: commands of queue 10 may be \
                 shown on queue 1"
                    .to_owned()
            }),
        ];
        warnings.into_iter().flatten().collect()
    }
}
