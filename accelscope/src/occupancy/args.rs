//! The verb's options, and what they make of a device and a kernel.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::TypedValueParser;
use clap::{Args as _, FromArgMatches, ValueEnum};
use occupancy::{Device, Kernel, Mode, Model};

use super::{Kernels, described};
use crate::kind::Kind;
use crate::options::Given;
use crate::output::Format;

const EXAMPLES: &str = "Examples:
  accelscope occupancy libkernels.so --target MI300X --kernel 'gemm*'
  accelscope occupancy --target gfx1100 --workgroup-size 256 --vgprs 104 --lds 16384
  accelscope occupancy kernels.hsaco --format html -o occupancy.html";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Code objects, bundles, host binaries, .kpack archives, assembly, build logs with remarks, .occupancy files,
    /// or folders such as Triton's cache
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// A gfx name, codename or product, such as gfx90a:xnack-, navi31 or MI300X; with files, only the code that it runs
    #[arg(long, value_name = "T")]
    pub target: Option<String>,

    /// Only kernels of this name; failing that, those whose name contains it. * and ? are wildcards
    #[arg(long, value_name = "PATTERN", requires = "files")]
    pub kernel: Vec<String>,

    /// Work-items in a work-group, as 256 or 16x16 [default: the kernel's required or largest size, else 256]
    #[arg(long, value_name = "N", value_parser = workgroup_size)]
    pub workgroup_size: Option<u64>,

    /// LDS that the launch adds to each work-group
    #[arg(long, value_name = "BYTES")]
    pub dynamic_lds: Option<u64>,

    /// Further LDS for each work-item, where LDS grows with the work-group
    #[arg(long, value_name = "BYTES")]
    pub lds_per_item: Option<u64>,

    /// Exit with 1 if a kernel's occupancy is under this, or some kernels cannot be read
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_under: Option<f64>,

    /// VGPRs, without the AGPRs
    #[arg(long, value_name = "N", conflicts_with = "files", help_heading = "A kernel as numbers")]
    vgprs: Option<u64>,

    /// AGPRs
    #[arg(long, value_name = "N", conflicts_with = "files", help_heading = "A kernel as numbers")]
    agprs: Option<u64>,

    /// SGPRs as the compiler counts them, without the trap handler's
    #[arg(long, value_name = "N", conflicts_with = "files", help_heading = "A kernel as numbers")]
    sgprs: Option<u64>,

    /// Static LDS of a work-group
    #[arg(long, value_name = "BYTES", conflicts_with = "files", help_heading = "A kernel as numbers")]
    lds: Option<u64>,

    /// The wave size, also for remarks [default: 32 from gfx10 on, else 64]
    #[arg(long, value_name = "N", help_heading = "A kernel as numbers",
        value_parser = clap::builder::PossibleValuesParser::new(["32", "64"]).try_map(|size| size.parse::<u64>()))]
    wave_size: Option<u64>,

    /// CU mode instead of WGP mode, as with -mcumode; also for remarks
    #[arg(long, help_heading = "A kernel as numbers")]
    cu_mode: bool,

    /// Whose formula to use [default: hardware; for an .occupancy file, its own figures]
    #[arg(long, value_enum, help_heading = "Device and model")]
    model: Option<ModelName>,

    /// Whether a trap handler takes 16 SGPRs of each wave [default: on for gfx8 and gfx9, as under ROCm]
    #[arg(long, value_enum, value_name = "STATE", help_heading = "Device and model")]
    trap_handler: Option<Switch>,

    /// A device that the tables lack, as JSON: {"name": "gfx1300", "like": "gfx1201", "wave_slots": 20}
    #[arg(long, value_name = "FILE", conflicts_with = "target", help_heading = "Device and model")]
    pub device: Option<PathBuf>,

    /// List the known targets and their other names
    #[arg(long, conflicts_with = "files", help_heading = "Device and model")]
    pub list_targets: bool,

    /// How to show the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// How many kernels the table lists, worst first
    #[arg(long, value_name = "N", default_value_t = 40, help_heading = "Output")]
    pub top: usize,

    /// List every kernel in the table
    #[arg(long, conflicts_with = "top", help_heading = "Output")]
    pub all: bool,

    /// Give each listed kernel's limits and all its advice, as for a single kernel
    #[arg(long, help_heading = "Output")]
    pub details: bool,
}

/// What `report` takes for AMD kernels.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "AMD kernels")]
#[group(id = "occupancy")]
pub struct Options {
    /// A binary, folder, Triton cache or .occupancy file with the trace's kernels, to show their occupancy
    #[arg(long, value_name = "FILE")]
    pub code_object: Vec<PathBuf>,

    /// The GPU, where the input does not name it: a gfx name, codename or product
    #[arg(long, value_name = "T")]
    pub target: Option<String>,
}

impl Options {
    pub fn given(&self) -> impl Iterator<Item = Given<'_>> {
        [
            Given::files("--code-object", &self.code_object, &[Kind::OpenCl, Kind::Hip]),
            Given::value("--target", self.target.as_ref(), &[Kind::OpenCl, Kind::Hip, Kind::Occupancy]),
        ]
        .into_iter()
        .flatten()
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ModelName {
    /// What the hardware does
    Hardware,
    /// What LLVM 22 prints as Occupancy
    #[value(alias = "llvm")]
    Llvm22,
    /// What CodeXL and the Radeon Compute Profiler wrote
    Rcp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Switch {
    On,
    Off,
}

fn workgroup_size(text: &str) -> Result<u64, String> {
    let size =
        text.split(['x', 'X']).try_fold(1u64, |size, edge| size.checked_mul(edge.trim().parse().ok()?));
    size.filter(|&size| size > 0).ok_or_else(|| "expected a number above 0, such as 256 or 16x16".to_owned())
}

fn percent(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| "expected a number from 0 to 100".to_owned())
}

impl Args {
    /// The options when none is given.
    pub fn defaults() -> Self {
        let matches = Self::augment_args(clap::Command::new("occupancy")).get_matches_from(["occupancy"]);
        Self::from_arg_matches(&matches).expect("no option is required")
    }

    pub fn device(&self) -> Result<Option<Device>> {
        match (&self.device, &self.target) {
            (Some(path), _) => described::read(path).with_context(|| path.display().to_string()).map(Some),
            (None, Some(name)) => find_device(name).map(Some),
            (None, None) => Ok(None),
        }
    }

    /// The kernel that the options describe.
    pub fn typed_kernel(&self, device: Option<Device>) -> Result<Kernels> {
        let device =
            device.context("give a file of kernels, or --target with a kernel's numbers; see --help")?;
        let mut kernel = Kernel::new("kernel", device);
        [kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.lds_bytes] =
            [self.vgprs, self.agprs, self.sgprs, self.lds].map(|count| count.unwrap_or(0));
        self.set_wave_size_and_mode(&mut kernel)?;
        self.set_launch(&mut kernel);
        Ok(Kernels::of(vec![kernel]))
    }

    /// For the inputs that do not state these.
    pub fn set_wave_size_and_mode(&self, kernel: &mut Kernel) -> Result<()> {
        if let Some(size) = self.wave_size {
            ensure!(
                size >= kernel.device.hardware().wave_size,
                "{} has no wave{size}",
                kernel.device.target()
            );
            kernel.wave_size = size;
        }
        if self.cu_mode {
            kernel.mode = Mode::Cu;
        }
        Ok(())
    }

    pub fn sets_wave_size_or_mode(&self) -> bool {
        self.wave_size.is_some() || self.cu_mode
    }

    /// Whether a recorded row has to be calculated anew.
    pub fn changes_launch(&self) -> bool {
        let amounts = [self.workgroup_size, self.dynamic_lds, self.lds_per_item];
        amounts.iter().any(Option::is_some) || self.model.is_some() || self.trap_handler.is_some()
    }

    /// Applies what holds for every kernel. One with a required work-group size keeps it.
    pub fn set_launch(&self, kernel: &mut Kernel) {
        if kernel.required_workgroup_size().is_none() {
            kernel.workgroup_size = self.workgroup_size.or(kernel.workgroup_size);
        }
        kernel.dynamic_lds_bytes = self.dynamic_lds.or(kernel.dynamic_lds_bytes);
        kernel.lds_per_work_item = self.lds_per_item.unwrap_or(kernel.lds_per_work_item);
        if let Some(state) = self.trap_handler {
            kernel.device = kernel.device.clone().with_trap_handler(state == Switch::On);
        }
        kernel.model = match self.model {
            None => kernel.model,
            Some(ModelName::Hardware) => Model::Hardware,
            Some(ModelName::Llvm22) => Model::Llvm22,
            Some(ModelName::Rcp) => Model::Rcp,
        };
    }
}

pub fn find_device(name: &str) -> Result<Device> {
    Device::find(name).map_err(|error| {
        anyhow::anyhow!("{error} (`accelscope occupancy --list-targets` lists the known ones, and --device describes another)")
    })
}
