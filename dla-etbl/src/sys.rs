//! The C interface: NVIDIA's types with NVIDIA's layouts, and the functions that hand out the table.
//!
//! Rust code needs this module only to talk to C. The names are those of `cudla.h` and `cudlaExternalEtbl.hpp`.
//! C enums are integers here, since a newer library may pass values that this one does not know.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use std::ffi::{c_char, c_void};
use std::fmt;

pub use crate::table::entries::{cudlaGetExternalExportTable, dlaEtblGetExportTable};

/// The table with `etiTranslateStats` alone, as in NVIDIA's header of 2023.
pub const DLA_ETBL_VERSION_1: u32 = 1;
/// The table that adds `etiTranslateStatsForMultiModule`, as in cuDLA 1.5.
pub const DLA_ETBL_VERSION_2: u32 = 2;

/// The outcome of a call.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct cudlaStatus(pub u32);

/// The call succeeded.
pub const cudlaSuccess: cudlaStatus = cudlaStatus(0);
/// An argument is null or out of range.
pub const cudlaErrorInvalidParam: cudlaStatus = cudlaStatus(1);
/// The work underneath failed; here, the translation.
pub const cudlaErrorUmd: cudlaStatus = cudlaStatus(7);
/// The device handle is stale, or another library's.
pub const cudlaErrorInvalidDevice: cudlaStatus = cudlaStatus(8);
/// The attribute is not known.
pub const cudlaErrorInvalidAttribute: cudlaStatus = cudlaStatus(9);
/// The version that was asked for is newer than the library.
pub const cudlaErrorIncompatibleDlaSWVersion: cudlaStatus = cudlaStatus(10);
/// The module is stale, another device's or damaged, or the call needs exactly one to be loaded.
pub const cudlaErrorInvalidModule: cudlaStatus = cudlaStatus(12);
/// Any other failure.
pub const cudlaErrorUnknown: cudlaStatus = cudlaStatus(0x7fff_ffff);

impl fmt::Display for cudlaStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[rustfmt::skip]
        const LIBRARY: [&str; 15] = [
            "InvalidParam", "OutOfResources", "CreationFailed", "InvalidAddress", "Os", "Cuda", "Umd",
            "InvalidDevice", "InvalidAttribute", "IncompatibleDlaSWVersion", "MemoryRegistered", "InvalidModule",
            "UnsupportedOperation", "NvSci", "DriverNotFound",
        ];
        #[rustfmt::skip]
        const HARDWARE: [&str; 7] = [
            "InvalidInput", "InvalidPreAction", "NoMem", "ProcessorBusy", "TaskStatusMismatch", "EngineTimeout",
            "DataMismatch",
        ];
        match self.0 {
            0 => f.write_str("cudlaSuccess"),
            code @ 1..=15 => write!(f, "cudlaError{}", LIBRARY[code as usize - 1]),
            code @ 0x4000_0001..=0x4000_0007 => {
                write!(f, "cudlaErrorDlaErr{}", HARDWARE[code as usize - 0x4000_0001])
            }
            0x7fff_ffff => f.write_str("cudlaErrorUnknown"),
            code => write!(f, "status {code:#x}"),
        }
    }
}

impl fmt::Debug for cudlaStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl cudlaStatus {
    pub(crate) fn check(self, function: &'static str, cause: Option<String>) -> crate::Result<()> {
        if self == cudlaSuccess {
            Ok(())
        } else {
            Err(crate::Error::Status { function, status: self, cause })
        }
    }
}

/// What a device handle points at. It is never dereferenced.
#[repr(C)]
#[derive(Debug)]
pub struct cudlaDevHandle_t([u8; 0]);
/// A device.
pub type cudlaDevHandle = *mut cudlaDevHandle_t;

/// What a module handle points at. It is never dereferenced.
#[repr(C)]
#[derive(Debug)]
pub struct cudlaModule_t([u8; 0]);
/// A network that is loaded on a device.
pub type cudlaModule = *mut cudlaModule_t;

/// Which step of the translation a call is.
pub type cudlaTranslateAttributeType = u32;
/// First ask how many bytes the text needs.
pub const CUDLA_GET_CSV_LENGTH: cudlaTranslateAttributeType = 0;
/// Then ask for the text, in memory of that size.
pub const CUDLA_GET_CSV_STATS: cudlaTranslateAttributeType = 1;

/// The result of the first step, and the argument of the second.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "a union does not know which field it holds")]
pub union cudlaTranslateCsvAttribute {
    /// The bytes that the text needs. This library counts a final NUL, and writes it.
    pub csvStreamLength: u64,
    /// The caller's memory for the text.
    pub csvStreamStats: *mut c_void,
}

/// The export table. An older one ends early, and nothing past its end may be read.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct cudlaExternalEtbl {
    /// Version 1. Translates statistics buffer `idx` of the device's only module.
    ///
    /// `input` holds as many bytes as that buffer has. Ask for the length, then for the text, with the same
    /// `input`, `dlaFreqMHz` and `idx`. The memory for the text has the length that was last given for those.
    pub etiTranslateStats: Option<
        unsafe extern "C" fn(
            devHandle: cudlaDevHandle,
            input: *mut u8,
            dlaFreqMHz: u32,
            idx: u32,
            csvAttrType: cudlaTranslateAttributeType,
            csvAttribute: *mut cudlaTranslateCsvAttribute,
        ) -> cudlaStatus,
    >,
    /// Version 2. The same, for one of several modules.
    pub etiTranslateStatsForMultiModule: Option<
        unsafe extern "C" fn(
            devHandle: cudlaDevHandle,
            hModule: cudlaModule,
            input: *mut u8,
            dlaFreqMHz: u32,
            idx: u32,
            csvAttrType: cudlaTranslateAttributeType,
            csvAttribute: *mut cudlaTranslateCsvAttribute,
        ) -> cudlaStatus,
    >,
}

/// The mode of a device that is driven through CUDA.
pub const CUDLA_CUDA_DLA: u32 = 0;
/// The mode of a device that is driven without CUDA.
pub const CUDLA_STANDALONE: u32 = 1;

/// What `cudlaModuleGetAttributes` is asked.
pub type cudlaModuleAttributeType = u32;
/// The number of inputs, in `numInputTensors`.
pub const CUDLA_NUM_INPUT_TENSORS: cudlaModuleAttributeType = 0;
/// The number of outputs, in `numOutputTensors`.
pub const CUDLA_NUM_OUTPUT_TENSORS: cudlaModuleAttributeType = 1;
/// The inputs, into `inputTensorDesc`.
pub const CUDLA_INPUT_TENSOR_DESCRIPTORS: cudlaModuleAttributeType = 2;
/// The outputs, into `outputTensorDesc`.
pub const CUDLA_OUTPUT_TENSOR_DESCRIPTORS: cudlaModuleAttributeType = 3;
/// The number of statistics buffers, in `numOutputTensors`.
pub const CUDLA_NUM_OUTPUT_TASK_STATISTICS: cudlaModuleAttributeType = 4;
/// The statistics buffers, into `outputTensorDesc`. Only `size` has a meaning.
pub const CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS: cudlaModuleAttributeType = 5;

/// A tensor or a statistics buffer of a module.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct cudlaModuleTensorDescriptor {
    /// Its name, ended by a NUL.
    pub name: [c_char; 81],
    /// Its size in bytes.
    pub size: u64,
    /// Batch.
    pub n: u64,
    /// Channels.
    pub c: u64,
    /// Height.
    pub h: u64,
    /// Width.
    pub w: u64,
    /// 0 unknown, 1 NCHW, 2 NHWC, 3 NCxHWx.
    pub dataFormat: u8,
    /// 0 unknown, 1 f32, 2 f16, 3 i16, 4 i8, 5 u8, 6 u16.
    pub dataType: u8,
    /// 0 image, 1 weight, 2 feature, 3 planar, 4 bias.
    pub dataCategory: u8,
    /// The code of its pixel format.
    pub pixelFormat: u8,
    /// The code of its pixel mapping.
    pub pixelMapping: u8,
    /// Its strides in bytes.
    pub stride: [u32; 8],
}

impl Default for cudlaModuleTensorDescriptor {
    #[rustfmt::skip]
    fn default() -> Self {
        Self {
            name: [0; 81], size: 0, n: 0, c: 0, h: 0, w: 0,
            dataFormat: 0, dataType: 0, dataCategory: 0, pixelFormat: 0, pixelMapping: 0, stride: [0; 8],
        }
    }
}

/// A count that `cudlaModuleGetAttributes` returns, or the caller's memory for that many descriptors.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "a union does not know which field it holds")]
pub union cudlaModuleAttribute {
    /// The number of inputs.
    pub numInputTensors: u32,
    /// The number of outputs, or of statistics buffers.
    pub numOutputTensors: u32,
    /// Room for the inputs.
    pub inputTensorDesc: *mut cudlaModuleTensorDescriptor,
    /// Room for the outputs, or for the statistics buffers.
    pub outputTensorDesc: *mut cudlaModuleTensorDescriptor,
}
