//! Reads an `.occupancy` file line by line.

use std::collections::HashMap;

use super::File;
use super::columns::{CODEXL_COLUMNS, COLUMNS, Column};
use super::row::{Cells, Row};
use crate::reading::lines::excerpt;
use crate::{Error, Result};

/// The most rows. A row that repeats an earlier one takes 24 bytes.
const MAX_ROWS: usize = 20_000_000;
/// The most rows that differ from each other.
const MAX_DISTINCT_ROWS: usize = crate::reading::MAX_KERNELS;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

pub(super) struct Heading {
    separator: char,
    /// `None` for a column that this crate does not know.
    columns: Vec<Option<Column>>,
}

/// The line of column names, if `line` is that.
pub(super) fn heading(line: &str) -> Option<Heading> {
    // Windows lets any character be the list separator.
    let own = line.strip_prefix(Column::Thread.name()).and_then(|rest| rest.chars().next());
    SEPARATORS.into_iter().chain(own).find_map(|separator| {
        let columns: Vec<_> =
            line.trim_end_matches(separator).split(separator).take(1024).map(Column::named).collect();
        let is_heading = columns.iter().flatten().count() >= CODEXL_COLUMNS / 2;
        is_heading.then_some(Heading { separator, columns })
    })
}

#[derive(Default)]
pub(super) struct Parser {
    file: File,
    heading: Option<Heading>,
    /// The line that states the number of rows, and that number.
    stated_rows: Option<(u64, usize)>,
    /// Most dispatches repeat an earlier one exactly, and share its row.
    known: HashMap<String, Row>,
    /// Why the last row is incomplete. It is an error if another follows.
    incomplete: Option<Error>,
}

impl Parser {
    pub fn take(&mut self, number: u64, line: &str) -> Result<()> {
        let line = line.trim_matches(' ');
        if line.trim_matches(SEPARATORS).is_empty() {
            return Ok(());
        }
        if let Some(property) = line.trim_start_matches('"').strip_prefix('#') {
            self.take_property(number, property);
        } else if self.heading.is_some() {
            self.take_row(number, line)?;
        } else if let Some(heading) = heading(line) {
            let missing = COLUMNS[..CODEXL_COLUMNS]
                .iter()
                .find(|(column, _)| !heading.columns.contains(&Some(*column)));
            if let Some((_, name)) = missing {
                return Err(Error::at_line(number, format!("found no column {name:?}")));
            }
            self.file.separator = heading.separator;
            self.heading = Some(heading);
        }
        Ok(())
    }

    fn take_property(&mut self, number: u64, property: &str) {
        let Some((key, value)) = property.split_once('=') else { return };
        // A spreadsheet pads every line to the width of the table.
        let value = value.trim_end_matches(SEPARATORS).trim();
        match key.trim() {
            "ProfilerVersion" => self.file.profiler_version = value.trim_end_matches('"').to_owned(),
            "Application" => self.file.application = value.to_owned(),
            "ApplicationArg" | "ApplicationArgs" => self.file.arguments = value.to_owned(),
            "KernelCount" => self.stated_rows = value.parse().ok().map(|count| (number, count)),
            _ => {}
        }
    }

    fn take_row(&mut self, number: u64, line: &str) -> Result<()> {
        if let Some(error) = self.incomplete.take() {
            return Err(error);
        }
        if self.file.rows.len() == MAX_ROWS {
            return Err(Error::at_line(number, format!("more rows than the limit of {MAX_ROWS}")));
        }
        if let Some(row) = self.known.get(line) {
            self.file.rows.push(row.clone());
        } else if self.known.len() == MAX_DISTINCT_ROWS {
            return Err(Error::at_line(
                number,
                format!("more different rows than the limit of {MAX_DISTINCT_ROWS}"),
            ));
        } else if let Some(heading) = &self.heading {
            let values = heading.split(line);
            let needed = heading.columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            if values.len() < needed {
                let problem = format!("found {} values, expected {needed}", values.len());
                self.incomplete = Some(Error::at_line(number, problem));
                return Ok(());
            }
            let cells = heading.cells(&values).map_err(|problem| Error::at_line(number, problem))?;
            let row = Row::new(cells, self.file.rows.last())
                .map_err(|error| Error::at_line(number, error.to_string()))?;
            self.known.insert(line.to_owned(), row.clone());
            self.file.rows.push(row);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<File> {
        if self.heading.is_none() {
            return Err(Error::at_line(
                1,
                "found no line of column names, expected one with \"Kernel occupancy\"",
            ));
        }
        self.file.warnings.extend(self.incomplete);
        let rows = self.file.rows.len();
        if let Some((line, stated)) = self.stated_rows.filter(|&(_, stated)| stated != rows) {
            self.file
                .warnings
                .push(Error::at_line(line, format!("KernelCount is {stated}, but there are {rows} rows")));
        }
        Ok(self.file)
    }
}

impl Heading {
    /// A row's values. Those before the kernel's name are counted from the left and those after it from the
    /// right, since the name is not quoted and can hold the separator.
    fn split<'a>(&self, line: &'a str) -> Vec<&'a str> {
        // RCP can write the names with one separator and the rows with another.
        let own = line.trim_start_matches(|c: char| c.is_ascii_digit()).chars().next();
        let starts_with_thread = self.columns[0] == Some(Column::Thread);
        let separator =
            own.filter(|c| starts_with_thread && SEPARATORS.contains(c)).unwrap_or(self.separator);
        let name_at = self.columns.iter().position(|&column| column == Some(Column::Kernel)).unwrap_or(0);

        // A spreadsheet can add empty cells, under headings of its user's or under none.
        let filled = line.trim_end_matches(separator);
        let added = self.columns.iter().rev().take_while(|column| column.is_none()).count();
        let count = self.columns.len() - added.min(line.len() - filled.len());
        let mut values: Vec<&str> = filled.splitn(name_at + 1, separator).collect();
        let rest = values.pop().unwrap_or("");
        let from_right: Vec<&str> = rest.rsplitn(count - name_at, separator).collect();
        values.extend(from_right.into_iter().rev());
        values
    }

    fn cells(&self, values: &[&str]) -> Result<Cells, String> {
        let mut cells = Cells::default();
        for (column, value) in self.columns.iter().zip(values) {
            let Some(column) = *column else { continue };
            let value = value.trim();
            let value = value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value);
            let wrong =
                |expected| format!("found {} for {:?}, expected {expected}", excerpt(value), column.name());
            match column {
                Column::Kernel => cells.kernel = value.to_owned(),
                // A value too many would pass for a part of the name, and shift a number to here.
                Column::Device if value.parse::<u64>().is_ok() => return Err(wrong("a name")),
                Column::Device => cells.device = value.to_owned(),
                Column::Percent => {
                    let percent =
                        value.replace(',', ".").parse().ok().filter(|percent: &f64| percent.is_finite());
                    cells.percent = percent.ok_or_else(|| wrong("a number"))?;
                }
                _ => {
                    let digits = value.strip_suffix(".0").unwrap_or(value);
                    cells.numbers[column as usize] = digits.parse().map_err(|_| wrong("a whole number"))?;
                }
            }
        }
        Ok(cells)
    }
}
