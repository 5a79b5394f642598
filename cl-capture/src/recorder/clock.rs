//! `CLOCK_MONOTONIC`, at half the cost of asking for it.
//!
//! Two clock readings are most of what a recorded call costs. Where the kernel itself trusts the processor's
//! time-stamp counter, a thread asks for the time about every 200 µs and counts ticks in between. So files
//! hold plain nanoseconds, and a change of rate or a suspend is followed at once.

use std::cell::Cell;
use std::fs;

use crate::hint::cold_path;
use crate::sys;

/// How far from the last true reading ticks are trusted.
const REACH_TICKS: u64 = 1 << 19;
/// A reading that took longer than this was interrupted, and pairs its two times badly.
const CLEAN_READING_TICKS: u64 = 400;
const RATE_FRACTION_BITS: u32 = 32;

pub fn counter_is_usable() -> bool {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    cfg!(target_arch = "x86_64") && fs::read(SOURCE).is_ok_and(|name| name == b"tsc\n")
}

#[inline]
fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}

#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's clock. It never runs backwards.
#[derive(Default)]
pub struct Clock {
    counting: bool,
    anchor: Cell<Reading>,
    /// Nanoseconds a tick, in fixed point.
    rate: Cell<u64>,
    /// [`REACH_TICKS`] while the rate is known, and otherwise 0.
    reach: Cell<u64>,
    latest: Cell<u64>,
}

impl Clock {
    pub fn new(counting: bool) -> Self {
        Self { counting, ..Self::default() }
    }

    #[inline]
    pub fn now(&self) -> u64 {
        let anchor = self.anchor.get();
        let passed = if self.counting {
            ticks().wrapping_sub(anchor.ticks)
        } else {
            cold_path();
            0
        };
        let now = if passed < self.reach.get() {
            anchor.ns + ((passed * self.rate.get()) >> RATE_FRACTION_BITS)
        } else {
            self.ask()
        };
        self.latest.set(now.max(self.latest.get()));
        self.latest.get()
    }

    /// The time of the last reading.
    #[inline]
    pub fn latest(&self) -> u64 {
        self.latest.get()
    }

    #[cold]
    #[inline(never)]
    fn ask(&self) -> u64 {
        if !self.counting {
            return sys::monotonic_ns();
        }
        let (before, ns, after) = (ticks(), sys::monotonic_ns(), ticks());
        let width = after.wrapping_sub(before);
        let reading = Reading { ticks: before.wrapping_add(width / 2), ns };
        let anchor = self.anchor.get();
        let passed = reading.ticks.wrapping_sub(anchor.ticks);
        if width < CLEAN_READING_TICKS && passed >= REACH_TICKS {
            // The machine may have slept during a longer span.
            if passed < REACH_TICKS << 8 {
                self.rate.set(((ns - anchor.ns) << RATE_FRACTION_BITS) / passed);
                self.reach.set(REACH_TICKS);
            }
            self.anchor.set(reading);
        }
        ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_time_stays_between_true_readings() {
        const SLACK_NS: u64 = 1000;
        let clock = Clock::new(counter_is_usable());
        let (start, mut last) = (sys::monotonic_ns(), 0);
        while last < start + 20_000_000 {
            let (before, now, after) = (sys::monotonic_ns(), clock.now(), sys::monotonic_ns());
            assert!(before <= now + SLACK_NS && now <= after + SLACK_NS, "{before} {now} {after}");
            assert!(now >= last);
            last = now;
        }
    }
}
