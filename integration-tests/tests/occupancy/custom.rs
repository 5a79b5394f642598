//! A user's own handler and a user's own device.

use occupancy::{Device, IOccupancyInfoDataHandler, Resource, Summary, assembly, chart};

use crate::support::run;
use crate::{bytes, device, object};

/// An autotuner's candidate, with only the required methods.
struct Candidate {
    device: Device,
    tile: u64,
}

impl IOccupancyInfoDataHandler for Candidate {
    fn device(&self) -> &Device {
        &self.device
    }
    fn kernel_name(&self) -> &str {
        "gemm"
    }
    fn workgroup_size(&self) -> u64 {
        256
    }
    fn used_vgprs(&self) -> u64 {
        40 + self.tile
    }
    fn used_sgprs(&self) -> u64 {
        32
    }
    fn used_lds(&self) -> u64 {
        self.tile * 128
    }
}

#[test]
fn a_handler_that_gives_only_inputs_gets_everything() {
    let handler: &dyn IOccupancyInfoDataHandler = &Candidate { device: device("RX 7900 XTX"), tile: 64 };
    // 104 VGPRs round to 120, and 1536 / 120 is 12 waves on each of a WGP's 4 SIMDs.
    let limits = [
        handler.waves_limit_by_vgpr(),
        handler.waves_limit_by_sgpr(),
        handler.waves_limit_by_lds(),
        handler.waves_limit_by_workgroup(),
    ];
    assert_eq!(limits, [48, 64, 64, 64]);
    assert_eq!(
        [handler.max_waves_per_cu(), handler.max_workgroups_per_cu(), handler.simds_per_cu()],
        [64, 32, 4]
    );
    assert_eq!(
        [handler.wavefront_size(), handler.waves_per_workgroup(), handler.max_waves_per_workgroup()],
        [32, 8, 32]
    );
    assert_eq!(
        (handler.device_name(), handler.device_gfx_ip(), handler.compute_unit_count()),
        ("RX 7900 XTX", Some(11), Some(96))
    );
    assert_eq!(handler.occupancy().groups_on(96), 6 * 48);
    insta::assert_json_snapshot!(Summary::of(handler));

    let mut page = Vec::new();
    handler.generate_occupancy_chart(&mut page).unwrap();
    assert!(String::from_utf8(page).unwrap().contains(&chart::svg(handler)));
}

#[test]
fn a_described_device_is_calculated_and_read_for() {
    let mut hardware = *device("gfx1100").hardware();
    (hardware.wave_slots, hardware.vgpr_file, hardware.vgpr_granule) = (24, 2048, 32);
    let next = Device::custom("gfx1900", hardware).unwrap();
    let result = Candidate { device: next.clone(), tile: 64 }.occupancy();
    assert_eq!((result.waves(), result.max_waves(), result.limiters()), (64, 96, vec![Resource::Vgprs]));

    let text = String::from_utf8(bytes(&object("gfx1100.s"))).unwrap().replace("gfx1100", "gfx1900");
    assert!(
        assembly::read(text.as_bytes(), None)
            .unwrap_err()
            .to_string()
            .starts_with("unknown target \"gfx1900\"")
    );
    assert_eq!(assembly::read(text.as_bytes(), Some(&next)).unwrap().kernels[0].max_waves_per_cu(), 96);

    hardware.lds_granule = 0;
    let message = Device::custom("broken", hardware).unwrap_err().to_string();
    assert_eq!(message, "the device's lds_granule is 0, expected 1 to 16777216");
}

#[test]
fn the_command_takes_a_described_device() {
    let folder = tempfile::tempdir().unwrap();
    let with = |json: &str| {
        let path = folder.path().join("device.json");
        std::fs::write(&path, json).unwrap();
        run(&[&"occupancy", &"--device", &path, &"--workgroup-size=64", &"--format=json"])
    };
    let report = with(r#"{"name": "gfx1900", "like": "gfx1201", "wave_slots": 12}"#).json();
    assert_eq!(
        (&report["kernels"][0]["target"], &report["kernels"][0]["groups"]),
        (&"gfx1900".into(), &24.into())
    );
    assert!(
        with(r#"{"name": "x", "like": "gfx1201", "slots": 12}"#).refusal().contains("unknown field `slots`")
    );
    assert!(with(r#"{"name": "x"}"#).refusal().contains("missing field"));
}
