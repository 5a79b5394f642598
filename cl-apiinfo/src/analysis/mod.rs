//! One pass over a source, which hands each call to the summaries and the rules.

mod listing;
mod ranking;
mod threads;
mod verdict;

use std::fmt;
use std::ops::{ControlFlow, Range};

pub use listing::{ListedCall, calls_around};
use threads::Threads;

use crate::objects::Objects;
use crate::observed::{ObservedCall, ObservedCommand};
use crate::report::add_times;
use crate::rules::{Coverage, Rules};
use crate::summary::{
    Allocations, Api, CommandBuffers, Contexts, Devices, Kernels, Markers, Sites, Timeline, Transfers,
};
use crate::{
    Device, Function, Handler, ICLAPIInfoDataHandler, ICLEnqueueApiInfoDataHandler, MainLoop, Marker,
    NoTimes, Place, Report, Result, Rule, Source, TraceInfo,
};

/// If an idle device waits this long for a shape's first launch, the driver is taken to be compiling it.
const COMPILING_FROM_NS: u64 = 10_000_000;

impl Report {
    /// The report on a whole trace with the built-in rules. [`Analysis`] has the options.
    ///
    /// # Errors
    /// Those of the source.
    pub fn of(source: &mut dyn Source) -> Result<Self> {
        Analysis::new().run(source)
    }
}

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
    timed_commands: u64,
    untimed_commands: u64,
    /// The kernels, transfers and replays that were not sampled.
    not_sampled_commands: u64,
    objects: Objects,
    timeline: Timeline,
    sites: Sites,
    allocations: Allocations,
    command_buffers: CommandBuffers,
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
        let span = self.span.unwrap_or_default();
        let wall_ns = span.end - span.start;
        let (threads, processes) = self.threads.active();
        let found_loop = self.kernels.find_loop();
        let loop_times = found_loop.as_ref().map(|found| found.times.clone());
        let coverage = Coverage {
            wall_ns,
            steady_times: loop_times.clone().unwrap_or(span.clone()),
            has_calls: threads > 0,
            has_device_times: self.device_ns.is_some(),
            has_untimed_commands: self.untimed_commands + self.not_sampled_commands > 0,
            timed_command_ns: timed_command_ns(&trace),
            is_sampled: self.not_sampled_commands > 0,
        };
        let (mut findings, skipped_rules) =
            self.rules.finish(&trace, &self.kernels, &self.devices, &coverage);
        findings.extend(self.own_rules.iter_mut().flat_map(|rule| rule.finish(&trace)));
        ranking::rank(&mut findings, &trace, wall_ns);
        trace.warnings.extend(self.timeline.warning().into_iter().chain(self.kernels.warnings()));

        for kernel in &self.kernels.all {
            self.devices
                .add_estimate(kernel.device, kernel.estimate().map_or(0, |estimate| estimate.total_ns));
        }
        let estimated_ns = self.devices.estimated_ns();
        let splits = self.timeline.split(&span, loop_times.as_ref(), estimated_ns);
        let main_loop = found_loop.map(|found| MainLoop {
            kernel: self.kernels.all[found.kernel].name.clone(),
            iterations: found.iterations,
            iteration_ns: (splits.within_loop.wall_ns - splits.within_loop.building_ns) / found.iterations,
            start_ns: found.times.start,
            time: splits.within_loop,
        });

        let api = self.api.finish();
        let (kernels, longest_kernels) = self.kernels.finish(&self.devices);
        let (transfers, longest_transfers) = self.transfers.finish();
        let command_buffers = self.command_buffers.finish();
        let timings = kernels.iter().map(|row| row.timing).chain(transfers.iter().map(|row| row.timing));
        let timings = timings.chain(command_buffers.iter().map(|row| row.timing));
        let errors = timings.clone().filter_map(|timing| timing.error_ns);
        let device_error_ns = errors.reduce(|a, b| (a as f64).hypot(b as f64) as u64);
        let never_timed: u64 =
            timings.filter(|timing| timing.timed_calls == 0).map(|timing| timing.calls).sum();
        let mut report = Report {
            complete: trace.complete,
            verdict: String::new(),
            origin_ns: self.origin_ns.unwrap_or(0),
            start_ns: span.start,
            end_ns: span.end,
            wall_ns,
            time: splits.whole,
            main_loop,
            recording_ns: recording_ns(&trace, self.timed_commands),
            calls: api.iter().map(|function| function.timing.calls).sum(),
            threads,
            processes,
            api_ns: api.iter().map(|function| function.timing.total_ns).reduce(u64::saturating_add),
            device_ns: self.device_ns.map(|measured_ns| measured_ns.saturating_add(estimated_ns)),
            device_error_ns,
            busy_ns: self.timeline.has_device_times().then_some(splits.whole.device_ns),
            longest_gaps: self.timeline.into_gaps(),
            untimed_commands: self.untimed_commands + never_timed,
            estimated_commands: self.not_sampled_commands.saturating_sub(never_timed),
            api,
            kernels,
            transfers,
            contexts: self.contexts.finish(),
            devices: self.devices.finish(wall_ns, splits.whole.device_ns),
            longest_kernels,
            longest_transfers,
            markers: self.markers.finish(),
            sites: self.sites.finish(&trace),
            allocations: self.allocations.finish(),
            command_buffers,
            findings,
            skipped_rules,
            trace,
        };
        report.verdict = verdict::write(&report, &splits);
        report
    }

    /// The window on the trace's clock. Without `from_ns` it also holds what began before the origin.
    fn bounds(&self, origin_ns: u64) -> (u64, Option<u64>) {
        let from_ns = if self.from_ns == 0 { 0 } else { origin_ns.saturating_add(self.from_ns) };
        (from_ns, self.to_ns.map(|to_ns| origin_ns.saturating_add(to_ns)))
    }

    fn observe<'a>(&mut self, record: &'a dyn ICLAPIInfoDataHandler) -> ObservedCall<'a> {
        let function = record.function();
        let (thread, place) = self.threads.place(record, function);
        let Place { start_ns, end_ns, is_host_call, .. } = place;
        let origin_ns = *self.origin_ns.get_or_insert(start_ns);
        let (from_ns, to_ns) = self.bounds(origin_ns);
        let failed = record.has_failed();
        ObservedCall {
            record,
            function,
            place,
            thread,
            in_window: start_ns >= from_ns && to_ns.is_none_or(|to_ns| start_ns < to_ns),
            failed,
            host_ns: if is_host_call { end_ns.saturating_sub(start_ns) } else { 0 },
            command: record
                .as_enqueue()
                .filter(|_| !failed)
                .map(|enqueue| self.observe_command(enqueue, &place)),
        }
    }

    fn observe_command<'a>(
        &mut self,
        enqueue: &'a dyn ICLEnqueueApiInfoDataHandler,
        place: &Place,
    ) -> ObservedCommand<'a> {
        let launch = enqueue.as_kernel();
        let run = enqueue.running_ns().zip(enqueue.device_ns());
        let run = run.map(|(start_ns, device_ns)| start_ns..start_ns.saturating_add(device_ns));
        let run = run.filter(|run| !is_placeholder(enqueue, run));
        let device = self.devices.number(enqueue.device_name());
        let device_free_ns = self.devices.occupy(device, run.as_ref());
        let is_first =
            launch.is_some_and(|launch| self.objects.is_first_launch(place.process_id, device, launch));
        let idle_ns = run
            .as_ref()
            .zip(device_free_ns)
            .filter(|_| is_first)
            .map(|(run, free_ns)| run.start.saturating_sub(free_ns.max(place.start_ns)));
        ObservedCommand {
            enqueue,
            launch,
            transfer: (launch.is_none() && enqueue.is_transfer()).then(|| enqueue.moved_bytes()),
            kind: enqueue.command_type(),
            blocking: enqueue.is_blocking(),
            device,
            device_free_ns,
            not_sampled: run.is_none() && enqueue.no_times() == Some(NoTimes::NotSampled),
            compile_ns: idle_ns.filter(|&idle_ns| idle_ns >= COMPILING_FROM_NS).unwrap_or(0),
            run,
        }
    }

    fn summarize(&mut self, call: &ObservedCall<'_>, replay_ns: Option<u64>) {
        self.extend_span(call.place.start_ns..call.place.end_ns.max(call.place.start_ns));
        if call.place.is_host_call {
            self.threads.mark_active(call.thread);
            self.api.add(call);
        }
        self.timeline.add(call);
        self.allocations.add(call);
        let device_ns =
            call.command.as_ref().and_then(|command| self.summarize_command(call, command, replay_ns));
        self.markers.add(call, device_ns);
        self.sites.add(call, device_ns);
        if call.is_wait() {
            self.kernels.wait(call.place.end_ns);
        }
    }

    /// Gives the command's measured or estimated time.
    fn summarize_command(
        &mut self,
        call: &ObservedCall<'_>,
        command: &ObservedCommand<'_>,
        replay_ns: Option<u64>,
    ) -> Option<u64> {
        let is_replay = call.function == Function::EnqueueCommandBufferKHR;
        let has_row = u64::from(command.launch.is_some() || command.transfer.is_some() || is_replay);
        if let Some(run) = command.run.clone() {
            self.timed_commands += 1;
            self.device_ns = Some(self.device_ns.unwrap_or(0).saturating_add(run.end - run.start));
            self.extend_span(run);
        } else if command.not_sampled {
            self.not_sampled_commands += has_row;
        } else {
            self.untimed_commands += has_row;
            return None;
        }
        if command.does_work() {
            self.devices.add(command.device, command.run.clone());
        }
        let time_ns = match (command.launch, command.transfer) {
            (Some(launch), _) => self.kernels.add(call, command, launch),
            (_, Some(bytes)) => self.transfers.add(call, command, bytes),
            _ => command.device_ns().or(replay_ns),
        };
        // Kernels are estimated at the end, from their whole sample.
        if command.not_sampled && command.launch.is_none() {
            self.devices.add_estimate(command.device, time_ns.unwrap_or(0));
        }
        self.contexts.add_command(call, command, time_ns.unwrap_or(0));
        time_ns
    }

    fn extend_span(&mut self, times: Range<u64>) {
        let span = self.span.get_or_insert(times.clone());
        *span = span.start.min(times.start)..span.end.max(times.end);
    }
}

/// Mesa 22's rusticl has no clock, and gives every command the times 0, 1, 2 and 3.
fn is_placeholder(enqueue: &dyn ICLEnqueueApiInfoDataHandler, run: &Range<u64>) -> bool {
    run.end - run.start == 1 && run.start > 0 && enqueue.submitted_ns() == Some(run.start - 1)
}

/// What the driver charged for timing each command.
fn timed_command_ns(trace: &TraceInfo) -> Option<u64> {
    /// Measured on an H200. It stands in for the cost in a trace that does not state it.
    const NVIDIA_NS: u64 = 17_000;
    let is_nvidia = |device: &Device| device.name.starts_with("NVIDIA");
    match &trace.recording {
        Some(cost) => cost.timed_command_ns,
        None => trace.devices.iter().any(is_nvidia).then_some(NVIDIA_NS),
    }
}

/// The recorder's own time, and what the driver charged for timing commands.
fn recording_ns(trace: &TraceInfo, timed_commands: u64) -> Option<u64> {
    let timing_ns = timed_command_ns(trace).map(|each_ns| each_ns.saturating_mul(timed_commands));
    add_times(trace.recording.as_ref().and_then(|cost| cost.host_ns), timing_ns)
}

impl Handler for Analysis<'_> {
    fn call(&mut self, record: &dyn ICLAPIInfoDataHandler) -> ControlFlow<()> {
        let call = self.observe(record);
        let replay_ns = self.command_buffers.add(&call);
        if call.in_window {
            self.summarize(&call, replay_ns);
        }
        self.contexts.add_creation(&call);
        self.objects.call(&call);
        self.rules.call(&call, &self.objects);
        for rule in &mut self.own_rules {
            if call.in_window { rule.call(record, call.place) } else { rule.call_outside_window(record) }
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
