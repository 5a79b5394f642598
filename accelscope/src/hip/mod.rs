//! Reports on rocprofv3's kernel traces.

mod open;
mod rows;
mod terminal;
pub mod words;

use std::process::ExitCode;

use anyhow::{Result, bail};

#[allow(unused_imports)]
pub use self::open::{Options, bytes, load, recognize, trace_in};
use crate::input::Input;
use crate::output::{self, Format};
use crate::report;

pub fn report(input: &Input, args: &report::Args) -> Result<ExitCode> {
    let report = load(input, &args.hip, &args.occupancy)?;
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(terminal::write(out, input.name(), &report, args.opencl.all)?),
        Format::Json => output::json(out, "hip", &report),
        Format::Csv => rows::csv(out, &report),
        Format::Html => bail!("there is no page for a kernel trace"),
    })?;
    Ok(ExitCode::SUCCESS)
}
