//! Opens a trace of any format that this build can read.

use std::io::{Read, Seek};

#[cfg(feature = "atp")]
use crate::atp;
#[cfg(feature = "intercept")]
use crate::intercept;
use crate::{Error, Handler, Result, Source, TraceInfo, capture};

/// How much of an input is looked at to tell its format.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
enum Format {
    Capture,
    #[cfg(feature = "atp")]
    Atp,
    #[cfg(feature = "intercept")]
    Intercept,
}

impl Format {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            _ if capture::recognize(head) => Some(Self::Capture),
            #[cfg(feature = "atp")]
            _ if atp::recognize(head) => Some(Self::Atp),
            #[cfg(feature = "intercept")]
            _ if intercept::recognize(head) => Some(Self::Intercept),
            _ => None,
        }
    }
}

/// Whether a file that starts with `head`, as it is stored, is a trace that [`read`] opens. 64 KiB are enough.
pub fn recognize(head: &[u8]) -> bool {
    Format::of(head).is_some()
}

/// Opens a trace of any format whose feature is on, told by its content. `input` is read from its start, and
/// needs no buffering.
///
/// # Errors
/// If `input` is in none of these formats, and those of the format's own `read`.
pub fn read<R: Read + Seek>(mut input: R) -> Result<Reader<R>> {
    let mut head = Vec::new();
    input.rewind()?;
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let Some(format) = Format::of(&head) else {
        let start = head[..head.len().min(16)].escape_ascii();
        return Err(Error::invalid(format!(
            "expected an OpenCL trace, found a file that starts with \"{start}\""
        )));
    };
    Ok(Reader(match format {
        Format::Capture => Opened::Capture(capture::read(input)?),
        #[cfg(feature = "atp")]
        Format::Atp => Opened::Atp(atp::read(input)?),
        #[cfg(feature = "intercept")]
        Format::Intercept => Opened::Intercept(intercept::read(input)?),
    }))
}

/// A trace of any format as a [`Source`]. [`read`] opens one.
#[derive(Debug)]
pub struct Reader<R>(Opened<R>);

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for a whole file")]
enum Opened<R> {
    Capture(capture::Reader<R>),
    #[cfg(feature = "atp")]
    Atp(atp::Reader<R>),
    #[cfg(feature = "intercept")]
    Intercept(intercept::Reader<R>),
}

impl<R: Read + Seek> Source for Reader<R> {
    fn read(&mut self, handler: &mut dyn Handler) -> Result<TraceInfo> {
        match &mut self.0 {
            Opened::Capture(reader) => reader.read(handler),
            #[cfg(feature = "atp")]
            Opened::Atp(reader) => reader.read(handler),
            #[cfg(feature = "intercept")]
            Opened::Intercept(reader) => reader.read(handler),
        }
    }
}
