//! Reading a frame's statistics back, and judging them.

use fanout::Kernels;
use fanout::stats::{Layout, Node, Reporter, Snapshot, Stats};

use super::staging::{Resource, Staging};
use super::{repeat, time_once, time_steady};
use crate::harness::{Bench, FANOUT, Outcome, expect_same_items};

const SOURCE: &str = "#version 450
    #include <fanout/stats.glsl>
    #pragma kernel Launch size(1)
    void Launch() { stats_launch(gl_WorkGroupID.x, gl_WorkGroupID.x + 1, 0); }";

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let gpu = bench.gpu();
    for nodes in [10, 100, 1000] {
        let name = format!("statistics of {nodes} nodes");
        let Some(mut workload) = bench.workload("readback", &name) else {
            continue;
        };
        let names = (0..nodes).map(|node| Node::new(format!("Node{node}")));
        let stats = Stats::new(gpu, Layout::new("counted", names, [])?)?;
        let mut kernels = Kernels::new(gpu, &fanout::compile::source("launch.comp", SOURCE)?)?;
        kernels.set(Stats::BINDING, stats.buffer())?;
        let launch = kernels.find("Launch")?;

        let (mut reporter, mut total) = (Reporter::new(), Snapshot::default());
        let mut on_cpu = Vec::new();
        let round_trips = repeat(5, || {
            gpu.run(|rec| kernels.dispatch(&launch).groups(rec, [nodes, 1, 1]))?;
            let (trip, _) = time_once(|| Ok(gpu.run(|rec| stats.read_back(rec))?))?;
            let (reading, ()) = time_once(|| {
                let frame = stats.poll()?.ok_or("no snapshot has arrived")?;
                reporter.report(&frame.snapshot);
                Ok(total.accumulate(&frame.snapshot)?)
            })?;
            on_cpu.push(reading);
            Ok(trip + reading)
        })?;
        let frames = round_trips.len() as u64;
        expect_same_items(
            "input records",
            &Vec::from_iter(total.nodes().map(|(_, counters)| counters.input_records)),
            &Vec::from_iter((1..=u64::from(nodes)).map(|records| records * frames)),
        )?;
        workload.add_times(FANOUT, round_trips);
        workload.add_times("fanout, after the wait", on_cpu);

        let mut staging = Staging::new(gpu, stats.buffer().len())?;
        let (times, words) = time_steady(|| staging.download(Resource::Buffer(stats.buffer())))?;
        expect_same_items("words", &words, &gpu.download(stats.buffer())?)?;
        workload.add_times("plain Vulkan, the words alone", times);
    }
    Ok(())
}
