//! What a split binary keeps in place of its kernels.

use std::collections::BTreeSet;

use object::{Object, ObjectSection};
use serde::Deserialize;

use super::archive::Archive;
use crate::code_object::container::{KPACK_SECTIONS, Span};
use crate::{Contents, Device, Error, Result};

/// A record of `.hipFatBinSegment`: `HIPK`, and at byte 16 the index of a bundle.
const RECORD_BYTES: usize = 24;

#[derive(Deserialize)]
struct Stored {
    kernel_name: String,
    kpack_search_paths: Vec<String>,
}

/// Where a split library or executable keeps its kernels, and which of them have been found so far.
///
/// Resolve its [`search_paths`](Self::search_paths), then give each archive to [`read`](Self::read) in that order.
#[derive(Debug, Clone)]
pub struct Reference {
    name: String,
    search_paths: Vec<String>,
    missing_bundles: BTreeSet<u32>,
    /// The bundles and targets that an earlier archive had.
    taken: BTreeSet<(u32, String)>,
}

impl Reference {
    /// The reference in a host binary. `None` if it has none, or is no host binary.
    ///
    /// # Errors
    /// If the reference is damaged.
    pub fn of(binary: &[u8]) -> Result<Option<Self>> {
        let Ok(host) = object::File::parse(binary) else { return Ok(None) };
        let Some(section) = KPACK_SECTIONS.iter().find_map(|name| host.section_by_name(name)) else {
            return Ok(None);
        };
        let damaged = |cause: String| {
            let offset = section.file_range().map_or(0, |(start, _)| start);
            Error::at_offset(offset, format!("the reference to .kpack archives is damaged: {cause}"))
        };
        let bytes = section.data().map_err(|error| damaged(error.to_string()))?;
        let stored: Stored = rmp_serde::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
        let records = host.section_by_name(".hipFatBinSegment").and_then(|section| section.data().ok());
        let records =
            records.unwrap_or_default().chunks_exact(RECORD_BYTES).filter(|r| r.starts_with(b"HIPK"));
        Ok(Some(Self {
            name: stored.kernel_name,
            search_paths: stored.kpack_search_paths,
            missing_bundles: records
                .filter_map(|r| r[16..].first_chunk().copied().map(u32::from_le_bytes))
                .collect(),
            taken: BTreeSet::new(),
        }))
    }

    /// What the archives call the binary. It has a prefix from the build, so the file's path does not give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The archives, absolute or relative to the binary's folder. `@GFXARCH@` stands for a target, with or
    /// without its features.
    pub fn search_paths(&self) -> &[String] {
        &self.search_paths
    }

    /// The indexes of the binary's bundles that no archive has had so far, for any target.
    pub fn missing_bundles(&self) -> impl Iterator<Item = u32> {
        self.missing_bundles.iter().copied()
    }

    /// Reads this binary's kernels from one archive, but for the bundles that an earlier one had for the same
    /// target: the runtime, too, takes the first.
    ///
    /// # Errors
    /// As [`kpack::read`](super::read). [`Error::NoKernels`] and [`Error::OtherTargets`] only mean that the
    /// next archive should be tried.
    pub fn read(&mut self, archive: &[u8], target: Option<&Device>) -> Result<Contents> {
        let mut entries = Archive::parse(Span { bytes: archive, offset: 0 })?.entries;
        entries.retain(|entry| {
            let bundle =
                entry.key.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('#')?.parse().ok());
            bundle.is_some_and(|bundle| {
                self.missing_bundles.remove(&bundle);
                self.taken.insert((bundle, entry.target.to_owned()))
            })
        });
        super::read_entries(&entries, target)
    }
}
