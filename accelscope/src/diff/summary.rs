//! One side of a comparison. A live input is reported as JSON first, so it takes the same path as a saved report.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;

use crate::input::Input;
use crate::kind::Kind;
use crate::occupancy::{Join, Kernels};
use crate::{output, text};

/// The largest saved report.
const MAX_REPORT_BYTES: u64 = 2 << 30;

#[derive(Debug)]
pub struct Side {
    pub name: String,
    pub kind: Kind,
    pub complete: bool,
    pub unfinished_processes: u64,
    pub summary: Summary,
}

#[derive(Debug, Deserialize)]
struct Header {
    schema: u32,
    kind: String,
    complete: Option<bool>,
    #[serde(default)]
    trace: Trace,
}

#[derive(Debug, Default, Deserialize)]
struct Trace {
    unfinished_processes: Option<u64>,
}

#[derive(Debug)]
pub enum Summary {
    Run(Run),
    Dla(Dla),
    Build(Build),
}

/// An OpenCL run or a rocprofv3 kernel trace.
#[derive(Debug, Deserialize)]
pub struct Run {
    pub kernels: Vec<Timed>,
    #[serde(default)]
    pub transfers: Vec<Timed>,
    #[serde(default)]
    pub api: Vec<Timed>,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[derive(Debug, Deserialize)]
pub struct Timed {
    #[serde(alias = "command", default)]
    pub name: String,
    pub demangled: Option<String>,
    pub device: Option<String>,
    pub calls: u64,
    pub total_ns: Option<u64>,
    pub min_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub bytes: Option<u64>,
    #[serde(default)]
    pub shapes: Vec<Timed>,
    pub occupancy: Option<Compiled>,
    /// A kernel trace states a shape's resources beside its occupancy, and an OpenCL run within it.
    #[serde(flatten)]
    pub resources: Resources,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub count: u64,
}

#[derive(Debug, Deserialize)]
pub struct Dla {
    pub span_ns: Option<u64>,
    pub layers: Vec<Layer>,
}

#[derive(Debug, Deserialize)]
pub struct Layer {
    pub name: String,
    pub duration_ns: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Build {
    pub kernels: Vec<Compiled>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Compiled {
    #[serde(default)]
    pub name: String,
    pub demangled: Option<String>,
    pub target: String,
    /// The target with its features, as in `gfx90a:xnack-`.
    pub target_id: Option<String>,
    pub occupancy_percent: f64,
    #[serde(default)]
    pub limiters: Vec<String>,
    #[serde(flatten)]
    pub resources: Resources,
}

/// What tells variants of one name apart comes first, since they are paired in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Resources {
    workgroup_size: Option<u64>,
    dynamic_lds_bytes: Option<u64>,
    lds_bytes: Option<u64>,
    vgprs: Option<u64>,
    agprs: Option<u64>,
    sgprs: Option<u64>,
    scratch_bytes: Option<u64>,
}

impl Resources {
    /// Each one's key in JSON and its name for people, in the order of [`Self::amounts`].
    pub const NAMES: [(&str, &str); 7] = [
        ("workgroup_size", "work-group"),
        ("dynamic_lds_bytes", "dynamic LDS"),
        ("lds_bytes", "LDS"),
        ("vgprs", "VGPRs"),
        ("agprs", "AGPRs"),
        ("sgprs", "SGPRs"),
        ("scratch_bytes", "scratch"),
    ];

    pub fn amounts(self) -> [Option<u64>; 7] {
        let Self { workgroup_size, dynamic_lds_bytes, lds_bytes, vgprs, agprs, sgprs, scratch_bytes } = self;
        [workgroup_size, dynamic_lds_bytes, lds_bytes, vgprs, agprs, sgprs, scratch_bytes]
    }
}

impl Run {
    /// Each distinct way in which a kernel of known occupancy was launched.
    pub fn launches(&self) -> Vec<Compiled> {
        let mut seen = HashSet::new();
        let shapes =
            self.kernels.iter().flat_map(|kernel| kernel.shapes.iter().map(move |shape| (kernel, shape)));
        let launches = shapes.filter_map(|(kernel, shape)| {
            let found = shape.occupancy.as_ref()?;
            let resources =
                if found.resources == Resources::default() { shape.resources } else { found.resources };
            seen.insert((&kernel.name, &found.target, resources.amounts())).then(|| Compiled {
                name: kernel.name.clone(),
                demangled: kernel.demangled.clone(),
                resources,
                ..found.clone()
            })
        });
        launches.collect()
    }
}

impl Side {
    pub fn open(path: &Path, output: Option<&Path>) -> Result<Self> {
        let (name, json) = match crate::report::open(path, output)? {
            Some(input) if is_saved(&input) => (input.name().to_owned(), saved(&input)?),
            Some(input) => (input.name().to_owned(), live(&input)?),
            None => (path.display().to_string(), folder(path)?),
        };
        Self::parse(&name, &json).with_context(|| format!("{name} is no report to compare"))
    }

    fn parse(name: &str, json: &[u8]) -> Result<Self> {
        let header: Header = serde_json::from_slice(json)?;
        ensure!(
            header.schema == output::SCHEMA,
            "its schema is {}, and this accelscope reads {}",
            header.schema,
            output::SCHEMA
        );
        let (kind, summary) = match header.kind.as_str() {
            "opencl" => (Kind::OpenCl, Summary::Run(serde_json::from_slice(json)?)),
            "hip" => (Kind::Hip, Summary::Run(serde_json::from_slice(json)?)),
            "dla" => (Kind::Dla, Summary::Dla(serde_json::from_slice(json)?)),
            "occupancy" => (Kind::Occupancy, Summary::Build(serde_json::from_slice(json)?)),
            other => {
                bail!("its kind is `{}`; expected opencl, hip, dla or occupancy", text::shorten(other, 40))
            }
        };
        let complete = header.complete.unwrap_or(true);
        let unfinished_processes = header.trace.unfinished_processes.unwrap_or(0);
        Ok(Self { name: name.to_owned(), kind, complete, unfinished_processes, summary })
    }
}

fn is_saved(input: &Input) -> bool {
    let head = String::from_utf8_lossy(input.text_head());
    // A tool that sorts keys puts `schema` far down, so any object that nothing else reads is tried too.
    head.trim_start().starts_with('{') && (head.contains("\"schema\"") || Kind::of(input).is_err())
}

fn saved(input: &Input) -> Result<Vec<u8>> {
    ensure!(
        input.size() <= MAX_REPORT_BYTES,
        "{} has {}, and the limit for a saved report is {}",
        input.name(),
        text::bytes(input.size()),
        text::bytes(MAX_REPORT_BYTES)
    );
    let mut json = Vec::new();
    let read = input.file().and_then(|file| DecodeReaderBytes::new(file).read_to_end(&mut json));
    read.with_context(|| format!("cannot read {}", input.name()))?;
    Ok(json)
}

fn folder(path: &Path) -> Result<Vec<u8>> {
    let mut verb = crate::occupancy::Args::defaults();
    verb.files = vec![path.to_owned()];
    let (kernels, mut json) = (Kernels::of_files(&verb, None)?, Vec::new());
    crate::occupancy::write_json(&mut json, &kernels.handlers(), &kernels)?;
    Ok(json)
}

fn live(input: &Input) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    match Kind::of(input)? {
        Kind::OpenCl => {
            let report = crate::opencl::analyze(&mut crate::opencl::open(input)?, &Default::default())?;
            report
                .trace
                .warnings
                .iter()
                .for_each(|warning| output::warn(format_args!("{}: {warning}", input.name())));
            crate::opencl::write_json(&mut json, &report, &Join::of(input, &report, &Default::default())?)?;
        }
        Kind::Occupancy => {
            let kernels = crate::occupancy::load(input)?;
            crate::occupancy::write_json(&mut json, &kernels.handlers(), &kernels)?;
        }
        Kind::Dla => {
            let profile = crate::dla::load(input, &Default::default())?;
            crate::dla::rows::json(&mut json, &profile, &profile.summary(), None)?;
        }
        Kind::Hip => {
            output::json(
                &mut json,
                "hip",
                crate::hip::load(input, &Default::default(), &Default::default())?,
            )?;
        }
    }
    Ok(json)
}
