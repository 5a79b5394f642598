//! The rules about waiting, which must never call a wait needless that the program needs.

use cl_apiinfo::Argument::{List, Number};
use cl_apiinfo::Function as F;

use crate::scene::{CALL_NS, CONTEXT, IN_ORDER, LATENCY_NS, OUT_OF_ORDER, QUEUED_NS, Scene, amd_gpu};

/// The idle gap that a wait leaves: the host wakes, and the next command starts afresh.
const GAP_NS: u64 = CALL_NS + LATENCY_NS;

/// Launch, `before`, `clFinish`, `between`, launch, `after`, `clFinish`.
fn redundant(flags: u64, [before, between, after]: [fn(&mut Scene, u64); 3]) -> Vec<(u64, Option<u64>)> {
    let mut run = Scene::on(amd_gpu());
    let queue = run.queue(flags);
    run.launch(queue, 50_000);
    before(&mut run, queue);
    run.finish(queue);
    between(&mut run, queue);
    run.launch(queue, 50_000);
    after(&mut run, queue);
    run.finish(queue);
    run.tallies("redundant-sync")
}

fn nothing(_: &mut Scene, _: u64) {}

#[test]
fn a_wait_between_two_launches_is_redundant_and_costs_the_gap() {
    assert_eq!(redundant(IN_ORDER, [nothing; 3]), [(1, Some(GAP_NS))]);
}

#[test]
fn a_wait_that_the_program_may_need_is_left_alone() {
    let read: fn(&mut Scene, u64) = |run, queue| run.transfer(F::EnqueueReadBuffer, queue, 1, false, 64);
    let write: fn(&mut Scene, u64) = |run, queue| run.transfer(F::EnqueueWriteBuffer, queue, 1, false, 64);
    let read_then_launch: fn(&mut Scene, u64) = |run, queue| {
        run.transfer(F::EnqueueReadBuffer, queue, 1, false, 64);
        run.launch(queue, 10);
    };
    let other_queue: fn(&mut Scene, u64) = |run, _| {
        let other = run.queue(IN_ORDER);
        run.launch(other, 10);
    };
    let timing: fn(&mut Scene, u64) = |run, _| run.call(F::GetEventProfilingInfo, &[Number(0xe0)]);
    let shared_memory: fn(&mut Scene, u64) = |run, _| _ = run.create(F::SVMAlloc, &[Number(CONTEXT)]);
    let host_pointer: fn(&mut Scene, u64) = |run, _| _ = run.buffer(1 << 3, 64);
    let cases = [
        ("the host wants the data", [read, nothing, nothing]),
        ("the host may reuse the source", [write, nothing, nothing]),
        ("an earlier read is outstanding", [read_then_launch, nothing, nothing]),
        ("another queue may depend on it", [nothing, other_queue, nothing]),
        ("another queue may depend on it later", [nothing, nothing, other_queue]),
        ("the host reads the command's times", [nothing, timing, nothing]),
        ("the host may read shared memory", [shared_memory, nothing, nothing]),
        ("the host may read its own pointer", [host_pointer, nothing, nothing]),
    ];
    for (why, steps) in cases {
        assert_eq!(redundant(IN_ORDER, steps), [], "{why}");
    }
    assert_eq!(redundant(OUT_OF_ORDER, [nothing; 3]), []);
}

#[test]
fn waiting_for_the_last_event_and_polling_it_are_waits_too() {
    let waits = |wait: fn(&mut Scene)| {
        let mut run = Scene::on(amd_gpu());
        let queue = run.queue(IN_ORDER);
        run.event = Some(0xe0);
        run.launch(queue, 50_000);
        wait(&mut run);
        run.launch(queue, 50_000);
        run.tallies("redundant-sync").iter().map(|tally| tally.0).sum::<u64>()
    };
    const POLL: [cl_apiinfo::Argument<'_>; 2] = [Number(0xe0), Number(0x11D3)];
    assert_eq!(waits(|run| run.wait(F::WaitForEvents, &[Number(1), List(&[0xe0])])), 1);
    assert_eq!(waits(|run| run.wait(F::WaitForEvents, &[Number(2), List(&[0xe0, 0xf0])])), 0);
    assert_eq!(
        waits(|run| run.call_with(F::GetEventInfo, &POLL, 70_000, |call| call.consecutive_calls = 900)),
        1
    );
    assert_eq!(waits(|run| (0..70).for_each(|_| run.call(F::GetEventInfo, &POLL))), 68);
    assert_eq!(waits(|run| run.call(F::GetEventInfo, &POLL)), 0);
}

#[test]
fn a_blocking_write_is_reported_only_on_a_queue_known_to_be_in_order() {
    for (flags, blocking, findings) in [
        (Some(IN_ORDER), true, 1),
        (Some(IN_ORDER), false, 0),
        (Some(OUT_OF_ORDER), true, 0),
        (None, true, 0),
    ] {
        let mut run = Scene::on(amd_gpu());
        let queue = flags.map_or(0x77, |flags| run.queue(flags));
        run.launch(queue, 9_000_000);
        run.transfer(F::EnqueueWriteBuffer, queue, 1, blocking, 80_000);
        assert_eq!(run.tallies("blocking-write"), vec![(1, Some(12_000 + CALL_NS)); findings]);
    }
}

#[test]
fn a_wait_after_every_launch_is_reported_if_it_costs_something() {
    for (run_ns, batch, findings) in [(20_000, 1, 1), (20_000_000, 1, 0), (20_000, 4, 0)] {
        let mut run = Scene::on(amd_gpu());
        let queue = run.queue(IN_ORDER);
        for _ in 0..41 {
            (0..batch).for_each(|_| run.launch(queue, run_ns));
            run.finish(queue);
            // The host's own work is not the wait's cost.
            run.now_ns += 500_000;
        }
        assert_eq!(run.tallies("wait-per-launch"), vec![(40, Some(40 * (GAP_NS - QUEUED_NS))); findings]);
    }
}

#[test]
fn a_blocking_write_that_another_queue_may_read_is_left_alone() {
    let reported = |waits_first: bool| {
        let mut run = Scene::on(amd_gpu());
        let (uploads, work) = (run.queue(IN_ORDER), run.queue(IN_ORDER));
        for _ in 0..3 {
            run.transfer(F::EnqueueWriteBuffer, uploads, 1, true, 80_000);
            if waits_first {
                run.finish(uploads);
            }
            run.launch(work, 50_000);
            run.finish(work);
        }
        run.tallies("blocking-write").iter().map(|tally| tally.0).sum::<u64>()
    };
    assert_eq!([reported(false), reported(true)], [0, 3]);
}
