//! JSON and CSV: a row for each kernel, in the input's order.

use std::io::Write;

use anyhow::Result;
use occupancy::{CAVEAT, Summary};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Handler, Kernels};
use crate::{output, text};

/// Kernels that one thread serializes at a time, and how many such pieces are held at once.
const PIECE: usize = 256;
const PIECES: usize = 16;

/// The keys of a JSON row that are also the CSV's columns.
const COLUMNS: [&str; 24] = [
    "name",
    "demangled",
    "source",
    "target",
    "target_id",
    "model",
    "wave_size",
    "mode",
    "workgroup_size",
    "workgroup_size_assumed",
    "vgprs",
    "agprs",
    "sgprs",
    "lds_bytes",
    "dynamic_lds_bytes",
    "scratch_bytes",
    "spilled_vgprs",
    "spilled_sgprs",
    "groups",
    "waves_per_simd",
    "occupancy_percent",
    "limiters",
    "cannot_launch",
    "compiler_waves_per_simd",
];

/// Writes a kernel a line, which keeps a library's report small and lets `grep` find one.
pub fn write_json(out: &mut dyn Write, kernels: &[&Handler], input: &Kernels) -> Result<()> {
    write!(out, "{{\n  \"schema\": {},\n  \"kind\": \"occupancy\",\n", output::SCHEMA)?;
    for (key, value) in
        [("complete", json!(input.complete)), ("warnings", json!(input.warnings)), ("caveat", json!(CAVEAT))]
    {
        writeln!(out, "  \"{key}\": {value},")?;
    }
    write!(out, "  \"kernels\": [")?;
    let mut is_first = true;
    for batch in kernels.chunks(PIECE * PIECES) {
        for piece in batch.par_chunks(PIECE).map(json_rows).collect::<Result<Vec<_>>>()? {
            out.write_all(&piece[usize::from(std::mem::take(&mut is_first))..])?;
        }
    }
    Ok(write!(out, "\n  ]\n}}\n")?)
}

/// Each row comes after a comma.
fn json_rows(kernels: &[&Handler]) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(2048 * kernels.len());
    for &kernel in kernels {
        text.extend(b",\n    ");
        serde_json::to_writer(&mut text, &Summary::of(kernel))?;
    }
    Ok(text)
}

pub fn write_csv(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS)?;
    for &kernel in kernels {
        let row = serde_json::to_value(Summary::without_advice(kernel))?;
        csv.write_record(COLUMNS.map(|key| cell(&row[key])))?;
    }
    Ok(csv.flush()?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(words) => text::csv_cell(words).into_owned(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
