//! A tensor in a layout other than NCHW, taken one image at a time.

use crate::layout::{self, Layout};
use crate::{ElementType, Error, Result};

/// The largest image that changes its layout, padding included. An 8K image of three `f32`s takes 380 MiB.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub(super) struct Images {
    layout: Layout,
    /// The shape of one image.
    shape: [usize; 4],
    width: usize,
    /// The bytes of one image in NCHW.
    pub plain_bytes: usize,
    /// The bytes of one image in the layout.
    pub stored_bytes: usize,
}

impl Images {
    /// `None` for NCHW, which needs no rearranging.
    pub fn of(layout: Layout, element: ElementType, shape: &[usize]) -> Result<Option<Self>> {
        if layout == Layout::Nchw {
            return Ok(None);
        }
        layout.check_type(element)?;
        let (width, [_, c, h, w]) = (element.bits() / 8, batch(shape)?);
        let stored_bytes = layout.array([1, c, h, w], width)?.iter().product::<usize>() * width;
        if stored_bytes > MAX_BYTES {
            return Err(Error::past_limit(format_args!("an image of {stored_bytes} bytes"), MAX_BYTES));
        }
        Ok(Some(Self { layout, shape: [1, c, h, w], width, plain_bytes: c * h * w * width, stored_bytes }))
    }

    pub fn pack(&self, plain: &[u8], stored: &mut Vec<u8>) -> Result<()> {
        make_room(stored, self.stored_bytes)?;
        stored.resize(self.stored_bytes, 0);
        self.rearrange(Layout::Nchw, plain, self.layout, stored)
    }

    pub fn unpack(&self, stored: &[u8], plain: &mut Vec<u8>) -> Result<()> {
        make_room(plain, self.plain_bytes)?;
        plain.resize(self.plain_bytes, 0);
        self.rearrange(self.layout, stored, Layout::Nchw, plain)
    }

    fn rearrange(&self, from: Layout, src: &[u8], to: Layout, dst: &mut [u8]) -> Result<()> {
        match self.width {
            1 => layout::rearrange(self.shape, from, src, to, dst),
            2 => layout::rearrange::<[u8; 2]>(self.shape, from, src.as_chunks().0, to, dst.as_chunks_mut().0),
            4 => layout::rearrange::<[u8; 4]>(self.shape, from, src.as_chunks().0, to, dst.as_chunks_mut().0),
            _ => layout::rearrange::<[u8; 8]>(self.shape, from, src.as_chunks().0, to, dst.as_chunks_mut().0),
        }
    }
}

/// Lets `buffer` hold an image of `bytes`. Images are the only buffers large enough for that to fail.
pub(super) fn make_room(buffer: &mut Vec<u8>, bytes: usize) -> Result<()> {
    let short = |_| Error::invalid(format!("there is not enough memory for an image of {bytes} bytes"));
    buffer.try_reserve_exact(bytes.saturating_sub(buffer.len())).map_err(short)
}

fn batch(shape: &[usize]) -> Result<[usize; 4]> {
    match *shape {
        [n, c, h, w] => Ok([n, c, h, w]),
        [c, h, w] => Ok([1, c, h, w]),
        _ => Err(Error::invalid(format!("found {} dimensions, expected 4, or 3 for one image", shape.len()))),
    }
}

/// The shape of the array that holds an NCHW tensor of `shape` in `layout`.
pub(super) fn stored_shape(layout: Layout, element: ElementType, shape: &[usize]) -> Result<Vec<usize>> {
    if Images::of(layout, element, shape)?.is_none() {
        return Ok(shape.to_vec());
    }
    let batch = batch(shape)?;
    let [n, groups, h, w, lanes] = layout.array(batch, element.bits() / 8)?;
    let stored = match layout {
        Layout::Nchw | Layout::DlaLinear => vec![n, groups, h, w],
        Layout::Nhwc => vec![n, h, w, batch[1]],
        Layout::DlaHwc4 | Layout::DlaHwc4Xavier => vec![n, h, w, lanes],
        Layout::Chw16 | Layout::Chw32 => vec![n, groups, h, w, lanes],
    };
    Ok(stored[4 - shape.len()..].to_vec())
}

/// The NCHW shape of an NHWC array.
pub(super) fn channels_first(nhwc: &[usize]) -> Result<Vec<usize>> {
    let [n, h, w, c] = batch(nhwc)?;
    Ok([n, c, h, w][4 - nhwc.len()..].to_vec())
}
