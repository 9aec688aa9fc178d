//! The Koch snowflake: a regular expansion whose last level is kept.

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;

use super::peer::{Levels, Peer};
use super::runner::{Call, Solution};
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_close, expect_equal};

type Edge = [[f32; 2]; 2];

/// A triangle with sides of 1, anticlockwise so that the bumps point outwards.
const CORNERS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.5, 0.866_025_4]];
const TRIANGLE: [Edge; 3] = [
    [CORNERS[0], CORNERS[1]],
    [CORNERS[1], CORNERS[2]],
    [CORNERS[2], CORNERS[0]],
];

struct Snowflake {
    depth: u32,
    drawn_count: Buffer<u32>,
    drawn: Buffer<Edge>,
}

impl Problem for Snowflake {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        rec.fill(&self.drawn_count, 0)?;
        Ok(rec.fill(&self.drawn, 0)?)
    }

    /// The right number of edges, in a closed outline, around the area that the formula gives.
    fn check(&self, gpu: &Headless) -> Outcome {
        expect_equal(
            "edge count",
            gpu.download(&self.drawn_count)?[0] as usize,
            self.drawn.len(),
        )?;
        let edges = gpu.download(&self.drawn)?;
        let sum_of_end = |end: usize| {
            let bits = edges.iter().map(|edge| bytemuck::cast::<_, u64>(edge[end]));
            bits.fold(0, u64::wrapping_add)
        };
        expect_equal("sum of the edges' ends", sum_of_end(1), sum_of_end(0))?;

        let cross = |edge: &Edge| {
            let [[ax, ay], [bx, by]] = edge.map(|point| point.map(f64::from));
            ax * by - ay * bx
        };
        let area = edges.iter().map(cross).sum::<f64>() / 2.0;
        let growth = (8.0 - 3.0 * (4.0f64 / 9.0).powi(self.depth as i32)) / 5.0;
        expect_close("area", area, growth * 3.0f64.sqrt() / 4.0)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, depth) = (bench.gpu(), bench.size(10, 7));
    let Some(mut workload) = bench.workload(GROUP, &format!("koch({depth})")) else {
        return Ok(());
    };
    let records_by_level = Vec::from_iter((0..=depth).map(|level| 3 << (2 * level)));
    let problem = Snowflake {
        depth,
        drawn_count: gpu.buffer(1)?,
        drawn: gpu.buffer(3 << (2 * depth))?,
    };
    workload.set_items(records_by_level.iter().sum::<u32>().into());

    Solution {
        problem: &problem,
        shader: compile(glsl!("koch.comp"), &[("DEPTH", depth)])?,
        bind: &|graph| {
            graph.set("drawn_count", &problem.drawn_count)?;
            graph.set("drawn", &problem.drawn)
        },
        inputs: &[Input::records("Bend", &TRIANGLE)],
        launches: &[("Bend", records_by_level.iter().sum())],
        call: Call::Job,
    }
    .measure(&mut workload);

    let levels = Levels {
        shader: &compile(glsl!("koch_plain.comp"), &[])?,
        buffers: vec![problem.drawn_count.bytes(), problem.drawn.bytes()],
        constants: &[],
        entries: &TRIANGLE,
        records_by_level: &records_by_level,
    };
    workload.measure(PLAIN, |gpu| Peer::by_levels(gpu, &problem, levels));
    Ok(())
}
