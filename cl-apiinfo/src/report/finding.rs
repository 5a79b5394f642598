//! Findings, and the trait for a rule of one's own.

use std::fmt;

use serde::Serialize;

use crate::{Handle, ICLAPIInfoDataHandler, TraceInfo};

/// A check that runs beside the built-in ones. Add it with [`Analysis::rule`](crate::Analysis::rule).
pub trait Rule {
    /// Sees a call within the report's window, and where it stands in the trace.
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler, place: Place);

    /// Sees a call outside the window, for a rule that follows objects from their creation.
    fn call_outside_window(&mut self, _call: &dyn ICLAPIInfoDataHandler) {}

    /// Gives the findings, after the last call.
    fn finish(&mut self, trace: &TraceInfo) -> Vec<Finding>;
}

/// Something to fix, with its repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name, such as `leak`.
    pub rule: String,
    /// How serious it is.
    pub severity: Severity,
    /// The number of objects or calls concerned.
    pub count: u64,
    /// The most time that a fix could save, if the trace can tell.
    pub time_ns: Option<u64>,
    /// What happened.
    pub message: String,
    /// What to do.
    pub advice: String,
    /// The first calls concerned, at most [`MAX_PLACES`](Self::MAX_PLACES).
    pub places: Vec<Place>,
}

impl Finding {
    /// How many places a finding lists.
    pub const MAX_PLACES: usize = 50;

    /// A finding with no occurrences yet.
    pub fn new(
        rule: impl Into<String>,
        severity: Severity,
        message: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        let (rule, message, advice) = (rule.into(), message.into(), advice.into());
        Self { rule, severity, count: 0, time_ns: None, message, advice, places: Vec::new() }
    }

    /// Counts one occurrence, and the time that it cost if that is known.
    pub fn add(&mut self, place: Place, time_ns: Option<u64>) {
        self.count += 1;
        if let Some(time_ns) = time_ns {
            self.time_ns = Some(self.time_ns.unwrap_or(0).saturating_add(time_ns));
        }
        if self.places.len() < Self::MAX_PLACES {
            self.places.push(place);
        }
    }
}

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// A call failed.
    Error,
    /// The program misuses OpenCL, or may.
    Warning,
    /// The program is right, and could be faster or more portable.
    Advice,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Advice => "advice",
        })
    }
}

/// A call's place in its trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The process.
    pub process_id: u32,
    /// The thread.
    pub thread_id: u64,
    /// The position among the thread's calls, from 0.
    pub sequence_id: u64,
    /// AMD's call index, which does not count calls of `clGetEventInfo`.
    pub display_id: Option<u64>,
    /// When the call began.
    pub start_ns: u64,
    /// When it returned.
    pub end_ns: u64,
    /// The object concerned, in a finding about objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<Handle>,
}

/// A rule that could not run, so that its silence says nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkippedRule {
    /// The rule's name.
    pub rule: String,
    /// What the trace lacks.
    pub reason: String,
}
