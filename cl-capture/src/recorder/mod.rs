//! The code that runs inside the recorded program. The build script compiles it as a shared library.
//!
//! Each layer imports only from those after it:
//!
//! 1. [`attach`], [`entries`] and [`ranges`] are what the program and the loader call.
//! 2. [`call`] passes a call on and writes its record, with [`enqueue`] for commands. [`short`] and [`launch`] are
//!    quicker ways for the commonest calls. [`extensions`] says where an extension's calls go.
//! 3. [`process`] holds the state of the process and of each thread.
//! 4. The parts of that state, such as [`commands`], [`objects`] and [`sites`], each record one thing.
//! 5. [`driver`] asks the driver questions, and [`loader`] finds its functions.
#![allow(unsafe_code, reason = "this is a C library, and calls others")]

mod arguments;
mod attach;
mod budget;
mod call;
mod clock;
mod commands;
mod driver;
mod enqueue;
mod entries;
mod extensions;
mod failures;
mod launch;
mod loader;
mod maps;
mod objects;
mod outputs;
mod process;
mod profiling;
mod python;
mod ranges;
mod sampling;
mod short;
mod sites;
mod sources;
mod stacks;
mod switch;
