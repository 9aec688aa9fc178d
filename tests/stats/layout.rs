use fanout::Error;
use fanout::stats::{Gauge, Layout, Node, NodeCounters, Snapshot, StatsError};

use crate::cases;

#[test]
fn nodes_and_gauges_are_found_by_name() {
    let snapshot = cases::breaching_frame();
    assert_eq!(snapshot.node("Fan").unwrap().refused_outputs, 5);
    assert_eq!(snapshot.gauge_peak("width"), Some(9));
    assert_eq!(snapshot.node("width"), None);
    assert_eq!(snapshot.gauge_peak("Fan"), None);
}

#[test]
fn a_name_used_twice_is_refused() {
    let nodes = Layout::new("l", [Node::new("A"), Node::new("A")], []).unwrap_err();
    assert_eq!(
        nodes.to_string(),
        r#"the statistics layout "l" has two nodes named "A""#
    );
    let gauges = Layout::new("l", [], [Gauge::new("g", 1), Gauge::new("g", 2)]).unwrap_err();
    assert_eq!(
        gauges.to_string(),
        r#"the statistics layout "l" has two gauges named "g""#
    );
    assert!(Layout::new("l", [Node::new("A")], [Gauge::new("A", 1)]).is_ok());
}

#[test]
fn a_warn_percent_above_100_is_refused() {
    let error = Layout::new("l", [], [Gauge::new("g", 1).warn_percent(101)]).unwrap_err();
    assert!(matches!(
        error,
        Error::Stats(StatsError::WarnPercent { percent: 101, .. })
    ));
}

#[test]
fn a_snapshot_needs_one_value_for_each_node_and_gauge() {
    let zero = NodeCounters::default();
    let error = Snapshot::new(cases::layout(), [zero; 3], [0]).unwrap_err();
    assert!(error.to_string().ends_with("needs 4 nodes, but got 3"));
    let error = Snapshot::new(cases::layout(), [zero; 4], [0, 0]).unwrap_err();
    assert!(error.to_string().ends_with("needs 1 gauges, but got 2"));
}
