#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
// The readers share helpers, of which a build with only some readers uses only some.
#![cfg_attr(not(all(feature = "assembly", feature = "code-object", feature = "rcp")), allow(dead_code))]

#[cfg(feature = "assembly")]
pub mod assembly;
pub mod chart;
#[cfg(feature = "code-object")]
pub mod code_object;
#[cfg(feature = "kpack")]
pub mod kpack;
#[cfg(feature = "rcp")]
pub mod rcp;
#[cfg(feature = "remarks")]
pub mod remarks;
#[cfg(feature = "rocprofv3")]
pub mod rocprofv3;
#[cfg(feature = "triton")]
pub mod triton;

mod advice;
mod device;
mod error;
mod handler;
mod kernel;
mod model;
mod reading;
mod summary;
mod words;

pub use advice::{Advice, AdviceKind, CAVEAT, Change};
pub use device::{AgprFile, Device, Generation, Hardware, Mode};
pub use error::{Error, Result};
pub use handler::IOccupancyInfoDataHandler;
pub use kernel::Kernel;
pub use model::{Model, Occupancy, Resource};
pub use reading::Contents;
pub use summary::Summary;
