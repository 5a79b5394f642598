//! How `record` treats the program and the file, whether or not OpenCL is used.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::bench::{Bench, FILE};
use crate::support::Outcome;

fn shell(bench: &Bench, script: &str) -> Outcome {
    Outcome::of(bench.recorder().args(["-o", FILE, "sh", "-c", script]))
}

/// Starts a script that prints a line when it is ready, and waits for that line.
fn start(bench: &Bench, script: &str) -> Child {
    let mut recorder = bench.recorder();
    recorder.args(["-o", FILE, "sh", "-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = recorder.stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn streams_arguments_and_status_are_passed_on() {
    let bench = Bench::new();
    fs::write(bench.path("in"), "input\n").unwrap();
    let mut recorder = bench.recorder();
    recorder.args(["sh", "-c", "cat; echo \"$@\" >&2; exit 7", "sh", "-o", "--help"]);
    let outcome = Outcome::of(recorder.stdin(File::open(bench.path("in")).unwrap()));
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(7), "input\n"));
    assert!(outcome.stderr.starts_with("-o --help\naccelscope: "), "{}", outcome.stderr);
}

#[test]
fn signals_reach_the_program() {
    let bench = Bench::new();
    for signal in ["INT", "TERM", "HUP", "USR1"] {
        // `env` undoes what a shell ignores for a job in the background, as CI may be.
        let script = format!(
            "exec env --default-signal sh -c 'trap \"exit 42\" {signal}; echo; while sleep 0.05; do :; done'"
        );
        let mut child = start(&bench, &script);
        Outcome::of(bench.command("sh").args(["-c", &format!("kill -{signal} {}", child.id())])).text();
        assert_eq!(child.wait().unwrap().code(), Some(42), "{signal}");
    }
}

#[test]
fn the_program_inherits_ignored_signals_and_no_blocked_ones() {
    let bench = Bench::new();
    let state = |prefix: &str| {
        let script = format!("trap '' HUP; exec {prefix} grep -E '^Sig(Blk|Ign)' /proc/self/status");
        let mut shell = bench.command("sh");
        shell
            .args(["-c", &script])
            .env("XDG_CACHE_HOME", bench.path(""))
            .env("COMMAND", bench.recorder().get_program());
        Outcome::of(&mut shell).text().to_owned()
    };
    assert_eq!(state("\"$COMMAND\" record"), state(""));
}

#[test]
fn an_empty_recording_comes_with_its_reason() {
    let bench = Bench::new();
    assert!(shell(&bench, "true").stderr.contains("made no OpenCL call. It may have chosen CUDA, HIP"));
    assert!(shell(&bench, "exit 3").stderr.contains("failed before its first OpenCL call"));
    let killed = shell(&bench, "kill -KILL $$");
    assert!(killed.status == Some(137) && killed.stderr.contains("ended by signal 9 before"));

    fs::write(bench.path("main.c"), "int main(void) { return 0; }").unwrap();
    bench.compile(&bench.path("main.c"), "static", &["-static"]);
    assert!(bench.record("both", &["./static"]).outcome().stderr.contains("the recorder was not loaded"));
    bench.compile(&bench.path("main.c"), "libcuda.so.1", &["-shared", "-fPIC"]);
    bench.compile(&bench.path("main.c"), "cuda", &["-Wl,--no-as-needed", "./libcuda.so.1"]);
    assert!(bench.record("both", &["./cuda"]).outcome().stderr.contains("It loaded CUDA"));
}

#[test]
fn an_unusable_output_is_refused_before_the_program_runs() {
    let bench = Bench::new();
    for (path, cause) in
        [("no/such.clcap", "No such file"), (".", "ordinary file"), ("/dev/null", "ordinary file")]
    {
        let outcome = Outcome::of(bench.recorder().args(["-o", path, "echo", "ran"]));
        assert!(
            outcome.refusal().contains(&format!("cannot write {path}")) && outcome.stderr.contains(cause)
        );
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn a_mistyped_program_leaves_the_old_recording() {
    let bench = Bench::new();
    fs::write(bench.path(FILE), "old").unwrap();
    for options in [&["-o", FILE][..], &[]] {
        let outcome = Outcome::of(bench.recorder().args(options).arg("./absent"));
        assert!(outcome.refusal().contains("cannot run ./absent: No such file"));
    }
    assert_eq!(fs::read(bench.path(FILE)).unwrap(), b"old");
    assert_eq!(fs::read_dir(bench.path("")).unwrap().count(), 1);
}

#[test]
fn concurrent_runs_never_share_a_file() {
    let bench = Bench::new();
    let mut first = start(&bench, "echo; read line");
    assert!(shell(&bench, "true").refusal().contains("another run is recording to it"));
    first.wait().unwrap();
    shell(&bench, "true").text();

    for name in ["true.clcap", "true-2.clcap"] {
        Outcome::of(bench.recorder().arg("true")).text();
        assert!(bench.path(name).exists());
    }
}

#[test]
fn the_recorder_loads_without_a_usable_cache_and_keeps_other_preloads() {
    let bench = Bench::new();
    for cache in ["/dev/null/none".into(), bench.path("with space")] {
        let mut recorder = bench.recorder();
        recorder.env("XDG_CACHE_HOME", cache).env("LD_PRELOAD", "libm.so.6").args(["printenv", "LD_PRELOAD"]);
        let outcome = Outcome::of(&mut recorder);
        assert!(
            outcome.text().starts_with("libm.so.6:/") && outcome.stderr.contains("the recorder was loaded")
        );
    }
}
