//! A graph counts its nodes, and its findings follow from the limits in its GLSL.

use fanout::graph::{Input, Offence};
use fanout::stats::{FindingKind, Snapshot};

use crate::common::{compile, counters, default_and_minimum, with_memory};
use crate::support;

const SPAWN_FAN_CHAIN: &str = "
    struct Order { uint fan, chain; };
    #pragma gauge Width capacity(8)

    #pragma node Spawn thread entry
    #pragma output Spawn -> Fan max(1)
    #pragma output Spawn -> Chain max(1)
    void Spawn(Order order) {
        fanout_send(Fan, order.fan);
        fanout_send(Chain, order.chain);
    }

    #pragma node Fan thread warn(4)
    #pragma output Fan -> Leaf max(4)
    void Fan(uint wanted) {
        fanout_report(Width, wanted);
        for (uint left = fanout_ask(Leaf, wanted); left > 0; --left) fanout_send(Leaf);
    }

    #pragma node Leaf thread
    void Leaf() {}

    #pragma node Chain thread recursion(8)
    #pragma output Chain -> Chain max(1)
    void Chain(uint links) {
        if (links > 0) fanout_send(Chain, links - 1);
    }
";

#[test]
fn consecutive_frames_each_get_their_own_counts_and_findings() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(SPAWN_FAN_CHAIN);
    for memory in default_and_minimum() {
        let mut graph = with_memory(&gpu, &shader, memory);
        let mut run = |orders: &[[u32; 2]]| graph.run(&gpu, &[Input::records("Spawn", orders)]);
        let kinds = |findings: &[fanout::stats::Finding]| {
            findings
                .iter()
                .map(|finding| (finding.kind, finding.index))
                .collect::<Vec<_>>()
        };

        let first = run(&[[2, 3]])?;
        assert_eq!(first.findings, []);
        assert_eq!(counters(&first, "Leaf").launches, 2);
        let chain = counters(&first, "Chain");
        assert_eq!(
            (chain.launches, chain.input_records, chain.deepest_recursion),
            (4, 4, 3)
        );
        assert_eq!(counters(&first, "Spawn").peak_requested_outputs, 2);

        let near = run(&[[4, 6]])?;
        assert_eq!(
            kinds(&near.findings),
            [
                (FindingKind::OutputsNearLimit, 1),
                (FindingKind::RecursionNearLimit, 3)
            ]
        );

        let over = run(&[[9, 20]])?;
        let (fan, chain) = (counters(&over, "Fan"), counters(&over, "Chain"));
        assert_eq!(
            (
                fan.output_records,
                fan.refused_outputs,
                fan.peak_requested_outputs
            ),
            (4, 5, 9)
        );
        assert_eq!(
            (
                chain.launches,
                chain.output_records,
                chain.deepest_recursion
            ),
            (9, 8, 8)
        );
        assert_eq!((chain.refused_recursions, chain.refused_outputs), (1, 0));
        assert_eq!(over.statistics.gauge_peak("Width"), Some(9));
        assert_eq!(
            kinds(&over.findings),
            [
                (FindingKind::OutputsRefused, 1),
                (FindingKind::RecursionRefused, 3),
                (FindingKind::GaugeOverCapacity, 0)
            ]
        );
        let offenders: Vec<_> = over
            .offenders
            .iter()
            .map(|offender| {
                (
                    offender.offence,
                    &*offender.node,
                    offender.depth,
                    &*offender.record,
                )
            })
            .collect();
        assert_eq!(
            offenders,
            [
                (Offence::TooManyOutputs, "Fan", 0, "9"),
                (Offence::TooDeep, "Chain", 8, "12")
            ]
        );

        let many = run(&(0..64).map(|i| [i % 4, i % 5]).collect::<Vec<_>>())?;
        assert_eq!((many.findings.len(), many.offenders.len()), (0, 0));
        assert_eq!(
            (
                counters(&many, "Leaf").launches,
                counters(&many, "Chain").launches
            ),
            (96, 190)
        );

        assert_eq!(run(&[[2, 3]])?.statistics, first.statistics);
    }
    Ok(())
}

#[test]
fn refusals_are_counted_past_32_bits() -> fanout::Result<()> {
    let gpu = support::gpu();
    let mut graph = with_memory(&gpu, &compile(SPAWN_FAN_CHAIN), Default::default());
    let report = graph.run(&gpu, &[Input::records("Spawn", &[[u32::MAX, 0]; 300])])?;
    let fan = counters(&report, "Fan");
    assert_eq!(fan.refused_outputs, 300 * (u64::from(u32::MAX) - 4));
    assert_eq!(
        (fan.output_records, fan.peak_requested_outputs),
        (1200, u32::MAX)
    );
    Ok(())
}

#[test]
fn without_statistics_limits_still_hold_and_nothing_is_counted() -> fanout::Result<()> {
    let gpu = support::gpu();
    let shader = compile(&SPAWN_FAN_CHAIN.replace(
        "void Leaf() {}",
        "buffer Leaves { uint leaves; }; void Leaf() { atomicAdd(leaves, 1); }",
    ));
    let options = fanout::graph::GraphOptions {
        statistics: false,
        ..Default::default()
    };
    let mut graph = fanout::graph::Graph::with_options(&gpu, &shader, options)?;
    let leaves = gpu.buffer::<u32>(1)?;
    graph.set("leaves", &leaves)?;
    let report = graph.run(&gpu, &[Input::records("Spawn", &[[9u32, 20]])])?;
    assert_eq!(gpu.download(&leaves)?, [4]);
    assert_eq!(
        report.statistics,
        Snapshot::new(graph.layout().clone(), [Default::default(); 4], [0])?
    );
    Ok(())
}
