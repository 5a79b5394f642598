//! Tests that take minutes: `cargo test --release -p mldev-io --test conversions -- --ignored exhaustive_`.

use bytemuck::cast_slice;
use mldev_io::ElementType::{self, *};
use mldev_io::{
    Backend, Dequantize, Groups, Multiplier, Params, Quantize, Rule, TensorParams, quantize_bytes,
};

use crate::support::{Random, params, quantized, tuned_backends, vectors};

const CHUNK: usize = 1 << 14;

/// Shows `visit` every `f32` bit pattern, in order.
fn for_every_f32(mut visit: impl FnMut(&[u32])) {
    let mut patterns = vec![0; CHUNK];
    for first in (0..=u32::MAX).step_by(CHUNK) {
        patterns.iter_mut().zip(0..CHUNK as u32).for_each(|(pattern, i)| *pattern = first + i);
        visit(&patterns);
    }
}

/// The digest with NaN inputs counted as code 0, and the one with their codes.
fn digests(element: ElementType, params: Params) -> [u64; 2] {
    let (mut bytes, mut codes) = (vec![0; element.size_of(CHUNK).unwrap()], vec![0_u16; CHUNK]);
    let mut sums = [0_u64; 2];
    for_every_f32(|patterns| {
        quantize_bytes(F32, cast_slice(patterns), element, &mut bytes, params).unwrap();
        match element.bits() {
            4 => codes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&bytes)
                .for_each(|(pair, byte)| *pair = [byte & 15, byte >> 4].map(u16::from)),
            8 => codes.iter_mut().zip(&bytes).for_each(|(code, &byte)| *code = byte.into()),
            _ => bytemuck::cast_slice_mut(&mut codes).copy_from_slice(&bytes),
        }
        for (&pattern, &code) in patterns.iter().zip(&codes) {
            let term = u64::from(code) * (2 * u64::from(pattern) + 1);
            let without_nan = if f32::from_bits(pattern).is_nan() { 0 } else { term };
            sums = [sums[0].wrapping_add(without_nan), sums[1].wrapping_add(term)];
        }
    });
    sums
}

#[test]
#[ignore = "takes minutes in a release build"]
fn exhaustive_digests_of_all_f32() {
    for row in vectors("digests") {
        for backend in Backend::available() {
            let params = Params::CAST.with_backend(backend).with_saturation(row.text("mode") == "sat");
            let [digest, with_nan] = digests(row.parse("type"), params);
            assert_eq!(digest, row.hex("digest"), "{backend} {row:?}");
            assert!(
                row.text("digest_with_nan").is_empty() || with_nan == row.hex("digest_with_nan"),
                "{backend} {row:?}"
            );
            println!("{} {} matches on {backend}", row.text("type"), row.text("mode"));
        }
    }
}

#[test]
#[ignore = "takes minutes in a release build"]
fn exhaustive_integers_of_all_f32() {
    for (element, params) in [
        (I8, Params::dpdk_2407(Multiplier::new(1.0).unwrap())),
        (U8, params(Rule::Onnx, 0.1).with_zero_point(131)),
        (I16, params(Rule::Dpdk2411, 0.000_123).with_zero_point(-7)),
    ] {
        for_every_f32(|patterns| {
            let on = |backend| quantized(cast_slice(patterns), element, params.with_backend(backend));
            let expected = on(Backend::SCALAR);
            tuned_backends().for_each(|backend| {
                assert!(on(backend) == expected, "{element} on {backend} from {:x}", patterns[0])
            });
        });
    }
}

/// x86 does not use its divider, so try it on the values nearest to every tie, at many scales.
#[test]
#[ignore = "takes minutes in a release build"]
fn exhaustive_ties_at_many_scales() {
    let mut random = Random(8);
    for round in 0..2000 {
        let fraction = if round < 200 { 0x7f_ffff - round } else { random.next() as u32 & 0x7f_ffff };
        let scale = f32::from_bits((60 + random.below(135) as u32) << 23 | fraction);
        let ties = (0..65_536).map(|whole| ((whole as f32 + 0.5) * scale).to_bits());
        let patterns: Vec<u32> = ties.flat_map(|tie| [tie - 1, tie, tie + 1]).collect();
        let params = params([Rule::Onnx, Rule::Dpdk2411][random.below(2)], scale);
        let on = |backend| quantized(cast_slice(&patterns), U16, params.with_backend(backend));
        let expected = on(Backend::SCALAR);
        tuned_backends().for_each(|backend| assert!(on(backend) == expected, "{params:?} on {backend}"));
    }
}

#[test]
#[ignore = "needs 11 GiB of memory and a release build"]
fn exhaustive_more_than_2_to_the_31_elements() {
    // A prime period, so that an index that wrapped would land on another value.
    const PERIOD: usize = 251;
    const ROWS: usize = (1 << 31) / PERIOD + 1000;
    let row: Vec<f32> = (0..PERIOD).map(|i| i as f32 * 0.5).collect();
    let expected: Vec<u8> = (0..PERIOD as u8).collect();
    let (mut values, mut codes) = (row.repeat(ROWS), vec![0xff_u8; ROWS * PERIOD]);
    assert!(values.len() > 1 << 31);

    f32::quantize_slice(&values, &mut codes, params(Rule::Onnx, 0.5)).unwrap();
    assert!(codes.chunks(PERIOD).all(|found| found == expected));

    let scales: Vec<f32> = (0..ROWS).map(|row| (1 + row % 7) as f32).collect();
    let by_row =
        TensorParams::new(Params::CAST, Groups::per_axis(&[ROWS, PERIOD], 0).unwrap(), &scales).unwrap();
    u8::dequantize_tensor(&codes, &mut values, by_row).unwrap();
    let is_scaled = |(found, scale): (&[f32], &f32)| {
        found.iter().zip(&expected).all(|(&value, &code)| value == f32::from(code) * scale)
    };
    assert!(values.chunks(PERIOD).zip(&scales).all(is_scaled));
}
