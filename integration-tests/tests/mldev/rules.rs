//! The answers that tell rules and types apart, as tables to read.

use std::fmt::Write;

use mldev_io::ElementType::{self, F32};
use mldev_io::{Multiplier, Params, Quantize, Rule, Scale, dequantize_bytes, quantize_bytes};

#[test]
fn where_the_rules_differ() {
    let mut table = String::from("x          scale  onnx  reciprocal  dpdk 24.11  dpdk 24.07\n");
    for (x, scale) in
        [(2.5_f32, 1.0_f32), (-0.5, 1.0), (0.499_999_97, 1.0), (1.55, 0.1), (3e9, 1.0), (f32::NAN, 1.0)]
    {
        let [onnx, reciprocal, dpdk_2411] = [Rule::Onnx, Rule::Reciprocal, Rule::Dpdk2411]
            .map(|rule| -> i8 { x.quantize(Params::new(rule, Scale::new(scale).unwrap())) });
        let dpdk_2407: i8 = x.quantize(Params::dpdk_2407(Multiplier::new(1.0 / scale).unwrap()));
        writeln!(table, "{x:<10} {scale:>5} {onnx:>5} {reciprocal:>11} {dpdk_2411:>11} {dpdk_2407:>11}")
            .unwrap();
    }
    insta::assert_snapshot!(table);
}

#[test]
fn what_each_type_makes_of_hard_values() {
    let values = [-0.0_f32, 0.3, -2.5, 470.0, 1e5, f32::NEG_INFINITY, f32::NAN];
    let mut table = String::new();
    for &element in ElementType::ALL {
        let (mut codes, mut restored) = (vec![0; element.size_of(values.len()).unwrap()], [[0; 4]; 7]);
        quantize_bytes(F32, values.map(f32::to_ne_bytes).as_flattened(), element, &mut codes, Params::CAST)
            .unwrap();
        dequantize_bytes(element, &codes, F32, restored.as_flattened_mut(), Params::CAST).unwrap();
        writeln!(table, "{element:<9} {} bytes {:?}", codes.len(), restored.map(f32::from_ne_bytes)).unwrap();
    }
    insta::assert_snapshot!(table);
}
