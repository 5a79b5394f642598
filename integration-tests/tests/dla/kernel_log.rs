//! The NVDLA driver's log. All of it is synthetic.

use dla_etbl::{Profile, kernel_log, loadable};

use crate::{rules, sample, synthetic};

fn log() -> String {
    sample("nvdla-synthetic.log")
}

fn read(text: &str) -> Profile {
    kernel_log::read(text.as_bytes(), None).unwrap()
}

fn with_loadable(text: &str) -> dla_etbl::Result<Profile> {
    kernel_log::read(text.as_bytes(), Some(&loadable::read(&synthetic::loadable()).unwrap()))
}

fn up_to(mark: &str) -> String {
    log().split_inclusive('\n').take_while(|line| !line.contains(mark)).collect()
}

#[test]
fn a_fused_pair_overlaps_and_is_not_counted_twice() {
    let summary = read(&log()).summary();
    let figures = [summary.span_ns, summary.busy_ns, summary.overlap_ns, summary.total_ns];
    assert_eq!(figures, [11_800_000, 10_200_000, 5_000_000, 15_200_000].map(Some));
}

#[test]
fn a_log_as_people_save_it_gives_the_clean_result() {
    let filtered: String =
        log().split_inclusive('\n').filter(|line| line.contains("operation index")).collect();
    let saved = [
        log().replace('\n', "\r\r\n"),
        log().replace('\n', "\r"),
        log().replace("\n[", "\nJan  1 00:00:41 fpga kernel: ["),
        log().replace("\n[", "\n\0\u{fffd}# <6>["),
        filtered,
    ];
    for text in saved {
        assert!(kernel_log::recognize(text.as_bytes()));
        assert_eq!(read(&text), read(&log()), "{text}");
    }
}

#[test]
fn a_log_that_stops_early_names_what_hung() {
    let hung = read(&up_to("Completed CDP"));
    assert_eq!((hung.complete, hung.layers.len()), (false, 3));
    assert_eq!((&*hung.unfinished[0].name, hung.unfinished[0].start_ns), ("CDP 3", Some(41_007_900_000)));
    assert!(hung.notes[0].message.starts_with("CDP 3 (line 16) started and never completed"), "{hung:?}");

    for mark in ["Enable CDP", "Enable SDP", "Prepare Convolution"] {
        let cut = read(&up_to(mark));
        assert_eq!((cut.complete, rules(&cut)[0], cut.unfinished.len()), (false, "cut-short", 0), "{mark}");
    }
}

#[test]
fn a_missing_start_or_timestamp_is_unknown_not_zero() {
    let log = log();
    let wrapped = read(&log[log.find("[   41.000760]").unwrap()..]);
    assert_eq!((&*wrapped.layers[1].name, wrapped.layers[1].duration_ns), ("SDP 1", None));
    let dated = read(&log.replace("[   41.", "[Fri Dec 25 13:39:"));
    assert_eq!((dated.layers.len(), dated.summary().total_ns), (6, None));
    assert!([wrapped, dated].iter().all(|profile| !profile.complete && rules(profile)[0] == "untimed"));
}

#[test]
fn each_task_is_kept_and_only_the_loadables_get_shapes() {
    let other_network = log().replace("  41.", "  42.").replace("PDP", "SDP");
    let profile = with_loadable(&[log(), other_network, log().replace("  41.", "  43.")].concat()).unwrap();
    let row = |at: usize| (profile.layers[at].task, profile.layers[at].details.get("output"));
    assert_eq!(
        [row(2), row(8), row(14)],
        [(Some(0), Some("12x8x16")), (Some(1), None), (Some(2), Some("12x8x16"))]
    );
    assert_eq!(
        (profile.complete, rules(&profile)),
        (true, vec!["other-network", "several-tasks", "logging-cost"])
    );
}

#[test]
fn records_in_the_log_join_their_operation() {
    let record = "[ 41.0076] *****\n[ 41.0076] NVDLA FW STATS: dla_pdp_stat_desc\n[ 41.0076] -----\n\
                  [ 41.0076] inf_input_num   = 0\n[ 41.0076] write_stall     = 2304\n[ 41.0076] runtime         = 1190\n";
    let text = format!("{}{record}", up_to("3 HWLs"));
    let details = read(&text).layers.remove(2).details;
    assert_eq!(details.iter().collect::<Vec<_>>(), [("write_stall", "2304"), ("runtime_us", "1190")]);
}

#[test]
fn errors_name_their_line() {
    let failure = |text: &str| with_loadable(text).unwrap_err().to_string();
    let backwards = failure(&log().replace("41.007600", "41.006300"));
    assert_eq!(
        backwards,
        "line 14: layer \"PDP 2\" ends at 41006.300000 ms, before it starts at 41006.400000 ms"
    );
    assert!(
        failure(&log().replace("PDP", "CDP"))
            .starts_with("line 13: operation 2 runs on CDP, but the loadable has PDP")
    );
    assert!(failure("[ 1.0] reset engine done\n").starts_with("no NVDLA task"));
}
