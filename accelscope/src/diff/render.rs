//! Lays an account out for a terminal or as GitHub-flavoured Markdown.

use std::io::{self, Write};

use super::words::{Account, Cell};
use crate::table::{self, Column, Table};
use crate::text;

pub fn terminal(out: &mut dyn Write, account: &Account<'_>) -> io::Result<()> {
    table::paragraph(out, "", &account.verdict)?;
    table::paragraph(out, "  Old: ", account.files[0])?;
    table::paragraph(out, "  New: ", account.files[1])?;
    account.lines.iter().try_for_each(|line| table::paragraph(out, "  ", line))?;
    for section in &account.sections {
        writeln!(out, "\n{}", section.title)?;
        if !section.rows.is_empty() {
            let mut table = Table::new(&section.columns);
            for row in &section.rows {
                table.row(row.iter().map(|cell| match cell {
                    Cell::Plain(words) | Cell::Name(words) => words.clone(),
                    Cell::Strong(words) => words.to_uppercase(),
                }));
            }
            table.write(out)?;
        }
        section.rest.iter().try_for_each(|rest| writeln!(out, "  {rest}"))?;
    }
    account
        .method
        .iter()
        .try_for_each(|method| writeln!(out).and_then(|()| table::paragraph(out, "", method)))
}

pub fn markdown(out: &mut dyn Write, account: &Account<'_>) -> io::Result<()> {
    writeln!(out, "### {}\n\n{} → {}", account.verdict, code(account.files[0]), code(account.files[1]))?;
    account.lines.iter().try_for_each(|line| writeln!(out, "\n{line}"))?;
    for section in &account.sections {
        writeln!(out, "\n#### {}", section.title)?;
        if !section.rows.is_empty() {
            writeln!(out)?;
            let columns = section.columns.iter();
            row(out, columns.clone().map(|(Column::Text(name) | Column::Number(name))| name.to_string()))?;
            row(
                out,
                columns.map(|column| if let Column::Text(_) = column { "---" } else { "---:" }.to_owned()),
            )?;
        }
        for cells in &section.rows {
            let cells = cells.iter().map(|cell| match cell {
                Cell::Plain(words) => words.clone(),
                Cell::Strong(words) => format!("**{words}**"),
                Cell::Name(name) => code(name),
            });
            row(out, cells)?;
        }
        section.rest.iter().try_for_each(|rest| writeln!(out, "\n{rest}"))?;
    }
    account.method.iter().try_for_each(|method| writeln!(out, "\n<sub>{method}</sub>"))
}

fn row(out: &mut dyn Write, cells: impl Iterator<Item = String>) -> io::Result<()> {
    writeln!(out, "| {} |", cells.collect::<Vec<_>>().join(" | "))
}

/// A name as code, where it is neither markup, a link nor a mention.
fn code(name: &str) -> String {
    let name = text::terminal(name);
    if !name.is_empty() && !name.contains(['`', '|']) {
        return format!("`{name}`");
    }
    // Renderers disagree on how these two are escaped in a table's code span, and agree on references.
    let spelled =
        name.chars().map(|c| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() });
    format!("<code>{}</code>", spelled.collect::<String>())
}
