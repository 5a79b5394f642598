//! The code that runs inside the recorded program. The build script compiles it as a shared library.
//!
//! A call enters at [`entries`], finds its way on in [`loader`], and is timed and written by [`call`].
#![allow(unsafe_code, reason = "this is a C library, and calls others")]

mod arguments;
mod call;
mod clock;
mod commands;
mod driver;
mod entries;
mod file;
mod loader;
mod objects;
mod process;
mod profiling;
mod sys;
