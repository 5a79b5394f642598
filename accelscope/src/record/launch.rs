//! Puts the recorder where a program can load it, and runs the program.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::{Context, Result};
use cl_capture::Recording;
use tempfile::NamedTempFile;

use super::destination::Destination;
use super::{Args, Attach, signals, summary};
use crate::output;

pub fn run(args: &Args, library: &[u8]) -> Result<ExitCode> {
    let program = Path::new(&args.command[0]);
    let mut command = Command::new(program);
    command.args(&args.command[1..]);

    // Without a cache, as in a container with no home, the recorder lives as long as this run.
    let mut temporary = None;
    let library = match cached(library) {
        Some(path) => path,
        None => {
            let folder =
                temporary.insert(tempfile::tempdir().context("cannot make a folder for the recorder")?);
            unpack(library, folder.path()).context("cannot unpack the recorder")?
        }
    };

    let mut destination = Destination::claim(args.output.as_deref(), program)?;
    let path = destination.path().to_owned();
    let cannot_write = || format!("cannot write {}", path.display());
    let recording = Recording::start(destination.file()?, &command).with_context(cannot_write)?;
    if let Some(mebibytes) = args.max_size {
        recording.limit_size(u64::from(mebibytes) << 20).with_context(cannot_write)?;
    }
    let how = match args.attach {
        Attach::Both => cl_capture::Attach::Both,
        Attach::Layer => cl_capture::Attach::Layer,
        Attach::Preload => cl_capture::Attach::Preload,
    };
    recording
        .attach(&mut command, &path, &library, how)
        .with_context(|| format!("cannot use {}", library.display()))?;

    let running =
        signals::spawn(&mut command).with_context(|| format!("cannot run {}", program.display()))?;
    destination.keep();
    let status = running.wait().context("cannot wait for the program")?;

    // From here on nothing may hide the program's own status.
    let told = recording.finish(status).map_err(anyhow::Error::from);
    let told = told.and_then(|outcome| summary::tell(args, &path, destination.file()?, &outcome, status));
    if let Err(error) = told {
        output::warn(format_args!("{}: {error:#}", path.display()));
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

/// The recorder in the user's cache, where processes that outlive this one still find it.
fn cached(library: &[u8]) -> Option<PathBuf> {
    let home = || env::home_dir().map(|home| home.join(".cache"));
    let cache =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute()).or_else(home)?;
    // LD_PRELOAD has no way to spell these.
    if cache.to_string_lossy().contains([' ', ':']) {
        return None;
    }
    let folder = cache.join("accelscope");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    unpack(library, &folder).ok()
}

fn unpack(library: &[u8], folder: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    hasher.write(library);
    let path = folder.join(format!("libcl_capture-{:016x}.so", hasher.finish()));
    if !fs::read(&path).is_ok_and(|found| found == library) {
        // Another run may be loading the file, so it appears whole.
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(library)?;
        file.persist(&path)?;
    }
    Ok(path)
}
