//! Conversions between `f32` and one other type with one scale, on the chosen back end.
//!
//! A tuned kernel converts whole blocks of 64 elements. `lanes` holds the arithmetic that compilers
//! vectorize well, `portable` makes kernels of it, and each back end's file compiles those for its
//! instruction set and adds the kernels that need particular instructions.
//!
//! The kernels for fp8, fp6, fp4 and int4 are written once, in the vector operations of `simd`: `codec` rounds
//! and decodes, `narrow` does so for one scale, and `fused` for many, straight from and to 16-bit floats.
//! `maxima` finds what the scales of short groups are chosen from.
//!
//! All of the crate's `unsafe` outside the C functions is in this module: the step into code
//! for an instruction set, and the stores and prefetches that take pointers.
#![allow(unsafe_code)]

use crate::backend::InstructionSet;
use crate::typed::Visitor;
use crate::{Backend, Element, ElementType, Params};

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2_simd;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512_simd;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86;

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon_simd;

// Targets with no tuned back end use only a little of these.
#[cfg_attr(not(all(target_arch = "x86_64", target_feature = "sse2")), allow(dead_code))]
mod blocks;
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(dead_code))]
mod codec;
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(dead_code))]
pub(crate) mod fused;
#[cfg_attr(not(all(target_arch = "x86_64", target_feature = "sse2")), allow(dead_code))]
pub(crate) mod lanes;
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(dead_code))]
pub(crate) mod maxima;
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(dead_code))]
mod narrow;
#[cfg_attr(not(all(target_arch = "x86_64", target_feature = "sse2")), allow(dead_code))]
mod portable;
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(dead_code))]
mod simd;

use blocks::Blocks;
pub(crate) use blocks::{BLOCK, LINE, fence, prefetch};
pub(crate) use codec::{FloatCodec, IntegerCodec};
pub(crate) use portable::map;

/// Evaluates the first expression with `$module` naming the back end's file, or else the second.
macro_rules! dispatch {
    ($backend:expr, $module:ident => $tuned:expr, $scalar:expr) => {
        match $backend.instruction_set() {
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            InstructionSet::Avx512 => {
                use avx512 as $module;
                // SAFETY: a `Backend` exists only if the CPU has the features that its file enables.
                unsafe { $tuned }
            }
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            InstructionSet::Avx2 => {
                use avx2 as $module;
                // SAFETY: as above.
                unsafe { $tuned }
            }
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            InstructionSet::Neon => {
                use neon as $module;
                // SAFETY: as above.
                unsafe { $tuned }
            }
            _ => $scalar,
        }
    };
}

/// Runs `work`, an `#[inline(always)]` closure, compiled for the back end's instruction set.
#[inline(always)]
pub(crate) fn vectorized<R>(backend: Backend, work: impl FnOnce() -> R) -> R {
    dispatch!(backend, set => set::run(work), work())
}

/// Quantizes the bytes of `f32` values into unpacked codes. If `params` asks for streaming stores,
/// the caller must [`fence`] before anything else touches `codes`.
#[inline(always)]
pub(crate) fn encode(element: ElementType, values: &[u8], codes: &mut [u8], params: &Params) {
    let backend = params.backend();
    if backend.instruction_set() == InstructionSet::Scalar {
        return element.visit(Encode(values, codes, params));
    }
    blocks::cover(
        values,
        codes,
        [4, element.width()],
        params,
        #[inline(always)]
        move |blocks: Blocks<'_>| {
            dispatch!(backend, set => set::encode(element, blocks, params), element.visit(Encode(blocks.src, blocks.dst, params)));
        },
    );
}

/// The inverse of [`encode`], with the same duty.
#[inline(always)]
pub(crate) fn decode(element: ElementType, codes: &[u8], values: &mut [u8], params: &Params) {
    let backend = params.backend();
    if backend.instruction_set() == InstructionSet::Scalar {
        return element.visit(Decode(codes, values, params));
    }
    blocks::cover(
        codes,
        values,
        [element.width(), 4],
        params,
        #[inline(always)]
        move |blocks: Blocks<'_>| {
            dispatch!(backend, set => set::decode(element, blocks, params), element.visit(Decode(blocks.src, blocks.dst, params)));
        },
    );
}

/// Runs [`fused::quantize`]. The scalar back end has no such kernel, and gives `None`.
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(unused_variables))]
pub(crate) fn quantize_fused(
    backend: Backend,
    layout: fused::Layout<'_>,
    mode: fused::Mode,
    reals: &[u8],
    codes: &mut [u8],
) -> Option<fused::Sums> {
    dispatch!(backend, set => set::quantize_fused(layout, mode, reals, codes), None)
}

/// Runs [`fused::cast`]. The scalar back end has no such kernel, and gives `None`.
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(unused_variables))]
pub(crate) fn cast_fused(
    backend: Backend,
    types: [ElementType; 2],
    reals: &[u8],
    out: &mut [u8],
) -> Option<fused::Sums> {
    dispatch!(backend, set => set::cast_fused(types, reals, out), None)
}

/// Runs [`fused::dequantize`]. The scalar back end has no such kernel, and returns false.
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(unused_variables))]
pub(crate) fn dequantize_fused(
    backend: Backend,
    layout: fused::Layout<'_>,
    codes: &[u8],
    reals: &mut [u8],
) -> bool {
    dispatch!(backend, set => set::dequantize_fused(layout, codes, reals), false)
}

/// Runs [`maxima::find`]. The scalar back end has no such kernel, and returns false.
#[cfg_attr(not(any(target_feature = "sse2", target_feature = "neon")), allow(unused_variables))]
pub(crate) fn find_maxima(
    backend: Backend,
    real: ElementType,
    reals: &[u8],
    found: &mut [f32; maxima::GROUPS],
) -> bool {
    dispatch!(backend, set => set::find_maxima(real, reals, found), false)
}

struct Encode<'a>(&'a [u8], &'a mut [u8], &'a Params);

impl Visitor for Encode<'_> {
    type Output = ();

    fn visit<T: Element>(self) {
        let Self(values, codes, &params) = self;
        for (value, code) in values.as_chunks().0.iter().zip(codes.chunks_exact_mut(size_of::<T>())) {
            code.copy_from_slice(bytemuck::bytes_of(&T::encode(f32::from_ne_bytes(*value), &params)));
        }
    }
}

struct Decode<'a>(&'a [u8], &'a mut [u8], &'a Params);

impl Visitor for Decode<'_> {
    type Output = ();

    fn visit<T: Element>(self) {
        let Self(codes, values, &params) = self;
        for (code, value) in codes.chunks_exact(size_of::<T>()).zip(values.as_chunks_mut().0) {
            *value = bytemuck::pod_read_unaligned::<T>(code).decode(&params).to_ne_bytes();
        }
    }
}
