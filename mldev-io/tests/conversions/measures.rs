//! Scales from ranges, MX blocks, and the measure of loss.

use bytemuck::{cast_slice, cast_slice_mut};
use mldev_io::ElementType::{self, *};
use mldev_io::{Backend, Groups, Loss, Mx, Params, Rule, TensorParams, ValueRange, quantize_bytes};

use crate::support::{Random, bits_of, dequantized, params, quantized};

/// The inputs and results of ONNX's three examples of DynamicQuantizeLinear.
#[test]
fn an_asymmetric_range_matches_dynamic_quantize_linear() {
    for (values, scale, zero_point) in [
        (&[0.0, 2.0, -3.0, -2.5, 1.34, 0.5][..], 0.019_607_844, 153),
        (&[-1.0, -2.1, -1.3, -2.5, -3.34, -4.0], 0.015_686_275, 255),
        (&[1.0, 2.1, 1.3, 2.5, 3.34, 4.0], 0.015_686_275, 0),
    ] {
        let (found, zero) = ValueRange::of(values).asymmetric(U8);
        assert_eq!((found.get(), zero), (scale, zero_point));
        assert_eq!(ValueRange::of(values).asymmetric(I8), (found, zero_point - 128));
    }
}

#[test]
fn any_range_gives_usable_parameters_that_clip_next_to_nothing() {
    let ranges: [&[f32]; 6] =
        [&[], &[0.0], &[f32::NAN, f32::INFINITY], &[-3e38, 3e38], &[1e-45], &[-7.0, 0.3]];
    for (values, &code) in
        ranges.iter().flat_map(|values| ElementType::ALL.iter().map(move |code| (values, code)))
    {
        let (scale, zero_point) = ValueRange::of(values).asymmetric(code);
        let params = params(Rule::Onnx, scale.get()).with_zero_point(zero_point);
        let restored = dequantized(&quantized(values, code, params), code, values.len(), params);
        for (value, restored) in
            values.iter().zip(restored).filter(|(value, _)| value.abs() < 1e38 && code != E8m0)
        {
            assert!(
                (value - restored).abs() <= scale.get() * 0.51 + value.abs() / 4.0,
                "{code}: {value} became {restored}"
            );
        }
    }
}

fn mx_round_trip(mx: Mx, element: ElementType, values: &[f32]) -> (Vec<u8>, Vec<f32>) {
    let mut codes = vec![0; element.size_of(values.len()).unwrap()];
    let mut scales = vec![mldev_io::E8m0::NAN; mx.groups(values.len()).unwrap().count()];
    mx.quantize(F32, cast_slice(values), &mut codes, &mut scales).unwrap();
    let mut restored = vec![0.0; values.len()];
    mx.dequantize(&codes, &scales, F32, cast_slice_mut(&mut restored)).unwrap();
    (scales.iter().map(|scale| scale.to_bits()).collect(), restored)
}

#[test]
fn mx_scales_follow_the_ocp_formula_or_round_up() {
    let mut random = Random(6);
    let formats = [
        (E4m3fn, 8, 448.0),
        (E5m2, 15, 57344.0),
        (E2m3, 2, 7.5),
        (E3m2, 4, 28.0),
        (E2m1, 2, 6.0),
        (I8, 0, 127.0 / 64.0),
    ];
    for ((element, emax, largest), round_up) in
        formats.into_iter().flat_map(|format| [(format, false), (format, true)])
    {
        // Rows of 75 have a short block, and put one block across two stages.
        let mut values = Vec::new();
        for size in [1e-44, 1e-38, 1e-3, 0.0, 1.0, 1e9, 1e35].repeat(2) {
            values.extend((0..75).map(|_| (random.below(2001) as f32 - 1000.0) * size));
        }
        values[225] = largest * 4.0;
        let (mut scales, mut restored) = (Vec::new(), Vec::new());
        for block in values.chunks(75).flat_map(|row| row.chunks(32)) {
            let greatest = block.iter().fold(0.0, |greatest, &value| f64::from(value).abs().max(greatest));
            let exponent = if round_up {
                (greatest / f64::from(largest)).log2().ceil()
            } else {
                greatest.log2().floor() - f64::from(emax)
            };
            let exponent = exponent.max(-127.0) as i32;
            let step = 2_f64.powi(exponent - if element == I8 { 6 } else { 0 });
            let params = params(Rule::Onnx, step as f32).with_backend(Backend::SCALAR);
            scales.push((exponent + 127) as u8);
            restored.extend(dequantized(&quantized(block, element, params), element, block.len(), params));
        }
        for backend in Backend::available() {
            let mx = Mx::new(element)
                .unwrap()
                .with_row_len(75)
                .with_scales_rounded_up(round_up)
                .with_backend(backend);
            let found = mx_round_trip(mx, element, &values);
            assert_eq!((&found.0, bits_of(&found.1)), (&scales, bits_of(&restored)), "{mx:?}");
        }
    }
}

#[test]
fn a_nan_or_an_infinity_spoils_its_mx_block_alone() {
    let mut values = [1.5; 96];
    (values[3], values[70]) = (-f32::NAN, f32::INFINITY);
    let expected = [[0x7fc0_0000; 32], [1.5_f32.to_bits(); 32], [0x7fc0_0000; 32]].concat();
    for (element, backend) in
        [E4m3fn, E2m1, I8].into_iter().flat_map(|e| Backend::available().map(move |b| (e, b)))
    {
        let (_, restored) = mx_round_trip(Mx::new(element).unwrap().with_backend(backend), element, &values);
        assert_eq!(bits_of(&restored), expected, "{element} on {backend}");
    }
}

fn loss_of<'a>(values: &[f32], code: ElementType, params: impl Into<TensorParams<'a>> + Copy) -> Loss {
    let mut loss = Loss::default();
    loss.measure(F32, cast_slice(values), code, &quantized(values, code, params), params).unwrap();
    loss
}

#[test]
fn loss_sorts_each_element_into_its_count() {
    let loss =
        loss_of(&[0.25, 127.25, 127.5, -128.5, -132.0, f32::NAN, f32::INFINITY, 3.0], I8, Params::CAST);
    let counts =
        [loss.elements(), loss.non_finite(), loss.clipped(), loss.overflowed(), loss.flushed_to_zero()];
    assert_eq!((counts, loss.max_error()), ([8, 2, 2, 0, 1], 4.0));
    assert_eq!(loss.mean_squared_error(), Some((0.0625 + 0.0625 + 0.25 + 0.25 + 16.0) / 6.0));

    assert_eq!(loss_of(&[464.0, 464.1, -1e9], E4m3fn, Params::CAST).clipped(), 2);
    assert_eq!(loss_of(&[6.9, 7.0], E2m1, Params::CAST).clipped(), 1);
    assert_eq!(loss_of(&[-3.5, -3.4, 252.4, 252.6], U8, Params::CAST.with_zero_point(3)).clipped(), 2);
    let unsaturated = loss_of(&[464.0, 464.1], E4m3fn, Params::CAST.with_saturation(false));
    assert_eq!((unsaturated.clipped(), unsaturated.overflowed(), unsaturated.max_error()), (0, 1, 16.0));
    assert_eq!(loss_of(&[65519.0, 65520.0], F16, Params::CAST).overflowed(), 1);
    assert_eq!(Loss::default().mean_squared_error(), None);
}

#[test]
fn a_scale_from_the_range_neither_clips_nor_overflows() {
    for values in [[0.0, 0.7], [0.0, 1.0], [0.0, f32::MAX], [f32::MIN, 0.0]] {
        for code in [I4, I8, I16, I32, I64, E4m3fn, E5m2, E2m1] {
            let loss =
                loss_of(&values, code, params(Rule::Onnx, ValueRange::of(&values).symmetric(code).get()));
            assert_eq!((loss.clipped(), loss.overflowed()), (0, 0), "{values:?} as {code}");
        }
    }
}

#[test]
fn an_f64_beyond_f32_counts_as_clipped() {
    let (values, mut codes, mut loss) = ([1e300, -1e39, 1.0, f64::INFINITY], [0; 4], Loss::default());
    quantize_bytes(F64, cast_slice(&values), I8, &mut codes, Params::CAST).unwrap();
    loss.measure(F64, cast_slice(&values), I8, &codes, Params::CAST).unwrap();
    assert_eq!((codes, loss.clipped(), loss.non_finite()), ([127, 128, 1, 127], 2, 1));
}

#[test]
fn loss_is_measured_against_the_f64_itself() {
    let (values, mut codes, mut loss) = ([1.0 + 2_f64.powi(-30), 1e300], [0; 8], Loss::default());
    quantize_bytes(F64, cast_slice(&values), F32, &mut codes, Params::CAST).unwrap();
    loss.measure(F64, cast_slice(&values), F32, &codes, Params::CAST).unwrap();
    assert_eq!((loss.max_error(), loss.overflowed(), loss.non_finite()), (2_f32.powi(-30), 1, 0));
}

#[test]
fn loss_is_the_same_on_every_back_end_and_obeys_theory() {
    let mut random = Random(7);
    let values: Vec<f32> = (0..20_000).map(|_| random.below(2_000_000) as f32 / 1e6 - 1.0).collect();
    let groups = Groups::per_axis(&[10_000, 2], 1).unwrap();
    let losses = |scales| -> Vec<Loss> {
        let on = |backend| TensorParams::new(Params::CAST.with_backend(backend), groups, scales).unwrap();
        Backend::available().map(|backend| loss_of(&values, I8, on(backend))).collect()
    };
    let (fitting, clipping) = (losses(&[1.0 / 127.0; 2]), losses(&[1.0 / 127.0, 1.0 / 256.0]));
    assert!(
        fitting.iter().all(|loss| *loss == fitting[0]) && clipping.iter().all(|loss| *loss == clipping[0])
    );
    // A uniform signal over 254 steps has 254 times the amplitude of its rounding noise.
    assert!((fitting[0].snr_db().unwrap() - 20.0 * 254_f64.log10()).abs() < 0.15);
    let beyond =
        values.iter().skip(1).step_by(2).filter(|&&value| !(-128.5..127.5).contains(&(value * 256.0)));
    assert_eq!((fitting[0].clipped(), clipping[0].clipped()), (0, beyond.count() as u64));
}
