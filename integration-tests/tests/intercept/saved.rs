//! Traces that were saved again, cut short or damaged.

use cl_apiinfo::intercept;
use serde_json::{Value, json};

use crate::{RUNS, records, report, span, trace, whole};

const MAX_EVENT_BYTES: usize = 1 << 20;

fn failure(text: &str) -> String {
    report(text).unwrap_err().to_string()
}

#[test]
fn a_trace_that_was_saved_again_gives_the_same_records() {
    for run in RUNS {
        let text = trace(run);
        // This sorts the keys, and holds each time and track as a float.
        let events: Value = serde_json::from_str(&text).unwrap();
        let mut padded = events.clone();
        for event in padded.as_array_mut().unwrap() {
            event["extra"] = json!({"list": ["}", "\"", {"id": 1}], "name": 2});
            event["pid"] = event["pid"].as_f64().into();
            // A table library gives null for a key that an event lacks.
            event["dur"] = event["dur"].clone();
        }
        let mut quoted = events.clone();
        for event in quoted.as_array_mut().unwrap() {
            for key in ["/pid", "/tid", "/ts", "/dur", "/args/id"] {
                if let Some(number) = event.pointer_mut(key).filter(|value| value.is_number()) {
                    *number = number.to_string().into();
                }
            }
        }
        let saved = [
            quoted.to_string(),
            events.to_string(),
            format!("{events:#}").replace('\n', "\r\n"),
            format!(
                "{:#}",
                json!({"displayTimeUnit": "ns", "meta": {"a": [1]}, "traceEvents": events, "z": 1})
            ),
            padded.to_string(),
            text.replace(".1,", ".1000000000000001,").replace("\"dur\":0.090", "\"dur\":9e-2"),
            text.replace(".1,", ".100E+00,").replace("\"tid\":11888,", "\"tid\":1.1888e4,"),
            format!("{text}\0\0"),
        ];
        for variant in saved {
            assert!(intercept::recognize(variant.as_bytes()));
            assert_eq!(records(&variant), records(&text), "{run}: {variant:.300}");
        }
        let marked = format!("\u{feff}{text}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(intercept::recognize(&utf16) && intercept::recognize(marked.as_bytes()));
        assert_eq!(
            [report(utf16).unwrap(), report(marked).unwrap()],
            [(); 2].map(|()| report(&text).unwrap())
        );
    }
}

#[test]
fn events_in_the_order_of_time_give_the_same_times() {
    let mut events: Vec<Value> = serde_json::from_str(&trace("stages")).unwrap();
    events.sort_by_key(|event| event["ts"].as_f64().map(|ts| (ts * 1000.0) as u64));
    let (sorted, clean) =
        (report(Value::from(events).to_string()).unwrap(), report(trace("stages")).unwrap());
    assert_eq!((sorted.kernels, sorted.api, sorted.trace), (clean.kernels, clean.api, clean.trace));
}

#[test]
fn a_cut_at_any_byte_keeps_every_whole_event() {
    let native = whole(&[
        span("7", "clFlush", 1, None),
        span("\"k\"", "k", 2, Some(0)),
        span("7", "clFinish", 3, None),
    ]);
    let pretty = format!("{:#}", serde_json::from_str::<Value>(&native).unwrap());
    for (text, ends) in [(&native, "},\n{"), (&pretty, "},\n  {")] {
        for length in 1..text.rfind('}').unwrap() {
            let (records, info) = records(&format!("{}\n", &text[..length]));
            let whole_events = text.match_indices(ends).filter(|(at, _)| *at < length).count();
            assert_eq!((records.len(), info.complete), (whole_events, false), "{}", &text[..length]);
        }
    }
}

#[test]
fn events_are_whole_across_the_edges_of_buffers() {
    let events: Vec<String> =
        (0..9000).map(|nth| span("7", &format!("clFoo{}", "x".repeat(nth % 13)), nth, None)).collect();
    let native = whole(&events);
    for text in [native.replace("\":", "\" : "), native] {
        assert_eq!(report(&text).unwrap().api.iter().map(|row| row.timing.total_ns).sum::<u64>(), 9_000_000);
        assert!(failure(&text.replace("8999.000", "soon")).starts_with("line 9001: "));
    }
}

#[test]
fn times_are_exact_past_the_reach_of_a_float() {
    let text = whole(&[span("7", "clFinish", 5, None).replace("5.000", "9007199254740.993")]);
    assert_eq!(report(text).unwrap().start_ns, 9_007_199_254_740_993);
}

#[test]
fn names_are_read_whether_escaped_or_not() {
    for (written, name) in [
        (r#"my "app", v2"#, r#"my "app", v2"#),
        (r"C:\apps\x", r"C:\apps\x"),
        (r#"\u00e9\",\"\\"#, "é\",\"\\"),
    ] {
        let text = trace("flow").replace("twoq", written);
        assert_eq!(records(&text).1.application.as_deref(), Some(name));
    }
}

#[test]
fn damage_names_its_line_and_cause() {
    let good = span("7", "clFinish", 5, None);
    let damaged =
        |from: &str, to: &str| failure(&whole(&[good.clone(), good.replace(from, to), good.clone()]));
    insta::assert_snapshot!(
        [
            damaged("1.000", "-1.000"),
            damaged("1.000", "1e30"),
            damaged(",\"dur\":1.000", ""),
            damaged("\"ph\":\"X\",", ""),
            damaged("clFinish\",\"ts\":5.000,\"dur\":1.000},", "clFi"),
            damaged("{", "garbage {"),
            damaged("clFinish", &"x".repeat(MAX_EVENT_BYTES)),
            failure(&whole(&[]).repeat(2)),
            failure("{\"events\": []}"),
            failure(" "),
        ]
        .join("\n")
    );
    assert!(report(whole(&[span("7", &"x".repeat(MAX_EVENT_BYTES - 100), 5, None)])).is_ok());
    assert!(!intercept::recognize(br#"[{"ph":"X","name":"aten::add"}]"#));
}

#[test]
fn devices_and_queue_names_past_their_limits_are_refused() {
    let queue = |number: usize, device: &str| {
        let title = format!("IOQ 0x10.0.0 {device} (CL_DEVICE_TYPE_GPU)");
        format!(r#"{{"ph":"M","name":"thread_name","pid":7,"tid":{number}.1,"args":{{"name":"{title}"}}}},"#)
            + "\n"
    };
    let cards: Vec<String> = (1..=1025).map(|number| queue(number, &format!("card{number}"))).collect();
    assert_eq!(report(whole(&cards[..1024])).unwrap().trace.devices.len(), 1024);
    assert!(failure(&whole(&cards)).contains("expected at most 1024 devices"));
    assert!(report(whole(&[queue(1, &"x".repeat(990))])).is_ok());
    assert!(failure(&whole(&[queue(1, &"x".repeat(991))])).contains("name of at most 1024 bytes"));
}
