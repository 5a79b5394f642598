//! What the recorder keeps for the process and for each thread, through `fork`, thread exit and exit.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::{c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{env, process, ptr};

use super::clock::{self, Clock};
use super::commands::Commands;
use super::file::{Recording, Writer};
use super::objects::Objects;
use super::{profiling, sys};
use crate::format::{Field, note, runtime, stream};

/// `None` in a process that was not started by `record`, whose calls are then only passed on.
fn recording() -> Option<&'static Recording> {
    static RECORDING: OnceLock<Option<Recording>> = OnceLock::new();
    let join = || {
        let recording = Recording::join()?;
        recording.field(Field::Loads).fetch_add(1, Ordering::Relaxed);
        sys::pthread_atfork(None, None, Some(start_afresh));
        profiling::guard_forks();
        Some(recording)
    };
    RECORDING.get_or_init(join).as_ref()
}

/// Exists from the first OpenCL call on.
pub struct Process {
    recording: &'static Recording,
    number: u32,
    counts_ticks: bool,
    pub objects: Mutex<Objects>,
    pub commands: Commands,
}

static FIRST: OnceLock<Process> = OnceLock::new();
/// A forked child gets a new state. The old one may be locked by threads that the child does not have.
static CURRENT: AtomicPtr<OnceLock<Process>> = AtomicPtr::new((&raw const FIRST).cast_mut());

fn slot() -> &'static OnceLock<Process> {
    // SAFETY: the pointer is to a static or to a leaked box.
    unsafe { &*CURRENT.load(Ordering::Acquire) }
}

impl Process {
    fn new(recording: &'static Recording) -> Self {
        let number = recording.field(Field::Processes).fetch_add(1, Ordering::Relaxed) as u32 + 1;
        let mut notes = Writer::new(recording, stream::NOTES, number, 0);
        let program = env::current_exe().unwrap_or_default();
        notes.write(
            0,
            note::PROCESS,
            &[process::id().into()],
            program.file_name().unwrap_or_default().as_bytes(),
        );
        Self {
            recording,
            number,
            counts_ticks: clock::counter_is_usable(),
            objects: Mutex::new(Objects::new(notes)),
            commands: Commands::new(Writer::new(recording, stream::COMPLETIONS, number, 0)),
        }
    }

    pub fn started() -> Option<&'static Self> {
        slot().get()
    }
}

/// Where a thread's calls go.
pub struct Log {
    pub writer: Writer,
    /// Room to put a record together in.
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
}

pub struct Thread {
    recording: &'static Recording,
    pub clock: Clock,
    /// The function that this thread is calling through the loader, whose layers may lead back here.
    pub inside_loader: Cell<Option<usize>>,
    log: RefCell<Option<Log>>,
}

thread_local! {
    // This has no destructor, since exit handlers call OpenCL after Rust's have run.
    static THREAD: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

impl Thread {
    /// The reference must not leave the calling thread.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null, or a box that lives until this thread ends.
        unsafe { THREAD.get().as_ref() }.or_else(Self::start)
    }

    #[cold]
    fn start() -> Option<&'static Self> {
        let recording = recording()?;
        let clock = Clock::new(slot().get_or_init(|| Process::new(recording)).counts_ticks);
        let thread = Self { recording, clock, inside_loader: Cell::new(None), log: RefCell::new(None) };
        THREAD.set(Box::into_raw(Box::new(thread)));
        if let Some(key) = exit_key() {
            // SAFETY: the key exists.
            unsafe { sys::pthread_setspecific(key, THREAD.get().cast()) };
        }
        Self::current()
    }

    pub fn process(&self) -> &'static Process {
        slot().get_or_init(|| Process::new(self.recording))
    }

    /// Counts a record as lost if the log is in use, as only a signal handler can find it.
    #[inline]
    pub fn log(&self) -> Option<RefMut<'_, Log>> {
        let log = self.log.try_borrow_mut().inspect_err(|_| self.recording.lose_record()).ok()?;
        Some(RefMut::map(log, |log| log.get_or_insert_with(|| self.new_log())))
    }

    #[cold]
    fn new_log(&self) -> Log {
        let process = self.process();
        let writer = Writer::new(process.recording, stream::CALLS, process.number, sys::thread_id());
        Log { writer, words: Vec::new(), bytes: Vec::new() }
    }
}

/// The key whose destructor frees a thread's state, and with it a mapping, of which a process has few.
fn exit_key() -> Option<c_uint> {
    extern "C" fn end_thread(thread: *mut c_void) {
        THREAD.set(ptr::null_mut());
        // SAFETY: this is the box from `Thread::start`, and its thread is in no OpenCL call.
        drop(unsafe { Box::from_raw(thread.cast::<Thread>()) });
    }
    static KEY: OnceLock<Option<c_uint>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and this library is never unloaded.
        (unsafe { sys::pthread_key_create(&mut key, end_thread) } == 0).then_some(key)
    })
}

/// Runs in the child of a `fork`, which must not write into its parent's chunks.
extern "C" fn start_afresh() {
    // SAFETY: as in `Thread::current`.
    if let Some(Ok(mut log)) = unsafe { THREAD.get().as_ref() }.map(|thread| thread.log.try_borrow_mut()) {
        *log = None;
    }
    CURRENT.store(Box::into_raw(Box::default()), Ordering::Release);
}

/// Joins before the program can change its environment, and shows that the recorder was loaded.
#[cfg_attr(recorder, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        recording();
    }
    on_load
};

/// Recording goes on after this, since other destructors may still call OpenCL.
#[cfg_attr(recorder, used, unsafe(link_section = ".fini_array"))]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        let Some(recording) = recording() else { return };
        for path in sys::libraries() {
            for (name, bit) in [("libcuda.so", runtime::CUDA), ("libamdhip64", runtime::HIP)] {
                if sys::is_named(&path, name) {
                    recording.field(Field::OtherRuntimes).fetch_or(bit, Ordering::Relaxed);
                }
            }
        }
        if let Some(mut objects) = Process::started().and_then(|process| sys::lock_soon(&process.objects)) {
            objects.note_exit();
        }
    }
    on_exit
};
