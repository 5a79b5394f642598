//! The functions that programs call in place of OpenCL's, made from the function table.
//!
//! Core functions are exported by name and listed for the layer's table. An extension function has one
//! wrapper for each driver that provides it, since nothing but the address says which driver is meant.
#![allow(non_snake_case, reason = "the names are OpenCL's")]

use std::ffi::CStr;
use std::ptr;

use super::call::intercept;
use super::extensions::{self, DRIVERS, Revision};
use super::{launch, loader, short};
use crate::function::{Function, function_table};

/// The length of OpenCL 3.0's ICD dispatch table.
pub const SLOTS: usize = 149;

/// A core function.
pub struct Entry {
    /// The place in the ICD dispatch table.
    pub slot: usize,
    pub wrapper: *const (),
}

/// Defines a C function with one word for each parameter, and names the array of them for `$body`.
///
/// Every OpenCL parameter is an integer or a pointer, and a result comes back in one register whatever its
/// type. Each step of the recursion adds an `argument` that is distinct from the others.
macro_rules! c_function {
    ($head:tt [$($done:ident)*] [$next:ident $($rest:ident)*] $($tail:tt)*) => {
        c_function!($head [$($done)* argument] [$($rest)*] $($tail)*);
    };
    ({$($head:tt)*} [$($argument:ident)*] [] |$arguments:ident| $body:expr) => {
        $($head)*($($argument: usize),*) -> usize {
            let $arguments = &mut [$($argument),*];
            // SAFETY: the program keeps OpenCL's rules for these arguments.
            unsafe { $body }
        }
    };
}

/// The [`Entry`] of a row of the table, if it has one.
macro_rules! core_entry {
    (slot($slot:literal) $name:ident $params:tt) => {{
        c_function!({
            #[cfg_attr(recorder, unsafe(export_name = concat!("cl", stringify!($name))))]
            unsafe extern "C" fn $name
        } [] $params |arguments| call_core(Function::$name, arguments));
        Some(Entry { slot: $slot, wrapper: $name as *const () })
    }};
    ($($other:tt)*) => { None };
}

/// A row's wrappers for each driver, if it is an extension function that can be recorded.
macro_rules! extension_wrappers {
    (extension $name:ident $params:tt $revision:expr) => {
        extension_wrappers!(@each $name $params call_extension)
    };
    (revised $name:ident [$one:ident $($rest:ident)*] $revision:expr) => {
        match $revision? {
            Revision::Current => extension_wrappers!(@each $name [$one $($rest)*] call_extension),
            Revision::Early => extension_wrappers!(@each $name [$($rest)*] call_early_extension),
        }
    };
    (@each $name:ident $params:tt $call:ident) => {{
        c_function!({ unsafe extern "C" fn $name<const DRIVER: usize> } [] $params
            |arguments| $call(Function::$name, DRIVER, arguments));
        Some([$name::<0> as *const (), $name::<1> as _, $name::<2> as _, $name::<3> as _])
    }};
    ($($other:tt)*) => { None };
}

#[derive(Clone, Copy)]
enum Width {
    Word,
    Unsigned32,
    Signed32,
}

#[rustfmt::skip]
macro_rules! width {
    () => { Width::Word };
    (u32) => { Width::Unsigned32 };
    (i32) => { Width::Signed32 };
}

macro_rules! entries {
    ($(
        $id:literal $name:ident, $class:ident, $returns:ident $(($object:ident))?,
        $access:ident $(($slot:literal))?, [$($param:ident $(: $width:ident)?),*];
    )*) => {
        pub fn entry(function: Function) -> Option<Entry> {
            match function {
                $(Function::$name => core_entry!($access $(($slot))? $name [$($param)*]),)*
                Function::Unknown => None,
            }
        }

        fn extension_wrappers(function: Function, platform: usize) -> Option<[*const (); DRIVERS]> {
            // SAFETY: the driver has just accepted this platform.
            let revision = || unsafe { extensions::command_buffer_revision(platform) };
            match function {
                $(Function::$name => extension_wrappers!($access $name [$($param)*] revision()),)*
                Function::Unknown => None,
            }
        }

        /// By function and parameter, how the argument's register is read.
        static WIDTHS: [&[Width]; Function::ID_COUNT] = {
            let mut widths: [&[Width]; _] = [&[]; _];
            $(widths[$id] = &[$(width!($($width)?)),*];)*
            widths
        };
    };
}

function_table!(entries);

/// Clears the upper half of each argument of 32 bits, where the caller may have left anything.
#[inline]
fn narrow(function: Function, arguments: &mut [usize]) {
    for (argument, width) in arguments.iter_mut().zip(WIDTHS[function as usize]) {
        *argument = match width {
            Width::Word => *argument,
            Width::Unsigned32 => *argument as u32 as usize,
            Width::Signed32 => *argument as i32 as usize,
        };
    }
}

/// `function` is a constant, so each entry keeps one arm of this.
#[inline(always)]
unsafe fn call_core(function: Function, arguments: &mut [usize]) -> usize {
    use Function as F;
    // SAFETY: the arguments are valid, and the table gives their number.
    unsafe {
        match (function, &*arguments) {
            (F::SetKernelArg, &[kernel, index, size, value]) => {
                short::set_kernel_argument(kernel, index as u32, size, value)
            }
            (
                F::RetainCommandQueue | F::ReleaseCommandQueue | F::RetainContext | F::ReleaseContext,
                &[object],
            ) => short::count_reference(function, object),
            (
                F::EnqueueNDRangeKernel,
                &[queue, kernel, dimensions, 0, global @ (1..), local, waits, 0, 0],
            ) if (1..=3).contains(&(dimensions as u32)) && waits as u32 == 0 => {
                launch::intercept(queue, kernel, dimensions as u32 as usize, global, local)
            }
            _ => call_any(function, arguments),
        }
    }
}

#[inline(never)]
unsafe fn call_any(function: Function, arguments: &mut [usize]) -> usize {
    narrow(function, arguments);
    // SAFETY: the arguments are valid, and the table gives their number.
    unsafe {
        let result = intercept(function, arguments, loader::next(function));
        match (function, &*arguments) {
            _ if result == 0 => 0,
            (Function::GetExtensionFunctionAddressForPlatform, &[platform, name]) => {
                wrap(platform, name, result)
            }
            (Function::GetExtensionFunctionAddress, &[name]) => wrap(0, name, result),
            _ => result,
        }
    }
}

#[inline(never)]
unsafe fn call_extension(function: Function, driver: usize, arguments: &mut [usize]) -> usize {
    // SAFETY: the arguments are valid.
    unsafe { call_revision(function, driver, Revision::Current, arguments) }
}

/// Records a call of an early revision as one of the current revision, with no properties.
#[inline(never)]
unsafe fn call_early_extension(function: Function, driver: usize, arguments: &[usize]) -> usize {
    let (before, after) = arguments.split_at(loader::ADDED_PARAMETER);
    // SAFETY: the arguments are valid.
    unsafe { call_revision(function, driver, Revision::Early, &mut [before, &[0], after].concat()) }
}

unsafe fn call_revision(
    function: Function,
    driver: usize,
    revision: Revision,
    arguments: &mut [usize],
) -> usize {
    narrow(function, arguments);
    // SAFETY: the arguments are valid, and this wrapper was handed out for this driver and revision.
    unsafe { intercept(function, arguments, Some(extensions::next(function, driver, revision))) }
}

/// What the program gets when it has looked up the function called `name`, which is at `address`.
#[inline(never)]
unsafe fn wrap(platform: usize, name: usize, address: usize) -> usize {
    // SAFETY: the driver has just read this C string.
    let name = unsafe { CStr::from_ptr(ptr::with_exposed_provenance(name)) }.to_string_lossy();
    let function = Function::from_name(&name);
    let wrapper = || match entry(function) {
        Some(entry) => loader::next(function).map(|_| entry.wrapper),
        None => Some(extension_wrappers(function, platform)?[extensions::register(function, address)?]),
    };
    wrapper().map(<*const ()>::expose_provenance).unwrap_or_else(|| {
        extensions::note_unrecorded(&name);
        address
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_of_32_bits_lose_what_was_above_them() {
        let mut arguments = [0xdead_0000_0001, 0xdead_ffff_fffe];
        narrow(Function::SetUserEventStatus, &mut arguments);
        assert_eq!(arguments, [0xdead_0000_0001, -2isize as usize]);
        narrow(Function::WaitForEvents, &mut arguments);
        assert_eq!(arguments, [1, -2isize as usize]);
    }

    #[test]
    #[ignore = "needs OpenCL's headers"]
    fn every_core_function_has_an_entry_in_the_slot_that_khronos_gives_it() {
        let header = |name| std::fs::read_to_string(format!("/usr/include/CL/{name}")).unwrap();
        let (core, icd) = (header("cl.h"), header("cl_icd.h"));
        let table = icd.split_once("typedef struct _cl_icd_dispatch").unwrap().1;
        let members = table.split_whitespace().filter_map(|word| word.strip_suffix(';'));
        let slots: Vec<_> = members.filter(|name| !name.contains('_')).collect();
        for &function in Function::ALL {
            assert!(entry(function).is_none_or(|entry| slots[entry.slot] == function.name()), "{function:?}");
        }

        let declarations = core.split("CL_API_CALL").skip(1);
        let declared: Vec<_> = declarations.map(|rest| rest.split('(').next().unwrap().trim()).collect();
        assert!(declared.len() >= 114);
        for name in declared {
            assert!(entry(Function::from_name(name)).is_some(), "{name}");
        }
    }
}
