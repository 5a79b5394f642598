//! The page of an OpenCL run.

use std::io::Write;

use anyhow::{Context, Result};
use cl_apiinfo::{Report, Severity, Timing};
use occupancy::{AdviceKind, Summary};

use super::table::{Cell, Table};
use super::{Chart, Figure, Finding, MAX_CHARTS, MAX_PLACES, Page, ended, sentence, shown, title};
use crate::occupancy::{Handler, Join};
use crate::opencl::{Options, Trace, or_unnamed, rate};
use crate::table::Column::{self, Number, Text};
use crate::text::{self, counted, duration, percent};
use crate::timeline::{self, Grouping};

/// Reads `trace` once more, for the timeline.
pub fn write(
    out: &mut dyn Write,
    trace: &mut Trace,
    report: &Report,
    occupancy: &Join,
    options: &Options,
) -> Result<()> {
    let program = report.trace.application.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
    let page = Page {
        title: title(trace.name()),
        subtitle: program.map_or("OpenCL run".to_owned(), |name| format!("OpenCL run of {}", shown(name))),
        verdict: verdict(report),
        caveats: caveats(report),
        figures: figures(report),
        findings: report.findings.iter().map(finding).collect(),
        tables: [kernels(report, occupancy), shapes(report, occupancy)]
            .into_iter()
            .chain([transfers, api, markers, devices].map(|table| table(report)))
            .collect(),
        charts: charts(report, occupancy),
    };
    let on_clock = |ns| report.origin_ns.saturating_add(ns);
    let window = options.from.filter(|&ns| ns > 0).map_or(0, on_clock)..options.to.map_or(u64::MAX, on_clock);
    let mut timeline = page.timeline();
    timeline::opencl::feed(trace, window, Grouping::Queue, &mut timeline).context(trace.name().to_owned())?;
    page.write(timeline, report.origin_ns, out)
}

fn verdict(report: &Report) -> Vec<String> {
    let wall = duration(report.wall_ns);
    let heading = match (report.busy_ns, report.devices.as_slice()) {
        (Some(busy_ns), [device]) if !device.name.is_empty() => {
            format!("{} was busy for {} of {wall}.", shown(&device.name), percent(busy_ns, report.wall_ns))
        }
        (Some(busy_ns), _) => {
            format!("A device was busy for {} of {wall}.", percent(busy_ns, report.wall_ns))
        }
        (None, _) => format!("{} in {wall}, with no device times.", counted(report.calls, "call")),
    };
    let error = report.findings.iter().find(|finding| finding.severity == Severity::Error);
    let costliest = report.findings.first().filter(|finding| finding.severity != Severity::Error);
    let costliest = costliest.and_then(|finding| {
        Some(format!("{} That costs up to {}", ended(&finding.message), duration(finding.time_ns?)))
    });
    let findings = error.map(|finding| finding.message.clone()).into_iter().chain(costliest);
    [heading].into_iter().chain(findings.map(|words| ended(&words))).collect()
}

fn caveats(report: &Report) -> Vec<String> {
    let incomplete = "this run is incomplete: it was cut short or lost records, so totals may be too low";
    let mut caveats = Vec::from_iter((!report.complete).then(|| incomplete.to_owned()));
    caveats.extend(report.trace.warnings.iter().cloned());
    if report.untimed_commands > 0 {
        let commands = counted(report.untimed_commands, "command");
        caveats.push(format!("the device's figures leave out {commands} with no usable times"));
    }
    if !report.skipped_rules.is_empty() {
        let rules: Vec<_> = report.skipped_rules.iter().map(|skipped| skipped.rule.as_str()).collect();
        caveats.push(format!("the trace lacks what these rules need: {}", rules.join(", ")));
    }
    if !report.trace.skipped_sections.is_empty() {
        caveats.push(format!("these sections were not read: {}", report.trace.skipped_sections.join(", ")));
    }
    caveats.iter().map(|words| sentence(words)).collect()
}

fn figures(report: &Report) -> Vec<Figure> {
    let calls = format!("{} on {}", counted(report.calls, "call"), counted(report.threads, "thread"));
    let calls = if report.api_ns.is_some() { calls } else { "the trace has no calls".into() };
    let top = |label, name: &str, timing: &Timing| {
        Figure::new(
            label,
            duration(timing.total_ns),
            format!("{} × {}", text::count(timing.calls), or_unnamed(name)),
        )
    };
    let commands = report.devices.iter().map(|device| device.commands).sum();
    let moved = report.transfer_bytes().map_or("size unknown".to_owned(), text::bytes);
    let figures = [
        Some(Figure::new("Wall time", duration(report.wall_ns), calls)),
        report.busy_ns.map(|ns| Figure::new("Device busy", duration(ns), counted(commands, "command"))),
        report.kernels.first().map(|kernel| top("Top kernel", &kernel.name, &kernel.timing)),
        (!report.transfers.is_empty())
            .then(|| Figure::new("Transfers", duration(report.transfer_ns()), moved)),
        report.api.first().map(|function| top("Top call", &function.name, &function.timing)),
    ];
    figures.into_iter().flatten().collect()
}

fn finding(finding: &cl_apiinfo::Finding) -> Finding {
    Finding {
        severity: finding.severity.to_string(),
        rule: finding.rule.clone(),
        message: ended(&finding.message),
        advice: ended(&finding.advice),
        stake_ns: finding.time_ns,
        places: finding.places.iter().take(MAX_PLACES).map(|place| (place.start_ns, place.end_ns)).collect(),
        worst: None,
    }
}

/// The columns of [`timed`], between those of the caller.
fn columns(before: &[Column<'static>], after: &[Column<'static>]) -> Vec<Column<'static>> {
    let timing = ["Calls", "Total", "Share", "Min", "Median", "95th pct", "Max"].map(Number);
    [before, &timing, after].concat()
}

fn timed<const B: usize, const A: usize>(
    before: [Cell; B],
    timing: &Timing,
    whole_ns: u64,
    after: [Cell; A],
) -> Vec<Cell> {
    let sums =
        [Cell::count(timing.calls), Cell::time(timing.total_ns), Cell::share(timing.total_ns, whole_ns)];
    let spread = [timing.min_ns, timing.median_ns, timing.p95_ns, timing.max_ns].map(Cell::time);
    before.into_iter().chain(sums).chain(spread).chain(after).collect()
}

/// A device's name, where there are several to tell apart.
fn device(report: &Report, name: &str) -> Cell {
    Cell::text((report.devices.len() > 1).then_some(name))
}

fn occupancy_cell(kernel: Option<&Handler>) -> Cell {
    kernel
        .map(|kernel| kernel.occupancy_percent())
        .map_or(Cell::Unknown, |it| Cell::Number(it, format!("{it:.1}%")))
}

fn kernels(report: &Report, occupancy: &Join) -> Table {
    let whole_ns = report.kernel_ns();
    let rows = report.kernels.iter().enumerate().map(|(k, kernel)| {
        let delay = Cell::time(kernel.queue_delay.as_ref().map(|delay| delay.median_ns));
        let before = [Cell::slices(&kernel.name), device(report, &kernel.device)];
        timed(before, &kernel.timing, whole_ns, [delay, occupancy_cell(occupancy.kernel(k))])
    });
    let columns = columns(&[Text("Kernel"), Text("Device")], &[Number("Median queued"), Number("Occupancy")]);
    Table::new("Kernels", "Device time.", &columns, rows)
}

fn shapes(report: &Report, occupancy: &Join) -> Table {
    let whole_ns = report.kernel_ns();
    let all = report.kernels.iter().enumerate().flat_map(|(k, kernel)| {
        kernel.shapes.iter().enumerate().map(move |(s, shape)| (kernel, shape, occupancy.shape(k, s)))
    });
    let mut all: Vec<_> = all.filter(|(_, shape, _)| shape.global_size.is_some()).collect();
    all.sort_by_key(|(_, shape, _)| std::cmp::Reverse(shape.timing.total_ns));
    let rows = all.into_iter().map(|(kernel, shape, occupancy)| {
        let [global, local] = [shape.global_size, shape.local_size].map(|size| match size {
            Some(size) => Cell::Number(size.items() as f64, size.to_string()),
            None => Cell::Number(0.0, "auto".to_owned()),
        });
        let before = [Cell::slices(&kernel.name), device(report, &kernel.device), global, local];
        let [local, private] = [shape.resources.local_bytes, shape.resources.private_bytes].map(Cell::bytes);
        timed(before, &shape.timing, whole_ns, [local, private, occupancy_cell(occupancy)])
    });
    let before = [Text("Kernel"), Text("Device"), Number("Global size"), Number("Work-group")];
    let after = ["Local memory", "Private memory", "Occupancy"].map(Number);
    Table::new("Launch shapes", "Device time.", &columns(&before, &after), rows)
}

fn charts(report: &Report, occupancy: &Join) -> Vec<Chart> {
    let chart = |k: usize| {
        let kernel = occupancy.kernel(k)?;
        let summary = Summary::of(kernel);
        let advice = summary
            .advice
            .iter()
            .filter(|it| !matches!(it.kind, AdviceKind::Headroom | AdviceKind::Compiler));
        let (percent, limit) = (format!("{:.1}%", summary.occupancy_percent), summary.limited_by());
        let advice = advice.map(|it| ended(&it.message)).collect();
        Some(Chart::new(&report.kernels[k].name, kernel, &percent, limit.as_deref(), advice))
    };
    (0..report.kernels.len()).filter_map(chart).take(MAX_CHARTS).collect()
}

fn transfers(report: &Report) -> Table {
    let rows = report.transfers.iter().map(|row| {
        let per_ns = row.bytes.unwrap_or(0) as f64 / row.timing.total_ns.max(1) as f64;
        let rate = match rate(row.command, row.bytes, row.timing.total_ns) {
            shown if shown == "-" => Cell::Unknown,
            shown => Cell::Number(per_ns, shown),
        };
        timed(
            [Cell::slices(&row.command.to_string())],
            &row.timing,
            report.transfer_ns(),
            [Cell::bytes(row.bytes), rate],
        )
    });
    Table::new(
        "Transfers",
        "Device time.",
        &columns(&[Text("Command")], &[Number("Size"), Number("Rate")]),
        rows,
    )
}

fn api(report: &Report) -> Table {
    let rows = report
        .api
        .iter()
        .map(|row| timed([Cell::slices(&row.name)], &row.timing, report.api_ns.unwrap_or(0), []));
    Table::new("API calls", "Host time.", &columns(&[Text("Function")], &[]), rows)
}

fn markers(report: &Report) -> Table {
    let rows = report.markers.iter().map(|row| {
        let before =
            [Cell::slices(&row.name), Cell::text(Some(&row.group).filter(|group| !group.is_empty()))];
        // Markers nest, and can outlast the calls, so they are shares of nothing.
        timed(before, &row.timing, 0, [row.api_ns, row.device_ns].map(Cell::time))
    });
    let columns = columns(&[Text("Marker"), Text("Group")], &[Number("In calls"), Number("On devices")]);
    Table::new("Markers", "Host time.", &columns, rows)
}

fn devices(report: &Report) -> Table {
    let rows = report.devices.iter().map(|device| {
        vec![
            Cell::text(Some(or_unnamed(&device.name))),
            Cell::count(device.commands),
            Cell::time(device.busy_ns),
            Cell::share(device.busy_ns, report.wall_ns),
            Cell::time(device.gaps_ns),
        ]
    });
    let columns = [
        Text("Device"),
        Number("Commands"),
        Number("Busy"),
        Number("Share"),
        Number("Idle between commands"),
    ];
    Table::new("Devices", "Shares are of the wall time.", &columns, rows)
}
