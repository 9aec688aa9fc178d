//! The graph of the example `mandelbrot`, which has all three launch modes.

use bytemuck::{Pod, Zeroable};
use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;
use fanout::kernel::Bytes;
use fanout::shader::Shader;

use super::peer::{Peer, longest_row};
use super::runner::{Call, Solution};
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_same_items};
use crate::plain::Plain;

/// The sides of the squares on each level.
const SIZES: [u32; 5] = [128, 64, 32, 16, 8];
const SPAN: f32 = 3.2;
/// The words of `Queue` in the peer's shader, and the size of its `Inside` kernel.
const QUEUE_WORDS: u32 = 4;
const INSIDE_GROUP_SIZE: u32 = 256;

/// As in `mandelbrot.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct View {
    top_left: [f32; 2],
    pixels: [u32; 2],
    pixel_size: f32,
    most_iterations: u32,
}

impl View {
    fn dwell(&self, [x, y]: [u32; 2]) -> u32 {
        let real = self.top_left[0] + x as f32 * self.pixel_size;
        let imaginary = self.top_left[1] - y as f32 * self.pixel_size;
        let (mut x, mut y, mut dwell) = (real, imaginary, 0);
        while dwell < self.most_iterations && x * x + y * y < 256.0 {
            (x, y, dwell) = (x * x - y * y + real, 2.0 * x * y + imaginary, dwell + 1);
        }
        dwell
    }
}

/// The same subdivision on the CPU. No square of these views is large enough to surround the set.
struct Model {
    view: View,
    dwells: Vec<u32>,
    squares_by_level: [u32; SIZES.len()],
}

impl Model {
    const UNKNOWN: u32 = u32::MAX;

    fn dwell(&mut self, pixel: [u32; 2], known: Option<u32>) -> u32 {
        let dwell = &mut self.dwells[(pixel[1] * self.view.pixels[0] + pixel[0]) as usize];
        if *dwell == Self::UNKNOWN {
            *dwell = known.unwrap_or_else(|| self.view.dwell(pixel));
        }
        *dwell
    }

    fn walk(&mut self, [x, y]: [u32; 2], level: usize) {
        self.squares_by_level[level] += 1;
        let (size, first) = (SIZES[level], self.dwell([x, y], None));
        let mut border = (0..size)
            .flat_map(|along| [[along, 0], [along, size - 1], [0, along], [size - 1, along]]);
        let is_uniform = border.all(|[dx, dy]| self.dwell([x + dx, y + dy], None) == first);
        if is_uniform || level + 1 == SIZES.len() {
            for index in 0..size * size {
                self.dwell(
                    [x + index % size, y + index / size],
                    is_uniform.then_some(first),
                );
            }
        } else {
            for quarter in 0..4 {
                self.walk(
                    [x + quarter % 2 * size / 2, y + quarter / 2 * size / 2],
                    level + 1,
                );
            }
        }
    }
}

struct Picture {
    model: Model,
    dwells: Buffer<u32>,
}

impl Picture {
    fn peer(&self, gpu: &Headless, shader: &Shader) -> Outcome<Peer<'_>> {
        let levels = SIZES.len() as u32;
        let capacity = self.model.squares_by_level.into_iter().fold(0, u32::max);
        if capacity > longest_row(gpu) {
            return Err(format!("{capacity} squares do not fit one row of workgroups").into());
        }
        let queues = gpu.buffer::<u32>(((levels + 1) * QUEUE_WORDS) as usize)?;
        let corners = gpu.buffer::<[u32; 2]>(((levels + 1) * capacity) as usize)?;
        let mut plain = Plain::new(gpu, &[self.dwells.bytes(), queues.bytes(), corners.bytes()])?;
        let mut pipeline =
            |kernel, level, threads| plain.pipeline(shader, kernel, &[level, capacity, threads]);
        let reset = pipeline("Reset", 0, levels + 1)?;
        let walks = (0..)
            .zip(SIZES)
            .map(|(level, size)| pipeline("Walk", level, 4 * size));
        let mut steps = walks.collect::<Outcome<Vec<_>>>()?;
        steps.push(pipeline("Inside", levels, INSIDE_GROUP_SIZE)?);

        let view = self.model.view;
        Ok(Peer::new(self, plain, move |commands| {
            commands.push(bytemuck::cast_slice(&[view]));
            commands.dispatch(reset, [1, 1, 1]);
            commands.barrier();
            commands.dispatch(
                steps[0],
                [view.pixels[0] / SIZES[0], view.pixels[1] / SIZES[0], 1],
            );
            for (level, &step) in (0..).zip(&steps).skip(1) {
                commands.barrier_before_indirect();
                commands.dispatch_indirect(step, &queues, level * QUEUE_WORDS);
            }
        }))
    }
}

impl Problem for Picture {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        Ok(rec.fill(&self.dwells, Model::UNKNOWN)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_same_items("dwells", &gpu.download(&self.dwells)?, &self.model.dwells)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, side) = (bench.gpu(), bench.size(4096, 512));
    let Some(mut workload) = bench.workload(GROUP, &format!("mandelbrot({side})")) else {
        return Ok(());
    };
    let view = View {
        top_left: [-0.7 - SPAN / 2.0, SPAN / 2.0],
        pixels: [side, side],
        pixel_size: SPAN / side as f32,
        most_iterations: 512,
    };
    let steps = || (0..side).step_by(SIZES[0] as usize);
    let corners = Vec::from_iter(steps().flat_map(|y| steps().map(move |x| [x, y])));
    let dwells = vec![Model::UNKNOWN; (side * side) as usize];
    let mut model = Model {
        view,
        dwells,
        squares_by_level: Default::default(),
    };
    corners.iter().for_each(|&corner| model.walk(corner, 0));
    let problem = Picture {
        dwells: gpu.buffer(model.dwells.len())?,
        model,
    };
    workload.set_items((side * side).into());

    Solution {
        problem: &problem,
        shader: compile(glsl!(example "mandelbrot.comp"), &[])?,
        bind: &|graph| {
            graph.set("View", Bytes(&view))?;
            graph.set("dwells", &problem.dwells)
        },
        inputs: &[Input::records("Start", &corners)],
        launches: &[("Decide", problem.model.squares_by_level.iter().sum())],
        call: Call::Job,
    }
    .measure(&mut workload);

    let shader = compile(glsl!("mandelbrot_plain.comp"), &[])?;
    workload.measure(PLAIN, |gpu| problem.peer(gpu, &shader));
    Ok(())
}
