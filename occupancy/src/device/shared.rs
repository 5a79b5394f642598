//! A device's figures behind a pointer, since each of a library's kernels carries a device.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::Hardware;

/// It compares, hashes and prints as the figures do, wherever they are kept.
#[derive(Clone)]
pub(super) enum Shared {
    Listed(&'static Hardware),
    Described(Arc<Hardware>),
}

impl Deref for Shared {
    type Target = Hardware;

    fn deref(&self) -> &Hardware {
        match self {
            Self::Listed(hardware) => hardware,
            Self::Described(hardware) => hardware,
        }
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
