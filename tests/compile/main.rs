//! GLSL to shaders, and SPIR-V to interfaces. Nothing here needs a GPU.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod kernels;
mod reflection;

use fanout::compile::{self, Diagnostic};
use fanout::shader::{Interface, Shader};

fn shader(text: &str) -> Shader {
    compile::source("test.comp", text).unwrap_or_else(|error| panic!("{error}"))
}

fn interface(text: &str) -> Interface {
    shader(text).entries()[0].interface().clone()
}

/// The first mistake that the compiler finds.
fn mistake(text: &str) -> Diagnostic {
    let error = compile::source("test.comp", text).unwrap_err();
    error
        .diagnostics()
        .first()
        .unwrap_or_else(|| panic!("{error}"))
        .clone()
}

fn workgroup_size(interface: &Interface) -> [u32; 3] {
    interface
        .workgroup_size
        .each_ref()
        .map(|count| count.default_value())
}

fn binding_names(interface: &Interface) -> Vec<&str> {
    interface
        .bindings
        .iter()
        .map(|binding| binding.name())
        .collect()
}
