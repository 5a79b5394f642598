//! What `std::hint` lacks in the oldest Rust that is supported.

/// Tells the compiler that a branch is rare.
#[cold]
#[inline(always)]
pub fn cold_path() {}
