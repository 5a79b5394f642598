//! The `diff` verb: what changed between two runs, profiles or builds, and whether a gate lets it pass.

mod builds;
mod render;
mod rule;
mod side;
mod summary;
mod times;
mod words;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use self::rule::{Change, Typical};
use self::side::Side;
use self::summary::Summary;
use crate::output;

/// The threshold when there is no gate to set one.
const DEFAULT_PERCENT: f64 = 5.0;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The baseline: anything that `report` reads, or a report saved with `--format json`
    old: PathBuf,

    /// What to compare with it, of the same kind
    new: PathBuf,

    /// Exit with 1 if device time rose, or occupancy fell, by more than this
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_over: Option<f64>,

    /// Which call must bear out a change in a total
    #[arg(long, value_enum, default_value_t)]
    typical: Typical,

    /// The least change in time that counts, such as `2ms` or `0` [default: 1% of the old device time]
    #[arg(long, value_name = "TIME", value_parser = crate::opencl::nanoseconds)]
    floor: Option<u64>,

    /// Let the gate judge a run that was cut short or lost records
    #[arg(long, requires = "fail_over")]
    allow_incomplete: bool,

    /// How to show the comparison
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    /// For a terminal
    #[default]
    Table,
    /// For scripts; has every row
    Json,
    /// For a pull request
    Markdown,
}

#[derive(Debug)]
struct Settings {
    percent: f64,
    floor_ns: Option<u64>,
    typical: Typical,
}

/// The lists that do not apply to the kind of input are empty.
#[derive(Debug, Default, Serialize)]
struct Comparison {
    floor_ns: Option<u64>,
    /// What keeps a gate from judging.
    #[serde(skip)]
    obstacles: Vec<String>,
    totals: Vec<times::Row>,
    kernels: Vec<times::Row>,
    transfers: Vec<times::Row>,
    layers: Vec<times::Row>,
    api: Vec<times::Row>,
    occupancy: Vec<builds::Row>,
    findings: Vec<times::FindingRow>,
}

#[derive(Debug, Serialize)]
struct Gate {
    passed: bool,
    regressions: usize,
    obstacles: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Origin<'a> {
    file: &'a str,
    complete: bool,
}

#[derive(Debug, Serialize)]
struct Outcome<'a> {
    old: Origin<'a>,
    new: Origin<'a>,
    gate: Option<Gate>,
    warnings: Vec<String>,
    threshold_percent: f64,
    typical: Typical,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!([&args.old, &args.new] != [Path::new("-"); 2], "only one side can be standard input");
    let open = |path| Side::open(path, args.output.as_deref());
    let (old, new) = (open(&args.old)?, open(&args.new)?);
    let outcome = Outcome::of(&old, &new, args)?;
    outcome.warnings.iter().for_each(output::warn);
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(render::terminal(out, &words::Account::of(&outcome))?),
        Format::Markdown => Ok(render::markdown(out, &words::Account::of(&outcome))?),
        Format::Json => output::json(out, "diff", &outcome),
    })?;
    match &outcome.gate {
        Some(gate) if !gate.passed => {
            // The log of a CI job must say why it failed, wherever the comparison went.
            output::tell(&mut io::stderr(), "gate failed", words::failure(gate, outcome.threshold_percent));
            Ok(ExitCode::from(crate::GATE_FAILED))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

impl<'a> Outcome<'a> {
    fn of(old: &'a Side, new: &'a Side, args: &Args) -> Result<Self> {
        let percent = args.fail_over.unwrap_or(DEFAULT_PERCENT);
        let comparison =
            compare(old, new, &Settings { percent, floor_ns: args.floor, typical: args.typical })?;
        let incomplete = [("old", old), ("new", new)].into_iter().filter(|(_, side)| !side.complete);
        let mut incomplete: Vec<_> =
            incomplete.map(|(age, _)| format!("the {age} input is incomplete")).collect();
        // A pipeline or a script can end well though its program was killed. Workers that always end by `_exit`
        // look the same, but do so in both runs.
        if new.complete && new.unfinished_processes > old.unfinished_processes {
            incomplete
                .push("a process of the new run did not reach its exit, unlike in the old one".to_owned());
        }
        let mut obstacles = comparison.obstacles.clone();
        let mut warnings = Vec::new();
        if args.allow_incomplete { &mut warnings } else { &mut obstacles }.extend(incomplete);
        let regressions = comparison.regressions();
        let gate = if args.fail_over.is_some() {
            Some(Gate { passed: regressions == 0 && obstacles.is_empty(), regressions, obstacles })
        } else {
            warnings.extend(obstacles);
            None
        };
        let [old, new] = [old, new].map(|side| Origin { file: &side.name, complete: side.complete });
        Ok(Self { old, new, gate, warnings, threshold_percent: percent, typical: args.typical, comparison })
    }
}

fn compare(old: &Side, new: &Side, settings: &Settings) -> Result<Comparison> {
    match (&old.summary, &new.summary) {
        (Summary::Run(a), Summary::Run(b)) if old.kind == new.kind => Ok(times::runs(a, b, settings)),
        (Summary::Dla(a), Summary::Dla(b)) => Ok(times::profiles(a, b, settings)),
        (Summary::Build(a), Summary::Build(b)) => {
            let occupancy = builds::compare([&a.kernels, &b.kernels], settings.percent);
            let matched = occupancy.iter().any(|row| row.is_matched());
            let obstacle =
                (!matched).then(|| "the two builds have no kernel and target in common".to_owned());
            Ok(Comparison { occupancy, obstacles: obstacle.into_iter().collect(), ..Comparison::default() })
        }
        _ => bail!(
            "cannot compare different kinds: {} holds {}, and {} holds {}",
            old.name,
            old.kind.describe(),
            new.name,
            new.kind.describe()
        ),
    }
}

impl Comparison {
    /// Host time and findings are shown but not gated. A sum counts only where no single row explains it.
    fn regressions(&self) -> usize {
        let worse = |rows: &[times::Row]| rows.iter().filter(|row| row.change == Change::Worse).count();
        let rows = worse(&self.kernels) + worse(&self.transfers) + worse(&self.layers);
        let fallen = self.occupancy.iter().filter(|row| row.over_threshold).count();
        rows.max(worse(&self.totals).min(1)) + fallen
    }
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent =
        text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..f64::INFINITY).contains(percent));
    percent.ok_or("expected a percentage of 0 or more, such as 20")
}
