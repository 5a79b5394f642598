//! Follows a task's addresses to the blobs that hold its descriptors.

use std::collections::HashMap;

use super::flatbuffer::{Bytes, Table};
use crate::{Result, limits};

pub(super) struct Memory<'a> {
    pub entries: HashMap<u16, Table<'a>>,
    addresses: HashMap<u16, Table<'a>>,
    blobs: HashMap<&'a [u8], Table<'a>>,
}

/// What an address leads to.
pub(super) struct Region<'a> {
    /// From the address to the end of its blob.
    pub bytes: Bytes<'a>,
    pub blob_version: [u8; 3],
}

impl<'a> Memory<'a> {
    pub fn new(root: Table<'a>) -> Result<Self> {
        let by_id = |slot, limit| -> Result<HashMap<_, _>> {
            root.tables(slot, limit)?.into_iter().map(|table| Ok((table.u16(0)?, table))).collect()
        };
        let blobs = root.tables(5, limits::BLOBS)?.into_iter().map(|blob| Ok((blob.name(0)?, blob)));
        let blobs = blobs.collect::<Result<_>>()?;
        Ok(Self {
            entries: by_id(2, limits::MEMORY_ENTRIES)?,
            addresses: by_id(3, limits::ADDRESSES)?,
            blobs,
        })
    }

    /// The data at entry `position` of a task's list of addresses.
    pub fn region(&self, task: Table<'a>, position: usize, what: &str) -> Result<Region<'a>> {
        let ids = task.vector(3, 2)?;
        let id = ids.u16(2 * position).map_err(|_| {
            task.error(format!("{what} is at a task's address {position}, but it has {}", ids.data.len() / 2))
        })?;
        let missing =
            || ids.error(2 * position, format!("{what} is at address {id}, which the file does not list"));
        let address = self.addresses.get(&id).ok_or_else(missing)?;
        let (id, offset) = (address.u16(1)?, address.u64(2)?);
        let missing = || address.error(format!("{what} is in memory {id}, which the file does not list"));
        let entry = self.entries.get(&id).ok_or_else(missing)?;

        let starts = entry.vector(6, 8)?;
        for (nth, name) in entry.names(5, limits::BLOBS_IN_MEMORY)?.iter().enumerate() {
            let missing = || entry.error(format!("memory {id} holds a blob that the file does not list"));
            let blob = self.blobs.get(name).ok_or_else(missing)?;
            let data = blob.vector(5, 1)?;
            let start = u64::from_le_bytes(starts.array(8 * nth)?);
            if let Some(skip) = offset.checked_sub(start).filter(|&skip| skip < data.data.len() as u64) {
                let bytes = data.slice(skip as usize, data.data.len() - skip as usize, what)?;
                return Ok(Region { bytes, blob_version: blob.inline(4)? });
            }
        }
        Err(entry.error(format!("{what} is at offset {offset} of memory {id}, where no blob is placed")))
    }
}
