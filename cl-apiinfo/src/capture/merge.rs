//! Merges the calls of all threads and processes by the time they ended.
//!
//! A chunk is loaded when its first call is due and dropped after its last, so only the threads that were at
//! work at one moment take memory.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::io::{Read, Seek};

use super::chunks::{Chunk, Index, Records};
use super::format::stream;
use crate::Result;

/// An open chunk. The greatest is the one whose call is due first.
struct Open {
    /// The call's end, and the chunk's place, which keeps a thread's calls in order if they tie.
    due: (u64, u64),
    records: Box<Records>,
}

impl Open {
    fn advance(mut self) -> Result<Option<Self>> {
        if !self.records.advance()? {
            return Ok(None);
        }
        // A record of a later recorder may have no times. It is due with the one before it.
        if let Some([start, duration]) = self.records.words.first_chunk() {
            self.due.0 = start.saturating_add(*duration);
        }
        Ok(Some(self))
    }
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        other.due.cmp(&self.due)
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.due == other.due
    }
}

impl Eq for Open {}

pub struct Merge {
    /// The next one is last.
    unopened: Vec<Chunk>,
    open: BinaryHeap<Open>,
    current: Option<Open>,
    position: u64,
}

impl Merge {
    pub fn new(index: &Index) -> Self {
        let mut unopened: Vec<Chunk> = index.of_stream(stream::CALLS).copied().collect();
        unopened.sort_by_key(|chunk| Reverse((chunk.header.first_ns, chunk.offset)));
        Self { unopened, open: BinaryHeap::new(), current: None, position: 0 }
    }

    /// About how far into the file the merge has come.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// A cursor that stands at the next call.
    #[inline]
    pub fn next(&mut self, input: &mut (impl Read + Seek)) -> Result<Option<&Records>> {
        if let Some(current) = self.current.take() {
            self.open.extend(current.advance()?);
        }
        while let Some(chunk) = self
            .unopened
            .pop_if(|chunk| self.open.peek().is_none_or(|next| chunk.header.first_ns <= next.due.0))
        {
            self.position = self.position.max(chunk.offset);
            let records = Box::new(Records::load(input, chunk)?);
            self.open.extend(Open { due: (chunk.header.first_ns, chunk.offset), records }.advance()?);
        }
        self.current = self.open.pop();
        Ok(self.current.as_ref().map(|current| &*current.records))
    }
}
