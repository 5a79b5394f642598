//! Splits the wall time into parts that add up, and finds the longest gaps.
//!
//! The parts are ranked. Each has the union of its own intervals and those of all higher parts, so a part's
//! time is its union less the one above.

use std::cmp::Reverse;
use std::ops::Range;

use super::intervals::Intervals;
use crate::observed::ObservedCall;
use crate::tally::scale;
use crate::{Function, Gap, Place, TimeSplit};

const MAX_GAPS: usize = 5;
/// A shorter gap is only the host's usual work between two calls.
const GAP_FROM_NS: u64 = 1_000_000;
/// A command that starts this soon after its call found little work ahead of it.
const PROMPT_NS: u64 = 100_000;

/// The ranks, highest first.
#[derive(Clone, Copy)]
enum Rank {
    Device,
    Building,
    Queued,
    Untimed,
    Calls,
}

#[derive(Default)]
pub(crate) struct Timeline {
    unions: [Intervals; 5],
    /// One nanosecond for each command whose time is estimated, to tell when they were enqueued.
    estimated_commands: Intervals,
    /// The host's time in the calls that enqueued those commands, and in waits since the first of them.
    enqueuing: Intervals,
    waiting: Intervals,
    /// How many of the sample's commands started promptly, and how many did not.
    prompt_samples: u64,
    late_samples: u64,
    first_command_ns: Option<u64>,
    /// Whether a command with no times may still be running.
    untimed_pending: bool,
    /// The latest end of any call or command, and the function of the latest call.
    active_until_ns: Option<u64>,
    previous_function: Function,
    gaps: Vec<Gap>,
}

/// The time split of a whole run and of its loop.
pub(crate) struct Splits {
    pub whole: TimeSplit,
    pub within_loop: TimeSplit,
    /// The part of the start-up that the host spent outside OpenCL.
    pub start_up_host_ns: u64,
    /// Whether the host spent a third of the loop enqueuing and hardly waited, while the device kept up with it.
    /// Only a sampled run can show this, since timing every command has the same effect.
    pub host_limits_loop: bool,
    /// Whether the device seems always busy although it waits for the host, as when commands overlap.
    pub busy_time_is_too_high: bool,
}

impl Timeline {
    pub fn add(&mut self, call: &ObservedCall<'_>) {
        let Place { start_ns, end_ns, .. } = call.place;
        let end_ns = end_ns.max(start_ns);
        if call.place.is_host_call {
            self.note_gap(call);
        }
        let mut active_until_ns = end_ns;
        if let Some(command) = call.command.as_ref().filter(|command| command.does_work()) {
            self.first_command_ns.get_or_insert(start_ns);
            if let Some(run) = &command.run {
                let queued_ns = command.enqueue.queued_ns().unwrap_or(end_ns).max(start_ns).min(run.start);
                self.cover(Rank::Queued, queued_ns..run.end);
                if command.compile_ns > 0 {
                    self.cover(Rank::Building, run.start - command.compile_ns..run.start);
                }
                self.unions[..Rank::Queued as usize].iter_mut().for_each(|union| union.add(run.clone()));
                active_until_ns = active_until_ns.max(run.end);
                if command.enqueue.timing_chance().is_some() {
                    let is_prompt = run.start.saturating_sub(end_ns) < PROMPT_NS;
                    *(if is_prompt { &mut self.prompt_samples } else { &mut self.late_samples }) += 1;
                }
            } else if command.not_sampled {
                self.estimated_commands.add(start_ns..start_ns.saturating_add(1));
                self.enqueuing.add(start_ns..end_ns);
            }
            self.untimed_pending |= command.run.is_none();
        }
        self.active_until_ns = self.active_until_ns.max(Some(active_until_ns));
        if call.place.is_host_call {
            let rank = self.rank_of(call);
            self.cover(rank, start_ns..end_ns);
            if call.is_wait() && self.estimated_commands.span().is_some() {
                self.waiting.add(start_ns..end_ns);
            }
        }
    }

    fn rank_of(&mut self, call: &ObservedCall<'_>) -> Rank {
        use Function as F;
        match call.function {
            F::BuildProgram | F::CompileProgram | F::LinkProgram => Rank::Building,
            F::CreateProgramWithSource | F::CreateProgramWithBinary | F::CreateProgramWithIL => {
                Rank::Building
            }
            F::CreateKernel | F::CreateKernelsInProgram => Rank::Building,
            _ if call.fetches_binaries() => Rank::Building,
            _ if self.untimed_pending && call.is_wait() => {
                // A wait for one event says nothing about later commands.
                self.untimed_pending = call.function == F::WaitForEvents;
                Rank::Untimed
            }
            _ => Rank::Calls,
        }
    }

    #[inline]
    fn cover(&mut self, rank: Rank, interval: Range<u64>) {
        self.unions[rank as usize..].iter_mut().for_each(|union| union.add(interval.clone()));
    }

    fn note_gap(&mut self, call: &ObservedCall<'_>) {
        let previous = std::mem::replace(&mut self.previous_function, call.function);
        let Some(start_ns) = self.active_until_ns else { return };
        // Calls arrive by their end, so another thread's long call can turn out to cover a gap.
        if call.host_ns >= GAP_FROM_NS {
            for gap in &mut self.gaps {
                gap.duration_ns = gap.duration_ns.min(call.place.start_ns.saturating_sub(gap.start_ns));
            }
            self.gaps.retain(|gap| gap.duration_ns >= GAP_FROM_NS);
            self.gaps.sort_by_key(|gap| Reverse(gap.duration_ns));
        }
        let duration_ns = call.place.start_ns.saturating_sub(start_ns);
        // The device may have been busy with a command that has no times.
        if duration_ns < GAP_FROM_NS || self.untimed_pending {
            return;
        }
        let rank = self.gaps.partition_point(|gap| gap.duration_ns >= duration_ns);
        if rank < MAX_GAPS {
            let (previous_call, next_call) = (previous.name().into(), call.record.name().into());
            self.gaps
                .insert(rank, Gap { start_ns, duration_ns, previous_call, next_call, place: call.place });
            self.gaps.truncate(MAX_GAPS);
        }
    }

    pub fn has_device_times(&self) -> bool {
        self.unions[Rank::Device as usize].span().is_some()
    }

    pub fn warning(&self) -> Option<String> {
        let lost_ns = self.unions[Rank::Device as usize].too_late_ns;
        (lost_ns > 0).then(|| {
            format!(
                "commands arrived so far out of order that busy time may be too low by up to {lost_ns} ns"
            )
        })
    }

    pub fn into_gaps(self) -> Vec<Gap> {
        self.gaps
    }

    /// Splits `span`. `estimated_ns` is the device time of the commands that were not sampled.
    pub fn split(&self, span: &Range<u64>, main_loop: Option<&Range<u64>>, estimated_ns: u64) -> Splits {
        let within = |instant: u64| instant.clamp(span.start, span.end);
        let start_ns = within(main_loop.map(|times| times.start).or(self.first_command_ns).unwrap_or(0));
        let end_ns = within(main_loop.map_or(span.end, |times| times.end).max(start_ns));
        let [mut before, within_loop, after] = [span.start..start_ns, start_ns..end_ns, end_ns..span.end]
            .map(|stretch| self.split_stretch(stretch, estimated_ns));
        let start_up_host_ns = before.host_ns;
        before.start_up_ns = std::mem::take(&mut before.calls_ns) + std::mem::take(&mut before.host_ns);
        let sum = |part: fn(&TimeSplit) -> u64| part(&before) + part(&within_loop) + part(&after);
        let whole = TimeSplit {
            wall_ns: sum(|split| split.wall_ns),
            start_up_ns: sum(|split| split.start_up_ns),
            building_ns: sum(|split| split.building_ns),
            device_ns: sum(|split| split.device_ns),
            queued_ns: sum(|split| split.queued_ns),
            untimed_ns: sum(|split| split.untimed_ns),
            calls_ns: sum(|split| split.calls_ns),
            host_ns: sum(|split| split.host_ns),
        };
        let in_loop = |times: &Intervals| times.total_before(end_ns) - times.total_before(start_ns);
        let steady_ns = within_loop.wall_ns - within_loop.building_ns;
        // A full queue also holds up the calls that enqueue, but then the device is never idle and commands start
        // late. The first sign alone would miss a program whose queues overlap, since its busy time is too high.
        let seems_always_busy = within_loop.device_ns >= steady_ns - steady_ns / 20;
        let device_keeps_up = !seems_always_busy || self.prompt_samples > self.late_samples;
        let host_limits_loop = in_loop(&self.enqueuing) > steady_ns / 3
            && in_loop(&self.waiting) < steady_ns / 20
            && device_keeps_up;
        let busy_time_is_too_high = host_limits_loop && seems_always_busy;
        Splits { whole, within_loop, start_up_host_ns, host_limits_loop, busy_time_is_too_high }
    }

    fn split_stretch(&self, stretch: Range<u64>, estimated_ns: u64) -> TimeSplit {
        let wall_ns = stretch.end - stretch.start;
        let covered = |union: &Intervals| union.total_before(stretch.end) - union.total_before(stretch.start);
        let mut above_ns = 0;
        let [device_ns, building_ns, queued_ns, untimed_ns, calls_ns] = self.unions.each_ref().map(|union| {
            let own_ns = covered(union).clamp(above_ns, wall_ns) - above_ns;
            above_ns += own_ns;
            own_ns
        });
        let host_ns = wall_ns - above_ns;
        let mut split = TimeSplit {
            wall_ns,
            start_up_ns: 0,
            building_ns,
            device_ns,
            queued_ns,
            untimed_ns,
            calls_ns,
            host_ns,
        };

        // Commands that were not sampled ran while the device seemed idle, most likely while others waited.
        let commands = &self.estimated_commands;
        let mut unplaced_ns = scale(estimated_ns, covered(commands), commands.total_ns());
        for part in [&mut split.queued_ns, &mut split.untimed_ns] {
            let moved_ns = unplaced_ns.min(*part);
            *part -= moved_ns;
            unplaced_ns -= moved_ns;
            split.device_ns += moved_ns;
        }
        // The rest ran whatever the host did, so both of the host's parts give up the same share.
        let moved_ns = unplaced_ns.min(calls_ns + host_ns);
        let from_calls_ns = scale(moved_ns, calls_ns, calls_ns + host_ns);
        split.calls_ns -= from_calls_ns;
        split.host_ns -= moved_ns - from_calls_ns;
        split.device_ns += moved_ns;
        split
    }
}
