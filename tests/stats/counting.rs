use fanout::Error;
use fanout::stats::FindingKind::*;
use fanout::stats::{Gauge, Layout, Node, NodeCounters, Stats, StatsError};

use crate::cases::{self, breaching_frame, calm_frame, kinds};
use crate::counter::Counter;
use crate::support;

#[test]
fn consecutive_frames_each_give_their_own_counts_and_findings() {
    for gpu in [support::gpu(), support::floor_gpu()] {
        let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
        let walk = |inputs: &[[u32; 2]]| counter.frame(&gpu, "Walk", inputs).unwrap();

        assert_eq!(walk(&[[2, 3]]), calm_frame());
        assert_eq!(
            kinds(&walk(&[[4, 6]])),
            [OutputsNearLimit, RecursionNearLimit]
        );
        assert_eq!(walk(&[[9, 20]]), breaching_frame());

        let many = walk(&Vec::from_iter((0..64).map(|i| [i % 4, i % 5])));
        assert_eq!(kinds(&many), []);
        assert_eq!(many.node("Leaf").unwrap().launches, 96);
        assert_eq!(many.node("Chain").unwrap().launches, 190);

        assert_eq!(walk(&[[2, 3]]), calm_frame());
    }
}

#[test]
fn counts_carry_past_32_bits_within_a_frame() {
    let gpu = support::gpu();
    let layout = Layout::new("wide", [Node::new("A").max_outputs(1 << 31)], []).unwrap();
    let counter = Counter::new(&gpu, Stats::new(&gpu, layout));

    let amounts = Vec::from_iter((0..20_000u32).map(|i| i.wrapping_mul(2_654_435_761)));
    let inputs = Vec::from_iter(amounts.iter().map(|&amount| [0, amount]));
    let sum = |part: fn(u32) -> u32| amounts.iter().map(|&amount| u64::from(part(amount))).sum();
    let expected = NodeCounters {
        launches: 20_000,
        input_records: sum(|amount| amount),
        output_records: sum(|amount| amount.min(1 << 31)),
        refused_outputs: sum(|amount| amount.saturating_sub(1 << 31)),
        peak_requested_outputs: *amounts.iter().max().unwrap(),
        ..NodeCounters::default()
    };
    assert_eq!(
        counter.frame(&gpu, "Count", &inputs).unwrap().node("A"),
        Some(&expected)
    );

    for (last, total) in [(0, (1 << 32) - 1), (1, 1 << 32)] {
        let snapshot = counter
            .frame(&gpu, "Count", &[[0, u32::MAX], [0, last]])
            .unwrap();
        assert_eq!(snapshot.node("A").unwrap().input_records, total);
    }
}

#[test]
fn a_count_that_is_full_stops_instead_of_wrapping() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    // The header's two words and the launches' two come before the first node's input records.
    let input_records = counter.stats.buffer().slice(4..6).unwrap();
    gpu.upload(&input_records, &[u32::MAX, (1 << 31) - 1])
        .unwrap();
    gpu.run(|rec| counter.record(rec, "Count", &[[0, u32::MAX]; 100]))
        .unwrap();
    assert_eq!(gpu.download(&input_records).unwrap()[1], 1 << 31);

    let snapshot = counter.frame(&gpu, "Count", &[[0, 1]]).unwrap();
    assert_eq!(snapshot.node("Spawn").unwrap().input_records, u64::MAX);
}

#[test]
fn thousands_of_nodes_and_gauges_keep_their_counts_apart() {
    let gpu = support::floor_gpu();
    let nodes = (0..5000).map(|i| Node::new(format!("n{i}")).max_outputs(i));
    let gauges = (0..3001).map(|i| Gauge::new(format!("g{i}"), 0));
    let counter = Counter::new(
        &gpu,
        Stats::new(&gpu, Layout::new("big", nodes, gauges).unwrap()),
    );
    let inputs = |count| Vec::from_iter((0..count).map(|i| [i, 2 * i + 1]));

    gpu.run(|rec| counter.record(rec, "Count", &inputs(5000)))
        .unwrap();
    let snapshot = counter.frame(&gpu, "Report", &inputs(3001)).unwrap();
    let sent = snapshot
        .nodes()
        .map(|(_, node)| (node.output_records, node.refused_outputs));
    assert!(sent.eq((0..5000).map(|i| (i, i + 1))));
    assert!(
        snapshot
            .gauges()
            .map(|(_, peak)| peak)
            .eq((0..3001).map(|i| 2 * i + 1))
    );

    let after = counter.frame(&gpu, "Report", &[[0, 0]]).unwrap();
    assert!(
        after
            .nodes()
            .all(|(_, node)| *node == NodeCounters::default())
    );
    assert!(after.gauges().all(|(_, peak)| peak == 0));
}

#[test]
fn an_index_past_the_layout_is_reported_and_spoils_no_count() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    for (kernel, index, named) in [
        ("Count", 4, "node 4,"),
        ("Report", 1, "gauge 1,"),
        ("Count", 1 << 30, "node 1073741824,"),
    ] {
        gpu.run(|rec| counter.record(rec, "Walk", &[[2, 3]]))
            .unwrap();
        let error = counter.frame(&gpu, kernel, &[[index, 77]]).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
        let Error::Stats(StatsError::UnknownIndex { counted, .. }) = error else {
            panic!("{error}");
        };
        assert_eq!(*counted, calm_frame());
    }
    assert!(counter.frame(&gpu, "Report", &[[u32::MAX, 1]]).is_err());
    assert_eq!(
        counter.frame(&gpu, "Walk", &[[9, 20]]).unwrap(),
        breaching_frame()
    );
}

#[test]
fn an_empty_layout_reads_back_an_empty_snapshot() {
    let gpu = support::gpu();
    let stats = Stats::new(&gpu, Layout::default()).unwrap();
    let slot = gpu.run(|rec| stats.read_back(rec)).unwrap().unwrap();
    assert!(stats.read(slot).unwrap().is_empty());
}

#[test]
fn a_layout_that_the_device_cannot_bind_is_refused() {
    let gpu = support::gpu_with(|builder| builder.lower(|caps| caps.limits.storage_range = 128));
    let error = Stats::new(&gpu, cases::layout()).unwrap_err();
    assert!(matches!(
        error,
        Error::Stats(StatsError::TooLarge { limit: 128, .. })
    ));
}
