//! A profile as tables.

use std::io::{self, Write};

use dla_etbl::loadable::Loadable;
use dla_etbl::{Layer, Profile, Role, Source, Summary};

use super::verdict::{noun, share, verdict};
use crate::table::{Column, Table, paragraph};
use crate::text::{self, count, counted, duration, or_unknown};

/// A profile of more rows than this shows only its slowest.
const ALL_ROWS: usize = 40;
const SLOWEST_ROWS: usize = 20;
/// Rows of a list that has no ranking, such as a loadable's operations.
const LISTED_ROWS: usize = 1000;
const LONGEST_GAPS: usize = 3;
const NAME_WIDTH: usize = 66;
/// The details that get a column of their own.
const SHAPES: [(&str, &str); 2] = [("input", "Input"), ("output", "Output")];

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    summary: &Summary,
    loadable: Option<&Loadable>,
    show_all: bool,
) -> io::Result<()> {
    verdict(profile, summary).iter().try_for_each(|sentence| paragraph(out, "", sentence))?;
    if !profile.notes.is_empty() {
        writeln!(out)?;
        profile.notes.iter().try_for_each(|note| paragraph(out, "Note: ", &note.message))?;
    }
    if let Some(loadable) = loadable.filter(|_| profile.source == Source::NvdlaLoadable) {
        tasks_and_tensors(out, loadable)?;
    }
    time(out, summary)?;
    engines(out, profile, summary)?;
    layers(out, profile, summary, show_all)?;
    gaps(out, profile, summary)?;
    fallbacks(out, profile, if show_all { usize::MAX } else { LISTED_ROWS })
}

fn heading(out: &mut dyn Write, title: &str) -> io::Result<()> {
    writeln!(out, "\n{title}")
}

fn rest(out: &mut dyn Write, shown: usize, all: usize) -> io::Result<()> {
    if all > shown {
        writeln!(out, "  and {} more (--all shows them)", count((all - shown) as u64))
    } else {
        Ok(())
    }
}

fn tasks_and_tensors(out: &mut dyn Write, loadable: &Loadable) -> io::Result<()> {
    let tasks = loadable.tasks.iter().map(|task| match task.on_dla {
        true => format!("DLA ({})", counted(task.operations.len() as u64, "operation")),
        false => "CPU".to_owned(),
    });
    writeln!(out)?;
    paragraph(out, "Tasks: ", &tasks.collect::<Vec<_>>().join(", "))?;
    if loadable.inputs.is_empty() && loadable.outputs.is_empty() {
        return Ok(());
    }
    heading(out, "Tensors")?;
    let mut table = Table::new(&[
        Column::Text("Use"),
        Column::Text("Name"),
        Column::Text("NCHW"),
        Column::Number("Size"),
    ]);
    for (purpose, tensors) in [("input", &loadable.inputs), ("output", &loadable.outputs)] {
        for tensor in tensors {
            let shape = tensor.nchw.map(|size| size.to_string()).join("x");
            table.row([purpose, &tensor.name, &shape, &text::bytes(tensor.bytes)]);
        }
    }
    table.write(out)
}

fn time(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    if summary.span_ns.is_none() {
        return Ok(());
    }
    heading(out, "Time")?;
    let titles = ["Span", "Busy", "Idle", "Overlap", "Sum of durations"];
    let mut table = Table::new(&titles.map(Column::Number));
    let figures = [summary.span_ns, summary.busy_ns, summary.idle_ns, summary.overlap_ns, summary.total_ns];
    // These are the figures that people quote, so they keep every digit that the file has.
    let exact = |ns: u64| {
        let digits = format!("{}.{:06}", ns / 1_000_000, ns % 1_000_000);
        format!("{} ms", digits.strip_suffix("000").unwrap_or(&digits))
    };
    table.row(figures.map(|ns| or_unknown(ns.map(exact))));
    table.write(out)
}

fn engines(out: &mut dyn Write, profile: &Profile, summary: &Summary) -> io::Result<()> {
    if summary.engines.is_empty() {
        return Ok(());
    }
    heading(out, "Engines")?;
    let rows = plural_title(profile);
    let columns =
        [Column::Text("Engine"), Column::Number(&rows), Column::Number("Time"), Column::Number("Share")];
    let width = if summary.total_ns.is_some() { columns.len() } else { 2 };
    let mut table = Table::new(&columns[..width]);
    let known =
        summary.engines.iter().map(|time| (time.engine.to_string(), Some(time.layers), time.total_ns));
    for (engine, layers, ns) in
        known.chain(summary.unknown_engine_ns.map(|ns| ("unknown".to_owned(), None, Some(ns))))
    {
        let share = ns.map(|ns| share(ns, summary));
        let cells = [engine, or_unknown(layers.map(count)), or_unknown(ns.map(duration)), or_unknown(share)];
        table.row(&cells[..width]);
    }
    table.write(out)
}

fn plural_title(profile: &Profile) -> String {
    let noun = noun(profile);
    format!("{}{}s", noun[..1].to_uppercase(), &noun[1..])
}

fn layers(out: &mut dyn Write, profile: &Profile, summary: &Summary, show_all: bool) -> io::Result<()> {
    let all = profile.layers.len();
    let timed = !summary.slowest.is_empty();
    let shown: Vec<usize> = if !timed {
        (0..if show_all { all } else { all.min(LISTED_ROWS) }).collect()
    } else if show_all || all <= ALL_ROWS {
        summary
            .slowest
            .iter()
            .copied()
            .chain((0..all).filter(|&at| profile.layers[at].duration_ns.is_none()))
            .collect()
    } else {
        summary.slowest.iter().copied().take(SLOWEST_ROWS).collect()
    };
    if shown.is_empty() {
        return Ok(());
    }
    let several_tasks = profile.layers.iter().any(|layer| layer.task > Some(0));
    let since_start = |layer: &Layer| {
        Some(layer.start_ns? - summary.start_ns.filter(|&first| Some(first) <= layer.start_ns)?)
    };
    let cells = |at: usize| {
        let layer = &profile.layers[at];
        let shape = |(key, title)| (Column::Text(title), layer.details.get(key).map(str::to_owned));
        let [input, output] = SHAPES.map(shape);
        [
            (Column::Number("#"), Some(at.to_string())),
            (Column::Number("Task"), layer.task.filter(|_| several_tasks).map(|task| task.to_string())),
            (Column::Text("Name"), Some(text::shorten(&layer.name, NAME_WIDTH).into_owned())),
            (Column::Number("Time"), layer.duration_ns.map(duration)),
            (Column::Number("Share"), layer.duration_ns.map(|ns| share(ns, summary))),
            (Column::Number("Start"), since_start(layer).map(duration)),
            (Column::Text("Engine"), engine_cell(layer)),
            input,
            output,
            (Column::Text("Details"), details_cell(layer)),
        ]
    };
    let rows: Vec<_> = shown.iter().map(|&at| cells(at)).collect();
    let used: Vec<usize> =
        (0..rows[0].len()).filter(|&column| rows.iter().any(|row| row[column].1.is_some())).collect();
    heading(out, &format!("{}{}", plural_title(profile), if timed { ", slowest first" } else { "" }))?;
    let mut table = Table::new(&used.iter().map(|&column| rows[0][column].0).collect::<Vec<_>>());
    for row in &rows {
        table.row(used.iter().map(|&column| or_unknown(row[column].1.as_ref())));
    }
    table.write(out)?;
    rest(out, shown.len(), all)
}

/// Where a layer ran, unless its name says so already.
fn engine_cell(layer: &Layer) -> Option<String> {
    let times = layer.engine_times.iter().filter(|time| time.1 > 0);
    let times: Vec<String> = times.map(|&(engine, ns)| format!("{engine} {}", duration(ns))).collect();
    if !times.is_empty() {
        return Some(times.join(", "));
    }
    let engine = layer.engine?.to_string();
    match layer.role {
        Role::Submission | Role::Wait => Some(format!("{engine} ({})", layer.role.key())),
        _ => Some(engine).filter(|engine| layer.task.is_none() || !layer.name.starts_with(engine)),
    }
}

/// The details that say something: no zero count, no feature that was not used, and cycles only as time.
fn details_cell(layer: &Layer) -> Option<String> {
    let words = layer.details.iter().filter_map(|(name, value)| {
        let is_off =
            ["0", "false", "no"].iter().any(|off| value.eq_ignore_ascii_case(off)) && name != "fused_to";
        if is_off
            || SHAPES.iter().any(|shape| shape.0 == name)
            || layer.details.get(&format!("{name}_ns")).is_some()
        {
            return None;
        }
        Some(match (name, name.strip_suffix("_ns").zip(value.parse().ok())) {
            ("precision" | "type", _) => value.to_owned(),
            ("pooling", _) => format!("{value} pooling"),
            ("fused_to", _) => format!("fused to {value}"),
            (_, Some((name, ns))) => format!("{name} {}", duration(ns)),
            _ if name.starts_with("uses_") && (value == "1" || value.eq_ignore_ascii_case("true")) => {
                name.to_owned()
            }
            _ => format!("{name} {}", text::shorten(value, NAME_WIDTH)),
        })
    });
    Some(words.collect::<Vec<_>>().join(", ")).filter(|cell| !cell.is_empty())
}

fn gaps(out: &mut dyn Write, profile: &Profile, summary: &Summary) -> io::Result<()> {
    if summary.gaps.is_empty() {
        return Ok(());
    }
    heading(out, &format!("Longest gaps, of {}", count(summary.gaps.len() as u64)))?;
    let mut table = Table::new(&[Column::Number("Idle"), Column::Text("After"), Column::Text("Before")]);
    let name = |at: usize| format!("#{at} {}", text::shorten(&profile.layers[at].name, 40));
    for gap in summary.longest_gaps(LONGEST_GAPS) {
        table.row([duration(gap.duration_ns), name(gap.after), name(gap.before)]);
    }
    table.write(out)
}

fn fallbacks(out: &mut dyn Write, profile: &Profile, most: usize) -> io::Result<()> {
    let Some(fallbacks) = profile.fallbacks.as_ref().filter(|fallbacks| !fallbacks.is_empty()) else {
        return Ok(());
    };
    heading(out, "Fell back to the GPU")?;
    let mut table = Table::new(&["Layer", "Type", "Reason"].map(Column::Text));
    for fallback in fallbacks.iter().take(most) {
        let reason = fallback
            .reason
            .as_deref()
            .map_or("not supported; the log gives no reason".into(), |reason| text::shorten(reason, 400));
        table.row([
            &*text::shorten(&fallback.layer, NAME_WIDTH),
            &or_unknown(fallback.layer_type.as_ref()),
            &reason,
        ]);
    }
    table.write(out)?;
    rest(out, most, fallbacks.len())
}
