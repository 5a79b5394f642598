//! Arithmetic with each element's own parameters, for groups too short to be worth a kernel call each.
//!
//! Only the scaling happens here. A kernel's plain cast comes before or after it.

use bytemuck::cast_slice;

use crate::TensorParams;
use crate::kernel::{self, lanes, vectorized};
use crate::params::{keep_finite, steps_to_real};
use crate::tensor_params::Scales;

/// The elements of one cache line. Usual block sizes are multiples of it.
const LANES: usize = 16;
/// How far ahead the input is prefetched, in bytes: one stage.
const LEAD: usize = 4096;

/// Scales the bytes of `f32` values, so that a plain cast of `steps` gives their codes.
pub(crate) fn to_codes(params: &TensorParams<'_>, values: &[u8], steps: &mut [f32]) {
    let (divide, ties_away, shifts) = (params.base.divide, params.base.ties_away, params.has_zero_points());
    apply(
        params,
        values,
        steps,
        #[inline(always)]
        move |value, scale, zero_point| {
            let steps = steps_of(value, scale, divide);
            let shifted = lanes::round_narrow(steps, ties_away) + zero_point;
            if shifts { shifted } else { steps }
        },
    );
}

/// Turns plainly cast `codes` into real values.
pub(crate) fn to_reals(params: &TensorParams<'_>, codes: &[f32], values: &mut [f32]) {
    // Even subtracting 0 would quiet a signalling NaN.
    let shifts = params.has_zero_points();
    apply(
        params,
        cast_slice(codes),
        values,
        #[inline(always)]
        move |code, scale, zero_point| steps_to_real(if shifts { code - zero_point } else { code }, scale),
    );
}

/// `value` in steps of `scale`, by division or by the reciprocal.
#[inline(always)]
pub(crate) fn steps_of(value: f32, scale: f32, divide: bool) -> f32 {
    // One division serves both, since the compiler would compute two and choose.
    let quotient = if divide { value } else { 1.0 } / scale;
    let steps = if divide { quotient } else { value * keep_finite(quotient) };
    if scale == 1.0 { value } else { steps }
}

/// Fills `dst` with `convert(value, scale, zero_point)` of each `f32` in `src`, the window of a
/// tensor with groups. Zero points are exact up to 24 bits.
#[inline(always)]
pub(crate) fn apply(
    params: &TensorParams<'_>,
    src: &[u8],
    dst: &mut [f32],
    convert: impl Fn(f32, f32, f32) -> f32 + Copy,
) {
    let (params, src) = (*params, src.as_chunks::<4>().0);
    let groups = params.groups.expect("only parameters with groups are spread");
    let shared_zero_point = params.base.zero_point as f32;
    vectorized(
        params.base.backend(),
        #[inline(always)]
        move || {
            groups.walk(
                params.start(),
                src.len(),
                #[inline(always)]
                |run| {
                    let (src, dst) = (&src[run.elements.clone()], &mut dst[run.elements]);
                    let zero_points = params.zero_points.get(run.group..).unwrap_or_default();
                    let scale = params.scales.get(run.group);
                    let zero_point =
                        zero_points.first().map_or(shared_zero_point, |&zero_point| zero_point as f32);
                    let (own_scales, own_zero_points) = match params.scales {
                        Scales::Plain(scales) if run.each_its_own => (&scales[run.group..], zero_points),
                        _ => (&[][..], &[][..]),
                    };
                    let ((lines, rest), (out_lines, out_rest)) =
                        (src.as_chunks::<LANES>(), dst.as_chunks_mut::<LANES>());
                    for (i, (line, out)) in lines.iter().zip(out_lines).enumerate() {
                        kernel::prefetch(line.as_flattened(), LEAD);
                        let scales = own_scales.as_chunks().0.get(i).copied().unwrap_or([scale; LANES]);
                        let zero_points = match own_zero_points.as_chunks::<LANES>().0.get(i) {
                            Some(own) => kernel::map(own, |zero_point| zero_point as f32),
                            None => [zero_point; LANES],
                        };
                        let mut results: [f32; LANES] = bytemuck::cast(*line);
                        for lane in 0..LANES {
                            results[lane] = convert(results[lane], scales[lane], zero_points[lane]);
                        }
                        *out = results;
                    }
                    for (at, (value, out)) in (lines.len() * LANES..).zip(rest.iter().zip(out_rest)) {
                        let zero_point = own_zero_points.get(at).map_or(zero_point, |&own| own as f32);
                        *out = convert(
                            f32::from_ne_bytes(*value),
                            own_scales.get(at).copied().unwrap_or(scale),
                            zero_point,
                        );
                    }
                },
            );
        },
    );
}
