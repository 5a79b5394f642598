//! The crate's one error type.

use std::fmt::Display;

/// Why a trace could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A text file breaks its format or passes a limit.
    #[error("line {line}: {message}")]
    #[non_exhaustive]
    Text {
        /// The line, counted from 1.
        line: u64,
        /// What was expected there, and what was found.
        message: String,
    },
    /// A binary file breaks its format or passes a limit.
    #[error("byte {offset}: {message}")]
    #[non_exhaustive]
    Binary {
        /// The place, in bytes from the start.
        offset: u64,
        /// What was expected there, and what was found.
        message: String,
    },
    /// The input is unusable, and the fault lies in no one place.
    #[error("{message}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong.
        message: String,
    },
}

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The constructors are for a [`Source`](crate::Source) of your own.
impl Error {
    /// An error at a line of a text file, counted from 1.
    #[cold]
    pub fn at_line(line: u64, message: impl Into<String>) -> Self {
        Self::Text { line, message: message.into() }
    }

    /// An error at a byte of a binary file.
    #[cold]
    pub fn at_offset(offset: u64, message: impl Into<String>) -> Self {
        Self::Binary { offset, message: message.into() }
    }

    /// An error that has no one place.
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into() }
    }

    #[cfg(any(feature = "atp", feature = "intercept"))]
    #[cold]
    pub(crate) fn expected_at_line(line: u64, expected: impl Display, found: impl Display) -> Self {
        Self::at_line(line, mismatch(expected, found))
    }

    #[cold]
    pub(crate) fn expected_at_offset(offset: u64, expected: impl Display, found: impl Display) -> Self {
        Self::at_offset(offset, mismatch(expected, found))
    }
}

fn mismatch(expected: impl Display, found: impl Display) -> String {
    format!("expected {expected}, found {found}")
}
