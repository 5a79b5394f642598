//! Tensors in files, with their scales, converted piece by piece in bounded memory.
//!
//! [`safetensors`](crate::safetensors), [`npy`](crate::npy) and [`raw`](crate::raw) read headers and write
//! files. Between the two, each [`Tensor`] is told what to become.
//!
//! ```
//! use std::io::Cursor;
//! use mldev_io::checkpoint::{self, Granularity, Target};
//! use mldev_io::{ElementType, raw, safetensors};
//!
//! let values = [1.0_f32, -127.0, 0.5, 63.5].map(f32::to_le_bytes).concat();
//! let mut weight = raw::read("weight", Cursor::new(values))?;
//! weight.declare(Some(ElementType::F32), Some(&[2, 2]), None)?;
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

pub(crate) mod array;
mod config;
mod encode;
mod granularity;
mod image;
mod index;
pub(crate) mod plan;
pub(crate) mod record;
mod scales;
mod schemes;
mod sink;
mod source;
mod target;
mod tensor;

pub use config::Config;
pub use granularity::Granularity;
pub use index::Index;
pub use plan::Outcome;
pub use schemes::tensors;
pub use target::Target;
pub use tensor::Tensor;

use crate::Error;

/// The elements that are converted at once.
const CHUNK: usize = 1 << 18;

impl Error {
    pub(crate) fn in_tensor(name: &str, problem: impl ToString) -> Self {
        Self::Tensor { name: name.to_owned(), problem: problem.to_string() }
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
