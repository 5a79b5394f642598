//! The crate's one error type.

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. Readers also return these as warnings, for the parts that they skipped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is not in the tables. An unknown target is never guessed.
    #[error("unknown target {name:?}{}", did_you_mean(suggestions))]
    #[non_exhaustive]
    UnknownTarget {
        /// The name as it was given.
        name: String,
        /// Known names that are close to it, the closest first.
        suggestions: Vec<String>,
    },
    /// The target exists, but its design is not modelled.
    #[error("{name} is not modelled: its register file and LDS differ from those of every earlier target")]
    #[non_exhaustive]
    UnsupportedTarget {
        /// The target's name.
        name: String,
    },
    /// A described device is impossible.
    #[error("the device's {field} is {found}, expected {expected}")]
    #[non_exhaustive]
    InvalidDevice {
        /// The field of [`Hardware`](crate::Hardware).
        field: &'static str,
        /// Its value.
        found: u64,
        /// What it may be.
        expected: &'static str,
    },
    /// A binary is damaged, or past a limit.
    #[error("at byte {offset}: {problem}")]
    #[non_exhaustive]
    Binary {
        /// The offset of the damaged structure, or of the compressed bundle that holds it.
        offset: u64,
        /// What was found and what was expected.
        problem: String,
    },
    /// A text file is damaged, or past a limit.
    #[error("line {line}: {problem}")]
    #[non_exhaustive]
    Text {
        /// The line, counted from 1.
        line: u64,
        /// What was found and what was expected.
        problem: String,
    },
    /// The input is sound, but holds no register counts to work from.
    #[error("{found}; {remedy}")]
    #[non_exhaustive]
    NoKernels {
        /// What the input holds instead.
        found: String,
        /// How to get an input that can be used.
        remedy: &'static str,
    },
    /// The input has no code that the wanted device runs.
    #[error("no code for {wanted}; there is code for {}", found.join(", "))]
    #[non_exhaustive]
    OtherTargets {
        /// The device that was asked for.
        wanted: String,
        /// The targets that the input has.
        found: Vec<String>,
    },
    /// A warning: remarks come from a build for several targets, and do not say which is which.
    #[error(
        "the remarks are for several targets and name none, so all that {target} could run are shown as its own; \
         build for one target, or give the binary"
    )]
    #[non_exhaustive]
    Ambiguous {
        /// The device that the remarks were read for.
        target: String,
    },
    /// A side file describes another kernel than the one beside it.
    #[error(
        "its {what} is {stated:.80}, but the compiled kernel's is {compiled:.80}; are they from one build?"
    )]
    #[non_exhaustive]
    Mismatch {
        /// What differs.
        what: &'static str,
        /// What the side file says.
        stated: String,
        /// What the kernel has.
        compiled: String,
    },
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn at_offset(offset: u64, problem: impl Into<String>) -> Self {
        Self::Binary { offset, problem: problem.into() }
    }

    pub(crate) fn at_line(line: u64, problem: impl Into<String>) -> Self {
        Self::Text { line, problem: problem.into() }
    }
}

fn did_you_mean(suggestions: &[String]) -> String {
    match suggestions {
        [] => String::new(),
        _ => format!("; did you mean {}?", crate::words::list(suggestions, "or")),
    }
}
