//! The file that a run writes. It has its name from the start, so it is there whatever ends the run.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

const EXTENSION: &str = "clcap";

/// Until [`keep`](Self::keep), dropping this undoes it: a mistyped command costs no earlier recording.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    /// `path` with its links followed.
    target: PathBuf,
    file: File,
    old: Option<TempPath>,
    is_kept: bool,
}

impl Destination {
    pub fn claim(asked: Option<&Path>, program: &Path) -> Result<Self> {
        let destination = match asked {
            Some(path) => Self::replace(path).with_context(|| format!("cannot write {}", path.display()))?,
            None => Self::first_free(program).context("cannot write a recording in this folder")?,
        };
        // The lock only warns other runs off, and some file systems have none.
        let _ = destination.file.try_lock();
        Ok(destination)
    }

    fn create(path: &Path, target: PathBuf) -> io::Result<Self> {
        let file = File::create_new(&target)?;
        Ok(Self { path: path.to_owned(), target, file, old: None, is_kept: false })
    }

    fn first_free(program: &Path) -> io::Result<Self> {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let mut path = PathBuf::from(format!("{name}.{EXTENSION}"));
        let mut number = 1;
        loop {
            match Self::create(&path, path.clone()) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                result => return result,
            }
            path = format!("{name}-{number}.{EXTENSION}").into();
        }
    }

    /// The old file is moved away and never emptied, since a process of an earlier run may have it mapped.
    fn replace(path: &Path) -> Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if path == Path::new("-") || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            bail!("a recording needs an ordinary file, not a folder, pipe or device");
        }
        let Ok(old) = File::open(&target) else { return Ok(Self::create(path, target)?) };
        if matches!(old.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!("another run is recording to it");
        }
        let folder = target.parent().unwrap_or(&target);
        let aside = tempfile::Builder::new().prefix(".accelscope-").tempfile_in(folder)?.into_temp_path();
        fs::rename(&target, &aside)?;
        match Self::create(path, target.clone()) {
            Ok(mut destination) => {
                destination.old = Some(aside);
                Ok(destination)
            }
            Err(error) => {
                aside.persist_noclobber(target)?;
                Err(error.into())
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// The program has started, so the old recording can go.
    pub fn keep(&mut self) {
        self.is_kept = true;
        self.old = None;
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        // The error that led here is the one to report.
        if let Some(old) = self.old.take() {
            let _ = old.persist(&self.target);
        } else if !self.is_kept {
            let _ = fs::remove_file(&self.target);
        }
    }
}
