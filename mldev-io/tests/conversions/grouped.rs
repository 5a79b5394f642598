//! Parameters by axis, block and tile, against index arithmetic done an element at a time.

use mldev_io::ElementType::{self, *};
use mldev_io::{Backend, Groups, Params, Rule, TensorParams, ValueRange};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Random, bits_of, dequantized, packed, params, quantized};

/// Groups, with the number of elements that share one along each dimension.
fn any_groups(shape: &[usize], random: &mut Random) -> (Groups, Vec<usize>) {
    let rank = shape.len();
    let axis = random.below(rank);
    let signed_axis = axis as isize - [0, rank as isize][random.below(2)];
    let [size, other] = [(); 2].map(|()| [1, 2, 5, 16, 32, 130][random.below(6)]);
    let spans = |along, elsewhere| (0..rank).map(|i| if i == axis { along } else { elsewhere }).collect();
    match random.below(3) {
        0 => (Groups::per_axis(shape, signed_axis).unwrap(), spans(1, usize::MAX)),
        1 if rank > 1 => {
            (Groups::tiled(shape, size, other).unwrap(), [vec![1; rank - 2], vec![size, other]].concat())
        }
        _ => (Groups::blocked(shape, signed_axis, size).unwrap(), spans(size, 1)),
    }
}

fn group_of(mut element: usize, shape: &[usize], spans: &[usize]) -> usize {
    let (mut group, mut stride) = (0, 1);
    for (&size, &span) in shape.iter().zip(spans).rev() {
        group += element % size / span * stride;
        (element, stride) = (element / size, stride * size.div_ceil(span));
    }
    group
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        prop::collection::vec(1..7_usize, 1..5),
        (1..6_usize, 100..400_usize).prop_map(|(a, b)| vec![a, b])
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(debug_assertions) { 200 } else { 3000 },
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_element_takes_its_group_s_parameters(
        shape in shapes(),
        code in select(ElementType::ALL),
        rule in select(&[Rule::Onnx, Rule::Dpdk2411, Rule::Reciprocal][..]),
        (stream, has_zero_points, seed) in any::<(bool, bool, u64)>(),
    ) {
        let mut random = Random(seed);
        let (groups, spans) = any_groups(&shape, &mut random);
        let len = groups.elements();
        let owners: Vec<_> = (0..len).map(|element| group_of(element, &shape, &spans)).collect();
        prop_assert_eq!(groups.count(), owners[len - 1] + 1);
        let scales: Vec<f32> = (0..groups.count()).map(|_| [1.0, 0.5, 0.1, -3.0, 1e-41][random.below(5)]).collect();
        let mut zero_point = || if has_zero_points { random.zero_point(code).clamp(i32::MIN.into(), i32::MAX.into()) } else { 0 };
        let zero_points: Vec<i32> = scales.iter().map(|_| zero_point() as i32).collect();
        let values = random.values(len, 0.5);

        let (mut codes, mut restored) = (Vec::new(), Vec::new());
        for (&value, &owner) in values.iter().zip(&owners) {
            let params = params(rule, scales[owner]).with_zero_point(zero_points[owner]).with_backend(Backend::SCALAR);
            let bytes = quantized(&[value], code, params);
            restored.extend(dequantized(&bytes, code, 1, params));
            codes.push(bytes.iter().rev().fold(0, |code, &byte| code << 8 | u64::from(byte)));
        }

        let start = random.below(len);
        for (backend, window) in Backend::available().flat_map(|backend| [(backend, 0..len), (backend, start..start + random.below(len - start + 1))]) {
            let base = params(rule, 7.0).with_backend(backend).with_streaming_stores(stream);
            let params = TensorParams::new(base, groups, &scales)?.with_zero_points(&zero_points)?.starting_at(window.start);
            let found = quantized(&values[window.clone()], code, params);
            prop_assert_eq!(&found, &packed(&codes[window.clone()], code), "{} {:?}", backend, groups);
            let found = dequantized(&found, code, window.len(), params);
            prop_assert_eq!(bits_of(&found), bits_of(&restored[window]), "{} {:?}", backend, groups);
        }
    }

    #[test]
    fn ranges_are_gathered_piece_by_piece(shape in shapes(), seed in any::<u64>()) {
        let mut random = Random(seed);
        let (groups, spans) = any_groups(&shape, &mut random);
        let values = random.values(groups.elements(), 0.1);
        let mut expected = vec![(None, None); groups.count()];
        for (element, &value) in values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
            let (min, max) = &mut expected[group_of(element, &shape, &spans)];
            (*min, *max) = (Some(value.min(min.unwrap_or(value))), Some(value.max(max.unwrap_or(value))));
        }
        let (mut ranges, cut) = (vec![ValueRange::EMPTY; groups.count()], random.below(values.len()));
        ValueRange::of_groups(F32, bytemuck::cast_slice(&values[cut..]), cut, groups, &mut ranges)?;
        ValueRange::of_groups(F32, bytemuck::cast_slice(&values[..cut]), 0, groups, &mut ranges)?;
        prop_assert_eq!(ranges.iter().map(|range| (range.min(), range.max())).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn empty_tensors_have_the_scales_that_onnx_gives_them() {
    for (groups, count) in [
        (Ok(Groups::per_tensor(0)), 1),
        (Groups::per_axis(&[3, 0], 0), 3),
        (Groups::per_axis(&[0, 3], 1), 3),
        (Groups::per_axis(&[3, 0], 1), 0),
        (Groups::blocked(&[3, 0], 1, 32), 0),
    ] {
        let (groups, scales) = (groups.unwrap(), vec![1.0; count]);
        assert!(quantized(&[], I8, TensorParams::new(Params::CAST, groups, &scales).unwrap()).is_empty());
    }
}

#[cfg(feature = "rayon")]
#[test]
fn threads_change_nothing() {
    let shape = [601, 1001];
    let mut random = Random(5);
    let values = random.values(shape[0] * shape[1], 0.1);
    for (code, groups) in [(I8, Groups::per_axis(&shape, 0)), (E2m3, Groups::blocked(&shape, 1, 32))] {
        let groups = groups.unwrap();
        let scales: Vec<f32> = (0..groups.count()).map(|_| 1.0 + random.below(100) as f32).collect();
        let [one, many] = [false, true].map(|threads| {
            let params = TensorParams::new(Params::CAST.with_threads(threads), groups, &scales).unwrap();
            let codes = quantized(&values, code, params);
            (bits_of(&dequantized(&codes, code, values.len(), params)), codes)
        });
        assert!(one == many, "{code}");
    }
}
