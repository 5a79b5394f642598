//! Follows each object from its creation to its last release: leaks, surplus releases, and buffers that
//! are created again and again.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Tally, Verdict, counted, excludes};
use crate::function::{Object, Param, Returns};
use crate::report::Seen;
use crate::spelling::{MEM_COPY_HOST_PTR, MEM_USE_HOST_PTR};
use crate::{Function, Handle, Place, Severity, TraceInfo};

pub(super) const LEAK: &str = "leak";
pub(super) const OVER_RELEASE: &str = "over-release";
pub(super) const BUFFER_CHURN: &str = "buffer-churn";

/// How many live objects are followed one by one. Further ones are only counted.
const MAX_LIVE: usize = 190_000;
/// How many released objects are remembered, to notice one more release.
const MAX_DEAD: usize = 30_000;
/// How many kinds of released buffer are remembered.
const MAX_SPARE_KINDS: usize = 1 << 16;
/// Fewer avoidable creations than this are no habit.
const CHURN_FROM: u64 = 16;

/// A process and a handle in it.
type Key = (u32, Handle);
/// What makes two buffers interchangeable: context, flags and size.
type BufferKind = (Key, u64, u64);

#[derive(Default)]
pub(super) struct Lifetimes {
    objects: FxHashMap<Key, Life>,
    dead: usize,
    /// Objects past [`MAX_LIVE`], by the function that releases them.
    unfollowed: BTreeMap<&'static str, Unfollowed>,
    over_released: BTreeMap<Function, Tally>,
    /// Extension functions create objects that a tracer may not see.
    may_miss_creations: bool,
    buffer_kinds: FxHashMap<Key, BufferKind>,
    /// How many buffers of each kind were released and not replaced, and what the last release took.
    spare: FxHashMap<BufferKind, (u64, u64)>,
    churn: Tally,
}

/// An object and the call that made it, packed because there may be many.
struct Life {
    references: u32,
    object: Object,
    creator: Function,
    counts: bool,
    thread_id: u64,
    sequence_id: u64,
    display_id: u64,
    start_ns: u64,
    end_ns: u64,
}

#[derive(Default)]
struct Unfollowed {
    noun: &'static str,
    created: u64,
    references: u64,
}

impl Lifetimes {
    pub fn call(&mut self, seen: &Seen<'_>) {
        use Function as F;
        if let Some(command) = &seen.command
            && let Some(event) = command.enqueue.event()
        {
            self.create(seen, Object::Event, event);
        }
        if let (Returns::New(object), Some(handle)) = (seen.function.returns(), seen.created()) {
            self.create(seen, object, handle);
        }
        let listed = |param| {
            seen.argument(param).list().unwrap_or_default().iter().copied().filter_map(Handle::non_null)
        };
        match seen.function {
            F::CreateKernelsInProgram => {
                listed(Param::Created).for_each(|new| self.create(seen, Object::Kernel, new))
            }
            F::CreateSubDevices | F::CreateSubDevicesEXT => {
                listed(Param::Created).for_each(|new| self.create(seen, Object::Device, new));
            }
            F::EnqueueSVMFree | F::EnqueueSVMFreeAMD => {
                // With a callback it is the callback that frees them, by a call of its own or not at all.
                let by_callback = seen.call.argument(3).handle().is_some();
                self.may_miss_creations |= by_callback;
                listed(Param::Handles).for_each(|old| self.release(seen, Object::Allocation, old));
            }
            F::SVMFree | F::SVMFreeAMD | F::MemFreeINTEL | F::MemBlockingFreeINTEL => {
                seen.call
                    .argument(1)
                    .handle()
                    .into_iter()
                    .for_each(|old| self.release(seen, Object::Allocation, old));
            }
            F::GetExtensionFunctionAddress | F::GetExtensionFunctionAddressForPlatform | F::Unknown => {
                self.may_miss_creations = true;
            }
            function => {
                let Some((object, step)) = counting(function) else { return };
                let Some(handle) = seen.call.argument(0).handle() else { return };
                match step {
                    Step::Retain => self.retain(seen, object, handle),
                    Step::Release => self.release(seen, object, handle),
                }
            }
        }
    }

    fn create(&mut self, seen: &Seen<'_>, object: Object, handle: Handle) {
        let Place { process_id, thread_id, sequence_id, display_id, start_ns, end_ns, .. } = seen.place;
        let key = (process_id, handle);
        if self.dead > MAX_DEAD {
            self.objects.retain(|_, life| life.references > 0);
            self.dead = 0;
        }
        if self.objects.len() - self.dead >= MAX_LIVE && !self.objects.contains_key(&key) {
            let pool = self.unfollowed.entry(releaser(object)).or_default();
            pool.noun = noun(object);
            pool.created += u64::from(seen.counts);
            pool.references += 1;
            return;
        }
        let (creator, counts, display_id) = (seen.function, seen.counts, display_id.unwrap_or(0));
        let life = Life {
            references: 1,
            object,
            creator,
            counts,
            thread_id,
            sequence_id,
            display_id,
            start_ns,
            end_ns,
        };
        // A runtime reuses only the handle of an object that is gone, whatever the trace showed of it.
        if self.objects.insert(key, life).is_some_and(|old| old.references == 0) {
            self.dead -= 1;
        }
        if object == Object::Buffer {
            self.create_buffer(seen, key);
        }
    }

    fn retain(&mut self, seen: &Seen<'_>, object: Object, handle: Handle) {
        if let Some(life) = find(&mut self.objects, seen, object, handle) {
            self.dead -= usize::from(life.references == 0);
            life.references = life.references.saturating_add(1);
        } else if let Some(pool) = self.unfollowed.get_mut(releaser(object)) {
            pool.references += 1;
        }
    }

    fn release(&mut self, seen: &Seen<'_>, object: Object, handle: Handle) {
        let Some(life) = find(&mut self.objects, seen, object, handle) else {
            if let Some(pool) = self.unfollowed.get_mut(releaser(object)) {
                pool.references = pool.references.saturating_sub(1);
            }
            return;
        };
        // Another thread can be given the handle before the release that freed it has returned.
        if life.thread_id != seen.place.thread_id && seen.place.start_ns < life.end_ns {
            return;
        }
        if life.references == 0 {
            if seen.counts {
                let place = Place { handle: Some(handle), ..seen.place };
                self.over_released.entry(seen.function).or_default().add(place, None);
            }
            return;
        }
        life.references -= 1;
        if life.references == 0 {
            self.dead += 1;
            if object == Object::Buffer {
                self.release_buffer(seen, (seen.place.process_id, handle));
            }
        }
    }

    fn create_buffer(&mut self, seen: &Seen<'_>, key: Key) {
        let Some(kind @ (_, flags, _)) = buffer_kind(seen) else {
            self.buffer_kinds.remove(&key);
            return;
        };
        self.buffer_kinds.insert(key, kind);
        if let Some((spare @ 1.., release_ns)) = self.spare.get_mut(&kind) {
            *spare -= 1;
            // A buffer that is kept must still be filled, so a creation that copies is no saving.
            let create_ns = if flags & MEM_COPY_HOST_PTR == 0 { seen.host_ns } else { 0 };
            if seen.counts {
                self.churn.add(seen.place, Some(create_ns.saturating_add(*release_ns)));
            }
        }
    }

    fn release_buffer(&mut self, seen: &Seen<'_>, key: Key) {
        let Some(kind) = self.buffer_kinds.remove(&key) else { return };
        if self.spare.len() >= MAX_SPARE_KINDS {
            self.spare.clear();
        }
        let spare = self.spare.entry(kind).or_default();
        *spare = (spare.0 + 1, seen.host_ns);
    }

    pub fn finish(mut self, trace: &TraceInfo, verdict: &mut Verdict) {
        if excludes(trace, &["Create", "Retain", "Release", "Free", "Enqueue"]) {
            for rule in [LEAK, OVER_RELEASE] {
                verdict.skip(rule, "the tracer left out functions that create, retain or release objects");
            }
        } else if !trace.complete {
            for rule in [LEAK, OVER_RELEASE] {
                verdict.skip(rule, "the trace is incomplete, so retains and releases may be missing");
            }
        } else if trace.unfinished_processes.is_some_and(|processes| processes > 0) {
            verdict.skip(LEAK, "a process did not reach its exit, so releases may be missing");
        }
        if !verdict.is_skipped(LEAK) {
            self.report_leaks(verdict);
        }
        if !verdict.is_skipped(OVER_RELEASE) && !self.may_miss_creations {
            for (function, tally) in std::mem::take(&mut self.over_released) {
                let calls = counted(tally.count(), "call");
                let message = format!("{calls} of {} on an object with no reference left", function.name());
                let advice = "Remove the surplus release, or retain the object where it is shared.";
                verdict.report(OVER_RELEASE, Severity::Warning, tally, message, advice);
            }
        }
        if self.churn.count() >= CHURN_FROM {
            let buffers = counted(self.churn.count(), "buffer");
            let message =
                format!("{buffers} were created after one of the same size and flags had been released");
            let advice = "Keep buffers and use them again, if memory allows. Many runtimes also allocate on \
                          first use, which slows that command.";
            verdict.report(BUFFER_CHURN, Severity::Advice, self.churn, message, advice);
        }
    }

    fn report_leaks(&self, verdict: &mut Verdict) {
        let mut leaks: BTreeMap<(Object, Function), Tally> = BTreeMap::new();
        for (&(process_id, handle), life) in
            self.objects.iter().filter(|(_, life)| life.references > 0 && life.counts)
        {
            let Life { thread_id, sequence_id, start_ns, end_ns, .. } = *life;
            let (display_id, handle) = (Some(life.display_id), Some(handle));
            let place = Place {
                process_id,
                thread_id,
                sequence_id,
                display_id,
                start_ns,
                end_ns,
                handle,
                is_host_call: true,
            };
            leaks.entry((life.object, life.creator)).or_default().add_many(1, None, &[place]);
        }
        for ((object, creator), tally) in leaks {
            let message = format!(
                "The program never released {} from {}",
                counted(tally.count(), noun(object)),
                creator.name()
            );
            let advice = match object {
                Object::Event if creator.name().starts_with("clEnqueue") => {
                    "Call clReleaseEvent, or pass NULL for an event that is not needed.".into()
                }
                Object::Allocation if creator.name().ends_with("INTEL") => "Call clMemFreeINTEL.".into(),
                Object::Allocation => "Call clSVMFree.".into(),
                _ => format!("Call {} once for the creation and once for each retain.", releaser(object)),
            };
            verdict.report(LEAK, Severity::Warning, tally, message, &advice);
        }
        for (releaser, pool) in &self.unfollowed {
            let mut tally = Tally::default();
            tally.add_many(pool.created.min(pool.references), None, &[]);
            let more = counted(tally.count(), &format!("more {}", pool.noun));
            let message = format!("The program never released up to {more}, too many to follow one by one");
            verdict.report(LEAK, Severity::Warning, tally, message, &format!("Call {releaser} for each."));
        }
    }
}

/// The object with this handle, if it is of the type that the call takes.
fn find<'a>(
    objects: &'a mut FxHashMap<Key, Life>,
    seen: &Seen<'_>,
    object: Object,
    handle: Handle,
) -> Option<&'a mut Life> {
    let fits = |life: &&mut Life| match life.object {
        Object::Image | Object::Pipe => object == Object::Buffer,
        other => other == object,
    };
    objects.get_mut(&(seen.place.process_id, handle)).filter(fits)
}

/// The kind of the buffer that a call creates, unless it is tied to other memory and so cannot be reused.
fn buffer_kind(seen: &Seen<'_>) -> Option<BufferKind> {
    let plain = matches!(seen.function, Function::CreateBuffer | Function::CreateBufferWithProperties);
    let flags =
        seen.argument(Param::MemFlags).number().filter(|flags| plain && flags & MEM_USE_HOST_PTR == 0)?;
    let context = (seen.place.process_id, seen.argument(Param::Context).handle()?);
    Some((context, flags, seen.argument(Param::Number).number()?))
}

enum Step {
    Retain,
    Release,
}

/// What a function does to the reference count of its first argument. `Buffer` is any memory object.
fn counting(function: Function) -> Option<(Object, Step)> {
    use Function as F;
    use Step::{Release, Retain};
    Some(match function {
        F::RetainContext => (Object::Context, Retain),
        F::ReleaseContext => (Object::Context, Release),
        F::RetainCommandQueue => (Object::Queue, Retain),
        F::ReleaseCommandQueue => (Object::Queue, Release),
        F::RetainMemObject => (Object::Buffer, Retain),
        F::ReleaseMemObject => (Object::Buffer, Release),
        F::RetainSampler => (Object::Sampler, Retain),
        F::ReleaseSampler => (Object::Sampler, Release),
        F::RetainProgram => (Object::Program, Retain),
        F::ReleaseProgram => (Object::Program, Release),
        F::RetainKernel => (Object::Kernel, Retain),
        F::ReleaseKernel => (Object::Kernel, Release),
        F::RetainEvent => (Object::Event, Retain),
        F::ReleaseEvent => (Object::Event, Release),
        F::RetainDevice | F::RetainDeviceEXT => (Object::Device, Retain),
        F::ReleaseDevice | F::ReleaseDeviceEXT => (Object::Device, Release),
        F::RetainSsgFileObjectAMD => (Object::File, Retain),
        F::ReleaseSsgFileObjectAMD => (Object::File, Release),
        _ => return None,
    })
}

fn noun(object: Object) -> &'static str {
    words(object).0
}

fn releaser(object: Object) -> &'static str {
    words(object).1
}

fn words(object: Object) -> (&'static str, &'static str) {
    match object {
        Object::Context => ("context", "clReleaseContext"),
        Object::Queue => ("queue", "clReleaseCommandQueue"),
        Object::Buffer => ("buffer", "clReleaseMemObject"),
        Object::Image => ("image", "clReleaseMemObject"),
        Object::Pipe => ("pipe", "clReleaseMemObject"),
        Object::Allocation => ("allocation", "clSVMFree or clMemFreeINTEL"),
        Object::Sampler => ("sampler", "clReleaseSampler"),
        Object::Program => ("program", "clReleaseProgram"),
        Object::Kernel => ("kernel", "clReleaseKernel"),
        Object::Event => ("event", "clReleaseEvent"),
        Object::Device => ("sub-device", "clReleaseDevice"),
        Object::File => ("file object", "clReleaseSsgFileObjectAMD"),
    }
}
