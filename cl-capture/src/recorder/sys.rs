//! The parts of glibc that `std` does not offer. The numbers are the same on x86-64 and AArch64.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{ptr, thread};

pub const RTLD_LAZY: c_int = 1;
pub const RTLD_NOLOAD: c_int = 4;
pub const RTLD_NODELETE: c_int = 0x1000;
pub const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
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
    pub safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub safe fn getpagesize() -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
    safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    safe fn pthread_sigmask(how: c_int, new: &SignalSet, old: Option<&mut SignalSet>) -> c_int;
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

/// The paths of all loaded libraries.
pub fn libraries() -> Vec<Box<CStr>> {
    unsafe extern "C" fn visit(info: *mut LibraryInfo, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: glibc passes a whole entry whose name is a C string, and `paths` is the vector below.
        unsafe { (*paths.cast::<Vec<Box<CStr>>>()).push(CStr::from_ptr((*info).file).into()) };
        0
    }
    let mut paths: Vec<Box<CStr>> = Vec::new();
    // SAFETY: the vector outlives the call.
    unsafe { dl_iterate_phdr(visit, (&raw mut paths).cast()) };
    paths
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
