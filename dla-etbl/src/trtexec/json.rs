//! Reads the JSON of `--exportProfile`.

use std::io::Read;

use serde::Deserialize;

use super::placement;
use crate::build_log::BuildLog;
use crate::error::quoted;
use crate::layer::nanoseconds;
use crate::{Error, Layer, Profile, Result, Source, limits, text};

/// Whether a file that starts with `head` is the JSON of `--exportProfile`.
pub fn recognize(head: &[u8]) -> bool {
    let Some(head) = text::head(head) else { return false };
    let start: String = head.chars().filter(|c| !c.is_whitespace()).take(10).collect();
    start == r#"[{"count":"# || (start.starts_with("[{") && head.contains("\"averageMs\""))
}

/// Reads a profile, as the mean of one run. The `log` of the engine's build adds fallbacks and settles placements.
///
/// # Errors
/// With the line, if it is not such JSON; with the row, if a time is missing or negative.
pub fn read(input: impl Read, log: Option<&BuildLog>) -> Result<Profile> {
    let text = escape_names(&text::read_all(input)?);
    // A row opens one brace, and its name at most one more. This bounds the memory before parsing.
    limits::LAYERS.check(text.bytes().filter(|&byte| byte == b'{').count() / 2)?;
    let rows: Vec<Row> = serde_json::from_str(text.trim_end_matches('\0')).map_err(at_its_line)?;
    let mut profile = Profile::new(Source::TrtexecProfile, Vec::new());
    for row in rows {
        match (&row.name, row.count) {
            (None, Some(count)) => profile.runs = Some(count as u64),
            _ => profile.layers.push(row.into_layer(profile.layers.len())?),
        }
    }
    limits::LAYERS.check(profile.layers.len())?;
    placement::place(&mut profile, log);
    Ok(profile)
}

/// trtexec prints names unescaped. Its exact spacing marks such lines; a file that was saved again is valid JSON.
fn escape_names(text: &str) -> String {
    const BEFORE: &str = r#"{ "name" : ""#;
    const AFTER: &str = r#"", "timeMs" : "#;
    let mut json = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let row =
            line.trim_start_matches([',', ' ']).strip_prefix(BEFORE).and_then(|row| row.split_once(AFTER));
        match row.filter(|(name, _)| name.contains(|c: char| c == '"' || c == '\\' || c.is_ascii_control())) {
            Some((name, rest)) => {
                let start = line.len() - rest.len() - AFTER.len() - name.len();
                let name = serde_json::Value::from(name).to_string();
                json.extend([&line[..start - 1], &name, &AFTER[1..], rest]);
            }
            None => json.push_str(line),
        }
    }
    json
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a row with a name and averageMs")]
struct Row {
    count: Option<f64>,
    name: Option<String>,
    average_ms: Option<f64>,
    median_ms: Option<f64>,
}

impl Row {
    fn into_layer(self, position: usize) -> Result<Layer> {
        let name = self.name.ok_or_else(|| Error::invalid(format!("row {position} has no name")))?;
        let Some(duration_ns) = self.average_ms.and_then(nanoseconds) else {
            let found = self.average_ms.map_or("no averageMs".to_owned(), |ms| format!("averageMs {ms:?}"));
            let (name, most) = (quoted(&name), limits::MAX_TIME_NS / 1_000_000);
            return Err(Error::invalid(format!(
                "row {position}, {name}, has {found}; expected milliseconds, from 0 to {most}"
            )));
        };
        let mut layer = Layer { duration_ns: Some(duration_ns), ..Layer::new(name) };
        if let Some(median_ns) = self.median_ms.and_then(nanoseconds) {
            layer.details.push("median_ns", median_ns);
        }
        Ok(layer)
    }
}

fn at_its_line(error: serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "the file stops here; expected the rest of the rows and `]`",
        Some((cause, _)) => cause,
        None => &message,
    };
    Error::at_line(error.line() as u64, cause)
}
