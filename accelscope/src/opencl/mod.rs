//! Reports on OpenCL runs: recordings, `.atp` traces and Intercept Layer traces.

mod json;
mod rows;
mod source;
mod terminal;
mod verdict;
mod words;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use cl_apiinfo::{Analysis, Report};

pub use self::json::write_json;
pub use self::source::{Trace, open, recognize};
pub use self::verdict::verdict;
pub use self::words::{or_unnamed, rate, sizes};
use crate::input::Input;
use crate::kind::Kind;
use crate::occupancy::Join;
use crate::options::Given;
use crate::output::{self, Format};
use crate::{report, text};

#[derive(Debug, Default, clap::Args)]
#[group(id = "opencl")]
#[command(next_help_heading = "OpenCL runs")]
pub struct Options {
    /// Leave out calls that begin sooner than this after the first call, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    pub from: Option<u64>,

    /// Leave out calls that begin this long after the first call, or later
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    pub to: Option<u64>,
}

impl Options {
    pub fn given(&self) -> impl Iterator<Item = Given<'_>> {
        [("--from", self.from), ("--to", self.to)]
            .into_iter()
            .filter_map(|(flag, time)| Given::value(flag, time, &[Kind::OpenCl]))
    }
}

/// A number and its unit. A bare number other than 0 is refused, since its unit would be a guess.
pub fn nanoseconds(time: &str) -> Result<u64, String> {
    const UNITS: [(&str, f64); 6] =
        [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)];
    let with_unit =
        |&(unit, scale): &(&str, f64)| Some(time.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale);
    let value = UNITS.iter().find_map(with_unit).or((time == "0").then_some(0.0));
    let value = value.filter(|value| value.is_finite() && *value >= 0.0);
    value
        .map(|value| value.round() as u64)
        .ok_or("expected a number and a unit (ns, us, ms, s or min), such as 1.5s".into())
}

/// Reads `trace` once and reports on the window that the options give.
pub fn analyze(trace: &mut Trace, options: &Options) -> Result<Report> {
    let from_ns = options.from.unwrap_or(0);
    ensure!(options.to.is_none_or(|to_ns| from_ns < to_ns), "--to must be later than --from");
    let report = Analysis::new().window(from_ns, options.to).run(trace);
    let report = report.with_context(|| trace.name().to_owned())?;
    if from_ns > 0 && report.calls == 0 && report.busy_ns.is_none() {
        bail!("{}: no call begins in the window from {}", trace.name(), text::duration(from_ns));
    }
    Ok(report)
}

pub fn report(input: &Input, args: &report::Args) -> Result<ExitCode> {
    let mut trace = open(input)?;
    let report = analyze(&mut trace, &args.opencl)?;
    warn(input.name(), &report.trace);
    let occupancy = Join::of(input, &report, &args.occupancy)?;
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(terminal::write(out, input.name(), &report, &occupancy, args.all)?),
        Format::Json => write_json(out, &report, &occupancy),
        Format::Csv => rows::csv(out, &report, &occupancy),
        Format::Html => crate::html::opencl::write(out, &mut trace, &report, &occupancy, &args.opencl),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Passes a trace's warnings on to standard error.
pub fn warn(name: &str, trace: &cl_apiinfo::TraceInfo) {
    trace.warnings.iter().for_each(|warning| output::warn(format_args!("{name}: {warning}")));
    if !trace.complete && trace.warnings.is_empty() {
        output::warn(format_args!("{name} is incomplete"));
    }
}
