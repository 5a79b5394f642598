//! The three ways into the recorder, and the way on from it.
//!
//! A loader that supports layers calls [`clInitLayer`]. For the others the library is preloaded, so that it
//! provides OpenCL's symbols to programs that are linked to them, and [`dlsym`] to programs that look them
//! up. Once the layer is set up all calls go on to what lies below it, so none comes through twice.
#![allow(non_snake_case, reason = "the layer's names are OpenCL's")]

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::{mem, ptr, slice};

use super::driver::{INVALID_VALUE, SUCCESS};
use super::entries::{ENTRIES, Entry, SLOTS};
use super::sys;

type Table = [AtomicUsize; SLOTS];
type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

// These are filled without locks: the dynamic linker holds its own while a library's constructor runs.
static BELOW_LAYER: Table = [const { AtomicUsize::new(0) }; SLOTS];
static IN_LOADER: Table = [const { AtomicUsize::new(0) }; SLOTS];
static LOADER: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

const PROBE: &CStr = c"clGetPlatformIDs";
const LOADER_NAME: &str = "libOpenCL";

/// A function's next implementation.
#[derive(Clone, Copy)]
pub struct Next {
    pub address: usize,
    /// Whether it is the loader's own, which may set up the layer and then call it.
    pub is_loader: bool,
}

#[inline]
pub fn next(entry: &Entry) -> Option<Next> {
    match BELOW_LAYER[entry.slot].load(Ordering::Acquire) {
        0 => in_loader(entry).map(|address| Next { address, is_loader: true }),
        address => Some(Next { address, is_loader: false }),
    }
}

#[inline]
fn in_loader(entry: &Entry) -> Option<usize> {
    Some(IN_LOADER[entry.slot].load(Ordering::Acquire))
        .filter(|&address| address != 0)
        .or_else(|| resolve(entry))
}

#[cold]
fn resolve(entry: &Entry) -> Option<usize> {
    let address = symbol(loader(None)?, CStr::from_bytes_with_nul(entry.symbol.as_bytes()).ok()?)?;
    IN_LOADER[entry.slot].store(address, Ordering::Release);
    Some(address)
}

/// The library that the program's calls would have gone to. `asked` is one that it is looking into.
fn loader(asked: Option<&CStr>) -> Option<*mut c_void> {
    if LOADER.load(Ordering::Acquire).is_null() {
        let linked = symbol(sys::RTLD_NEXT, PROBE).and_then(sys::library_of);
        let found = linked.as_deref().or(asked).and_then(keep_loaded).or_else(find_loader)?;
        // If another thread was first, its choice stands.
        let _ = LOADER.compare_exchange(ptr::null_mut(), found, Ordering::AcqRel, Ordering::Acquire);
    }
    Some(LOADER.load(Ordering::Acquire))
}

/// Finds a loader that came in with a plug-in, under any name, as in PyOpenCL's wheel.
fn find_loader() -> Option<*mut c_void> {
    let provider = |path: &CStr| {
        // SAFETY: the library is loaded already, so no code of it runs.
        let library = unsafe { sys::dlopen(path.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD) };
        let address = (!library.is_null()).then(|| symbol(library, PROBE));
        if !library.is_null() {
            // SAFETY: this gives back the reference that was taken above.
            unsafe { sys::dlclose(library) };
        }
        let ours = ENTRIES[0].wrapper as usize;
        keep_loaded(&sys::library_of(address?.filter(|&address| address != ours)?)?)
    };
    // A program that found our symbols in the global scope has loaded none.
    // SAFETY: loading OpenCL is what the program expects of its call.
    let usual = || Some(unsafe { sys::dlopen(c"libOpenCL.so.1".as_ptr(), sys::RTLD_LAZY) });
    sys::libraries()
        .iter()
        .find_map(|path| provider(path))
        .or_else(usual)
        .filter(|library| !library.is_null())
}

/// Makes a loaded library outlast the program's `dlclose`, since we keep addresses in it.
fn keep_loaded(path: &CStr) -> Option<*mut c_void> {
    // SAFETY: the library is loaded already, so no code of it runs.
    let library =
        unsafe { sys::dlopen(path.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD | sys::RTLD_NODELETE) };
    (!library.is_null()).then_some(library)
}

fn symbol(library: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: callers pass an open library or `RTLD_NEXT`.
    Some(unsafe { true_dlsym()(library, name.as_ptr()) }.expose_provenance()).filter(|&address| address != 0)
}

fn true_dlsym() -> Lookup {
    const FIRST_VERSION: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    if FOUND.load(Ordering::Relaxed).is_null() {
        // SAFETY: both names are C strings.
        FOUND.store(
            unsafe { sys::dlvsym(sys::RTLD_NEXT, c"dlsym".as_ptr(), FIRST_VERSION.as_ptr()) },
            Ordering::Relaxed,
        );
    }
    // SAFETY: every glibc has `dlsym` in its first version, with this signature.
    unsafe { mem::transmute::<*mut c_void, Lookup>(FOUND.load(Ordering::Relaxed)) }
}

/// Jumps to the function that [`choose_lookup`] names. glibc tells whose `RTLD_NEXT` is meant by the return
/// address, so that must stay the caller's.
#[cfg_attr(recorder, unsafe(no_mangle))]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "endbr64", "push rdi", "push rsi", "push rax", "call {}", "pop rsi", "pop rsi", "pop rdi", "jmp rax",
        sym choose_lookup
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x0, x1, [sp, -32]!", "str x30, [sp, 16]", "bl {}", "mov x16, x0",
        "ldr x30, [sp, 16]", "ldp x0, x1, [sp], 32", "br x16",
        sym choose_lookup
    );
}

/// Allocators and sanitizers come here while they start up, so this calls nothing that they replace.
unsafe extern "C" fn choose_lookup(library: *mut c_void, name: *const c_char) -> Lookup {
    let searches_scope = library.is_null() || library == sys::RTLD_NEXT;
    // SAFETY: `name` is a C string, so a byte that is not zero has another after it.
    let may_be_opencl =
        !searches_scope && unsafe { *name == b'c' as c_char && *name.add(1) == b'l' as c_char };
    if may_be_opencl { look_up_opencl } else { true_dlsym() }
}

unsafe extern "C" fn look_up_opencl(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: `name` is a C string.
    let wanted = unsafe { CStr::from_ptr(name) };
    // Loaders look up the same names in drivers, and those must stay the drivers' own.
    let ours = || {
        let entry = ENTRIES.iter().find(|entry| entry.symbol.as_bytes() == wanted.to_bytes_with_nul())?;
        let address = symbol(library, wanted)?;
        loader(Some(&sys::library_of(address).filter(|path| sys::is_named(path, LOADER_NAME))?))?;
        (in_loader(entry)? == address).then_some(entry.wrapper as *mut c_void)
    };
    let ours = ours();
    // SAFETY: the arguments are the program's. This comes last, to leave `dlerror` as it should be.
    let theirs = unsafe { true_dlsym()(library, name) };
    ours.unwrap_or(theirs)
}

#[cfg_attr(recorder, unsafe(no_mangle))]
unsafe extern "C" fn clGetLayerInfo(name: u32, room: usize, value: *mut u8, size: *mut usize) -> i32 {
    const API_VERSION: u32 = 0x4240;
    const NAME: u32 = 0x4241;
    let version = 100u32.to_ne_bytes();
    let answer: &[u8] = match name {
        API_VERSION => &version,
        NAME => b"cl-capture\0",
        _ => return INVALID_VALUE,
    };
    if !value.is_null() && room < answer.len() {
        return INVALID_VALUE;
    }
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    unsafe {
        if !value.is_null() {
            value.copy_from(answer.as_ptr(), answer.len());
        }
        if !size.is_null() {
            size.write(answer.len());
        }
    }
    SUCCESS
}

#[cfg_attr(recorder, unsafe(no_mangle))]
unsafe extern "C" fn clInitLayer(
    length: u32,
    below: *const usize,
    our_length: *mut u32,
    ours: *mut *const usize,
) -> i32 {
    if below.is_null() || our_length.is_null() || ours.is_null() {
        return INVALID_VALUE;
    }
    // SAFETY: the loader's table has `length` entries; an older one's has fewer than ours.
    let table = unsafe { slice::from_raw_parts(below, SLOTS.min(length as usize)) }.to_vec().leak();
    if let Some(path) = table.first().and_then(|&address| sys::library_of(address)) {
        keep_loaded(&path);
    }
    for entry in ENTRIES {
        if let Some(place) = table.get_mut(entry.slot).filter(|place| **place != 0) {
            // Objects carry their driver's table, so the first loader of a process serves for all.
            let _ = BELOW_LAYER[entry.slot].compare_exchange(0, *place, Ordering::AcqRel, Ordering::Acquire);
            *place = entry.wrapper as usize;
        }
    }
    // SAFETY: both point to the loader's variables.
    unsafe { (*our_length, *ours) = (table.len() as u32, table.as_ptr()) };
    SUCCESS
}

/// ocl-icd 2.3.5 rejects a layer that has only [`clInitLayer`].
#[cfg_attr(recorder, unsafe(no_mangle))]
unsafe extern "C" fn clInitLayerWithProperties(
    length: u32,
    below: *const usize,
    our_length: *mut u32,
    ours: *mut *const usize,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the first four arguments are the same.
    unsafe { clInitLayer(length, below, our_length, ours) }
}

/// The loader is kept loaded, so this comes after the exit handler that ends our use of the driver.
#[cfg_attr(recorder, unsafe(no_mangle))]
extern "C" fn clDeinitLayer() -> i32 {
    SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::function::Function;
    use crate::recorder::entries::entry;

    #[test]
    fn an_older_loaders_shorter_table_is_honoured() {
        let mut below: Vec<usize> = (1000..1100).collect();
        below[47] = 0;
        let (mut length, mut ours) = (0, ptr::null());
        // SAFETY: the table has 100 entries, and none of them is called.
        let ours = unsafe {
            assert_eq!(clInitLayer(100, below.as_ptr(), &mut length, &mut ours), 0);
            slice::from_raw_parts(ours, length as usize)
        };
        let flush = entry(Function::Flush);
        assert_eq!((length, ours[46], ours[47], ours[75]), (100, flush.wrapper as usize, 0, 1075));
        assert_eq!(next(flush).map(|next| next.address), Some(1046));
        assert!(BELOW_LAYER[100..].iter().all(|address| address.load(Ordering::Relaxed) == 0));
    }
}
