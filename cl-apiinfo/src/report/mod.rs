//! The report on a trace, and the analysis that makes it in one pass.

mod analysis;
mod finding;
mod seen;
mod threads;

use serde::Serialize;

pub use analysis::Analysis;
pub use finding::{Finding, Place, Rule, Severity, SkippedRule};
pub(crate) use seen::{Seen, SeenCommand};

use crate::{CommandType, KernelResources, Result, Source, TraceInfo, WorkSize};

/// Where the time went, and what to fix. Times are nanoseconds, and instants are on the trace's clock.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// False if the trace was cut short or lost records.
    pub complete: bool,
    /// What the trace says about itself, with the analysis's own warnings added.
    pub trace: TraceInfo,
    /// The start of the trace's first call, from which a window is measured.
    pub origin_ns: u64,
    /// The start of the first call in the report.
    pub start_ns: u64,
    /// The end of the last call or command in the report.
    pub end_ns: u64,
    /// The time from `start_ns` to `end_ns`.
    pub wall_ns: u64,
    /// The number of calls.
    pub calls: u64,
    /// The number of threads that made them.
    pub threads: u64,
    /// The number of processes that made them.
    pub processes: u64,
    /// Host time in calls, summed over threads, or `None` if the report has no calls.
    pub api_ns: Option<u64>,
    /// The sum of all commands' device times, or `None` if no command has any.
    pub device_ns: Option<u64>,
    /// Time in which any device ran a command, or `None` if no command has device times.
    pub busy_ns: Option<u64>,
    /// Kernels and transfers that were enqueued but have no usable device times, and so are in no
    /// summary but `api`.
    pub untimed_commands: u64,
    /// Host time per function, longest first.
    pub api: Vec<ApiSummary>,
    /// Device time per kernel and device, longest first.
    pub kernels: Vec<KernelSummary>,
    /// Device time per type of transfer, longest first.
    pub transfers: Vec<TransferSummary>,
    /// The devices that ran commands, busiest first.
    pub devices: Vec<DeviceSummary>,
    /// The contexts that ran kernels or transfers, by process and id.
    pub contexts: Vec<ContextSummary>,
    /// The longest launches, at present 20 of them, longest first.
    pub longest_kernels: Vec<Dispatch>,
    /// The longest transfers, as many, longest first.
    pub longest_transfers: Vec<Transfer>,
    /// Time within markers, longest first.
    pub markers: Vec<MarkerSummary>,
    /// What to fix, costliest first.
    pub findings: Vec<Finding>,
    /// The rules that could not run on this trace.
    pub skipped_rules: Vec<SkippedRule>,
}

impl Report {
    /// The report on a whole trace with the built-in rules. [`Analysis`] has the options.
    ///
    /// # Errors
    /// Those of the source.
    pub fn of(source: &mut dyn Source) -> Result<Self> {
        Analysis::new().run(source)
    }

    /// The device time of all kernels together.
    pub fn kernel_ns(&self) -> u64 {
        self.kernels.iter().fold(0, |sum, kernel| sum.saturating_add(kernel.timing.total_ns))
    }

    /// The device time of all transfers together.
    pub fn transfer_ns(&self) -> u64 {
        self.transfers.iter().fold(0, |sum, transfer| sum.saturating_add(transfer.timing.total_ns))
    }

    /// The bytes of all transfers together, unless the size of some is unknown.
    pub fn transfer_bytes(&self) -> Option<u64> {
        self.transfers.iter().try_fold(0, |sum: u64, transfer| Some(sum.saturating_add(transfer.bytes?)))
    }
}

/// The spread of a set of durations. The median and the percentile are exact for up to 4,096 durations, and
/// within 0.8% for more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// How many there are.
    pub calls: u64,
    /// Their sum.
    pub total_ns: u64,
    /// The shortest above zero, since a zero only says that the clock did not tick. 0 if all are zero.
    pub min_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// The mean, rounded down.
    pub mean_ns: u64,
    /// The median by nearest rank: of an even number, the lower middle one.
    pub median_ns: u64,
    /// The 95th percentile by nearest rank.
    pub p95_ns: u64,
}

/// The host time of one function.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ApiSummary {
    /// The function's name.
    pub name: String,
    /// The time from call to return.
    #[serde(flatten)]
    pub timing: Timing,
}

/// The device time of one kernel on one device.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelSummary {
    /// The kernel's name.
    pub name: String,
    /// The device's name.
    pub device: String,
    /// The time from start to end on the device.
    #[serde(flatten)]
    pub timing: Timing,
    /// The time from entering the queue to starting.
    pub queue_delay: Option<Timing>,
    /// The same launches by shape, longest first.
    pub shapes: Vec<ShapeSummary>,
}

/// The launches of a kernel that have the same sizes and resources.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShapeSummary {
    /// The global size. `None` if it is not known, and for the shapes past the limit, taken together.
    pub global_size: Option<WorkSize>,
    /// The work-group size, unless the runtime chose it.
    pub local_size: Option<WorkSize>,
    /// What the kernel needs on the device.
    pub resources: KernelResources,
    /// The time from start to end on the device.
    #[serde(flatten)]
    pub timing: Timing,
}

/// The device time of one type of transfer, map or fill.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TransferSummary {
    /// The type.
    pub command: CommandType,
    /// The bytes, unless the size of any is not known.
    pub bytes: Option<u64>,
    /// The time from start to end on the device.
    #[serde(flatten)]
    pub timing: Timing,
    /// The time from entering the queue to starting.
    pub queue_delay: Option<Timing>,
    /// The same transfers by process and queue.
    pub queues: Vec<QueueTransfers>,
}

/// The transfers of one type on one queue.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QueueTransfers {
    /// The process.
    pub process_id: u32,
    /// The context's number.
    pub context_id: Option<u64>,
    /// The queue's number.
    pub queue_id: Option<u64>,
    /// Their sums.
    #[serde(flatten)]
    pub totals: TransferTotals,
}

/// The sums of a set of transfers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TransferTotals {
    /// How many there are.
    pub calls: u64,
    /// Their bytes, unless the size of any is not known.
    pub bytes: Option<u64>,
    /// Their device time.
    pub total_ns: u64,
}

impl Default for TransferTotals {
    fn default() -> Self {
        Self { calls: 0, bytes: Some(0), total_ns: 0 }
    }
}

impl TransferTotals {
    pub(crate) fn add(&mut self, bytes: Option<u64>, device_ns: u64) {
        self.calls += 1;
        self.bytes = self.bytes.zip(bytes).map(|(sum, bytes)| sum.saturating_add(bytes));
        self.total_ns = self.total_ns.saturating_add(device_ns);
    }
}

/// How busy one device was. Commands that overlap count once.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DeviceSummary {
    /// The device's name.
    pub name: String,
    /// The commands that it ran, without markers and barriers.
    pub commands: u64,
    /// The time in which it ran at least one.
    pub busy_ns: u64,
    /// The rest of the report's wall time.
    pub idle_ns: u64,
    /// The part of `idle_ns` between its first command's start and its last one's end.
    pub gaps_ns: u64,
}

/// What was made and run in one context.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContextSummary {
    /// The process.
    pub process_id: u32,
    /// The context's number.
    pub context_id: u64,
    /// The queues that were created.
    pub queues: u64,
    /// The buffers that were created, without sub-buffers.
    pub buffers: u64,
    /// The images that were created.
    pub images: u64,
    /// The launches on each device, in order of first use.
    pub kernels: Vec<DeviceLaunches>,
    /// Reads of buffers and images.
    pub reads: TransferTotals,
    /// Writes of buffers and images.
    pub writes: TransferTotals,
    /// Maps of buffers and images.
    pub maps: TransferTotals,
    /// Copies between buffers and images.
    pub copies: TransferTotals,
}

/// The launches of one context on one device.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DeviceLaunches {
    /// The device's name.
    pub device: String,
    /// How many there are.
    pub calls: u64,
    /// Their device time.
    pub total_ns: u64,
}

/// One launch.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Dispatch {
    /// The kernel's name.
    pub name: String,
    /// The device's name.
    pub device: String,
    /// The context's number.
    pub context_id: Option<u64>,
    /// The queue's number.
    pub queue_id: Option<u64>,
    /// The device time.
    pub duration_ns: u64,
    /// The global size.
    pub global_size: Option<WorkSize>,
    /// The work-group size, unless the runtime chose it.
    pub local_size: Option<WorkSize>,
    /// The call that enqueued it.
    pub place: Place,
}

/// One transfer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transfer {
    /// The type.
    pub command: CommandType,
    /// The device's name.
    pub device: String,
    /// The context's number.
    pub context_id: Option<u64>,
    /// The queue's number.
    pub queue_id: Option<u64>,
    /// The device time.
    pub duration_ns: u64,
    /// The size.
    pub bytes: Option<u64>,
    /// The call that enqueued it.
    pub place: Place,
}

/// The markers of one name and group. Nested markers each count what happens within them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MarkerSummary {
    /// The name.
    pub name: String,
    /// The group.
    pub group: String,
    /// The time from opening to closing.
    #[serde(flatten)]
    pub timing: Timing,
    /// Host time of the calls that the marker's thread finished within it.
    pub api_ns: u64,
    /// Device time of the commands that those calls enqueued.
    pub device_ns: u64,
}
