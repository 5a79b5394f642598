//! Why the compiler's figure is not the hardware's.

use super::{Advice, AdviceKind};
use crate::model::inputs::round_up;
use crate::model::{Inputs, hardware, llvm};
use crate::{Model, Occupancy, Resource, words};

pub(super) fn difference(inputs: &Inputs, now: &Occupancy, printed: Option<u64>) -> Option<Advice> {
    let printed = printed?;
    if inputs.model != Model::Hardware || now.waves() == 0 || printed as f64 == now.waves_per_simd() {
        return None;
    }
    let mut reasons =
        if printed == llvm::printed(inputs) { reasons(inputs, now, printed) } else { Vec::new() };
    if reasons.is_empty() {
        reasons.push(
            "worked from another work-group size, target or wave cap, or is a version with another formula"
                .to_owned(),
        );
    }
    let message = format!(
        "The compiler says {} per SIMD, not {}: it {}.",
        words::count(printed, "wave"),
        words::decimal(now.waves_per_simd()),
        words::list(&reasons, "and"),
    );
    Some(Advice::note(AdviceKind::Compiler, message))
}

fn reasons(inputs: &Inputs, now: &Occupancy, printed: u64) -> Vec<String> {
    if printed == now.peak_waves_per_simd() {
        return vec!["counts the busiest SIMD, where this is the mean".to_owned()];
    }
    let limiters = now.limiters();
    let mut reasons = Vec::new();
    let at_this_size = Inputs { compiled_sizes: None, ..*inputs };
    if llvm::printed(&at_this_size) != printed {
        reasons.push("takes the best work-group size that the kernel allows".to_owned());
    }
    if inputs.compiler_wave_slots != inputs.hardware.wave_slots {
        let (assumed, real) = (inputs.compiler_wave_slots, inputs.hardware.wave_slots);
        reasons.push(format!("assumes {assumed} wave slots where this card has {real}"));
    }
    if llvm::lds_pool(inputs) != inputs.lds_pool() && printed < now.peak_waves_per_simd() {
        reasons.push(format!(
            "shares out {} bytes of LDS, not {}",
            llvm::lds_pool(inputs),
            inputs.lds_pool()
        ));
    } else if limiters.contains(&Resource::Lds) {
        reasons.extend(lds_reasons(inputs));
    }
    let mut per_simd = Vec::new();
    if let (true, Some(file)) = (limiters.contains(&Resource::Sgprs), inputs.hardware.sgpr_file) {
        let allocated = hardware::sgprs_per_wave(inputs);
        per_simd.push(file / allocated);
        if llvm::waves_by_sgprs(inputs).is_some_and(|waves| waves > file / allocated) {
            let trap = match inputs.hardware.trap_sgprs {
                0 => String::new(),
                trap => format!(", {trap} of them for the trap handler"),
            };
            reasons.push(format!(
                "counts {} SGPRs where the hardware sets aside {allocated}{trap}",
                inputs.sgprs
            ));
        }
    }
    if limiters.contains(&Resource::Vgprs) || limiters.contains(&Resource::Agprs) {
        per_simd.push(inputs.waves_by_vgprs(inputs.amount(Resource::Vgprs)));
    }
    if per_simd.iter().any(|&waves| waves > now.peak_waves_per_simd()) {
        let group = inputs.waves_in(inputs.size);
        reasons.push(format!("ignores that the {group} waves of a work-group are placed together"));
    }
    reasons
}

fn lds_reasons(inputs: &Inputs) -> Vec<String> {
    let lds = inputs.amount(Resource::Lds);
    let rounded = round_up(lds, inputs.hardware.lds_granule);
    let mut reasons = Vec::new();
    if inputs.launch_lds() > 0 {
        reasons.push("cannot see the dynamic LDS".to_owned());
    }
    if inputs.lds_pool().checked_div(lds) != inputs.lds_pool().checked_div(rounded) {
        reasons.push(format!("does not round {lds} bytes of LDS up to the {rounded} that are allocated"));
    }
    reasons
}
