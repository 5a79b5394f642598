//! Where results and messages go. A file appears whole or not at all, and a closed pipe is no error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::TempPath;

use crate::interrupt::{self, Unfinished};
use crate::text;

/// The version of every JSON document.
pub const SCHEMA: u32 = 1;

const BUFFER_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Table,
    /// For scripts, and as a baseline for `diff`
    Json,
    /// For a spreadsheet
    Csv,
    /// One page that opens offline
    Html,
}

/// Refuses an output that would replace the input, which may be the only copy of a run.
pub fn spare_input(input: &Path, output: Option<&Path>) -> Result<()> {
    let file =
        |path: &Path| fs::canonicalize(path).ok().filter(|file| path != Path::new("-") && file.is_file());
    let replaces = output.and_then(file).is_some_and(|output| Some(output) == file(input));
    anyhow::ensure!(!replaces, "the output would replace the input {}; choose another name", input.display());
    Ok(())
}

/// Runs `produce` on the file at `path`, or on standard output for `None` and `-`.
pub fn write(path: Option<&Path>, produce: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return stream(io::stdout().lock(), "standard output", produce);
    };
    let name = path.display().to_string();
    // Renaming over a device or a named pipe would replace it.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return stream(File::create(path).with_context(|| format!("cannot write {name}"))?, &name, produce);
    }
    let staged = Staged::beside(path)?;
    stream(staged.open()?, &name, produce)?;
    commit([staged])
}

fn stream(sink: impl Write, name: &str, produce: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, Watched { sink, failure: None });
    let result = produce(&mut out).and_then(|()| Ok(out.flush()?));
    match out.into_parts().0.failure {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        Some(_) => result.with_context(|| format!("cannot write {name}")),
        None => result,
    }
}

/// Remembers a failed write, however the producer's libraries wrap the error.
struct Watched<W> {
    sink: W,
    failure: Option<io::ErrorKind>,
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink
            .write_all(bytes)
            .map(|()| bytes.len())
            .inspect_err(|error| self.failure = Some(error.kind()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().inspect_err(|error| self.failure = Some(error.kind()))
    }
}

/// A file that takes its name only on [`commit`]. Dropping it, or a signal, leaves the old file in place.
///
/// It holds no descriptor, so any number can wait.
#[derive(Debug)]
pub struct Staged {
    path: TempPath,
    target: PathBuf,
    _unfinished: Unfinished,
}

impl Staged {
    pub fn beside(path: &Path) -> Result<Self> {
        // A symbolic link keeps pointing at the file, which is what gets replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        // `create_new` gives the permissions of an ordinary file, where `tempfile` would give private ones.
        let (_unfinished, path) = tempfile::Builder::new()
            .prefix(".accelscope-")
            .make_in(folder, |path| Unfinished::create(path, |path| File::create_new(path)))
            .with_context(|| format!("cannot write {}", path.display()))?
            .into_parts();
        Ok(Self { path, target, _unfinished })
    }

    pub fn open(&self) -> Result<File> {
        let file = File::options().write(true).open(&self.path);
        file.with_context(|| format!("cannot write {}", self.target.display()))
    }

    fn rename(self) -> Result<()> {
        let cannot = || format!("cannot write {}", self.target.display());
        if let Ok(old) = fs::metadata(&self.target) {
            fs::set_permissions(&self.path, old.permissions()).with_context(cannot)?;
        }
        self.path.persist(&self.target).map_err(|failure| failure.error).with_context(cannot)
    }
}

/// Gives files their names. A signal waits until all have them.
pub fn commit(files: impl IntoIterator<Item = Staged>) -> Result<()> {
    interrupt::deferred(|| files.into_iter().try_for_each(Staged::rename))
}

/// Writes one JSON document: `schema`, `kind`, then the fields of `body`.
pub fn json(out: &mut dyn Write, kind: &str, body: impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        kind: &'a str,
        #[serde(flatten)]
        body: T,
    }
    // A buffer of a known type makes serde's many small writes cheap.
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, &Document { schema: SCHEMA, kind, body })?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Tells the user of something that did not stop the command.
pub fn warn(message: impl Display) {
    tell(&mut io::stderr(), "warning", message);
}

pub fn tell(out: &mut dyn Write, label: &str, message: impl Display) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(out, "accelscope: {label}: {}", text::terminal(&message.to_string()));
}
