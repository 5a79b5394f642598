//! How launch shapes, commands and rates are spelled, in the terminal and on the page.

use cl_apiinfo::{CommandType, KernelSummary, ShapeSummary, WorkSize};

use crate::text::{self, count, or_unknown};

pub fn or_unnamed(name: &str) -> &str {
    if name.is_empty() { "(unnamed)" } else { name }
}

pub fn shapes_of(kernel: &KernelSummary) -> String {
    match kernel.shapes.as_slice() {
        [shape] => sizes(shape.global_size, shape.local_size),
        shapes => text::counted(shapes.len() as u64, "shape"),
    }
}

/// A shape's sizes and, where others of its kernel have the same, what sets it apart.
pub fn shape_label(kernel: &KernelSummary, shape: &ShapeSummary) -> String {
    let mut label = sizes(shape.global_size, shape.local_size);
    let same_sizes = |other: &&ShapeSummary| {
        (other.global_size, other.local_size) == (shape.global_size, shape.local_size)
    };
    let (twins, others): (Vec<_>, Vec<_>) = kernel
        .shapes
        .iter()
        .filter(same_sizes)
        .partition(|other| other.resources.local_bytes == shape.resources.local_bytes);
    if let Some(bytes) = shape.resources.local_bytes.filter(|_| !others.is_empty()) {
        label += &format!(", {} B local", count(bytes));
    }
    // What is left to differ comes from the compiler.
    if let Some(index) =
        twins.iter().position(|twin| twin.resources == shape.resources).filter(|_| twins.len() > 1)
    {
        label += &format!(", build {}", index + 1);
    }
    label
}

/// `1024x768/16x16`, with `auto` for a work-group size that the runtime chose.
pub fn sizes(global: Option<WorkSize>, local: Option<WorkSize>) -> String {
    or_unknown(
        global.map(|global| format!("{global}/{}", local.map_or("auto".into(), |local| local.to_string()))),
    )
}

pub fn command(command: CommandType) -> String {
    command.to_string().trim_start_matches("CL_COMMAND_").to_lowercase().replace('_', " ")
}

pub fn rate(command: CommandType, bytes: Option<u64>, total_ns: u64) -> String {
    let copies = total_ns > 0 && !command.is_map();
    let per_second = bytes.filter(|_| copies).map(|bytes| (bytes as f64 * 1e9 / total_ns as f64) as u64);
    or_unknown(per_second.map(|bytes| format!("{}/s", text::bytes(bytes))))
}
