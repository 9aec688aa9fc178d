//! Thread nodes that send to themselves.

use fanout::graph::Input;

use crate::common::{compile, counters, default_and_minimum, with_memory};
use crate::support;

#[test]
fn each_launch_knows_its_remaining_levels() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "layout(std430) buffer Slots { uint slots[]; };
        #pragma node Step thread entry recursion(6)
        #pragma output Step -> Step max(2)
        void Step(uint v) {
            atomicAdd(slots[v], fanout_remaining_levels() + 1);
            if (fanout_remaining_levels() > 0) {
                fanout_send(Step, v + 1);
                fanout_send(Step, v + 2);
            }
        }",
    );
    for memory in default_and_minimum() {
        let slots = gpu.buffer::<u32>(15)?;
        let mut graph = with_memory(&gpu, &shader, memory);
        graph.set("slots", &slots)?;
        let report = graph.run(&gpu, &[Input::records("Step", &[1u32, 2])])?;
        assert_eq!(counters(&report, "Step").launches, 254);
        assert_eq!(
            gpu.download(&slots)?,
            [0, 7, 13, 17, 25, 34, 46, 59, 71, 76, 68, 47, 23, 7, 1]
        );
    }
    Ok(())
}

#[test]
fn the_koch_curve_has_all_its_edges_and_its_length() -> fanout::Result<()> {
    let gpu = support::gpu();
    let source = "
        struct Edge { vec2 from, to; };
        layout(std430) buffer Drawn { uint edges; uint wrong_lengths; };

        #pragma node Split thread entry recursion(DEPTH)
        #pragma output Split -> Split max(4)
        #pragma output Split -> Draw max(1) ORDER
        void Split(Edge edge) {
            if (fanout_remaining_levels() == 0) {
                fanout_send(Draw, edge);
                return;
            }
            vec2 third = (edge.to - edge.from) / 3;
            vec2 a = edge.from + third, b = edge.to - third;
            vec2 peak = (a + b) / 2 + vec2(third.y, -third.x) * sqrt(0.75);
            fanout_send(Split, Edge(edge.from, a));
            fanout_send(Split, Edge(a, peak));
            fanout_send(Split, Edge(peak, b));
            fanout_send(Split, Edge(b, edge.to));
        }

        #pragma node Draw thread
        void Draw(Edge edge) {
            atomicAdd(edges, 1);
            if (abs(distance(edge.from, edge.to) * pow(3, DEPTH) - 1) > 0.02) atomicAdd(wrong_lengths, 1);
        }";
    let height = 0.75f32.sqrt();
    let triangle = [
        [0.0, 0.0, 1.0, 0.0],
        [1.0, 0.0, 0.5, height],
        [0.5, height, 0.0, 0.0],
    ];
    // With `ordered`, the recursion has to stop and spill whenever the other queue is full.
    for (order, depth, launches, edges) in
        [("", "8", 262_143, 196_608), ("ordered", "5", 4095, 3072)]
    {
        let shader = compile(&source.replace("ORDER", order).replace("DEPTH", depth));
        for memory in default_and_minimum() {
            let drawn = gpu.buffer::<u32>(2)?;
            let mut graph = with_memory(&gpu, &shader, memory);
            graph.set("Drawn", &drawn)?;
            let report = graph.run(&gpu, &[Input::records("Split", &triangle)])?;
            assert_eq!(
                counters(&report, "Split").launches,
                launches,
                "{order} {memory:?}"
            );
            assert_eq!(counters(&report, "Draw").launches, u64::from(edges));
            assert_eq!(gpu.download(&drawn)?, [edges, 0]);
        }
    }
    Ok(())
}

#[test]
fn a_run_of_more_rounds_than_a_driver_caps_loops_at_loses_nothing() -> fanout::Result<()> {
    let gpu = support::gpu();
    // One invocation would loop 200,000 times if it ran a whole chain.
    let shader = compile(
        "layout(std430) buffer Rounds { uint rounds; };
        #pragma node Link thread entry recursion(19)
        #pragma output Link -> Link max(1)
        void Link(uint count) {
            for (uint round = 0; round < count; ++round) atomicAdd(rounds, 1);
            if (fanout_remaining_levels() > 0) fanout_send(Link, count);
        }",
    );
    let rounds = gpu.buffer::<u32>(1)?;
    let mut graph = with_memory(&gpu, &shader, Default::default());
    graph.set("rounds", &rounds)?;
    graph.run(&gpu, &[Input::records("Link", &[10_000u32; 2])])?;
    assert_eq!(gpu.download(&rounds)?, [400_000]);
    Ok(())
}

#[test]
fn a_loop_that_the_driver_cuts_short_is_an_error_and_never_a_wrong_result() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "layout(std430) buffer Rounds { uint rounds; };
        #pragma node Spin thread entry
        void Spin(uint count) {
            for (uint round = 0; round < count; ++round) atomicAdd(rounds, 1);
        }",
    );
    let rounds = gpu.buffer::<u32>(1)?;
    let mut graph = with_memory(&gpu, &shader, Default::default());
    graph.set("rounds", &rounds)?;
    let result = graph.run(&gpu, &[Input::records("Spin", &[70_000u32])]);
    let was_cut = gpu.download(&rounds)? != [70_000];
    let said_so = matches!(
        result,
        Err(fanout::Error::Graph(
            fanout::graph::GraphError::LoopsCut { .. }
        ))
    );
    assert_eq!((result.is_err(), said_so), (was_cut, was_cut));
    Ok(())
}
