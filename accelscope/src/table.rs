//! Tables and paragraphs that fit the terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Width, presets};

use crate::text;

/// The width when the output is no terminal.
const DEFAULT_WIDTH: u16 = 110;
/// A text column wraps no narrower than this.
const NARROWEST_TEXT: u16 = 16;

/// A column and its heading.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// Left-aligned, and wrapped when the terminal is narrow.
    Text(&'a str),
    /// Right-aligned, and never wrapped.
    Number(&'a str),
}

#[derive(Debug)]
pub struct Table(comfy_table::Table);

/// The columns that output may take.
pub fn width() -> u16 {
    terminal_size::terminal_size_of(io::stdout()).map_or(DEFAULT_WIDTH, |(width, _)| width.0)
}

impl Table {
    pub fn new(columns: &[Column<'_>]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(width());
        table.set_header(
            columns.iter().map(|(Column::Text(name) | Column::Number(name))| text::terminal(name)),
        );
        for (column, kind) in table.column_iter_mut().zip(columns) {
            column.set_padding((2, 0));
            if let Column::Number(_) = kind {
                column
                    .set_constraint(ColumnConstraint::ContentWidth)
                    .set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    /// Adds a row. The cells are made safe for a terminal here.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.add_row(cells.into_iter().map(|cell| text::terminal(cell.as_ref()).into_owned()));
    }

    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        let widths = self.0.column_max_content_widths();
        for (column, widest) in self.0.column_iter_mut().zip(widths) {
            if column.constraint().is_none() {
                let floor = widest.min(NARROWEST_TEXT) + column.padding_width();
                column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(floor)));
            }
        }
        self.0.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }
}

/// Writes `body` wrapped to the terminal, after `lead` on its first line and indented as far on the others.
pub fn paragraph(out: &mut dyn Write, lead: &str, body: &str) -> io::Result<()> {
    let indent = " ".repeat(lead.chars().count());
    let options = textwrap::Options::new(width().into()).initial_indent(lead).subsequent_indent(&indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(out, "{}", textwrap::fill(&text::terminal(body), options))
}
