//! What a conversion did to each tensor, as a table or as JSON.

use std::io::Write;

use anyhow::Result;
use mldev_io::checkpoint::{Granularity, Outcome, Tensor};
use mldev_io::layout::Layout;
use mldev_io::{ElementType, Loss};
use serde::Serialize;

use super::open::Source;
use super::{Args, side_file};
use crate::table::{self, Column, Table};
use crate::text;

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    input: &'a str,
    output: String,
    side_file: Option<String>,
    input_bytes: u64,
    output_bytes: u64,
    /// Over all converted tensors.
    error: Option<Errors>,
    tensors: Vec<Row<'a>>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Row<'a> {
    name: &'a str,
    shape: &'a [usize],
    from: &'static str,
    to: &'static str,
    converted: bool,
    from_layout: &'static str,
    layout: &'static str,
    from_granularity: Option<Granularity>,
    granularity: Option<Granularity>,
    scale_min: Option<f32>,
    scale_max: Option<f32>,
    zero_point_min: Option<i128>,
    zero_point_max: Option<i128>,
    input_bytes: u64,
    output_bytes: u64,
    error: Option<Errors>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Errors {
    elements: u64,
    max: f32,
    rms: Option<f64>,
    snr_db: Option<f64>,
    clipped: u64,
    overflowed: u64,
    flushed_to_zero: u64,
    lost_sign: u64,
    non_finite: u64,
}

impl From<Loss> for Errors {
    fn from(loss: Loss) -> Self {
        Self {
            elements: loss.elements(),
            max: loss.max_error(),
            rms: loss.mean_squared_error().map(f64::sqrt),
            snr_db: loss.snr_db(),
            clipped: loss.clipped(),
            overflowed: loss.overflowed(),
            flushed_to_zero: loss.flushed_to_zero(),
            lost_sign: loss.lost_sign(),
            non_finite: loss.non_finite(),
        }
    }
}

impl<'a> Row<'a> {
    fn new(args: &Args, tensor: &'a Tensor, outcome: &Outcome) -> Self {
        let from = tensor.type_name().unwrap_or_default();
        Self {
            name: tensor.name(),
            shape: tensor.shape(),
            from,
            to: outcome.loss.map_or(from, |_| args.to.element.name()),
            converted: outcome.loss.is_some(),
            from_layout: tensor.layout().name(),
            layout: outcome.layout.name(),
            from_granularity: tensor.granularity(),
            granularity: outcome.granularity,
            scale_min: outcome.scales.min(),
            scale_max: outcome.scales.max(),
            zero_point_min: outcome.zero_points.map(|(least, _)| least),
            zero_point_max: outcome.zero_points.map(|(_, greatest)| greatest),
            input_bytes: tensor.bytes(),
            output_bytes: outcome.bytes,
            error: outcome.loss.map(Errors::from),
        }
    }

    fn change(&self) -> String {
        let form = |element: &str, layout| {
            if layout == Layout::Nchw.name() { element.to_owned() } else { format!("{element} {layout}") }
        };
        let (before, after) = (form(self.from, self.from_layout), form(self.to, self.layout));
        if self.converted || before != after {
            format!("{before} → {after}")
        } else {
            format!("{before}, kept")
        }
    }

    /// The output's scales, or else those that were applied to the input.
    fn scale(&self) -> String {
        match (self.granularity.or(self.from_granularity), self.scale_min, self.zero_point_min) {
            (None, ..) => String::new(),
            (Some(Granularity::Tensor), Some(scale), None | Some(0)) => figure(scale.into()),
            (Some(Granularity::Tensor), Some(scale), Some(zero)) => {
                format!("{}, zero {zero}", figure(scale.into()))
            }
            (Some(Granularity::Axis(axis)), ..) => format!("axis {axis}"),
            (Some(Granularity::Blocks { size, .. }), ..) => format!("per {size}"),
            (Some(Granularity::Tiles { rows, columns }), ..) => format!("per {rows}x{columns}"),
            (Some(Granularity::Mx), ..) => "MX".to_owned(),
            (Some(_), ..) => "per tensor".to_owned(),
        }
    }
}

/// Three significant digits, with an exponent where zeros would be many.
fn figure(value: f64) -> String {
    // Rounding comes first, since it can carry into another power of ten.
    let scientific = format!("{value:.2e}");
    match scientific.parse().unwrap_or(value).abs() {
        0.0 => "0".to_owned(),
        size @ 0.001..1000.0 => format!("{value:.*}", (2.0 - size.log10().floor()) as usize),
        _ => scientific,
    }
}

fn decibels(error: Errors) -> String {
    let is_exact = error.max == 0.0 && error.overflowed == 0 && error.rms.is_some();
    if is_exact {
        "exact".to_owned()
    } else {
        text::or_unknown(error.snr_db.map(|snr| format!("{snr:.1} dB")))
    }
}

impl<'a> Report<'a> {
    pub fn new(args: &Args, source: &'a Source, outcomes: &[Outcome]) -> Self {
        let rows =
            source.tensors.iter().zip(outcomes).map(|(tensor, outcome)| Row::new(args, tensor, outcome));
        let tensors: Vec<_> = rows.collect();
        let total = outcomes.iter().filter_map(|outcome| outcome.loss).reduce(|mut total, loss| {
            total.merge(&loss);
            total
        });
        let has_side_file = outcomes.iter().any(|outcome| outcome.has_side_file);
        Self {
            input: &source.name,
            output: args.output.display().to_string(),
            side_file: has_side_file.then(|| side_file(&args.output).display().to_string()),
            input_bytes: tensors.iter().map(|row| row.input_bytes).sum(),
            output_bytes: tensors.iter().map(|row| row.output_bytes).sum(),
            error: total.map(Errors::from),
            warnings: source.warnings.iter().cloned().chain(warnings(args, &tensors)).collect(),
            tensors,
        }
    }

    pub fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        let has_scales = self.tensors.iter().any(|row| row.granularity.or(row.from_granularity).is_some());
        let has_clipping = self.error.is_some_and(|error| error.clipped + error.overflowed > 0);
        let columns = [
            (Column::Text("Tensor"), true),
            (Column::Number("Shape"), true),
            (Column::Number("Type"), true),
            (Column::Number("Scale"), has_scales),
            (Column::Number("Max error"), true),
            (Column::Number("SNR"), true),
            (Column::Number("Overflow"), has_clipping),
        ];
        let mut table = Table::new(
            &columns.iter().filter(|(_, shown)| *shown).map(|(column, _)| *column).collect::<Vec<_>>(),
        );
        for row in &self.tensors {
            let shape: Vec<String> = row.shape.iter().map(usize::to_string).collect();
            let measured = |cell: fn(Errors) -> String| row.error.map(cell).unwrap_or_default();
            let cells = [
                row.name.to_owned(),
                if shape.is_empty() { "scalar".to_owned() } else { shape.join("x") },
                row.change(),
                row.scale(),
                measured(|error| figure(error.max.into())),
                measured(decibels),
                measured(|error| text::count(error.clipped + error.overflowed)),
            ];
            table.row(cells.iter().zip(&columns).filter(|(_, (_, shown))| *shown).map(|(cell, _)| cell));
        }
        table.write(out)?;
        writeln!(out)?;
        Ok(table::paragraph(out, "", &self.summary())?)
    }

    fn summary(&self) -> String {
        let converted = self.tensors.iter().filter(|row| row.converted).count();
        let mut summary = format!(
            "Wrote {}: {} of {} converted, {} → {}.",
            self.output,
            text::count(converted as u64),
            text::counted(self.tensors.len() as u64, "tensor"),
            text::bytes(self.input_bytes),
            text::bytes(self.output_bytes),
        );
        let ratios = self.tensors.iter().filter_map(|row| Some((row.name, row.error?.snr_db?)));
        if let Some((name, lowest)) = ratios.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| converted > 1) {
            summary += &format!(" The lowest SNR is {lowest:.1} dB, in {name}.");
        }
        if let Some(side_file) = &self.side_file {
            summary += &format!(" Keep {side_file} beside it to convert back.");
        }
        summary
    }
}

fn warnings(args: &Args, rows: &[Row<'_>]) -> Vec<String> {
    let (to, is_mx) = (args.to.element, args.to.is_mx);
    let mut warnings = Vec::new();
    // One line for each kind of trouble, however many tensors have it.
    let mut note = |count: &dyn Fn(Errors) -> u64, what: &str| {
        let hit: Vec<_> = rows
            .iter()
            .filter_map(|row| Some((count(row.error?), row.name)))
            .filter(|hit| hit.0 > 0)
            .collect();
        let Some(&(_, worst)) = hit.iter().max() else { return };
        let values = text::counted(hit.iter().map(|hit| hit.0).sum(), "value");
        let others = text::counted(hit.len() as u64 - 1, "other tensor");
        let place = if hit.len() > 1 { format!("`{worst}` and {others}") } else { format!("`{worst}`") };
        warnings.push(format!("{values} of {place} {what}"));
    };
    note(&|error| error.overflowed, &format!("overflowed {to} and became infinite or NaN"));
    let remedy = if is_mx { "; --mx-round-up avoids this" } else { "" };
    note(&|error| error.clipped, &format!("overflowed {to} and got clipped{remedy}"));
    note(&|error| error.lost_sign, &format!("became positive, since {to} has no sign"));
    let fate = match (is_mx, to.is_integer() || to.bits() < 8) {
        (true, _) => Some("their whole MX blocks read back as NaN"),
        (false, true) => Some("NaN became 0, and infinity the end of the range"),
        (false, false) => (!to.is_real()).then_some("infinity may not have survived"),
    };
    if let Some(fate) = fate {
        note(&|error| error.non_finite, &format!("came in as NaN or infinity: {fate}"));
    }
    let all_lost =
        |error: Errors| if error.snr_db.is_some_and(|snr| snr < 0.01) { error.flushed_to_zero } else { 0 };
    note(&all_lost, "became 0, and next to nothing is left; is the scale too large?");
    let is_wide = |from: ElementType| from.is_integer() && from.bits() >= 32;
    let rounded = rows.iter().find(|row| row.converted && row.from.parse().is_ok_and(is_wide));
    if let Some(Row { name, from, .. }) = rounded.filter(|_| to == ElementType::F64) {
        warnings.push(format!(
            "{from} is scaled in f32, so codes of `{name}` beyond ±16,777,216 were rounded, which its error leaves out"
        ));
    }
    if rows.iter().all(|row| !row.converted && row.from_layout == row.layout) {
        warnings
            .push(format!("nothing was converted: the chosen tensors are {to} already, or hold no floats"));
    }
    warnings
}
