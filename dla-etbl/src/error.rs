/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A line of a text file cannot be used.
    #[error("line {line}: {message}")]
    #[non_exhaustive]
    Text {
        /// The line, counted from 1.
        line: u64,
        /// What was found and what was expected.
        message: String,
    },
    /// A place in a binary input cannot be used.
    #[error("byte {offset}: {message}")]
    #[non_exhaustive]
    Binary {
        /// The offset from the start of the input.
        offset: u64,
        /// What was found and what was expected.
        message: String,
    },
    /// The input as a whole, or an argument, cannot be used.
    #[error("{message}")]
    #[non_exhaustive]
    Invalid {
        /// What was found and what was expected.
        message: String,
    },
    /// An entry of an export table, or another function of cuDLA, did not succeed.
    #[error("{function} returned {status}{}", cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default())]
    #[non_exhaustive]
    Status {
        /// The function's name in C.
        function: &'static str,
        /// What it returned.
        status: crate::sys::cudlaStatus,
        /// Why, if the table is this crate's.
        cause: Option<String>,
    },
    /// A version of the export table that this crate does not have.
    #[error("there is no export table of version {asked}; expected 1 to {newest}")]
    #[non_exhaustive]
    Version {
        /// The version that was asked for.
        asked: u32,
        /// The newest version that there is.
        newest: u32,
    },
}

impl Error {
    /// An error at a byte offset, for translators that find a buffer damaged.
    pub fn at_offset(offset: u64, message: impl Into<String>) -> Self {
        Self::Binary { offset, message: message.into() }
    }

    /// An error that has no one place.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into() }
    }

    pub(crate) fn at_line(line: u64, message: impl Into<String>) -> Self {
        Self::Text { line, message: message.into() }
    }

    /// Gives its line to an error that has no place yet.
    pub(crate) fn on_line(self, line: u64) -> Self {
        match self {
            Self::Invalid { message } => Self::Text { line, message },
            placed => placed,
        }
    }
}

/// Quotes the user's text for a message: escaped, and cut so that the message stays readable.
pub(crate) fn quoted(text: &str) -> String {
    // Names of one DLA section differ only at their ends, so the middle goes.
    match (text.char_indices().nth(32), text.char_indices().nth_back(31)) {
        (Some((head, _)), Some((tail, _))) if head + 3 < tail => {
            format!("{:?}", format!("{}…{}", &text[..head], &text[tail..]))
        }
        _ => format!("{text:?}"),
    }
}
