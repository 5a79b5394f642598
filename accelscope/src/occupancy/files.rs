//! From the files and folders that the user named to the inputs that hold kernels, each read once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Result, bail};
use occupancy::{Device, Error, remarks};
use walkdir::WalkDir;

use super::open::is_binary;
use super::triton::Entry;
use super::{Args, Kernels, recognize};
use crate::input::Input;
use crate::text;

/// Triton writes each file in such a folder first, and leaves it behind when it is killed.
const TEMPORARY_PREFIX: &str = "tmp.pid_";

/// An input that is sound, but has no kernels to report.
#[derive(Debug)]
pub struct Nothing(pub String);

impl fmt::Display for Nothing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Nothing {}

pub fn has_nothing(error: &anyhow::Error) -> bool {
    error.is::<Nothing>()
        || matches!(error.downcast_ref(), Some(Error::NoKernels { .. } | Error::OtherTargets { .. }))
}

#[derive(Debug)]
struct Planned {
    path: PathBuf,
    entry: Option<Entry>,
    /// Whether the user named it. One that was merely in a folder may be any kind of file.
    is_named: bool,
}

#[derive(Debug, Default)]
struct Plan {
    inputs: Vec<Planned>,
    /// Where they really are: a library has several names, and an entry of Triton's has several files.
    places: HashSet<PathBuf>,
}

impl Plan {
    fn add(&mut self, path: PathBuf, is_named: bool) {
        let entry = Entry::of(&path);
        let real =
            fs::canonicalize(&path).ok().map(|real| match entry.as_ref().and_then(|e| e.json.file_name()) {
                Some(json) => real.with_file_name(json),
                None => real,
            });
        if real.is_none_or(|real| self.places.insert(real)) {
            self.inputs.push(Planned { path, entry, is_named });
        }
    }
}

/// Every file below `folder`, hidden ones too, in the order of their paths. Links to folders are not followed.
pub fn walk(folder: &Path, mut unreadable: impl FnMut(anyhow::Error)) -> Vec<PathBuf> {
    let entries =
        WalkDir::new(folder).into_iter().filter_map(|entry| entry.map_err(|e| unreadable(e.into())).ok());
    let is_temporary = |path: &Path| {
        let parent = path.parent().and_then(Path::file_name);
        parent.is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY_PREFIX))
    };
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path().to_owned()).collect();
    files.retain(|path| path.is_file() && !is_temporary(path));
    // A file goes before the links to it, so that it is reported under its own name.
    files.sort_by_cached_key(|path| (path.is_symlink(), path.clone()));
    files
}

impl Kernels {
    /// A file that is sound but has nothing to report is only a warning, as long as another has kernels. In a
    /// folder such a file is passed over, and a damaged one is a warning.
    pub fn of_files(args: &Args, device: Option<&Device>) -> Result<Self> {
        let (mut all, mut plan) = (Self::of(Vec::new()), Plan::default());
        for path in &args.files {
            if path.is_dir() {
                walk(path, |error| all.lose(format!("{error:#}")))
                    .into_iter()
                    .for_each(|file| plan.add(file, false));
            } else {
                plan.add(path.clone(), true);
            }
        }
        let (mut empty, mut passed_over) = (Vec::new(), Vec::new());
        for input in &plan.inputs {
            match all.read_planned(input, args, device, &plan.places) {
                Ok(()) => {}
                Err(error) if !has_nothing(&error) && input.is_named => return Err(error),
                Err(error) if !has_nothing(&error) => all.lose(format!("{error:#}")),
                Err(error) if input.is_named => empty.push(error),
                Err(error) => passed_over.push(error),
            }
        }
        if all.kernels.is_empty() && all.rows.is_empty() {
            if !empty.is_empty() {
                return Err(empty.swap_remove(0));
            }
            if let Some(folder) = args.files.iter().find(|path| path.is_dir()) {
                bail!("{}", nothing_in(folder, plan.inputs.len(), &passed_over));
            }
        }
        empty.iter().for_each(|error| all.warn(format!("{error:#}")));
        all.set_launch(args);
        Ok(all)
    }

    fn read_planned(
        &mut self,
        planned: &Planned,
        args: &Args,
        device: Option<&Device>,
        read_anyway: &HashSet<PathBuf>,
    ) -> Result<()> {
        if let Some(entry) = planned.entry.as_ref().filter(|_| planned.path.exists()) {
            return entry.read(self, args, device);
        }
        let input = Input::open(&planned.path)?;
        // A build log names no target, and repeats the kernels of the binaries beside it.
        if planned.is_named || (recognize(&input) && !is_log(&input)) {
            self.read(&input, args, device, read_anyway)?;
        }
        Ok(())
    }
}

fn is_log(input: &Input) -> bool {
    !is_binary(input) && remarks::recognize(input.head())
}

fn nothing_in(folder: &Path, inputs: usize, passed_over: &[anyhow::Error]) -> String {
    let other_target =
        |error: &&anyhow::Error| matches!(error.downcast_ref(), Some(Error::OtherTargets { .. }));
    let example = passed_over.iter().find(other_target).or(passed_over.first());
    let example = example.map(|error| format!("; for one, {error:#}")).unwrap_or_default();
    format!(
        "{}: found no AMD kernels in {}{example}",
        folder.display(),
        text::counted(inputs as u64, "input")
    )
}
