//! Traces that were cut, edited, joined or saved by a spreadsheet, and those past a limit.

use std::io::{self, Read};

use occupancy::rocprofv3::{Agents, Report};

use crate::written::{NEW, OLD, SAMPLE, on, rules, text_of, trace};

fn read(bytes: impl AsRef<[u8]>) -> Report {
    on("MI300X").run(bytes.as_ref()).unwrap()
}

fn refusal(reader: impl Read) -> String {
    on("MI300X").run(reader).unwrap_err().to_string()
}

/// The sample with `change` made to each row, the header included.
fn resaved(separator: u8, change: impl Fn(Vec<String>) -> Vec<String>) -> String {
    let text = text_of(SAMPLE);
    let mut out = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).records() {
        out.write_record(change(row.unwrap().iter().map(String::from).collect())).unwrap();
    }
    String::from_utf8(out.into_inner().unwrap()).unwrap()
}

fn with_numbers(separator: u8, spell: impl Fn(&str) -> String) -> String {
    let cell = |cell: String| if cell.parse::<u64>().is_ok() { spell(&cell) } else { cell };
    resaved(separator, |row| row.into_iter().map(cell).collect())
}

fn grouped(digits: &str, mark: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(mark)
}

#[test]
fn a_file_saved_again_gives_the_clean_report() {
    let (text, clean) = (text_of(SAMPLE), read(text_of(SAMPLE)));
    let (header, rows) = text.split_once('\n').unwrap();
    let variants = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', ",,\n,,,\n\n"),
        text.trim_end().to_owned(),
        format!("{text}Total,,24,0,9,9,9,,9,9,9{}\nChecked on Monday", ",9".repeat(11)),
        format!("\u{feff}sep=,\nRun of Monday\n\n{text}"),
        format!("{}\n{rows}", header.to_lowercase()),
        format!("{}\n{rows}", header.to_uppercase().replace('_', " ")),
        format!("{header}\n{}", rows.lines().rev().map(|row| format!("{row}\n")).collect::<String>()),
        resaved(b';', |row| row),
        resaved(b'\t', |row| row.into_iter().rev().collect()),
        resaved(b',', |row| [vec![String::new()], row].concat()),
        with_numbers(b',', |digits| grouped(digits, ",")),
        with_numbers(b';', |digits| grouped(digits, ".") + ",00"),
        with_numbers(b',', |digits| format!(" {digits}.0 ")),
        with_numbers(b',', |digits| format!("=\"{digits}\"")),
    ];
    for variant in variants {
        assert_eq!(read(&variant), clean, "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), clean);
}

#[test]
fn lost_digits_are_never_used_silently() {
    let shortened =
        with_numbers(b',', |n| if n.len() > 11 { format!("{}.{}E+15", &n[..1], &n[1..6]) } else { n.into() });
    let message = refusal(shortened.as_bytes());
    assert!(
        message.starts_with("line 2: Start_Timestamp is \"1.84320E+15\", which lost digits"),
        "{message}"
    );

    let zeroed = read(with_numbers(b',', |n| if n.len() > 15 { format!("{}0", &n[..15]) } else { n.into() }));
    assert!(
        zeroed.notes[0].is_warning && zeroed.notes[0].message.contains("off by 10 ns"),
        "{:?}",
        zeroed.notes
    );
}

#[test]
fn a_trace_cut_anywhere_keeps_its_whole_rows() {
    let text = text_of(SAMPLE);
    let (header_end, last_start) = (text.find('\n').unwrap() + 1, text.trim_end().rfind('\n').unwrap() + 1);
    for end in last_start + 2..text.len() - 1 {
        let report = read(&text[..end]);
        assert_eq!((report.calls, report.complete, rules(&report)[0]), (23, false, "cut-short"), "{end}");
    }
    let empty = read(&text[..header_end]);
    assert_eq!((empty.calls, empty.complete, empty.kernels.len()), (0, true, 0));
}

#[test]
fn joined_traces_add_up() {
    let (once, twice) = (read(text_of(SAMPLE)), read(text_of(SAMPLE).repeat(2)));
    assert_eq!((twice.calls, twice.total_ns), (48, 2 * once.total_ns));
    assert_eq!(twice.agents[0].busy_ns, Some(once.total_ns));
}

#[test]
fn damage_is_refused_with_its_line() {
    let text = trace(OLD, &[("a", "0,0", 64), ("b", "0,7", 64), ("c", "0,0", 64)]);
    let cases = [
        ("0,7", "0,seven", "line 3: Private_Segment_Size is \"seven\", expected a whole number from 0 up"),
        ("0,7", "0,", "line 3: Private_Segment_Size is \"\", expected a whole number from 0 up"),
        ("0,7", "0", "line 3: found 11 cells, expected 12"),
        ("\"b\"", "b<1, 2>", "line 3: found 13 cells, expected 12"),
        ("2000,3000", "3000,2000", "line 3: the kernel ends at 2000, before its start at 3000"),
        ("Grid_Size_Y", "Y", "line 1: the header has no column Grid_Size_Y"),
        ("Kernel_Name", "Kernel", "line 1: the header has no column Kernel_Name"),
    ];
    for (old, new, expected) in cases {
        for line_end in ["\n", "\r\n", "\r"] {
            assert_eq!(refusal(text.replace(old, new).replace('\n', line_end).as_bytes()), expected);
        }
    }
    let spaced = format!("title\n{}", text.replace("0,7", "0,-1").replace('\n', "\n\n"));
    assert!(refusal(spaced.as_bytes()).starts_with("line 6:"));
}

#[test]
fn a_stray_quote_is_not_taken_for_a_cut() {
    let text = trace(OLD, &[("a", "0,0", 64), ("b", "0,0", 64), ("c", "0,0", 64)])
        .replace('"', "")
        .replace(",a,", ",\"a,");
    assert_eq!(refusal(text.as_bytes()), "line 2: a quote is opened and never closed");
}

#[test]
fn input_past_a_limit_is_refused() {
    let header = trace(NEW, &[]);
    assert!(refusal(header.as_bytes().chain(io::repeat(b'x'))).contains("longer than the limit of 4194304"));

    let names: Vec<String> = (0..=100_000).map(|n| n.to_string()).collect();
    let rows: Vec<_> = names.iter().map(|name| (name.as_str(), "0,0", 64)).collect();
    let message = refusal(trace(OLD, &rows).as_bytes());
    assert!(message.starts_with("line 100002: ") && message.ends_with("limit of 100000"), "{message}");

    let mut agents = trace(OLD, &rows[..1025]);
    names[..1025].iter().for_each(|name| agents = agents.replacen("Agent 2", name, 1));
    assert!(refusal(agents.as_bytes()).ends_with("more agents than the limit of 1024"));
    let listed = format!("Node_Id,Agent_Type,Name\n{}", "1,GPU,gfx942\n".repeat(1025));
    assert!(Agents::read(listed.as_bytes()).unwrap_err().to_string().ends_with("limit of 1024"));
}

#[test]
#[ignore = "needs 70 MB of names, which is slow without optimisation"]
fn names_past_their_limit_are_refused() {
    let names: Vec<String> = (0..33).map(|n| format!("{n}{}", "k".repeat(2 << 20))).collect();
    let rows: Vec<_> = names.iter().map(|name| (name.as_str(), "0,0", 64)).collect();
    assert!(refusal(trace(OLD, &rows).as_bytes()).ends_with("limit of 67108864 bytes"));
}

#[test]
fn grids_past_the_limit_are_summed_up_and_still_counted() {
    let mut text = trace(OLD, &[]);
    (1..=50_010).for_each(|n| text += &format!("2,k,{n},{},0,0,64,1,1,{n},1,1\n", n + 3));
    let report = read(text);
    let (kernel, rest) = (&report.kernels[0], &report.kernels[0].shapes[0]);
    assert_eq!((kernel.timing.calls, kernel.timing.total_ns, kernel.shapes.len()), (50_010, 150_030, 50_001));
    assert_eq!((rest.grid, rest.timing.calls, rest.occupancy.as_ref().unwrap().small_grid), (None, 10, None));
    assert_eq!(rules(&report)[0], "many-grids");
}
