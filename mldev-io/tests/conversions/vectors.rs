//! Other programs' results: see `tests/vectors/README.md`.

use mldev_io::ElementType::{self, *};
use mldev_io::{Backend, E8m0Rounding, Groups, Multiplier, Params, Rule, TensorParams};

use crate::support::{Row, bits_of, dequantized, float, hex_bytes, packed, params, quantized, vectors};

/// A lone element is a padded tail, and 65 are a block and an overlapping tail.
fn runs(params: Params) -> impl Iterator<Item = (Params, usize)> {
    Backend::available().flat_map(move |backend| {
        let lengths: &[usize] = if backend == Backend::SCALAR { &[1] } else { &[1, 65] };
        lengths.iter().map(move |&len| (params.with_backend(backend), len))
    })
}

#[track_caller]
fn assert_code(row: &Row, element: ElementType, params: Params, code: u64) {
    let many = packed(&[code; 65], element);
    for (params, len) in runs(params) {
        let expected = if len == 1 { packed(&[code], element) } else { many.clone() };
        assert_eq!(quantized(&vec![row.float("x"); len], element, params), expected, "{row:?} {params:?}");
    }
}

#[track_caller]
fn assert_value(row: &Row, element: ElementType, params: Params, code: u64, column: &str) {
    let many = packed(&[code; 65], element);
    for (params, len) in runs(params) {
        let values = dequantized(&many[..element.size_of(len).unwrap()], element, len, params);
        assert_eq!(bits_of(&values), vec![row.hex(column) as u32; len], "{row:?} {params:?}");
    }
}

fn assert_exact_codes(file: &str, params: impl Fn(&Row) -> Params) {
    for row in vectors(file) {
        let code: i128 = if row.float("x").is_nan() { row.zero_point() } else { row.parse("exact") };
        assert_code(&row, row.parse("type"), params(&row), code as u64);
    }
}

#[test]
fn dpdk_2407_multiplies_and_rounds_away() {
    assert_exact_codes("dpdk_2407_quantize", |row| {
        Params::dpdk_2407(Multiplier::new(row.float("scale")).unwrap())
    });
}

#[test]
fn dpdk_2411_divides_and_rounds_away() {
    assert_exact_codes("dpdk_2411_quantize", |row| row.params(Rule::Dpdk2411));
}

#[test]
fn onnx_divides_and_rounds_to_even() {
    assert_exact_codes("onnx_quantize", |row| row.params(Rule::Onnx));
}

#[test]
fn every_rule_dequantizes_alike() {
    for (file, rule) in [("dpdk_2407", Rule::Reciprocal), ("dpdk_2411", Rule::Dpdk2411), ("onnx", Rule::Onnx)]
    {
        for row in vectors(&format!("{file}_dequantize")) {
            assert_value(&row, row.parse("type"), row.params(rule), row.parse::<i128>("q") as u64, "exact");
        }
    }
}

#[test]
fn each_rule_matches_the_runtimes_that_the_docs_name() {
    for row in vectors("peers_quantize").iter().filter(|row| !row.float("x").is_nan()) {
        // TFLite's own kernels overflow to the wrong sign.
        let in_range = (row.float("x") / row.float("scale")).abs() < 2e9;
        for (column, rule, applies) in [
            ("ort", Rule::Onnx, true),
            ("tflite_xnnpack", Rule::Reciprocal, true),
            ("tflite_opt_body", Rule::Reciprocal, in_range),
            ("tflite_ref", Rule::Dpdk2411, in_range),
        ] {
            if applies {
                assert_code(row, row.parse("type"), row.params(rule), row.parse::<i64>(column) as u64);
            }
        }
    }
}

#[test]
fn halves_follow_ieee() {
    for element in [F16, Bf16] {
        for row in vectors(&format!("f32_to_{element}")) {
            assert_code(&row, element, Params::CAST, row.hex("ieee"));
        }
        for row in vectors(&format!("{element}_to_f32")) {
            assert_value(&row, element, Params::CAST, row.hex("code"), "dpdk_neon");
        }
    }
}

#[test]
fn small_floats_round_as_ml_dtypes_does() {
    for element in [E4m3fn, E5m2, E4m3fnuz, E5m2fnuz, E2m1, E2m3, E3m2] {
        for row in vectors(&format!("f32_to_{element}")) {
            for (column, saturate) in [("ml_dtypes", false), ("ml_dtypes_clamped", true)] {
                let has_no_code = row.float("x").is_nan() && element.bits() < 8;
                let code = if has_no_code { 0 } else { row.hex(column) };
                assert_code(&row, element, Params::CAST.with_saturation(saturate), code);
            }
        }
    }
    for row in vectors("small_float_decode") {
        assert_value(&row, row.parse("type"), Params::CAST, row.hex("code"), "ml_dtypes");
    }
}

#[test]
fn scaled_fp8_matches_onnxruntime() {
    for row in vectors("onnx_quantize_fp8") {
        let (element, params) = (row.parse("type"), row.params(Rule::Onnx));
        let expected = |column| match (element, row.text("flag"), column) {
            // Of e5m2's three NaNs, we give the one that ml_dtypes gives.
            (E5m2, "nan", _) => row.hex(column) & 0x80 | 0x7e,
            (E5m2, "ort_differs", "ort_nosat") => row.hex(column) & 0x80 | 0x7c,
            (E4m3fn, "ort_differs", "ort_nosat") => row.hex(column) & 0x80 | 0x7f,
            _ => row.hex(column),
        };
        assert_code(&row, element, params, expected("ort_sat"));
        assert_code(&row, element, params.with_saturation(false), expected("ort_nosat"));
        assert_value(&row, element, params, row.hex("ort_sat"), "dequantized_sat");
    }
}

#[test]
fn e8m0_rounds_in_each_mode_as_onnxruntime_does() {
    use E8m0Rounding::{Down, Nearest, Up};
    for row in vectors("f32_to_e8m0") {
        assert_code(&row, E8m0, Params::CAST, row.hex("ort_up_sat"));
        for (column, rounding, saturate) in [
            ("ort_up_sat", Up, true),
            ("ort_down_sat", Down, true),
            ("ort_nearest_sat", Nearest, true),
            ("ort_nearest_nosat", Nearest, false),
        ] {
            let code = mldev_io::E8m0::round_from(row.float("x"), rounding, saturate);
            assert_eq!(u64::from(code.to_bits()), row.hex(column), "{column} {row:?}");
        }
    }
}

#[test]
fn axes_and_blocks_match_onnxruntime() {
    for row in vectors("onnx_axis_blocked") {
        let list = |column| row.text(column).split(' ');
        let floats = |column| list(column).map(float).collect::<Vec<_>>();
        let shape: Vec<usize> = list("shape").map(|text| text.parse().unwrap()).collect();
        let zero_points: Vec<i32> = list("zero_points").map(|text| text.parse().unwrap()).collect();
        let (element, values, scales) = (row.parse("type"), floats("x"), floats("scales"));
        let groups = match (row.text("axis").parse(), row.parse("block_size")) {
            (Err(_), _) => Groups::per_tensor(values.len()),
            (Ok(axis), 0) => Groups::per_axis(&shape, axis).unwrap(),
            (Ok(axis), size) => Groups::blocked(&shape, axis, size).unwrap(),
        };
        for backend in Backend::available() {
            let params =
                TensorParams::new(params(Rule::Onnx, 9.0).with_backend(backend), groups, &scales).unwrap();
            let params = params.with_zero_points(&zero_points).unwrap();
            let codes = quantized(&values, element, params);
            assert_eq!(codes, hex_bytes(row.text("q_bytes")), "{backend} {row:?}");
            let restored = dequantized(&codes, element, values.len(), params);
            assert_eq!(bits_of(&restored), bits_of(&floats("dequantized")), "{backend} {row:?}");
        }
    }
}
