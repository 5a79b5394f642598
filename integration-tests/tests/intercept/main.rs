//! The Intercept Layer's traces, through the library and the command.

mod joining;
mod recorded;
mod saved;
#[path = "../support/mod.rs"]
mod support;
mod versions;

use std::io::Cursor;
use std::ops::ControlFlow;
use std::path::PathBuf;

use cl_apiinfo::{CLAPIInfo, ICLAPIInfoDataHandler, Report, Source, TraceInfo, intercept};

/// The recordings of runs that ended.
const RUNS: [&str; 9] = [
    "calls-device",
    "calls-only",
    "device-only",
    "flow",
    "per-kernel",
    "stages",
    "stages-per-kernel",
    "verbose",
    "verbose-hash",
];

fn trace_path(run: &str) -> PathBuf {
    integration_tests::repo("integration-tests/fixtures/intercept").join(run).join("clintercept_trace.json")
}

fn trace(run: &str) -> String {
    std::fs::read_to_string(trace_path(run)).unwrap()
}

fn report(bytes: impl AsRef<[u8]>) -> cl_apiinfo::Result<Report> {
    Report::of(&mut intercept::read(Cursor::new(bytes))?)
}

fn records(text: &str) -> (Vec<CLAPIInfo<'static>>, TraceInfo) {
    let mut records = Vec::new();
    let mut keep = |call: &dyn ICLAPIInfoDataHandler| {
        records.push(CLAPIInfo::from_handler(call).into_owned());
        ControlFlow::Continue(())
    };
    let info = intercept::read(Cursor::new(text)).unwrap().read(&mut keep).unwrap();
    (records, info)
}

/// A synthetic span of one microsecond, as the layer writes it.
fn span(tid: &str, name: &str, ts: usize, id: Option<usize>) -> String {
    let args = id.map_or(String::new(), |id| format!(r#","args":{{"id":{id}}}"#));
    format!(
        "{{\"ph\":\"X\",\"pid\":9,\"tid\":{tid},\"name\":\"{name}\",\"ts\":{ts}.000,\"dur\":1.000{args}}},\n"
    )
}

fn queue(tid: &str, title: &str) -> String {
    format!(
        "{{\"ph\":\"M\", \"name\":\"thread_name\", \"pid\":9, \"tid\":{tid}, \"args\":{{\"name\":\"{title}\"}}}},\n"
    )
}

fn whole(events: &[String]) -> String {
    format!("[\n{}{{\"ph\":\"M\",\"name\":\"clintercept_eof\",\"pid\":9,\"tid\":0}}\n]\n", events.concat())
}
