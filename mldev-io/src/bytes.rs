//! Conversions of raw buffers, by run-time type tags.

use crate::engine::{self, Job, Types};
use crate::{ElementType, Result, TensorParams};

/// Quantizes `src`, of type `f64`, `f32`, `f16` or `bf16`, into `dst`, of any type.
///
/// Both buffers are in the machine's byte order, at any alignment. Types under 8 bits are packed as
/// in ONNX, the first element in the lowest bits; [`ElementType::size_of`] gives the length that
/// `dst` must have. `params` is a [`Params`](crate::Params) or a [`TensorParams`].
///
/// ```
/// use mldev_io::{ElementType, Params, quantize_bytes};
///
/// let values = [1.0_f32, -2.0, 100.0].map(f32::to_ne_bytes);
/// let mut packed = [0; 2];
/// quantize_bytes(ElementType::F32, values.as_flattened(), "int4".parse()?, &mut packed, Params::CAST)?;
/// assert_eq!(packed, [0xe1, 0x07]);
/// # Ok::<(), mldev_io::Error>(())
/// ```
#[inline]
pub fn quantize_bytes<'a>(
    from: ElementType,
    src: &[u8],
    to: ElementType,
    dst: &mut [u8],
    params: impl Into<TensorParams<'a>>,
) -> Result<()> {
    quantize(from, src, to, dst, &params.into())
}

/// Dequantizes `src`, of any type, into `dst`, of type `f64`, `f32`, `f16` or `bf16`.
///
/// The buffers are laid out as for [`quantize_bytes`], and the length of `dst` gives the number of elements.
#[inline]
pub fn dequantize_bytes<'a>(
    from: ElementType,
    src: &[u8],
    to: ElementType,
    dst: &mut [u8],
    params: impl Into<TensorParams<'a>>,
) -> Result<()> {
    dequantize(from, src, to, dst, &params.into())
}

/// Calls `convert` with the types, which are constants for the pairs whose kernels are quickest. The checks then take
/// half the time, and a conversion of a few thousand elements notices that.
#[inline(always)]
fn with_types(real: ElementType, code: ElementType, convert: impl FnOnce(Types) -> Result<()>) -> Result<()> {
    use ElementType::{F16, F32, I8, U8};
    let types = |real, code| Types { real, code, packed: true };
    match (real, code) {
        (F32, F16) => convert(types(F32, F16)),
        (F32, I8) => convert(types(F32, I8)),
        (F32, U8) => convert(types(F32, U8)),
        _ => convert(types(real, code)),
    }
}

// These two take the parameters by reference, which spares a copy of them.
fn quantize(
    from: ElementType,
    src: &[u8],
    to: ElementType,
    dst: &mut [u8],
    params: &TensorParams<'_>,
) -> Result<()> {
    with_types(
        from,
        to,
        #[inline(always)]
        move |types| {
            check(types.real, src, types.code, dst, params)?;
            engine::quantize(types, params, src, dst);
            Ok(())
        },
    )
}

fn dequantize(
    from: ElementType,
    src: &[u8],
    to: ElementType,
    dst: &mut [u8],
    params: &TensorParams<'_>,
) -> Result<()> {
    with_types(
        to,
        from,
        #[inline(always)]
        move |types| {
            check(types.real, dst, types.code, src, params)?;
            engine::dequantize(types, params, src, dst);
            Ok(())
        },
    )
}

#[inline(always)]
pub(crate) fn checked_job<'a>(
    real: ElementType,
    reals: &[u8],
    code: ElementType,
    codes: &[u8],
    params: TensorParams<'a>,
) -> Result<Job<'a>> {
    check(real, reals, code, codes, &params)?;
    Ok(Job { real, code, packed: true, params })
}

#[inline(always)]
fn check(
    real: ElementType,
    reals: &[u8],
    code: ElementType,
    codes: &[u8],
    params: &TensorParams<'_>,
) -> Result<()> {
    let len = real.count_reals(reals)?;
    code.check_codes(codes, len)?;
    params.check(code, len)
}
