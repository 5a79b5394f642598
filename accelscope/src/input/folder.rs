//! Finds the inputs in a folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::file::{Input, plain_or_packed, without_packed_extension};
use super::format::Format;
use crate::job::Job;

/// Triton writes each file in such a folder first, and leaves it behind when it is killed.
const TEMPORARY_PREFIX: &str = "tmp.pid_";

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

/// The links to folders that [`walk`] does not follow.
pub fn links_to_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.path_is_symlink() && entry.path().is_dir())
        .map(|link| link.into_path())
        .collect()
}

/// How the names of traces end, before any compression, with the format that each must have.
///
/// A profiler can write one run in several of these, so only the first that a folder has is read.
const TRACE_NAMES: [(&str, Format); 9] = [
    ("pmc_perf.csv", Format::RocprofCsv),
    ("kernel_trace.csv", Format::RocprofCsv),
    (".json", Format::PyTorch),
    ("_results.db", Format::Database),
    ("results.json", Format::Rocprofv3Json),
    ("counter_collection.csv", Format::RocprofCsv),
    ("results.csv", Format::RocprofCsv),
    (".sqlite", Format::Database),
    (".nsys-rep", Format::Database),
];
/// The endings that show a file's profiler. Except for `.sqlite`, such a file counts even if it is empty or damaged.
const PROFILERS: [(&str, &[&str]); 3] = [
    ("PyTorch", &[".pt.trace.json"]),
    ("AMD's profilers", &["pmc_perf.csv", "kernel_trace.csv", "_results.db", "counter_collection.csv"]),
    ("Nsight Systems", &[".nsys-rep", ".sqlite"]),
];

/// Opens the file at `path`, or the traces of a CUDA or HIP run below that folder, of which there may be none.
///
/// Folders are accepted because profilers pick the names of their files, and write one for each process or rank.
pub fn open_file_or_traces(path: &Path, job: &Job) -> Result<Vec<Input>> {
    if !path.is_dir() {
        return Ok(vec![Input::open(path, job)?]);
    }
    let files = walk(path, drop);
    for (suffix, format) in TRACE_NAMES {
        let (mut traces, mut damaged, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
        for file in &files {
            let plain = without_added_extension(file);
            // Tools such as TensorBoard leave an unpacked copy beside a trace.
            let is_copy = plain != *file && plain.is_file();
            if plain.to_string_lossy().ends_with(suffix) && !is_copy {
                let is_certain = suffix != ".sqlite" && profiler(&plain).is_some();
                match Input::open(file, job) {
                    Ok(input) if Format::of(&input) == Some(format) => traces.push(input),
                    // An empty export beside sound ones is a part of their run.
                    Ok(input) if suffix == ".sqlite" => doubtful.push(input),
                    other if is_certain => damaged.push(other?),
                    _ => {}
                }
            }
        }
        damaged.extend(doubtful.into_iter().filter(|_| !traces.is_empty()));
        // The first input tells the kind of the whole.
        traces.append(&mut damaged);
        if !traces.is_empty() {
            return Ok(traces);
        }
    }
    Ok(Vec::new())
}

/// Warns of what a folder holds besides the traces that were opened in it, of which `first` is one.
///
/// Returns false if a part of their run may be among it.
pub fn check_rest_of_folder(path: &Path, first: &Input) -> bool {
    let (job, mut is_whole) = (first.job(), true);
    if !path.is_dir() {
        return true;
    }
    let files = walk(path, |error| {
        job.warn(format_args!("{error}; any trace in it is left out"));
        is_whole = false;
    });
    let own = profiler(Path::new(first.name())).unwrap_or(match Format::of(first) {
        Some(Format::PyTorch) => PROFILERS[0].0,
        _ => PROFILERS[1].0,
    });
    if let Some((file, other)) =
        files.iter().find_map(|file| Some((file, profiler(file).filter(|&other| other != own)?)))
    {
        job.warn(format_args!(
            "only the traces of {own} are read, and not those of {other}, such as {}",
            file.display()
        ));
    }
    if first.name().contains(".sqlite") {
        let reports = files.iter().filter(|file| file.extension().is_some_and(|it| it == "nsys-rep"));
        for report in reports.filter(|report| plain_or_packed(&report.with_extension("sqlite")).is_none()) {
            job.warn(format_args!("{} has no export of the same name, and is left out", report.display()));
            is_whole = false;
        }
    }
    is_whole
}

/// A trace's path without the extension that it has while compressed, or until PyTorch has finished it.
fn without_added_extension(file: &Path) -> PathBuf {
    if file.extension().is_some_and(|extension| extension == "tmp") {
        file.with_extension("")
    } else {
        without_packed_extension(file)
    }
}

/// The profiler that a file's name shows.
fn profiler(file: &Path) -> Option<&'static str> {
    let name = without_packed_extension(file).to_string_lossy().into_owned();
    PROFILERS.iter().find(|(_, endings)| endings.iter().any(|ending| name.ends_with(ending))).map(|it| it.0)
}

/// What to call the inputs that were opened at `path`: the one file, or else the folder.
pub fn name_of(path: &Path, inputs: &[Input]) -> String {
    if let [input] = inputs { input.name().to_owned() } else { path.display().to_string() }
}
