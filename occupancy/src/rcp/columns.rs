//! The columns of an `.occupancy` file, in their order.

use crate::model::Inputs;
use crate::{IOccupancyInfoDataHandler, Resource};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Thread,
    Kernel,
    Device,
    ComputeUnits,
    MaxWaves,
    MaxGroups,
    MaxVgprs,
    MaxSgprs,
    MaxLds,
    Vgprs,
    Sgprs,
    Lds,
    WaveSize,
    Size,
    GroupWaves,
    MaxSize,
    MaxGroupWaves,
    GlobalSize,
    MaxGlobalSize,
    ByVgprs,
    BySgprs,
    ByLds,
    BySize,
    Percent,
    GfxIp,
    Simds,
}

/// The columns that every version has. RCP 5 added the others.
pub(super) const CODEXL_COLUMNS: usize = 24;

pub(super) const COLUMNS: [(Column, &str); 26] = [
    (Column::Thread, "Thread ID"),
    (Column::Kernel, "Kernel Name"),
    (Column::Device, "Device Name"),
    (Column::ComputeUnits, "Number of compute units"),
    (Column::MaxWaves, "Max. number of wavefronts per CU"),
    (Column::MaxGroups, "Max. number of work-group per CU"),
    (Column::MaxVgprs, "Max. number of VGPR"),
    (Column::MaxSgprs, "Max. number of SGPR"),
    (Column::MaxLds, "Max. amount of LDS"),
    (Column::Vgprs, "Number of VGPR used"),
    (Column::Sgprs, "Number of SGPR used"),
    (Column::Lds, "Amount of LDS used"),
    (Column::WaveSize, "Size of wavefront"),
    (Column::Size, "Work-group size"),
    (Column::GroupWaves, "Wavefronts per work-group"),
    (Column::MaxSize, "Max work-group size"),
    (Column::MaxGroupWaves, "Max wavefronts per work-group"),
    (Column::GlobalSize, "Global work size"),
    (Column::MaxGlobalSize, "Maximum global work size"),
    (Column::ByVgprs, "Nbr VGPR-limited waves"),
    (Column::BySgprs, "Nbr SGPR-limited waves"),
    (Column::ByLds, "Nbr LDS-limited waves"),
    (Column::BySize, "Nbr of WG-limited waves"),
    (Column::Percent, "Kernel occupancy"),
    (Column::GfxIp, "Graphics IP Version"),
    (Column::Simds, "Number of SIMDs per CU"),
];

impl Column {
    /// Ignores case, spacing and punctuation: CodeXL wrote "WG limited" where RCP writes "WG-limited".
    pub fn named(name: &str) -> Option<Self> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
        }
        COLUMNS.into_iter().find(|(_, known)| letters(known).eq(letters(name))).map(|(column, _)| column)
    }

    pub fn name(self) -> &'static str {
        COLUMNS[self as usize].1
    }

    /// A kernel's value for a column of whole numbers.
    pub fn number_of<H: IOccupancyInfoDataHandler + ?Sized>(self, kernel: &H) -> Option<u64> {
        Some(match self {
            Self::Kernel | Self::Device | Self::Percent => return None,
            Self::Thread => kernel.thread_id()?,
            // Every other figure is per unit, so in WGP mode this one counts WGPs.
            Self::ComputeUnits => kernel.compute_unit_count()? / kernel.occupancy().mode().compute_units(),
            Self::MaxWaves => kernel.max_waves_per_cu(),
            Self::MaxGroups => kernel.max_workgroups_per_cu(),
            Self::MaxVgprs => kernel.max_vgprs(),
            Self::MaxSgprs => kernel.max_sgprs(),
            Self::MaxLds => kernel.max_lds(),
            Self::Vgprs => Inputs::of(kernel).amount(Resource::Vgprs),
            Self::Sgprs => Inputs::of(kernel).amount(Resource::Sgprs),
            Self::Lds => Inputs::of(kernel).amount(Resource::Lds),
            Self::WaveSize => kernel.wavefront_size(),
            Self::Size => kernel.workgroup_size(),
            Self::GroupWaves => kernel.waves_per_workgroup(),
            Self::MaxSize => kernel.max_workgroup_size(),
            Self::MaxGroupWaves => kernel.max_waves_per_workgroup(),
            Self::GlobalSize => kernel.global_work_size()?,
            Self::MaxGlobalSize => kernel.max_global_work_size()?,
            Self::ByVgprs => kernel.waves_limit_by_vgpr(),
            Self::BySgprs => kernel.waves_limit_by_sgpr(),
            Self::ByLds => kernel.waves_limit_by_lds(),
            Self::BySize => kernel.waves_limit_by_workgroup(),
            Self::GfxIp => kernel.device_gfx_ip()?,
            Self::Simds => kernel.simds_per_cu(),
        })
    }
}
