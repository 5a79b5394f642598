//! The page of a DLA profile.

use std::io::Write;

use anyhow::Result;
use dla_etbl::{IDlaLayerDataHandler, Layer, Profile, Summary};

use super::table::{Cell, Table};
use super::{Figure, Finding, MAX_PLACES, Page, ended, sentence, title};
use crate::table::Column::{Number, Text};
use crate::text::{counted, duration, percent};
use crate::timeline::{self, Grouping};

pub fn write(out: &mut dyn Write, file: &str, profile: &Profile, summary: &Summary) -> Result<()> {
    let end_to_end = timeline::dla::is_end_to_end(profile).then_some(timeline::dla::END_TO_END);
    let notes = profile.notes.iter().map(|note| note.message.as_str());
    let page = Page {
        title: title(file),
        subtitle: profile.source.to_string(),
        verdict: crate::dla::verdict(profile, summary).iter().map(|words| ended(words)).collect(),
        caveats: end_to_end.map(sentence).into_iter().chain(notes.map(ended)).collect(),
        figures: figures(profile, summary),
        findings: summary.findings.iter().map(|found| finding(profile, found)).collect(),
        tables: vec![layers(profile, summary), engines(summary), unfinished(profile), fallbacks(profile)],
        ..Page::default()
    };
    let mut timeline = page.timeline();
    timeline::dla::feed(profile, Grouping::Queue, &mut timeline)?;
    page.write(timeline, summary.start_ns.unwrap_or(0), out)
}

fn figures(profile: &Profile, summary: &Summary) -> Vec<Figure> {
    let layers = counted(profile.layers.len() as u64, "layer");
    let of_span = |label, ns: Option<u64>, note: &str| {
        Some(Figure::new(
            label,
            duration(ns?),
            format!("{} of the span{note}", percent(ns?, summary.span_ns?)),
        ))
    };
    let slowest = summary.slowest.first().map(|&at| &profile.layers[at]);
    let figures = [
        summary.span_ns.map(|ns| Figure::new("Span", duration(ns), &layers)),
        summary
            .total_ns
            .filter(|_| summary.span_ns.is_none())
            .map(|ns| Figure::new("Total", duration(ns), &layers)),
        of_span("Busy", summary.busy_ns, ""),
        of_span("Idle", summary.idle_ns, &format!(", in {}", counted(summary.gaps.len() as u64, "gap"))),
        of_span("Overlap", summary.overlap_ns.filter(|&ns| ns > 0), ""),
        slowest.and_then(|layer| Some(Figure::new("Slowest", duration(layer.duration_ns?), &layer.name))),
    ];
    figures.into_iter().flatten().collect()
}

fn finding(profile: &Profile, finding: &dla_etbl::Finding) -> Finding {
    let place = |layer: &Layer| layer.start_ns.zip(layer.end_ns());
    Finding {
        severity: "advice".to_owned(),
        rule: finding.rule.to_owned(),
        message: finding.message.clone(),
        advice: finding.advice.clone(),
        stake_ns: finding.time_ns,
        places: finding.layers.iter().take(MAX_PLACES).filter_map(|&at| place(&profile.layers[at])).collect(),
        worst: None,
    }
}

fn layers(profile: &Profile, summary: &Summary) -> Table {
    let untimed = (0..profile.layers.len()).filter(|&at| profile.layers[at].duration_ns.is_none());
    let rows = summary.slowest.iter().copied().chain(untimed).map(|at| {
        let layer = &profile.layers[at];
        let details = layer.details.iter().map(|(key, value)| format!("{key} {value}")).collect::<Vec<_>>();
        vec![
            Cell::count(at as u64),
            Cell::slices(&layer.name),
            Cell::text(layer.engine),
            Cell::time(layer.duration_ns),
            Cell::share(layer.duration_ns, summary.whole_ns()),
            Cell::time(
                layer.start_ns.zip(summary.start_ns).map(|(start, first)| start.saturating_sub(first)),
            ),
            Cell::count(Some(layer.source_layers().len() as u64).filter(|&fused| fused > 1)),
            Cell::text((!details.is_empty()).then(|| details.join(", "))),
        ]
    });
    let columns = [
        Number("#"),
        Text("Layer"),
        Text("Engine"),
        Number("Time"),
        Number("Share"),
        Number("Start"),
        Number("Fused"),
        Text("Details"),
    ];
    Table::new("Layers", if summary.slowest.is_empty() { "" } else { "Slowest first." }, &columns, rows)
}

fn engines(summary: &Summary) -> Table {
    let rows = summary.engines.iter().map(|time| {
        let share = Cell::share(time.total_ns, summary.whole_ns());
        vec![Cell::text(Some(time.engine)), Cell::count(time.layers), Cell::time(time.total_ns), share]
    });
    Table::new("Engines", "", &[Text("Engine"), Number("Layers"), Number("Time"), Number("Share")], rows)
}

fn unfinished(profile: &Profile) -> Table {
    let rows =
        profile.unfinished.iter().map(|layer| vec![Cell::text(Some(&layer.name)), Cell::text(layer.engine)]);
    Table::new("Unfinished", "Started and never ended.", &[Text("Layer"), Text("Engine")], rows)
}

fn fallbacks(profile: &Profile) -> Table {
    let rows = profile.fallbacks.iter().flatten().map(|fallback| {
        let cells = [Some(&fallback.layer), fallback.layer_type.as_ref(), fallback.reason.as_ref()];
        cells.into_iter().map(Cell::text).collect()
    });
    Table::new(
        "Fallbacks",
        "Moved from the DLA to the GPU.",
        &[Text("Layer"), Text("Type"), Text("Reason")],
        rows,
    )
}
