//! The page's sortable tables.

use super::condense::shown;
use crate::table::Column;
use crate::text;

/// The most rows of a table.
const MAX_ROWS: usize = 500;

#[derive(Debug)]
pub struct Table {
    pub title: &'static str,
    pub note: String,
    columns: Vec<Column<'static>>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug)]
pub enum Cell {
    Text(String),
    /// The name of some slices on the timeline.
    Slices(String),
    /// What to sort by, and what to show.
    Number(f64, String),
    /// A percentage, with a bar.
    Share(f64),
    Unknown,
}

impl Table {
    /// Keeps the first rows, so the costliest should come first. A column that is unknown throughout is left out.
    pub fn new(
        title: &'static str,
        note: &str,
        columns: &[Column<'static>],
        mut all: impl Iterator<Item = Vec<Cell>>,
    ) -> Self {
        let mut rows: Vec<_> = all.by_ref().take(MAX_ROWS).collect();
        let note = match all.count() {
            0 => note.to_owned(),
            more => format!(
                "{note} The first {MAX_ROWS} rows; the JSON report has {} more.",
                text::count(more as u64)
            ),
        };
        let mut columns = columns.to_vec();
        for column in (0..columns.len()).rev() {
            if rows.iter().all(|row| matches!(row[column], Cell::Unknown)) {
                columns.remove(column);
                rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        Self { title, note, columns, rows }
    }

    pub fn id(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(Column::Text(heading) | Column::Number(heading))| *heading)
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        matches!(self.columns[column], Column::Number(_))
    }
}

impl Cell {
    pub fn text(text: Option<impl ToString>) -> Self {
        text.map_or(Self::Unknown, |text| Self::Text(shown(&text.to_string())))
    }

    pub fn slices(name: &str) -> Self {
        Self::Slices(shown(name))
    }

    pub fn count(count: impl Into<Option<u64>>) -> Self {
        Self::number(count.into(), text::count)
    }

    pub fn time(ns: impl Into<Option<u64>>) -> Self {
        Self::number(ns.into(), text::duration)
    }

    pub fn bytes(bytes: impl Into<Option<u64>>) -> Self {
        Self::number(bytes.into(), text::bytes)
    }

    pub fn number(value: Option<u64>, show: impl Fn(u64) -> String) -> Self {
        value.map_or(Self::Unknown, |value| Self::Number(value as f64, show(value)))
    }

    pub fn share(part: impl Into<Option<u64>>, whole: impl Into<Option<u64>>) -> Self {
        match (part.into(), whole.into()) {
            (Some(part), Some(whole @ 1..)) => Self::Share(100.0 * part as f64 / whole as f64),
            _ => Self::Unknown,
        }
    }
}
