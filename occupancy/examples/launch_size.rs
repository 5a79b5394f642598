//! Picks the launch size of a compiled reduction, whose dynamic LDS depends on that size.
//!
//! `cargo run -p occupancy --example launch_size -- samples/kernels-gfx942.hsaco reduce MI300X`

use std::error::Error;
use std::ops::RangeInclusive;

use occupancy::{Device, IOccupancyInfoDataHandler, Kernel, Mode, code_object};

/// A compiled kernel at one size. It forwards every figure of the binary that decides occupancy.
struct Reduction<'a> {
    code: &'a Kernel,
    size: u64,
}

impl IOccupancyInfoDataHandler for Reduction<'_> {
    fn workgroup_size(&self) -> u64 {
        self.size
    }

    /// A tree of partial sums, eight floats wide, whose leaves are padded to a power of two.
    fn dynamic_lds(&self) -> Option<u64> {
        Some(32 * self.size.next_power_of_two())
    }

    fn device(&self) -> &Device {
        &self.code.device
    }

    fn kernel_name(&self) -> &str {
        &self.code.name
    }

    fn used_vgprs(&self) -> u64 {
        self.code.vgprs
    }

    fn used_agprs(&self) -> u64 {
        self.code.agprs
    }

    fn used_sgprs(&self) -> u64 {
        self.code.sgprs
    }

    fn used_lds(&self) -> u64 {
        self.code.lds_bytes
    }

    fn allocated_vgprs(&self) -> Option<u64> {
        self.code.allocated_vgprs
    }

    fn allocated_sgprs(&self) -> Option<u64> {
        self.code.allocated_sgprs
    }

    fn wavefront_size(&self) -> u64 {
        self.code.wave_size
    }

    fn mode(&self) -> Mode {
        self.code.mode
    }

    fn compiled_workgroup_sizes(&self) -> Option<RangeInclusive<u64>> {
        self.code.compiled_workgroup_sizes.clone()
    }
}

/// A line for each size that can launch, and then the best: the largest of those with the most waves.
pub fn plan(binary: &[u8], name: &str, gpu: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let device = Device::find(gpu)?;
    let kernels = code_object::read(binary, Some(&device))?.kernels;
    let code = kernels.iter().find(|kernel| kernel.display_name().contains(name)).ok_or("no such kernel")?;
    let sizes = (code.wave_size..=code.max_workgroup_size()).step_by(code.wave_size as usize);
    let launches: Vec<Reduction<'_>> =
        sizes.map(|size| Reduction { code, size }).filter(|launch| launch.occupancy().groups() > 0).collect();
    let best = launches.iter().max_by_key(|launch| launch.occupancy().waves()).ok_or("it cannot launch")?;

    let line =
        |launch: &Reduction<'_>| format!("{:4} work-items: {:5.1}%", launch.size, launch.occupancy_percent());
    let grid = device.compute_units().map(|units| best.occupancy().groups_on(units));
    let grid = grid.map(|groups| format!("; {groups} work-groups fill the GPU")).unwrap_or_default();
    Ok(launches.iter().map(line).chain([format!("Launch {} at a time{grid}.", best.size)]).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, name, gpu] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected a binary, a kernel's name and a GPU".into());
    };
    println!("{}", plan(&std::fs::read(path)?, name, gpu)?.join("\n"));
    Ok(())
}
