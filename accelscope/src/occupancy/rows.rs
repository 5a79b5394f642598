//! JSON and CSV: a row for each kernel, in the input's order.

use std::hash::Hash;
use std::io::Write;

use anyhow::{Context, Result};
use occupancy::{CAVEAT, Summary};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Handler, Kernels};
use crate::{output, text};

/// Kernels that are serialized together, and share what they have in common.
const BATCH: usize = 8 * 1024;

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
    let mut separator = "\n    ";
    let mut ready = json_batch(&[])?;
    // One batch is written while the next is made, and an empty one pushes the last out.
    for batch in kernels.chunks(BATCH).chain([&[][..]]) {
        let mut next = None;
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = Some(json_batch(batch)));
            ready[0].iter().zip(ready[1].iter()).try_for_each(|(names, figures)| {
                let before = std::mem::replace(&mut separator, ",\n    ");
                [before.as_bytes(), names, figures].iter().try_for_each(|text| out.write_all(text))
            })
        })?;
        ready = next.context("a batch was not made")??;
    }
    Ok(write!(out, "\n  ]\n}}\n")?)
}

/// The two halves of each row. A library repeats a name for every target, and figures under many names.
fn json_batch(kernels: &[&Handler]) -> Result<[Shared; 2]> {
    let (names, figures) = rayon::join(
        || once_each(kernels, |kernel| Some((kernel.kernel_name(), kernel.display_name())), json_names),
        || once_each(kernels, |kernel| kernel.anonymous(), json_figures),
    );
    Ok([names?, figures?])
}

/// A text for each kernel, stored once for those that share it.
struct Shared {
    texts: Vec<Vec<u8>>,
    places: Vec<usize>,
}

impl Shared {
    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.places.iter().map(|&place| self.texts[place].as_slice())
    }
}

/// Renders one kernel of each `key`, and every kernel that has none.
fn once_each<'a, K: Hash + Eq>(
    kernels: &[&'a Handler],
    key: impl Fn(&'a Handler) -> Option<K>,
    render: fn(&Handler) -> Result<Vec<u8>>,
) -> Result<Shared> {
    let (mut seen, mut firsts, mut places) = (FxHashMap::default(), Vec::new(), Vec::new());
    for &kernel in kernels {
        let place = key(kernel).map_or(firsts.len(), |key| *seen.entry(key).or_insert(firsts.len()));
        if place == firsts.len() {
            firsts.push(kernel);
        }
        places.push(place);
    }
    Ok(Shared { texts: firsts.into_par_iter().map(render).collect::<Result<_>>()?, places })
}

/// The start of a row: `{"name":…,"demangled":…`.
fn json_names(kernel: &Handler) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(32 + kernel.kernel_name().len() + kernel.display_name().len());
    for (key, name) in [("{\"name\":", kernel.kernel_name()), (",\"demangled\":", kernel.display_name())] {
        text.extend(key.as_bytes());
        serde_json::to_writer(&mut text, name)?;
    }
    Ok(text)
}

/// The rest of a row.
fn json_figures(kernel: &Handler) -> Result<Vec<u8>> {
    let mut summary = Summary::of(kernel);
    (summary.name, summary.demangled) = ("", "");
    let mut text = Vec::with_capacity(2048);
    serde_json::to_writer(&mut text, &summary)?;
    let figures =
        text.strip_prefix(br#"{"name":"","demangled":"""#).context("a summary starts with its names")?;
    Ok(figures.to_vec())
}

pub fn write_csv(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS)?;
    for &kernel in kernels {
        let row = serde_json::to_value(Summary::without_advice(kernel))?;
        csv.write_record(COLUMNS.map(|key| text::csv_value(&row[key])))?;
    }
    Ok(csv.flush()?)
}
