//! What nodes of any mode can rely on: budgets, shared inputs, `ordered`, and their own variables.

use fanout::graph::{Input, Offence};

use crate::common::counters;
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

#[test]
fn outputs_with_one_budget_draw_on_it_together() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Choose thread entry
        #pragma output Choose -> Number, Signal max(3)
        #pragma output Choose -> Other max(1)
        void Choose(uvec2 wanted) {
            for (uint sent = 0; sent < wanted.x; ++sent) fanout_send(Number, 10u);
            for (uint left = fanout_ask(Signal, wanted.y); left > 0; --left) fanout_send(Signal);
            fanout_send(Other);
        }

        #pragma node Number thread
        void Number(uint value) { atomicAdd(cells[0], value); }
        #pragma node Signal broadcasting size(1) grid(1)
        void Signal() { atomicAdd(cells[1], 1); }
        #pragma node Other thread
        void Other() { atomicAdd(cells[2], 1); }",
    )?;
    for (wanted, expected, refused) in [
        ([1u32, 2], [10, 2, 1], 0),
        ([2, 2], [20, 1, 1], 1),
        ([5, 4], [30, 0, 1], 6),
    ] {
        let (cells, report) = probe.run(3, &[Input::records("Choose", &[wanted])])?;
        assert_eq!(cells, expected);
        let choose = counters(&report, "Choose");
        assert_eq!(
            (choose.refused_outputs, choose.peak_requested_outputs),
            (refused, wanted[0] + wanted[1] + 1)
        );
        let offenders: Vec<_> = report
            .offenders
            .iter()
            .map(|offender| (offender.offence, offender.record.clone()))
            .collect();
        let offender = (
            Offence::TooManyOutputs,
            format!("({}, {})", wanted[0], wanted[1]),
        );
        assert_eq!(offenders, Vec::from_iter((refused > 0).then_some(offender)));
    }
    Ok(())
}

#[test]
fn what_was_asked_for_and_not_sent_launches_nothing_and_more_can_follow() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Mixed broadcasting entry size(16) grid(3)
        #pragma output Mixed -> Sink max(10)
        void Mixed(uvec2 order) {
            fanout_ask_group(Sink, order.x);
            if (gl_LocalInvocationIndex < order.y && fanout_send(Sink)) atomicAdd(cells[0], 1);
        }

        #pragma node Sink thread
        void Sink() { atomicAdd(cells[1], 1); }",
    )?;
    for (asked_and_sent, granted, refused) in [
        ([8u32, 3], 3, 0),
        ([4, 7], 7, 0),
        ([4, 16], 10, 6),
        ([30, 2], 2, 20),
        ([0, 0], 0, 0),
    ] {
        let (cells, report) = probe.run(2, &[Input::records("Mixed", &[asked_and_sent; 10])])?;
        assert_eq!(cells, [30 * granted; 2], "{asked_and_sent:?}");
        let mixed = counters(&report, "Mixed");
        assert_eq!(
            (mixed.output_records, mixed.refused_outputs),
            ((30 * granted).into(), 30 * refused)
        );
        assert_eq!(
            mixed.peak_requested_outputs,
            asked_and_sent[0].max(asked_and_sent[1])
        );
    }
    Ok(())
}

#[test]
fn nodes_that_share_an_input_each_get_every_record() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        #pragma node Relay thread entry
        #pragma output Relay -> Single max(1)
        void Relay(uint cell) { fanout_send(Single, cell); }

        #pragma node Single thread entry
        void Single(uint cell) { atomicAdd(cells[cell], 1); }

        #pragma node Wide broadcasting size(1) grid(2) shares(Single)
        void Wide(uint cell) { atomicAdd(cells[cell], 10); }

        #pragma node Batched coalescing size(8) batch(8) record(uint) shares(Single)
        void Batched(uint count) {
            if (gl_LocalInvocationIndex < count) atomicAdd(cells[fanout_record(gl_LocalInvocationIndex)], 100);
        }")?;
    let records = numbers(1000);
    let (cells, report) = probe.run(
        1000,
        &[
            Input::records("Relay", &records[..700]),
            Input::records("Single", &records[700..]),
        ],
    )?;
    assert_all(&cells, 121);
    assert_eq!(
        ["Single", "Wide", "Batched"].map(|node| counters(&report, node).input_records),
        [1000; 3]
    );
    assert_eq!(counters(&report, "Relay").output_records, 700);
    Ok(())
}

/// Every sender writes after it has sent, so only a barrier between the launches gives the right sums.
#[test]
fn a_consumer_sees_its_senders_writes_along_an_ordered_output() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Chain thread entry recursion(5)
        #pragma output Chain -> Chain max(1) ordered
        #pragma output Chain -> Wide max(1) ordered
        void Chain(uint cell) {
            if (!fanout_send(Chain, cell)) fanout_send(Wide, cell);
            cells[cell] = 2 * cells[cell] + 1;
        }

        #pragma node Wide broadcasting size(16) grid(1)
        #pragma output Wide -> Batched max(1) ordered
        void Wide(uint cell) {
            if (gl_LocalInvocationIndex == 0) fanout_send(Batched, cell);
            if (gl_LocalInvocationIndex == 15) cells[cell] *= 3;
        }

        #pragma node Batched coalescing size(4) batch(4) record(uint)
        #pragma output Batched -> Last max(4) ordered
        void Batched(uint count) {
            if (gl_LocalInvocationIndex >= count) return;
            fanout_send(Last, fanout_record(gl_LocalInvocationIndex));
            cells[fanout_record(gl_LocalInvocationIndex)] += 11;
        }

        #pragma node Last thread
        void Last(uint cell) { cells[cell] *= 5; }",
    )?;
    let (cells, _) = probe.run(2000, &[Input::records("Chain", &numbers(2000))])?;
    assert_all(&cells, (63 * 3 + 11) * 5);
    Ok(())
}

#[test]
fn a_global_variable_starts_afresh_in_each_launch_and_outlasts_its_sends() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        layout(push_constant) uniform Start { uint unused; };
        struct Pair { uint low, high; };
        uint calls = 1, steps[2] = uint[](10, 20);
        Pair pair = Pair(calls + 2, 300);
        uint scratch;

        uint next() { return calls++ + steps[1]++ + pair.low++; }

        #pragma node Wide broadcasting entry size(2) grid(50)
        #pragma output Wide -> Tree max(2)
        void Wide() {
            scratch = next();
            fanout_send(Tree);
            atomicAdd(cells[0], scratch + next());
        }

        #pragma node Tree thread recursion(2)
        #pragma output Tree -> Tree max(2)
        #pragma output Tree -> Leaf max(1)
        void Tree() {
            scratch = next();
            fanout_send(Tree);
            fanout_send(Leaf);
            fanout_send(Tree);
            atomicAdd(cells[1], scratch + next());
        }

        #pragma node Leaf thread
        void Leaf() {
            scratch = 1000;
            atomicAdd(cells[2], next());
        }",
    )?;
    let (cells, _) = probe.run(3, &[Input::empty("Wide", 3)])?;
    assert_eq!(cells, [300 * (24 + 27), 2100 * (24 + 27), 2100 * 24]);
    Ok(())
}

#[test]
fn a_record_keeps_every_type_that_a_buffer_can_hold() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        struct Inner { bool flag; vec3 position; };
        struct Mixed { int offset; Inner inner[2]; mat3 frame; float tail; };
        Mixed mixed(uint cell) {
            return Mixed(-int(cell), Inner[](Inner(true, vec3(cell, 1, 2)), Inner(false, vec3(3, 4, cell))), mat3(cell), -0.5);
        }

        #pragma node Make thread entry
        #pragma output Make -> Check max(1) ordered
        void Make(uint cell) { fanout_send(Check, mixed(cell)); }

        #pragma node Check thread recursion(1)
        #pragma output Check -> Check max(1)
        void Check(Mixed given) {
            atomicAdd(cells[-given.offset], uint(given == mixed(uint(-given.offset))));
            fanout_send(Check, given);
        }")?;
    assert_all(
        &probe.run(300, &[Input::records("Make", &numbers(300))])?.0,
        2,
    );

    let (_, report) = probe.run(8, &[Input::records("Make", &[7u32])])?;
    let record = &report.offenders[0].record;
    assert!(
        record.starts_with("Mixed { offset: -7, inner: [Inner { flag: "),
        "{record}"
    );
    assert!(
        record
            .ends_with("frame: ((7.0, 0.0, 0.0), (0.0, 7.0, 0.0), (0.0, 0.0, 7.0)), tail: -0.5 }"),
        "{record}"
    );
    Ok(())
}
