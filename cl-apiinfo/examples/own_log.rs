//! Reports on a program's own log of OpenCL events, with no tracer: each row is a handler, and the log a source.
//!
//! ```text
//! cargo run -p cl-apiinfo --example own_log
//! ```

use std::ops::ControlFlow;

use cl_apiinfo::{
    Device, DeviceKind, Error, Handler, IAPIInfoDataHandler, ICLAPIInfoDataHandler,
    ICLEnqueueApiInfoDataHandler, ICLKernelApiInfoDataHandler, Marker, Report, Result, Source, TraceInfo,
    WorkSize,
};

const DEVICE: &str = "gfx906";

/// A synthetic log: the frame, the kernel, its work-items, and the event's queued, start and end times.
const LOG: &str = "\
1 blur   2073600   1000   9000 409000
1 reduce     256   2000 410000 470000
2 blur   2073600 500000 508000 910000
2 reduce     256 501000 911000 971000
";

struct Event<'a> {
    frame: &'a str,
    kernel: &'a str,
    items: u64,
    times: [u64; 3],
}

impl<'a> Event<'a> {
    fn parse(row: &'a str) -> Option<Self> {
        let mut fields = row.split_whitespace();
        let (frame, kernel) = (fields.next()?, fields.next()?);
        let mut number = || fields.next()?.parse().ok();
        Some(Self { frame, kernel, items: number()?, times: [number()?, number()?, number()?] })
    }
}

impl IAPIInfoDataHandler for Event<'_> {
    fn name(&self) -> &str {
        "clEnqueueNDRangeKernel"
    }
    fn start_ns(&self) -> u64 {
        self.times[0]
    }
    fn end_ns(&self) -> u64 {
        self.times[0]
    }
}

impl ICLAPIInfoDataHandler for Event<'_> {
    /// The log has the command, and not how long its call took.
    fn is_host_call(&self) -> bool {
        false
    }
    fn as_kernel(&self) -> Option<&dyn ICLKernelApiInfoDataHandler> {
        Some(self)
    }
}

impl ICLEnqueueApiInfoDataHandler for Event<'_> {
    fn device_name(&self) -> &str {
        DEVICE
    }
    fn queued_ns(&self) -> Option<u64> {
        Some(self.times[0])
    }
    fn running_ns(&self) -> Option<u64> {
        Some(self.times[1])
    }
    fn complete_ns(&self) -> Option<u64> {
        Some(self.times[2])
    }
}

impl ICLKernelApiInfoDataHandler for Event<'_> {
    fn kernel_name(&self) -> &str {
        self.kernel
    }
    fn global_size(&self) -> Option<WorkSize> {
        WorkSize::new(&[self.items])
    }
}

struct Log<'a>(&'a str);

impl Source for Log<'_> {
    fn read(&mut self, handler: &mut dyn Handler) -> Result<TraceInfo> {
        let parse = |(row, line)| {
            let damaged =
                || Error::at_line(line, format!("expected two names and four numbers, found `{row}`"));
            Event::parse(row).ok_or_else(damaged)
        };
        let events: Vec<_> = self.0.lines().zip(1..).map(parse).collect::<Result<_>>()?;
        let mut frames = events.chunk_by(|a, b| a.frame == b.frame);

        let mut info = TraceInfo::new("own log");
        info.complete = frames.try_for_each(|frame| deliver(frame, handler)).is_continue();
        info.has_arguments = false;
        // The rules about launch shapes judge by these.
        let mut device = Device::new(DEVICE);
        (device.kind, device.vendor, device.compute_units) =
            (Some(DeviceKind::Gpu), Some("AMD".into()), Some(60));
        info.devices.push(device);
        Ok(info)
    }
}

/// Hands over the events of one frame, within a marker.
fn deliver(frame: &[Event<'_>], handler: &mut dyn Handler) -> ControlFlow<()> {
    let marker = Marker::new("frame", frame[0].times[0], frame[frame.len() - 1].times[2]);
    handler.marker_opened(&marker);
    frame.iter().try_for_each(|event| handler.call(event))?;
    handler.marker(&marker)
}

fn describe(log: &str) -> Result<Vec<String>> {
    let report = Report::of(&mut Log(log))?;
    let kernels = report.kernels.iter().map(|row| format!("{}: {} ns", row.name, row.timing.total_ns));
    let frames = report
        .markers
        .iter()
        .map(|row| format!("{}: busy for {} of {} ns", row.name, row.device_ns, row.timing.total_ns));
    let findings = report.findings.iter().map(|finding| format!("{}: {}", finding.rule, finding.message));
    Ok(kernels.chain(frames).chain(findings).collect())
}

fn main() -> Result<()> {
    println!("{}", describe(LOG)?.join("\n"));
    Ok(())
}

#[test]
fn the_log_adds_up_and_damage_names_its_line() {
    let small = "small-global-size: reduce runs only 256 work-items, too few for the 60 compute units of gfx906 (2 launches)";
    let expected = ["blur: 802000 ns", "reduce: 120000 ns", "frame: busy for 922000 of 940000 ns", small];
    assert_eq!(describe(LOG).unwrap(), expected);
    assert!(describe(&LOG.replace("410000", "soon")).unwrap_err().to_string().starts_with("line 2: "));
}
