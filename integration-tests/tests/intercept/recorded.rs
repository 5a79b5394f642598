//! Real recordings, against the layer's own report of the same run.

use std::collections::BTreeMap;

use cl_apiinfo::{ICLAPIInfoDataHandler, ICLEnqueueApiInfoDataHandler};
use serde_json::Value;

use crate::support::run;
use crate::{RUNS, records, trace, trace_path};

/// Calls, and the total, least and most nanoseconds, by name.
type Rows = BTreeMap<String, [u64; 4]>;

fn add(rows: &mut Rows, name: &str, [calls, total, min, max]: [u64; 4]) {
    let row = rows.entry(name.to_owned()).or_insert([0, 0, u64::MAX, 0]);
    *row = [row[0] + calls, row[1] + total, row[2].min(min), row[3].max(max)];
}

/// The total and the rows of one table of `clintercept_report.txt`, with tags and sizes taken off the names.
fn their_table(name: &str, heading: &str) -> (u64, Rows) {
    let text = std::fs::read_to_string(trace_path(name).with_file_name("clintercept_report.txt")).unwrap();
    let mut parts = text.split_once(heading).unwrap().1.split("\n\n").skip(1);
    let total = parts.next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    let mut rows = Rows::new();
    for line in parts.next().unwrap().lines().skip(1) {
        let cells: Vec<&str> = line.rsplitn(7, ',').map(str::trim).collect();
        let name = if cells[6].starts_with('(') {
            cells[6]
        } else {
            cells[6].split(['(', ' ', '$']).next().unwrap()
        };
        add(&mut rows, name, [5, 4, 1, 0].map(|column| cells[column].parse().unwrap()));
    }
    (total, rows)
}

fn our_rows(report: &Value, tables: &[&str]) -> Rows {
    let mut rows = Rows::new();
    for row in tables.iter().flat_map(|table| report[table].as_array().unwrap()) {
        let name = match row["command"].as_str() {
            Some("CL_COMMAND_READ_BUFFER") => "clEnqueueReadBuffer",
            Some("CL_COMMAND_WRITE_BUFFER") => "clEnqueueWriteBuffer",
            Some("CL_COMMAND_FILL_BUFFER") => "clEnqueueFillBuffer",
            _ => row["name"].as_str().unwrap(),
        };
        add(&mut rows, name, ["calls", "total_ns", "min_ns", "max_ns"].map(|key| row[key].as_u64().unwrap()));
    }
    rows
}

fn json(name: &str) -> Value {
    run(&[&"report", &trace_path(name), &"--format=json"]).json()
}

#[test]
fn host_times_equal_the_layers_report() {
    for name in RUNS.into_iter().filter(|name| !["device-only", "stages-per-kernel"].contains(name)) {
        let (total, expected) = their_table(name, "Host Performance");
        let report = json(name);
        assert_eq!(our_rows(&report, &["api", "markers"]), expected, "{name}");
        let overhead: u64 = our_rows(&report, &["markers"]).values().map(|row| row[1]).sum();
        assert_eq!(report["api_ns"].as_u64().unwrap() + overhead, total, "{name}");
        assert!(our_rows(&report, &["api"]).keys().all(|name| name.starts_with("cl")));
    }
}

#[test]
fn device_times_equal_the_layers_report() {
    for name in RUNS.into_iter().filter(|name| *name != "calls-only") {
        let (total, mut expected) = their_table(name, "Device Performance");
        let report = json(name);
        assert_eq!(report["device_ns"], total, "{name}");
        // An unmap is neither a kernel nor a transfer.
        expected.remove("clEnqueueUnmapMemObject").unwrap();
        assert_eq!(our_rows(&report, &["kernels", "transfers"]), expected, "{name}");
        assert_eq!(
            (&report["complete"], &report["kernels"][0]["device"]),
            (&true.into(), &"pthread-haswell-AMD EPYC".into())
        );
    }
}

#[test]
fn each_command_joins_its_call_on_its_queue() {
    for name in ["calls-device", "flow", "stages", "verbose", "verbose-hash", "killed"] {
        let (records, _) = records(&trace(name));
        let enqueues: Vec<&dyn ICLEnqueueApiInfoDataHandler> =
            records.iter().filter_map(|call| call.as_enqueue()).collect();
        assert!(enqueues.len() == 16 && enqueues.iter().all(|call| call.is_host_call()), "{name}");
        let untimed = enqueues.iter().filter(|call| call.running_ns().is_none()).map(|call| call.name());
        assert_eq!(
            untimed.collect::<Vec<_>>(),
            ["clEnqueueMarkerWithWaitList", "clEnqueueMapBuffer"],
            "{name}"
        );
        assert_eq!(enqueues.iter().filter(|call| call.is_blocking()).count(), 4);
        for launch in records.iter().filter_map(|call| call.as_kernel()) {
            assert_eq!(
                launch.queue_id(),
                Some(if launch.kernel_name() == "scale" { 1 } else { 2 }),
                "{name}"
            );
            assert_eq!(launch.submitted_ns().is_some(), name == "stages");
        }
    }
}

#[test]
fn a_killed_run_is_reported_and_marked() {
    let outcome = run(&[&"report", &trace_path("killed"), &"--format=json"]);
    assert_eq!(
        (&outcome.json()["complete"], &outcome.json()["devices"][0]["commands"]),
        (&false.into(), &14.into())
    );
    assert!(outcome.stderr.contains("the run was killed"), "{}", outcome.stderr);
}

#[test]
fn what_the_trace_lacks_is_unknown_and_its_rules_are_named() {
    let skipped = |report: &Value, rule: &str| {
        report["skipped_rules"].as_array().unwrap().iter().any(|skipped| skipped["rule"] == rule)
    };
    let plain = json("calls-device");
    assert!(
        ["failed-call", "leak", "redundant-sync", "blocking-write"].iter().all(|rule| skipped(&plain, rule))
    );
    assert!(plain["transfers"][0]["bytes"].is_null() && plain["kernels"][0]["queue_delay"].is_null());
    assert_eq!(json("verbose")["transfers"][0]["bytes"], 3 * 262_144);
    assert!(json("stages")["kernels"][0]["queue_delay"].is_object());

    let calls = json("calls-only");
    assert!(calls["busy_ns"].is_null() && calls["device_ns"].is_null() && skipped(&calls, "work-group-size"));
    let commands = json("device-only");
    assert!(commands["api_ns"].is_null() && skipped(&commands, "build-time"));
    assert!(!run(&[&"report", &trace_path("device-only")]).text().contains("0 calls"));
}

#[test]
fn exports_and_the_page_take_it_and_the_gate_refuses_a_killed_run() {
    let folder = tempfile::tempdir().unwrap();
    let atp = folder.path().join("run.atp");
    run(&[&"export", &trace_path("stages"), &"--to=atp", &"-o", &atp]).text();
    let again = run(&[&"report", &atp, &"--format=json"]).json();
    assert_eq!(our_rows(&again, &["api", "kernels"]), our_rows(&json("stages"), &["api", "kernels"]));
    assert!(run(&[&"report", &trace_path("device-only"), &"--format=html"]).text().contains("mirror"));
    assert_eq!(run(&[&"diff", &trace_path("flow"), &trace_path("flow"), &"--fail-over=10"]).status, Some(0));
    assert_ne!(
        run(&[&"diff", &trace_path("killed"), &trace_path("killed"), &"--fail-over=10"]).status,
        Some(0)
    );
}
