//! Counters, gauges, findings and their trip from the GPU to the log.
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod accumulation;
mod cases;
mod counter;
mod counting;
mod findings;
mod layout;
mod reporter;
mod ring;
mod text;
