#![doc = include_str!("../README.md")]

#[cfg(feature = "capi")]
mod capi;
pub mod csv;
#[cfg(feature = "cudla")]
pub mod cudla;
mod details;
mod error;
mod fused;
#[cfg(feature = "kernel-log")]
pub mod kernel_log;
mod layer;
pub mod limits;
pub mod loadable;
pub mod nvdla;
mod profile;
mod summary;
pub mod sys;
mod table;
#[cfg(any(feature = "csv", feature = "kernel-log", feature = "trtexec"))]
mod text;
mod translator;
#[cfg(feature = "trtexec")]
pub mod trtexec;

pub use details::Details;
pub use error::{Error, Result};
pub use layer::{Engine, IDlaLayerDataHandler, Layer, Role};
pub use profile::{Fallback, Note, Profile, Source};
pub use summary::{EngineTime, Gap, Summary};
pub use table::{Client, Device, ExportTable, Module};
pub use translator::{Statistics, Translator};
