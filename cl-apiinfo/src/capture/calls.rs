//! Turns a stored call into this crate's record, with its command's device, kernel and times.

use std::borrow::Cow;
use std::io::{Read, Seek};
use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::chunks::Records;
use super::completions::{Ending, Join};
use super::format::call::{
    ARGUMENT_BITS, ARGUMENTS_SHIFT, HAS_COMMAND, HAS_RESULT, HAS_STATUS, LIST, NUMBER,
};
use super::run::{Process, Run};
use crate::{
    Argument, Arguments, CLAPIInfo, CLAPIType, CLKernelAPIInfo, Call, Command, Function, Handle, Handler,
    Result, Status, TraceInfo, WorkSize,
};

/// The parts of a stored call, other than its arguments.
struct Stored {
    start_ns: u64,
    end_ns: u64,
    status: Option<Status>,
    returned: Option<Handle>,
    command: Option<[u64; 3]>,
}

fn unpack(mut words: &[u64], mut bytes: &[u8], arguments: &mut Arguments) -> Option<Stored> {
    let mut take = |count: u64| words.split_off(..usize::try_from(count).ok()?);
    let &[start_ns, duration, shape] = take(3)? else { return None };
    let mut part = |flag: u64, count: u64| take(if shape & flag == 0 { 0 } else { count });
    let stored = Stored {
        start_ns,
        end_ns: start_ns.checked_add(duration)?,
        status: part(HAS_STATUS, 1)?.first().map(|&status| Status(status as i32)),
        returned: part(HAS_RESULT, 1)?.first().map(|&result| Handle(result)),
        command: part(HAS_COMMAND, 3)?.try_into().ok(),
    };
    arguments.clear();
    let mut forms = shape >> ARGUMENTS_SHIFT;
    while forms != 0 {
        match forms % (1 << ARGUMENT_BITS) {
            0 => arguments.push(Argument::Unknown),
            NUMBER => arguments.push(Argument::Number(take(1)?[0])),
            LIST => {
                let count = take(1)?[0];
                arguments.push(Argument::List(take(count)?));
            }
            _ => {
                let text = bytes.split_off(..usize::try_from(take(1)?[0]).ok()?)?;
                arguments.push(Argument::Text(&String::from_utf8_lossy(text)));
            }
        }
        forms >>= ARGUMENT_BITS;
    }
    Some(stored)
}

#[derive(Default)]
struct ThreadCounts {
    calls: u64,
    /// AMD's call index leaves `clGetEventInfo` out.
    displayed: u64,
}

pub struct Decoder<'a> {
    run: &'a Run,
    arguments: Arguments,
    threads: FxHashMap<(u32, u64), ThreadCounts>,
    times: Times,
    unknown_calls: u64,
}

impl<'a> Decoder<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            arguments: Arguments::new(),
            threads: FxHashMap::default(),
            times: Times::default(),
            unknown_calls: 0,
        }
    }

    /// Gives `handler` the call at which `records` stands.
    pub fn deliver(
        &mut self,
        input: &mut (impl Read + Seek),
        records: &Records,
        handler: &mut dyn Handler,
    ) -> Result<ControlFlow<()>> {
        let function = u16::try_from(records.kind).map_or(Function::Unknown, Function::from_id);
        if function == Function::Unknown {
            self.unknown_calls += 1;
            return Ok(ControlFlow::Continue(()));
        }
        let stored = unpack(&records.words, records.bytes(), &mut self.arguments).ok_or_else(|| {
            records.error(format!("a whole call of {}", function.name()), "a record that lacks parts of it")
        })?;
        let header = records.chunk.header;
        let process = self.run.processes.get(&header.process);
        let thread = self.threads.entry((header.process, header.thread)).or_default();
        let is_displayed = function != Function::GetEventInfo;
        let call = Call {
            process_id: process.map_or(0, |process| process.id),
            thread_id: header.thread,
            sequence_id: Some(thread.calls),
            display_id: is_displayed.then_some(thread.displayed),
            arguments: Cow::Borrowed(&self.arguments),
            status: stored.status,
            returned: stored.returned,
            ..Call::new(function, stored.start_ns, stored.end_ns)
        };
        thread.calls += 1;
        thread.displayed += u64::from(is_displayed);
        if !function.class().is(CLAPIType::Enqueue) {
            return Ok(handler.call(&call));
        }

        let mut command = Command::new(call);
        let [number, queue, detail] = stored.command.unwrap_or_default();
        if let Some(process) = process.filter(|_| stored.command.is_some()) {
            if let Some(queue) = process.queues.get(&queue) {
                let device = queue.device.map(|index| self.run.info.devices[index].name.as_str());
                command.device_name = device.unwrap_or_default().into();
                command.queue_id = Some(queue.id);
                command.context_id = Some(queue.context_id);
                command.context = Some(queue.context);
            }
            self.times.fill(input, (header.process, process), number, &mut command)?;
        }
        Ok(match function.class() {
            CLAPIType::Kernel => handler.call(&launch(command, &self.arguments, process, detail)),
            _ => handler.call(&CLAPIInfo::enqueue(command, detail.checked_sub(1))),
        })
    }

    /// Adds what was noticed on the way.
    pub fn finish(self, info: &mut TraceInfo) {
        let Times { pending, failed, untimed, .. } = self.times;
        info.pending_commands = Some(pending);
        let remarks = [
            (
                failed,
                "commands failed on the device or after an event that they waited for, and have no times",
            ),
            (untimed, "commands have no times, because their queue or driver gives none"),
            (self.unknown_calls, "records of a later recorder were skipped"),
        ];
        let remarks = remarks.iter().filter(|(count, _)| *count > 0);
        info.warnings.extend(remarks.map(|(count, remark)| format!("{count} {remark}")));
    }
}

fn launch<'a>(
    command: Command<'a>,
    arguments: &Arguments,
    process: Option<&'a Process>,
    kernel: u64,
) -> CLKernelAPIInfo<'a> {
    let function = command.call.function;
    let kernel = process.and_then(|process| process.kernels.get(&kernel));
    let unnamed = if function == Function::EnqueueNativeKernel { "NATIVE_KERNEL" } else { "" };
    let size = |index: usize| match function {
        Function::EnqueueNDRangeKernel => arguments.get(index).list().and_then(WorkSize::new),
        Function::EnqueueTask => WorkSize::new(&[1]),
        _ => None,
    };
    CLKernelAPIInfo {
        global_size: size(4),
        local_size: size(5),
        resources: kernel.map(|kernel| kernel.resources).unwrap_or_default(),
        ..CLKernelAPIInfo::new(command, kernel.map_or(unnamed, |kernel| &kernel.name))
    }
}

/// Puts commands on the host's clock.
#[derive(Default)]
struct Times {
    joins: FxHashMap<u32, Join>,
    /// When each queue's last command ended, on the device's clock and on the host's.
    queue_ends: FxHashMap<Option<u64>, (u64, i128)>,
    pending: u64,
    failed: u64,
    untimed: u64,
}

impl Times {
    fn fill(
        &mut self,
        input: &mut (impl Read + Seek),
        (process_number, process): (u32, &Process),
        number: u64,
        command: &mut Command<'_>,
    ) -> Result<()> {
        let ending = match number {
            0 => Some(Ending::Untimed),
            _ => self.joins.entry(process_number).or_default().find(input, &process.completions, number)?,
        };
        match ending {
            Some(Ending::Timed { stamps, offset }) => self.place(stamps, offset, command),
            Some(Ending::Untimed) => self.untimed += 1,
            Some(Ending::Failed) => self.failed += 1,
            None => self.pending += 1,
        }
        Ok(())
    }

    fn place(
        &mut self,
        [queued, submitted, started, ended]: [u64; 4],
        fitted: Option<i128>,
        command: &mut Command<'_>,
    ) {
        // This holds by the fit already, except for a command that was left out of it.
        let first = [queued, submitted, started].into_iter().filter(|&stamp| stamp != 0).min().unwrap_or(0);
        let least = i128::from(command.call.start_ns) - i128::from(first);
        let offset = fitted.map_or(least, |fitted| fitted.max(least));
        // A step in the offset must not make commands overlap that the device ran one after the other.
        let last = self.queue_ends.entry(command.queue_id).or_insert((u64::MAX, 0));
        let run_offset = if started >= last.0 { offset.max(last.1 - i128::from(started)) } else { offset };
        *last = (ended, i128::from(ended) + run_offset);
        let host =
            |stamp: u64, offset: i128| u64::try_from(i128::from(stamp) + offset).ok().filter(|_| stamp != 0);
        command.queued_ns = host(queued, offset);
        command.submitted_ns = host(submitted, offset);
        command.running_ns = host(started, run_offset);
        command.complete_ns = host(ended, run_offset);
    }
}
