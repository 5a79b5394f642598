//! The few lines that a report opens with.

use cl_apiinfo::{Finding, Report, Severity};

use super::or_unnamed;
use crate::text::{self, counted, duration, percent};

/// How many findings the opening names.
const WORST: usize = 3;
/// How many devices get a line.
const BUSIEST: usize = 8;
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
    for device in report.devices.iter().take(BUSIEST) {
        let (share, busy) = (percent(device.busy_ns, report.wall_ns), duration(device.busy_ns));
        let gaps = if device.gaps_ns > 0 {
            format!(" and was idle for {} between commands", duration(device.gaps_ns))
        } else {
            String::new()
        };
        lines.push(("Device busy", format!("{share}: {} ran for {busy}{gaps}", or_unnamed(&device.name))));
    }
    if let Some(more @ 1..) = report.devices.len().checked_sub(BUSIEST) {
        lines.push((
            "Device busy",
            format!("and {}, in the JSON and CSV", counted(more as u64, "more device")),
        ));
    }
    if report.devices.is_empty() {
        lines.push(("Device busy", "unknown: no command has device times".into()));
    }
    if let Some(kernel) = report.kernels.first() {
        let (name, total_ns) = (text::shorten(or_unnamed(&kernel.name), NAME_WIDTH), kernel.timing.total_ns);
        let (share, launches) = (percent(total_ns, report.kernel_ns()), launches(kernel.timing.calls));
        lines.push((
            "Top kernel",
            format!("{name}: {} in {launches}, {share} of kernel time", duration(total_ns)),
        ));
    }
    if let Some(function) = report.api.first() {
        let (total_ns, calls) = (function.timing.total_ns, counted(function.timing.calls, "call"));
        let share = percent(total_ns, report.api_ns.unwrap_or(0));
        lines.push((
            "Top call",
            format!("{}: {} in {calls}, {share} of time in calls", function.name, duration(total_ns)),
        ));
    }
    lines.push(("Findings", worst_findings(&report.findings)));
    lines
}

fn wall_time(report: &Report) -> String {
    if report.api_ns.is_none() {
        return format!("{}; the trace has no calls", duration(report.wall_ns));
    }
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

/// The worst rules, each with all its findings. Errors come first here, whatever they cost.
fn worst_findings(findings: &[Finding]) -> String {
    let is_error = |finding: &&Finding| finding.severity == Severity::Error;
    let mut rules: Vec<&str> = Vec::new();
    for finding in findings.iter().filter(is_error).chain(findings) {
        if !rules.contains(&finding.rule.as_str()) {
            rules.push(&finding.rule);
        }
    }
    let brief = |rule: &&str| {
        let of_rule = || findings.iter().filter(|finding| finding.rule == *rule);
        let count = of_rule().fold(0, |sum: u64, finding| sum.saturating_add(finding.count));
        match of_rule().filter_map(|finding| finding.time_ns).reduce(u64::saturating_add) {
            Some(time_ns) => format!("{rule} ({})", duration(time_ns)),
            None if count == 1 => format!("{rule} (once)"),
            None => format!("{rule} ({} times)", text::count(count)),
        }
    };
    let worst: Vec<String> = rules.iter().take(WORST).map(brief).collect();
    let lead = if rules.len() > worst.len() { ", led by" } else { ":" };
    if worst.is_empty() { "none".into() } else { format!("{}{lead} {}", findings.len(), worst.join(", ")) }
}

fn launches(count: u64) -> String {
    format!("{} {}", text::count(count), if count == 1 { "launch" } else { "launches" })
}
