//! Finds the header row, and in it the columns.

use std::collections::HashSet;
use std::sync::Arc;

use super::cells::{Cell, Rows};
use crate::{Engine, Error, Result};

pub(super) const NAME: &str = "layer_name";
pub(super) const START: &str = "start_ms";
pub(super) const END: &str = "end_ms";
pub(super) const DURATION: &str = "duration_ms";
pub(super) const ENGINE: &str = "engine";

/// The column that holds a layer's time on `engine`.
pub(super) fn engine_column(engine: Engine) -> String {
    format!("net_duration_{}_ms", engine.key())
}

fn timed_engine(key: &str) -> Option<Engine> {
    Engine::from_key(key.strip_prefix("net_duration_")?.strip_suffix("_ms")?)
}

/// Whether a column with this title is read as something other than text.
pub(super) fn has_meaning(title: &str) -> bool {
    let key = key(title);
    [NAME, START, END, DURATION, ENGINE].contains(&&*key) || timed_engine(&key).is_some()
}

/// Where each column is.
pub(super) struct Header {
    pub titles: Vec<String>,
    pub name: usize,
    pub start: Option<usize>,
    pub end: Option<usize>,
    pub duration: Option<usize>,
    pub engine: Option<usize>,
    pub engine_times: Vec<(Engine, usize)>,
    /// The columns that are kept as text, and their distinct names.
    pub others: Vec<usize>,
    pub other_names: Arc<Vec<String>>,
}

impl Header {
    /// Skips title rows, and returns the header with a cursor on the row after it.
    pub fn find(text: &str) -> Result<(Self, Rows<'_>)> {
        let mut rows = Rows { rest: text.trim_start_matches('\u{feff}'), delimiter: ',', line: 1 };
        let mut cells = Vec::new();
        let mut near_miss = None;
        while !rows.rest.is_empty() {
            let (line, number) = (&rows.rest[..rows.line_len()], rows.line);
            rows.skip_line();
            if !line.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"layer")) {
                continue;
            }
            for delimiter in [',', ';', '\t', '|'] {
                let read = Rows { rest: line, delimiter, line: number }.read(&mut cells);
                if !cells.iter().any(|cell| key(&cell.text) == NAME) {
                    continue;
                }
                match read.and_then(|()| Self::new(&cells).map_err(|message| Error::at_line(number, message)))
                {
                    Ok(header) => return Ok((header, Rows { delimiter, ..rows })),
                    Err(error) => _ = near_miss.get_or_insert(error),
                }
            }
        }
        Err(near_miss
            .unwrap_or_else(|| Error::invalid(format!("no header row; expected {NAME},{START},{END}"))))
    }

    fn new(cells: &[Cell<'_>]) -> Result<Self, String> {
        let keys: Vec<String> = cells.iter().map(|cell| key(&cell.text)).collect();
        let find = |name: &str| match keys.iter().filter(|key| *key == name).count() {
            0 | 1 => Ok(keys.iter().position(|key| key == name)),
            _ => Err(format!("the header has the column {name} more than once")),
        };
        let missing = |name| format!("the header has no column {name}; expected {NAME},{START},{END}");
        let name = find(NAME)?.ok_or_else(|| missing(NAME))?;
        let (start, end, duration, engine) = (find(START)?, find(END)?, find(DURATION)?, find(ENGINE)?);
        if duration.is_none() {
            start.ok_or_else(|| missing(START))?;
            end.ok_or_else(|| missing(END))?;
        }
        let engine_times: Vec<_> =
            keys.iter().enumerate().filter_map(|(at, key)| Some((timed_engine(key)?, at))).collect();
        for &(engine, _) in &engine_times {
            find(&engine_column(engine))?;
        }
        let others: Vec<usize> = (0..cells.len()).filter(|&at| !has_meaning(&cells[at].text)).collect();
        let titles: Vec<String> = cells.iter().map(|cell| cell.text.to_string()).collect();
        let other_names = Arc::new(distinct_names(&titles, &others));
        Ok(Self { titles, name, start, end, duration, engine, engine_times, others, other_names })
    }

    /// Whether `cells` is this header again.
    pub fn repeats(&self, cells: &[Cell<'_>]) -> bool {
        cells.iter().map(|cell| &*cell.text).eq(&self.titles)
    }
}

/// A column's title without what people change in it: `Start (ms)` is `start_ms`.
fn key(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Names for the kept columns. They become keys of a map, so an empty or repeated title gets its number.
fn distinct_names(titles: &[String], columns: &[usize]) -> Vec<String> {
    let mut seen = HashSet::new();
    let name = |&at: &usize| match titles[at].as_str() {
        "" => format!("column {}", at + 1),
        title if seen.insert(title) => title.to_owned(),
        title => format!("{title} (column {})", at + 1),
    };
    columns.iter().map(name).collect()
}
