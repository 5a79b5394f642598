//! Real traces that other people published, and AMD's own test archives.

use integration_tests::shared;
use serde_json::{Value, json};

use crate::support::run;
use crate::written::{kernels, table};

fn report(trace: &str, target: &str) -> Value {
    let path = shared("data/amd-files/rocprofv3").join(trace);
    let outcome = run(&[&"report", &path, &"--format", &"json", &"--target", &target]);
    assert_eq!(outcome.stderr, "");
    outcome.json()
}

fn first_shape<'a>(report: &'a Value, name: &str) -> &'a Value {
    &kernels(report).iter().find(|kernel| kernel["name"].as_str().unwrap().contains(name)).unwrap()["shapes"]
        [0]
}

#[test]
#[ignore = "needs ../shared"]
fn totals_equal_the_profilers_own_statistics() {
    let report = report("gfx950/discover_kernel_trace.csv", "gfx950");
    let stats = table(&shared("data/amd-files/rocprofv3/gfx950/discover_kernel_stats.csv"));
    assert_eq!(kernels(&report).len(), stats.len());
    for (kernel, row) in kernels(&report).iter().zip(stats) {
        assert_eq!(kernel["name"], row["Name"]);
        for (key, column) in
            [("calls", "Calls"), ("total_ns", "TotalDurationNs"), ("min_ns", "MinNs"), ("max_ns", "MaxNs")]
        {
            assert_eq!(kernel[key].to_string(), row[column]);
        }
        assert_eq!(kernel["mean_ns"], row["AverageNs"].parse::<f64>().unwrap() as u64);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_spelling_gives_its_totals_and_its_occupancy() {
    // The trace, its totals, one kernel, and that kernel's VGPRs, LDS, groups on the GPU and whether that is a bound.
    let cases = [
        // The published disassembly allocates 248 VGPRs, where the trace says 124.
        (
            "gfx950/discover_kernel_trace.csv",
            "gfx950",
            [45, 19, 1_995_814],
            "flash_attn",
            json!([248, 49152, 2 * 256, true]),
        ),
        (
            "gfx942-old/66960_kernel_trace.csv",
            "gfx942",
            [70, 16, 100_263_874],
            "Cijk_",
            json!([null, 63744, 304, true]),
        ),
        (
            "gfx1151/decode_kernel_trace.csv",
            "8060S",
            [144, 17, 1_857_381],
            "rms_norm_f32<1024",
            json!([16, 0, 2 * 20, true]),
        ),
        ("rocpd/out_kernel_trace.csv", "MI300A", [9, 4, 551_280], "Pnorm", json!([16, 8456, 7 * 228, false])),
    ];
    for (trace, target, totals, name, expected) in cases {
        let report = report(trace, target);
        assert_eq!(json!([report["calls"], kernels(&report).len(), report["total_ns"]]), json!(totals));
        let (shape, occupancy) = (first_shape(&report, name), &first_shape(&report, name)["occupancy"]);
        assert_eq!(
            json!([shape["vgprs"], shape["lds_bytes"], occupancy["device_groups"], occupancy["upper_bound"]]),
            expected
        );
        assert!(
            kernels(&report)
                .iter()
                .flat_map(|k| k["shapes"].as_array().unwrap())
                .all(|s| s["occupancy"].is_object())
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn amds_test_archives_open_and_their_filler_is_named() {
    for (name, key) in [
        ("test_noop.kpack", "lib/libtest.so#0 for gfx900"),
        ("test_zstd.kpack", "lib/libhip.so#0 for gfx1100"),
    ] {
        let outcome = run(&[&"occupancy", &shared("data/amd-files/kpack").join(name)]);
        assert!(
            outcome.refusal().contains(key) && outcome.refusal().contains("expected a code object"),
            "{outcome:?}"
        );
    }
}
