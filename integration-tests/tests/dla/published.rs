//! Other people's real files, against the figures that were worked out from them independently.

use dla_etbl::Engine::{self, Bdma, Cdp, Convolution as Conv, Pdp, Rubik, Sdp};
use dla_etbl::loadable::{self, Loadable};
use integration_tests::shared;

use crate::support::run;

fn read_loadable(name: &str) -> Loadable {
    let bytes = std::fs::read(shared("data/dla").join(name)).unwrap();
    assert!(loadable::recognize(&bytes[..bytes.len().min(1 << 16)]), "{name}");
    loadable::read(&bytes).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn nvidias_two_profiles() {
    for (name, expected) in
        [("hybrid11", [4_014_095, 4_008_366, 4_008_366]), ("standalone11", [4_016_177, 4_051_668, 4_011_770])]
    {
        let report =
            run(&[&"report", &shared(format!("data/dla/cudla/{name}.csv")), &"--format=json"]).json();
        assert_eq!(["span_ns", "total_ns", "busy_ns"].map(|key| report[key].as_u64().unwrap()), expected);
        let fused = serde_json::json!(["Conv_219", "BatchNormalization_220", "Relu_221", "MaxPool_222"]);
        assert_eq!(report["layers"][0]["source_layers"], fused);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_loadable_has_its_operations() {
    let expected: [(&str, &[Engine]); 10] = [
        ("nvdla/BDMA_L0_0_fbuf", &[Bdma]),
        ("nvdla/CDP_L0_0_small_fbuf", &[Cdp]),
        ("nvdla/CONV_D_L0_0_small_fbuf", &[Conv, Sdp]),
        ("nvdla/NN_L0_0_fbuf", &[Conv, Sdp, Pdp, Conv, Sdp, Pdp, Conv, Sdp, Sdp, Conv, Sdp]),
        ("nvdla/PDP_L0_0_small_fbuf", &[Pdp]),
        ("nvdla/RBK_L0_0_fbuf", &[Rubik]),
        ("nvdla/SDP_X1_L0_0_fbuf", &[Sdp]),
        ("nvdla/SDP_X1_L0_0_small_fbuf", &[Sdp]),
        ("logs/test_Add.nvdla", &[Sdp]),
        ("logs/lenet-mnist-fast-math.nvdla", &[Conv, Sdp, Pdp, Conv, Sdp, Pdp, Conv, Sdp, Conv, Sdp]),
    ];
    for (name, engines) in expected {
        let found: Vec<Engine> =
            read_loadable(name).profile().layers.iter().flat_map(|layer| layer.engine).collect();
        assert_eq!(found, engines, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn lenet_has_its_shapes_from_both_compilers() {
    for (name, precision, fused) in [
        ("nvdla/NN_L0_0_fbuf", "FP16", [1, 4, 7, 10]),
        ("logs/lenet-mnist-fast-math.nvdla", "INT8", [1, 4, 7, 9]),
    ] {
        let loadable = read_loadable(name);
        let operations = &loadable.dla_tasks().next().unwrap().operations;
        assert!(operations.iter().all(|operation| operation.precision.unwrap().to_string() == precision));
        assert!(
            operations.iter().all(|op| op.fused_to == fused.contains(&op.position).then(|| op.position - 1))
        );
        let (first, pool, last) = (&operations[0], &operations[2], operations.last().unwrap());
        let shapes = [first.input, first.output, first.kernel, pool.output, last.output]
            .map(|shape| shape.unwrap().to_string());
        assert_eq!(shapes, ["28x28x1", "24x24x20", "5x5x1", "12x12x20", "1x1x10"]);
        assert_eq!(pool.pooling, Some(loadable::Pooling::Max));
    }
    let tasks = read_loadable("nvdla/NN_L0_0_fbuf").tasks;
    assert_eq!(tasks.iter().map(|task| task.on_dla).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_virtual_platforms_log() {
    let [log, loadable] =
        ["log", "nvdla"].map(|extension| shared(format!("data/dla/logs/test_Add.{extension}")));
    let report = run(&[&"report", &log, &"--loadable", &loadable, &"--format=json"]).json();
    assert_eq!((&report["busy_ns"], &report["complete"]), (&24_785_000.into(), &true.into()));
    assert_eq!(report["layers"][0]["details"]["input"], "7x5x1");
    assert!(run(&[&"report", &log]).text().contains("24.785 ms"));
}

#[test]
#[ignore = "needs ../shared"]
fn trtexecs_profiles_and_log() {
    let report = |name: &str| {
        run(&[&"report", &shared("data/peer-files/trtexec").join(name), &"--format=json"]).json()
    };
    let expected = [
        ("xavier-dla.json", 11287, 8, 3_619_502, &[179_099, 3_355_470][..]),
        ("xavier-gpu-then-dla.json", 11624, 26, 2_857_726, &[5937, 2_214_340]),
        ("a100-gpu-only.json", 1, 36, 1_016_832, &[]),
    ];
    for (name, runs, rows, total_ns, on_dla) in expected {
        let report = report(name);
        let layers = report["layers"].as_array().unwrap();
        assert_eq!((report["runs"].as_u64(), layers.len()), (Some(runs), rows));
        // Each row is rounded to a whole nanosecond.
        assert!(
            report["total_ns"].as_u64().unwrap().abs_diff(total_ns) <= 2,
            "{name}: {}",
            report["total_ns"]
        );
        let dla = layers.iter().filter(|layer| layer["engine"] == "dla");
        assert_eq!(dla.map(|layer| layer["duration_ns"].as_u64().unwrap()).collect::<Vec<_>>(), on_dla);
        assert!(report["span_ns"].is_null() && report["unknown_engine_ns"].is_null());
    }
    let engines = serde_json::json!([{"engine": "dla", "layers": 5, "total_ns": null}, {"engine": "gpu", "layers": 6, "total_ns": null}]);
    assert_eq!(report("orin-placement.log")["engines"], engines);
}
