//! `accelscope convert`: opens tensor files, has `mldev-io` convert them, and shows what was lost.

mod args;
mod choose;
mod open;
mod save;
mod shards;
mod show;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

pub use args::Args;

use crate::{output, progress};

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut source = open::source(args)?;
    let destination = save::Destination::of(&args.output, &source)?;
    choose::apply(args, &mut source, destination.holds_one_tensor())?;

    // The bar counts elements, whose cost varies less with their type than that of bytes.
    let elements: u64 = source.tensors.iter().map(|tensor| tensor.elements() as u64).sum();
    let bar = progress::bar("converting", elements * 4);
    let outcomes = destination.write(&source, &mut |done| bar.inc(done * 4));
    bar.finish_and_clear();
    let outcomes =
        outcomes.with_context(|| format!("cannot convert {} to {}", source.name, args.output.display()))?;
    source.warnings.extend(destination.warning(&source));

    let report = show::Report::new(args, &source, &outcomes);
    output::write(None, |out| match args.format {
        args::Format::Table => report.write_table(out),
        args::Format::Json => output::json(out, "convert", &report),
    })?;
    report.warnings.iter().for_each(output::warn);
    Ok(ExitCode::SUCCESS)
}

/// Where the type, shape and scales of an `.npy` or raw file are kept.
fn side_file(path: &Path) -> PathBuf {
    path.with_added_extension("scales")
}

/// The formats that hold tensors themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Container {
    Safetensors,
    Npy,
    Raw,
}

impl Container {
    fn named_by(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "safetensors" => Some(Self::Safetensors),
            "npy" => Some(Self::Npy),
            "bin" | "raw" => Some(Self::Raw),
            _ => None,
        }
    }
}
