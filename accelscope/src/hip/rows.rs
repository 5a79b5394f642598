//! A report for spreadsheets: a row for each launch shape.

use std::io::Write;

use anyhow::Result;
use occupancy::rocprofv3::Report;

use crate::text;

/// The keys of a shape in the JSON, and then those of its occupancy.
const SHAPE: [&str; 15] = [
    "device",
    "workgroup_size",
    "workgroups",
    "calls",
    "total_ns",
    "min_ns",
    "max_ns",
    "mean_ns",
    "median_ns",
    "vgprs",
    "agprs",
    "sgprs",
    "lds_bytes",
    "lds_includes_dynamic",
    "scratch_bytes",
];
const OCCUPANCY: [&str; 8] = [
    "target",
    "waves_per_simd",
    "occupancy_percent",
    "upper_bound",
    "limiters",
    "small_grid",
    "reached_percent",
    "idle_compute_units",
];
const AXES: [&str; 6] = ["grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z"];

pub fn csv(out: &mut dyn Write, report: &Report) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(["name"].iter().chain(&AXES).chain(&SHAPE).chain(&OCCUPANCY))?;
    for kernel in &report.kernels {
        for shape in &kernel.shapes {
            let row = serde_json::to_value(shape)?;
            let axes =
                ["grid", "workgroup"].into_iter().flat_map(|key| [0, 1, 2].map(|axis| &row[key][axis]));
            let values =
                axes.chain(SHAPE.map(|key| &row[key])).chain(OCCUPANCY.map(|key| &row["occupancy"][key]));
            csv.write_field(&*text::csv_cell(&kernel.name))?;
            csv.write_record(values.map(text::csv_value))?;
        }
    }
    Ok(csv.flush()?)
}
