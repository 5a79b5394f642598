//! The loop that every tuned kernel shares: alignment, tails, the order of blocks, and the stores.

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};

use crate::Params;
use crate::backend::is_zen_5;

/// The elements that a kernel converts at once. A block of any type is whole cache lines.
pub(crate) const BLOCK: usize = 64;
/// The bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// One core draws more from memory through several sequential streams than through one, because
/// the hardware prefetches each by itself. Zen 5 is slowed by more than a few.
const STREAMS: usize = 8;
const ZEN_5_STREAMS: usize = 2;
/// Streams shorter than this many blocks end before the hardware has learnt them.
const LEAST_STREAM: usize = 256;
/// How far ahead prefetches reach, in bytes, when streaming and when not.
const STREAMING_LEAD: usize = 2048;
const NEAR_LEAD: usize = 512;
pub(super) const FAR_LEAD: usize = 1536;
/// From this many elements on, an extra block at the start costs less than split cache lines do.
const WORTH_ALIGNING: usize = 16 * BLOCK;
/// The bytes in the largest first-level data cache of today's x86 CPUs.
const FIRST_LEVEL: usize = 48 << 10;
/// The blocks that are converted before one check: enough to hide it, and few enough to redo from the cache.
const STRETCH: usize = 1024;

/// One block of `f32` values, at any alignment.
pub(super) type Values = [[u8; 4]; BLOCK];

/// A cache line, at its natural alignment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [u8; LINE]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// The same number of whole blocks in and out.
pub(super) struct Blocks<'a> {
    pub src: &'a [u8],
    pub dst: &'a mut [u8],
    /// Whether to bypass the caches. `dst` then begins on a cache line.
    stream: bool,
    prefetch: Prefetch,
}

/// What a kernel prefetches when its stores go through the caches. What pays depends on the CPU.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prefetch {
    /// The output a few blocks ahead, and the input too if the kernel widens.
    Near,
    /// The output alone, further ahead.
    FarOutput,
    Nothing,
}

impl Blocks<'_> {
    #[inline(always)]
    pub fn prefetching(self, prefetch: Prefetch) -> Self {
        Self { prefetch, ..self }
    }

    /// Runs `attempt` on each stretch of `f32` to one-byte blocks, and then `redo` if that returned false.
    /// Streamed bytes must not be written twice, so they go to `redo` alone.
    #[inline(always)]
    pub fn attempt(self, attempt: impl Fn(Blocks<'_>) -> bool, redo: impl Fn(Blocks<'_>)) {
        if self.stream {
            return redo(self);
        }
        for (src, dst) in self.src.chunks(STRETCH * BLOCK * 4).zip(self.dst.chunks_mut(STRETCH * BLOCK)) {
            if !attempt(Blocks { src, dst, stream: false, prefetch: self.prefetch }) {
                redo(Blocks { src, dst, stream: false, prefetch: self.prefetch });
            }
        }
    }

    /// As [`map`](Self::map), for a `step` so small that the choices in that loop would show. Such a kernel is bound
    /// by the second-level cache. It prefetches only its output, `lead` bytes ahead, or nothing if that is 0.
    #[inline(always)]
    pub fn map_small<In: Pod, Out: Pod>(
        self,
        stream_line: impl Fn(&mut Line, Line),
        lead: usize,
        mut step: impl FnMut(&In) -> Out,
    ) {
        if self.stream {
            return self.map(
                stream_line,
                #[inline(always)]
                |block| step(block),
            );
        }
        let src: &[In] = bytemuck::cast_slice(self.src);
        let dst: &mut [Unaligned<Out>] = &mut bytemuck::cast_slice_mut(self.dst)[..src.len()];
        // The last blocks prefetch nothing, since what lies past the output may be another thread's.
        let last = if lead == 0 { 0 } else { src.len().saturating_sub(lead / size_of::<Out>()) };
        for at in 0..last {
            prefetch_to_write(bytes_of(&dst[at]), lead);
            dst[at] = Unaligned(step(&src[at]));
        }
        for at in last..src.len() {
            dst[at] = Unaligned(step(&src[at]));
        }
    }

    /// Whether the stores go through the caches, and the first level is too small for the blocks.
    #[inline(always)]
    pub fn is_bound_by_outer_caches(&self) -> bool {
        !self.stream && self.src.len() + self.dst.len() > FIRST_LEVEL
    }

    /// Stores `step` of each piece through the caches, with no prefetch. A piece may be a part of a block.
    #[inline(always)]
    pub fn map_cached<In: Pod, Out: Pod>(self, step: impl FnMut(&In) -> Out) {
        Self { stream: false, ..self }.map_small(|_, _| (), 0, step);
    }

    /// Stores `step` of each block, through `stream_line` when streaming. `In` has alignment 1.
    ///
    /// `step` is called at one place only, so that it is inlined however large it is.
    #[inline(always)]
    pub fn map<In: Pod, Out: Pod>(
        self,
        stream_line: impl Fn(&mut Line, Line),
        mut step: impl FnMut(&In) -> Out,
    ) {
        let src: &[In] = bytemuck::cast_slice(self.src);
        let dst: &mut [Unaligned<Out>] = &mut bytemuck::cast_slice_mut(self.dst)[..src.len()];
        let is_long = self.stream && src.len() >= STREAMS * LEAST_STREAM;
        let stride = if is_long { stride_for(src.len()) } else { 1 };
        for first in 0..stride {
            let mut at = first;
            while at < src.len() {
                let (result, out) = (step(&src[at]), &mut dst[at]);
                if self.stream {
                    prefetch(bytes_of(&src[at]), STREAMING_LEAD);
                    let (lines, results) =
                        (bytemuck::cast_slice_mut(bytes_of_mut(out)), bytes_of(&result).as_chunks().0);
                    for line in 0..size_of::<Out>() / LINE {
                        stream_line(&mut lines[line], Line(results[line]));
                    }
                } else {
                    if self.prefetch == Prefetch::FarOutput {
                        prefetch(bytes_of(out), FAR_LEAD);
                    } else if self.prefetch == Prefetch::Near {
                        prefetch_to_write(bytes_of(out), NEAR_LEAD.min(4 * size_of::<Out>()));
                        if size_of::<In>() < size_of::<Out>() {
                            // Only a widening kernel has load slots to spare for this.
                            prefetch(bytes_of(&src[at]), NEAR_LEAD);
                        }
                    }
                    *out = Unaligned(result);
                }
                at += stride;
            }
        }
    }
}

/// The distance between the streams through this many blocks. It is odd, which keeps them out of each other's cache sets.
#[inline(never)]
fn stride_for(blocks: usize) -> usize {
    blocks.div_ceil(if is_zen_5() { ZEN_5_STREAMS } else { STREAMS }) | 1
}

/// Converts any number of elements, of the given widths in and out, with a `kernel` for whole blocks.
///
/// The ends go through the same kernel, as blocks that overlap the body or as a padded copy, so
/// they cannot round differently.
#[inline(always)]
pub(super) fn cover(
    src: &[u8],
    dst: &mut [u8],
    [from, to]: [usize; 2],
    params: &Params,
    kernel: impl Fn(Blocks<'_>),
) {
    // Widths are powers of two, and a shift is much faster than a division.
    let len = src.len() >> from.trailing_zeros();
    let is_aligned = (src.as_ptr().addr() | dst.as_ptr().addr()).is_multiple_of(LINE);
    if len.is_multiple_of(BLOCK) && params.streaming != Some(true) && (is_aligned || len < WORTH_ALIGNING) {
        kernel(Blocks { src, dst, stream: false, prefetch: Prefetch::Near });
    } else {
        cover_with_ends(src, dst, [from, to], params, &kernel);
    }
}

#[inline(never)]
fn cover_with_ends(
    src: &[u8],
    dst: &mut [u8],
    [from, to]: [usize; 2],
    params: &Params,
    kernel: &dyn Fn(Blocks<'_>),
) {
    let len = src.len() >> from.trailing_zeros();
    if len < BLOCK {
        return padded(src, dst, [from, to], kernel);
    }
    let stream = params.streaming == Some(true) && dst.as_ptr().addr() & (to - 1) == 0;
    let head = if stream || (len >= WORTH_ALIGNING && to >= from) {
        elements_before_line(dst, to)
    } else if len >= WORTH_ALIGNING {
        elements_before_line(src, from)
    } else {
        0
    };
    let body = (len - head) / BLOCK * BLOCK;
    let mut convert = |start: usize, count: usize, stream: bool| {
        kernel(Blocks {
            src: &src[start * from..][..count * from],
            dst: &mut dst[start * to..][..count * to],
            stream,
            prefetch: Prefetch::Near,
        });
    };
    if head > 0 {
        convert(0, BLOCK, false);
    }
    if head + body < len {
        convert(len - BLOCK, BLOCK, false);
    }
    // Last, because nothing may touch streamed bytes before the fence.
    convert(head, body, stream);
}

#[inline(always)]
fn elements_before_line(bytes: &[u8], width: usize) -> usize {
    (bytes.as_ptr().addr().wrapping_neg() % LINE) >> width.trailing_zeros()
}

fn padded(src: &[u8], dst: &mut [u8], [from, to]: [usize; 2], kernel: &dyn Fn(Blocks<'_>)) {
    const WIDEST: usize = BLOCK * size_of::<u64>();
    let (mut input, mut output) = ([0; WIDEST], [0; WIDEST]);
    input[..src.len()].copy_from_slice(src);
    kernel(Blocks {
        src: &input[..BLOCK * from],
        dst: &mut output[..BLOCK * to],
        stream: false,
        prefetch: Prefetch::Nothing,
    });
    dst.copy_from_slice(&output[..dst.len()]);
}

/// Asks for the cache lines that lie `lead` bytes after each of those of `bytes`.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8], lead: usize) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    for line in 0..bytes.len() / LINE {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: the build enables SSE, and a prefetch is a hint that is harmless at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(lead + line * LINE).cast()) }
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    let _ = (bytes, lead);
}

/// As [`prefetch`], for lines that will be written.
#[inline(always)]
fn prefetch_to_write(bytes: &[u8], lead: usize) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    for line in 0..bytes.len() / LINE {
        let address = bytes.as_ptr().wrapping_add(lead + line * LINE);
        // SAFETY: this is a hint too. Only kernels for AVX2 or later get here, and their CPUs obey it or ignore it.
        unsafe {
            core::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
        }
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    let _ = (bytes, lead);
}

/// Completes this thread's streaming stores.
#[inline]
pub(crate) fn fence() {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: the build enables SSE.
    unsafe {
        core::arch::x86_64::_mm_sfence();
    }
}
