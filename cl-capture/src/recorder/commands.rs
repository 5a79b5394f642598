//! Holds each command's event until it has ended, then records its device times.
//!
//! Events are polled, not given callbacks. A callback may run after `clFinish` has returned, when the program
//! can already be dead, and NVIDIA's driver delays them. Polling happens after every call that waits, twenty
//! times a second in a thread of its own, and at exit. Where polling after waits costs a GPU program more than
//! its budget, or only a sample is timed, it is left to the thread.
//!
//! NVIDIA's driver measures short kernels about 3 µs longer while another thread is reading times. So a thread that
//! keeps enqueuing there does the sweeps itself, and the recorder's thread steps in only when it stops.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;
use std::{process, thread};

use super::budget::Budget;
use super::clock::Clock;
use super::driver::{self, Event};
use super::objects::{Device, NVIDIA, Queue};
use super::sampling::{KindId, Pace, Sampler, does_work};
use super::switch;
use crate::encoder::Encoder;
use crate::file::{SharedFile, Writer};
use crate::format::{COMPLETION, Field, stream};
use crate::function::Function;
use crate::sys;

/// The sweeper wakes this often, and sweeps unless an enqueue has done so within the period.
const SWEEP_PERIOD_NS: u64 = 50_000_000;
/// A thread that enqueues on an NVIDIA GPU sweeps after this much time, or after this many timed commands, whose
/// events are then still in the cache.
const ENQUEUER_PERIOD_NS: u64 = 30_000_000;
const ENQUEUER_BATCH: usize = 256;
/// How long it first waits for the latest commands to end, if at least so many are to be read.
const DRAIN_NS: u64 = 300_000;
const WORTH_DRAINING: usize = 64;
/// How long polls are left out after they have used up their budget.
const POLL_PAUSE_NS: u64 = ENQUEUER_PERIOD_NS;
/// What NVIDIA's driver charges for a timed launch, on the host and the device together. Measured on an H200.
const NVIDIA_COST_NS: u64 = 10_000;
/// Each question about an event holds up NVIDIA's busy driver for 1.5 µs. So where more than `CROWD` commands
/// of a queue are waiting to be read, only one of each `GROUP` is asked for its status and all four times. After
/// a drain, more than one group is a crowd.
const CROWD: usize = 256;
const GROUP: usize = 16;
/// On other devices, an enqueue polls only if this many commands came since anyone did.
const BACKLOG: usize = 8192;
/// How many unfinished commands a poll looks past in an out-of-order queue. A sweep looks past all.
const OUT_OF_ORDER_REACH: usize = 32;

pub struct Pending {
    pub number: u64,
    pub event: Event,
    pub queue: Queue,
    pub kind: KindId,
    pub call_start: u64,
    pub call_end: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Cheap, and finds what has finished in order.
    Poll,
    /// Also finds commands that overtook many others.
    Sweep,
    /// A sweep that first gives the latest commands a moment to end. NVIDIA's driver answers twice as fast when it
    /// has none in flight.
    Drain,
}

struct Collector {
    writer: Writer<'static>,
    queues: BTreeMap<u64, VecDeque<Pending>>,
}

pub struct Commands {
    file: &'static SharedFile,
    /// How many commands have been watched, and how many of those have ended.
    count: AtomicU64,
    ended: AtomicU64,
    /// Never held during a call to the driver, whose callbacks may enqueue.
    incoming: Mutex<Vec<Pending>>,
    collector: Mutex<Collector>,
    sampler: Mutex<Sampler>,
    is_sampling: AtomicBool,
    /// Whether any launch went to a device other than a CPU.
    uses_gpu: AtomicBool,
    poll_budget: Mutex<Budget>,
    /// Until this time, polls are left to the sweeper.
    paused_until: AtomicU64,
    /// When an enqueue last swept.
    swept_at: AtomicU64,
    sweeper: Once,
    /// The driver may be shutting down, so only the program's own calls lead to it now.
    is_exiting: AtomicBool,
    /// Held by the sweeper while it releases an event.
    releasing: Mutex<()>,
}

impl Commands {
    pub fn new(file: &'static SharedFile, process: u32) -> Self {
        let writer = Writer::new(file, stream::COMPLETIONS, process, 0);
        Self {
            file,
            count: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            incoming: Mutex::default(),
            collector: Mutex::new(Collector { writer, queues: BTreeMap::new() }),
            sampler: Mutex::new(Sampler::new(
                file.field(Field::Run).load(Relaxed) ^ u64::from(process) << 32,
            )),
            is_sampling: AtomicBool::new(false),
            uses_gpu: AtomicBool::new(false),
            poll_budget: Mutex::new(Budget::new(10, 1)),
            paused_until: AtomicU64::new(0),
            swept_at: AtomicU64::new(0),
            sweeper: Once::new(),
            is_exiting: AtomicBool::new(false),
            releasing: Mutex::default(),
        }
    }

    /// See [`Sampler::draw`]. No sample is spent on a command that does no work.
    #[inline]
    pub fn draw(&self, kind: KindId, now: u64) -> Option<u64> {
        if !does_work(kind) {
            return self.is_sampling.load(Relaxed).then_some(0);
        }
        let mut sampler = sys::lock(&self.sampler);
        let chance = sampler.draw(kind, now);
        self.is_sampling.store(sampler.is_sampling(), Relaxed);
        chance
    }

    /// Hears how long the call took that launched a kernel on a device other than a CPU.
    pub fn launched(&self, device: Device, kind: KindId, is_timed: bool, call_ns: u64) -> Pace {
        self.uses_gpu.store(true, Relaxed);
        let mut sampler = sys::lock(&self.sampler);
        if device.vendor == NVIDIA {
            sampler.set_known_cost(NVIDIA_COST_NS);
        }
        sampler.enqueued(kind, is_timed, call_ns)
    }

    /// Gives the command its number, and returns that.
    pub fn watch(&'static self, command: Pending, clock: &Clock) -> u64 {
        let number = self.count.fetch_add(1, Relaxed) + 1;
        let (now, is_nvidia) = (command.call_end, command.queue.device.vendor == NVIDIA);
        let mut incoming = sys::lock(&self.incoming);
        incoming.push(Pending { number, ..command });
        let unread = incoming.len();
        drop(incoming);
        self.sweeper.call_once(|| self.start_sweeper());
        if is_nvidia && (unread >= ENQUEUER_BATCH || now >= self.swept_at.load(Relaxed) + ENQUEUER_PERIOD_NS)
        {
            self.swept_at.store(now, Relaxed);
            // Full batches are read at half the cost of polls, so a pause of those lasts while batches keep filling.
            if unread >= ENQUEUER_BATCH && now < self.paused_until.load(Relaxed) {
                self.paused_until.store(now + POLL_PAUSE_NS, Relaxed);
            }
            self.collect_if_free(Depth::Drain, clock);
        } else if unread >= BACKLOG {
            self.collect_if_free(Depth::Poll, clock);
        }
        number
    }

    /// For calls that block, which OpenCL forbids in callbacks. Within the budget, all that they waited for
    /// is in the file when this returns.
    #[inline]
    pub fn poll(&self, now: u64, clock: &Clock) {
        if self.is_poll_due(now) && (!self.is_sampling.load(Relaxed) || self.is_exiting.load(Relaxed)) {
            self.poll_within_budget(|| sys::lock_soon(&self.collector), clock);
        }
    }

    /// For calls that may come from a callback.
    #[inline]
    pub fn poll_without_waiting(&self, now: u64, clock: &Clock) {
        if self.is_poll_due(now) {
            self.poll_within_budget(|| self.collector.try_lock().ok(), clock);
        }
    }

    #[inline]
    fn is_poll_due(&self, now: u64) -> bool {
        now >= self.paused_until.load(Relaxed) && self.ended.load(Acquire) < self.count.load(Relaxed)
    }

    fn collect_if_free(&self, depth: Depth, clock: &Clock) {
        self.collect(self.collector.try_lock().ok(), depth, clock).into_iter().for_each(Event::release);
    }

    #[inline(never)]
    fn poll_within_budget<'a>(
        &self,
        lock: impl FnOnce() -> Option<MutexGuard<'a, Collector>>,
        clock: &Clock,
    ) {
        let start = clock.now();
        let may_defer = self.uses_gpu.load(Relaxed) && !self.is_exiting.load(Relaxed);
        if may_defer && sys::lock(&self.poll_budget).left_ns(start) <= 0 {
            return self.paused_until.store(start + POLL_PAUSE_NS, Relaxed);
        }
        self.collect(lock(), Depth::Poll, clock).into_iter().for_each(Event::release);
        sys::lock(&self.poll_budget).spend(clock.now() - start);
    }

    fn start_sweeper(&'static self) {
        /// A forked child inherits the handler, and must leave its parent's commands alone.
        static OWNER: Mutex<Option<(u32, &'static Commands)>> = Mutex::new(None);
        extern "C" fn at_exit() {
            let owner = sys::lock_soon(&OWNER).and_then(|owner| *owner);
            if let Some((_, commands)) = owner.filter(|owner| owner.0 == process::id()) {
                commands.sweep_at_exit();
            }
        }
        *sys::lock(&OWNER) = Some((process::id(), self));
        // Handlers run in reverse order, and the driver has registered its own by now.
        sys::atexit(at_exit);
        let sweeper = thread::Builder::new().name("cl-capture".into());
        // Without the thread, times are still collected at waits and at exit.
        sys::without_signals(|| drop(sweeper.spawn(|| self.sweep_until_exit())));
    }

    fn sweep_until_exit(&self) {
        loop {
            thread::sleep(Duration::from_nanos(SWEEP_PERIOD_NS));
            if sys::monotonic_ns() < self.swept_at.load(Relaxed) + SWEEP_PERIOD_NS {
                continue;
            }
            let collector = sys::lock(&self.collector);
            if self.is_exiting.load(SeqCst) {
                return;
            }
            for event in self.collect(Some(collector), Depth::Sweep, &Clock::default()) {
                let _releasing = sys::lock(&self.releasing);
                if self.is_exiting.load(SeqCst) {
                    return;
                }
                event.release();
            }
        }
    }

    /// Waits, for a bounded time, until the sweeper is out of the driver. It does not wait for commands: one
    /// that still runs may be waiting for a user event that will never be set.
    fn sweep_at_exit(&self) {
        self.is_exiting.store(true, SeqCst);
        drop(sys::lock_soon(&self.releasing));
        self.paused_until.store(0, Relaxed);
        let ended = self.collect(sys::lock_soon(&self.collector), Depth::Sweep, &Clock::default());
        ended.into_iter().for_each(Event::release);
    }

    /// Records the commands that have ended. Their events are returned, to be released outside the lock: a
    /// release can run the program's destructor callbacks.
    #[must_use]
    fn collect(
        &self,
        collector: Option<MutexGuard<'_, Collector>>,
        depth: Depth,
        clock: &Clock,
    ) -> Vec<Event> {
        let Some(mut collector) = collector else { return Vec::new() };
        let Collector { writer, queues } = &mut *collector;
        for command in sys::lock(&self.incoming).drain(..) {
            queues.entry(command.queue.number).or_default().push_back(command);
        }
        let drains =
            depth == Depth::Drain && queues.values().map(VecDeque::len).sum::<usize>() >= WORTH_DRAINING;
        if drains {
            let deadline = clock.now() + DRAIN_NS;
            for last in queues.values().filter_map(VecDeque::back) {
                while last.event.status() > driver::COMPLETE && clock.now() < deadline {}
            }
        }
        let crowd = if drains { GROUP } else { CROWD };
        let (mut ended, mut last) = (Vec::new(), clock.now());
        queues.retain(|_, commands| {
            take_ended(commands, depth, crowd, |command, outcome| {
                let now = clock.now();
                writer
                    .write_short(0, COMPLETION as u16, |record| command.add_completion(record, outcome, now));
                if !command.queue.device.is_cpu && does_work(command.kind) {
                    match outcome {
                        Ok([_, _, start, end]) if end != 0 => {
                            sys::lock(&self.sampler).ended(
                                command.kind,
                                end.saturating_sub(start),
                                now - last,
                            );
                        }
                        Ok(_) | Err(driver::COMPLETE) if command.is_launch() => switch::distrust(),
                        _ => {}
                    }
                }
                last = now;
                ended.push(command.event);
            });
            !commands.is_empty()
        });
        self.ended.fetch_add(ended.len() as u64, Release);
        if depth != Depth::Poll
            && let Some(cost_ns) = sys::lock_soon(&self.sampler).and_then(|sampler| sampler.cost_ns())
        {
            self.file.field(Field::TimingCost).store(cost_ns, Relaxed);
        }
        ended
    }
}

/// The four device times, or the status of a command that has none.
type Outcome = Result<[u64; 4], i32>;

fn take_ended(
    commands: &mut VecDeque<Pending>,
    depth: Depth,
    crowd: usize,
    mut ended: impl FnMut(Pending, Outcome),
) {
    let is_crowd = commands.len() > crowd
        && commands.front().is_some_and(|first| first.queue.device.vendor == NVIDIA)
        && commands.back().is_some_and(|last| !last.queue.out_of_order);
    // In an in-order queue, the end of a group's last command shows that the others have ended.
    while is_crowd && let Some(last @ Ok(_)) = commands.get(GROUP - 1).and_then(Pending::outcome) {
        for command in commands.drain(..GROUP - 1) {
            let outcome = command.event.start_and_end().map(Ok).or_else(|| command.outcome());
            ended(command, outcome.unwrap_or(Err(driver::COMPLETE)));
        }
        commands.pop_front().into_iter().for_each(|command| ended(command, last));
    }
    let reach = match (commands.front().is_some_and(|first| first.queue.out_of_order), depth) {
        (false, _) => 1,
        (true, Depth::Poll) => OUT_OF_ORDER_REACH,
        (true, Depth::Sweep | Depth::Drain) => usize::MAX,
    };
    let mut running = Vec::new();
    // The end of an in-order queue's last command shows that the others have ended. That saves a question for each,
    // and Mesa 22's rusticl can take long to say so itself.
    let is_over = |last: &Pending| {
        last.queue.device.is_cpu && !last.queue.out_of_order && last.event.status() == driver::COMPLETE
    };
    let has_all_ended = commands.len() > 1 && commands.back().is_some_and(is_over);
    while running.len() < reach
        && let Some(command) = commands.pop_front()
    {
        let times = has_all_ended.then(|| command.event.times()).flatten();
        match times.map(Ok).or_else(|| command.outcome()) {
            Some(outcome) => ended(command, outcome),
            None => running.push(command),
        }
    }
    running.into_iter().rev().for_each(|command| commands.push_front(command));
}

impl Pending {
    fn is_launch(&self) -> bool {
        self.kind.0 == Function::EnqueueNDRangeKernel.id()
    }

    /// The status is asked first. For a command that has not ended, NVIDIA's driver gives times of zero where
    /// it should fail.
    fn outcome(&self) -> Option<Outcome> {
        match self.event.status() {
            driver::COMPLETE => Some(self.event.times().ok_or(driver::COMPLETE)),
            status => (status < 0).then_some(Err(status)),
        }
    }

    fn add_completion(&self, record: &mut Encoder<'_>, outcome: Outcome, seen: u64) {
        let [queued, submitted, started, ended] = outcome.unwrap_or_default();
        let status = i64::from(outcome.err().unwrap_or(0)).cast_unsigned();
        record.add_near(self.number).add_steady(self.queue.device.number).add_steady(status);
        record
            .add(self.call_start)
            .add(self.call_end - self.call_start)
            .add(seen.saturating_sub(self.call_start));
        record.add(queued).add(submitted.wrapping_sub(queued));
        record.add(started.wrapping_sub(submitted)).add(ended.wrapping_sub(started));
    }
}
