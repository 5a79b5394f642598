//! Checks the options that only some kinds of input take. Each area lists its own.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::kind::Kind;
use crate::output;

/// An option that the user gave.
#[derive(Debug)]
pub struct Given<'a> {
    flag: &'static str,
    kinds: &'static [Kind],
    files: &'a [PathBuf],
}

impl<'a> Given<'a> {
    pub fn value<T>(flag: &'static str, value: Option<T>, kinds: &'static [Kind]) -> Option<Self> {
        value.map(|_| Self { flag, kinds, files: &[] })
    }

    /// An option that names files to read.
    pub fn files(flag: &'static str, files: &'a [PathBuf], kinds: &'static [Kind]) -> Option<Self> {
        (!files.is_empty()).then_some(Self { flag, kinds, files })
    }
}

/// Refuses an option that an input of this kind would ignore, or whose file the output would replace.
pub fn check<'a>(given: impl Iterator<Item = Given<'a>>, kind: Kind, output: Option<&Path>) -> Result<()> {
    for Given { flag, kinds, files } in given {
        ensure!(kinds.contains(&kind), "{flag} does not apply to {}", kind.describe());
        files.iter().try_for_each(|file| output::spare_input(file, output))?;
    }
    Ok(())
}
