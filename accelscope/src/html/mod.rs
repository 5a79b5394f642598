//! `report --format html`: one page that opens offline. Each kind of input fills in the same [`Page`].

mod condense;
pub mod dla;
mod embed;
pub mod hip;
pub mod opencl;
mod table;

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use askama::Template;

use self::condense::{Condensed, shown};
use self::embed::Embedded;
use self::table::{Cell, Table};
use crate::occupancy::Handler;
use crate::text;

const STYLES: [&str; 2] = [include_str!("page/style.css"), occupancy::chart::STYLE];

/// The script's modules, each after those that it imports.
const MODULES: [&str; 11] = [
    include_str!("page/units.js"),
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/view.js"),
    include_str!("page/columns.js"),
    include_str!("page/paint.js"),
    include_str!("page/describe.js"),
    include_str!("page/timeline.js"),
    include_str!("page/controls.js"),
    include_str!("page/tables.js"),
    include_str!("page/main.js"),
];

/// The most findings on a page.
const MAX_FINDINGS: usize = 100;
/// The most caveats on a page.
const MAX_CAVEATS: usize = 100;
/// The most characters of a finding, a warning or a sentence of the verdict.
const MAX_MESSAGE_CHARS: usize = 2_000;
/// The most places that one finding leads to.
const MAX_PLACES: usize = 5;
/// The most occupancy charts on a page.
const MAX_CHARTS: usize = 24;

#[derive(Debug, Default)]
struct Page {
    title: String,
    subtitle: String,
    /// Sentences, of which the first is the heading.
    verdict: Vec<String>,
    /// What a reader must know before trusting the figures.
    caveats: Vec<String>,
    figures: Vec<Figure>,
    findings: Vec<Finding>,
    tables: Vec<Table>,
    charts: Vec<Chart>,
}

#[derive(Debug)]
struct Figure {
    label: &'static str,
    value: String,
    note: String,
}

#[derive(Debug, Default)]
struct Finding {
    severity: String,
    rule: String,
    message: String,
    advice: String,
    stake_ns: Option<u64>,
    /// The start and the end of each slice that it leads to.
    places: Vec<(u64, u64)>,
    /// For a finding with no places, the name whose longest slice it leads to.
    worst: Option<String>,
}

#[derive(Debug)]
struct Chart {
    kernel: String,
    summary: String,
    /// Markup, in which the `occupancy` library has escaped all text.
    svg: String,
    advice: Vec<String>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Document<'a> {
    page: &'a Page,
    timeline: Option<Embedded>,
    script: String,
}

impl Figure {
    fn new(label: &'static str, value: String, note: impl AsRef<str>) -> Self {
        Self { label, value, note: shown(note.as_ref()) }
    }
}

impl Chart {
    fn new(
        name: &str,
        kernel: &Handler,
        percent: &str,
        limited_by: Option<&str>,
        advice: Vec<String>,
    ) -> Self {
        let limit = limited_by.map(|by| format!(", limited by {by}")).unwrap_or_default();
        let summary = format!("{percent} on {}{limit}", shown(kernel.target()));
        Self { kernel: shown(name), summary, svg: occupancy::chart::svg(kernel), advice }
    }
}

impl Page {
    /// An empty timeline that will keep the findings' places exact.
    fn timeline(&self) -> Condensed {
        Condensed::new(self.findings.iter().take(MAX_FINDINGS).flat_map(|finding| &finding.places).copied())
    }

    fn write(mut self, timeline: Condensed, origin_ns: u64, out: &mut dyn Write) -> Result<()> {
        let left_out =
            [cut(&mut self.caveats, MAX_CAVEATS, "note"), cut(&mut self.findings, MAX_FINDINGS, "finding")];
        self.caveats.extend(left_out.into_iter().flatten());
        self.tables.retain(|table| !table.rows.is_empty());
        // Joined into one module, the files need their imports no more.
        let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
        let script = lines.filter(|line| !line.starts_with("import ")).collect();
        let document = Document { page: &self, timeline: embed::embed(timeline, origin_ns)?, script };
        Ok(document.write_into(out)?)
    }
}

/// Keeps the first `most` of a list, and says what that left out.
fn cut<T>(list: &mut Vec<T>, most: usize, noun: &str) -> Option<String> {
    let more = list.len().checked_sub(most).filter(|&more| more > 0)? as u64;
    list.truncate(most);
    Some(format!("This page leaves out {}; the JSON report has all.", text::counted(more, noun)))
}

/// An input's name without its folders, which mean nothing to those with whom a page is shared.
fn title(file: &str) -> String {
    shown(Path::new(file).file_name().and_then(OsStr::to_str).unwrap_or(file))
}

/// A message with a full stop. It may start with a name, whose case must stay.
fn ended(message: &str) -> String {
    format!("{}.", text::shorten(&text::terminal(message.trim_end_matches('.')), MAX_MESSAGE_CHARS))
}

/// A warning, which is written to follow a colon, as a sentence.
fn sentence(warning: &str) -> String {
    let warning = ended(warning);
    let mut letters = warning.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
