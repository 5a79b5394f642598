//! Takes a checked conversion apart into calls of the kernels.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{ElementType, Params, TensorParams, kernel, packing, scalar};

pub(crate) const STAGE: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Job<'a> {
    pub real: ElementType,
    pub code: ElementType,
    pub packed: bool,
    pub params: TensorParams<'a>,
}

impl Job<'_> {
    fn code_bits(&self) -> usize {
        if self.packed { self.code.bits() } else { self.code.width() * 8 }
    }

    pub fn quantize(&self, reals: &[u8], codes: &mut [u8]) {
        let (mut values, mut loose) = ([0.0_f32; STAGE], [0_u8; STAGE]);
        let (bits, width) = (self.code_bits(), self.code.width());
        for (i, (reals, codes)) in
            reals.chunks(STAGE * self.real.width()).zip(codes.chunks_mut(STAGE * bits / 8)).enumerate()
        {
            let len = reals.len() / self.real.width();
            widen(self.real, reals, &mut values[..len]);
            let out = if bits < 8 { &mut loose[..len] } else { &mut *codes };
            self.params.skip(i * STAGE).for_each_run(len, &mut |run, params| {
                if self.real == ElementType::F64 {
                    for at in run.clone() {
                        values[at] = scalar::narrow_f64(
                            f64::from_ne_bytes(reals.as_chunks().0[at]),
                            self.code,
                            &params,
                        );
                    }
                }
                kernel::encode(
                    self.code,
                    cast_slice(&values[run.clone()]),
                    &mut out[run.start * width..run.end * width],
                    &params,
                );
            });
            if bits < 8 {
                packing::pack(bits, &loose[..len], codes);
            }
        }
    }

    pub fn dequantize(&self, codes: &[u8], reals: &mut [u8]) {
        let (mut values, mut loose) = ([0.0_f32; STAGE], [0_u8; STAGE]);
        let (bits, width) = (self.code_bits(), self.code.width());
        for (i, (reals, mut codes)) in
            reals.chunks_mut(STAGE * self.real.width()).zip(codes.chunks(STAGE * bits / 8)).enumerate()
        {
            let len = reals.len() / self.real.width();
            if bits < 8 {
                packing::unpack(bits, codes, &mut loose[..len]);
                codes = &loose[..len];
            }
            self.params.skip(i * STAGE).for_each_run(len, &mut |run, params| {
                kernel::decode(
                    self.code,
                    &codes[run.start * width..run.end * width],
                    cast_slice_mut(&mut values[run]),
                    &params,
                );
            });
            kernel::encode(self.real, cast_slice(&values[..len]), reals, &Params::CAST);
        }
    }
}

pub(crate) fn widen(real: ElementType, reals: &[u8], values: &mut [f32]) {
    kernel::decode(real, reals, cast_slice_mut(values), &Params::CAST);
}
