//! How much memory a graph takes, and how that grows.

use fanout::Error;
use fanout::gpu::Capabilities;
use fanout::graph::{Graph, GraphError, GraphOptions, Input, Memory};

use crate::common::{SPREAD_AND_SUM, compile, counters, with_memory};
use crate::support;

/// A full binary tree of wide records, every level of which goes through the queue.
pub fn doubling(depth: u32) -> String {
    format!(
        "struct Wide {{ uvec4 words[4]; }};
        layout(std430) buffer Total {{ uint total; }};
        #pragma node Double thread entry recursion({depth})
        #pragma output Double -> Double max(2) ordered
        void Double(Wide wide) {{
            if (fanout_remaining_levels() == 0) {{
                atomicAdd(total, wide.words[3].w);
                return;
            }}
            fanout_send(Double, wide);
            wide.words[3].w += 1;
            fanout_send(Double, wide);
        }}"
    )
}

#[test]
fn needs_are_known_before_creation_and_a_small_graph_stays_under_4_mib() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(SPREAD_AND_SUM);
    let needs = Graph::memory_needs(gpu.capabilities(), &shader)?;
    assert!(needs.minimum < needs.recommended);
    assert_eq!(
        with_memory(&gpu, &shader, Memory::Minimum).memory(),
        needs.minimum
    );
    assert_eq!(
        with_memory(&gpu, &shader, Memory::Fixed(needs.recommended)).memory(),
        needs.recommended
    );
    let too_little = GraphOptions {
        memory: Memory::Fixed(needs.minimum - 4),
        ..Default::default()
    };
    let error = Graph::with_options(&gpu, &shader, too_little).unwrap_err();
    assert!(
        matches!(error, Error::Graph(GraphError::MemoryOutOfRange { minimum, .. }) if minimum == needs.minimum)
    );

    let mut graph = Graph::new(&gpu, &shader)?;
    graph.set("total", &gpu.buffer::<u32>(1)?)?;
    graph.set("scale", 1u32)?;
    for _ in 0..3 {
        graph.run(&gpu, &[Input::records("Spread", &[1u32; 1000])])?;
    }
    assert!(graph.memory() < 4 << 20, "{}", graph.memory());
    Ok(())
}

#[test]
fn a_graph_whose_minimum_the_device_cannot_bind_is_refused() {
    let shader = compile(
        "struct Large { uint words[64]; };
        #pragma node Deep broadcasting entry size(64) grid(1) recursion(4096)
        #pragma output Deep -> Deep max(256)
        void Deep(Large large) { fanout_send(Deep, large); }",
    );
    let is_refused = |result: fanout::Result<()>| {
        matches!(
            result,
            Err(Error::Graph(GraphError::TooLargeForDevice {
                limit: 134_217_728,
                ..
            }))
        )
    };
    assert!(is_refused(
        Graph::memory_needs(&Capabilities::FLOOR, &shader).map(drop)
    ));
    assert!(is_refused(
        Graph::new(&support::floor_gpu(), &shader).map(drop)
    ));
}

#[test]
fn queues_grow_during_a_run_without_losing_records_and_stop_at_the_budget() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(&doubling(17));
    for budget in [4 << 20, 64 << 20] {
        let total = gpu.buffer::<u32>(1)?;
        let mut graph = with_memory(&gpu, &shader, Memory::UpTo(budget));
        graph.set("total", &total)?;
        let before = graph.memory();
        let report = graph.run(&gpu, &[Input::records("Double", &[[0u32; 16]])])?;
        assert_eq!(
            (
                counters(&report, "Double").launches,
                gpu.download(&total)?[0]
            ),
            ((1 << 18) - 1, 17 << 16)
        );
        assert!(report.waits > 0 && graph.memory() <= budget);
        assert_eq!(graph.memory() > 2 * before, budget > 4 << 20);
    }
    Ok(())
}

#[test]
fn a_job_in_the_hosts_frames_grows_keeps_its_levels_in_order_and_survives_abandoned_moves()
-> fanout::Result<()> {
    let gpu = support::gpu();
    let in_order = "if (atomicMax(deepest, fanout_depth()) > fanout_depth()) atomicAdd(late, 1);\nif (fanout_remaining";
    let source = doubling(17)
        .replace("uint total;", "uint total, deepest, late;")
        .replace("if (fanout_remaining", in_order);
    let total = gpu.buffer::<u32>(3)?;
    let mut graph = Graph::new(&gpu, &compile(&source))?;
    graph.set("Total", &total)?;
    let before = graph.memory();
    gpu.run(|recorder| graph.start_job(recorder, &[Input::records("Double", &[[0u32; 16]])]))?;
    while graph.has_job() {
        let mut abandoned = gpu.record()?;
        graph.resume(&mut abandoned)?;
        gpu.run(|recorder| graph.resume(recorder))?;
        drop(abandoned);
        gpu.run(|recorder| graph.resume(recorder))?;
    }
    assert_eq!(gpu.download(&total)?, [17 << 16, 17, 0]);
    assert!(graph.memory() > 2 * before);
    Ok(())
}

#[test]
fn queues_grow_between_frames_until_the_work_fits() -> fanout::Result<()> {
    let gpu = support::gpu();
    let mut graph = Graph::new(&gpu, &compile(&doubling(16)))?;
    graph.set("total", &gpu.buffer::<u32>(1)?)?;
    let mut frame = || {
        gpu.run(|recorder| {
            graph.record_frame(recorder, &[Input::records("Double", &[[0u32; 16]])])
        })?;
        Ok::<_, Error>(graph.poll()?.expect("the frame is done"))
    };
    let reports = [frame()?, frame()?, frame()?];
    assert!(!reports[0].finished && reports[0].advised_memory > Some(reports[0].memory));
    assert_eq!(
        (
            reports[2].finished,
            counters(&reports[2], "Double").launches
        ),
        (true, (1 << 17) - 1)
    );
    assert_eq!(reports[2].queues[0].peak, 1 << 16);
    Ok(())
}

#[test]
fn the_memory_for_one_submission_is_enough_for_the_worst_case_or_is_none() -> fanout::Result<()> {
    let gpu = support::gpu();
    let inputs = [Input::records("Double", &[[0u32; 16]; 3])];
    let shader = compile(&doubling(14));
    let bytes = Graph::new(&gpu, &shader)?
        .memory_for_one_submission(&inputs)?
        .expect("the tree is small");
    let mut graph = with_memory(&gpu, &shader, Memory::Fixed(bytes));
    graph.set("total", &gpu.buffer::<u32>(1)?)?;
    gpu.run(|recorder| graph.record_frame(recorder, &inputs))?;
    let report = graph.poll()?.expect("the frame is done");
    assert_eq!(
        (
            report.finished,
            report.waits,
            counters(&report, "Double").launches
        ),
        (true, 0, 3 * ((1 << 15) - 1))
    );

    let few_passes = GraphOptions {
        max_passes: 14,
        ..Default::default()
    };
    assert_eq!(
        Graph::with_options(&gpu, &shader, few_passes)?.memory_for_one_submission(&inputs)?,
        None
    );
    assert_eq!(
        Graph::new(&gpu, &compile(&doubling(70)))?.memory_for_one_submission(&inputs)?,
        None
    );
    Ok(())
}
