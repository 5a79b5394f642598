//! Reads the JSON of `--exportProfile`.

use std::fmt;
use std::io::Read;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use super::{BuildLog, placement};
use crate::error::{quoted, within};
use crate::layer::nanoseconds;
use crate::limits::MAX_LAYERS;
use crate::{Error, Layer, Profile, Result, Source, text};

/// Whether a file that starts with `head` is the JSON of `--exportProfile`.
pub fn recognize_profile(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let start: String = head.chars().filter(|c| !c.is_whitespace()).take(10).collect();
    start == r#"[{"count":"# || (start.starts_with("[{") && head.contains("\"averageMs\""))
}

/// Reads a profile, as the mean of one run. The `log` of the engine's build adds fallbacks and settles placements.
///
/// # Errors
/// With the line, if it is not such JSON or a time is negative.
pub fn read_profile(input: impl Read, log: Option<&BuildLog>) -> Result<Profile> {
    let text = escape_names(&text::read_all(input)?);
    let mut json = serde_json::Deserializer::from_str(text.trim_end_matches('\0'));
    let mut profile =
        json.deserialize_seq(Rows).and_then(|profile| json.end().map(|()| profile)).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let cause = if error.is_eof() {
                "the file stops here; expected the rest of the rows and `]`"
            } else {
                cause
            };
            Error::at_line(error.line() as u64, cause)
        })?;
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

struct Rows;

impl<'de> Visitor<'de> for Rows {
    type Value = Profile;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the array that trtexec --exportProfile writes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<Profile, A::Error> {
        let mut profile = Profile::new(Source::TrtexecProfile, Vec::new());
        while let Some(row) = rows.next_element::<Row>()? {
            match (row.name, row.count) {
                (Some(name), _) => {
                    within(profile.layers.len() + 1, MAX_LAYERS, "layers").map_err(de::Error::custom)?;
                    profile
                        .layers
                        .push(layer(name, row.average_ms, row.median_ms).map_err(de::Error::custom)?);
                }
                (None, Some(count)) => profile.runs = Some(count as u64),
                (None, None) => return Err(de::Error::custom("a row has no name")),
            }
        }
        Ok(profile)
    }
}

fn layer(name: String, average_ms: Option<f64>, median_ms: Option<f64>) -> Result<Layer, String> {
    let Some(duration_ns) = average_ms.and_then(nanoseconds) else {
        let found = average_ms.map_or("no averageMs".to_owned(), |ms| format!("averageMs {ms:?}"));
        return Err(format!("row {} has {found}; expected a time in milliseconds", quoted(&name)));
    };
    let mut layer = Layer { duration_ns: Some(duration_ns), ..Layer::new(name) };
    if let Some(median_ns) = median_ms.and_then(nanoseconds) {
        layer.details.push("median_ns", median_ns);
    }
    Ok(layer)
}
