//! The table that this crate serves, and its entries.
#![allow(unsafe_code, non_snake_case)]

use std::{ptr, slice};

use super::failure::{Failure, no_flags, not_null, status_of};
use super::{registry, size_of_version};
use crate::sys::*;
use crate::{Statistics, csv};

pub(super) static TABLE: cudlaExternalEtbl = cudlaExternalEtbl {
    etiTranslateStats: Some(translate_only_module),
    etiTranslateStatsForMultiModule: Some(translate_named_module),
};

/// Hands out the newest table, as NVIDIA's function of this name does. `flags` must be 0.
///
/// # Safety
/// `exportTable` is null or may be written.
pub unsafe extern "C" fn cudlaGetExternalExportTable(
    exportTable: *mut *const cudlaExternalEtbl,
    flags: u32,
) -> cudlaStatus {
    // SAFETY: the caller's duty is the same.
    unsafe { dlaEtblGetExportTable(exportTable, flags, DLA_ETBL_VERSION_1, ptr::null_mut()) }
}

/// Hands out a table that has at least the entries of `version`, and that version's size in bytes.
///
/// `flags` must be 0, and `size` may be null. A version that is too new gives
/// `cudlaErrorIncompatibleDlaSWVersion`, and nothing is written.
///
/// # Safety
/// `exportTable` and `size` are null or may be written.
pub unsafe extern "C" fn dlaEtblGetExportTable(
    exportTable: *mut *const cudlaExternalEtbl,
    flags: u32,
    version: u32,
    size: *mut usize,
) -> cudlaStatus {
    status_of(|| {
        not_null(&[("exportTable", exportTable.is_null())])?;
        no_flags(flags)?;
        let status = if version == 0 { cudlaErrorInvalidParam } else { cudlaErrorIncompatibleDlaSWVersion };
        let bytes = size_of_version(version).map_err(|error| Failure::new(status, error))?;
        // SAFETY: each is written only if it is not null, and then the caller lets it be.
        unsafe {
            exportTable.write(&raw const TABLE);
            if !size.is_null() {
                size.write(bytes);
            }
        }
        Ok(())
    })
}

unsafe extern "C" fn translate_only_module(
    device: cudlaDevHandle,
    input: *mut u8,
    mhz: u32,
    index: u32,
    step: cudlaTranslateAttributeType,
    attribute: *mut cudlaTranslateCsvAttribute,
) -> cudlaStatus {
    // SAFETY: the entry's contract is that of `translate`.
    status_of(|| unsafe { translate(device, None, input, mhz, index, step, attribute) })
}

unsafe extern "C" fn translate_named_module(
    device: cudlaDevHandle,
    module: cudlaModule,
    input: *mut u8,
    mhz: u32,
    index: u32,
    step: cudlaTranslateAttributeType,
    attribute: *mut cudlaTranslateCsvAttribute,
) -> cudlaStatus {
    // SAFETY: the entry's contract is that of `translate`.
    status_of(|| unsafe { translate(device, Some(module), input, mhz, index, step, attribute) })
}

/// # Safety
/// `input` is null or holds as many bytes as the module's buffer `index`. `attribute` is null or valid; in the
/// second step it holds null, or room for the length that the first step last gave for this `input`, `mhz`
/// and `index`.
unsafe fn translate(
    device: cudlaDevHandle,
    module: Option<cudlaModule>,
    input: *mut u8,
    mhz: u32,
    index: u32,
    step: cudlaTranslateAttributeType,
    attribute: *mut cudlaTranslateCsvAttribute,
) -> Result<(), Failure> {
    not_null(&[
        ("devHandle", device.is_null()),
        ("hModule", module.is_some_and(|module| module.is_null())),
        ("input", input.is_null()),
        ("csvAttribute", attribute.is_null()),
    ])?;
    if ![CUDLA_GET_CSV_LENGTH, CUDLA_GET_CSV_STATS].contains(&step) {
        return Err(Failure::new(
            cudlaErrorInvalidAttribute,
            format!("csvAttrType is {step}; expected 0 or 1"),
        ));
    }
    let served = registry::find(device.addr(), module.map(|module| module.addr()))?;
    let size = Statistics::size(&served.sizes, index as usize).map_err(Failure::invalid)?;
    // SAFETY: `input` is not null, so it holds `size` bytes.
    let buffer = unsafe { slice::from_raw_parts(input, size) };
    let statistics = Statistics::new(&served.sizes, buffer, mhz, index as usize).map_err(Failure::invalid)?;
    let profile =
        served.translator.translate(&statistics).map_err(|error| Failure::new(cudlaErrorUmd, error))?;
    let mut text = Vec::new();
    csv::write(&profile.layers, &mut text).map_err(|error| Failure::new(cudlaErrorUmd, error))?;
    // NVIDIA's samples print the buffer as a C string, without adding a byte for its end.
    text.push(0);

    let request = (input.addr(), mhz, index);
    if step == CUDLA_GET_CSV_LENGTH {
        served.promise(request, text.len());
        // SAFETY: `attribute` is not null, so it is valid.
        unsafe { (*attribute).csvStreamLength = text.len() as u64 };
        return Ok(());
    }
    // SAFETY: `attribute` is valid, and in this step holds a pointer.
    let target = unsafe { (*attribute).csvStreamStats };
    not_null(&[("csvStreamStats", target.is_null())])?;
    let room = served
        .promised(request)
        .ok_or_else(|| Failure::invalid("the text was asked for before its length"))?;
    if target.addr() == room {
        return Err(Failure::invalid(
            "csvAttribute still holds the length; expected a pointer to that many bytes",
        ));
    }
    if text.len() > room {
        let needed = text.len();
        return Err(Failure::invalid(format!(
            "the text has grown from {room} to {needed} bytes since its length was asked"
        )));
    }
    // SAFETY: `target` has room for `room` bytes, and is not our `text`.
    unsafe { ptr::copy_nonoverlapping(text.as_ptr(), target.cast(), text.len()) };
    Ok(())
}
