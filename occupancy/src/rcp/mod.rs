//! The `.occupancy` files of the AMD APP Profiler, CodeXL and the Radeon Compute Profiler.
//!
//! ```
//! use occupancy::{Device, IOccupancyInfoDataHandler, Kernel, rcp};
//!
//! let mut kernel = Kernel::new("scan", Device::find("RX 580")?);
//! kernel.vgprs = 84;
//! let mut file = rcp::File::default();
//! file.rows.push(rcp::Row::of(&kernel)?);
//!
//! let mut text = Vec::new();
//! rcp::write(&file, &mut text)?;
//! assert_eq!(rcp::read(text.as_slice())?.rows[0].occupancy_percent(), 37.5);
//! # Ok::<(), occupancy::Error>(())
//! ```

mod columns;
mod parser;
mod row;

use std::io::{Read, Write};

use columns::{CODEXL_COLUMNS, COLUMNS, Column};
pub use row::Row;

use crate::reading::{lines, text};
use crate::{Error, Result};

/// An `.occupancy` file. The default is an empty one of the last version of RCP.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "IOccupancyFileInfoDataHandler")]
pub struct File {
    /// The profiler's version, such as `2.6.2235`. It decides the keys and columns that are written.
    #[doc(alias = "GetOccupancyFileVersion")]
    pub profiler_version: String,
    /// The program that was profiled.
    pub application: String,
    /// Its arguments.
    pub arguments: String,
    /// What stands between values: `,`, or `;` where the decimal mark is a comma.
    pub separator: char,
    /// A row for each dispatch on a GPU.
    #[doc(alias = "GetOccupancyInfoDataHandler")]
    pub rows: Vec<Row>,
    /// Signs that the file was cut short.
    pub warnings: Vec<Error>,
}

impl Default for File {
    fn default() -> Self {
        Self {
            profiler_version: "5.6".to_owned(),
            application: String::new(),
            arguments: String::new(),
            separator: ',',
            rows: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// Whether `head` starts an `.occupancy` file.
pub fn recognize(head: &[u8]) -> bool {
    String::from_utf8_lossy(&text::decoded(head))
        .split(['\n', '\r'])
        .take(100)
        .any(|line| parser::heading(line).is_some())
}

/// Reads a file of any version. Columns are found by name.
///
/// # Errors
/// If a column is missing or a row is damaged. A last row that is cut short is only a warning.
#[doc(alias("ParseOccupancyFile", "GetOccupancyFileInfoDataHandler"))]
pub fn read(text: impl Read) -> Result<File> {
    let mut parser = parser::Parser::default();
    lines::for_each(text, |number, line| parser.take(number, line))?;
    parser.finish()
}

/// Writes `file` as its [`profiler_version`](File::profiler_version) did.
///
/// The format has no quoting, so a line break in a name, or a separator in a device's name, becomes a space.
///
/// # Errors
/// If writing fails.
pub fn write(file: &File, mut out: impl Write) -> Result<()> {
    let mut parts = file.profiler_version.split('.').map(|part| part.trim().parse().unwrap_or(0u32));
    let version = (parts.next().unwrap_or(0), parts.next().unwrap_or(0));
    let one_line = |text: &str| text.replace(['\r', '\n'], " ");
    let separator = file.separator.to_string();

    writeln!(out, "# ProfilerVersion={}", one_line(&file.profiler_version))?;
    writeln!(out, "# Application={}", one_line(&file.application))?;
    writeln!(out, "# ApplicationArg{}={}", if version.0 >= 5 { "s" } else { "" }, one_line(&file.arguments))?;
    if version >= (2, 6) || file.separator != ',' {
        writeln!(out, "# ListSeparator={separator}")?;
    }
    if version >= (5, 2) {
        writeln!(out, "# KernelCount={}", file.rows.len())?;
    }

    let has_simds = file.rows.is_empty() || file.rows.iter().any(|row| row.cells().get(Column::Simds) > 0);
    let columns =
        &COLUMNS[..if version.0 < 5 { CODEXL_COLUMNS } else { CODEXL_COLUMNS + 1 + usize::from(has_simds) }];
    let heading = columns.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(&separator);
    writeln!(out, "{}", if version.0 < 5 { heading.replace("WG-limited", "WG limited") } else { heading })?;
    for cells in file.rows.iter().map(Row::cells) {
        let cell = |&(column, _): &(Column, &str)| match column {
            Column::Kernel => one_line(&cells.kernel),
            Column::Device => one_line(&cells.device).replace(file.separator, " "),
            Column::Percent => six_digits(cells.percent),
            _ => cells.get(column).to_string(),
        };
        writeln!(out, "{}", columns.iter().map(cell).collect::<Vec<_>>().join(&separator))?;
    }
    Ok(())
}

/// As a C++ stream prints a float.
fn six_digits(value: f64) -> String {
    format!("{value:.5e}").parse().unwrap_or(value).to_string()
}
