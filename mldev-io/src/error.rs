//! The crate's one error type.

use crate::ElementType;

/// The result of a call that checks its input.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Why a call was refused. A conversion in memory that returns an error has written nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A slice is longer or shorter than the other arguments require.
    #[error("expected {expected} {what}, found {found}")]
    #[non_exhaustive]
    Length {
        /// What was counted, such as "output elements".
        what: &'static str,
        /// The count that the other arguments require.
        expected: usize,
        /// The count that was given.
        found: usize,
    },
    /// A byte buffer ends in the middle of an element.
    #[error("{bytes} bytes are not a whole number of {element} elements")]
    #[non_exhaustive]
    PartialElement {
        /// The buffer's length.
        bytes: usize,
        /// The buffer's type.
        element: ElementType,
    },
    /// A scale or multiplier is zero, infinite or NaN.
    #[error("{} is {found}, expected a finite number other than zero", WhichScale(*.index))]
    #[non_exhaustive]
    Scale {
        /// Its place among the tensor's scales, if there are several.
        index: Option<usize>,
        /// Its value.
        found: f32,
    },
    /// A zero point is not a code of the integer type, or is not 0 for a float type.
    #[error("zero point {found} does not suit {element}, expected {}", ZeroPoints(*.element))]
    #[non_exhaustive]
    ZeroPoint {
        /// Its value.
        found: i128,
        /// The type of the codes.
        element: ElementType,
    },
    /// The shape has no such axis.
    #[error("a tensor of rank {rank} has no axis {axis}")]
    #[non_exhaustive]
    Axis {
        /// The axis as it was given.
        axis: isize,
        /// The number of dimensions.
        rank: usize,
    },
    /// A block or row has no elements.
    #[error("the block size is 0, expected at least 1")]
    EmptyBlock,
    /// A shape has more elements than `usize` counts.
    #[error("the shape has more elements than this machine can address")]
    ShapeOverflow,
    /// A window reaches past the end of its tensor.
    #[error("{len} elements from element {start} reach past the end of a tensor of {total}")]
    #[non_exhaustive]
    Window {
        /// The window's first element.
        start: usize,
        /// The window's length.
        len: usize,
        /// The tensor's length.
        total: usize,
    },
    /// The element type cannot play this part.
    #[error("found type {found}, expected {expected}")]
    #[non_exhaustive]
    ElementType {
        /// The type that was given.
        found: ElementType,
        /// The types that would do.
        expected: &'static str,
    },
    /// The text names no element type.
    #[error("unknown element type, expected one of {}", TypeNames)]
    UnknownElementType,
    /// The text names no back end that this CPU and this build can run.
    #[error("no such back end on this machine, expected one of {}", BackendNames)]
    UnavailableBackend,
    /// The text names no layout.
    #[error("unknown layout, expected one of {}", LayoutNames)]
    UnknownLayout,
    /// A `dla_hwc4` tensor has a number of channels that the layout cannot hold.
    #[error("found {found} channels, expected 1, 3 or 4")]
    #[non_exhaustive]
    Channels {
        /// The number of channels.
        found: usize,
    },
    /// A binary file is damaged, or is past a limit.
    #[cfg(feature = "std")]
    #[error("byte {offset}: {problem}")]
    #[non_exhaustive]
    Damaged {
        /// Where, counted from 0.
        offset: u64,
        /// What was found and what was expected.
        problem: String,
    },
    /// A text file is damaged, or describes something unknown.
    #[cfg(feature = "std")]
    #[error("line {line}: {problem}")]
    #[non_exhaustive]
    Line {
        /// Where, counted from 1.
        line: u64,
        /// What was found and what was expected.
        problem: String,
    },
    /// A tensor of a file cannot be read or converted as asked.
    #[cfg(feature = "std")]
    #[error("tensor `{name}`: {problem}")]
    #[non_exhaustive]
    Tensor {
        /// Its name.
        name: String,
        /// What was found and what was expected.
        problem: String,
    },
    /// Reading or writing failed.
    #[cfg(feature = "std")]
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn check_length(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }
}

struct WhichScale(Option<usize>);

impl core::fmt::Display for WhichScale {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self.0 {
            Some(index) => write!(f, "scale {index}"),
            None => f.write_str("the scale"),
        }
    }
}

struct ZeroPoints(ElementType);

impl core::fmt::Display for ZeroPoints {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self.0.integer_range() {
            Some((min, max)) => write!(f, "{min} to {max}"),
            None => f.write_str("0"),
        }
    }
}

struct TypeNames;

impl core::fmt::Display for TypeNames {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write_list(f, ElementType::ALL.iter().map(|element| element.name()))
    }
}

struct LayoutNames;

impl core::fmt::Display for LayoutNames {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write_list(f, crate::layout::Layout::ALL.iter().map(|layout| layout.name()))
    }
}

struct BackendNames;

impl core::fmt::Display for BackendNames {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write_list(f, crate::Backend::available().map(crate::Backend::name))
    }
}

fn write_list(
    f: &mut core::fmt::Formatter<'_>,
    names: impl Iterator<Item = &'static str>,
) -> core::fmt::Result {
    names.enumerate().try_for_each(|(i, name)| write!(f, "{}{name}", if i == 0 { "" } else { ", " }))
}
