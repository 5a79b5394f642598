//! The built-in rules. `docs/findings.md` in the repository states each one.

mod calls;
mod launches;
mod lifetimes;
mod placement;
mod redundant_sync;
mod slow_habits;

use crate::report::Seen;
use crate::summary::{Devices, Kernels};
use crate::{Finding, Place, Severity, SkippedRule, TraceInfo};

/// The rules that read arguments, results or handles.
const NEED_ARGUMENTS: &[&str] = &[
    calls::FAILED_CALL,
    lifetimes::LEAK,
    lifetimes::OVER_RELEASE,
    lifetimes::BUFFER_CHURN,
    redundant_sync::BLOCKING_WRITE,
    redundant_sync::REDUNDANT_SYNC,
    placement::HOST_MEMORY_KERNEL,
    placement::DEVICE_MEMORY_MAP,
];

const NEED_CALLS: &[&str] = &[calls::DEPRECATED, slow_habits::BUILD_TIME, slow_habits::WAIT_PER_LAUNCH];
const NEED_DEVICE_TIMES: &[&str] = &[
    launches::SMALL_GLOBAL_SIZE,
    launches::WORK_GROUP_SIZE,
    launches::LOCAL_MEMORY,
    launches::PRIVATE_MEMORY,
    slow_habits::WAIT_PER_LAUNCH,
];

/// What the reported part of a trace holds.
pub(crate) struct Coverage {
    pub wall_ns: u64,
    pub has_calls: bool,
    pub has_device_times: bool,
    pub has_untimed_commands: bool,
}

#[derive(Default)]
pub(crate) struct Rules {
    calls: calls::Calls,
    lifetimes: lifetimes::Lifetimes,
    queues: redundant_sync::Queues,
    placement: placement::Placement,
    habits: slow_habits::Habits,
}

impl Rules {
    pub fn call(&mut self, seen: &Seen<'_>) {
        self.calls.call(seen);
        if !seen.failed {
            self.lifetimes.call(seen);
            self.queues.call(seen);
            self.placement.call(seen);
            self.habits.call(seen);
        }
    }

    pub fn finish(
        self,
        trace: &TraceInfo,
        kernels: &Kernels,
        devices: &Devices,
        coverage: &Coverage,
    ) -> (Vec<Finding>, Vec<SkippedRule>) {
        let mut verdict = Verdict::default();
        if !trace.has_arguments {
            NEED_ARGUMENTS
                .iter()
                .for_each(|rule| verdict.skip(rule, "the trace has no arguments or results"));
        }
        if !coverage.has_calls && coverage.has_device_times {
            NEED_CALLS.iter().for_each(|rule| verdict.skip(rule, "the trace has no calls"));
        }
        if !coverage.has_device_times && coverage.has_untimed_commands {
            NEED_DEVICE_TIMES.iter().for_each(|rule| verdict.skip(rule, "the trace has no device times"));
        }
        self.calls.finish(trace, devices, &mut verdict);
        self.lifetimes.finish(trace, &mut verdict);
        self.queues.finish(trace, &mut verdict);
        self.placement.finish(trace, devices, &mut verdict);
        self.habits.finish(coverage.wall_ns, &mut verdict);
        launches::check(trace, kernels, devices, &mut verdict);
        (verdict.findings, verdict.skipped)
    }
}

/// What the rules found, and which of them could not run.
#[derive(Default)]
struct Verdict {
    findings: Vec<Finding>,
    skipped: Vec<SkippedRule>,
}

impl Verdict {
    fn is_skipped(&self, rule: &str) -> bool {
        self.skipped.iter().any(|skipped| skipped.rule == rule)
    }

    /// Names a rule that could not run, or not on everything. The first reason stands.
    fn skip(&mut self, rule: &str, reason: impl Into<String>) {
        if !self.is_skipped(rule) {
            self.skipped.push(SkippedRule { rule: rule.into(), reason: reason.into() });
        }
    }

    fn report(&mut self, rule: &str, severity: Severity, tally: Tally, message: String, advice: &str) {
        if tally.count() > 0 {
            let (rule, advice) = (rule.into(), advice.into());
            self.findings.push(Finding { rule, severity, message, advice, ..tally.0 });
        }
    }
}

/// The occurrences of a finding that has no words yet.
struct Tally(Finding);

impl Default for Tally {
    fn default() -> Self {
        Self(Finding::new("", Severity::Advice, "", ""))
    }
}

impl Tally {
    fn add(&mut self, place: Place, time_ns: Option<u64>) {
        self.0.add(place, time_ns);
    }

    /// Adds `count` occurrences, of which `places` are the first.
    fn add_many(&mut self, count: u64, time_ns: Option<u64>, places: &[Place]) {
        self.0.count += count;
        self.add_time(time_ns);
        let kept = &mut self.0.places;
        let too_late =
            |place: &Place| kept.get(Finding::MAX_PLACES - 1).is_some_and(|last| last.end_ns <= place.end_ns);
        if !places.iter().all(too_late) {
            kept.extend(places);
            kept.sort_by_key(|place| (place.end_ns, place.process_id, place.thread_id, place.sequence_id));
            kept.truncate(Finding::MAX_PLACES);
        }
    }

    fn add_time(&mut self, time_ns: Option<u64>) {
        if let Some(time_ns) = time_ns {
            self.0.time_ns = Some(self.time_ns().saturating_add(time_ns));
        }
    }

    /// Takes over the occurrences of `other`, which keeps its memory.
    fn absorb(&mut self, other: &mut Self) {
        self.add_many(other.count(), other.0.time_ns, &other.0.places);
        other.clear();
    }

    fn clear(&mut self) {
        (self.0.count, self.0.time_ns) = (0, None);
        self.0.places.clear();
    }

    fn count(&self) -> u64 {
        self.0.count
    }

    fn time_ns(&self) -> u64 {
        self.0.time_ns.unwrap_or(0)
    }
}

/// `1 launch` or `2,000 launches`.
fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// `1234567` as `1,234,567`.
fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// Whether the tracer left out any function whose name has one of these parts.
fn excludes(trace: &TraceInfo, parts: &[&str]) -> bool {
    trace.excluded_functions.iter().any(|name| parts.iter().any(|part| name.contains(part)))
}
