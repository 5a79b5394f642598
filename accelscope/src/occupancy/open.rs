//! From files to kernels.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use occupancy::rcp::{self, Row};
use occupancy::{
    Contents, Device, Error, IOccupancyInfoDataHandler, Kernel, assembly, code_object, kpack, remarks, triton,
};

use super::triton::Entry;
use super::{Args, Handler};
use crate::input::Input;
use crate::kind::Kind;
use crate::{output, text};

/// Warnings past this many for one input are counted, and kept for the JSON.
const SHOWN_WARNINGS: usize = 10;

pub fn recognize(input: &Input) -> bool {
    is_binary(input)
        || [triton::recognize, assembly::recognize, rcp::recognize, remarks::recognize]
            .iter()
            .any(|recognize| recognize(input.head()))
}

pub(super) fn is_binary(input: &Input) -> bool {
    code_object::recognize(input.head()) || kpack::recognize(input.head())
}

/// The kernels of one or more inputs.
#[derive(Debug)]
pub struct Kernels {
    pub kernels: Vec<Kernel>,
    /// Rows of `.occupancy` files, which keep their recorded figures.
    pub rows: Vec<Row>,
    pub warnings: Vec<String>,
    /// False if kernels may be missing, because of damage or an unknown target.
    pub complete: bool,
}

impl Kernels {
    pub fn of(kernels: Vec<Kernel>) -> Self {
        Self { kernels, rows: Vec::new(), warnings: Vec::new(), complete: true }
    }

    pub fn handlers(&self) -> Vec<&Handler> {
        let rows = self.rows.iter().map(|row| row as &Handler);
        self.kernels.iter().map(|kernel| kernel as &Handler).chain(rows).collect()
    }

    pub fn of_input(input: &Input, args: &Args, device: Option<&Device>) -> Result<Self> {
        let mut all = Self::of(Vec::new());
        match input.path().and_then(Entry::of) {
            Some(entry) => entry.read(&mut all, args, device)?,
            None => all.read(input, args, device, &HashSet::new())?,
        }
        all.set_launch(args);
        Ok(all)
    }

    pub(super) fn set_launch(&mut self, args: &Args) {
        self.kernels.iter_mut().for_each(|kernel| args.set_launch(kernel));
    }

    pub fn warn(&mut self, message: String) {
        output::warn(&message);
        self.warnings.push(message);
    }

    /// Warns of something that leaves kernels out, or their figures unknown.
    pub(super) fn lose(&mut self, message: String) {
        self.complete = false;
        self.warn(message);
    }

    /// A split binary leaves out the archives that are `read_anyway`.
    pub(super) fn read(
        &mut self,
        input: &Input,
        args: &Args,
        device: Option<&Device>,
        read_anyway: &HashSet<PathBuf>,
    ) -> Result<()> {
        if input.size() == 0 {
            bail!("{} is empty", input.name());
        }
        if code_object::recognize(input.head())
            && let Some(reference) =
                kpack::Reference::of(&input.map()?).with_context(|| input.name().to_owned())?
        {
            return super::kpack::read_split(self, input, reference, device, read_anyway);
        }
        let contents = if rcp::recognize(input.head()) {
            self.read_recorded(input, args, device)
        } else {
            read_compiled(input, args, device)
        };
        self.add(input.name(), contents.with_context(|| input.name().to_owned())?);
        Ok(())
    }

    /// Adds what a reader found in `source`, and tells the user of its warnings.
    pub fn add(&mut self, source: &str, mut contents: Contents) {
        let name: Arc<str> = source.into();
        // The kernels of an archive come with the keys of their entries.
        for entry in contents.kernels.chunk_by_mut(|a, b| a.source == b.source) {
            let full = entry[0].source.as_ref().map_or(name.clone(), |key| format!("{source}:{key}").into());
            entry.iter_mut().for_each(|kernel| kernel.source = Some(full.clone()));
        }
        if self.kernels.is_empty() {
            self.kernels = contents.kernels
        } else {
            self.kernels.append(&mut contents.kernels)
        }

        for (index, warning) in contents.warnings.iter().enumerate() {
            self.complete &= matches!(warning, Error::NoKernels { .. } | Error::Ambiguous { .. });
            let message = match warning {
                Error::UnknownTarget { name, .. } => {
                    format!("{source}: skipped the code for the unknown target {name:?}")
                }
                _ => format!("{source}: {warning}"),
            };
            if index < SHOWN_WARNINGS { self.warn(message) } else { self.warnings.push(message) }
        }
        if let Some(more) = contents.warnings.len().checked_sub(SHOWN_WARNINGS).filter(|&more| more > 0) {
            output::warn(format!("{source}: and {}", text::counted(more as u64, "more warning")));
        }
    }

    /// Keeps the rows as they are, or returns them as kernels where the options ask for other figures.
    fn read_recorded(&mut self, input: &Input, args: &Args, device: Option<&Device>) -> Result<Contents> {
        let file = rcp::read(input.file()?)?;
        let unknown = file.rows.iter().filter(|row| !row.is_known()).count();
        if unknown > 0 {
            self.warn(format!(
                "{}: the profiler had no figures for {}",
                input.name(),
                text::counted(unknown as u64, "row")
            ));
        }
        let mut contents = Contents::default();
        contents.warnings = file.warnings;
        let mut rows = distinct(&file.rows);
        let recorded_on = rows.first().map(|row| row.device_name());
        rows.retain(|row| device.is_none_or(|device| device.runs(row.device())));
        if let (Some(recorded_on), Some(device), []) = (recorded_on, device, &rows[..]) {
            bail!("it was recorded on {recorded_on}, not on {}; leave out --target", device.target());
        }
        for row in rows {
            if args.changes_launch() {
                contents.kernels.push(recalculated(row, device)?);
            } else {
                self.rows.push(row.clone().with_source(input.name()));
            }
        }
        Ok(contents)
    }
}

pub(super) fn read_compiled(input: &Input, args: &Args, device: Option<&Device>) -> Result<Contents> {
    let is_archive = kpack::recognize(input.head());
    let is_binary = is_binary(input);
    if is_binary || assembly::recognize(input.head()) {
        if args.sets_wave_size_or_mode() {
            bail!("compiled code has its own wave size and mode; leave out --wave-size and --cu-mode");
        }
        return Ok(if is_archive {
            kpack::read(&input.map()?, device)
        } else if is_binary {
            code_object::read(&input.map()?, device)
        } else {
            assembly::read(input.file()?, device)
        }?);
    }
    if triton::recognize(input.head()) {
        bail!(
            "it is a Triton kernel's JSON, which is read with the .hsaco of the same name; give their folder"
        );
    }
    if let Some(kind) = Kind::of(input).ok().filter(|&kind| kind != Kind::Occupancy) {
        bail!("it is {}, which `accelscope report` reads", kind.describe());
    }
    // In a build log the first remark can come after the part that is recognised, so any text is tried.
    let stand_in = Device::targets().last().context("no target is known")?;
    match (remarks::read(input.file()?, device.unwrap_or(&stand_in)), device) {
        (Err(Error::NoKernels { .. }), _) if !remarks::recognize(input.head()) => bail!(
            "line 1 starts no format with AMD kernels; expected a code object, a bundle, a host binary, assembly, \
             a build log with -Rpass-analysis=kernel-resource-usage, or an .occupancy file"
        ),
        (_, None) => {
            bail!("compiler remarks do not name their target; give it with --target, such as --target gfx942")
        }
        (contents, Some(_)) => {
            let mut contents = contents?;
            contents.kernels.iter_mut().try_for_each(|kernel| args.set_wave_size_and_mode(kernel))?;
            Ok(contents)
        }
    }
}

/// A row for each kernel, device and work-group shape, in order of appearance: that of its largest launch.
fn distinct(rows: &[Row]) -> Vec<&Row> {
    let (mut places, mut kept) = (HashMap::new(), Vec::<&Row>::new());
    for row in rows.iter().filter(|row| row.is_known()) {
        let key = (
            row.kernel_name(),
            row.device_name(),
            row.workgroup_size(),
            row.used_vgprs(),
            row.used_sgprs(),
            row.used_lds(),
        );
        let place = *places.entry(key).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(largest) if largest.global_work_size() < row.global_work_size() => *largest = row,
            Some(_) => {}
            None => kept.push(row),
        }
    }
    kept
}

fn recalculated(row: &Row, device: Option<&Device>) -> Result<Kernel> {
    let device = device.cloned().map_or_else(|| Device::find(row.device_name()), Ok);
    let device = device.context("only the recorded figures can be shown")?;
    let mut kernel =
        Kernel::new(row.kernel_name(), device.with_compute_units(row.compute_unit_count().unwrap_or(0)));
    (kernel.vgprs, kernel.sgprs, kernel.lds_bytes) = (row.used_vgprs(), row.used_sgprs(), row.used_lds());
    (kernel.workgroup_size, kernel.global_work_size) = (Some(row.workgroup_size()), row.global_work_size());
    kernel.wave_size = row.wavefront_size();
    Ok(kernel)
}
