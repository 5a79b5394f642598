//! Rules that judge a call alone: it failed, or its function is deprecated.

use std::collections::BTreeMap;

use super::{Tally, Verdict, counted};
use crate::report::Seen;
use crate::summary::Devices;
use crate::{Function, Severity, Status, TraceInfo};

pub(super) const FAILED_CALL: &str = "failed-call";
pub(super) const DEPRECATED: &str = "deprecated";
const UNFINISHED: &str = "unfinished-commands";

/// An OpenCL version: major and minor.
type Version = (u32, u32);

#[derive(Default)]
pub(super) struct Calls {
    failed: BTreeMap<(String, Option<Status>), Tally>,
    deprecated: BTreeMap<Function, Tally>,
}

impl Calls {
    pub fn call(&mut self, seen: &Seen<'_>) {
        if seen.counts && seen.failed {
            let tally = self.failed.entry((seen.call.name().into(), seen.call.status())).or_default();
            tally.add(seen.place, None);
        }
        if seen.counts && replacement(seen.function).is_some() && seen.place.is_host_call {
            self.deprecated.entry(seen.function).or_default().add(seen.place, None);
        }
    }

    pub fn finish(self, trace: &TraceInfo, devices: &Devices, verdict: &mut Verdict) {
        for ((name, status), tally) in self.failed {
            let outcome = match status {
                None => "returned NULL".into(),
                Some(Status::UNLISTED) => "failed with an extension's error".into(),
                Some(status) => format!("failed with {status}"),
            };
            let message = format!("{} of {name} {outcome}", counted(tally.count(), "call"));
            let (severity, advice) = on_failure(&name, status);
            verdict.report(FAILED_CALL, severity, tally, message, advice);
        }
        let oldest = oldest_version(trace, devices);
        for (function, tally) in self.deprecated {
            let Some((since, instead)) = replacement(function) else { continue };
            let version = format!("OpenCL {}.{}", since.0, since.1);
            let advice = match oldest {
                Some(oldest) if oldest < since => continue,
                Some(_) => {
                    format!("Use {instead}, unless the program must also run on versions before {version}.")
                }
                None => format!("Use {instead} where the platform has {version} or later."),
            };
            let calls = counted(tally.count(), "call");
            let message = format!("{calls} of {}, which is deprecated since {version}", function.name());
            verdict.report(DEPRECATED, Severity::Advice, tally, message, &advice);
        }
        if let Some(pending) = trace.pending_commands.filter(|_| trace.complete) {
            let mut tally = Tally::default();
            tally.add_many(pending, None, &[]);
            let message = format!("The program ended with {} unfinished", counted(pending, "command"));
            let advice =
                "Call clFinish before the end if their results matter. Otherwise do not enqueue them.";
            verdict.report(UNFINISHED, Severity::Warning, tally, message, advice);
        }
    }
}

fn on_failure(name: &str, status: Option<Status>) -> (Severity, &'static str) {
    let asks = name.starts_with("clGet");
    let advice = match status {
        Some(
            Status::DEVICE_NOT_FOUND
            | Status::PLATFORM_NOT_FOUND_KHR
            | Status::INVALID_VALUE
            | Status::KERNEL_ARG_INFO_NOT_AVAILABLE,
        ) if asks => {
            return (Severity::Warning, "This is harmless if the program only probes for what is there.");
        }
        Some(
            Status::BUILD_PROGRAM_FAILURE | Status::COMPILE_PROGRAM_FAILURE | Status::LINK_PROGRAM_FAILURE,
        ) => "Read the compiler's messages with clGetProgramBuildInfo and CL_PROGRAM_BUILD_LOG.",
        Some(Status::INVALID_WORK_GROUP_SIZE) => {
            "Check the work-group size against CL_KERNEL_WORK_GROUP_SIZE and reqd_work_group_size, and that it \
             divides the global size."
        }
        Some(Status::INVALID_KERNEL_ARGS) => "Set every argument of the kernel before the launch.",
        Some(Status::PROFILING_INFO_NOT_AVAILABLE) => {
            "Create the queue with CL_QUEUE_PROFILING_ENABLE, and ask only after the command has ended."
        }
        None => "Pass errcode_ret, where the function has one, to learn the cause.",
        _ => "Check the status: later calls may depend on what this one did not do.",
    };
    (Severity::Error, advice)
}

/// The version that deprecated a function, and what to use instead.
fn replacement(function: Function) -> Option<(Version, &'static str)> {
    use Function as F;
    Some(match function {
        F::SetCommandQueueProperty => ((1, 1), "the properties of the queue's creation"),
        F::CreateImage2D | F::CreateImage3D => ((1, 2), "clCreateImage"),
        F::CreateFromGLTexture2D | F::CreateFromGLTexture3D => ((1, 2), "clCreateFromGLTexture"),
        F::EnqueueMarker => ((1, 2), "clEnqueueMarkerWithWaitList"),
        F::EnqueueBarrier | F::EnqueueWaitForEvents => ((1, 2), "clEnqueueBarrierWithWaitList"),
        F::UnloadCompiler => ((1, 2), "clUnloadPlatformCompiler"),
        F::GetExtensionFunctionAddress => ((1, 2), "clGetExtensionFunctionAddressForPlatform"),
        F::EnqueueTask => ((2, 0), "clEnqueueNDRangeKernel"),
        F::CreateCommandQueue => ((2, 0), "clCreateCommandQueueWithProperties"),
        F::CreateSampler => ((2, 0), "clCreateSamplerWithProperties"),
        _ => return None,
    })
}

/// The lowest version among the devices in use or, if none of those says, among all.
fn oldest_version(trace: &TraceInfo, devices: &Devices) -> Option<Version> {
    let version = |device: &crate::Device| {
        let number = device.version.as_deref()?.strip_prefix("OpenCL ")?.split(' ').next()?;
        let (major, minor) = number.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let in_use = devices.names().filter_map(|name| trace.device(name)).filter_map(version).min();
    in_use.or_else(|| trace.devices.iter().filter_map(version).min())
}
