//! Waits that an in-order queue makes unnecessary.
//!
//! A wait is called redundant only if all of this holds, since otherwise the program may need it:
//! - the commands that it waited for touch no host memory;
//! - the program reads no profiling times before its next command, which goes to the same queue;
//! - no other queue of the context gets a command until this queue is next waited for;
//! - the process shares no memory with the device or with another API.
//!
//! A blocking write is reported under the third condition too, since another queue may read what it wrote.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Tally, Verdict, counted, excludes};
use crate::function::{Object, Param, Returns};
use crate::report::{Seen, SeenCommand};
use crate::spelling::{EVENT_EXECUTION_STATUS, MEM_USE_HOST_PTR, QUEUE_OUT_OF_ORDER, QUEUE_PROPERTIES};
use crate::{CommandType, Function, Handle, Severity, TraceInfo};

pub(super) const REDUNDANT_SYNC: &str = "redundant-sync";
pub(super) const BLOCKING_WRITE: &str = "blocking-write";

/// How many queues are followed at a time. Past that, all are forgotten and yield no more findings.
const MAX_QUEUES: usize = 1 << 14;

/// A process and a handle in it.
type Key = (u32, Handle);

#[derive(Default)]
pub(super) struct Queues {
    queues: FxHashMap<Key, Queue>,
    /// The queue of each event that belongs to a queue's latest command.
    last_events: FxHashMap<Key, Handle>,
    /// The number of commands in each context.
    contexts: FxHashMap<Key, u64>,
    processes: FxHashMap<u32, Process>,
    redundant: BTreeMap<Function, Tally>,
    blocking_writes: BTreeMap<Function, Tally>,
}

#[derive(Clone, Copy, Default)]
struct Process {
    shares_memory: bool,
    /// Calls that ask for a command's times, which it must have ended to have.
    timings: u64,
}

#[derive(Default)]
struct Queue {
    context: Option<Key>,
    in_order: bool,
    commands: u64,
    last_event: Option<Handle>,
    last_end_ns: Option<u64>,
    /// Polls of `last_event` so far.
    polls: u64,
    /// Whether commands were enqueued since the last wait, and whether any of them touches host memory.
    outstanding: bool,
    touches_host: bool,
    wait: Wait,
    /// The blocking writes since the last wait, and the context's count of commands on other queues at them.
    writes: BTreeMap<Function, Tally>,
    writes_elsewhere: u64,
}

/// The latest wait of a queue, while it may yet prove redundant.
#[derive(Default)]
struct Wait {
    function: Function,
    calls: Tally,
    waited_ns: u64,
    /// The process's count of timings, and the context's count of commands on other queues, at the wait.
    timings: u64,
    elsewhere: u64,
    /// Whether the queue has had its next command.
    followed: bool,
}

impl Queues {
    pub fn call(&mut self, seen: &Seen<'_>) {
        let process = seen.place.process_id;
        if let Some(command) = &seen.command {
            return self.enqueue(seen, command);
        }
        match seen.function {
            Function::Finish => {
                seen.call.argument(0).handle().into_iter().for_each(|queue| self.wait(seen, queue, true));
            }
            Function::WaitForEvents => {
                let events = seen.call.argument(1).list().unwrap_or_default();
                for &event in events {
                    if let Some(&queue) = self.last_events.get(&(process, Handle(event))) {
                        self.wait(seen, queue, events.len() == 1);
                    }
                }
            }
            Function::GetEventInfo => self.poll(seen),
            Function::GetEventProfilingInfo => self.processes.entry(process).or_default().timings += 1,
            Function::SetCommandQueueProperty => {
                let key = seen.call.argument(0).handle().map(|queue| (process, queue));
                key.and_then(|key| self.queues.get_mut(&key))
                    .into_iter()
                    .for_each(|queue| queue.in_order = false);
            }
            function => {
                if let (Returns::New(object), Some(handle)) = (function.returns(), seen.created()) {
                    self.create(seen, object, (process, handle));
                }
            }
        }
    }

    fn create(&mut self, seen: &Seen<'_>, object: Object, key: Key) {
        match object {
            Object::Queue => {
                self.settle(key);
                if self.queues.len() >= MAX_QUEUES {
                    self.settle_all();
                }
                let context = seen.argument(Param::Context).handle().map(|context| (key.0, context));
                let in_order = queue_flags(seen).is_some_and(|flags| flags & QUEUE_OUT_OF_ORDER == 0);
                let old = self.queues.insert(key, Queue { context, in_order, ..Queue::default() });
                old.and_then(|old| old.last_event).map(|event| self.last_events.remove(&(key.0, event)));
            }
            // The handle no longer names a command.
            Object::Event => drop(self.last_events.remove(&key)),
            Object::Buffer | Object::Image | Object::Allocation => {
                let on_host = seen
                    .argument(Param::MemFlags)
                    .number()
                    .is_some_and(|flags| flags & MEM_USE_HOST_PTR != 0);
                let foreign = seen.function.name().starts_with("clCreateFrom");
                if on_host || foreign || object == Object::Allocation {
                    self.processes.entry(key.0).or_default().shares_memory = true;
                }
            }
            _ => {}
        }
    }

    fn enqueue(&mut self, seen: &Seen<'_>, command: &SeenCommand<'_>) {
        let process = seen.place.process_id;
        let Some(handle) = command.enqueue.queue() else { return };
        let queue = self.queues.entry((process, handle)).or_default();
        queue.commands += 1;
        let context = queue.context.or_else(|| Some((process, command.enqueue.context()?)));
        let crowded = context.is_some_and(|context| {
            let commands = self.contexts.entry(context).or_default();
            *commands += 1;
            *commands > queue.commands
        });
        if queue.wait.calls.count() > 0 && !queue.wait.followed {
            queue.follow_wait(seen, command, self.processes.get(&process).copied().unwrap_or_default());
        }
        if let Some(old) = queue.last_event
            && self.last_events.get(&(process, old)) == Some(&handle)
        {
            self.last_events.remove(&(process, old));
        }
        queue.last_event = command.enqueue.event();
        if let Some(event) = queue.last_event {
            self.last_events.insert((process, event), handle);
        }
        (queue.last_end_ns, queue.polls) = (command.run.as_ref().map(|run| run.end), 0);

        let writes = is_write(command.kind);
        if command.blocking && writes && queue.in_order && seen.counts {
            let cost_ns = super::slow_habits::own_cost_ns(seen, command);
            queue.drop_needed_writes(&self.contexts);
            queue.writes.entry(seen.function).or_default().add(seen.place, Some(cost_ns));
        }
        if command.blocking && !writes {
            // A blocking read or map waits for the whole queue. A blocking write need not.
            (queue.outstanding, queue.touches_host) = (false, false);
            self.settle((process, handle));
        } else {
            queue.outstanding = true;
            // Through its wait list a command may stand for a read on another queue.
            let chained =
                crowded && seen.argument(Param::WaitList).list().is_none_or(|events| !events.is_empty());
            queue.touches_host |= chained || !(command.blocking || stays_on_device(command.kind));
        }
    }

    /// A status query is a wait when it is repeated.
    fn poll(&mut self, seen: &Seen<'_>) {
        let process = seen.place.process_id;
        let event = seen
            .call
            .argument(0)
            .handle()
            .filter(|_| seen.call.argument(1).number() == Some(EVENT_EXECUTION_STATUS));
        let Some(&handle) = event.and_then(|event| self.last_events.get(&(process, event))) else { return };
        let Some(queue) = self.queues.get_mut(&(process, handle)) else { return };
        let merged = seen.call.consecutive_calls() > 1;
        queue.polls += u64::from(!merged);
        if merged || queue.polls > 2 {
            self.wait(seen, handle, true);
        }
    }

    /// Notes a wait for a queue's latest command. `alone` says that it waited for nothing else.
    fn wait(&mut self, seen: &Seen<'_>, handle: Handle, alone: bool) {
        let key = (seen.place.process_id, handle);
        if self.queues.get(&key).is_some_and(|queue| queue.wait.followed) {
            self.settle(key);
        }
        let Some(queue) = self.queues.get_mut(&key) else { return };
        let continues = queue.wait.calls.count() > 0;
        let idle = queue.in_order && !queue.touches_host && (queue.outstanding || continues);
        if idle && alone && seen.counts {
            if !continues {
                queue.wait.function = seen.function;
                queue.wait.waited_ns = 0;
                queue.wait.timings = self.processes.get(&key.0).map_or(0, |process| process.timings);
                queue.wait.elsewhere = queue.commands_elsewhere(&self.contexts);
            }
            queue.wait.calls.add(seen.place, None);
            queue.wait.waited_ns = queue.wait.waited_ns.saturating_add(seen.host_ns);
        }
        let gave_up = seen.function == Function::GetEventInfo
            && queue.last_end_ns.is_none_or(|end_ns| seen.place.end_ns < end_ns);
        if !gave_up {
            (queue.outstanding, queue.touches_host) = (false, false);
            queue.settle_writes(&self.contexts, &mut self.blocking_writes);
        }
    }

    /// Judges a queue's latest wait, now that another has taken its place or the queue is gone.
    fn settle(&mut self, key: Key) {
        let Some(queue) = self.queues.get_mut(&key) else { return };
        if queue.wait.followed && queue.wait.elsewhere == queue.commands_elsewhere(&self.contexts) {
            self.redundant.entry(queue.wait.function).or_default().absorb(&mut queue.wait.calls);
        }
        queue.wait.calls.clear();
        queue.wait.followed = false;
        queue.settle_writes(&self.contexts, &mut self.blocking_writes);
    }

    fn settle_all(&mut self) {
        let keys: Vec<Key> = self.queues.keys().copied().collect();
        keys.into_iter().for_each(|key| self.settle(key));
        self.queues.clear();
        self.last_events.clear();
        self.contexts.clear();
    }

    pub fn finish(mut self, trace: &TraceInfo, verdict: &mut Verdict) {
        self.settle_all();
        if excludes(trace, &["Create", "Enqueue", "Profiling", "Alloc"]) {
            verdict.skip(REDUNDANT_SYNC, "the tracer left out functions that could make a wait necessary");
            self.redundant.clear();
        }
        for (function, tally) in self.redundant {
            let (calls, name) = (counted(tally.count(), "call"), function.name());
            let verb = if function == Function::GetEventInfo { "polled" } else { "waited" };
            let message =
                format!("{calls} of {name} {verb} between commands that an in-order queue orders anyway");
            let advice = "Remove the wait, so that the next command is queued while this one runs. Keep it only \
                          if the host times the command with its own clock or must limit the work in flight.";
            verdict.report(REDUNDANT_SYNC, Severity::Advice, tally, message, advice);
        }
        for (function, tally) in self.blocking_writes {
            let calls = counted(tally.count(), "call");
            let message = format!("The host waited for {} on an in-order queue, in {calls}", function.name());
            let advice = "Pass CL_FALSE if the host leaves the source memory alone until a later wait: the queue \
                          runs later commands after the write anyway.";
            verdict.report(BLOCKING_WRITE, Severity::Advice, tally, message, advice);
        }
    }
}

impl Queue {
    fn commands_elsewhere(&self, contexts: &FxHashMap<Key, u64>) -> u64 {
        let in_context = self.context.and_then(|context| contexts.get(&context));
        in_context.map_or(0, |commands| commands.saturating_sub(self.commands))
    }

    /// Forgets the blocking writes that a command on another queue has followed.
    fn drop_needed_writes(&mut self, contexts: &FxHashMap<Key, u64>) {
        let elsewhere = self.commands_elsewhere(contexts);
        if std::mem::replace(&mut self.writes_elsewhere, elsewhere) != elsewhere {
            self.writes.values_mut().for_each(Tally::clear);
        }
    }

    fn settle_writes(&mut self, contexts: &FxHashMap<Key, u64>, needless: &mut BTreeMap<Function, Tally>) {
        if !self.writes.is_empty() {
            self.drop_needed_writes(contexts);
        }
        for (&function, writes) in &mut self.writes {
            needless.entry(function).or_default().absorb(writes);
        }
    }

    /// Takes the first command after a wait, which shows what the wait cost.
    fn follow_wait(&mut self, seen: &Seen<'_>, command: &SeenCommand<'_>, process: Process) {
        if process.shares_memory || process.timings != self.wait.timings {
            return self.wait.calls.clear();
        }
        self.wait.followed = true;
        // The device's idle gap, as far as the wait and the latency of starting afresh explain it.
        self.wait.calls.add_time(command.run.as_ref().zip(self.last_end_ns).map(|(run, last_end_ns)| {
            let latency_ns = command.latency_ns(&seen.place).unwrap_or(0);
            run.start.saturating_sub(last_end_ns).min(self.wait.waited_ns.saturating_add(latency_ns))
        }));
    }
}

/// The flags of the queue that a call creates, if its arguments tell.
fn queue_flags(seen: &Seen<'_>) -> Option<u64> {
    if seen.function == Function::CreateCommandQueue {
        return seen.argument(Param::QueueFlags).number();
    }
    let pairs = seen.argument(Param::QueueProperties).list()?.as_chunks().0;
    Some(pairs.iter().find(|[key, _]| *key == QUEUE_PROPERTIES).map_or(0, |[_, flags]| *flags))
}

fn is_write(kind: Option<CommandType>) -> bool {
    matches!(
        kind,
        Some(CommandType::WRITE_BUFFER | CommandType::WRITE_BUFFER_RECT | CommandType::WRITE_IMAGE)
    )
}

/// Whether the host has no use for this command's end.
fn stays_on_device(kind: Option<CommandType>) -> bool {
    use CommandType as C;
    matches!(
        kind,
        Some(
            C::NDRANGE_KERNEL
                | C::TASK
                | C::COPY_BUFFER
                | C::COPY_BUFFER_RECT
                | C::COPY_IMAGE
                | C::COPY_IMAGE_TO_BUFFER
                | C::COPY_BUFFER_TO_IMAGE
                | C::FILL_BUFFER
                | C::FILL_IMAGE
                | C::UNMAP_MEM_OBJECT
                | C::MIGRATE_MEM_OBJECTS
                | C::MARKER
                | C::BARRIER
        )
    )
}
