//! The live devices and modules.
//!
//! A handle is a number that is looked up here and never dereferenced, so a stale or foreign one is harmless.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::failure::Failure;
use crate::Translator;
use crate::sys::{cudlaErrorInvalidDevice, cudlaErrorInvalidModule};

/// How many callers can be between their two calls on one module.
const MOST_PROMISES: usize = 4096;

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { last_handle: 0x0d1a_0001, devices: BTreeMap::new() });

struct Registry {
    last_handle: usize,
    devices: BTreeMap<usize, BTreeMap<usize, Arc<Served>>>,
}

impl Registry {
    /// Handles are never reused. They are odd, which no other library's pointer is.
    fn new_handle(&mut self) -> usize {
        self.last_handle += 2;
        self.last_handle
    }
}

/// No translator runs or is dropped under these locks, and no update is left half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a length was asked for: a buffer's address, the frequency and the buffer's index.
pub(crate) type Request = (usize, u32, u32);

/// A loaded module.
pub(crate) struct Served {
    pub translator: Box<dyn Translator + Send + Sync>,
    /// Asked once, since it decides how much of a caller's memory is read.
    pub sizes: Vec<usize>,
    /// The network's inputs and outputs.
    #[cfg_attr(not(feature = "capi"), allow(dead_code))]
    pub tensors: [Vec<crate::loadable::Tensor>; 2],
    /// The lengths that callers were told. The second call passes no capacity, so this is all that bounds it.
    promises: Mutex<VecDeque<(Request, usize)>>,
}

impl Served {
    pub fn new(translator: impl Translator + Send + Sync + 'static) -> Self {
        let sizes = translator.buffer_sizes().to_vec();
        Self {
            translator: Box::new(translator),
            sizes,
            tensors: Default::default(),
            promises: Mutex::default(),
        }
    }

    pub fn promise(&self, request: Request, length: usize) {
        let mut promises = lock(&self.promises);
        promises.retain(|(earlier, _)| *earlier != request);
        promises.truncate(MOST_PROMISES - 1);
        promises.push_front((request, length));
    }

    pub fn promised(&self, request: Request) -> Option<usize> {
        lock(&self.promises).iter().find(|(earlier, _)| *earlier == request).map(|(_, length)| *length)
    }
}

fn no_device(device: usize) -> Failure {
    Failure::new(cudlaErrorInvalidDevice, format!("{device:#x} is no live device of this library"))
}

fn no_module(module: usize) -> Failure {
    Failure::new(cudlaErrorInvalidModule, format!("{module:#x} is no module that is loaded there"))
}

pub(crate) fn create_device() -> usize {
    let mut registry = lock(&REGISTRY);
    let device = registry.new_handle();
    registry.devices.insert(device, BTreeMap::new());
    device
}

/// Unloads the device's modules too.
pub(crate) fn destroy_device(device: usize) -> Result<(), Failure> {
    let modules = {
        let mut registry = lock(&REGISTRY);
        let modules = registry.devices.remove(&device);
        if registry.devices.is_empty() {
            // An emptied map keeps a node, which a C program's leak checker would report.
            registry.devices = BTreeMap::new();
        }
        modules
    };
    modules.map(drop).ok_or_else(|| no_device(device))
}

/// Returns the module's handle, which is stale from the start if the device is gone.
pub(crate) fn load(device: usize, served: Served) -> (usize, Result<(), Failure>) {
    let served = Arc::new(served);
    let mut registry = lock(&REGISTRY);
    let module = registry.new_handle();
    let loaded =
        registry.devices.get_mut(&device).map(|modules| _ = modules.insert(module, Arc::clone(&served)));
    (module, loaded.ok_or_else(|| no_device(device)))
}

pub(crate) fn unload(module: usize) -> Result<(), Failure> {
    let served = lock(&REGISTRY).devices.values_mut().find_map(|modules| modules.remove(&module));
    served.map(drop).ok_or_else(|| no_module(module))
}

/// A module of any device.
#[cfg(feature = "capi")]
pub(crate) fn module(module: usize) -> Result<Arc<Served>, Failure> {
    let served = lock(&REGISTRY).devices.values().find_map(|modules| modules.get(&module).cloned());
    served.ok_or_else(|| no_module(module))
}

/// The named module of a device, or else its only one.
pub(crate) fn find(device: usize, module: Option<usize>) -> Result<Arc<Served>, Failure> {
    let registry = lock(&REGISTRY);
    let modules = registry.devices.get(&device).ok_or_else(|| no_device(device))?;
    match (module, modules.first_key_value()) {
        (Some(module), _) => modules.get(&module).cloned().ok_or_else(|| no_module(module)),
        (None, Some((_, only))) if modules.len() == 1 => Ok(Arc::clone(only)),
        (None, _) => {
            let message =
                format!("the device has {} modules; etiTranslateStats needs exactly one", modules.len());
            Err(Failure::new(cudlaErrorInvalidModule, message))
        }
    }
}
