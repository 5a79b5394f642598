//! Lets Ctrl+C remove a half-written output, which can be gigabytes under a hidden name.

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// The signal that has arrived, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Runs `work`, whose [`Interruptible`] writes fail after a signal. The signal acts once `work` has cleaned up.
pub fn deferred<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_over = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&is_over))?;
        flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    let result = work();
    is_over.store(true, Ordering::SeqCst);
    if let signal @ 1.. = SIGNAL.load(Ordering::SeqCst) {
        low_level::emulate_default_handler(signal as i32)?;
    }
    result
}

#[derive(Debug)]
pub struct Interruptible<W>(pub W);

impl<W: Write> Write for Interruptible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // `ErrorKind::Interrupted` would only be tried again.
        if SIGNAL.load(Ordering::Relaxed) == 0 {
            self.0.write(bytes)
        } else {
            Err(io::Error::other("interrupted"))
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Seek> Seek for Interruptible<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
