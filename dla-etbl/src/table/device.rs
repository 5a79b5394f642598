//! Serves Rust translators to callers of the table.

use std::ptr;

use super::Client;
use super::registry::{self, Served};
use crate::Translator;
use crate::sys::{cudlaDevHandle, cudlaModule};

/// A device handle behind which translators answer the entries of this crate's table.
///
/// Dropping it makes its handle, and those of its modules, stale: calls with them return a status.
#[derive(Debug)]
pub struct Device(usize);

/// A translator that is loaded on a [`Device`]. Dropping it unloads it.
#[derive(Debug)]
#[must_use = "the translator is unloaded when this is dropped"]
pub struct Module {
    device: usize,
    handle: usize,
    sizes: Vec<usize>,
}

impl Device {
    /// A device with no module.
    pub fn new() -> Self {
        Self(registry::create_device())
    }

    /// What a C caller passes as `devHandle`.
    pub fn handle(&self) -> cudlaDevHandle {
        ptr::without_provenance_mut(self.0)
    }

    /// Serves `translator`. As in cuDLA, `etiTranslateStats` works only while exactly one is loaded.
    pub fn load(&self, translator: impl Translator + Send + Sync + 'static) -> Module {
        let served = Served::new(translator);
        let sizes = served.sizes.clone();
        // Only C code that destroyed this device can make it fail, and each later call then says so.
        let (handle, _) = registry::load(self.0, served);
        Module { device: self.0, handle, sizes }
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let _ = registry::destroy_device(self.0);
    }
}

impl Module {
    /// What a C caller passes as `hModule`.
    pub fn handle(&self) -> cudlaModule {
        ptr::without_provenance_mut(self.handle)
    }

    /// Calls this module through the C table, to see what a C caller would get.
    pub fn client(&self) -> Client {
        Client::of_own_module(self.device, self.handle, self.sizes.clone())
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = registry::unload(self.handle);
    }
}
