//! Dispatches in batches, so that one can be summed up while the next is parsed.

use std::io::Read;

use super::trace::{Dispatch, Numbers, Reader};
use crate::{Error, Result};

const BATCH_ROWS: usize = 16_384;
const BATCH_TEXT_BYTES: usize = 1 << 20;

#[derive(Debug)]
struct Row {
    numbers: Numbers,
    name_bytes: usize,
    agent_bytes: usize,
    line: u64,
}

#[derive(Debug, Default)]
struct Batch {
    rows: Vec<Row>,
    /// Each row's name, and then its agent.
    text: Vec<u8>,
}

impl Batch {
    fn fill(&mut self, reader: &mut Reader<impl Read>) -> Result<()> {
        self.rows.clear();
        self.text.clear();
        while self.rows.len() < BATCH_ROWS && self.text.len() < BATCH_TEXT_BYTES {
            let Some(numbers) = reader.next_numbers()? else { break };
            let [name, agent] = reader.text();
            self.text.extend_from_slice(name);
            self.text.extend_from_slice(agent);
            self.rows.push(Row {
                numbers,
                name_bytes: name.len(),
                agent_bytes: agent.len(),
                line: reader.line(),
            });
        }
        Ok(())
    }

    fn for_each(&self, each: &mut impl FnMut(&Dispatch<'_>) -> Result<(), String>) -> Result<()> {
        let mut text = self.text.as_slice();
        for row in &self.rows {
            let (name, rest) = text.split_at(row.name_bytes);
            let (agent, rest) = rest.split_at(row.agent_bytes);
            text = rest;
            each(&row.numbers.with_text([name, agent]))
                .map_err(|problem| Error::at_line(row.line, problem))?;
        }
        Ok(())
    }
}

/// Gives `each` every dispatch in order, on a second core with the `rayon` feature. Its error gets the line.
pub(super) fn for_each(
    reader: &mut Reader<impl Read>,
    mut each: impl FnMut(&Dispatch<'_>) -> Result<(), String> + Send,
) -> Result<()> {
    let (mut full, mut next) = (Batch::default(), Batch::default());
    full.fill(reader)?;
    while !full.rows.is_empty() {
        let mut used = Ok(());
        let filled = alongside(|| used = full.for_each(&mut each), || next.fill(reader));
        used.and(filled)?;
        std::mem::swap(&mut full, &mut next);
    }
    Ok(())
}

/// Runs both. `here` stays on this thread, so that a caller's reader need not be `Send`.
fn alongside<T>(elsewhere: impl FnOnce() + Send, here: impl FnOnce() -> T) -> T {
    #[cfg(feature = "rayon")]
    {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| elsewhere());
            here()
        })
    }
    #[cfg(not(feature = "rayon"))]
    {
        elsewhere();
        here()
    }
}
