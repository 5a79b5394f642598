//! The page of a rocprofv3 kernel trace.

use std::cmp::Reverse;
use std::io::Write;

use anyhow::{Context, Result};
use occupancy::rocprofv3::{KernelSummary, Report, Shape, Timing};

use super::table::{Cell, Table};
use super::{Chart, Figure, Finding, MAX_CHARTS, Page, ended, shown, title};
use crate::hip::words::{self, agent_name, axes, short_name};
use crate::input::Input;
use crate::table::Column::{self, Number, Text};
use crate::text::{counted, duration, percent};
use crate::timeline::hip::Names;
use crate::timeline::{self, Grouping};

const NAME_CHARS: usize = 120;

/// Reads `input` once more, for the timeline.
pub fn write(out: &mut dyn Write, input: &Input, report: &Report) -> Result<()> {
    let page = Page {
        title: title(input.name()),
        subtitle: "rocprofv3 kernel trace".to_owned(),
        verdict: verdict(report),
        caveats: report.notes.iter().map(|note| ended(&note.message)).collect(),
        figures: figures(report),
        findings: report.findings.iter().map(|found| finding(report, found)).collect(),
        tables: [kernels, shapes, agents].map(|table| table(report)).into(),
        charts: report.kernels.iter().filter_map(chart).take(MAX_CHARTS).collect(),
    };
    let names = Names {
        kernels: report.kernels.iter().map(|kernel| (&*kernel.name, name(kernel))).collect(),
        agents: report.agents.iter().map(|agent| (agent.id.as_str(), agent_name(agent))).collect(),
    };
    let mut timeline = page.timeline();
    timeline::hip::feed(crate::hip::bytes(input)?, &names, Grouping::Queue, &mut timeline)
        .with_context(|| input.name().to_owned())?;
    page.write(timeline, report.agents.iter().map(|agent| agent.start_ns).min().unwrap_or(0), out)
}

fn name(kernel: &KernelSummary) -> String {
    short_name(&kernel.demangled, NAME_CHARS)
}

fn verdict(report: &Report) -> Vec<String> {
    let Some(top) = report.kernels.first() else { return vec!["The trace has no dispatches.".to_owned()] };
    let share = percent(top.timing.total_ns, report.total_ns);
    let heading = format!("{} takes {share} of kernel time", short_name(&top.demangled, 60));
    let incomplete = (!report.complete).then_some("The trace is incomplete, so totals may be too low");
    let costliest = report.findings.first().map(|finding| finding.message.as_str());
    [heading.as_str()].into_iter().chain(incomplete).chain(costliest).map(ended).collect()
}

fn figures(report: &Report) -> Vec<Figure> {
    let calls =
        format!("{} of {}", counted(report.calls, "call"), counted(report.kernels.len() as u64, "kernel"));
    let busiest = report.agents.iter().max_by_key(|agent| agent.busy_ns);
    let top = report.kernels.first();
    let figures = [
        Some(Figure::new("Kernel time", duration(report.total_ns), calls)),
        busiest.and_then(|agent| {
            let note = format!("of {}, on {}", duration(agent.span_ns), agent_name(agent));
            Some(Figure::new("GPU busy", percent(agent.busy_ns?, agent.span_ns), note))
        }),
        top.map(|kernel| Figure::new("Top kernel", duration(kernel.timing.total_ns), name(kernel))),
        top.and_then(|kernel| {
            let shape = kernel.shapes.first()?;
            let limit =
                shape.occupancy.as_ref()?.ceiling.limited_by.as_ref().map(|by| format!("limited by {by}"));
            Some(Figure::new("Its occupancy", words::occupancy(shape), limit.unwrap_or_default()))
        }),
    ];
    figures.into_iter().flatten().collect()
}

fn finding(report: &Report, finding: &occupancy::rocprofv3::Finding) -> Finding {
    Finding {
        severity: "advice".to_owned(),
        rule: finding.rule.to_owned(),
        message: ended(&finding.message),
        stake_ns: Some(finding.time_ns),
        worst: finding.kernel.map(|place| shown(&name(&report.kernels[place]))),
        ..Finding::default()
    }
}

const TIMING: [Column<'static>; 4] = [Number("Calls"), Number("Total"), Number("Share"), Number("Median")];

fn timing(timing: &Timing, report: &Report) -> [Cell; 4] {
    let share = Cell::share(timing.total_ns, report.total_ns);
    [Cell::count(timing.calls), Cell::time(timing.total_ns), share, Cell::time(timing.median_ns)]
}

fn occupancy(shape: &Shape) -> [Cell; 2] {
    let Some(found) = &shape.occupancy else { return [Cell::Unknown, Cell::Unknown] };
    let percent = Cell::Number(found.ceiling.occupancy_percent, words::occupancy(shape));
    [percent, Cell::text(Some(found.ceiling.limited_by.as_deref().unwrap_or("")))]
}

fn kernels(report: &Report) -> Table {
    let rows = report.kernels.iter().map(|kernel| {
        let mut cells = vec![Cell::slices(&name(kernel))];
        cells.extend(timing(&kernel.timing, report));
        cells.extend([kernel.timing.min_ns, kernel.timing.max_ns].map(Cell::time));
        cells.extend(kernel.shapes.first().map_or([Cell::Unknown, Cell::Unknown], occupancy));
        cells
    });
    let after = [Number("Min"), Number("Max"), Number("Occupancy"), Text("Limited by")];
    let note = "Occupancy is that of the costliest launch shape.";
    Table::new("Kernels", note, &[&[Text("Kernel")][..], &TIMING, &after].concat(), rows)
}

fn shapes(report: &Report) -> Table {
    let all = report.kernels.iter().flat_map(|kernel| kernel.shapes.iter().map(move |shape| (kernel, shape)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, shape)| Reverse(shape.timing.total_ns));
    let rows = all.into_iter().map(|(kernel, shape)| {
        let group = Cell::Number(shape.workgroup_size as f64, axes(shape.workgroup));
        let mut cells = vec![Cell::slices(&name(kernel)), Cell::count(shape.workgroups), group];
        cells.extend(timing(&shape.timing, report));
        cells.extend([Cell::count(shape.resources.vgprs), Cell::bytes(shape.resources.lds_bytes)]);
        let [percent, _] = occupancy(shape);
        let reached = shape.occupancy.as_ref().and_then(|found| found.reached_percent);
        cells.extend([
            percent,
            reached.map_or(Cell::Unknown, |share| Cell::Number(share, words::slots(share))),
        ]);
        cells
    });
    let before = [Text("Kernel"), Number("Groups"), Number("Work-group")];
    let after = ["VGPRs", "LDS", "Occupancy", "Reached"].map(Number);
    let note = "“Reached” is the share of the GPU's wave slots that the grid can fill.";
    Table::new("Launch shapes", note, &[&before[..], &TIMING, &after].concat(), rows)
}

fn agents(report: &Report) -> Table {
    let rows = report.agents.iter().map(|agent| {
        let names = [Some(agent_name(agent)), agent.target.clone()].map(Cell::text);
        let busy =
            [Cell::count(agent.calls), Cell::time(agent.busy_ns), Cell::share(agent.busy_ns, agent.span_ns)];
        names.into_iter().chain(busy).collect()
    });
    let columns = [Text("GPU"), Text("Target"), Number("Calls"), Number("Busy"), Number("Share")];
    Table::new("GPUs", "Shares are of the time from the first kernel to the last.", &columns, rows)
}

fn chart(kernel: &KernelSummary) -> Option<Chart> {
    // Without a count of registers, the chart would show the kernel as using none.
    let shape = kernel.shapes.first().filter(|shape| shape.resources.vgprs.is_some())?;
    let ceiling = &shape.occupancy.as_ref()?.ceiling;
    let (percent, advice) = (words::occupancy(shape), words::advice(shape));
    Some(Chart::new(&name(kernel), &ceiling.kernel, &percent, ceiling.limited_by.as_deref(), advice))
}
