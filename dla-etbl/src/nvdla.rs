//! Open NVDLA's statistics records, for all six engines.
//!
//! The stock driver never writes these records: it takes a patched driver, or firmware of your own. No real
//! dump is public, so this follows the driver's source and is tested on synthetic buffers. It does not apply
//! to cuDLA's raw buffer, whose layout is not documented.

use crate::loadable::{Loadable, Task};
use crate::{Engine, Error, Layer, Profile, Result, Source, Statistics, Translator};

/// Each record fills a slot of this size, whatever its engine.
const SLOT_BYTES: usize = 44;

/// What a 32-bit field of a record holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    /// Cycles of the DLA's clock, totalled over the operation.
    Cycles(&'static str),
    /// A number of elements.
    Count(&'static str),
    /// Nothing: the driver never fills it, so its zero would be a lie.
    Unfilled,
    /// Microseconds of the host's clock, from enabling the operation to handling its completion.
    Runtime,
}

use Field::{Count, Cycles, Runtime, Unfilled};

/// One of NVDLA's engines.
pub(crate) struct Unit {
    pub engine: Engine,
    pub record: &'static [Field],
}

const COPY_RECORD: &[Field] = &[Cycles("read_stall"), Cycles("write_stall"), Runtime];

/// The engines, by operation type.
#[rustfmt::skip]
pub(crate) const UNITS: [Unit; 6] = [
    Unit { engine: Engine::Bdma, record: COPY_RECORD },
    Unit { engine: Engine::Convolution, record: &[
        Cycles("data_read_stall"), Cycles("weight_read_stall"), Cycles("data_read_latency"),
        Cycles("weight_read_latency"), Count("saturation_count"), Count("nan_data_num"), Count("nan_weight_num"),
        Count("inf_data_num"), Count("inf_weight_num"), Runtime,
    ] },
    Unit { engine: Engine::Sdp, record: &[
        Count("nan_input_num"), Count("inf_input_num"), Count("nan_output_num"), Cycles("wdma_write_stall"),
        Unfilled, Unfilled, Unfilled, Unfilled, Unfilled, Unfilled, Runtime,
    ] },
    Unit { engine: Engine::Pdp, record: &[Unfilled, Unfilled, Unfilled, Cycles("write_stall"), Runtime] },
    Unit { engine: Engine::Cdp, record: &[
        Unfilled, Unfilled, Unfilled, Cycles("write_stall"), Count("lut_uflow"), Count("lut_oflow"),
        Count("lut_hybrid"), Count("lut_le_hit"), Count("lut_lo_hit"), Unfilled, Runtime,
    ] },
    Unit { engine: Engine::Rubik, record: COPY_RECORD },
];

/// The fields of an engine's record.
pub(crate) fn record(engine: Engine) -> &'static [Field] {
    UNITS.iter().find(|unit| unit.engine == engine).map_or(&[], |unit| unit.record)
}

/// An operation as a row with no times, named as the driver's log names it.
pub(crate) fn layer(engine: Engine, position: u32, roi: u32) -> Layer {
    let name = match roi {
        0 => format!("{engine} {position}"),
        _ => format!("{engine} {position} ROI {roi}"),
    };
    Layer { engine: Some(engine), ..Layer::new(name) }
}

/// Translates the statistics of a loadable's DLA tasks, one buffer for each.
///
/// A record has a duration and no start. Its counters become details under the driver's names for them, and
/// each count of cycles is given in nanoseconds too, under its name with `_ns`.
#[derive(Clone, Debug)]
pub struct Nvdla {
    tasks: Vec<Task>,
    sizes: Vec<usize>,
}

impl Nvdla {
    /// The records have no type tag, so only the loadable can say what each one is.
    pub fn new(loadable: &Loadable) -> Self {
        let tasks: Vec<Task> = loadable.dla_tasks().cloned().collect();
        let sizes =
            tasks.iter().map(|task| SLOT_BYTES * usize::from(task.rois) * task.operations.len()).collect();
        Self { tasks, sizes }
    }

    /// Translates a dump that holds every task's buffer, one after another.
    ///
    /// # Errors
    /// If `mhz` is 0, or the dump is not as long as the loadable's records.
    pub fn profile_all(&self, dump: &[u8], mhz: u32) -> Result<Profile> {
        let size: usize = self.sizes.iter().sum();
        // A buffer may be padded with zeros to a page, but more data means another network.
        if dump.get(size..).is_none_or(|padding| padding.iter().any(|&byte| byte != 0)) {
            let (found, records) = (dump.len(), size / SLOT_BYTES);
            let message =
                format!("found {found} bytes; expected {size}, for the loadable's {records} records");
            return Err(Error::at_offset(found.min(size) as u64, message));
        }
        let (mut layers, mut rest) = (Vec::new(), dump);
        for (index, size) in self.sizes.iter().enumerate() {
            let task = Some(index as u32);
            let statistics = Statistics::new(&self.sizes, rest, mhz, index)?;
            layers.extend(self.layers(statistics).map(|layer| Layer { task, ..layer }));
            rest = &rest[*size..];
        }
        Ok(annotated(layers))
    }

    fn layers(&self, statistics: Statistics<'_>) -> impl Iterator<Item = Layer> {
        let task = &self.tasks[statistics.index()];
        let operations =
            (0..task.rois).flat_map(|roi| task.operations.iter().map(move |operation| (roi, operation)));
        operations.zip(statistics.bytes().as_chunks::<SLOT_BYTES>().0).map(move |((roi, operation), slot)| {
            let mut layer = operation.layer(roi.into());
            // The caller zeroes the buffer, so a slot of zeros is one that the driver never wrote.
            if slot.iter().any(|&byte| byte != 0) {
                read_record(&mut layer, record(operation.engine), slot, &statistics);
            }
            layer
        })
    }
}

impl Translator for Nvdla {
    fn buffer_sizes(&self) -> &[usize] {
        &self.sizes
    }

    fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile> {
        Ok(annotated(self.layers(statistics.checked_for(self)?).collect()))
    }
}

fn annotated(layers: Vec<Layer>) -> Profile {
    let mut profile = Profile::new(Source::NvdlaStatistics, layers);
    let blank = profile.layers.iter().filter(|layer| layer.duration_ns.is_none()).count();
    if blank > 0 {
        profile.complete = false;
        let total = profile.layers.len();
        let message = format!(
            "{blank} of {total} records are all zeros, so their times are unknown. The stock NVDLA driver \
             writes none; its kernel log has times."
        );
        profile.add_note("blank-records", message);
    }
    if profile.layers.iter().any(|layer| layer.details.get("fused_to").is_some()) {
        let message =
            "Fused operations run at the same time, so the sum of durations counts that time twice.";
        profile.add_note("fused-overlap", message);
    }
    profile
}

fn read_record(layer: &mut Layer, fields: &[Field], slot: &[u8], statistics: &Statistics<'_>) {
    for (field, bytes) in fields.iter().zip(slot.as_chunks().0) {
        let value = u64::from(u32::from_le_bytes(*bytes));
        match *field {
            Runtime => layer.duration_ns = Some(value * 1000),
            Count(name) => layer.details.push(name, value),
            Cycles(name) => {
                layer.details.push(name, value);
                layer.details.push(&format!("{name}_ns"), statistics.cycles_to_ns(value));
            }
            Unfilled => {}
        }
    }
}
