//! Finds the implementation that each call goes on to: the OpenCL loader's, or what lies below our layer.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::{hint, mem, ptr};

use crate::function::Function;
use crate::sys;

type Table = [AtomicUsize; Function::ID_COUNT];
pub type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

// These are filled without locks: the dynamic linker holds its own while a library's constructor runs.
static BELOW_LAYER: Table = [const { AtomicUsize::new(0) }; _];
static IN_LOADER: Table = [const { AtomicUsize::new(0) }; _];
static LOADER: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

const PROBE: &CStr = c"clGetPlatformIDs";

/// A function's next implementation.
#[derive(Clone, Copy)]
pub struct Next {
    pub address: usize,
    /// Whether it is the loader's own, which may set up the layer and then call it.
    pub is_loader: bool,
    /// Whether it is of a revision that lacks the parameter at [`ADDED_PARAMETER`].
    pub is_early: bool,
}

/// Where revision 0.9.5 of `cl_khr_command_buffer` added a list of properties to its commands.
pub const ADDED_PARAMETER: usize = 2;
pub const MOST_ARGUMENTS: usize = 16;

impl Next {
    /// # Safety
    /// The arguments are valid for the function, and as many as its row in the table has.
    #[inline(always)]
    pub unsafe fn call(self, arguments: &[usize]) -> usize {
        // SAFETY: see above.
        unsafe {
            if self.is_early {
                let early = [&arguments[..ADDED_PARAMETER], &arguments[ADDED_PARAMETER + 1..]].concat();
                return call_address(self.address, &early);
            }
            call_address(self.address, arguments)
        }
    }
}

/// Every parameter and result of OpenCL travels as one word, so only their number matters.
#[inline(always)]
unsafe fn call_address(address: usize, arguments: &[usize]) -> usize {
    macro_rules! by_count {
        (@word $name:ident) => { usize };
        (@call $($name:ident)*) => {
            if let &[$($name),*] = arguments {
                type Target = unsafe extern "C" fn($(by_count!(@word $name)),*) -> usize;
                // SAFETY: the function takes this many arguments.
                return unsafe { mem::transmute::<usize, Target>(address)($($name),*) };
            }
        };
        () => { by_count!(@call) };
        ($first:ident $($rest:ident)*) => {
            by_count!($($rest)*);
            by_count!(@call $first $($rest)*)
        };
    }
    by_count!(a b c d e f g h i j k l m n o p);
    unreachable!("no function has more than {MOST_ARGUMENTS} arguments")
}

#[inline(always)]
pub fn next(function: Function) -> Option<Next> {
    let [below, linked] =
        [&BELOW_LAYER, &IN_LOADER].map(|table| table[function as usize].load(Ordering::Acquire));
    let is_loader = below == 0;
    let known = Some(hint::select_unpredictable(is_loader, linked, below)).filter(|&address| address != 0);
    known.or_else(|| resolve(function)).map(|address| Next { address, is_loader, is_early: false })
}

/// Sends later calls of `function` to `address`, which is below our layer.
pub fn set_below_layer(function: Function, address: usize) {
    // Objects carry their driver's table, so the first loader of a process serves for all.
    let _ = BELOW_LAYER[function as usize].compare_exchange(0, address, Ordering::AcqRel, Ordering::Acquire);
}

#[inline]
pub fn in_loader(function: Function) -> Option<usize> {
    Some(IN_LOADER[function as usize].load(Ordering::Acquire))
        .filter(|&address| address != 0)
        .or_else(|| resolve(function))
}

#[cold]
fn resolve(function: Function) -> Option<usize> {
    let address = symbol(loader(None)?, &CString::new(function.name()).ok()?)?;
    IN_LOADER[function as usize].store(address, Ordering::Release);
    Some(address)
}

/// The library that the program's calls would have gone to. `asked` is one that it is looking into.
pub fn loader(asked: Option<&CStr>) -> Option<*mut c_void> {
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
        let ours = sys::library_of(PROBE.as_ptr().addr());
        keep_loaded(&sys::library_of(address??).filter(|found| Some(found) != ours.as_ref())?)
    };
    // A program that found our symbols in the global scope has loaded none.
    // SAFETY: loading OpenCL is what the program expects of its call.
    let usual = || Some(unsafe { sys::dlopen(c"libOpenCL.so.1".as_ptr(), sys::RTLD_LAZY) });
    sys::libraries()
        .iter()
        .find_map(|library| provider(&library.path))
        .or_else(usual)
        .filter(|library| !library.is_null())
}

/// Makes a loaded library outlast the program's `dlclose`, since we keep addresses in it.
pub fn keep_loaded(path: &CStr) -> Option<*mut c_void> {
    // SAFETY: the library is loaded already, so no code of it runs.
    let library =
        unsafe { sys::dlopen(path.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD | sys::RTLD_NODELETE) };
    (!library.is_null()).then_some(library)
}

pub fn symbol(library: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: callers pass an open library or `RTLD_NEXT`.
    Some(unsafe { true_dlsym()(library, name.as_ptr()) }.expose_provenance()).filter(|&address| address != 0)
}

pub fn true_dlsym() -> Lookup {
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
