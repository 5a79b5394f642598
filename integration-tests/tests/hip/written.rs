//! Synthetic traces in each of rocprofv3's spellings, and the fixtures.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use occupancy::Device;
use occupancy::rocprofv3::{Analysis, Report, Shape};
use serde_json::Value;
use tempfile::TempDir;

pub const SAMPLE: &str = "samples/rocprofv3/synthetic_kernel_trace.csv";
pub const SAMPLE_AGENTS: &str = "samples/rocprofv3/synthetic_agent_info.csv";

pub const OLD: &str = "Group_Segment_Size,Private_Segment_Size";
pub const NEW: &str = "LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count";
pub const ROCPD: &str = "Lds_Block_Size,Scratch_Size,Vgpr_Count,Accum_Vgpr_Count,Sgpr_Count";

/// A trace with a dispatch of 1 µs every 2 µs for each name, resource cells and work-group size.
pub fn trace(spelling: &str, rows: &[(&str, &str, u64)]) -> String {
    let (guid_title, guid) = if spelling == ROCPD { ("Guid,", "00-ab,") } else { ("", "") };
    let mut text = format!(
        "{guid_title}Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,{spelling},Workgroup_Size_X,\
         Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n"
    );
    for (index, (name, counts, size)) in rows.iter().enumerate() {
        let (start, end) = (2000 * index, 2000 * index + 1000);
        text += &format!("{guid}Agent 2,\"{name}\",{start},{end},{counts},{size},1,1,1048576,1,1\n");
    }
    text
}

pub fn on(target: &str) -> Analysis<'static> {
    Analysis::new().target(Device::find(target).unwrap())
}

pub fn shape<'a>(report: &'a Report, name: &str) -> &'a Shape {
    &report.kernels.iter().find(|kernel| &*kernel.name == name).unwrap().shapes[0]
}

pub fn rules(report: &Report) -> Vec<&str> {
    report.notes.iter().map(|note| note.rule).collect()
}

pub fn fixture(path: &str) -> PathBuf {
    integration_tests::repo("integration-tests/fixtures/hip").join(path)
}

pub fn object(name: &str) -> PathBuf {
    fixture("../occupancy/objects").join(name)
}

pub fn text_of(path: &str) -> String {
    fs::read_to_string(integration_tests::repo(path)).unwrap()
}

/// The rows of a CSV file, by column.
pub fn table(path: &Path) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn kernels(json: &Value) -> &[Value] {
    json["kernels"].as_array().unwrap()
}

/// A copy of a folder of fixtures, to damage.
pub fn copy_of(folder: &str) -> TempDir {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() { copy(&from, &to) } else { fs::write(to, fs::read(from).unwrap()).unwrap() }
        }
    }
    let scratch = TempDir::new().unwrap();
    copy(&fixture(folder), scratch.path());
    scratch
}
