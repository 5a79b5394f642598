//! Occupancy beside the times of an OpenCL report.

use std::io::{self, Write};

use cl_apiinfo::Report;
use occupancy::{CAVEAT, Summary};

use super::terminal::{self, decimal};
use super::{Handler, Join};
use crate::table::Column::{Number, Text};
use crate::table::{self, Table};
use crate::text;

/// How many launch shapes are shown without `--all`.
const TOP_SHAPES: usize = 10;
const NAME_WIDTH: usize = 30;

impl Join {
    /// A row for each launch shape whose occupancy is known, longest first, and then the advice.
    pub fn write_table(&self, out: &mut dyn Write, report: &Report, all: bool) -> io::Result<()> {
        let mut rows = Vec::new();
        for (k, kernel) in report.kernels.iter().enumerate() {
            let shapes = kernel.shapes.iter().enumerate();
            rows.extend(shapes.filter_map(|(s, shape)| Some((shape, self.shape(k, s)?))));
        }
        if rows.is_empty() {
            return Ok(());
        }
        rows.sort_by_key(|(shape, _)| std::cmp::Reverse(shape.timing.total_ns));
        let hidden = if all { 0 } else { rows.len().saturating_sub(TOP_SHAPES) };
        rows.truncate(rows.len() - hidden);

        let several_devices = rows.iter().any(|row| row.1.device_name() != rows[0].1.device_name());
        let figures = ["total", "VGPRs", "SGPRs", "LDS", "waves", "occupancy"].map(Number);
        let columns = [&[Text("kernel"), Text("global/group")][..], &figures, &[Text("limited by")]].concat();
        let mut table = Table::new(&columns);
        for &(shape, kernel) in &rows {
            let summary = Summary::without_advice(kernel);
            let device =
                if several_devices { format!(" on {}", kernel.device_name()) } else { String::new() };
            table.row([
                text::shorten(summary.demangled, NAME_WIDTH).into_owned() + &device,
                crate::opencl::sizes(shape.global_size, shape.local_size),
                text::duration(shape.timing.total_ns),
                summary.vgprs.to_string(),
                summary.sgprs.to_string(),
                summary.total_lds_bytes().to_string(),
                format!("{}/{}", decimal(summary.waves_per_simd), decimal(summary.max_waves_per_simd)),
                terminal::percent(summary.occupancy_percent),
                summary.limited_by().unwrap_or_default(),
            ]);
        }
        let device = if several_devices { String::new() } else { format!(" on {}", rows[0].1.device_name()) };
        table::paragraph(out, "", "")?;
        table::paragraph(out, "", &format!("Occupancy{device}, by device time"))?;
        table.write(out)?;
        if hidden > 0 {
            writeln!(out, "  and {} more (--all shows them)", text::count(hidden as u64))?;
        }
        advice(out, &rows.iter().map(|row| row.1).collect::<Vec<_>>())?;
        table::paragraph(out, "  ", CAVEAT)
    }
}

/// Each sentence once, though several shapes of a kernel may lead to it.
fn advice(out: &mut dyn Write, kernels: &[&Handler]) -> io::Result<()> {
    let mut said = Vec::new();
    for &kernel in kernels {
        let summary = Summary::of(kernel);
        let assumed = summary.advice.iter().filter(|advice| advice.kind == occupancy::AdviceKind::Assumption);
        for advice in terminal::to_act_on(&summary).chain(assumed) {
            let sentence = format!("{}: {advice}", text::shorten(summary.demangled, NAME_WIDTH));
            if !said.contains(&sentence) {
                table::paragraph(out, "  - ", &sentence)?;
                said.push(sentence);
            }
        }
    }
    Ok(())
}
