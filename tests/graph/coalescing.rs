//! Coalescing nodes: batches, and budgets that a whole group shares.

use fanout::graph::{Input, Memory};

use crate::common::counters;
use crate::probe::{Probe, assert_all, numbers};
use crate::support;

#[test]
fn each_record_is_in_one_batch_of_an_allowed_size() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Three coalescing entry size(4) batch(3) record(uint)
        void Three(uint count) {
            if (gl_LocalInvocationIndex == 0) atomicAdd(cells[8 + count], 1);
            if (gl_LocalInvocationIndex >= count) return;
            atomicAdd(cells[fanout_record(gl_LocalInvocationIndex)], 1);
        }

        #pragma node Most coalescing entry size(32) batch(1024) record(uint)
        void Most(uint count) {
            for (uint index = gl_LocalInvocationIndex; index < count; index += 32) {
                atomicAdd(cells[fanout_record(index)], uint(count <= 1024));
            }
        }

        #pragma node Empty coalescing entry size(1) batch(64)
        void Empty(uint count) { atomicAdd(cells[0], count <= 64 ? count : 0); }",
    )?;
    let (cells, report) = probe.run(20, &[Input::records("Three", &numbers(8))])?;
    let (seen, batches_by_size) = cells.split_at(8);
    assert_all(seen, 1);
    assert_eq!(
        batches_by_size[1] + 2 * batches_by_size[2] + 3 * batches_by_size[3],
        8
    );
    assert_eq!(
        batches_by_size[1..=3].iter().sum::<u32>(),
        batches_by_size.iter().sum::<u32>()
    );
    let three = counters(&report, "Three");
    assert_eq!(
        (three.input_records, three.launches),
        (8, u64::from(batches_by_size.iter().sum::<u32>()))
    );

    assert_all(
        &probe
            .run(5000, &[Input::records("Most", &numbers(5000))])?
            .0,
        1,
    );
    let (_, ample) = probe.run_with(
        Memory::default(),
        5000,
        &[Input::records("Most", &numbers(5000))],
    )?;
    assert_eq!(
        counters(&ample, "Most").launches,
        5,
        "batches are full when they can be"
    );
    assert_eq!(probe.run(1, &[Input::empty("Empty", 1000)])?.0, [1000]);
    Ok(())
}

#[test]
fn a_batch_that_asks_for_too_much_loses_only_the_excess() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        // Cell n counts the batches of n records.
        #pragma node Greedy coalescing entry size(8) batch(8) record(uint)
        #pragma output Greedy -> Sink max(5)
        void Greedy(uint count) {
            if (gl_LocalInvocationIndex == 0) atomicAdd(cells[count], 1);
            if (gl_LocalInvocationIndex < count && !fanout_send(Sink)) atomicAdd(cells[9], 1);
        }

        #pragma node Sink thread
        void Sink() { atomicAdd(cells[0], 1); }",
    )?;
    for memory in [Memory::default(), Memory::Minimum] {
        let (cells, report) =
            probe.run_with(memory, 10, &[Input::records("Greedy", &numbers(806))])?;
        let excess = cells[6] + 2 * cells[7] + 3 * cells[8];
        assert!(excess > 0);
        assert_eq!((cells[0], cells[9]), (806 - excess, excess));
        let greedy = counters(&report, "Greedy");
        assert_eq!(
            (greedy.output_records, greedy.refused_outputs),
            ((806 - excess).into(), excess.into())
        );
        assert_eq!(greedy.peak_requested_outputs, 8);
    }
    Ok(())
}

#[test]
fn a_group_compacts_in_shared_memory_and_asks_once() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        shared uint kept[32], kept_count;

        #pragma node Filter coalescing entry size(32) batch(32) record(uint)
        #pragma output Filter -> Mark max(32) ordered
        void Filter(uint count) {
            uint lane = gl_LocalInvocationIndex;
            if (lane == 0) kept_count = 0;
            barrier();
            if (lane < count && fanout_record(lane) % 3 == 0) kept[atomicAdd(kept_count, 1)] = fanout_record(lane);
            barrier();
            if (31 - lane < fanout_ask_group(Mark, kept_count)) fanout_send(Mark, kept[31 - lane] / 3);
        }

        #pragma node Mark thread
        void Mark(uint cell) { atomicAdd(cells[cell], 1); }")?;
    let (cells, report) = probe.run(3000, &[Input::records("Filter", &numbers(9000))])?;
    assert_all(&cells, 1);
    assert_eq!(report.findings, []);
    Ok(())
}
