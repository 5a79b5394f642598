#![cfg_attr(not(recorder), doc = include_str!("../README.md"))]

// These two are links to files of `cl-apiinfo`, so that the format and the table are each defined once.
// A Windows checkout may hold no links, and needs neither.
#[cfg(unix)]
mod format;
#[cfg(any(recorder, all(supported, test)))]
#[allow(dead_code, reason = "the recorder uses a part of the table")]
mod function;

#[cfg(any(recorder, supported))]
#[cfg_attr(not(recorder), allow(dead_code, reason = "only the recorder writes calls"))]
mod encoder;
#[cfg(any(recorder, supported))]
mod hint;
// The launcher appends to a recording in the same way as the recorder.
#[cfg(any(recorder, supported))]
#[allow(dead_code, reason = "the launcher and the recorder each use a part")]
mod file;
#[cfg(any(recorder, supported))]
#[cfg_attr(not(recorder), allow(dead_code, reason = "the launcher uses a part"))]
mod sys;

// Tests compile the recorder too, without exporting it, so that it is linted and its parts can be tested.
#[cfg(any(recorder, all(supported, test)))]
#[cfg_attr(test, allow(dead_code))]
mod recorder;

#[cfg(all(supported, not(recorder)))]
mod notes;
#[cfg(all(unix, not(recorder)))]
mod recording;
#[cfg(all(supported, not(recorder)))]
mod symbols;

#[cfg(all(unix, not(recorder)))]
pub use recording::{Attach, Error, Outcome, Recording, Result, Timing};

/// The recorder as a shared library, or `None` on a platform that has none.
///
/// The recorder exists for Linux with glibc, on x86-64 and AArch64.
#[cfg(not(recorder))]
pub fn library() -> Option<&'static [u8]> {
    #[cfg(supported)]
    return Some(include_bytes!(concat!(env!("OUT_DIR"), "/libcl_capture.so")));
    #[cfg(not(supported))]
    None
}
