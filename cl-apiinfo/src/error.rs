//! The crate's one error type.

/// Why a trace could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A text file breaks its format or passes a limit.
    #[error("line {line}: expected {expected}, found {found}")]
    #[non_exhaustive]
    Text {
        /// The line, counted from 1.
        line: u64,
        /// What the format calls for there.
        expected: String,
        /// What stands there.
        found: String,
    },
    /// A binary file breaks its format or passes a limit.
    #[error("byte {offset}: expected {expected}, found {found}")]
    #[non_exhaustive]
    Binary {
        /// The place, in bytes from the start.
        offset: u64,
        /// What the format calls for there.
        expected: String,
        /// What stands there.
        found: String,
    },
}

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error at a line of a text file.
    #[cold]
    pub fn at_line(line: u64, expected: impl Into<String>, found: impl Into<String>) -> Self {
        Self::Text { line, expected: expected.into(), found: found.into() }
    }

    /// An error at a byte of a binary file.
    #[cold]
    pub fn at_offset(offset: u64, expected: impl Into<String>, found: impl Into<String>) -> Self {
        Self::Binary { offset, expected: expected.into(), found: found.into() }
    }
}
