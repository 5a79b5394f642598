//! Every tuned path equals the scalar definition, at every length and alignment.

use mldev_io::ElementType::{self, *};
use mldev_io::{
    Backend, Dequantize, Multiplier, Params, Quantize, Rule, bf16, dequantize_bytes, f16, quantize_bytes,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{REALS, Random, bits_of, dequantized, packed, params, quantized, tuned_backends};

const GUARD: u8 = 0xa5;

/// `len` bytes that begin `offset` after a cache line, with guard bytes around them.
struct Placed {
    bytes: Vec<u8>,
    at: std::ops::Range<usize>,
}

impl Placed {
    fn new(len: usize, offset: usize) -> Self {
        let bytes = vec![GUARD; len + 256];
        let start = 64 + bytes.as_ptr().addr().wrapping_neg() % 64 + offset;
        Self { bytes, at: start..start + len }
    }

    fn get(&mut self) -> &mut [u8] {
        &mut self.bytes[self.at.clone()]
    }

    fn guards_hold(&self) -> bool {
        self.bytes[..self.at.start] == [GUARD; 256][..self.at.start]
            && self.bytes[self.at.end..] == [GUARD; 256][self.at.start..]
    }
}

#[derive(Clone, Copy, Debug)]
struct Conversion {
    from: ElementType,
    to: ElementType,
    quantizes: bool,
    params: Params,
}

impl Conversion {
    fn both_ways(real: ElementType, code: ElementType, params: Params) -> [Self; 2] {
        [
            Self { from: real, to: code, quantizes: true, params },
            Self { from: code, to: real, quantizes: false, params },
        ]
    }

    fn input(&self, len: usize, random: &mut Random) -> Vec<u8> {
        if self.quantizes {
            quantized(&random.values(len, self.params.scale().get()), self.from, Params::CAST)
        } else {
            random.bytes(self.from.size_of(len).unwrap())
        }
    }

    fn run(
        &self,
        input: &[u8],
        len: usize,
        [src_offset, dst_offset]: [usize; 2],
        backend: Backend,
    ) -> Vec<u8> {
        let mut src = Placed::new(self.from.size_of(len).unwrap(), src_offset);
        let mut dst = Placed::new(self.to.size_of(len).unwrap(), dst_offset);
        src.get().copy_from_slice(&input[..self.from.size_of(len).unwrap()]);
        let convert = if self.quantizes { quantize_bytes } else { dequantize_bytes };
        convert(self.from, src.get(), self.to, dst.get(), self.params.with_backend(backend)).unwrap();
        assert!(dst.guards_hold(), "{self:?} on {backend} wrote outside {len} elements");
        dst.get().to_vec()
    }

    #[track_caller]
    fn assert_agreement(&self, input: &[u8], len: usize, offsets: impl IntoIterator<Item = [usize; 2]>) {
        let expected = self.run(input, len, [0, 0], Backend::SCALAR);
        for offsets in offsets {
            for backend in tuned_backends() {
                let found = self.run(input, len, offsets, backend);
                if found != expected {
                    let at = found.iter().zip(&expected).position(|(found, expected)| found != expected);
                    panic!("{self:?} on {backend}, {len} elements at {offsets:?}: byte {at:?} differs");
                }
            }
        }
    }
}

fn any_rule(scale: f32, random: &mut Random) -> Params {
    match [Rule::Onnx, Rule::Dpdk2411, Rule::Reciprocal].get(random.below(4)) {
        Some(&rule) => params(rule, scale),
        None => Params::dpdk_2407(Multiplier::new((1.0 / scale).clamp(f32::MIN, f32::MAX)).unwrap()),
    }
}

#[test]
fn every_length_up_to_two_blocks_and_more() {
    let mut random = Random(1);
    for &code in ElementType::ALL {
        let params = any_rule(0.1, &mut random).with_zero_point(random.zero_point(code));
        for conversion in Conversion::both_ways(F32, code, params) {
            let input = conversion.input(200, &mut random);
            for len in (0..=130).chain(191..=193) {
                conversion.assert_agreement(&input, len, [[len % 64, len * 7 % 64]]);
            }
        }
    }
}

#[test]
fn every_byte_offset_with_and_without_streaming() {
    let mut random = Random(2);
    for (real, code) in [(F32, I8), (F32, F16), (F32, U32), (F32, I64), (Bf16, U8), (F32, I4)] {
        for stream in [false, true] {
            for conversion in
                Conversion::both_ways(real, code, params(Rule::Onnx, 0.25).with_streaming_stores(stream))
            {
                let input = conversion.input(1100, &mut random);
                conversion.assert_agreement(&input, 1100, (0..64).map(|offset| [offset * 5 % 64, offset]));
            }
        }
    }
}

/// Long enough for the blocks to be taken from several places in turn.
#[test]
fn long_streams() {
    let mut random = Random(3);
    for (code, len) in [(I8, 131_072 + 64), (F16, 140_001)] {
        for conversion in
            Conversion::both_ways(F32, code, params(Rule::Onnx, 0.02).with_streaming_stores(true))
        {
            conversion.assert_agreement(&conversion.input(len, &mut random), len, [[4, 12]]);
        }
    }
}

/// AMD's CPUs widen these with loops of their own.
#[test]
fn buffers_larger_than_the_first_level_cache() {
    let mut random = Random(4);
    let shifted = |zero_point| params(Rule::Onnx, 0.02).with_zero_point(zero_point);
    for (code, params) in [(I8, shifted(-5)), (U8, shifted(131)), (F16, params(Rule::Onnx, 1.0))] {
        let [_, dequantize] = Conversion::both_ways(F32, code, params);
        dequantize.assert_agreement(&dequantize.input(20_001, &mut random), 20_001, [[0, 0], [3, 12]]);
    }
}

/// The plainest rule is checked a stretch of blocks at a time, so one wild value must be enough.
#[test]
fn one_wild_value_in_a_long_buffer() {
    for (at, wild) in [(0, f32::NAN), (16_383, 1e10), (16_384, f32::INFINITY), (39_999, f32::NAN)] {
        let mut values = vec![1.0; 40_000];
        values[at] = wild;
        for code in [I8, U8] {
            let [quantize, _] =
                Conversion::both_ways(F32, code, params(Rule::Reciprocal, 0.1).with_zero_point(5));
            quantize.assert_agreement(bytemuck::cast_slice(&values), values.len(), [[0, 0]]);
        }
    }
}

#[test]
fn every_code_of_up_to_16_bits() {
    for &code in ElementType::ALL.iter().filter(|code| code.bits() <= 16) {
        let codes: Vec<u64> = (0..1 << code.bits()).collect();
        let input = packed(&codes, code);
        for scale in [1.0, -0.3] {
            let [_, dequantize] = Conversion::both_ways(F32, code, params(Rule::Onnx, scale));
            dequantize.assert_agreement(&input, codes.len(), [[0, 0]]);
        }
    }
}

/// The proof that a corrected product equals the quotient is thinnest where both significands are nearly 2.
#[test]
fn division_is_exact_for_the_greatest_significands() {
    let values: Vec<f32> = (1..=64).map(|below| f32::from_bits(16384_f32.to_bits() - below)).collect();
    for scale in (1..=64).map(|below| f32::from_bits(1_f32.to_bits() - below)) {
        let ties = (16_320..16_384).map(|whole| (whole as f32 + 0.5) * scale);
        let input: Vec<f32> = values.iter().copied().chain(ties).collect();
        for rule in [Rule::Onnx, Rule::Dpdk2411] {
            let [quantize, _] = Conversion::both_ways(F32, I16, params(rule, scale));
            quantize.assert_agreement(bytemuck::cast_slice(&input), input.len(), [[0, 0]]);
        }
    }
}

fn scales() -> impl Strategy<Value = f32> {
    use proptest::num::f32::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL};
    prop_oneof![Just(1.0), Just(0.5), 1e-4_f32..10.0, -3_f32..-0.01, POSITIVE | NEGATIVE | NORMAL | SUBNORMAL]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(debug_assertions) { 600 } else { 10_000 },
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_conversion(
        real in prop_oneof![Just(F32), select(&REALS[..])],
        code in prop_oneof![select(ElementType::ALL), select(&[I8, U8, I16, U16][..])],
        scale in scales(),
        len in prop_oneof![4 => 0..300_usize, 1 => 1000..2200_usize],
        offsets in [0..64_usize, 0..64_usize],
        (saturate, stream, seed) in any::<(bool, bool, u64)>(),
    ) {
        let mut random = Random(seed);
        let params = any_rule(scale, &mut random).with_zero_point(random.zero_point(code));
        let params = params.with_saturation(saturate).with_streaming_stores(stream);
        let aligned = offsets.map(|offset| offset & !7);
        for conversion in Conversion::both_ways(real, code, params) {
            conversion.assert_agreement(&conversion.input(len, &mut random), len, [offsets, aligned]);
        }
    }
}

/// Slices give what single values give, for `S` quantized to `T` and back.
fn assert_slices_equal_values<S, T>(random: &mut Random)
where
    S: Quantize<T> + mldev_io::Element,
    T: Dequantize<S> + mldev_io::Element,
    f32: Quantize<S>,
{
    let params = any_rule(0.3, random).with_zero_point(random.zero_point(T::TYPE));
    let values: Vec<S> =
        random.values(150, 0.3).into_iter().map(|value| value.quantize(Params::CAST)).collect();
    let (mut codes, mut restored) = (vec![T::zeroed(); 150], vec![S::zeroed(); 150]);
    S::quantize_slice(&values, &mut codes, params).unwrap();
    T::dequantize_slice(&codes, &mut restored, params).unwrap();
    for ((value, code), restored) in values.into_iter().zip(codes).zip(restored) {
        let bytes = (bytemuck::bytes_of::<T>, bytemuck::bytes_of::<S>);
        let (one_code, one_value): (T, S) = (Quantize::<T>::quantize(value, params), code.dequantize(params));
        assert_eq!(bytes.0(&code), bytes.0(&one_code), "{} to {}", S::TYPE, T::TYPE);
        assert_eq!(bytes.1(&restored), bytes.1(&one_value), "{} to {}", T::TYPE, S::TYPE);
    }
}

#[test]
fn typed_slices_equal_single_values() {
    let mut random = Random(4);
    macro_rules! check {
        ($($code:ty),*) => {$(
            assert_slices_equal_values::<f32, $code>(&mut random);
            assert_slices_equal_values::<f16, $code>(&mut random);
            assert_slices_equal_values::<bf16, $code>(&mut random);
            assert_slices_equal_values::<f64, $code>(&mut random);
        )*};
    }
    check!(i8, u16, u64, f16, mldev_io::I4, mldev_io::U2, mldev_io::E4m3fn, mldev_io::E2m3, mldev_io::E8m0);
}

#[test]
fn a_cast_from_f64_rounds_once() {
    let above_tie = |exponent| 1.0 + 2_f64.powi(exponent) + 2_f64.powi(-40);
    assert_eq!(Quantize::<f16>::quantize(above_tie(-11), Params::CAST).to_bits(), 0x3c01);
    assert_eq!(Quantize::<bf16>::quantize(-above_tie(-8), Params::CAST).to_bits(), 0xbf81);
    let mut code = [0];
    quantize_bytes(F64, &above_tie(-4).to_ne_bytes(), E4m3fn, &mut code, Params::CAST).unwrap();
    assert_eq!(code, [0x39]);
}

#[test]
fn a_multiplier_converts_back_by_its_reciprocal() {
    let params = Params::dpdk_2407(Multiplier::new(4.0).unwrap());
    assert_eq!(quantized(&[0.625, -0.625], I8, params), [3, 0xfd]);
    assert_eq!(bits_of(&dequantized(&[3, 0xfd], I8, 2, params)), bits_of(&[0.75, -0.75]));
}
