use std::num::NonZeroU32;

use crate::{Error, Profile, Result};

/// Turns the raw statistics of a task into a profile. Implement it for your own firmware.
///
/// Callers use [`profile`](Self::profile), or the C table once a [`Device`](crate::Device) serves it.
pub trait Translator {
    /// The size in bytes of each statistics buffer that a task fills, by index.
    ///
    /// The C table passes no length, so this is also how much of a C caller's buffer is read.
    fn buffer_sizes(&self) -> &[usize];

    /// Translates one buffer, whose index and size have been checked.
    ///
    /// # Errors
    /// If the buffer is damaged: see [`Error::at_offset`].
    fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile>;

    /// Checks the arguments and translates the buffer numbered `index`, taken with the DLA's core at `mhz`.
    ///
    /// # Errors
    /// If `mhz` is 0, there is no such index, the buffer is short, or the translation fails.
    fn profile(&self, buffer: &[u8], mhz: u32, index: usize) -> Result<Profile> {
        self.translate(&Statistics::new(self.buffer_sizes(), buffer, mhz, index)?)
    }
}

macro_rules! forward {
    ($pointer:ty) => {
        impl<T: Translator + ?Sized> Translator for $pointer {
            fn buffer_sizes(&self) -> &[usize] {
                T::buffer_sizes(self)
            }

            fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile> {
                T::translate(self, statistics)
            }

            fn profile(&self, buffer: &[u8], mhz: u32, index: usize) -> Result<Profile> {
                T::profile(self, buffer, mhz, index)
            }
        }
    };
}

forward!(&T);
forward!(Box<T>);

/// One raw statistics buffer, with what is needed to read it.
#[derive(Clone, Copy, Debug)]
pub struct Statistics<'a> {
    bytes: &'a [u8],
    mhz: NonZeroU32,
    index: usize,
}

impl<'a> Statistics<'a> {
    pub(crate) fn new(sizes: &[usize], buffer: &'a [u8], mhz: u32, index: usize) -> Result<Self> {
        let mhz = NonZeroU32::new(mhz).ok_or_else(|| {
            Error::invalid("the frequency is 0 MHz; expected the DLA's core clock, such as 1152")
        })?;
        let size = Self::size(sizes, index)?;
        let bytes = buffer.get(..size).ok_or_else(|| {
            Error::at_offset(
                buffer.len() as u64,
                format!("statistics buffer {index} ends here; expected {size} bytes"),
            )
        })?;
        Ok(Self { bytes, mhz, index })
    }

    pub(crate) fn size(sizes: &[usize], index: usize) -> Result<usize> {
        sizes.get(index).copied().ok_or_else(|| {
            Error::invalid(format!(
                "there is no statistics buffer {index}; expected an index below {}",
                sizes.len()
            ))
        })
    }

    /// These statistics, checked again for a translator that another one may have handed them on to.
    pub(crate) fn checked_for(&self, translator: &impl Translator) -> Result<Self> {
        Self::new(translator.buffer_sizes(), self.bytes, self.mhz(), self.index)
    }

    /// The buffer, exactly as long as the translator said.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The DLA's core clock during the run. Never 0.
    pub fn mhz(&self) -> u32 {
        self.mhz.get()
    }

    /// Which of the task's buffers this is. It is not a layer's number.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The time that `cycles` of the core clock take, to the nearest nanosecond.
    pub fn cycles_to_ns(&self, cycles: u64) -> u64 {
        let mhz = u128::from(self.mhz());
        u64::try_from((u128::from(cycles) * 1000 + mhz / 2) / mhz).unwrap_or(u64::MAX)
    }
}
