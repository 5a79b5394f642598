//! The HTML page, the exports and the comparison. `integration-tests/browser` drives the page itself.

mod diff;
mod scratch;
#[path = "../support/mod.rs"]
mod support;
