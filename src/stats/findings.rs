//! Judging counts against their limits.

use std::fmt;

use super::{Gauge, Node, NodeCounters, Snapshot};

/// Which limit a [`Finding`] is about, and whether it was broken or only approached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum FindingKind {
    /// A node had records cut off a request.
    OutputsRefused,
    /// A node's largest request reached its warn level.
    OutputsNearLimit,
    /// A node asked to recurse on its last level.
    RecursionRefused,
    /// A node reached three quarters of its declared recursion.
    RecursionNearLimit,
    /// A gauge's peak passed its capacity.
    GaugeOverCapacity,
    /// A gauge's peak reached its warn percent.
    GaugeNearCapacity,
    /// A graph's passes for one frame ran out while a node still had records, which were dropped.
    WorkLeftOver,
}

impl FindingKind {
    /// Whether a limit was broken, so that the result may lack something.
    pub fn is_breach(self) -> bool {
        !matches!(
            self,
            Self::OutputsNearLimit | Self::RecursionNearLimit | Self::GaugeNearCapacity
        )
    }

    /// Whether [`Finding::index`] is that of a gauge.
    pub fn is_about_gauge(self) -> bool {
        matches!(self, Self::GaugeOverCapacity | Self::GaugeNearCapacity)
    }
}

/// A limit that was broken, or nearly so. `Display` gives its text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Finding {
    /// What happened.
    pub kind: FindingKind,
    /// The position in the layout of the node or gauge that it happened to.
    pub index: usize,
    /// One line with the name, the value and the limit.
    pub text: String,
}

impl Finding {
    /// Says that a frame dropped this many of a node's records.
    pub(crate) fn work_left_over(index: usize, name: &str, records: u64) -> Self {
        let detail = format!("had records left over when the passes ran out: {records} dropped");
        Self::new(FindingKind::WorkLeftOver, index, name, &detail)
    }

    fn new(kind: FindingKind, index: usize, name: &str, detail: &str) -> Self {
        let subject = if kind.is_about_gauge() {
            "gauge"
        } else {
            "node"
        };
        let text = format!("{subject} {} {detail}", name.escape_debug());
        Self { kind, index, text }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

type Verdict = Option<(FindingKind, String)>;

impl Snapshot {
    /// The limits that were broken or nearly so: by node (outputs, then recursion), then by gauge.
    ///
    /// A broken limit hides the warning that it was near.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut add = |index, name: &str, verdict: Verdict| {
            findings.extend(verdict.map(|(kind, detail)| Finding::new(kind, index, name, &detail)));
        };
        for (index, (node, counters)) in self.nodes().enumerate() {
            add(index, &node.name, judge_outputs(node, counters));
            add(index, &node.name, judge_recursion(node, counters));
        }
        for (index, (gauge, peak)) in self.gauges().enumerate() {
            add(index, &gauge.name, judge_gauge(gauge, peak));
        }
        findings
    }
}

fn judge_outputs(node: &Node, counters: &NodeCounters) -> Verdict {
    let (refused, peak) = (counters.refused_outputs, counters.peak_requested_outputs);
    let (max, warn) = (node.max_outputs, node.warn_outputs);
    if refused > 0 {
        // A graph refuses records for more than their number.
        let other_cause = if peak > max {
            ""
        } else {
            ", so one output's `max`, a grid, an array member or an input's count was out of range"
        };
        Some((
            FindingKind::OutputsRefused,
            format!(
                "had outputs refused: {refused} in all; largest request {peak}, maximum {max}{other_cause}"
            ),
        ))
    } else if warn > 0 && peak >= warn {
        Some((
            FindingKind::OutputsNearLimit,
            format!("is near its output limit: largest request {peak}, maximum {max}"),
        ))
    } else {
        None
    }
}

fn judge_recursion(node: &Node, counters: &NodeCounters) -> Verdict {
    let (refused, deepest) = (counters.refused_recursions, counters.deepest_recursion);
    let max = node.max_recursion;
    if refused > 0 {
        Some((
            FindingKind::RecursionRefused,
            format!("had recursion refused: {refused} in all, at the maximum depth of {max}"),
        ))
    } else if deepest > 0 && 4 * u64::from(deepest) >= 3 * u64::from(max) {
        Some((
            FindingKind::RecursionNearLimit,
            format!("is near its recursion limit: depth {deepest} of {max}"),
        ))
    } else {
        None
    }
}

fn judge_gauge(gauge: &Gauge, peak: u32) -> Verdict {
    let capacity = gauge.capacity;
    if capacity == 0 {
        None
    } else if peak > capacity {
        Some((
            FindingKind::GaugeOverCapacity,
            format!("is over capacity: peak {peak} of {capacity}"),
        ))
    } else if 100 * u64::from(peak) >= u64::from(gauge.warn_percent) * u64::from(capacity) {
        Some((
            FindingKind::GaugeNearCapacity,
            format!("is near capacity: peak {peak} of {capacity}"),
        ))
    } else {
        None
    }
}
