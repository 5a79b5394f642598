//! The HTML page, the exports and the comparison. `integration-tests/browser` drives the page itself.

mod diff;
mod engine;
mod export;
mod page;
mod scratch;
#[path = "../support/mod.rs"]
mod support;

use std::ffi::OsStr;

use serde_json::Value;

const OVERLAP: &str = "integration-tests/fixtures/views/overlap.atp";

/// An input of each kind: OpenCL, rocprofv3, DLA and compiled kernels.
const SAMPLES: [&str; 4] = [
    "samples/heat.clcap",
    "samples/rocprofv3/synthetic_kernel_trace.csv",
    "samples/dla/cudla-synthetic.csv",
    "samples/kernels-gfx942.hsaco",
];

fn report(input: &dyn AsRef<OsStr>) -> Value {
    support::run(&[&"report", input, &"--format", &"json"]).json()
}

#[track_caller]
fn assert_same_summaries(original: &Value, copy: &Value) {
    for key in ["complete", "wall_ns", "busy_ns", "api", "kernels", "transfers", "markers", "findings"] {
        assert!(!original[key].is_null(), "no {key}");
        assert_eq!(original[key], copy[key], "{key}");
    }
}
