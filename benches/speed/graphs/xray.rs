//! The graph of the example `xray`, which cuts triangles into pixels, on generated triangles.
//!
//! Corners lie on eighths of a pixel, so the GPU's floats and the CPU's integers agree exactly on
//! which pixels a triangle touches.

use bytemuck::{Pod, Zeroable};
use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;
use fanout::kernel::AppendBuffer;

use super::peer::{Levels, Peer};
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_close, expect_equal};

const STEPS_PER_PIXEL: i32 = 8;
const LARGEST_SIZE: u32 = 128;
const PICTURE_SIDE: u32 = 2048;

/// As in `xray.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Triangle {
    corners: [[f32; 2]; 3],
    origin: [u32; 2],
    extent: [u32; 2],
    nearness: [f32; 3],
    thickness: f32,
}

/// Its triangle, x, y and size.
type Piece = [u32; 4];
/// Its x, y, near area and far area.
type Point = [f32; 4];
/// In steps, wound so that the area is not negative.
type Corners = [[i32; 2]; 3];

/// Twice the area of the triangle p, q, point.
fn side([px, py]: [i32; 2], [qx, qy]: [i32; 2], [x, y]: [i32; 2]) -> i32 {
    (qx - px) * (y - py) - (qy - py) * (x - px)
}

/// What the triangles so far come to.
#[derive(Default)]
struct Model {
    triangles: Vec<Triangle>,
    entries: Vec<Piece>,
    pieces_by_level: Vec<u32>,
    points: u32,
    /// Of each point's index in the picture.
    pixel_sum: u64,
    area: f64,
}

impl Model {
    /// Adds a triangle that fits a square of 4 to 128 pixels. Each size is a quarter as common as
    /// the one before, as in a mesh seen in perspective.
    fn add(&mut self, index: u32) {
        let random = |which: u32| pcg(pcg(index).wrapping_add(which));
        let size = LARGEST_SIZE.min(4 << (random(0).trailing_zeros() / 2));
        let step = |which| (random(which) % (size * STEPS_PER_PIXEL as u32)) as i32;
        let mut corners = [1, 3, 5].map(|which| [step(which), step(which + 1)]);
        let doubled_area = side(corners[0], corners[1], corners[2]);
        if doubled_area < 0 {
            corners.swap(0, 1);
        }
        let origin = [7, 8].map(|which| random(which) % (PICTURE_SIDE - size));
        self.area += f64::from(doubled_area.abs()) / f64::from(2 * STEPS_PER_PIXEL.pow(2));
        self.entries.push([index, 0, 0, size]);
        self.triangles.push(Triangle {
            corners: corners
                .map(|corner| corner.map(|steps| steps as f32 / STEPS_PER_PIXEL as f32)),
            origin,
            extent: [size, size],
            nearness: [0.0, 0.5, 1.0],
            thickness: 1.0,
        });
        self.split(&corners, [index, 0, 0, size], 0);
    }

    fn split(&mut self, corners: &Corners, [triangle, x, y, size]: Piece, level: usize) {
        self.pieces_by_level
            .resize(self.pieces_by_level.len().max(level + 1), 0);
        self.pieces_by_level[level] += 1;
        if size == 1 {
            let [left, top] = self.triangles[triangle as usize].origin;
            self.points += 1;
            self.pixel_sum += pixel_index(left + x, top + y);
            return;
        }
        let half = size / 2;
        for (x, y) in [(x, y), (x + half, y), (x, y + half), (x + half, y + half)] {
            let square = [[x, y], [x + half, y], [x, y + half], [x + half, y + half]]
                .map(|corner| corner.map(|pixels| pixels as i32 * STEPS_PER_PIXEL));
            let reaches_inside = |edge: usize| {
                square
                    .iter()
                    .any(|&corner| side(corners[edge], corners[(edge + 1) % 3], corner) > 0)
            };
            if (0..3).all(reaches_inside) {
                self.split(corners, [triangle, x, y, half], level + 1);
            }
        }
    }
}

fn pixel_index(x: u32, y: u32) -> u64 {
    (y * PICTURE_SIDE + x).into()
}

struct Surface {
    model: Model,
    triangles: Buffer<Triangle>,
    points: AppendBuffer<Point>,
}

impl Problem for Surface {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        rec.keep(&self.triangles)?;
        rec.fill(self.points.items(), 0)?;
        Ok(self.points.reset(rec)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        let count = gpu.run(|rec| self.points.read_count(rec))?.get()?;
        expect_equal("points that did not fit", count.overflows, 0)?;
        let points = gpu.download(self.points.items())?;
        let pixels = points
            .iter()
            .map(|&[x, y, ..]| pixel_index(x as u32, y as u32));
        expect_equal(
            "sum of the points' pixels",
            pixels.sum(),
            self.model.pixel_sum,
        )?;
        let area = points
            .iter()
            .map(|&[.., near, far]| f64::from(near + far))
            .sum();
        expect_close("area", area, self.model.area)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, count) = (bench.gpu(), bench.size(1 << 18, 1 << 12));
    let Some(mut workload) = bench.workload(GROUP, "xray") else {
        return Ok(());
    };
    let mut model = Model::default();
    (0..count).for_each(|index| model.add(index));
    let problem = Surface {
        triangles: gpu.buffer_from(&model.triangles)?,
        points: AppendBuffer::new(gpu, model.points as usize)?,
        model,
    };
    let pieces = problem.model.pieces_by_level.iter().sum::<u32>();
    workload.set_items(pieces.into());

    Solution {
        problem: &problem,
        shader: compile(glsl!(example "xray.comp"), &[])?,
        bind: &|graph| {
            graph.set("triangles", &problem.triangles)?;
            graph.set("points", &problem.points)
        },
        inputs: &[Input::buffer(
            "Split",
            &gpu.buffer_from(&problem.model.entries)?,
        )],
        launches: &[("Split", pieces), ("Plot", problem.model.points)],
        call: Call::Job,
    }
    .measure(&mut workload);

    let levels = Levels {
        shader: &compile(glsl!("xray_plain.comp"), &[])?,
        buffers: vec![problem.triangles.bytes(), problem.points.buffer().bytes()],
        constants: &[],
        entries: &problem.model.entries,
        records_by_level: &problem.model.pieces_by_level,
    };
    workload.measure(PLAIN, |gpu| Peer::by_levels(gpu, &problem, levels));
    Ok(())
}
