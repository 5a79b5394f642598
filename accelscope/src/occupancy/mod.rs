//! The `occupancy` verb, and `report` on AMD kernels.

mod args;
mod beside;
mod described;
mod files;
mod join;
mod kpack;
mod open;
mod rows;
mod select;
mod terminal;
mod triton;

use std::process::ExitCode;

use anyhow::{Result, ensure};
pub use args::{Args, Options};
pub use files::walk;
pub use join::Join;
use occupancy::rcp::Row;
use occupancy::{IOccupancyInfoDataHandler, Kernel, chart};
pub use open::{Kernels, recognize};
pub use rows::write_json;

use crate::input::Input;
use crate::output::{self, Format};
use crate::{report, text};

/// A kernel of any kind of input.
pub type Handler = dyn AnyKernel;

pub trait AnyKernel: IOccupancyInfoDataHandler + Sync {
    /// The kernel without its names. Kernels that are equal in this have the same results.
    fn anonymous(&self) -> Option<Kernel> {
        None
    }
}

impl AnyKernel for Row {}

impl AnyKernel for Kernel {
    fn anonymous(&self) -> Option<Kernel> {
        let mut kernel = self.clone();
        (kernel.name, kernel.demangled) = Default::default();
        Some(kernel)
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.list_targets {
        output::write(args.output.as_deref(), |out| Ok(terminal::targets(out)?))?;
        return Ok(ExitCode::SUCCESS);
    }
    args.files
        .iter()
        .chain(&args.device)
        .try_for_each(|file| output::spare_input(file, args.output.as_deref()))?;
    let device = args.device()?;
    let kernels = if args.files.is_empty() {
        args.typed_kernel(device)?
    } else {
        Kernels::of_files(args, device.as_ref())?
    };
    show(&kernels, args)
}

fn show(kernels: &Kernels, args: &Args) -> Result<ExitCode> {
    let mut handlers = kernels.handlers();
    select::by_name(&mut handlers, &args.kernel)?;
    ensure!(!handlers.is_empty(), "there is no kernel with known figures");

    let keeps_own =
        |kernel: &&&Handler| args.workgroup_size.is_some_and(|size| size != kernel.workgroup_size());
    if let count @ 1.. = handlers.iter().filter(keeps_own).count() {
        let kernels = text::counted(count as u64, "kernel");
        output::warn(format_args!("--workgroup-size does not apply to {kernels} with another required size"));
    }

    let view = terminal::View { top: if args.all { usize::MAX } else { args.top }, details: args.details };
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Table => Ok(terminal::write(out, &handlers, view)?),
        Format::Json => write_json(out, &handlers, kernels),
        Format::Csv => rows::write_csv(out, &handlers),
        Format::Html => Ok(chart::write_page(handlers.iter().copied(), out)?),
    })?;
    let passes = args.fail_under.is_none_or(|least| gate(&handlers, least, kernels.complete));
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::from(crate::GATE_FAILED) })
}

/// `report` on kernels is the verb with its defaults.
fn as_verb(args: &report::Args) -> Args {
    let mut verb = Args::defaults();
    (verb.format, verb.output, verb.target) =
        (args.format, args.output.clone(), args.occupancy.target.clone());
    (verb.files, verb.all) = (vec![args.file.clone()], args.all);
    verb
}

pub fn report_folder(args: &report::Args) -> Result<ExitCode> {
    run(&as_verb(args))
}

pub fn report(input: &Input, args: &report::Args) -> Result<ExitCode> {
    let verb = as_verb(args);
    let kernels = Kernels::of_input(input, &verb, verb.device()?.as_ref())?;
    show(&kernels, &verb)
}

/// The kernels of one input, with the default options.
pub fn load(input: &Input) -> Result<Kernels> {
    Kernels::of_input(input, &Args::defaults(), None)
}

fn gate(kernels: &[&Handler], least: f64, complete: bool) -> bool {
    const NAMED: usize = 10;
    let tell = |message: String| output::tell(&mut std::io::stderr(), "failed", message);
    let under: Vec<_> =
        select::worst_first(kernels).into_iter().filter(|k| k.occupancy_percent() < least).collect();
    for kernel in under.iter().take(NAMED) {
        let (name, percent) =
            (text::shorten(kernel.display_name(), 80), terminal::percent(kernel.occupancy_percent()));
        tell(format!("{name} on {} has {percent}, under {least}%", kernel.device().target_id()));
    }
    if under.len() > NAMED {
        tell(format!("{} in all are under {least}%", text::counted(under.len() as u64, "kernel")));
    }
    if !complete {
        tell("some kernels could not be read, so they could not be checked".to_owned());
    }
    under.is_empty() && complete
}
