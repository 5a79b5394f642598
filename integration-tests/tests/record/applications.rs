//! Other people's programs, and the sample, give their usual results while recorded.

use cl_apiinfo::Function;
use integration_tests::repo;

use crate::bench::{Bench, WAYS_IN, fixture, row};
use crate::support::Outcome;

#[test]
#[ignore = "needs an OpenCL runtime"]
fn the_sample_program_shows_its_mistakes_and_the_tuned_one_does_not() {
    let bench = Bench::new();
    bench.compile(&repo("samples/heat.c"), "heat", &["-O2", "-lOpenCL"]);
    let alone = Outcome::of(bench.command("./heat").arg("tuned"));
    for (arguments, has_mistakes) in [(&["./heat"][..], true), (&["./heat", "tuned"], false)] {
        let run = bench.record("both", arguments);
        assert_eq!((run.outcome().text(), run.launches().count()), (alone.text(), 600));
        run.assert_causal(1_000_000);
        let findings = bench.report()["findings"].to_string();
        for rule in ["\"leak\"", "\"blocking-write\""] {
            assert_eq!(findings.contains(rule), has_mistakes, "{rule} in {findings}");
        }
    }
}

#[test]
#[ignore = "needs clpeak and an OpenCL runtime"]
fn clpeak_measures_as_usual() {
    let bench = Bench::new();
    let run = bench.record("both", &["clpeak", "-p", "0", "-d", "0", "--kernel-latency"]);
    let line = run.outcome().text().lines().find(|line| line.contains("Kernel launch latency")).unwrap();
    let theirs: f64 = line.split_whitespace().nth(4).unwrap().parse().unwrap();
    // It prints the mean time from queued to started, in whole microseconds, after two launches to warm up.
    let delays: Vec<u64> =
        run.launches().map(|launch| launch.running_ns().unwrap() - launch.queued_ns().unwrap()).collect();
    let ours = delays[2..].iter().sum::<u64>() as f64 / 1000.0 / (delays.len() - 2) as f64;
    assert!((ours - theirs).abs() < 1.0, "{ours} against {theirs}");
    assert_eq!(delays.len(), run.count(Function::EnqueueNDRangeKernel));
}

#[test]
#[ignore = "needs PyOpenCL and an OpenCL runtime"]
fn pyopencl_and_the_loader_in_its_wheel_are_recorded() {
    let bench = Bench::new();
    for attach in WAYS_IN {
        let run = bench.record(attach, &["python3", fixture("sum_squares.py").to_str().unwrap()]);
        let printed: Vec<u64> =
            run.outcome().text().split_whitespace().map(|word| word.parse().unwrap()).collect();
        assert_eq!(printed[0], 4095 * 4096 * 8191 / 6);
        let report = bench.report();
        let square = row(&report["kernels"], "name", "square");
        assert_eq!((&square["calls"], &square["total_ns"]), (&25.into(), &printed[1].into()), "{attach}");
        assert_eq!(run.count(Function::CreateContext), 1);
    }
}

#[test]
#[ignore = "needs hashcat and an OpenCL runtime, and takes minutes to build its kernels"]
fn exhaustive_hashcat_finds_its_password() {
    const MD5_OF_HELLO: &str = "5d41402abc4b2a76b9719d911017c592";
    let bench = Bench::new();
    let hashcat = [
        "hashcat",
        "--quiet",
        "--potfile-disable",
        "--force",
        "--backend-ignore-cuda",
        "-m0",
        "-a3",
        MD5_OF_HELLO,
        "?l?l?l?l?l",
    ];
    let run = bench.record("both", &hashcat);
    assert!(run.outcome().text().contains(&format!("{MD5_OF_HELLO}:hello")));
    assert!(run.launches().any(|launch| launch.kernel_name().starts_with("m00000")));
    assert_eq!(bench.report()["complete"], true);
}
