//! The quick way for the calls that programs make most: setting a kernel's argument, and the retaining and
//! releasing that C++ wrappers do at every use of a queue or context.
//!
//! The driver answers these in nanoseconds, so they get a call site only when they fail. Their records are
//! what [`call`](super::call) would write, at a fraction of the instructions. Unlike a program's first call, they
//! cannot come back through the layer: the loader that made their object is set up.

use super::call;
use super::driver::{SUCCESS, read};
use super::loader::{self, Next};
use super::process::Thread;
use crate::encoder::Encoder;
use crate::format::CurrentCall;
use crate::format::call::{ARGUMENT_BITS, ARGUMENTS_SHIFT, HAS_STATUS, LIST, NUMBER};
use crate::function::Function;
use crate::hint::cold_path;

/// Like [`call::intercept`], for `clSetKernelArg`.
///
/// # Safety
/// The arguments are valid.
#[inline(never)]
pub unsafe fn set_kernel_argument(kernel: usize, index: u32, size: usize, value: usize) -> usize {
    const FUNCTION: Function = Function::SetKernelArg;
    let arguments = [kernel, index as usize, size, value];
    // The size of a `__local` argument, which has no value, is part of the kernel's description.
    let (Some(thread), Some(next), 1..) = (Thread::current(), loader::next(FUNCTION), value) else {
        // SAFETY: see above.
        return unsafe { intercept_fully(FUNCTION, arguments) };
    };
    let is_handle = size == size_of::<u64>();
    let shape = shape(&[NUMBER, NUMBER, NUMBER, if is_handle { LIST } else { NUMBER }]);
    // SAFETY: see above. The value is read only after the driver has accepted it.
    unsafe {
        intercept(
            thread,
            FUNCTION,
            arguments,
            next,
            #[inline(always)]
            |record| {
                record
                    .add_near(shape)
                    .add_steady(0)
                    .add_steady(kernel as u64)
                    .add_near(index.into())
                    .add_near(size as u64);
                if is_handle {
                    record.add(1).add(read(value))
                } else {
                    record.add(value as u64)
                };
            },
        )
    }
}

/// Like [`call::intercept`], for a function that retains or releases a queue or a context.
///
/// # Safety
/// The argument is valid.
#[inline(never)]
pub unsafe fn count_reference(function: Function, object: usize) -> usize {
    let (Some(thread), Some(next)) = (Thread::current(), loader::next(function)) else {
        // SAFETY: see above.
        return unsafe { intercept_fully(function, [object]) };
    };
    // SAFETY: see above.
    let result = unsafe {
        intercept(
            thread,
            function,
            [object],
            next,
            #[inline(always)]
            |record| {
                record.add_steady(shape(&[NUMBER])).add_steady(0).add_steady(object as u64);
            },
        )
    };
    if result as i32 == SUCCESS {
        let retains = matches!(function, Function::RetainCommandQueue | Function::RetainContext);
        let last_retained = thread.last_retained.replace(if retains { object } else { 0 });
        if !retains & (last_retained != object) {
            let_events_go(thread);
        }
    }
    result
}

/// The program may have released its last reference, and our events must not keep the object alive.
#[cold]
fn let_events_go(thread: &Thread) {
    let start = thread.clock.now();
    thread.process().commands.poll_without_waiting(start, &thread.clock);
    thread.add_own_time(thread.clock.now() - start);
}

/// Records a call that the quick way does not cover.
///
/// # Safety
/// The arguments are valid for `function`.
#[inline(always)]
pub unsafe fn intercept_fully<const N: usize>(function: Function, arguments: [usize; N]) -> usize {
    cold_path();
    // SAFETY: see above.
    unsafe { call::intercept(function, &arguments, loader::next(function)) }
}

/// The shape of a call that has a status and arguments of these forms.
#[inline(always)]
pub fn shape(forms: &[u64]) -> u64 {
    forms.iter().rev().fold(0, |shape, form| shape << ARGUMENT_BITS | form) << ARGUMENTS_SHIFT | HAS_STATUS
}

/// Makes the call, and records it. If it succeeds, `add_rest` adds the words after its times.
#[inline(always)]
unsafe fn intercept<const N: usize>(
    thread: &Thread,
    function: Function,
    arguments: [usize; N],
    next: Next,
    add_rest: impl FnOnce(&mut Encoder<'_>),
) -> usize {
    let entered = thread.start_short_own_time();
    let outer_call = thread.enter(CurrentCall { function: function.id(), site: [0; 2] }.to_word());
    let start = thread.clock.now();
    // SAFETY: the caller vouches for the arguments.
    let result = unsafe { next.call(&arguments) };
    let end = thread.clock.now();
    if result as i32 != SUCCESS {
        // SAFETY: the call has just returned.
        unsafe { call::record_failure(thread, function, &{ arguments }, (start, end), result, None) };
        thread.enter(outer_call);
    } else if let Some(mut log) = thread.log() {
        log.writer.write_short(
            end,
            function.id(),
            #[inline(always)]
            |record| add_rest(record.add(start).add_near(end - start)),
        );
        log.enter(outer_call);
    }
    if let Some(entered) = entered {
        thread.end_short_own_time(entered + (end - start));
    }
    result
}
