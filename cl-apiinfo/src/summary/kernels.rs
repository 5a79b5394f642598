//! Device time per kernel and launch shape.

use rustc_hash::FxHashMap;

use super::{Devices, Durations, Longest, longest_first, slot};
use crate::report::{Seen, SeenCommand};
use crate::{
    Dispatch, Finding, ICLKernelApiInfoDataHandler, KernelResources, KernelSummary, Place, ShapeSummary,
    WorkSize,
};

/// How many kernels are told apart. The rest share a row on each device, under the name below.
const MAX_KERNELS: usize = 100_000;
const OTHER_KERNELS: &str = "(other kernels)";
/// How many shapes of one kernel are told apart. The rest share a row with no sizes.
const MAX_SHAPES: usize = 1024;
/// Once all kernels together have this many shapes, a kernel gets only its first.
const MAX_SHAPES_IN_ALL: usize = 16 * MAX_SHAPES;

#[derive(Default)]
pub(crate) struct Kernels {
    pub all: Vec<Kernel>,
    /// For each device, the kernels by name.
    numbers: Vec<FxHashMap<String, usize>>,
    shape_numbers: FxHashMap<(usize, ShapeKey), usize>,
    /// The launches past the limit on shapes, and on kernels.
    lumped_launches: u64,
    nameless_launches: u64,
    longest: Longest<Dispatch>,
}

#[derive(Default)]
pub(crate) struct Kernel {
    pub name: String,
    pub device: usize,
    pub shapes: Vec<Shape>,
    latest_shape: usize,
    durations: Durations,
    delays: Durations,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ShapeKey {
    pub global: Option<WorkSize>,
    pub local: Option<WorkSize>,
    pub resources: KernelResources,
}

pub(crate) struct Shape {
    pub key: ShapeKey,
    pub durations: Durations,
    /// The first launches, for the rules that judge a shape once the device is known.
    pub places: Vec<Place>,
}

impl Kernels {
    pub fn add(
        &mut self,
        seen: &Seen<'_>,
        command: &SeenCommand<'_>,
        launch: &dyn ICLKernelApiInfoDataHandler,
        device_ns: u64,
    ) {
        let key = ShapeKey {
            global: launch.global_size(),
            local: launch.local_size(),
            resources: launch.resources(),
        };
        let number = self.number(command.device, launch.kernel_name());
        let shape = self.shape(number, &key);
        let kernel = &mut self.all[number];
        kernel.latest_shape = shape;
        kernel.durations.add(device_ns);
        if let Some(delay_ns) = command.delay_ns() {
            kernel.delays.add(delay_ns);
        }
        // Later shapes keep one place each, so that many shapes stay small.
        let places = if shape < 8 { Finding::MAX_PLACES } else { 1 };
        let shape = &mut kernel.shapes[shape];
        shape.durations.add(device_ns);
        if shape.places.len() < places {
            shape.places.push(seen.place);
        }
        self.longest.offer(device_ns, || Dispatch {
            name: launch.kernel_name().into(),
            device: launch.device_name().into(),
            context_id: launch.context_id(),
            queue_id: launch.queue_id(),
            duration_ns: device_ns,
            global_size: key.global,
            local_size: key.local,
            place: seen.place,
        });
    }

    fn number(&mut self, device: usize, name: &str) -> usize {
        let numbers = slot(&mut self.numbers, device);
        if let Some(&number) = numbers.get(name) {
            return number;
        }
        let full = self.all.len() >= MAX_KERNELS;
        self.nameless_launches += u64::from(full);
        let name = if full { OTHER_KERNELS } else { name };
        *numbers.entry(name.into()).or_insert_with(|| {
            self.all.push(Kernel { name: name.into(), device, ..Kernel::default() });
            self.all.len() - 1
        })
    }

    fn shape(&mut self, number: usize, key: &ShapeKey) -> usize {
        let kernel = &mut self.all[number];
        if kernel.shapes.get(kernel.latest_shape).is_some_and(|shape| shape.key == *key) {
            return kernel.latest_shape;
        }
        if let Some(&shape) = self.shape_numbers.get(&(number, *key)) {
            return shape;
        }
        let limit = if self.shape_numbers.len() < MAX_SHAPES_IN_ALL { MAX_SHAPES } else { 1 };
        let full = kernel.shapes.len() >= limit;
        self.lumped_launches += u64::from(full);
        let key = if full { ShapeKey::default() } else { *key };
        *self.shape_numbers.entry((number, key)).or_insert_with(|| {
            kernel.shapes.push(Shape { key, durations: Durations::default(), places: Vec::new() });
            kernel.shapes.len() - 1
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let (launches, nameless) = (self.lumped_launches, self.nameless_launches);
        let kernels = (nameless > 0).then(|| {
            format!("there are over {MAX_KERNELS} kernels: {nameless} launches of the further ones count as {OTHER_KERNELS}")
        });
        let shapes = (launches > 0).then(|| {
            format!(
                "there are too many launch shapes to tell apart: {launches} launches are in their kernel's \
                 totals, but under no shape, and their sizes were not checked"
            )
        });
        kernels.into_iter().chain(shapes)
    }

    pub fn finish(self, devices: &Devices) -> (Vec<KernelSummary>, Vec<Dispatch>) {
        let mut rows: Vec<_> = self.all.into_iter().filter_map(|kernel| kernel.finish(devices)).collect();
        rows.sort_by(|a, b| {
            (b.timing.total_ns, &b.name, &b.device).cmp(&(a.timing.total_ns, &a.name, &a.device))
        });
        (rows, self.longest.finish())
    }
}

impl Kernel {
    fn finish(self, devices: &Devices) -> Option<KernelSummary> {
        let shapes = self.shapes.into_iter().filter_map(|Shape { key, durations, .. }| {
            let (global_size, local_size, resources) = (key.global, key.local, key.resources);
            Some(ShapeSummary { global_size, local_size, resources, timing: durations.finish()? })
        });
        Some(KernelSummary {
            name: self.name,
            device: devices.name(self.device).into(),
            timing: self.durations.finish()?,
            queue_delay: self.delays.finish(),
            shapes: longest_first(shapes, |shape| shape.timing.total_ns),
        })
    }
}
