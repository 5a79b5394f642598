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
use crate::code_object::container::Span;
use crate::code_object::job::Job;
use crate::reading::findings::Findings;
use crate::{Contents, Device, Error, Result};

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
    let findings = Job::run(entries, target, |entry| entry.payload, read_entry)?;
    findings.finish(target, || {
        Error::no_kernels(
            "the archive has no kernels of the kind asked for",
            "give the archive for your GPU, from the same release as the library",
        )
    })
}

fn read_entry(job: &Job<'_>, entry: &Entry<'_>, findings: &mut Findings) -> Result<()> {
    // Asking the table first saves expanding the targets that are not wanted.
    if findings.device(entry.target, job.target)?.is_none() {
        return Ok(());
    }
    let outcome =
        entry.expand().and_then(|image| job.read_image(Span { bytes: &image, ..entry.payload }, findings));
    let source = Some(entry.key.into());
    findings.kernels.iter_mut().for_each(|kernel| kernel.source.clone_from(&source));
    outcome.map_err(|error| match error {
        Error::Binary { offset, message } => {
            Error::at_offset(offset, format!("{}: {message}", entry.label()))
        }
        other => other,
    })
}
