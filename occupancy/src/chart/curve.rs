//! The waves at every amount of one resource, as exact steps.

use crate::Resource;
use crate::model::Inputs;

/// Amounts that give the same waves. Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Step {
    pub first: u64,
    pub last: u64,
    pub waves_per_simd: f64,
}

pub(super) fn steps(inputs: &Inputs, resource: Resource) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut first = u64::from(resource != Resource::Lds);
    while first <= inputs.most(resource) {
        let result = inputs.with(resource, first).calculate();
        // Waves rise and fall with the work-group size, so each size is tried.
        let last = if resource == Resource::WorkgroupSize {
            first
        } else {
            inputs.most_for(resource, first, result.waves())
        };
        match steps.last_mut() {
            Some(step) if step.waves_per_simd == result.waves_per_simd() => step.last = last,
            _ => steps.push(Step { first, last, waves_per_simd: result.waves_per_simd() }),
        }
        first = last + 1;
    }
    steps
}
