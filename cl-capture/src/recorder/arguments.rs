//! Reads what a finished call's arguments point to.

use std::ffi::CStr;
use std::ops::Range;
use std::{ptr, slice};

use super::driver::{SUCCESS, Subject, read};
use crate::format::call::{ARGUMENT_BITS, ARGUMENTS_SHIFT, LIST, NUMBER, TEXT};
use crate::function::{CLAPIType, Function, Param};

/// A longer list or text is stored as its address.
const LONGEST_VALUE: usize = 1 << 20;

/// Failures that a driver finds by reading the arguments, which are then what one wants to see. After any
/// other failure a pointer may lead nowhere.
const FAILURES_OF_CONTENT: [i32; 8] = [
    -11, // CL_BUILD_PROGRAM_FAILURE
    -14, // CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    -15, // CL_COMPILE_PROGRAM_FAILURE
    -43, // CL_INVALID_BUILD_OPTIONS
    -46, // CL_INVALID_KERNEL_NAME
    -54, // CL_INVALID_WORK_GROUP_SIZE
    -55, // CL_INVALID_WORK_ITEM_SIZE
    -63, // CL_INVALID_GLOBAL_WORK_SIZE
];

/// # Safety
/// `address` leads to `count` values of 64 bits.
#[inline]
pub unsafe fn words(address: usize, count: usize) -> impl Iterator<Item = u64> {
    // SAFETY: see above.
    (0..count)
        .map(move |index| unsafe { ptr::with_exposed_provenance::<u64>(address).add(index).read_unaligned() })
}

/// A list of keys and values, with the zero that ends it. Empty for a null pointer.
///
/// # Safety
/// `address` is null or leads to such a list.
pub unsafe fn properties<'a>(address: usize) -> &'a [u64] {
    if address == 0 {
        return &[];
    }
    let (start, mut length) = (ptr::with_exposed_provenance::<u64>(address), 0);
    // SAFETY: see above.
    unsafe {
        while *start.add(length) != 0 {
            length += 2;
        }
        slice::from_raw_parts(start, length + 1)
    }
}

/// Failures that a driver finds in a launch after it has accepted the queue, the kernel and the sizes'
/// addresses.
const FAILURES_OF_LAUNCH: [i32; 7] = [
    -4,  // CL_MEM_OBJECT_ALLOCATION_FAILURE
    -5,  // CL_OUT_OF_RESOURCES
    -52, // CL_INVALID_KERNEL_ARGS
    -54, // CL_INVALID_WORK_GROUP_SIZE
    -55, // CL_INVALID_WORK_ITEM_SIZE
    -56, // CL_INVALID_GLOBAL_OFFSET
    -63, // CL_INVALID_GLOBAL_WORK_SIZE
];

/// Room to put a record together in.
#[derive(Default)]
pub struct Record {
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Record {
    /// Appends the words if there are any, and then returns `flag`.
    #[inline(always)]
    pub fn push_part<const N: usize>(&mut self, flag: u64, words: Option<[u64; N]>) -> u64 {
        words.map_or(0, |words| {
            self.words.extend(words);
            flag
        })
    }

    pub fn push_text(&mut self, text: &[u8]) {
        self.words.push(text.len() as u64);
        self.bytes.extend(text);
    }
}

#[inline]
fn leads_to_values(param: Param) -> bool {
    use Param as P;
    matches!(
        param,
        P::Text
            | P::Sizes
            | P::Handles
            | P::Created
            | P::WaitList
            | P::QueueProperties
            | P::ArgValue
            | P::EventOut
            | P::StatusOut
    )
}

/// Where a command that moves, maps or fills bytes has their number, if one argument gives it.
pub fn size_position(function: Function) -> Option<usize> {
    use Function as F;
    match function {
        F::EnqueueMemsetINTEL => Some(3),
        F::EnqueueReadBuffer | F::EnqueueWriteBuffer => Some(4),
        F::EnqueueSVMMemcpy | F::EnqueueSVMMemFill | F::EnqueueSVMMap => Some(4),
        F::EnqueueMemcpyINTEL | F::EnqueueMemFillINTEL => Some(4),
        F::EnqueueCopyBuffer | F::EnqueueMapBuffer | F::EnqueueFillBuffer => Some(5),
        _ => None,
    }
}

/// # Safety
/// `image` is valid.
unsafe fn pixel_bytes(image: usize) -> Option<u64> {
    const ELEMENT_SIZE: u32 = 0x1111;
    // SAFETY: see above.
    unsafe { Subject::new(Function::GetImageInfo, image) }.word(ELEMENT_SIZE)
}

/// A call that has returned.
pub struct Finished<'a> {
    pub function: Function,
    /// As the program gave them.
    pub arguments: &'a [usize],
    pub status: Option<i32>,
    /// How many objects the call put into its array.
    pub created: usize,
    /// The address of the new event, and what it held before: programs chain commands through one variable.
    pub replaced: (usize, u64),
}

impl<'a> Finished<'a> {
    /// A call that gave the program nothing but its status.
    #[inline]
    pub fn with_status(function: Function, arguments: &'a [usize], status: i32) -> Self {
        Self { function, arguments, status: Some(status), created: 0, replaced: (0, 0) }
    }

    #[inline]
    pub fn succeeded(&self) -> bool {
        self.status.is_none_or(|status| status == SUCCESS)
    }

    #[inline]
    pub fn argument(&self, param: Param) -> Option<usize> {
        self.function.position(param).map(|index| self.arguments[index])
    }

    /// Whether this is a launch that failed, with a queue and a kernel that are valid.
    #[inline]
    pub fn is_refused_launch(&self) -> bool {
        self.function.class() == CLAPIType::Kernel
            && self.status.is_some_and(|status| FAILURES_OF_LAUNCH.contains(&status))
    }

    /// How many values the pointer at `index` leads to, if they are worth keeping.
    #[inline(always)]
    fn list_length(&self, index: usize, param: Param) -> Option<usize> {
        let before = || self.arguments[index - 1];
        Some(match (param, self.function) {
            (Param::Handles, Function::GetPlatformIDs | Function::GetDeviceIDs) => return None,
            (Param::Handles | Param::WaitList, _) => before(),
            (Param::Sizes, Function::EnqueueNDRangeKernel) => self.arguments[2].min(3),
            (Param::Sizes, Function::CommandNDRangeKernelKHR) => self.arguments[4].min(3),
            (Param::Sizes, _) => 3,
            (Param::Created, _) => self.created,
            (Param::ArgValue, _) if before() == size_of::<usize>() => 1,
            (Param::EventOut, _) if self.succeeded() => 1,
            _ => return None,
        })
    }

    /// Appends the arguments, and returns their part of the record's shape.
    ///
    /// # Safety
    /// The arguments were valid for the function, and the program has not run since.
    #[inline(always)]
    pub unsafe fn append_arguments(&self, record: &mut Record) -> u64 {
        let readable =
            self.succeeded() || self.status.is_some_and(|status| FAILURES_OF_CONTENT.contains(&status));
        let mut shape = 0;
        for (index, (&param, &value)) in self.function.params().iter().zip(self.arguments).enumerate() {
            let followed = match (param, self.status) {
                _ if value == 0 || !leads_to_values(param) => None,
                (Param::StatusOut, Some(status)) => {
                    Some(append_list(record, [i64::from(status).cast_unsigned()]))
                }
                // SAFETY: the driver has read or written the same memory.
                _ if readable || param == Param::Sizes && self.is_refused_launch() => unsafe {
                    self.follow(index, param, record)
                },
                _ => None,
            };
            let form = followed.unwrap_or_else(|| {
                record.words.push(value as u64);
                NUMBER
            });
            shape |= form << (ARGUMENTS_SHIFT + ARGUMENT_BITS * index as u32);
        }
        shape
    }

    #[inline(always)]
    unsafe fn follow(&self, index: usize, param: Param, record: &mut Record) -> Option<u64> {
        let address = self.arguments[index];
        // SAFETY: each pointer is read as what the table says it is, to the length that OpenCL gives it.
        unsafe {
            if param == Param::Text {
                let text = CStr::from_ptr(ptr::with_exposed_provenance(address)).to_bytes();
                return (text.len() <= LONGEST_VALUE).then(|| {
                    record.push_text(text);
                    TEXT
                });
            }
            if param == Param::QueueProperties {
                return Some(append_list(record, properties(address).iter().copied()));
            }
            let length = self.list_length(index, param).filter(|&length| length <= LONGEST_VALUE)?;
            let as_given = |(at, value)| {
                let was_replaced =
                    param == Param::WaitList && address + at * size_of::<u64>() == self.replaced.0;
                if was_replaced { self.replaced.1 } else { value }
            };
            Some(append_list(record, words(address, length).enumerate().map(as_given)))
        }
    }

    /// The bytes that a successful command moves, maps or fills.
    ///
    /// # Safety
    /// As for [`append_arguments`](Self::append_arguments).
    pub unsafe fn bytes(&self) -> Option<u64> {
        use Function as F;
        // SAFETY: a region has three sizes.
        let region = |index: usize| unsafe { words(self.arguments[index], 3) }.try_fold(1, u64::checked_mul);
        // SAFETY: the command that was just enqueued keeps its image.
        let pixels =
            |image: usize, index| region(index)?.checked_mul(unsafe { pixel_bytes(self.arguments[image]) }?);
        match self.function {
            F::EnqueueReadBufferRect | F::EnqueueWriteBufferRect | F::EnqueueCopyBufferRect => region(5),
            F::EnqueueReadImage | F::EnqueueWriteImage => pixels(1, 4),
            F::EnqueueFillImage | F::EnqueueCopyImageToBuffer => pixels(1, 4),
            F::EnqueueCopyImage | F::EnqueueMapImage => pixels(1, 5),
            F::EnqueueCopyBufferToImage => pixels(2, 5),
            function => size_position(function).map(|index| self.arguments[index] as u64),
        }
    }

    /// The host's memory that a successful write or copy reads, from its first byte to its last.
    ///
    /// # Safety
    /// As for [`append_arguments`](Self::append_arguments).
    pub unsafe fn source(&self) -> Option<Range<usize>> {
        // SAFETY: an origin and a region each have three sizes.
        let sizes = |address: usize| unsafe { read::<[usize; 3]>(address) };
        let (start, length) = match (self.function, self.arguments) {
            (Function::EnqueueWriteBuffer, &[_, _, _, _, size, source, ..]) => (source, size),
            (Function::EnqueueSVMMemcpy | Function::EnqueueMemcpyINTEL, &[_, _, _, source, size, ..]) => {
                (source, size)
            }
            (
                Function::EnqueueWriteBufferRect,
                &[_, _, _, _, origin, region, _, _, row, slice, source, ..],
            ) => {
                let (offset, length) = span(sizes(origin), sizes(region), row, slice)?;
                (source.checked_add(offset)?, length)
            }
            (Function::EnqueueWriteImage, &[_, image, _, _, region, row, slice, source, ..]) => {
                let [width, height, depth] = sizes(region);
                // SAFETY: the write has just used this image.
                let width = width.checked_mul(unsafe { pixel_bytes(image) }? as usize)?;
                // In an array of one-dimensional images, the second extent counts slices.
                let is_array = depth == 1 && slice != 0;
                let row = if is_array { slice } else { row };
                (source, span([0; 3], [width, height, depth], row, slice)?.1)
            }
            _ => return None,
        };
        Some(start..start.checked_add(length)?)
    }
}

/// The offset and length of a box of bytes. A pitch of 0 means that nothing lies between rows or slices.
fn span(origin: [usize; 3], region: [usize; 3], row: usize, slice: usize) -> Option<(usize, usize)> {
    let row = if row == 0 { region[0] } else { row };
    let slice = if slice == 0 { region[1].checked_mul(row)? } else { slice };
    let offset =
        |[x, y, z]: [usize; 3]| x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?);
    Some((offset(origin)?, offset([region[0], region[1].checked_sub(1)?, region[2].checked_sub(1)?])?))
}

#[inline]
fn append_list(record: &mut Record, values: impl IntoIterator<Item = u64>) -> u64 {
    let at = record.words.len();
    record.words.push(0);
    record.words.extend(values);
    record.words[at] = (record.words.len() - at - 1) as u64;
    LIST
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_spans_from_its_first_byte_to_its_last() {
        assert_eq!(span([0; 3], [4, 3, 2], 0, 0), Some((0, 24)));
        assert_eq!(span([1, 2, 3], [4, 3, 2], 10, 100), Some((321, 124)));
        assert_eq!(span([0; 3], [4, 0, 1], 0, 0), None);
    }
}
