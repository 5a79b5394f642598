//! Tries a 4-bit type that the library lacks, QLoRA's NormalFloat, against int4 on a model's matrices.
//!
//! `cargo run --release -p mldev-io --example own_codebook MODEL.safetensors`

use std::error::Error;
use std::fs::File;

use mldev_io::checkpoint::{self, Tensor};
use mldev_io::{
    Dequantize, ElementType, Groups, I4, Loss, Params, Quantize, Scale, TensorParams, ValueRange, safetensors,
};

/// The elements of a row that share a scale.
const BLOCK: usize = 64;

/// Quantiles of the normal distribution, scaled to reach ±1.
const LEVELS: [f32; 16] = [
    -1.0, -0.696193, -0.525073, -0.394917, -0.284441, -0.184773, -0.09105, 0.0, 0.07958, 0.16093, 0.246112,
    0.337915, 0.44071, 0.562617, 0.722957, 1.0,
];

/// An index into [`LEVELS`].
#[derive(Clone, Copy, Default)]
struct Nf4(u8);

impl Quantize<Nf4> for f32 {
    fn quantize(self, params: Params) -> Nf4 {
        let steps = params.to_steps(self);
        Nf4(LEVELS.windows(2).filter(|pair| steps > pair[0].midpoint(pair[1])).count() as u8)
    }
}

impl Dequantize<f32> for Nf4 {
    fn dequantize(self, params: Params) -> f32 {
        params.steps_to_real(LEVELS[usize::from(self.0)])
    }
}

/// What a matrix loses as codes of type `T`, whose largest value is `largest`. One row is in memory at a time.
fn loss_as<T: Dequantize<f32> + Default>(matrix: &Tensor, largest: f32) -> mldev_io::Result<Loss>
where
    f32: Quantize<T>,
{
    let len = matrix.shape()[1];
    let (mut row, mut codes, mut restored) = (vec![0.0; len], vec![T::default(); len], vec![0.0; len]);
    let mut loss = Loss::default();
    for number in 0..matrix.shape()[0] {
        matrix.read(number * len, &mut row)?;
        let scale = |block| ValueRange::of(block).scale_to(largest).map(Scale::get);
        let scales = row.chunks(BLOCK).map(scale).collect::<Result<Vec<_>, _>>()?;
        let params = TensorParams::new(Params::CAST, Groups::blocked(&[len], 0, BLOCK)?, &scales)?;
        f32::quantize_tensor(&row, &mut codes, params)?;
        T::dequantize_tensor(&codes, &mut restored, params)?;
        loss.compare(&row, &restored)?;
    }
    Ok(loss)
}

fn report(matrix: &Tensor) -> mldev_io::Result<String> {
    let losses = [loss_as::<Nf4>(matrix, 1.0)?, loss_as::<I4>(matrix, ElementType::I4.max_value())?];
    let [nf4, int4] = losses.map(|loss| loss.snr_db().unwrap_or(f64::INFINITY));
    Ok(format!("nf4 {nf4:.1} dB, int4 {int4:.1} dB: {}", matrix.name()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: own_codebook MODEL.safetensors")?;
    for tensor in checkpoint::tensors(&[safetensors::read(File::open(path)?)?], None)? {
        if tensor.shape().len() == 2 && tensor.element().is_some_and(ElementType::is_real) {
            println!("{}", report(&tensor)?);
        }
    }
    Ok(())
}

/// The signal is 7² + 3.4² = 60.56. NormalFloat makes 3.085 of 3.4, and int4 makes 3 of it.
#[test]
fn the_report_matches_a_calculation() -> mldev_io::Result<()> {
    let values = [-7.0_f32, 3.4, 0.0, 0.0].map(f32::to_ne_bytes).concat();
    let matrix = Tensor::from_bytes("w", ElementType::F32, &[2, 2], values)?;
    assert_eq!(report(&matrix)?, "nf4 27.9 dB, int4 25.8 dB: w");
    Ok(())
}
