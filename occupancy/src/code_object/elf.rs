//! One code object: its target, its metadata notes and its kernel descriptors.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use rustc_hash::FxHashMap;

use super::arguments;
use super::container::Span;
use super::job::Job;
use crate::device::table::{TARGETS, UNSUPPORTED};
use crate::reading::findings::Findings;
use crate::reading::metadata::{Descriptor, Entry, Metadata};
use crate::{AgprFile, Device, Error, Result};

type Elf = FileHeader64<LE>;

const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
const OS_ABI_PAL: u8 = 65;
const OS_ABI_MESA: u8 = 66;

/// The notes that are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Note {
    Metadata,
    Version2Isa,
    Version2Metadata,
}

pub(super) fn is_amdgpu(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&EM_AMDGPU)
}

pub(super) fn read(image: Span<'_>, job: &Job<'_>, findings: &mut Findings) -> Result<()> {
    if !is_amdgpu(image.bytes) {
        let start = image.bytes[..image.bytes.len().min(8)].escape_ascii();
        return Err(image.error(format!("found \"{start}\", expected a code object: an ELF file for AMDGPU")));
    }
    let object = CodeObject::parse(image).map_err(|error| damaged(image, error))?;
    // Asking the header first saves reading the metadata of targets that are not wanted.
    let target_id = match object.target_id() {
        Some(id) => id,
        None => object.target_in_metadata()?,
    };
    let Some(device) = findings.device(&target_id, job.target)? else { return Ok(()) };
    let descriptors = object.descriptors().map_err(|error| damaged(image, error))?;
    object.for_each_metadata(|metadata| {
        job.admit(metadata.kernels.len(), image)?;
        findings.kernels.reserve(metadata.kernels.len());
        for entry in &metadata.kernels {
            let descriptor =
                descriptors.get(entry.symbol.as_bytes()).map(|bytes| decode(bytes, entry, &device));
            findings.add(entry.kernel(&device, descriptor.unwrap_or_default()), job.target);
        }
        Ok(())
    })
}

fn damaged(image: Span<'_>, error: object::Error) -> Error {
    image.error(format!("damaged code object ({error}); is the file cut short?"))
}

struct CodeObject<'a> {
    image: Span<'a>,
    header: &'a Elf,
    sections: SectionTable<'a, Elf>,
    notes: Vec<(Note, &'a [u8])>,
}

impl<'a> CodeObject<'a> {
    fn parse(image: Span<'a>) -> object::Result<Self> {
        let header = Elf::parse(image.bytes)?;
        let sections = header.sections(LE, image.bytes)?;
        let mut lists = Vec::new();
        for section in sections.iter() {
            lists.extend(section.notes(LE, image.bytes)?);
        }
        if lists.is_empty() {
            for segment in header.program_headers(LE, image.bytes)? {
                lists.extend(segment.notes(LE, image.bytes)?);
            }
        }
        // Only sections that overlap could hold more notes than the file has bytes.
        let (mut notes, mut room) = (Vec::new(), image.bytes.len());
        for mut list in lists {
            while let Some(note) = list.next()? {
                let Some(left) = room.checked_sub(12 + note.name_bytes().len() + note.desc().len()) else {
                    break;
                };
                room = left;
                let kind = match (note.name(), note.n_type(LE).0) {
                    (b"AMDGPU", 32) => Note::Metadata,
                    (b"AMD", 3) => Note::Version2Isa,
                    (b"AMD", 10) => Note::Version2Metadata,
                    _ => continue,
                };
                notes.push((kind, note.desc()));
            }
        }
        Ok(Self { image, header, sections, notes })
    }

    fn notes(&self, wanted: Note) -> impl Iterator<Item = &'a [u8]> {
        self.notes.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, bytes)| *bytes)
    }

    fn version(&self) -> u32 {
        u32::from(self.header.e_ident.abi_version) + 2
    }

    /// The target as the header states it, or as version 2's ISA note does.
    fn target_id(&self) -> Option<String> {
        let flags = self.header.e_flags(LE).0;
        let mut machines = TARGETS.iter().map(|target| (target.name, target.machine)).chain(UNSUPPORTED);
        let Some((name, _)) = machines.find(|&(_, machine)| u32::from(machine) == flags & 0xff) else {
            return self.notes(Note::Version2Isa).next().and_then(version_2_target);
        };
        let mut id = name.to_owned();
        // Before version 4 a clear bit does not tell "off" from "unsupported".
        for (feature, shift) in [(":sramecc", 10), (":xnack", 8)].into_iter().filter(|_| self.version() >= 4)
        {
            match flags >> shift & 3 {
                2 => id.extend([feature, "-"]),
                3 => id.extend([feature, "+"]),
                _ => {}
            }
        }
        Some(id)
    }

    /// The name of a target that is newer than the tables.
    fn target_in_metadata(&self) -> Result<String> {
        let machine = self.header.e_flags(LE).0 & 0xff;
        let mut named = None;
        self.for_each_metadata(|metadata| {
            named = named.take().or(metadata.target);
            Ok(())
        })?;
        named.ok_or_else(|| self.image.error(format!("unknown target: ELF machine {machine:#x}")))
    }

    /// Linking objects together leaves a note for each.
    fn for_each_metadata(&self, mut each: impl FnMut(Metadata<'_>) -> Result<()>) -> Result<()> {
        if matches!(self.header.e_ident.os_abi.0, OS_ABI_PAL | OS_ABI_MESA) {
            return Err(Error::no_kernels(
                "it holds a graphics driver's shaders (PAL or Mesa), which have other metadata",
                "take the register and LDS counts from the driver's statistics, and give them as numbers",
            ));
        }
        if self.notes.iter().all(|(kind, _)| *kind == Note::Version2Isa) {
            return Err(self.image.error("the code object has no metadata note, so its kernels are unknown"));
        }
        let unreadable = |problem: String| {
            self.image.error(format!("the code object's metadata cannot be read: {problem}"))
        };
        for note in self.notes(Note::Metadata) {
            let short = arguments::without(note);
            let metadata = rmp_serde::from_slice(short.as_deref().unwrap_or(note));
            each(metadata.map_err(|error| unreadable(error.to_string()))?)?;
        }
        for note in self.notes(Note::Version2Metadata) {
            let metadata = Metadata::from_version_2(String::from_utf8_lossy(note).trim_end_matches('\0'));
            each(
                metadata
                    .map_err(|error| unreadable(format!("its line {}: {}", error.line, error.problem)))?,
            )?;
        }
        Ok(())
    }

    /// The first 64 bytes at each symbol that can be a descriptor.
    fn descriptors(&self) -> object::Result<FxHashMap<&'a [u8], Raw<'a>>> {
        let mut symbols = self.sections.symbols(LE, self.image.bytes, SHT_DYNSYM)?;
        if symbols.is_empty() {
            symbols = self.sections.symbols(LE, self.image.bytes, SHT_SYMTAB)?;
        }
        let mut found = FxHashMap::with_capacity_and_hasher(symbols.len() / 2, Default::default());
        for (index, symbol) in symbols.enumerate() {
            let is_version_2 = match symbol.st_type().0 {
                1 => false,
                10 => true,
                _ => continue,
            };
            let Some(section) = symbols.symbol_section(LE, symbol, index)? else { continue };
            let section = self.sections.section(section)?;
            let start = symbol.st_value(LE).wrapping_sub(section.sh_addr(LE));
            let bytes = usize::try_from(start)
                .ok()
                .and_then(|start| section.data(LE, self.image.bytes).ok()?.get(start..));
            if let Some(bytes) = bytes.and_then(<[u8]>::first_chunk) {
                found.insert(symbols.symbol_name(LE, symbol)?, Raw { bytes, is_version_2 });
            }
        }
        Ok(found)
    }
}

fn version_2_target(note: &[u8]) -> Option<String> {
    let number = |at: usize| Some(u32::from_le_bytes(*note.get(at..)?.first_chunk()?));
    Some(crate::device::lookup::version_2_name(number(4)?, number(8)?, number(12)?))
}

/// A descriptor, or the start of version 2's header, which has the same register word.
struct Raw<'a> {
    bytes: &'a [u8; 64],
    is_version_2: bool,
}

fn decode(raw: &Raw<'_>, entry: &Entry<'_>, device: &Device) -> Descriptor {
    let word = |at: usize| u64::from(u32::from_le_bytes([0, 1, 2, 3].map(|i| raw.bytes[at + i])));
    let rsrc1 = word(48);
    let in_eights = device.hardware().agpr_file == AgprFile::Unified || entry.wave_size_on(device) == 32;
    Descriptor {
        vgprs: Some(((rsrc1 & 0x3f) + 1) * if in_eights { 8 } else { 4 }),
        sgprs: Some(((rsrc1 >> 6 & 0xf) + 1) * 8),
        lds: (!raw.is_version_2).then(|| word(0)),
        wgp_mode: Some(rsrc1 >> 29 & 1 == 1),
    }
}
