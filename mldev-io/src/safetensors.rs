//! `.safetensors` files. See [`checkpoint`](crate::checkpoint) for an example.
//!
//! The header is read here rather than by the `safetensors` crate, which wants the whole file in memory and
//! names no offset in its errors.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::checkpoint::array::{Array, Dtype, Handle, measure};
use crate::checkpoint::plan::{Plan, Slot};
use crate::checkpoint::record::{self, Entry, Record};
use crate::checkpoint::{Outcome, Tensor, json_problem};
use crate::{ElementType, Error, Result, file};

/// The longest header: the format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const METADATA: &str = "__metadata__";

const DTYPES: [(&str, Dtype); 22] = [
    ("F64", Dtype::Number(ElementType::F64)),
    ("F32", Dtype::Number(ElementType::F32)),
    ("F16", Dtype::Number(ElementType::F16)),
    ("BF16", Dtype::Number(ElementType::Bf16)),
    ("I8", Dtype::Number(ElementType::I8)),
    ("U8", Dtype::Number(ElementType::U8)),
    ("I16", Dtype::Number(ElementType::I16)),
    ("U16", Dtype::Number(ElementType::U16)),
    ("I32", Dtype::Number(ElementType::I32)),
    ("U32", Dtype::Number(ElementType::U32)),
    ("I64", Dtype::Number(ElementType::I64)),
    ("U64", Dtype::Number(ElementType::U64)),
    ("F8_E4M3", Dtype::Number(ElementType::E4m3fn)),
    ("F8_E4M3FNUZ", Dtype::Number(ElementType::E4m3fnuz)),
    ("F8_E5M2", Dtype::Number(ElementType::E5m2)),
    ("F8_E5M2FNUZ", Dtype::Number(ElementType::E5m2fnuz)),
    ("F8_E8M0", Dtype::Number(ElementType::E8m0)),
    ("F6_E2M3", Dtype::Number(ElementType::E2m3)),
    ("F6_E3M2", Dtype::Number(ElementType::E3m2)),
    ("F4", Dtype::Number(ElementType::E2m1)),
    ("BOOL", Dtype::Bool),
    ("C64", Dtype::Complex64),
];

/// An open file whose header has been read. [`checkpoint::tensors`](crate::checkpoint::tensors) gives its
/// tensors.
#[derive(Clone, Debug)]
pub struct Shard {
    /// In the order of their data.
    arrays: Vec<Array>,
    places: HashMap<String, usize>,
    metadata: BTreeMap<String, String>,
    pub(crate) record: Option<Record>,
}

impl Shard {
    /// The file's metadata, without the record of scales that [`write()`] adds.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    pub(crate) fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    pub(crate) fn array(&self, name: &str) -> Option<&Array> {
        self.places.get(name).map(|&place| &self.arrays[place])
    }
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a tensor's `dtype`, `shape` and `data_offsets`")]
struct Info {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

impl Info {
    fn check(&self) -> Result<Dtype, String> {
        let (Self { dtype: name, shape, .. }, [start, end]) = (self, self.data_offsets);
        let known = DTYPES.iter().find(|(known, _)| known == name);
        let &(_, dtype) = known.ok_or_else(|| format!("unknown dtype {}", file::quote(name)))?;
        let bytes = dtype.size_of(shape).map_err(|error| error.to_string())?;
        if end.checked_sub(start) != Some(bytes) {
            return Err(format!(
                "its data runs from {start} to {end}, but {name} {shape:?} takes {bytes} bytes"
            ));
        }
        Ok(dtype)
    }
}

/// Checks each entry as it is parsed, so that an error has the entry's position.
#[derive(Default)]
struct Header {
    metadata: BTreeMap<String, String>,
    record: Option<Record>,
    tensors: BTreeMap<String, (Dtype, Info)>,
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA {
                self.metadata = map.next_value::<Option<_>>()?.unwrap_or_default();
                let record = self.metadata.remove(record::KEY).map(|text| Record::parse(&text));
                self.record = record.transpose().map_err(A::Error::custom)?;
                continue;
            }
            let info: Info = map.next_value()?;
            let unique =
                if self.tensors.contains_key(&name) { Err("it is listed twice".to_owned()) } else { Ok(()) };
            let dtype = unique
                .and(info.check())
                .map_err(|problem| A::Error::custom(Error::in_tensor(&name, problem)))?;
            self.tensors.insert(name, (dtype, info));
        }
        Ok(self)
    }
}

/// Whether `head`, the start of a file, is that of a safetensors file.
pub fn recognize(head: &[u8]) -> bool {
    let Some((length, text)) = head.split_first_chunk() else { return false };
    let first_key =
        text.trim_ascii_start().strip_prefix(b"{").and_then(|rest| rest.trim_ascii_start().first());
    u64::from_le_bytes(*length) <= MAX_HEADER_BYTES && matches!(first_key, Some(b'"' | b'}'))
}

/// Reads a file's header, and checks it against the file's size.
pub fn read(mut file: impl Read + Seek + Send + 'static) -> Result<Shard> {
    let size = measure(&mut file)?;
    let text = header_text(&mut file, size)?;
    let mut parser = serde_json::Deserializer::from_slice(&text);
    let header = parser.deserialize_map(Header::default()).and_then(|header| parser.end().map(|()| header));
    let Header { metadata, record, tensors } = header.map_err(|error| {
        let earlier_lines = text.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
        let offset = earlier_lines.map(<[u8]>::len).sum::<usize>() + error.column().saturating_sub(1);
        Error::at_offset(8 + offset as u64, json_problem(&error))
    })?;
    let mut tensors: Vec<_> = tensors.into_iter().collect();
    tensors.sort_by_key(|(_, (_, info))| info.data_offsets);

    let (file, data) = (Handle::new(file), 8 + text.len() as u64);
    let (mut arrays, mut offset) = (Vec::new(), data);
    for (name, (dtype, Info { shape, data_offsets: [start, end], .. })) in tensors {
        if start != offset - data {
            let place = data.saturating_add(start);
            return Err(Error::at_offset(
                offset,
                format!("expected the next tensor here, but `{name}` starts at byte {place}"),
            ));
        }
        let bytes = end - start;
        if bytes > size - offset {
            let missing = bytes - (size - offset);
            return Err(Error::at_offset(
                size,
                format!("the file ends inside `{name}`, {missing} bytes before that tensor does"),
            ));
        }
        arrays.push(Array { name, file: file.clone(), offset, bytes, dtype, shape, big_endian: false });
        offset += bytes;
    }
    if offset < size {
        return Err(Error::at_offset(
            offset,
            format!("found {} more bytes after the last tensor", size - offset),
        ));
    }
    let places = arrays.iter().enumerate().map(|(place, array)| (array.name.clone(), place)).collect();
    Ok(Shard { arrays, places, metadata, record })
}

fn header_text(file: &mut impl Read, size: u64) -> Result<Vec<u8>> {
    let mut prefix = [0; 8];
    if size < 8 {
        return Err(Error::at_offset(size, "the file ends before the length of its header"));
    }
    file.read_exact(&mut prefix)?;
    let length = u64::from_le_bytes(prefix);
    if &prefix == b"version " {
        return Err(Error::at_offset(0, "found a Git LFS pointer, expected the file that it stands for"));
    }
    if length > MAX_HEADER_BYTES {
        return Err(Error::at_offset(
            0,
            format!("the header claims {length} bytes; the limit is {MAX_HEADER_BYTES}"),
        ));
    }
    if length > size - 8 {
        return Err(Error::at_offset(size, format!("the file ends inside its header of {length} bytes")));
    }
    let mut text = vec![0; length as usize];
    file.read_exact(&mut text)?;
    Ok(text)
}

/// Writes `tensors` to the empty file `out`, each as it was told to become, with their scales beside them.
///
/// `progress` is told of each batch of elements that is done. After an error, `out` is to be discarded.
pub fn write(
    tensors: &[Tensor],
    metadata: &BTreeMap<String, String>,
    mut out: impl Write + Seek,
    mut progress: impl FnMut(u64),
) -> Result<Vec<Outcome>> {
    let mut plans = Plan::of_all(tensors)?;
    for Plan { codes, .. } in &mut plans {
        let fills_bytes = (codes.shape.iter().product::<usize>() * codes.dtype.bits()).is_multiple_of(8);
        if !fills_bytes || dtype_name(codes.dtype).is_none() {
            codes.flatten();
        }
    }
    let entries =
        plans.iter().filter(|plan| !plan.is_plain() || plan.makes_codes()).filter_map(Plan::entry).collect();
    write_header(plans.iter_mut().flat_map(Plan::slots).collect(), metadata, entries, &mut out)?;
    let mut output = |_, offset, bytes: &[u8]| write_at(&mut out, offset, bytes);
    let outcomes =
        plans.iter_mut().map(|plan| plan.run(&mut output, &mut progress)).collect::<Result<_>>()?;
    out.flush()?;
    Ok(outcomes)
}

fn dtype_name(dtype: Dtype) -> Option<&'static str> {
    DTYPES.iter().find(|(_, known)| *known == dtype).map(|(name, _)| *name)
}

pub(crate) fn write_at(out: &mut (impl Write + Seek), offset: u64, bytes: &[u8]) -> io::Result<()> {
    out.seek(SeekFrom::Start(offset))?;
    out.write_all(bytes)
}

/// Gives each slot its offset, and writes the header that says so.
pub(crate) fn write_header(
    mut slots: Vec<&mut Slot>,
    metadata: &BTreeMap<String, String>,
    entries: BTreeMap<String, Entry>,
    out: &mut (impl Write + Seek),
) -> Result<()> {
    #[derive(Serialize)]
    struct Written<'a> {
        #[serde(rename = "__metadata__", skip_serializing_if = "BTreeMap::is_empty")]
        metadata: BTreeMap<String, String>,
        #[serde(flatten)]
        tensors: BTreeMap<&'a str, Info>,
    }
    let mut written = Written { metadata: metadata.clone(), tensors: BTreeMap::new() };
    written.metadata.remove(record::KEY);
    if !entries.is_empty() {
        let record = serde_json::to_string(&Record::new(entries)).map_err(io::Error::from)?;
        written.metadata.insert(record::KEY.to_owned(), record);
    }
    // The format allows no gaps, so only this order leaves every array aligned for those who map the file.
    slots.sort_by_key(|slot| Reverse(slot.dtype.bits()));
    let mut end = 0;
    for slot in &slots {
        let dtype = dtype_name(slot.dtype).filter(|_| slot.name != METADATA);
        let dtype =
            dtype.ok_or_else(|| Error::in_tensor(&slot.name, "safetensors cannot hold it"))?.to_owned();
        let data_offsets = [end, end + slot.bytes];
        written.tensors.insert(&slot.name, Info { dtype, shape: slot.shape.clone(), data_offsets });
        end += slot.bytes;
    }
    let mut text = serde_json::to_vec(&written).map_err(io::Error::from)?;
    text.resize(text.len().next_multiple_of(8), b' ');
    if text.len() as u64 > MAX_HEADER_BYTES {
        let message =
            format!("the new header would take {} bytes; the limit is {MAX_HEADER_BYTES}", text.len());
        return Err(Error::invalid(message));
    }
    let mut offset = 8 + text.len() as u64;
    for slot in slots {
        slot.offset = offset;
        offset += slot.bytes;
    }
    write_at(out, 0, &(text.len() as u64).to_le_bytes())?;
    Ok(out.write_all(&text)?)
}
