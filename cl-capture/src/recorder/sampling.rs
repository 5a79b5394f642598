//! Chooses the commands that `--timing auto` times.
//!
//! Every command is timed until that has cost more than its budget. From then on, commands are timed in
//! stretches that start and end at random, so the sample cannot fall in step with the program's loop. A stretch
//! shows whole iterations in the timeline, and gives the times that timing everything would give. Lone samples do
//! not: NVIDIA's driver measures a short kernel about 3 µs longer after a timed one, when the device is idle.
//!
//! A kind of command whose times vary widely needs more samples than that, so it is also drawn on its own, several
//! in a row. Such a kernel often does its work in every few steps, and a row then holds the right share of those.

use std::mem;

use super::budget::Budget;
use super::maps::WordMap;
use crate::format::call::CERTAIN;
use crate::function::Function;
use crate::hint::cold_path;

const BURST_MS: i64 = 50;
const PERCENT: u64 = 3;
/// The chances are worked out again after this many commands, or this much time.
const WINDOW_COMMANDS: u64 = 1024;
const WINDOW_NS: u64 = 100_000_000;
/// The first commands of each kind are always timed, so that rare kinds are exact.
const ALWAYS_TIMED: u64 = 32;
const LEAST_CHANCE: f64 = 1.0 / 256.0;
/// The mean number of commands in a stretch, and of those of one kind that are drawn on their own in a row.
const STRETCH: f64 = 64.0;
const LONE_ROW: f64 = 8.0;
/// The part of the samples that may be drawn on their own.
const LONE_SHARE: f64 = 0.2;
/// Savings and debts are spread over this many windows, which keeps the chances steady.
const SMOOTHING_WINDOWS: f64 = 16.0;

/// Launches of one kernel, or transfers by one function of about one size.
pub type KindId = (u16, u64);

/// Markers and barriers do none.
#[inline]
pub fn does_work((function, _): KindId) -> bool {
    use Function as F;
    !matches!(
        F::from_id(function),
        F::EnqueueMarker | F::EnqueueMarkerWithWaitList | F::EnqueueBarrierWithWaitList
    )
}

/// How a launch's call went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Usual,
    /// It was timed, and took over twice as long as usual. The device's clock can start before the host has
    /// handed the kernel over, so such a launch may be measured far too long, and must stand for no other.
    HeldUp,
}

#[derive(Default)]
struct Kind {
    commands: u64,
    in_window: u64,
    /// Its chance of being drawn outside a stretch.
    lone_chance: f64,
    lone_row: Row,
    /// About the shortest of its latest timed calls.
    usual_call_ns: Option<u64>,
    timed: f64,
    sum: f64,
    sum_of_squares: f64,
    /// The sum of each time's distance from the mean so far.
    distances: f64,
}

impl Kind {
    fn add_time(&mut self, ns: f64) {
        self.timed += 1.0;
        self.sum += ns;
        self.sum_of_squares += ns * ns;
        self.distances += (ns - self.sum / self.timed).abs();
    }

    /// The standard deviation of its times if they vary widely, and otherwise 0. That is judged by the mean distance
    /// from the mean, which one stray time hardly moves: lone samples would bias a steady short kernel.
    fn spread(&self) -> f64 {
        if self.distances <= self.sum / 2.0 {
            return 0.0;
        }
        (self.sum_of_squares / self.timed - (self.sum / self.timed).powi(2)).max(0.0).sqrt()
    }
}

/// The median of the latest values, which ignores those that the scheduler interrupted.
#[derive(Default)]
struct Latest {
    values: [u64; 31],
    count: usize,
}

impl Latest {
    fn add(&mut self, value: u64) {
        self.values[self.count % self.values.len()] = value;
        self.count += 1;
    }

    fn median(&self) -> Option<u64> {
        let mut values = self.values;
        (self.count >= values.len()).then(|| *values.select_nth_unstable(self.values.len() / 2).1)
    }
}

/// Marsaglia's xorshift generator.
struct Random(u64);

impl Random {
    /// A number from 0 up to 1.
    fn next(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        f64::from((self.0 >> 32) as u32) / (f64::from(u32::MAX) + 1.0)
    }
}

/// Draws commands in rows of random length. Each is followed by a gap in proportion, so the rows cover a run
/// evenly, and follow the changes of the host's pace better than rows that start wherever chance has it.
#[derive(Default)]
struct Row {
    left: u64,
    /// The samples that the rows so far have taken ahead of their share.
    ahead: f64,
}

impl Row {
    /// Whether the next command lies in a row. In the long run, this `share` of them do.
    #[inline]
    fn draw(&mut self, share: f64, mean_length: f64, random: &mut Random) -> bool {
        self.ahead -= share;
        if self.ahead < 0.0 {
            cold_path();
            // The gap's length is not rounded, or it could be a multiple of the program's loop each time.
            let length = mean_length * (0.5 + random.next());
            self.left += (length + 0.5) as u64;
            self.ahead += length;
        }
        let is_drawn = self.left > 0;
        self.left = self.left.saturating_sub(1);
        is_drawn
    }
}

pub struct Sampler {
    budget: Budget,
    kinds: WordMap<KindId, Kind>,
    window_start: u64,
    window_commands: u64,
    window_timed: u64,
    /// The share of commands that lie in stretches.
    stretch_chance: f64,
    stretch: Row,
    random: Random,
    timed_enqueues: Latest,
    untimed_enqueues: Latest,
    readings: Latest,
    /// What the driver is known to charge for a timed command, in ways that the host's clock may not show.
    known_cost_ns: Option<u64>,
}

impl Sampler {
    pub fn new(seed: u64) -> Self {
        Self {
            budget: Budget::new(BURST_MS, PERCENT),
            kinds: WordMap::default(),
            window_start: 0,
            window_commands: 0,
            window_timed: 0,
            stretch_chance: 1.0,
            stretch: Row::default(),
            random: Random(seed | 1),
            timed_enqueues: Latest::default(),
            untimed_enqueues: Latest::default(),
            readings: Latest::default(),
            known_cost_ns: None,
        }
    }

    pub fn set_known_cost(&mut self, ns: u64) {
        self.known_cost_ns = Some(ns);
    }

    /// Whether commands are being left out.
    pub fn is_sampling(&self) -> bool {
        self.stretch_chance < 1.0
    }

    /// `None` if the command is certain to be timed. Otherwise its chance if it was drawn, or 0.
    #[inline]
    pub fn draw(&mut self, id: KindId, now: u64) -> Option<u64> {
        if self.window_commands >= WINDOW_COMMANDS || now.saturating_sub(self.window_start) >= WINDOW_NS {
            self.start_window(now);
        }
        let share = self.stretch_chance;
        let kind = self.kinds.entry(id).or_default();
        kind.commands += 1;
        kind.in_window += 1;
        let is_in_stretch = self.stretch.draw(share, STRETCH, &mut self.random);
        let is_drawn = kind.lone_row.draw(kind.lone_chance, LONE_ROW, &mut self.random) || is_in_stretch;
        let chance = share + (1.0 - share) * kind.lone_chance;
        let is_certain = share >= 1.0 || kind.lone_chance >= 1.0 || kind.commands <= ALWAYS_TIMED;
        let drawn = (!is_certain).then_some(if is_drawn { (chance * CERTAIN as f64) as u64 } else { 0 });
        self.window_commands += 1;
        self.window_timed += u64::from(drawn != Some(0));
        drawn
    }

    /// Hears how long a launch's call took.
    pub fn enqueued(&mut self, id: KindId, is_timed: bool, call_ns: u64) -> Pace {
        if !is_timed {
            self.untimed_enqueues.add(call_ns);
            return Pace::Usual;
        }
        self.timed_enqueues.add(call_ns);
        let Some(kind) = self.kinds.get_mut(&id) else { return Pace::Usual };
        let usual_ns = kind.usual_call_ns.unwrap_or(call_ns);
        kind.usual_call_ns = Some(call_ns.min(usual_ns + usual_ns / 8 + 1));
        if call_ns > 2 * usual_ns { Pace::HeldUp } else { Pace::Usual }
    }

    /// Hears how long a command ran, and how long the driver took to say so.
    pub fn ended(&mut self, id: KindId, device_ns: u64, reading_ns: u64) {
        self.readings.add(reading_ns);
        if let Some(kind) = self.kinds.get_mut(&id) {
            kind.add_time(device_ns as f64);
        }
    }

    /// What timing one command costs, once that is known.
    pub fn cost_ns(&self) -> Option<u64> {
        let measured = || {
            let extra = self.timed_enqueues.median()?.saturating_sub(self.untimed_enqueues.median()?);
            Some(extra + self.readings.median()?)
        };
        measured().max(self.known_cost_ns)
    }

    /// Sets the chances that the budget allows, as if the next window were like the last.
    #[cold]
    #[inline(never)]
    fn start_window(&mut self, now: u64) {
        // Until some launches have gone untimed, all of a timed launch's call may be the cost.
        let most = || self.timed_enqueues.median().unwrap_or(0) + self.readings.median().unwrap_or(0);
        let cost_ns = self.cost_ns().unwrap_or_else(most).max(1);
        // That guess may be far too high, so it runs up no debt.
        let most_ns =
            if self.cost_ns().is_some() { u64::MAX } else { self.budget.left_ns(now).max(0).cast_unsigned() };
        self.budget.spend((self.window_timed * cost_ns).min(most_ns));
        let saved = self.budget.left_ns(now) as f64 / cost_ns as f64;
        let earned = (now.saturating_sub(self.window_start) * PERCENT / 100) as f64 / cost_ns as f64;
        let commands = self.window_commands as f64;
        let mut samples =
            if saved >= commands { saved } else { (earned + saved / SMOOTHING_WINDOWS).max(0.0) };
        let can_time_all = samples >= commands;

        let spreads: f64 = self.kinds.values().map(|kind| kind.spread() * kind.in_window as f64).sum();
        let chance_per_spread = samples * LONE_SHARE / spreads.max(1.0);
        for kind in self.kinds.values_mut() {
            kind.lone_chance = (kind.spread() * chance_per_spread).min(1.0);
            samples -= kind.lone_chance * mem::take(&mut kind.in_window) as f64;
        }
        self.stretch_chance = if can_time_all { 1.0 } else { (samples / commands).max(LEAST_CHANCE) };
        (self.window_start, self.window_commands, self.window_timed) = (now, 0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A loop of 8 kernels on a driver that charges `cost_ns` for each timed launch. Kernel 0 is slow in every
    /// fourth step. Returns the time taken, and for each kernel the steps in which it was timed.
    fn simulate(steps: u64, call_ns: u64, cost_ns: u64) -> (u64, [Vec<u64>; 8]) {
        let (mut sampler, mut now, mut timed) = (Sampler::new(12345), 0, [const { Vec::new() }; 8]);
        for (step, kernel) in (0..steps).flat_map(|step| (0..8).map(move |kernel| (step, kernel))) {
            let is_timed = sampler.draw((0, kernel), now) != Some(0);
            let took = call_ns + if is_timed { cost_ns } else { 0 };
            now += took;
            sampler.enqueued((0, kernel), is_timed, took);
            if is_timed {
                sampler.ended((0, kernel), if kernel == 0 && step % 4 == 0 { 80_000 } else { 5000 }, 0);
                timed[kernel as usize].push(step);
            }
        }
        (now, timed)
    }

    #[test]
    fn commands_are_all_timed_while_that_is_cheap() {
        let (_, timed) = simulate(5000, 1_000_000, 17_000);
        let untimed = timed.iter().map(|steps| 5000 - steps.len()).sum::<usize>();
        assert!((1..400).contains(&untimed), "a few go untimed, which shows the cost: {untimed}");
    }

    #[test]
    fn a_call_is_held_up_only_against_those_of_its_own_kernel() {
        let mut sampler = Sampler::new(1);
        let mut paces = |kernel, calls_us: &[u64]| {
            let is_held_up = |&us| {
                sampler.draw((0, kernel), 0);
                sampler.enqueued((0, kernel), true, us * 1000) == Pace::HeldUp
            };
            calls_us.iter().map(is_held_up).collect::<Vec<_>>()
        };
        assert_eq!(paces(1, &[900, 15, 17, 80, 16]), [false, false, false, true, false]);
        assert_eq!(paces(2, &[80, 80, 90]), [false; 3]);
    }

    #[test]
    fn rows_hold_the_share_that_is_asked_for() {
        for (share, length) in
            [(0.02, STRETCH), (0.1, LONE_ROW), (0.7, LONE_ROW), (1.0, LONE_ROW), (0.0, LONE_ROW)]
        {
            let (mut row, mut random) = (Row::default(), Random(12345));
            let drawn = (0..10_000_000).filter(|_| row.draw(share, length, &mut random)).count() as f64 / 1e7;
            assert!((drawn - share).abs() <= share * 0.05, "{drawn} for {share}");
        }
    }

    #[test]
    fn rows_cover_a_run_evenly_and_start_anywhere_in_a_loop() {
        // With this share, rows of whole lengths would all start at one place in a loop of 32 commands.
        let (mut row, mut random, mut starts, mut was_drawn) =
            (Row::default(), Random(12345), Vec::new(), false);
        for command in 0..10_000_000 {
            let is_drawn = row.draw(1.0 / 32.0, 64.0, &mut random);
            starts.extend((is_drawn && !was_drawn).then_some(command));
            was_drawn = is_drawn;
        }
        assert!(starts.windows(2).all(|pair| (32 * 32 - 1..=96 * 32 + 1).contains(&(pair[1] - pair[0]))));
        for place in 0..32 {
            let count = starts.iter().filter(|&start| start % 32 == place).count();
            assert!(count.abs_diff(starts.len() / 32) < starts.len() / 100, "{count} at {place}");
        }
    }

    #[test]
    fn one_stray_time_does_not_make_a_kernel_vary_widely() {
        let spread = |time_of: fn(u32) -> f64| {
            let mut kind = Kind::default();
            (1..=100).for_each(|launch| kind.add_time(time_of(launch)));
            kind.spread().round()
        };
        assert_eq!(spread(|launch| if launch == 50 { 60.0 } else { 5.0 }), 0.0);
        assert_eq!(spread(|launch| if launch % 2 == 0 { 60.0 } else { 4.0 }), 28.0);
    }

    #[test]
    fn a_costly_driver_is_sampled_within_the_budget_and_out_of_step() {
        let (took, timed) = simulate(100_000, 10_000, 17_000);
        let slowdown = took as f64 / 8e9;
        assert!((1.025..1.045).contains(&slowdown), "{slowdown}");
        assert!(timed[0].len() > 2 * timed[1].len(), "the kernel that varies gets more samples");
        let in_stretches = timed[1].windows(2).filter(|steps| steps[0] + 1 == steps[1]).count();
        assert!(in_stretches > timed[1].len() * 5 / 6, "a stretch holds about 8 steps");
        let slow_share = timed[0].iter().filter(|&step| step % 4 == 0).count() as f64 / timed[0].len() as f64;
        assert!((slow_share - 0.25).abs() < 0.01, "{slow_share}");
    }
}
