//! What was made and run in each context.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::function::{Object, Param, Returns};
use crate::report::{Seen, SeenCommand};
use crate::{CommandType, ContextSummary, DeviceLaunches, Handle};

#[derive(Default)]
pub(crate) struct Contexts {
    /// By process and context number.
    rows: BTreeMap<(u32, u64), ContextSummary>,
    /// By process and handle, since a creation names only that, and only a command tells the number.
    live: FxHashMap<(u32, Handle), Made>,
}

#[derive(Default)]
struct Made {
    context_id: Option<u64>,
    queues: u64,
    buffers: u64,
    images: u64,
}

impl Contexts {
    pub fn add_creation(&mut self, seen: &Seen<'_>) {
        let (Returns::New(object), Some(handle)) = (seen.function.returns(), seen.created()) else { return };
        let process = seen.place.process_id;
        if object == Object::Context {
            // The handle's last owner is gone.
            if let Some(made) = self.live.remove(&(process, handle)) {
                self.credit(process, &made);
            }
        } else if seen.counts
            && matches!(object, Object::Queue | Object::Buffer | Object::Image)
            && let Some(context) = seen.argument(Param::Context).handle()
        {
            let made = self.live.entry((process, context)).or_default();
            made.queues += u64::from(object == Object::Queue);
            made.buffers += u64::from(object == Object::Buffer);
            made.images += u64::from(object == Object::Image);
        }
    }

    pub fn add_command(&mut self, seen: &Seen<'_>, command: &SeenCommand<'_>, device_ns: u64) {
        use CommandType as C;
        let (enqueue, process_id) = (command.enqueue, seen.place.process_id);
        let works = command.launch.is_some() || command.transfer.is_some();
        let Some(context_id) = enqueue.context_id().filter(|_| works) else { return };
        let row = self.rows.entry((process_id, context_id)).or_insert_with(|| {
            if let Some(context) = enqueue.context() {
                self.live.entry((process_id, context)).or_default().context_id = Some(context_id);
            }
            ContextSummary { process_id, context_id, ..ContextSummary::default() }
        });
        if command.launch.is_some() {
            return add_launch(&mut row.kernels, enqueue.device_name(), device_ns);
        }
        let totals = match command.kind {
            Some(C::READ_BUFFER | C::READ_BUFFER_RECT | C::READ_IMAGE) => &mut row.reads,
            Some(C::WRITE_BUFFER | C::WRITE_BUFFER_RECT | C::WRITE_IMAGE) => &mut row.writes,
            Some(C::MAP_BUFFER | C::MAP_IMAGE) => &mut row.maps,
            Some(C::COPY_BUFFER | C::COPY_BUFFER_RECT | C::COPY_IMAGE) => &mut row.copies,
            Some(C::COPY_BUFFER_TO_IMAGE | C::COPY_IMAGE_TO_BUFFER) => &mut row.copies,
            _ => return,
        };
        totals.add(command.transfer.flatten(), device_ns);
    }

    fn credit(&mut self, process: u32, made: &Made) {
        if let Some(row) = made.context_id.and_then(|id| self.rows.get_mut(&(process, id))) {
            row.queues += made.queues;
            row.buffers += made.buffers;
            row.images += made.images;
        }
    }

    pub fn finish(mut self) -> Vec<ContextSummary> {
        for ((process, _), made) in std::mem::take(&mut self.live) {
            self.credit(process, &made);
        }
        self.rows.into_values().collect()
    }
}

fn add_launch(devices: &mut Vec<DeviceLaunches>, device: &str, device_ns: u64) {
    match devices.iter_mut().find(|launches| launches.device == device) {
        Some(launches) => {
            launches.calls += 1;
            launches.total_ns = launches.total_ns.saturating_add(device_ns);
        }
        None => devices.push(DeviceLaunches { device: device.into(), calls: 1, total_ns: device_ns }),
    }
}
