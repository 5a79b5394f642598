//! AMDGPU assembly, as `-S` and `--save-temps` write it, and as Triton's `.amdgcn` files hold it.

use std::collections::HashMap;
use std::io::Read;

use crate::device::lookup::version_2_name;
use crate::reading::findings::Findings;
use crate::reading::metadata::{Descriptor, Entry, MAX_YAML_BYTES, Metadata};
use crate::reading::{MAX_KERNELS, lines, text};
use crate::{Contents, Device, Error, Kernel, Result};

/// Whether `head` starts AMDGPU assembly.
pub fn recognize(head: &[u8]) -> bool {
    const DIRECTIVES: [&[u8]; 4] =
        [b".amdgcn_target", b".amdhsa_kernel", b".hsa_code_object_isa", b".amdgpu_metadata"];
    let head = text::decoded(head);
    let mut lines = head.split(|&byte| byte == b'\n' || byte == b'\r').map(<[u8]>::trim_ascii_start);
    lines.any(|line| DIRECTIVES.iter().any(|directive| line.starts_with(directive)))
}

/// Reads every kernel, or with a `target` those that this device runs, as they would run on it.
///
/// The counts come from the metadata. The descriptor and the compiler's comments add the padding and the
/// compiler's own figure, and stand in where there is no metadata.
///
/// # Errors
/// If the metadata is damaged, or no kernel can be read.
pub fn read(text: impl Read, target: Option<&Device>) -> Result<Contents> {
    let (mut findings, mut module) = (Findings::default(), Module::default());
    lines::for_each(text, |number, line| {
        // A bundle of assembly has a module for each target.
        if module.target.is_some() && line.trim_start().starts_with(".amdgcn_target") {
            std::mem::take(&mut module).finish(target, &mut findings)?;
        }
        if findings.kernels.len() + module.blocks.len() > MAX_KERNELS {
            return Err(too_many_kernels(number));
        }
        module.take_line(number, line)
    })?;
    module.finish(target, &mut findings)?;
    findings.finish(target, || {
        Error::no_kernels(
            "the assembly defines no kernel",
            "give the device's assembly: --save-temps writes it as NAME-hip-amdgcn-amd-amdhsa-gfx….s",
        )
    })
}

fn too_many_kernels(line: u64) -> Error {
    Error::at_line(line, format!("more kernels than the limit of {MAX_KERNELS}"))
}

/// What a kernel's descriptor directives and `Kernel info` comments say.
#[derive(Debug, Default)]
struct Block {
    name: String,
    line: u64,
    /// `vgprs` here is with the AGPRs and the padding.
    descriptor: Descriptor,
    vgprs: Option<u64>,
    agprs: Option<u64>,
    total_vgprs: Option<u64>,
    sgprs: Option<u64>,
    scratch: Option<u64>,
    wave_size: Option<u64>,
    occupancy: Option<u64>,
    /// Whether a count is an expression that only the linker can resolve.
    is_symbolic: bool,
}

impl Block {
    fn set(&mut self, key: &str, value: &str) {
        let number = value.split_whitespace().next().and_then(|word| match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => word.parse().ok(),
        });
        let field = match key {
            ".amdhsa_next_free_vgpr" | "NumVGPRsForWavesPerEU" => &mut self.descriptor.vgprs,
            // The directive leaves out the extra SGPRs. The comment, which comes later, has them.
            ".amdhsa_next_free_sgpr" | "NumSGPRsForWavesPerEU" => &mut self.descriptor.sgprs,
            ".amdhsa_group_segment_fixed_size" | "LDSByteSize" => &mut self.descriptor.lds,
            ".amdhsa_private_segment_fixed_size" | "ScratchSize" => &mut self.scratch,
            "NumVgprs" => &mut self.vgprs,
            "NumAgprs" => &mut self.agprs,
            "TotalNumVgprs" => &mut self.total_vgprs,
            "NumSgprs" | "TotalNumSgprs" => &mut self.sgprs,
            "Occupancy" => &mut self.occupancy,
            ".amdhsa_wavefront_size32" => {
                return self.wave_size = number.map(|on| if on == 0 { 64 } else { 32 });
            }
            ".amdhsa_workgroup_processor_mode" => return self.descriptor.wgp_mode = number.map(|on| on != 0),
            _ => return,
        };
        *field = number.or(*field);
        self.is_symbolic |= number.is_none() && key == "NumVgprs";
    }

    /// What metadata would have said, for a kernel that has none.
    fn entry(&self) -> Option<Entry<'_>> {
        Some(Entry {
            name: self.name.as_str().into(),
            vgprs: self.total_vgprs.or(self.vgprs).or(self.descriptor.vgprs)?,
            agprs: self.agprs.unwrap_or(0),
            sgprs: self.sgprs.or(self.descriptor.sgprs)?,
            scratch: self.scratch,
            wave_size: self.wave_size,
            ..Entry::default()
        })
    }

    fn kernel(&self, entry: &Entry<'_>, device: &Device) -> Kernel {
        let mut kernel = entry.kernel(device, self.descriptor);
        // Only the comments tell the VGPRs from the AGPRs exactly.
        let agrees = |&vgprs: &u64| device.hardware().total_vgprs(vgprs, entry.agprs) == entry.vgprs;
        kernel.vgprs = self.vgprs.filter(agrees).unwrap_or(kernel.vgprs);
        kernel.compiler_waves_per_simd = self.occupancy;
        kernel
    }

    fn unresolved(&self, problem: &str) -> Error {
        let name = lines::excerpt(&self.name);
        Error::at_line(
            self.line,
            format!(
                "the register counts of {name} {problem}; give the linked code object for the final ones"
            ),
        )
    }
}

#[derive(Debug)]
struct Yaml {
    /// The line of the directive that opens it.
    line: u64,
    text: String,
    is_version_2: bool,
    is_closed: bool,
}

#[derive(Debug, Default)]
struct Module {
    target: Option<String>,
    blocks: Vec<Block>,
    metadata: Vec<Yaml>,
    metadata_bytes: usize,
    /// Whether comments describe the last kernel, and not a function after it.
    in_kernel_info: bool,
}

impl Module {
    fn take_line(&mut self, number: u64, line: &str) -> Result<()> {
        let trimmed = line.trim();
        if let Some(yaml) = self.metadata.last_mut().filter(|yaml| !yaml.is_closed) {
            yaml.is_closed = trimmed.starts_with(".end_amdgpu_metadata")
                || trimmed.starts_with(".end_amd_amdgpu_hsa_metadata");
            self.metadata_bytes += line.len() + 1;
            if self.metadata_bytes > MAX_YAML_BYTES {
                return Err(Error::at_line(
                    yaml.line,
                    format!("more metadata than the limit of {MAX_YAML_BYTES} bytes"),
                ));
            } else if !yaml.is_closed {
                yaml.text.extend([line.trim_end(), "\n"]);
            }
        } else if let Some(comment) = trimmed.strip_prefix(';') {
            self.take_comment(comment.trim_start());
        } else if trimmed.starts_with('.') {
            let (directive, rest) = trimmed.split_once(char::is_whitespace).unwrap_or((trimmed, ""));
            self.take_directive(
                number,
                directive,
                rest.split(';').next().unwrap_or(rest).trim().trim_matches('"'),
            );
        }
        Ok(())
    }

    fn take_comment(&mut self, comment: &str) {
        match comment.split_once(':') {
            Some(("Kernel info", _)) => self.in_kernel_info = true,
            Some(("Function info", _)) => self.in_kernel_info = false,
            Some((key, value)) if self.in_kernel_info => {
                self.blocks.last_mut().into_iter().for_each(|b| b.set(key, value))
            }
            _ => {}
        }
    }

    fn take_directive(&mut self, line: u64, directive: &str, value: &str) {
        match directive {
            ".amdgcn_target" => self.target = Some(value.to_owned()),
            ".hsa_code_object_isa" => {
                let version: Vec<u32> = value.split(',').map_while(|part| part.trim().parse().ok()).collect();
                if let [major, minor, stepping] = version[..] {
                    self.target = Some(version_2_name(major, minor, stepping));
                }
            }
            ".amdhsa_kernel" | ".amdgpu_hsa_kernel" => {
                self.in_kernel_info = false;
                self.blocks.push(Block { name: value.to_owned(), line, ..Block::default() });
            }
            ".amdgpu_metadata" | ".amd_amdgpu_hsa_metadata" => {
                let is_version_2 = directive != ".amdgpu_metadata";
                self.metadata.push(Yaml { line, text: String::new(), is_version_2, is_closed: false });
            }
            _ => self.blocks.last_mut().into_iter().for_each(|block| block.set(directive, value)),
        }
    }

    fn finish(self, wanted: Option<&Device>, findings: &mut Findings) -> Result<()> {
        let metadata: Vec<Metadata<'_>> = self.metadata.iter().map(Yaml::parse).collect::<Result<_>>()?;
        let entries: Vec<&Entry<'_>> = metadata.iter().flat_map(|metadata| &metadata.kernels).collect();
        if entries.is_empty() && self.blocks.is_empty() {
            return Ok(());
        }
        if findings.kernels.len() + entries.len() > MAX_KERNELS {
            return Err(too_many_kernels(self.metadata.last().map_or(1, |yaml| yaml.line)));
        }
        let stated =
            self.target.as_deref().or(metadata.iter().find_map(|metadata| metadata.target.as_deref()));
        let device = match (stated.map(|id| findings.device(id, wanted)), wanted) {
            (Some(Ok(Some(device))), _) => device,
            (None, Some(device)) => device.clone(),
            (Some(outcome), _) => {
                findings.warnings.extend(outcome.err());
                return Ok(());
            }
            (None, None) => {
                return Err(Error::at_line(
                    1,
                    "found no .amdgcn_target directive, so the target must be given",
                ));
            }
        };

        let blocks: HashMap<&str, &Block> = self.blocks.iter().map(|block| (&*block.name, block)).collect();
        for entry in &entries {
            let block = blocks.get(entry.symbol.strip_suffix(".kd").unwrap_or(&entry.name));
            findings.add(block.unwrap_or(&&Block::default()).kernel(entry, &device), wanted);
        }
        for block in &self.blocks {
            let is_listed = !entries.is_empty();
            match block.entry() {
                Some(entry) if !is_listed => findings.add(block.kernel(&entry, &device), wanted),
                None if !is_listed => {
                    findings.warnings.push(block.unresolved("are expressions, not numbers"))
                }
                _ if block.is_symbolic => {
                    findings.warnings.push(block.unresolved("leave out the functions that it calls"))
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Yaml {
    fn parse(&self) -> Result<Metadata<'_>> {
        if !self.is_closed {
            return Err(Error::at_line(
                self.line,
                "the metadata that starts here never ends; is the file cut short?",
            ));
        }
        let parsed = if self.is_version_2 {
            Metadata::from_version_2(&self.text)
        } else {
            Metadata::from_yaml(&self.text)
        };
        parsed.map_err(|error| {
            Error::at_line(self.line + error.line, format!("damaged metadata: {}", error.problem))
        })
    }
}
