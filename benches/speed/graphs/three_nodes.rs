//! One record through three nodes: the least that a graph costs.

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;

use super::peer::Peer;
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_equal};
use crate::plain::Plain;

const SEED: u32 = 7;

struct Answer(Buffer<u32>);

impl Problem for Answer {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        Ok(rec.fill(&self.0, 0)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        let expected = (0..3).fold(SEED, |value, step| pcg(value.wrapping_add(step)));
        expect_equal("answer", gpu.download(&self.0)?[0], expected)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let gpu = bench.gpu();
    let Some(mut workload) = bench.workload("overhead", "three nodes") else {
        return Ok(());
    };
    let problem = Answer(gpu.buffer(1)?);

    Solution {
        problem: &problem,
        shader: compile(glsl!("three_nodes.comp"), &[])?,
        bind: &|graph| graph.set("answer", &problem.0),
        inputs: &[Input::records("First", &[SEED])],
        launches: &[("First", 1), ("Second", 1), ("Third", 1)],
        call: Call::Frame,
    }
    .measure(&mut workload);

    let shader = compile(glsl!("three_nodes_plain.comp"), &[])?;
    workload.measure(PLAIN, |gpu| {
        let mut plain = Plain::new(gpu, &[problem.0.bytes(), gpu.buffer::<u32>(2)?.bytes()])?;
        let first = plain.pipeline(&shader, "First", &[])?;
        let second = plain.pipeline(&shader, "Second", &[])?;
        let third = plain.pipeline(&shader, "Third", &[])?;
        Ok(Peer::new(&problem, plain, move |commands| {
            commands.push(&[SEED]);
            commands.dispatch(first, [1, 1, 1]);
            for step in [second, third] {
                commands.barrier();
                commands.dispatch(step, [1, 1, 1]);
            }
        }))
    });
    Ok(())
}
