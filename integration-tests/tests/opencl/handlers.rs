//! A record type, a handler and a rule that the library has never heard of.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::ControlFlow;

use cl_apiinfo::{
    Analysis, CLAPIInfo, Finding, Handler, IAPIInfoDataHandler, ICLAPIInfoDataHandler,
    ICLEnqueueApiInfoDataHandler, ICLKernelApiInfoDataHandler, Marker, Place, Report, Rule, Severity, Source,
    TraceInfo, atp,
};

fn sample() -> atp::Reader<File> {
    atp::read(File::open(integration_tests::repo(crate::SAMPLE)).unwrap()).unwrap()
}

/// A row of someone's own timing log: the function, when it ran, and the kernel that it launched.
struct LogRow(&'static str, [u64; 2], Option<(&'static str, [u64; 2])>);

impl IAPIInfoDataHandler for LogRow {
    fn name(&self) -> &str {
        self.0
    }
    fn start_ns(&self) -> u64 {
        self.1[0]
    }
    fn end_ns(&self) -> u64 {
        self.1[1]
    }
}

impl ICLAPIInfoDataHandler for LogRow {
    fn as_kernel(&self) -> Option<&dyn ICLKernelApiInfoDataHandler> {
        self.2.is_some().then_some(self)
    }
}

impl ICLEnqueueApiInfoDataHandler for LogRow {
    fn device_name(&self) -> &str {
        "my device"
    }
    fn running_ns(&self) -> Option<u64> {
        Some(self.2?.1[0])
    }
    fn complete_ns(&self) -> Option<u64> {
        Some(self.2?.1[1])
    }
}

impl ICLKernelApiInfoDataHandler for LogRow {
    fn kernel_name(&self) -> &str {
        self.2.map_or("", |kernel| kernel.0)
    }
}

#[test]
fn a_type_of_ones_own_gets_the_same_report_as_ours() {
    let mut log = vec![
        LogRow("clBuildProgram", [0, 20_000_000], None),
        LogRow("clEnqueueNDRangeKernel", [20_000_100, 20_000_200], Some(("saxpy", [20_001_000, 20_004_000]))),
        LogRow("clEnqueueNDRangeKernel", [20_000_300, 20_000_350], Some(("saxpy", [20_005_000, 20_006_000]))),
        LogRow("clFinish", [20_000_400, 20_006_500], None),
    ];
    let report = Report::of(&mut log).unwrap();
    assert_eq!(
        (report.wall_ns, report.busy_ns, report.kernels[0].timing.mean_ns),
        (20_006_500, Some(4_000), 2_000)
    );

    let mut ours: Vec<CLAPIInfo<'_>> = log.iter().map(|row| CLAPIInfo::from_handler(row)).collect();
    assert_eq!(Report::of(&mut ours).unwrap(), report);
    insta::assert_json_snapshot!(report);
}

/// Lists what happens until the first frame ends.
#[derive(Default)]
struct FirstFrame(Vec<String>);

impl Handler for FirstFrame {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler) -> ControlFlow<()> {
        let detail = match (call.as_kernel(), call.as_memory()) {
            (Some(launch), _) => format!(" {} {}", launch.kernel_name(), launch.local_size_string()),
            (_, Some(transfer)) => format!(" {} bytes", transfer.transfer_bytes().unwrap()),
            _ => String::new(),
        };
        self.0.push(format!("  {}{detail}", call.name()));
        ControlFlow::Continue(())
    }

    fn marker_opened(&mut self, marker: &Marker<'_>) {
        self.0.push(format!("{}:", marker.name));
    }

    fn marker(&mut self, marker: &Marker<'_>) -> ControlFlow<()> {
        if marker.name == "frame" { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

#[test]
fn a_handler_receives_records_one_at_a_time_and_can_stop() {
    let (mut source, mut handler) = (sample(), FirstFrame::default());
    assert!(!source.read(&mut handler).unwrap().complete);
    insta::assert_snapshot!(handler.0.join("\n"));
    assert_eq!(
        Report::of(&mut source).unwrap(),
        Report::of(&mut sample()).unwrap(),
        "a second read starts over"
    );
}

/// Launches that take over their budget.
struct Budget(u64, BTreeMap<String, Finding>);

impl Rule for Budget {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler, place: Place) {
        let Some(launch) = call.as_kernel() else { return };
        if let Some(over_ns) = launch.device_ns().and_then(|device_ns| device_ns.checked_sub(self.0)) {
            let message = format!("{} is over its budget", launch.kernel_name());
            let new = || Finding::new("budget", Severity::Warning, message, "Speed it up.");
            self.1.entry(launch.kernel_name().into()).or_insert_with(new).add(place, Some(over_ns));
        }
    }

    fn finish(&mut self, _: &TraceInfo) -> Vec<Finding> {
        std::mem::take(&mut self.1).into_values().collect()
    }
}

#[test]
fn a_rule_of_ones_own_is_ranked_with_ours() {
    let report = Analysis::new().rule(Budget(2_000_000, BTreeMap::new())).run(&mut sample()).unwrap();
    let budget = report.findings.iter().find(|finding| finding.rule == "budget").unwrap();
    assert_eq!(
        (budget.count, budget.time_ns),
        (20, Some(report.kernels[0].timing.total_ns - 20 * 2_000_000))
    );
    let line = |finding: &Finding| {
        format!("{:?} {} x{}: {}", finding.time_ns, finding.rule, finding.count, finding.message)
    };
    insta::assert_snapshot!(report.findings.iter().map(line).collect::<Vec<_>>().join("\n"));
}
