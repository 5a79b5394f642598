//! An OpenCL run as CSV, a row per call. What is not known is an empty cell.

use std::fmt::{Display, Write as _};
use std::io::Write;
use std::ops::ControlFlow;

use anyhow::Result;
use cl_apiinfo::{ICLAPIInfoDataHandler, Source, TraceInfo};

use crate::text;

const COLUMNS: [&str; 22] = [
    "process",
    "thread",
    "sequence",
    "function",
    "start_ns",
    "end_ns",
    "duration_ns",
    "status",
    "returned",
    "command",
    "kernel",
    "device",
    "queue",
    "queued_ns",
    "submitted_ns",
    "running_ns",
    "complete_ns",
    "device_ns",
    "global_size",
    "local_size",
    "bytes",
    "arguments",
];

pub fn write(source: &mut dyn Source, out: &mut dyn Write) -> Result<TraceInfo> {
    let mut rows = Rows { writer: csv::Writer::from_writer(out), cell: String::new() };
    let mut written = rows.writer.write_record(COLUMNS);
    let info = source.read(&mut |call: &dyn ICLAPIInfoDataHandler| {
        if written.is_ok() {
            written = rows.call(call);
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written?;
    rows.writer.flush()?;
    Ok(info)
}

struct Rows<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    cell: String,
}

impl Rows<'_> {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler) -> csv::Result<()> {
        let (command, kernel) = (call.as_enqueue(), call.as_kernel());
        // A command whose enqueue call is not in the trace has no host times.
        let host = Some(call).filter(|call| call.is_host_call());
        self.value(Some(call.process_id()).filter(|&id| id != 0))?;
        self.value(host.map(|call| call.thread_id()))?;
        self.value(host.and_then(|call| call.sequence_id()))?;
        self.text(host.map(|call| call.name()))?;
        self.value(host.map(|call| call.start_ns()))?;
        self.value(host.map(|call| call.end_ns()))?;
        self.value(host.map(|call| call.end_ns().saturating_sub(call.start_ns())))?;
        self.value(call.status())?;
        self.value(call.returned())?;
        self.value(command.and_then(|it| it.command_type()))?;
        self.text(kernel.map(|it| it.kernel_name()))?;
        self.text(command.map(|it| it.device_name()))?;
        self.value(command.and_then(|it| it.queue_id()))?;
        self.value(command.and_then(|it| it.queued_ns()))?;
        self.value(command.and_then(|it| it.submitted_ns()))?;
        self.value(command.and_then(|it| it.running_ns()))?;
        self.value(command.and_then(|it| it.complete_ns()))?;
        self.value(command.and_then(|it| it.device_ns()))?;
        self.value(kernel.and_then(|it| it.global_size()))?;
        self.value(kernel.and_then(|it| it.local_size()))?;
        self.value(command.and_then(|it| it.moved_bytes()))?;
        self.text(Some(&call.argument_list_string()))?;
        self.writer.write_record(None::<&[u8]>)
    }

    /// A number, or a word of ours.
    fn value(&mut self, value: Option<impl Display>) -> csv::Result<()> {
        self.cell.clear();
        if let Some(value) = value {
            let _ = write!(self.cell, "{value}");
        }
        self.writer.write_field(&self.cell)
    }

    fn text(&mut self, text: Option<&str>) -> csv::Result<()> {
        self.writer.write_field(text::csv_cell(text.unwrap_or("")).as_bytes())
    }
}
