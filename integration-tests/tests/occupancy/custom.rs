//! A user's own handler and a user's own device.

use occupancy::{
    AgprFile, Device, IOccupancyInfoDataHandler, Kernel, Model, Resource, Summary, assembly, chart,
};
use proptest::prelude::*;

use crate::support::run;
use crate::{bytes, device, object};

#[path = "../../../occupancy/examples/launch_size.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod launch_size;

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
    let mut hardware = device("gfx1100").hardware().clone();
    (hardware.wave_slots, hardware.vgpr_file, hardware.vgpr_granule) = (24, 2048, 32);
    let next = Device::custom("gfx1900", hardware.clone()).unwrap();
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

#[test]
fn the_example_picks_a_launch_size() {
    // Of 64 KiB, groups of 192 take 8 KiB each as those of 256 do: 8 groups of 3 waves fill 24 of 32 slots.
    assert_eq!(
        launch_size::plan(&bytes(crate::SAMPLE), "reduce", "MI300X").unwrap(),
        [
            "  64 work-items: 100.0%",
            " 128 work-items: 100.0%",
            " 192 work-items:  75.0%",
            " 256 work-items: 100.0%",
            "Launch 256 at a time; 2432 work-groups fill the GPU.",
        ]
    );
}

fn figure() -> impl Strategy<Value = u64> {
    prop_oneof![1..4u64, 1..300u64, Just(8192)]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn any_device_that_is_accepted_gives_a_result_in_range(
        figures in prop::array::uniform15(figure()),
        uses in prop::array::uniform5(prop_oneof![4 => 0..4u64, 4 => 0..300u64, 1 => Just(u64::MAX)]),
        like in prop::sample::select(&["gfx600", "gfx908", "gfx942", "gfx1100"][..]),
        agpr_file in prop::sample::select(&[AgprFile::None, AgprFile::Separate, AgprFile::Unified][..]),
        model in prop::sample::select(&[Model::Hardware, Model::Llvm22, Model::Rcp][..]),
    ) {
        let mut it = device(like).hardware().clone();
        let [sgpr_file, size, rest @ ..] = figures;
        [
            it.simds_per_cu, it.wave_slots, it.barriers_per_cu, it.vgpr_file, it.vgpr_granule, it.max_vgprs,
            it.sgpr_granule, it.min_sgprs, it.max_sgprs, it.trap_sgprs, it.lds_per_cu, it.max_lds, it.lds_granule,
        ] = rest;
        (it.sgpr_file, it.max_workgroup_size, it.agpr_file) = (it.sgpr_file.and(Some(sgpr_file)), size.min(300), agpr_file);
        let mut kernel = Kernel::new("k", Device::custom("odd", it).unwrap());
        let [size, rest @ ..] = uses;
        [kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.lds_bytes] = rest;
        (kernel.workgroup_size, kernel.model) = (Some(size), model);
        prop_assert!((0.0..=100.0).contains(&Summary::of(&kernel).occupancy_percent));
        prop_assert!(!chart::svg(&kernel).contains("NaN"));
    }
}
