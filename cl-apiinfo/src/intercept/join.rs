//! Joins each command to its call, in bounded memory.
//!
//! The layer writes a call when it returns, and a command only at a later blocking call. So calls wait in a
//! line until their commands come, and leave it in order.

use std::collections::VecDeque;
use std::rc::Rc;

use super::JOIN_WINDOW;
use super::label::{Label, Stage};
use crate::Function;

/// How long a record waits whose other half should be next to it: a blocking call, or a command that another
/// thread wrote just before its call.
const SHORT_WAIT: usize = 4096;
/// The most memory that the labels of waiting records may hold.
const LABEL_BYTES: u64 = 64 << 20;

/// A call, a command, or the layer's own work.
pub(super) struct Span {
    pub label: Rc<Label>,
    /// The thread; or the queue's number, with 0 for one that is lost.
    pub track: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// What is known so far of one call and its command.
#[derive(Default)]
pub(super) struct Record {
    pub process_id: u32,
    id: Option<u64>,
    pub call: Option<Span>,
    pub command: Option<Span>,
    pub queued_ns: Option<u64>,
    pub submitted_ns: Option<u64>,
    /// How much had been spent on labels when it was made.
    label_bytes: u64,
}

impl Record {
    /// How many later records it lets pass before it gives up on its other half.
    fn patience(&self) -> usize {
        match (&self.call, &self.command) {
            _ if self.id.is_none() => 0,
            (Some(_), Some(_)) => 0,
            (Some(call), None) if !call.label.is_blocking && !has_no_command(call.label.function) => {
                JOIN_WINDOW
            }
            _ => SHORT_WAIT,
        }
    }
}

/// The layer does not time these.
fn has_no_command(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        EnqueueMarker
            | EnqueueMarkerWithWaitList
            | EnqueueBarrier
            | EnqueueBarrierWithWaitList
            | EnqueueWaitForEvents
    )
}

#[derive(Default)]
pub(super) struct Line {
    waiting: VecDeque<Record>,
    /// How many records have left, modulo 2^32.
    left: u32,
    /// For each id modulo the window, the number of its latest record. Ids count up, so this is read in order.
    numbers: Vec<u32>,
    pub label_bytes: u64,
}

impl Line {
    pub fn new() -> Self {
        Self { numbers: vec![0; JOIN_WINDOW], ..Self::default() }
    }

    #[inline]
    pub fn add_call(&mut self, process_id: u32, id: Option<u64>, call: Span) {
        // Versions 3.0.1 and 3.0.2 give every call the id of the next enqueue.
        let id = id.filter(|_| call.label.is_enqueue);
        // A command that came first moves to its call's place, so that a thread's calls stay in order.
        let early = self.find(process_id, id).filter(|record| record.call.is_none()).map(std::mem::take);
        self.push(process_id, id, Record { call: Some(call), ..early.unwrap_or_default() });
    }

    #[inline]
    pub fn add_command(&mut self, process_id: u32, id: Option<u64>, command: Span) {
        // Stages with no id follow each other, so one stand-in id brings them together.
        let id = id.or((command.label.stage != Stage::Whole).then_some(u64::MAX));
        let record = match self.find(process_id, id).filter(|record| record.command.is_none()) {
            Some(record) => record,
            None => self.push(process_id, id, Record::default()),
        };
        match command.label.stage {
            Stage::Queued => record.queued_ns = Some(command.start_ns),
            Stage::Submitted => record.submitted_ns = Some(command.start_ns),
            Stage::Whole | Stage::Execution => record.command = Some(command),
        }
    }

    /// The oldest record, if it has no reason left to wait.
    #[inline]
    pub fn pop_ready(&mut self) -> Option<Record> {
        let oldest = self.waiting.front()?;
        let ready =
            self.waiting.len() >= oldest.patience() || self.label_bytes - oldest.label_bytes > LABEL_BYTES;
        if ready { self.pop() } else { None }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Record> {
        self.left = self.left.wrapping_add(1);
        self.waiting.pop_front()
    }

    #[inline]
    fn find(&mut self, process_id: u32, id: Option<u64>) -> Option<&mut Record> {
        let position = self.numbers[slot(process_id, id?)].wrapping_sub(self.left);
        self.waiting
            .get_mut(position as usize)
            .filter(|record| record.id == id && record.process_id == process_id)
    }

    #[inline]
    fn push(&mut self, process_id: u32, id: Option<u64>, record: Record) -> &mut Record {
        let position = self.waiting.len();
        if let Some(id) = id {
            self.numbers[slot(process_id, id)] = self.left.wrapping_add(position as u32);
        }
        self.waiting.push_back(Record { process_id, id, label_bytes: self.label_bytes, ..record });
        &mut self.waiting[position]
    }
}

/// The processes of a merged trace each count from 0, so they start at different slots.
fn slot(process_id: u32, id: u64) -> usize {
    (id as usize).wrapping_add(process_id.wrapping_mul(0x9e37_79b1) as usize) % JOIN_WINDOW
}
