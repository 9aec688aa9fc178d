//! A job lasts over many frames, and keeps what it started with.

use fanout::Error;
use fanout::gpu::{Buffer, Headless};
use fanout::graph::{Graph, GraphError, Input, Memory};

use crate::common::{SPREAD_AND_SUM, compile, counters, spread_sum, with_memory};
use crate::support;

const RECORDS: u32 = 2000;

fn starved(gpu: &Headless) -> fanout::Result<(Graph, Buffer<u32>, Vec<u32>)> {
    let total = gpu.buffer::<u32>(1)?;
    let mut graph = with_memory(gpu, &compile(SPREAD_AND_SUM), Memory::Minimum);
    graph.set("total", &total)?;
    graph.set("scale", 1u32)?;
    Ok((graph, total, (0..RECORDS).collect()))
}

#[test]
fn a_job_keeps_its_constants_bindings_and_input_until_it_is_done() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, total, mut records) = starved(&gpu)?;
    gpu.run(|recorder| graph.start_job(recorder, &[Input::records("Spread", &records)]))?;
    let other = gpu.buffer::<u32>(1)?;
    graph.set("total", &other)?;
    graph.set("scale", 5u32)?;
    records.fill(0);

    let first = graph.poll()?.expect("the frame is done");
    assert!(
        !first.finished && first.left_over > 0 && first.findings.is_empty(),
        "{first:?}"
    );
    let mut launches = counters(&first, "Sum").launches;
    while graph.has_job() {
        gpu.run(|recorder| graph.resume(recorder))?;
        launches += graph
            .poll()?
            .map_or(0, |report| counters(&report, "Sum").launches);
    }
    assert_eq!(launches, 8 * u64::from(RECORDS));
    assert_eq!(
        (gpu.download(&total)?, gpu.download(&other)?),
        (vec![spread_sum(RECORDS)], vec![0])
    );
    Ok(())
}

#[test]
fn a_job_survives_abandoned_frames_and_surplus_resumes() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, total, records) = starved(&gpu)?;
    graph.start_job(&mut gpu.record()?, &[Input::records("Spread", &records)])?;
    while graph.has_job() {
        graph.resume(&mut gpu.record()?)?;
        gpu.run(|recorder| (0..3).try_for_each(|_| graph.resume(recorder)))?;
    }
    assert_eq!(gpu.download(&total)?, [spread_sum(RECORDS)]);
    Ok(())
}

#[test]
fn a_new_run_is_refused_during_a_job_and_starts_empty_after_it_is_cancelled() -> fanout::Result<()>
{
    let gpu = support::gpu();
    let (mut graph, _, records) = starved(&gpu)?;
    let few = [Input::records("Spread", &records[..3])];
    gpu.run(|recorder| graph.start_job(recorder, &[Input::records("Spread", &records)]))?;
    assert!(matches!(
        graph.run(&gpu, &few),
        Err(Error::Graph(GraphError::JobInProgress { .. }))
    ));
    assert!(graph.has_job());

    graph.cancel_job();
    let total = gpu.buffer::<u32>(1)?;
    graph.set("total", &total)?;
    graph.record_frame(&mut gpu.record()?, &few)?;
    assert_eq!(counters(&graph.run(&gpu, &few)?, "Sum").launches, 24);
    assert_eq!(gpu.download(&total)?, [spread_sum(3)]);
    Ok(())
}

#[test]
fn waiting_for_room_is_counted_and_is_no_finding() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, total, records) = starved(&gpu)?;
    let report = graph.run(&gpu, &[Input::records("Spread", &records)])?;
    assert!(
        report.waits > 0 && report.advised_memory > Some(report.memory),
        "{report:?}"
    );
    assert_eq!(
        (report.finished, report.left_over, report.findings.len()),
        (true, 0, 0)
    );
    assert_eq!(gpu.download(&total)?, [spread_sum(RECORDS)]);
    Ok(())
}
