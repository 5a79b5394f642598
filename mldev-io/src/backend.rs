//! The instruction sets that conversions run on.

use core::fmt;

/// A set of conversion routines that this CPU can run. All give the same bits.
///
/// With the `std` feature the CPU is asked at run time. Without it, only the instruction sets that
/// the build enables (`-C target-feature`) are available.
///
/// ```
/// use mldev_io::{Backend, Params};
///
/// println!("converting with {}", Backend::best());
/// let params = Params::CAST.with_backend("scalar".parse()?);
/// # Ok::<(), mldev_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Backend(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum InstructionSet {
    Avx512,
    Avx2,
    Neon,
    Scalar,
}

macro_rules! x86_has {
    ($($feature:tt),*) => {{
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2", feature = "std"))]
        let present = $(std::arch::is_x86_feature_detected!($feature))&&*;
        #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2", feature = "std")))]
        let present = cfg!(all(target_arch = "x86_64", $(target_feature = $feature),*));
        present
    }};
}

impl InstructionSet {
    fn is_available(self) -> bool {
        match self {
            Self::Avx512 => {
                Self::Avx2.is_available() && x86_has!("avx512f", "avx512bw", "avx512dq", "avx512vl")
            }
            Self::Avx2 => x86_has!("avx2", "f16c", "fma"),
            Self::Neon => {
                cfg!(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))
            }
            Self::Scalar => true,
        }
    }
}

impl Backend {
    /// The definition, one element at a time. It runs anywhere.
    pub const SCALAR: Self = Self(InstructionSet::Scalar);

    /// The fastest available back end, which conversions use unless told otherwise.
    #[inline]
    pub fn best() -> Self {
        let find = || Self::available().next().unwrap_or(Self::SCALAR);
        #[cfg(feature = "std")]
        {
            static BEST: std::sync::OnceLock<Backend> = std::sync::OnceLock::new();
            *BEST.get_or_init(find)
        }
        #[cfg(not(feature = "std"))]
        find()
    }

    /// Every back end that can run here, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        use InstructionSet::{Avx2, Avx512, Neon, Scalar};
        [Avx512, Avx2, Neon, Scalar].into_iter().filter(|set| set.is_available()).map(Self)
    }

    /// `avx512`, `avx2`, `neon` or `scalar`. Parsing the name gives the back end, if it is available.
    pub const fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Avx512 => "avx512",
            InstructionSet::Avx2 => "avx2",
            InstructionSet::Neon => "neon",
            InstructionSet::Scalar => "scalar",
        }
    }

    /// The CPU has this set: a `Backend` is made only after the check.
    pub(crate) const fn instruction_set(self) -> InstructionSet {
        self.0
    }
}

/// Whether the CPU is known to be AMD's. No other maker's has SSE4a.
#[inline]
pub(crate) fn is_amd() -> bool {
    x86_has!("sse4a")
}

/// Whether the CPU is known to be AMD's Zen 5 or a later one, the first of theirs with VP2INTERSECT.
#[inline]
pub(crate) fn is_zen_5() -> bool {
    is_amd() && x86_has!("avx512vp2intersect")
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
