//! Work graphs beside hand-written Vulkan.
//!
//! Each workload has its rule in a `.glsl` file that both sides include, and a [`Problem`] that
//! holds its inputs and outputs and knows the right answer.

mod broadcast;
mod checksum;
mod classify;
mod koch;
mod mandelbrot;
mod peer;
mod runner;
mod shortest_paths;
mod three_nodes;
mod tree;
#[path = "../../../tests/graph/tree_model.rs"]
mod tree_model;
mod wide;
mod xray;

use fanout::compile::Compiler;
use fanout::gpu::{Headless, Recorder};
use fanout::shader::Shader;

use crate::harness::{Bench, Outcome};

/// The group of the workloads that have no CUDA peer.
const GROUP: &str = "graph";

/// A file's name and text, embedded so that the binary runs with no checkout.
macro_rules! glsl {
    ($name:literal) => {
        ($name, include_str!(concat!("shaders/", $name)))
    };
    (test $name:literal) => {
        (
            $name,
            include_str!(concat!("../../../tests/graph/shaders/", $name)),
        )
    };
    (example $name:literal) => {
        (
            $name,
            include_str!(concat!("../../../examples/shaders/", $name)),
        )
    };
}
use glsl;

const INCLUDES: &[(&str, &str)] = &[
    glsl!("broadcast.glsl"),
    glsl!("classify.glsl"),
    glsl!("grid.glsl"),
    glsl!("koch.glsl"),
    glsl!("levels.glsl"),
    glsl!("wide.glsl"),
    glsl!(test "pcg.glsl"),
    glsl!(test "tree.glsl"),
    glsl!(example "mandelbrot.glsl"),
    glsl!(example "xray.glsl"),
];

/// The outputs of a workload, which each contender fills in turn.
trait Problem {
    /// Takes away the result of the frame before.
    fn clear(&self, rec: &mut Recorder) -> Outcome;

    /// Fails unless the outputs are right.
    fn check(&self, gpu: &Headless) -> Outcome;
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    tree::run(bench)?;
    three_nodes::run(bench)?;
    koch::run(bench)?;
    classify::run(bench)?;
    broadcast::run(bench)?;
    mandelbrot::run(bench)?;
    shortest_paths::run(bench)?;
    xray::run(bench)?;
    wide::run(bench)
}

fn compile((name, text): (&str, &str), defines: &[(&str, u32)]) -> Outcome<Shader> {
    let mut compiler = Compiler::new();
    for (name, text) in INCLUDES {
        compiler = compiler.include_text(name, text);
    }
    for (name, value) in defines {
        compiler = compiler.define(name, value);
    }
    Ok(compiler.source(name, text)?)
}
