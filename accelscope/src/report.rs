//! The `report` verb: hands the input to the area that reads it.

use std::path::{Path, PathBuf};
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

impl Args {
    /// Refuses an option that an input of this kind would ignore.
    pub fn suit(&self, kind: Kind) -> Result<Kind> {
        use Kind::{Dla, Hip, Occupancy, OpenCl};
        let options: [(&str, bool, &[Kind]); 8] = [
            ("--from", self.opencl.from.is_some(), &[OpenCl]),
            ("--to", self.opencl.to.is_some(), &[OpenCl]),
            ("--code-object", !self.occupancy.code_object.is_empty(), &[OpenCl, Hip]),
            ("--target", self.occupancy.target.is_some(), &[OpenCl, Hip, Occupancy]),
            ("--agents", self.hip.agents.is_some(), &[Hip]),
            ("--loadable", self.dla.loadable.is_some(), &[Dla]),
            ("--build-log", self.dla.build_log.is_some(), &[Dla]),
            ("--statistics", self.dla.statistics.is_some(), &[Dla]),
        ];
        match options.iter().find(|(_, is_given, kinds)| *is_given && !kinds.contains(&kind)) {
            Some((option, ..)) => anyhow::bail!("{option} does not apply to {}", kind.describe()),
            None => Ok(kind),
        }
    }
}

/// The file at `path`, or the kernel trace in that folder. Any other folder is `None`, and stands for its kernels.
pub fn open(path: &Path) -> Result<Option<Input>> {
    let file = if path.is_dir() { crate::hip::trace_in(path)? } else { Some(path.to_owned()) };
    file.as_deref().map(Input::open).transpose()
}

pub fn run(args: &Args) -> Result<ExitCode> {
    crate::output::spare_input(&args.file, args.output.as_deref())?;
    let Some(input) = open(&args.file)? else { return crate::occupancy::report_folder(args) };
    match args.suit(Kind::of(&input)?)? {
        Kind::OpenCl => crate::opencl::report(&input, args),

        Kind::Occupancy => crate::occupancy::report(&input, args),

        Kind::Hip => crate::hip::report(&input, args),

        Kind::Dla => crate::dla::report(&input, args),
    }
}
