//! Which kernels to show, and in what order.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use globset::GlobBuilder;

use super::Handler;
use crate::text;

/// Keeps the kernels that one of `patterns` selects. A pattern that selects none is an error, so that a gate
/// cannot pass because a kernel was renamed.
pub fn by_name(kernels: &mut Vec<&Handler>, patterns: &[String]) -> Result<()> {
    let mut keep = vec![patterns.is_empty(); kernels.len()];
    for pattern in patterns {
        let mut found = matching(kernels, pattern)?;
        if found.is_empty() {
            found = matching(kernels, &format!("*{pattern}*"))?;
        }
        if found.is_empty() {
            let names = BTreeSet::from_iter(kernels.iter().map(|kernel| kernel.display_name()));
            let first: Vec<_> = names.iter().take(5).map(|name| text::shorten(name, 40)).collect();
            let more = if names.len() > first.len() { "; …" } else { "" };
            bail!("no kernel matches {pattern:?}; there are: {}{more}", first.join("; "));
        }
        found.into_iter().for_each(|index| keep[index] = true);
    }
    let mut keep = keep.into_iter();
    kernels.retain(|_| keep.next().unwrap_or(false));
    Ok(())
}

fn matching(kernels: &[&Handler], pattern: &str) -> Result<Vec<usize>> {
    // Brackets and braces occur in demangled names, so only * and ? are special.
    let escape =
        |c: char| if matches!(c, '*' | '?') { c.to_string() } else { globset::escape(&c.to_string()) };
    let glob = GlobBuilder::new(&pattern.chars().map(escape).collect::<String>().replace("**", "*"))
        .build()?
        .compile_matcher();
    let matches =
        |kernel: &Handler| glob.is_match(kernel.kernel_name()) || glob.is_match(kernel.display_name());
    Ok((0..kernels.len()).filter(|&index| matches(kernels[index])).collect())
}

/// Equals keep the input's order.
pub fn worst_first<'a>(kernels: &[&'a Handler]) -> Vec<&'a Handler> {
    let mut ranked: Vec<_> = kernels.iter().map(|&kernel| (kernel.occupancy_percent(), kernel)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().map(|(_, kernel)| kernel).collect()
}
