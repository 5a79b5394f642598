//! The `export` verb: every record of an input, streamed into another tool's format.

mod calls;
mod dispatches;
mod perfetto;
mod protos;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use crate::input::Input;
use crate::kind::Kind;
use crate::output;
use crate::timeline::{self, Grouping};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A recording, trace or profile; `-` is standard input
    file: PathBuf,

    /// The format to write
    #[arg(long, value_enum)]
    to: Target,

    /// The file to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// What gets a track of its own in Perfetto [default: queue]
    #[arg(long, value_enum)]
    group_by: Option<Grouping>,

    #[command(flatten)]
    dla: crate::dla::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Target {
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// AMD's text trace, for OpenCL runs
    Atp,
    /// A row per call, dispatch or layer, for pandas or DuckDB
    Csv,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(args.group_by.is_none() || args.to == Target::Perfetto, "--group-by goes with --to perfetto");
    let input = crate::report::open(&args.file, Some(&args.output))?
        .with_context(|| format!("{} holds no kernel trace", args.file.display()))?;
    let kind = Kind::of(&input)?;
    crate::options::check(args.dla.given(), kind, Some(&args.output))?;
    let complete = match (kind, args.to) {
        (Kind::Occupancy, _) => bail!(
            "{} holds {}, which have no times to export; `accelscope occupancy --format csv` lists them",
            input.name(),
            kind.describe()
        ),
        (Kind::Hip | Kind::Dla, Target::Atp) => {
            bail!("an .atp file holds OpenCL calls, and {} is {}", input.name(), kind.describe())
        }
        (Kind::OpenCl, _) => opencl(&input, args)?,
        (Kind::Dla, _) => dla(&input, args)?,
        (Kind::Hip, _) => hip(&input, args)?,
    };
    if !complete {
        output::warn(format_args!("{} is incomplete, and so is its export", input.name()));
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns whether the input was complete, as its siblings do.
fn opencl(input: &Input, args: &Args) -> Result<bool> {
    let mut trace = crate::opencl::open(input)?;
    let mut complete = true;
    output::write(Some(&args.output), |out| {
        let info = match args.to {
            Target::Perfetto => {
                let grouping = args.group_by.unwrap_or_default();
                timeline::opencl::feed(&mut trace, 0..u64::MAX, grouping, &mut perfetto::Writer::new(out)?)
            }
            Target::Atp => cl_apiinfo::atp::write(&mut trace, out).map_err(Into::into),
            Target::Csv => calls::write(&mut trace, out),
        };
        let info = info.with_context(|| format!("exporting {}", input.name()))?;
        info.warnings.iter().for_each(|warning| output::warn(format_args!("{}: {warning}", input.name())));
        complete = info.complete;
        Ok(())
    })?;
    Ok(complete)
}

fn hip(input: &Input, args: &Args) -> Result<bool> {
    let trace = crate::hip::bytes(input)?;
    let mut complete = true;
    output::write(Some(&args.output), |out| {
        let exported = if args.to == Target::Perfetto {
            let grouping = args.group_by.unwrap_or_default();
            timeline::hip::feed(trace, &Default::default(), grouping, &mut perfetto::Writer::new(out)?)
        } else {
            dispatches::write(trace, out)
        };
        complete = exported.with_context(|| format!("exporting {}", input.name()))?;
        Ok(())
    })?;
    Ok(complete)
}

fn dla(input: &Input, args: &Args) -> Result<bool> {
    let profile = crate::dla::load(input, &args.dla)?;
    if args.to == Target::Perfetto {
        ensure!(timeline::dla::placed(&profile).next().is_some(), "{} has no times to draw", input.name());
        if timeline::dla::is_end_to_end(&profile) {
            output::warn(timeline::dla::END_TO_END);
        }
    }
    output::write(Some(&args.output), |out| match args.to {
        Target::Perfetto => {
            timeline::dla::feed(&profile, args.group_by.unwrap_or_default(), &mut perfetto::Writer::new(out)?)
        }
        _ => crate::dla::rows::csv(out, &profile),
    })?;
    Ok(profile.complete)
}
