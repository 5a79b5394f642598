//! The symbols of the C library.
//!
//! They are the part of cuDLA that leads from a loadable to its statistics as CSV, for open NVDLA's loadables.
//! Nothing here runs a task.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::c_char;
use std::{ptr, slice};

use crate::loadable::{self, Tensor};
use crate::nvdla::Nvdla;
use crate::sys::{self, *};
use crate::table::failure::{Failure, MESSAGE, no_flags, not_null, status_of};
use crate::table::registry::{self, Served};

/// Hands out the newest table. `flags` must be 0.
///
/// # Safety
/// `exportTable` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudlaGetExternalExportTable(
    exportTable: *mut *const cudlaExternalEtbl,
    flags: u32,
) -> cudlaStatus {
    // SAFETY: the caller's duty is the same.
    unsafe { sys::cudlaGetExternalExportTable(exportTable, flags) }
}

/// Hands out a table that has at least the entries of `version`, and that version's size in bytes.
/// `flags` must be 0. A version that is too new gives `cudlaErrorIncompatibleDlaSWVersion`.
///
/// # Safety
/// `exportTable` and `size` are null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlaEtblGetExportTable(
    exportTable: *mut *const cudlaExternalEtbl,
    flags: u32,
    version: u32,
    size: *mut usize,
) -> cudlaStatus {
    // SAFETY: the caller's duty is the same.
    unsafe { sys::dlaEtblGetExportTable(exportTable, flags, version, size) }
}

/// Why this thread's latest call into the library failed, or "" if it did not. Valid until its next call.
#[unsafe(no_mangle)]
pub extern "C" fn dlaEtblGetErrorMessage() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Creates a handle to load modules on. `device` is 0 or 1, and `flags` is either mode; no hardware is touched.
///
/// # Safety
/// `devHandle` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudlaCreateDevice(
    device: u64,
    devHandle: *mut cudlaDevHandle,
    flags: u32,
) -> cudlaStatus {
    status_of(|| {
        not_null(&[("devHandle", devHandle.is_null())])?;
        if device > 1 || ![CUDLA_CUDA_DLA, CUDLA_STANDALONE].contains(&flags) {
            return Err(Failure::invalid(format!(
                "device is {device} and flags is {flags}; expected 0 or 1 for each"
            )));
        }
        // SAFETY: it is not null, so it may be written.
        unsafe { devHandle.write(ptr::without_provenance_mut(registry::create_device())) };
        Ok(())
    })
}

/// Destroys a device, and unloads its modules.
#[unsafe(no_mangle)]
pub extern "C" fn cudlaDestroyDevice(devHandle: cudlaDevHandle) -> cudlaStatus {
    status_of(|| {
        not_null(&[("devHandle", devHandle.is_null())])?;
        registry::destroy_device(devHandle.addr())
    })
}

/// Loads an open NVDLA loadable, which is not needed afterwards. `flags` must be 0.
///
/// # Safety
/// `pModule` is null or holds `moduleSize` bytes. `hModule` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudlaModuleLoadFromMemory(
    devHandle: cudlaDevHandle,
    pModule: *const u8,
    moduleSize: usize,
    hModule: *mut cudlaModule,
    flags: u32,
) -> cudlaStatus {
    status_of(|| {
        not_null(&[
            ("devHandle", devHandle.is_null()),
            ("pModule", pModule.is_null()),
            ("hModule", hModule.is_null()),
        ])?;
        no_flags(flags)?;
        // SAFETY: it is not null, so it holds that many bytes.
        let bytes = unsafe { slice::from_raw_parts(pModule, moduleSize) };
        let loadable = loadable::read(bytes).map_err(|error| Failure::new(cudlaErrorInvalidModule, error))?;
        let mut served = Served::new(Nvdla::new(&loadable));
        served.tensors = [loadable.inputs, loadable.outputs];
        let (module, loaded) = registry::load(devHandle.addr(), served);
        loaded?;
        // SAFETY: it is not null, so it may be written.
        unsafe { hModule.write(ptr::without_provenance_mut(module)) };
        Ok(())
    })
}

/// Unloads a module. `flags` must be 0.
#[unsafe(no_mangle)]
pub extern "C" fn cudlaModuleUnload(hModule: cudlaModule, flags: u32) -> cudlaStatus {
    status_of(|| {
        not_null(&[("hModule", hModule.is_null())])?;
        no_flags(flags)?;
        registry::unload(hModule.addr())
    })
}

/// Tells the number of a module's inputs, outputs or statistics buffers, or describes them.
///
/// # Safety
/// `attribute` is null or valid. For descriptors it holds null, or room for as many as the count said.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudlaModuleGetAttributes(
    hModule: cudlaModule,
    attrType: cudlaModuleAttributeType,
    attribute: *mut cudlaModuleAttribute,
) -> cudlaStatus {
    status_of(|| {
        not_null(&[("hModule", hModule.is_null()), ("attribute", attribute.is_null())])?;
        let descriptors = descriptors(&*registry::module(hModule.addr())?, attrType)?;
        if [CUDLA_NUM_INPUT_TENSORS, CUDLA_NUM_OUTPUT_TENSORS, CUDLA_NUM_OUTPUT_TASK_STATISTICS]
            .contains(&attrType)
        {
            // SAFETY: `attribute` is valid. Both counts are the same four bytes of it.
            unsafe { (*attribute).numOutputTensors = descriptors.len() as u32 };
        } else if !descriptors.is_empty() {
            // SAFETY: `attribute` is valid, and holds a pointer. Both pointers are the same bytes of it.
            let target = unsafe { (*attribute).outputTensorDesc };
            not_null(&[("the pointer to the descriptors", target.is_null())])?;
            // SAFETY: it is not null, so it has room for them all.
            unsafe { ptr::copy_nonoverlapping(descriptors.as_ptr(), target, descriptors.len()) };
        }
        Ok(())
    })
}

/// The descriptors that an attribute counts or lists.
fn descriptors(
    served: &Served,
    attribute: cudlaModuleAttributeType,
) -> Result<Vec<cudlaModuleTensorDescriptor>, Failure> {
    let [inputs, outputs] = &served.tensors;
    let buffer = |&size| cudlaModuleTensorDescriptor { size: size as u64, ..Default::default() };
    match attribute {
        CUDLA_NUM_INPUT_TENSORS | CUDLA_INPUT_TENSOR_DESCRIPTORS => {
            Ok(inputs.iter().map(descriptor).collect())
        }
        CUDLA_NUM_OUTPUT_TENSORS | CUDLA_OUTPUT_TENSOR_DESCRIPTORS => {
            Ok(outputs.iter().map(descriptor).collect())
        }
        CUDLA_NUM_OUTPUT_TASK_STATISTICS | CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS => {
            Ok(served.sizes.iter().map(buffer).collect())
        }
        _ => {
            Err(Failure::new(cudlaErrorInvalidAttribute, format!("attrType is {attribute}; expected 0 to 5")))
        }
    }
}

fn descriptor(tensor: &Tensor) -> cudlaModuleTensorDescriptor {
    let mut name = [0; 81];
    name[..80].iter_mut().zip(tensor.name.bytes()).for_each(|(target, byte)| *target = byte as c_char);
    let [n, c, h, w] = tensor.nchw.map(u64::from);
    let [dataFormat, dataType, dataCategory, pixelFormat, pixelMapping] = tensor.codes;
    let (size, stride) = (tensor.bytes, tensor.strides);
    cudlaModuleTensorDescriptor {
        name,
        size,
        n,
        c,
        h,
        w,
        dataFormat,
        dataType,
        dataCategory,
        pixelFormat,
        pixelMapping,
        stride,
    }
}
