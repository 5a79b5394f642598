//! The AVX-512 back end: F, BW, DQ and VL, which every such CPU since Skylake has.

use core::arch::x86_64::*;

use bytemuck::{Pod, cast, cast_ref};

use super::avx512_simd::Avx512;
use super::blocks::{BLOCK, Blocks, Line, Values};
use super::fused::{self, Layout, Mode, Sums};
use super::lanes::Integer;
use super::portable::{self, to_steps};
use super::x86::{self, GREATEST_SAFE, LEAST_SAFE, Scaling};
use super::{maxima, narrow};
use crate::backend::is_amd;
use crate::{ElementType, Params};

/// The lead of [`Blocks::map_small`]. It gains several percent on Intel's CPUs, and would lose up to one on Zen 5.
#[inline]
fn small_lead() -> usize {
    if is_amd() { 0 } else { 256 }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The quickest kernels are reached directly, since a call would notice the set-up of all the others.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn encode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 if x86::is_plain(params) => encode_8_plain::<true>(blocks, params),
        ElementType::U8 if x86::is_plain(params) => encode_8_plain::<false>(blocks, params),
        ElementType::F16 => encode_f16(blocks, params),
        _ => encode_other(element, blocks, params),
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_other(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 => encode_8::<true>(blocks, params),
        ElementType::U8 => encode_8::<false>(blocks, params),
        ElementType::I16 | ElementType::U16 => encode_16(element, blocks, params),
        _ if narrow::covers(element) => {
            narrow::encode(Avx512::new(), element, blocks, params, |to, line| stream(to, line))
        }
        _ => portable::encode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn decode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 => decode_8::<true>(blocks, params),
        ElementType::U8 => decode_8::<false>(blocks, params),
        ElementType::F16 => decode_f16(blocks, params.scale),
        _ => decode_other(element, blocks, params),
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn decode_8<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    if is_amd() && blocks.is_bound_by_outer_caches() {
        // Zen 5 fills those caches a little faster when each vector is stored as soon as it is made.
        // The portable formula will not do: for so short a step, the compiler gathers the codes one by one.
        let (scale, zero_point) = (_mm512_set1_ps(params.scale), _mm512_set1_epi32(params.zero_point as i32));
        let widen = |codes| if SIGNED { _mm512_cvtepi8_epi32(codes) } else { _mm512_cvtepu8_epi32(codes) };
        return blocks.map_cached(|codes: &[u8; 16]| {
            _mm512_mul_ps(_mm512_cvtepi32_ps(_mm512_sub_epi32(widen(cast(*codes)), zero_point)), scale)
        });
    }
    portable::decode_8::<SIGNED>(blocks, params, |to, line| stream(to, line), small_lead());
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn decode_other(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        _ if narrow::covers(element) => {
            narrow::decode(Avx512::new(), element, blocks, params, |to, line| stream(to, line))
        }
        _ => portable::decode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn quantize_fused(layout: Layout<'_>, mode: Mode, reals: &[u8], codes: &mut [u8]) -> Option<Sums> {
    fused::quantize(Avx512::new(), layout, mode, reals, codes)
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn cast_fused(types: [ElementType; 2], reals: &[u8], out: &mut [u8]) -> Option<Sums> {
    fused::cast(Avx512::new(), types, reals, out)
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn find_maxima(real: ElementType, reals: &[u8], found: &mut [f32; maxima::GROUPS]) -> bool {
    maxima::find(Avx512::new(), real, reals, found)
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub(super) fn dequantize_fused(layout: Layout<'_>, codes: &[u8], reals: &mut [u8]) -> bool {
    fused::dequantize(Avx512::new(), layout, codes, reals)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn stream(to: &mut Line, line: Line) {
    // SAFETY: a `Line` is 64 writable bytes aligned to 64, and the engine fences before they are used.
    unsafe { _mm512_stream_si512(core::ptr::from_mut(to).cast(), cast(line)) }
}

/// Scales and rounds a block without guards. Exact for results of up to 22 bits.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn round(values: &Values, factor: f32, scaling: Scaling, ties_away: bool) -> [__m512i; 4] {
    let (values, factor): ([__m512; 4], _) = (cast(*values), _mm512_set1_ps(factor));
    let mut steps = match scaling {
        Scaling::Multiply => portable::map(&values, |value| _mm512_mul_ps(value, factor)),
        Scaling::Divide => portable::map(&values, |value| _mm512_div_ps(value, factor)),
        Scaling::Correct { reciprocal } => portable::map(&values, |value| {
            let reciprocal = _mm512_set1_ps(reciprocal);
            let estimate = _mm512_mul_ps(value, reciprocal);
            _mm512_fmadd_ps(_mm512_fnmadd_ps(estimate, factor, value), reciprocal, estimate)
        }),
    };
    if ties_away {
        steps = portable::map(&steps, |steps| _mm512_or_ps(steps, _mm512_set1_ps(f32::from_bits(1))));
    }
    portable::map(&steps, |steps| _mm512_cvtps_epi32(steps))
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn guarded<Code: Pod, Out: Pod>(
    values: &Values,
    integer: &Integer,
    params: &Params,
    narrow: impl Fn(u32) -> Code,
) -> Out {
    x86::guarded(values, integer, params, narrow)
}

/// Saturates a rounded block to 16 bits, and gives the least of each lane as well.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn pack_16([a, b, c, d]: [__m512i; 4]) -> ([__m512i; 2], __m512i) {
    let (low, high) = (_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
    ([low, high], _mm512_min_epi16(low, high))
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn is_marked(least: __m512i) -> bool {
    _mm512_cmpeq_epi16_mask(least, _mm512_set1_epi16(i16::MIN)) != 0
}

/// Adds the zero point to the result of [`pack_16`], and saturates to 8 bits.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn pack_8<const SIGNED: bool>(halves: [__m512i; 2], zero_point: i16) -> [__m512i; 1] {
    let [low, high] = portable::map(&halves, |steps| _mm512_adds_epi16(steps, _mm512_set1_epi16(zero_point)));
    let codes = if SIGNED { _mm512_packs_epi16(low, high) } else { _mm512_packus_epi16(low, high) };
    // Packing works within each 128 bits, and so has interleaved the four inputs.
    [_mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), codes)]
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn guarded_8<const SIGNED: bool>(values: &Values, params: &Params) -> [__m512i; 1] {
    let integer = Integer::new(if SIGNED { ElementType::I8 } else { ElementType::U8 }, params);
    guarded(values, &integer, params, |code| code as u8)
}

/// Finishes a block from the result of [`round`], or converts it again with guards if that is needed.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn checked_8<const SIGNED: bool>(
    values: &Values,
    rounded: [__m512i; 4],
    zero_point: i16,
    params: &Params,
) -> [__m512i; 1] {
    match pack_16(rounded) {
        (_, least) if is_marked(least) => x86::reload(guarded_8::<SIGNED>(values, params)),
        (halves, _) => pack_8::<SIGNED>(halves, zero_point),
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_8<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    let (factor, scaling, ties_away) = (params.factor, Scaling::of(params), params.ties_away);
    if ties_away && scaling == Scaling::Multiply && is_amd() {
        return encode_8_multiplied::<SIGNED, true>(blocks, params);
    }
    let zero_point = params.zero_point as i16;
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| {
            checked_8::<SIGNED>(values, round(values, factor, scaling, ties_away), zero_point, params)
        },
    );
}

/// Like [`encode_8`] for [`Scaling::Multiply`], with no choices and no prefetch in the loop, which suits AMD's CPUs.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_8_multiplied<const SIGNED: bool, const TIES_AWAY: bool>(blocks: Blocks<'_>, params: &Params) {
    let (factor, zero_point) = (params.factor, params.zero_point as i16);
    blocks.map_small(
        |to, line| stream(to, line),
        0,
        |values: &Values| {
            let rounded = round(values, factor, Scaling::Multiply, TIES_AWAY);
            checked_8::<SIGNED>(values, rounded, zero_point, params)
        },
    );
}

/// Zen 5 has operations to spare for a check of each block, and would notice the work around the stretches.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_8_plain<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    if is_amd() {
        encode_8_multiplied::<SIGNED, false>(blocks, params);
    } else {
        encode_8_in_stretches::<SIGNED>(blocks, params);
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_8_in_stretches<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    let (factor, zero_point) = (params.factor, params.zero_point as i16);
    let attempt = |blocks: Blocks<'_>| {
        let mut least_of_all = _mm512_set1_epi16(0);
        blocks.map_small(
            |to, line| stream(to, line),
            small_lead(),
            |values: &Values| {
                let (halves, least) = pack_16(round(values, factor, Scaling::Multiply, false));
                least_of_all = _mm512_min_epi16(least_of_all, least);
                pack_8::<SIGNED>(halves, zero_point)
            },
        );
        !is_marked(least_of_all)
    };
    blocks.attempt(attempt, |blocks| encode_8::<SIGNED>(blocks, params));
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_16(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    let integer = Integer::new(element, params);
    let (factor, scaling, ties_away) = (params.factor, Scaling::of(params), params.ties_away);
    let (zero_point, greatest) = (_mm512_set1_epi32(integer.zero_point), _mm512_set1_epi32(GREATEST_SAFE));
    let order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| -> [__m512i; 2] {
            let rounded @ [a, b, c, d] = round(values, factor, scaling, ties_away);
            let least = _mm512_min_epi32(_mm512_min_epi32(a, b), _mm512_min_epi32(c, d));
            if _mm512_cmplt_epi32_mask(least, _mm512_set1_epi32(LEAST_SAFE)) != 0 {
                return x86::reload(guarded(values, &integer, params, |code| code as u16));
            }
            let [a, b, c, d] = portable::map(&rounded, |steps| {
                _mm512_add_epi32(_mm512_min_epi32(steps, greatest), zero_point)
            });
            let [low, high] = if element == ElementType::I16 {
                [_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d)]
            } else {
                [_mm512_packus_epi32(a, b), _mm512_packus_epi32(c, d)]
            };
            [_mm512_permutexvar_epi64(order, low), _mm512_permutexvar_epi64(order, high)]
        },
    );
}

/// Keeps the compiler from merging the conversion that made `vector` with its store, a form that is slow on AMD's CPUs.
#[inline]
#[target_feature(enable = "avx2")]
fn in_register(mut vector: __m256i) -> __m256i {
    // SAFETY: the assembly is only a comment.
    unsafe {
        core::arch::asm!("/* {0} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn encode_f16(blocks: Blocks<'_>, params: &Params) {
    let narrow = |steps: [__m512; 4]| {
        portable::map(&steps, |steps| in_register(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(steps)))
    };
    if params.factor == 1.0 {
        blocks.map_small(|to, line| stream(to, line), small_lead(), |values: &Values| narrow(cast(*values)));
    } else {
        let params = *params;
        blocks.map(|to, line| stream(to, line), |values: &Values| narrow(cast(to_steps(values, &params))));
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn decode_f16(blocks: Blocks<'_>, scale: f32) {
    let widen = |codes: &[[u8; 2]; BLOCK]| {
        let vectors: &[[u8; 32]; 4] = cast_ref(codes);
        portable::map(vectors, |codes| _mm512_cvtph_ps(cast(codes)))
    };
    if scale == 1.0 && is_amd() && blocks.is_bound_by_outer_caches() {
        // Zen 5 fills those caches a little faster with half a line in each store.
        blocks.map_cached(|codes: &[[u8; 16]; 2]| portable::map(codes, |codes| _mm256_cvtph_ps(cast(codes))));
    } else if scale == 1.0 {
        blocks.map_small(|to, line| stream(to, line), small_lead(), widen);
    } else {
        let scaled = |steps| _mm512_mul_ps(steps, _mm512_set1_ps(scale));
        blocks.map(|to, line| stream(to, line), |codes| portable::map(&widen(codes), scaled));
    }
}
