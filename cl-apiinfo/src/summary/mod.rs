//! The running sums behind each table of a report.

mod contexts;
mod devices;
mod durations;
mod kernels;
mod markers;
mod transfers;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) use contexts::Contexts;
pub(crate) use devices::Devices;
use durations::Durations;
pub(crate) use kernels::{Kernel, Kernels, Shape};
pub(crate) use markers::Markers;
pub(crate) use transfers::Transfers;

use crate::report::Seen;
use crate::{ApiSummary, Function};

/// How many of the longest launches and transfers are kept.
const LONGEST: usize = 20;

/// Host time per function.
#[derive(Default)]
pub(crate) struct Api {
    by_id: Vec<Durations>,
    unknown: BTreeMap<String, Durations>,
}

impl Api {
    pub fn add(&mut self, seen: &Seen<'_>) {
        if seen.function != Function::Unknown {
            slot(&mut self.by_id, seen.function.id().into()).add(seen.host_ns);
        } else if let Some(durations) = self.unknown.get_mut(seen.call.name()) {
            durations.add(seen.host_ns);
        } else {
            self.unknown.entry(seen.call.name().into()).or_default().add(seen.host_ns);
        }
    }

    pub fn finish(self) -> Vec<ApiSummary> {
        let known = (0..).map(|id| Function::from_id(id).name().to_owned()).zip(self.by_id);
        let mut rows: Vec<_> = (known.chain(self.unknown))
            .filter_map(|(name, durations)| Some(ApiSummary { name, timing: durations.finish()? }))
            .collect();
        // Ties go to the later name, as on AMD's pages.
        rows.sort_by(|a, b| (b.timing.total_ns, &b.name).cmp(&(a.timing.total_ns, &a.name)));
        rows
    }
}

/// The element at `index`, after growing the list to have one.
pub(crate) fn slot<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}

/// The longest few of many commands. Among equals the later one ranks first, as on AMD's pages.
struct Longest<T>(Vec<(u64, T)>);

impl<T> Default for Longest<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Longest<T> {
    fn offer(&mut self, duration_ns: u64, describe: impl FnOnce() -> T) {
        if self.0.get(LONGEST - 1).is_none_or(|last| duration_ns >= last.0) {
            let rank = self.0.partition_point(|kept| kept.0 > duration_ns);
            self.0.insert(rank, (duration_ns, describe()));
            self.0.truncate(LONGEST);
        }
    }

    fn finish(self) -> Vec<T> {
        self.0.into_iter().map(|(_, command)| command).collect()
    }
}

/// `rows` with the highest total first, and otherwise in their order.
fn longest_first<T>(rows: impl Iterator<Item = T>, total_ns: impl Fn(&T) -> u64) -> Vec<T> {
    let mut rows: Vec<T> = rows.collect();
    rows.sort_by_key(|row| Reverse(total_ns(row)));
    rows
}
