//! What the graph tests share.

use fanout::gpu::Gpu;
use fanout::graph::{Graph, GraphOptions, Memory, Report};
use fanout::shader::Shader;
use fanout::stats::NodeCounters;

/// Compiles a graph from the text that follows its `#version` and include lines.
pub fn compile(body: &str) -> Shader {
    let text = format!("#version 450\n#include <fanout/graph.glsl>\n{body}");
    fanout::compile::source("test.comp", &text).unwrap_or_else(|error| panic!("{error}"))
}

pub fn with_memory(gpu: &Gpu, shader: &Shader, memory: Memory) -> Graph {
    let options = GraphOptions {
        memory,
        ..GraphOptions::default()
    };
    Graph::with_options(gpu, shader, options).unwrap_or_else(|error| panic!("{error}"))
}

pub fn default_and_minimum() -> [Memory; 2] {
    [Memory::default(), Memory::Minimum]
}

pub fn counters(report: &Report, node: &str) -> NodeCounters {
    *report
        .statistics
        .node(node)
        .unwrap_or_else(|| panic!("no node {node}"))
}

/// Each entry record `n` sends 0 to 7 along an `ordered` output, so that they have to wait in a queue,
/// and `Sum` adds `scale * (8 * n + k)` for each.
pub const SPREAD_AND_SUM: &str = "
    layout(std430) buffer Total { uint total; };
    layout(push_constant) uniform Constants { uint scale; };

    #pragma node Spread thread entry
    #pragma output Spread -> Sum max(8) ordered
    void Spread(uint n) {
        for (uint k = 0; k < 8; ++k) fanout_send(Sum, 8 * n + k);
    }

    #pragma node Sum thread
    void Sum(uint value) { atomicAdd(total, scale * value); }
";

/// What [`SPREAD_AND_SUM`] makes of the records `0..count` at a scale of 1.
pub fn spread_sum(count: u32) -> u32 {
    (0..8 * count).fold(0, u32::wrapping_add)
}
