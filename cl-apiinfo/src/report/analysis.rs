//! One pass over a source, which hands each call to the summaries and the rules.

use std::cmp::Reverse;
use std::fmt;
use std::ops::{ControlFlow, Range};

use super::threads::Threads;
use super::{Seen, SeenCommand};
use crate::rules::{Coverage, Rules};
use crate::summary::{Api, Contexts, Devices, Kernels, Markers, Transfers};
use crate::{
    CommandType, Handler, ICLAPIInfoDataHandler, ICLEnqueueApiInfoDataHandler, Marker, Place, Report, Result,
    Rule, Source, TraceInfo,
};

/// Makes a [`Report`]. It keeps nothing per call, so a trace of any length fits in memory.
///
/// Either [`run`](Self::run) it on a source, or feed it as a [`Handler`] and then
/// [`finish`](Self::finish) it. It is `Send`, so threads can feed one through a mutex.
#[derive(Default)]
pub struct Analysis<'r> {
    from_ns: u64,
    to_ns: Option<u64>,
    origin_ns: Option<u64>,
    span: Option<Range<u64>>,
    device_ns: Option<u64>,
    untimed_commands: u64,
    threads: Threads,
    api: Api,
    devices: Devices,
    kernels: Kernels,
    transfers: Transfers,
    contexts: Contexts,
    markers: Markers,
    rules: Rules,
    own_rules: Vec<Box<dyn Rule + Send + 'r>>,
}

impl<'r> Analysis<'r> {
    /// An analysis of a whole trace with the built-in rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reports only on calls that begin at or after `from_ns` and before `to_ns`, and on their commands.
    /// Both are measured from the start of the trace's first call.
    #[must_use]
    pub fn window(mut self, from_ns: u64, to_ns: Option<u64>) -> Self {
        (self.from_ns, self.to_ns) = (from_ns, to_ns);
        self
    }

    /// Adds a rule, whose findings are ranked with the others.
    #[must_use]
    pub fn rule(mut self, rule: impl Rule + Send + 'r) -> Self {
        self.own_rules.push(Box::new(rule));
        self
    }

    /// Reads `source` once and reports on it.
    ///
    /// # Errors
    /// Those of the source.
    pub fn run(mut self, source: &mut dyn Source) -> Result<Report> {
        let trace = source.read(&mut self)?;
        Ok(self.finish(trace))
    }

    /// Reports on the calls that this handler has received.
    pub fn finish(mut self, mut trace: TraceInfo) -> Report {
        let Range { start: start_ns, end: end_ns } = self.span.unwrap_or_default();
        let wall_ns = end_ns - start_ns;
        let (threads, processes) = self.threads.active();
        let coverage = Coverage {
            wall_ns,
            has_calls: threads > 0,
            has_device_times: self.device_ns.is_some(),
            has_untimed_commands: self.untimed_commands > 0,
        };
        let (mut findings, skipped_rules) =
            self.rules.finish(&trace, &self.kernels, &self.devices, &coverage);
        findings.extend(self.own_rules.iter_mut().flat_map(|rule| rule.finish(&trace)));
        findings.sort_by_key(|finding| (Reverse(finding.time_ns), finding.severity, Reverse(finding.count)));
        trace.warnings.extend(self.devices.warning().into_iter().chain(self.kernels.warnings()));

        let api = self.api.finish();
        let (kernels, longest_kernels) = self.kernels.finish(&self.devices);
        let (transfers, longest_transfers) = self.transfers.finish();
        Report {
            complete: trace.complete,
            trace,
            origin_ns: self.origin_ns.unwrap_or(0),
            start_ns,
            end_ns,
            wall_ns,
            calls: api.iter().map(|function| function.timing.calls).sum(),
            threads,
            processes,
            api_ns: api.iter().map(|function| function.timing.total_ns).reduce(u64::saturating_add),
            device_ns: self.device_ns,
            busy_ns: self.devices.busy_ns(),
            untimed_commands: self.untimed_commands,
            api,
            kernels,
            transfers,
            contexts: self.contexts.finish(),
            devices: self.devices.finish(wall_ns),
            longest_kernels,
            longest_transfers,
            markers: self.markers.finish(),
            findings,
            skipped_rules,
        }
    }

    /// The window on the trace's clock. Without `from_ns` it also holds what began before the origin.
    fn bounds(&self, origin_ns: u64) -> (u64, Option<u64>) {
        let from_ns = if self.from_ns == 0 { 0 } else { origin_ns.saturating_add(self.from_ns) };
        (from_ns, self.to_ns.map(|to_ns| origin_ns.saturating_add(to_ns)))
    }

    fn see<'a>(&mut self, call: &'a dyn ICLAPIInfoDataHandler) -> Seen<'a> {
        let function = call.function();
        let (thread, place) = self.threads.place(call, function);
        let Place { start_ns, end_ns, is_host_call, .. } = place;
        let origin_ns = *self.origin_ns.get_or_insert(start_ns);
        let (from_ns, to_ns) = self.bounds(origin_ns);
        let failed = call.has_failed();
        Seen {
            call,
            function,
            place,
            thread,
            counts: start_ns >= from_ns && to_ns.is_none_or(|to_ns| start_ns < to_ns),
            failed,
            host_ns: if is_host_call { end_ns.saturating_sub(start_ns) } else { 0 },
            command: call.as_enqueue().filter(|_| !failed).map(|enqueue| self.see_command(enqueue)),
        }
    }

    fn see_command<'a>(&mut self, enqueue: &'a dyn ICLEnqueueApiInfoDataHandler) -> SeenCommand<'a> {
        let (kind, launch) = (enqueue.command_type(), enqueue.as_kernel());
        let run = enqueue.running_ns().zip(enqueue.device_ns());
        let run = run.map(|(start_ns, device_ns)| start_ns..start_ns.saturating_add(device_ns));
        let transfer = (launch.is_none() && enqueue.is_transfer()).then(|| enqueue.moved_bytes());
        let device = self.devices.number(enqueue.device_name());
        let device_free_ns = self.devices.occupy(device, run.as_ref());
        SeenCommand {
            enqueue,
            launch,
            transfer,
            kind,
            blocking: enqueue.is_blocking(),
            device,
            device_free_ns,
            run,
        }
    }

    fn summarize(&mut self, seen: &Seen<'_>) {
        self.extend_span(seen.place.start_ns..seen.place.end_ns.max(seen.place.start_ns));
        if seen.place.is_host_call {
            self.threads.mark_active(seen.thread);
            self.api.add(seen);
        }
        self.markers.add(seen);
        let Some(command) = &seen.command else { return };
        let Some(run) = command.run.clone() else {
            self.untimed_commands += u64::from(command.launch.is_some() || command.transfer.is_some());
            return;
        };
        let device_ns = run.end - run.start;
        self.device_ns = Some(self.device_ns.unwrap_or(0).saturating_add(device_ns));
        self.extend_span(run.clone());
        // These do no work, and some runtimes time them from when they were queued.
        if !matches!(command.kind, Some(CommandType::MARKER | CommandType::BARRIER)) {
            self.devices.add(command.device, run);
        }
        if let Some(launch) = command.launch {
            self.kernels.add(seen, command, launch, device_ns);
        } else if let Some(bytes) = command.transfer {
            self.transfers.add(seen, command, bytes, device_ns);
        }
        self.contexts.add_command(seen, command, device_ns);
    }

    fn extend_span(&mut self, times: Range<u64>) {
        let span = self.span.get_or_insert(times.clone());
        *span = span.start.min(times.start)..span.end.max(times.end);
    }
}

impl Handler for Analysis<'_> {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler) -> ControlFlow<()> {
        let seen = self.see(call);
        if seen.counts {
            self.summarize(&seen);
        }
        self.contexts.add_creation(&seen);
        self.rules.call(&seen);
        for rule in &mut self.own_rules {
            if seen.counts { rule.call(call, seen.place) } else { rule.call_outside_window(call) }
        }
        ControlFlow::Continue(())
    }

    fn marker_opened(&mut self, marker: &Marker<'_>) {
        self.markers.open(self.threads.number((marker.process_id, marker.thread_id)));
    }

    fn marker(&mut self, marker: &Marker<'_>) -> ControlFlow<()> {
        let (from_ns, to_ns) = self.bounds(self.origin_ns.unwrap_or(marker.end_ns));
        let within = marker.end_ns.min(to_ns.unwrap_or(u64::MAX)).checked_sub(marker.start_ns.max(from_ns));
        self.markers.close(self.threads.number((marker.process_id, marker.thread_id)), marker, within);
        ControlFlow::Continue(())
    }
}

impl fmt::Debug for Analysis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analysis")
            .field("from_ns", &self.from_ns)
            .field("to_ns", &self.to_ns)
            .finish_non_exhaustive()
    }
}
