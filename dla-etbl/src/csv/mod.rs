//! The CSV that cuDLA emits: `layer_name,start_ms,end_ms`, a row per fused layer.
//!
//! Columns are found by name. The three `net_duration_*_ms` columns become times per engine, and every
//! column that this crate does not know is kept in [`Layer::details`](crate::Layer::details).
//! Sources without start times are written with `duration_ms` and `engine` columns, which are read too.
//!
//! ```
//! let text = "layer_name,start_ms,end_ms\n'Conv_0+Relu_1',0.004,0.5\n'Pool_2',0.45,0.7\n";
//! let summary = dla_etbl::csv::parse(text)?.summary();
//! assert_eq!((summary.busy_ns, summary.overlap_ns), (Some(696_000), Some(50_000)));
//! # Ok::<(), dla_etbl::Error>(())
//! ```

mod cells;
mod header;
mod rows;
mod write;

pub use rows::parse;
pub use write::write;

/// Whether a file that starts with `head` is such a CSV.
#[cfg(feature = "csv")]
pub fn recognize(head: &[u8]) -> bool {
    // A header that lacks a column counts, so that reading it can name the column.
    crate::text::head(head)
        .is_some_and(|head| matches!(header::Header::find(&head), Ok(_) | Err(crate::Error::Text { .. })))
}

/// Reads a profile in UTF-8, or in UTF-16 with a byte-order mark.
///
/// # Errors
/// As [`parse`], or if reading fails.
#[cfg(feature = "csv")]
pub fn read(input: impl std::io::Read) -> crate::Result<crate::Profile> {
    parse(&crate::text::read_all(input)?)
}
