//! Work graphs, on a device.

#[path = "../support/mod.rs"]
mod support;

mod arrays;
mod broadcasting;
mod coalescing;
mod common;
mod cycles;
mod features;
mod fuzz;
mod hosting;
mod limits;
mod mistakes;
mod pragma_mistakes;
mod probe;
mod sources;

mod frames;

mod inputs;

mod jobs;

mod memory;

mod recursion;

mod statistics;

mod tree_model;

mod trees;

mod views;
