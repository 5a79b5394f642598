//! The report as one CSV table, whose first column says what each row is.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use cl_apiinfo::{Report, Timing};
use serde::Serialize;

use crate::occupancy::{Handler, Join};
use crate::text::csv_cell;

#[derive(Default, Serialize)]
struct Row<'a> {
    section: &'static str,
    name: Cow<'a, str>,
    device: Cow<'a, str>,
    global_size: Option<String>,
    local_size: Option<String>,
    local_bytes: Option<u64>,
    calls: Option<u64>,
    total_ns: Option<u64>,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    mean_ns: Option<u64>,
    median_ns: Option<u64>,
    p95_ns: Option<u64>,
    bytes: Option<u64>,
    severity: Option<String>,
    message: Cow<'a, str>,
    occupancy_percent: Option<f64>,
}

impl<'a> Row<'a> {
    fn total(section: &'static str, name: &'a str, calls: u64, total_ns: Option<u64>) -> Self {
        Self { section, name: csv_cell(name), calls: Some(calls), total_ns, ..Self::default() }
    }

    fn timed(section: &'static str, name: &'a str, timing: &Timing) -> Self {
        Self {
            min_ns: Some(timing.min_ns),
            max_ns: Some(timing.max_ns),
            mean_ns: Some(timing.mean_ns),
            median_ns: Some(timing.median_ns),
            p95_ns: Some(timing.p95_ns),
            ..Self::total(section, name, timing.calls, Some(timing.total_ns))
        }
    }
}

pub fn csv(out: &mut dyn Write, report: &Report, occupancy: &Join) -> Result<()> {
    let mut rows = csv::Writer::from_writer(out);
    let state = if report.complete { "complete" } else { "incomplete" };
    rows.serialize(Row {
        message: state.into(),
        ..Row::total("run", "wall", report.calls, Some(report.wall_ns))
    })?;
    for device in &report.devices {
        let row = Row::total("device", "busy", device.commands, Some(device.busy_ns));
        rows.serialize(Row { device: csv_cell(&device.name), ..row })?;
    }
    for (k, kernel) in report.kernels.iter().enumerate() {
        let row = |section, timing, found: Option<&Handler>| Row {
            occupancy_percent: found.map(|found| found.occupancy_percent()),
            device: csv_cell(&kernel.device),
            ..Row::timed(section, &kernel.name, timing)
        };
        rows.serialize(row("kernel", &kernel.timing, occupancy.kernel(k)))?;
        for (s, shape) in kernel.shapes.iter().enumerate() {
            let [global_size, local_size] =
                [shape.global_size, shape.local_size].map(|size| size.map(|size| size.to_string()));
            rows.serialize(Row {
                global_size,
                local_size,
                local_bytes: shape.resources.local_bytes,
                ..row("shape", &shape.timing, occupancy.shape(k, s))
            })?;
        }
    }
    for transfer in &report.transfers {
        let command = transfer.command.to_string();
        rows.serialize(Row { bytes: transfer.bytes, ..Row::timed("transfer", &command, &transfer.timing) })?;
    }
    for function in &report.api {
        rows.serialize(Row::timed("api", &function.name, &function.timing))?;
    }
    for marker in &report.markers {
        rows.serialize(Row {
            message: csv_cell(&marker.group),
            ..Row::timed("marker", &marker.name, &marker.timing)
        })?;
    }
    for finding in &report.findings {
        let (severity, message) =
            (Some(finding.severity.to_string()), format!("{}. {}", finding.message, finding.advice));
        let row = Row::total("finding", &finding.rule, finding.count, finding.time_ns);
        rows.serialize(Row { severity, message: csv_cell(&message), ..row })?;
    }
    Ok(rows.flush()?)
}
