//! Reports on a trace, with one rule of its own: kernels that sat in their queue for longer than
//! they ran.
//!
//! ```text
//! cargo run -p cl-apiinfo --example slow_starts -- TRACE
//! ```

use std::error::Error;
use std::fs::File;

use cl_apiinfo::{Analysis, Finding, ICLAPIInfoDataHandler, Place, Rule, Severity, TraceInfo};

struct SlowStarts(Finding);

impl Rule for SlowStarts {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler, place: Place) {
        let Some(launch) = call.as_kernel() else { return };
        let delay_ns =
            launch.running_ns().zip(launch.queued_ns()).map(|(start, queued)| start.saturating_sub(queued));
        if delay_ns.zip(launch.device_ns()).is_some_and(|(delay_ns, device_ns)| delay_ns > device_ns) {
            self.0.add(place, None);
        }
    }

    fn finish(&mut self, _trace: &TraceInfo) -> Vec<Finding> {
        if self.0.count > 0 { vec![self.0.clone()] } else { Vec::new() }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: slow_starts TRACE")?;
    let message = "kernels waited in their queue for longer than they ran";
    let rule =
        SlowStarts(Finding::new("slow-start", Severity::Advice, message, "Check what was ahead of them."));
    let report = Analysis::new().rule(rule).run(&mut cl_apiinfo::read(File::open(path)?)?)?;

    for kernel in &report.kernels {
        let timing = kernel.timing;
        println!("{}: {} launches, median {} ns", kernel.name, timing.calls, timing.median_ns);
    }
    for finding in &report.findings {
        println!("{} x{}: {}", finding.rule, finding.count, finding.message);
    }
    Ok(())
}
