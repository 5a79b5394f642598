//! From a kernel trace and the files beside it to a report.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use occupancy::rocprofv3::{self, Agents, Analysis, Report};

use crate::input::Input;
use crate::kind::Kind;
use crate::occupancy::{Args, Kernels};
use crate::options::Given;
use crate::output;
use crate::progress;

const TRACE_SUFFIX: &str = "kernel_trace";
const AGENTS_SUFFIX: &str = "agent_info.csv";

#[derive(Debug, Default, clap::Args)]
#[group(id = "hip")]
#[command(next_help_heading = "rocprofv3 traces")]
pub struct Options {
    /// The run's agent file [default: P_agent_info.csv beside P_kernel_trace.csv]
    #[arg(long, value_name = "FILE")]
    pub agents: Option<PathBuf>,
}

impl Options {
    pub fn given(&self) -> impl Iterator<Item = Given<'_>> {
        Given::files("--agents", self.agents.as_slice(), &[Kind::Hip]).into_iter()
    }
}

pub fn recognize(input: &Input) -> bool {
    rocprofv3::recognize(input.head())
}

/// The kernel trace below a folder. rocprofv3 picks its name, and puts it in a folder named for the host.
pub fn trace_in(folder: &Path) -> Result<Option<PathBuf>> {
    let mut traces = crate::occupancy::walk(folder, drop);
    traces.retain(|path| path.to_string_lossy().ends_with(&format!("{TRACE_SUFFIX}.csv")));
    if let [first, second, ..] = traces.as_slice() {
        let (folder, count, first, second) =
            (folder.display(), traces.len(), first.display(), second.display());
        bail!(
            "{folder} has {count} kernel traces, such as {first} and {second}; give one, or join them with cat"
        );
    }
    Ok(traces.pop())
}

/// The trace from its start, with a progress bar.
pub fn bytes(input: &Input) -> Result<impl Read + use<>> {
    Ok(progress::bar("Reading", input.size()).wrap_read(input.file()?))
}

/// Reads the trace once, and passes its warnings on to standard error.
pub fn load(input: &Input, options: &Options, amd: &crate::occupancy::Options) -> Result<Report> {
    let mut verb = Args::defaults();
    (verb.files, verb.target) = (amd.code_object.clone(), amd.target.clone());
    let target = verb.device()?;
    // The agent file may overrule the target, so the code for every target is kept.
    let compiled = Kernels::of_files(&verb, None)?;
    let mut analysis = Analysis::new().kernels(&compiled.kernels);
    if let Some(device) = target {
        analysis = analysis.target(device);
    }
    let beside = input.path().and_then(agent_file);
    let agents = options.agents.as_ref().or(beside.as_ref().filter(|path| path.exists()));
    if let Some(path) = agents {
        let file = Input::open(path)?;
        analysis = analysis.agents(Agents::read(file.file()?).with_context(|| file.name().to_owned())?);
    }

    let report = analysis.run(bytes(input)?).with_context(|| input.name().to_owned())?;
    for note in report.notes.iter().filter(|note| note.is_warning) {
        output::warn(format_args!("{}: {}", input.name(), note.message));
    }
    if agents.is_none() && report.agents.iter().any(|agent| agent.target.is_none()) {
        let missing = beside.map_or(format!("the run's {AGENTS_SUFFIX}"), |path| path.display().to_string());
        output::warn(format_args!(
            "{} names no GPU, and {missing} is missing, so occupancy is unknown; give that file with --agents, \
             or the GPU with --target, such as --target MI300X",
            input.name()
        ));
    }
    Ok(report)
}

/// Where the agent file of the trace at `path` would be. What follows the suffix, as in a copy, is ignored.
fn agent_file(path: &Path) -> Option<PathBuf> {
    let (prefix, _) = path.file_name()?.to_str()?.rsplit_once(TRACE_SUFFIX)?;
    Some(path.with_file_name(format!("{prefix}{AGENTS_SUFFIX}")))
}
