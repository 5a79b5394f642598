//! The time split, the loop, the verdict, and the estimates of a sampled recording.

use cl_apiinfo::{
    CLKernelAPIInfo, Call, Command, Function as F, RecordingCost, Report, TimePart, calls_around,
};
use proptest::prelude::*;

use crate::scene::{self, CALL_NS, IN_ORDER, LATENCY_NS, QUEUED_NS, Scene, amd_gpu};

/// A build of 30 ms, a pause of 5 ms, and 100 rounds of a launch, a wait and `host_ns` of other work.
pub fn solver(run_ns: u64, host_ns: u64) -> Scene {
    let mut run = Scene::on(amd_gpu());
    let queue = run.queue(IN_ORDER);
    run.build(F::CreateProgramWithSource, 30_000_000);
    run.now_ns += 5_000_000;
    for _ in 0..100 {
        run.launch(queue, run_ns);
        run.finish(queue);
        run.now_ns += host_ns;
    }
    run
}

#[test]
fn each_part_has_what_the_scene_put_there() {
    let report = solver(1_000_000, 20_000).report();
    let expected = [
        (TimePart::StartUp, CALL_NS + 5_000_000),
        (TimePart::Building, CALL_NS + 30_000_000),
        (TimePart::Device, 100_000_000),
        (TimePart::Queued, 100 * (LATENCY_NS - QUEUED_NS)),
        (TimePart::Untimed, 0),
        (TimePart::Calls, 100 * (QUEUED_NS + CALL_NS)),
        (TimePart::Host, 99 * 20_000),
    ];
    assert_eq!(report.time.parts().collect::<Vec<_>>(), expected);
    let main_loop = report.main_loop.unwrap();
    assert_eq!((main_loop.iterations, main_loop.iteration_ns / 1000), (100, 1030));
    let gap = &report.longest_gaps[0];
    assert_eq!(
        (gap.duration_ns, &*gap.previous_call, report.longest_gaps.len()),
        (5_000_000, "clBuildProgram", 1)
    );
}

#[test]
fn the_verdict_names_the_largest_part() {
    let verdicts = [(1_000_000, 0), (1_000, 2_000_000), (1_000, 0)]
        .map(|(run, host)| solver(run, host).report().verdict);
    insta::assert_snapshot!(verdicts.join("\n"));
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_parts_add_up_to_the_wall_time(calls in prop::collection::vec((0..3usize, 0..900u64, 0..90u64, 0..200u64), 1..40)) {
        let record = |&(kind, start, length, later): &(usize, u64, u64, u64)| {
            let call = Call::new([F::EnqueueNDRangeKernel, F::BuildProgram, F::Finish][kind], start, start + length);
            let mut command = Command::new(call.clone());
            (command.running_ns, command.complete_ns) = (Some(start + later), (later % 5 > 0).then_some(start + later + length));
            if kind == 0 { CLKernelAPIInfo::new(command, "k").into() } else { cl_apiinfo::CLAPIInfo::from(call) }
        };
        let report = Report::of(&mut calls.iter().map(record).collect::<Vec<_>>()).unwrap();
        prop_assert_eq!(report.time.wall_ns, report.wall_ns);
        for split in report.main_loop.iter().map(|main_loop| main_loop.time).chain([report.time]) {
            prop_assert_eq!(split.parts().map(|(_, time_ns)| time_ns).sum::<u64>(), split.wall_ns);
        }
    }
}

/// 200 slow launches that are all timed, and then 8,000 of which one in `period` is.
pub fn sampled(period: u64) -> Scene {
    let mut run = Scene::on(amd_gpu());
    run.info.recording = Some(RecordingCost::default());
    let queue = run.queue(IN_ORDER);
    (0..200).for_each(|_| run.launch(queue, 90_000));
    for launch in 0..8_000 {
        run.timing_chance =
            (period > 1).then_some(if launch % period == 0 { 1.0 / period as f64 } else { 0.0 });
        run.launch(queue, 20_000 + launch * 7_919 % 10_007);
    }
    run.finish(queue);
    run
}

#[test]
fn a_sample_gives_exact_counts_and_a_total_within_its_stated_error() {
    let (all, some) = (sampled(1).report(), sampled(16).report());
    let (exact, estimate) = (all.kernels[0].timing, some.kernels[0].timing);
    assert_eq!((exact.timed_calls, exact.error_ns), (8_200, None));
    assert_eq!((estimate.calls, estimate.timed_calls, some.estimated_commands), (8_200, 700, 7_500));
    let error_ns = estimate.error_ns.unwrap();
    assert!(estimate.total_ns.abs_diff(exact.total_ns) <= error_ns && error_ns < exact.total_ns / 50);
    assert!(some.busy_ns.unwrap().abs_diff(all.busy_ns.unwrap()) <= error_ns);
    assert!(some.verdict.contains("is bound by the device"), "{}", some.verdict);
    assert_eq!(crate::read(sampled(16).atp()).unwrap().kernels, some.kernels);
}

#[test]
fn the_verdict_says_when_the_host_only_just_keeps_the_device_fed() {
    let verdict = |kernel_ns, launches_per_wait| {
        let mut run = Scene::on(amd_gpu());
        let queue = run.queue(IN_ORDER);
        for launch in 1..=8_000 {
            run.timing_chance = Some(if launch % 16 == 1 { 1.0 / 16.0 } else { 0.0 });
            run.launch(queue, kernel_ns);
            if launch % launches_per_wait == 0 {
                run.finish(queue);
            }
        }
        run.report().verdict
    };
    let is_said = |verdict: String| verdict.contains("faster kernels alone will gain little");
    assert!(is_said(verdict(CALL_NS * 3 / 4, 8_000)));
    assert!(!is_said(verdict(CALL_NS * 2, 8_000)), "the device is the slower one");
    assert!(!is_said(verdict(CALL_NS * 3 / 4, 8)), "the host waits often");
}

#[test]
fn overlapping_queues_do_not_hide_that_the_host_is_the_limit() {
    let mut run = Scene::on(amd_gpu());
    let queues = [run.queue(IN_ORDER), run.queue(IN_ORDER)];
    for launch in 0..8_000 {
        run.timing_chance = Some(if launch % 15 == 0 { 1.0 / 15.0 } else { 0.0 });
        // Each kernel overlaps the next, and has ended before its own queue gets another.
        run.device_free_ns = 0;
        run.launch(queues[launch % 2], CALL_NS * 3 / 2);
    }
    let report = run.report();
    assert!(report.kernels[0].timing.total_ns > report.wall_ns);
    let verdict = report.verdict;
    assert!(verdict.contains("busy for most of it") && verdict.contains("fewer launches"), "{verdict}");
}

#[test]
fn without_any_times_launches_are_still_counted() {
    let mut run = Scene::on(amd_gpu());
    run.timing_chance = Some(0.0);
    (0..10).for_each(|_| run.launch(1, 1_000_000));
    run.finish(1);
    let report = run.report();
    let timing = report.kernels[0].timing;
    assert_eq!(
        (timing.calls, timing.timed_calls, report.untimed_commands, report.busy_ns),
        (10, 0, 10, None)
    );
    assert_eq!(report.time.largest().0, TimePart::Untimed);
}

#[test]
fn idle_time_that_timing_explains_is_not_blamed_on_the_program() {
    let mut run = solver(1_000, 0);
    assert!(run.tallies("redundant-sync")[0].1 > Some(1_000_000));
    let mut cost = RecordingCost::default();
    (cost.timing, cost.timed_command_ns) = ("all".into(), Some(17_000));
    run.info.recording = Some(cost);
    assert_eq!(run.tallies("redundant-sync"), [(99, Some(0))]);
    assert!(run.report().verdict.ends_with(
        "cost about 1.70 ms, so the device may be much less idle without it: record with --timing auto."
    ));
    let warns = |run_ns| {
        let mut longer = solver(run_ns, 0);
        longer.info = run.info.clone();
        longer.report().verdict.contains("much less idle")
    };
    assert_eq!([15_000, 100_000].map(warns), [true, false], "idle for two fifths, and for a tenth");
}

#[test]
fn placeholder_times_are_no_times() {
    let mut command = Command::new(Call::new(F::EnqueueNDRangeKernel, 500, 600));
    [command.queued_ns, command.submitted_ns, command.running_ns, command.complete_ns] =
        [500, 501, 502, 503].map(Some);
    let report = Report::of(&mut vec![CLKernelAPIInfo::new(command, "k")]).unwrap();
    assert_eq!((report.kernels.len(), report.untimed_commands, report.findings.len()), (0, 1, 0));
}

#[test]
fn a_report_deserializes_to_itself_and_a_released_one_opens() {
    let mut run = scene::blur(6);
    run.at_line(7);
    run.buffer(1, 64);
    let report = run.report();
    assert_eq!(serde_json::from_str::<Report>(&serde_json::to_string(&report).unwrap()).unwrap(), report);

    let folder = std::fs::read_dir(integration_tests::repo("integration-tests/fixtures/release/v1")).unwrap();
    let texts = folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap_or_default());
    let released: Vec<Report> = (texts.filter(|text| text.contains("\"longest_kernels\"")))
        .map(|text| serde_json::from_str(&text).unwrap())
        .collect();
    let timings: Vec<_> =
        released.iter().flat_map(|report| &report.kernels).map(|kernel| kernel.timing).collect();
    assert!(!timings.is_empty() && timings.iter().all(|timing| timing.timed_calls == timing.calls));
}

#[test]
fn the_calls_around_one_have_their_named_arguments() {
    let calls = calls_around(&mut scene::blur(2), None, 11, 1).unwrap();
    let names: Vec<_> = calls.iter().map(|call| (call.place.sequence_id, call.name.as_str())).collect();
    assert_eq!(names, [(10, "clEnqueueWriteBuffer"), (11, "clSetKernelArg"), (12, "clEnqueueNDRangeKernel")]);
    assert_eq!(calls[0].arguments[2], ("blocking".into(), "CL_TRUE".into()));
    assert_eq!(calls_around(&mut scene::blur(2), Some(1), 11, 1).unwrap(), []);
}
