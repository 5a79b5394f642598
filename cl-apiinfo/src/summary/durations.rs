//! The spread of any number of durations, in bounded memory.

use crate::Timing;

/// Up to this many durations are kept one by one.
const EXACT_CALLS: usize = 4096;
/// Each doubling is split into `1 << STEP_BITS` buckets, so a bucket's middle is within 1/128 of all
/// that it holds.
const STEP_BITS: u32 = 6;

#[derive(Default)]
pub(crate) struct Durations {
    calls: u64,
    total_ns: u64,
    /// The shortest above zero, less one, so that a zero wraps round and never wins.
    below_min_ns: Option<u64>,
    max_ns: u64,
    /// Every duration while there are few, and afterwards the count of each bucket from `first_bucket`.
    values: Vec<u64>,
    first_bucket: Option<usize>,
}

impl Durations {
    #[inline]
    pub fn add(&mut self, duration_ns: u64) {
        self.calls += 1;
        self.total_ns = self.total_ns.saturating_add(duration_ns);
        self.below_min_ns = Some(self.below_min_ns.unwrap_or(u64::MAX).min(duration_ns.wrapping_sub(1)));
        self.max_ns = self.max_ns.max(duration_ns);
        if self.first_bucket.is_some() {
            self.count(duration_ns);
        } else {
            self.keep(duration_ns);
        }
    }

    #[cold]
    fn keep(&mut self, duration_ns: u64) {
        if self.values.len() < EXACT_CALLS {
            return self.values.push(duration_ns);
        }
        for earlier in std::mem::take(&mut self.values) {
            self.count(earlier);
        }
        self.count(duration_ns);
    }

    #[inline]
    fn count(&mut self, duration_ns: u64) {
        let bucket = bucket_of(duration_ns);
        let first = self.first_bucket.get_or_insert(bucket);
        if bucket < *first {
            self.values.splice(..0, std::iter::repeat_n(0, *first - bucket));
            *first = bucket;
        }
        *super::slot(&mut self.values, bucket - *first) += 1;
    }

    pub fn calls(&self) -> u64 {
        self.calls
    }

    pub fn total_ns(&self) -> u64 {
        self.total_ns
    }

    /// The figures, unless nothing was added.
    pub fn finish(mut self) -> Option<Timing> {
        let min_ns = self.below_min_ns?.wrapping_add(1);
        if self.first_bucket.is_none() {
            self.values.sort_unstable();
        }
        Some(Timing {
            calls: self.calls,
            total_ns: self.total_ns,
            min_ns,
            max_ns: self.max_ns,
            mean_ns: self.total_ns / self.calls,
            median_ns: self.percentile(50, min_ns),
            p95_ns: self.percentile(95, min_ns),
        })
    }

    fn percentile(&self, percent: u64, min_ns: u64) -> u64 {
        let rank = (self.calls * percent).div_ceil(100);
        let Some(first) = self.first_bucket else { return self.values[rank as usize - 1] };
        let mut reached = 0;
        let before = self.values.iter().take_while(|&&count| {
            reached += count;
            reached < rank
        });
        match middle_of(first + before.count()) {
            0 => 0,
            middle => middle.clamp(min_ns, self.max_ns),
        }
    }
}

fn bucket_of(value: u64) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(STEP_BITS);
    ((u64::from(shift) << STEP_BITS) + (value >> shift)) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket >> STEP_BITS).saturating_sub(1);
    (((bucket - (shift << STEP_BITS)) as u64) << shift) + (1 << shift) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buckets_middle_is_within_the_stated_error() {
        let edges = (0..64).flat_map(|bit| [1u64 << bit, (1 << bit) + 1, u64::MAX >> bit]);
        for value in (0..20_000).chain(edges) {
            assert!(middle_of(bucket_of(value)).abs_diff(value) <= value / 128, "{value}");
        }
    }
}
