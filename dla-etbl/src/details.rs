use std::sync::Arc;

use serde::{Serialize, Serializer};

/// Named text about a layer: a CSV's further columns, an operation's shapes and counters.
///
/// It serializes as a map, in the order given.
#[derive(Clone, Debug, Default)]
pub struct Details(Option<Box<Cells>>);

/// The rows of a file share their names, and a row's values share one allocation.
#[derive(Clone, Debug, Default)]
struct Cells {
    names: Arc<Vec<String>>,
    text: String,
    ends: Vec<usize>,
}

impl Details {
    /// Pairs `names` with `values`, which may be fewer.
    pub(crate) fn row<'a>(names: &Arc<Vec<String>>, values: impl Iterator<Item = &'a str>) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for value in values {
            text.push_str(value);
            ends.push(text.len());
        }
        Self((!text.is_empty()).then(|| Box::new(Cells { names: Arc::clone(names), text, ends })))
    }

    /// Adds a value. An empty one counts as absent.
    pub fn push(&mut self, name: &str, value: impl std::fmt::Display) {
        let cells = self.0.get_or_insert_default();
        let names = Arc::make_mut(&mut cells.names);
        names.truncate(cells.ends.len());
        names.push(name.to_owned());
        cells.text.push_str(&value.to_string());
        cells.ends.push(cells.text.len());
    }

    /// The value under `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|cells| {
            let starts = std::iter::once(&0).chain(&cells.ends);
            let values = starts.zip(&cells.ends).map(|(&start, &end)| &cells.text[start..end]);
            cells.names.iter().map(String::as_str).zip(values).filter(|(_, value)| !value.is_empty())
        })
    }

    /// Whether there is no value.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

impl PartialEq for Details {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Serialize for Details {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
