//! Holds each command's event until it has ended, then records its device times.
//!
//! Events are polled, not given callbacks. A callback may run after `clFinish` has returned, when the program
//! can already be dead, and NVIDIA's driver delays them. Polling happens after every call that waits, ten
//! times a second in a thread of its own, and at exit.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;
use std::{mem, thread};

use super::clock::Clock;
use super::driver::{self, Event};
use super::file::Writer;
use super::objects::Queue;
use super::process::Process;
use super::sys;
use crate::format::COMPLETION;

const SWEEP_PERIOD: Duration = Duration::from_millis(100);
/// An enqueue polls only if this many commands came since anyone did. Before a wait, a poll costs NVIDIA's
/// driver three times as much.
const BACKLOG: usize = 8192;
/// How many unfinished commands a poll looks past in an out-of-order queue. A sweep looks past all.
const OUT_OF_ORDER_REACH: usize = 32;

struct Pending {
    number: u64,
    event: Event,
    queue: Queue,
    call_start: u64,
    call_end: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Cheap, and finds what has finished in order.
    Poll,
    /// Also finds commands that overtook many others.
    Sweep,
}

struct Collector {
    writer: Writer,
    queues: BTreeMap<u64, VecDeque<Pending>>,
    /// The driver may be shutting down, so only the program's own calls lead to it now.
    exiting: bool,
}

pub struct Commands {
    count: AtomicU64,
    /// Never held during a call to the driver, whose callbacks may enqueue.
    incoming: Mutex<Vec<Pending>>,
    collector: Mutex<Collector>,
    sweeper: Once,
}

impl Commands {
    pub fn new(writer: Writer) -> Self {
        Self {
            count: AtomicU64::new(0),
            incoming: Mutex::default(),
            collector: Mutex::new(Collector { writer, queues: BTreeMap::new(), exiting: false }),
            sweeper: Once::new(),
        }
    }

    /// Returns the command's number.
    pub fn watch(&'static self, event: Event, queue: Queue, call: (u64, u64), clock: &Clock) -> u64 {
        let number = self.count.fetch_add(1, Relaxed) + 1;
        let mut incoming = sys::lock(&self.incoming);
        incoming.push(Pending { number, event, queue, call_start: call.0, call_end: call.1 });
        let is_backlog = incoming.len() >= BACKLOG;
        drop(incoming);
        self.sweeper.call_once(|| self.start_sweeper());
        if is_backlog {
            self.poll_if_free(clock);
        }
        number
    }

    /// For calls that block, which OpenCL forbids in callbacks: all that they waited for is in the file
    /// when this returns.
    pub fn poll(&self, clock: &Clock) {
        self.collect(sys::lock_soon(&self.collector), Depth::Poll, clock);
    }

    pub fn poll_if_free(&self, clock: &Clock) {
        self.collect(self.collector.try_lock().ok(), Depth::Poll, clock);
    }

    fn start_sweeper(&'static self) {
        // Handlers run in reverse order, and the driver has registered its own by now.
        sys::atexit(sweep_at_exit);
        let sweep = move || {
            loop {
                thread::sleep(SWEEP_PERIOD);
                let collector = sys::lock(&self.collector);
                if collector.exiting {
                    return;
                }
                self.collect(Some(collector), Depth::Sweep, &Clock::default());
            }
        };
        // Without the thread, times are still collected at each wait and at exit.
        sys::without_signals(|| drop(thread::Builder::new().name("cl-capture".into()).spawn(sweep)));
    }

    fn collect(&self, collector: Option<MutexGuard<'_, Collector>>, depth: Depth, clock: &Clock) {
        let Some(mut collector) = collector else { return };
        let Collector { writer, queues, .. } = &mut *collector;
        let incoming = mem::take(&mut *sys::lock(&self.incoming));
        for command in incoming {
            queues.entry(command.queue.number).or_default().push_back(command);
        }
        let mut ended = Vec::new();
        queues.retain(|_, commands| {
            take_ended(commands, depth, |command, outcome| {
                writer.write(0, COMPLETION, &command.completion(outcome, clock.now()), &[]);
                ended.push(command.event);
            });
            !commands.is_empty()
        });
        // A release can run the program's destructor callbacks.
        drop(collector);
        ended.into_iter().for_each(Event::release);
    }
}

/// The four device times, or the status of a command that has none.
type Outcome = Result<[u64; 4], i32>;

fn take_ended(commands: &mut VecDeque<Pending>, depth: Depth, mut ended: impl FnMut(Pending, Outcome)) {
    let reach = match (commands.front().is_some_and(|first| first.queue.out_of_order), depth) {
        (false, _) => 1,
        (true, Depth::Poll) => OUT_OF_ORDER_REACH,
        (true, Depth::Sweep) => usize::MAX,
    };
    let mut running = Vec::new();
    while running.len() < reach
        && let Some(command) = commands.pop_front()
    {
        match command.outcome() {
            Some(outcome) => ended(command, outcome),
            None => running.push(command),
        }
    }
    running.into_iter().rev().for_each(|command| commands.push_front(command));
}

impl Pending {
    /// The status is asked first. For a command that has not ended, NVIDIA's driver gives times of zero where
    /// it should fail.
    fn outcome(&self) -> Option<Outcome> {
        match self.event.status() {
            driver::COMPLETE => Some(self.event.times().ok_or(driver::COMPLETE)),
            status => (status < 0).then_some(Err(status)),
        }
    }

    fn completion(&self, outcome: Outcome, seen: u64) -> [u64; 10] {
        let [queued, submitted, started, ended] = outcome.unwrap_or_default();
        [
            self.number,
            self.queue.device.number,
            i64::from(outcome.err().unwrap_or(0)).cast_unsigned(),
            self.call_start,
            self.call_end - self.call_start,
            seen.saturating_sub(self.call_start),
            queued,
            submitted.wrapping_sub(queued),
            started.wrapping_sub(submitted),
            ended.wrapping_sub(started),
        ]
    }
}

/// Does not wait: a command that still runs may be waiting for a user event that will never be set.
extern "C" fn sweep_at_exit() {
    let Some(Process { commands, .. }) = Process::started() else { return };
    let mut collector = sys::lock_soon(&commands.collector);
    if let Some(collector) = &mut collector {
        collector.exiting = true;
    }
    commands.collect(collector, Depth::Sweep, &Clock::default());
}
