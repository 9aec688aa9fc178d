//! A frame's work starts empty, and says what it left.

use fanout::gpu::{Buffer, Headless};
use fanout::graph::{Graph, GraphOptions, Input, Memory, Report, Timing};
use fanout::stats::FindingKind;

use crate::common::{SPREAD_AND_SUM, compile, counters, spread_sum, with_memory};
use crate::memory::doubling;
use crate::support;

fn summing(gpu: &Headless, options: GraphOptions) -> fanout::Result<(Graph, Buffer<u32>)> {
    let total = gpu.buffer::<u32>(1)?;
    let mut graph = Graph::with_options(gpu, &compile(SPREAD_AND_SUM), options)?;
    graph.set("total", &total)?;
    graph.set("scale", 1u32)?;
    Ok((graph, total))
}

fn record(
    graph: &mut Graph,
    recorder: &mut fanout::gpu::Recorder,
    count: u32,
) -> fanout::Result<()> {
    graph.record_frame(
        recorder,
        &[Input::records("Spread", &Vec::from_iter(0..count))],
    )
}

fn frame(gpu: &Headless, graph: &mut Graph, count: u32) -> fanout::Result<Report> {
    gpu.run(|recorder| record(graph, recorder, count))?;
    Ok(graph.poll()?.expect("the frame is done"))
}

#[test]
fn what_is_left_is_counted_flagged_and_a_finding_and_the_next_frame_starts_empty()
-> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, total) = summing(
        &gpu,
        GraphOptions {
            memory: Memory::Minimum,
            max_passes: 2,
            ..Default::default()
        },
    )?;
    let report = frame(&gpu, &mut graph, 5000)?;
    assert!(!report.finished);
    assert_eq!(
        counters(&report, "Spread").launches + report.left_over,
        5000
    );
    assert_eq!(
        counters(&report, "Sum").launches,
        8 * counters(&report, "Spread").launches
    );
    assert_eq!(
        report
            .findings
            .iter()
            .map(|finding| (finding.kind, finding.index))
            .collect::<Vec<_>>(),
        [(FindingKind::WorkLeftOver, 0)]
    );
    assert_eq!(
        (report.passes, gpu.download(graph.left_over_flag())?),
        (2, vec![1])
    );

    gpu.upload(&total, &[0])?;
    let report = frame(&gpu, &mut graph, 3)?;
    assert_eq!(
        (report.finished, report.left_over, report.findings.len()),
        (true, 0, 0)
    );
    assert_eq!(
        (gpu.download(&total)?, gpu.download(graph.left_over_flag())?),
        (vec![spread_sum(3)], vec![0])
    );
    Ok(())
}

#[test]
fn by_default_a_large_first_frame_finishes_and_steady_frames_make_nothing() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, total) = summing(&gpu, GraphOptions::default())?;
    assert!(frame(&gpu, &mut graph, 100_000)?.finished);
    assert_eq!(gpu.download(&total)?, [spread_sum(100_000)]);
    for _ in 0..10 {
        frame(&gpu, &mut graph, 100_000)?;
    }
    let created = gpu.usage().created;
    for _ in 0..10 {
        assert!(frame(&gpu, &mut graph, 100_000)?.finished);
    }
    assert_eq!(gpu.usage().created, created);
    Ok(())
}

#[test]
fn each_frame_in_flight_gets_its_own_report_and_a_full_ring_loses_no_count() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, _) = summing(
        &gpu,
        GraphOptions {
            reports_in_flight: 2,
            ..Default::default()
        },
    )?;
    assert_eq!(graph.poll()?, None);
    record(&mut graph, &mut gpu.record()?, 1000)?;
    let mut recorder = gpu.record()?;
    let number = recorder.frame();
    (1..=3).try_for_each(|count| record(&mut graph, &mut recorder, count))?;
    assert_eq!(graph.poll()?, None);
    gpu.wait(&gpu.submit(recorder)?)?;

    let mut launches = || {
        Ok::<_, fanout::Error>(
            graph
                .poll()?
                .map(|report| (report.frame, counters(&report, "Spread").launches)),
        )
    };
    assert_eq!(
        [launches()?, launches()?, launches()?],
        [Some((number, 1)), Some((number, 2)), None]
    );
    assert_eq!(graph.skipped_reports(), 1);
    assert_eq!(
        counters(&frame(&gpu, &mut graph, 10)?, "Spread").launches,
        3 + 10
    );
    Ok(())
}

#[test]
fn a_frame_with_another_entry_gets_that_entrys_passes() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "#pragma node Left thread entry
        void Left() {}
        #pragma node Right thread entry
        void Right() {}",
    );
    let mut graph = Graph::new(&gpu, &shader)?;
    for entry in ["Left", "Right", "Left"] {
        gpu.run(|recorder| graph.record_frame(recorder, &[Input::empty(entry, 3)]))?;
        let report = graph.poll()?.expect("the frame is done");
        assert_eq!(
            (report.finished, counters(&report, entry).launches),
            (true, 3)
        );
    }
    Ok(())
}

#[test]
fn the_same_frame_gets_more_passes_while_it_leaves_work_and_cannot_grow() -> fanout::Result<()> {
    let gpu = support::gpu();
    // The minimum grows in step with the depth, and the last level doubles.
    let mut graph = with_memory(&gpu, &compile(&doubling(20)), Memory::Minimum);
    graph.set("total", &gpu.buffer::<u32>(1)?)?;
    let mut next_frame = || {
        let inputs = [Input::records("Double", &[[0u32; 16]])];
        gpu.run(|recorder| graph.record_frame(recorder, &inputs))?;
        Ok::<_, fanout::Error>(graph.poll()?.expect("the frame is done"))
    };
    let (first, second) = (next_frame()?, next_frame()?);
    assert!(!first.finished);
    assert_eq!(second.passes, 2 * first.passes);
    Ok(())
}

#[test]
fn reports_that_are_never_asked_for_add_up() -> fanout::Result<()> {
    let gpu = support::gpu();
    let (mut graph, _) = summing(&gpu, GraphOptions::default())?;
    (0..100).try_for_each(|_| gpu.run(|recorder| record(&mut graph, recorder, 1)))?;
    let reports: Vec<_> =
        std::iter::from_fn(|| graph.poll().transpose()).collect::<Result<_, _>>()?;
    assert!(reports.len() < 100);
    assert_eq!(
        reports
            .iter()
            .map(|report| counters(report, "Sum").launches)
            .sum::<u64>(),
        800
    );
    Ok(())
}

#[test]
fn a_barrier_lies_between_each_two_stages_and_independent_nodes_share_a_pass() -> fanout::Result<()>
{
    use fanout::gpu::Planned;
    let gpu = support::gpu();
    let mut graph = Graph::new(
        &gpu,
        &compile(
            "#pragma node Top thread entry
            #pragma output Top -> Left, Right max(2) ordered
            void Top() { fanout_send(Left); fanout_send(Right); }
            #pragma node Left thread
            void Left() {}
            #pragma node Right thread
            void Right() {}",
        ),
    )?;
    graph.run(&gpu, &[Input::empty("Top", 1)])?;
    let mut recorder = gpu.record()?;
    graph.record_frame(&mut recorder, &[Input::empty("Top", 1000)])?;
    let planned = recorder.planned();
    let stages = planned.split(|command| *command == Planned::Barrier);
    let dispatches: Vec<_> = stages
        .map(|stage| {
            stage
                .iter()
                .filter(|command| matches!(command, Planned::Dispatch(_)))
                .count()
        })
        .filter(|&count| count > 0)
        .collect();
    // The input, Top, Left with Right, and the settling. With capped loops, each pass is prepared first.
    let expected: &[usize] = if gpu.capabilities().loops_are_capped {
        &[1, 1, 1, 2, 2, 1]
    } else {
        &[1, 1, 2, 1]
    };
    assert_eq!(dispatches, expected);
    Ok(())
}

#[test]
fn passes_name_the_nodes_that_share_them_and_profiling_runs_them_apart() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(
        "#pragma node First thread entry
        #pragma output First -> Second max(1)
        void First() { fanout_send(Second); }
        #pragma node Second thread
        void Second() {}",
    );
    let cases: [(_, &[_]); 3] = [
        (Timing::Off, &[]),
        (Timing::Passes, &["input", "First + Second", "settling"]),
        (Timing::Nodes, &["input", "First", "Second", "settling"]),
    ];
    for (timing, names) in cases {
        let mut graph = Graph::with_options(
            &gpu,
            &shader,
            GraphOptions {
                timing,
                ..Default::default()
            },
        )?;
        let report = graph.run(&gpu, &[Input::empty("First", 1000)])?;
        let names = if gpu.capabilities().timestamps {
            names
        } else {
            &[]
        };
        assert_eq!(
            report
                .times
                .iter()
                .map(|time| &time.name)
                .collect::<Vec<_>>(),
            names
        );
        assert!(report.times.is_sorted_by_key(|time| time.start));
        assert_eq!(
            report.times.iter().any(|time| !time.duration.is_zero()),
            !names.is_empty()
        );
        assert_eq!(counters(&report, "Second").launches, 1000);
    }
    Ok(())
}
