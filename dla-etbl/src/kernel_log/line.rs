//! Tells what one line of the driver's log says.

use crate::Engine;

/// An operation, as the driver identifies it within a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Op {
    pub engine: Engine,
    pub index: u32,
    pub roi: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event<'a> {
    TaskStarted,
    Prepared,
    Enabled(Op),
    Completed(Op),
    Progress {
        done: u64,
        total: u64,
    },
    TaskEnded,
    /// The heading of a statistics record.
    Record,
    /// `name = value`, which is a field if it follows such a heading.
    Field(&'a str, u32),
}

/// The event on a line, whatever a logger put before it.
pub(super) fn event(line: &str) -> Option<Event<'_>> {
    let line = line.trim_end();
    if let Some((before, after)) = line.split_once(" operation index ") {
        return operation(before, after);
    }
    if let Some((before, after)) = line.split_once(" HWLs done, totally ") {
        let total = after.split_once(" layers")?.0.parse().ok()?;
        return Some(Event::Progress { done: last_word(before).parse().ok()?, total });
    }
    if line.contains("Enter:dla_read_network_config") {
        Some(Event::TaskStarted)
    } else if line.contains("reset engine done") {
        Some(Event::TaskEnded)
    } else if line.contains("NVDLA FW STATS") {
        Some(Event::Record)
    } else {
        let (name, value) = line.rsplit_once("= ")?;
        Some(Event::Field(last_word(name.trim_end()), value.parse().ok()?))
    }
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).next().unwrap_or(text)
}

fn operation<'a>(before: &str, after: &str) -> Option<Event<'a>> {
    let (verb, engine) = before.rsplit_once(' ')?;
    let (index, roi) = after.split_once(" ROI ")?;
    let roi = roi.split(|c: char| !c.is_ascii_digit()).next()?;
    let op = Op { engine: Engine::from_key(engine)?, index: index.parse().ok()?, roi: roi.parse().ok()? };
    // A colour code can touch the verb, so only its end is compared.
    let verbs =
        [("Enable", Event::Enabled(op)), ("Completed", Event::Completed(op)), ("Prepare", Event::Prepared)];
    verbs.into_iter().find(|(word, _)| verb.ends_with(word)).map(|(_, event)| event)
}

/// The kernel's `[   37.512018]` in nanoseconds. It is the last such stamp, as a terminal may add its own first.
pub(super) fn timestamp(line: &str) -> Option<u64> {
    line.rsplit('[').find_map(|bracket| {
        let (seconds, fraction) = bracket.split_once(']')?.0.trim().split_once('.')?;
        let scale = 10_u64.pow(9_u32.checked_sub(u32::try_from(fraction.len()).ok()?)?);
        seconds
            .parse::<u64>()
            .ok()?
            .checked_mul(1_000_000_000)?
            .checked_add(fraction.parse::<u64>().ok()? * scale)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_lines_under_any_prefix() {
        let enabled = Some(Event::Enabled(Op { engine: Engine::Sdp, index: 12, roi: 0 }));
        for prefix in [
            "[   37.523938] ",
            "<6>[37.523938][  T12] ",
            "Jan  1 0:0:1 fpga kernel: [ 37.523938] ",
            "[12:00:01.5] \x1b[32m[   37.523938] \x1b[0m",
        ] {
            let line = format!("{prefix}Enable SDP operation index 12 ROI 0\r\n");
            assert_eq!((event(&line), timestamp(&line)), (enabled, Some(37_523_938_000)), "{line}");
        }
        assert_eq!(event("[ 1.0] enable SDP in dla_update_dependency as depdency are resolved"), None);
        assert_eq!(event("[ 1.0] Program SDP operation index 0 ROI 0 Group[0]"), None);
        assert_eq!(event("[ 1.0] write_stall     = 17"), Some(Event::Field("write_stall", 17)));
        assert_eq!(timestamp("[Fri Dec 25 13:39:35 2026] Enable"), None);
    }
}
