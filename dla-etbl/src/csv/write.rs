//! Writes a profile as cuDLA would.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use super::header::{DURATION, END, ENGINE, NAME, START, engine_column, has_meaning};
use crate::layer::Millis;
use crate::{Details, Engine, IDlaLayerDataHandler, Result};

/// Writes layers as cuDLA's CSV, which [`parse`](super::parse) reads back.
///
/// cuDLA's three columns come first. Further ones appear only if some layer has a value for them.
/// A detail that has the name of one of those columns is titled `details.NAME`. A layer's role and task are not written.
///
/// # Errors
/// If writing fails.
pub fn write(layers: &[impl IDlaLayerDataHandler], mut out: impl Write) -> Result<()> {
    let durations = layers.iter().any(|layer| layer.end_ns().is_none());
    let engine = layers.iter().any(|layer| layer.engine().is_some());
    let engines: BTreeSet<Engine> =
        layers.iter().flat_map(|layer| layer.engine_times()).map(|time| time.0).collect();

    write!(out, "{NAME},{START},{END}")?;
    let optional = [(durations, DURATION), (engine, ENGINE)].into_iter().filter(|column| column.0);
    for title in optional.map(|column| column.1.to_owned()).chain(engines.iter().copied().map(engine_column))
    {
        write!(out, ",{title}")?;
    }
    let mut columns = HashMap::new();
    for (name, _) in layers.iter().flat_map(details) {
        if !columns.contains_key(name) {
            columns.insert(name, columns.len());
            let prefix = if has_meaning(name) { "details." } else { "" };
            text_cell(&mut out, &format!("{prefix}{name}"))?;
        }
    }
    writeln!(out)?;

    let mut values = vec![""; columns.len()];
    for layer in layers {
        quoted(&mut out, layer.name())?;
        time_cell(&mut out, layer.start_ns())?;
        time_cell(&mut out, layer.end_ns())?;
        if durations {
            time_cell(&mut out, layer.duration_ns())?;
        }
        if engine {
            text_cell(&mut out, layer.engine().map_or("", Engine::key))?;
        }
        for engine in &engines {
            time_cell(
                &mut out,
                layer.engine_times().iter().find(|time| time.0 == *engine).map(|time| time.1),
            )?;
        }
        values.fill("");
        details(layer).for_each(|(name, value)| values[columns[name]] = value);
        values.iter().try_for_each(|value| text_cell(&mut out, value))?;
        writeln!(out)?;
    }
    Ok(())
}

fn details(layer: &impl IDlaLayerDataHandler) -> impl Iterator<Item = (&str, &str)> {
    layer.details().into_iter().flat_map(Details::iter)
}

fn time_cell(out: &mut impl Write, ns: Option<u64>) -> io::Result<()> {
    match ns {
        Some(ns) => write!(out, ",{}", Millis(ns)),
        None => write!(out, ","),
    }
}

fn text_cell(out: &mut impl Write, text: &str) -> io::Result<()> {
    write!(out, ",")?;
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    if plain { write!(out, "{text}") } else { quoted(out, text) }
}

/// Single quotes, as cuDLA has them; and double quotes around those where they would not be enough.
fn quoted(out: &mut impl Write, text: &str) -> io::Result<()> {
    // C callers print the CSV as a string, which a NUL would end.
    let text = text.replace('\0', "\u{fffd}");
    if text.contains(['\'', '\n', '\r']) {
        write!(out, "\"'{}'\"", text.replace('"', "\"\""))
    } else {
        write!(out, "'{text}'")
    }
}
