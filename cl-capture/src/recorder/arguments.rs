//! Reads what a finished call's arguments point to.

use std::ffi::CStr;
use std::{ptr, slice};

use super::driver::{SUCCESS, Subject};
use super::process::Log;
use crate::format::call::{ARGUMENT_BITS, ARGUMENTS_SHIFT, LIST, NUMBER, TEXT};
use crate::function::{Function, Param};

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

impl Finished<'_> {
    #[inline]
    pub fn succeeded(&self) -> bool {
        self.status.is_none_or(|status| status == SUCCESS)
    }

    #[inline]
    pub fn argument(&self, param: Param) -> Option<usize> {
        self.function.position(param).map(|index| self.arguments[index])
    }

    /// How many values the pointer at `index` leads to, if they are worth keeping.
    #[inline]
    fn list_length(&self, index: usize, param: Param) -> Option<usize> {
        let before = || self.arguments[index - 1];
        Some(match (param, self.function) {
            (Param::Handles, Function::GetPlatformIDs | Function::GetDeviceIDs) => return None,
            (Param::Handles | Param::WaitList, _) => before(),
            (Param::Sizes, Function::EnqueueNDRangeKernel) => self.arguments[2].min(3),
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
    pub unsafe fn append_arguments(&self, log: &mut Log) -> u64 {
        let readable =
            self.succeeded() || self.status.is_some_and(|status| FAILURES_OF_CONTENT.contains(&status));
        let mut shape = 0;
        for (index, (&param, &value)) in self.function.params().iter().zip(self.arguments).enumerate() {
            let followed = match (param, self.status) {
                _ if value == 0 => None,
                (Param::StatusOut, Some(status)) => {
                    Some(append_list(log, [i64::from(status).cast_unsigned()]))
                }
                // SAFETY: the driver has read or written the same memory.
                _ if readable => unsafe { self.follow(index, param, log) },
                _ => None,
            };
            let form = followed.unwrap_or_else(|| {
                log.words.push(value as u64);
                NUMBER
            });
            shape |= form << (ARGUMENTS_SHIFT + ARGUMENT_BITS * index as u32);
        }
        shape
    }

    #[inline(always)]
    unsafe fn follow(&self, index: usize, param: Param, log: &mut Log) -> Option<u64> {
        let address = self.arguments[index];
        // SAFETY: each pointer is read as what the table says it is, to the length that OpenCL gives it.
        unsafe {
            if param == Param::Text {
                let text = CStr::from_ptr(ptr::with_exposed_provenance(address)).to_bytes();
                return (text.len() <= LONGEST_VALUE).then(|| {
                    log.words.push(text.len() as u64);
                    log.bytes.extend(text);
                    TEXT
                });
            }
            if param == Param::QueueProperties {
                return Some(append_list(log, properties(address).iter().copied()));
            }
            let length = self.list_length(index, param).filter(|&length| length <= LONGEST_VALUE)?;
            let as_given = |(at, value)| {
                let was_replaced =
                    param == Param::WaitList && address + at * size_of::<u64>() == self.replaced.0;
                if was_replaced { self.replaced.1 } else { value }
            };
            Some(append_list(log, words(address, length).enumerate().map(as_given)))
        }
    }

    /// The bytes that a successful command moves, maps or fills.
    ///
    /// # Safety
    /// As for [`append_arguments`](Self::append_arguments).
    pub unsafe fn bytes(&self) -> Option<u64> {
        use Function as F;
        const ELEMENT_SIZE: u32 = 0x1111;
        let size = |index: usize| Some(self.arguments[index] as u64);
        // SAFETY: a region has three sizes.
        let region = |index: usize| unsafe { words(self.arguments[index], 3) }.try_fold(1, u64::checked_mul);
        let pixels = |image: usize, index: usize| {
            // SAFETY: the command that was just enqueued keeps its image.
            let image = unsafe { Subject::new(F::GetImageInfo, self.arguments[image]) };
            region(index)?.checked_mul(image.word(ELEMENT_SIZE)?)
        };
        match self.function {
            F::EnqueueReadBuffer | F::EnqueueWriteBuffer => size(4),
            F::EnqueueSVMMemcpy | F::EnqueueSVMMemFill | F::EnqueueSVMMap => size(4),
            F::EnqueueCopyBuffer | F::EnqueueMapBuffer | F::EnqueueFillBuffer => size(5),
            F::EnqueueReadBufferRect | F::EnqueueWriteBufferRect | F::EnqueueCopyBufferRect => region(5),
            F::EnqueueReadImage | F::EnqueueWriteImage => pixels(1, 4),
            F::EnqueueFillImage | F::EnqueueCopyImageToBuffer => pixels(1, 4),
            F::EnqueueCopyImage | F::EnqueueMapImage => pixels(1, 5),
            F::EnqueueCopyBufferToImage => pixels(2, 5),
            _ => None,
        }
    }
}

#[inline]
fn append_list(log: &mut Log, values: impl IntoIterator<Item = u64>) -> u64 {
    let at = log.words.len();
    log.words.push(0);
    log.words.extend(values);
    log.words[at] = (log.words.len() - at - 1) as u64;
    LIST
}
