//! The table of element types.

use core::fmt;

use half::{bf16, f16};

use crate::E8m0;
use crate::minifloat::{self, Minifloat};

/// How a type's codes stand for numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    Signed,
    Unsigned,
    /// An IEEE type that overflows to infinity, with its largest value.
    Real(f32),
    Minifloat(Minifloat),
    PowerOfTwo,
}

macro_rules! element_types {
    ($($(#[$doc:meta])* $tag:ident: $rust:ty, $bits:literal, $class:expr, $names:expr;)*) => {
        /// An element type chosen at run time.
        ///
        /// It prints as its [`name`](Self::name), and parses from that or another usual spelling
        /// (`int8` or `i8`, `bf16` or `bfloat16`, `e4m3fn` or `float8_e4m3fn`) in any letter case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $($(#[$doc])* $tag,)*
        }

        impl ElementType {
            /// Every type.
            pub const ALL: &'static [Self] = &[$(Self::$tag),*];

            /// The width of one element in a raw buffer, where types under 8 bits are packed.
            #[inline]
            pub const fn bits(self) -> usize {
                match self { $(Self::$tag => $bits,)* }
            }

            #[inline]
            pub(crate) const fn class(self) -> Class {
                match self { $(Self::$tag => $class,)* }
            }

            pub(crate) const fn names(self) -> &'static [&'static str] {
                match self { $(Self::$tag => &$names,)* }
            }
        }
    };
}

/// Gives the macro `$then` a row for each type: its tag, Rust type, bits, class and names.
macro_rules! element_table {
    ($then:ident) => {
        $then! {
            /// IEEE double precision. Values are rounded to `f32` before any arithmetic.
            F64: f64, 64, Class::Real(f32::MAX), ["f64", "float64", "fp64"];
            /// IEEE single precision.
            F32: f32, 32, Class::Real(f32::MAX), ["f32", "float32", "fp32"];
            /// IEEE half precision.
            F16: f16, 16, Class::Real(f16::MAX.to_f32_const()), ["f16", "float16", "fp16"];
            /// The top half of an `f32`.
            Bf16: bf16, 16, Class::Real(bf16::MAX.to_f32_const()), ["bf16", "bfloat16"];
            /// Signed 8-bit integer.
            I8: i8, 8, Class::Signed, ["int8", "i8"];
            /// Unsigned 8-bit integer.
            U8: u8, 8, Class::Unsigned, ["uint8", "u8"];
            /// Signed 16-bit integer.
            I16: i16, 16, Class::Signed, ["int16", "i16"];
            /// Unsigned 16-bit integer.
            U16: u16, 16, Class::Unsigned, ["uint16", "u16"];
            /// Signed 32-bit integer.
            I32: i32, 32, Class::Signed, ["int32", "i32"];
            /// Unsigned 32-bit integer.
            U32: u32, 32, Class::Unsigned, ["uint32", "u32"];
            /// Signed 64-bit integer.
            I64: i64, 64, Class::Signed, ["int64", "i64"];
            /// Unsigned 64-bit integer.
            U64: u64, 64, Class::Unsigned, ["uint64", "u64"];
            /// Signed 4-bit integer.
            I4: I4, 4, Class::Signed, ["int4", "i4"];
            /// Unsigned 4-bit integer.
            U4: U4, 4, Class::Unsigned, ["uint4", "u4"];
            /// Signed 2-bit integer.
            I2: I2, 2, Class::Signed, ["int2", "i2"];
            /// Unsigned 2-bit integer.
            U2: U2, 2, Class::Unsigned, ["uint2", "u2"];
            /// See [`E4m3fn`](crate::E4m3fn).
            E4m3fn: E4m3fn, 8, Class::Minifloat(minifloat::E4M3FN), ["e4m3fn", "float8_e4m3fn", "float8e4m3fn", "f8_e4m3"];
            /// See [`E4m3fnuz`](crate::E4m3fnuz).
            E4m3fnuz: E4m3fnuz, 8, Class::Minifloat(minifloat::E4M3FNUZ), ["e4m3fnuz", "float8_e4m3fnuz", "float8e4m3fnuz"];
            /// See [`E5m2`](crate::E5m2).
            E5m2: E5m2, 8, Class::Minifloat(minifloat::E5M2), ["e5m2", "float8_e5m2", "float8e5m2", "f8_e5m2"];
            /// See [`E5m2fnuz`](crate::E5m2fnuz).
            E5m2fnuz: E5m2fnuz, 8, Class::Minifloat(minifloat::E5M2FNUZ), ["e5m2fnuz", "float8_e5m2fnuz", "float8e5m2fnuz"];
            /// See [`E2m3`](crate::E2m3).
            E2m3: E2m3, 6, Class::Minifloat(minifloat::E2M3), ["e2m3", "float6_e2m3fn", "float6e2m3", "f6_e2m3"];
            /// See [`E3m2`](crate::E3m2).
            E3m2: E3m2, 6, Class::Minifloat(minifloat::E3M2), ["e3m2", "float6_e3m2fn", "float6e3m2", "f6_e3m2"];
            /// See [`E2m1`](crate::E2m1).
            E2m1: E2m1, 4, Class::Minifloat(minifloat::E2M1), ["e2m1", "float4_e2m1fn", "float4e2m1", "fp4"];
            /// See [`E8m0`].
            E8m0: E8m0, 8, Class::PowerOfTwo, ["e8m0", "float8_e8m0fnu", "float8e8m0", "f8_e8m0"];
        }
    };
}

pub(crate) use element_table;

element_table!(element_types);

impl ElementType {
    /// The usual name: `f32`, `bf16`, `int8`, `e4m3fn`.
    #[doc(alias = "rte_ml_io_type_to_str")]
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The bytes that `len` elements take in a raw buffer, or `None` if `usize` cannot count them.
    #[doc(alias = "rte_ml_io_type_size_get")]
    #[inline]
    pub const fn size_of(self, len: usize) -> Option<usize> {
        let bytes = (len as u128 * self.bits() as u128).div_ceil(8);
        if bytes <= usize::MAX as u128 { Some(bytes as usize) } else { None }
    }

    /// Whether this is an integer type, and so can have a zero point.
    pub const fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// Whether this is `f64`, `f32`, `f16` or `bf16`: a type that is quantized from and dequantized to.
    #[inline]
    pub const fn is_real(self) -> bool {
        matches!(self.class(), Class::Real(..))
    }

    /// The largest finite value, as the nearest `f32`.
    pub const fn max_value(self) -> f32 {
        match self.class() {
            Class::Signed => (u64::MAX >> (65 - self.bits())) as f32,
            Class::Unsigned => (u64::MAX >> (64 - self.bits())) as f32,
            Class::Real(max) => max,
            Class::Minifloat(format) => format.max_value(),
            Class::PowerOfTwo => E8m0::MAX.to_f32(),
        }
    }

    /// The least and the greatest code of an integer type.
    #[inline]
    pub(crate) const fn integer_range(self) -> Option<(i128, i128)> {
        let unused = 64 - self.bits();
        match self.class() {
            Class::Signed => Some(((i64::MIN >> unused) as i128, (i64::MAX >> unused) as i128)),
            Class::Unsigned => Some((0, (u64::MAX >> unused) as i128)),
            _ => None,
        }
    }

    /// The bytes of one element that is not packed.
    #[inline]
    pub(crate) const fn width(self) -> usize {
        self.bits().div_ceil(8)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
