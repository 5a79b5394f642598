//! One call, from the program to the driver and into the file.

use std::ptr;

use super::arguments::{Finished, words};
use super::driver::{self, read};
use super::enqueue::{self, Plan};
use super::loader::{MOST_ARGUMENTS, Next};
use super::outputs::{Outputs, Spares};
use super::process::{Log, Thread};
use super::{failures, objects, profiling};
use crate::format::call::{
    HAS_BUILD_LOG, HAS_CHANCE, HAS_COMMAND, HAS_COMMENT, HAS_RESULT, HAS_SITE, HAS_SOURCE_CHECK, HAS_STATUS,
};
use crate::format::{CurrentCall, timing};
use crate::function::{Function, Object, Param, Returns};
use crate::sys::lock;

/// The parts of a record that are neither arguments nor times.
#[derive(Default)]
struct Details {
    site: [u64; 2],
    command: Option<[u64; 3]>,
    chance: Option<u64>,
    source_check: Option<u64>,
    build_log: Option<Vec<u8>>,
    comment: Option<String>,
}

/// Passes a call on to `next`, records it, and returns its result.
///
/// # Safety
/// The arguments are valid for `function`, and `next` implements it.
#[inline(never)]
pub unsafe fn intercept(function: Function, arguments: &[usize], next: Option<Next>) -> usize {
    // SAFETY: the arguments are valid.
    let Some(next) = next else { return unsafe { refuse(function, arguments) } };
    // SAFETY: `next` is this function, and the recorder changes arguments only to valid ones.
    let forward = |arguments: &[usize]| unsafe { next.call(arguments) };
    let Some(thread) = Thread::current() else { return forward(arguments) };
    if thread.is_reentered(function, next) {
        return forward(arguments);
    }

    let entered = thread.clock.now();
    let mut details = Details::default();
    let outer_call = thread.try_log().map_or(0, |mut log| {
        details.site = thread.site(&mut log, function);
        // SAFETY: the arguments are valid.
        unsafe { enqueue::check_sources_before_wait(thread, &mut log, function, arguments) };
        log.enter(CurrentCall { function: function.id(), site: details.site }.to_word())
    });
    if function == Function::SetCommandQueueProperty {
        // SAFETY: the program is passing this queue to the driver.
        unsafe { objects::stop_switching(&thread.process().objects, arguments[0]) };
    }
    // SAFETY: the arguments are valid.
    let plan = function
        .position(Param::EventOut)
        .map(|_| unsafe { Plan::new(thread, function, arguments, entered) });

    let mut spares = Spares::default();
    let mut passed = [0; MOST_ARGUMENTS];
    let passed = &mut passed[..arguments.len()];
    passed.copy_from_slice(arguments);
    // SAFETY: the arguments are valid, and `spares` outlives the call.
    let outputs =
        unsafe { Outputs::provide(function, passed, &mut spares, plan.is_some_and(|plan| plan.is_timed)) };

    let is_profiling = thread.timing != timing::NONE;
    let start = thread.clock.now();
    let result = if is_profiling {
        // SAFETY: as above.
        unsafe { profiling::call(function, passed, forward) }
    } else {
        forward(passed)
    };
    let end = thread.clock.now();
    thread.inside_loader.set(None);
    plan.into_iter().for_each(Plan::let_profiling_go);

    // SAFETY: the call has returned, and the program has not run since.
    unsafe {
        let call = outputs.finish(function, arguments, result);
        if let Some(mut plan) = plan.filter(|_| call.succeeded()) {
            details.command = plan.enqueued(thread, &call, outputs.event, (start, end));
            details.chance = plan.chance;
            details.source_check = plan.watch_source(thread, &call, outputs.event);
        } else if !call.succeeded() {
            explain_failure(thread, &call, plan, result, &mut details);
        } else if function == Function::CommandNDRangeKernelKHR {
            details.comment = call.argument(Param::Kernel).and_then(|kernel| failures::kernel_name(kernel));
        }
        if let Some(mut log) = thread.log() {
            write(&mut log, &call, (start, end), result, &details);
            log.enter(outer_call);
        }
        if call.succeeded() {
            track_objects(thread, &call, result);
        }
        collect_times(thread, &call, end);
    }
    thread.add_own_time(thread.clock.now() - entered - (end - start));
    result
}

/// Records a failed call that has no outputs but its status.
///
/// # Safety
/// The call has just returned `result`.
#[cold]
pub unsafe fn record_failure(
    thread: &Thread,
    function: Function,
    arguments: &[usize],
    times: (u64, u64),
    result: usize,
    plan: Option<Plan>,
) {
    let call = Finished::with_status(function, arguments, result as i32);
    let mut details = Details::default();
    // SAFETY: see above.
    unsafe {
        explain_failure(thread, &call, plan, result, &mut details);
        if let Some(mut log) = thread.log() {
            details.site = thread.site(&mut log, function);
            write(&mut log, &call, times, result, &details);
        }
    }
}

/// What a program gets for a function that no loader has.
#[cold]
unsafe fn refuse(function: Function, arguments: &[usize]) -> usize {
    if let Some(status) =
        function.position(Param::StatusOut).map(|index| arguments[index]).filter(|&at| at != 0)
    {
        // SAFETY: the program gave this address for the status.
        unsafe { ptr::with_exposed_provenance_mut::<i32>(status).write_unaligned(driver::INVALID_OPERATION) };
    }
    if function.returns() == Returns::Status { driver::INVALID_OPERATION as usize } else { 0 }
}

#[cold]
unsafe fn explain_failure(
    thread: &Thread,
    call: &Finished<'_>,
    plan: Option<Plan>,
    result: usize,
    details: &mut Details,
) {
    // SAFETY: the call has just returned, and a refused launch has a valid queue and kernel.
    unsafe {
        let refused = plan.filter(|_| call.is_refused_launch());
        details.command = refused.and_then(|mut plan| plan.enqueued(thread, call, None, (0, 0)));
        details.build_log = failures::build_log(call, result);
        details.comment = failures::comment(call, refused.and_then(Plan::device));
    }
}

#[inline(always)]
unsafe fn write(
    log: &mut Log,
    call: &Finished<'_>,
    (start, end): (u64, u64),
    result: usize,
    details: &Details,
) {
    const SHAPE: usize = 2;
    let Log { writer, record, .. } = log;
    record.words.clear();
    record.bytes.clear();
    record.words.extend([start, end - start, 0]);
    let gives_result = matches!(call.function.returns(), Returns::New(_) | Returns::Address);
    let mut shape =
        record.push_part(HAS_STATUS, call.status.map(|status| [i64::from(status).cast_unsigned()]));
    shape |= record.push_part(HAS_RESULT, gives_result.then_some([result as u64]));
    shape |= record.push_part(HAS_COMMAND, details.command);
    // SAFETY: the caller vouches for the arguments.
    shape |= unsafe { call.append_arguments(record) };
    shape |= record.push_part(HAS_SITE, Some(details.site).filter(|&site| site != [0, 0]));
    shape |= record.push_part(HAS_CHANCE, details.chance.map(|chance| [chance]));
    shape |= record.push_part(HAS_SOURCE_CHECK, details.source_check.map(|number| [number]));
    if let Some(text) = &details.build_log {
        shape |= HAS_BUILD_LOG;
        record.push_text(text);
    }
    if let Some(text) = &details.comment {
        shape |= HAS_COMMENT;
        record.push_text(text.as_bytes());
    }
    record.words[SHAPE] = shape;
    writer.write(end, call.function.id().into(), &record.words, &record.bytes);
}

/// Follows what a successful call did to the objects that have descriptions.
#[inline(always)]
unsafe fn track_objects(thread: &Thread, call: &Finished<'_>, result: usize) {
    let objects = || &thread.process().objects;
    let created = || {
        // SAFETY: the driver has put this many handles there.
        unsafe { words(call.argument(Param::Created).unwrap_or(0), call.created) }
            .map(|handle| handle as usize)
    };
    match (call.function, call.function.returns(), call.arguments) {
        (Function::SetKernelArg, _, &[kernel, index, size, 0]) => {
            objects::set_valueless_argument(objects(), kernel, index, size);
        }
        (Function::CloneKernel, _, &[original, _]) => lock(objects()).new_kernel(result, Some(original)),
        (Function::CreateKernelsInProgram, ..) => {
            created().for_each(|kernel| lock(objects()).new_kernel(kernel, None))
        }
        (Function::CreateSubDevices | Function::CreateSubDevicesEXT, ..) => {
            created().for_each(|device| lock(objects()).new_device(device))
        }
        (Function::BuildProgram, _, &[program, ..]) => lock(objects()).new_program(program),
        // SAFETY: the driver has just accepted the queue.
        (Function::SetCommandQueueProperty, _, &[queue, ..]) => unsafe {
            objects::update_queue(objects(), queue)
        },
        (Function::CreateCommandBufferKHR, _, &[(1..), queues, ..]) => {
            // SAFETY: the driver has just read this list.
            lock(objects()).new_command_buffer(result, unsafe { read(queues) });
        }
        (_, Returns::New(Object::Event), _) => {
            thread.try_log().into_iter().for_each(|mut log| log.sources.new_event(result, None));
        }
        (_, Returns::New(Object::Kernel), _) => lock(objects()).new_kernel(result, None),
        (_, Returns::New(Object::Program), _) => lock(objects()).new_program(result),
        (_, Returns::New(Object::Context), _) => _ = lock(objects()).new_context(result),
        // SAFETY: the queue was just made.
        (_, Returns::New(Object::Queue), _) => _ = unsafe { objects::new_queue(objects(), result) },
        _ => {}
    }
}

/// Records the times of commands that the program may now know to have ended.
#[inline(always)]
fn collect_times(thread: &Thread, call: &Finished<'_>, now: u64) {
    let commands = || &thread.process().commands;
    match call.function {
        Function::Finish | Function::WaitForEvents => commands().poll(now, &thread.clock),
        Function::GetEventInfo => commands().poll_without_waiting(now, &thread.clock),
        _ if call.argument(Param::Blocking).is_some_and(|blocking| blocking != 0) => {
            commands().poll(now, &thread.clock)
        }
        _ => {}
    }
}
