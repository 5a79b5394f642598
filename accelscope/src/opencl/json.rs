//! The report as JSON, with an `occupancy` in each kernel and shape if any is known.

use std::io::Write;

use anyhow::Result;
use cl_apiinfo::Report;
use indexmap::IndexMap;
use occupancy::Summary;
use serde::{Deserialize, Serialize};

use crate::occupancy::Join;
use crate::output;

/// JSON that keeps the order of its keys, which `serde_json::Value` sorts.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Node<'a> {
    Object(IndexMap<String, Node<'a>>),
    List(Vec<Node<'a>>),
    Plain(serde_json::Value),
    #[serde(skip_deserializing)]
    Occupancy(Option<Box<Summary<'a>>>),
}

impl<'a> Node<'a> {
    fn rows(&mut self, key: &str) -> &mut [Self] {
        let Self::Object(object) = self else { return &mut [] };
        if let Some(Self::List(rows)) = object.get_mut(key) { rows } else { &mut [] }
    }

    fn add(&mut self, occupancy: Option<Summary<'a>>) {
        if let Self::Object(object) = self {
            object.insert("occupancy".into(), Self::Occupancy(occupancy.map(Box::new)));
        }
    }
}

pub fn write_json(out: &mut dyn Write, report: &Report, occupancy: &Join) -> Result<()> {
    if occupancy.is_empty() {
        return output::json(out, "opencl", report);
    }
    let mut document: Node<'_> = serde_json::from_slice(&serde_json::to_vec(report)?)?;
    for (k, kernel) in document.rows("kernels").iter_mut().enumerate() {
        kernel.add(occupancy.kernel(k).map(Summary::of));
        for (s, shape) in kernel.rows("shapes").iter_mut().enumerate() {
            shape.add(occupancy.shape(k, s).map(Summary::of));
        }
    }
    output::json(out, "opencl", document)
}
