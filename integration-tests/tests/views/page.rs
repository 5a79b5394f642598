//! What the page holds, without a browser.

use std::ffi::OsStr;

use serde_json::Value;

use crate::scratch::Scratch;
use crate::support::{Outcome, accelscope};
use crate::{OVERLAP, SAMPLES, report};

fn page(input: &dyn AsRef<OsStr>, options: &[&str]) -> String {
    Outcome::of(accelscope().arg("report").arg(input).args(["--format", "html"]).args(options))
        .text()
        .to_owned()
}

fn timeline(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// The count and the summed time of the slices of one category.
fn sums(timeline: &Value, category: &str) -> (u64, u64) {
    let lanes = timeline["rows"].as_array().unwrap().iter().flat_map(|row| row["lanes"].as_array().unwrap());
    let numbers: Vec<u64> =
        lanes.flat_map(|lane| lane.as_array().unwrap()).map(|n| n.as_u64().unwrap()).collect();
    let blocks = numbers.chunks(6).filter(|block| timeline["labels"][block[2] as usize][1] == category);
    blocks.fold((0, 0), |sum, block| (sum.0 + block[3], sum.1 + block[if block[3] == 1 { 1 } else { 4 }]))
}

fn kernel_sums(report: &Value) -> (u64, u64) {
    let sum =
        |key: &str| report["kernels"].as_array().unwrap().iter().map(|row| row[key].as_u64().unwrap()).sum();
    (sum("calls"), sum("total_ns"))
}

#[test]
fn the_timeline_holds_what_the_report_counts() {
    for input in &SAMPLES[..2] {
        assert_eq!(sums(&timeline(&page(input, &[])), "kernel"), kernel_sums(&report(input)), "{input}");
    }
    assert_eq!(report(&SAMPLES[2])["total_ns"], sums(&timeline(&page(&SAMPLES[2], &[])), "layer").1);
}

#[test]
fn a_window_narrows_the_timeline_and_keeps_its_zero() {
    let timeline = timeline(&page(&OVERLAP, &["--from", "220us", "--to", "240us"]));
    assert_eq!((sums(&timeline, "kernel"), &timeline["start"]), ((1, 3_000_000), &220_000.into()));
}

#[test]
fn names_from_the_trace_are_never_markup() {
    let page = page(&OVERLAP, &[]);
    assert!(page.contains("onerror") && !page.contains("<img") && !page.contains("<b>overlap"));
}

#[test]
fn kernels_of_known_occupancy_get_a_chart() {
    let chart = r#"<div class="chart">"#;
    assert!(page(&SAMPLES[1], &[]).contains(chart));
    assert!(!page(&SAMPLES[0], &[]).contains(chart));
}

#[test]
fn long_names_and_deep_overlap_stay_within_the_limits() {
    let scratch = Scratch::new();
    let name = "<".repeat(450);
    let rows: String = (0..4_000).map(|n| format!("{n}{name},{n}.0,{}.0\n", n + 20)).collect();
    let page = page(&scratch.write("wide.csv", format!("layer_name,start_ms,end_ms\n{rows}")), &[]);
    assert!(page.len() < 10_000_000 && page.contains("the JSON report has 3,500 more"), "{}", page.len());
    let timeline = timeline(&page);
    assert_eq!(timeline["rows"][0]["lanes"].as_array().unwrap().len(), 8);
    assert_eq!(sums(&timeline, "layer"), (4_000, 4_000 * 20_000_000));
}

#[test]
fn queues_past_the_limit_share_a_row() {
    let scratch = Scratch::new();
    let header = "Kernel_Name,Agent_Id,Queue_Id,Start_Timestamp,End_Timestamp,Workgroup_Size_X,Workgroup_Size_Y,\
                  Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z";
    let rows: String = (1..=60).map(|n| format!("k,2,{n},{n}01,{n}11,64,1,1,64,1,1\n")).collect();
    let timeline = timeline(&page(&scratch.write("queues.csv", format!("{header}\n{rows}")), &[]));
    assert_eq!(timeline["rows"][48]["name"], "All other queues");
    assert_eq!(sums(&timeline, "kernel"), (60, 600));
}

#[test]
fn notes_past_the_limit_are_counted() {
    let scratch = Scratch::new();
    let section = |n| {
        format!(r#", {{"name": "{{s{n}}}", "averageMs": 1}}, {{"name": "s{n} from nvm", "averageMs": 2}}"#)
    };
    let sections: String = (0..130).map(section).collect();
    let page = page(&scratch.write("sections.json", format!(r#"[{{"count": 1}}{sections}]"#)), &[]);
    // The first says that the layers are laid end to end.
    assert!(page.contains("This page leaves out 31 notes"));
    assert_eq!(page.matches("TensorRT books the DLA").count(), 99);
}
