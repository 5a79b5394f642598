//! Advice, checked by following it.

use occupancy::{
    AdviceKind, Change, Device, IOccupancyInfoDataHandler, Kernel, Mode, Model, Resource, Summary, chart,
};
use proptest::prelude::*;

use crate::kernel;

fn set(kernel: &Kernel, resource: Resource, amount: u64) -> Kernel {
    let mut kernel = kernel.clone();
    match resource {
        // Past 256, the rest of a unified file is AGPRs.
        Resource::Vgprs
            if amount > 256 && kernel.device.hardware().agpr_file == occupancy::AgprFile::Unified =>
        {
            (kernel.vgprs, kernel.agprs) = (256, amount - 256)
        }
        Resource::Vgprs => (kernel.vgprs, kernel.agprs) = (amount, 0),
        Resource::Sgprs => kernel.sgprs = amount,
        Resource::Lds => kernel.lds_bytes = amount,
        _ => kernel.workgroup_size = Some(amount),
    }
    kernel
}

fn follow(kernel: &Kernel, changes: &[Change]) -> Kernel {
    changes.iter().fold(kernel.clone(), |kernel, change| set(&kernel, change.resource, change.to))
}

fn waves(kernel: &Kernel) -> f64 {
    kernel.occupancy().waves_per_simd()
}

fn any_model() -> impl Strategy<Value = Model> {
    prop::sample::select(vec![Model::Hardware, Model::Hardware, Model::Llvm22, Model::Rcp])
}

fn any_device() -> impl Strategy<Value = Device> {
    prop::sample::select(Device::targets().collect::<Vec<_>>())
}

prop_compose! {
    fn plausible()(
        device in any_device(), model in any_model(), size in 1..=1024u64, vgprs in 0..=256u64, sgprs in 0..=108u64,
        lds in prop_oneof![Just(0), 1..=32768u64], wave64: bool, cu_mode: bool,
    ) -> Kernel {
        let mut kernel = kernel(device.target(), size, vgprs, sgprs, lds);
        kernel.model = model;
        kernel.wave_size = if wave64 { 64 } else { kernel.wave_size };
        kernel.mode = if cu_mode { Mode::Cu } else { kernel.mode };
        kernel
    }
}

fn extreme() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), Just(32), Just(64), Just(u64::MAX), 0..300u64, any::<u64>()]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    #[test]
    fn a_gain_is_real_and_the_least_and_headroom_is_exact(kernel in plausible()) {
        let (now, advice) = (waves(&kernel), kernel.advice());
        for advice in &advice {
            let followed = follow(&kernel, &advice.changes);
            let one_more = |change: &Change| set(&followed, change.resource, change.to + 1);
            match advice.kind {
                AdviceKind::Gain => {
                    prop_assert!(waves(&followed) > now && Some(waves(&followed)) == advice.waves_per_simd);
                    prop_assert!(advice.changes.iter().all(|change| waves(&one_more(change)) == now), "{advice}");
                }
                AdviceKind::Headroom if kernel.model == Model::Hardware => {
                    prop_assert_eq!(waves(&followed), now);
                    prop_assert!(advice.changes.iter().all(|change| waves(&one_more(change)) < now), "{advice}");
                }
                _ => {}
            }
        }
        let bare = [Resource::Vgprs, Resource::Sgprs, Resource::Lds].iter().fold(kernel.clone(), |k, &r| set(&k, r, 0));
        prop_assert_eq!(advice.iter().any(|advice| advice.kind == AdviceKind::Gain), waves(&bare) > now);

        let best = (1..=1024).step_by(16).map(|size| waves(&set(&kernel, Resource::WorkgroupSize, size))).fold(now, f64::max);
        let advised = advice.iter().find(|a| a.kind == AdviceKind::WorkgroupSize && !a.message.contains("scales"));
        prop_assert_eq!(advised.map_or(now, |advice| waves(&follow(&kernel, &advice.changes))), best);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn any_numbers_give_an_answer(device in any_device(), model in any_model(), all in prop::collection::vec(extreme(), 12)) {
        let mut kernel = kernel(device.target(), all[0], all[1], all[2], all[3]);
        (kernel.model, kernel.agprs, kernel.wave_size, kernel.lds_per_work_item) = (model, all[4], all[5], all[6]);
        (kernel.allocated_vgprs, kernel.allocated_sgprs, kernel.global_work_size) = (Some(all[7]), Some(all[8]), Some(all[9]));
        kernel.compiled_workgroup_sizes = Some(all[10]..=all[11]);
        prop_assert!((0.0..=100.0).contains(&Summary::of(&kernel).occupancy_percent));
        prop_assert!(!chart::svg(&kernel).contains("NaN"));
    }
}

#[test]
fn advice_in_words() {
    let mut cases = [
        kernel("gfx942", 256, 104, 32, 0),
        kernel("gfx942", 256, 128, 32, 16384),
        kernel("gfx906", 128, 24, 32, 0),
        kernel("gfx1100", 1024, 32, 32, 0),
        kernel("MI300X", 100, 256, 100, 0),
        kernel("gfx908", 256, 100, 32, 0),
        kernel("RX 580", 256, 16, 16, 0),
    ];
    cases[3].lds_per_work_item = 48;
    cases[3].mode = Mode::Cu;
    (cases[4].spilled_vgprs, cases[4].scratch_bytes, cases[4].global_work_size) =
        (Some(12), Some(48), Some(10_000));
    cases[5].agprs = 128;
    let words =
        cases.map(|kernel| kernel.advice().iter().map(|advice| format!("{advice}\n")).collect::<String>());
    insta::assert_snapshot!(words.join("\n"));
}
