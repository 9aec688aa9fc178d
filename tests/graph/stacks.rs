//! Recursion that outgrows a workgroup's shared memory, or is spread over several passes.

use fanout::gpu::Capabilities;
use fanout::graph::{Graph, GraphOptions, Input, Memory, Timing};

use crate::common::{compile, counters};
use crate::probe::{Probe, assert_all};
use crate::support;

/// Cuts the cells `first..end` in four until one is left, and marks it. With no loop, it recurses on
/// chip on every driver.
const QUARTERING: &str = "
    void send_if_any(uint first, uint end) {
        if (first < end) fanout_send(Cut, uvec2(first, end));
    }

    #pragma node Cut thread entry recursion(12)
    #pragma output Cut -> Cut max(4)
    void Cut(uvec2 range) {
        if (range.y - range.x == 1) {
            MARK(range.x);
            return;
        }
        uvec3 cuts = range.x + (range.y - range.x) * uvec3(1, 2, 3) / 4;
        send_if_any(range.x, cuts.x);
        send_if_any(cuts.x, cuts.y);
        send_if_any(cuts.y, cuts.z);
        send_if_any(cuts.z, range.y);
    }";

const MARK_IN_PLACE: &str = "#define MARK(cell) atomicAdd(cells[cell], 1)";

const MARK_THROUGH_A_QUEUE: &str = "
    #define MARK(cell) fanout_send(Mark, cell)
    #pragma output Cut -> Mark max(1) ordered
    #pragma node Mark thread
    void Mark(uint cell) { atomicAdd(cells[cell], 1); }";

/// Ranges of these lengths, end to end.
fn ranges(lengths: impl IntoIterator<Item = u32>) -> Vec<[u32; 2]> {
    let mut end = 0;
    let range = |length| {
        end += length;
        [end - length, end]
    };
    lengths.into_iter().map(range).collect()
}

#[test]
fn every_leaf_runs_once_however_the_work_lies_among_the_roots() -> fanout::Result<()> {
    let gpu = support::gpu();
    let one_full_tree = ranges([1 << 16]);
    // Counts that are no multiple of a step or a workgroup.
    let many_small = ranges((0..1237).map(|root| 1 + root % 23));
    let one_large_among_many = ranges((0..3001).map(|root| if root == 2900 { 50_000 } else { 2 }));
    for mark in [MARK_IN_PLACE, MARK_THROUGH_A_QUEUE] {
        let probe = Probe::new(&gpu, &format!("{mark}\n{QUARTERING}"))?;
        for roots in [&one_full_tree, &many_small, &one_large_among_many] {
            let cells = roots[roots.len() - 1][1] as usize;
            assert_all(&probe.run(cells, &[Input::records("Cut", roots)])?.0, 1);
        }
    }
    Ok(())
}

#[test]
fn a_deep_stack_keeps_what_a_crowded_queue_cannot_take() -> fanout::Result<()> {
    let gpu = support::gpu();
    let probe = Probe::new(
        &gpu,
        "
        void send_quarter(uvec2 range, uint quarter) {
            uvec2 cuts = range.x + (range.y - range.x) / 4 * uvec2(quarter, quarter + 1);
            fanout_send(Cut, (fanout_member() + 1) % 3, cuts);
        }

        #pragma node Cut[3] thread entry recursion(12)
        #pragma output Cut -> Cut max(4)
        void Cut(uvec2 range) {
            if (range.y - range.x == 1) {
                atomicAdd(cells[range.x], uint(fanout_member() == fanout_depth() % 3));
                return;
            }
            send_quarter(range, 0);
            send_quarter(range, 1);
            send_quarter(range, 2);
            send_quarter(range, 3);
        }",
    )?;
    let run = |roots: &[[u32; 2]]| {
        let cells = roots[roots.len() - 1][1] as usize;
        probe.run_with(Memory::Minimum, cells, &[Input::records("Cut", roots)])
    };
    let capacity = run(&[[0, 1]])?.1.queues[0].capacity as u32;
    // The one large root outlasts all others, so its workgroup tries to spread it over the free places.
    for free in [0, capacity / 16, capacity / 2, capacity / 8 * 7] {
        let roots = ranges((0..capacity - free).map(|root| if root == 0 { 1 << 18 } else { 1 }));
        assert_all(&run(&roots)?.0, 1);
    }
    Ok(())
}

#[test]
fn frames_drop_the_passes_that_a_recursion_has_no_use_for_and_still_finish() -> fanout::Result<()> {
    let gpu = support::gpu();
    let buffer = "layout(std430) buffer Cells { uint cells[]; };";
    let shader = compile(&format!("{buffer}\n{MARK_IN_PLACE}\n{QUARTERING}"));
    let options = GraphOptions {
        timing: Timing::Passes,
        ..GraphOptions::default()
    };
    let mut graph = Graph::with_options(&gpu, &shader, options)?;
    let mut passes_of_frame = |leaves: u32| -> fanout::Result<usize> {
        let cells = gpu.buffer::<u32>(leaves as usize)?;
        graph.set("cells", &cells)?;
        gpu.run(|recorder| graph.record_frame(recorder, &[Input::records("Cut", &[[0, leaves]])]))?;
        let report = graph.poll()?.expect("the frame is done");
        assert_all(&gpu.download(&cells)?, 1);
        assert_eq!(
            counters(&report, "Cut").launches,
            u64::from(4 * leaves - 1) / 3
        );
        Ok(report
            .times
            .iter()
            .filter(|time| time.name == "Cut")
            .count())
    };

    let (unknown, small) = (passes_of_frame(16)?, passes_of_frame(16)?);
    let surprised = passes_of_frame(1 << 16)?;
    // Where loops are capped, the passes follow from the declared depth alone.
    if gpu.capabilities().timestamps && !gpu.capabilities().loops_are_capped {
        assert!(small < unknown, "{small} passes after {unknown}");
        assert_eq!(surprised, small);
    }
    Ok(())
}

#[test]
fn a_ring_of_records_that_are_aligned_to_32_bytes_fits_shared_memory() -> fanout::Result<()> {
    let gpu = support::gpu();
    if !gpu.capabilities().features.float64 {
        return Ok(());
    }
    let probe = Probe::new(
        &gpu,
        "
        #pragma node Halve thread entry recursion(3)
        #pragma output Halve -> Halve max(8)
        void Halve(dvec4 box) {
            atomicAdd(cells[0], uint(box.w));
            if (fanout_remaining_levels() == 0) return;
            for (uint child = 0; child < 8; ++child) fanout_send(Halve, box / 2);
        }",
    )?;
    let (cells, _) = probe.run(1, &[Input::records("Halve", &[[8f64; 4]])])?;
    assert_eq!(cells, [8 + 8 * 4 + 64 * 2 + 512]);
    Ok(())
}

#[test]
fn a_chain_wants_no_more_memory_where_there_is_more_shared_memory() -> fanout::Result<()> {
    let shader = compile(
        "
        #pragma node Walk thread entry recursion(100)
        #pragma output Walk -> Walk max(1)
        #pragma output Walk -> Arrive max(1) ordered
        void Walk(uint left) {
            if (left == 0) fanout_send(Arrive); else fanout_send(Walk, left - 1);
        }

        #pragma node Arrive thread
        void Arrive() {}",
    );
    let recommended = |shared_bytes| {
        let mut capabilities = Capabilities::FLOOR;
        capabilities.compute_units = 100;
        capabilities.limits.shared_bytes = shared_bytes;
        Graph::memory_needs(&capabilities, &shader).map(|needs| needs.recommended)
    };
    assert_eq!(recommended(64 << 10)?, recommended(16 << 10)?);
    Ok(())
}
