//! `.occupancy` files.

use occupancy::rcp::{self, Row};
use occupancy::{Generation, IOccupancyInfoDataHandler, Model, Resource};

use crate::support::run;
use crate::{FIXTURES, bytes, kernel};

fn fixture() -> String {
    String::from_utf8(bytes(&format!("{FIXTURES}/run.occupancy"))).unwrap()
}

fn written(file: &rcp::File) -> String {
    let mut text = Vec::new();
    rcp::write(file, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn every_accessor_gives_its_column() {
    let file = rcp::read(fixture().as_bytes()).unwrap();
    let row = &file.rows[1];
    let or_zero = |value: Option<u64>| value.unwrap_or(0);
    let before = [
        or_zero(row.compute_unit_count()),
        row.max_waves_per_cu(),
        row.max_workgroups_per_cu(),
        row.max_vgprs(),
        row.max_sgprs(),
        row.max_lds(),
        row.used_vgprs(),
        row.used_sgprs(),
        row.used_lds(),
        row.wavefront_size(),
        row.workgroup_size(),
        row.waves_per_workgroup(),
        row.max_workgroup_size(),
        row.max_waves_per_workgroup(),
        or_zero(row.global_work_size()),
        or_zero(row.max_global_work_size()),
        row.waves_limit_by_vgpr(),
        row.waves_limit_by_sgpr(),
        row.waves_limit_by_lds(),
        row.waves_limit_by_workgroup(),
    ];
    let line = format!(
        "{},{},{},{},{},{},{}",
        or_zero(row.thread_id()),
        row.kernel_name(),
        row.device_name(),
        before.map(|number| number.to_string()).join(","),
        row.occupancy_percent(),
        or_zero(row.device_gfx_ip()),
        row.simds_per_cu()
    );
    assert_eq!(Some(&*line), fixture().lines().nth(7));
    assert_eq!((row.kernel_name(), row.generation()), ("tile<float, 16>", Generation::VolcanicIsland));
    assert_eq!(row.occupancy().limiters(), [Resource::Lds]);
    assert_eq!(file.rows.iter().map(Row::is_known).collect::<Vec<_>>(), [true, true, true, false]);
    assert_eq!(written(&file), fixture());
}

#[test]
fn every_version_and_locale_reads_alike() {
    let mut file = rcp::read(fixture().as_bytes()).unwrap();
    let figures = |file: &rcp::File| {
        Vec::from_iter(
            file.rows.iter().map(|row| (row.kernel_name().to_owned(), row.occupancy(), row.generation())),
        )
    };
    for (version, separator, columns) in [("2.5.1804", ',', 24), ("2.6.2235", ';', 24), ("5.1", '\t', 26)] {
        (file.profiler_version, file.separator) = (version.to_owned(), separator);
        let text = written(&file);
        assert_eq!(text.lines().last().unwrap().split(separator).count(), columns);
        let utf16: Vec<u8> =
            "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let mixed = text.replacen("Thread ID", "thread id", 1).replace('\n', "\r\n");
        for variant in [text.trim_end().as_bytes(), mixed.as_bytes(), &utf16] {
            assert_eq!(figures(&rcp::read(variant).unwrap()), figures(&file), "{version}");
        }
    }
    let other_heading = fixture()
        .lines()
        .map(
            |line| {
                if line.starts_with("Thread") { line.replace(',', ";") + "\n" } else { format!("{line}\n") }
            },
        )
        .collect::<String>();
    assert_eq!(rcp::read(other_heading.as_bytes()).unwrap().rows, file.rows);
}

#[test]
fn columns_that_a_spreadsheet_added_change_nothing() {
    let clean = rcp::read(fixture().as_bytes()).unwrap().rows;
    for (heading, row) in [(",Note", ",7"), (",Note", ","), (",,", ",,"), ("", ",,")] {
        let end = |line: &str| if line.starts_with("Thread") { heading } else { row };
        let lines =
            fixture().lines().skip(5).map(|line| format!("{line}{}\n", end(line))).collect::<String>();
        assert_eq!(rcp::read(lines.as_bytes()).unwrap().rows, clean, "{heading} {row}");
    }
}

#[test]
fn any_handler_can_be_written() {
    let mut kernel = kernel("gfx1100", 96, 104, 20, 1000);
    kernel.dynamic_lds_bytes = Some(24);
    let mut file = rcp::File::default();
    file.rows.push(Row::of(&kernel).unwrap());
    let row = rcp::read(written(&file).as_bytes()).unwrap().rows.remove(0);
    assert_eq!((row.used_lds(), row.occupancy_percent(), row.model()), (1024, 75.0, Model::Rcp));
    assert_eq!(row.occupancy().waves_per_simd(), kernel.occupancy().waves_per_simd());
}

#[test]
fn damage_names_its_line_and_a_cut_is_a_warning() {
    let message = |from, to| rcp::read(fixture().replacen(from, to, 1).as_bytes()).unwrap_err().to_string();
    assert_eq!(message("Size of wavefront", "Width"), "line 6: found no column \"Size of wavefront\"");
    assert_eq!(
        message(",36,", ",x,"),
        "line 7: found \"x\" for \"Number of compute units\", expected a whole number"
    );
    assert_eq!(message(",36,", ","), "line 7: found 25 values, expected 26");
    assert_eq!(message(",36,", ",36,36,"), "line 7: found \"36\" for \"Device Name\", expected a name");
    let cut = rcp::read(&fixture().as_bytes()[..fixture().len() - 20]).unwrap();
    assert_eq!(
        (cut.rows.len(), cut.warnings[1].to_string()),
        (3, "line 5: KernelCount is 4, but there are 3 rows".to_owned())
    );
}

#[test]
fn the_command_shows_recorded_figures_or_recalculates() {
    let path = format!("{FIXTURES}/run.occupancy");
    let percents = |model: &str| {
        let report = run(&[&"occupancy", &path, &"--format=json", &model]).json();
        Vec::from_iter(
            report["kernels"]
                .as_array()
                .unwrap()
                .iter()
                .map(|kernel| kernel["occupancy_percent"].as_f64().unwrap()),
        )
    };
    assert_eq!(percents("--all"), [30.0, 50.0]);
    // Ellesmere has 32 wave slots, not 40, and 13,056 bytes round up to 13,312.
    assert_eq!(percents("--model=hardware"), [37.5, 50.0]);
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_read_and_are_written_back_as_they_were() {
    let files = std::fs::read_dir(integration_tests::shared("data/traces"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "occupancy")).collect();
    assert_eq!(files.len(), 10);
    for path in files {
        let text = std::fs::read_to_string(&path).unwrap();
        let file = rcp::read(text.as_bytes()).unwrap();
        assert!(file.rows.iter().all(|row| row.occupancy().percent() == row.occupancy_percent()));
        assert_eq!(written(&file).trim_end(), text.replace('\r', "").trim_end(), "{path:?}");
    }
}
