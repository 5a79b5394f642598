//! The layout of a recording, which `docs/capture-format.md` describes. The recorder compiles this file too,
//! so it uses `std` alone.
//!
//! Stored files are promised to stay readable: no number here may change its meaning.
#![allow(dead_code, reason = "the writers and the reader each use their own part")]

pub const MAGIC: [u8; 8] = *b"\x89CLCAP\r\n";
/// The version that is written. All earlier ones are read too.
pub const VERSION: u64 = 2;

/// The environment variables that tell the recorder where to write, and which run it belongs to.
pub const PATH_VARIABLE: &str = "CL_CAPTURE_FILE";
pub const RUN_VARIABLE: &str = "CL_CAPTURE_RUN";

/// The header and every chunk are multiples of this.
pub const BLOCK: usize = 4096;

/// The header's 64-bit fields, by index. The magic number is field 0.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Version = 1,
    /// Tells this recording from a later one at the same path.
    Run = 2,
    /// Where the next chunk goes.
    End = 3,
    SizeLimit = 4,
    /// Processes that loaded the recorder.
    Loads = 5,
    /// Processes that called OpenCL.
    Processes = 6,
    LostRecords = 7,
    /// The `errno` that stopped the file from growing.
    LossCause = 8,
    /// The bits of [`runtime`].
    OtherRuntimes = 9,
    /// One of [`ending`].
    Ending = 10,
    /// The exit status, or the signal.
    EndingCode = 11,
    /// One of [`timing`].
    Timing = 12,
    /// The nanoseconds that the recorder has spent on the program's threads.
    RecorderTime = 13,
    /// What timing one command costs, in nanoseconds, or 0 if that is not known.
    TimingCost = 14,
}

impl Field {
    pub const fn offset(self) -> usize {
        self as usize * 8
    }

    pub fn read(self, header: &[u8; BLOCK]) -> u64 {
        u64::from_le_bytes(header.as_chunks().0[self as usize])
    }
}

/// Where the header holds the command line: each argument, then a zero byte.
pub const COMMAND_OFFSET: usize = 512;

pub mod ending {
    pub const EXITED: u64 = 1;
    pub const SIGNALLED: u64 = 2;
}

/// Which commands the recorder times.
pub mod timing {
    pub const ALL: u64 = 0;
    pub const AUTO: u64 = 1;
    pub const NONE: u64 = 2;
}

pub mod runtime {
    pub const CUDA: u64 = 1;
    pub const HIP: u64 = 2;
}

/// What a chunk holds.
pub mod stream {
    /// One thread's calls. A record's kind is the function's id, and [`call`](super::call) has its words.
    pub const CALLS: u32 = 1;
    /// One process's descriptions of itself and its objects. The kinds are those of [`note`](super::note).
    pub const NOTES: u32 = 2;
    /// One process's finished commands, all of kind [`COMPLETION`](super::COMPLETION).
    pub const COMPLETIONS: u32 = 3;
    /// No records. The chunk's state word becomes 1 when its process calls `_exit`.
    pub const QUICK_EXIT: u32 = 4;
}

/// A call's words: start, duration, shape, the parts that the shape's low flags name, the arguments, then
/// the parts that its high flags name.
pub mod call {
    /// One word, sign-extended.
    pub const HAS_STATUS: u64 = 1;
    /// One word: the handle or pointer.
    pub const HAS_RESULT: u64 = 2;
    /// Three words: the command's number, or 0 if it is not timed; the queue's number; and the kernel's
    /// number or the [`optional`](super::optional) bytes.
    pub const HAS_COMMAND: u64 = 4;

    /// Above the flags, the shape has two bits for each argument, and zeros after the last.
    pub const ARGUMENTS_SHIFT: u32 = 4;
    pub const ARGUMENT_BITS: u32 = 2;
    /// One word.
    pub const NUMBER: u64 = 1;
    /// A count, then that many words.
    pub const LIST: u64 = 2;
    /// A length. The text is the next part of the record's bytes.
    pub const TEXT: u64 = 3;
    /// The bits of the shape that describe arguments.
    pub const ARGUMENTS_MASK: u64 = HAS_SITE - (1 << ARGUMENTS_SHIFT);

    /// Two words: the numbers of the call's stack and of its Python line, or 0.
    pub const HAS_SITE: u64 = 1 << 40;
    /// One word. For a command that was left out of the sample, 0. For one that stands for others in the
    /// sample, its chance in parts of [`CERTAIN`].
    pub const HAS_CHANCE: u64 = 1 << 41;
    /// One word: the number of the check of a blocking write's source.
    pub const HAS_SOURCE_CHECK: u64 = 1 << 42;
    /// A length, as for a text argument: the log of a failed build.
    pub const HAS_BUILD_LOG: u64 = 1 << 43;
    /// A length, as for a text argument: what the driver said about the call's objects.
    pub const HAS_COMMENT: u64 = 1 << 44;

    pub const CERTAIN: u64 = 1 << 12;
}

/// The kinds of record in a stream of calls that open and close an NVTX range. Words: the time, 0, and the
/// range's number.
pub mod range {
    /// Texts: name, domain.
    pub const OPEN: u64 = 510;
    pub const CLOSE: u64 = 511;
}

/// The call that a thread is in, which is the state word of its latest chunk of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CurrentCall {
    pub function: u16,
    /// The numbers of the stack and of the Python line.
    pub site: [u64; 2],
}

impl CurrentCall {
    const NUMBER_BITS: u32 = 24;

    #[inline]
    pub fn to_word(self) -> u64 {
        (u64::from(self.function) + 1) | (self.site[0] | self.site[1] << Self::NUMBER_BITS) << u16::BITS
    }

    /// `None` if the thread is in no call.
    pub fn from_word(word: u64) -> Option<Self> {
        let numbers = word >> u16::BITS;
        let site = [numbers % (1 << Self::NUMBER_BITS), numbers >> Self::NUMBER_BITS];
        Some(Self { function: (word as u16).checked_sub(1)?, site })
    }
}

/// Objects are numbered from 1 within a process, each kind by itself. Texts are separated by zero bytes.
pub mod note {
    /// Words: process id. Text: the program's name.
    pub const PROCESS: u64 = 0;
    /// Words: number, handle, type, then four [`optional`](super::optional) values: compute units, local
    /// memory, whether memory is the host's, PCI address. From version 2, six more: vendor id, largest
    /// allocation, largest work-group, and its three largest extents.
    /// Texts: name, vendor, version, driver version.
    pub const DEVICE: u64 = 1;
    /// Words: number, handle, context's number, context's handle, device's number.
    pub const QUEUE: u64 = 2;
    /// Words: number, device's number, binary's number or 0, bytes of `__local` arguments, then four
    /// [`optional`](super::optional) values: all local memory, private memory, preferred multiple, largest
    /// work-group. From version 2, two more: spill memory, sub-group size. Text: name.
    pub const KERNEL: u64 = 3;
    /// Words: number. Bytes: the program's binary.
    pub const BINARY: u64 = 4;
    /// The process reached its exit handlers.
    pub const EXIT: u64 = 5;
    /// Words: number. Text: the path of an executable or library.
    pub const MODULE: u64 = 6;
    /// Words: number, then a module's number and a return address within it for each frame, innermost first.
    pub const STACK: u64 = 7;
    /// Words: number, line. Texts: function, file.
    pub const PYTHON_LINE: u64 = 8;
    /// The frame of a stack that is its call site, which is added after the run. Words: the stack's number,
    /// the module's number, the address, the line or 0, and 1 if it is in the user's own source.
    /// Texts: function, file.
    pub const SITE: u64 = 9;
    /// Words: the check's number, and 1 if the write's source was untouched.
    pub const SOURCE_CHECK: u64 = 10;
    /// Text: the name of an extension function whose calls are not recorded.
    pub const UNRECORDED: u64 = 11;
    /// Words: a binary's number. Bytes: what the launcher found out about it after the run.
    pub const ANNOTATION: u64 = 12;
}

/// Words: command's number, device's number, status, the enqueue call's start and duration, the time from
/// its start until the command was seen to have ended, then the device's own: queued, and the steps from
/// there to submitted, started and ended.
pub const COMPLETION: u64 = 0;

/// The word for a value that may be unknown.
pub fn optional(value: Option<u64>) -> u64 {
    value.map_or(0, |value| value.wrapping_add(1))
}

pub const CHUNK_MAGIC: u32 = u32::from_le_bytes(*b"CHNK");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChunkHeader {
    pub stream: u32,
    /// The chunk's bytes, with this header and the unused rest.
    pub size: u32,
    /// The process's number in this recording, from 1.
    pub process: u32,
    pub thread: u64,
    /// In a chunk of calls, when the first one ended.
    pub first_ns: u64,
    /// The bytes of whole records.
    pub used: u32,
    pub records: u32,
}

impl ChunkHeader {
    pub const BYTES: usize = 40;
    /// Where `used` and `records` stand. One 64-bit store to them makes a record part of the file.
    pub const COMMIT_OFFSET: usize = 32;
    /// From version 2, a chunk ends in a state word that its writer overwrites in place.
    pub const STATE_BYTES: usize = 8;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let words = [
            pair(CHUNK_MAGIC, self.stream),
            pair(self.size, self.process),
            self.thread,
            self.first_ns,
            pair(self.used, self.records),
        ];
        let mut bytes = [0; Self::BYTES];
        bytes.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        bytes
    }

    /// `None` if the bytes do not start a chunk.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let half = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        (half(0) == CHUNK_MAGIC).then(|| Self {
            stream: half(1),
            size: half(2),
            process: half(3),
            thread: word(2),
            first_ns: word(3),
            used: half(8),
            records: half(9),
        })
    }
}

const REMEMBERED_KINDS: u64 = 512;
pub const REMEMBERED_WORDS: usize = 32;
const LONGEST_VARINT: usize = 10;

/// Turns the records of one chunk into bytes, or back.
///
/// A record is a kind, some 64-bit words and some bytes. Each word is stored as its difference from the same
/// word of the last record of that kind, so a call in a loop costs about a byte a word.
#[derive(Debug, Default)]
pub struct Codec {
    last: Vec<[u64; REMEMBERED_WORDS]>,
}

impl Codec {
    /// Forgets all records, as at the start of a chunk.
    pub fn reset(&mut self) {
        self.last.clear();
    }

    /// The words of the last record of this kind.
    #[inline(always)]
    pub fn last_of(&mut self, kind: u64) -> Option<&mut [u64; REMEMBERED_WORDS]> {
        if self.last.len() as u64 <= kind {
            self.make_room(kind);
        }
        self.last.get_mut(usize::try_from(kind).ok()?)
    }

    #[cold]
    fn make_room(&mut self, kind: u64) {
        if kind < REMEMBERED_KINDS {
            self.last.resize(kind as usize + 1, [0; REMEMBERED_WORDS]);
        }
    }

    /// The most that [`encode`](Self::encode) writes.
    #[inline]
    pub fn room_for(words: &[u64], bytes: &[u8]) -> usize {
        (words.len() + 3) * LONGEST_VARINT + bytes.len()
    }

    /// Writes a record at the start of `out`, which has [`room_for`](Self::room_for) it. Returns its length.
    #[inline(always)]
    pub fn encode(&mut self, kind: u64, words: &[u64], bytes: &[u8], out: &mut [u8]) -> usize {
        let mut at = put(out, 0, kind);
        at = put(out, at, (words.len() as u64) << 1 | u64::from(!bytes.is_empty()));
        let mut rest = words;
        if let Some(last) = self.last_of(kind) {
            for (&word, last) in words.iter().zip(last) {
                if word == *last {
                    // Most words repeat.
                    at = put(out, at, 0);
                } else {
                    at = put(out, at, zigzag(word.wrapping_sub(*last)));
                    *last = word;
                }
            }
            rest = words.get(REMEMBERED_WORDS..).unwrap_or_default();
        }
        for &word in rest {
            at = put(out, at, zigzag(word));
        }
        if !bytes.is_empty() {
            at = put(out, at, bytes.len() as u64);
            out[at..at + bytes.len()].copy_from_slice(bytes);
        }
        at + bytes.len()
    }

    /// Takes a record off the front of `input`, giving its kind and bytes and filling `words`. `None` if the
    /// input ends inside it.
    #[inline]
    pub fn decode<'a>(&mut self, input: &mut &'a [u8], words: &mut Vec<u64>) -> Option<(u64, &'a [u8])> {
        let kind = take(input)?;
        let shape = take(input)?;
        let mut last = self.last_of(kind).map_or(&mut [][..], |last| last).iter_mut();
        words.clear();
        for _ in 0..shape >> 1 {
            let mut word = unzigzag(take(input)?);
            if let Some(last) = last.next() {
                word = word.wrapping_add(*last);
                *last = word;
            }
            words.push(word);
        }
        let length = if shape & 1 == 1 { usize::try_from(take(input)?).ok()? } else { 0 };
        Some((kind, input.split_off(..length)?))
    }
}

pub fn zigzag(difference: u64) -> u64 {
    difference << 1 ^ (difference.cast_signed() >> 63).cast_unsigned()
}

fn unzigzag(stored: u64) -> u64 {
    stored >> 1 ^ (stored & 1).wrapping_neg()
}

#[inline(always)]
pub fn put(out: &mut [u8], mut at: usize, mut value: u64) -> usize {
    while value >= 0x80 {
        out[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    out[at] = value as u8;
    at + 1
}

#[inline]
fn take(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for step in 0..LONGEST_VARINT {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f) << (7 * step);
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
