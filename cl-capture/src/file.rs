//! The recording, as all processes of a run share it.
//!
//! Records go straight into shared mappings of the file, so they outlive any end of the process. A counter in
//! the mapped header gives each writer a part of the file to itself.
#![allow(unsafe_code, reason = "the file is mapped into memory")]

use std::fs::File;
use std::io;
use std::mem;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::Release};
use std::{env, ptr, slice};

use crate::encoder::{Encoder, ROOM};
use crate::format::{BLOCK, ChunkHeader, Codec, Field, MAGIC, PATH_VARIABLE, RUN_VARIABLE};
use crate::hint::cold_path;
use crate::sys;

/// A writer's chunks double from one block up to this, so that quiet threads waste little.
const LARGEST_CHUNK: usize = 256 * 1024;

const EMPTY_CHUNK: usize = ChunkHeader::BYTES + ChunkHeader::STATE_BYTES;

struct Mapping {
    start: *mut u8,
    /// At least one block, and a multiple of that.
    size: usize,
    /// How far before `start` the mapping begins, where pages are larger than blocks.
    lead: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}
// SAFETY: a shared reference gives only atomic access.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        assert!(size > 0 && size.is_multiple_of(BLOCK));
        let lead = offset as usize % sys::getpagesize() as usize;
        let (fd, from) = (file.as_raw_fd(), offset as i64 - lead as i64);
        // SAFETY: the kernel chooses the address, so no memory in use is affected.
        let base = unsafe {
            sys::mmap(ptr::null_mut(), lead + size, sys::PROT_READ_WRITE, sys::MAP_SHARED, fd, from)
        };
        if base.addr() == usize::MAX {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { start: base.cast::<u8>().wrapping_add(lead), size, lead })
    }

    /// Takes all page faults in one call. Before Linux 5.14 this fails, and they come one by one.
    fn fault_in(&self) {
        let base = self.start.wrapping_sub(self.lead).cast();
        // SAFETY: this is the range that `new` mapped, and its contents stay as they are.
        unsafe { sys::madvise(base, self.lead + self.size, sys::MADV_POPULATE_WRITE) };
    }

    /// A word of the first block.
    #[inline]
    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8) && offset < BLOCK);
        // SAFETY: the word is aligned and inside the mapping, and everyone accesses it atomically.
        unsafe { AtomicU64::from_ptr(self.start.add(offset).cast()) }
    }

    #[inline]
    fn state(&self) -> &AtomicU64 {
        // SAFETY: as in `word`. This is the mapping's last word.
        unsafe { AtomicU64::from_ptr(self.start.add(self.size - ChunkHeader::STATE_BYTES).cast()) }
    }

    /// The next `room` bytes of a chunk that has this much of records, if it has so many left.
    #[inline]
    fn free(&mut self, used: u32, room: usize) -> Option<&mut [u8]> {
        let fits = EMPTY_CHUNK + used as usize + room <= self.size;
        // SAFETY: the range is inside the mapping, and this part of the file was handed to one writer.
        fits.then(|| unsafe {
            slice::from_raw_parts_mut(self.start.add(ChunkHeader::BYTES + used as usize), room)
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped, and nothing borrows it any more.
        unsafe { sys::munmap(self.start.wrapping_sub(self.lead).cast(), self.lead + self.size) };
    }
}

pub struct SharedFile {
    header: Mapping,
    path: PathBuf,
    identity: (u64, u64),
    /// Held from the first chunk on, so that the file may be renamed or the program drop its privileges.
    held: OnceLock<File>,
    /// Never written, so that they take up neither memory nor the cache.
    zeros: Vec<u8>,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

fn open(path: &PathBuf) -> io::Result<File> {
    // The clone's descriptor is above 2, even if the program has closed a standard stream.
    File::options().read(true).write(true).open(path)?.try_clone()
}

impl SharedFile {
    /// Opens the recording that the environment names.
    pub fn join() -> Option<Self> {
        let path = PathBuf::from(env::var_os(PATH_VARIABLE)?);
        let run: u64 = env::var(RUN_VARIABLE).ok()?.parse().ok()?;
        let file = open(&path).ok()?;
        let mut header = [0; BLOCK];
        file.read_exact_at(&mut header, 0).ok()?;
        if !header.starts_with(&MAGIC) || Field::Run.read(&header) != run {
            return None;
        }
        let header = Mapping::new(&file, 0, BLOCK).ok()?;
        Some(Self {
            header,
            path,
            identity: identity(&file).ok()?,
            held: OnceLock::new(),
            zeros: vec![0; LARGEST_CHUNK],
        })
    }

    /// Shares a recording that is open already.
    pub fn of(file: File) -> io::Result<Self> {
        let header = Mapping::new(&file, 0, BLOCK)?;
        Ok(Self {
            header,
            path: PathBuf::new(),
            identity: identity(&file)?,
            held: file.into(),
            zeros: vec![0; LARGEST_CHUNK],
        })
    }

    pub fn field(&self, field: Field) -> &AtomicU64 {
        self.header.word(field.offset())
    }

    #[cold]
    pub fn lose_record(&self) {
        self.field(Field::LostRecords).fetch_add(1, Relaxed);
    }

    fn with_file<T>(&self, work: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        // Programs close descriptors that are not theirs, and the number may then be another file's.
        let is_ours = |file: &File| identity(file).is_ok_and(|found| found == self.identity);
        if let Some(file) = self.held.get().filter(|file| is_ours(file)) {
            return work(file);
        }
        let file = open(&self.path)?;
        if !is_ours(&file) {
            return Err(io::Error::from_raw_os_error(sys::ESTALE));
        }
        let result = work(&file);
        drop(self.held.set(file));
        result
    }

    fn append(&self, header: ChunkHeader) -> io::Result<Mapping> {
        let size = u64::from(header.size);
        let limit = sys::file_size_limit().min(self.field(Field::SizeLimit).load(Relaxed));
        let offset = self
            .field(Field::End)
            .fetch_update(Relaxed, Relaxed, |end| Some(end + size).filter(|&end| end <= limit))
            .map_err(|_| io::Error::from_raw_os_error(sys::EFBIG))?;
        self.with_file(|file| {
            file.write_all_at(&header.to_bytes(), offset)?;
            // Writing the zeros claims the space now. A hole would raise SIGBUS later, on a full disk.
            for at in (ChunkHeader::BYTES as u64..size).step_by(LARGEST_CHUNK) {
                file.write_all_at(&self.zeros[..LARGEST_CHUNK.min((size - at) as usize)], offset + at)?;
            }
            Mapping::new(file, offset, size as usize).inspect(Mapping::fault_in)
        })
    }

    /// After one failure nobody tries again: a recording that stops is easier to read than one with gaps.
    fn new_chunk(&self, header: ChunkHeader) -> Option<Mapping> {
        let cause = self.field(Field::LossCause);
        if cause.load(Relaxed) != 0 {
            return None;
        }
        let keep_cause =
            |error: &io::Error| cause.store(error.raw_os_error().unwrap_or(sys::EFBIG) as u64, Relaxed);
        self.append(header).inspect_err(keep_cause).ok()
    }
}

/// Writes one stream of records.
pub struct Writer<'a> {
    file: &'a SharedFile,
    header: ChunkHeader,
    chunk: Option<Mapping>,
    codec: Codec,
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a SharedFile, stream: u32, process: u32, thread: u64) -> Self {
        let header = ChunkHeader { stream, process, thread, ..ChunkHeader::default() };
        Self { file, header, chunk: None, codec: Codec::default() }
    }

    /// Adds a record, or counts it as lost. `ns` is the time that orders calls.
    pub fn write(&mut self, ns: u64, kind: u64, words: &[u64], bytes: &[u8]) {
        if !self.try_write(ns, kind, words, bytes) {
            self.file.lose_record();
        }
    }

    /// Like [`write`](Self::write), for a call of a few words and no bytes.
    #[inline(always)]
    pub fn write_short(&mut self, ns: u64, kind: u16, fill: impl FnOnce(&mut Encoder<'_>)) {
        let is_written = self.append(
            ns,
            ROOM,
            #[inline(always)]
            |codec, free| {
                Some(Encoder::encode(kind, codec.last_of(kind.into())?, free.first_chunk_mut()?, fill))
            },
        );
        if !is_written {
            self.file.lose_record();
        }
    }

    /// Adds a record, and returns whether there was room for it.
    pub fn try_write(&mut self, ns: u64, kind: u64, words: &[u64], bytes: &[u8]) -> bool {
        self.append(ns, Codec::room_for(words, bytes), |codec, free| {
            Some(codec.encode(kind, words, bytes, free))
        })
    }

    /// Gives `encode` this much room, and makes what it has written part of the file.
    #[inline(always)]
    fn append(
        &mut self,
        ns: u64,
        room: usize,
        encode: impl FnOnce(&mut Codec, &mut [u8]) -> Option<usize>,
    ) -> bool {
        if self.chunk.as_mut().and_then(|chunk| chunk.free(self.header.used, room)).is_none() {
            self.start_chunk(ns, EMPTY_CHUNK + room);
        }
        let Some(chunk) = &mut self.chunk else { return false };
        let Some(free) = chunk.free(self.header.used, room) else { return false };
        let Some(length) = encode(&mut self.codec, free) else { return false };
        self.header.used += length as u32;
        self.header.records += 1;
        let commit = u64::from(self.header.used) | u64::from(self.header.records) << 32;
        chunk.word(ChunkHeader::COMMIT_OFFSET).store(commit, Release);
        true
    }

    /// The writer with a first chunk, so that it has a state word before it has a record.
    pub fn started(mut self, ns: u64) -> Self {
        self.start_chunk(ns, EMPTY_CHUNK);
        self
    }

    /// Overwrites the current chunk's state word. A signal handler may do this.
    #[inline]
    pub fn set_state(&self, state: u64) {
        let Some(chunk) = &self.chunk else { return cold_path() };
        chunk.state().store(state, Relaxed);
    }

    #[cold]
    fn start_chunk(&mut self, ns: u64, room: usize) {
        self.set_state(0);
        // A chunk that was sized for one large record says nothing of how busy the stream is.
        let usual =
            (mem::take(&mut self.header.records) as usize * 64).next_power_of_two().min(LARGEST_CHUNK);
        let size = usual.min(self.header.size as usize * 2).max(room).next_multiple_of(BLOCK);
        self.header = ChunkHeader { size: size as u32, first_ns: ns, used: 0, ..self.header };
        self.codec.reset();
        self.chunk = self.file.new_chunk(self.header);
    }
}
