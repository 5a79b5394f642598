//! A call as the summaries and the built-in rules see it.

use std::ops::Range;

use crate::function::{Param, Returns};
use crate::{
    Argument, CommandType, Function, Handle, ICLAPIInfoDataHandler, ICLEnqueueApiInfoDataHandler,
    ICLKernelApiInfoDataHandler, Place,
};

/// A call, with the values that most summaries and rules want asked for once.
pub(crate) struct Seen<'a> {
    pub call: &'a dyn ICLAPIInfoDataHandler,
    pub function: Function,
    pub place: Place,
    /// The thread's number, which is dense.
    pub thread: usize,
    /// Whether the call is within the window. Rules follow the other calls but do not report them.
    pub counts: bool,
    pub failed: bool,
    pub host_ns: u64,
    /// The command, unless the call has none or failed.
    pub command: Option<SeenCommand<'a>>,
}

pub(crate) struct SeenCommand<'a> {
    pub enqueue: &'a dyn ICLEnqueueApiInfoDataHandler,
    pub launch: Option<&'a dyn ICLKernelApiInfoDataHandler>,
    /// For a transfer, map or fill: its size, if known.
    pub transfer: Option<Option<u64>>,
    pub kind: Option<CommandType>,
    pub blocking: bool,
    /// The device's number, which is dense.
    pub device: usize,
    /// When the device ended the commands that were enqueued before this one.
    pub device_free_ns: u64,
    pub run: Option<Range<u64>>,
}

impl<'a> Seen<'a> {
    /// The call's first argument of this kind.
    pub fn argument(&self, param: Param) -> Argument<'a> {
        self.function.position(param).map_or(Argument::Unknown, |index| self.call.argument(index))
    }

    /// The object that the call made, if it returns one.
    pub fn created(&self) -> Option<Handle> {
        let creates = matches!(self.function.returns(), Returns::New(_)) && !self.failed;
        creates.then(|| self.call.returned()).flatten()
    }
}

impl SeenCommand<'_> {
    pub fn device_ns(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.end - run.start)
    }

    /// From when the command could first have started, had the device been free, to when it did.
    pub fn latency_ns(&self, call: &Place) -> Option<u64> {
        Some(self.run.as_ref()?.start.saturating_sub(self.enqueue.queued_ns().unwrap_or(call.start_ns)))
    }

    /// The time from entering the queue to starting.
    pub fn delay_ns(&self) -> Option<u64> {
        self.run.as_ref()?.start.checked_sub(self.enqueue.queued_ns()?)
    }
}
