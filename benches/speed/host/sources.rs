//! Graphs of any length, and a way around the drivers' caches of pipelines.

use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};

use fanout::graph::Input;
use fanout::{Buffer, Headless};

use crate::harness::{Outcome, expect_equal};

const RECORDS: [u32; 3] = [1, 20, 300];
const FACTOR: u32 = 747_796_405;

/// A number for a shader to hold, so that no driver has compiled that shader before.
pub fn new_salt() -> u32 {
    RandomState::new().hash_one(0) as u32
}

#[derive(Clone, Copy, PartialEq)]
pub enum Modes {
    Threads,
    /// Thread, broadcasting and coalescing nodes take turns.
    Mixed,
}

/// Nodes in a row. Each scrambles its record and sends it on, and the last adds it to `sum`.
pub struct Chain {
    nodes: u32,
    modes: Modes,
    salt: u32,
}

impl Chain {
    pub fn new(nodes: u32, modes: Modes) -> Self {
        let salt = new_salt();
        Self { nodes, modes, salt }
    }

    pub fn glsl(&self) -> String {
        let mut text = format!(
            "#version 450
            #include <fanout/graph.glsl>
            layout(std430) buffer Sum {{ uint sum; }};
            uint scramble(uint value) {{ return (value ^ value >> 15) * {FACTOR}u + {}u; }}\n",
            self.salt
        );
        for node in 0..self.nodes {
            let turn = if self.modes == Modes::Mixed {
                node % 3
            } else {
                0
            };
            let (mode, most, parameter, condition, record) = match turn {
                0 => ("thread", 1, "value", "true", "value"),
                1 => (
                    "broadcasting size(32) grid(1)",
                    1,
                    "value",
                    "gl_LocalInvocationIndex == 0",
                    "value",
                ),
                _ => (
                    "coalescing size(32) batch(32) record(uint)",
                    32,
                    "count",
                    "gl_LocalInvocationIndex < count",
                    "fanout_record(gl_LocalInvocationIndex)",
                ),
            };
            let (entry, next) = (if node == 0 { "entry" } else { "" }, node + 1);
            let _ = writeln!(text, "#pragma node Node{node} {mode} {entry}");
            let call = if next < self.nodes {
                let _ = writeln!(text, "#pragma output Node{node} -> Node{next} max({most})");
                format!("fanout_send(Node{next}")
            } else {
                "atomicAdd(sum".to_owned()
            };
            let _ = writeln!(
                text,
                "void Node{node}(uint {parameter}) {{ if ({condition}) {call}, scramble({record})); }}"
            );
        }
        text
    }

    pub fn inputs(&self) -> [Input<'static>; 1] {
        [Input::records("Node0", &RECORDS)]
    }

    /// Fails unless `sum` holds what so many runs add up to.
    pub fn check(&self, gpu: &Headless, sum: &Buffer<u32>, runs: usize) -> Outcome {
        let scramble = |value: u32, _| {
            (value ^ value >> 15)
                .wrapping_mul(FACTOR)
                .wrapping_add(self.salt)
        };
        let results = RECORDS.map(|record| (0..self.nodes).fold(record, scramble));
        let one_run = results.into_iter().fold(0, u32::wrapping_add);
        let expected = one_run.wrapping_mul(runs as u32);
        expect_equal("sum", gpu.download(sum)?[0], expected)
    }
}
