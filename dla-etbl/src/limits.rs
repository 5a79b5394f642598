//! The largest inputs that the readers accept. Past one, they return [`Error::Limit`](crate::Error::Limit).

/// Layers in a profile, or operations in a loadable.
pub const MAX_LAYERS: usize = 4_000_000;
/// Bytes in a CSV file or a `trtexec` profile, which are read whole. Logs are streamed.
pub const MAX_TEXT_BYTES: usize = 512 << 20;
/// Bytes in one line of a log.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Columns in a CSV file.
pub const MAX_COLUMNS: usize = 1024;
/// Tasks in a loadable; likewise its tensors, and the blobs of one memory entry.
pub const MAX_LOADABLE_ENTRIES: usize = 1024;
/// Nanoseconds in a time that is written in milliseconds (11.5 days). Up to here it is read exactly.
pub const MAX_TIME_NS: u64 = 1_000_000_000_000_000;
