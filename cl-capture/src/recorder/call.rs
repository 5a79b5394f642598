//! One call, from the program to the driver and into the file.

use std::ptr;

use super::arguments::{Finished, words};
use super::driver::{self, Event};
use super::entries::entry;
use super::process::{Process, Thread};
use super::sys::lock;
use super::{loader, objects, profiling};
use crate::format::call::{HAS_COMMAND, HAS_RESULT, HAS_STATUS};
use crate::format::optional;
use crate::function::{Function, Object, Param, Returns};

/// Calls the function at an address with these arguments.
pub type Forward = unsafe fn(usize, &[usize]) -> usize;

const MOST_ARGUMENTS: usize = 14;

/// Passes a call on, records it, and returns its result.
///
/// # Safety
/// The arguments are valid for `function`, and `forward` has its signature.
#[inline(always)]
pub unsafe fn intercept(function: Function, arguments: &[usize], forward: Forward) -> usize {
    #[inline(never)]
    unsafe fn any(function: Function, arguments: &[usize], forward: Forward) -> usize {
        // SAFETY: as for the outer function.
        unsafe { record(function, arguments, forward) }
    }
    // SAFETY: see above.
    unsafe {
        // This one is called most and does least. Its own copy has the table's answers compiled in.
        if function == Function::SetKernelArg {
            record(function, arguments, forward)
        } else {
            any(function, arguments, forward)
        }
    }
}

#[inline(always)]
unsafe fn record(function: Function, arguments: &[usize], forward: Forward) -> usize {
    let entry = entry(function);
    // SAFETY: the arguments are valid.
    let Some(next) = loader::next(entry) else { return unsafe { refuse(function, arguments) } };
    // SAFETY: `next` is this function, and the recorder changes arguments only to valid ones.
    let forward = |arguments: &[usize]| unsafe { forward(next.address, arguments) };
    let Some(thread) = Thread::current() else { return forward(arguments) };
    if thread.inside_loader.replace(next.is_loader.then_some(entry.slot)) == Some(entry.slot)
        && !next.is_loader
    {
        // The loader has just set up the layer, and this is the call that is being recorded further up.
        return forward(arguments);
    }

    let mut spares = Spares::default();
    let mut passed = [0; MOST_ARGUMENTS];
    let passed = &mut passed[..arguments.len()];
    passed.copy_from_slice(arguments);
    // SAFETY: the arguments are valid, and `spares` outlives the call.
    let outputs = unsafe { Outputs::provide(function, passed, &mut spares) };

    let start = thread.clock.now();
    // SAFETY: as above.
    let result = unsafe { profiling::call(function, passed, forward) };
    let end = thread.clock.now();
    thread.inside_loader.set(None);

    // SAFETY: the call has returned, and the program has not run since.
    unsafe {
        let call = outputs.finish(function, arguments, result);
        let command = outputs
            .event
            .filter(|_| call.succeeded())
            .and_then(|event| enqueued(thread, &call, event, (start, end)));
        write(thread, &call, (start, end), result, command);
        if call.succeeded() {
            track_objects(thread, &call, result);
        }
        collect_times(thread, &call);
    }
    result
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

/// Room for the outputs that the program did not ask for.
#[derive(Default)]
struct Spares {
    status: i32,
    event: usize,
    created: u32,
}

/// Where the driver puts its outputs.
struct Outputs {
    status: Option<usize>,
    event: Option<usize>,
    created: Option<usize>,
    event_before: u64,
}

impl Outputs {
    #[inline(always)]
    unsafe fn provide(function: Function, arguments: &mut [usize], spares: &mut Spares) -> Self {
        let mut outputs = Self { status: None, event: None, created: None, event_before: 0 };
        for (index, param) in function.params().iter().enumerate() {
            let given = arguments[index] != 0;
            let (output, index, spare) = match param {
                Param::StatusOut => {
                    (&mut outputs.status, index, (&raw mut spares.status).expose_provenance())
                }
                // Without an event this function must fail.
                Param::EventOut if given || function != Function::EnqueueMarker => {
                    (&mut outputs.event, index, (&raw mut spares.event).expose_provenance())
                }
                Param::Created if given => {
                    (&mut outputs.created, index + 1, (&raw mut spares.created).expose_provenance())
                }
                _ => continue,
            };
            if arguments[index] == 0 {
                arguments[index] = spare;
            }
            *output = Some(arguments[index]);
            // Only an event inside the wait list is sure to hold a value.
            if *param == Param::EventOut && function != Function::EnqueueMarker {
                let (count, list, event) = (arguments[index - 2], arguments[index - 1], arguments[index]);
                if list != 0 && event.wrapping_sub(list) / size_of::<usize>() < count {
                    // SAFETY: this is an entry of the wait list.
                    outputs.event_before = unsafe { read(event) };
                }
            }
        }
        outputs
    }

    #[inline(always)]
    unsafe fn finish<'a>(&self, function: Function, arguments: &'a [usize], result: usize) -> Finished<'a> {
        let status = match (function.returns(), self.status) {
            (Returns::Status, _) => Some(result as i32),
            // SAFETY: drivers write the status whenever they are given a place for it.
            (_, place) => place.map(|place| unsafe { read(place) }),
        };
        let created = self.created.filter(|_| status == Some(driver::SUCCESS)).map_or(0, |place| {
            let room = function.position(Param::Created).map_or(0, |index| arguments[index - 1]);
            // SAFETY: the driver has written the count.
            room.min(unsafe { read::<u32>(place) } as usize)
        });
        Finished {
            function,
            arguments,
            status,
            created,
            replaced: (self.event.unwrap_or(0), self.event_before),
        }
    }
}

unsafe fn read<T>(address: usize) -> T {
    // SAFETY: callers pass the address of a `T`.
    unsafe { ptr::with_exposed_provenance::<T>(address).read_unaligned() }
}

/// Starts to watch a command, whose event is at `event`. Returns the command's three words.
unsafe fn enqueued(
    thread: &Thread,
    call: &Finished<'_>,
    event: usize,
    times: (u64, u64),
) -> Option<[u64; 3]> {
    let Process { objects, commands, .. } = thread.process();
    // SAFETY: the call succeeded, so its queue, its kernel and the new event are valid.
    unsafe {
        let event = Some(read::<usize>(event)).filter(|&event| event != 0);
        let ours = call.argument(Param::EventOut) == Some(0);
        let event =
            event.and_then(|event| if ours { Some(Event::adopt(event)) } else { Event::retain(event) });
        let queue = objects::queue(objects, call.arguments[0]);
        let number = match (event, queue) {
            (Some(event), Some(queue)) if queue.is_timed => {
                commands.watch(event, queue, times, &thread.clock)
            }
            (event, _) => {
                event.into_iter().for_each(Event::release);
                0
            }
        };
        let detail = match call.argument(Param::Kernel) {
            Some(kernel) => objects::kernel(objects, kernel, queue?.device),
            None => optional(call.bytes()),
        };
        Some([number, queue?.number, detail])
    }
}

#[inline(always)]
unsafe fn write(
    thread: &Thread,
    call: &Finished<'_>,
    (start, end): (u64, u64),
    result: usize,
    command: Option<[u64; 3]>,
) {
    const SHAPE: usize = 2;
    let Some(mut log) = thread.log() else { return };
    let log = &mut *log;
    log.words.clear();
    log.bytes.clear();
    log.words.extend([start, end - start, 0]);
    let mut shape = 0;
    if let Some(status) = call.status {
        shape |= HAS_STATUS;
        log.words.push(i64::from(status).cast_unsigned());
    }
    if matches!(call.function.returns(), Returns::New(_) | Returns::Address) {
        shape |= HAS_RESULT;
        log.words.push(result as u64);
    }
    if let Some(command) = command {
        shape |= HAS_COMMAND;
        log.words.extend(command);
    }
    // SAFETY: the caller vouches for the arguments.
    log.words[SHAPE] = shape | unsafe { call.append_arguments(log) };
    log.writer.write(end, call.function.id().into(), &log.words, &log.bytes);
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
        (Function::CreateSubDevices, ..) => created().for_each(|device| lock(objects()).new_device(device)),
        (Function::BuildProgram, _, &[program, ..]) => lock(objects()).new_program(program),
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
fn collect_times(thread: &Thread, call: &Finished<'_>) {
    let commands = || &thread.process().commands;
    match call.function {
        Function::Finish | Function::WaitForEvents => commands().poll(&thread.clock),
        // These may be called from callbacks. The releases must not be held up by our events.
        Function::GetEventInfo | Function::ReleaseCommandQueue | Function::ReleaseContext => {
            commands().poll_if_free(&thread.clock);
        }
        _ if call.argument(Param::Blocking).is_some_and(|blocking| blocking != 0) => {
            commands().poll(&thread.clock)
        }
        _ => {}
    }
}
