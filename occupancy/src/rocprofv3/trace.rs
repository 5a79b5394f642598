//! The rows of a kernel trace.

use std::borrow::Cow;
use std::io::Read;

use super::agents::AGENT_KEYS;
use super::sheet::{Column, Header, Sheet, no_header};
use crate::{Error, Result};

const TRACE_KEYS: &[&str] = &["Kernel_Name", "Start_Timestamp"];
const LAUNCH_KEYS: &[&str] = &["Workgroup_Size_X", "Grid_Size_X"];
const STATS_KEYS: &[&str] = &["Name", "Calls", "TotalDurationNs"];
const COUNTER_KEYS: &[&str] = &["Kernel_Name", "Counter_Name"];
/// The columns that tell each of rocprofv3's files.
pub(super) const KEYS: [&[&str]; 5] = [TRACE_KEYS, LAUNCH_KEYS, AGENT_KEYS, STATS_KEYS, COUNTER_KEYS];

const DISPATCH_KIND: &[u8] = b"KERNEL_DISPATCH";
const GIVE_THE_TRACE: &str =
    "give the file that ends in kernel_trace.csv, from `rocprofv3 --kernel-trace --output-format csv`";

/// Whether this is the SQLite file that rocprofv3 writes by default from ROCm 7 on.
pub(super) fn is_database(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0") && head.windows(6).any(|word| word == b"rocpd_")
}

/// One launch of a kernel.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The kernel's name, which rocprofv3 demangles by default.
    pub name: Cow<'a, str>,
    /// The GPU as the trace calls it: `Agent 2`, `GPU 0` or `2`. Empty if the column is missing.
    pub agent: Cow<'a, str>,
    /// The HSA queue.
    pub queue_id: Option<u64>,
    /// When the kernel started.
    pub start_ns: u64,
    /// When it ended, which is not before it started.
    pub end_ns: u64,
    /// The work-items of the whole launch, on each axis.
    pub grid: [u64; 3],
    /// The work-items of a work-group, on each axis.
    pub workgroup: [u64; 3],
    pub(super) counts: Counts,
}

/// A [`Dispatch`] without its text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Numbers {
    queue_id: Option<u64>,
    start_ns: u64,
    end_ns: u64,
    grid: [u64; 3],
    workgroup: [u64; 3],
    counts: Counts,
}

impl Numbers {
    #[inline]
    pub fn with_text(self, text: [&[u8]; 2]) -> Dispatch<'_> {
        // Checking is several times quicker than the lossy conversion of text that needs none.
        let [name, agent] = text
            .map(|cell| str::from_utf8(cell).map_or_else(|_| String::from_utf8_lossy(cell), Cow::Borrowed));
        let Self { queue_id, start_ns, end_ns, grid, workgroup, counts } = self;
        Dispatch { name, agent, queue_id, start_ns, end_ns, grid, workgroup, counts }
    }
}

/// The resource columns as they are written. What they mean depends on the version and on the GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Counts {
    pub lds: Option<u64>,
    pub scratch: Option<u64>,
    pub vgprs: Option<u64>,
    pub accum_vgprs: Option<u64>,
    pub sgprs: Option<u64>,
}

#[derive(Debug)]
struct Columns {
    kind: Option<Column>,
    name: Column,
    agent: Option<Column>,
    queue: Option<Column>,
    start: Column,
    end: Column,
    grid: [Column; 3],
    workgroup: [Column; 3],
    lds: Option<Column>,
    scratch: Option<Column>,
    vgprs: Option<Column>,
    accum_vgprs: Option<Column>,
    sgprs: Option<Column>,
}

impl Columns {
    fn of(header: &Header) -> Result<Self> {
        let axes = |[x, y, z]: [&'static str; 3]| -> Result<[Column; 3]> {
            Ok([header.required(x)?, header.required(y)?, header.required(z)?])
        };
        Ok(Self {
            kind: header.optional("Kind"),
            name: header.required("Kernel_Name")?,
            agent: header.optional("Agent_Id"),
            queue: header.optional("Queue_Id"),
            start: header.required("Start_Timestamp")?,
            end: header.required("End_Timestamp")?,
            grid: axes(["Grid_Size_X", "Grid_Size_Y", "Grid_Size_Z"])?,
            workgroup: axes(["Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z"])?,
            lds: header.optional("Group_Segment_Size").or(header.optional("LDS_Block_Size")),
            scratch: header.optional("Private_Segment_Size").or(header.optional("Scratch_Size")),
            vgprs: header.optional("VGPR_Count"),
            accum_vgprs: header.optional("Accum_VGPR_Count"),
            sgprs: header.optional("SGPR_Count"),
        })
    }
}

/// Streams the dispatches of a kernel trace, in the file's order, which is not always that of time.
#[derive(Debug)]
pub struct Reader<R> {
    sheet: Sheet<R>,
    columns: Columns,
    cut_at: Option<u64>,
}

impl<R: Read> Reader<R> {
    /// Reads the header. The reader needs no buffering.
    ///
    /// # Errors
    /// If a column is missing, or this is another of rocprofv3's files.
    pub fn new(reader: R) -> Result<Self> {
        let sheet = Sheet::open(reader, &KEYS, |head| match is_database(head) {
            true => Error::no_kernels(
                "it is a rocpd database",
                "convert it with `rocpd convert -i FILE --output-format csv`, and give the kernel trace",
            ),
            false => no_header(TRACE_KEYS),
        })?;
        let others = [(AGENT_KEYS, "list of agents"), (STATS_KEYS, "summary"), (COUNTER_KEYS, "counters")];
        if let Some((_, what)) = others.iter().find(|(titles, _)| sheet.header.has(titles)) {
            return Err(Error::no_kernels(format!("it holds rocprofv3's {what}"), GIVE_THE_TRACE));
        }
        Ok(Self { columns: Columns::of(&sheet.header)?, sheet, cut_at: None })
    }

    /// The next dispatch, or `None` at the end. A last row that was cut short is left out.
    ///
    /// # Errors
    /// If a row is damaged, or a number in it has lost digits.
    pub fn next_dispatch(&mut self) -> Result<Option<Dispatch<'_>>> {
        Ok(self.next_numbers()?.map(|numbers| numbers.with_text(self.text())))
    }

    /// Moves to the next dispatch, whose name and agent are then in [`Self::text`].
    #[inline(always)]
    pub(super) fn next_numbers(&mut self) -> Result<Option<Numbers>> {
        while self.sheet.advance()? {
            if self.is_remark() {
                continue;
            }
            match self.numbers() {
                Ok(numbers) => return Ok(Some(numbers)),
                Err(_) if self.sheet.is_header() => {}
                Err(_) if self.sheet.lacks_line_end() => self.cut_at = Some(self.sheet.last_line()?),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// The line inside which the file ended, if it was cut short.
    pub fn cut_at(&self) -> Option<u64> {
        self.cut_at
    }

    pub(super) fn line(&self) -> u64 {
        self.sheet.line()
    }

    /// Whether the header shows that the LDS column includes the dynamic LDS.
    ///
    /// `LDS_Block_Size` does not and rocpd's `Lds_Block_Size` does. Letter case may not survive other tools, so
    /// rocpd is told by its `Guid` column.
    pub(super) fn lds_includes_dynamic(&self) -> bool {
        self.sheet.header.has(&["Group_Segment_Size"]) || self.sheet.header.has(&["Guid", "LDS_Block_Size"])
    }

    /// Whether the row is one that a person added, such as a spreadsheet's total, and no piece of a dispatch.
    fn is_remark(&self) -> bool {
        let sheet = &self.sheet;
        let Some(kind) = self.columns.kind.filter(|_| sheet.cell(self.columns.name).is_empty()) else {
            return false;
        };
        match sheet.cell(kind) {
            [] => !sheet.lacks_line_end() && sheet.check_width().is_ok(),
            label => {
                !DISPATCH_KIND.starts_with(label)
                    && !label.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_control())
            }
        }
    }

    /// The row's name and agent, as stored.
    pub(super) fn text(&self) -> [&[u8]; 2] {
        [self.sheet.cell(self.columns.name), self.columns.agent.map_or(&[], |column| self.sheet.cell(column))]
    }

    #[inline(always)]
    fn numbers(&self) -> Result<Numbers> {
        let (sheet, columns) = (&self.sheet, &self.columns);
        sheet.check_width()?;
        let optional = |column: Option<Column>| column.map(|column| sheet.number(column)).transpose();
        let axes =
            |[x, y, z]: [Column; 3]| Ok::<_, Error>([sheet.number(x)?, sheet.number(y)?, sheet.number(z)?]);
        let (start_ns, end_ns) = (sheet.number(columns.start)?, sheet.number(columns.end)?);
        if end_ns < start_ns {
            return Err(sheet.error(format!("the kernel ends at {end_ns}, before its start at {start_ns}")));
        }
        Ok(Numbers {
            queue_id: optional(columns.queue)?,
            start_ns,
            end_ns,
            grid: axes(columns.grid)?,
            workgroup: axes(columns.workgroup)?,
            counts: Counts {
                lds: optional(columns.lds)?,
                scratch: optional(columns.scratch)?,
                vgprs: optional(columns.vgprs)?,
                accum_vgprs: optional(columns.accum_vgprs)?,
                sgprs: optional(columns.sgprs)?,
            },
        })
    }
}
