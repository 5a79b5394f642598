//! A call's arguments, as typed values in the order of the C prototype.

use std::ops::Range;

use serde::{Serialize, Serializer};

use crate::Handle;

/// One argument of a call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// Not recorded.
    Unknown,
    /// An integer, boolean, enumerator, bit field, handle or pointer. A null pointer is 0, and a
    /// negative number is sign-extended.
    Number(u64),
    /// What a pointer led to: an array, a property list, or one value such as the new event.
    /// `clSetKernelArg`'s value is a list of one when it has the size of a handle.
    List(&'a [u64]),
    /// A string.
    Text(&'a str),
    /// A value with no number that this crate knows, as the trace spelled it.
    Symbol(&'a str),
}

impl<'a> Argument<'a> {
    /// The value, if it is a number.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Number(value) => Some(value),
            _ => None,
        }
    }

    /// The value as a handle, if it is a number other than null.
    pub fn handle(self) -> Option<Handle> {
        self.number().and_then(Handle::non_null)
    }

    /// The values behind the pointer: none for a null pointer, `None` if they are not known.
    pub fn list(self) -> Option<&'a [u64]> {
        match self {
            Self::List(values) => Some(values),
            Self::Number(0) => Some(&[]),
            _ => None,
        }
    }

    /// The value, if it is a string.
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// The arguments of one call. A reader that [`clear`](Self::clear)s and refills one list allocates
/// nothing per call.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub(crate) slots: Vec<Slot>,
    pub(crate) numbers: Vec<u64>,
    pub(crate) text: String,
    /// The length of the start of `text` that is the whole list as a trace spelled it, if it is.
    pub(crate) spelled: Option<usize>,
}

/// An argument whose contents lie in the list's shared buffers.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Unknown,
    Number(u64),
    List(Range<usize>),
    Text(Range<usize>),
    Symbol(Range<usize>),
}

impl Arguments {
    /// An empty list.
    pub const fn new() -> Self {
        Self { slots: Vec::new(), numbers: Vec::new(), text: String::new(), spelled: None }
    }

    /// Empties the list and keeps its memory.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.numbers.clear();
        self.text.clear();
        self.spelled = None;
    }

    /// Appends an argument.
    #[inline]
    pub fn push(&mut self, argument: Argument<'_>) {
        let slot = match argument {
            Argument::Unknown => Slot::Unknown,
            Argument::Number(value) => Slot::Number(value),
            Argument::List(values) => return self.push_list(values.iter().copied()),
            Argument::Text(text) => Slot::Text(self.store(text)),
            Argument::Symbol(text) => Slot::Symbol(self.store(text)),
        };
        self.spelled = None;
        self.slots.push(slot);
    }

    /// Appends an [`Argument::List`] of these values.
    pub fn push_list(&mut self, values: impl IntoIterator<Item = u64>) {
        let start = self.numbers.len();
        self.numbers.extend(values);
        self.spelled = None;
        self.slots.push(Slot::List(start..self.numbers.len()));
    }

    fn store(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    /// The argument at `index`, which is [`Argument::Unknown`] past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Argument<'_> {
        match self.slots.get(index) {
            None | Some(Slot::Unknown) => Argument::Unknown,
            Some(Slot::Number(value)) => Argument::Number(*value),
            Some(Slot::List(range)) => Argument::List(&self.numbers[range.clone()]),
            Some(Slot::Text(range)) => Argument::Text(&self.text[range.clone()]),
            Some(Slot::Symbol(range)) => Argument::Symbol(&self.text[range.clone()]),
        }
    }

    /// The arguments in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Argument<'_>> {
        (0..self.slots.len()).map(|index| self.get(index))
    }

    pub(crate) fn as_spelled(&self) -> Option<&str> {
        self.spelled.map(|length| &self.text[..length])
    }
}

impl<'a> FromIterator<Argument<'a>> for Arguments {
    fn from_iter<I: IntoIterator<Item = Argument<'a>>>(arguments: I) -> Self {
        let mut list = Self::new();
        arguments.into_iter().for_each(|argument| list.push(argument));
        list
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
