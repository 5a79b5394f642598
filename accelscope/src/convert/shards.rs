//! Reads any number of shards through one open file, since a model can have more than a process may open.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The shard that was read last.
#[derive(Clone, Debug, Default)]
pub struct Shards(Arc<Mutex<Option<(PathBuf, File)>>>);

impl Shards {
    pub fn reader(&self, path: &Path) -> ShardReader {
        ShardReader { shards: self.clone(), path: path.to_owned(), position: 0 }
    }
}

#[derive(Debug)]
pub struct ShardReader {
    shards: Shards,
    path: PathBuf,
    position: u64,
}

impl ShardReader {
    /// Runs `action` on this shard's file, at this reader's position.
    fn with_file<T>(&self, action: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut open = self.shards.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = match open.take().filter(|(path, _)| *path == self.path) {
            Some(same) => same,
            None => (self.path.clone(), File::open(&self.path)?),
        };
        let (_, file) = open.insert(last);
        file.seek(SeekFrom::Start(self.position))?;
        action(file)
    }
}

impl Read for ShardReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_file(|file| file.read(buffer)).inspect(|&read| self.position += read as u64)
    }
}

impl Seek for ShardReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            _ => self.with_file(|file| file.seek(to))?,
        };
        Ok(self.position)
    }
}
