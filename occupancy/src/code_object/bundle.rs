//! The index at the start of a plain offload bundle.

use std::io::{self, Read};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// A bundle has an entry for each target, and there are about fifty targets.
const MAX_ENTRIES: u64 = 4096;
const MAX_ID_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    /// From the start of the bundle.
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug)]
pub(super) struct Index {
    /// The device images, in the order of their bytes, with no two overlapping.
    pub entries: Vec<Entry>,
    /// Where the last device image ends.
    pub size: u64,
}

impl Index {
    /// Reads the index and nothing after it. An error is the problem in words.
    pub fn read(reader: &mut impl Read) -> Result<Self, String> {
        let cut = |error: io::Error| match error.kind() {
            io::ErrorKind::UnexpectedEof => "the bundle ends inside its index".to_owned(),
            _ => format!("the bundle is damaged: {error}"),
        };
        let mut magic = [0; MAGIC.len()];
        reader.read_exact(&mut magic).map_err(cut)?;
        if magic != MAGIC {
            return Err(format!("found \"{}\", expected the start of a bundle", magic.escape_ascii()));
        }
        let count = number(reader).map_err(cut)?;
        if count > MAX_ENTRIES {
            return Err(format!("the bundle has {count} entries, above the limit of {MAX_ENTRIES}"));
        }
        let (mut entries, mut header_size) = (Vec::new(), 32);
        for _ in 0..count {
            let entry = Entry { offset: number(reader).map_err(cut)?, size: number(reader).map_err(cut)? };
            let id_size = number(reader).map_err(cut)?;
            if id_size > MAX_ID_BYTES {
                return Err(format!("an entry's ID has {id_size} bytes, above the limit of {MAX_ID_BYTES}"));
            }
            let mut id = vec![0; id_size as usize];
            reader.read_exact(&mut id).map_err(cut)?;
            header_size += 24 + id_size;
            if entry.size > 0 && !id.starts_with(b"host-") {
                entries.push(entry);
            }
        }
        entries.sort_by_key(|entry| entry.offset);
        let mut size = header_size;
        for entry in &entries {
            if entry.offset < size {
                return Err(format!(
                    "an entry of the bundle starts {} bytes in, expected {size} or more",
                    entry.offset
                ));
            }
            size = entry.offset.saturating_add(entry.size);
        }
        Ok(Self { entries, size })
    }
}

fn number(reader: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    reader.read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}
