//! Prunes an autotuner's search space before anything is compiled.
//!
//! `cargo run -p occupancy --example prune_tiles -- "RX 7900 XTX"`

use occupancy::{AdviceKind, Device, IOccupancyInfoDataHandler, Summary};

/// One configuration of a half-precision matrix multiplication.
struct Tile<'a> {
    device: &'a Device,
    edge: u64,
    depth: u64,
    work_items: u64,
}

impl IOccupancyInfoDataHandler for Tile<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn kernel_name(&self) -> &str {
        "matmul"
    }

    fn workgroup_size(&self) -> u64 {
        self.work_items
    }

    /// A work-item's share of the accumulators, and an estimate for addresses and operands.
    fn used_vgprs(&self) -> u64 {
        self.edge * self.edge / self.work_items + 40
    }

    fn used_sgprs(&self) -> u64 {
        32
    }

    /// A slice of each input, double-buffered, at two bytes an element.
    fn used_lds(&self) -> u64 {
        2 * 2 * 2 * self.edge * self.depth
    }
}

fn main() -> Result<(), String> {
    let name = std::env::args().nth(1).unwrap_or_else(|| "MI300X".to_owned());
    let device = &Device::find(&name).map_err(|error| error.to_string())?;
    for (edge, depth) in [(64, 32), (128, 16), (128, 32), (128, 64), (256, 32)] {
        for work_items in [256, 512] {
            let tile = Tile { device, edge, depth, work_items };
            let summary = Summary::of(&tile);
            let wanted = |kind| matches!(kind, AdviceKind::CannotLaunch | AdviceKind::Gain);
            let hint =
                summary.advice.iter().find(|advice| wanted(advice.kind)).map_or("", |advice| &advice.message);
            println!("{edge:3} x {depth} on {work_items}: {:5.1}%  {hint}", summary.occupancy_percent);
        }
    }
    Ok(())
}
