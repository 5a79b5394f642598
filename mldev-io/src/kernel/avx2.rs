//! The AVX2 back end, with F16C and FMA.

use core::arch::x86_64::*;

use bytemuck::{Pod, cast, cast_ref};

use super::avx2_simd::Avx2;
use super::blocks::{BLOCK, Blocks, FAR_LEAD, Line, Prefetch, Values};
use super::fused::{self, Layout, Mode, Sums};
use super::lanes::{self, Integer};
use super::portable::{self, to_steps};
use super::x86::{self, GREATEST_SAFE, LEAST_SAFE, Scaling};
use super::{maxima, narrow};
use crate::{ElementType, Params};

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The quickest kernels are reached directly, since a call would notice the set-up of all the others.
#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn encode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 if x86::is_plain(params) => encode_8_plain::<true>(blocks, params),
        ElementType::U8 if x86::is_plain(params) => encode_8_plain::<false>(blocks, params),
        ElementType::F16 => encode_f16(blocks, params),
        _ => encode_other(element, blocks, params),
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn encode_other(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 => encode_8::<true>(blocks, params),
        ElementType::U8 => encode_8::<false>(blocks, params),
        ElementType::I16 | ElementType::U16 => encode_16(element, blocks, params),
        ElementType::Bf16 => encode_bf16(blocks, *params),
        _ if narrow::covers(element) => {
            narrow::encode(Avx2::new(), element, blocks, params, |to, line| stream(to, line))
        }
        _ => portable::encode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn decode(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    match element {
        ElementType::I8 => decode_8::<true>(blocks, params),
        ElementType::U8 => decode_8::<false>(blocks, params),
        ElementType::F16 => decode_f16(blocks, params.scale),
        _ => decode_other(element, blocks, params),
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn decode_8<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    portable::decode_8::<SIGNED>(blocks, params, |to, line| stream(to, line), FAR_LEAD);
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn decode_other(element: ElementType, blocks: Blocks<'_>, params: &Params) {
    // The CPUs that stop at AVX2 are mostly AMD's, which prefetch the input well by themselves.
    let blocks = blocks.prefetching(Prefetch::FarOutput);
    match element {
        _ if narrow::covers(element) => {
            narrow::decode(Avx2::new(), element, blocks, params, |to, line| stream(to, line))
        }
        _ => portable::decode(element, blocks, params, |to, line| stream(to, line)),
    }
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn quantize_fused(layout: Layout<'_>, mode: Mode, reals: &[u8], codes: &mut [u8]) -> Option<Sums> {
    fused::quantize(Avx2::new(), layout, mode, reals, codes)
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn cast_fused(types: [ElementType; 2], reals: &[u8], out: &mut [u8]) -> Option<Sums> {
    fused::cast(Avx2::new(), types, reals, out)
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn find_maxima(real: ElementType, reals: &[u8], found: &mut [f32; maxima::GROUPS]) -> bool {
    maxima::find(Avx2::new(), real, reals, found)
}

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn dequantize_fused(layout: Layout<'_>, codes: &[u8], reals: &mut [u8]) -> bool {
    fused::dequantize(Avx2::new(), layout, codes, reals)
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

/// Saturates a rounded block to 16 bits, and gives the least of each lane as well.
#[inline]
#[target_feature(enable = "avx2")]
fn pack_16(rounded: [__m256i; 8]) -> ([__m256i; 4], __m256i) {
    let halves @ [a, b, c, d] = pairwise(rounded, |a, b| _mm256_packs_epi32(a, b));
    (halves, _mm256_min_epi16(_mm256_min_epi16(a, b), _mm256_min_epi16(c, d)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_marked(least: __m256i) -> bool {
    _mm256_movemask_epi8(_mm256_cmpeq_epi16(least, _mm256_set1_epi16(i16::MIN))) != 0
}

/// Adds the zero point to the result of [`pack_16`], and saturates to 8 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn pack_8<const SIGNED: bool>(halves: [__m256i; 4], zero_point: i16) -> [__m256i; 2] {
    let shifted = portable::map(&halves, |steps| _mm256_adds_epi16(steps, _mm256_set1_epi16(zero_point)));
    pairwise(shifted, |low, high| {
        let codes = if SIGNED { _mm256_packs_epi16(low, high) } else { _mm256_packus_epi16(low, high) };
        // Packing works within each 128 bits, and so has interleaved the four inputs.
        _mm256_permutevar8x32_epi32(codes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
    })
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn encode_8<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    let integer = Integer::new(if SIGNED { ElementType::I8 } else { ElementType::U8 }, params);
    let (factor, scaling, ties_away) = (params.factor, Scaling::of(params), params.ties_away);
    let zero_point = integer.zero_point as i16;
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| match pack_16(round(values, factor, scaling, ties_away)) {
            (_, least) if is_marked(least) => {
                x86::reload(guarded(values, &integer, params, |code| code as u8))
            }
            (halves, _) => pack_8::<SIGNED>(halves, zero_point),
        },
    );
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn encode_8_plain<const SIGNED: bool>(blocks: Blocks<'_>, params: &Params) {
    let (factor, zero_point) = (params.factor, params.zero_point as i16);
    let attempt = |blocks: Blocks<'_>| {
        let mut least_of_all = _mm256_set1_epi16(0);
        blocks.map(
            |to, line| stream(to, line),
            |values: &Values| {
                let (halves, least) = pack_16(round(values, factor, Scaling::Multiply, false));
                least_of_all = _mm256_min_epi16(least_of_all, least);
                pack_8::<SIGNED>(halves, zero_point)
            },
        );
        !is_marked(least_of_all)
    };
    blocks.attempt(attempt, |blocks| encode_8::<SIGNED>(blocks, params));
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
                return x86::reload(guarded(values, &integer, params, |code| code as u16));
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

/// Keeps the compiler from merging the conversion that made `vector` with its store, a form that is slow on AMD's CPUs.
#[inline]
#[target_feature(enable = "avx2")]
fn in_register(mut vector: __m128i) -> __m128i {
    // SAFETY: the assembly is only a comment.
    unsafe {
        core::arch::asm!("/* {0} */", inout(xmm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

/// A plain cast to or from `f16` prefetches nothing, since on Zen 3 every lead makes it slower.
#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn encode_f16(blocks: Blocks<'_>, params: &Params) {
    let narrow = |steps: [__m256; 8]| {
        portable::map(&steps, |steps| in_register(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(steps)))
    };
    if params.factor == 1.0 {
        blocks.map_small(|to, line| stream(to, line), 0, |values: &Values| narrow(cast(*values)));
    } else {
        let params = *params;
        blocks.map(|to, line| stream(to, line), |values: &Values| narrow(cast(to_steps(values, &params))));
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn decode_f16(blocks: Blocks<'_>, scale: f32) {
    let widen = |codes: &[[u8; 2]; BLOCK]| {
        let vectors: &[[u8; 16]; 8] = cast_ref(codes);
        portable::map(vectors, |codes| _mm256_cvtph_ps(cast(codes)))
    };
    if scale == 1.0 {
        blocks.map_small(|to, line| stream(to, line), 0, widen);
    } else {
        let scaled = |steps| _mm256_mul_ps(steps, _mm256_set1_ps(scale));
        blocks.map(|to, line| stream(to, line), |codes| portable::map(&widen(codes), scaled));
    }
}

/// Rounds 16 values at once, with their upper and lower halves in separate vectors.
#[target_feature(enable = "avx2,f16c,fma")]
fn encode_bf16(blocks: Blocks<'_>, params: Params) {
    let split =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    blocks.map(
        |to, line| stream(to, line),
        |values: &Values| -> [__m256i; 4] {
            let steps = to_steps(values, &params);
            let [a, b, c, d] =
                portable::map(&cast(steps), |[a, b]: [__m256; 2]| _mm256_cmp_ps::<_CMP_UNORD_Q>(a, b));
            if _mm256_movemask_ps(_mm256_or_ps(_mm256_or_ps(a, b), _mm256_or_ps(c, d))) != 0 {
                return x86::reload(bf16_with_nans(values, &params));
            }
            pairwise::<8, 4>(cast(steps), |a, b| {
                let (a, b) = (_mm256_shuffle_epi8(a, split), _mm256_shuffle_epi8(b, split));
                let (lower, upper) = (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
                // Rounding goes up when the lower half's excess over a tie is above 0, or above -1 for an odd upper half.
                let excess = _mm256_xor_si256(lower, _mm256_set1_epi16(i16::MIN));
                let minus_one =
                    _mm256_cmpgt_epi16(excess, _mm256_srai_epi16::<15>(_mm256_slli_epi16::<15>(upper)));
                _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_sub_epi16(upper, minus_one))
            })
        },
    );
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,f16c,fma")]
fn bf16_with_nans(values: &Values, params: &Params) -> [__m256i; 4] {
    cast(portable::map(&to_steps(values, params), lanes::encode_bf16))
}
