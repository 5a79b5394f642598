//! trtexec's profile and build log. All of it is synthetic.

use dla_etbl::Engine::{Dla, Gpu, Reformat};
use dla_etbl::{Engine, Profile, Role, build_log, trtexec};

use crate::{rules, sample};

fn read(json: &str, log: Option<&str>) -> Profile {
    let log = log.map(|log| build_log::read(log.as_bytes()).unwrap());
    trtexec::read(json.as_bytes(), log.as_ref()).unwrap()
}

/// A profile in trtexec's own spelling, with a millisecond for each row.
fn json(names: &[&str]) -> String {
    let row = |name| {
        format!(", {{ \"name\" : \"{name}\", \"timeMs\" : 5, \"averageMs\" : 1, \"percentage\" : 1e-05 }}\n")
    };
    format!("[\n  {{ \"count\" : 5 }}\n{}]\n", names.iter().map(row).collect::<String>())
}

fn waits(names: &[&str]) -> Vec<usize> {
    let layers = read(&json(names), None).layers;
    (0..layers.len()).filter(|&at| layers[at].role == Role::Wait).collect()
}

fn times(profile: &Profile) -> Vec<(Engine, u64)> {
    profile.summary().engines.iter().map(|time| (time.engine, time.total_ns.unwrap() / 1000)).collect()
}

#[test]
fn only_the_log_tells_a_fused_gpu_node_from_a_section() {
    let (json, log) = (sample("trtexec-synthetic.json"), sample("trtexec-synthetic.log"));
    let alone = read(&json, None);
    assert_eq!(times(&alone), [(Dla, 2049), (Gpu, 241), (Reformat, 154)]);
    assert_eq!((alone.summary().unknown_engine_ns, &alone.fallbacks), (Some(118_000), &None));
    assert_eq!(rules(&alone), ["misleading-row", "unknown-placement"]);

    let joined = read(&json, Some(&log));
    assert_eq!(
        (times(&joined), rules(&joined)),
        (vec![(Dla, 2049), (Gpu, 359), (Reformat, 154)], vec!["misleading-row"])
    );
    assert!(rules(&read(&json, Some(&log.replace("stem/", "root/")))).contains(&"other-network"));
}

#[test]
fn without_hand_over_rows_a_section_holds_its_own_time() {
    let section = "{ForeignNode[a...z]}";
    let rows = [
        &format!("Reformatting CopyNode for Input Tensor 0 to {section}"),
        section,
        "Reformatting CopyNode for Input Tensor 0 to prob",
        "prob",
    ];
    let profile = read(&json(&rows), Some(&format!("[DlaLayer] {section}\n")));
    assert_eq!(
        (times(&profile), rules(&profile)),
        (vec![(Dla, 1000), (Gpu, 1000), (Reformat, 2000)], vec![])
    );
}

#[test]
fn each_sections_time_is_found_in_the_first_row_that_needs_it() {
    assert_eq!(waits(&["{a,b}", "x finish", "{a,b} output reformatter 1", "b from nvm"]), [2]);
    assert_eq!(waits(&["{a,b}", "x finish", "side input reformatter 0", "side", "b from nvm"]), [4]);
    assert_eq!(
        waits(&["{a}", "x finish", "g input reformatter 0", "g", "y to nvm", "{c}", "c from nvm"]),
        [2, 6]
    );
    let lost = read(&json(&["x to nvm", "{a}", "g"]), None);
    assert!(lost.notes[0].message.ends_with("no copy shows which one."));
}

#[test]
fn unescaped_names_and_json_that_was_saved_again_read_alike() {
    let name = "a \"b\" c:\\new\u{1f}";
    let raw = read(&json(&[name]), None);
    assert_eq!(raw.layers[0].name, name);
    let value = serde_json::json!([{"count": 5}, {"averageMs": 1.0, "name": name, "newKey": [1]}]);
    for saved in [value.to_string(), format!("\u{feff}{value:#}").replace('\n', "\r\n")] {
        assert!(trtexec::recognize(saved.as_bytes()));
        assert_eq!(read(&saved, None), raw);
    }
}

#[test]
fn bad_json_names_its_place() {
    let failure = |json: &str| trtexec::read(json.as_bytes(), None).unwrap_err().to_string();
    let good = json(&["a", "b"]);
    assert!(failure(&good[..good.len() - 20]).starts_with("line 4: the file stops here"));
    let negative = failure(&good.replacen("\"averageMs\" : 1", "\"averageMs\" : -1", 1));
    assert_eq!(negative, "row 0, \"a\", has averageMs -1.0; expected milliseconds, from 0 to 1000000000");
}

#[test]
fn every_form_of_warning_gives_its_layer_and_reason() {
    let log = "\
[TRT] [W] input:0/cat: DLA only supports concatenation on the C dimension.
[TRT] [W] Default DLA is enabled but layer input:0/cat is not supported on DLA, falling back to GPU.
WARNING: [TRT]: Default DLA is enabled but layer (Unnamed Layer* 3) [Constant] is not running on DLA, falling back to GPU.
[01/02/2026-03:04:05] [I] [TRT] Using DLA core 0
[01/02/2026-03:04:05] [W] [TRT] Validation failed for DLA layer: pool. Switching to GPU fallback.
[TensorRT] WARNING: DLA supports only 8 subgraphs per DLA core. Switching to GPU for layer tail
[W] [TRT] DLA only supports FP16 and Int8 precision type. Switching shape device type to GPU.
[W] [TRT] Layer 'shape' (SHAPE): Unsupported on DLA. Switching this layer's device type to GPU.
";
    let fallbacks = build_log::read(log.as_bytes()).unwrap().fallbacks;
    let found: Vec<_> = fallbacks
        .iter()
        .map(|found| (&*found.layer, found.layer_type.as_deref(), found.reason.as_deref()))
        .collect();
    let expected = [
        ("input:0/cat", None, Some("DLA only supports concatenation on the C dimension.")),
        ("(Unnamed Layer* 3) [Constant]", None, None),
        ("pool", None, Some("Validation failed.")),
        ("tail", None, Some("DLA supports only 8 subgraphs per DLA core.")),
        ("shape", Some("SHAPE"), Some("DLA only supports FP16 and Int8 precision type.")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn lists_of_version_7_and_empty_ones() {
    let placed = |log: &str| {
        let layers = build_log::read(log.as_bytes()).unwrap().layers;
        layers.iter().map(|layer| format!("{} {}", layer.engine.unwrap(), layer.name)).collect::<Vec<_>>()
    };
    let old = "[I] [TRT] --------------- Layers running on DLA: \n[I] [TRT] {a,b}, {c}, \n\
               [I] [TRT] --------------- Layers running on GPU: \n[I] [TRT] PWN(d, e), prob, \n[I] [TRT] Detected 1 inputs\n";
    assert_eq!(placed(old), ["DLA {a,b}", "DLA {c}", "GPU PWN(d, e)", "GPU prob"]);
    assert_eq!(placed(&old.replace("[I] [TRT] PWN(d, e), prob, ", "")), ["DLA {a,b}", "DLA {c}"]);
    let empty = "--- Layers Running on DLA ---\nNo layer is running on DLA\n--- Layers Running on GPU ---\n[GpuLayer] x: y\n";
    assert_eq!(placed(empty), ["GPU x: y"]);
    assert!(
        build_log::read(&b"[I] [TRT] Loaded engine\n"[..]).unwrap_err().to_string().contains("--verbose")
    );
}

#[test]
fn text_that_was_pasted_from_a_web_page_is_placed_alike() {
    assert_eq!(waits(&["x to nvm", "{a,b}", " b\u{a0}from\u{a0}nvm "]), [2]);
    let log = sample("trtexec-synthetic.log");
    let read = |log: &str| build_log::read(log.as_bytes()).unwrap();
    assert_eq!(read(&log.replace(' ', "\u{a0}")), read(&log));
}
