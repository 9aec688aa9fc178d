//! The queues and kernels that a graph was compiled to.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Queues, their consumers and their components, each in an order that puts senders first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub queues: Vec<Queue>,
    pub consumers: Vec<Consumer>,
    pub components: Vec<Component>,
}

impl Plan {
    pub fn queue_of(&self, port: usize) -> Option<usize> {
        self.queues.iter().position(|queue| queue.port == port)
    }

    pub fn component_of(&self, queue: usize) -> &Component {
        &self.components[self.queues[queue].component]
    }
}

/// The records that wait for one port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queue {
    pub port: usize,
    pub component: usize,
    /// The first of them is the keeper, whose words hold the queue's state.
    pub consumers: Range<usize>,
    pub columns: Columns,
    /// The units of work in each record, unless that differs between records.
    pub groups_per_record: Option<u32>,
    /// The room that lets one launch of each kernel of earlier components run: twice their worst case.
    pub upstream_unit: u32,
    /// The same for the kernels of its own component.
    pub own_unit: u32,
}

impl Queue {
    pub fn keeper(&self) -> usize {
        self.consumers.start
    }
}

/// The words that a queue keeps beside each record, each kind in a column of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Columns {
    pub count: u32,
    /// The member and the depth.
    pub tag: Option<u32>,
    /// The groups of the record's grid. The next column holds their running sum.
    pub groups: Option<u32>,
    /// The groups that have finished with a writable record. Such a record is kept twice.
    pub finished: Option<u32>,
}

/// One kernel, which launches nodes for the records of one queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Consumer {
    /// The name of its entry in the shader.
    pub kernel: String,
    pub queue: usize,
    pub kind: ConsumerKind,
    /// The nodes that take its records: one, unless they are the thread nodes of an array.
    pub roots: Vec<usize>,
    /// The nodes that run inside their launches.
    pub fused: Vec<usize>,
    /// The queues that it adds to, its own first.
    pub outlets: Vec<Outlet>,
}

impl Consumer {
    /// Every node that runs in the kernel.
    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.roots.iter().chain(&self.fused).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ConsumerKind {
    Thread,
    /// Thread nodes that keep their own records on chip. A launch makes at most `fan` of them.
    Recursive {
        fan: u32,
        /// Whether the last level runs as plain calls, where the recursion finishes on chip.
        unrolls: bool,
    },
    Broadcasting {
        threads: u32,
    },
    /// It `gathers` if its queue mixes records that may not share a batch.
    Coalescing {
        threads: u32,
        batch: u32,
        gathers: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outlet {
    pub queue: usize,
    /// The most records that one launch adds, with the nodes fused into it.
    pub worst: u32,
}

/// Queues that feed each other, or one queue that is in no cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Component {
    pub queues: Range<usize>,
    pub consumers: Range<usize>,
    /// The most queues that a record and its descendants pass through, the first included.
    pub hops: u32,
}
