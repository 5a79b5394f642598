//! Opens any OpenCL input as a source of records. Every verb comes through here.

use std::fs::File;
use std::ops::ControlFlow;

use anyhow::{Context, Result};
use cl_apiinfo::{Handler, ICLAPIInfoDataHandler, Marker, Source, TraceInfo, atp};
use indicatif::ProgressBar;

use crate::input::Input;
use crate::progress;

/// The extensions of the files beside an `.atp` trace that hold its markers.
const MARKER_FILES: [&str; 2] = ["clperfmarker", "amdtperfmarker"];

pub fn recognize(input: &Input) -> bool {
    cl_apiinfo::recognize(input.head())
}

/// A source that can be read any number of times, and shows its progress each time.
pub struct Trace {
    name: String,
    size: u64,
    source: Box<dyn Source>,
}

pub fn open(input: &Input) -> Result<Trace> {
    let name = || input.name().to_owned();
    let file = input.file().with_context(name)?;
    let beside =
        |extension| input.path().map(|path| path.with_extension(extension)).filter(|path| path.is_file());
    let markers = MARKER_FILES.into_iter().find_map(beside).filter(|_| atp::recognize(input.head()));
    let source: Box<dyn Source> = match markers {
        Some(path) => {
            let (trace, name) = (atp::read(file).with_context(name)?, || path.display().to_string());
            Box::new(trace.with_markers(File::open(&path).with_context(name)?).with_context(name)?)
        }
        None => Box::new(cl_apiinfo::read(file).with_context(name)?),
    };
    Ok(Trace { name: name(), size: input.size(), source })
}

impl Trace {
    /// What to call the input in a message.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Source for Trace {
    fn read(&mut self, handler: &mut dyn Handler) -> cl_apiinfo::Result<TraceInfo> {
        self.source.read(&mut WithBar { handler, bar: progress::bar("reading", self.size) })
    }
}

struct WithBar<'a> {
    handler: &'a mut dyn Handler,
    bar: ProgressBar,
}

impl Handler for WithBar<'_> {
    fn call(&mut self, call: &dyn ICLAPIInfoDataHandler) -> ControlFlow<()> {
        self.handler.call(call)
    }

    fn marker_opened(&mut self, marker: &Marker<'_>) {
        self.handler.marker_opened(marker);
    }

    fn marker(&mut self, marker: &Marker<'_>) -> ControlFlow<()> {
        self.handler.marker(marker)
    }

    fn progress(&mut self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
    }
}
