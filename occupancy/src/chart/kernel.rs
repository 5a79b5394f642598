//! Everything that a page says about one kernel.

use std::fmt::{Display, Formatter, Result};

use super::{Escaped, panel};
use crate::{AdviceKind, AgprFile, IOccupancyInfoDataHandler, Summary, words};

/// A unit with more wave slots than this is not drawn slot by slot.
const MAX_DRAWN_SLOTS: u64 = 160;

/// The device, the mode and the source.
pub(super) fn setting(summary: &Summary<'_>) -> String {
    summary.source.iter().fold(summary.setting(), |setting, source| format!("{setting}, from {source}"))
}

pub(super) fn write<H: IOccupancyInfoDataHandler + ?Sized>(out: &mut Formatter<'_>, kernel: &H) -> Result {
    let summary = Summary::of(kernel);
    verdict(out, kernel, &summary)?;
    panel::all(out, kernel)?;
    write!(out, r#"<ul class="advice">"#)?;
    for advice in &summary.advice {
        let class = match advice.kind {
            AdviceKind::Gain | AdviceKind::WorkgroupSize => "gain",
            AdviceKind::Headroom | AdviceKind::Compiler | AdviceKind::Assumption => "note",
            AdviceKind::Padding if advice.waves_per_simd == Some(summary.waves_per_simd) => "note",
            _ => "limit",
        };
        write!(out, r#"<li class="{class}">{}</li>"#, Escaped(&advice.message))?;
    }
    write!(out, r#"</ul><div class="figures">"#)?;
    device_table(out, kernel)?;
    kernel_table(out, kernel, &summary)?;
    result_table(out, kernel, &summary)?;
    write!(out, "</div>")
}

fn verdict<H: IOccupancyInfoDataHandler + ?Sized>(
    out: &mut Formatter<'_>,
    kernel: &H,
    summary: &Summary<'_>,
) -> Result {
    let (now, unit) = (kernel.occupancy(), summary.mode.unit_name());
    let headline = match (&summary.cannot_launch, summary.limited_by()) {
        (Some(_), _) => "<em>Cannot launch</em>".to_owned(),
        (None, Some(limiters)) => format!("Limited by <em>{limiters}</em>"),
        (None, None) => "Every wave slot is filled".to_owned(),
    };
    let detail =
        summary.cannot_launch.as_ref().map(|reason| format!("Because {reason}")).unwrap_or_else(|| {
            let [waves, slots] = [summary.waves_per_simd, summary.max_waves_per_simd].map(words::decimal);
            let groups = words::count(summary.groups, "work-group");
            format!(
                "{waves} of {slots} waves per SIMD: {groups} of {} on each {unit}",
                summary.workgroup_size
            )
        });
    let percent = words::decimal(summary.occupancy_percent);
    write!(
        out,
        r#"<div class="verdict"><strong>{percent}%</strong><div><h2>{headline}</h2><p>{detail}</p></div>"#
    )?;
    if now.max_waves() <= MAX_DRAWN_SLOTS {
        let (simds, group) =
            (kernel.simds_per_cu().clamp(1, MAX_DRAWN_SLOTS), kernel.waves_per_workgroup().max(1));
        let (width, height) = (now.max_waves().div_ceil(simds) * 13, simds * 13);
        write!(out, r#"<figure><svg width="{width}" height="{height}" aria-hidden="true">"#)?;
        for slot in 0..now.max_waves() {
            // Neighbouring work-groups alternate in shade.
            let class =
                if slot < now.waves() { ["even", "odd"][(slot / group % 2) as usize] } else { "empty" };
            let (x, y) = (slot / simds * 13, slot % simds * 13);
            write!(out, r#"<rect class="{class}" x="{x}" y="{y}" width="11" height="11" rx="2"/>"#)?;
        }
        write!(out, "</svg><figcaption>wave slots of a {unit}</figcaption></figure>")?;
    }
    write!(out, "</div>")
}

/// A table of variable, value and limit.
fn table(out: &mut Formatter<'_>, headings: [&str; 3], rows: &[Option<(&str, String, String)>]) -> Result {
    let [name, value, limit] = headings;
    write!(out, "<table><thead><tr><th>{name}<th>{value}<th>{limit}<tbody>")?;
    for (name, value, limit) in rows.iter().flatten() {
        let span = if limit.is_empty() && value.len() > 8 { r#" colspan="2""# } else { "" };
        write!(out, r#"<tr><th scope="row">{name}<td{span}>{}"#, Escaped(value))?;
        if span.is_empty() {
            write!(out, "<td>{limit}")?;
        }
    }
    write!(out, "</table>")
}

fn row(name: &str, value: impl Display, limit: impl Display) -> Option<(&str, String, String)> {
    Some((name, value.to_string(), limit.to_string()))
}

fn or_unknown(value: Option<u64>) -> String {
    value.map_or_else(|| "unknown".to_owned(), |value| value.to_string())
}

fn device_table<H: IOccupancyInfoDataHandler + ?Sized>(out: &mut Formatter<'_>, kernel: &H) -> Result {
    let unit = kernel.occupancy().mode().unit_name();
    let names = ["SIMDs", "Wave slots", "Most work-groups"].map(|name| format!("{name} per {unit}"));
    let rows = [
        row("Name", kernel.device_name(), ""),
        row("Compute units", or_unknown(kernel.compute_unit_count()), ""),
        row(&names[0], kernel.simds_per_cu(), ""),
        row(&names[1], kernel.max_waves_per_cu(), ""),
        row(&names[2], kernel.max_workgroups_per_cu(), ""),
        row("Wave size", kernel.wavefront_size(), ""),
    ];
    table(out, ["Device", "Value", ""], &rows)
}

fn kernel_table<H: IOccupancyInfoDataHandler + ?Sized>(
    out: &mut Formatter<'_>,
    kernel: &H,
    summary: &Summary<'_>,
) -> Result {
    let has_agprs = kernel.device().hardware().agpr_file != AgprFile::None;
    let most_work = kernel.max_global_work_size().map(|size| size.to_string()).unwrap_or_default();
    let rows = [
        row("VGPRs", kernel.used_vgprs(), kernel.max_vgprs()),
        row("AGPRs", kernel.used_agprs(), kernel.max_vgprs()).filter(|_| has_agprs),
        row("SGPRs", kernel.used_sgprs(), kernel.max_sgprs()),
        kernel.allocated_vgprs().and_then(|count| row("VGPRs in the descriptor", count, "")),
        kernel.allocated_sgprs().and_then(|count| row("SGPRs in the descriptor", count, "")),
        row("Static LDS, bytes", kernel.used_lds(), kernel.max_lds()),
        row("Dynamic LDS, bytes", or_unknown(summary.dynamic_lds_bytes), ""),
        kernel.scratch_bytes().and_then(|bytes| row("Scratch, bytes", bytes, "")),
        row("Work-group size", kernel.workgroup_size(), kernel.max_workgroup_size()),
        row("Waves per work-group", kernel.waves_per_workgroup(), kernel.max_waves_per_workgroup()),
        row("Global work size", or_unknown(kernel.global_work_size()), most_work),
    ];
    table(out, ["Kernel", "Value", "Limit"], &rows)
}

fn result_table<H: IOccupancyInfoDataHandler + ?Sized>(
    out: &mut Formatter<'_>,
    kernel: &H,
    summary: &Summary<'_>,
) -> Result {
    let slots = kernel.max_waves_per_cu();
    let rows = [
        row("Allowed by VGPRs", kernel.waves_limit_by_vgpr(), slots),
        row("Allowed by SGPRs", kernel.waves_limit_by_sgpr(), slots).filter(|_| kernel.max_sgprs() > 0),
        row("Allowed by LDS", kernel.waves_limit_by_lds(), slots),
        row("Allowed by work-group size", kernel.waves_limit_by_workgroup(), slots),
        row("Resident", kernel.occupancy().waves(), slots),
        row("Limited by", summary.limited_by().as_deref().unwrap_or("nothing"), ""),
        row("Occupancy", format_args!("{}%", words::decimal(summary.occupancy_percent)), ""),
    ];
    table(out, [&format!("Waves per {}", summary.mode.unit_name()), "Value", "Limit"], &rows)
}
