//! Compressed bundles, expanded one image at a time.

use std::io::{self, Read};

use md5::{Digest, Md5};

use super::bundle::Index;
use super::container::Span;
use super::expand;
use crate::Result;

/// The most that one bundle may expand to. It is streamed, so this bounds time and not memory.
const MAX_BUNDLE_BYTES: u64 = 8 << 30;

const WHAT: &str = "the compressed bundle's header";

struct Header {
    size: usize,
    is_zstd: bool,
    /// With the header. Version 1 does not say.
    total_size: Option<u64>,
    expanded_size: u64,
    /// The first eight bytes of the plain bundle's MD5.
    hash: u64,
}

impl Header {
    fn read(bundle: Span<'_>) -> Result<Self> {
        let field = |start, size| bundle.number(start, size, WHAT);
        let (size, total_size, expanded_size) = match field(4, 2)? {
            1 => (20, None, field(8, 4)?),
            2 => (24, Some(field(8, 4)?), field(12, 4)?),
            3 => (32, Some(field(8, 8)?), field(16, 8)?),
            other => {
                return Err(
                    bundle.error(format!("found a compressed bundle of version {other}, expected 1 to 3"))
                );
            }
        };
        let method = field(6, 2)?;
        if method > 1 {
            return Err(
                bundle.error(format!("found compression method {method}, expected 0 (zlib) or 1 (zstd)"))
            );
        }
        if let Some(total) = total_size.filter(|&total| total < size) {
            return Err(
                bundle.error(format!("the compressed bundle claims {total} bytes, expected {size} or more"))
            );
        }
        if expanded_size > MAX_BUNDLE_BYTES {
            let problem =
                format!("the bundle expands to {expanded_size} bytes, above the limit of {MAX_BUNDLE_BYTES}");
            return Err(bundle.error(problem));
        }
        Ok(Self {
            size: size as usize,
            is_zstd: method == 1,
            total_size,
            expanded_size,
            hash: field(size - 8, 8)?,
        })
    }

    /// The plain bundle, cut one byte past its stated size. Reading it advances `stream`.
    fn expand<'a>(&self, stream: &'a mut &[u8]) -> Result<impl Read + 'a, String> {
        let plain: Box<dyn Read> = if self.is_zstd {
            Box::new(expand::zstd(stream)?)
        } else {
            Box::new(flate2::bufread::ZlibDecoder::new(stream))
        };
        Ok(plain.take(self.expanded_size + 1))
    }
}

/// The size of the bundle that `rest` starts with.
pub(super) fn size(rest: Span<'_>) -> Result<u64> {
    let header = Header::read(rest)?;
    if let Some(size) = header.total_size {
        return Ok(size);
    }
    let mut stream = rest.skip(header.size).bytes;
    header.expand(&mut stream).and_then(expand::skip).map_err(|problem| rest.error(problem))?;
    Ok((rest.bytes.len() - stream.len()) as u64)
}

pub(super) fn for_each_image(bundle: Span<'_>, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let header = Header::read(bundle)?;
    let here = |problem: String| bundle.error(problem);
    let mut stream = bundle.skip(header.size).bytes;
    let mut plain = Hashed { inner: header.expand(&mut stream).map_err(here)?, md5: Md5::new(), count: 0 };
    let mut image = Vec::new();
    for entry in Index::read(&mut plain).map_err(here)?.entries {
        expand::check_size(entry.size).map_err(here)?;
        let gap = entry.offset - plain.count;
        expand::skip(plain.by_ref().take(gap)).map_err(here)?;
        expand::image(&mut plain, entry.size, &mut image).map_err(here)?;
        each(&image)?;
    }
    expand::skip(&mut plain).map_err(here)?;
    if plain.count != header.expanded_size || plain.md5.finalize()[..8] != header.hash.to_le_bytes() {
        return Err(here(expand::damaged(
            "its size or hash is not the header's, so its figures may be wrong",
        )));
    }
    Ok(())
}

struct Hashed<R> {
    inner: R,
    md5: Md5,
    count: u64,
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.md5.update(&buffer[..count]);
        self.count += count as u64;
        Ok(count)
    }
}
