//! NVIDIA's own `libcudla.so.1` as a translator. Only it can read the raw statistics of a Jetson's DLA.
//!
//! This has not run on a Jetson: it is tested through the dynamic loader against a stand-in library.
//! Layer statistics need an Orin with JetPack 6.0 or DRIVE OS 6.0.8.0, or later.
//!
//! ```no_run
//! use dla_etbl::cudla::Cudla;
//! use dla_etbl::sys::{cudlaDevHandle, cudlaModule};
//! use dla_etbl::{Profile, Result, Translator};
//!
//! /// `statistics` is a copy, in host memory, of the buffer that the task filled.
//! unsafe fn layers(device: cudlaDevHandle, module: cudlaModule, statistics: &[u8]) -> Result<Profile> {
//!     // SAFETY: it is NVIDIA's library, and the handles are live ones from it.
//!     let translator = unsafe { Cudla::open("libcudla.so.1")?.translator(device, module)? };
//!     translator.profile(statistics, 1152, 0)
//! }
//! ```
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::ptr;
use std::sync::Arc;

use libloading::Library;

use crate::sys::*;
use crate::{Client, Error, ExportTable, Result, limits};

type GetTable = unsafe extern "C" fn(*mut *const cudlaExternalEtbl, u32) -> cudlaStatus;
type GetAttributes =
    unsafe extern "C" fn(cudlaModule, cudlaModuleAttributeType, *mut cudlaModuleAttribute) -> cudlaStatus;

/// NVIDIA's library, loaded.
#[derive(Clone, Debug)]
pub struct Cudla {
    library: Arc<Library>,
}

impl Cudla {
    /// Loads the library by name or path. A program that uses cuDLA already gets the same copy by the name
    /// `libcudla.so.1`; on a Jetson the file is in `/usr/local/cuda/targets/aarch64-linux/lib`.
    ///
    /// # Safety
    /// It is cuDLA, or has cuDLA's interface. Loading runs its initialisers.
    ///
    /// # Errors
    /// If it cannot be loaded.
    pub unsafe fn open(library: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::new(library.as_ref()) }.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Error::invalid(format!("cannot load cuDLA: {cause}"))
        })?;
        Ok(Self { library: Arc::new(library) })
    }

    /// A translator for `module`, which must be the only one on `device`. Every library with statistics has this entry.
    ///
    /// # Safety
    /// The handles are this library's, and stay live for as long as the translator is used.
    ///
    /// # Errors
    /// If the library has no export table, or the module has no statistics.
    pub unsafe fn translator(&self, device: cudlaDevHandle, module: cudlaModule) -> Result<Client> {
        // SAFETY: the caller's duty is the same, and every table has version 1.
        unsafe { self.client(device, module, DLA_ETBL_VERSION_1) }
    }

    /// A translator for one of several modules on `device`.
    ///
    /// # Safety
    /// As for [`translator`](Self::translator), and the library's `cudlaExternalEtbl.hpp` declares
    /// `etiTranslateStatsForMultiModule`, as that of cuDLA 1.5 does. The table itself cannot tell.
    ///
    /// # Errors
    /// As for [`translator`](Self::translator).
    pub unsafe fn multi_module_translator(
        &self,
        device: cudlaDevHandle,
        module: cudlaModule,
    ) -> Result<Client> {
        // SAFETY: the caller vouches for version 2.
        unsafe { self.client(device, module, DLA_ETBL_VERSION_2) }
    }

    unsafe fn client(&self, device: cudlaDevHandle, module: cudlaModule, version: u32) -> Result<Client> {
        const NAME: &str = "cudlaGetExternalExportTable";
        let mut table = ptr::null();
        // SAFETY: the type is that of NVIDIA's header, the table has `version`, the handles are live, and
        // the sizes are the library's own.
        let mut client = unsafe {
            self.function::<GetTable>(NAME)?(&raw mut table, 0).check(NAME, None)?;
            let named = (version >= DLA_ETBL_VERSION_2).then_some(module);
            Client::new(ExportTable::from_raw(table, version)?, device, named, self.buffer_sizes(module)?)
        };
        client.library = Some(self.library.clone());
        Ok(client)
    }

    /// # Safety
    /// `module` is live.
    unsafe fn buffer_sizes(&self, module: cudlaModule) -> Result<Vec<usize>> {
        const NAME: &str = "cudlaModuleGetAttributes";
        // SAFETY: the type is that of NVIDIA's header.
        let get = unsafe { self.function::<GetAttributes>(NAME) }?;
        let mut attribute = cudlaModuleAttribute { outputTensorDesc: ptr::null_mut() };
        // SAFETY: the module is live, and this attribute is a count.
        let count = unsafe {
            get(module, CUDLA_NUM_OUTPUT_TASK_STATISTICS, &raw mut attribute).check(NAME, None)?;
            attribute.numOutputTensors as usize
        };
        if count == 0 {
            return Err(Error::invalid(
                "the module has no statistics; expected a loadable that was built with them",
            ));
        }
        limits::STATISTICS_BUFFERS.check(count)?;
        let mut descriptors = vec![cudlaModuleTensorDescriptor::default(); count];
        attribute.outputTensorDesc = descriptors.as_mut_ptr();
        // SAFETY: there is room for as many descriptors as the module has.
        unsafe { get(module, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS, &raw mut attribute) }
            .check(NAME, None)?;
        Ok(descriptors
            .iter()
            .map(|descriptor| usize::try_from(descriptor.size).unwrap_or(usize::MAX))
            .collect())
    }

    /// Looks in this library alone, so that our own export of the same name is never found instead.
    ///
    /// # Safety
    /// `F` is the function's type, and the result is not used after `self` is dropped.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller gives the type.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| {
            Error::invalid(format!("the library has no {name}; expected the cuDLA of JetPack 6.0 or later"))
        })
    }
}
