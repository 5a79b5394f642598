//! A profile for scripts and spreadsheets.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::Result;
use dla_etbl::loadable::Loadable;
use dla_etbl::{Engine, IDlaLayerDataHandler, Profile, Summary};
use serde::Serialize;

use crate::{output, text};

pub fn json(
    out: &mut dyn Write,
    profile: &Profile,
    summary: &Summary,
    loadable: Option<&Loadable>,
) -> Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        #[serde(flatten)]
        profile: &'a Profile,
        loadable: Option<&'a Loadable>,
    }
    output::json(out, "dla", Body { summary, profile, loadable })
}

/// A row per layer, the unfinished ones last. What is not known is an empty cell.
pub fn csv(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    const COLUMNS: [&str; 7] = ["name", "start_ns", "end_ns", "duration_ns", "engine", "role", "task"];
    let layers = || profile.layers.iter().chain(&profile.unfinished);
    let engines: BTreeSet<Engine> =
        layers().flat_map(|layer| &layer.engine_times).map(|time| time.0).collect();
    let mut titles: Vec<String> = COLUMNS.map(String::from).into();
    titles.extend(engines.iter().map(|engine| format!("{}_ns", engine.key())));
    let mut details = HashMap::new();
    for (name, _) in layers().flat_map(|layer| layer.details.iter()) {
        details.entry(name).or_insert_with(|| {
            let taken = titles.iter().any(|title| title == name);
            titles.push(if taken { format!("details.{name}") } else { text::csv_cell(name).into_owned() });
            titles.len() - 1
        });
    }

    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(&titles)?;
    let number = |value: Option<u64>| value.map(|value| value.to_string()).unwrap_or_default();
    for layer in layers() {
        let mut cells = vec![text::csv_cell(&layer.name).into_owned()];
        cells.extend([layer.start_ns, layer.end_ns(), layer.duration_ns].map(number));
        cells.extend([layer.engine.map_or("", Engine::key), layer.role.key()].map(String::from));
        cells.push(number(layer.task.map(u64::from)));
        let time_on = |engine| layer.engine_times.iter().find(|time| time.0 == engine).map(|time| time.1);
        cells.extend(engines.iter().map(|&engine| number(time_on(engine))));
        cells.resize(titles.len(), String::new());
        for (name, value) in layer.details.iter() {
            cells[details[name]] = text::csv_cell(value).into_owned();
        }
        writer.write_record(&cells)?;
    }
    Ok(writer.flush()?)
}
