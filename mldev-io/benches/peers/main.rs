//! Our speed over that of other libraries, on one thread, beside the targets.
//!
//! `cargo bench -p mldev-io -- [BACKEND] [cache|memory] [WORD]...` keeps the rows that hold any of the words.
//! `cargo bench -p mldev-io -- streaming` shows from which size streaming stores pay.

mod cases;
mod python;
mod xnnpack;

use std::hint::black_box;
use std::time::Instant;

use bytemuck::{cast_slice, cast_slice_mut};
use cases::{Case, Grouping, Peer, SCALE, ZERO_POINT};
use half::slice::HalfFloatSliceExt;
use memmap2::MmapMut;
use mldev_io::ElementType::{F32, U8};
use mldev_io::{Backend, Groups, TensorParams, bf16, dequantize_bytes, quantize_bytes};
use python::Python;

const IN_CACHE: usize = 32 << 10;
/// Enough to hide the cost of a call from Python.
const IN_CACHE_FOR_ONNXRUNTIME: usize = 128 << 10;
const IN_MEMORY: usize = 64 << 20;
const PATTERN: usize = 1 << 20;

struct Bench {
    backend: Backend,
    pattern: Vec<f32>,
    src: MmapMut,
    dst: MmapMut,
    python: Option<Python>,
}

/// Standard normal values, by Box and Muller's method from a linear congruential generator.
fn normal_values() -> Vec<f32> {
    let mut state = 1_u64;
    let mut uniform = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((state >> 40) + 1) as f32 / (1 << 24) as f32
    };
    (0..PATTERN).map(|_| (-2.0 * uniform().ln()).sqrt() * (std::f32::consts::TAU * uniform()).cos()).collect()
}

/// Room for the widest type, touched, and in huge pages as numpy's large arrays are.
fn buffer() -> MmapMut {
    let mut buffer = MmapMut::map_anon(IN_MEMORY * 8 + 4096).expect("512 MiB of memory");
    #[cfg(target_os = "linux")]
    let _ = buffer.advise(memmap2::Advice::HugePage);
    buffer.fill(1);
    buffer
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// The two sides take turns in short rounds. This gives their speeds in the round with the median ratio, since the
/// processor's clock changes more between rounds than the sides differ.
fn median_round(len: usize, mut round: impl FnMut(usize) -> [f64; 2]) -> [f64; 2] {
    let calls = ((1 << 20) / len).max(1);
    let (started, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < 5 || started.elapsed().as_secs_f64() < 1.0 {
        rounds.push(round(calls));
    }
    rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    rounds[rounds.len() / 2].map(|time| (len * calls) as f64 / time / 1e9)
}

fn convert<'a>(
    case: &Case,
    src: &[u8],
    dst: &mut [u8],
    params: impl Into<TensorParams<'a>> + Copy,
    calls: usize,
) {
    for _ in 0..calls {
        let result = match case.to {
            F32 => dequantize_bytes(case.from, black_box(src), case.to, dst, params),
            _ => quantize_bytes(case.from, black_box(src), case.to, dst, params),
        };
        result.expect("a valid conversion");
    }
}

impl Bench {
    /// Fills the input, and gives the sizes of both buffers.
    fn prepare(&mut self, case: &Case, len: usize) -> [usize; 2] {
        let sizes = [case.from, case.to].map(|element| element.bits() * len / 8);
        let mut pattern = vec![0; PATTERN * case.from.bits() / 8];
        let params = if case.from.is_integer() { case.params } else { mldev_io::Params::CAST };
        quantize_bytes(F32, cast_slice(&self.pattern), case.from, &mut pattern, params)
            .expect("a valid conversion");
        self.src[..sizes[0]]
            .chunks_mut(pattern.len())
            .for_each(|chunk| chunk.copy_from_slice(&pattern[..chunk.len()]));
        sizes
    }

    /// Our speed and the peer's, in billions of elements a second.
    fn measure(&mut self, case: &Case, len: usize) -> [f64; 2] {
        let groups = match case.grouping {
            Grouping::Tensor => Ok(Groups::per_tensor(len)),
            Grouping::Axis { row_len, axis } => Groups::per_axis(&[len / row_len, row_len], axis),
            Grouping::Blocks(size) => Groups::blocked(&[len], 0, size),
        };
        let groups = groups.expect("a valid shape");
        let scales: Vec<f32> = (0..groups.count()).map(|group| SCALE * (1.0 + (group % 7) as f32)).collect();
        let base = case.params.with_backend(self.backend);
        let grouped = TensorParams::new(base, groups, &scales).expect("valid scales");
        let len = groups.elements();
        let [read, written] = self.prepare(case, len);
        let Self { src, dst, python, pattern, .. } = self;
        let operator = (case.peer == Peer::Xnnpack)
            .then(|| xnnpack::Convert::new(case.from, case.to, SCALE, ZERO_POINT));
        median_round(len, |calls| {
            let ours = seconds(|| match case.grouping {
                Grouping::Tensor => convert(case, &src[..read], &mut dst[..written], base, calls),
                _ => convert(case, &src[..read], &mut dst[..written], grouped, calls),
            });
            let our_sum = python::checksum(&dst[..written]);
            let (theirs, their_sum) = if let Peer::Onnxruntime | Peer::MlDtypes = case.peer {
                python.get_or_insert_with(|| Python::start(pattern)).time(
                    case.peer.name(),
                    case.to.name(),
                    len,
                    calls,
                )
            } else {
                let time = seconds(|| match &operator {
                    Some(operator) => operator.run(src, dst, len, calls),
                    None if case.peer == Peer::Half => (0..calls).for_each(|_| {
                        let codes: &mut [bf16] = cast_slice_mut(&mut dst[..written]);
                        codes.convert_from_f32_slice(black_box(cast_slice(&src[..read])));
                    }),
                    None => (0..calls).for_each(|_| {
                        let wider = read.max(written);
                        dst[..wider].copy_from_slice(black_box(&src[..wider]));
                    }),
                });
                (time, python::checksum(&dst[..written]))
            };
            assert!(!case.same_rule || our_sum == their_sum, "{}: the outputs differ", case.name());
            [ours, theirs]
        })
    }

    fn compare(&mut self, words: &[String]) {
        let (places, words): (Vec<_>, Vec<_>) =
            words.iter().partition(|word| *word == "cache" || *word == "memory");
        println!("back end {}; speeds in billions of elements a second\n", self.backend);
        println!(
            "{:<32} {:<12} {:>8} {:>7} {:>7} {:>7} {:>7}",
            "conversion", "peer", "elements", "ours", "peer's", "ratio", "target"
        );
        let mut missed = 0;
        for case in cases::all() {
            let row = format!("{:<32} {:<12}", case.name(), case.peer.name());
            let small = if case.peer == Peer::Onnxruntime { IN_CACHE_FOR_ONNXRUNTIME } else { IN_CACHE };
            for (place, len, target) in
                [("cache", small, case.targets[0]), ("memory", IN_MEMORY, case.targets[1])]
            {
                let is_wanted = words.is_empty() || words.iter().any(|word| row.contains(word.as_str()));
                if !is_wanted || !(places.is_empty() || places.iter().any(|word| *word == place)) {
                    continue;
                }
                let [ours, theirs] = self.measure(&case, len);
                let is_missed = target.is_some_and(|target| ours / theirs < target);
                missed += usize::from(is_missed);
                let target = target.map_or(String::new(), |target| format!("{target:>7}"));
                let verdict = if is_missed { "  MISSED" } else { "" };
                println!(
                    "{row} {:>8} {ours:>7.2} {theirs:>7.2} {:>7.3} {target}{verdict}",
                    count(len),
                    ours / theirs
                );
            }
        }
        println!("\ntargets missed: {missed}");
    }

    /// Each conversion is followed by a read of its output, since a cached output helps whoever uses it next.
    fn streaming(&mut self) {
        println!(
            "speed with streaming stores over speed without, alone and with the output read afterwards\n"
        );
        println!("{:<32} {:>10} {:>7} {:>7}", "conversion", "MiB in+out", "alone", "read");
        for case in
            cases::all().iter().filter(|case| case.peer == Peer::Xnnpack && case.same_rule && case.to != U8)
        {
            for len in (18..=24).map(|power| 1 << power) {
                let [read, written] = self.prepare(case, len);
                let [alone, with_read] = [false, true].map(|read_output| {
                    let [streamed, cached] = median_round(len, |calls| {
                        [true, false].map(|stream| {
                            let params = case.params.with_backend(self.backend).with_streaming_stores(stream);
                            let mut once = || {
                                convert(case, &self.src[..read], &mut self.dst[..written], params, 1);
                                if read_output {
                                    black_box(
                                        cast_slice::<_, u64>(&self.dst[..written])
                                            .iter()
                                            .fold(0, |all, word| all ^ word),
                                    );
                                }
                            };
                            // Lets the caches settle into this way of storing.
                            (0..2).for_each(|_| once());
                            seconds(|| (0..calls).for_each(|_| once()))
                        })
                    });
                    streamed / cached
                });
                println!(
                    "{:<32} {:>10.1} {alone:>7.2} {with_read:>7.2}",
                    case.name(),
                    (read + written) as f64 / 1048576.0
                );
            }
        }
    }
}

fn count(len: usize) -> String {
    if len < 1 << 20 { format!("{} Ki", len >> 10) } else { format!("{} Mi", len >> 20) }
}

fn main() {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let (backends, words): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|word| word.parse::<Backend>().is_ok());
    let backend = backends.first().and_then(|name| name.parse().ok()).unwrap_or_else(Backend::best);
    let mut bench = Bench { backend, pattern: normal_values(), src: buffer(), dst: buffer(), python: None };
    if words == ["streaming"] { bench.streaming() } else { bench.compare(&words) }
}
