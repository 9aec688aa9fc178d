//! Recursion in every launch mode, and cycles through several nodes.

use fanout::graph::{Input, Memory};

use crate::common::counters;
use crate::probe::{Probe, assert_all};
use crate::support;

#[test]
fn group_nodes_recurse_as_thread_nodes_do() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, "
        #pragma node Wide broadcasting entry size(1) grid(2) recursion(6)
        #pragma output Wide -> Wide max(1)
        void Wide(uint slot) {
            if (gl_WorkGroupID.x == 0) atomicAdd(cells[slot], fanout_remaining_levels() + 1);
            if (fanout_remaining_levels() > 0) fanout_send(Wide, slot + 1 + gl_WorkGroupID.x);
        }

        #pragma node Batched coalescing entry size(2, 5) batch(5) record(uint) recursion(6)
        #pragma output Batched -> Batched max(10)
        void Batched(uint count) {
            if (gl_LocalInvocationID.y >= count) return;
            uint slot = fanout_record(gl_LocalInvocationID.y);
            if (gl_LocalInvocationID.x == 0) atomicAdd(cells[slot], fanout_remaining_levels() + 1);
            if (fanout_remaining_levels() > 0) fanout_send(Batched, slot + 1 + gl_LocalInvocationID.x);
        }")?;
    for node in ["Wide", "Batched"] {
        let (cells, report) = probe.run(15, &[Input::records(node, &[1u32, 2])])?;
        assert_eq!(
            cells,
            [0, 7, 13, 17, 25, 34, 46, 59, 71, 76, 68, 47, 23, 7, 1],
            "{node}"
        );
        let counted = counters(&report, node);
        assert_eq!(
            (
                counted.input_records,
                counted.deepest_recursion,
                counted.refused_recursions
            ),
            (254, 6, 0)
        );
    }
    Ok(())
}

/// A cycle through all three modes that laps until it is refused. Each lap marks the cell of its depth.
fn three_modes(recursion: u32) -> String {
    format!("
        #pragma node Head thread entry recursion({recursion})
        #pragma output Head -> Wide max(1)
        void Head(uint lap) {{ fanout_send(Wide, lap); }}

        #pragma node Wide broadcasting size(2) grid(2)
        #pragma output Wide -> Batched max(1)
        void Wide(uint lap) {{ if (gl_GlobalInvocationID.x == 3) fanout_send(Batched, lap); }}

        #pragma node Batched coalescing size(2) batch(2) record(uint)
        #pragma output Batched -> Head max(2)
        #pragma output Batched -> After max(2)
        void Batched(uint count) {{
            if (gl_LocalInvocationIndex >= count) return;
            uint lap = fanout_record(gl_LocalInvocationIndex);
            fanout_send(Head, lap + 1);
            if (lap == fanout_depth() && lap + fanout_remaining_levels() == {recursion}) fanout_send(After, lap);
        }}

        #pragma node After thread
        void After(uint lap) {{ atomicAdd(cells[lap], 1 + fanout_depth() + fanout_remaining_levels()); }}")
}

fn lap_to_the_end(recursion: u32, memory: Memory) -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(&gpu, &three_modes(recursion))?;
    let (cells, report) = probe.run_with(
        memory,
        recursion as usize + 1,
        &[Input::records("Head", &[0u32])],
    )?;
    assert_all(&cells, 1);
    assert_eq!(
        ["Head", "Wide", "Batched"].map(|node| counters(&report, node).deepest_recursion),
        [recursion; 3]
    );
    let batched = counters(&report, "Batched");
    assert_eq!(
        (
            batched.launches,
            batched.refused_recursions,
            batched.refused_outputs
        ),
        (u64::from(recursion) + 1, 1, 0)
    );
    Ok(())
}

#[test]
fn a_cycle_through_every_mode_counts_1024_laps() -> fanout::Result<()> {
    lap_to_the_end(1024, Memory::Minimum)
}

#[test]
#[ignore = "long"]
fn a_cycle_through_every_mode_reaches_the_limit_of_recursion() -> fanout::Result<()> {
    lap_to_the_end(4096, Memory::default())?;
    lap_to_the_end(4096, Memory::Minimum)
}

#[test]
fn a_cycle_of_thread_nodes_reaches_the_limit_of_recursion_in_one_frame() -> fanout::Result<()> {
    let gpu = support::gpu();
    let mut probe = Probe::new(
        &gpu,
        "
        #pragma node Ping thread entry recursion(4096)
        #pragma output Ping -> Pong max(1)
        void Ping() { fanout_send(Pong, fanout_depth()); }

        #pragma node Pong thread
        #pragma output Pong -> Ping max(1)
        void Pong(uint depth) {
            atomicAdd(cells[depth], uint(depth == fanout_depth()));
            fanout_send(Ping);
        }",
    )?;
    let cells = gpu.buffer::<u32>(4097)?;
    probe.graph.set("cells", &cells)?;
    gpu.run(|recorder| {
        probe
            .graph
            .record_frame(recorder, &[Input::empty("Ping", 3)])
    })?;
    let report = probe.graph.poll()?.expect("the frame is done");
    assert!(report.finished);
    assert_all(&gpu.download(&cells)?, 3);
    assert_eq!(counters(&report, "Pong").refused_recursions, 3);
    Ok(())
}

#[test]
fn a_second_cycle_starts_again_at_depth_zero() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Outer thread entry recursion(3)
        #pragma output Outer -> Outer max(2)
        #pragma output Outer -> Inner max(1)
        void Outer() {
            fanout_send(Outer);
            fanout_send(Outer);
            fanout_send(Inner, fanout_depth());
        }

        #pragma node Inner thread recursion(1)
        #pragma output Inner -> Inner max(1)
        void Inner(uint outer_depth) {
            atomicAdd(cells[2 * outer_depth + fanout_depth()], 1);
            fanout_send(Inner, outer_depth);
        }",
    )?;
    let (cells, report) = probe.run(8, &[Input::empty("Outer", 100)])?;
    assert_eq!(cells, [100, 100, 200, 200, 400, 400, 800, 800]);
    let refusals = ["Outer", "Inner"]
        .map(|node| counters(&report, node))
        .map(|node| (node.refused_recursions, node.refused_outputs));
    assert_eq!(refusals, [(800, 0), (1500, 0)]);
    Ok(())
}
