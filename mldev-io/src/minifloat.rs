//! The floats of 8 bits and fewer: their layouts, and the definition of their rounding.

/// Which codes are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specials {
    /// The top exponent holds infinity and NaNs.
    Ieee,
    /// The greatest magnitude is NaN.
    TopIsNan,
    /// The code of negative zero is NaN.
    NegativeZeroIsNan,
    /// Every code is a number.
    None,
}

/// A sign, `exponent_bits` with `bias`, and `fraction_bits`, with subnormals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Minifloat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    pub bias: i32,
    pub specials: Specials,
}

pub(crate) const E4M3FN: Minifloat = Minifloat::new(4, 3, 7, Specials::TopIsNan);
pub(crate) const E4M3FNUZ: Minifloat = Minifloat::new(4, 3, 8, Specials::NegativeZeroIsNan);
pub(crate) const E5M2: Minifloat = Minifloat::new(5, 2, 15, Specials::Ieee);
pub(crate) const E5M2FNUZ: Minifloat = Minifloat::new(5, 2, 16, Specials::NegativeZeroIsNan);
pub(crate) const E2M3: Minifloat = Minifloat::new(2, 3, 1, Specials::None);
pub(crate) const E3M2: Minifloat = Minifloat::new(3, 2, 3, Specials::None);
pub(crate) const E2M1: Minifloat = Minifloat::new(2, 1, 1, Specials::None);

/// The quiet NaN with no payload. `f32::NAN` does not promise its bits.
pub(crate) const NAN: f32 = f32::from_bits(0x7fc0_0000);

/// 2 to the power of `exponent`, from -126 to 127.
pub(crate) const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

impl Minifloat {
    const fn new(exponent_bits: u32, fraction_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias, specials }
    }

    pub const fn sign_bit(self) -> u8 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The code of the largest finite value.
    pub const fn max_code(self) -> u8 {
        let top = self.sign_bit() - 1;
        match self.specials {
            Specials::Ieee => top - (1 << self.fraction_bits),
            Specials::TopIsNan => top - 1,
            Specials::NegativeZeroIsNan | Specials::None => top,
        }
    }

    pub const fn max_value(self) -> f32 {
        self.decode(self.max_code())
    }

    /// The greatest magnitude that rounds to a finite code: the midpoint above the largest value if
    /// that tie goes down, and else just below it.
    pub const fn greatest_unclipped(self) -> f32 {
        let midpoint = self.max_value().to_bits() + (1 << (22 - self.fraction_bits));
        f32::from_bits(midpoint - (self.max_code() & 1) as u32)
    }

    /// What NaN becomes, before the sign is added. A type without NaN gives zero.
    pub const fn nan_code(self) -> u8 {
        match self.specials {
            Specials::Ieee => (self.max_code() + 1) | 1 << (self.fraction_bits - 1),
            Specials::TopIsNan | Specials::NegativeZeroIsNan => self.max_code() + 1,
            Specials::None => 0,
        }
    }

    /// What too large a magnitude becomes. The code after the largest value is infinity or NaN.
    pub const fn overflow_code(self, saturate: bool) -> u8 {
        if saturate || matches!(self.specials, Specials::None) {
            self.max_code()
        } else {
            self.max_code() + 1
        }
    }

    /// Rounds to the nearest code, ties to even.
    #[inline]
    pub const fn encode(self, value: f32, saturate: bool) -> u8 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        if value.is_nan() {
            return if matches!(self.specials, Specials::None) { 0 } else { sign | self.nan_code() };
        }
        let magnitude = self.round(value.abs());
        if magnitude > self.max_code() as u32 {
            sign | self.overflow_code(saturate)
        } else if magnitude == 0 && matches!(self.specials, Specials::NegativeZeroIsNan) {
            0
        } else {
            sign | magnitude as u8
        }
    }

    /// The code nearest to `magnitude` if the exponent had no upper limit.
    #[inline]
    const fn round(self, magnitude: f32) -> u32 {
        let exponent = (magnitude.to_bits() >> 23) as i32 - 127;
        let least_exponent = 1 - self.bias;
        let (binades, shortfall) = if exponent >= least_exponent {
            ((exponent - least_exponent) as u32, 0)
        } else {
            (0, (least_exponent - exponent) as u32)
        };
        let dropped = 23 - self.fraction_bits + shortfall;
        if dropped > 24 {
            return 0;
        }
        let significand = magnitude.to_bits() & 0x7f_ffff | 0x80_0000;
        let (kept, rest, half) =
            (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
        let up = rest > half || (rest == half && kept & 1 == 1);
        (binades << self.fraction_bits) + kept + up as u32
    }

    /// The exact value of a code. Bits above the sign are ignored.
    #[inline]
    pub const fn decode(self, code: u8) -> f32 {
        let negative = code & self.sign_bit() != 0;
        let magnitude = code & (self.sign_bit() - 1);
        let value = match self.specials {
            Specials::Ieee if magnitude == self.max_code() + 1 => f32::INFINITY,
            Specials::NegativeZeroIsNan if negative && magnitude == 0 => NAN,
            _ if magnitude > self.max_code() => NAN,
            _ => {
                let one = 1 << self.fraction_bits;
                let (exponent, significand) = match magnitude >> self.fraction_bits {
                    0 => (1, magnitude),
                    exponent => (exponent as i32, magnitude & (one - 1) | one),
                };
                significand as f32 * power_of_two(exponent - self.bias - self.fraction_bits as i32)
            }
        };
        if negative { -value } else { value }
    }
}
