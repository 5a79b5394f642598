//! Kernels for a terminal.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use occupancy::{Advice, AdviceKind, AgprFile, CAVEAT, Device, Model, Resource, Summary};

use super::{Handler, select};
use crate::table::Column::{Number, Text};
use crate::table::{self, Table};
use crate::text;

/// Up to this many kernels are always shown in detail.
const DETAILED: usize = 3;
/// The kernels of a table that get their advice below it.
const ADVISED: usize = 8;
/// What a row of the table takes besides the kernel's name.
const FIGURES_WIDTH: usize = 76;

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
        listed.iter().try_for_each(|&kernel| details(out, kernel))?;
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

fn details(out: &mut dyn Write, kernel: &Handler) -> Result<()> {
    let (summary, now) = (Summary::of(kernel), kernel.occupancy());
    let unit = summary.mode.unit_name();
    table::paragraph(out, "", &format!("{} on {}", summary.demangled, setting(kernel, &summary)))?;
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
        let mark = if summary.limiters.contains(&resource) { "<- limits" } else { "" };
        table.row([&resource.to_string(), &uses, allows.as_deref().unwrap_or("no limit"), mark]);
    }
    table.write(out)?;
    writeln!(out)?;
    summary.advice.iter().try_for_each(|advice| table::paragraph(out, "  - ", &advice.message))?;
    if summary.advice.is_empty() { Ok(()) } else { writeln!(out) }
}

/// `MI300X (gfx942), wave64`.
fn setting(kernel: &Handler, summary: &Summary<'_>) -> String {
    let (name, id) = (kernel.device_name(), &summary.target_id);
    let mut parts = vec![if name == summary.target { id.to_string() } else { format!("{name} ({id})") }];
    parts.push(format!("wave{}", summary.wave_size));
    if kernel.device().hardware().has_wgp {
        parts.push(format!("{} mode", summary.mode.unit_name()));
    }
    match summary.model {
        Model::Llvm22 => parts.push("LLVM 22's model".to_owned()),
        Model::Rcp => parts.push("RCP's model".to_owned()),
        _ => {}
    }
    parts.join(", ")
}

/// The resources that apply to a kernel, each with what it uses.
fn uses(kernel: &Handler, summary: &Summary<'_>) -> Vec<(Resource, String)> {
    let with_reserved = |used: u64, stated: u64, reserved: Option<u64>| match reserved {
        Some(reserved) if reserved > stated => format!("{used} ({reserved} reserved)"),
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
    let several_files = kernels.iter().any(|kernel| kernel.source() != kernels[0].source());
    let figures = ["Size", "VGPRs", "SGPRs", "LDS", "Waves", "Occupancy"].map(Number);
    let last = [Text("Limited by")].into_iter().chain(several_files.then_some(Text("File")));
    let mut table = Table::new(
        &[Text("Kernel"), Text("Target")].into_iter().chain(figures).chain(last).collect::<Vec<_>>(),
    );
    let width =
        usize::from(table::width()).saturating_sub(FIGURES_WIDTH + 22 * usize::from(several_files)).max(20);
    for &kernel in kernels {
        let summary = Summary::without_advice(kernel);
        let cells = [
            short_name(&summary, width).into_owned(),
            summary.target_id.to_string(),
            format!("{}{}", if summary.workgroup_size_assumed { "*" } else { "" }, summary.workgroup_size),
            summary.vgprs.to_string(),
            summary.sgprs.to_string(),
            summary.lds_bytes.saturating_add(summary.dynamic_lds_bytes.unwrap_or(0)).to_string(),
            decimal(summary.waves_per_simd),
            if summary.groups == 0 { "no launch".to_owned() } else { percent(summary.occupancy_percent) },
            summary.limited_by().unwrap_or_default(),
        ];
        let file = several_files.then(|| file_name(summary.source.unwrap_or("")));
        table.row(cells.into_iter().chain(file));
    }
    table.write(out)?;
    writeln!(out)
}

/// The end of a path, which is what tells files apart.
fn file_name(path: &str) -> String {
    const WIDTH: usize = 20;
    match path.chars().count().checked_sub(WIDTH) {
        Some(extra @ 1..) => ['…'].into_iter().chain(path.chars().skip(extra + 1)).collect(),
        _ => path.to_owned(),
    }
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
        table::paragraph(out, "  ", &format!("{name} on {}", summary.target_id))?;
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
