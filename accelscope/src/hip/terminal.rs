//! A kernel trace's report for a terminal.

use std::cmp::Reverse;
use std::io::{Result, Write};

use occupancy::rocprofv3::{Report, Shape};

use super::words::{self, short_name};
use crate::table::Column::{Number, Text};
use crate::table::{self, Table, paragraph};
use crate::text::{count, counted, duration, or_unknown, percent};

/// How many rows are shown without `--all`.
const TOP_KERNELS: usize = 10;
const TOP_SHAPES: usize = 12;
const TOP_ADVISED: usize = 5;

/// A shape, and its kernel's place in the report.
type Ranked<'a> = (usize, &'a Shape);

struct View<'a> {
    out: &'a mut dyn Write,
    report: &'a Report,
    all: bool,
}

pub fn write(out: &mut dyn Write, name: &str, report: &Report, all: bool) -> Result<()> {
    paragraph(out, "", name)?;
    writeln!(out)?;
    words::verdict(report)
        .iter()
        .try_for_each(|(label, line)| paragraph(out, &format!("{label:<13}"), line))?;
    if report.kernels.is_empty() {
        return Ok(());
    }
    let kernels = report.kernels.iter().enumerate();
    let mut shapes: Vec<Ranked<'_>> =
        kernels.flat_map(|(place, kernel)| kernel.shapes.iter().map(move |shape| (place, shape))).collect();
    shapes.sort_by_key(|(_, shape)| Reverse(shape.timing.total_ns));

    let mut view = View { out, report, all };
    view.kernels()?;
    view.shapes(&shapes)?;
    view.findings()?;
    view.changes(&shapes)?;
    view.notes()
}

impl View<'_> {
    fn limit(&self, top: usize) -> usize {
        if self.all { usize::MAX } else { top }
    }

    /// The kernel's name, in what `others` columns leave of the terminal.
    fn name(&self, place: usize, others: usize) -> String {
        short_name(
            &self.report.kernels[place].demangled,
            usize::from(table::width()).saturating_sub(others).max(12),
        )
    }

    fn section(&mut self, title: &str, table: Table, rows: usize, top: usize) -> Result<()> {
        writeln!(self.out, "\n{title}")?;
        table.write(self.out)?;
        match rows.saturating_sub(self.limit(top)) {
            0 => Ok(()),
            rest => writeln!(self.out, "  and {} more (--all shows them)", count(rest as u64)),
        }
    }

    fn kernels(&mut self) -> Result<()> {
        let figures = ["Calls", "Total", "Share", "Median", "Max"].map(Number);
        let mut table = Table::new(&[&[Number("#"), Text("Kernel")][..], &figures].concat());
        for (place, kernel) in self.report.kernels.iter().enumerate().take(self.limit(TOP_KERNELS)) {
            let timing = &kernel.timing;
            table.row([
                (place + 1).to_string(),
                self.name(place, 52),
                count(timing.calls),
                duration(timing.total_ns),
                percent(timing.total_ns, self.report.total_ns),
                duration(timing.median_ns),
                duration(timing.max_ns),
            ]);
        }
        self.section("Kernels", table, self.report.kernels.len(), TOP_KERNELS)
    }

    fn shapes(&mut self, shapes: &[Ranked<'_>]) -> Result<()> {
        let several_gpus = shapes.iter().any(|(_, shape)| shape.device != shapes[0].1.device);
        let figures = ["Groups", "Size", "Total", "VGPRs", "LDS", "Occupancy", "Reached"].map(Number);
        let mut columns = [&[Number("#"), Text("Kernel")][..], &figures, &[Text("Limited by")]].concat();
        columns.extend(several_gpus.then_some(Text("GPU")));
        let mut table = Table::new(&columns);
        for &(place, shape) in shapes.iter().take(self.limit(TOP_SHAPES)) {
            let found = shape.occupancy.as_ref();
            let is_small = found.is_some_and(|found| found.small_grid == Some(true));
            let limiters = found.map(|found| found.ceiling.limited_by.as_deref().unwrap_or(""));
            let cells = [
                (place + 1).to_string(),
                self.name(place, if several_gpus { 100 } else { 84 }),
                or_unknown(shape.workgroups.map(count)),
                words::axes(shape.workgroup),
                duration(shape.timing.total_ns),
                or_unknown(shape.resources.vgprs),
                or_unknown(shape.resources.lds_bytes),
                words::occupancy(shape),
                or_unknown(found.and_then(|found| found.reached_percent).map(words::slots)),
                match limiters {
                    Some("") if is_small => "small grid".to_owned(),
                    Some(limiters) if is_small => format!("small grid, {limiters}"),
                    _ => or_unknown(limiters),
                },
            ];
            table.row(cells.into_iter().chain(several_gpus.then(|| or_unknown(shape.device.as_ref()))));
        }
        self.section("Launch shapes", table, shapes.len(), TOP_SHAPES)
    }

    fn findings(&mut self) -> Result<()> {
        for (index, finding) in self.report.findings.iter().enumerate() {
            if index == 0 {
                writeln!(self.out, "\nFindings")?;
            }
            let most =
                finding.kernel.map(|place| format!(" Most of all: #{} {}", place + 1, self.name(place, 50)));
            paragraph(
                self.out,
                "  - ",
                &format!("{}: {}{}", finding.rule, finding.message, most.unwrap_or_default()),
            )?;
        }
        Ok(())
    }

    fn changes(&mut self, shapes: &[Ranked<'_>]) -> Result<()> {
        let advised = shapes
            .iter()
            .take(self.limit(TOP_SHAPES))
            .map(|&(place, shape)| (place, shape, words::advice(shape)));
        let advised = advised.filter(|(.., advice)| !advice.is_empty()).take(self.limit(TOP_ADVISED));
        for (index, (place, shape, advice)) in advised.enumerate() {
            if index == 0 {
                writeln!(self.out, "\nWhat to change")?;
            }
            let (groups, size) = (
                shape.workgroups.map_or("groups".to_owned(), |n| counted(n, "group")),
                words::axes(shape.workgroup),
            );
            let share = percent(shape.timing.total_ns, self.report.total_ns);
            let title =
                format!("#{} {} in {groups} of {size} ({share} of time)", place + 1, self.name(place, 56));
            paragraph(self.out, "  ", &title)?;
            advice.iter().try_for_each(|line| paragraph(self.out, "    - ", line))?;
        }
        Ok(())
    }

    fn notes(&mut self) -> Result<()> {
        let has_occupancy =
            self.report.kernels.iter().flat_map(|k| &k.shapes).any(|shape| shape.occupancy.is_some());
        let notes = self.report.notes.iter().map(|note| note.message.as_str());
        let legend = "Occupancy is the ceiling that a kernel's resources set, and Reached is what its grid fills of \
            the GPU. More waves are not always faster. --code-object takes a binary, a folder or Triton's cache.";
        for (index, note) in notes.chain(has_occupancy.then_some(legend)).enumerate() {
            if index == 0 {
                writeln!(self.out, "\nNotes")?;
            }
            paragraph(self.out, "  - ", note)?;
        }
        Ok(())
    }
}
