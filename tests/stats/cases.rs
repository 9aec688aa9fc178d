//! The layout and the snapshots that the other files share.
//!
//! Spawn takes (f, c) and sends one record to each of Fan and Chain. Fan asks for f records to Leaf
//! and reports f to the gauge. Chain recurses c times.

use fanout::stats::{FindingKind, Gauge, Layout, Node, NodeCounters, Snapshot};

pub fn layout() -> Layout {
    let nodes = [
        Node::new("Spawn").max_outputs(2),
        Node::new("Fan").max_outputs(4).warn_outputs(4),
        Node::new("Chain").max_outputs(1).max_recursion(8),
        Node::new("Leaf"),
    ];
    Layout::new("demo", nodes, [Gauge::new("width", 8)]).unwrap()
}

fn sent(launches: u64, output_records: u64, peak_requested_outputs: u32) -> NodeCounters {
    NodeCounters {
        launches,
        input_records: launches,
        output_records,
        peak_requested_outputs,
        ..NodeCounters::default()
    }
}

/// What the input (2, 3) gives.
pub fn calm_frame() -> Snapshot {
    let chain = NodeCounters {
        deepest_recursion: 3,
        ..sent(4, 3, 1)
    };
    Snapshot::new(
        layout(),
        [sent(1, 2, 2), sent(1, 2, 2), chain, sent(2, 0, 0)],
        [2],
    )
    .unwrap()
}

/// What the input (9, 20) gives.
pub fn breaching_frame() -> Snapshot {
    let fan = NodeCounters {
        refused_outputs: 5,
        ..sent(1, 4, 9)
    };
    let chain = NodeCounters {
        deepest_recursion: 8,
        refused_recursions: 1,
        ..sent(9, 8, 1)
    };
    Snapshot::new(layout(), [sent(1, 2, 2), fan, chain, sent(4, 0, 0)], [9]).unwrap()
}

pub fn one_node(node: Node, counters: NodeCounters) -> Snapshot {
    Snapshot::new(Layout::new("one", [node], []).unwrap(), [counters], []).unwrap()
}

pub fn one_gauge(gauge: Gauge, peak: u32) -> Snapshot {
    Snapshot::new(Layout::new("one", [], [gauge]).unwrap(), [], [peak]).unwrap()
}

pub fn kinds(snapshot: &Snapshot) -> Vec<FindingKind> {
    snapshot
        .findings()
        .iter()
        .map(|finding| finding.kind)
        .collect()
}
