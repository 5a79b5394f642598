//! Kernels for a terminal.

use std::collections::{BTreeSet, HashMap};
use std::io::{Result, Write};

use occupancy::{Advice, AdviceKind, AgprFile, CAVEAT, Device, Resource, Summary};

use super::{Handler, select};
use crate::table::Column::{self, Number, Text};
use crate::table::{self, Table};
use crate::text;

/// Up to this many kernels are always shown in detail.
const DETAILED: usize = 3;
/// The kernels of a table that get their advice below it.
const ADVISED: usize = 8;
const NARROWEST_NAME: usize = 16;

/// The table's columns after the kernel's name.
const FIGURES: [Column<'_>; 9] = [
    Text("Target"),
    Number("Size"),
    Number("VGPRs"),
    Number("SGPRs"),
    Number("LDS"),
    Number("Waves"),
    Number("Occupancy"),
    Text("Limited by"),
    Number("File"),
];

#[derive(Debug, Clone, Copy)]
pub struct View {
    pub top: usize,
    pub details: bool,
}

pub fn decimal(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}

pub fn percent(value: f64) -> String {
    format!("{}%", decimal(value))
}

pub fn write(out: &mut dyn Write, kernels: &[&Handler], view: View) -> Result<()> {
    let ranked = select::worst_first(kernels);
    let listed = &ranked[..ranked.len().min(view.top)];
    if view.details || kernels.len() <= DETAILED {
        listed.iter().try_for_each(|&kernel| details(out, kernel, listed))?;
    } else {
        overview(out, &ranked)?;
        table(out, listed)?;
        changes(out, listed)?;
        assumptions(out, listed)?;
    }
    if listed.len() < ranked.len() {
        let rest = text::counted((ranked.len() - listed.len()) as u64, "more kernel");
        table::paragraph(
            out,
            "",
            &format!("Not shown: {rest}. Use --all, or narrow down with --kernel and --target."),
        )?;
    }
    table::paragraph(out, "", CAVEAT)
}

/// `, from FILE` where only that tells a kernel from another in the list.
fn origin(summary: &Summary<'_>, listed: &[&Handler]) -> String {
    let is_namesake = |other: &&Handler| {
        other.kernel_name() == summary.name
            && other.target() == summary.target
            && other.source() != summary.source
    };
    let source = summary.source.filter(|_| listed.iter().any(is_namesake));
    source.map(|source| format!(", from {source}")).unwrap_or_default()
}

fn details(out: &mut dyn Write, kernel: &Handler, listed: &[&Handler]) -> Result<()> {
    let (summary, now) = (Summary::of(kernel), kernel.occupancy());
    let unit = summary.mode.unit_name();
    table::paragraph(
        out,
        "",
        &format!("{} on {}{}", summary.demangled, summary.setting(), origin(&summary, listed)),
    )?;
    let limit = summary.limited_by().map(|limiters| format!(", limited by {limiters}")).unwrap_or_default();
    if summary.groups == 0 {
        writeln!(out, "  Cannot launch{limit}.")?;
    } else {
        let (waves, slots) = (decimal(summary.waves_per_simd), decimal(summary.max_waves_per_simd));
        writeln!(
            out,
            "  {} occupancy: {waves} of {slots} waves per SIMD{limit}.",
            percent(summary.occupancy_percent)
        )?;
        let all = kernel
            .compute_unit_count()
            .map(|units| format!(", {} on the device", text::count(now.groups_on(units))));
        writeln!(
            out,
            "  {} on each {unit}{}.",
            text::counted(summary.groups, "work-group"),
            all.unwrap_or_default()
        )?;
    }
    writeln!(out)?;

    let mut table = Table::new(&[Text("Resource"), Text("Uses"), Number("Allows waves/SIMD"), Text("")]);
    for (resource, uses) in uses(kernel, &summary) {
        let allows = now.limit(resource).map(|waves| decimal(waves as f64 / kernel.simds_per_cu() as f64));
        // A resource that the device lacks has no limit to show, and yet allows no wave.
        let (mark, unbounded) =
            if summary.limiters.contains(&resource) { ("<- limits", "0") } else { ("", "no limit") };
        table.row([&resource.to_string(), &uses, allows.as_deref().unwrap_or(unbounded), mark]);
    }
    table.write(out)?;
    writeln!(out)?;
    summary.advice.iter().try_for_each(|advice| table::paragraph(out, "  - ", &advice.message))?;
    if summary.advice.is_empty() { Ok(()) } else { writeln!(out) }
}

/// The resources that apply to a kernel, each with what it uses.
fn uses(kernel: &Handler, summary: &Summary<'_>) -> Vec<(Resource, String)> {
    let with_reserved = |used: u64, stated: u64, reserved: Option<u64>| match reserved {
        // A descriptor counts in fours or eights, which is no padding.
        Some(reserved) if reserved.div_ceil(8) > stated.div_ceil(8).max(1) => {
            format!("{used} ({reserved} reserved)")
        }
        _ => used.to_string(),
    };
    let lds = match summary.dynamic_lds_bytes {
        Some(dynamic) if dynamic > 0 => format!("{} + {dynamic} dynamic bytes", summary.lds_bytes),
        _ => format!("{} bytes", summary.lds_bytes),
    };
    let waves = text::counted(kernel.waves_per_workgroup(), "wave");
    let rows = [
        (true, Resource::Vgprs, with_reserved(kernel.used_vgprs(), summary.vgprs, summary.allocated_vgprs)),
        (summary.agprs > 0, Resource::Agprs, summary.agprs.to_string()),
        (
            kernel.max_sgprs() > 0,
            Resource::Sgprs,
            with_reserved(summary.sgprs, summary.sgprs, summary.allocated_sgprs),
        ),
        (true, Resource::Lds, lds),
        (true, Resource::WorkgroupSize, format!("{} ({waves})", summary.workgroup_size)),
        (
            summary.limiters.contains(&Resource::Barriers),
            Resource::Barriers,
            "1 for each work-group".to_owned(),
        ),
    ];
    rows.into_iter().filter(|row| row.0).map(|(_, resource, uses)| (resource, uses)).collect()
}

fn overview(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    let targets: BTreeSet<_> = kernels.iter().map(|kernel| kernel.device_name()).collect();
    let count = |holds: fn(f64) -> bool| {
        kernels.iter().filter(|kernel| holds(kernel.occupancy_percent())).count() as u64
    };
    let stuck = match count(|percent| percent == 0.0) {
        0 => String::new(),
        stuck => format!(", of which {} cannot launch", text::count(stuck)),
    };
    let sentence = format!(
        "{} for {}: {} at 100%, {} below 50%{stuck}.",
        text::counted(kernels.len() as u64, "kernel"),
        targets.into_iter().collect::<Vec<_>>().join(", "),
        text::count(count(|percent| percent >= 100.0)),
        text::count(count(|percent| percent < 50.0)),
    );
    table::paragraph(out, "", &sentence)?;
    writeln!(out)
}

/// A name for a narrow place: without the return type, which every kernel shares.
fn short_name<'a>(summary: &Summary<'a>, width: usize) -> std::borrow::Cow<'a, str> {
    text::shorten(summary.demangled.strip_prefix("void ").unwrap_or(summary.demangled), width)
}

fn table(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    // Paths are too long for a column, so several files are numbered and listed below.
    let mut files = HashMap::new();
    let rows: Vec<_> = kernels
        .iter()
        .map(|&kernel| {
            let (summary, next) = (Summary::without_advice(kernel), files.len() + 1);
            (figures(&summary, *files.entry(summary.source).or_insert(next)), summary)
        })
        .collect();
    let shown = FIGURES.len() - usize::from(files.len() < 2);
    let width_of = |(index, Text(heading) | Number(heading)): (usize, &Column<'_>)| {
        2 + rows.iter().map(|(cells, _)| cells[index].len()).fold(heading.len(), usize::max)
    };
    let taken: usize = FIGURES[..shown].iter().enumerate().map(width_of).sum();
    let name_width = usize::from(table::width()).saturating_sub(taken + 2).max(NARROWEST_NAME);

    let mut table = Table::new(&[&[Text("Kernel")], &FIGURES[..shown]].concat());
    for (cells, summary) in &rows {
        table.row(
            [&*short_name(summary, name_width)].into_iter().chain(cells[..shown].iter().map(String::as_str)),
        );
    }
    table.write(out)?;
    writeln!(out)?;
    if files.len() > 1 {
        for (number, file) in BTreeSet::from_iter(files.into_iter().map(|(file, number)| (number, file))) {
            writeln!(out, "  File {number}: {}", text::terminal(file.unwrap_or("")))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn figures(summary: &Summary<'_>, file: usize) -> [String; FIGURES.len()] {
    [
        summary.target_id.to_string(),
        format!("{}{}", if summary.workgroup_size_assumed { "*" } else { "" }, summary.workgroup_size),
        summary.vgprs.to_string(),
        summary.sgprs.to_string(),
        summary.total_lds_bytes().to_string(),
        decimal(summary.waves_per_simd),
        if summary.groups == 0 { "no launch".to_owned() } else { percent(summary.occupancy_percent) },
        summary.limited_by().unwrap_or_default(),
        file.to_string(),
    ]
}

/// The advice that calls for a change.
pub fn to_act_on<'a>(summary: &'a Summary<'_>) -> impl Iterator<Item = &'a Advice> {
    summary.advice.iter().filter(|advice| match advice.kind {
        AdviceKind::Headroom | AdviceKind::Compiler | AdviceKind::Assumption => false,
        AdviceKind::Padding => advice.waves_per_simd > Some(summary.waves_per_simd),
        _ => true,
    })
}

fn changes(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    let summaries = kernels.iter().map(|&kernel| Summary::of(kernel));
    let advised: Vec<_> =
        summaries.filter(|summary| to_act_on(summary).next().is_some()).take(ADVISED).collect();
    if advised.is_empty() {
        return Ok(());
    }
    writeln!(out, "What to change (--kernel NAME or --details says more)")?;
    for summary in advised {
        let name = short_name(&summary, usize::from(table::width()).saturating_sub(24).max(20));
        table::paragraph(
            out,
            "  ",
            &format!("{name} on {}{}", summary.target_id, origin(&summary, kernels)),
        )?;
        to_act_on(&summary).try_for_each(|advice| table::paragraph(out, "    - ", &advice.message))?;
    }
    writeln!(out)
}

fn assumptions(out: &mut dyn Write, kernels: &[&Handler]) -> Result<()> {
    if kernels.iter().any(|kernel| kernel.workgroup_size_is_assumed()) {
        table::paragraph(
            out,
            "* ",
            "Assumed: the kernel's largest size, or else 256. --workgroup-size gives the real one.",
        )?;
    }
    let unknown: Vec<_> = kernels
        .iter()
        .filter(|kernel| kernel.dynamic_lds().is_none() && kernel.lds_per_work_item() == 0)
        .collect();
    if !unknown.is_empty() {
        let though = match unknown.iter().filter(|kernel| kernel.takes_dynamic_lds()).count() {
            0 => String::new(),
            taking => format!(", though it is an argument of {}", text::counted(taking as u64, "kernel")),
        };
        table::paragraph(out, "", &format!("No dynamic LDS is assumed{though}. --dynamic-lds gives it."))?;
    }
    if kernels.iter().any(|kernel| kernel.target().ends_with("-generic")) {
        table::paragraph(
            out,
            "",
            "A generic target is taken as its smallest chip. --target gives the real one.",
        )?;
    }
    Ok(())
}

pub fn targets(out: &mut dyn Write) -> Result<()> {
    let mut table = Table::new(&[
        Text("Target"),
        Number("Wave"),
        Number("Slots"),
        Number("VGPR file"),
        Number("LDS per CU"),
        Text("Also known as"),
    ]);
    for device in Device::targets() {
        let hardware = device.hardware();
        let files = if hardware.agpr_file == AgprFile::Separate { "2 x " } else { "" };
        table.row([
            device.target().to_owned(),
            hardware.wave_size.to_string(),
            hardware.wave_slots.to_string(),
            format!("{files}{}", hardware.vgpr_file),
            format!("{} KiB", hardware.lds_per_cu / 1024),
            device.aliases().collect::<Vec<_>>().join(", "),
        ]);
    }
    table.write(out)
}
