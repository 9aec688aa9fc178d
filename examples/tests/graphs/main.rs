//! The examples that are built on work graphs, run as a user runs them.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod cull;
mod mandelbrot;
mod shortest_paths;
mod xray;
