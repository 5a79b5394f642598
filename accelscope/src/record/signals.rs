//! Runs a child and passes signals on to it.
//!
//! The signals are blocked and waited for, not handled. A handler would make the child forget that a signal
//! is ignored, as under `nohup`.
#![allow(unsafe_code, reason = "std has no signal masks")]

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::{io, mem, ptr};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, sigset_t};

const AWAITED: [i32; 9] = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

#[derive(Debug)]
pub struct Running {
    child: Child,
}

fn awaited() -> sigset_t {
    // SAFETY: a set is plain bits, and all zeros is the empty one.
    unsafe {
        let mut set = mem::zeroed();
        for signal in AWAITED {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// The signals stay blocked afterwards, so a second Ctrl+C cannot replace the program's status.
pub fn spawn(command: &mut Command) -> io::Result<Running> {
    // SAFETY: the sets are valid, and both calls in the closure are safe between `fork` and `exec`.
    unsafe {
        let mut inherited = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, &awaited(), &mut inherited);
        // While this one is ignored, a child's status is thrown away.
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            libc::signal(SIGCHLD, on_child);
            libc::pthread_sigmask(libc::SIG_SETMASK, &inherited, ptr::null_mut());
            Ok(())
        });
    }
    Ok(Running { child: command.spawn()? })
}

impl Running {
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        let child = self.child.id().cast_signed();
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: `info` is plain data, and the id is still the child's, since it has not been reaped.
            unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&awaited(), &mut info);
                // A terminal signals the whole group, so the child has those already.
                let from_terminal = info.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
                if signal > 0 && signal != SIGCHLD && !from_terminal && info.si_pid() != child {
                    libc::kill(child, signal);
                }
            }
        }
    }
}
