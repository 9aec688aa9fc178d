use fanout::Error;
use fanout::stats::{Gauge, Node, NodeCounters, Snapshot, StatsError};

use crate::cases::{breaching_frame, calm_frame, one_gauge, one_node};

fn counters(count: u64, peak: u32) -> NodeCounters {
    NodeCounters {
        launches: count,
        input_records: 2 * count,
        output_records: 3 * count,
        refused_outputs: 4 * count,
        refused_recursions: 5 * count,
        peak_requested_outputs: peak,
        deepest_recursion: 100 - peak,
    }
}

#[test]
fn counts_add_past_32_bits_and_peaks_take_the_maximum() {
    let mut total = one_node(Node::new("A"), counters(u32::MAX.into(), 9));
    total
        .accumulate(&one_node(Node::new("A"), counters(6, 2)))
        .unwrap();
    let expected = NodeCounters {
        deepest_recursion: 98,
        ..counters(4_294_967_301, 9)
    };
    assert_eq!(total.node("A"), Some(&expected));
}

#[test]
fn gauges_keep_their_highest_peak() {
    let mut total = Snapshot::default();
    for frame in [calm_frame(), breaching_frame(), calm_frame()] {
        total.accumulate(&frame).unwrap();
    }
    assert_eq!(total.gauge_peak("width"), Some(9));
}

#[test]
fn an_empty_total_takes_the_frame_and_an_empty_frame_changes_nothing() {
    let mut total = Snapshot::default();
    total.accumulate(&calm_frame()).unwrap();
    assert_eq!(total, calm_frame());
    total.accumulate(&Snapshot::default()).unwrap();
    assert_eq!(total, calm_frame());
    assert_ne!(total, breaching_frame());
}

#[test]
fn other_shapes_are_refused_and_leave_the_total_alone() {
    let node = |node| one_node(node, counters(1, 1));
    let gauge = |name| one_gauge(Gauge::new(name, 8), 1);
    for (before, frame, difference) in [
        (
            calm_frame(),
            node(Node::new("A")),
            "has 4 nodes and the frame has 1",
        ),
        (node(Node::new("A")), node(Node::new("B")), r#"name: "B""#),
        (
            node(Node::new("A")),
            node(Node::new("A").max_outputs(3)),
            "max_outputs: 3",
        ),
        (gauge("g"), gauge("h"), r#"name: "h""#),
    ] {
        let mut total = before.clone();
        let error = total.accumulate(&frame).unwrap_err();
        assert!(matches!(
            error,
            Error::Stats(StatsError::ShapeMismatch { .. })
        ));
        assert!(error.to_string().contains(difference), "{error}");
        assert_eq!(total, before);
    }
}

#[test]
fn a_count_that_would_wrap_is_refused_and_leaves_the_total_alone() {
    let fields: [fn(&mut NodeCounters) -> &mut u64; 5] = [
        |counters| &mut counters.launches,
        |counters| &mut counters.input_records,
        |counters| &mut counters.output_records,
        |counters| &mut counters.refused_outputs,
        |counters| &mut counters.refused_recursions,
    ];
    for field in fields {
        let mut full = counters(1, 1);
        *field(&mut full) = u64::MAX;
        let mut total = one_node(Node::new("A"), full);
        let error = total
            .accumulate(&one_node(Node::new("A"), counters(1, 2)))
            .unwrap_err();
        assert!(matches!(
            error,
            Error::Stats(StatsError::CountOverflow { .. })
        ));
        assert_eq!(total.node("A"), Some(&full));
    }
}
