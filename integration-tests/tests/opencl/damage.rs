//! Traces as people save them, cut them and break them.

use std::io::{Cursor, Write};
use std::ops::ControlFlow;

use cl_apiinfo::{CLAPIInfo, ICLAPIInfoDataHandler, Report, Source, atp};
use proptest::prelude::*;

use crate::{fixture, read, scene};

fn trimmed(trace: &str) -> String {
    trace.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[test]
fn saving_a_trace_another_way_changes_nothing() {
    let clean = fixture();
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect();
    let variants: [(&str, Vec<u8>); 11] = [
        ("CR", clean.replace('\n', "\r").into()),
        ("BOM and CR", format!("\u{feff}{clean}").replace('\n', "\r").into()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("BOM", format!("\u{feff}{clean}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("trimmed", trimmed(&clean).into()),
        ("trimmed, with no last line end", trimmed(&clean).trim_end().into()),
        ("tabs", clean.replace("        ", "\t").into()),
        ("indented", clean.replace('\n', "\n  ").into()),
        ("blank lines", format!("\n{}", clean.replace('\n', "\n\n")).into()),
    ];
    for (name, variant) in variants {
        assert!(atp::recognize(&variant), "{name}");
        let mut any = cl_apiinfo::read(Cursor::new(&variant)).unwrap();
        assert_eq!(Report::of(&mut any).unwrap(), read(&clean).unwrap(), "{name}");
    }
}

#[test]
fn bytes_that_are_not_utf8_spoil_only_their_own_text() {
    let latin1: Vec<u8> = fixture()
        .replace("every line", "caf#")
        .replace("/usr/", "/#/")
        .bytes()
        .map(|byte| if byte == b'#' { 0xE9 } else { byte })
        .collect();
    let report = read(latin1).unwrap();
    assert_eq!(report.trace.application.as_deref(), Some("/opt/synthetic/caf\u{fffd}"));
    assert_eq!(report.api, read(fixture()).unwrap().api);
}

fn records(trace: &[u8]) -> cl_apiinfo::Result<(Vec<CLAPIInfo<'static>>, cl_apiinfo::TraceInfo)> {
    let mut records = Vec::new();
    let mut keep = |call: &dyn ICLAPIInfoDataHandler| {
        records.push(CLAPIInfo::from_handler(call).into_owned());
        ControlFlow::Continue(())
    };
    let info = atp::read(Cursor::new(trace))?.read(&mut keep)?;
    Ok((records, info))
}

#[test]
fn every_cut_gives_the_whole_records_and_says_so() {
    for trace in [fixture(), trimmed(&fixture())] {
        let (all, _) = records(trace.as_bytes()).unwrap();
        let times = trace.find("=====ocl Timestamp").unwrap()..trace.find("=====ocl Stack").unwrap();
        for length in "TraceFileVersion=".len()..trace.len() {
            let cut = &trace[..length];
            let (found, info) = records(cut.as_bytes()).unwrap_or_else(|error| panic!("{length}: {error}"));
            assert!(found.iter().all(|record| all.contains(record)), "a record is wrong at {length}");
            let ended_lines = trace[times.start.min(length)..times.end.min(length)].split_inclusive('\n');
            let whole = ended_lines.filter(|line| line.ends_with('\n') && line.contains(" cl")).count();
            assert!((whole..=whole + 1).contains(&found.len()), "{} records at {length}", found.len());
            if found.len() < all.len() {
                assert!(!info.complete && !info.warnings.is_empty(), "no warning at {length}");
            }
        }
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("TraceFileVersion", "Trace"),
        ("3.2\n", "3.2\r"),
        ("\n77\n15\nCL_", "\nmain\n15\nCL_"),
        ("\n77\n15\nCL_", "\n77\n18446744073709551615\nCL_"),
        ("\n77\n15\nCL_", "\n77\n14\nCL_"),
        ("\n77\n15\nCL_", "\n77\n-1\nCL_"),
        ("= clReleaseEvent ( 0x6000 )", "clReleaseEvent"),
        ("46   clReleaseEvent", "45   clRetainEvent"),
        ("90000000900 ", "9000000090x "),
        ("90000000900 ", "99999999999999999999 "),
        ("90000003200          0 ", "soon 0 "),
        ("5368709120          ", "5GB"),
        ("{8,8,1}", "{8,8,1,1}"),
        ("clEndPerfMarkerEx", "clStopMarker"),
        ("=====Perfmarker Output=====", "=====Perfmarker Output"),
    ];
    let messages = cases.map(|(old, new)| {
        assert!(fixture().contains(old), "{old}");
        read(fixture().replacen(old, new, 1)).expect_err(new).to_string()
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let padded = |length: usize| fixture().replace("OS Version=", &format!("X={}", "x".repeat(length - 2)));
    assert!(read(padded(1 << 20)).is_ok());
    let long_line = read(padded((1 << 20) + 1)).unwrap_err().to_string();
    assert_eq!(long_line, "line 7: expected a line of at most 1048576 bytes, found a longer one");

    let blocks: String = (0..=100_000).map(|thread| format!("{thread}\n0\n")).collect();
    let crowd = read(format!("TraceFileVersion=3.2\n=====ocl API Trace Output=====\n{blocks}")).unwrap_err();
    assert!(crowd.to_string().contains("at most 100000 threads"), "{crowd}");

    let mut run = scene::Scene::on(scene::amd_gpu());
    for device in 0..=1024 {
        run.info.devices[0].name = format!("card{device}");
        run.launch(1, 10);
    }
    let described: String =
        (0..=1024).map(|device| format!("Device {device} CLDriver Version=1\n")).collect();
    for trace in [run.atp(), format!("TraceFileVersion=3.2\n{described}")] {
        assert!(read(trace).unwrap_err().to_string().contains("at most 1024 devices"));
    }

    let lines = format!("{}\n", "x".repeat(1 << 19)).repeat(32);
    let header = read(format!("TraceFileVersion=3.2\n{lines}")).unwrap_err();
    assert!(header.to_string().ends_with("found a longer header"), "{header}");
    let tall = |lines: usize| read(format!("TraceFileVersion=3.2\n{}", "x\n".repeat(lines - 1)));
    assert!(tall(200_000).is_ok());
    assert!(tall(200_001).unwrap_err().to_string().contains("and 200000 lines"));

    let sections = |count| read(format!("TraceFileVersion=3.2\n{}", "=====hsa=====\n".repeat(count)));
    assert!(sections(100).is_ok());
    assert!(sections(101).unwrap_err().to_string().starts_with("line 102: expected at most 100 sections"));
}

#[test]
fn utf16_past_its_limit_is_refused_unread() {
    let mut file = tempfile::tempfile().unwrap();
    let head: Vec<u8> = "\u{feff}TraceFileVersion=3.2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    file.write_all(&head).unwrap();
    file.set_len((1 << 30) + 2).unwrap();
    let error = atp::read(file).unwrap_err().to_string();
    assert!(error.starts_with("expected at most 1073741824 bytes of UTF-16, found 1073741826"), "{error}");
}

#[test]
fn any_format_is_opened_by_its_content_from_any_position() {
    for (sample, format) in
        [("heat.clcap", "capture"), ("blur-synthetic.atp", "atp"), ("clintercept_trace.json", "intercept")]
    {
        let mut input =
            Cursor::new(std::fs::read(integration_tests::repo(format!("samples/{sample}"))).unwrap());
        input.set_position(100);
        let report = Report::of(&mut cl_apiinfo::read(input).unwrap()).unwrap();
        assert_eq!((&*report.trace.format, report.complete), (format, true));
    }
    let error = cl_apiinfo::read(Cursor::new("name,time\n")).unwrap_err();
    assert_eq!(error.to_string(), r#"expected an OpenCL trace, found a file that starts with "name,time\n""#);
}

#[derive(Clone, Debug)]
enum Edit {
    Byte(u8),
    Insert(&'static str),
    Delete(usize),
    Cut,
}

fn edits() -> impl Strategy<Value = Vec<(prop::sample::Index, Edit)>> {
    let pieces = vec![
        "\n",
        " ",
        ";",
        "\"",
        "/*",
        "*/",
        "[",
        "{",
        "=",
        "@",
        "é",
        "0",
        "9999999",
        "18446744073709551615 ",
        "NULL",
    ];
    let edit = prop_oneof![
        3 => any::<u8>().prop_map(Edit::Byte),
        3 => (b'0'..=b'9').prop_map(Edit::Byte),
        4 => prop::sample::select(pieces).prop_map(Edit::Insert),
        2 => (1..60usize).prop_map(Edit::Delete),
        1 => Just(Edit::Cut),
    ];
    prop::collection::vec((any::<prop::sample::Index>(), edit), 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_cut_or_mutation_panics(ours in any::<bool>(), edits in edits()) {
        let mut trace = if ours { scene::blur(1).atp() } else { fixture() }.into_bytes();
        for (at, edit) in edits {
            let at = at.index(trace.len() + 1);
            let (end, new) = match &edit {
                Edit::Byte(byte) => (at + 1, std::slice::from_ref(byte)),
                Edit::Insert(text) => (at, text.as_bytes()),
                Edit::Delete(length) => (at + length, &[][..]),
                Edit::Cut => (trace.len(), &[][..]),
            };
            trace.splice(at..end.min(trace.len()), new.iter().copied());
        }
        match read(&trace) {
            Ok(report) => prop_assert!(report.busy_ns.unwrap_or(0) <= report.wall_ns),
            Err(error) => prop_assert!(error.to_string().starts_with("line "), "{error}"),
        }
    }
}
