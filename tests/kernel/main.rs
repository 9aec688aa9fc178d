//! Kernels, as users call them.
#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

#[path = "../support/mod.rs"]
mod support;

mod append;
mod barriers;
mod binding;
mod bindless;
mod blit;
mod constants;
mod errors;
mod foreign;
mod grids;
mod hosts;
mod images;
mod replace;

use fanout::kernel::{BindingFault, KernelError};
use fanout::{Error, Gpu, Kernels, Shader};

/// Compiles GLSL that lacks only its `#version` line.
fn shader(source: &str) -> Shader {
    let compiled = fanout::compile::source("test.comp", &format!("#version 450\n{source}"));
    compiled.unwrap_or_else(|error| panic!("{error}"))
}

fn kernels(gpu: &Gpu, source: &str) -> Kernels {
    Kernels::new(gpu, &shader(source)).unwrap()
}

/// Runs one group of a kernel, and waits for it.
fn run_once(gpu: &fanout::Headless, kernels: &Kernels, name: &str) -> fanout::Result<()> {
    let kernel = kernels.find(name)?;
    gpu.run(|recorder| kernels.dispatch(&kernel).groups(recorder, [1, 1, 1]))
}

#[track_caller]
fn kernel_error<T: std::fmt::Debug>(result: fanout::Result<T>) -> KernelError {
    match result {
        Err(Error::Kernel(error)) => error,
        other => panic!("expected a kernel error, got {other:?}"),
    }
}

/// The fault of an error that must name `binding`.
#[track_caller]
fn fault<T: std::fmt::Debug>(result: fanout::Result<T>, binding: &str) -> BindingFault {
    match kernel_error(result) {
        KernelError::Binding {
            binding: named,
            fault,
            ..
        } if named == binding => fault,
        other => panic!("expected a fault in `{binding}`, got {other:?}"),
    }
}

#[track_caller]
fn assert_mentions<T: std::fmt::Debug>(result: fanout::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
