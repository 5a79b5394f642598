//! The kernels and warnings that a reader gathers.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::demangle::demangle;
use crate::{Device, Error, Kernel, Result};

/// The kernels of one input, in the order in which it stores them.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// The kernels. A name recurs for each target, and can recur across the bundles of a library.
    pub kernels: Vec<Kernel>,
    /// What was skipped or is in doubt, and why.
    pub warnings: Vec<Error>,
}

/// What a reader has found so far.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub kernels: Vec<Kernel>,
    pub warnings: Vec<Error>,
    /// Targets that were passed over because another one was asked for.
    pub other_targets: BTreeSet<String>,
}

impl Findings {
    #[cfg(feature = "code-object")]
    pub fn append(&mut self, mut other: Self) {
        if self.kernels.is_empty() {
            self.kernels = other.kernels;
        } else {
            self.kernels.append(&mut other.kernels);
        }
        self.warnings.append(&mut other.warnings);
        self.other_targets.append(&mut other.other_targets);
    }

    /// The device that code for `target_id` was built for, or `None` if `wanted` does not run it.
    #[cfg(any(feature = "assembly", feature = "code-object"))]
    pub fn device(&mut self, target_id: &str, wanted: Option<&Device>) -> Result<Option<Device>> {
        let Some(wanted) = wanted else { return Device::find(target_id).map(Some) };
        let name = crate::device::lookup::TargetId::parse(target_id).name;
        match Device::find(target_id) {
            Ok(built_for) if wanted.runs(&built_for) => return Ok(Some(built_for)),
            Ok(built_for) => self.other_targets.insert(built_for.target_id().into_owned()),
            Err(_) if name == wanted.target() => return Ok(Some(wanted.clone())),
            Err(_) => self.other_targets.insert(name.chars().take(80).collect()),
        };
        Ok(None)
    }

    #[cfg(any(feature = "assembly", feature = "code-object"))]
    pub fn add(&mut self, kernel: Kernel, wanted: Option<&Device>) {
        self.kernels.extend(match wanted {
            Some(device) => kernel.on(device),
            None => Some(kernel),
        });
    }

    /// The contents, or the best explanation of why there are no kernels.
    pub fn finish(mut self, wanted: Option<&Device>, nothing: impl FnOnce() -> Error) -> Result<Contents> {
        // A library repeats one unknown target or one kind of bitcode in every bundle.
        let mut told = BTreeSet::new();
        self.warnings.retain(|warning| told.insert(warning.to_string()));
        if !self.kernels.is_empty() {
            demangle_all(&mut self.kernels);
            return Ok(Contents { kernels: self.kernels, warnings: self.warnings });
        }
        Err(match (self.warnings.into_iter().next(), wanted) {
            (Some(warning), _) => warning,
            (None, Some(device)) if !self.other_targets.is_empty() => Error::OtherTargets {
                wanted: device.target_id().into_owned(),
                found: self.other_targets.into_iter().collect(),
            },
            (None, _) => nothing(),
        })
    }
}

/// Demangles each distinct name once, and lets the kernels that bear it share both spellings.
fn demangle_all(kernels: &mut [Kernel]) {
    let mut names: Vec<Arc<str>> = Vec::new();
    let mut seen = FxHashMap::default();
    let places: Vec<usize> = kernels
        .iter()
        .map(|kernel| {
            *seen.entry(&*kernel.name).or_insert_with(|| {
                names.push(kernel.name.clone());
                names.len() - 1
            })
        })
        .collect();
    let demangled = super::map(&names, |name| demangle(name));
    for (kernel, place) in kernels.iter_mut().zip(places) {
        kernel.name = names[place].clone();
        kernel.demangled = demangled[place].clone();
    }
}
