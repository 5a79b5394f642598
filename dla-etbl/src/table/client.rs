//! Calls any library's export table.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use super::entries::TABLE;
use super::failure::MESSAGE;
use super::size_of_version;
use crate::sys::*;
use crate::{Error, Profile, Result, Statistics, Translator, csv, limits};

/// The entries that one version of an export table has.
#[derive(Clone, Copy, Debug)]
pub struct ExportTable {
    entries: cudlaExternalEtbl,
    size: usize,
    is_ours: bool,
}

impl ExportTable {
    /// This crate's table, as of `version`.
    ///
    /// # Errors
    /// [`Error::Version`] if there is no such version.
    pub fn get(version: u32) -> Result<Self> {
        // SAFETY: our table has every version's entries, for good.
        unsafe { Self::from_raw(&raw const TABLE, version) }
    }

    /// Copies the entries of `version` from any library's table, and reads nothing past them.
    ///
    /// NVIDIA's table does not say what version it is; only version 1 is sure to be there.
    ///
    /// # Safety
    /// `table` is null or points to a table of that version or a later one.
    ///
    /// # Errors
    /// If `table` is null, or there is no such version.
    pub unsafe fn from_raw(table: *const cudlaExternalEtbl, version: u32) -> Result<Self> {
        let size = size_of_version(version)?;
        if table.is_null() {
            return Err(Error::invalid("the export table is null"));
        }
        let mut entries =
            cudlaExternalEtbl { etiTranslateStats: None, etiTranslateStatsForMultiModule: None };
        // SAFETY: the table has `size` bytes, `entries` has at least as many, and they are whole entries.
        unsafe { ptr::copy_nonoverlapping(table.cast::<u8>(), (&raw mut entries).cast(), size) };
        Ok(Self { entries, size, is_ours: ptr::eq(table, &raw const TABLE) })
    }

    /// The size of this version in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The entries. Those of later versions are `None`.
    pub fn entries(&self) -> &cudlaExternalEtbl {
        &self.entries
    }
}

/// A [`Translator`] that goes through a C table: it asks for the length, then for the text, and parses that.
#[derive(Clone, Debug)]
pub struct Client {
    table: ExportTable,
    /// The handles, as addresses so that the client can move between threads.
    device: usize,
    module: Option<usize>,
    sizes: Vec<usize>,
    /// Keeps the table's library loaded.
    #[cfg_attr(not(feature = "cudla"), allow(dead_code))]
    pub(crate) library: Option<Arc<dyn Any + Send + Sync>>,
}

impl Client {
    /// A client of `module`, or for `None` of the device's only module.
    ///
    /// # Safety
    /// For as long as the client is used, on any thread: the table's library stays loaded, the handles are live
    /// ones of that library, and each of `buffer_sizes` is at least the size of the module's buffer with that
    /// index. The entries take no length, so nothing else keeps the library within a buffer.
    pub unsafe fn new(
        table: ExportTable,
        device: cudlaDevHandle,
        module: Option<cudlaModule>,
        buffer_sizes: Vec<usize>,
    ) -> Self {
        let (device, module) = (device.expose_provenance(), module.map(|module| module.expose_provenance()));
        Self { table, device, module, sizes: buffer_sizes, library: None }
    }

    /// Our entries check handles, and a module's handle stands for the same sizes for good, so this is safe.
    pub(super) fn of_own_module(device: usize, module: usize, sizes: Vec<usize>) -> Self {
        let table = ExportTable { entries: TABLE, size: size_of_val(&TABLE), is_ours: true };
        Self { table, device, module: Some(module), sizes, library: None }
    }

    /// The CSV of one buffer as the table gives it, without a final NUL.
    ///
    /// # Errors
    /// As [`Translator::profile`].
    pub fn csv(&self, buffer: &[u8], mhz: u32, index: usize) -> Result<String> {
        let statistics = Statistics::new(&self.sizes, buffer, mhz, index)?;
        // The entries take the buffer as writable. The spare byte gives an empty one an address of its own.
        let mut input = [statistics.bytes(), &[0]].concat();
        let mut attribute = cudlaTranslateCsvAttribute { csvStreamLength: 0 };
        self.call(&mut input, &statistics, CUDLA_GET_CSV_LENGTH, &mut attribute)?;
        // SAFETY: this field was initialised above, and the call can only have stored another length.
        let length = usize::try_from(unsafe { attribute.csvStreamLength }).unwrap_or(usize::MAX);
        limits::TEXT_BYTES.check(length)?;
        // NVIDIA does not say whether the length counts a NUL, so there is room for one more.
        let mut text = vec![0_u8; length + 1];
        attribute.csvStreamStats = text.as_mut_ptr().cast();
        self.call(&mut input, &statistics, CUDLA_GET_CSV_STATS, &mut attribute)?;
        Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned())
    }

    fn call(
        &self,
        input: &mut [u8],
        statistics: &Statistics<'_>,
        step: cudlaTranslateAttributeType,
        attribute: &mut cudlaTranslateCsvAttribute,
    ) -> Result<()> {
        let (device, input) = (ptr::with_exposed_provenance_mut(self.device), input.as_mut_ptr());
        let (mhz, index) = (statistics.mhz(), statistics.index() as u32);
        let entries = &self.table.entries;
        // SAFETY: `new` was promised live handles and true sizes, `input` is that long, and `csv` follows the protocol.
        let (function, status) = unsafe {
            match self.module.map(ptr::with_exposed_provenance_mut) {
                None => (
                    "etiTranslateStats",
                    entries.etiTranslateStats.map(|entry| entry(device, input, mhz, index, step, attribute)),
                ),
                Some(module) => (
                    "etiTranslateStatsForMultiModule",
                    (entries.etiTranslateStatsForMultiModule)
                        .map(|entry| entry(device, module, input, mhz, index, step, attribute)),
                ),
            }
        };
        let status = status
            .ok_or_else(|| Error::invalid(format!("this version of the export table has no {function}")))?;
        // In the destructor of a thread-local value, the message may be gone already.
        let message = || MESSAGE.try_with(|message| message.borrow().to_string_lossy().into_owned()).ok();
        status.check(function, self.table.is_ours.then(message).flatten())
    }
}

impl Translator for Client {
    fn buffer_sizes(&self) -> &[usize] {
        &self.sizes
    }

    fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile> {
        csv::parse(&self.csv(statistics.bytes(), statistics.mhz(), statistics.index())?)
    }
}
