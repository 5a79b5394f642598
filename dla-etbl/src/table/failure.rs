//! Turns errors and panics into statuses at the C boundary, and keeps their words.

use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::sys::{cudlaErrorInvalidParam, cudlaErrorUmd, cudlaStatus, cudlaSuccess};

thread_local! {
    /// Why this thread's latest call failed; empty if it did not.
    pub(crate) static MESSAGE: RefCell<CString> = RefCell::default();
}

pub(crate) struct Failure {
    status: cudlaStatus,
    message: String,
}

impl Failure {
    pub fn new(status: cudlaStatus, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(cudlaErrorInvalidParam, message)
    }
}

/// Fails with the name of the first argument that is null.
pub(crate) fn not_null(arguments: &[(&str, bool)]) -> Result<(), Failure> {
    match arguments.iter().find(|(_, is_null)| *is_null) {
        Some((name, _)) => Err(Failure::invalid(format!("{name} is null"))),
        None => Ok(()),
    }
}

pub(crate) fn no_flags(flags: u32) -> Result<(), Failure> {
    if flags == 0 { Ok(()) } else { Err(Failure::invalid(format!("flags is {flags}; expected 0"))) }
}

/// Runs the body of a C function.
pub(crate) fn status_of(body: impl FnOnce() -> Result<(), Failure>) -> cudlaStatus {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let words =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure::new(
            cudlaErrorUmd,
            format!("the translator panicked: {}", words.unwrap_or("no message")),
        ))
    });
    let Failure { status, message } =
        outcome.err().unwrap_or(Failure { status: cudlaSuccess, message: String::new() });
    // A call from an exit handler can come after the thread's storage is gone; it still gets its status.
    let _ =
        MESSAGE.try_with(|kept| kept.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    status
}
