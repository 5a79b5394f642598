//! What the readers share.

#[cfg(any(feature = "assembly", feature = "code-object", feature = "remarks", feature = "rocprofv3"))]
pub(crate) mod demangle;
#[cfg(any(feature = "assembly", feature = "rcp", feature = "remarks"))]
pub(crate) mod lines;
#[cfg(any(feature = "assembly", feature = "code-object"))]
pub(crate) mod metadata;

use std::collections::BTreeSet;

use crate::device::lookup::TargetId;
use crate::{Device, Error, Kernel, Result};

/// The most kernels in one input. Debian's rocSPARSE has 88,137.
pub(crate) const MAX_KERNELS: usize = 2_000_000;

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
    pub fn append(&mut self, mut other: Self) {
        self.kernels.append(&mut other.kernels);
        self.warnings.append(&mut other.warnings);
        self.other_targets.append(&mut other.other_targets);
    }

    /// The device that code for `target_id` was built for, or `None` if `wanted` does not run it.
    pub fn device(&mut self, target_id: &str, wanted: Option<&Device>) -> Result<Option<Device>> {
        let Some(wanted) = wanted else { return Device::find(target_id).map(Some) };
        let name = TargetId::parse(target_id).name;
        match Device::find(target_id) {
            Ok(built_for) if wanted.runs(&built_for) => return Ok(Some(built_for)),
            Ok(built_for) => self.other_targets.insert(built_for.target_id().into_owned()),
            Err(_) if name == wanted.target() => return Ok(Some(wanted.clone())),
            Err(_) => self.other_targets.insert(name.chars().take(80).collect()),
        };
        Ok(None)
    }

    pub fn add(&mut self, kernel: Kernel, wanted: Option<&Device>) {
        self.kernels.extend(match wanted {
            Some(device) => kernel.on(device),
            None => Some(kernel),
        });
    }

    /// The contents, or the best explanation of why there are no kernels.
    #[cfg(any(feature = "assembly", feature = "code-object", feature = "remarks"))]
    pub fn finish(mut self, wanted: Option<&Device>, nothing: impl FnOnce() -> Error) -> Result<Contents> {
        // A library repeats one unknown target or one kind of bitcode in every bundle.
        let mut told = BTreeSet::new();
        self.warnings.retain(|warning| told.insert(warning.to_string()));
        if !self.kernels.is_empty() {
            demangle::all(&mut self.kernels);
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

/// Maps in order, on all cores with the `rayon` feature.
pub(crate) fn map<T: Sync, U: Send>(items: &[T], each: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    #[cfg(feature = "rayon")]
    {
        use rayon::prelude::*;
        items.par_iter().map(each).collect()
    }
    #[cfg(not(feature = "rayon"))]
    items.iter().map(each).collect()
}
