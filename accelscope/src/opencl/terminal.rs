//! The report as text for a terminal.

use std::io::{self, Write};

use cl_apiinfo::{Finding, Place, Report, Timing, TransferTotals};

use super::verdict;
use super::words::{command, or_unnamed, rate, shape_label, shapes_of, sizes};
use crate::occupancy::Join;
use crate::table::Column::{self, Number, Text};
use crate::table::{self, Table, paragraph};
use crate::text::{self, count, duration, or_unknown, percent};

/// How many rows are shown without `--all`.
const TOP_ROWS: usize = 10;
const TOP_SHAPES: usize = 3;
const TOP_LONGEST: usize = 5;
const ALL_LONGEST: usize = 20;
const TOP_PLACES: usize = 3;
const NAME_WIDTH: usize = 48;
/// Below this width the tables leave out their least telling columns.
const WIDE: u16 = 100;

struct View<'a> {
    out: &'a mut dyn Write,
    report: &'a Report,
    all: bool,
}

/// A table with columns that are left out where they say nothing or do not fit.
struct Sparse {
    table: Table,
    shown: Vec<bool>,
}

impl Sparse {
    fn new(columns: &[(Column<'_>, bool)]) -> Self {
        let kept: Vec<_> = columns.iter().filter(|column| column.1).map(|column| column.0).collect();
        Self { table: Table::new(&kept), shown: columns.iter().map(|column| column.1).collect() }
    }

    fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.table.row(cells.into_iter().zip(&self.shown).filter(|cell| *cell.1).map(|cell| cell.0));
    }
}

pub fn write(
    out: &mut dyn Write,
    name: &str,
    report: &Report,
    occupancy: &Join,
    all: bool,
) -> io::Result<()> {
    let program = [&report.trace.application, &report.trace.application_arguments].into_iter().flatten();
    let program: Vec<&str> = program.map(String::as_str).collect();
    let title = if program.is_empty() {
        name.into()
    } else {
        format!("{name}: {}", text::shorten(&program.join(" "), 200))
    };
    paragraph(out, "", &title)?;
    writeln!(out)?;
    verdict(report).iter().try_for_each(|(label, line)| paragraph(out, &format!("{label:<13}"), line))?;
    let mut view = View { out, report, all };
    view.findings()?;
    view.kernels()?;
    occupancy.write_table(view.out, report, all)?;
    view.transfers()?;
    view.calls()?;
    view.markers()?;
    view.contexts()?;
    view.longest()?;
    view.gaps()
}

impl<'a> View<'a> {
    fn top<T>(&self, rows: &'a [T], limit: usize) -> &'a [T] {
        if self.all { rows } else { &rows[..rows.len().min(limit)] }
    }

    fn section(&mut self, title: &str, rows: usize, table: Sparse) -> io::Result<()> {
        if rows == 0 {
            return Ok(());
        }
        writeln!(self.out, "\n{title}")?;
        table.table.write(self.out)?;
        self.rest(rows)
    }

    fn rest(&mut self, rows: usize) -> io::Result<()> {
        if self.all || rows <= TOP_ROWS {
            return Ok(());
        }
        writeln!(self.out, "  and {} more (--all shows them)", count((rows - TOP_ROWS) as u64))
    }

    fn findings(&mut self) -> io::Result<()> {
        let findings = &self.report.findings;
        if !findings.is_empty() {
            writeln!(self.out, "\nFindings, costliest first")?;
        }
        let serious = |finding: &Finding| finding.severity == cl_apiinfo::Severity::Error;
        let (all, mut shown) = (self.all, 0);
        for (index, finding) in findings
            .iter()
            .enumerate()
            .filter(|(index, finding)| all || *index < TOP_ROWS || serious(finding))
        {
            let stake = finding
                .time_ns
                .map_or(String::new(), |time_ns| format!(", up to {} at stake", duration(time_ns)));
            writeln!(
                self.out,
                "{:>3}. {} ({}{stake})",
                index + 1,
                text::terminal(&finding.rule),
                finding.severity
            )?;
            paragraph(self.out, "     ", &format!("{}.", finding.message))?;
            if !finding.places.is_empty() {
                let places = self.places(finding);
                paragraph(self.out, "     Where: ", &places)?;
            }
            paragraph(self.out, "     Fix:   ", &finding.advice)?;
            shown += 1;
        }
        self.rest(TOP_ROWS + findings.len() - shown)
    }

    /// `thread 7, calls 3, 9, 12 and 40 more (from 1.20 ms into the run)`.
    fn places(&self, finding: &Finding) -> String {
        let from = format!(
            "{} {} into the run",
            if finding.count > 1 { "from" } else { "at" },
            self.since_start(&finding.places[0])
        );
        let places: Vec<Place> =
            finding.places.iter().copied().filter(|place| place.is_host_call).take(TOP_PLACES).collect();
        if places.is_empty() {
            return from;
        }
        let same_thread = |a: &Place, b: &Place| (a.process_id, a.thread_id) == (b.process_id, b.thread_id);
        let runs = places.chunk_by(same_thread).map(|run| {
            let numbers: Vec<String> = run.iter().map(|place| place.sequence_id.to_string()).collect();
            format!(
                "{}, call{} {}",
                self.thread(&run[0]),
                if run.len() > 1 { "s" } else { "" },
                numbers.join(", ")
            )
        });
        let mut line = runs.collect::<Vec<_>>().join("; ");
        if finding.count > places.len() as u64 {
            line += &format!(" and {} more", count(finding.count - places.len() as u64));
        }
        format!("{line} ({from})")
    }

    fn thread(&self, place: &Place) -> String {
        let process =
            if self.report.processes > 1 { format!("process {}, ", place.process_id) } else { String::new() };
        format!("{process}thread {}", place.thread_id)
    }

    fn since_start(&self, place: &Place) -> String {
        duration(place.start_ns.saturating_sub(self.report.origin_ns))
    }

    fn kernels(&mut self) -> io::Result<()> {
        let (report, wide) = (self.report, table::width() >= WIDE);
        let several_devices = report.kernels.iter().any(|kernel| kernel.device != report.kernels[0].device);
        let shapes = || report.kernels.iter().flat_map(|kernel| &kernel.shapes);
        let mut table = Sparse::new(&[
            (Text("kernel"), true),
            (Text("device"), several_devices),
            (Text("global/group"), shapes().any(|shape| shape.global_size.is_some())),
            (Number("calls"), true),
            (Number("total"), true),
            (Number("share"), true),
            (Number("median"), true),
            (Number("p95"), wide || !several_devices),
            (Number("max"), wide && !several_devices),
            (Number("queued"), wide && report.kernels.iter().any(|kernel| kernel.queue_delay.is_some())),
        ]);
        let whole_ns = report.kernel_ns();
        for kernel in self.top(&report.kernels, TOP_ROWS) {
            let labels = [name(&kernel.name), or_unnamed(&kernel.device).into(), shapes_of(kernel)];
            table.row(
                labels
                    .into_iter()
                    .chain(figures(&kernel.timing, whole_ns))
                    .chain([median(kernel.queue_delay)]),
            );
            for shape in self.top(&kernel.shapes, TOP_SHAPES).iter().filter(|_| kernel.shapes.len() > 1) {
                let labels = [String::new(), String::new(), shape_label(kernel, shape)];
                table.row(labels.into_iter().chain(figures(&shape.timing, whole_ns)).chain([String::new()]));
            }
        }
        self.section("Kernels, by device time", report.kernels.len(), table)
    }

    fn transfers(&mut self) -> io::Result<()> {
        let (transfers, wide) = (&self.report.transfers, table::width() >= WIDE);
        let sized = transfers.iter().any(|transfer| transfer.bytes.is_some());
        let mut table = Sparse::new(&[
            (Text("command"), true),
            (Number("calls"), true),
            (Number("bytes"), sized),
            (Number("total"), true),
            (Number("rate"), sized),
            (Number("median"), true),
            (Number("p95"), wide),
            (Number("queued"), wide && transfers.iter().any(|transfer| transfer.queue_delay.is_some())),
        ]);
        for transfer in self.top(transfers, TOP_ROWS) {
            let timing = transfer.timing;
            table.row([
                command(transfer.command),
                count(timing.calls),
                or_unknown(transfer.bytes.map(text::bytes)),
                duration(timing.total_ns),
                rate(transfer.command, transfer.bytes, timing.total_ns),
                duration(timing.median_ns),
                duration(timing.p95_ns),
                median(transfer.queue_delay),
            ]);
        }
        self.section("Transfers, by device time", transfers.len(), table)
    }

    fn calls(&mut self) -> io::Result<()> {
        let columns = [
            Text("function"),
            Number("calls"),
            Number("total"),
            Number("share"),
            Number("median"),
            Number("p95"),
        ];
        let mut columns = columns.map(|column| (column, true)).to_vec();
        columns.push((Number("max"), table::width() >= WIDE));
        let mut table = Sparse::new(&columns);
        for function in self.top(&self.report.api, TOP_ROWS) {
            table.row(
                [name(&function.name)]
                    .into_iter()
                    .chain(figures(&function.timing, self.report.api_ns.unwrap_or(0))),
            );
        }
        self.section("Calls, by host time", self.report.api.len(), table)
    }

    fn markers(&mut self) -> io::Result<()> {
        let columns = [
            Text("marker"),
            Text("group"),
            Number("times"),
            Number("total"),
            Number("median"),
            Number("in calls"),
            Number("on device"),
        ];
        let mut table = Sparse::new(&columns.map(|column| (column, true)));
        for marker in self.top(&self.report.markers, TOP_ROWS) {
            let times = [marker.timing.total_ns, marker.timing.median_ns, marker.api_ns, marker.device_ns];
            table.row(
                [name(&marker.name), name(&marker.group), count(marker.timing.calls)]
                    .into_iter()
                    .chain(times.map(duration)),
            );
        }
        self.section("Markers", self.report.markers.len(), table)
    }

    /// One context says little that the other tables do not.
    fn contexts(&mut self) -> io::Result<()> {
        let contexts = &self.report.contexts;
        if contexts.len() < 2 && !self.all {
            return Ok(());
        }
        let mut table = Sparse::new(&[
            (Number("process"), self.report.processes > 1),
            (Number("context"), true),
            (Number("queues"), true),
            (Number("buffers"), true),
            (Number("images"), true),
            (Number("launches"), true),
            (Number("time"), true),
            (Number("transfers"), true),
            (Number("time"), true),
        ]);
        for context in self.top(contexts, TOP_ROWS) {
            let sum = |(calls, total_ns): (u64, u64), more: (u64, u64)| {
                (calls + more.0, total_ns.saturating_add(more.1))
            };
            let launches =
                context.kernels.iter().map(|device| (device.calls, device.total_ns)).fold((0, 0), sum);
            let moves = [context.reads, context.writes, context.maps, context.copies];
            let moves = moves
                .map(|TransferTotals { calls, total_ns, .. }| (calls, total_ns))
                .into_iter()
                .fold((0, 0), sum);
            let ids = [context.process_id.to_string(), context.context_id.to_string()];
            let made = [context.queues, context.buffers, context.images].map(count);
            let work = [count(launches.0), duration(launches.1), count(moves.0), duration(moves.1)];
            table.row(ids.into_iter().chain(made).chain(work));
        }
        self.section("Contexts", contexts.len(), table)
    }

    fn longest(&mut self) -> io::Result<()> {
        let report = self.report;
        let launches = report.longest_kernels.iter().map(|launch| {
            (
                launch.duration_ns,
                name(&launch.name),
                sizes(launch.global_size, launch.local_size),
                &launch.place,
            )
        });
        let transfers = report.longest_transfers.iter().map(|transfer| {
            (
                transfer.duration_ns,
                command(transfer.command),
                or_unknown(transfer.bytes.map(text::bytes)),
                &transfer.place,
            )
        });
        let mut rows: Vec<_> = launches.chain(transfers).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.0));
        rows.truncate(if self.all { ALL_LONGEST } else { TOP_LONGEST });
        let columns = [
            Text("command"),
            Text("size"),
            Number("time"),
            Number("enqueued at"),
            Number("thread"),
            Number("call"),
        ];
        let (mut table, any) = (Sparse::new(&columns.map(|column| (column, true))), !rows.is_empty());
        for (duration_ns, name, size, place) in rows {
            let [thread, call] = [place.thread_id, place.sequence_id]
                .map(|number| or_unknown(place.is_host_call.then_some(number)));
            table.row([name, size, duration(duration_ns), self.since_start(place), thread, call]);
        }
        self.section("Longest commands", any.into(), table)
    }

    /// What the report cannot speak for.
    fn gaps(&mut self) -> io::Result<()> {
        let (report, mut notes) = (self.report, Vec::new());
        if report.untimed_commands > 0 {
            let commands = text::counted(report.untimed_commands, "command");
            notes.push(format!(
                "Device time is missing for {commands}, which only the table of calls counts."
            ));
        }
        if !report.trace.skipped_sections.is_empty() {
            notes.push(format!("Sections skipped: {}.", report.trace.skipped_sections.join(", ")));
        }
        if !report.trace.excluded_functions.is_empty() {
            notes.push(format!(
                "Functions that the tracer left out: {}.",
                report.trace.excluded_functions.join(", ")
            ));
        }
        for same in report.skipped_rules.chunk_by(|a, b| a.reason == b.reason) {
            let rules: Vec<&str> = same.iter().map(|skipped| skipped.rule.as_str()).collect();
            notes.push(format!("Rules that could not run, as {}: {}.", same[0].reason, rules.join(", ")));
        }
        if !notes.is_empty() {
            writeln!(self.out, "\nNot covered")?;
        }
        notes.iter().try_for_each(|note| paragraph(self.out, "  ", note))
    }
}

fn name(name: &str) -> String {
    text::shorten(or_unnamed(name), NAME_WIDTH).into_owned()
}

/// Calls, total, share, median, 95th percentile and maximum.
fn figures(timing: &Timing, whole_ns: u64) -> [String; 6] {
    let Timing { calls, total_ns, median_ns, p95_ns, max_ns, .. } = *timing;
    [
        count(calls),
        duration(total_ns),
        percent(total_ns, whole_ns),
        duration(median_ns),
        duration(p95_ns),
        duration(max_ns),
    ]
}

fn median(timing: Option<Timing>) -> String {
    or_unknown(timing.map(|timing| duration(timing.median_ns)))
}
