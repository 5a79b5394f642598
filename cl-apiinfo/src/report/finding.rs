//! Findings, and the trait for a rule of one's own.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::{Handle, ICLAPIInfoDataHandler, TraceInfo};

/// A check that runs beside the built-in ones. Add it with [`Analysis::rule`](crate::Analysis::rule).
pub trait Rule {
    /// Sees a call within the report's window, and where it stands in the trace.
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler, place: Place);

    /// Sees a call outside the window, for a rule that follows objects from their creation.
    fn call_outside_window(&mut self, _call: &dyn ICLAPIInfoDataHandler) {}

    /// Gives the findings, after the last call. All are reported, so leave out one that has no occurrence.
    fn finish(&mut self, trace: &TraceInfo) -> Vec<Finding>;
}

/// Something to fix, with its repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// The first calls concerned, at present 50 at most.
    pub places: Vec<Place>,
}

impl Finding {
    /// How many places a finding lists.
    pub(crate) const MAX_PLACES: usize = 50;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub handle: Option<Handle>,
    /// False for a command whose call the trace lacks. Its thread and numbers then mean nothing, and
    /// serialize as null.
    pub is_host_call: bool,
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let of_call = |number: Option<u64>| number.filter(|_| self.is_host_call);
        let mut place = serializer.serialize_struct("Place", 7)?;
        place.serialize_field("process_id", &self.process_id)?;
        place.serialize_field("thread_id", &of_call(Some(self.thread_id)))?;
        place.serialize_field("sequence_id", &of_call(Some(self.sequence_id)))?;
        place.serialize_field("display_id", &of_call(self.display_id))?;
        place.serialize_field("start_ns", &self.start_ns)?;
        place.serialize_field("end_ns", &self.end_ns)?;
        place.serialize_field("handle", &self.handle)?;
        place.end()
    }
}

/// A rule that could not run, so that its silence says nothing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SkippedRule {
    /// The rule's name.
    pub rule: String,
    /// What the trace lacks.
    pub reason: String,
}
