//! Work graphs, on a device.

#[path = "../support/mod.rs"]
mod support;

mod common;

mod frames;

mod inputs;

mod jobs;

mod memory;

mod recursion;

mod statistics;

mod tree_model;

mod trees;

mod views;
