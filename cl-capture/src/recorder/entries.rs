//! The functions that programs call in place of OpenCL's: exported by name, and listed for the layer's table.
#![allow(non_snake_case, reason = "the names are OpenCL's")]

use std::mem;

use super::call::intercept;
use crate::function::Function;

/// The length of OpenCL 3.0's ICD dispatch table.
pub const SLOTS: usize = 149;

pub struct Entry {
    #[cfg(test)]
    pub function: Function,
    /// The place in the ICD dispatch table.
    pub slot: usize,
    /// The C name, with its zero byte.
    pub symbol: &'static str,
    pub wrapper: unsafe extern "C" fn(),
}

macro_rules! width {
    () => {
        usize
    };
    ($narrow:ty) => {
        $narrow
    };
}

/// Every OpenCL parameter is an integer or a pointer. Those of 32 bits are marked, since the rest of their
/// register may hold anything. A result comes back in one register whatever its type.
macro_rules! entries {
    ($($slot:literal $symbol:ident $function:ident($($name:ident $(: $narrow:ty)?),*);)*) => {
        #[derive(Clone, Copy)]
        enum Index { $($function),* }

        pub static ENTRIES: &[Entry] = &[$(Entry {
            #[cfg(test)]
            function: Function::$function,
            slot: $slot,
            symbol: concat!(stringify!($symbol), "\0"),
            // SAFETY: only the address is used.
            wrapper: unsafe { mem::transmute::<*const (), unsafe extern "C" fn()>($symbol as *const ()) },
        }),*];

        /// The entry of a function that has one.
        #[inline]
        pub fn entry(function: Function) -> &'static Entry {
            match function {
                $(Function::$function => &ENTRIES[Index::$function as usize],)*
                _ => unreachable!(),
            }
        }

        $(
            #[cfg_attr(recorder, unsafe(no_mangle))]
            unsafe extern "C" fn $symbol($($name: width!($($narrow)?)),*) -> usize {
                unsafe fn forward(target: usize, arguments: &[usize]) -> usize {
                    type Target = unsafe extern "C" fn($(width!($($narrow)?)),*) -> usize;
                    let &[$($name),*] = arguments else { unreachable!() };
                    // SAFETY: `target` is this function's next implementation.
                    unsafe { mem::transmute::<usize, Target>(target)($($name as _),*) }
                }
                // SAFETY: the program keeps OpenCL's rules for these arguments.
                unsafe { intercept(Function::$function, &[$($name as usize),*], forward) }
            }
        )*
    };
}

entries! {
    0 clGetPlatformIDs GetPlatformIDs(a: u32, b, c);
    1 clGetPlatformInfo GetPlatformInfo(a, b: u32, c, d, e);
    2 clGetDeviceIDs GetDeviceIDs(a, b, c: u32, d, e);
    3 clGetDeviceInfo GetDeviceInfo(a, b: u32, c, d, e);
    4 clCreateContext CreateContext(a, b: u32, c, d, e, f);
    5 clCreateContextFromType CreateContextFromType(a, b, c, d, e);
    6 clRetainContext RetainContext(a);
    7 clReleaseContext ReleaseContext(a);
    8 clGetContextInfo GetContextInfo(a, b: u32, c, d, e);
    9 clCreateCommandQueue CreateCommandQueue(a, b, c, d);
    10 clRetainCommandQueue RetainCommandQueue(a);
    11 clReleaseCommandQueue ReleaseCommandQueue(a);
    12 clGetCommandQueueInfo GetCommandQueueInfo(a, b: u32, c, d, e);
    13 clSetCommandQueueProperty SetCommandQueueProperty(a, b, c: u32, d);
    14 clCreateBuffer CreateBuffer(a, b, c, d, e);
    15 clCreateImage2D CreateImage2D(a, b, c, d, e, f, g, h);
    16 clCreateImage3D CreateImage3D(a, b, c, d, e, f, g, h, i, j);
    17 clRetainMemObject RetainMemObject(a);
    18 clReleaseMemObject ReleaseMemObject(a);
    19 clGetSupportedImageFormats GetSupportedImageFormats(a, b, c: u32, d: u32, e, f);
    20 clGetMemObjectInfo GetMemObjectInfo(a, b: u32, c, d, e);
    21 clGetImageInfo GetImageInfo(a, b: u32, c, d, e);
    22 clCreateSampler CreateSampler(a, b: u32, c: u32, d: u32, e);
    23 clRetainSampler RetainSampler(a);
    24 clReleaseSampler ReleaseSampler(a);
    25 clGetSamplerInfo GetSamplerInfo(a, b: u32, c, d, e);
    26 clCreateProgramWithSource CreateProgramWithSource(a, b: u32, c, d, e);
    27 clCreateProgramWithBinary CreateProgramWithBinary(a, b: u32, c, d, e, f, g);
    28 clRetainProgram RetainProgram(a);
    29 clReleaseProgram ReleaseProgram(a);
    30 clBuildProgram BuildProgram(a, b: u32, c, d, e, f);
    31 clUnloadCompiler UnloadCompiler();
    32 clGetProgramInfo GetProgramInfo(a, b: u32, c, d, e);
    33 clGetProgramBuildInfo GetProgramBuildInfo(a, b, c: u32, d, e, f);
    34 clCreateKernel CreateKernel(a, b, c);
    35 clCreateKernelsInProgram CreateKernelsInProgram(a, b: u32, c, d);
    36 clRetainKernel RetainKernel(a);
    37 clReleaseKernel ReleaseKernel(a);
    38 clSetKernelArg SetKernelArg(a, b: u32, c, d);
    39 clGetKernelInfo GetKernelInfo(a, b: u32, c, d, e);
    40 clGetKernelWorkGroupInfo GetKernelWorkGroupInfo(a, b, c: u32, d, e, f);
    41 clWaitForEvents WaitForEvents(a: u32, b);
    42 clGetEventInfo GetEventInfo(a, b: u32, c, d, e);
    43 clRetainEvent RetainEvent(a);
    44 clReleaseEvent ReleaseEvent(a);
    45 clGetEventProfilingInfo GetEventProfilingInfo(a, b: u32, c, d, e);
    46 clFlush Flush(a);
    47 clFinish Finish(a);
    48 clEnqueueReadBuffer EnqueueReadBuffer(a, b, c: u32, d, e, f, g: u32, h, i);
    49 clEnqueueWriteBuffer EnqueueWriteBuffer(a, b, c: u32, d, e, f, g: u32, h, i);
    50 clEnqueueCopyBuffer EnqueueCopyBuffer(a, b, c, d, e, f, g: u32, h, i);
    51 clEnqueueReadImage EnqueueReadImage(a, b, c: u32, d, e, f, g, h, i: u32, j, k);
    52 clEnqueueWriteImage EnqueueWriteImage(a, b, c: u32, d, e, f, g, h, i: u32, j, k);
    53 clEnqueueCopyImage EnqueueCopyImage(a, b, c, d, e, f, g: u32, h, i);
    54 clEnqueueCopyImageToBuffer EnqueueCopyImageToBuffer(a, b, c, d, e, f, g: u32, h, i);
    55 clEnqueueCopyBufferToImage EnqueueCopyBufferToImage(a, b, c, d, e, f, g: u32, h, i);
    56 clEnqueueMapBuffer EnqueueMapBuffer(a, b, c: u32, d, e, f, g: u32, h, i, j);
    57 clEnqueueMapImage EnqueueMapImage(a, b, c: u32, d, e, f, g, h, i: u32, j, k, l);
    58 clEnqueueUnmapMemObject EnqueueUnmapMemObject(a, b, c, d: u32, e, f);
    59 clEnqueueNDRangeKernel EnqueueNDRangeKernel(a, b, c: u32, d, e, f, g: u32, h, i);
    60 clEnqueueTask EnqueueTask(a, b, c: u32, d, e);
    61 clEnqueueNativeKernel EnqueueNativeKernel(a, b, c, d, e: u32, f, g, h: u32, i, j);
    62 clEnqueueMarker EnqueueMarker(a, b);
    63 clEnqueueWaitForEvents EnqueueWaitForEvents(a, b: u32, c);
    64 clEnqueueBarrier EnqueueBarrier(a);
    65 clGetExtensionFunctionAddress GetExtensionFunctionAddress(a);
    66 clCreateFromGLBuffer CreateFromGLBuffer(a, b, c: u32, d);
    67 clCreateFromGLTexture2D CreateFromGLTexture2D(a, b, c: u32, d: i32, e: u32, f);
    68 clCreateFromGLTexture3D CreateFromGLTexture3D(a, b, c: u32, d: i32, e: u32, f);
    69 clCreateFromGLRenderbuffer CreateFromGLRenderbuffer(a, b, c: u32, d);
    70 clGetGLObjectInfo GetGLObjectInfo(a, b, c);
    71 clGetGLTextureInfo GetGLTextureInfo(a, b: u32, c, d, e);
    72 clEnqueueAcquireGLObjects EnqueueAcquireGLObjects(a, b: u32, c, d: u32, e, f);
    73 clEnqueueReleaseGLObjects EnqueueReleaseGLObjects(a, b: u32, c, d: u32, e, f);
    81 clSetEventCallback SetEventCallback(a, b: i32, c, d);
    82 clCreateSubBuffer CreateSubBuffer(a, b, c: u32, d, e);
    83 clSetMemObjectDestructorCallback SetMemObjectDestructorCallback(a, b, c);
    84 clCreateUserEvent CreateUserEvent(a, b);
    85 clSetUserEventStatus SetUserEventStatus(a, b: i32);
    86 clEnqueueReadBufferRect EnqueueReadBufferRect(a, b, c: u32, d, e, f, g, h, i, j, k, l: u32, m, n);
    87 clEnqueueWriteBufferRect EnqueueWriteBufferRect(a, b, c: u32, d, e, f, g, h, i, j, k, l: u32, m, n);
    88 clEnqueueCopyBufferRect EnqueueCopyBufferRect(a, b, c, d, e, f, g, h, i, j, k: u32, l, m);
    93 clCreateSubDevices CreateSubDevices(a, b, c: u32, d, e);
    94 clRetainDevice RetainDevice(a);
    95 clReleaseDevice ReleaseDevice(a);
    96 clCreateImage CreateImage(a, b, c, d, e, f);
    97 clCreateProgramWithBuiltInKernels CreateProgramWithBuiltInKernels(a, b: u32, c, d, e);
    98 clCompileProgram CompileProgram(a, b: u32, c, d, e: u32, f, g, h, i);
    99 clLinkProgram LinkProgram(a, b: u32, c, d, e: u32, f, g, h, i);
    100 clUnloadPlatformCompiler UnloadPlatformCompiler(a);
    101 clGetKernelArgInfo GetKernelArgInfo(a, b: u32, c: u32, d, e, f);
    102 clEnqueueFillBuffer EnqueueFillBuffer(a, b, c, d, e, f, g: u32, h, i);
    103 clEnqueueFillImage EnqueueFillImage(a, b, c, d, e, f: u32, g, h);
    104 clEnqueueMigrateMemObjects EnqueueMigrateMemObjects(a, b: u32, c, d, e: u32, f, g);
    105 clEnqueueMarkerWithWaitList EnqueueMarkerWithWaitList(a, b: u32, c, d);
    106 clEnqueueBarrierWithWaitList EnqueueBarrierWithWaitList(a, b: u32, c, d);
    107 clGetExtensionFunctionAddressForPlatform GetExtensionFunctionAddressForPlatform(a, b);
    108 clCreateFromGLTexture CreateFromGLTexture(a, b, c: u32, d: i32, e: u32, f);
    123 clCreateCommandQueueWithProperties CreateCommandQueueWithProperties(a, b, c, d);
    124 clCreatePipe CreatePipe(a, b, c: u32, d: u32, e, f);
    125 clGetPipeInfo GetPipeInfo(a, b: u32, c, d, e);
    126 clSVMAlloc SVMAlloc(a, b, c, d: u32);
    127 clSVMFree SVMFree(a, b);
    128 clEnqueueSVMFree EnqueueSVMFree(a, b: u32, c, d, e, f: u32, g, h);
    129 clEnqueueSVMMemcpy EnqueueSVMMemcpy(a, b: u32, c, d, e, f: u32, g, h);
    130 clEnqueueSVMMemFill EnqueueSVMMemFill(a, b, c, d, e, f: u32, g, h);
    131 clEnqueueSVMMap EnqueueSVMMap(a, b: u32, c, d, e, f: u32, g, h);
    132 clEnqueueSVMUnmap EnqueueSVMUnmap(a, b, c: u32, d, e);
    133 clCreateSamplerWithProperties CreateSamplerWithProperties(a, b, c);
    134 clSetKernelArgSVMPointer SetKernelArgSVMPointer(a, b: u32, c);
    135 clSetKernelExecInfo SetKernelExecInfo(a, b: u32, c, d);
    137 clCloneKernel CloneKernel(a, b);
    138 clCreateProgramWithIL CreateProgramWithIL(a, b, c, d);
    139 clEnqueueSVMMigrateMem EnqueueSVMMigrateMem(a, b: u32, c, d, e, f: u32, g, h);
    140 clGetDeviceAndHostTimer GetDeviceAndHostTimer(a, b, c);
    141 clGetHostTimer GetHostTimer(a, b);
    142 clGetKernelSubGroupInfo GetKernelSubGroupInfo(a, b, c: u32, d, e, f, g, h);
    143 clSetDefaultDeviceCommandQueue SetDefaultDeviceCommandQueue(a, b, c);
    144 clSetProgramReleaseCallback SetProgramReleaseCallback(a, b, c);
    145 clSetProgramSpecializationConstant SetProgramSpecializationConstant(a, b: u32, c, d);
    146 clCreateBufferWithProperties CreateBufferWithProperties(a, b, c, d, e, f);
    147 clCreateImageWithProperties CreateImageWithProperties(a, b, c, d, e, f, g);
    148 clSetContextDestructorCallback SetContextDestructorCallback(a, b, c);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_the_names_of_their_functions() {
        for entry in ENTRIES {
            assert_eq!(entry.symbol.strip_suffix('\0'), Some(entry.function.name()));
        }
        assert!(ENTRIES.is_sorted_by(|a, b| a.slot < b.slot));
    }

    #[test]
    #[ignore = "needs OpenCL's headers"]
    fn every_core_function_has_an_entry_in_the_slot_that_khronos_gives_it() {
        let header = |name| std::fs::read_to_string(format!("/usr/include/CL/{name}")).unwrap();
        let (core, icd) = (header("cl.h"), header("cl_icd.h"));
        let table = icd.split_once("typedef struct _cl_icd_dispatch").unwrap().1;
        let members = table.split_whitespace().filter_map(|word| word.strip_suffix(';'));
        let slots: Vec<_> = members.filter(|name| !name.contains('_')).collect();
        assert!(ENTRIES.iter().all(|entry| slots[entry.slot] == entry.function.name()));

        let declarations = core.split("CL_API_CALL").skip(1);
        let declared: Vec<_> = declarations.map(|rest| rest.split('(').next().unwrap().trim()).collect();
        assert!(declared.len() >= 114);
        for name in declared {
            assert!(ENTRIES.iter().any(|entry| entry.function.name() == name), "{name}");
        }
    }
}
