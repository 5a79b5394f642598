//! cuDLA's CSV, as it is written and as people save it.

use dla_etbl::{Engine, IDlaLayerDataHandler, Layer, Profile, csv};
use proptest::prelude::*;

use crate::rules;

const CLEAN: &str =
    "layer_name,start_ms,end_ms\n'Conv, 3x3 + Relu',0.004556,0.708967\n'Größe',0.7,1.290478\n";

/// Half of the longest time that is read.
const HALF_LIMIT_NS: u64 = 500_000_000_000_000;

fn failure(text: &str) -> String {
    csv::parse(text).unwrap_err().to_string()
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let clean = csv::parse(CLEAN).unwrap();
    let expected = [("Conv, 3x3 + Relu", 4556, 708_967), ("Größe", 700_000, 1_290_478)];
    assert_eq!(clean.layers, expected.map(|(name, start, end)| Layer::timed(name, start, end).unwrap()));
    assert_eq!(clean.layers[0].source_layers(), ["Conv, 3x3", "Relu"]);

    let saved = [
        format!("{CLEAN}\0\0"),
        format!("{}\0", CLEAN.trim_end()),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n,,,\n\n"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\'', "\""),
        CLEAN.replace('\'', ""),
        CLEAN.replace("0.7,", "0.7 ms,"),
        CLEAN.replace("\n'", "\n\"'").replace("',", "'\","),
        format!("Layer times, \"Orin\n\n{CLEAN}"),
        "sep=;\nlayer_name;start_ms;end_ms\nConv, 3x3 + Relu;0,004556;0,708967\n'Größe';0,7;1,290478\n"
            .into(),
        "End (ms)\tLayer Name\tSTART_MS\n0.708967\t'Conv, 3x3 + Relu'\t4.556E-03\n1.290478\tGröße\t.7\n"
            .into(),
        "layer_name, start_ms, end_ms\n'Conv, 3x3 + Relu' , \"0,004556\", 0.708967 \nGröße,0.7,1.290478"
            .into(),
        CLEAN.replace("'Größe", "layer_name,start_ms,end_ms\n'Größe"),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert!(csv::recognize(&bytes));
        assert_eq!(csv::read(&*bytes).unwrap(), clean, "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_quote_inside_a_name_is_kept_escaped_or_not() {
    let profile =
        csv::parse("layer_name,start_ms,end_ms\n'it's \"a\",b',0,1\n'x'',y',1,2\n'f'',2,3\n").unwrap();
    let names: Vec<&str> = profile.layers.iter().map(Layer::name).collect();
    assert_eq!(names, ["it's \"a\",b", "x',y", "f'"]);
}

#[test]
fn later_columns_give_engine_times_and_unknown_ones_stay_text() {
    let text = "layer_name,src_precisions,start_ms,end_ms,net_duration_cpipes_ms,net_duration_bdma_ms,owner,owner\n\
                'a',['INT8', 'FP16'],0,1,0.9,0.3,007,b\n'b',BYTE,1,2,0,0.5\n";
    let profile = csv::parse(text).unwrap();
    let details: Vec<_> = profile.layers[0].details.iter().collect();
    assert_eq!(
        details,
        [("src_precisions", "['INT8', 'FP16']"), ("owner", "007"), ("owner (column 8)", "b")]
    );
    let engines = profile.summary().engines.into_iter().map(|time| (time.engine, time.layers, time.total_ns));
    let expected = [(Engine::ConvolutionPipes, 1, Some(900_000)), (Engine::Bdma, 2, Some(800_000))];
    assert_eq!(engines.collect::<Vec<_>>(), expected);
}

#[test]
fn bad_rows_name_their_line_and_cause() {
    let row = |row: &str| failure(&format!("{CLEAN}{row}\n"));
    insta::assert_snapshot!(
        [
            row("'late',2.5,2.4"),
            row("'word',soon,3"),
            row("'negative',-1,3"),
            row("'infinite',1,inf"),
            row("'short',1"),
            row("decimal commas,1,5,2,5"),
            row("\"open,1,2"),
            row(CLEAN),
            failure("layer_name,start_ms\n"),
            failure("layer_name,start_ms,end_ms,end_ms\n"),
            failure("a,b\n"),
        ]
        .join("\n")
    );
}

#[test]
fn a_cut_row_and_stray_output_are_noted() {
    let cut = csv::parse(&format!("{CLEAN}'Pool',1.29")).unwrap();
    assert_eq!((cut.complete, cut.layers.len(), rules(&cut)), (false, 2, vec!["cut-short"]));
    let printed = csv::parse(&format!("{CLEAN},ms,ms\nTotal,0.7,2.0\nTest passed\n")).unwrap();
    assert!(printed.notes[0].message.ends_with("3, from line 4."));
    assert_eq!((printed.complete, printed.layers.len(), rules(&printed)), (true, 2, vec!["skipped-lines"]));
}

#[test]
fn a_cut_inside_the_last_time_is_told_from_dropped_zeros() {
    let printed = "layer_name,start_ms,end_ms\n'a',0.004100,0.612300\n'b',0.598800,0.903450";
    let read = |text: &str| csv::parse(text).map(|profile| (profile.complete, profile.layers.len())).unwrap();
    for lost in 1..="0.903450".len() {
        assert_eq!(read(&printed[..printed.len() - lost]), (false, 1), "{lost}");
    }
    assert_eq!(read(printed), (true, 2));
    assert_eq!(read("layer_name,start_ms,end_ms\na,0.0041,0.612301\nb,0.598801,0.90345"), (true, 2));
}

#[test]
fn a_detail_with_the_name_of_a_column_does_not_take_its_place() {
    let mut layer = Layer::timed("a", 0, 1).unwrap();
    layer.details.push("Start (ms)", "soon");
    let mut text = Vec::new();
    csv::write(&[layer], &mut text).unwrap();
    let read = &csv::read(&*text).unwrap().layers[0];
    assert_eq!((read.start_ns, read.details.get("details.Start (ms)")), (Some(0), Some("soon")));
}

proptest! {
    #[test]
    fn what_is_written_reads_back_to_the_nanosecond(
        rows in prop::collection::vec(("[a,;'\" \n\r\\[\\]é]{0,6}", 0..HALF_LIMIT_NS, 0..HALF_LIMIT_NS, any::<bool>()), 1..6)
    ) {
        let profile: Profile = rows.iter().map(|(text, start, duration, started)| {
            let mut layer = Layer::timed(text, *start, start + duration).unwrap();
            layer.start_ns = layer.start_ns.filter(|_| *started);
            layer.engine = started.then_some(Engine::Sdp);
            layer.details.push("a, remark", text);
            layer
        }).collect();
        let mut text = Vec::new();
        csv::write(&profile.layers, &mut text).unwrap();
        prop_assert_eq!(csv::read(&*text).unwrap().layers, profile.layers);
    }
}
