//! The quick way for the calls that programs make most: setting a kernel's argument, and the retaining and
//! releasing that C++ wrappers do at every use of a queue or context.
//!
//! The driver answers these in nanoseconds, so they get a call site only when they fail. Their records are
//! what [`call`](super::call) would write, at under half of the instructions.

use super::call;
use super::driver::{SUCCESS, read};
use super::loader::Next;
use super::process::Thread;
use crate::encoder::Encoder;
use crate::format::CurrentCall;
use crate::format::call::{ARGUMENT_BITS, ARGUMENTS_SHIFT, HAS_STATUS, LIST, NUMBER};
use crate::function::Function;

/// Like [`call::intercept`], for `clSetKernelArg`.
///
/// # Safety
/// The arguments are valid, and `next` implements the function.
#[inline(always)]
pub unsafe fn set_kernel_argument(arguments: &[usize; 4], next: Option<Next>) -> usize {
    const FUNCTION: Function = Function::SetKernelArg;
    let [kernel, index, size, value] = arguments.map(|argument| argument as u64);
    // SAFETY: see above. The value is read only after the driver has accepted it.
    unsafe {
        if value == 0 {
            // The size of a `__local` argument is part of the kernel's description.
            return call::intercept(FUNCTION, arguments, next);
        }
        let is_handle = size == size_of::<u64>() as u64;
        let shape = shape(&[NUMBER, NUMBER, NUMBER, if is_handle { LIST } else { NUMBER }]);
        intercept(FUNCTION, arguments, next, shape, |record| {
            record.add(kernel).add(index).add(size);
            if is_handle {
                record.add(1).add(read(value as usize))
            } else {
                record.add(value)
            };
        })
    }
}

/// Like [`call::intercept`], for a function that retains or releases a queue or a context.
///
/// # Safety
/// The argument is valid, and `next` implements `function`.
#[inline(always)]
pub unsafe fn count_reference(function: Function, arguments: &[usize; 1], next: Option<Next>) -> usize {
    let [object] = *arguments;
    // SAFETY: see above.
    let result = unsafe {
        intercept(function, arguments, next, shape(&[NUMBER]), |record| _ = record.add(object as u64))
    };
    if let Some(thread) = Thread::current().filter(|_| result as i32 == SUCCESS) {
        if matches!(function, Function::RetainCommandQueue | Function::RetainContext) {
            thread.last_retained.set(object);
        } else if thread.last_retained.take() != object {
            // This may have been the program's last reference, and our events must not keep the object alive.
            let start = thread.clock.now();
            thread.process().commands.poll_without_waiting(start, &thread.clock);
            thread.add_own_time(thread.clock.now() - start);
        }
    }
    result
}

/// The shape of a call that has a status and arguments of these forms.
#[inline(always)]
pub fn shape(forms: &[u64]) -> u64 {
    forms.iter().rev().fold(0, |shape, form| shape << ARGUMENT_BITS | form) << ARGUMENTS_SHIFT | HAS_STATUS
}

/// Makes the call, and records it. `shape` and `add_arguments` are for when it succeeds.
#[inline(always)]
unsafe fn intercept(
    function: Function,
    arguments: &[usize],
    next: Option<Next>,
    shape: u64,
    add_arguments: impl FnOnce(&mut Encoder<'_>),
) -> usize {
    let (Some(thread), Some(next)) = (Thread::current(), next) else {
        // SAFETY: the caller vouches for the arguments.
        return unsafe { call::intercept(function, arguments, next) };
    };
    if thread.is_reentered(function, next) {
        // SAFETY: as above.
        return unsafe { next.call(arguments) };
    }
    let entered = thread.start_short_own_time();
    let outer_call = thread.enter(CurrentCall { function: function.id(), site: [0; 2] }.to_word());
    let start = thread.clock.now();
    // SAFETY: as above.
    let result = unsafe { next.call(arguments) };
    let end = thread.clock.now();
    thread.inside_loader.set(None);
    if result as i32 != SUCCESS {
        // SAFETY: the call has just returned.
        unsafe { call::record_failure(thread, function, arguments, (start, end), result, None) };
        thread.enter(outer_call);
    } else if let Some(mut log) = thread.log() {
        log.writer.write_short(
            end,
            function.id(),
            #[inline(always)]
            |record| add_arguments(record.add(start).add(end - start).add(shape).add(0)),
        );
        log.enter(outer_call);
    }
    if let Some(entered) = entered {
        thread.end_short_own_time(entered + (end - start));
    }
    result
}
