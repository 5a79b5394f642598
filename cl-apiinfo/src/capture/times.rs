//! Gives each command its device times, on the host's clock.

use std::io::{Read, Seek};

use rustc_hash::FxHashMap;

use super::completions::{Ending, Join};
use super::run::Process;
use crate::{Command, Function, NoTimes, Result};

#[derive(Default)]
pub struct Times {
    joins: FxHashMap<u32, Join>,
    /// When each queue's last command ended, on the device's clock and on the host's.
    queue_ends: FxHashMap<Option<u64>, (u64, i128)>,
    pub pending: u64,
    pub failed: u64,
    pub untimed: u64,
}

impl Times {
    /// Gives the command with this number its times, or the reason why it has none.
    pub fn fill(
        &mut self,
        input: &mut (impl Read + Seek),
        (process_number, process): (u32, &Process),
        number: u64,
        command: &mut Command<'_>,
    ) -> Result<()> {
        let ending = match number {
            0 => Some(Ending::Untimed),
            _ => self.joins.entry(process_number).or_default().find(input, &process.completions, number)?,
        };
        let (count, reason) = match ending {
            Some(Ending::Timed { stamps, offset }) => {
                self.place(stamps, offset, command);
                return Ok(());
            }
            Some(Ending::Untimed) => (&mut self.untimed, NoTimes::NotGiven),
            Some(Ending::Failed) => (&mut self.failed, NoTimes::Failed),
            None => (&mut self.pending, NoTimes::Unfinished),
        };
        // Markers and barriers have no times on NVIDIA's GPUs. They do no work, so none are missed.
        let is_marker = matches!(
            command.call.function,
            Function::EnqueueMarker
                | Function::EnqueueMarkerWithWaitList
                | Function::EnqueueBarrierWithWaitList
        );
        *count += u64::from(!(is_marker && reason == NoTimes::NotGiven));
        command.no_times = Some(reason);
        Ok(())
    }

    fn place(
        &mut self,
        [queued, submitted, started, ended]: [u64; 4],
        fitted: Option<i128>,
        command: &mut Command<'_>,
    ) {
        // This holds by the fit already, except for a command that was left out of it.
        let first = [queued, submitted, started].into_iter().filter(|&stamp| stamp != 0).min().unwrap_or(0);
        let least = i128::from(command.call.start_ns) - i128::from(first);
        let offset = fitted.map_or(least, |fitted| fitted.max(least));
        // A step in the offset must not make commands overlap that the device ran one after the other.
        let last = self.queue_ends.entry(command.queue_id).or_insert((u64::MAX, 0));
        let run_offset = if started >= last.0 { offset.max(last.1 - i128::from(started)) } else { offset };
        *last = (ended, i128::from(ended) + run_offset);
        let host =
            |stamp: u64, offset: i128| u64::try_from(i128::from(stamp) + offset).ok().filter(|_| stamp != 0);
        command.queued_ns = host(queued, offset);
        command.submitted_ns = host(submitted, offset);
        command.running_ns = host(started, run_offset);
        command.complete_ns = host(ended, run_offset);
    }
}
