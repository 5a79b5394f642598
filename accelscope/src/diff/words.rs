//! A comparison put into words and cells, for the terminal and for Markdown alike.

use super::rule::{Cause, Change, Cost, Typical};
use super::{Gate, Outcome, builds, times};
use crate::table::Column::{self, Number, Text};
use crate::text;

/// The most rows of a section. It keeps a pull request's comment under GitHub's limit of 65,536 characters.
const MAX_ROWS: usize = 25;
const MAX_NAME_CHARS: usize = 100;

#[derive(Debug)]
pub struct Account<'a> {
    pub verdict: String,
    pub files: [&'a str; 2],
    pub lines: Vec<String>,
    pub sections: Vec<Section>,
    pub method: Option<String>,
}

#[derive(Debug)]
pub struct Section {
    pub title: &'static str,
    pub columns: Vec<Column<'static>>,
    pub rows: Vec<Vec<Cell>>,
    /// What is not shown.
    pub rest: Option<String>,
}

#[derive(Debug)]
pub enum Cell {
    /// Words of ours.
    Plain(String),
    /// Words of ours about a regression.
    Strong(String),
    /// Text from an input.
    Name(String),
}

impl<'a> Account<'a> {
    pub fn of(outcome: &Outcome<'a>) -> Self {
        let comparison = &outcome.comparison;
        let percent = outcome.threshold_percent;
        let verdict = match (&outcome.gate, comparison.regressions()) {
            (Some(gate), _) if !gate.passed => format!("Gate failed: {}.", failure(gate, percent)),
            (Some(_), _) => format!("Gate passed: no regression over {percent}%."),
            (None, 0) => format!("No regression over {percent}%."),
            (None, count) => format!("{} over {percent}%.", text::counted(count as u64, "regression")),
        };
        let warnings = outcome.warnings.iter().map(|warning| format!("Warning: {warning}."));
        let typical = match outcome.typical {
            Typical::Min => "Fastest call",
            Typical::Median => "Median call",
            Typical::Mean => "Mean call",
        };
        let time_section = |title, what, rows, gated| time_section(title, [what, typical], rows, gated);
        let sections = [
            time_section("Kernels", "Kernel", &comparison.kernels, true),
            time_section("Transfers", "Command", &comparison.transfers, true),
            time_section("Layers", "Layer", &comparison.layers, true),
            occupancy_section(&comparison.occupancy),
            time_section("Host calls (not gated)", "Function", &comparison.api, false),
            findings_section(&comparison.findings),
        ];
        let method = comparison.floor_ns.map(|floor_ns| {
            let over =
                format!("A change counts if it is over {percent}% and over {}", text::duration(floor_ns));
            if comparison.layers.is_empty() {
                format!("{over}, and the {} or the count of calls bears it out.", typical.to_lowercase())
            } else {
                format!("{over}.")
            }
        });
        Self {
            verdict,
            files: [outcome.old.file, outcome.new.file],
            lines: warnings.chain(comparison.totals.iter().map(total)).collect(),
            sections: sections.into_iter().flatten().collect(),
            method,
        }
    }
}

pub fn failure(gate: &Gate, percent: f64) -> String {
    let regressions = format!("{} over {percent}%", text::counted(gate.regressions as u64, "regression"));
    let reasons = gate.obstacles.iter().cloned().chain((gate.regressions > 0).then_some(regressions));
    reasons.collect::<Vec<_>>().join("; ")
}

fn total(row: &times::Row) -> String {
    let times = both(row, |cost| cost.total_ns, text::duration);
    let remark = match row.change {
        Change::Worse => ", slower",
        Change::Better => ", faster",
        Change::Noise => ", within noise",
        _ => "",
    };
    format!("{}: {times} ({}{remark})", row.name, relative(row))
}

/// `old → new`, or one figure if it stayed or only one side has it.
fn both(row: &times::Row, figure: fn(Cost) -> u64, show: fn(u64) -> String) -> String {
    arrow([row.old, row.new].map(|cost| cost.map(figure).map(show)))
}

fn arrow(sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(old), Some(new)] if old != new => format!("{old} → {new}"),
        [old, new] => old.or(new).unwrap_or_default(),
    }
}

fn relative(row: &times::Row) -> String {
    let old_ns = row.old.filter(|_| row.new.is_some()).map(|old| old.total_ns).filter(|&ns| ns > 0);
    text::or_unknown(old_ns.map(|ns| match row.change_ns as f64 / ns as f64 {
        rise if rise >= 9.0 => format!("×{}", text::count((rise + 1.0).round() as u64)),
        rise => format!("{:+.1}%", 100.0 * rise),
    }))
}

fn time_change(row: &times::Row) -> &'static str {
    let worse = row.change == Change::Worse;
    match (row.change, row.cause) {
        (Change::Appeared, _) => "appeared",
        (Change::Vanished, _) => "vanished",
        (_, None) => "within noise",
        (_, Some(Cause::Speed)) if worse => "slower",
        (_, Some(Cause::Calls)) if worse => "more calls",
        (_, Some(Cause::CallsAndSpeed)) if worse => "more calls, slower",
        (_, Some(Cause::Bytes)) if worse => "more data",
        (_, Some(Cause::Speed)) => "faster",
        (_, Some(Cause::Calls)) => "fewer calls",
        (_, Some(Cause::CallsAndSpeed)) => "fewer calls, faster",
        (_, Some(Cause::Bytes)) => "less data",
    }
}

fn name(text: &str) -> Cell {
    if text.len() > MAX_NAME_CHARS && text.contains("::") {
        return Cell::Name(crate::hip::words::short_name(text, MAX_NAME_CHARS));
    }
    Cell::Name(text::shorten(text, MAX_NAME_CHARS).into_owned())
}

fn verdict(words: &str, regression: bool) -> Cell {
    if regression { Cell::Strong(words.to_owned()) } else { Cell::Plain(words.to_owned()) }
}

impl Section {
    /// `None` if there was nothing to compare.
    fn new(
        title: &'static str,
        columns: Vec<Column<'static>>,
        compared: usize,
        changed: impl Iterator<Item = Vec<Cell>>,
    ) -> Option<Self> {
        let mut rows: Vec<_> = changed.collect();
        let (more, unchanged) = (rows.len().saturating_sub(MAX_ROWS) as u64, (compared - rows.len()) as u64);
        rows.truncate(MAX_ROWS);
        let rest = [(more, "more, listed by --format json"), (unchanged, "unchanged")];
        let rest = rest.iter().filter(|(count, _)| *count > 0);
        let rest: Vec<_> = rest.map(|(count, words)| format!("{} {words}", text::count(*count))).collect();
        (compared > 0).then(|| Self {
            title,
            columns,
            rows,
            rest: (!rest.is_empty()).then(|| rest.join("; ")),
        })
    }
}

fn time_section(
    title: &'static str,
    [what, typical]: [&'static str; 2],
    rows: &[times::Row],
    gated: bool,
) -> Option<Section> {
    let several_devices = rows.iter().any(|row| row.device != rows[0].device);
    let repeated = rows.iter().flat_map(|row| [row.old, row.new]).flatten().any(|cost| cost.calls > 1);
    let mut columns = vec![Text(what)];
    columns.extend(several_devices.then_some(Text("Device")));
    columns.extend([Text("Change"), Number("Total"), Number("By")]);
    columns.extend([Number("Calls"), Number(typical)].into_iter().filter(|_| repeated));
    // Host times are noisy and not gated, so what is only noise there is not worth a row.
    let least = if gated { Change::Noise } else { Change::Vanished };
    let changed = rows.iter().filter(|row| row.change <= least).map(|row| {
        let mut cells = vec![name(&row.name)];
        cells.extend(several_devices.then(|| name(row.device.as_deref().unwrap_or("-"))));
        cells.push(verdict(time_change(row), gated && row.change == Change::Worse));
        cells.extend([both(row, |cost| cost.total_ns, text::duration), relative(row)].map(Cell::Plain));
        let per_call =
            [both(row, |cost| cost.calls, text::count), both(row, Cost::typical_ns, text::duration)];
        cells.extend(per_call.into_iter().filter(|_| repeated).map(Cell::Plain));
        cells
    });
    Section::new(title, columns, rows.len(), changed)
}

fn occupancy_section(rows: &[builds::Row]) -> Option<Section> {
    let columns =
        vec![Text("Kernel"), Text("Target"), Text("Change"), Number("Occupancy"), Text("Resources")];
    let changed =
        rows.iter().filter(|row| row.change != Change::Unchanged || !row.resources.is_empty()).map(|row| {
            let change = match row.change {
                Change::Worse | Change::Appeared if row.new_percent == Some(0.0) => "cannot launch",
                Change::Worse if row.over_threshold => "lower",
                Change::Worse => "lower, within the threshold",
                Change::Better => "higher",
                Change::Appeared => "appeared",
                Change::Vanished => "vanished",
                Change::Noise | Change::Unchanged => "same",
            };
            let percents =
                [row.old_percent, row.new_percent].map(|side| side.map(|percent| format!("{percent:.1}%")));
            let resources = row.resources.iter().map(|it| format!("{} {} → {}", it.label, it.old, it.new));
            vec![
                name(&row.demangled),
                name(&row.target),
                verdict(change, row.over_threshold),
                Cell::Plain(arrow(percents)),
                Cell::Plain(resources.collect::<Vec<_>>().join(", ")),
            ]
        });
    Section::new("Occupancy", columns, rows.len(), changed)
}

fn findings_section(rows: &[times::FindingRow]) -> Option<Section> {
    let changed = rows.iter().map(|row| {
        let counts = [row.old_count, row.new_count].map(|count| Some(text::count(count)));
        vec![name(&row.rule), Cell::Plain(arrow(counts))]
    });
    Section::new("Findings (not gated)", vec![Text("Rule"), Number("Count")], rows.len(), changed)
}
