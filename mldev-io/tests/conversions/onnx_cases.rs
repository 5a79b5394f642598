//! ONNX's own test cases for QuantizeLinear, DequantizeLinear and Cast.

use mldev_io::ElementType::{self, *};
use mldev_io::{Backend, Groups, Params, TensorParams, dequantize_bytes, quantize_bytes};

use crate::support::{Row, dequantized, hex_bytes, rows};

struct Tensor {
    element: ElementType,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Tensor {
    fn read(text: &str) -> Option<Self> {
        let [name, shape, hex] = text.split(':').collect::<Vec<_>>().try_into().ok()?;
        let element = match name {
            "float" => F32,
            "double" => F64,
            _ => name.parse().unwrap(),
        };
        let shape = shape.split_terminator('x').map(|text| text.parse().unwrap()).collect();
        Some(Self { element, shape, bytes: hex_bytes(hex) })
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn values(&self) -> Vec<f32> {
        dequantized(&self.bytes, self.element, self.len(), Params::CAST)
    }
}

fn attribute(row: &Row, name: &str) -> Option<isize> {
    row.text("attributes")
        .split(' ')
        .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

/// Our result, beside ONNX's.
fn run(row: &Row, backend: Backend) -> [Tensor; 2] {
    let [x, scale, zero_point, y] =
        ["x", "scale", "zero_point", "y"].map(|column| Tensor::read(row.text(column)));
    let (x, y) = (x.unwrap(), y.unwrap());
    let scales = scale.map_or(vec![1.0], |scale| scale.values());
    let zero_points: Vec<i32> =
        zero_point.map_or(vec![0; scales.len()], |zero| zero.values().iter().map(|&z| z as i32).collect());
    let axis = attribute(row, "axis").unwrap_or(1);
    let groups = match attribute(row, "block_size") {
        Some(size) => Groups::blocked(&x.shape, axis, size as usize).unwrap(),
        None if scales.len() > 1 => Groups::per_axis(&x.shape, axis).unwrap(),
        None => Groups::per_tensor(x.len()),
    };
    let base = Params::CAST.with_backend(backend).with_saturation(attribute(row, "saturate") != Some(0));
    let params = TensorParams::new(base, groups, &scales).unwrap().with_zero_points(&zero_points).unwrap();
    let mut bytes = vec![0; y.bytes.len()];
    if x.element.is_real() {
        quantize_bytes(x.element, &x.bytes, y.element, &mut bytes, params).unwrap();
    } else if y.element.is_real() {
        dequantize_bytes(x.element, &x.bytes, y.element, &mut bytes, params).unwrap();
    } else {
        quantize_bytes(F32, bytemuck::cast_slice(&x.values()), y.element, &mut bytes, params).unwrap();
    }
    [Tensor { element: y.element, shape: y.shape.clone(), bytes }, y]
}

#[test]
#[ignore = "needs ../shared"]
fn onnx_node_cases() {
    let cases = rows("../../shared/data/conversion/onnx_node_cases.csv");
    assert_eq!(cases.len(), 87);
    for (row, backend) in cases.iter().flat_map(|row| Backend::available().map(move |backend| (row, backend)))
    {
        let [ours, theirs] = run(row, backend);
        if row.text("op") == "Cast" && theirs.element.is_integer() && theirs.element.bits() < 8 {
            // Cast wraps an integer that is out of range, and we saturate it.
            let (min, max) = crate::support::integer_range(theirs.element);
            let inputs = Tensor::read(row.text("x")).unwrap().values();
            for ((input, ours), theirs) in inputs.into_iter().zip(ours.values()).zip(theirs.values()) {
                let clamped = input.clamp(min as f32, max as f32);
                assert_eq!(ours, if clamped == input { theirs } else { clamped }, "{backend} {row:?}");
            }
        } else if row.text("name") == "test_quantizelinear_float4e2m1" {
            // The reference adds its zero point of +0, which turns -0 into +0. We keep the sign, as Cast does.
            assert_eq!(ours.values(), theirs.values(), "{backend} {row:?}");
        } else {
            assert_eq!(ours.bytes, theirs.bytes, "{backend} {row:?}");
        }
    }
}
