//! Tensors in files, with their scales, converted piece by piece in bounded memory.
//!
//! [`safetensors`](crate::safetensors), [`npy`](crate::npy) and [`raw`](crate::raw) read headers and write
//! files. Between the two, each [`Tensor`] is told what to become.
//!
//! ```
//! use std::io::Cursor;
//! use mldev_io::checkpoint::{self, Granularity, Target, Tensor};
//! use mldev_io::{ElementType, safetensors};
//!
//! let values = [1.0_f32, -127.0, 0.5, 63.5].map(f32::to_ne_bytes).concat();
//! let mut weight = Tensor::from_bytes("weight", ElementType::F32, &[2, 2], values)?;
//! weight.convert_to(Target::new(ElementType::I8).with_granularity(Granularity::Axis(0)));
//!
//! let mut file = Cursor::new(Vec::new());
//! let outcomes = safetensors::write(&[weight], &Default::default(), &mut file, |_elements| ())?;
//! assert_eq!(outcomes[0].loss.map(|loss| loss.max_error()), Some(0.0));
//!
//! let tensors = checkpoint::tensors(&[safetensors::read(file)?], None)?;
//! let mut second_row = [0.0; 2];
//! tensors[0].read(2, &mut second_row)?;
//! assert_eq!(second_row, [0.5, 63.5]);
//! # Ok::<(), mldev_io::Error>(())
//! ```
//!
//! [`tensors`] also joins other tools' weights to their scales, across shards. This turns a block-scaled fp8
//! checkpoint into bf16:
//!
//! ```no_run
//! use std::fs::File;
//! use mldev_io::checkpoint::{self, Target, config};
//! use mldev_io::{ElementType, safetensors};
//!
//! let shards = [safetensors::read(File::open("fp8/model.safetensors")?)?];
//! let config = config::read(File::open("fp8/config.json")?)?;
//! let mut tensors = checkpoint::tensors(&shards, Some(&config))?;
//! for tensor in tensors.iter_mut().filter(|tensor| tensor.granularity().is_some()) {
//!     tensor.convert_to(Target::new(ElementType::Bf16));
//! }
//! safetensors::write(&tensors, shards[0].metadata(), File::create("bf16/model.safetensors")?, |_elements| ())?;
//! config::write(&config, &tensors, File::create("bf16/config.json")?)?;
//! # Ok::<(), mldev_io::Error>(())
//! ```

pub(crate) mod array;
pub mod config;
mod encode;
mod granularity;
mod image;
pub mod index;
mod join;
pub(crate) mod plan;
pub(crate) mod record;
mod scales;
mod scheme;
mod sink;
mod source;
mod target;
mod tensor;

pub use granularity::Granularity;
pub use join::tensors;
pub use plan::Outcome;
pub use target::Target;
pub use tensor::Tensor;

use std::fmt::Display;

use crate::Error;

/// The elements that are converted at once.
const CHUNK: usize = 1 << 18;

impl Error {
    pub(crate) fn at_offset(offset: u64, message: impl Into<String>) -> Self {
        Self::Binary { offset, message: message.into() }
    }

    pub(crate) fn in_tensor(name: &str, message: impl ToString) -> Self {
        Self::Tensor { name: name.to_owned(), message: message.to_string() }
    }

    /// `found` is a count and its unit, which `limit` shares.
    pub(crate) fn past_limit(found: impl Display, limit: impl Display) -> Self {
        Self::invalid(format!("found {found}; the limit is {limit}"))
    }

    /// Names the tensor in an error that does not yet say where it arose.
    fn within(self, name: &str) -> Self {
        match self {
            Self::Io(_) | Self::Tensor { .. } => self,
            other => Self::in_tensor(name, other),
        }
    }
}

/// What went wrong in JSON, without the position that `serde_json` appends.
pub(crate) fn json_problem(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    if error.is_data() { message } else { format!("invalid JSON: {message}") }
}
