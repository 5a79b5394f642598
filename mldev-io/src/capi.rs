//! DPDK 24.07's conversion functions for C, with `mldev_io_` in place of `rte_ml_io_`.
//!
//! `include/mldev_io.h` is generated from this file, and its opening comment gives the rules.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header states the one contract that all share")]

use core::ffi::{c_char, c_int, c_void};

use crate::ElementType::{self, Bf16, F16, F32, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::{Multiplier, Params, Rule, Scale, dequantize_bytes, quantize_bytes};

// Their values on Linux, the BSDs, macOS and Windows.
const ENOMEM: c_int = 12;
const EINVAL: c_int = 22;

/// DPDK's `enum rte_ml_io_type`, from 1 on. Its fp8 has no stated layout, and so no conversions.
const TYPES: [(&str, ElementType); 12] = [
    ("int8", I8),
    ("uint8", U8),
    ("int16", I16),
    ("uint16", U16),
    ("int32", I32),
    ("uint32", U32),
    ("int64", I64),
    ("uint64", U64),
    ("float8", ElementType::E4m3fn),
    ("float16", F16),
    ("float32", F32),
    ("bfloat16", Bf16),
];

/// The element types, numbered as in DPDK. Functions take them as `int`, so any value is safe to pass.
#[repr(C)]
#[allow(dead_code, non_camel_case_types, reason = "exists for the header")]
pub enum mldev_io_type {
    MLDEV_IO_TYPE_UNKNOWN,
    MLDEV_IO_TYPE_INT8,
    MLDEV_IO_TYPE_UINT8,
    MLDEV_IO_TYPE_INT16,
    MLDEV_IO_TYPE_UINT16,
    MLDEV_IO_TYPE_INT32,
    MLDEV_IO_TYPE_UINT32,
    MLDEV_IO_TYPE_INT64,
    MLDEV_IO_TYPE_UINT64,
    MLDEV_IO_TYPE_FP8,
    MLDEV_IO_TYPE_FP16,
    MLDEV_IO_TYPE_FP32,
    MLDEV_IO_TYPE_BFLOAT16,
}

fn type_numbered(number: c_int) -> Option<(&'static str, ElementType)> {
    TYPES.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
}

/// The bytes in one element, or -EINVAL for a type that is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn mldev_io_type_size_get(io_type: c_int) -> c_int {
    type_numbered(io_type).map_or(-EINVAL, |(_, element)| element.width() as c_int)
}

/// Writes the type's name to the `len` bytes at `str`, cut short if need be, with a closing NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_type_to_str(io_type: c_int, str: *mut c_char, len: c_int) {
    if str.is_null() || len <= 0 {
        return;
    }
    let name =
        type_numbered(io_type).map_or(if io_type == 0 { "unknown" } else { "invalid" }, |(name, _)| name);
    let kept = name.len().min(len as usize - 1);
    // SAFETY: the caller gives `len` writable bytes, and `kept + 1` is no more.
    unsafe {
        str.copy_from_nonoverlapping(name.as_ptr().cast(), kept);
        str.add(kept).write(0);
    }
}

/// Checks the arguments as DPDK does, which lets infinite and NaN scales through, and converts.
///
/// # Safety
/// `input` and `output` are null, or valid for `count` elements of their types.
unsafe fn convert(
    [from, to]: [ElementType; 2],
    scale: f32,
    count: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    let size = |element: ElementType| {
        element.size_of(usize::try_from(count).ok()?).filter(|&bytes| isize::try_from(bytes).is_ok())
    };
    let (Some(read), Some(written)) = (size(from), size(to)) else { return -EINVAL };
    if scale == 0.0 || count == 0 || input.is_null() || output.is_null() {
        return -EINVAL;
    }
    // SAFETY: the caller's duty. This slice is not used again if it overlaps the output.
    let mut src = unsafe { core::slice::from_raw_parts(input.cast::<u8>(), read) };
    let mut copy = Vec::new();
    if input.addr() < output.addr().saturating_add(written)
        && output.addr() < input.addr().saturating_add(read)
    {
        if copy.try_reserve_exact(read).is_err() {
            return -ENOMEM;
        }
        copy.extend_from_slice(src);
        src = &copy;
    }
    // SAFETY: the caller's duty, and `src` now lies elsewhere.
    let dst = unsafe { core::slice::from_raw_parts_mut(output.cast::<u8>(), written) };
    let result = match from {
        F32 => quantize_bytes(from, src, to, dst, Params::dpdk_2407(Multiplier(scale))),
        _ => dequantize_bytes(from, src, to, dst, Params::new(Rule::Onnx, Scale(scale))),
    };
    if result.is_ok() { 0 } else { -EINVAL }
}

// The twenty conversions are written out because cbindgen does not expand macros on stable Rust.

/// Rounds `input * scale` to int8, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_int8(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, I8], scale, nb_elements, input, output) }
}

/// Multiplies int8 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_int8_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([I8, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to uint8, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_uint8(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, U8], scale, nb_elements, input, output) }
}

/// Multiplies uint8 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_uint8_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([U8, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to int16, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_int16(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, I16], scale, nb_elements, input, output) }
}

/// Multiplies int16 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_int16_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([I16, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to uint16, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_uint16(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, U16], scale, nb_elements, input, output) }
}

/// Multiplies uint16 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_uint16_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([U16, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to int32, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_int32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, I32], scale, nb_elements, input, output) }
}

/// Multiplies int32 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_int32_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([I32, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to uint32, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_uint32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, U32], scale, nb_elements, input, output) }
}

/// Multiplies uint32 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_uint32_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([U32, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to int64, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_int64(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, I64], scale, nb_elements, input, output) }
}

/// Multiplies int64 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_int64_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([I64, F32], scale, nb_elements, input, output) }
}

/// Rounds `input * scale` to uint64, ties away from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_uint64(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, U64], scale, nb_elements, input, output) }
}

/// Multiplies uint64 codes by `scale`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_uint64_to_float32(
    scale: f32,
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([U64, F32], scale, nb_elements, input, output) }
}

/// Rounds to float16, ties to even.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_float16(
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, F16], 1.0, nb_elements, input, output) }
}

/// Widens float16 exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float16_to_float32(
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F16, F32], 1.0, nb_elements, input, output) }
}

/// Rounds to bfloat16, ties to even.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_float32_to_bfloat16(
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([F32, Bf16], 1.0, nb_elements, input, output) }
}

/// Widens bfloat16 exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mldev_io_bfloat16_to_float32(
    nb_elements: u64,
    input: *mut c_void,
    output: *mut c_void,
) -> c_int {
    // SAFETY: the caller's duty.
    unsafe { convert([Bf16, F32], 1.0, nb_elements, input, output) }
}
