//! The largest inputs that the readers accept. They may rise, and never fall.

use crate::{Error, Result};

/// The most that there may be of something.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub most: usize,
    what: &'static str,
}

impl Limit {
    const fn new(most: usize, what: &'static str) -> Self {
        Self { most, what }
    }

    pub fn check(self, count: usize) -> Result<()> {
        let Self { most, what } = self;
        if count > most {
            Err(Error::invalid(format!("more than {most} {what}, which is the limit")))
        } else {
            Ok(())
        }
    }
}

/// For a CSV file or a `trtexec` profile, which are read whole.
pub(crate) const TEXT_BYTES: Limit = Limit::new(512 << 20, "bytes (512 MiB) of text");
pub(crate) const LAYERS: Limit = Limit::new(4_000_000, "layers");
pub(crate) const COLUMNS: Limit = Limit::new(1024, "columns");
/// A time that is written in milliseconds is read exactly up to here, which is 11.5 days.
pub(crate) const MAX_TIME_NS: u64 = 1_000_000_000_000_000;

#[cfg(any(feature = "kernel-log", feature = "build-log"))]
pub(crate) const LINE_BYTES: Limit = Limit::new(16 << 20, "bytes (16 MiB) in a line");
#[cfg(any(feature = "kernel-log", feature = "build-log"))]
pub(crate) const LOGGED_LAYERS: Limit = Limit::new(1_000_000, "layers or operations in a log");

/// Tasks can share their descriptors, and regions multiply them, so a small loadable can list very many.
pub(crate) const OPERATIONS: Limit = Limit::new(250_000, "operations");
pub(crate) const TASKS: Limit = Limit::new(1024, "tasks");
pub(crate) const TENSORS: Limit = Limit::new(1024, "tensors");
pub(crate) const BLOBS_IN_MEMORY: Limit = Limit::new(1024, "blobs in a memory entry");
/// Any number of tables can point at one string, so a long one would cost far more than the file's size.
pub(crate) const NAME_BYTES: Limit = Limit::new(1024, "bytes in a name");
/// Memory entries and addresses are numbered with 16 bits.
pub(crate) const MEMORY_ENTRIES: Limit = Limit::new(1 << 16, "memory entries");
pub(crate) const ADDRESSES: Limit = Limit::new(1 << 16, "addresses");
pub(crate) const BLOBS: Limit = Limit::new(1 << 16, "blobs");

#[cfg(feature = "cudla")]
pub(crate) const STATISTICS_BUFFERS: Limit = Limit::new(1024, "statistics buffers");
