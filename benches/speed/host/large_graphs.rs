//! What a graph's size costs the CPU: building its GLSL, making its pipelines, and recording it.

use fanout::Graph;

use super::sources::{Chain, Modes};
use super::{repeat, time_once};
use crate::harness::{Bench, FANOUT, Outcome, expect_equal};

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    for (modes, kind) in [(Modes::Threads, "thread"), (Modes::Mixed, "mixed")] {
        for nodes in [10, bench.size(100, 30)] {
            let name = format!("{nodes} {kind} nodes");
            measure(bench, &name, &Chain::new(nodes, modes))?;
        }
    }
    Ok(())
}

/// Each step needs the one before, so the last workload that is asked for decides how many run.
fn measure(bench: &mut Bench<'_>, graph_name: &str, chain: &Chain) -> Outcome {
    const GROUP: &str = "large graph";
    let names = ["build", "load", "record"].map(|step| format!("{graph_name}, {step}"));
    let Some(last_step) = (names.iter()).rposition(|name| bench.workload(GROUP, name).is_some())
    else {
        return Ok(());
    };
    let gpu = bench.gpu();
    let mut report = |step: usize, times: &[_]| {
        if let Some(mut workload) = bench.workload(GROUP, &names[step]) {
            workload.add_times(FANOUT, times.iter().copied());
        }
    };

    // What shaderc and the device set up once is not this graph's doing.
    let first = fanout::compile::source("first.comp", &Chain::new(1, Modes::Threads).glsl())?;
    let text = chain.glsl();
    let (time, shader) = time_once(|| Ok(fanout::compile::source("chain.comp", &text)?))?;
    report(0, &[time]);
    if last_step == 0 {
        return Ok(());
    }

    Graph::new(gpu, &first)?;
    let (time, mut graph) = time_once(|| Ok(Graph::new(gpu, &shader)?))?;
    report(1, &[time]);

    let (sum, inputs) = (gpu.buffer::<u32>(1)?, chain.inputs());
    graph.set("sum", &sum)?;
    // A frame's call also takes in the report of the frame before.
    let times = repeat(5, || {
        let mut rec = gpu.record()?;
        let (time, ()) = time_once(|| {
            graph.record_frame(&mut rec, &inputs)?;
            let finished = graph.poll()?.is_none_or(|report| report.finished);
            expect_equal("end of the frame before", finished, true)?;
            Ok(rec.flush()?)
        })?;
        gpu.wait(&gpu.submit(rec)?)?;
        Ok(time)
    })?;
    report(2, &times);
    chain.check(gpu, &sum, times.len())
}
