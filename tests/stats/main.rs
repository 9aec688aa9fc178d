//! Counters, gauges, findings and their trip from the GPU to the log.
#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../../benches/speed/plain.rs"]
mod plain;
#[path = "../support/mod.rs"]
mod support;

mod accumulation;
mod cases;
mod counter;
mod counting;
mod findings;
mod host_pipeline;
mod layout;
mod reporter;
mod ring;
mod text;
