//! A rocprofv3 kernel trace as CSV, with the same columns whichever version wrote it.

use std::io::{Read, Write};

use anyhow::Result;
use occupancy::rocprofv3::Reader;

use crate::hip::words::axes;
use crate::text::csv_cell;

const COLUMNS: [&str; 8] =
    ["kernel", "device", "queue", "running_ns", "complete_ns", "device_ns", "global_size", "local_size"];

/// Returns whether the trace is complete.
pub fn write(trace: impl Read, out: &mut dyn Write) -> Result<bool> {
    let mut reader = Reader::new(trace)?;
    let mut rows = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    rows.write_record(COLUMNS)?;
    while let Some(it) = reader.next_dispatch()? {
        let (place, times) =
            ((csv_cell(&it.agent), it.queue_id), [it.start_ns, it.end_ns, it.end_ns - it.start_ns]);
        rows.serialize((csv_cell(&it.name), place, times, [it.grid, it.workgroup].map(axes)))?;
    }
    rows.flush()?;
    Ok(reader.cut_at().is_none())
}
