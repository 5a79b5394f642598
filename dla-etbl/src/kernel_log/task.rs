//! Follows one task through the log.

use std::collections::HashMap;

use super::line::Op;
use crate::loadable::Task;
use crate::nvdla::{self, Field};
use crate::{Error, Layer, Result};

/// An operation that the log mentions.
pub(super) struct Seen {
    pub op: Op,
    pub line: u64,
    pub layer: Layer,
    pub enabled: bool,
    pub completed: bool,
}

#[derive(Default)]
pub(super) struct LoggedTask {
    /// In the order in which they started.
    pub operations: Vec<Seen>,
    positions: HashMap<Op, usize>,
    last_completed: Option<usize>,
    /// The driver's last count of finished operations, and of all.
    pub progress: Option<(u64, u64)>,
    /// How many operations the driver has set up.
    pub prepared: u64,
    pub ended: bool,
}

impl LoggedTask {
    pub fn has(&self, op: Op) -> bool {
        self.positions.contains_key(&op)
    }

    pub fn enable(&mut self, op: Op, start_ns: Option<u64>, line: u64) {
        let position = self.add(op, line, true);
        self.operations[position].layer.start_ns = start_ns;
    }

    pub fn complete(&mut self, op: Op, end_ns: Option<u64>, line: u64) -> Result<()> {
        let position = self.positions.get(&op).copied().unwrap_or_else(|| self.add(op, line, false));
        let Seen { layer, completed, .. } = &mut self.operations[position];
        if let (Some(start), Some(end)) = (layer.start_ns, end_ns) {
            layer.duration_ns = Layer::timed(&*layer.name, start, end)?.duration_ns;
        }
        *completed = true;
        self.last_completed = Some(position);
        Ok(())
    }

    fn add(&mut self, op: Op, line: u64, enabled: bool) -> usize {
        let layer = nvdla::layer(op.engine, op.index, op.roi);
        self.positions.insert(op, self.operations.len());
        self.operations.push(Seen { op, line, layer, enabled, completed: false });
        self.operations.len() - 1
    }

    /// Keeps a field of the record that a debug build of the driver logs after each operation.
    pub fn field(&mut self, name: &str, value: u32) {
        let Some(seen) = self.last_completed.map(|position| &mut self.operations[position]) else { return };
        let name = nvdla::record(seen.op.engine).iter().find_map(|field| match *field {
            Field::Cycles(known) | Field::Count(known) => (known == name).then_some(known),
            Field::Runtime => (name == "runtime").then_some("runtime_us"),
            Field::Unfilled => None,
        });
        if let Some(name) = name.filter(|name| seen.layer.details.get(name).is_none()) {
            seen.layer.details.push(name, value);
        }
    }

    /// Why this cannot be a run of `task`.
    pub fn conflict(&self, task: &Task) -> Option<Error> {
        let count = task.operations.len();
        let stranger = self.operations.iter().find_map(|seen| {
            let listed = task.operations.get(seen.op.index as usize).map(|operation| operation.engine);
            let instead = match listed {
                Some(engine) if engine == seen.op.engine => return None,
                Some(engine) => format!("the loadable has {engine} there"),
                None => format!("the loadable's task has {count} operations"),
            };
            Some((
                seen.line,
                format!("operation {} runs on {}, but {instead}", seen.op.index, seen.op.engine),
            ))
        });
        let (line, difference) = stranger.or_else(|| {
            let expected = [count as u64, count as u64 * u64::from(task.rois)];
            let (_, total) = self.progress.filter(|(_, total)| !expected.contains(total))?;
            Some((
                self.operations.first()?.line,
                format!("the task has {total} operations, and the loadable's {count}"),
            ))
        })?;
        Some(Error::at_line(
            line,
            format!("{difference}; expected the loadable that this log was taken with"),
        ))
    }

    /// Adds shapes and settings from a task that has no [`conflict`](Self::conflict) with this one.
    pub fn describe(&mut self, task: &Task) {
        for seen in &mut self.operations {
            task.operations[seen.op.index as usize].describe(&mut seen.layer);
        }
    }
}
