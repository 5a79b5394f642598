//! An archive's table, and the payloads that it leads to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;

use crate::Result;
use crate::code_object::container::Span;
use crate::code_object::expand;

pub(super) const MAGIC: &[u8] = b"KPAK";
/// The most that the table may take: about 100,000 entries with long keys.
const MAX_TABLE_BYTES: usize = 16 << 20;
/// Each payload takes more than 16 bytes of the table.
const MAX_PAYLOADS: u64 = MAX_TABLE_BYTES as u64 / 16;
/// The most that all entries together may expand to. They are read one at a time, so this bounds time.
const MAX_EXPANDED_BYTES: u64 = 64 << 30;

#[derive(Deserialize)]
struct Table<'a> {
    compression_scheme: Option<&'a str>,
    /// By key, and then by target.
    #[serde(borrow)]
    toc: BTreeMap<&'a str, BTreeMap<&'a str, Listed<'a>>>,
    blobs: Option<Vec<Blob>>,
    zstd_offset: Option<u64>,
    zstd_size: Option<u64>,
}

#[derive(Deserialize)]
struct Listed<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    ordinal: usize,
    original_size: Option<u64>,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

/// One code object.
#[derive(Debug)]
pub(super) struct Entry<'a> {
    /// `PATH#N`: the binary that it was taken from, and the index of its bundle there.
    pub key: &'a str,
    pub target: &'a str,
    pub payload: Span<'a>,
    /// `None` if the payload is not compressed.
    expanded_size: Option<u64>,
}

#[derive(Debug)]
pub(super) struct Archive<'a> {
    /// In the order of their payloads.
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Archive<'a> {
    pub fn parse(file: Span<'a>) -> Result<Self> {
        let (table, place) = table(file)?;
        let lacks = |field: &str| place.error(format!("the archive's table has no {field}"));
        let (payloads, is_compressed) = match table.compression_scheme.unwrap_or("none") {
            "none" => {
                let blobs = table.blobs.ok_or_else(|| lacks("blobs"))?.into_iter();
                (
                    blobs
                        .map(|blob| file.slice(blob.offset, blob.size, "a payload"))
                        .collect::<Result<_>>()?,
                    false,
                )
            }
            "zstd-per-kernel" => {
                let (offset, size) =
                    table.zstd_offset.zip(table.zstd_size).ok_or_else(|| lacks("zstd range"))?;
                (frames(file.slice(offset, size, "the compressed payloads")?)?, true)
            }
            other => {
                return Err(
                    place.error(format!("found compression {other:.40}, expected none or zstd-per-kernel"))
                );
            }
        };
        let (mut entries, mut total) = (Vec::new(), 0u64);
        for (key, targets) in table.toc {
            for (target, listed) in
                targets.into_iter().filter(|(_, l)| l.kind.is_none_or(|kind| kind == "hsaco"))
            {
                let (ordinal, count) = (listed.ordinal, payloads.len());
                let payload = *payloads.get(ordinal).ok_or_else(|| {
                    place.error(format!("{key:.200} is payload {ordinal}, expected one below {count}"))
                })?;
                let stated = || listed.original_size.ok_or_else(|| lacks("original_size"));
                let expanded_size = is_compressed.then(stated).transpose()?;
                total = total.saturating_add(expanded_size.unwrap_or(payload.bytes.len() as u64));
                entries.push(Entry { key, target, payload, expanded_size });
            }
        }
        if total > MAX_EXPANDED_BYTES {
            let problem =
                format!("the archive expands to {total} bytes, above the limit of {MAX_EXPANDED_BYTES}");
            return Err(place.error(problem));
        }
        entries.sort_by_key(|entry| entry.payload.offset);
        Ok(Self { entries })
    }
}

fn table(file: Span<'_>) -> Result<(Table<'_>, Span<'_>)> {
    const WHAT: &str = "the archive's header";
    if !file.bytes.starts_with(MAGIC) {
        return Err(file.error("found no KPAK, expected a .kpack archive"));
    }
    let version = file.number(4, 4, WHAT)?;
    if version != 1 {
        return Err(file.error(format!("found a .kpack archive of version {version}, expected 1")));
    }
    let start = file.number(8, 8, WHAT)?;
    let place =
        file.slice(start, (file.bytes.len() as u64).saturating_sub(start).max(1), "the archive's table")?;
    if place.bytes.len() > MAX_TABLE_BYTES {
        return Err(
            place.error(format!("the archive's table is longer than the limit of {MAX_TABLE_BYTES} bytes"))
        );
    }
    let table = rmp_serde::from_slice(place.bytes).map_err(|error| {
        place.error(format!("the archive's table is damaged ({error}); is the file cut short?"))
    })?;
    Ok((table, place))
}

/// A count, and then each frame after its length.
fn frames(all: Span<'_>) -> Result<Vec<Span<'_>>> {
    const WHAT: &str = "a compressed payload";
    let count = all.number(0, 4, WHAT)?;
    if count > MAX_PAYLOADS {
        return Err(all.error(format!("found {count} payloads, above the limit of {MAX_PAYLOADS}")));
    }
    let (mut rest, mut frames) = (all.skip(4), Vec::new());
    for _ in 0..count {
        let frame = rest.slice(4, rest.number(0, 4, WHAT)?, WHAT)?;
        rest = rest.skip(4 + frame.bytes.len());
        frames.push(frame);
    }
    Ok(frames)
}

impl<'a> Entry<'a> {
    pub fn label(&self) -> String {
        format!("{:.200} for {:.40}", self.key, self.target)
    }

    pub fn expand(&self) -> Result<Cow<'a, [u8]>> {
        let Some(size) = self.expanded_size else { return Ok(self.payload.bytes.into()) };
        expanded(self.payload.bytes, size).map(Cow::Owned).map_err(|problem| self.payload.error(problem))
    }
}

fn expanded(frame: &[u8], size: u64) -> Result<Vec<u8>, String> {
    expand::check_size(size)?;
    let (mut stream, mut image) = (expand::zstd(frame)?, Vec::new());
    expand::image(&mut stream, size, &mut image)?;
    if expand::skip(stream.by_ref().take(1))? > 0 {
        return Err(expand::damaged(format_args!("it does not expand to the table's {size} bytes")));
    }
    let frame = stream.into_frame_decoder();
    if frame.get_checksum_from_data().is_some_and(|stored| Some(stored) != frame.get_calculated_checksum()) {
        return Err(expand::damaged("its checksum is wrong"));
    }
    Ok(image)
}
