//! The lines of the API section that were parsed lately. A long trace is a program's loops, so most of
//! its lines have been seen before, and only their times are new.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::call_line::CallLine;
use crate::{Arguments, Function};

const MAX_ENTRIES: u64 = 4096;
/// Longer lines share one entry, so that the others stay small.
const MAX_LINE_BYTES: usize = 256;

pub(super) struct Recent(Vec<Parsed>);

#[derive(Default)]
pub(super) struct Parsed {
    text: Vec<u8>,
    function: Function,
    pub line: CallLine,
    pub arguments: Arguments,
}

impl Recent {
    /// Room that suits a trace with this many lines.
    pub fn for_lines(lines: u64) -> Self {
        Self((0..lines.min(MAX_ENTRIES).next_power_of_two()).map(|_| Parsed::default()).collect())
    }

    /// The call of `function` that `text` spells, from `parse` unless it is remembered.
    #[inline]
    pub fn get<E>(
        &mut self,
        function: Function,
        text: &[u8],
        parse: impl FnOnce(&mut Arguments) -> Result<CallLine, E>,
    ) -> Result<&Parsed, E> {
        let hash = if text.len() <= MAX_LINE_BYTES { FxBuildHasher.hash_one(text) as usize } else { 0 };
        let last = self.0.len() - 1;
        let entry = &mut self.0[hash & last];
        // `Unknown` marks an entry that is empty, or whose name must be checked again.
        if function == Function::Unknown || entry.function != function || entry.text != text {
            entry.function = Function::Unknown;
            entry.line = parse(&mut entry.arguments)?;
            entry.function = function;
            text.clone_into(&mut entry.text);
        }
        Ok(entry)
    }
}
