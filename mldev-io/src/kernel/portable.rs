//! Kernels that the compiler vectorizes for whichever instruction set they are inlined into.

use bytemuck::Pod;

use super::blocks::{BLOCK, Blocks, Line, Values};
use super::lanes::{self, Integer, Integer64};
use crate::element::Class;
use crate::{E8m0, E8m0Rounding, ElementType, Params};

/// `array::map` is not reliably inlined, and a call would leave the instruction set behind.
#[inline(always)]
pub(crate) fn map<A: Copy, B: Pod, const N: usize>(from: &[A; N], convert: impl Fn(A) -> B) -> [B; N] {
    let mut to = [B::zeroed(); N];
    let mut lane = 0;
    while lane < N {
        to[lane] = convert(from[lane]);
        lane += 1;
    }
    to
}

/// [`Params::to_steps`] for a block, with the choice made once.
#[inline(always)]
pub(super) fn to_steps(values: &Values, params: &Params) -> [f32; BLOCK] {
    let factor = params.factor;
    if factor == 1.0 {
        bytemuck::cast(*values)
    } else if params.divide {
        map(values, |value| f32::from_ne_bytes(value) / factor)
    } else {
        map(values, |value| f32::from_ne_bytes(value) * factor)
    }
}

/// [`Params::steps_to_real`] for a block.
#[inline(always)]
pub(super) fn to_real(steps: [f32; BLOCK], scale: f32) -> [f32; BLOCK] {
    if scale == 1.0 { steps } else { map(&steps, |steps| steps * scale) }
}

/// Quantizes to the types that have no kernel of their own: wide integers, `e8m0`, `bf16`, `f32` and `f64`.
#[inline(always)]
pub(super) fn encode(
    element: ElementType,
    blocks: Blocks<'_>,
    params: &Params,
    stream: impl Fn(&mut Line, Line),
) {
    let params = *params;
    macro_rules! each {
        ($steps:ident => $code:expr) => {
            blocks.map(
                stream,
                #[inline(always)]
                |values: &Values| {
                    map(
                        &to_steps(values, &params),
                        #[inline(always)]
                        |$steps| $code,
                    )
                },
            )
        };
    }
    match (element.class(), element.width()) {
        (Class::Signed | Class::Unsigned, 4) => {
            let integer = Integer::new(element, &params);
            each!(steps => integer.encode_wide(steps));
        }
        (Class::Signed | Class::Unsigned, 8) => {
            let integer = Integer64::new(element, &params);
            blocks.map(
                stream,
                #[inline(always)]
                |values: &Values| {
                    let steps = to_steps(values, &params);
                    if lanes::greatest_magnitude(&steps) < Integer64::SMALL.to_bits() {
                        map(
                            &steps,
                            #[inline(always)]
                            |steps| integer.encode_small(steps),
                        )
                    } else {
                        map(
                            &steps,
                            #[inline(always)]
                            |steps| integer.encode(steps),
                        )
                    }
                },
            );
        }
        (Class::PowerOfTwo, _) => each!(steps => E8m0::round_from(steps, E8m0Rounding::Up, params.saturate)),
        _ if element == ElementType::Bf16 => each!(steps => lanes::encode_bf16(steps)),
        _ if element == ElementType::F32 => each!(steps => steps),
        _ if element == ElementType::F64 => each!(steps => f64::from(steps)),
        _ => unreachable!("each back end encodes {element} itself"),
    }
}

/// Dequantizes from `int8` or `uint8`. `lead` is that of [`Blocks::map_small`].
#[inline(always)]
pub(super) fn decode_8<const SIGNED: bool>(
    blocks: Blocks<'_>,
    params: &Params,
    stream: impl Fn(&mut Line, Line),
    lead: usize,
) {
    let (scale, zero_point) = (params.scale, params.zero_point as i32);
    let widen = |code: u8| if SIGNED { i32::from(code.cast_signed()) } else { i32::from(code) };
    blocks.map_small(
        stream,
        lead,
        #[inline(always)]
        |codes: &[u8; BLOCK]| {
            map(
                codes,
                #[inline(always)]
                |code| (widen(code) - zero_point) as f32 * scale,
            )
        },
    );
}

/// Dequantizes from any type but `f16` and those of `narrow`.
#[inline(always)]
pub(super) fn decode(
    element: ElementType,
    blocks: Blocks<'_>,
    params: &Params,
    stream: impl Fn(&mut Line, Line),
) {
    let (scale, zero_point) = (params.scale, params.zero_point as i32);
    macro_rules! each {
        // Integers have no NaN for a multiplication by 1 to quiet, so they need no choice.
        (integer $code:ident: $type:ty => $steps:expr) => {
            each!(@ $code: $type => $steps * scale, 1.0)
        };
        (float $code:ident: $type:ty => $steps:expr) => {
            each!(@ $code: $type => $steps, scale)
        };
        (@ $code:ident: $type:ty => $steps:expr, $scale:expr) => {
            blocks.map(
                stream,
                #[inline(always)]
                |codes: &[[u8; size_of::<$type>()]; BLOCK]| {
                    let steps = map(codes, #[inline(always)] |bytes| {
                        let $code = <$type>::from_ne_bytes(bytes);
                        $steps
                    });
                    to_real(steps, $scale)
                },
            )
        };
    }
    match (element.class(), element.bits()) {
        (Class::Signed, 8) => decode_8::<true>(blocks, params, stream, 0),
        (Class::Unsigned, 8) => decode_8::<false>(blocks, params, stream, 0),
        (Class::Signed, 16) => each!(integer code: i16 => (i32::from(code) - zero_point) as f32),
        (Class::Unsigned, 16) => each!(integer code: u16 => (i32::from(code) - zero_point) as f32),
        (Class::Signed | Class::Unsigned, 32) => {
            let integer = Integer::new(element, params);
            each!(integer code: u32 => integer.decode_wide(code));
        }
        (Class::Signed | Class::Unsigned, _) => {
            let integer = Integer64::new(element, params);
            each!(integer code: u64 => integer.decode(code));
        }
        (Class::PowerOfTwo, _) => each!(float code: u8 => E8m0::from_bits(code).to_f32()),
        _ if element == ElementType::Bf16 => each!(float code: u16 => f32::from_bits(u32::from(code) << 16)),
        _ if element == ElementType::F32 => each!(float code: f32 => code),
        _ if element == ElementType::F64 => each!(float code: f64 => code as f32),
        _ => unreachable!("each back end decodes {element} itself"),
    }
}
