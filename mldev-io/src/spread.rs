//! Parameters laid out element by element, for groups too short to be worth a kernel call each.

use crate::engine::STAGE;
use crate::kernel::{lanes, vectorized};
use crate::params::{reciprocal, steps_to_real, to_steps};
use crate::{Params, TensorParams};

/// The scale and zero point of each element of one stage. Zero points are exact up to 24 bits.
#[repr(C, align(64))]
pub(crate) struct Spread {
    pub scales: [f32; STAGE],
    pub zero_points: [f32; STAGE],
}

impl Spread {
    pub fn new(params: &TensorParams<'_>) -> Self {
        Self { scales: [params.base.scale; STAGE], zero_points: [params.base.zero_point as f32; STAGE] }
    }

    /// Takes the parameters of the window's first `len` elements.
    pub fn load(&mut self, params: &TensorParams<'_>, len: usize) {
        let Some(groups) = params.groups else { return };
        vectorized(
            params.base.backend(),
            #[inline(always)]
            || {
                groups.walk(
                    params.start(),
                    len,
                    #[inline(always)]
                    |run| {
                        let scales = &mut self.scales[run.elements.clone()];
                        let zero_points = &mut self.zero_points[run.elements];
                        let own_zero_points = params.zero_points.get(run.group..).unwrap_or_default();
                        if run.each_its_own {
                            params.scales.copy_to(run.group, scales);
                            zero_points
                                .iter_mut()
                                .zip(own_zero_points)
                                .for_each(|(to, &from)| *to = from as f32);
                        } else {
                            fill(scales, params.scales.get(run.group));
                            if let Some(&zero_point) = own_zero_points.first() {
                                fill(zero_points, zero_point as f32);
                            }
                        }
                    },
                );
            },
        );
    }

    /// Divides or multiplies each value by its own scale.
    pub fn scale_to_steps(&self, base: &Params, values: &mut [f32]) {
        let divide = base.divide;
        vectorized(
            base.backend(),
            #[inline(always)]
            || {
                let pairs = values.iter_mut().zip(&self.scales);
                if divide {
                    pairs.for_each(|(value, &scale)| *value = to_steps(*value, scale, true));
                } else {
                    pairs.for_each(|(value, &scale)| *value = to_steps(*value, reciprocal(scale), false));
                }
            },
        );
    }

    /// Rounds steps and adds the zero points, so that a plain cast gives the integer codes.
    pub fn add_zero_points(&self, base: &Params, steps: &mut [f32]) {
        let ties_away = base.ties_away;
        vectorized(
            base.backend(),
            #[inline(always)]
            || {
                for (steps, &zero_point) in steps.iter_mut().zip(&self.zero_points) {
                    *steps = if steps.is_nan() { 0.0 } else { lanes::round(*steps, ties_away) } + zero_point;
                }
            },
        );
    }

    /// Turns plainly cast codes into real values.
    pub fn scale_to_reals(&self, params: &TensorParams<'_>, codes: &mut [f32]) {
        vectorized(
            params.base.backend(),
            #[inline(always)]
            || {
                if params.has_zero_points() {
                    codes
                        .iter_mut()
                        .zip(&self.zero_points)
                        .for_each(|(code, &zero_point)| *code -= zero_point);
                }
                codes
                    .iter_mut()
                    .zip(&self.scales)
                    .for_each(|(steps, &scale)| *steps = steps_to_real(*steps, scale));
            },
        );
    }
}

/// `slice::fill` spends most of a short run choosing among its loops.
#[inline(always)]
fn fill(run: &mut [f32], value: f32) {
    if let Ok(block) = <&mut [f32; 32]>::try_from(&mut *run) {
        *block = [value; 32];
    } else if let Ok(block) = <&mut [f32; 16]>::try_from(&mut *run) {
        *block = [value; 16];
    } else {
        run.fill(value);
    }
}
