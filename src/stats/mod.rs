//! Per-node counters, gauges and findings, and their trip from the GPU to the log.
//!
//! A [`Layout`] says what is counted and what the limits are. A [`Snapshot`] holds the counts of
//! one frame, or of many added up. Its [`Finding`]s name the limits that were broken or nearly so,
//! and a [`Reporter`] logs them without flooding the log. A graph counts by itself; plain
//! kernels and a host's own pipelines count through [`Stats`].
#![doc = include_str!("../../docs/statistics.md")]

mod collector;
mod error;
mod findings;
mod layout;
mod reporter;
#[cfg(feature = "serde")]
mod serialized;
mod snapshot;
pub(crate) mod text;

pub use collector::{FrameSnapshot, Stats};
pub use error::StatsError;
pub use findings::{Finding, FindingKind};
pub use layout::{Gauge, Layout, Node};
pub use reporter::Reporter;
pub use snapshot::{NodeCounters, Snapshot};
