//! Counters, gauges, findings and their trip from the GPU to the log.
#![allow(clippy::unwrap_used)]

mod accumulation;
mod cases;
mod findings;
mod layout;
mod reporter;
mod text;
