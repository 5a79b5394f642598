//! The quick way for a plain launch: one that has no offset, waits for no event and asks for none.
//!
//! Its record is what [`call`] would write, at about half of the instructions. See also [`short`](super::short).

use super::arguments::{Finished, words};
use super::call;
use super::driver::SUCCESS;
use super::enqueue::Plan;
use super::loader;
use super::process::Thread;
use super::short::{intercept_fully, shape};
use crate::format::CurrentCall;
use crate::format::call::{HAS_CHANCE, HAS_COMMAND, HAS_SITE, LIST, NUMBER};
use crate::function::Function;

const FUNCTION: Function = Function::EnqueueNDRangeKernel;

/// Like [`call::intercept`], for such a call of `clEnqueueNDRangeKernel`.
///
/// # Safety
/// The arguments are valid, and there are one to three dimensions.
#[inline(always)]
pub unsafe fn intercept(
    queue: usize,
    kernel: usize,
    dimensions: usize,
    global: usize,
    local: usize,
) -> usize {
    let arguments = || [queue, kernel, dimensions, 0, global, local, 0, 0, 0];
    let (Some(thread), Some(next)) = (Thread::current(), loader::next(FUNCTION)) else {
        // SAFETY: the caller vouches for the arguments.
        return unsafe { intercept_fully(FUNCTION, arguments()) };
    };
    let entered = thread.start_short_own_time();
    let (site, outer_call) = thread.try_log().map_or(([0; 2], 0), |mut log| {
        let site = thread.site(&mut log, FUNCTION);
        (site, log.enter(CurrentCall { function: FUNCTION.id(), site }.to_word()))
    });
    // SAFETY: as above.
    let mut plan = unsafe { Plan::new(thread, FUNCTION, &arguments(), thread.clock.latest()) };
    let mut event = 0usize;
    let event_out = if plan.is_timed { (&raw mut event).expose_provenance() } else { 0 };
    let start = thread.clock.now();
    // SAFETY: as above, and `event` outlives the call.
    let result = unsafe { next.call(&[queue, kernel, dimensions, 0, global, local, 0, 0, event_out]) };
    let end = thread.clock.now();
    plan.let_profiling_go();
    if result as i32 != SUCCESS {
        // SAFETY: the call has just returned.
        unsafe { call::record_failure(thread, FUNCTION, &arguments(), (start, end), result, Some(plan)) };
        thread.enter(outer_call);
        return result;
    }

    let arguments = arguments();
    let call = Finished::with_status(FUNCTION, &arguments, SUCCESS);
    // SAFETY: the call has just succeeded.
    let command = unsafe { plan.enqueued(thread, &call, Some(event_out), (start, end)) };
    let site = Some(site).filter(|&site| site != [0, 0]);
    let local_form = if local == 0 { NUMBER } else { LIST };
    let shape = shape(&[NUMBER, NUMBER, NUMBER, NUMBER, LIST, local_form, NUMBER, NUMBER, NUMBER])
        | command.map_or(0, |_| HAS_COMMAND)
        | site.map_or(0, |_| HAS_SITE)
        | plan.chance.map_or(0, |_| HAS_CHANCE);

    if let Some(mut log) = thread.log() {
        log.writer.write_short(
            end,
            FUNCTION.id(),
            #[inline(always)]
            |record| {
                record.add(start).add(end - start).add_steady(shape).add_steady(0);
                if let Some([number, queue, kernel]) = command {
                    record.add_near(number).add_steady(queue).add_near(kernel);
                }
                record.add_steady(queue as u64).add(kernel as u64);
                record.add_steady(dimensions as u64).add_steady(0);
                for sizes in [global, local] {
                    // A null pointer is stored as the number 0.
                    let length = if sizes == 0 { 0 } else { dimensions };
                    record.add_steady(length as u64);
                    // SAFETY: the driver has just read these sizes.
                    for size in unsafe { words(sizes, length) } {
                        record.add(size);
                    }
                }
                record.add_steady(0).add_steady(0).add_steady(0);
                if let Some([stack, line]) = site {
                    record.add_near(stack).add_steady(line);
                }
                if let Some(chance) = plan.chance {
                    record.add_steady(chance);
                }
            },
        );
        log.enter(outer_call);
    }
    // A timed launch may have stopped to read many times, which must not be left to a sample.
    let counted_until = if plan.is_timed { thread.clock.now() } else { end };
    thread.add_own_time(counted_until - end);
    if let Some(entered) = entered {
        thread.end_short_own_time(entered + (counted_until - start));
    }
    result
}
