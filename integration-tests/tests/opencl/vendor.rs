//! Real traces against the pages that AMD's own tools wrote for them, cell by cell.

use std::collections::BTreeSet;
use std::fs;

use cl_apiinfo::{CommandType, Report, TransferTotals, WorkSize};
use serde_json::Value;

use crate::read;

/// Each trace's name, our report and AMD's tables.
fn runs() -> Vec<(String, Report, Value)> {
    let paths =
        fs::read_dir(integration_tests::shared("data/traces")).unwrap().map(|entry| entry.unwrap().path());
    let runs: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "atp"))
        .map(|path| {
            let vendor =
                serde_json::from_slice(&fs::read(path.with_extension("vendor.json")).unwrap()).unwrap();
            (path.display().to_string(), read(fs::read(path).unwrap()).unwrap(), vendor)
        })
        .collect();
    assert_eq!(runs.len(), 11);
    runs
}

enum Cell {
    Text(String),
    /// A figure, and how far AMD's rounding can move it.
    Near(f64, f64),
}

fn text(value: impl ToString) -> Cell {
    Cell::Text(value.to_string())
}

fn ms(nanoseconds: u64) -> Cell {
    Cell::Near(nanoseconds as f64 / 1e6, 0.000_005_1)
}

fn size(bytes: Option<u64>) -> Cell {
    let bytes = bytes.unwrap();
    match [("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10), ("Byte", 0)]
        .into_iter()
        .find(|unit| bytes > unit.1)
    {
        Some((unit, scale)) => text(format!("{:.2} {unit}", bytes as f64 / scale.max(1) as f64)),
        None => text("0 Byte"),
    }
}

fn braces(size: Option<WorkSize>) -> Cell {
    text(size.map_or("{NULL}".into(), |size| format!("{{{size}}}").replace('x', ",")))
}

/// Checks a page's rows, in order, and that no cell is left over.
fn check(name: &str, theirs: &[Value], ours: impl Iterator<Item = Vec<(String, Cell)>>) {
    let ours: Vec<_> = ours.collect();
    assert_eq!(ours.len(), theirs.len(), "{name}");
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert_eq!(ours.len(), theirs.as_object().unwrap().len(), "{name}: {theirs}");
        for (column, cell) in ours {
            let expected = theirs[column].as_str().unwrap_or_else(|| panic!("{name}: no {column}"));
            match cell {
                Cell::Text(found) => assert_eq!(found, expected, "{name}: {column} of {theirs}"),
                Cell::Near(found, within) => {
                    assert!(
                        (found - expected.parse::<f64>().unwrap()).abs() <= *within,
                        "{name}: {column} is {found} for {theirs}"
                    );
                }
            }
        }
    }
}

fn row<const N: usize>(columns: [&str; N], cells: [Cell; N]) -> Vec<(String, Cell)> {
    columns.map(String::from).into_iter().zip(cells).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn the_api_and_kernel_summaries_equal_amds() {
    for (name, report, vendor) in runs() {
        let columns = [
            "API Name",
            "Cumulative Time(ms)",
            "% of Total Time",
            "# of Calls",
            "Avg Time(ms)",
            "Max Time(ms)",
            "Min Time(ms)",
        ];
        let api = report.api.iter().map(|function| {
            let t = function.timing;
            let share = Cell::Near(100.0 * t.total_ns as f64 / report.api_ns.unwrap() as f64, 0.000_005_1);
            row(
                columns,
                [
                    text(&function.name),
                    ms(t.total_ns),
                    share,
                    text(t.calls),
                    ms(t.mean_ns),
                    ms(t.max_ns),
                    ms(t.min_ns),
                ],
            )
        });
        check(&name, vendor["APISummary"].as_array().unwrap(), api);

        let columns = [
            "Kernel Name",
            "Device Name",
            "# of Calls",
            "Total Time(ms)",
            "Avg Time(ms)",
            "Max Time(ms)",
            "Min Time(ms)",
        ];
        let kernels = report.kernels.iter().map(|kernel| {
            let t = kernel.timing;
            row(
                columns,
                [
                    text(&kernel.name),
                    text(&kernel.device),
                    text(t.calls),
                    ms(t.total_ns),
                    ms(t.mean_ns),
                    ms(t.max_ns),
                    ms(t.min_ns),
                ],
            )
        });
        check(&name, vendor["KernelSummary"].as_array().unwrap(), kernels);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_longest_commands_equal_amds() {
    for (name, report, vendor) in runs() {
        let place = ["Context ID", "Command Queue ID", "Thread ID", "Call Index"];
        let launches = report.longest_kernels.iter().take(11).map(|k| {
            let ids = [k.context_id, k.queue_id, Some(k.place.thread_id), k.place.display_id]
                .map(|id| text(id.unwrap()));
            let columns =
                ["Kernel Name", "Device Name", "Duration(ms)", "Global Work Size", "Work Group Size"];
            let cells = [
                text(&k.name),
                text(&k.device),
                ms(k.duration_ns),
                braces(k.global_size),
                braces(k.local_size),
            ];
            row(place, ids).into_iter().chain(row(columns, cells)).collect()
        });
        check(&name, vendor["Top10KernelSummary"].as_array().unwrap(), launches);

        let transfers = report.longest_transfers.iter().take(11).map(|t| {
            let ids = [t.context_id, t.queue_id, Some(t.place.thread_id), t.place.display_id]
                .map(|id| text(id.unwrap()));
            let rate =
                Cell::Near(t.bytes.unwrap() as f64 / 1_048_576.0 / (t.duration_ns as f64 / 1e9), 0.000_51);
            let command = text(t.command.to_string().trim_start_matches("CL_COMMAND_"));
            let columns = ["Command Type", "Duration(ms)", "Transfer Size", "Transfer Rate(MB/s)"];
            row(place, ids)
                .into_iter()
                .chain(row(columns, [command, ms(t.duration_ns), size(t.bytes), rate]))
                .collect()
        });
        check(&name, vendor["Top10DataTransferSummary"].as_array().unwrap(), transfers);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_context_summary_equals_amds() {
    for (name, report, vendor) in runs() {
        let contexts = report.contexts.iter().map(|c| {
            let kinds: [(&str, TransferTotals); 4] =
                [("Read", c.reads), ("Write", c.writes), ("Map", c.maps), ("Copy", c.copies)];
            let (calls, total_ns) = (
                kinds.iter().map(|kind| kind.1.calls).sum::<u64>(),
                kinds.iter().map(|kind| kind.1.total_ns).sum(),
            );
            let columns = [
                "Context ID",
                "# of Buffers",
                "# of Images",
                "# of Memory Transfer",
                "Total Memory Time(ms)",
            ];
            let mut cells = row(
                columns,
                [text(c.context_id), text(c.buffers), text(c.images), text(calls), ms(total_ns)],
            );
            for (kind, totals) in kinds {
                let columns =
                    [&*format!("# of {kind}"), &format!("Total {kind} Time(ms)"), &format!("Size of {kind}")];
                cells.extend(row(columns, [text(totals.calls), ms(totals.total_ns), size(totals.bytes)]));
            }
            for on in &c.kernels {
                let columns = [
                    &*format!("# of Kernel Dispatch - {}", on.device),
                    &format!("Total Kernel Time(ms) - {}", on.device),
                ];
                cells.extend(row(columns, [text(on.calls), ms(on.total_ns)]));
            }
            cells
        });
        check(&name, vendor["ContextSummary"].as_array().unwrap().split_last().unwrap().1, contexts);
        let reads = report.transfers.iter().find(|row| row.command == CommandType::READ_BUFFER).unwrap();
        assert_eq!(
            (reads.bytes, reads.timing.total_ns),
            (report.contexts[0].reads.bytes, report.contexts[0].reads.total_ns)
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_finding_of_amds_is_ours_at_the_same_call() {
    let rules = [
        ("leak", "Memory leak"),
        ("blocking-write", "Blocking write"),
        ("small-global-size", "Global Work size"),
        ("redundant-sync", "Redundant"),
    ];
    for (name, report, vendor) in runs() {
        let rows = vendor["BestPractices"].as_array().unwrap();
        let mut matched = 0;
        for (rule, words) in rules {
            let theirs: Vec<_> =
                rows.iter().filter(|row| row["Message"].as_str().unwrap().contains(words)).collect();
            let ours: Vec<_> = report.findings.iter().filter(|finding| finding.rule == rule).collect();
            assert_eq!(
                ours.iter().map(|finding| finding.count).sum::<u64>(),
                theirs.len() as u64,
                "{name}: {rule}"
            );
            matched += theirs.len();

            // A poll has no call index.
            let places = ours.iter().flat_map(|finding| &finding.places);
            let ours: BTreeSet<_> = places
                .filter_map(|place| Some((place.display_id?, place.handle.map(|handle| handle.0))))
                .collect();
            let place = |row: &&Value| {
                let message =
                    row["Message"].as_str().filter(|message| !message.ends_with("clGetEventInfo"))?;
                let handle = message
                    .split_once("Handle = 0x")
                    .map(|(_, rest)| u64::from_str_radix(rest.split(']').next().unwrap(), 16).unwrap());
                Some((row["Call Index"].as_str()?.parse().unwrap(), handle))
            };
            assert_eq!(ours, theirs.iter().filter_map(place).collect(), "{name}: {rule}");
        }
        assert_eq!(matched, rows.len(), "{name}");
    }
}
