//! The `report` verb: hands the input to the area that reads it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::input::Input;
use crate::kind::Kind;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A recording, trace, profile, log or binary, or a folder of rocprofv3's or of AMD kernels; `-` is standard input
    pub file: PathBuf,

    /// How to show the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    // Each area flattens its own options in here, under a `next_help_heading`.
    #[command(flatten)]
    pub opencl: crate::opencl::Options,
    #[command(flatten)]
    pub occupancy: crate::occupancy::Options,

    #[command(flatten)]
    pub hip: crate::hip::Options,

    #[command(flatten)]
    pub dla: crate::dla::Options,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let input = match args.file.is_dir().then(|| crate::hip::trace_in(&args.file)).transpose()? {
        None => Input::open(&args.file)?,
        Some(Some(trace)) => Input::open(&trace)?,
        Some(None) => return crate::occupancy::report_folder(args),
    };
    match Kind::of(&input)? {
        Kind::OpenCl => crate::opencl::report(&input, args),

        Kind::Occupancy => crate::occupancy::report(&input, args),

        Kind::Hip => crate::hip::report(&input, args),

        Kind::Dla => crate::dla::report(&input, args),
    }
}
