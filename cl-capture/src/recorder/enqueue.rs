//! What the recorder does around a call that puts a command on a queue.

use std::sync::atomic::Ordering::Relaxed;

use super::arguments::{Finished, size_position, words};
use super::commands::Pending;
use super::driver::{Event, read};
use super::objects::{self, Device, NVIDIA, Queue};
use super::process::{Log, Process, Thread};
use super::sampling::{KindId, Pace, does_work};
use crate::format::{note, optional, timing};
use crate::function::{CLAPIType, Function, Param};
use crate::sys::lock;

/// The sampler hears how long one in about this many untimed launches took. The clock chooses which.
const UNTIMED_PER_MEASURED: u64 = 7;

/// What is decided before the call, from handles that the driver has not checked yet.
#[derive(Clone, Copy)]
pub struct Plan {
    queue: Option<Queue>,
    /// The number of the kernel's description, if it has one already.
    kernel: Option<u64>,
    kind: KindId,
    pub is_timed: bool,
    /// `None` if the command is no part of a sample. Otherwise its chance if it was drawn, or 0.
    pub chance: Option<u64>,
}

fn argument(function: Function, arguments: &[usize], param: Param) -> Option<usize> {
    function.position(param).map(|index| arguments[index])
}

impl Plan {
    /// Decides whether to time the command, and sets its queue's profiling to match.
    ///
    /// # Safety
    /// The arguments are valid for `function`.
    #[inline(always)]
    pub unsafe fn new(thread: &Thread, function: Function, arguments: &[usize], now: u64) -> Self {
        let process = thread.process();
        let objects = lock(&process.objects);
        let queue_handle = match (function, arguments) {
            (Function::EnqueueCommandBufferKHR, &[_, _, buffer, ..]) => {
                objects.queue_of_command_buffer(buffer)
            }
            _ => Some(arguments[0]),
        };
        let queue = queue_handle.and_then(|handle| objects.known_queue(handle));
        let handle = argument(function, arguments, Param::Kernel);
        let kernel = handle.zip(queue).and_then(|(handle, queue)| objects.known_kernel(handle, queue.device));
        drop(objects);

        let size = size_position(function).map(|index| u64::from(arguments[index].leading_zeros()));
        let buffer = (function == Function::EnqueueCommandBufferKHR).then(|| arguments[2] as u64);
        let kind = (function.id(), kernel.or(size).or(buffer).unwrap_or(0));
        let is_new_kernel = handle.is_some() && kernel.is_none();
        let chance = match (thread.timing, queue) {
            (timing::NONE, _) => Some(0),
            // A CPU runtime makes an event for every command anyway, so timing costs it next to nothing.
            (timing::AUTO, Some(queue)) if !queue.device.is_cpu && queue.is_timed && !is_new_kernel => {
                process.commands.draw(kind, now)
            }
            _ => None,
        };
        // NVIDIA's driver charges as much for timing a marker as a launch, and gives a barrier another command's times.
        let has_no_times = !does_work(kind) && queue.is_some_and(|queue| queue.device.vendor == NVIDIA);
        let plan = Self { queue, kernel, kind, is_timed: chance != Some(0) && !has_no_times, chance };
        if let Some((switch, queue)) = queue.and_then(|queue| queue.switch).zip(queue_handle) {
            // SAFETY: see above.
            unsafe { if plan.is_timed { switch.hold_on(queue) } else { switch.turn_off(queue) } };
        }
        plan
    }

    /// For when the call has returned.
    #[inline]
    pub fn let_profiling_go(self) {
        if let Some(switch) = self.queue.and_then(|queue| queue.switch).filter(|_| self.is_timed) {
            switch.let_go();
        }
    }

    pub fn device(self) -> Option<Device> {
        self.queue.map(|queue| queue.device)
    }

    /// Starts to watch the command if it is timed, and returns its three words. `event` is the address
    /// of its event. A launch that was held up is taken out of the sample.
    ///
    /// # Safety
    /// The call's queue and kernel are valid, and so is its event if it has one.
    #[inline(always)]
    pub unsafe fn enqueued(
        &mut self,
        thread: &Thread,
        call: &Finished<'_>,
        event: Option<usize>,
        (call_start, call_end): (u64, u64),
    ) -> Option<[u64; 3]> {
        let Process { objects, commands, .. } = thread.process();
        // SAFETY: see above. A replay's list of queues has just been read by the driver.
        unsafe {
            let event =
                event.filter(|_| self.is_timed).map(|at| read::<usize>(at)).filter(|&event| event != 0);
            let ours = call.argument(Param::EventOut) == Some(0);
            let event =
                event.and_then(|event| if ours { Some(Event::adopt(event)) } else { Event::retain(event) });
            let queue = match (call.function, call.arguments) {
                (Function::EnqueueCommandBufferKHR, &[(1..), queues, ..]) => {
                    objects::queue(objects, read(queues))
                }
                (Function::EnqueueCommandBufferKHR, _) => self.queue,
                _ => self.queue.or_else(|| objects::queue(objects, call.arguments[0])),
            };
            let number = match (event, queue) {
                (Some(event), Some(queue)) if queue.is_timed => {
                    let kind = self.kind;
                    commands
                        .watch(Pending { number: 0, event, queue, kind, call_start, call_end }, &thread.clock)
                }
                (event, _) => {
                    event.into_iter().for_each(Event::release);
                    0
                }
            };
            let queue = queue?;
            let is_launch = call.function.class() == CLAPIType::Kernel && call.succeeded();
            if is_launch
                && !queue.device.is_cpu
                && (self.is_timed || call_end.is_multiple_of(UNTIMED_PER_MEASURED))
                && commands.launched(queue.device, self.kind, self.is_timed, call_end - call_start)
                    == Pace::HeldUp
            {
                self.chance = None;
            }
            let detail = match call.argument(Param::Kernel) {
                Some(kernel) => self.kernel.unwrap_or_else(|| objects::kernel(objects, kernel, queue.device)),
                None => optional(call.bytes()),
            };
            Some([number, queue.number, detail])
        }
    }

    /// Starts to check the source of a blocking write, and returns the check's number.
    ///
    /// # Safety
    /// The call has just succeeded, and `event` is the address of its event.
    #[inline(always)]
    pub unsafe fn watch_source(
        self,
        thread: &Thread,
        call: &Finished<'_>,
        event: Option<usize>,
    ) -> Option<u64> {
        let is_blocking = call.argument(Param::Blocking).is_some_and(|blocking| blocking != 0);
        // SAFETY: see above.
        let source = is_blocking.then(|| unsafe { call.source() }).flatten();
        let mut log = thread.try_log()?;
        let check = source.zip(self.queue).and_then(|(source, queue)| {
            let number = thread.process().source_checks.fetch_add(1, Relaxed) + 1;
            log.sources.watch(number, source, queue, &thread.clock).then_some(number)
        });
        if log.sources.is_watching() {
            if let Some(event) = event.filter(|_| call.argument(Param::EventOut) != Some(0)) {
                // SAFETY: see above.
                log.sources.new_event(unsafe { read(event) }, self.queue);
            }
            write_verdicts(thread, &mut log);
        }
        check
    }
}

/// Ends the checks of the writes that this call is about to wait for, if it is a wait.
///
/// # Safety
/// The arguments are valid for `function`.
#[inline]
pub unsafe fn check_sources_before_wait(
    thread: &Thread,
    log: &mut Log,
    function: Function,
    arguments: &[usize],
) {
    use Function as F;
    if !log.sources.is_watching() {
        return;
    }
    let queue = || lock(&thread.process().objects).known_queue(arguments[0]);
    let waited_for = match (function, arguments) {
        (F::Finish, _) => queue(),
        (F::WaitForEvents, &[count, events @ (1..)]) => {
            // SAFETY: the driver is about to read the same list.
            let events = unsafe { words(events, count) };
            events.for_each(|event| log.sources.before_wait_for_event(event as usize, &thread.clock));
            None
        }
        (F::EnqueueReadBuffer | F::EnqueueReadBufferRect | F::EnqueueReadImage, _)
        | (F::EnqueueMapBuffer | F::EnqueueMapImage | F::EnqueueSVMMap, _)
            if argument(function, arguments, Param::Blocking) != Some(0) =>
        {
            queue().filter(|queue| !queue.out_of_order)
        }
        _ => None,
    };
    if let Some(queue) = waited_for {
        log.sources.before_wait_for_queue(queue, &thread.clock);
    }
    write_verdicts(thread, log);
}

fn write_verdicts(thread: &Thread, log: &mut Log) {
    for (number, is_untouched) in log.sources.verdicts.drain(..) {
        lock(&thread.process().objects).notes.write(
            0,
            note::SOURCE_CHECK,
            &[number, is_untouched.into()],
            &[],
        );
    }
}
