//! Reports on rocprofv3's kernel traces.

mod open;
mod rows;
mod terminal;
pub mod words;

use std::process::ExitCode;

use anyhow::Result;

pub use self::open::{Options, bytes, load, recognize, trace_in};
use crate::input::Input;
use crate::output::{self, Format};
use crate::report;

pub fn report(input: &Input, args: &report::Args) -> Result<ExitCode> {
    let report = load(input, &args.hip, &args.occupancy)?;
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(terminal::write(out, input.name(), &report, args.all)?),
        Format::Json => output::json(out, "hip", &report),
        Format::Csv => rows::csv(out, &report),
        Format::Html => crate::html::hip::write(out, input, &report),
    })?;
    Ok(ExitCode::SUCCESS)
}
