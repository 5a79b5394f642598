//! Each conversion of one element, written without branches or float-to-integer casts so that a loop
//! over it vectorizes. `scalar` is the plain statement of what these compute.

use num_traits::float::FloatCore;

use crate::minifloat::{Minifloat, NAN, Specials, power_of_two};
use crate::{ElementType, Params};

const SIGN: u32 = 0x8000_0000;
const INFINITY: u32 = 0x7f80_0000;
/// From here on every `f32` is an integer.
const ALL_INTEGERS: f32 = power_of_two(23);

/// Adding this rounds an `f64` of up to 51 bits, and leaves the integer in the low bits.
const SHIFTER: f64 = (3_u64 << 51) as f64;

/// Unlike `f32::clamp` and `f32::max`, these comparisons are single instructions.
#[inline(always)]
fn clamp<F: FloatCore>(value: F, min: F, max: F) -> F {
    let value = if value > min { value } else { min };
    if value < max { value } else { max }
}

#[inline(always)]
fn clamp_or_zero<F: FloatCore>(value: F, min: F, max: F) -> F {
    clamp(if value.is_nan() { F::zero() } else { value }, min, max)
}

#[inline(always)]
fn round_into_low_bits(value: f64, ties_away: bool) -> u64 {
    (f64::from_bits(value.to_bits() | u64::from(ties_away)) + SHIFTER).to_bits()
}

/// The bits of the greatest magnitude. Infinity sorts above every number, and NaN above that.
#[inline(always)]
pub(crate) fn greatest_magnitude(values: &[f32]) -> u32 {
    values.iter().fold(0, |greatest, value| value.abs().to_bits().max(greatest))
}

/// Rounds to the nearest integer, as a float.
#[inline(always)]
pub(crate) fn round(value: f32, ties_away: bool) -> f32 {
    let magnitude = value.abs();
    let even = (magnitude + ALL_INTEGERS) - ALL_INTEGERS;
    let rounded = if ties_away & (magnitude - even == 0.5) { even + 1.0 } else { even };
    if magnitude < ALL_INTEGERS { rounded.copysign(value) } else { value }
}

/// [`round`] for codes of up to 16 bits: NaN gives 0, and what no such code holds is cut short.
#[inline(always)]
pub(crate) fn round_narrow(value: f32, ties_away: bool) -> f32 {
    let clamped = clamp_or_zero(value, -power_of_two(20), power_of_two(20));
    (f32::from_bits(clamped.to_bits() | u32::from(ties_away)) + 1.5 * ALL_INTEGERS) - 1.5 * ALL_INTEGERS
}

/// Integers of up to 32 bits, with their zero point.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    /// The ends of the type's range, in steps from the zero point.
    min: f64,
    max: f64,
    /// Modulo 2^32.
    pub zero_point: i32,
    /// Setting a float's lowest bit moves a tie outwards and takes no other value past a tie.
    pub nudge: u32,
    mask: u32,
    sign_bit: u32,
}

impl Integer {
    #[inline(always)]
    pub fn new(element: ElementType, params: &Params) -> Self {
        let (min, max) = element.integer_range().map_or((0, 0), |(min, max)| (min as i64, max as i64));
        let zero_point = params.zero_point as i64;
        Self {
            min: (min - zero_point) as f64,
            max: (max - zero_point) as f64,
            zero_point: zero_point as i32,
            nudge: u32::from(params.ties_away),
            mask: (max - min) as u32,
            sign_bit: -min as u32,
        }
    }

    /// For up to 16 bits. Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits.
    #[inline(always)]
    pub fn encode_narrow(self, steps: f32) -> u32 {
        let clamped = clamp_or_zero(steps, self.min as f32, self.max as f32);
        let shifted = f32::from_bits(clamped.to_bits() | self.nudge) + 1.5 * ALL_INTEGERS;
        shifted.to_bits().wrapping_add_signed(self.zero_point) & self.mask
    }

    /// For 32 bits: the same in `f64`, which holds their range exactly.
    #[inline(always)]
    pub fn encode_wide(self, steps: f32) -> u32 {
        let shifted =
            round_into_low_bits(clamp_or_zero(f64::from(steps), self.min, self.max), self.nudge == 1);
        (shifted as u32).wrapping_add_signed(self.zero_point)
    }

    /// The steps of a code of up to 16 bits. Flipping the sign bit counts from the least code.
    #[inline(always)]
    pub fn decode_narrow(self, code: u32) -> f32 {
        (((code & self.mask) ^ self.sign_bit) as i32 + self.min as i32) as f32
    }

    /// The steps of a code of 32 bits.
    #[inline(always)]
    pub fn decode_wide(self, code: u32) -> f32 {
        let from_middle = (code ^ self.sign_bit ^ SIGN) as i32;
        (f64::from(from_middle) + (self.min + f64::from(SIGN))) as f32
    }
}

/// 64-bit integers. Codes are counted from the least one, so that both signs share the arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Integer64 {
    sign_bit: u64,
    zero_point: u64,
    ties_away: bool,
    /// The ends of the range in steps from the zero point. They are exact where [`Self::SMALL`] reaches them.
    min: f64,
    max: f64,
}

impl Integer64 {
    /// Magnitudes below this can be rounded in an `f64`.
    pub const SMALL: f32 = power_of_two(50);

    #[inline(always)]
    pub fn new(element: ElementType, params: &Params) -> Self {
        let sign_bit = u64::from(element == ElementType::I64) << 63;
        let zero_point = params.zero_point as u64 ^ sign_bit;
        Self {
            sign_bit,
            zero_point,
            ties_away: params.ties_away,
            min: -(zero_point as f64),
            max: !zero_point as f64,
        }
    }

    /// [`encode`](Self::encode) in a third of the work, for magnitudes below [`Self::SMALL`].
    #[inline(always)]
    pub fn encode_small(self, steps: f32) -> u64 {
        let shifted = round_into_low_bits(clamp(f64::from(steps), self.min, self.max), self.ties_away);
        shifted.wrapping_add((self.zero_point ^ self.sign_bit).wrapping_sub(SHIFTER.to_bits()))
    }

    #[inline(always)]
    pub fn encode(self, steps: f32) -> u64 {
        let rounded = round(steps, self.ties_away).abs();
        let bits = rounded.to_bits();
        let significand = u64::from(bits << 8 | SIGN) << 32;
        let shifted = significand.wrapping_shr((127 + 63_u32).wrapping_sub(bits >> 23));
        let magnitude = if rounded >= 1.0 { shifted } else { 0 };
        let magnitude = if rounded >= power_of_two(64) { u64::MAX } else { magnitude };
        let (below, above) =
            (self.zero_point.saturating_sub(magnitude), self.zero_point.saturating_add(magnitude));
        (if steps < 0.0 { below } else { above }) ^ self.sign_bit
    }

    #[inline(always)]
    pub fn decode(self, code: u64) -> f32 {
        const LOW: u64 = 0x7ff;
        let code = code ^ self.sign_bit;
        let magnitude = code.abs_diff(self.zero_point);
        // Bits that `f64` cannot hold collapse into one, so that only the step to `f32` rounds.
        let exact =
            if magnitude >> 53 == 0 { magnitude } else { (magnitude | ((magnitude & LOW) + LOW)) & !LOW };
        let sign = u64::from(code < self.zero_point) << 63;
        f64::from_bits((exact as f64).to_bits() | sign) as f32
    }
}

#[inline(always)]
pub(super) fn encode_bf16(steps: f32) -> u16 {
    let bits = steps.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    ((if steps.is_nan() { bits | 0x40_0000 } else { rounded }) >> 16) as u16
}

/// Any [`Minifloat`], as numbers that one kernel can take at run time.
#[derive(Clone, Copy)]
pub(super) struct SmallFloat {
    /// The fraction bits of `f32` that the type lacks.
    dropped: u32,
    least_normal: u32,
    least_subnormal: f32,
    sign_bit: u32,
    max_code: u32,
    overflow_code: u32,
    nan_code: u32,
    /// The code of infinity, and the magnitude that has no sign; `u32::MAX` where there is none.
    infinity_code: u32,
    unsigned_code: u32,
    /// The sign bit, unless NaN becomes zero.
    nan_sign_bit: u32,
}

impl SmallFloat {
    #[inline(always)]
    pub fn new(format: Minifloat, saturate: bool) -> Self {
        let (sign_bit, max_code) = (u32::from(format.sign_bit()), u32::from(format.max_code()));
        Self {
            dropped: 23 - format.fraction_bits,
            least_normal: power_of_two(1 - format.bias).to_bits(),
            least_subnormal: power_of_two(1 - format.bias - format.fraction_bits as i32),
            sign_bit,
            max_code,
            overflow_code: format.overflow_code(saturate).into(),
            nan_code: format.nan_code().into(),
            infinity_code: if format.specials == Specials::Ieee { max_code + 1 } else { u32::MAX },
            unsigned_code: if format.specials == Specials::NegativeZeroIsNan { 0 } else { u32::MAX },
            nan_sign_bit: if format.specials == Specials::None { 0 } else { sign_bit },
        }
    }

    #[inline(always)]
    pub fn encode(self, steps: f32) -> u8 {
        // Beyond every type's range, and far from overflowing below.
        const HUGE: u32 = power_of_two(20).to_bits();
        let negative = (steps.to_bits() as i32 >> 31) as u32;
        let bits = (steps.to_bits() & !SIGN).min(HUGE);
        let binade = (bits & INFINITY).max(self.least_normal);
        // The last place of this power of two is one step of the binade, so the addition rounds.
        let anchor = binade + (self.dropped << 23);
        let in_binade = (f32::from_bits(bits) + f32::from_bits(anchor)).to_bits() - anchor;
        let magnitude = (((binade - self.least_normal) >> self.dropped) + in_binade).min(self.overflow_code);
        let number =
            if magnitude == self.unsigned_code { magnitude } else { magnitude | (negative & self.sign_bit) };
        (if steps.is_nan() { self.nan_code | (negative & self.nan_sign_bit) } else { number }) as u8
    }

    #[inline(always)]
    pub fn decode(self, code: u8) -> f32 {
        let (sign, magnitude) = (u32::from(code) & self.sign_bit, u32::from(code) & (self.sign_bit - 1));
        let shifted = magnitude << self.dropped;
        let subnormal = (magnitude as i32 as f32 * self.least_subnormal).to_bits();
        let bits = if shifted < 1 << 23 { subnormal } else { shifted + (self.least_normal - (1 << 23)) };
        let is_nan = (magnitude > self.max_code) | ((magnitude == self.unsigned_code) & (sign != 0));
        let bits = if is_nan { NAN.to_bits() } else { bits };
        let bits = if magnitude == self.infinity_code { INFINITY } else { bits };
        f32::from_bits(if sign != 0 { bits | SIGN } else { bits })
    }
}
