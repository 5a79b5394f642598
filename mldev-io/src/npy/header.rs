//! The header of an `.npy` file: a Python dictionary with three known keys.

use std::io::Read;

use crate::{Error, Result, file};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header that is read. numpy itself stops at 10,000 bytes.
const MAX_BYTES: u32 = u16::MAX as u32;
/// numpy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

#[derive(Debug)]
pub(super) struct Header {
    pub descr: String,
    pub descr_offset: u64,
    pub fortran_order: bool,
    pub shape: Vec<u64>,
    pub shape_offset: u64,
    pub data_offset: u64,
}

pub(super) fn read(mut reader: impl Read, size: u64) -> Result<Header> {
    let mut start = [0; 12];
    if size < start.len() as u64 {
        return Err(Error::at_offset(size, "the file ends before its header"));
    }
    reader.read_exact(&mut start)?;
    if !start.starts_with(MAGIC) {
        return Err(Error::at_offset(0, "expected `\\x93NUMPY`"));
    }
    let (offset, length) = match start[6] {
        1 => (10, u32::from_le_bytes([start[8], start[9], 0, 0])),
        2 | 3 => (12, u32::from_le_bytes([start[8], start[9], start[10], start[11]])),
        other => {
            return Err(Error::at_offset(6, format!("found format version {other}, expected 1, 2 or 3")));
        }
    };
    if length > MAX_BYTES {
        return Err(Error::at_offset(
            8,
            format!("the header claims {length} bytes; the limit is {MAX_BYTES}"),
        ));
    }
    let data_offset = offset as u64 + u64::from(length);
    if data_offset > size {
        return Err(Error::at_offset(size, format!("the file ends inside its header of {length} bytes")));
    }
    let mut text = vec![0; length as usize];
    start[offset..].chain(reader).read_exact(&mut text)?;
    Cursor { rest: &text, end: data_offset }.dictionary()
}

pub(super) fn write(descr: &str, shape: &[usize]) -> Vec<u8> {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    let tuple = sizes.join(", ") + if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({tuple}), }}");
    let length = (text.len() + 11).next_multiple_of(ALIGNMENT) - 10;
    let padded = format!("{text:width$}\n", width = length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

struct Cursor<'a> {
    rest: &'a [u8],
    /// The file offset at which `rest` ends.
    end: u64,
}

impl<'a> Cursor<'a> {
    fn dictionary(mut self) -> Result<Header> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        while !self.eat("}") {
            let (offset, key) = self.string("a key in quotes")?;
            self.expect(":")?;
            match key.as_str() {
                "descr" => descr = Some(self.string("a plain type, not a structured one")?),
                "fortran_order" => fortran_order = Some(self.boolean()?),
                "shape" => shape = Some((offset, self.tuple()?)),
                _ => {
                    let expected = "`descr`, `fortran_order` or `shape`";
                    return Err(Error::at_offset(
                        offset,
                        format!("found {}, expected {expected}", file::quote(&key)),
                    ));
                }
            }
            self.eat(",");
        }
        let (Some((descr_offset, descr)), Some(fortran_order), Some((shape_offset, shape))) =
            (descr, fortran_order, shape)
        else {
            return Err(Error::at_offset(
                self.offset(),
                "the header lacks `descr`, `fortran_order` or `shape`",
            ));
        };
        Ok(Header { descr, descr_offset, fortran_order, shape, shape_offset, data_offset: self.end })
    }

    fn string(&mut self, expected: &str) -> Result<(u64, String)> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return Err(self.unexpected(expected));
        };
        let offset = self.offset();
        let text = self.take(|byte| byte != quote.as_bytes()[0]);
        self.expect(quote)?;
        Ok((offset, String::from_utf8_lossy(text).into_owned()))
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = self.eat("True");
        if value || self.eat("False") { Ok(value) } else { Err(self.unexpected("`True` or `False`")) }
    }

    fn tuple(&mut self) -> Result<Vec<u64>> {
        let mut sizes = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            let not_a_size = self.unexpected("a size");
            let digits = String::from_utf8_lossy(self.take(|byte| byte.is_ascii_digit()));
            sizes.push(digits.parse().map_err(|_| not_a_size)?);
            // Python 2 marks its long integers.
            self.eat("L");
            if !self.eat(",") {
                self.expect(")")?;
                break;
            }
        }
        Ok(sizes)
    }

    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| wanted(byte)).count());
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn offset(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = file::quote(String::from_utf8_lossy(&self.rest[..self.rest.len().min(12)]).trim_end());
        Error::at_offset(self.offset(), format!("found {found}, expected {expected}"))
    }
}
