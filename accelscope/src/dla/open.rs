//! Loads any DLA input, with the side files that the user named.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dla_etbl::loadable::{self, Loadable};
use dla_etbl::nvdla::Nvdla;
use dla_etbl::{Profile, csv, kernel_log, trtexec};

use crate::input::Input;
use crate::kind::Kind;
use crate::options::Given;

/// A loadable or a dump of statistics is read whole. FlatBuffers cannot be larger than this.
const MAX_BINARY_BYTES: u64 = 2 << 30;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "DLA options")]
#[group(id = "dla")]
pub struct Options {
    /// The NVDLA loadable that a kernel log ran, for each operation's shapes
    #[arg(long, value_name = "FILE")]
    pub loadable: Option<PathBuf>,

    /// The log of the build behind a trtexec profile, for placements and fallbacks
    #[arg(long, value_name = "FILE")]
    pub build_log: Option<PathBuf>,

    /// Raw statistics of an NVDLA loadable's run, one buffer after another if it has several DLA tasks
    #[arg(long, value_name = "FILE", requires = "mhz")]
    pub statistics: Option<PathBuf>,

    /// The DLA's core clock when the statistics were taken
    #[arg(long, value_name = "N", requires = "statistics")]
    pub mhz: Option<u32>,
}

impl Options {
    pub fn given(&self) -> impl Iterator<Item = Given<'_>> {
        [("--loadable", &self.loadable), ("--build-log", &self.build_log), ("--statistics", &self.statistics)]
            .into_iter()
            .filter_map(|(flag, file)| Given::files(flag, file.as_slice(), &[Kind::Dla]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Loadable,
    Csv,
    TrtexecProfile,
    KernelLog,
    BuildLog,
}

fn format(input: &Input) -> Option<Format> {
    let text = input.text_head();
    if loadable::recognize(input.head()) {
        Some(Format::Loadable)
    } else if trtexec::recognize_profile(text) {
        Some(Format::TrtexecProfile)
    } else if text.trim_ascii_start().starts_with(b"{") || input.head().starts_with(b"\x7fELF") {
        // A saved report or a program can hold the very words by which the other formats are known.
        None
    } else if csv::recognize(text) {
        Some(Format::Csv)
    } else if trtexec::recognize_log(text) {
        Some(Format::BuildLog)
    } else {
        kernel_log::recognize(text).then_some(Format::KernelLog)
    }
}

pub fn recognize(input: &Input) -> bool {
    format(input).is_some()
}

/// The profile in any DLA input.
pub fn load(input: &Input, options: &Options) -> Result<Profile> {
    Ok(load_with_loadable(input, options)?.0)
}

pub(super) fn load_with_loadable(input: &Input, options: &Options) -> Result<(Profile, Option<Loadable>)> {
    let name = || input.name().to_owned();
    let Some(format) = format(input) else { bail!("{} is no DLA profile, log or loadable", name()) };
    refuse_misplaced(options, format).with_context(name)?;
    let loadable = match (format, &options.loadable) {
        (Format::Loadable, _) => Some(read_loadable(input)?),
        (_, Some(path)) => Some(read_loadable(&Input::open(path)?)?),
        (_, None) => None,
    };
    let profile = match (format, &loadable) {
        (Format::Loadable, Some(loadable)) => match (&options.statistics, options.mhz) {
            (Some(path), Some(mhz)) => Ok(read_statistics(path, mhz, loadable)?),
            _ => Ok(loadable.profile()),
        },
        (Format::KernelLog, _) => kernel_log::read(input.file()?, loadable.as_ref()),
        (Format::BuildLog, _) => Ok(read_build_log(input)?.into_profile()),
        (Format::TrtexecProfile, _) => {
            let log =
                options.build_log.as_deref().map(|path| read_build_log(&Input::open(path)?)).transpose()?;
            trtexec::read_profile(text_file(input)?, log.as_ref())
        }
        _ => csv::read(text_file(input)?),
    };
    Ok((profile.with_context(name)?, loadable))
}

fn refuse_misplaced(options: &Options, format: Format) -> Result<()> {
    let uses = [
        (&options.loadable, Format::KernelLog, "--loadable goes with an NVDLA kernel log"),
        (&options.build_log, Format::TrtexecProfile, "--build-log goes with a trtexec profile"),
        (&options.statistics, Format::Loadable, "--statistics goes with an NVDLA loadable"),
    ];
    for (given, fits, message) in uses {
        ensure!(given.is_none() || format == fits, "{message}, which this is not");
    }
    Ok(())
}

fn within(input: &Input, limit: u64) -> Result<std::fs::File> {
    ensure!(input.size() <= limit, "{}: more than {limit} bytes, which is the limit", input.name());
    Ok(input.file()?)
}

fn text_file(input: &Input) -> Result<std::fs::File> {
    within(input, dla_etbl::limits::MAX_TEXT_BYTES as u64)
}

fn read_binary(input: &Input) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut file = within(input, MAX_BINARY_BYTES)?;
    file.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", input.name()))?;
    Ok(bytes)
}

fn read_loadable(input: &Input) -> Result<Loadable> {
    loadable::read(&read_binary(input)?)
        .with_context(|| format!("{} is no usable NVDLA loadable", input.name()))
}

fn read_build_log(input: &Input) -> Result<trtexec::BuildLog> {
    trtexec::read_log(input.file()?).with_context(|| input.name().to_owned())
}

fn read_statistics(path: &Path, mhz: u32, loadable: &Loadable) -> Result<Profile> {
    let input = Input::open(path)?;
    Nvdla::new(loadable).profile_all(&read_binary(&input)?, mhz).with_context(|| input.name().to_owned())
}
