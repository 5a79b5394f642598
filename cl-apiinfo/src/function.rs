//! The one table of OpenCL functions: ids, classes, results and parameters.
//!
//! The recorder compiles this file too, so it uses `core` alone and nothing else of this crate.

/// The class of a function, which decides the record that describes a call of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CLAPIType {
    /// Not an OpenCL function.
    #[doc(alias = "CL_UNKNOWN_API")]
    Unknown = 0x00,
    /// A call that puts no timed command on a queue.
    #[doc(alias = "CL_API")]
    Api = 0x01,
    /// An enqueue of no finer class.
    #[doc(alias = "CL_ENQUEUE_BASE_API")]
    Enqueue = 0x02,
    /// A read, write, copy or map of a buffer or image.
    #[doc(alias = "CL_ENQUEUE_MEM")]
    Memory = 0x07,
    /// A kernel launch.
    #[doc(alias = "CL_ENQUEUE_KERNEL")]
    Kernel = 0x0B,
    /// An unmap, marker, barrier, migration or the like.
    #[doc(alias = "CL_ENQUEUE_OTHER_OPERATIONS")]
    Other = 0x13,
    /// An [`Other`](Self::Other) operation that has a size, such as a fill.
    #[doc(alias = "CL_ENQUEUE_DATA_OPERATIONS")]
    Data = 0x33,
}

impl CLAPIType {
    /// Whether this class is `class` or refines it: `Data` is `Other`, and both are `Enqueue`.
    pub const fn is(self, class: Self) -> bool {
        match class {
            Self::Unknown => matches!(self, Self::Unknown),
            _ => self as u8 & class as u8 == class as u8,
        }
    }

    /// The class of the function with this name, whether or not the table has it.
    pub fn of_name(name: &str) -> Self {
        match Function::from_name(name) {
            Function::Unknown if !name.starts_with("cl") => Self::Unknown,
            Function::Unknown if name.contains("Enqueue") => Self::Enqueue,
            function => function.class(),
        }
    }
}

/// A kind of object that a program creates and must give back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Object {
    Context,
    Queue,
    Buffer,
    Image,
    Pipe,
    Allocation,
    Sampler,
    Program,
    Kernel,
    Event,
    Device,
    File,
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Returns {
    Status,
    Nothing,
    /// A mapped pointer or a function's address.
    Address,
    New(Object),
}

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Param {
    Platform,
    Device,
    Context,
    Queue,
    Mem,
    Program,
    Kernel,
    Event,
    Sampler,
    File,
    /// A count, size, offset or enumerator.
    Number,
    /// An address whose target is of no interest.
    Pointer,
    Blocking,
    MemFlags,
    MapFlags,
    QueueFlags,
    DeviceType,
    EventInfo,
    /// A C string.
    Text,
    /// An array of `size_t`: work sizes, an origin or a region.
    Sizes,
    /// An array of handles or pointers. The parameter before it holds the length.
    Handles,
    /// An array that receives new objects. The parameter before it holds the capacity.
    Created,
    /// The events to wait for. The parameter before it holds the length.
    WaitList,
    /// Keys and values that end in 0.
    QueueProperties,
    /// `clSetKernelArg`'s value.
    ArgValue,
    EventOut,
    StatusOut,
}

macro_rules! functions {
    ($($id:literal $name:ident, $class:ident, $returns:ident $(($object:ident))?, [$($param:ident),*];)*) => {
        /// An OpenCL function. Ids up to 146 are AMD's; those that AMD never numbered start at 256.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u16)]
        #[allow(clippy::upper_case_acronyms, reason = "the names are OpenCL's, less the prefix")]
        pub enum Function {
            /// A function that is not in this table. Its record has the name.
            #[default]
            Unknown = 146,
            $(#[doc = concat!("`cl", stringify!($name), "`")] $name = $id,)*
        }

        impl Function {
            /// Every function of the table, by id, without [`Unknown`](Self::Unknown).
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            /// The function with this id, or [`Unknown`](Self::Unknown).
            #[inline]
            pub const fn from_id(id: u16) -> Self {
                match id {
                    $($id => Self::$name,)*
                    _ => Self::Unknown,
                }
            }

            /// The function with this C name, or [`Unknown`](Self::Unknown).
            pub fn from_name(name: &str) -> Self {
                match name.strip_prefix("cl") {
                    $(Some(stringify!($name)) => Self::$name,)*
                    _ => Self::Unknown,
                }
            }

            /// The C name, such as `clFinish`.
            #[inline]
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => concat!("cl", stringify!($name)),)*
                    Self::Unknown => "Unknown",
                }
            }

            /// The class that AMD gives the function, or the nearest one where AMD gives none.
            #[inline]
            pub const fn class(self) -> CLAPIType {
                match self {
                    $(Self::$name => CLAPIType::$class,)*
                    Self::Unknown => CLAPIType::Api,
                }
            }

            #[inline]
            pub(crate) const fn returns(self) -> Returns {
                match self {
                    $(Self::$name => Returns::$returns $((Object::$object))?,)*
                    Self::Unknown => Returns::Status,
                }
            }

            /// The parameters, in the order of the C prototype.
            #[inline]
            pub(crate) const fn params(self) -> &'static [Param] {
                match self {
                    $(Self::$name => &[$(Param::$param),*],)*
                    Self::Unknown => &[],
                }
            }
        }
    };
}

impl Function {
    /// The id, which never changes.
    pub const fn id(self) -> u16 {
        self as u16
    }

    /// Where the first parameter of this kind stands.
    #[inline]
    pub(crate) fn position(self, param: Param) -> Option<usize> {
        POSITIONS[self as usize][param as usize].checked_sub(1).map(usize::from)
    }
}

/// By id and kind of parameter, the first position counted from 1, or 0. Readers and rules ask for
/// several positions per call.
static POSITIONS: [[u8; 32]; Function::ALL[Function::ALL.len() - 1] as usize + 1] = {
    let (mut table, mut row) = ([[0; _]; _], 0);
    while row < Function::ALL.len() {
        let (function, params) = (Function::ALL[row], Function::ALL[row].params());
        let mut position = params.len();
        while position > 0 {
            table[function as usize][params[position - 1] as usize] = position as u8;
            position -= 1;
        }
        row += 1;
    }
    table
};

functions! {
    0 GetPlatformIDs, Api, Status, [Number, Handles, Pointer];
    1 GetPlatformInfo, Api, Status, [Platform, Number, Number, Pointer, Pointer];
    2 GetDeviceIDs, Api, Status, [Platform, DeviceType, Number, Handles, Pointer];
    3 GetDeviceInfo, Api, Status, [Device, Number, Number, Pointer, Pointer];
    4 CreateContext, Api, New(Context), [Pointer, Number, Handles, Pointer, Pointer, StatusOut];
    5 CreateContextFromType, Api, New(Context), [Pointer, DeviceType, Pointer, Pointer, StatusOut];
    6 RetainContext, Api, Status, [Context];
    7 ReleaseContext, Api, Status, [Context];
    8 GetContextInfo, Api, Status, [Context, Number, Number, Pointer, Pointer];
    9 CreateCommandQueue, Api, New(Queue), [Context, Device, QueueFlags, StatusOut];
    10 RetainCommandQueue, Api, Status, [Queue];
    11 ReleaseCommandQueue, Api, Status, [Queue];
    12 GetCommandQueueInfo, Api, Status, [Queue, Number, Number, Pointer, Pointer];
    13 CreateBuffer, Api, New(Buffer), [Context, MemFlags, Number, Pointer, StatusOut];
    14 CreateSubBuffer, Api, New(Buffer), [Mem, MemFlags, Number, Pointer, StatusOut];
    15 CreateImage2D, Api, New(Image),
        [Context, MemFlags, Pointer, Number, Number, Number, Pointer, StatusOut];
    16 CreateImage3D, Api, New(Image),
        [Context, MemFlags, Pointer, Number, Number, Number, Number, Number, Pointer, StatusOut];
    17 RetainMemObject, Api, Status, [Mem];
    18 ReleaseMemObject, Api, Status, [Mem];
    19 GetSupportedImageFormats, Api, Status, [Context, MemFlags, Number, Number, Pointer, Pointer];
    20 GetMemObjectInfo, Api, Status, [Mem, Number, Number, Pointer, Pointer];
    21 GetImageInfo, Api, Status, [Mem, Number, Number, Pointer, Pointer];
    22 SetMemObjectDestructorCallback, Api, Status, [Mem, Pointer, Pointer];
    23 CreateSampler, Api, New(Sampler), [Context, Number, Number, Number, StatusOut];
    24 RetainSampler, Api, Status, [Sampler];
    25 ReleaseSampler, Api, Status, [Sampler];
    26 GetSamplerInfo, Api, Status, [Sampler, Number, Number, Pointer, Pointer];
    27 CreateProgramWithSource, Api, New(Program), [Context, Number, Pointer, Pointer, StatusOut];
    28 CreateProgramWithBinary, Api, New(Program),
        [Context, Number, Handles, Pointer, Pointer, Pointer, StatusOut];
    29 RetainProgram, Api, Status, [Program];
    30 ReleaseProgram, Api, Status, [Program];
    31 BuildProgram, Api, Status, [Program, Number, Handles, Text, Pointer, Pointer];
    32 UnloadCompiler, Api, Status, [];
    33 GetProgramInfo, Api, Status, [Program, Number, Number, Pointer, Pointer];
    34 GetProgramBuildInfo, Api, Status, [Program, Device, Number, Number, Pointer, Pointer];
    35 CreateKernel, Api, New(Kernel), [Program, Text, StatusOut];
    36 CreateKernelsInProgram, Api, Status, [Program, Number, Created, Pointer];
    37 RetainKernel, Api, Status, [Kernel];
    38 ReleaseKernel, Api, Status, [Kernel];
    39 SetKernelArg, Api, Status, [Kernel, Number, Number, ArgValue];
    40 GetKernelInfo, Api, Status, [Kernel, Number, Number, Pointer, Pointer];
    41 GetKernelWorkGroupInfo, Api, Status, [Kernel, Device, Number, Number, Pointer, Pointer];
    42 WaitForEvents, Api, Status, [Number, WaitList];
    43 GetEventInfo, Api, Status, [Event, EventInfo, Number, Pointer, Pointer];
    44 CreateUserEvent, Api, New(Event), [Context, StatusOut];
    45 RetainEvent, Api, Status, [Event];
    46 ReleaseEvent, Api, Status, [Event];
    47 SetUserEventStatus, Api, Status, [Event, Number];
    48 SetEventCallback, Api, Status, [Event, Number, Pointer, Pointer];
    49 GetEventProfilingInfo, Api, Status, [Event, Number, Number, Pointer, Pointer];
    50 Flush, Api, Status, [Queue];
    51 Finish, Api, Status, [Queue];
    52 EnqueueReadBuffer, Memory, Status,
        [Queue, Mem, Blocking, Number, Number, Pointer, Number, WaitList, EventOut];
    53 EnqueueReadBufferRect, Memory, Status,
        [Queue, Mem, Blocking, Sizes, Sizes, Sizes, Number, Number, Number, Number, Pointer, Number, WaitList, EventOut];
    54 EnqueueWriteBuffer, Memory, Status,
        [Queue, Mem, Blocking, Number, Number, Pointer, Number, WaitList, EventOut];
    55 EnqueueWriteBufferRect, Memory, Status,
        [Queue, Mem, Blocking, Sizes, Sizes, Sizes, Number, Number, Number, Number, Pointer, Number, WaitList, EventOut];
    56 EnqueueCopyBuffer, Memory, Status,
        [Queue, Mem, Mem, Number, Number, Number, Number, WaitList, EventOut];
    57 EnqueueCopyBufferRect, Memory, Status,
        [Queue, Mem, Mem, Sizes, Sizes, Sizes, Number, Number, Number, Number, Number, WaitList, EventOut];
    58 EnqueueReadImage, Memory, Status,
        [Queue, Mem, Blocking, Sizes, Sizes, Number, Number, Pointer, Number, WaitList, EventOut];
    59 EnqueueWriteImage, Memory, Status,
        [Queue, Mem, Blocking, Sizes, Sizes, Number, Number, Pointer, Number, WaitList, EventOut];
    60 EnqueueCopyImage, Memory, Status, [Queue, Mem, Mem, Sizes, Sizes, Sizes, Number, WaitList, EventOut];
    61 EnqueueCopyImageToBuffer, Memory, Status,
        [Queue, Mem, Mem, Sizes, Sizes, Number, Number, WaitList, EventOut];
    62 EnqueueCopyBufferToImage, Memory, Status,
        [Queue, Mem, Mem, Number, Sizes, Sizes, Number, WaitList, EventOut];
    63 EnqueueMapBuffer, Memory, Address,
        [Queue, Mem, Blocking, MapFlags, Number, Number, Number, WaitList, EventOut, StatusOut];
    64 EnqueueMapImage, Memory, Address,
        [Queue, Mem, Blocking, MapFlags, Sizes, Sizes, Pointer, Pointer, Number, WaitList, EventOut, StatusOut];
    65 EnqueueUnmapMemObject, Other, Status, [Queue, Mem, Pointer, Number, WaitList, EventOut];
    66 EnqueueNDRangeKernel, Kernel, Status,
        [Queue, Kernel, Number, Sizes, Sizes, Sizes, Number, WaitList, EventOut];
    67 EnqueueTask, Kernel, Status, [Queue, Kernel, Number, WaitList, EventOut];
    68 EnqueueNativeKernel, Kernel, Status,
        [Queue, Pointer, Pointer, Number, Number, Handles, Pointer, Number, WaitList, EventOut];
    69 EnqueueAcquireD3D10ObjectsKHR, Data, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    70 EnqueueReleaseD3D10ObjectsKHR, Other, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    71 EnqueueAcquireGLObjects, Other, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    72 EnqueueReleaseGLObjects, Other, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    73 EnqueueMarker, Other, Status, [Queue, EventOut];
    74 EnqueueWaitForEvents, Api, Status, [Queue, Number, WaitList];
    75 EnqueueBarrier, Api, Status, [Queue];
    76 CreateFromGLBuffer, Api, New(Buffer), [Context, MemFlags, Number, StatusOut];
    77 CreateFromGLTexture2D, Api, New(Image), [Context, MemFlags, Number, Number, Number, StatusOut];
    78 CreateFromGLTexture3D, Api, New(Image), [Context, MemFlags, Number, Number, Number, StatusOut];
    79 CreateFromGLRenderbuffer, Api, New(Image), [Context, MemFlags, Number, StatusOut];
    80 GetGLObjectInfo, Api, Status, [Mem, Pointer, Pointer];
    81 GetGLTextureInfo, Api, Status, [Mem, Number, Number, Pointer, Pointer];
    82 CreateEventFromGLsyncKHR, Api, New(Event), [Context, Number, StatusOut];
    83 GetGLContextInfoKHR, Api, Status, [Pointer, Number, Number, Pointer, Pointer];
    84 CreateSubDevicesEXT, Api, Status, [Device, Pointer, Number, Created, Pointer];
    85 RetainDeviceEXT, Api, Status, [Device];
    86 ReleaseDeviceEXT, Api, Status, [Device];
    87 GetDeviceIDsFromD3D10KHR, Api, Status, [Platform, Number, Pointer, Number, Number, Handles, Pointer];
    88 CreateFromD3D10BufferKHR, Api, New(Buffer), [Context, MemFlags, Pointer, StatusOut];
    89 CreateFromD3D10Texture2DKHR, Api, New(Image), [Context, MemFlags, Pointer, Number, StatusOut];
    90 CreateFromD3D10Texture3DKHR, Api, New(Image), [Context, MemFlags, Pointer, Number, StatusOut];
    91 SetCommandQueueProperty, Api, Status, [Queue, QueueFlags, Number, Pointer];
    92 CreateSubDevices, Api, Status, [Device, Pointer, Number, Created, Pointer];
    93 RetainDevice, Api, Status, [Device];
    94 ReleaseDevice, Api, Status, [Device];
    95 CreateImage, Api, New(Image), [Context, MemFlags, Pointer, Pointer, Pointer, StatusOut];
    96 CreateProgramWithBuiltInKernels, Api, New(Program), [Context, Number, Handles, Text, StatusOut];
    97 CompileProgram, Api, Status,
        [Program, Number, Handles, Text, Number, Handles, Pointer, Pointer, Pointer];
    98 LinkProgram, Api, New(Program),
        [Context, Number, Handles, Text, Number, Handles, Pointer, Pointer, StatusOut];
    99 UnloadPlatformCompiler, Api, Status, [Platform];
    100 GetKernelArgInfo, Api, Status, [Kernel, Number, Number, Number, Pointer, Pointer];
    101 EnqueueFillBuffer, Data, Status,
        [Queue, Mem, Pointer, Number, Number, Number, Number, WaitList, EventOut];
    102 EnqueueFillImage, Data, Status, [Queue, Mem, Pointer, Sizes, Sizes, Number, WaitList, EventOut];
    103 EnqueueMigrateMemObjects, Other, Status, [Queue, Number, Handles, Number, Number, WaitList, EventOut];
    104 EnqueueMarkerWithWaitList, Other, Status, [Queue, Number, WaitList, EventOut];
    105 EnqueueBarrierWithWaitList, Other, Status, [Queue, Number, WaitList, EventOut];
    106 GetExtensionFunctionAddressForPlatform, Api, Address, [Platform, Text];
    107 CreateFromGLTexture, Api, New(Image), [Context, MemFlags, Number, Number, Number, StatusOut];
    108 GetExtensionFunctionAddress, Api, Address, [Text];
    109 CreateCommandQueueWithProperties, Api, New(Queue), [Context, Device, QueueProperties, StatusOut];
    110 CreatePipe, Api, New(Pipe), [Context, MemFlags, Number, Number, Pointer, StatusOut];
    111 GetPipeInfo, Api, Status, [Mem, Number, Number, Pointer, Pointer];
    112 SVMAlloc, Api, New(Allocation), [Context, MemFlags, Number, Number];
    113 SVMFree, Api, Nothing, [Context, Pointer];
    114 EnqueueSVMFree, Other, Status, [Queue, Number, Handles, Pointer, Pointer, Number, WaitList, EventOut];
    115 EnqueueSVMMemcpy, Data, Status,
        [Queue, Blocking, Pointer, Pointer, Number, Number, WaitList, EventOut];
    116 EnqueueSVMMemFill, Other, Status,
        [Queue, Pointer, Pointer, Number, Number, Number, WaitList, EventOut];
    117 EnqueueSVMMap, Other, Status,
        [Queue, Blocking, MapFlags, Pointer, Number, Number, WaitList, EventOut];
    118 EnqueueSVMUnmap, Data, Status, [Queue, Pointer, Number, WaitList, EventOut];
    119 CreateSamplerWithProperties, Api, New(Sampler), [Context, Pointer, StatusOut];
    120 SetKernelArgSVMPointer, Api, Status, [Kernel, Number, Pointer];
    121 SetKernelExecInfo, Api, Status, [Kernel, Number, Number, Pointer];
    122 SVMAllocAMD, Api, New(Allocation), [Context, MemFlags, Number, Number];
    123 SVMFreeAMD, Api, Nothing, [Context, Pointer];
    124 EnqueueSVMFreeAMD, Other, Status,
        [Queue, Number, Handles, Pointer, Pointer, Number, WaitList, EventOut];
    125 EnqueueSVMMemcpyAMD, Data, Status,
        [Queue, Blocking, Pointer, Pointer, Number, Number, WaitList, EventOut];
    126 EnqueueSVMMemFillAMD, Other, Status,
        [Queue, Pointer, Pointer, Number, Number, Number, WaitList, EventOut];
    127 EnqueueSVMMapAMD, Other, Status,
        [Queue, Blocking, MapFlags, Pointer, Number, Number, WaitList, EventOut];
    128 EnqueueSVMUnmapAMD, Data, Status, [Queue, Pointer, Number, WaitList, EventOut];
    129 SetKernelArgSVMPointerAMD, Api, Status, [Kernel, Number, Pointer];
    130 SetKernelExecInfoAMD, Api, Status, [Kernel, Number, Number, Pointer];
    131 CreateSsgFileObjectAMD, Api, New(File), [Context, Number, Pointer, StatusOut];
    132 GetSsgFileObjectInfoAMD, Api, Status, [File, Number, Number, Pointer, Pointer];
    133 RetainSsgFileObjectAMD, Api, Status, [File];
    134 ReleaseSsgFileObjectAMD, Api, Status, [File];
    135 EnqueueReadSsgFileAMD, Other, Status,
        [Queue, Mem, Blocking, Number, Number, File, Number, Number, WaitList, EventOut];
    136 EnqueueWriteSsgFileAMD, Other, Status,
        [Queue, Mem, Blocking, Number, Number, File, Number, Number, WaitList, EventOut];
    137 CloneKernel, Api, New(Kernel), [Kernel, StatusOut];
    138 CreateProgramWithIL, Api, New(Program), [Context, Pointer, Number, StatusOut];
    139 EnqueueSVMMigrateMem, Enqueue, Status,
        [Queue, Number, Handles, Pointer, Number, Number, WaitList, EventOut];
    140 GetDeviceAndHostTimer, Api, Status, [Device, Pointer, Pointer];
    141 GetHostTimer, Api, Status, [Device, Pointer];
    142 GetKernelSubGroupInfo, Api, Status,
        [Kernel, Device, Number, Number, Pointer, Number, Pointer, Pointer];
    143 SetDefaultDeviceCommandQueue, Api, Status, [Context, Device, Queue];
    144 SetProgramReleaseCallback, Api, Status, [Program, Pointer, Pointer];
    145 SetProgramSpecializationConstant, Api, Status, [Program, Number, Number, Pointer];
    // Functions that AMD never numbered. Ids are stored in recordings: append, never renumber.
    256 CreateBufferWithProperties, Api, New(Buffer),
        [Context, Pointer, MemFlags, Number, Pointer, StatusOut];
    257 CreateImageWithProperties, Api, New(Image),
        [Context, Pointer, MemFlags, Pointer, Pointer, Pointer, StatusOut];
    258 SetContextDestructorCallback, Api, Status, [Context, Pointer, Pointer];
    259 CreateCommandQueueWithPropertiesKHR, Api, New(Queue), [Context, Device, QueueProperties, StatusOut];
    260 CreateProgramWithILKHR, Api, New(Program), [Context, Pointer, Number, StatusOut];
    261 GetKernelSubGroupInfoKHR, Api, Status,
        [Kernel, Device, Number, Number, Pointer, Number, Pointer, Pointer];
    262 CreateFromEGLImageKHR, Api, New(Image), [Context, Number, Number, MemFlags, Pointer, StatusOut];
    263 EnqueueAcquireEGLObjectsKHR, Other, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    264 EnqueueReleaseEGLObjectsKHR, Other, Status, [Queue, Number, Handles, Number, WaitList, EventOut];
    265 CreateEventFromEGLSyncKHR, Api, New(Event), [Context, Number, Number, StatusOut];
    266 HostMemAllocINTEL, Api, New(Allocation), [Context, Pointer, Number, Number, StatusOut];
    267 DeviceMemAllocINTEL, Api, New(Allocation), [Context, Device, Pointer, Number, Number, StatusOut];
    268 SharedMemAllocINTEL, Api, New(Allocation), [Context, Device, Pointer, Number, Number, StatusOut];
    269 MemFreeINTEL, Api, Status, [Context, Pointer];
    270 MemBlockingFreeINTEL, Api, Status, [Context, Pointer];
    271 SetKernelArgMemPointerINTEL, Api, Status, [Kernel, Number, Pointer];
    272 EnqueueMemFillINTEL, Data, Status,
        [Queue, Pointer, Pointer, Number, Number, Number, WaitList, EventOut];
    273 EnqueueMemsetINTEL, Data, Status, [Queue, Pointer, Number, Number, Number, WaitList, EventOut];
    274 EnqueueMemcpyINTEL, Data, Status,
        [Queue, Blocking, Pointer, Pointer, Number, Number, WaitList, EventOut];
    275 EnqueueMigrateMemINTEL, Other, Status, [Queue, Pointer, Number, Number, Number, WaitList, EventOut];
    276 EnqueueMemAdviseINTEL, Other, Status, [Queue, Pointer, Number, Number, Number, WaitList, EventOut];
    277 EnqueueCommandBufferKHR, Other, Status, [Number, Handles, Pointer, Number, WaitList, EventOut];
}
