//! Compiled kernels: code objects of versions 2 to 6, and everything that holds them.
//!
//! That is plain and compressed offload bundles, host libraries, executables and object files (ELF and PE),
//! and static archives. Only the notes, symbols and descriptors are touched, so map a large file into memory
//! rather than reading it.
//!
//! ```no_run
//! use occupancy::IOccupancyInfoDataHandler;
//!
//! let bytes = std::fs::read("libkernels.so")?;
//! for kernel in occupancy::code_object::read(&bytes, None)?.kernels {
//!     println!("{:5.1}% {} {}", kernel.occupancy_percent(), kernel.target(), kernel.display_name());
//! }
//! # Ok::<(), occupancy::Error>(())
//! ```

mod arguments;
mod bundle;
pub(crate) mod compressed;
pub(crate) mod container;
mod elf;

use container::{Part, Span};

use crate::reading::{self, Findings, MAX_KERNELS};
use crate::{Contents, Device, Error, Result};

/// Parts are read this many at a time, so that the kernel limit acts before memory is spent.
const BATCH: usize = 256;

/// Whether `head` starts a binary that can hold AMD kernels, or that [`read`] has advice for.
pub fn recognize(head: &[u8]) -> bool {
    container::Format::of(head).is_some()
}

/// Reads every kernel, or with a `target` those that this device runs, as they would run on it.
///
/// A damaged bundle or an unknown target becomes a warning as long as other kernels are found.
///
/// # Errors
/// If no kernel can be read. The error says why, and what to do about bitcode and the like.
pub fn read(bytes: &[u8], target: Option<&Device>) -> Result<Contents> {
    let parts = container::parts(Span { bytes, offset: 0 });
    let mut findings = Findings::default();
    for batch in parts.found.chunks(BATCH) {
        for found in reading::map(batch, |part| read_part(part, target)) {
            findings.append(found);
        }
        if findings.kernels.len() > MAX_KERNELS {
            return Err(too_many_kernels(batch[0].span().offset));
        }
    }
    findings.warnings.extend(parts.problems);
    findings.finish(target, || Error::NoKernels {
        found: "it has no AMD GPU kernels".to_owned(),
        remedy: "give a file built with --offload-arch=gfx…, or the library that this one loads its kernels from",
    })
}

fn read_part(part: &Part<'_>, target: Option<&Device>) -> Findings {
    let mut findings = Findings::default();
    let outcome = match *part {
        Part::Image(span) => read_image(span, target, &mut findings),
        Part::Compressed(span) => compressed::for_each_image(span, |bytes| {
            // An offset into the expanded bytes would lead nowhere, so the bundle's stands for it.
            let outcome = read_image(Span { bytes, offset: span.offset }, target, &mut findings);
            findings.warnings.extend(outcome.err());
            if findings.kernels.len() > MAX_KERNELS { Err(too_many_kernels(span.offset)) } else { Ok(()) }
        }),
    };
    findings.warnings.extend(outcome.err());
    findings
}

/// Reads what a compiler made for one target.
pub(crate) fn read_image(image: Span<'_>, target: Option<&Device>, findings: &mut Findings) -> Result<()> {
    match container::Format::of(image.bytes) {
        Some(container::Format::Bitcode) => Err(Error::NoKernels {
            found: "it holds LLVM bitcode, which has no registers allocated yet".to_owned(),
            remedy: "give the linked library or executable, or compile without -fgpu-rdc, -flto and -emit-llvm",
        }),
        Some(container::Format::SpirV) => Err(Error::NoKernels {
            found: "it holds SPIR-V, which has no registers allocated yet".to_owned(),
            remedy: "compile for a real target, such as --offload-arch=gfx942",
        }),
        _ => elf::read(image, target, findings),
    }
}

pub(crate) fn too_many_kernels(offset: u64) -> Error {
    Error::at_offset(offset, format!("more kernels than the limit of {MAX_KERNELS}"))
}
