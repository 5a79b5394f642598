//! What the recorder keeps for the process and for each thread, through `fork`, thread exit and exit.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{env, mem, process, ptr};

use super::arguments::Record;
use super::clock::{self, Clock};
use super::commands::Commands;
use super::loader::Next;
use super::objects::Objects;
use super::sites::Sites;
use super::sources::Sources;
use super::stacks::Stacks;
use super::{loader, profiling, python};
use crate::file::{SharedFile, Writer};
use crate::format::{Field, note, runtime, stream};
use crate::function::Function;
use crate::hint::cold_path;
use crate::sys;

/// The recorder's own time is measured for one in this many of the shortest calls.
const SHORT_CALLS_PER_MEASUREMENT: u64 = 61;
/// A short call's share that was longer than this was interrupted.
const LONGEST_SHORT_NS: u64 = 1000;
/// A thread adds its own time to the file's total in portions of this.
const OWN_TIME_PORTION_NS: u64 = 20_000;

/// `None` in a process that was not started by `record`, whose calls are then only passed on.
fn recording() -> Option<&'static SharedFile> {
    static RECORDING: OnceLock<Option<SharedFile>> = OnceLock::new();
    let join = || {
        let recording = SharedFile::join()?;
        recording.field(Field::Loads).fetch_add(1, Ordering::Relaxed);
        sys::pthread_atfork(None, None, Some(start_afresh));
        profiling::guard_forks();
        Some(recording)
    };
    RECORDING.get_or_init(join).as_ref()
}

/// Exists from the first OpenCL call on.
pub struct Process {
    number: u32,
    counts_ticks: bool,
    pub objects: Mutex<Objects>,
    pub commands: Commands,
    sites: Mutex<Sites>,
    /// How many NVTX ranges, and how many checks of a write's source, have been numbered.
    pub ranges: AtomicU64,
    pub source_checks: AtomicU64,
    id: u32,
    quick_exit: Writer<'static>,
}

static FIRST: OnceLock<Process> = OnceLock::new();
/// A forked child gets a new state. The old one may be locked by threads that the child does not have.
static CURRENT: AtomicPtr<OnceLock<Process>> = AtomicPtr::new((&raw const FIRST).cast_mut());

fn slot() -> &'static OnceLock<Process> {
    // SAFETY: the pointer is to a static or to a leaked box.
    unsafe { &*CURRENT.load(Ordering::Acquire) }
}

impl Process {
    fn new(recording: &'static SharedFile) -> Self {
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
            number,
            counts_ticks: clock::counter_is_usable(),
            objects: Mutex::new(Objects::new(notes)),
            commands: Commands::new(recording, number),
            sites: Mutex::new(Sites::new(Writer::new(recording, stream::NOTES, number, 0))),
            ranges: AtomicU64::new(0),
            source_checks: AtomicU64::new(0),
            id: process::id(),
            quick_exit: Writer::new(recording, stream::QUICK_EXIT, number, 0).started(0),
        }
    }

    pub fn started() -> Option<&'static Self> {
        slot().get()
    }
}

/// The part of a thread's state that belongs to one process, and that a forked child starts afresh.
pub struct Log {
    pub writer: Writer<'static>,
    pub record: Record,
    current_call: u64,
    stacks: Stacks,
    python_lines: python::Lines,
    pub sources: Sources,
    /// The numbers of the open NVTX ranges of each domain.
    pub pushed_ranges: BTreeMap<usize, Vec<u64>>,
}

impl Log {
    /// Notes in the file which call the thread is in, and returns the one that it was in. A callback's calls
    /// can lie within another.
    #[inline]
    pub fn enter(&mut self, call: u64) -> u64 {
        self.writer.set_state(call);
        mem::replace(&mut self.current_call, call)
    }
}

pub struct Thread {
    recording: &'static SharedFile,
    /// One of [`timing`](crate::format::timing).
    pub timing: u64,
    pub clock: Clock,
    /// The function that this thread is calling through the loader, whose layers may lead back here.
    pub inside_loader: Cell<Option<Function>>,
    /// The queue or context that this thread retained last, until it releases one.
    pub last_retained: Cell<usize>,
    short_calls: Cell<u64>,
    /// The recorder's own time that is not yet in the file's total.
    own_ns: Cell<u64>,
    log: RefCell<Option<Log>>,
}

thread_local! {
    // This has no destructor, since exit handlers call OpenCL after Rust's have run.
    static THREAD: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

impl Thread {
    /// The reference must not leave the calling thread.
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null, or a box that lives until this thread ends.
        unsafe { THREAD.get().as_ref() }.or_else(Self::start)
    }

    #[cold]
    fn start() -> Option<&'static Self> {
        let recording = recording()?;
        let clock = Clock::new(slot().get_or_init(|| Process::new(recording)).counts_ticks);
        let thread = Self {
            recording,
            timing: recording.field(Field::Timing).load(Ordering::Relaxed),
            clock,
            inside_loader: Cell::new(None),
            last_retained: Cell::new(0),
            short_calls: Cell::new(0),
            own_ns: Cell::new(0),
            log: RefCell::new(None),
        };
        THREAD.set(Box::into_raw(Box::new(thread)));
        if let Some(key) = exit_key() {
            // SAFETY: the key exists.
            unsafe { sys::pthread_setspecific(key, THREAD.get().cast()) };
        }
        Self::current()
    }

    #[inline]
    pub fn process(&self) -> &'static Process {
        Process::started().unwrap_or_else(|| {
            cold_path();
            slot().get_or_init(|| Process::new(self.recording))
        })
    }

    /// `None` if the log is in use, as only a signal handler can find it.
    #[inline(always)]
    pub fn try_log(&self) -> Option<RefMut<'_, Log>> {
        let mut log = self.log.try_borrow_mut().inspect_err(|_| cold_path()).ok()?;
        if log.is_none() {
            self.start_log(&mut log);
        }
        RefMut::filter_map(log, Option::as_mut).ok()
    }

    /// The log for writing a record, which is counted as lost if the log is in use.
    #[inline(always)]
    pub fn log(&self) -> Option<RefMut<'_, Log>> {
        let log = self.try_log();
        if log.is_none() {
            self.recording.lose_record();
        }
        log
    }

    #[cold]
    fn start_log(&self, log: &mut Option<Log>) {
        let writer = Writer::new(self.recording, stream::CALLS, self.process().number, sys::thread_id());
        *log = Some(Log {
            writer: writer.started(self.clock.now()),
            record: Record::default(),
            current_call: 0,
            stacks: Stacks::default(),
            python_lines: python::Lines::default(),
            sources: Sources::default(),
            pushed_ranges: BTreeMap::new(),
        });
    }

    /// The numbers of the current stack and Python line.
    #[inline(always)]
    pub fn site(&self, log: &mut Log, function: Function) -> [u64; 2] {
        let sites = &self.process().sites;
        [log.stacks.current(function, sites, &self.clock), log.python_lines.current(sites)]
    }

    /// Notes that `function` is being passed on to `next`. True if the loader has just set up the layer, and
    /// this is the call that is being recorded further up.
    #[inline(always)]
    pub fn is_reentered(&self, function: Function, next: Next) -> bool {
        self.inside_loader.replace(next.is_loader.then_some(function)) == Some(function) && !next.is_loader
    }

    /// See [`Log::enter`].
    #[inline(always)]
    pub fn enter(&self, call: u64) -> u64 {
        self.try_log().map_or(0, |mut log| log.enter(call))
    }

    /// The time at which the recorder starts on a short call, if its own share of this one is to be measured.
    #[inline(always)]
    pub fn start_short_own_time(&self) -> Option<u64> {
        let left = self.short_calls.get().checked_sub(1);
        self.short_calls.set(left.unwrap_or(SHORT_CALLS_PER_MEASUREMENT - 1));
        left.is_none().then(|| {
            cold_path();
            self.clock.now()
        })
    }

    /// Counts the time from `since` until now for this short call and for those that were not measured.
    #[cold]
    pub fn end_short_own_time(&self, since: u64) {
        let ns = self.clock.now().saturating_sub(since);
        self.add_own_time(ns.min(LONGEST_SHORT_NS) * SHORT_CALLS_PER_MEASUREMENT);
    }

    /// Counts time that the recorder has spent on this thread.
    #[inline]
    pub fn add_own_time(&self, ns: u64) {
        self.own_ns.set(self.own_ns.get() + ns);
        if self.own_ns.get() >= OWN_TIME_PORTION_NS {
            cold_path();
            self.recording.field(Field::RecorderTime).fetch_add(self.own_ns.take(), Ordering::Relaxed);
        }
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
        if recording().is_some() {
            NEXT_EXIT.get_or_init(|| loader::symbol(sys::RTLD_NEXT, c"_exit"));
            python::detect();
        }
    }
    on_load
};

/// Recording goes on after this, since other destructors may still call OpenCL.
#[cfg_attr(recorder, used, unsafe(link_section = ".fini_array"))]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        let Some(recording) = recording() else { return };
        for library in sys::libraries() {
            for (name, bit) in [("libcuda.so", runtime::CUDA), ("libamdhip64", runtime::HIP)] {
                if sys::is_named(&library.path, name) {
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

static NEXT_EXIT: OnceLock<Option<usize>> = OnceLock::new();

/// Workers often end here, with no exit handlers. Noting it tells them from processes that were killed.
/// Signal handlers and children of `vfork` come here too, so this takes no lock and allocates nothing.
#[cfg_attr(recorder, unsafe(no_mangle))]
extern "C" fn _exit(status: c_int) -> ! {
    if let Some(process) = Process::started().filter(|process| process.id == process::id()) {
        process.quick_exit.set_state(1);
    }
    match NEXT_EXIT.get().copied().flatten() {
        // SAFETY: this is the next library's `_exit`.
        Some(next) => unsafe { mem::transmute::<usize, extern "C" fn(c_int) -> !>(next)(status) },
        None => sys::exit_now(status),
    }
}

#[cfg_attr(recorder, unsafe(export_name = "_Exit"))]
extern "C" fn exit_by_other_name(status: c_int) -> ! {
    _exit(status)
}
