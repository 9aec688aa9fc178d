use fanout::stats::{Finding, Gauge, Layout, Node, NodeCounters, Snapshot};

use crate::cases::{breaching_frame, one_node};

const AWKWARD_NAME: &str = "粒子 \"a\"\r\n\\n\t\u{1b}[2J\u{85}\u{2028}\u{202e}{}\0";

fn awkward_names() -> Snapshot {
    let layout = Layout::new(
        AWKWARD_NAME,
        [Node::new(AWKWARD_NAME)],
        [Gauge::new(AWKWARD_NAME, 1)],
    );
    let counters = NodeCounters {
        refused_outputs: u64::MAX,
        ..NodeCounters::default()
    };
    Snapshot::new(layout.unwrap(), [counters], [2]).unwrap()
}

#[test]
fn the_summary_has_every_node_and_gauge_on_one_line() {
    assert_eq!(
        breaching_frame().summary(),
        "demo: Spawn launches=1 in=1 out=2 peak=2/2 | Fan launches=1 in=1 out=4 refused=5 peak=9/4 \
         | Chain launches=9 in=9 out=8 peak=1/1 depth=8/8 refused_recursions=1 \
         | Leaf launches=4 in=4 | width peak=9/8"
    );
}

#[test]
fn the_table_has_nodes_then_gauges_then_findings() {
    let expected = "\
demo
  node   launches  in  out  refused  peak request  depth  refused recursions
  Spawn         1   1    2        0         2 / 2      -                   0
  Fan           1   1    4        5         9 / 4      -                   0
  Chain         9   9    8        0         1 / 1  8 / 8                   1
  Leaf          4   4    0        0             -      -                   0
  gauge  peak  capacity
  width     9         8
  ! node Fan had outputs refused: 5 in all; largest request 9, maximum 4
  ! node Chain had recursion refused: 1 in all, at the maximum depth of 8
  ! gauge width is over capacity: peak 9 of 8";
    assert_eq!(breaching_frame().to_string(), expected);
}

#[test]
fn the_table_groups_digits() {
    let counters = NodeCounters {
        launches: 45_006_000,
        ..NodeCounters::default()
    };
    assert!(
        one_node(Node::new("A"), counters)
            .to_string()
            .contains(" 45,006,000 ")
    );
}

#[test]
fn no_name_breaks_a_line_or_steers_a_terminal() {
    let snapshot = awkward_names();
    let table = snapshot.to_string();
    assert_eq!(table.lines().count(), 7);
    for line in table.lines().chain([snapshot.summary().as_str()]) {
        assert!(
            line.chars().all(|c| matches!(c, ' '..='~' | '粒' | '子')),
            "{line:?}"
        );
    }
    assert_eq!(
        snapshot.summary().matches(r#"粒子 \"a\"\r\n\\n\t"#).count(),
        3
    );
}

#[test]
fn a_very_long_name_does_not_widen_the_other_rows() {
    let layout = Layout::new("l", [Node::new("x".repeat(100_000)), Node::new("B")], []).unwrap();
    let snapshot = Snapshot::new(layout, [NodeCounters::default(); 2], []).unwrap();
    assert!(snapshot.to_string().lines().last().unwrap().len() < 200);
}

#[test]
fn snapshots_and_findings_survive_json() {
    for snapshot in [Snapshot::default(), breaching_frame(), awkward_names()] {
        let json = serde_json::to_string(&(&snapshot, snapshot.findings())).unwrap();
        let (read, findings): (Snapshot, Vec<Finding>) = serde_json::from_str(&json).unwrap();
        assert_eq!(findings, snapshot.findings());
        assert_eq!(read, snapshot);
    }
}

#[test]
fn json_puts_each_name_beside_its_values() {
    let json = serde_json::to_value((breaching_frame(), breaching_frame().findings())).unwrap();
    assert_eq!(json[0]["nodes"][1]["name"], "Fan");
    assert_eq!(json[0]["nodes"][1]["counters"]["refused_outputs"], 5);
    assert_eq!(json[0]["gauges"][0]["peak"], 9);
    assert_eq!(json[1][0]["kind"], "outputs_refused");
}

#[test]
fn json_with_an_invalid_layout_is_refused() {
    let json = serde_json::to_string(&breaching_frame())
        .unwrap()
        .replace("Leaf", "Fan");
    let error = serde_json::from_str::<Snapshot>(&json).unwrap_err();
    assert!(error.to_string().contains(r#"two nodes named "Fan""#));
}
