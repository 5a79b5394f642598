//! Takes a checked conversion apart into calls of the kernels, which know only `f32` and one scale.
//!
//! Other real types, packed codes, and scales that change every few elements go to the fused kernels where those
//! apply. Otherwise they pass through a stage, a few KiB on the stack.

use core::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::fused::{self, Fused};
use crate::kernel::fused::Mode;
use crate::kernel::{self, LINE};
use crate::{Backend, ElementType, Params, TensorParams, packing, scalar, spread};

/// The elements in a stage. All the buffers of one fit the first-level cache together.
pub(crate) const STAGE: usize = 1024;
/// Groups shorter than this have their parameters spread, and longer ones get a kernel call each.
const LEAST_RUN: usize = 128;
/// Stores bypass the caches once input and output together are this many bytes. From about here
/// they gain more than they lose if the output is read at once, as the benchmark's `streaming` mode shows.
const STREAMING_BYTES: usize = 16 << 20;
/// The elements that one thread takes at a time.
#[cfg(feature = "rayon")]
const PIECE: usize = 1 << 18;

#[repr(C, align(64))]
pub(crate) struct Stage<T>(pub [T; STAGE]);

/// A conversion whose lengths and zero points have been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job<'a> {
    pub real: ElementType,
    pub code: ElementType,
    /// Whether codes under 8 bits are packed, or else take a byte each.
    pub packed: bool,
    pub params: TensorParams<'a>,
}

/// The types of a conversion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Types {
    pub real: ElementType,
    pub code: ElementType,
    /// Whether codes under 8 bits are packed, or else take a byte each.
    pub packed: bool,
}

/// Runs a checked conversion. It makes a [`Job`] only if something has to be settled or staged, since a small
/// conversion would spend most of its time on that.
#[inline(always)]
pub(crate) fn quantize(types: Types, params: &TensorParams<'_>, reals: &[u8], codes: &mut [u8]) {
    if is_one_call(types, params, reals.len() + codes.len()) {
        kernel::encode(types.code, reals, codes, &params.base);
    } else {
        with_job(types, params, |job| job.quantize(reals, codes));
    }
}

/// The inverse of [`quantize`].
#[inline(always)]
pub(crate) fn dequantize(types: Types, params: &TensorParams<'_>, codes: &[u8], reals: &mut [u8]) {
    if is_one_call(types, params, reals.len() + codes.len()) {
        kernel::decode(types.code, codes, reals, &params.base);
    } else {
        with_job(types, params, |job| job.dequantize(codes, reals));
    }
}

/// Out of line, so that only this way copies the parameters.
#[inline(never)]
fn with_job(Types { real, code, packed }: Types, params: &TensorParams<'_>, work: impl FnOnce(&Job<'_>)) {
    work(&Job { real, code, packed, params: *params });
}

#[inline(always)]
fn is_one_call(types: Types, params: &TensorParams<'_>, bytes: usize) -> bool {
    let has_whole_bytes = !types.packed || types.code.bits() >= 8;
    let is_direct = types.real == ElementType::F32 && has_whole_bytes && params.groups.is_none();
    is_direct && !params.base.threads && !streams(&params.base, bytes)
}

/// `bytes` counts both input and output.
#[inline(always)]
fn streams(params: &Params, bytes: usize) -> bool {
    params.streaming.unwrap_or(bytes >= STREAMING_BYTES)
}

impl<'a> Job<'a> {
    pub fn quantize(&self, reals: &[u8], codes: &mut [u8]) {
        self.run(reals, codes, [self.real.bits(), self.code_bits()], Self::quantize_piece);
    }

    pub fn dequantize(&self, codes: &[u8], reals: &mut [u8]) {
        self.run(codes, reals, [self.code_bits(), self.real.bits()], Self::dequantize_piece);
    }

    /// Settles the back end, the kind of store and the threads for the whole conversion.
    #[inline(never)]
    fn run(mut self, src: &[u8], dst: &mut [u8], bits: [usize; 2], convert: fn(&Self, &[u8], &mut [u8])) {
        let stream = streams(&self.params.base, src.len() + dst.len());
        let base = &mut self.params.base;
        (base.backend, base.streaming) = (Some(base.backend()), Some(stream));
        let finish = |job: &Self, src: &[u8], dst: &mut [u8]| {
            convert(job, src, dst);
            if stream {
                kernel::fence();
            }
        };
        #[cfg(feature = "rayon")]
        if base.threads && src.len() > PIECE * bits[0] / 8 {
            use rayon::prelude::*;
            let pieces = src.par_chunks(PIECE * bits[0] / 8).zip(dst.par_chunks_mut(PIECE * bits[1] / 8));
            return pieces.enumerate().for_each(|(i, (src, dst))| {
                finish(&Self { params: self.params.skip(i * PIECE), ..self }, src, dst);
            });
        }
        let _ = bits;
        finish(&self, src, dst);
    }

    fn code_bits(&self) -> usize {
        if self.packed { self.code.bits() } else { self.code.width() * 8 }
    }

    /// Whether each element brings its own parameters. The scalar back end stays with the definition,
    /// and so do the zero points of wide integers, which `f32` cannot add exactly.
    fn spreads(&self) -> bool {
        self.params.groups.is_some_and(|groups| groups.run_len() < LEAST_RUN)
            && self.params.base.backend() != Backend::SCALAR
            && (self.code.bits() <= 16 || !self.params.has_zero_points())
    }

    fn needs_stage(&self) -> bool {
        self.real != ElementType::F32 || self.code_bits() < 8 || self.spreads()
    }

    pub fn fused(&self) -> Option<Fused<'a>> {
        Fused::new(self.real, self.code, self.code_bits(), self.params)
    }

    /// Whether it only rounds from one of `bf16`, `f16` and `f32` to another.
    pub fn is_float_cast(&self) -> bool {
        let are_floats =
            [self.real, self.code].iter().all(|element| element.is_real() && element.bits() <= 32);
        are_floats
            && self.params.groups.is_none()
            && self.params.base.factor == 1.0
            && self.params.base.scale == 1.0
    }

    /// The same job without its first `start` elements, for a piece that the fused kernels left.
    fn starting_at(&self, start: usize) -> Self {
        let mut params = self.params.skip(start);
        params.base.streaming = Some(false);
        Self { params, ..*self }
    }

    fn quantize_piece(&self, reals: &[u8], codes: &mut [u8]) {
        if !self.needs_stage() {
            return self.encode(&self.params, reals, codes);
        }
        let Some(mut fused) = self.fused() else { return self.quantize_staged(reals, codes) };
        for piece in fused::pieces(reals.len() / self.real.width()) {
            let reals = &reals[bytes(&piece, self.real.bits())];
            let codes = &mut codes[bytes(&piece, self.code_bits())];
            if fused.quantize(Mode::Plain, piece.start, reals, codes).is_none() {
                self.starting_at(piece.start).quantize_staged(reals, codes);
            }
        }
    }

    fn dequantize_piece(&self, codes: &[u8], reals: &mut [u8]) {
        if !self.needs_stage() {
            return self.decode(&self.params, codes, reals);
        }
        let Some(mut fused) = self.fused() else { return self.dequantize_staged(codes, reals) };
        for piece in fused::pieces(reals.len() / self.real.width()) {
            let codes = &codes[bytes(&piece, self.code_bits())];
            let reals = &mut reals[bytes(&piece, self.real.bits())];
            if !fused.dequantize(piece.start, codes, reals) {
                self.starting_at(piece.start).dequantize_staged(codes, reals);
            }
        }
    }

    fn encode(&self, params: &TensorParams<'_>, values: &[u8], codes: &mut [u8]) {
        params.for_each_run(values.len() / 4, &mut |run, params| {
            kernel::encode(
                self.code,
                &values[bytes(&run, 32)],
                &mut codes[bytes(&run, 8 * self.code.width())],
                &params,
            );
        });
    }

    fn decode(&self, params: &TensorParams<'_>, codes: &[u8], values: &mut [u8]) {
        params.for_each_run(values.len() / 4, &mut |run, params| {
            kernel::decode(
                self.code,
                &codes[bytes(&run, 8 * self.code.width())],
                &mut values[bytes(&run, 32)],
                &params,
            );
        });
    }

    #[inline(never)]
    fn quantize_staged(&self, reals: &[u8], codes: &mut [u8]) {
        let (mut widened, mut steps, mut loose) =
            (Stage([0.0; STAGE]), Stage([0.0; STAGE]), Stage([0; STAGE]));
        let (bits, spreads) = (self.code_bits(), self.spreads());
        let head = if bits < 8 { 0 } else { elements_before_line(codes, self.code.width()) };
        for stage in stages(reals.len() / self.real.width(), head) {
            let (reals, codes) = (&reals[bytes(&stage, self.real.bits())], &mut codes[bytes(&stage, bits)]);
            let mut params = self.params.skip(stage.start);
            let mut values = self.read_reals(reals, &mut widened.0[..stage.len()]);
            if spreads {
                let steps = &mut steps.0[..stage.len()];
                spread::to_codes(&params, values, steps);
                (values, params) = (cast_slice(steps), params.base.unscaled().into());
            }
            if bits < 8 {
                let loose = &mut loose.0[..stage.len()];
                params.base.streaming = Some(false);
                self.encode(&params, values, loose);
                packing::pack(bits, loose, codes, params.base.backend());
            } else {
                self.encode(&params, values, codes);
            }
        }
    }

    /// The bytes of `reals` as `f32`, in `stage` unless they are that already.
    fn read_reals<'b>(&self, reals: &'b [u8], stage: &'b mut [f32]) -> &'b [u8] {
        let base = &self.params.base;
        match self.real {
            ElementType::F32 => return reals,
            ElementType::F64
                if self.params.groups.is_none() && scalar::is_narrowing_cast(self.code, base) =>
            {
                let pairs = stage.iter_mut().zip(reals.as_chunks().0);
                kernel::vectorized(
                    base.backend(),
                    #[inline(always)]
                    move || {
                        pairs.for_each(|(value, &bytes)| {
                            *value = scalar::narrow_f64(f64::from_ne_bytes(bytes), true)
                        });
                    },
                );
            }
            real => widen(real, reals, stage, base.backend()),
        }
        kernel::prefetch(reals, reals.len());
        cast_slice(stage)
    }

    #[inline(never)]
    fn dequantize_staged(&self, codes: &[u8], reals: &mut [u8]) {
        let (mut values, mut steps, mut loose) =
            (Stage([0.0; STAGE]), Stage([0.0; STAGE]), Stage([0; STAGE]));
        let (bits, spreads, base) = (self.code_bits(), self.spreads(), self.params.base);
        let narrowing = Params { backend: base.backend, streaming: base.streaming, ..Params::CAST };
        // Packed codes can be cut only at multiples of 4.
        let head = elements_before_line(reals, self.real.width()) & if bits < 8 { !3 } else { !0 };
        for stage in stages(reals.len() / self.real.width(), head) {
            let (mut codes, reals) =
                (&codes[bytes(&stage, bits)], &mut reals[bytes(&stage, self.real.bits())]);
            let (values, steps) = (&mut values.0[..stage.len()], &mut steps.0[..stage.len()]);
            let mut params = self.params.skip(stage.start);
            params.base.streaming = Some(false);
            kernel::prefetch(codes, codes.len());
            if bits < 8 {
                packing::unpack(bits, codes, &mut loose.0[..stage.len()], base.backend());
                codes = &loose.0[..stage.len()];
            }
            if spreads {
                kernel::decode(self.code, codes, cast_slice_mut(steps), &params.base.unscaled());
                spread::to_reals(&params, steps, values);
            } else {
                self.decode(&params, codes, cast_slice_mut(values));
            }
            kernel::encode(self.real, cast_slice(values), reals, &narrowing);
        }
    }
}

/// Where `elements` of `bits` each lie in a buffer.
#[inline(always)]
pub(crate) fn bytes(elements: &Range<usize>, bits: usize) -> Range<usize> {
    let offset = |element: usize| element / 8 * bits + (element % 8 * bits).div_ceil(8);
    offset(elements.start)..offset(elements.end)
}

fn elements_before_line(buffer: &[u8], width: usize) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % LINE / width
}

/// Cuts `len` elements into stages. In a long buffer the first has only `head` elements, so that
/// the others begin on a cache line.
pub(crate) fn stages(len: usize, head: usize) -> impl Iterator<Item = Range<usize>> {
    let head = if len > STAGE { head } else { 0 };
    let rest = (head..len).step_by(STAGE).map(move |start| start..len.min(start + STAGE));
    (head > 0).then_some(0..head).into_iter().chain(rest)
}

/// Reads real values of any type as `f32`.
fn widen(real: ElementType, reals: &[u8], values: &mut [f32], backend: Backend) {
    kernel::decode(real, reals, cast_slice_mut(values), &Params::CAST.with_backend(backend));
}

/// Shows `visit` a buffer of real values as `f32`, a stage at a time, with each stage's place.
pub(crate) fn for_each_stage(
    real: ElementType,
    reals: &[u8],
    backend: Backend,
    mut visit: impl FnMut(Range<usize>, &[f32]),
) {
    let mut values = Stage([0.0; STAGE]);
    for stage in stages(reals.len() / real.width(), 0) {
        let (reals, values) = (&reals[bytes(&stage, real.bits())], &mut values.0[..stage.len()]);
        match bytemuck::try_cast_slice(reals) {
            Ok(in_place) if real == ElementType::F32 => visit(stage, in_place),
            _ => {
                widen(real, reals, values, backend);
                visit(stage, values);
            }
        }
    }
}
