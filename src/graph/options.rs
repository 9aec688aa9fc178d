//! What can be chosen when a graph is made.

/// How much memory a graph takes, its queues and counters together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Start small and grow from the peaks that are read back, to at most this many bytes. It is raised
    /// to the graph's minimum and lowered to what the device can bind.
    UpTo(u64),
    /// This many bytes from the start, shared among the queues by their need.
    Fixed(u64),
    /// The least in which every job still finishes.
    Minimum,
}

impl Default for Memory {
    fn default() -> Self {
        Self::UpTo(256 << 20)
    }
}

/// What a [`Report`](super::Report) says of GPU time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// Nothing, at no cost.
    #[default]
    Off,
    /// The time of each pass. Several nodes may share one.
    Passes,
    /// The time of each node. Every node and level gets a pass of its own, so the graph runs slower.
    /// The thread nodes of one array still share theirs.
    Nodes,
}

/// How a [`Graph`](super::Graph) runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphOptions {
    /// How much memory it takes.
    pub memory: Memory,
    /// The most passes of nodes that one call records, though each node on a path gets at least one.
    pub max_passes: u32,
    /// Whether nodes are counted. Without it, limits still hold, and a report's counts are zero.
    pub statistics: bool,
    /// What is timed. A queue without timestamps times nothing.
    pub timing: Timing,
    /// How many calls can be in flight and each get a report. One more is reported with the next.
    pub reports_in_flight: usize,
}

impl Default for GraphOptions {
    fn default() -> Self {
        Self {
            memory: Memory::default(),
            max_passes: 16_000,
            statistics: true,
            timing: Timing::Off,
            reports_in_flight: 8,
        }
    }
}

/// The memory that a graph takes on a device, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryNeeds {
    /// Every job finishes in this much, though it may take many submissions.
    pub minimum: u64,
    /// With this much, every workgroup that the device can hold has room to run.
    pub recommended: u64,
}
