//! C++ names as their authors wrote them.

use std::fmt;
use std::sync::Arc;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Back-references let a short name expand exponentially. One that grows past this stays mangled.
const MAX_DEMANGLED_BYTES: usize = 64 * 1024;
/// Above the library's default, which template libraries such as Composable Kernel exceed.
const MAX_NESTING: u32 = 192;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

pub(crate) fn demangle(name: &str) -> Option<Arc<str>> {
    // Without this check a kernel called `f` would be read as the type `float`.
    if !name.starts_with("_Z") {
        return None;
    }
    let symbol =
        Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(MAX_NESTING)).ok()?;
    let mut text = Bounded(String::with_capacity(2 * name.len()));
    symbol.structured_demangle(&mut text, &DemangleOptions::new().recursion_limit(MAX_NESTING)).ok()?;
    Some(text.0.into())
}
