//! The parts of glibc that `std` does not offer. The numbers are the same on x86-64 and AArch64.
#![allow(unsafe_code, reason = "these are C functions")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, process, ptr, slice, thread};

pub const RTLD_LAZY: c_int = 1;
pub const RTLD_NOLOAD: c_int = 4;
pub const RTLD_NODELETE: c_int = 0x1000;
pub const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const MADV_POPULATE_WRITE: c_int = 23;
pub const EFAULT: i32 = 14;
pub const EFBIG: i32 = 27;
pub const ESTALE: i32 = 116;
const CLOCK_MONOTONIC: c_int = 1;
const RLIMIT_FSIZE: c_int = 1;
const SIG_SETMASK: c_int = 2;

/// `Dl_info`.
#[repr(C)]
struct AddressInfo {
    file: *const c_char,
    rest: [usize; 3],
}

/// The start of `dl_phdr_info`.
#[repr(C)]
struct LibraryInfo {
    base: usize,
    file: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    file_size: usize,
    memory_size: usize,
    alignment: usize,
}

/// An executable or library in memory.
pub struct Library {
    /// Empty for the executable.
    pub path: Box<CStr>,
    /// What was added to the file's addresses when it was loaded.
    pub base: usize,
    pub addresses: Range<usize>,
}

type Visitor = unsafe extern "C" fn(*mut LibraryInfo, usize, *mut c_void) -> c_int;
type SignalSet = [u64; 16];

unsafe extern "C" {
    pub fn mmap(
        at: *mut c_void,
        size: usize,
        access: c_int,
        flags: c_int,
        fd: c_int,
        offset: i64,
    ) -> *mut c_void;
    pub fn madvise(at: *mut c_void, size: usize, advice: c_int) -> c_int;
    pub fn munmap(at: *mut c_void, size: usize) -> c_int;
    pub fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dlclose(library: *mut c_void) -> c_int;
    pub fn dlvsym(library: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void;
    pub fn pthread_key_create(key: *mut c_uint, destroy: extern "C" fn(*mut c_void)) -> c_int;
    pub fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
    pub safe fn pthread_atfork(
        prepare: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: Option<extern "C" fn()>,
    ) -> c_int;
    pub safe fn dlerror() -> *const c_char;
    pub safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub safe fn getpagesize() -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
    safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    safe fn pthread_sigmask(how: c_int, new: &SignalSet, old: Option<&mut SignalSet>) -> c_int;
    fn process_vm_readv(
        process: u32,
        to: &[usize; 2],
        to_count: usize,
        from: &[usize; 2],
        from_count: usize,
        flags: usize,
    ) -> isize;
    fn syscall(number: i64, ...) -> i64;
    fn dladdr(address: *const c_void, info: *mut AddressInfo) -> c_int;
    fn dl_iterate_phdr(visit: Visitor, state: *mut c_void) -> c_int;
}

pub fn monotonic_ns() -> u64 {
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

pub fn thread_id() -> u64 {
    // glibc has had a function for this only since 2.30.
    const SYS_GETTID: i64 = if cfg!(target_arch = "x86_64") { 186 } else { 178 };
    // SAFETY: this system call takes no arguments.
    unsafe { syscall(SYS_GETTID) as u64 }
}

/// A write past this size would end the program with `SIGXFSZ`.
pub fn file_size_limit() -> u64 {
    let mut limits = [u64::MAX; 2];
    getrlimit(RLIMIT_FSIZE, &mut limits);
    limits[0]
}

/// Runs `work` with all signals blocked, which the threads that it starts inherit.
pub fn without_signals(work: impl FnOnce()) {
    let mut old = [0; 16];
    pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], Some(&mut old));
    work();
    pthread_sigmask(SIG_SETMASK, &old, None);
}

/// The path of the library that holds `address`.
pub fn library_of(address: usize) -> Option<Box<CStr>> {
    let mut info = AddressInfo { file: ptr::null(), rest: [0; 3] };
    // SAFETY: `dladdr` only compares the address, and on success `file` is a C string or null.
    unsafe {
        let found = dladdr(ptr::without_provenance(address), &mut info) != 0 && !info.file.is_null();
        found.then(|| CStr::from_ptr(info.file).into())
    }
}

/// All loaded executables and libraries.
pub fn libraries() -> Vec<Library> {
    unsafe extern "C" fn visit(info: *mut LibraryInfo, _: usize, found: *mut c_void) -> c_int {
        const LOADED: u32 = 1;
        // SAFETY: glibc passes a whole entry whose name is a C string, and `found` is the vector below.
        unsafe {
            let LibraryInfo { base, file, segments, segment_count } = *info;
            let segments = slice::from_raw_parts(segments, segment_count.into());
            let loaded = || segments.iter().filter(|segment| segment.kind == LOADED);
            let start = loaded().map(|segment| segment.address).min().unwrap_or(0);
            let end = loaded().map(|segment| segment.address + segment.memory_size).max().unwrap_or(0);
            let addresses = base.wrapping_add(start)..base.wrapping_add(end);
            (*found.cast::<Vec<Library>>()).push(Library {
                path: CStr::from_ptr(file).into(),
                base,
                addresses,
            });
        }
        0
    }
    let mut found: Vec<Library> = Vec::new();
    // SAFETY: the vector outlives the call.
    unsafe { dl_iterate_phdr(visit, (&raw mut found).cast()) };
    found
}

/// Copies this process's memory at `address` into `buffer`. Memory that is not mapped gives `EFAULT`.
pub fn read_memory(address: usize, buffer: &mut [u8]) -> io::Result<()> {
    let to = [buffer.as_mut_ptr().expose_provenance(), buffer.len()];
    // SAFETY: the kernel checks the source, and writes no more than `buffer` holds.
    match unsafe { process_vm_readv(process::id(), &to, 1, &[address, buffer.len()], 1, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        copied if copied.cast_unsigned() < buffer.len() => Err(io::Error::from_raw_os_error(EFAULT)),
        _ => Ok(()),
    }
}

/// Ends the process at once, as `_exit` does.
pub fn exit_now(status: c_int) -> ! {
    const SYS_EXIT_GROUP: i64 = if cfg!(target_arch = "x86_64") { 231 } else { 94 };
    loop {
        // SAFETY: this system call takes one number.
        unsafe { syscall(SYS_EXIT_GROUP, i64::from(status)) };
    }
}

pub fn is_named(path: &CStr, prefix: &str) -> bool {
    path.to_bytes()
        .rsplit(|&byte| byte == b'/')
        .next()
        .is_some_and(|name| name.starts_with(prefix.as_bytes()))
}

/// A panic ends the process, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives up after a second or two: a signal handler that calls `exit` may have interrupted the lock's holder.
pub fn lock_soon<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    (0..20_000).find_map(|_| mutex.try_lock().inspect_err(|_| thread::sleep(Duration::from_micros(50))).ok())
}
