//! The few lines that a report opens with.

use cl_apiinfo::{Finding, Report, Severity};

use crate::text::{self, counted, duration, percent};

/// How many findings the opening names.
const WORST: usize = 3;
const NAME_WIDTH: usize = 60;

/// Labelled lines: wall time, each device's busy share, the top kernel and call, and the worst findings.
pub fn verdict(report: &Report) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if !report.complete {
        lines.push((
            "Incomplete",
            "the trace is cut short or has lost records, so totals may be too low".into(),
        ));
    }
    lines.push(("Wall time", wall_time(report)));
    for device in &report.devices {
        let (share, busy) = (percent(device.busy_ns, report.wall_ns), duration(device.busy_ns));
        let gaps = if device.gaps_ns > 0 {
            format!(", and idle for {} between commands", duration(device.gaps_ns))
        } else {
            String::new()
        };
        lines.push(("Device busy", format!("{share}: {} ran for {busy}{gaps}", or_unnamed(&device.name))));
    }
    if report.devices.is_empty() {
        lines.push(("Device busy", "unknown: no command has device times".into()));
    }
    if let Some(kernel) = report.kernels.first() {
        let (name, total_ns) = (text::shorten(or_unnamed(&kernel.name), NAME_WIDTH), kernel.timing.total_ns);
        let (share, launches) = (percent(total_ns, kernel_ns(report)), launches(kernel.timing.calls));
        lines.push((
            "Top kernel",
            format!("{name}: {} in {launches}, {share} of kernel time", duration(total_ns)),
        ));
    }
    if let Some(function) = report.api.first() {
        let (total_ns, calls) = (function.timing.total_ns, counted(function.timing.calls, "call"));
        let share = percent(total_ns, report.api_ns);
        lines.push((
            "Top call",
            format!("{}: {} in {calls}, {share} of time in calls", function.name, duration(total_ns)),
        ));
    }
    lines.push(("Findings", worst_findings(&report.findings)));
    lines
}

fn wall_time(report: &Report) -> String {
    let mut line = format!(
        "{}, with {} on {}",
        duration(report.wall_ns),
        counted(report.calls, "call"),
        counted(report.threads, "thread")
    );
    if report.processes > 1 {
        line += &format!(" of {} processes", text::count(report.processes));
    }
    if report.start_ns > report.origin_ns {
        line += &format!(", from {} into the run", duration(report.start_ns - report.origin_ns));
    }
    line
}

/// Errors come first here, whatever they cost.
fn worst_findings(findings: &[Finding]) -> String {
    let (errors, others): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.severity == Severity::Error);
    let brief = |finding: &&Finding| match finding.time_ns.filter(|_| finding.severity != Severity::Error) {
        Some(time_ns) => format!("{} (up to {})", finding.rule, duration(time_ns)),
        None => {
            format!("{} ({} times)", finding.rule, text::count(finding.count)).replace("(1 times)", "(once)")
        }
    };
    let worst: Vec<String> = errors.iter().chain(&others).take(WORST).map(brief).collect();
    match findings.len() - worst.len() {
        _ if worst.is_empty() => "none".into(),
        0 => worst.join(", "),
        more => format!("{}, and {more} more", worst.join(", ")),
    }
}

/// The device time of all kernels.
pub fn kernel_ns(report: &Report) -> u64 {
    report.kernels.iter().fold(0, |sum, kernel| sum.saturating_add(kernel.timing.total_ns))
}

fn launches(count: u64) -> String {
    format!("{} {}", text::count(count), if count == 1 { "launch" } else { "launches" })
}

pub fn or_unnamed(name: &str) -> &str {
    if name.is_empty() { "(unnamed)" } else { name }
}
