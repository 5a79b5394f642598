//! The report's first sentences: the largest part of the time, and what to do about it.

use std::cmp::Reverse;

use crate::summary::Splits;
use crate::wording::{counted, duration, percent};
use crate::{Finding, MainLoop, Priority, Report, Severity, TimePart, TimeSplit};

const HOST_LIMITS_LOOP: &str = "The host is busy enqueuing and hardly ever waits, so faster kernels alone will gain \
                                little: fewer launches would help.";

pub(super) fn write(report: &Report, splits: &Splits) -> String {
    let mut sentences = Vec::from_iter(report.findings.first().and_then(on_error));
    if report.wall_ns == 0 {
        sentences.push("The trace covers no time.".into());
        return sentences.join(" ");
    }
    let (part, time_ns) = report.time.largest();
    let is_estimate =
        report.estimated_commands > 0 && !matches!(part, TimePart::StartUp | TimePart::Building);
    let about = if is_estimate { "an estimated " } else { "" };
    let share =
        format!("{about}{} of the wall time ({})", percent(time_ns, report.wall_ns), duration(time_ns));
    // Without device times, the trace cannot say that the device was idle.
    let idle = if report.untimed_commands == 0 { ", with the device idle," } else { "" };
    let mut sentence = match part {
        TimePart::StartUp => format!("Start-up takes {share}"),
        TimePart::Building => format!("Building kernels takes {share}"),
        TimePart::Device => format!("Device work takes {share}"),
        TimePart::Queued => format!("Commands are queued but not started for {share}"),
        TimePart::Untimed => format!("The host waits for untimed commands for {share}"),
        TimePart::Calls => format!("The host is in OpenCL calls{idle} for {share}"),
        TimePart::Host => format!("The host is outside OpenCL{idle} for {share}"),
    };
    sentence += &explanation(report, part, splits.start_up_host_ns);
    sentences.push(sentence);
    sentences.extend(on_next_parts(report, part));
    sentences.extend(report.main_loop.as_ref().map(|main_loop| on_loop(report, main_loop, part, splits)));
    if splits.host_limits_loop && report.main_loop.is_some() {
        sentences.push(HOST_LIMITS_LOOP.into());
    }
    sentences.extend(on_recording(report));
    sentences.join(" ")
}

fn on_error(finding: &Finding) -> Option<String> {
    let row = finding.rows.first().filter(|_| finding.rule != "crash").map(|row| &row.message);
    let leads = finding.severity == Severity::Error && finding.priority == Priority::Fix;
    leads.then(|| format!("{}.", row.unwrap_or(&finding.message).trim_end_matches('.')))
}

/// Names further parts, until together with the largest they make up most of the wall time.
fn on_next_parts(report: &Report, largest: TimePart) -> Option<String> {
    let mut others = Vec::from_iter(report.time.parts().filter(|&(part, _)| part != largest));
    others.sort_by_key(|&(_, time_ns)| Reverse(time_ns));
    let mut unnamed_ns: u64 = others.iter().map(|&(_, time_ns)| time_ns).sum();
    let mut named = Vec::new();
    for (part, time_ns) in others {
        if unnamed_ns <= report.wall_ns / 2 {
            break;
        }
        unnamed_ns -= time_ns;
        named.push(format!("\"{part}\" with {}", percent(time_ns, report.wall_ns)));
    }
    let verb = if named.len() == 1 { "is" } else { "are" };
    (!named.is_empty()).then(|| format!("Next {verb} {}.", named.join(" and ")))
}

/// The end of the sentence about the largest part.
fn explanation(report: &Report, part: TimePart, start_up_host_ns: u64) -> String {
    match part {
        TimePart::StartUp if start_up_host_ns > report.time.start_up_ns / 2 => {
            ", mostly outside OpenCL: use a CPU profiler to see why.".into()
        }
        TimePart::StartUp => ", mostly in the calls that set up OpenCL.".into(),
        TimePart::Building => {
            ". If this was a first run, record a second one to see what a cache saves.".into()
        }
        TimePart::Device => top_device_work(report).map_or(".".into(), |work| format!(", and {work}.")),
        TimePart::Queued => ". That is the driver's delay in starting them: send fewer and larger commands, \
                             and flush the queue before other work."
            .into(),
        TimePart::Untimed => ". Without their device times, the trace cannot say which ones are slow.".into(),
        TimePart::Calls => ". The table of calls shows which.".into(),
        TimePart::Host => ": use a CPU profiler to see why.".into(),
    }
}

/// The kernel, type of transfer or command buffer with the most device time, and its share.
fn top_device_work(report: &Report) -> Option<String> {
    let kernel = report.kernels.first().map(|row| (row.timing.total_ns, format!("kernel {}", row.name)));
    let transfer = report.transfers.first().map(|row| (row.timing.total_ns, row.command.to_string()));
    let replays =
        report.command_buffers.first().map(|row| (row.timing.total_ns, "one command buffer".into()));
    let (time_ns, name) = [kernel, transfer, replays].into_iter().flatten().max()?;
    Some(format!("{} of all device time is in {name}", percent(time_ns, report.device_ns?)))
}

fn on_loop(report: &Report, main_loop: &MainLoop, named: TimePart, splits: &Splits) -> String {
    let steady = without_building(main_loop.time);
    let iterations = counted(main_loop.iterations, "iteration");
    let opening = format!("The loop runs {iterations} of {}", duration(main_loop.iteration_ns));
    let about = if report.estimated_commands > 0 { "an estimated " } else { "" };
    let share = |time_ns| format!("{about}{}", percent(time_ns, steady.wall_ns));
    if steady.device_ns >= steady.wall_ns / 2 {
        let work = top_device_work(report).filter(|_| named != TimePart::Device);
        let work = work.map_or(String::new(), |work| format!(", and {work}"));
        let busy = if splits.busy_time_is_too_high { "most".into() } else { share(steady.device_ns) };
        return format!("{opening} and is bound by the device, which is busy for {busy} of it{work}.");
    }
    let idle = share(steady.wall_ns - steady.device_ns);
    let cause = match (TimeSplit { device_ns: 0, ..steady }).largest() {
        (TimePart::Untimed, time_ns) => {
            return format!("{opening}, and waits for untimed commands for {} of it.", share(time_ns));
        }
        _ if report.busy_ns.is_none() => return format!("{opening}."),
        (TimePart::Queued, _) => "commands are queued but not started",
        (TimePart::Calls, _) => "the host is in OpenCL calls",
        _ => "the host is outside OpenCL",
    };
    format!("{opening} and leaves the device idle for {idle} of it, above all while {cause}.")
}

fn without_building(split: TimeSplit) -> TimeSplit {
    TimeSplit { wall_ns: split.wall_ns - split.building_ns, building_ns: 0, ..split }
}

/// Warns if the device is idle for over a third of the time, and the recorder's own cost is enough to explain that.
fn on_recording(report: &Report) -> Option<String> {
    let split = without_building(report.main_loop.as_ref().map_or(report.time, |main_loop| main_loop.time));
    let idle_ns = split.queued_ns + split.calls_ns + split.host_ns;
    let cost_ns =
        report.recording_ns.filter(|&cost_ns| idle_ns > split.device_ns / 2 && cost_ns >= idle_ns / 3)?;
    let timed_all = report.trace.recording.as_ref().is_none_or(|cost| cost.timing == "all");
    Some(format!(
        "Recording itself cost about {}, so the device may be much less idle without it{}.",
        duration(cost_ns),
        if timed_all { ": record with --timing auto" } else { "" }
    ))
}
