//! What can go wrong with statistics.

use super::Snapshot;

/// A mistake in a layout, in its use by a shader, or in combining snapshots.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StatsError {
    /// Two nodes, or two gauges, share a name.
    #[error("the statistics layout {layout:?} has two {kind}s named {name:?}")]
    DuplicateName {
        /// The layout's name.
        layout: String,
        /// `node` or `gauge`.
        kind: &'static str,
        /// The shared name.
        name: String,
    },
    /// A gauge's warn percent is not a percentage.
    #[error("the gauge {gauge:?} warns at {percent}%; give a value from 0 to 100")]
    WarnPercent {
        /// The gauge's name.
        gauge: String,
        /// The value given.
        percent: u32,
    },
    /// A snapshot was given more or fewer values than its layout has places for.
    #[error("the statistics layout {layout:?} needs {expected} {what}, but got {found}")]
    WrongLength {
        /// The layout's name.
        layout: String,
        /// What was counted.
        what: &'static str,
        /// How many the layout has.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// Snapshots of different nodes or gauges cannot be added.
    #[error("the statistics of {frame:?} cannot be added to those of {total:?}: {difference}")]
    ShapeMismatch {
        /// The name of the total's layout.
        total: String,
        /// The name of the frame's layout.
        frame: String,
        /// The first difference between the two.
        difference: String,
    },
    /// A total would pass `u64::MAX`.
    #[error("a count of the node {node:?} would pass 2^64 - 1; start a new total")]
    CountOverflow {
        /// The node's name.
        node: String,
    },
    /// The counters do not fit one storage binding.
    #[error("the statistics layout {layout:?} needs {bytes} bytes, and the device binds {limit}")]
    TooLarge {
        /// The layout's name.
        layout: String,
        /// The size of its buffer.
        bytes: usize,
        /// The largest storage binding.
        limit: u32,
    },
    /// A shader counted for a node or a gauge past the end of the layout.
    #[error(
        "a shader used {kind} {index}, but the statistics layout {:?} has {} nodes and {} gauges",
        counted.layout().name(),
        counted.nodes().len(),
        counted.gauges().len()
    )]
    UnknownIndex {
        /// `node` or `gauge`.
        kind: &'static str,
        /// The highest such index.
        index: u32,
        /// What was counted for the nodes and gauges that exist.
        counted: Box<Snapshot>,
    },
}
