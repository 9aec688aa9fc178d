//! Work graphs, on a device.

#[path = "../support/mod.rs"]
mod support;

mod abandoning;
mod arrays;
mod broadcasting;
mod coalescing;
mod common;
mod cycles;
mod features;
mod frames;
mod fuzz;
mod hosting;
mod inputs;
mod jobs;
mod limits;
mod memory;
mod mistakes;
mod pragma_mistakes;
mod probe;
mod recursion;
mod sources;
mod stacks;
mod staging;
mod statistics;
mod tree_model;
mod trees;
mod views;
