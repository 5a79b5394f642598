//! Fits a device's clock to the host's.
//!
//! A command is queued during its enqueue call, and ends before the recorder sees that it has. So each command
//! bounds the offset between the clocks from both sides. One offset serves for as long as all bounds allow it;
//! when drift or a jump makes them clash, a new step begins. A step takes the lowest offset that its commands
//! allow, since drivers stamp a command early in the call, or none at all if the clocks can be the same.

/// A step is this long at least, in time or in commands, unless the clock jumps by as much. That saves
/// memory with a driver whose stamps never quite agree.
const SHORTEST_STEP_NS: u64 = 1_000_000;
const SHORTEST_STEP_COMMANDS: u64 = 64;

/// The least and the most that the host's clock can be ahead of the device's.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: i128,
    pub high: i128,
}

#[derive(Debug)]
struct Step {
    /// Its first command's place among the process's completions.
    first: u64,
    start_ns: u64,
    bounds: Bounds,
}

#[derive(Debug, Default)]
pub struct Fit {
    steps: Vec<Step>,
}

impl Fit {
    /// Adds the completion at `place`, of a command that was enqueued at `host_ns`. Places must rise.
    pub fn add(&mut self, place: u64, host_ns: u64, bounds: Bounds) {
        // Where a command's own bounds clash, "not before its enqueue" wins.
        let bounds = Bounds { high: bounds.high.max(bounds.low), ..bounds };
        if let Some(step) = self.steps.last_mut() {
            let both =
                Bounds { low: step.bounds.low.max(bounds.low), high: step.bounds.high.min(bounds.high) };
            let is_short = place - step.first < SHORTEST_STEP_COMMANDS
                && host_ns.abs_diff(step.start_ns) < SHORTEST_STEP_NS
                && both.low - both.high < SHORTEST_STEP_NS.into();
            if both.low <= both.high || is_short {
                step.bounds = both;
                return;
            }
        }
        self.steps.push(Step { first: place, start_ns: host_ns, bounds });
    }

    /// What to add to the device's times of the completion at `place`.
    pub fn offset(&self, place: u64) -> Option<i128> {
        let after = self.steps.partition_point(|step| step.first <= place);
        let Bounds { low, high } = self.steps.get(after.saturating_sub(1))?.bounds;
        Some(if low > 0 || high < 0 { low } else { 0 })
    }
}
