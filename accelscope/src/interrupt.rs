//! Removes half-written outputs, which can be gigabytes under hidden names, when a signal ends the command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Oldest first, so a folder comes before its files.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Held by work that a signal must not cut in two.
static DEFERRED: Mutex<()> = Mutex::new(());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this lives, Ctrl+C, `kill` or a closed terminal removes a file or an empty folder.
#[derive(Debug)]
pub struct Unfinished(PathBuf);

impl Unfinished {
    /// Has `create` make `path`. No signal acts between that and the path being noted.
    pub fn create<T>(path: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<Self> {
        #[cfg(unix)]
        signals::watch();
        let mut unfinished = lock(&UNFINISHED);
        create(path)?;
        unfinished.push(path.to_owned());
        Ok(Self(path.to_owned()))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        lock(&UNFINISHED).retain(|path| *path != self.0);
    }
}

/// Runs a short piece of work to its end before a signal acts.
pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    let _deferred = lock(&DEFERRED);
    work()
}

#[cfg(unix)]
mod signals {
    use std::sync::{Once, mpsc};
    use std::{fs, mem, ptr, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    use super::{DEFERRED, UNFINISHED, lock};

    /// Starts the thread that cleans up. If that fails, signals keep their usual effect.
    pub fn watch() {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| {
            let (starting, started) = mpsc::channel::<()>();
            let _ = thread::Builder::new().spawn(move || {
                let signals = Signals::new([SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&s| !is_ignored(s)));
                drop(starting);
                if let Ok(mut signals) = signals {
                    signals.forever().for_each(end_by);
                }
            });
            let _ = started.recv();
        });
    }

    fn end_by(signal: i32) {
        // Both stay locked, so that nothing more is created or renamed.
        let (_deferred, unfinished) = (lock(&DEFERRED), lock(&UNFINISHED));
        for path in unfinished.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
        let _ = emulate_default_handler(signal);
    }

    /// `nohup`, and `&` in a script, start the command with a signal ignored. It must stay so.
    #[allow(unsafe_code, reason = "std cannot ask for a signal's action")]
    fn is_ignored(signal: i32) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the old one there.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    }
}
