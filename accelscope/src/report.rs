//! The `report` verb: hands the input to the area that reads it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::input::Input;
use crate::kind::Kind;
use crate::options;
use crate::output::{self, Format};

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

    /// Show every row of each table, not only the top ones
    #[arg(long)]
    pub all: bool,

    #[command(flatten)]
    pub opencl: crate::opencl::Options,
    #[command(flatten)]
    pub occupancy: crate::occupancy::Options,
    #[command(flatten)]
    pub hip: crate::hip::Options,
    #[command(flatten)]
    pub dla: crate::dla::Options,
}

/// The file at `path`, or the kernel trace in that folder. Any other folder is `None`, and stands for its kernels.
pub fn open(path: &Path, output: Option<&Path>) -> Result<Option<Input>> {
    let file = if path.is_dir() { crate::hip::trace_in(path)? } else { Some(path.to_owned()) };
    file.map(|file| output::spare_input(&file, output).and_then(|()| Input::open(&file))).transpose()
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let input = open(&args.file, args.output.as_deref())?;
    let kind = input.as_ref().map_or(Ok(Kind::Occupancy), Kind::of)?;
    let given = args.opencl.given().chain(args.occupancy.given());
    options::check(given.chain(args.hip.given()).chain(args.dla.given()), kind, args.output.as_deref())?;
    let Some(input) = input else { return crate::occupancy::report_folder(args) };
    match kind {
        Kind::OpenCl => crate::opencl::report(&input, args),
        Kind::Occupancy => crate::occupancy::report(&input, args),
        Kind::Hip => crate::hip::report(&input, args),
        Kind::Dla => crate::dla::report(&input, args),
    }
}
