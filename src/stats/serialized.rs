//! A snapshot's serialised form: each name beside its limits and values.
//!
//! Reading one goes through the same checks as making one.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Gauge, Layout, Node, NodeCounters, Snapshot};
use crate::Result;

#[derive(Serialize, Deserialize)]
struct SerializedSnapshot {
    name: String,
    nodes: Vec<SerializedNode>,
    gauges: Vec<SerializedGauge>,
}

#[derive(Serialize, Deserialize)]
struct SerializedNode {
    name: String,
    max_outputs: u32,
    warn_outputs: u32,
    max_recursion: u32,
    counters: NodeCounters,
}

#[derive(Serialize, Deserialize)]
struct SerializedGauge {
    name: String,
    capacity: u32,
    warn_percent: u32,
    peak: u32,
}

impl SerializedSnapshot {
    fn new(snapshot: &Snapshot) -> Self {
        let nodes = snapshot.nodes().map(|(node, &counters)| SerializedNode {
            name: node.name.clone(),
            max_outputs: node.max_outputs,
            warn_outputs: node.warn_outputs,
            max_recursion: node.max_recursion,
            counters,
        });
        let gauges = snapshot.gauges().map(|(gauge, peak)| SerializedGauge {
            name: gauge.name.clone(),
            capacity: gauge.capacity,
            warn_percent: gauge.warn_percent,
            peak,
        });
        Self {
            name: snapshot.layout().name().to_owned(),
            nodes: nodes.collect(),
            gauges: gauges.collect(),
        }
    }

    fn into_snapshot(self) -> Result<Snapshot> {
        let counters = Vec::from_iter(self.nodes.iter().map(|node| node.counters));
        let peaks = Vec::from_iter(self.gauges.iter().map(|gauge| gauge.peak));
        let nodes = self.nodes.into_iter().map(|node| {
            Node::new(node.name)
                .max_outputs(node.max_outputs)
                .warn_outputs(node.warn_outputs)
                .max_recursion(node.max_recursion)
        });
        let gauges = (self.gauges.into_iter())
            .map(|gauge| Gauge::new(gauge.name, gauge.capacity).warn_percent(gauge.warn_percent));
        Snapshot::new(Layout::new(self.name, nodes, gauges)?, counters, peaks)
    }
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SerializedSnapshot::new(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let serialized = SerializedSnapshot::deserialize(deserializer)?;
        serialized.into_snapshot().map_err(serde::de::Error::custom)
    }
}
