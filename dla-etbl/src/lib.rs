#![doc = include_str!("../README.md")]

pub mod csv;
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
pub use translator::{Statistics, Translator};
