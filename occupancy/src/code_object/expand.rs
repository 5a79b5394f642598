//! Expands compressed images, within the limits on memory. An error is the problem in words.

use std::io::{self, Read};

use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// The most that one image may expand to. This bounds memory, for each core that is at work.
const MAX_IMAGE_BYTES: u64 = 1 << 30;
/// What zstd's own decoder accepts by default.
const MAX_WINDOW_BYTES: u64 = 128 << 20;
/// The most that a stated size may allocate before any data has borne it out.
const FIRST_STEP_BYTES: u64 = 4 << 20;

pub(crate) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the compressed data is damaged: {cause}")
}

pub(crate) fn zstd<R: Read>(stream: R) -> Result<StreamingDecoder<R, FrameDecoder>, String> {
    StreamingDecoder::new_with_max_window_size(stream, MAX_WINDOW_BYTES).map_err(|error| match error {
        FrameDecoderError::WindowSizeTooBig { requested, .. } => {
            format!("its zstd window has {requested} bytes, above the limit of {MAX_WINDOW_BYTES}")
        }
        other => damaged(other),
    })
}

pub(crate) fn check_size(size: u64) -> Result<(), String> {
    if size > MAX_IMAGE_BYTES {
        return Err(format!("an image expands to {size} bytes, above the limit of {MAX_IMAGE_BYTES}"));
    }
    Ok(())
}

/// Replaces `image` with the next `size` bytes, a size that [`check_size`] has passed.
pub(crate) fn image(plain: &mut impl Read, size: u64, image: &mut Vec<u8>) -> Result<(), String> {
    image.clear();
    while let left @ 1.. = size - image.len() as u64 {
        // The vector doubles as the data comes, but never past the image's size.
        let step = left.min(FIRST_STEP_BYTES.max(image.len() as u64));
        image
            .try_reserve_exact(step as usize)
            .map_err(|_| format!("no memory for an image of {size} bytes"))?;
        if (plain.take(step).read_to_end(image).map_err(damaged)? as u64) < step {
            return Err(damaged(format_args!("it ends inside an image of {size} bytes")));
        }
    }
    Ok(())
}

/// Reads to the end, and counts the bytes.
pub(crate) fn skip(mut plain: impl Read) -> Result<u64, String> {
    io::copy(&mut plain, &mut io::sink()).map_err(damaged)
}
