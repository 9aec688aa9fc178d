//! Work graphs: nodes written in GLSL that make work for each other, on any Vulkan device.
//!
#![doc = include_str!("../../docs/graphs.md")]
#![doc = include_str!("../../docs/inspecting.md")]

mod error;
#[allow(
    clippy::module_inception,
    reason = "the module is named for its one type"
)]
mod graph;
mod growth;
mod input;
mod memory;
mod options;
mod readout;
mod record_text;
mod report;
mod reports;
mod run;
mod schedule;
mod seed;
mod services;
mod shape;
mod storage;
mod sweeps;
mod views;
mod worst_case;

pub use error::GraphError;
pub use graph::Graph;
pub use input::Input;
pub use options::{GraphOptions, Memory, MemoryNeeds, Timing};
pub use report::{Offence, Offender, OutputCount, PassTime, QueueReport, Report};
