//! The AVX2 back end, with F16C and FMA.

use core::arch::x86_64::*;
use core::hint::black_box;

use bytemuck::{Pod, cast, cast_ref};

use super::Values;
use super::blocks::{BLOCK, Blocks, Line};
use super::lanes::Integer;
use super::portable::{self, to_steps};
use super::x86::{self, GREATEST_SAFE, LEAST_SAFE, Scaling};
use crate::{ElementType, Params};

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn encode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 if x86::is_plain(params) => encode_8::<true, true>(blocks, params),
        ElementType::U8 if x86::is_plain(params) => encode_8::<false, true>(blocks, params),
        ElementType::I8 => encode_8::<true, false>(blocks, params),
        ElementType::U8 => encode_8::<false, false>(blocks, params),
        ElementType::I16 | ElementType::U16 => encode_16(element, blocks, params),
        ElementType::F16 => encode_f16(blocks, *params),
        _ => portable::encode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn decode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::F16 => decode_f16(blocks, params.scale),
        _ => portable::decode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn stream(to: &mut Line, line: Line) {
    let (to, [low, high]): (&mut [__m256i; 2], [__m256i; 2]) = (bytemuck::cast_mut(to), cast(line));
    // SAFETY: both pointers come from references to vectors, and the engine fences before they are used.
    unsafe {
        _mm256_stream_si256(&raw mut to[0], low);
        _mm256_stream_si256(&raw mut to[1], high);
    }
}

/// Scales and rounds a block without guards. Exact for results of up to 22 bits.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn round(values: &Values, factor: f32, scaling: Scaling, ties_away: bool) -> [__m256i; 8] {
    let (values, factor): ([__m256; 8], _) = (cast(*values), _mm256_set1_ps(factor));
    let mut steps = match scaling {
        Scaling::Multiply => portable::map(&values, |value| _mm256_mul_ps(value, factor)),
        Scaling::Divide => portable::map(&values, |value| _mm256_div_ps(value, factor)),
        Scaling::Correct { reciprocal } => portable::map(&values, |value| {
            let reciprocal = _mm256_set1_ps(reciprocal);
            let estimate = _mm256_mul_ps(value, reciprocal);
            _mm256_fmadd_ps(_mm256_fnmadd_ps(estimate, factor, value), reciprocal, estimate)
        }),
    };
    if ties_away {
        steps = portable::map(&steps, |steps| _mm256_or_ps(steps, _mm256_set1_ps(f32::from_bits(1))));
    }
    portable::map(&steps, |steps| _mm256_cvtps_epi32(steps))
}

/// Callers pass the result through `black_box`, or the usual path's result would go through memory too.
#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn guarded<Code: Pod, Out: Pod>(
    values: &Values,
    integer: &Integer,
    params: &Params,
    narrow: impl Fn(u32) -> Code,
) -> Out {
    x86::guarded(values, integer, params, narrow)
}

/// Applies `join` to each pair of neighbours.
#[inline(always)]
fn pairwise<const N: usize, const HALF: usize>(
    vectors: [__m256i; N],
    join: impl Fn(__m256i, __m256i) -> __m256i,
) -> [__m256i; HALF] {
    portable::map(&cast::<_, [[__m256i; 2]; HALF]>(vectors), |[a, b]| join(a, b))
}

#[target_feature(enable = "avx2,f16c,fma")]
fn encode_8<const SIGNED: bool, const PLAIN: bool>(blocks: Blocks<'_>, params: &Params) {
    let integer = Integer::new(if SIGNED { ElementType::I8 } else { ElementType::U8 }, params);
    let factor = params.factor;
    let (scaling, ties_away) =
        if PLAIN { (Scaling::Multiply, false) } else { (Scaling::of(params), params.ties_away) };
    let zero_point = _mm256_set1_epi16(integer.zero_point as i16);
    // Packing works within each 128 bits, and so interleaves the four inputs.
    let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| -> [__m256i; 2] {
            let halves @ [a, b, c, d] =
                pairwise(round(values, factor, scaling, ties_away), |a, b| _mm256_packs_epi32(a, b));
            let least = _mm256_min_epi16(_mm256_min_epi16(a, b), _mm256_min_epi16(c, d));
            if _mm256_movemask_epi8(_mm256_cmpeq_epi16(least, _mm256_set1_epi16(i16::MIN))) != 0 {
                return black_box(guarded(values, &integer, params, |code| code as u8));
            }
            pairwise(halves, |low, high| {
                let (low, high) = (_mm256_adds_epi16(low, zero_point), _mm256_adds_epi16(high, zero_point));
                let codes =
                    if SIGNED { _mm256_packs_epi16(low, high) } else { _mm256_packus_epi16(low, high) };
                _mm256_permutevar8x32_epi32(codes, order)
            })
        },
    );
}

#[target_feature(enable = "avx2,f16c,fma")]
fn encode_16(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    let integer = Integer::new(element, params);
    let (factor, scaling, ties_away) = (params.factor, Scaling::of(params), params.ties_away);
    let (zero_point, greatest) = (_mm256_set1_epi32(integer.zero_point), _mm256_set1_epi32(GREATEST_SAFE));
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| -> [__m256i; 4] {
            let rounded = round(values, factor, scaling, ties_away);
            let [a, b, c, d] = pairwise(rounded, |a, b| _mm256_min_epi32(a, b));
            let least = _mm256_min_epi32(_mm256_min_epi32(a, b), _mm256_min_epi32(c, d));
            if _mm256_movemask_epi8(_mm256_cmpgt_epi32(_mm256_set1_epi32(LEAST_SAFE), least)) != 0 {
                return black_box(guarded(values, &integer, params, |code| code as u16));
            }
            let codes = portable::map(&rounded, |steps| {
                _mm256_add_epi32(_mm256_min_epi32(steps, greatest), zero_point)
            });
            let packed: [__m256i; 4] = if element == ElementType::I16 {
                pairwise(codes, |a, b| _mm256_packs_epi32(a, b))
            } else {
                pairwise(codes, |a, b| _mm256_packus_epi32(a, b))
            };
            portable::map(&packed, |codes| _mm256_permute4x64_epi64::<0b11_01_10_00>(codes))
        },
    );
}

#[target_feature(enable = "avx2,f16c,fma")]
fn encode_f16(blocks: Blocks<'_>, params: Params) {
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| {
            let pairs: [[__m256; 2]; 4] = cast(to_steps(values, &params));
            let narrow = |steps| _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(steps);
            portable::map(&pairs, |[low, high]| _mm256_set_m128i(narrow(high), narrow(low)))
        },
    );
}

#[target_feature(enable = "avx2,f16c,fma")]
fn decode_f16(blocks: Blocks<'_>, scale: f32) {
    blocks.map(
        |to, line| stream(to, line),
        |codes: &[[u8; 2]; BLOCK]| {
            let vectors: &[[u8; 16]; 8] = cast_ref(codes);
            let steps = portable::map(vectors, |codes| _mm256_cvtph_ps(cast(codes)));
            if scale == 1.0 {
                steps
            } else {
                portable::map(&steps, |steps| _mm256_mul_ps(steps, _mm256_set1_ps(scale)))
            }
        },
    );
}
