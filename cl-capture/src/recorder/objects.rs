//! Describes devices, queues, kernels and binaries once each, so that a command need only give their numbers.
//!
//! A description belongs to an object's lifetime: it is dropped when a creation returns the same handle.
//! The lock is never held during a call to the driver.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;

use super::driver::{self, KERNEL_NAME, Subject};
use super::maps::WordMap;
use super::profiling::{self, PROFILING, QUEUE_PROPERTIES};
use super::switch::Switch;
use crate::file::Writer;
use crate::format::{note, optional};
use crate::function::Function;
use crate::sys::lock;

const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;
pub const NVIDIA: u32 = 0x10DE;
const DEVICE_VERSION: u32 = 0x102F;
const OUT_OF_ORDER: u64 = 1;
const LARGEST_BINARY: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct Device {
    pub number: u64,
    pub handle: usize,
    pub vendor: u32,
    pub is_cpu: bool,
}

#[derive(Clone, Copy)]
pub struct Queue {
    pub number: u64,
    pub device: Device,
    pub out_of_order: bool,
    pub is_timed: bool,
    /// Present if profiling may be turned off between timed commands.
    pub switch: Option<&'static Switch>,
}

#[derive(Clone, Default)]
struct Kernel {
    /// The size of each `__local` argument, by index.
    local_arguments: BTreeMap<usize, u64>,
    /// The number of the description that holds now, by device.
    described: BTreeMap<u64, u64>,
}

#[derive(Default)]
struct Counts {
    devices: u64,
    contexts: u64,
    queues: u64,
}

fn count(counter: &mut u64) -> u64 {
    *counter += 1;
    *counter
}

pub struct Objects {
    pub notes: Writer<'static>,
    counts: Counts,
    devices: BTreeMap<usize, Device>,
    contexts: BTreeMap<usize, u64>,
    queues: WordMap<usize, Queue>,
    kernels: WordMap<usize, Kernel>,
    /// The queue that each command buffer was made for.
    command_buffers: BTreeMap<usize, usize>,
    unrecorded: BTreeSet<String>,
    /// Each program's binary's number, by device.
    programs: BTreeMap<usize, BTreeMap<u64, u64>>,
    /// Numbers by content, so that a program that makes one kernel again and again has it described once.
    descriptions: BTreeMap<([u64; 9], Vec<u8>), u64>,
    binaries: BTreeMap<(u64, usize), u64>,
}

impl Objects {
    pub fn new(notes: Writer<'static>) -> Self {
        Self {
            notes,
            counts: Counts::default(),
            devices: BTreeMap::new(),
            contexts: BTreeMap::new(),
            queues: WordMap::default(),
            kernels: WordMap::default(),
            command_buffers: BTreeMap::new(),
            unrecorded: BTreeSet::new(),
            programs: BTreeMap::new(),
            descriptions: BTreeMap::new(),
            binaries: BTreeMap::new(),
        }
    }

    pub fn note_exit(&mut self) {
        self.notes.write(0, note::EXIT, &[], &[]);
    }

    pub fn note_unrecorded(&mut self, function: &str) {
        if self.unrecorded.insert(function.to_owned()) {
            self.notes.write(0, note::UNRECORDED, &[], function.as_bytes());
        }
    }

    /// A queue that has been described. The handle may be anything.
    pub fn known_queue(&self, handle: usize) -> Option<Queue> {
        self.queues.get(&handle).copied()
    }

    /// The number of a kernel's description, if it has one that still holds. The handle may be anything.
    pub fn known_kernel(&self, handle: usize, device: Device) -> Option<u64> {
        self.kernels.get(&handle)?.described.get(&device.number).copied()
    }

    pub fn new_command_buffer(&mut self, buffer: usize, queue: usize) {
        self.command_buffers.insert(buffer, queue);
    }

    pub fn queue_of_command_buffer(&self, buffer: usize) -> Option<usize> {
        self.command_buffers.get(&buffer).copied()
    }

    pub fn new_context(&mut self, context: usize) -> u64 {
        let number = count(&mut self.counts.contexts);
        self.contexts.insert(context, number);
        number
    }

    pub fn new_device(&mut self, device: usize) {
        self.devices.remove(&device);
    }

    pub fn new_program(&mut self, program: usize) {
        self.programs.remove(&program);
    }

    /// A clone has the arguments of its `original`.
    pub fn new_kernel(&mut self, kernel: usize, original: Option<usize>) {
        match original.and_then(|original| self.kernels.get(&original).cloned()) {
            Some(state) => self.kernels.insert(kernel, state),
            None => self.kernels.remove(&kernel),
        };
    }

    fn set_local_argument(&mut self, kernel: usize, index: usize, size: u64) {
        let kernel = self.kernels.entry(kernel).or_default();
        if kernel.local_arguments.insert(index, size) != Some(size) {
            kernel.described.clear();
        }
    }
}

/// Notes a successful `clSetKernelArg` with no value.
pub fn set_valueless_argument(objects: &Mutex<Objects>, kernel: usize, index: usize, size: usize) {
    // With the size of a handle this is far more often a null buffer, and few drivers could tell us which.
    let size = if size == size_of::<usize>() { 0 } else { size as u64 };
    lock(objects).set_local_argument(kernel, index, size);
}

/// # Safety
/// `handle` is a valid queue.
#[cold]
pub unsafe fn queue(objects: &Mutex<Objects>, handle: usize) -> Option<Queue> {
    let known = lock(objects).known_queue(handle);
    // SAFETY: see above.
    known.or_else(|| unsafe { new_queue(objects, handle) })
}

/// # Safety
/// `handle` is a valid queue.
pub unsafe fn new_queue(objects: &Mutex<Objects>, handle: usize) -> Option<Queue> {
    const CONTEXT: u32 = 0x1090;
    const DEVICE: u32 = 0x1091;
    // SAFETY: see above.
    let subject = unsafe { Subject::new(Function::GetCommandQueueInfo, handle) };
    let (context, flags) = (subject.handle(CONTEXT)?, subject.word(QUEUE_PROPERTIES)?);
    // SAFETY: a queue keeps its device.
    let device = unsafe { device(objects, subject.handle(DEVICE)?) };
    let has_switch = device.vendor == NVIDIA && profiling::is_hidden_queue(handle);
    let mut objects = lock(objects);
    // A queue's switch passes to the next queue with its handle.
    let old_switch = objects.known_queue(handle).and_then(|old| old.switch).inspect(|old| old.reset());
    let switch = has_switch.then(|| old_switch.unwrap_or_else(|| Box::leak(Box::default())));
    let context_number =
        objects.contexts.get(&context).copied().unwrap_or_else(|| objects.new_context(context));
    let number = count(&mut objects.counts.queues);
    objects.notes.write(
        0,
        note::QUEUE,
        &[number, handle as u64, context_number, context as u64, device.number],
        &[],
    );
    let queue = Queue {
        number,
        device,
        out_of_order: flags & OUT_OF_ORDER != 0,
        is_timed: flags & PROFILING != 0,
        switch,
    };
    objects.queues.insert(handle, queue);
    Some(queue)
}

/// Leaves a queue's profiling on for good, before the program changes the queue's flags itself.
///
/// # Safety
/// The program is passing `handle` to the driver itself.
#[cold]
pub unsafe fn stop_switching(objects: &Mutex<Objects>, handle: usize) {
    let switch = lock(objects).queues.get_mut(&handle).and_then(|queue| queue.switch.take());
    if let Some(switch) = switch {
        // SAFETY: see above.
        unsafe { switch.hold_on(handle) };
    }
}

/// Reads a queue's flags again, after the program has changed them.
///
/// # Safety
/// `handle` is a valid queue.
pub unsafe fn update_queue(objects: &Mutex<Objects>, handle: usize) {
    // SAFETY: see above.
    let flags = unsafe { Subject::new(Function::GetCommandQueueInfo, handle) }.word(QUEUE_PROPERTIES);
    if let Some(flags) = flags
        && let Some(queue) = lock(objects).queues.get_mut(&handle)
    {
        // Commands from before the change may still be running in any order.
        queue.out_of_order |= flags & OUT_OF_ORDER != 0;
        queue.is_timed = flags & PROFILING != 0;
    }
}

unsafe fn device(objects: &Mutex<Objects>, handle: usize) -> Device {
    const TYPE: u32 = 0x1000;
    const VENDOR_ID: u32 = 0x1001;
    const COMPUTE_UNITS: u32 = 0x1002;
    const TYPE_CPU: u64 = 2;
    const LARGEST_GROUP: u32 = 0x1004;
    const LARGEST_EXTENTS: u32 = 0x1005;
    const LARGEST_ALLOCATION: u32 = 0x1010;
    const LOCAL_MEMORY: u32 = 0x1023;
    const UNIFIED_MEMORY: u32 = 0x1035;
    const NAME_VENDOR_VERSION_DRIVER: [u32; 4] = [0x102B, 0x102C, DEVICE_VERSION, 0x102D];
    if let Some(&device) = lock(objects).devices.get(&handle) {
        return device;
    }
    // SAFETY: the caller passes a valid device.
    let subject = unsafe { Subject::new(Function::GetDeviceInfo, handle) };
    let kind = subject.word(TYPE).unwrap_or(0);
    let units = optional(subject.number(COMPUTE_UNITS).map(u64::from));
    let local = optional(subject.word(LOCAL_MEMORY));
    let unified = optional(subject.number(UNIFIED_MEMORY).map(u64::from));
    let texts = NAME_VENDOR_VERSION_DRIVER.map(|name| subject.text(name)).join(&0);
    let vendor = subject.number(VENDOR_ID);
    let address = optional(pci_address(subject));
    let extents = subject.list(LARGEST_EXTENTS).unwrap_or_default();
    let [x, y, z] = [0, 1, 2].map(|dimension| extents.get(dimension).copied());
    let limits =
        [vendor.map(u64::from), subject.word(LARGEST_ALLOCATION), subject.word(LARGEST_GROUP), x, y, z];
    let Objects { devices, counts, notes, .. } = &mut *lock(objects);
    *devices.entry(handle).or_insert_with(|| {
        let number = count(&mut counts.devices);
        let facts = [number, handle as u64, kind, units, local, unified, address];
        notes.write(0, note::DEVICE, &[&facts[..], &limits.map(optional)].concat(), &texts);
        Device { number, handle, vendor: vendor.unwrap_or(0), is_cpu: kind & TYPE_CPU != 0 }
    })
}

/// What tells like devices apart when each process of a run uses its own.
fn pci_address(device: Subject) -> Option<u64> {
    const PCI_BUS_INFO_KHR: u32 = 0x410F;
    const TOPOLOGY_AMD: u32 = 0x4037;
    let [domain, bus, slot, function] = match device.list::<u32>(PCI_BUS_INFO_KHR) {
        Some(parts) => <[u32; 4]>::try_from(parts).ok()?.map(u64::from),
        None => {
            let &[bus, slot, function] = device.list::<u8>(TOPOLOGY_AMD)?.last_chunk()?;
            [0, bus, slot, function].map(u64::from)
        }
    };
    Some(domain << 16 | bus << 8 | slot << 3 | function)
}

/// The number of the description of `handle`, with its present arguments, on `device`.
///
/// # Safety
/// `handle` is a valid kernel, and was just given to `device`.
#[cold]
#[inline(never)]
pub unsafe fn kernel(objects: &Mutex<Objects>, handle: usize, device: Device) -> u64 {
    const SPILL_INTEL: u32 = 0x4109;
    const PROGRAM: u32 = 0x1194;
    const LOCAL_PRIVATE_MULTIPLE_LARGEST: [u32; 4] = [0x11B2, 0x11B4, 0x11B3, 0x11B0];
    let local_arguments = {
        let mut objects = lock(objects);
        let kernel = objects.kernels.entry(handle).or_default();
        if let Some(&number) = kernel.described.get(&device.number) {
            return number;
        }
        kernel.local_arguments.values().fold(0, |sum: u64, &size| sum.saturating_add(size))
    };
    // SAFETY: see above.
    let kernel = unsafe { Subject::new(Function::GetKernelInfo, handle) };
    // SAFETY: see above.
    let on_device = unsafe { Subject::part(Function::GetKernelWorkGroupInfo, handle, device.handle) };
    let [local, private, multiple, largest] =
        LOCAL_PRIVATE_MULTIPLE_LARGEST.map(|name| optional(on_device.word(name)));
    let is_intel = device.vendor == INTEL;
    let spill = optional(is_intel.then(|| on_device.word(SPILL_INTEL)).flatten());
    // SAFETY: see above.
    let width =
        optional((is_intel && !device.is_cpu).then(|| unsafe { sub_group_size(handle, device) }).flatten());
    let program = matches!(device.vendor, AMD | NVIDIA).then(|| kernel.handle(PROGRAM)).flatten();
    // SAFETY: a kernel keeps its program.
    let binary = program.map_or(0, |program| unsafe { binary(objects, program, device) });
    let facts = [device.number, binary, local_arguments, local, private, multiple, largest, spill, width];
    let content = (facts, kernel.text(KERNEL_NAME));

    let Objects { kernels, descriptions, notes, .. } = &mut *lock(objects);
    let fresh = descriptions.len() as u64 + 1;
    let number = *descriptions.entry(content).or_insert_with_key(|(words, name)| {
        notes.write(0, note::KERNEL, &[&[fresh], words.as_slice()].concat(), name);
        fresh
    });
    kernels.entry(handle).or_default().described.insert(device.number, number);
    number
}

/// The work-items of one hardware thread. On Intel's GPUs with fused execution units, the preferred
/// work-group multiple is twice that.
unsafe fn sub_group_size(kernel: usize, device: Device) -> Option<u64> {
    const MAX_SUB_GROUP_SIZE_FOR_NDRANGE: usize = 0x2033;
    const WORD: usize = size_of::<usize>();
    let (group, mut size) = (64usize, 0);
    let (input, output) = ((&raw const group).expose_provenance(), (&raw mut size).expose_provenance());
    let arguments = [kernel, device.handle, MAX_SUB_GROUP_SIZE_FOR_NDRANGE, WORD, input, WORD, output, 0];
    // SAFETY: the caller passes a valid kernel, and both values have the stated size.
    let ask = || unsafe { driver::succeeds(Function::GetKernelSubGroupInfo, arguments) };
    // SAFETY: a queue keeps its device.
    let version = unsafe { Subject::new(Function::GetDeviceInfo, device.handle) }.text(DEVICE_VERSION);
    // An older driver's dispatch table ends before this function.
    (version.as_slice() >= b"OpenCL 2.1" && ask()).then_some(size)
}

/// The number of the program's AMD code object or NVIDIA PTX, or 0 if its binary is something else.
unsafe fn binary(objects: &Mutex<Objects>, program: usize, device: Device) -> u64 {
    const MACHINE_AMDGPU: &[u8] = &[224, 0];
    const BUILD_OPTIONS: u32 = 0x1182;
    if let Some(&number) = lock(objects).programs.get(&program).and_then(|known| known.get(&device.number)) {
        return number;
    }
    // SAFETY: the caller passes a valid program.
    let bytes =
        unsafe { Subject::new(Function::GetProgramInfo, program) }.binary_for(device.handle, LARGEST_BINARY);
    let is_code_object =
        |bytes: &[u8]| bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(MACHINE_AMDGPU);
    let is_ptx = |bytes: &[u8]| device.vendor == NVIDIA && bytes.starts_with(b"//");
    let mut bytes = bytes.filter(|bytes| is_code_object(bytes) || is_ptx(bytes));
    if let Some(ptx) = bytes.as_mut().filter(|bytes| is_ptx(bytes)) {
        // A cap on registers is applied after the PTX is written, so only the options show it.
        // SAFETY: the caller passes a valid program, and a queue keeps its device.
        let build = unsafe { Subject::part(Function::GetProgramBuildInfo, program, device.handle) };
        ptx.retain(|&byte| byte != 0);
        ptx.extend(b"\n// Build options: ");
        ptx.extend(build.text(BUILD_OPTIONS).iter().map(|&byte| byte.max(b' ')));
    }
    let Objects { programs, binaries, notes, .. } = &mut *lock(objects);
    let number = bytes.map_or(0, |bytes| {
        let mut hasher = DefaultHasher::new();
        hasher.write(&bytes);
        let fresh = binaries.len() as u64 + 1;
        *binaries.entry((hasher.finish(), bytes.len())).or_insert_with(|| {
            notes.write(0, note::BINARY, &[fresh], &bytes);
            fresh
        })
    });
    programs.entry(program).or_default().insert(device.number, number);
    number
}
