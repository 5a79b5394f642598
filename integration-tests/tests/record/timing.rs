//! `--timing`: which commands get device times, and what the driver is asked to do for them.

use cl_apiinfo::{Argument, Function, NoTimes};

use crate::bench::{Bench, FILE, Recorded, row};

/// The scene `loop` launches the kernel `step` this often, and then `last` once.
const STEPS: usize = 30_000;

/// Records the loop on a stand-in for NVIDIA's driver. Also returns how many timed events the driver made, and
/// how many of their times it gave.
fn record_loop(timing: &[&str]) -> (Bench, Recorded, [usize; 2]) {
    let bench = Bench::with_scenes(&["-DNVIDIA", "-DKERNEL_NS=2000"]);
    let mut recorder = bench.recorder();
    let run = bench.finish(recorder.args(["-o", FILE]).args(timing).args(["./scenes", "loop"]));
    let counts: Vec<_> = run.outcome().text().split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!((run.count(Function::EnqueueNDRangeKernel), run.info.complete), (STEPS + 1, true));
    (bench, run, counts.try_into().unwrap())
}

#[test]
fn a_costly_driver_times_only_a_sample_and_every_call_is_counted() {
    // The recorder reckons 10 µs a launch for this vendor, which is many times what the whole loop takes.
    let (bench, run, [timed_events, _]) = record_loop(&[]);
    let timed = run.launches().count();
    assert!((32..STEPS / 2).contains(&timed), "{timed}");
    assert_eq!(timed_events, timed, "the program's own events cost nothing outside the sample");
    let commands = run.all().filter_map(|call| call.as_enqueue());
    let left_out = commands.filter(|command| command.no_times() == Some(NoTimes::NotSampled));
    assert_eq!(left_out.count() + timed, STEPS + 1);

    let report = bench.report();
    let step = row(&report["kernels"], "name", "step");
    assert_eq!((&step["calls"], &step["timed_calls"]), (&STEPS.into(), &(timed - 1).into()));
    assert!(step["total_ns"].as_u64().unwrap().abs_diff(2000 * STEPS as u64) < 1000, "{step}");
    assert_eq!(row(&report["kernels"], "name", "last")["total_ns"], 2000);
    let cost = run.info.recording.as_ref().unwrap();
    assert!(cost.timing == "auto" && cost.timed_command_ns >= Some(10_000) && cost.host_ns > Some(0));
}

#[test]
fn all_times_every_command_and_asks_a_busy_driver_less() {
    let (_, run, [timed_events, times_given]) = record_loop(&["--timing", "all"]);
    assert_eq!((run.launches().count(), timed_events), (STEPS + 1, STEPS + 1));
    assert!(run.launches().all(|launch| launch.device_ns() == Some(2000)));
    let with_all_four = run.launches().filter(|launch| launch.queued_ns().is_some()).count();
    assert!((STEPS / 16..STEPS).contains(&with_all_four), "{with_all_four}");
    assert_eq!(times_given, 2 * (STEPS + 1 + with_all_four));
}

#[test]
fn a_plain_launch_is_recorded_like_any_other_and_nvidias_barriers_are_not_timed() {
    let bench = Bench::with_scenes(&["-DNVIDIA", "-DKERNEL_NS=2000"]);
    let run = bench.finish(bench.recorder().args(["-o", FILE, "--timing", "all", "./scenes", "shapes"]));
    let launches: Vec<_> = run.launches().collect();
    assert_eq!(launches.len(), 12);
    for (shape, [plain, other]) in launches.as_chunks().0.iter().enumerate() {
        let dimensions = 1 + shape / 2;
        let local = [Argument::Number(0), Argument::List(&[256, 2, 1][..dimensions])];
        assert_eq!(plain.argument(4), Argument::List(&[1 << 40, 600, 70][..dimensions]));
        assert_eq!([plain.argument(5), plain.argument(8)], [local[shape % 2], Argument::Number(0)]);
        assert!((0..8).all(|index| plain.argument(index) == other.argument(index)), "{shape}");
        assert_eq!((plain.kernel_name(), plain.device_ns()), ("step", Some(2000)));
        assert!(plain.site().is_some() && plain.site() != other.site());
    }
    assert!(
        run.outcome().text().starts_with("12 "),
        "the driver has made a timed event for each launch alone"
    );
    assert_eq!(run.count(Function::EnqueueBarrierWithWaitList), 6);
    assert_eq!(bench.report()["untimed_commands"], 0);
}

#[test]
fn none_leaves_the_queue_alone() {
    let (bench, run, counts) = record_loop(&["--timing", "none"]);
    assert_eq!((run.launches().count(), counts), (0, [0, 0]));
    assert_eq!(row(&bench.report()["kernels"], "name", "step")["calls"], STEPS);
}

#[test]
#[ignore = "needs an OpenCL runtime"]
fn a_cpu_runtime_has_every_command_timed_by_default() {
    let bench = Bench::new();
    bench.compile(&integration_tests::repo("benchmarks/storm.c"), "storm", &["-lOpenCL"]);
    let run = bench.record("both", &["./storm", "launches", "20000"]);
    assert_eq!(run.launches().filter(|launch| launch.timing_chance().is_none()).count(), 20_001);
}
