//! The two traits, and their implementations for the built-in types.

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16};

use crate::engine::{self, Types};
use crate::scalar::{Code, is_narrowing_cast, narrow_f64};
use crate::{
    E2m1, E2m3, E3m2, E4m3fn, E4m3fnuz, E5m2, E5m2fnuz, E8m0, Element, ElementType, Error, I2, I4, Params,
    Result, TensorParams, U2, U4,
};

/// Conversion of a real value to a code of type `T`.
///
/// `f64`, `f32`, `f16` and `bf16` implement it for every [`Element`]. For a type of your own, write
/// [`quantize`](Self::quantize), and slices and tensors follow, as [the crate's page](crate#your-own-types) shows.
pub trait Quantize<T>: Copy {
    /// Converts one value.
    fn quantize(self, params: Params) -> T;

    /// Converts `src` into `dst`, which must be as long. An override checks that with [`Error::check_length`].
    #[doc(alias("rte_ml_io_float32_to_int8", "rte_ml_io_float32_to_uint8"))]
    #[doc(alias("rte_ml_io_float32_to_int16", "rte_ml_io_float32_to_uint16"))]
    #[doc(alias("rte_ml_io_float32_to_int32", "rte_ml_io_float32_to_uint32"))]
    #[doc(alias("rte_ml_io_float32_to_int64", "rte_ml_io_float32_to_uint64"))]
    #[doc(alias("rte_ml_io_float32_to_float16", "rte_ml_io_float32_to_bfloat16", "QuantizeLinear"))]
    fn quantize_slice(src: &[Self], dst: &mut [T], params: Params) -> Result<()> {
        map_slice(src, dst, |value| value.quantize(params))
    }

    /// Converts a row-major tensor whose parameters vary by axis or block.
    fn quantize_tensor(src: &[Self], dst: &mut [T], params: TensorParams<'_>) -> Result<()> {
        map_runs(src, dst, params, Self::quantize_slice)
    }
}

/// Conversion of a code to a real value of type `T`: the inverse of [`Quantize`].
///
/// Every [`Element`] implements it for `f64`, `f32`, `f16` and `bf16`. The value is computed in `f32`.
pub trait Dequantize<T>: Copy {
    /// Converts one code.
    fn dequantize(self, params: Params) -> T;

    /// Converts `src` into `dst`, which must be as long.
    #[doc(alias("rte_ml_io_int8_to_float32", "rte_ml_io_uint8_to_float32"))]
    #[doc(alias("rte_ml_io_int16_to_float32", "rte_ml_io_uint16_to_float32"))]
    #[doc(alias("rte_ml_io_int32_to_float32", "rte_ml_io_uint32_to_float32"))]
    #[doc(alias("rte_ml_io_int64_to_float32", "rte_ml_io_uint64_to_float32"))]
    #[doc(alias("rte_ml_io_float16_to_float32", "rte_ml_io_bfloat16_to_float32", "DequantizeLinear"))]
    fn dequantize_slice(src: &[Self], dst: &mut [T], params: Params) -> Result<()> {
        map_slice(src, dst, |code| code.dequantize(params))
    }

    /// Converts a row-major tensor whose parameters vary by axis or block.
    fn dequantize_tensor(src: &[Self], dst: &mut [T], params: TensorParams<'_>) -> Result<()> {
        map_runs(src, dst, params, Self::dequantize_slice)
    }
}

fn check_lengths(src: usize, dst: usize) -> Result<()> {
    Error::check_length("output elements", src, dst)
}

fn map_slice<S: Copy, D>(src: &[S], dst: &mut [D], convert: impl Fn(S) -> D) -> Result<()> {
    check_lengths(src.len(), dst.len())?;
    dst.iter_mut().zip(src).for_each(|(out, &element)| *out = convert(element));
    Ok(())
}

fn map_runs<S, D>(
    src: &[S],
    dst: &mut [D],
    params: TensorParams<'_>,
    convert: impl Fn(&[S], &mut [D], Params) -> Result<()>,
) -> Result<()> {
    check_lengths(src.len(), dst.len())?;
    params.check_len(src.len())?;
    let mut result = Ok(());
    params.for_each_run(src.len(), &mut |run, params| {
        if result.is_ok() {
            result = convert(&src[run.clone()], &mut dst[run], params);
        }
    });
    result
}

#[inline]
fn checked_types(
    real: ElementType,
    code: ElementType,
    [src, dst]: [usize; 2],
    params: &TensorParams<'_>,
) -> Result<Types> {
    check_lengths(src, dst)?;
    params.check(code, src)?;
    Ok(Types { real, code, packed: false })
}

/// The `f32` that the arithmetic starts from.
trait Real: Element {
    #[inline]
    fn working_value(self, _target: ElementType, _params: &Params) -> f32 {
        self.decode(&Params::CAST)
    }
}

impl Real for f32 {}
impl Real for f16 {}
impl Real for bf16 {}
impl Real for f64 {
    #[inline]
    fn working_value(self, target: ElementType, params: &Params) -> f32 {
        narrow_f64(self, is_narrowing_cast(target, params))
    }
}

// One implementation for each pair, because a blanket one could collide with users' own.
macro_rules! pairs {
    ([$($real:ty),*], $codes:tt) => { $(pairs!($real, $codes);)* };
    ($real:ty, [$($code:ty),*]) => {$(
        impl Quantize<$code> for $real {
            #[inline]
            fn quantize(self, params: Params) -> $code {
                Code::encode(self.working_value(<$code>::TYPE, &params), &params)
            }

            #[inline]
            fn quantize_slice(src: &[Self], dst: &mut [$code], params: Params) -> Result<()> {
                Self::quantize_tensor(src, dst, params.into())
            }

            #[inline]
            fn quantize_tensor(src: &[Self], dst: &mut [$code], params: TensorParams<'_>) -> Result<()> {
                let types = checked_types(Self::TYPE, <$code>::TYPE, [src.len(), dst.len()], &params)?;
                engine::quantize(types, &params, cast_slice(src), cast_slice_mut(dst));
                Ok(())
            }
        }

        impl Dequantize<$real> for $code {
            #[inline]
            fn dequantize(self, params: Params) -> $real {
                Code::encode(self.decode(&params), &Params::CAST)
            }

            #[inline]
            fn dequantize_slice(src: &[Self], dst: &mut [$real], params: Params) -> Result<()> {
                Self::dequantize_tensor(src, dst, params.into())
            }

            #[inline]
            fn dequantize_tensor(src: &[Self], dst: &mut [$real], params: TensorParams<'_>) -> Result<()> {
                let types = checked_types(<$real>::TYPE, Self::TYPE, [src.len(), dst.len()], &params)?;
                engine::dequantize(types, &params, cast_slice(src), cast_slice_mut(dst));
                Ok(())
            }
        }
    )*};
}

pairs!(
    [f64, f32, f16, bf16],
    [
        f64, f32, f16, bf16, i8, u8, i16, u16, i32, u32, i64, u64, I4, U4, I2, U2, E4m3fn, E4m3fnuz, E5m2,
        E5m2fnuz, E2m3, E3m2, E2m1, E8m0
    ]
);
