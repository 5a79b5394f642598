//! Tells from its content which library reads an input.

use anyhow::{Result, bail};

use crate::input::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A recording, an `.atp` trace or an Intercept Layer trace.
    OpenCl,
    /// Compiled AMD kernels, or a compiler's account of them.
    Occupancy,
    /// A rocprofv3 kernel trace.
    Hip,
    /// A DLA profile, log or loadable.
    Dla,
}

type Recognizer = fn(&Input) -> bool;

/// Asked in this order. Each area answers for all of its formats.
const RECOGNIZERS: &[(Kind, Recognizer)] = &[
    (Kind::OpenCl, crate::opencl::recognize),
    (Kind::Hip, crate::hip::recognize),
    (Kind::Dla, crate::dla::recognize),
    (Kind::Occupancy, crate::occupancy::recognize),
];

impl Kind {
    pub fn of(input: &Input) -> Result<Self> {
        if input.size() == 0 {
            bail!("{} is empty", input.name());
        }
        match RECOGNIZERS.iter().find(|(_, recognize)| recognize(input)) {
            Some(&(kind, _)) => Ok(kind),
            None => bail!(
                "{}: line 1 starts no format that accelscope knows; expected a recording, an .atp or \
                 Intercept Layer trace, a rocprofv3 kernel trace, AMD kernels, or a DLA profile, log or \
                 loadable",
                input.name()
            ),
        }
    }

    /// The words for this kind in a message.
    pub fn describe(self) -> &'static str {
        match self {
            Self::OpenCl => "an OpenCL run",
            Self::Occupancy => "AMD kernels",
            Self::Hip => "a rocprofv3 kernel trace",
            Self::Dla => "a DLA profile",
        }
    }
}
