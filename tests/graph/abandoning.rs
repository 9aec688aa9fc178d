//! Work that is given up: finished frames that a host throws away, and a run that fails.

use std::time::Duration;

use fanout::gpu::GpuError;
use fanout::{Error, Graph, Input, Recorder};

use crate::common::{SPREAD_AND_SUM, compile, spread_sum};
use crate::memory::doubling;
use crate::support::{self, host::TestHost};

/// Records and finishes `frame` and the next, then abandons both.
fn abandon_two(
    host: &TestHost,
    frame: u64,
    mut record: impl FnMut(&mut Recorder) -> fanout::Result<()>,
) -> fanout::Result<()> {
    let (first, ()) = host.record(frame, &mut record)?;
    let (second, ()) = host.record(frame + 1, &mut record)?;
    host.abandon(frame + 1, second)?;
    host.abandon(frame, first)
}

#[test]
fn a_graph_whose_first_two_frames_are_abandoned_runs_in_the_third() -> fanout::Result<()> {
    let host = TestHost::new();
    let total = host.gpu.buffer::<u32>(1)?;
    let mut graph = Graph::new(&host.gpu, &compile(SPREAD_AND_SUM))?;
    graph.set("total", &total)?;
    graph.set("scale", 1)?;
    let inputs = [Input::records("Spread", &[0u32, 1, 2])];
    abandon_two(&host, 1, |recorder| graph.record_frame(recorder, &inputs))?;
    let pending = host.run(3, |recorder| {
        graph.record_frame(recorder, &inputs)?;
        recorder.read(&total)
    })?;
    assert_eq!(pending.get()?, [spread_sum(3)]);
    Ok(())
}

#[test]
fn a_job_that_grows_in_abandoned_frames_runs_each_record_once() -> fanout::Result<()> {
    let host = TestHost::new();
    let count = "atomicAdd(launches, 1);\nif (fanout_remaining";
    let source = doubling(16)
        .replace("uint total;", "uint total, launches;")
        .replace("if (fanout_remaining", count);
    let total = host.gpu.buffer::<u32>(2)?;
    let mut graph = Graph::new(&host.gpu, &compile(&source))?;
    graph.set("Total", &total)?;
    let before = graph.memory();
    let inputs = [Input::records("Double", &[[0u32; 16]])];
    host.run(1, |recorder| graph.start_job(recorder, &inputs))?;
    for frame in (2..100).step_by(3) {
        abandon_two(&host, frame, |recorder| graph.resume(recorder))?;
        host.run(frame + 2, |recorder| graph.resume(recorder))?;
    }
    assert!(!graph.has_job() && graph.memory() > before);
    let pending = host.run(200, |recorder| recorder.read(&total))?;
    assert_eq!(pending.get()?, [16 << 15, (1 << 17) - 1]);
    Ok(())
}

#[test]
fn a_run_that_times_out_leaves_no_job_behind() -> fanout::Result<()> {
    let gpu = support::gpu_with(|builder| builder.timeout(Duration::ZERO));
    let mut graph = Graph::new(&gpu, &compile(&doubling(14)))?;
    graph.set("total", &gpu.buffer::<u32>(1)?)?;
    // A fast device may be done before the wait begins.
    let _ = graph.run(&gpu, &[Input::records("Double", &[[0u32; 16]])]);
    let has_job = graph.has_job();
    while gpu
        .wait_idle()
        .is_err_and(|error| matches!(error, Error::Gpu(GpuError::Timeout { .. })))
    {
        std::thread::yield_now();
    }
    assert!(!has_job);
    Ok(())
}
