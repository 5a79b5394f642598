//! The few lines that `record` ends with.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;
use cl_apiinfo::{Handler, ICLAPIInfoDataHandler, Source, capture};
use cl_capture::Outcome;
use indicatif::ProgressBar;

use super::{Args, Attach};
use crate::{output, progress, text};

struct Counts {
    calls: u64,
    failures: u64,
    launches: u64,
    has_commands: bool,
    bar: ProgressBar,
}

impl Handler for Counts {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler) -> ControlFlow<()> {
        let failed = call.has_failed();
        self.calls += 1;
        self.failures += u64::from(failed);
        self.launches += u64::from(!failed && call.as_kernel().is_some());
        self.has_commands |= call.as_enqueue().is_some();
        ControlFlow::Continue(())
    }

    fn progress(&mut self, done: u64, _total: u64) {
        self.bar.set_position(done);
    }
}

pub fn tell(args: &Args, path: &Path, file: File, outcome: &Outcome, status: ExitStatus) -> Result<()> {
    if outcome.processes == 0 {
        output::warn(format_args!("nothing was recorded: {}", why_nothing(args.attach, outcome, status)));
        return Ok(());
    }
    let size = file.metadata()?.len();
    let mut counts = Counts {
        calls: 0,
        failures: 0,
        launches: 0,
        has_commands: false,
        bar: progress::bar("counting", size),
    };
    let info = capture::read(file)?.read(&mut counts)?;
    counts.bar.finish_and_clear();
    info.warnings.iter().for_each(output::warn);
    if let Some(pending) = info.pending_commands.filter(|&pending| pending > 0 && outcome.lost_records == 0) {
        output::warn(format_args!(
            "{} had not ended when the program did",
            text::counted(pending, "command")
        ));
    }
    // Programs with several back ends list OpenCL's devices even when they go on to use another.
    if !counts.has_commands && info.complete {
        output::warn("the program ran no OpenCL kernel. It may have chosen CUDA, HIP or the CPU instead");
    }
    if args.quiet {
        return Ok(());
    }
    let mut parts = vec![text::counted(counts.calls, "call")];
    if counts.failures > 0 {
        parts[0] += &format!(" ({} failed)", text::count(counts.failures));
    }
    parts.push(text::counted(counts.launches, "kernel run"));
    if outcome.processes > 1 {
        parts.push(format!("{} processes", text::count(outcome.processes)));
    }
    let (path, stderr) = (path.to_string_lossy(), &mut io::stderr());
    output::tell(stderr, "recorded", format_args!("{} in {path} ({})", parts.join(", "), text::bytes(size)));
    output::tell(stderr, "next", format_args!("accelscope report {}", shell_word(&path)));
    Ok(())
}

/// `path` as it can be pasted into a shell.
fn shell_word(path: &str) -> String {
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if is_plain { path.to_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

fn why_nothing(attach: Attach, outcome: &Outcome, status: ExitStatus) -> String {
    if let Some(signal) = status.signal() {
        return format!("the program was ended by signal {signal} before its first OpenCL call");
    }
    let other = match (outcome.loaded_cuda, outcome.loaded_hip) {
        (true, _) => "It loaded CUDA, and may have chosen that over OpenCL",
        (_, true) => "It loaded HIP, and may have chosen that over OpenCL; `report` reads rocprofv3's traces",
        _ => "It may have chosen CUDA, HIP or the CPU instead",
    };
    match (outcome.loads, attach) {
        (0, Attach::Layer) => format!(
            "no OpenCL loader loaded the layer. Some ignore layers, as CUDA's does, so try without --attach; \
             or the program made no OpenCL call. {other}"
        ),
        (0, _) => "the recorder was not loaded. The program may be static, 32-bit or set-user-id, or the \
                   cache folder may not allow running code (set XDG_CACHE_HOME)"
            .to_owned(),
        _ if !status.success() => format!("the program failed before its first OpenCL call. {other}"),
        _ => format!(
            "the recorder was loaded, and the program made no OpenCL call. {other}, or left the work to a \
             container or a process with a cleared environment"
        ),
    }
}
