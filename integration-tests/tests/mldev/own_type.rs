//! Element types that the library has never heard of.

use mldev_io::{Dequantize, Error, Groups, Multiplier, Params, Quantize, Rule, Scale, TensorParams};

/// The code of a 10-bit converter, kept in the top bits of its word.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sample(u16);

impl Quantize<Sample> for f32 {
    fn quantize(self, params: Params) -> Sample {
        Sample(params.to_integer(self, 0..=1023_u16) << 6)
    }
}

impl Dequantize<f32> for Sample {
    fn dequantize(self, params: Params) -> f32 {
        params.integer_to_real(self.0 >> 6)
    }
}

/// A source type of the user's: a fixed-point number with 8 fraction bits.
#[derive(Clone, Copy)]
struct Fixed(i32);

impl Quantize<i8> for Fixed {
    fn quantize(self, params: Params) -> i8 {
        (self.0 as f32 / 256.0).quantize(params)
    }
}

fn codes(samples: &[Sample]) -> Vec<u16> {
    samples.iter().map(|sample| sample.0 >> 6).collect()
}

#[test]
fn one_method_brings_every_rule_on_slices() {
    let values = [1.25, -1.25, 1e30, f32::NEG_INFINITY, f32::NAN];
    let half = Scale::new(0.5).unwrap();
    for (params, expected) in [
        (Params::new(Rule::Onnx, half), [514, 510, 1023, 0, 512]),
        (Params::new(Rule::Dpdk2411, half), [515, 509, 1023, 0, 512]),
        (Params::dpdk_2407(Multiplier::new(0.5).unwrap()), [513, 511, 1023, 0, 512]),
    ] {
        let mut samples = [Sample::default(); 5];
        f32::quantize_slice(&values, &mut samples, params.with_zero_point(512)).unwrap();
        assert_eq!(codes(&samples), expected);
    }
}

#[test]
fn and_parameters_by_axis_in_both_directions() {
    let columns = Groups::per_axis(&[2, 3], -1).unwrap();
    let params = TensorParams::new(Params::CAST, columns, &[1.0, 0.25, 8.0]).unwrap();
    let params = params.with_zero_points(&[0, 100, 1000]).unwrap();
    let (mut samples, mut restored) = ([Sample::default(); 6], [0.0; 6]);
    f32::quantize_tensor(&[3.0, 3.0, 3.0, -16.0, -16.0, 800.0], &mut samples, params).unwrap();
    assert_eq!(codes(&samples), [3, 112, 1000, 0, 36, 1023]);
    Sample::dequantize_tensor(&samples, &mut restored, params).unwrap();
    assert_eq!(restored, [3.0, 3.0, 0.0, 0.0, -16.0, 184.0]);
}

#[test]
fn and_the_checks() {
    let mut samples = [Sample(1); 2];
    let error = f32::quantize_slice(&[0.0; 3], &mut samples, Params::CAST).unwrap_err();
    assert!(matches!(error, Error::Length { expected: 3, found: 2, .. }));
    assert_eq!(samples, [Sample(1); 2]);
}

#[test]
fn a_source_type_can_be_the_user_s_too() {
    let mut codes = [0_i8; 3];
    Fixed::quantize_slice(&[Fixed(384), Fixed(640), Fixed(-99_999)], &mut codes, Params::CAST).unwrap();
    assert_eq!(codes, [2, 2, -128]);
}
