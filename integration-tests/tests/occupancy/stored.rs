//! Text as Windows stores it, given to the library as it is.

use occupancy::{assembly, rcp, remarks, rocprofv3, triton};

use crate::support::run;
use crate::{FIXTURES, SAMPLE, bytes, object};

fn marked(path: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", String::from_utf8(bytes(path)).unwrap());
    let wide = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    [wide(u16::to_le_bytes), wide(u16::to_be_bytes), text.clone().into_bytes()]
}

#[test]
fn each_text_format_is_recognised_by_its_own_module_alone() {
    let cache = std::fs::read_dir(integration_tests::repo("samples/triton-cache")).unwrap();
    let json = cache.map(|folder| folder.unwrap().path().join("matmul.json")).find(|path| path.exists());
    let paths = [
        object("gfx942.s"),
        format!("{FIXTURES}/run.occupancy"),
        object("gfx942-remarks.log"),
        "samples/rocprofv3/synthetic_kernel_trace.csv".to_owned(),
        json.unwrap().display().to_string(),
    ];
    let all =
        [assembly::recognize, rcp::recognize, remarks::recognize, rocprofv3::recognize, triton::recognize];
    for (own, path) in paths.iter().enumerate() {
        for stored in marked(path) {
            let head = &stored[..stored.len().min(3001)];
            assert_eq!(all.map(|recognize| recognize(head)), std::array::from_fn(|at| at == own), "{path}");
        }
    }
}

#[test]
fn a_log_from_powershell_is_passed_over_in_a_folder_like_any_other() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("build.log"), &marked(&object("gfx942-remarks.log"))[0]).unwrap();
    std::fs::write(folder.path().join("kernels.co"), bytes(SAMPLE)).unwrap();
    let report = run(&[&"occupancy", &folder.path(), &"--format=json"]).json();
    assert_eq!((&report["complete"], report["kernels"].as_array().unwrap().len()), (&true.into(), 5));
}
