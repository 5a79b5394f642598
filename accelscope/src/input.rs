//! A file or stream that the user named, ready to be recognised and read any number of times.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use crate::interrupt::Unfinished;

/// How much of an input is looked at to tell what it is.
const HEAD_BYTES: u64 = 64 * 1024;

#[derive(Debug)]
enum Place {
    File(PathBuf),
    /// A copy of a pipe, since readers seek and read twice.
    Spool {
        path: TempPath,
        _removed_on_signal: Unfinished,
    },
}

#[derive(Debug)]
pub struct Input {
    name: String,
    place: Place,
    size: u64,
    head: Vec<u8>,
}

impl Input {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let stdin = path == Path::new("-");
        let name = if stdin { "standard input".to_owned() } else { path.display().to_string() };
        let place = if stdin { spool(io::stdin().lock()) } else { locate(path) };
        place.and_then(|place| Self::peek(name.clone(), place)).with_context(|| format!("cannot read {name}"))
    }

    fn peek(name: String, place: Place) -> Result<Self> {
        let mut input = Self { name, place, size: 0, head: Vec::new() };
        let file = input.file()?;
        input.size = file.metadata()?.len();
        file.take(HEAD_BYTES).read_to_end(&mut input.head)?;
        Ok(input)
    }

    /// What to call this input in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The user's own path, to look for side files. A pipe has none.
    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::File(path) => Some(path),
            Place::Spool { .. } => None,
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The first bytes as stored, to recognise its format.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// The whole input, of which only the pages that are touched are read.
    #[allow(unsafe_code)]
    pub fn map(&self) -> io::Result<memmap2::Mmap> {
        // SAFETY: the map is only read. As in every tool that maps its input, the file must not be
        // rewritten meanwhile; linkers replace their output, which leaves this one as it was.
        unsafe { memmap2::Mmap::map(&self.file()?) }
    }

    /// A new handle with its own position, at the start.
    pub fn file(&self) -> io::Result<File> {
        match &self.place {
            Place::File(path) => File::open(path),
            Place::Spool { path, .. } => File::open(path),
        }
    }
}

fn locate(path: &Path) -> Result<Place> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        bail!("it is a folder, and a file was expected");
    }
    if metadata.is_file() { Ok(Place::File(path.to_owned())) } else { spool(File::open(path)?) }
}

fn spool(mut stream: impl Read) -> Result<Place> {
    let mut copy = tempfile::NamedTempFile::new().context("cannot create a temporary copy")?;
    let _removed_on_signal = Unfinished::create(copy.path(), |_| Ok(()))?;
    io::copy(&mut stream, &mut copy).context("cannot make a temporary copy")?;
    Ok(Place::Spool { path: copy.into_temp_path(), _removed_on_signal })
}
