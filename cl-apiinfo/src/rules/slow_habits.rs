//! Habits that cost time on any vendor's device: building programs, waiting after every launch, and
//! moving data in crumbs. None of these needs arguments.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Tally, Verdict, counted, grouped};
use crate::report::{Seen, SeenCommand};
use crate::spelling::EVENT_EXECUTION_STATUS;
use crate::summary::slot;
use crate::{CommandType, Function, Handle, Severity};

pub(super) const BUILD_TIME: &str = "build-time";
pub(super) const WAIT_PER_LAUNCH: &str = "wait-per-launch";
const SMALL_TRANSFERS: &str = "small-transfers";

/// Builds are reported from this much time, if that is also a tenth of the run.
const BUILD_FROM_NS: u64 = 10_000_000;
/// Waits are reported from this many, if they follow half of a thread's launches and leave the device
/// idle for a twentieth of the time that those launches run.
const WAITS_FROM: u64 = 10;
/// A transfer of at most this size costs about as much as one of a single byte.
const SMALL_BYTES: u64 = 4096;
const SMALL_TRANSFERS_FROM: u64 = 100;

#[derive(Default)]
pub(super) struct Habits {
    threads: Vec<Thread>,
    from_binary: FxHashSet<(u32, Handle)>,
    builds: Tally,
    small: BTreeMap<CommandType, (Tally, u64)>,
    unsized_transfers: bool,
}

#[derive(Default)]
struct Thread {
    /// Whether its latest program came from a binary, for traces with no handles.
    loaded_binary: bool,
    launches: u64,
    last_launch: Option<Launch>,
    waits: Tally,
    /// The device time of the launches that were waited for.
    waited_for_ns: u64,
}

struct Launch {
    device_ns: u64,
    end_ns: Option<u64>,
    polls: u64,
    /// The first wait after it, and when the latest one returned.
    wait: Option<(crate::Place, u64)>,
}

/// What a transfer cost, without the time that a blocking call spent waiting for earlier commands.
pub(super) fn own_cost_ns(seen: &Seen<'_>, command: &SeenCommand<'_>) -> u64 {
    if command.blocking {
        seen.host_ns.min(seen.place.end_ns.saturating_sub(command.device_free_ns))
    } else {
        seen.host_ns.saturating_add(command.device_ns().unwrap_or(0))
    }
}

impl Habits {
    pub fn call(&mut self, seen: &Seen<'_>) {
        use Function as F;
        match (&seen.command, seen.function) {
            (Some(command), _) if seen.counts => self.enqueue(seen, command),
            (_, F::Finish | F::WaitForEvents) => slot(&mut self.threads, seen.thread).wait(seen),
            (_, F::GetEventInfo) => slot(&mut self.threads, seen.thread).poll(seen),
            (_, F::CreateProgramWithBinary | F::CreateProgramWithBuiltInKernels) => {
                self.create_program(seen, true)
            }
            (_, F::CreateProgramWithSource | F::CreateProgramWithIL | F::CreateProgramWithILKHR) => {
                self.create_program(seen, false);
            }
            (_, F::BuildProgram | F::CompileProgram | F::LinkProgram) if seen.counts => self.build(seen),
            _ => {}
        }
    }

    fn create_program(&mut self, seen: &Seen<'_>, from_binary: bool) {
        slot(&mut self.threads, seen.thread).loaded_binary = from_binary;
        if let Some(key) = seen.created().map(|program| (seen.place.process_id, program)) {
            if from_binary {
                self.from_binary.insert(key)
            } else {
                self.from_binary.remove(&key)
            };
        }
    }

    fn build(&mut self, seen: &Seen<'_>) {
        let from_binary = match seen.call.argument(0).handle() {
            Some(program) => self.from_binary.contains(&(seen.place.process_id, program)),
            None => slot(&mut self.threads, seen.thread).loaded_binary,
        };
        if !from_binary {
            self.builds.add(seen.place, Some(seen.host_ns));
        }
    }

    fn enqueue(&mut self, seen: &Seen<'_>, command: &SeenCommand<'_>) {
        use CommandType as C;
        let thread = slot(&mut self.threads, seen.thread);
        if command.launch.is_some() {
            if seen.place.is_host_call {
                thread.launch(seen, command);
            }
            return;
        }
        if command.blocking {
            thread.wait(seen);
        }
        let moves = |kind: &C| {
            !kind.is_map()
                && !matches!(*kind, C::FILL_BUFFER | C::FILL_IMAGE | C::SVM_MEMFILL | C::MEMFILL_INTEL)
        };
        match (command.kind.filter(moves), command.transfer) {
            (Some(kind), Some(Some(bytes))) if bytes <= SMALL_BYTES => {
                let (tally, total_bytes) = self.small.entry(kind).or_default();
                tally.add(seen.place, Some(own_cost_ns(seen, command)));
                *total_bytes += bytes;
            }
            (Some(_), Some(None)) => self.unsized_transfers |= command.run.is_some(),
            _ => {}
        }
    }

    pub fn finish(self, wall_ns: u64, verdict: &mut Verdict) {
        use CommandType as C;
        if self.builds.time_ns() >= BUILD_FROM_NS.max(wall_ns / 10) {
            let message = format!(
                "The program compiled OpenCL code at run time, in {}",
                counted(self.builds.count(), "call")
            );
            let advice = "Build each program once, save CL_PROGRAM_BINARIES, and load that with \
                          clCreateProgramWithBinary in later runs. A driver's own cache may already shorten those.";
            verdict.report(BUILD_TIME, Severity::Advice, self.builds, message, advice);
        }

        let (mut waits, mut launches) = (Tally::default(), 0);
        for mut thread in self.threads.into_iter().filter(Thread::waits_by_habit) {
            launches += thread.launches;
            waits.absorb(&mut thread.waits);
        }
        let message = format!(
            "The host waited after {} of {} before it sent the next, which left the device idle",
            grouped(waits.count()),
            counted(launches, "launch")
        );
        let advice = "Enqueue several launches and wait once. Where the host needs each result, check it less \
                      often or keep a second launch in flight.";
        verdict.report(WAIT_PER_LAUNCH, Severity::Advice, waits, message, advice);

        if self.unsized_transfers {
            verdict.skip(SMALL_TRANSFERS, "the trace has transfers with no size");
        }
        for (kind, (tally, bytes)) in
            self.small.into_iter().filter(|(_, small)| small.0.count() >= SMALL_TRANSFERS_FROM)
        {
            let (transfers, mean) =
                (counted(tally.count(), "transfer"), counted(bytes / tally.count(), "byte"));
            let message = format!("{transfers} ({kind}) moved only {mean} on average");
            let more = match kind {
                C::WRITE_BUFFER | C::WRITE_BUFFER_RECT => ", and pass single values to a kernel as arguments",
                C::READ_BUFFER | C::READ_BUFFER_RECT => {
                    ", and keep results on the device until the host needs them"
                }
                _ => "",
            };
            let advice = format!(
                "Each transfer has a fixed cost. Gather those that do not depend on each other into one{more}."
            );
            verdict.report(SMALL_TRANSFERS, Severity::Advice, tally, message, &advice);
        }
    }
}

impl Thread {
    fn launch(&mut self, seen: &Seen<'_>, command: &SeenCommand<'_>) {
        self.launches += 1;
        let end_ns = command.run.as_ref().map(|run| run.end);
        let this = Launch { device_ns: command.device_ns().unwrap_or(0), end_ns, polls: 0, wait: None };
        let Some(Launch { wait: Some((place, woke_ns)), end_ns: Some(last_end_ns), device_ns, .. }) =
            self.last_launch.replace(this)
        else {
            return;
        };
        // If the last launch had not ended by now, the wait was for something else.
        if let Some(run) = command.run.as_ref().filter(|_| last_end_ns <= seen.place.end_ns) {
            // The host's own work between the two is not the wait's fault: only waking and starting afresh are.
            let free_ns = command.device_free_ns.max(last_end_ns);
            let waking_ns = woke_ns.saturating_sub(free_ns.max(place.start_ns));
            let starting_ns = command.latency_ns(&seen.place).unwrap_or(0);
            self.waits.add(
                place,
                Some(run.start.saturating_sub(free_ns).min(waking_ns.saturating_add(starting_ns))),
            );
            self.waited_for_ns = self.waited_for_ns.saturating_add(device_ns);
        }
    }

    fn wait(&mut self, seen: &Seen<'_>) {
        if let Some(launch) = &mut self.last_launch {
            launch.wait.get_or_insert((seen.place, 0)).1 = seen.place.end_ns;
        }
    }

    /// A status query is a wait when it is repeated.
    fn poll(&mut self, seen: &Seen<'_>) {
        if let Some(launch) = &mut self.last_launch
            && seen.call.argument(1).number() == Some(EVENT_EXECUTION_STATUS)
        {
            launch.polls = launch.polls.saturating_add(seen.call.consecutive_calls());
            if launch.polls > 2 {
                self.wait(seen);
            }
        }
    }

    fn waits_by_habit(&self) -> bool {
        self.waits.count() >= WAITS_FROM.max(self.launches / 2)
            && self.waits.time_ns() >= self.waited_for_ns / 20
    }
}
