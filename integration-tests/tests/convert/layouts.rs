//! DLA's layouts and the calibration cache, used as a library.

use std::fs::File;

use integration_tests::shared;
use mldev_io::layout::{self, Layout};
use mldev_io::{Params, Quantize, Rule, Scale, calibration, f16};
use proptest::prelude::*;

/// Where one element lands, and the buffer's bytes.
fn place<T: Copy + Default + PartialEq>(
    layout: Layout,
    shape: [usize; 4],
    [n, c, h, w]: [usize; 4],
) -> (usize, usize)
where
    f32: Quantize<T>,
{
    let mut values = vec![0.0; shape.iter().product()];
    values[((n * shape[1] + c) * shape[2] + h) * shape[3] + w] = 1.0_f32;
    let one = 1.0_f32.quantize(Params::CAST);
    let mut packed = vec![one; layout.elements::<T>(shape).unwrap()];
    layout::quantize(shape, Layout::Nchw, &values, layout, &mut packed, Params::CAST).unwrap();
    assert_eq!(packed.iter().filter(|&&code| code != T::default()).count(), 1, "padding is zero");
    (packed.iter().position(|&code| code == one).unwrap(), size_of_val(&packed[..]))
}

#[test]
fn elements_land_where_tensorrts_formulas_put_them() {
    assert_eq!(place::<f16>(Layout::DlaLinear, [1, 2, 2, 3], [0, 1, 1, 2]), (98, 256));
    for channels in [3, 4] {
        assert_eq!(place::<i8>(Layout::DlaHwc4Xavier, [1, channels, 2, 5], [0, 2, 1, 4]), (50, 64));
        assert_eq!(place::<i8>(Layout::DlaHwc4, [1, channels, 2, 5], [0, 2, 1, 4]), (82, 128));
    }
    assert_eq!(place::<i8>(Layout::DlaHwc4Xavier, [1, 1, 2, 5], [0, 0, 1, 4]), (36, 64));
    assert_eq!(place::<i8>(Layout::DlaHwc4, [1, 1, 2, 5], [0, 0, 1, 4]), (68, 128));
    assert_eq!(place::<f16>(Layout::Chw16, [1, 17, 2, 3], [0, 16, 1, 2]), (176, 384));
    assert_eq!(place::<i8>(Layout::Chw32, [1, 34, 2, 3], [0, 33, 1, 2]), (353, 384));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn one_call_equals_converting_then_packing(
        shape in prop_oneof![[0..3_usize, 0..40, 0..5, 0..9], [1..2_usize, 3..5, 1..3, 1000..1100]],
        from in prop::sample::select(Layout::ALL),
        to in prop::sample::select(Layout::ALL),
    ) {
        let (Ok(before), Ok(after)) = (from.elements::<f32>(shape), to.elements::<i8>(shape)) else {
            prop_assert!(!matches!(shape[1], 1 | 3 | 4));
            return Ok(());
        };
        let codes: Vec<i8> = (0..shape.iter().product()).map(|i: usize| (i % 251) as i8).collect();
        let values: Vec<f32> = codes.iter().map(|&code| f32::from(code) / 4.0).collect();
        let params = Params::new(Rule::Onnx, Scale::new(0.25)?);
        let (mut source, mut packed, mut expected) = (vec![9.0; before], vec![9_i8; after], vec![7; after]);
        layout::rearrange(shape, Layout::Nchw, &values, from, &mut source)?;
        layout::rearrange(shape, Layout::Nchw, &codes, to, &mut expected)?;
        layout::quantize(shape, from, &source, to, &mut packed, params)?;
        prop_assert_eq!(&packed, &expected);
        let mut back = vec![9.0_f32; values.len()];
        layout::dequantize(shape, to, &packed, Layout::Nchw, &mut back, params)?;
        prop_assert_eq!(back, values);
    }
}

#[test]
fn a_refused_call_writes_nothing() {
    let mut packed = [9_i8; 32];
    let mut pack =
        |shape, params| layout::quantize(shape, Layout::Nchw, &[1.0_f32], Layout::Chw32, &mut packed, params);
    assert!(pack([1, 2, 1, 1], Params::CAST).is_err());
    assert!(pack([1, 1, usize::MAX, 2], Params::CAST).is_err());
    assert!(pack([1, 1, 1, 1], Params::CAST.with_zero_point(300)).is_err());
    assert_eq!(packed, [9; 32]);
}

#[test]
fn a_cache_reads_however_it_was_saved() {
    let text = "1\r\n\r\n(Unnamed Layer* 0) [Scale]_output:0: 3CAA54FC \r\ntiny: 800000\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16, text.replace('\n', "").as_bytes()] {
        assert!(calibration::recognize(bytes));
        let cache = calibration::read(bytes).unwrap();
        assert_eq!(cache.scale("(Unnamed Layer* 0) [Scale]_output:0"), Some(0.020_792_477));
        assert_eq!(cache.scale("tiny"), Some(f32::MIN_POSITIVE));
    }
    assert!(!calibration::recognize(b"1,2\n"));
}

#[test]
fn a_damaged_cache_names_the_line() {
    for (text, start) in [
        ("", "line 1: found nothing"),
        ("a: 3caa54fc\n", "line 1: found `a: 3caa54fc`"),
        ("TRT-1-x\n\na 3caa54fc\n", "line 3: found `a 3caa54fc`"),
        ("TRT-1-x\na: 0.02\n", "line 2: found `0.02`"),
        ("TRT-1-x\na: 3caa5", "line 2: found `3caa5`, expected eight"),
        ("TRT-1-x\na: 3caa54fc\na: 3caa54fd\n", "line 3: `a` already"),
    ] {
        let message = calibration::read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_cache_reads() {
    let file = File::open(shared("data/peer-files/calibration/ssd-resnet34.cache")).unwrap();
    let cache = calibration::read(file).unwrap();
    assert_eq!((cache.names().count(), cache.names().filter(|name| name.contains(' ')).count()), (128, 126));
    assert_eq!(cache.scale("input"), Some(0.020_792_477));
}
