//! Loads any DLA input, with the side files that the user named.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dla_etbl::loadable::{self, Loadable};
use dla_etbl::nvdla::Nvdla;
use dla_etbl::{Profile, build_log, csv, kernel_log, trtexec};

use crate::input::Input;
use crate::kind::Kind;
use crate::options::Given;

/// For a loadable or a dump of statistics. FlatBuffers cannot be larger than this.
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

type Recognizer = fn(&[u8]) -> bool;

/// Asked in this order, from the surest mark to the loosest.
const RECOGNIZERS: [(Format, Recognizer); 5] = [
    (Format::Loadable, loadable::recognize),
    (Format::TrtexecProfile, trtexec::recognize),
    (Format::Csv, csv::recognize),
    (Format::BuildLog, build_log::recognize),
    (Format::KernelLog, kernel_log::recognize),
];

fn format(input: &Input) -> Option<Format> {
    // A program can hold the very words by which the text formats are known.
    let head = Some(input.head()).filter(|head| !head.starts_with(b"\x7fELF"))?;
    RECOGNIZERS.iter().find(|(_, recognize)| recognize(head)).map(|&(format, _)| format)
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
            trtexec::read(input.file()?, log.as_ref())
        }
        _ => csv::read(input.file()?),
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

fn read_binary(input: &Input) -> Result<memmap2::Mmap> {
    let name = input.name();
    ensure!(
        input.size() <= MAX_BINARY_BYTES,
        "{name}: more than {MAX_BINARY_BYTES} bytes (2 GiB), which is the limit"
    );
    input.map().with_context(|| format!("cannot read {name}"))
}

fn read_loadable(input: &Input) -> Result<Loadable> {
    loadable::read(&read_binary(input)?)
        .with_context(|| format!("{} is no usable NVDLA loadable", input.name()))
}

fn read_build_log(input: &Input) -> Result<build_log::BuildLog> {
    build_log::read(input.file()?).with_context(|| input.name().to_owned())
}

fn read_statistics(path: &Path, mhz: u32, loadable: &Loadable) -> Result<Profile> {
    let input = Input::open(path)?;
    Nvdla::new(loadable).profile_all(&read_binary(&input)?, mhz).with_context(|| input.name().to_owned())
}
