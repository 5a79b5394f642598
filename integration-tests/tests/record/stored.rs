//! Recordings that were stored once. They must open, whole, in every release: never record them again.

use std::fs;
use std::io::Cursor;

use cl_apiinfo::{Argument, Error, Report, capture};
use integration_tests::repo;
use proptest::prelude::*;

use crate::bench::{Bench, Recorded, fixture, row};
use crate::support;

/// Calls, their host time, timed commands, their device time, and the sum of all arguments.
fn totals(run: &Recorded) -> [u64; 5] {
    let arguments = run.all().flat_map(|call| (0..call.argument_count()).map(|index| call.argument(index)));
    let value = |argument| match argument {
        Argument::Number(number) => number,
        Argument::List(list) => list.iter().copied().fold(0, u64::wrapping_add),
        Argument::Text(text) => text.len() as u64,
        other => panic!("{other:?} in a recording"),
    };
    let device_times: Vec<u64> = run.all().filter_map(|call| call.as_enqueue()?.device_ns()).collect();
    [
        run.calls.len() as u64,
        run.all().map(|call| call.end_ns() - call.start_ns()).sum(),
        device_times.len() as u64,
        device_times.iter().sum(),
        arguments.map(value).fold(0, u64::wrapping_add),
    ]
}

// The totals below come from a separate decoder, written in Python from the format's description.

#[test]
fn version_1_opens_whole() {
    let run = Recorded::read(&fixture("version-1.clcap"));
    assert_eq!(totals(&run), [393, 485_553_074, 220, 40_019_229, 96_060_238_169_868_889]);
    assert_eq!((run.info.complete, run.info.pending_commands, run.info.warnings.len()), (true, Some(5), 0));
    assert_eq!((run.info.devices.len(), run.info.binaries[0].len()), (3, 16184));
    assert_eq!(run.info.application.as_deref(), Some("sh"));

    let report = support::run(&[&"report", &fixture("version-1.clcap"), &"--format=json"]).json();
    for (name, calls) in [("lds_tile", 100), ("dynamic_lds", 100), ("bump", 20)] {
        assert_eq!(row(&report["kernels"], "name", name)["calls"], calls);
    }
}

#[test]
fn version_1_from_an_nvidia_gpu_opens_whole() {
    let run = Recorded::read(&fixture("version-1-nvidia.clcap"));
    assert_eq!(totals(&run), [49, 266_439_856, 23, 144_224, 11_497_103_191_989_091]);
    let device = &run.info.devices[0];
    assert_eq!((device.name.as_str(), device.compute_units), ("NVIDIA H200", Some(132)));
    let local: Vec<_> = run.launches().map(|launch| launch.resources().local_bytes.unwrap()).collect();
    assert_eq!(local, [1, 1540, 2052]);
}

#[test]
fn version_2_opens_with_its_sample_its_sites_and_its_markers() {
    let run = Recorded::read(&fixture("version-2.clcap"));
    assert_eq!(totals(&run), [14_022, 7_263_104, 4_271, 8_542_000, 3_296_001_805_319_893_654]);
    let chances: Vec<_> = run.launches().filter_map(|launch| launch.timing_chance()).collect();
    assert_eq!((chances.len(), chances.iter().sum::<f64>() * 4096.0), (172, 42_147.0));

    let report = support::run(&[&"report", &fixture("version-2.clcap"), &"--format=json"]).json();
    assert_eq!((&report["complete"], &report["estimated_commands"]), (&true.into(), &2_730.into()));
    assert_eq!(row(&report["sites"], "function", "launch")["line"], 37);
    assert_eq!(row(&report["markers"], "name", "registered")["group"], "solver");
}

#[test]
fn the_samples_are_whole_and_their_clocks_agree_with_their_waits() {
    for name in ["samples/heat.clcap", "samples/heat-tuned.clcap"] {
        let run = Recorded::read(&repo(name));
        assert_eq!((run.info.complete, run.launches().count()), (true, 600));
        run.assert_causal(0);
    }
}

fn report(bytes: &[u8]) -> Result<Report, Error> {
    Report::of(&mut capture::read(Cursor::new(bytes))?)
}

#[test]
fn a_cut_recording_gives_its_whole_records_and_says_so() {
    let whole = fs::read(fixture("version-1-nvidia.clcap")).unwrap();
    let mut counts = Vec::new();
    for length in (4096..whole.len()).step_by(13) {
        let report = report(&whole[..length]).unwrap();
        assert!(!report.complete && report.trace.warnings[0].contains("cut short"));
        counts.push(report.api.iter().map(|function| function.timing.calls).sum::<u64>());
    }
    counts.dedup();
    assert!(counts.is_sorted() && counts.len() > 40 && counts.last() == Some(&49), "{counts:?}");
}

#[test]
fn damage_is_named_with_its_place() {
    let whole = fs::read(fixture("version-1-nvidia.clcap")).unwrap();
    let changed = |at: usize, bytes: &[u8]| {
        let mut file = whole.clone();
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    let cases = [
        (whole[..100].to_vec(), "byte 100: expected a header of 4096 bytes, found the end of the file"),
        (
            changed(8, &[3]),
            "byte 8: expected a format version up to 2, found version 3, which needs a later release",
        ),
        (changed(8192, b"junk"), "byte 8192: expected a chunk, found \"junk\""),
        (changed(8192 + 35, &[1]), "byte 8192: expected a chunk of whole 4096-byte blocks that holds"),
        (
            changed(8192 + 41, &[0xfe, 0xff, 0x7f]),
            "byte 8232: expected a whole record, found the end of its chunk",
        ),
        (whole.repeat(2), "byte 16384: expected the end of the recording, found 16384 more bytes"),
    ];
    for (file, expected) in cases {
        let message = report(&file).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_chunk_that_claims_4_gb_takes_only_the_memory_that_there_is() {
    const SIZE: u32 = 0xffff_f000;
    let mut file = fs::read(fixture("version-1-nvidia.clcap")).unwrap()[..8192].to_vec();
    file[24..32].copy_from_slice(&(4096 + u64::from(SIZE)).to_le_bytes());
    file[4096 + 8..][..4].copy_from_slice(&SIZE.to_le_bytes());
    file[4096 + 32..][..4].copy_from_slice(&(SIZE - 40).to_le_bytes());
    let bench = Bench::new();
    let report_in_1_gb = || {
        let mut shell = bench.command("sh");
        shell.args(["-c", "ulimit -v 1000000; exec \"$0\" report big.clcap"]);
        support::Outcome::of(shell.arg(support::accelscope().get_program()))
    };
    // The zeros after the notes read as a note of a process with no words.
    fs::write(bench.path("big.clcap"), file).unwrap();
    assert!(report_in_1_gb().refusal().contains("expected a process of 1 words"));
    let file = fs::File::options().write(true).open(bench.path("big.clcap")).unwrap();
    file.set_len(4096 + u64::from(SIZE)).unwrap();
    assert!(report_in_1_gb().refusal().contains("byte 4136: expected a chunk that fits in memory"));
}

proptest! {
    #[test]
    fn no_change_of_bytes_panics(changes in prop::collection::vec((0..4usize, 0..700usize, any::<u8>()), 1..8)) {
        let mut file = fs::read(fixture("version-1-nvidia.clcap")).unwrap();
        // The first bytes of each block are those in use.
        for (block, offset, byte) in changes {
            file[block * 4096 + offset] = byte;
        }
        if let Err(error) = report(&file) {
            prop_assert!(matches!(error, Error::Binary { .. }), "{error}");
        }
    }
}
