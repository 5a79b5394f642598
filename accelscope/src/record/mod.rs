//! The `record` verb: runs a program with the recorder inside it.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the options are shown everywhere"))]

#[cfg(target_os = "linux")]
mod destination;
#[cfg(target_os = "linux")]
mod launch;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(target_os = "linux")]
mod summary;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The recording to write [default: the program's name with .clcap, numbered if that is taken]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Stop recording, and let the program run on, when the file has this many MiB
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    max_size: Option<u32>,

    /// How the recorder gets into the program
    #[arg(long, value_enum, default_value_t)]
    attach: Attach,

    /// Print no summary, only warnings
    #[arg(short, long)]
    quiet: bool,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Attach {
    /// Both ways; no call is recorded twice
    #[default]
    Both,
    /// As a layer of the OpenCL loader, which CUDA's loader ignores
    Layer,
    /// Through LD_PRELOAD
    Preload,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if let Some(library) = cl_capture::library() {
        return launch::run(args, library);
    }
    bail!(
        "cannot record {}: recording needs Linux with glibc, on x86-64 or AArch64",
        args.command[0].display()
    )
}
