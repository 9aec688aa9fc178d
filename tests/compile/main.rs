//! GLSL to shaders, and SPIR-V to interfaces. Nothing here needs a GPU.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod building;
mod fuzzing;
mod includes;
mod kernels;
mod manual;
mod reflection;
mod saved_forms;
mod spirv;
mod structs;

use std::fs;
use std::path::PathBuf;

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

/// A folder of one test's own, with a space in its path. It is removed when dropped.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let name = format!("fanout {name} {}", std::process::id());
        Self(std::env::temp_dir().join(name))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
