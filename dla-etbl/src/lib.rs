#![doc = include_str!("../README.md")]

pub mod csv;
mod details;
mod error;
mod fused;
mod layer;
pub mod limits;
mod profile;
mod summary;
#[cfg(feature = "csv")]
mod text;

pub use details::Details;
pub use error::{Error, Result};
pub use layer::{Engine, IDlaLayerDataHandler, Layer, Role};
pub use profile::{Fallback, Note, Profile, Source};
pub use summary::{EngineTime, Gap, Summary};
