//! A work graph as its GLSL declares it, and the kernels that it was compiled to.

#![allow(
    dead_code,
    reason = "the compiler and the scheduler each use a part, and are also built apart"
)]

pub(crate) mod layout;
pub(crate) mod plan;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Type;
use plan::Plan;

/// The nodes and outputs of a work graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphDeclaration {
    pub(crate) nodes: Vec<Node>,
    pub(crate) ports: Vec<Port>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) gauges: Vec<Gauge>,
    /// Thread nodes run inside their senders' passes, and recurse on chip, wherever they can.
    pub(crate) fused: Plan,
    /// Every node has a pass of its own. `None` if that is so in `fused` too.
    pub(crate) apart: Option<Plan>,
}

impl GraphDeclaration {
    /// The names of the nodes, in the order declared, which is also their order in statistics.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.name.as_str())
    }

    /// The layouts of every record and of every node's constants.
    pub(crate) fn elements(&self) -> impl Iterator<Item = &Element> {
        let records = self.ports.iter().filter_map(|port| port.record.as_ref());
        records.chain(self.nodes.iter().filter_map(|node| node.constants.as_ref()))
    }

    /// The ports that get a record sent to `port`: itself, and those that share its input.
    pub(crate) fn receivers(&self, port: usize) -> impl Iterator<Item = usize> {
        std::iter::once(port).chain(self.ports[port].sharers.iter().copied())
    }

    /// The outputs of a node, with their indices.
    pub(crate) fn outputs_of(&self, node: usize) -> impl Iterator<Item = (usize, &Output)> {
        let range = self.nodes[node].outputs.clone();
        range.clone().zip(&self.outputs[range])
    }

    /// The deepest level that a port's records can have.
    pub(crate) fn last_depth(&self, port: usize) -> u32 {
        self.ports[port].cycle.map_or(0, |cycle| cycle.last_depth)
    }

    /// Whether records sent along an output stay in their sender's cycle.
    pub(crate) fn stays_in_cycle(&self, output: &Output) -> bool {
        let cycle_of = |port: usize| self.ports[port].cycle.map(|cycle| cycle.id);
        let cycle = cycle_of(output.to);
        cycle.is_some() && cycle == cycle_of(self.nodes[output.from].port)
    }
}

/// One function of the graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub name: String,
    pub port: usize,
    /// Which members of its port it is, in ascending order. Outside an array, member 0.
    pub members: Vec<Range<u32>>,
    pub launch: Launch,
    pub is_entry: bool,
    /// Its part of [`GraphDeclaration::outputs`].
    pub outputs: Range<usize>,
    /// The most records that one launch may send, for each set of outputs that shares a limit.
    pub budgets: Vec<u32>,
    pub warn_outputs: u32,
    pub constants: Option<Element>,
    /// Whether its code has a loop.
    pub loops: bool,
}

impl Node {
    pub fn has_member(&self, member: u32) -> bool {
        self.members.iter().any(|range| range.contains(&member))
    }

    /// From its first member to just past its last.
    pub fn member_span(&self) -> Range<u32> {
        let first = self.members.first().map_or(0, |range| range.start);
        first..self.members.last().map_or(first, |range| range.end)
    }
}

/// What a record turns into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Launch {
    Thread,
    Broadcasting {
        size: [u32; 3],
        /// The grid, or its maximum if there is a `grid_field`.
        grid: [u32; 3],
        grid_field: Option<GridField>,
        writable: bool,
    },
    Coalescing {
        size: [u32; 3],
        batch: u32,
    },
}

impl Launch {
    /// The size of its workgroup, unless it is a thread.
    pub fn size(&self) -> Option<[u32; 3]> {
        match self {
            Self::Thread => None,
            Self::Broadcasting { size, .. } | Self::Coalescing { size, .. } => Some(*size),
        }
    }

    /// The most launches that one record makes.
    pub fn most_groups(&self) -> u32 {
        match self {
            Self::Broadcasting { grid, .. } => grid.iter().product(),
            _ => 1,
        }
    }

    pub fn grid_field(&self) -> Option<&GridField> {
        match self {
            Self::Broadcasting { grid_field, .. } => grid_field.as_ref(),
            _ => None,
        }
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Broadcasting { writable: true, .. })
    }
}

/// Where a record holds its grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GridField {
    /// The member's name, or `None` if the record is the grid.
    pub name: Option<String>,
    pub word: u32,
    pub dimensions: u32,
}

/// What records are sent to: a node, or an array of nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Port {
    pub name: String,
    pub array_length: Option<u32>,
    /// `None` if its records are empty.
    pub record: Option<Element>,
    pub nodes: Vec<usize>,
    /// The ports that get a copy of each of its records.
    pub sharers: Vec<usize>,
    pub cycle: Option<Cycle>,
    /// Whether a record that it gets from its own cycle is one level deeper.
    pub starts_lap: bool,
}

impl Port {
    /// The words of a place in its queue. An empty record has one, which is never written.
    pub fn place_words(&self) -> u32 {
        self.record.as_ref().map_or(1, Element::words)
    }
}

/// A set of ports that can all reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cycle {
    pub id: usize,
    pub last_depth: u32,
}

/// A type as the element of a `std430` array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Element {
    pub ty: Type,
    /// The type as the source writes it. Reflection cannot tell a `bool` from a `uint`.
    pub glsl: String,
    pub stride: u32,
}

impl Element {
    pub fn words(&self) -> u32 {
        self.stride / 4
    }
}

/// An edge from a node to a port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub from: usize,
    pub to: usize,
    /// An index into the sender's budgets.
    pub budget: usize,
    pub ordered: bool,
}

/// A value whose peak the nodes report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gauge {
    pub name: String,
    pub capacity: u32,
    pub warn_percent: Option<u32>,
}
