//! The recorder's own questions to the driver. They are not recorded.

use std::{mem, ptr};

use super::entries::entry;
use super::loader;
use crate::function::Function;

pub const SUCCESS: i32 = 0;
pub const PROFILING_INFO_NOT_AVAILABLE: i32 = -7;
pub const INVALID_VALUE: i32 = -30;
pub const INVALID_OPERATION: i32 = -59;
/// An event's status.
pub const COMPLETE: i32 = 0;

/// An object, and the function that answers questions about it.
#[derive(Clone, Copy)]
pub struct Subject {
    function: Function,
    object: usize,
    device: Option<usize>,
}

impl Subject {
    /// # Safety
    /// `function` is a `clGet…Info` that takes one object, and `object` stays valid while this is used.
    pub unsafe fn new(function: Function, object: usize) -> Self {
        Self { function, object, device: None }
    }

    /// # Safety
    /// Both handles stay valid while this is used.
    pub unsafe fn kernel_on(kernel: usize, device: usize) -> Self {
        Self { function: Function::GetKernelWorkGroupInfo, object: kernel, device: Some(device) }
    }

    /// Fills `value`, or only asks for the size if it is empty.
    fn ask<T: Copy>(self, name: u32, value: &mut [T]) -> Option<usize> {
        type Query = unsafe extern "C" fn(usize, u32, usize, *mut u8, *mut usize) -> i32;
        type DeviceQuery = unsafe extern "C" fn(usize, usize, u32, usize, *mut u8, *mut usize) -> i32;
        let address = loader::next(entry(self.function))?.address;
        let (room, mut size) = (size_of_val(value), 0);
        let value = if room == 0 { ptr::null_mut() } else { value.as_mut_ptr().cast() };
        // SAFETY: the constructors vouch for the signature and the handles, and `value` has `room` bytes.
        let status = unsafe {
            match self.device {
                None => mem::transmute::<usize, Query>(address)(self.object, name, room, value, &mut size),
                Some(device) => mem::transmute::<usize, DeviceQuery>(address)(
                    self.object,
                    device,
                    name,
                    room,
                    value,
                    &mut size,
                ),
            }
        };
        (status == SUCCESS).then_some(size)
    }

    /// A value of 64 bits.
    pub fn word(self, name: u32) -> Option<u64> {
        let mut value = [0];
        self.ask(name, &mut value).map(|_| value[0])
    }

    /// A value of 32 bits.
    pub fn number(self, name: u32) -> Option<u32> {
        let mut value = [0];
        self.ask(name, &mut value).map(|_| value[0])
    }

    pub fn handle(self, name: u32) -> Option<usize> {
        self.word(name).map(|handle| handle as usize)
    }

    pub fn list<T: Copy + Default>(self, name: u32) -> Option<Vec<T>> {
        let mut values = vec![T::default(); self.ask::<T>(name, &mut [])? / size_of::<T>()];
        self.ask(name, &mut values).map(|_| values)
    }

    /// Empty if the driver does not answer.
    pub fn text(self, name: u32) -> Vec<u8> {
        self.list(name).unwrap_or_default().into_iter().take_while(|&byte| byte != 0).collect()
    }

    /// A program's binary for one of its devices. The driver hands over those of all at once, so none may be
    /// larger than `limit`.
    pub fn binary_for(self, device: usize, limit: usize) -> Option<Vec<u8>> {
        const DEVICES: u32 = 0x1163;
        const BINARY_SIZES: u32 = 0x1165;
        const BINARIES: u32 = 0x1166;
        let index = self.list::<usize>(DEVICES)?.iter().position(|&found| found == device)?;
        let sizes = self.list(BINARY_SIZES).filter(|sizes| sizes.iter().all(|&size| size <= limit))?;
        let mut binaries: Vec<Vec<u8>> = sizes.into_iter().map(|size| vec![0; size]).collect();
        let mut places: Vec<*mut u8> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        self.ask(BINARIES, &mut places)?;
        binaries.into_iter().nth(index)
    }
}

/// An event to which the recorder holds a reference.
pub struct Event(usize);

impl Event {
    /// # Safety
    /// The caller hands over a reference to this event.
    pub unsafe fn adopt(event: usize) -> Self {
        Self(event)
    }

    /// # Safety
    /// `event` is valid.
    pub unsafe fn retain(event: usize) -> Option<Self> {
        // SAFETY: see above.
        unsafe { count(Function::RetainEvent, event) }.then_some(Self(event))
    }

    pub fn release(self) {
        // SAFETY: we hold a reference.
        unsafe { count(Function::ReleaseEvent, self.0) };
    }

    /// Queued, submitted, started and ended, once the command is complete.
    pub fn times(&self) -> Option<[u64; 4]> {
        const QUEUED: u32 = 0x1280;
        // SAFETY: we hold a reference.
        let event = unsafe { Subject::new(Function::GetEventProfilingInfo, self.0) };
        Some([event.word(QUEUED)?, event.word(QUEUED + 1)?, event.word(QUEUED + 2)?, event.word(QUEUED + 3)?])
    }

    pub fn status(&self) -> i32 {
        const EXECUTION_STATUS: u32 = 0x11D3;
        // SAFETY: we hold a reference.
        let event = unsafe { Subject::new(Function::GetEventInfo, self.0) };
        event.number(EXECUTION_STATUS).map_or(INVALID_OPERATION, u32::cast_signed)
    }
}

/// Runs `work` on a queue that lives only so long. `None` if the driver makes none.
///
/// # Safety
/// The handles are valid, and `properties` is empty or a list that ends in zero.
pub unsafe fn with_queue<T>(
    context: usize,
    device: usize,
    properties: &[u64],
    work: impl FnOnce(usize) -> T,
) -> Option<T> {
    type Create = unsafe extern "C" fn(usize, usize, *const u64, *mut i32) -> usize;
    let create = loader::next(entry(Function::CreateCommandQueueWithProperties))?.address;
    let properties = if properties.is_empty() { ptr::null() } else { properties.as_ptr() };
    // SAFETY: see above.
    unsafe {
        let queue = mem::transmute::<usize, Create>(create)(context, device, properties, ptr::null_mut());
        let result = (queue != 0).then(|| work(queue))?;
        count(Function::ReleaseCommandQueue, queue);
        Some(result)
    }
}

/// # Safety
/// `function` retains or releases objects like `object`, which is valid.
unsafe fn count(function: Function, object: usize) -> bool {
    type Count = unsafe extern "C" fn(usize) -> i32;
    // SAFETY: see above.
    let call = |address| unsafe { mem::transmute::<usize, Count>(address)(object) };
    loader::next(entry(function)).is_some_and(|next| call(next.address) == SUCCESS)
}
