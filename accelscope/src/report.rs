//! The `report` verb: hands the input to the area that reads it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::input::Input;
use crate::kind::Kind;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A recording, trace, profile, log or binary; `-` is standard input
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
    let input = Input::open(&args.file)?;
    match Kind::of(&input)? {
        Kind::OpenCl => crate::opencl::report(&input, args),

        Kind::Occupancy => crate::occupancy::report(&input, args),

        Kind::Hip => crate::hip::report(&input, args),

        Kind::Dla => crate::dla::report(&input, args),
    }
}
