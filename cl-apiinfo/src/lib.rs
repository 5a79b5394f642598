#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(dead_code)]

mod arguments;
pub mod capture;
mod codes;
mod error;
mod function;
mod record;
mod source;
mod spelling;
mod traits;
mod values;

pub use arguments::{Argument, Arguments};
pub use codes::{CommandType, Status};
pub use error::{Error, Result};
pub use function::{CLAPIType, Function};
pub use record::{
    APIInfo, CLAPIInfo, CLDataEnqueueAPIInfo, CLEnqueueAPI, CLKernelAPIInfo, CLMemAPIInfo,
    CLOtherEnqueueAPIInfo, Call, Command,
};
pub use source::{Device, DeviceKind, Handler, Marker, Source, TraceInfo};
pub use traits::{
    IAPIInfoDataHandler, ICLAPIInfoDataHandler, ICLDataEnqueueApiInfoDataHandler,
    ICLEnqueueApiInfoDataHandler, ICLKernelApiInfoDataHandler, ICLMemApiInfoDataHandler,
    ICLOtherEnqueueApiInfoDataHandler,
};
pub use values::{Handle, KernelResources, WorkSize};
