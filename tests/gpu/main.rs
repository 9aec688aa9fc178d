//! The device, its resources, frames and readback.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod barriers;
mod buffers;
mod devices;
mod dispatches;
mod embedding;
mod frames;
mod images;
mod readback;

/// Asserts that a call fails with a `GpuError` that matches a pattern.
macro_rules! assert_fails {
    ($call:expr, $pattern:pat $(if $guard:expr)?) => {
        match $crate::support::gpu_error($call) {
            $pattern $(if $guard)? => {}
            other => panic!("expected {}, got {other:?}", stringify!($pattern)),
        }
    };
}
use assert_fails;
