//! ROCm's `.kpack` archives of code objects, and the libraries whose kernels were moved out to them.
//!
//! ```no_run
//! use occupancy::{IOccupancyInfoDataHandler, kpack};
//!
//! let archive = std::fs::read("blas_gfx942.kpack")?;
//! for kernel in kpack::read(&archive, None)?.kernels {
//!     let key = kernel.source().unwrap_or_default();
//!     println!("{:5.1}% {} in {key}", kernel.occupancy_percent(), kernel.display_name());
//! }
//! # Ok::<(), occupancy::Error>(())
//! ```

mod archive;
mod reference;

pub use reference::Reference;

use self::archive::{Archive, Entry};
use crate::code_object::{self, container::Span};
use crate::reading::{self, Findings, MAX_KERNELS};
use crate::{Contents, Device, Error, Result};

/// Entries are read this many at a time, so that the kernel limit acts before memory is spent.
const BATCH: usize = 64;

/// Whether `head` starts an archive.
pub fn recognize(head: &[u8]) -> bool {
    head.starts_with(archive::MAGIC)
}

/// Reads every kernel, or with a `target` those that this device runs. Each kernel's
/// [`source`](crate::Kernel::source) is its entry's key, such as `lib/libblas.so#3`.
///
/// A damaged entry or an unknown target becomes a warning as long as other kernels are found.
///
/// # Errors
/// If the table is damaged or no kernel can be read.
pub fn read(bytes: &[u8], target: Option<&Device>) -> Result<Contents> {
    read_entries(&Archive::parse(Span { bytes, offset: 0 })?.entries, target)
}

fn read_entries(entries: &[Entry<'_>], target: Option<&Device>) -> Result<Contents> {
    let mut findings = Findings::default();
    for batch in entries.chunks(BATCH) {
        reading::map(batch, |entry| read_entry(entry, target))
            .into_iter()
            .for_each(|found| findings.append(found));
        if findings.kernels.len() > MAX_KERNELS {
            return Err(code_object::too_many_kernels(batch[0].payload.offset));
        }
    }
    findings.finish(target, || Error::NoKernels {
        found: "the archive has no kernels of the kind asked for".to_owned(),
        remedy: "give the archive for your GPU, from the same release as the library",
    })
}

fn read_entry(entry: &Entry<'_>, target: Option<&Device>) -> Findings {
    let mut findings = Findings::default();
    // Asking the table first saves expanding the targets that are not wanted.
    let outcome = findings.device(entry.target, target).and_then(|device| {
        let Some(_) = device else { return Ok(()) };
        let image = entry.expand()?;
        code_object::read_image(Span { bytes: &image, offset: entry.payload.offset }, target, &mut findings)
    });
    findings.warnings.extend(outcome.err().map(|error| match error {
        Error::Binary { offset, problem } => {
            Error::at_offset(offset, format!("{}: {problem}", entry.label()))
        }
        other => other,
    }));
    let source = Some(entry.key.into());
    findings.kernels.iter_mut().for_each(|kernel| kernel.source.clone_from(&source));
    findings
}
