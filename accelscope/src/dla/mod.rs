//! Reports on DLA profiles, logs and loadables.

mod open;
pub mod rows;
mod terminal;
mod verdict;

use std::process::ExitCode;

use anyhow::Result;

pub use self::open::{Options, load, recognize};
pub use self::verdict::verdict;
use crate::input::Input;
use crate::output::{self, Format};
use crate::report;

pub fn report(input: &Input, args: &report::Args) -> Result<ExitCode> {
    let (profile, loadable) = open::load_with_loadable(input, &args.dla)?;
    let summary = profile.summary();
    if !profile.complete && (args.format != Format::Table || args.output.is_some()) {
        let cause = profile.notes.first().map_or("", |note| &note.message);
        output::warn(format_args!("{} is incomplete. {cause}", input.name()));
    }
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(terminal::write(out, &profile, &summary, loadable.as_ref(), args.all)?),
        Format::Json => rows::json(out, &profile, &summary, loadable.as_ref()),
        Format::Csv => rows::csv(out, &profile),
        Format::Html => crate::html::dla::write(out, input.name(), &profile, &summary),
    })?;
    Ok(ExitCode::SUCCESS)
}
