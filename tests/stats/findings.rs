use fanout::stats::FindingKind::*;
use fanout::stats::{Gauge, Layout, Node, NodeCounters, Snapshot};

use crate::cases::{breaching_frame, calm_frame, kinds, one_gauge, one_node};

const MAX: u32 = u32::MAX;

#[test]
fn outputs_warn_from_the_warn_level_and_a_refusal_hides_the_warning() {
    for (warn, peak, refused, expected) in [
        (4, 3, 0, None),
        (4, 4, 0, Some(OutputsNearLimit)),
        (0, 0, 0, None),
        (0, 4, 0, None),
        (4, 9, 5, Some(OutputsRefused)),
        (0, 1, 1 << 32, Some(OutputsRefused)),
    ] {
        let counters = NodeCounters {
            peak_requested_outputs: peak,
            refused_outputs: refused,
            ..NodeCounters::default()
        };
        let snapshot = one_node(Node::new("A").max_outputs(4).warn_outputs(warn), counters);
        assert_eq!(kinds(&snapshot), expected.as_slice(), "{snapshot}");
    }
}

#[test]
fn a_refusal_within_the_maximum_points_to_the_other_causes() {
    for (peak, points_elsewhere) in [(4, true), (5, false)] {
        let counters = NodeCounters {
            peak_requested_outputs: peak,
            refused_outputs: 1,
            ..NodeCounters::default()
        };
        let findings = one_node(Node::new("A").max_outputs(4), counters).findings();
        assert_eq!(findings[0].text.contains("a grid"), points_elsewhere);
    }
}

#[test]
fn recursion_warns_from_three_quarters_and_a_refusal_hides_the_warning() {
    for (declared, deepest, refused, expected) in [
        (8, 5, 0, None),
        (8, 6, 0, Some(RecursionNearLimit)),
        (5, 3, 0, None),
        (5, 4, 0, Some(RecursionNearLimit)),
        (0, 0, 0, None),
        (0, 0, 1, Some(RecursionRefused)),
        (8, 8, 1, Some(RecursionRefused)),
        (MAX, 3 * (MAX / 4) + 2, 0, None),
        (MAX, 3 * (MAX / 4) + 3, 0, Some(RecursionNearLimit)),
    ] {
        let counters = NodeCounters {
            deepest_recursion: deepest,
            refused_recursions: refused,
            ..NodeCounters::default()
        };
        let snapshot = one_node(Node::new("A").max_recursion(declared), counters);
        assert_eq!(kinds(&snapshot), expected.as_slice(), "{snapshot}");
    }
}

#[test]
fn a_gauge_warns_from_its_percent_and_overflow_hides_the_warning() {
    for (gauge, peak, expected) in [
        (Gauge::new("g", 100), 74, None),
        (Gauge::new("g", 100), 75, Some(GaugeNearCapacity)),
        (Gauge::new("g", 100), 100, Some(GaugeNearCapacity)),
        (Gauge::new("g", 100), 101, Some(GaugeOverCapacity)),
        (Gauge::new("g", 1000).warn_percent(100), 999, None),
        (
            Gauge::new("g", 1000).warn_percent(100),
            1000,
            Some(GaugeNearCapacity),
        ),
        (Gauge::new("g", 0), 0, None),
        (Gauge::new("g", 0), 5, None),
        (Gauge::new("g", MAX), MAX / 2, None),
        (Gauge::new("g", MAX), MAX, Some(GaugeNearCapacity)),
    ] {
        let snapshot = one_gauge(gauge, peak);
        assert_eq!(kinds(&snapshot), expected.as_slice(), "{snapshot}");
    }
}

#[test]
fn findings_come_by_node_then_by_gauge() {
    let both = NodeCounters {
        refused_outputs: 1,
        refused_recursions: 1,
        ..NodeCounters::default()
    };
    let gauges = [Gauge::new("g", 1), Gauge::new("h", 1)];
    let layout = Layout::new("l", [Node::new("A"), Node::new("B")], gauges).unwrap();
    let findings = Snapshot::new(layout, [both, both], [1, 2])
        .unwrap()
        .findings();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| (finding.kind, finding.index))),
        [
            (OutputsRefused, 0),
            (RecursionRefused, 0),
            (OutputsRefused, 1),
            (RecursionRefused, 1),
            (GaugeNearCapacity, 0),
            (GaugeOverCapacity, 1)
        ]
    );
}

#[test]
fn only_broken_limits_are_breaches() {
    assert_eq!(kinds(&calm_frame()), []);
    assert_eq!(
        kinds(&breaching_frame()),
        [OutputsRefused, RecursionRefused, GaugeOverCapacity]
    );
    assert!(
        kinds(&breaching_frame())
            .iter()
            .all(|kind| kind.is_breach())
    );
    let near = [OutputsNearLimit, RecursionNearLimit, GaugeNearCapacity];
    assert!(!near.iter().any(|kind| kind.is_breach()));
}
