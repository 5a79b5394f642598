//! One side of a comparison. A live input is reported as JSON first, so it takes the same path as a saved report.

use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;

use super::summary::{Dla, Layer, Summary};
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

impl Side {
    pub fn open(path: &Path, output: Option<&Path>) -> Result<Self> {
        match crate::report::open(path, output)? {
            Some(input) if is_saved(&input) => Self::saved(&input),
            Some(input) => Self::live(&input),
            None => Self::parse(&path.display().to_string(), &folder(path)?),
        }
    }

    fn saved(input: &Input) -> Result<Self> {
        let name = input.name();
        ensure!(
            input.size() <= MAX_REPORT_BYTES,
            "{name}: more than {MAX_REPORT_BYTES} bytes (2 GiB), which is the limit for a saved report"
        );
        Self::read(name, || input.file().map(DecodeReaderBytes::new))
            .with_context(|| format!("{name} is no report to compare"))
    }

    fn live(input: &Input) -> Result<Self> {
        let mut json = Vec::new();
        match Kind::of(input)? {
            Kind::OpenCl => {
                let report = crate::opencl::analyze(&mut crate::opencl::open(input)?, &Default::default())?;
                report
                    .trace
                    .warnings
                    .iter()
                    .for_each(|warning| output::warn(format_args!("{}: {warning}", input.name())));
                let join = Join::of(input, &report, &Default::default())?;
                crate::opencl::write_json(&mut json, &report, &join)?;
            }
            Kind::Occupancy => {
                let kernels = crate::occupancy::load(input)?;
                crate::occupancy::write_json(&mut json, &kernels.handlers(), &kernels)?;
            }
            Kind::Dla => {
                return Ok(Self::of_profile(input.name(), crate::dla::load(input, &Default::default())?));
            }
            Kind::Hip => {
                output::json(
                    &mut json,
                    "hip",
                    crate::hip::load(input, &Default::default(), &Default::default())?,
                )?;
            }
        }
        Self::parse(input.name(), &json)
    }

    /// A profile's report has a few hundred bytes for each layer, so it is spared the way through JSON.
    fn of_profile(name: &str, profile: dla_etbl::Profile) -> Self {
        let span_ns = profile.summary().span_ns;
        let layers =
            profile.layers.into_iter().map(|it| Layer { name: it.name, duration_ns: it.duration_ns });
        let summary = Summary::Dla(Dla { span_ns, layers: layers.collect() });
        Self {
            name: name.to_owned(),
            kind: Kind::Dla,
            complete: profile.complete,
            unfinished_processes: 0,
            summary,
        }
    }

    fn parse(name: &str, json: &[u8]) -> Result<Self> {
        Self::read(name, || Ok(json))
    }

    /// Streams the report twice, since its kind may come last.
    fn read<R: Read>(name: &str, open: impl Fn() -> io::Result<R>) -> Result<Self> {
        let json = || open().map(BufReader::new);
        let header: Header = serde_json::from_reader(json()?)?;
        ensure!(
            header.schema == output::SCHEMA,
            "its schema is {}, and this accelscope reads {}",
            header.schema,
            output::SCHEMA
        );
        let (kind, summary) = match header.kind.as_str() {
            "opencl" => (Kind::OpenCl, Summary::Run(serde_json::from_reader(json()?)?)),
            "hip" => (Kind::Hip, Summary::Run(serde_json::from_reader(json()?)?)),
            "dla" => (Kind::Dla, Summary::Dla(serde_json::from_reader(json()?)?)),
            "occupancy" => (Kind::Occupancy, Summary::Build(serde_json::from_reader(json()?)?)),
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
    let mut head = Vec::new();
    // Reading from memory cannot fail.
    let _ = DecodeReaderBytes::new(input.head()).read_to_end(&mut head);
    let head = String::from_utf8_lossy(&head);
    // A tool that sorts keys puts `schema` far down, so any object that nothing else reads is tried too.
    head.trim_start().starts_with('{') && (head.contains("\"schema\"") || Kind::of(input).is_err())
}

fn folder(path: &Path) -> Result<Vec<u8>> {
    let mut verb = crate::occupancy::Args::defaults();
    verb.files = vec![path.to_owned()];
    let (kernels, mut json) = (Kernels::of_files(&verb, None)?, Vec::new());
    crate::occupancy::write_json(&mut json, &kernels.handlers(), &kernels)?;
    Ok(json)
}
