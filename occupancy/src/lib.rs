#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod advice;
mod device;
mod error;
mod handler;
mod kernel;
mod model;
mod summary;
mod words;

pub use advice::{Advice, AdviceKind, CAVEAT, Change};
pub use device::{AgprFile, Device, Generation, Hardware, Mode};
pub use error::{Error, Result};
pub use handler::IOccupancyInfoDataHandler;
pub use kernel::Kernel;
pub use model::{Model, Occupancy, Resource};
pub use summary::Summary;
