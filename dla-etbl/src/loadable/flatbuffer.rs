//! Just enough of FlatBuffers to read a loadable, with every read checked and every error placed.

use crate::limits::{self, Limit};
use crate::{Error, Result};

/// A part of the file that knows where it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bytes<'a> {
    pub data: &'a [u8],
    pub offset: usize,
}

impl<'a> Bytes<'a> {
    pub fn slice(self, at: usize, length: usize, what: &str) -> Result<Self> {
        match self.data.get(at..).and_then(|rest| rest.get(..length)) {
            Some(data) => Ok(Self { data, offset: self.offset + at }),
            None => {
                let end = self.offset + self.data.len();
                Err(self
                    .error(at, format!("expected {length} bytes of {what}, but the data ends at byte {end}")))
            }
        }
    }

    pub fn array<const N: usize>(self, at: usize) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.slice(at, N, "a field")?.data);
        Ok(array)
    }

    pub fn u8(self, at: usize) -> Result<u8> {
        self.array(at).map(u8::from_le_bytes)
    }

    pub fn u16(self, at: usize) -> Result<u16> {
        self.array(at).map(u16::from_le_bytes)
    }

    /// An index that is stored as -1 when there is none.
    pub fn index(self, at: usize) -> Result<Option<usize>> {
        Ok(usize::try_from(i16::from_le_bytes(self.array(at)?)).ok())
    }

    fn u32(self, at: usize) -> Result<usize> {
        Ok(u32::from_le_bytes(self.array(at)?) as usize)
    }

    pub fn error(self, at: usize, message: impl Into<String>) -> Error {
        Error::at_offset((self.offset as u64).saturating_add(at as u64), message)
    }

    /// Refuses the `count` that these bytes hold, if it is past `limit`.
    pub fn within(self, limit: Limit, count: usize) -> Result<()> {
        limit.check(count).map_err(|error| self.error(0, error.to_string()))
    }

    /// Where the distance that is stored at `at` leads.
    fn follow(self, at: usize) -> Result<usize> {
        let target = at.saturating_add(self.u32(at)?);
        if target >= self.data.len() {
            let size = self.data.len();
            return Err(
                self.error(at, format!("an offset leads to byte {target}, but the file has {size} bytes"))
            );
        }
        Ok(target)
    }

    /// The elements of the vector that the distance at `at` leads to.
    fn vector(self, at: usize, element_bytes: usize) -> Result<Self> {
        let start = self.follow(at)?;
        self.slice(start + 4, self.u32(start)?.saturating_mul(element_bytes), "a list")
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Table<'a> {
    file: Bytes<'a>,
    position: usize,
    vtable: Bytes<'a>,
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Result<Self> {
        Self::pointed_at(Bytes { data: file, offset: 0 }, 0)
    }

    fn pointed_at(file: Bytes<'a>, pointer: usize) -> Result<Self> {
        let position = file.follow(pointer)?;
        let distance = i32::from_le_bytes(file.array(position)?);
        let start = usize::try_from(position as i64 - i64::from(distance)).map_err(|_| {
            file.error(position, "a table's index of fields lies before the start of the file")
        })?;
        let vtable = file.slice(start, file.u16(start)?.into(), "a table's index of fields")?;
        Ok(Self { file, position, vtable })
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        self.file.error(self.position, message)
    }

    fn field(self, slot: usize) -> Option<usize> {
        let offset = self.vtable.u16(4 + 2 * slot).ok()?;
        (offset != 0).then_some(self.position + usize::from(offset))
    }

    /// A field that is stored inline. An absent one is zero.
    pub fn inline<const N: usize>(self, slot: usize) -> Result<[u8; N]> {
        self.field(slot).map_or(Ok([0; N]), |at| self.file.array(at))
    }

    pub fn u16(self, slot: usize) -> Result<u16> {
        self.inline(slot).map(u16::from_le_bytes)
    }

    pub fn u32(self, slot: usize) -> Result<u32> {
        self.inline(slot).map(u32::from_le_bytes)
    }

    pub fn u64(self, slot: usize) -> Result<u64> {
        self.inline(slot).map(u64::from_le_bytes)
    }

    /// The bytes of a vector or string. An absent one is empty.
    pub fn vector(self, slot: usize, element_bytes: usize) -> Result<Bytes<'a>> {
        let empty = Bytes { data: &[], offset: self.position };
        self.field(slot).map_or(Ok(empty), |at| self.file.vector(at, element_bytes))
    }

    fn pointers(self, slot: usize, limit: Limit) -> Result<impl Iterator<Item = usize>> {
        let list = self.vector(slot, 4)?;
        list.within(limit, list.data.len() / 4)?;
        Ok((list.offset..list.offset + list.data.len()).step_by(4))
    }

    pub fn tables(self, slot: usize, limit: Limit) -> Result<Vec<Self>> {
        self.pointers(slot, limit)?.map(|at| Self::pointed_at(self.file, at)).collect()
    }

    pub fn name(self, slot: usize) -> Result<&'a [u8]> {
        short_name(self.vector(slot, 1)?)
    }

    pub fn names(self, slot: usize, limit: Limit) -> Result<Vec<&'a [u8]>> {
        self.pointers(slot, limit)?.map(|at| short_name(self.file.vector(at, 1)?)).collect()
    }
}

fn short_name(name: Bytes<'_>) -> Result<&[u8]> {
    name.within(limits::NAME_BYTES, name.data.len())?;
    Ok(name.data)
}
