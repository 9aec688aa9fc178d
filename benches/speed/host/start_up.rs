//! The time to a first result, on a device that has done nothing yet.
//!
//! The user's shaders are new to the driver each time. The library's own are in the driver's cache,
//! if it has one, from the second time on.

use std::time::Duration;

use fanout::{Graph, Headless, Histogram2d, Kernels};

use super::sources::{Chain, Modes, new_salt};
use super::time_once;
use crate::harness::{Bench, FANOUT, Outcome, PLAIN, expect_equal};
use crate::plain::Plain;

const DEVICES: usize = 3;

type FirstUse = fn(&Headless) -> Outcome<Duration>;

const FIRST_USES: [(&str, &str, FirstUse); 4] = [
    ("first dispatch", FANOUT, first_dispatch),
    ("first dispatch", PLAIN, first_plain_dispatch),
    ("first run of a graph", FANOUT, first_run),
    ("first histogram", FANOUT, first_histogram),
];

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    const GROUP: &str = "start-up";
    const OPENING: &str = "opening a device";
    let mut is_wanted = |name| bench.workload(GROUP, name).is_some();
    if !is_wanted(OPENING) && !FIRST_USES.iter().any(|(name, ..)| is_wanted(name)) {
        return Ok(());
    }
    let (mut openings, mut times) = (Vec::new(), FIRST_USES.map(|_| Vec::new()));
    for _ in 0..DEVICES {
        // The first buffer and frame belong to the device: every use needs them.
        let (time, gpu) = time_once(|| {
            let gpu = Headless::new()?;
            expect_equal("word", gpu.download(&gpu.buffer_from(&[7u32])?)?[0], 7)?;
            Ok(gpu)
        })?;
        openings.push(time);
        for ((.., first_use), times) in FIRST_USES.iter().zip(&mut times) {
            times.push(first_use(&gpu)?);
        }
    }
    let rows = FIRST_USES.map(|(name, contender, _)| (name, contender));
    let rows = std::iter::once(((OPENING, FANOUT), openings)).chain(rows.into_iter().zip(times));
    for ((name, contender), times) in rows {
        if let Some(mut workload) = bench.workload(GROUP, name) {
            workload.add_times(contender, times);
        }
    }
    Ok(())
}

/// Times `dispatch`, which runs the shader's kernel on the buffer.
fn time_dispatch(
    gpu: &Headless,
    dispatch: impl FnOnce(&fanout::Shader, &fanout::Buffer<u32>) -> Outcome,
) -> Outcome<Duration> {
    let salt = new_salt();
    let text = format!(
        "layout(binding = 0) buffer Answer {{ uint answer; }};
        #pragma kernel Store size(1)
        void Store() {{ answer = {salt}u; }}"
    );
    let shader = fanout::compile::source("store.comp", &text)?;
    let answer = gpu.buffer(1)?;
    let (time, ()) = time_once(|| dispatch(&shader, &answer))?;
    expect_equal("answer", gpu.download(&answer)?[0], salt)?;
    Ok(time)
}

fn first_dispatch(gpu: &Headless) -> Outcome<Duration> {
    time_dispatch(gpu, |shader, answer| {
        let kernels = Kernels::new(gpu, shader)?;
        let store = kernels.find("Store")?;
        let dispatch = kernels.dispatch(&store).with("answer", answer);
        Ok(gpu.run(|rec| dispatch.groups(rec, [1, 1, 1]))?)
    })
}

fn first_plain_dispatch(gpu: &Headless) -> Outcome<Duration> {
    time_dispatch(gpu, |shader, answer| {
        let mut plain = Plain::new(gpu, &[answer.bytes()])?;
        let store = plain.pipeline(shader, "Store", &[])?;
        let mut rec = gpu.record()?;
        plain.record(&mut rec, |commands| commands.dispatch(store, [1, 1, 1]))?;
        Ok(gpu.wait(&gpu.submit(rec)?)?)
    })
}

fn first_run(gpu: &Headless) -> Outcome<Duration> {
    let chain = Chain::new(3, Modes::Threads);
    let shader = fanout::compile::source("chain.comp", &chain.glsl())?;
    let sum = gpu.buffer::<u32>(1)?;
    let (time, _graph) = time_once(|| {
        let mut graph = Graph::new(gpu, &shader)?;
        graph.set("sum", &sum)?;
        graph.run(gpu, &chain.inputs())?;
        Ok(graph)
    })?;
    chain.check(gpu, &sum, 1)?;
    Ok(time)
}

fn first_histogram(gpu: &Headless) -> Outcome<Duration> {
    let points = gpu.buffer_from(&[[0.1f32, 0.2], [0.7, 0.7], [5.0, 0.0]])?;
    let (time, counts) = time_once(|| {
        let mut histogram = Histogram2d::new(gpu, [64, 64])?;
        gpu.run(|rec| {
            histogram.clear(rec, [0.0..1.0, 0.0..1.0])?;
            histogram.accumulate(rec, &points)
        })?;
        Ok(histogram.download(gpu)?)
    })?;
    expect_equal("counts", (counts.binned(), counts.outside()), (2, 1))?;
    Ok(time)
}
