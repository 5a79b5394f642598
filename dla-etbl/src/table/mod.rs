//! Both sides of the export table: translators served through it, and calls made through it.

mod client;
mod device;
pub(crate) mod entries;
pub(crate) mod failure;
pub(crate) mod registry;

use std::mem::offset_of;

pub use client::{Client, ExportTable};
pub use device::{Device, Module};

use crate::sys::cudlaExternalEtbl;
use crate::{Error, Result};

/// The size of the table in each version, from 1. A new version appends entries and moves none.
const SIZES: [usize; 2] =
    [offset_of!(cudlaExternalEtbl, etiTranslateStatsForMultiModule), size_of::<cudlaExternalEtbl>()];

fn size_of_version(asked: u32) -> Result<usize> {
    let size = SIZES.get((asked as usize).wrapping_sub(1));
    size.copied().ok_or(Error::Version { asked, newest: SIZES.len() as u32 })
}
