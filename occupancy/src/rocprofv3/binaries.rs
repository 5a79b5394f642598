//! Finds a trace's kernels among compiled ones by name, whichever demangler spelled it.

use rustc_hash::FxHashMap;

use crate::{IOccupancyInfoDataHandler, Kernel};

#[derive(Debug)]
pub(super) struct Binaries<'a> {
    by_spelling: FxHashMap<String, Vec<&'a Kernel>>,
    /// For traces taken with `--truncate-kernels`.
    by_bare_name: FxHashMap<&'a str, Vec<&'a Kernel>>,
}

impl<'a> Binaries<'a> {
    pub fn of(kernels: &'a [Kernel]) -> Self {
        let mut binaries = Self { by_spelling: FxHashMap::default(), by_bare_name: FxHashMap::default() };
        // A library repeats each name for every target, and spelling it is the costly part.
        let mut by_name: FxHashMap<&str, Vec<&Kernel>> = FxHashMap::default();
        kernels.iter().for_each(|kernel| by_name.entry(kernel.display_name()).or_default().push(kernel));
        for (name, kernels) in by_name {
            binaries.by_bare_name.entry(bare_name(name)).or_default().extend(&kernels);
            binaries.by_spelling.entry(spelling(name)).or_default().extend(kernels);
        }
        binaries
    }

    /// The kernels that a trace's demangled `name` can mean.
    pub fn named(&self, name: &str) -> &[&'a Kernel] {
        let found =
            self.by_spelling.get(&spelling(name)).or_else(|| self.by_bare_name.get(without_suffix(name)));
        found.map_or(&[], Vec::as_slice)
    }
}

/// The name without the mark of a descriptor's symbol, which some versions leave on it.
pub(super) fn without_suffix(name: &str) -> &str {
    [".kd", " (.kd)", " [clone .kd]"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// `void ns::scale<float>(float*)` gives `scale`.
fn bare_name(name: &str) -> &str {
    let name = name.split("(anonymous namespace)::").find(|part| part.contains(['<', '('])).unwrap_or(name);
    name.split(['<', '(']).next().and_then(|path| path.rsplit([' ', ':']).next()).unwrap_or(name)
}

/// A name without what demanglers disagree on: spaces, parentheses, and the types of literals, which are
/// `4ul` to one and `(unsigned long)4` to another.
fn spelling(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    let (mut opened, mut in_literal) = (None, false);
    for c in without_suffix(name).chars() {
        let starts_word = !text.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        match c {
            ' ' => {}
            '(' => opened = Some((text.len(), false)),
            ')' => opened = opened.map(|(start, _)| (start, true)),
            'u' | 'l' if in_literal => {}
            _ => {
                let cast =
                    opened.take_if(|(_, is_closed)| *is_closed).filter(|_| c.is_ascii_digit() || c == '-');
                if let Some((start, _)) = cast {
                    text.truncate(start);
                }
                in_literal = c.is_ascii_digit() && (in_literal || starts_word || cast.is_some());
                text.push(c);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demanglers_agree_and_instances_differ() {
        let llvm = spelling("void k<(type)13, 4ul, -1l, &op(float), A<B<3u>>>(float2l*) (.kd)");
        let other =
            "void k<(type)13, (unsigned long)4, (long)-1, &(op(float)), A<B<(unsigned int)3> > >(float2l*)";
        assert_eq!(llvm, spelling(other));
        assert_ne!(llvm, spelling(&other.replace("13", "12")));
        assert_ne!(llvm, spelling(&other.replace("2l", "2")));
        assert_eq!(bare_name("void at::(anonymous namespace)::fill<a::b, 4>(c::d)"), "fill");
    }
}
