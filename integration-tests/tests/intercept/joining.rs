//! How commands find their calls. These traces are synthetic.

use std::io::Cursor;
use std::ops::ControlFlow;

use cl_apiinfo::intercept;
use cl_apiinfo::{IAPIInfoDataHandler, ICLAPIInfoDataHandler, Source};

use crate::{queue, records, report, span, trace, whole};

const LAUNCH: &str = "clEnqueueNDRangeKernel( k )";

#[test]
fn a_command_may_come_before_its_call_or_long_after_it() {
    let mut events = vec![span("7", LAUNCH, 1, Some(0)), span("1.1", "k", 20, Some(1))];
    events.extend([span("7", "clFlush", 2, None), span("7", LAUNCH, 3, Some(1))]);
    events.extend((0..10_000).map(|_| span("7", "clFlush", 4, None)));
    events.push(span("1.1", "k", 10, Some(0)));
    let (records, info) = records(&whole(&events));
    let times: Vec<_> = records[..3]
        .iter()
        .map(|call| (call.start_ns(), call.as_enqueue().and_then(|call| call.running_ns())))
        .collect();
    assert_eq!(times, [(1000, Some(10_000)), (2000, None), (3000, Some(20_000))]);
    assert_eq!((records.len(), info.warnings), (10_003, vec![]));
}

#[test]
fn past_the_window_both_halves_still_count() {
    // The first call has just left when the commands come, and the second has just not.
    let mut events = vec![span("7", LAUNCH, 1, Some(0)), span("7", LAUNCH, 1, Some(1))];
    events.push(span("7", "clFlush", 2, None).repeat(524_288 - 2));
    events.extend([span("0.1", "k (Queued)", 3, Some(0)), span("0.1", "k (Execution)", 10, Some(0))]);
    events.push(span("1.1", "k", 20, Some(1)));
    let report = report(whole(&events)).unwrap();
    assert_eq!((report.api[1].timing.total_ns, report.kernels[0].timing.total_ns), (2000, 2000));
    assert_eq!(report.kernels[0].queue_delay.as_ref().unwrap().total_ns, 7000);
    assert!(report.trace.warnings[0].starts_with("1 of 2 commands could not be joined"));
}

#[test]
fn the_processes_of_a_merged_trace_keep_their_own_ids() {
    let other = |event: String| event.replace("\"pid\":9", "\"pid\":10");
    let events = [
        span("7", LAUNCH, 1, Some(0)),
        other(span("8", LAUNCH, 2, Some(0))),
        span("1.1", "a", 3, Some(0)),
        other(span("1.1", "b", 4, Some(0))),
    ];
    let (records, _) = records(&whole(&events));
    let joined: Vec<_> =
        records.iter().map(|call| (call.thread_id(), call.as_kernel().unwrap().kernel_name())).collect();
    assert_eq!(joined, [(7, "a"), (8, "b")]);
}

#[test]
fn queue_10_is_not_queue_1_and_like_devices_stay_apart() {
    let title = |number: usize| {
        format!("OOQ 0x{number}.0.{} Arc (TM) (CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU)", number / 10)
    };
    let mut events: Vec<String> =
        (1..=10).map(|number| queue(&format!("{number}.1"), &title(number))).collect();
    events.extend([
        span("3.1", "k (Execution)", 1, Some(0)),
        span("3.10", "k (Execution)", 2, Some(1)),
        span("\"k\"", "k", 3, Some(2)),
    ]);
    let text = whole(&events);
    let (found, info) = records(&text);
    let places: Vec<_> = found
        .iter()
        .flat_map(|call| call.as_enqueue())
        .map(|call| (call.queue_id(), call.device_name()))
        .collect();
    assert_eq!(places, [(Some(1), "Arc (TM)"), (Some(10), "Arc (TM) #2"), (None, "")]);

    let warns =
        |info: &cl_apiinfo::TraceInfo, of: &str| info.warnings.iter().any(|warning| warning.contains(of));
    let saved = records(&serde_json::from_str::<serde_json::Value>(&text).unwrap().to_string()).1;
    assert!(warns(&info, "-ckt") && !warns(&info, "3.10") && warns(&saved, "3.10"));
}

#[test]
fn a_handler_can_stop_and_the_source_reads_again() {
    let mut source = intercept::read(Cursor::new(trace("flow"))).unwrap();
    for wanted in [3, 41] {
        let mut calls = 0;
        let mut count = |_: &dyn ICLAPIInfoDataHandler| {
            calls += 1;
            if calls == wanted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let complete = source.read(&mut count).unwrap().complete;
        assert_eq!((calls, complete), (wanted.min(40), wanted > 40));
    }
}
