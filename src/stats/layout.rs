//! What is counted, and the limits that the counts are judged by.

use std::collections::HashMap;

use super::StatsError;
use crate::Result;
use crate::shader::counters;

/// A node's name and declared limits.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// The name shown in summaries and findings.
    pub name: String,
    /// The most records that one launch may send, over all its outputs.
    pub max_outputs: u32,
    /// A request of this many records is a finding. 0 turns the warning off.
    pub warn_outputs: u32,
    /// The deepest level of recursion allowed. The top level is 0.
    pub max_recursion: u32,
}

impl Node {
    /// A node that sends nothing and does not recurse.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            max_outputs: 0,
            warn_outputs: 0,
            max_recursion: 0,
        }
    }

    /// Lets one launch send up to `max_outputs` records.
    #[must_use]
    pub fn max_outputs(self, max_outputs: u32) -> Self {
        Self {
            max_outputs,
            ..self
        }
    }

    /// Warns when one launch asks for `warn_outputs` records or more.
    #[must_use]
    pub fn warn_outputs(self, warn_outputs: u32) -> Self {
        Self {
            warn_outputs,
            ..self
        }
    }

    /// Lets the node recurse down to level `max_recursion`.
    #[must_use]
    pub fn max_recursion(self, max_recursion: u32) -> Self {
        Self {
            max_recursion,
            ..self
        }
    }
}

/// Something with a capacity, of which shaders report how much they need.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gauge {
    /// The name shown in summaries and findings.
    pub name: String,
    /// The most that fits. A gauge of capacity 0 gives no finding.
    pub capacity: u32,
    /// A peak of this share of the capacity is a finding. 100 warns only when it is full.
    pub warn_percent: u32,
}

impl Gauge {
    /// The share of its capacity at which a gauge warns unless told otherwise.
    pub const DEFAULT_WARN_PERCENT: u32 = 75;

    /// A gauge that warns at [`Self::DEFAULT_WARN_PERCENT`].
    pub fn new(name: impl Into<String>, capacity: u32) -> Self {
        Self {
            name: name.into(),
            capacity,
            warn_percent: Self::DEFAULT_WARN_PERCENT,
        }
    }

    /// Warns when the peak reaches `warn_percent` of the capacity.
    #[must_use]
    pub fn warn_percent(self, warn_percent: u32) -> Self {
        Self {
            warn_percent,
            ..self
        }
    }
}

/// A named list of nodes and gauges. A graph derives its own from its GLSL.
///
/// ```
/// use fanout::stats::{Gauge, Layout, Node};
///
/// let layout = Layout::new(
///     "particles",
///     [Node::new("Spawn").max_outputs(4), Node::new("Move")],
///     [Gauge::new("pool", 65_536)],
/// )?;
/// assert_eq!(layout.node_index("Move"), Some(1));
/// # Ok::<(), fanout::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Layout {
    name: String,
    nodes: Vec<Node>,
    gauges: Vec<Gauge>,
    node_indices: HashMap<String, usize>,
    gauge_indices: HashMap<String, usize>,
}

impl Layout {
    /// Shaders refer to the nodes and the gauges by their positions in these lists.
    ///
    /// # Errors
    /// Two nodes or two gauges share a name, or a warn percent is above 100.
    pub fn new(
        name: impl Into<String>,
        nodes: impl IntoIterator<Item = Node>,
        gauges: impl IntoIterator<Item = Gauge>,
    ) -> Result<Self> {
        let name = name.into();
        let nodes = Vec::from_iter(nodes);
        let gauges = Vec::from_iter(gauges);
        if let Some(gauge) = gauges.iter().find(|gauge| gauge.warn_percent > 100) {
            return Err(StatsError::WarnPercent {
                gauge: gauge.name.clone(),
                percent: gauge.warn_percent,
            }
            .into());
        }
        Ok(Self {
            node_indices: index_names(&name, "node", nodes.iter().map(|node| &node.name))?,
            gauge_indices: index_names(&name, "gauge", gauges.iter().map(|gauge| &gauge.name))?,
            name,
            nodes,
            gauges,
        })
    }

    /// The name that summaries and findings begin with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The nodes, in order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The gauges, in order.
    pub fn gauges(&self) -> &[Gauge] {
        &self.gauges
    }

    /// The position of the node with this name.
    pub fn node_index(&self, name: &str) -> Option<usize> {
        self.node_indices.get(name).copied()
    }

    /// The position of the gauge with this name.
    pub fn gauge_index(&self, name: &str) -> Option<usize> {
        self.gauge_indices.get(name).copied()
    }

    /// How many words the GPU counts in.
    pub(crate) fn word_count(&self) -> usize {
        counters::word_count(self.nodes.len(), self.gauges.len())
    }
}

// Leaves out the indices, whose order differs from run to run.
impl std::fmt::Debug for Layout {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Layout")
            .field("name", &self.name)
            .field("nodes", &self.nodes)
            .field("gauges", &self.gauges)
            .finish()
    }
}

fn index_names<'a>(
    layout: &str,
    kind: &'static str,
    names: impl Iterator<Item = &'a String>,
) -> Result<HashMap<String, usize>, StatsError> {
    let mut indices = HashMap::new();
    for (index, name) in names.enumerate() {
        if indices.insert(name.clone(), index).is_some() {
            return Err(StatsError::DuplicateName {
                layout: layout.to_owned(),
                kind,
                name: name.clone(),
            });
        }
    }
    Ok(indices)
}
