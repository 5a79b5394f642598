//! Busy time per device, from merged intervals.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::DeviceSummary;

/// How many separate busy intervals stay open to commands that arrive out of order.
const OPEN_INTERVALS: usize = 1 << 17;

#[derive(Default)]
pub(crate) struct Devices {
    all: Vec<Device>,
    numbers: FxHashMap<String, usize>,
    latest: usize,
    any: Busy,
}

#[derive(Default)]
struct Device {
    name: String,
    free_ns: u64,
    commands: u64,
    busy: Busy,
}

impl Devices {
    pub fn number(&mut self, name: &str) -> usize {
        if self.all.get(self.latest).is_none_or(|device| device.name != name) {
            self.latest = self.numbers.get(name).copied().unwrap_or_else(|| {
                self.numbers.insert(name.into(), self.all.len());
                self.all.push(Device { name: name.into(), ..Device::default() });
                self.all.len() - 1
            });
        }
        self.latest
    }

    pub fn name(&self, device: usize) -> &str {
        &self.all[device].name
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|device| device.name.as_str())
    }

    /// Notes a command, in the window or not, and returns when the commands before it ended.
    pub fn occupy(&mut self, device: usize, run: Option<&Range<u64>>) -> u64 {
        let free_ns = &mut self.all[device].free_ns;
        std::mem::replace(free_ns, run.map_or(0, |run| run.end).max(*free_ns))
    }

    pub fn add(&mut self, device: usize, run: Range<u64>) {
        self.all[device].commands += 1;
        self.all[device].busy.add(run.clone());
        self.any.add(run);
    }

    pub fn busy_ns(&self) -> Option<u64> {
        self.any.open.front().map(|_| self.any.total_ns())
    }

    pub fn warning(&self) -> Option<String> {
        let lost_ns = self.any.too_late_ns;
        (lost_ns > 0).then(|| {
            format!(
                "commands arrived so far out of order that busy time may be too low by up to {lost_ns} ns"
            )
        })
    }

    pub fn finish(self, wall_ns: u64) -> Vec<DeviceSummary> {
        let rows = self.all.into_iter().filter_map(|device| {
            let busy_ns = device.busy.total_ns();
            let span_ns = device.busy.open.back()?.end - device.busy.first_ns?;
            let (name, commands) = (device.name, device.commands);
            Some(DeviceSummary {
                name,
                commands,
                busy_ns,
                idle_ns: wall_ns - busy_ns,
                gaps_ns: span_ns - busy_ns,
            })
        });
        super::longest_first(rows, |row| row.busy_ns)
    }
}

/// The union of intervals that arrive roughly in order.
#[derive(Default)]
struct Busy {
    /// The latest intervals, in order and apart.
    open: VecDeque<Range<u64>>,
    first_ns: Option<u64>,
    /// The length and the end of the intervals before those.
    closed_ns: u64,
    closed_until_ns: u64,
    too_late_ns: u64,
}

impl Busy {
    fn add(&mut self, mut run: Range<u64>) {
        self.first_ns = Some(self.first_ns.map_or(run.start, |first| first.min(run.start)));
        if self.open.back().is_none_or(|last| last.end < run.start) {
            self.open.push_back(run);
        } else if let Some(last) = self.open.back_mut().filter(|last| last.start <= run.start) {
            last.end = last.end.max(run.end);
        } else {
            if run.start < self.closed_until_ns {
                let late_ns = run.end.min(self.closed_until_ns) - run.start;
                self.too_late_ns = self.too_late_ns.saturating_add(late_ns);
                run = self.closed_until_ns..run.end.max(self.closed_until_ns);
            }
            self.merge(run);
        }
        if self.open.len() >= OPEN_INTERVALS
            && let Some(oldest) = self.open.pop_front()
        {
            self.closed_ns += oldest.end - oldest.start;
            self.closed_until_ns = oldest.end;
        }
    }

    fn merge(&mut self, run: Range<u64>) {
        // Most overlaps are with the last few intervals.
        let recent = self.open.iter().rev().take(8).position(|open| open.end < run.start);
        let first = match recent {
            Some(later) => self.open.len() - later,
            None => self.open.partition_point(|open| open.end < run.start),
        };
        let touched = self.open.range(first..).take_while(|open| open.start <= run.end).count();
        if touched == 0 {
            return self.open.insert(first, run);
        }
        self.open[first] =
            self.open[first].start.min(run.start)..self.open[first + touched - 1].end.max(run.end);
        self.open.drain(first + 1..first + touched);
    }

    fn total_ns(&self) -> u64 {
        self.closed_ns + self.open.iter().map(|open| open.end - open.start).sum::<u64>()
    }
}
