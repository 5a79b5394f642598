//! Bad input gives an error that says why, and nothing is written.

use mldev_io::ElementType::{self, *};
use mldev_io::{
    Backend, Error, Groups, Multiplier, Mx, Params, Quantize, Result, Scale, TensorParams, dequantize_bytes,
    quantize_bytes,
};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}

#[test]
fn unusable_scales() {
    for scale in [0.0, -0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert!(matches!(Scale::new(scale), Err(Error::Scale { index: None, .. })));
        assert!(matches!(Multiplier::new(scale), Err(Error::Scale { index: None, .. })));
    }
    let groups = Groups::per_axis(&[2, 3], 0).unwrap();
    assert_refused(Scale::new(0.0), "the scale is 0, expected a finite number other than zero");
    assert_refused(
        TensorParams::new(Params::CAST, groups, &[1.0, f32::NAN]),
        "scale 1 is NaN, expected a finite number other than zero",
    );
    assert_refused(TensorParams::new(Params::CAST, groups, &[1.0; 3]), "expected 2 scales, found 3");
}

#[test]
fn bad_shapes() {
    assert_refused(Groups::per_axis(&[2, 3], 2), "a tensor of rank 2 has no axis 2");
    assert_refused(Groups::blocked(&[2, 3], -3, 4), "a tensor of rank 2 has no axis -3");
    assert_refused(
        Groups::per_axis(&[], isize::MIN),
        &format!("a tensor of rank 0 has no axis {}", isize::MIN),
    );
    assert_refused(Groups::blocked(&[2, 3], 0, 0), "the block size is 0, expected at least 1");
    assert!(matches!(Groups::tiled(&[usize::MAX, 2], 1, 1), Err(Error::Argument(_))));
    assert_refused(
        Mx::new(E2m1).unwrap().with_row_len(48).groups(100),
        "expected 96 elements in whole rows, found 100",
    );
    assert_refused(Mx::new(U8), "found type uint8, expected e4m3fn, e5m2, e2m3, e3m2, e2m1 or int8");
}

#[test]
fn a_refused_conversion_writes_nothing() {
    let (values, mut out, cast) = ([1.0_f32; 6], [7_u8; 6], Params::CAST);
    let bytes: &[u8] = bytemuck::cast_slice(&values);
    let rows = TensorParams::new(cast, Groups::per_axis(&[2, 3], 0).unwrap(), &[1.0; 2]).unwrap();
    assert_refused(f32::quantize_slice(&values[..5], &mut out, cast), "expected 5 output elements, found 6");
    assert_refused(
        f32::quantize_tensor(&values[..5], &mut out[..5], rows),
        "expected 6 elements in the tensor, found 5",
    );
    assert_refused(
        f32::quantize_tensor(&values, &mut out, rows.starting_at(1)),
        "6 elements from element 1 reach past the end of a tensor of 6",
    );
    assert_refused(
        f32::quantize_tensor(&values, &mut out, rows.with_zero_points(&[0, 256]).unwrap()),
        "zero point 256 does not suit uint8, expected 0 to 255",
    );
    assert_refused(rows.with_zero_points(&[0]), "expected 2 zero points, found 1");
    assert_refused(
        quantize_bytes(F32, bytes, E5m2, &mut out, cast.with_zero_point(1)),
        "zero point 1 does not suit e5m2, expected 0",
    );
    assert_refused(quantize_bytes(F32, bytes, I4, &mut out, cast), "expected 3 bytes of codes, found 6");
    assert_refused(
        quantize_bytes(I32, bytes, U8, &mut out, cast),
        "found type int32, expected f64, f32, f16 or bf16",
    );
    assert_refused(
        dequantize_bytes(U8, &[1], F32, &mut out, cast),
        "6 bytes are not a whole number of f32 elements",
    );
    assert_refused(
        Mx::new(I8).unwrap().quantize(F32, bytes, &mut out, &mut []),
        "expected 1 scales, found 0",
    );
    assert_eq!(out, [7; 6]);
}

#[test]
fn names_parse_back_and_unknown_ones_list_the_choices() {
    for &element in ElementType::ALL {
        assert_eq!(element.name().to_uppercase().parse::<ElementType>().unwrap(), element);
    }
    for backend in Backend::available() {
        assert_eq!(backend.name().parse::<Backend>().unwrap(), backend);
    }
    assert!("fp8".parse::<ElementType>().unwrap_err().to_string().contains("e4m3fn, e4m3fnuz, e5m2"));
    assert!("sse9".parse::<Backend>().unwrap_err().to_string().ends_with("scalar"));
}

/// Otherwise every test of "all back ends" could pass on the scalar one alone.
#[test]
fn the_back_ends_of_this_cpu_are_found() {
    let mut expected = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        expected.extend(is_x86_feature_detected!("avx512vl").then_some("avx512"));
        expected.extend(is_x86_feature_detected!("avx2").then_some("avx2"));
    }
    expected.extend(cfg!(target_arch = "aarch64").then_some("neon"));
    expected.push("scalar");
    assert_eq!(Backend::available().map(Backend::name).collect::<Vec<_>>(), expected);
    println!("back ends tested: {expected:?}");
}
