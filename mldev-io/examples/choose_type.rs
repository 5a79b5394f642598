//! Shows what each way of storing a weight matrix would cost in size and in accuracy.
//!
//! `cargo run --release -p mldev-io --example choose_type [FILE ROW_LENGTH]` reads raw `f32` values.
//! Without arguments it uses a synthetic matrix whose rows differ in magnitude.

use std::error::Error;

use mldev_io::ElementType::{self, Bf16, E2m1, E4m3fn, F16, F32, I4, I8};
use mldev_io::{E8m0, Groups, Loss, Mx, Params, TensorParams, ValueRange, quantize_bytes};

struct Outcome {
    bytes: usize,
    loss: Loss,
}

fn store(
    weights: &[u8],
    to: ElementType,
    params: TensorParams<'_>,
    scale_bytes: usize,
) -> mldev_io::Result<Outcome> {
    let mut codes = vec![0; (weights.len() / 4 * to.bits()).div_ceil(8)];
    quantize_bytes(F32, weights, to, &mut codes, params)?;
    let mut loss = Loss::default();
    loss.measure(F32, weights, to, &codes, params)?;
    Ok(Outcome { bytes: codes.len() + scale_bytes, loss })
}

fn store_scaled(weights: &[u8], to: ElementType, groups: Groups) -> mldev_io::Result<Outcome> {
    let mut ranges = vec![ValueRange::EMPTY; groups.count()];
    ValueRange::of_groups(F32, weights, 0, groups, &mut ranges)?;
    let scales: Vec<f32> = ranges.iter().map(|range| range.symmetric(to).get()).collect();
    store(weights, to, TensorParams::new(Params::CAST, groups, &scales)?, size_of_val(&scales[..]))
}

fn store_mx(weights: &[u8], to: ElementType, row_len: usize) -> mldev_io::Result<Outcome> {
    let (mx, len) = (Mx::new(to)?.with_row_len(row_len), weights.len() / 4);
    let mut codes = vec![0; (len * to.bits()).div_ceil(8)];
    let mut scales = vec![E8m0::MIN; mx.groups(len)?.count()];
    mx.quantize(F32, weights, &mut codes, &mut scales)?;
    let mut loss = Loss::default();
    loss.measure(F32, weights, to, &codes, mx.params(len, &scales)?)?;
    Ok(Outcome { bytes: codes.len() + scales.len(), loss })
}

fn synthetic(row_len: usize) -> Vec<u8> {
    let weight = |i: usize| (i as f32 * 0.37).sin() * (i as f32 * 1.9).cos() / (1 + i / row_len % 20) as f32;
    (0..256 * row_len).flat_map(|i| weight(i).to_ne_bytes()).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let (weights, row_len) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => (synthetic(384), 384),
        [path, row_len] => (std::fs::read(path)?, row_len.parse::<std::num::NonZero<usize>>()?.get()),
        _ => return Err("usage: choose_type [FILE ROW_LENGTH]".into()),
    };
    let len = weights.len() / 4;
    let shape = [len / row_len, row_len];
    let outcomes = [
        ("f16", store(&weights, F16, Params::CAST.into(), 0)?),
        ("bf16", store(&weights, Bf16, Params::CAST.into(), 0)?),
        ("int8, one scale", store_scaled(&weights, I8, Groups::per_tensor(len))?),
        ("int8, a scale per row", store_scaled(&weights, I8, Groups::per_axis(&shape, 0)?)?),
        ("fp8, tiles of 128", store_scaled(&weights, E4m3fn, Groups::tiled(&shape, 128, 128)?)?),
        ("int4, blocks of 32", store_scaled(&weights, I4, Groups::blocked(&shape, 1, 32)?)?),
        ("MXFP4", store_mx(&weights, E2m1, row_len)?),
    ];
    println!("{:<22} {:>11} {:>7} {:>10} {:>8}", "storage", "bits/weight", "SNR dB", "max error", "clipped");
    for (name, Outcome { bytes, loss }) in outcomes {
        let (bits, snr) = (8.0 * bytes as f64 / len as f64, loss.snr_db().unwrap_or(f64::INFINITY));
        println!("{name:<22} {bits:>11.2} {snr:>7.1} {:>10.2e} {:>8}", loss.max_error(), loss.clipped());
    }
    Ok(())
}
