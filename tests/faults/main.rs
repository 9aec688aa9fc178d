//! What happens when the driver fails, memory is unusual, or a renderer runs for a long time.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod allocator;
mod creation;
mod device_loss;
mod driver;
mod host_services;
mod job;
mod memory;
mod soak;
