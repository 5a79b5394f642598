//! What an event's name says. The layer packs tags, sizes and stages into it.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::json::Text;
use crate::{CLAPIType, Function, KernelResources, WorkSize};

/// Names repeat, so each is parsed once. With sizes in them they need not, so the memory for that is bounded.
const CACHE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// A command in one piece, or a call.
    #[default]
    Whole,
    Queued,
    Submitted,
    Execution,
}

pub(super) struct Label {
    pub function: Function,
    /// The function's name, or that of the layer's own work.
    pub name: Cow<'static, str>,
    pub is_overhead: bool,
    pub is_enqueue: bool,
    pub is_blocking: bool,
    pub stage: Stage,
    pub map_mode: Option<&'static str>,
    pub bytes: Option<u64>,
    pub launch: Option<Box<Launch>>,
}

#[derive(Default)]
pub(super) struct Launch {
    pub kernel: String,
    pub global_size: Option<WorkSize>,
    pub local_size: Option<WorkSize>,
    pub resources: KernelResources,
}

#[derive(Default)]
pub(super) struct Labels {
    /// Of calls, and of commands.
    known: [FxHashMap<Box<[u8]>, Rc<Label>>; 2],
    cached_bytes: usize,
    /// The memory of all the labels that were ever made.
    pub made_bytes: u64,
    /// The first hash that each kernel's name came with.
    hashes: FxHashMap<String, String>,
}

impl Labels {
    #[inline]
    pub fn get(&mut self, name: Text<'_>, is_command: bool) -> Rc<Label> {
        self.known[usize::from(is_command)].get(name.0).cloned().unwrap_or_else(|| self.add(name, is_command))
    }

    #[inline(never)]
    fn add(&mut self, name: Text<'_>, is_command: bool) -> Rc<Label> {
        let text = name.decode();
        let mut label = if is_command { Label::of_command(&text) } else { Label::of_call(&text) };
        if let Some(launch) = &mut label.launch {
            self.drop_hash(&mut launch.kernel);
        }
        let bytes = size_of::<Label>() + size_of::<Launch>() + 2 * name.0.len();
        self.made_bytes += bytes as u64;
        self.cached_bytes += bytes;
        if self.cached_bytes > CACHE_BYTES {
            self.known.iter_mut().for_each(FxHashMap::clear);
            self.cached_bytes = bytes;
        }
        let label = Rc::new(label);
        self.known[usize::from(is_command)].insert(name.0.into(), Rc::clone(&label));
        label
    }

    /// A `$<hashes>` suffix stays only where it tells a second program's kernel from the first one of its name.
    fn drop_hash(&mut self, kernel: &mut String) {
        let is_hash =
            |hash: &str| hash.len() >= 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'_');
        let Some((bare, hash)) = kernel.rsplit_once('$').filter(|(_, hash)| is_hash(hash)) else { return };
        if !self.hashes.contains_key(bare) {
            self.hashes.insert(bare.to_owned(), hash.to_owned());
        }
        if self.hashes[bare] == hash {
            kernel.truncate(bare.len());
        }
    }
}

impl Label {
    /// `clFoo`, `clFoo( tag; tag )` or `(overhead)`.
    fn of_call(text: &str) -> Self {
        let is_overhead = text.starts_with('(');
        let tagged = text.strip_suffix(')').and_then(|text| text.split_once('(')).filter(|_| !is_overhead);
        let (name, tags) = tagged.unwrap_or((text, ""));
        let mut label = Self { is_overhead, ..Self::named(name.trim()) };
        let is_launch = label.function.class() == CLAPIType::Kernel;
        for tag in tags.split(';').map(str::trim).filter(|tag| !tag.is_empty()) {
            if is_launch {
                label
                    .launch
                    .get_or_insert_with(|| Box::new(Launch { kernel: tag.into(), ..Launch::default() }));
            } else {
                label.is_blocking |= tag == "blocking";
                label.map_mode =
                    label.map_mode.or(["R", "W", "RW", "WI"].into_iter().find(|mode| *mode == tag));
                label.bytes = label.bytes.or_else(|| tag.strip_suffix(" bytes")?.parse().ok());
            }
        }
        label
    }

    /// An enqueue function as in a call, or a kernel; then perhaps a stage.
    fn of_command(text: &str) -> Self {
        const STAGES: [(&str, Stage); 3] = [
            (" (Queued)", Stage::Queued),
            (" (Submitted)", Stage::Submitted),
            (" (Execution)", Stage::Execution),
        ];
        let staged = STAGES.into_iter().find_map(|(suffix, stage)| Some((text.strip_suffix(suffix)?, stage)));
        let (text, stage) = staged.unwrap_or((text, Stage::Whole));
        if text.starts_with("clEnqueue") {
            return Self { stage, ..Self::of_call(text) };
        }
        let launch = Some(Box::new(Launch::parse(text)));
        Self { stage, launch, ..Self::named(Function::EnqueueNDRangeKernel.name()) }
    }

    fn named(name: &str) -> Self {
        let function = Function::from_name(name);
        Self {
            function,
            name: if function.name() == name { function.name().into() } else { name.to_owned().into() },
            is_overhead: false,
            is_enqueue: name.starts_with("clEnqueue"),
            is_blocking: false,
            stage: Stage::Whole,
            map_mode: None,
            bytes: None,
            launch: None,
        }
    }
}

impl Launch {
    /// `name SIMD8 REG128 SLM=64 TPM=1024 SPILL=32 GWS[ 256 x 256 ] LWS[ NULL ]`, read from the end, since a
    /// demangled name can hold spaces.
    fn parse(mut text: &str) -> Self {
        let mut launch = Self::default();
        while let Some(before) = launch.take_size(text).or_else(|| launch.take_resource(text)) {
            text = before;
        }
        let resources = &mut launch.resources;
        // The layer leaves out what is zero. Spills it can ask only Intel's drivers for.
        if *resources != KernelResources::default() {
            resources.local_bytes.get_or_insert(0);
            resources.private_bytes.get_or_insert(0);
        }
        Self { kernel: text.to_owned(), ..launch }
    }

    fn take_size<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (before, list) = text.strip_suffix(" ]")?.rsplit_once('[')?;
        let (before, kind) = before.rsplit_once(' ')?;
        let extents: Option<Vec<u64>> = list.split('x').map(|extent| extent.trim().parse().ok()).collect();
        let size = extents.and_then(|extents| WorkSize::new(&extents));
        match kind {
            "GWS" => self.global_size = size,
            "LWS" => self.local_size = size,
            // The offset, and the size that the driver would suggest, which need not be the one that ran.
            "GWO" | "SLWS" => {}
            _ => return None,
        }
        Some(before)
    }

    fn take_resource<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (before, word) = text.rsplit_once(' ')?;
        let (kind, number) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
        let value = Some(number.parse().ok()?);
        match kind {
            "SIMD" => self.resources.preferred_multiple = value,
            "SLM=" => self.resources.local_bytes = value,
            "TPM=" => self.resources.private_bytes = value,
            "SPILL=" => self.resources.spill_bytes = value,
            "REG" => {}
            _ => return None,
        }
        Some(before)
    }
}
