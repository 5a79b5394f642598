//! The kernel log of the open NVDLA driver (`dmesg`, or a serial console).
//!
//! An operation runs from its `Enable` line to its `Completed` line, which includes the cost of logging.
//! Times are the kernel's, since boot. Every task in the log is kept, numbered in [`Layer::task`].
//!
//! ```
//! let log = "[ 37.5000] Enable SDP operation index 0 ROI 0\n\
//!            [ 37.5248] Completed SDP operation index 0 ROI 0\n\
//!            [ 37.5250] Enable PDP operation index 1 ROI 0\n";
//! let profile = dla_etbl::kernel_log::read(log.as_bytes(), None)?;
//! assert_eq!(profile.layers[0].duration_ns, Some(24_800_000));
//! assert_eq!(profile.unfinished[0].name, "PDP 1");
//! # Ok::<(), dla_etbl::Error>(())
//! ```

mod line;
mod task;

use std::io::Read;

use self::line::Event;
use self::task::LoggedTask;
use crate::loadable::Loadable;
use crate::{Error, Layer, Profile, Result, Source, limits, text};

/// A note names this many operations, and this many tasks get a note.
const MOST_NAMED: usize = 10;

/// Whether a file that starts with `head` is such a log.
///
/// Boot messages can fill `head` before the first task, so any kernel log counts.
pub fn recognize(head: &[u8]) -> bool {
    let Some(head) = text::head(head) else { return false };
    let from_driver = |text| !matches!(line::event(text), None | Some(Event::Field(..)));
    let from_kernel = |text: &&str| text.starts_with('[') && line::timestamp(text).is_some();
    head.split(['\n', '\r']).any(from_driver) || head.lines().filter(from_kernel).count() >= 100
}

/// Reads a log. The `loadable` that it ran adds each operation's shapes and settings.
///
/// A log that stops early gives the finished operations; the others are in [`Profile::unfinished`].
///
/// # Errors
/// If the log has no task, an operation ends before it starts, or no task is one of the loadable's.
pub fn read(input: impl Read, loadable: Option<&Loadable>) -> Result<Profile> {
    let mut tasks = read_tasks(input)?;
    if tasks.is_empty() {
        return Err(Error::invalid(
            "no NVDLA task; expected lines such as `Enable SDP operation index 0 ROI 0`",
        ));
    }
    let mut profile = Profile::new(Source::NvdlaLog, Vec::new());
    note_trouble(&tasks, &mut profile);
    if let Some(loadable) = loadable {
        describe(&mut tasks, loadable, &mut profile)?;
    }
    if tasks.len() > 1 {
        let message = format!(
            "The log holds {} tasks. The span and the gaps include the time between them.",
            tasks.len()
        );
        profile.add_note("several-tasks", message);
    }
    for (number, task) in (0..).zip(tasks) {
        for seen in task.operations {
            let list = if seen.completed { &mut profile.layers } else { &mut profile.unfinished };
            list.push(Layer { task: Some(number), ..seen.layer });
        }
    }
    let message =
        "These times include the driver's logging. On the virtual platform they say nothing about hardware.";
    profile.add_note("logging-cost", message);
    Ok(profile)
}

fn read_tasks(input: impl Read) -> Result<Vec<LoggedTask>> {
    let mut tasks: Vec<LoggedTask> = Vec::new();
    let mut in_record = false;
    let mut rows = 0;
    text::for_each_line(input, |number, text| {
        let Some(event) = line::event(text) else { return Ok(()) };
        let open = tasks.last().filter(|task| !task.ended);
        let starts_a_task = match event {
            Event::TaskStarted => true,
            // A log that was filtered with grep has no task lines, and only shows the indices starting again.
            Event::Enabled(op) => open.is_none_or(|task| task.has(op)),
            Event::Prepared | Event::Completed(_) => open.is_none(),
            _ => false,
        };
        rows += usize::from(starts_a_task);
        if starts_a_task {
            tasks.push(LoggedTask::default());
        }
        let Some(task) = tasks.last_mut() else { return Ok(()) };
        let known = task.operations.len();
        match event {
            Event::Prepared => task.prepared += 1,
            Event::Enabled(op) => task.enable(op, line::timestamp(text), number),
            Event::Completed(op) => task.complete(op, line::timestamp(text), number)?,
            Event::Progress { done, total } => task.progress = Some((done, total)),
            Event::TaskEnded => task.ended = true,
            Event::Field(name, value) if in_record => task.field(name, value),
            Event::Field(..) | Event::TaskStarted | Event::Record => {}
        }
        in_record = event == Event::Record || (in_record && matches!(event, Event::Field(..)));
        // A task counts as a row until it has one of its own.
        rows += task.operations.len().max(1) - known.max(1);
        limits::LOGGED_LAYERS.check(rows)
    })?;
    Ok(tasks)
}

fn note_trouble(tasks: &[LoggedTask], profile: &mut Profile) {
    let troubles = tasks.iter().enumerate().filter_map(|(number, task)| Some((number, trouble(task)?)));
    for (number, (rule, message)) in troubles.take(MOST_NAMED) {
        profile.complete = false;
        profile.add_note(rule, if tasks.len() > 1 { format!("Task {number}: {message}") } else { message });
    }
    let untimed = || {
        tasks
            .iter()
            .flat_map(|task| &task.operations)
            .filter(|seen| seen.completed && seen.layer.duration_ns.is_none())
    };
    if let Some(first) = untimed().next() {
        profile.complete = false;
        let cause = if first.enabled {
            "A line has no timestamp such as [   37.512018]; save the log with plain dmesg."
        } else {
            "Its Enable line is missing; the kernel's log buffer may have wrapped."
        };
        let (count, name, line) = (untimed().count(), &first.layer.name, first.line);
        profile.add_note(
            "untimed",
            format!("Operations with no time: {count}. The first is {name} (line {line}). {cause}"),
        );
    }
}

/// How a task fell short of running from its first operation to its last.
fn trouble(task: &LoggedTask) -> Option<(&'static str, String)> {
    let hung = task.operations.iter().filter(|seen| !seen.completed).take(MOST_NAMED);
    let hung: Vec<String> = hung.map(|seen| format!("{} (line {})", seen.layer.name, seen.line)).collect();
    let completed = task.operations.iter().filter(|seen| seen.completed).count() as u64;
    let finished = match task.progress {
        Some((done, total)) => format!("{} of {total} operations finished", done.max(completed)),
        None => format!("Operations finished: {completed}"),
    };
    if !hung.is_empty() {
        let names = hung.join(", ");
        return Some((
            "hung",
            format!(
                "{names} started and never completed: the DLA hung there, or the log is cut. {finished}."
            ),
        ));
    }
    match task.progress {
        Some((done, total)) if done.max(completed) < total => {
            Some(("cut-short", format!("The log stops early. {finished}.")))
        }
        Some((done, _)) if completed < done => {
            Some(("cut-short", format!("The log lacks {} of the operations that ran.", done - completed)))
        }
        None if completed == 0 || task.prepared > completed => {
            Some(("cut-short", format!("The log stops early. {finished}.")))
        }
        _ => None,
    }
}

/// Joins each logged task to the first of the loadable's that fits, trying them in the order in which they run.
fn describe(tasks: &mut [LoggedTask], loadable: &Loadable, profile: &mut Profile) -> Result<()> {
    let listed: Vec<_> = loadable.dla_tasks().collect();
    let (mut next, mut strangers) = (0, Vec::new());
    for (number, task) in tasks.iter_mut().enumerate() {
        let mut candidates = (0..listed.len()).map(|step| (next + step) % listed.len());
        match candidates.find(|&candidate| task.conflict(listed[candidate]).is_none()) {
            Some(found) => {
                task.describe(listed[found]);
                next = (found + 1) % listed.len();
            }
            None => strangers.push(number),
        }
    }
    if strangers.len() == tasks.len() {
        let conflict = listed.first().and_then(|task| tasks[0].conflict(task));
        return Err(conflict.unwrap_or_else(|| Error::invalid("the loadable has no DLA task")));
    }
    if let Some(first) = strangers.first() {
        let count = strangers.len();
        profile.add_note(
            "other-network",
            format!("Tasks that are not this loadable's have no shapes: {count}, from task {first}."),
        );
    }
    Ok(())
}
