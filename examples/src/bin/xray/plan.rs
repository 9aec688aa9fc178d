//! Projects a mesh, and cuts the work into batches that are sure to fit the GPU's buffers.

use std::ops::Range;

use examples::Outcome;
use glam::{DVec2, DVec3, UVec2, Vec3Swizzles};

use crate::mesh::{Mesh, area_vector};
use crate::{Piece, Triangle};

/// The longest side of a picture. Its largest triangle must fit one batch.
pub const LONGEST_SIDE: u32 = 2048;
const SHORTEST_GRID_SIDE: u32 = 16;
const BATCH_POINTS: usize = 1 << 21;
const BATCH_TRIANGLES: usize = 1 << 19;
/// With more overdraw than this, the grid gets coarser than the picture, so that the frame stays short.
const FRAME_POINTS: usize = 1 << 26;
const POINTS_PER_TRIANGLE: usize = 16;
/// In pixels. A thinner triangle is widened, so that one seen edge-on still has somewhere to put its area.
const LEAST_WIDTH: f64 = 1.0 / 16.0;

/// The triangles of one run of the graph.
#[derive(Default)]
pub struct Batch {
    pub triangles: Range<usize>,
    /// No level of the recursion has more pieces, and the last has one for each point.
    pub most_points: usize,
}

pub struct Plan {
    /// The histogram's columns and rows.
    pub cells: UVec2,
    pub triangles: Vec<Triangle>,
    pub batches: Vec<Batch>,
    /// The whole surface, in square cells.
    pub area: f64,
}

impl Plan {
    pub fn new(mut mesh: Mesh, picture: UVec2) -> Outcome<Self> {
        let mut cells = picture;
        loop {
            mesh.fit_into(cells.as_dvec2())?;
            let plan = Self::on_grid(&mesh, cells);
            let points: usize = plan.batches.iter().map(|batch| batch.most_points).sum();
            if points <= FRAME_POINTS.max(POINTS_PER_TRIANGLE * plan.triangles.len())
                || cells.min_element() < 2 * SHORTEST_GRID_SIDE
            {
                return Ok(plan);
            }
            cells /= 2;
        }
    }

    fn on_grid(mesh: &Mesh, cells: UVec2) -> Self {
        let (centre, radii) = mesh.bounds();
        // A flat mesh is all at middle depth.
        let nearness = |corner: DVec3| 0.5 + 0.5 * (corner.z - centre.z) / radii.z.max(1.0);
        let triangles: Vec<_> = mesh
            .corners()
            .map(|corners| Triangle::project(corners, nearness))
            .collect();

        let (mut batches, mut batch) = (Vec::new(), Batch::default());
        for (index, triangle) in triangles.iter().enumerate() {
            let points = triangle.most_points();
            if batch.most_points + points > BATCH_POINTS || batch.triangles.len() == BATCH_TRIANGLES
            {
                batches.push(std::mem::replace(
                    &mut batch,
                    Batch {
                        triangles: index..index,
                        most_points: 0,
                    },
                ));
            }
            batch.triangles.end += 1;
            batch.most_points += points;
        }
        batches.push(batch);
        let area = mesh
            .corners()
            .map(|corners| area_vector(corners).length())
            .sum();
        Self {
            cells,
            triangles,
            batches,
            area,
        }
    }

    /// The most points of any batch.
    pub fn most_points(&self) -> usize {
        self.batches
            .iter()
            .map(|batch| batch.most_points)
            .fold(0, usize::max)
    }

    /// The graph's input: one piece that holds each triangle of the batch.
    pub fn pieces(&self, batch: &Batch) -> Vec<Piece> {
        let whole = |(triangle, index): (&Triangle, u32)| {
            let size = UVec2::from(triangle.extent)
                .max_element()
                .next_power_of_two();
            Piece {
                triangle: index,
                x: 0,
                y: 0,
                size,
            }
        };
        self.triangles[batch.triangles.clone()]
            .iter()
            .zip(0..)
            .map(whole)
            .collect()
    }
}

impl Triangle {
    fn project(mut corners: [DVec3; 3], nearness: impl Fn(DVec3) -> f64) -> Self {
        let area = area_vector(corners).length();
        let side = |first: usize| {
            corners[first]
                .xy()
                .distance_squared(corners[(first + 1) % 3].xy())
        };
        let longest = (0..3)
            .max_by(|&one, &other| side(one).total_cmp(&side(other)))
            .unwrap_or(0);
        corners.rotate_left(longest);
        if area_vector(corners).z < 0.0 {
            corners.swap(0, 1);
        }

        let [a, b, c] = widened(corners.map(|corner| corner.xy()));
        let origin = a.min(b).min(c).floor();
        let from_origin = |corner: DVec2| (corner - origin).as_vec2().into();
        Self {
            a: from_origin(a),
            b: from_origin(b),
            c: from_origin(c),
            origin: origin.as_uvec2().into(),
            extent: (a.max(b).max(c).ceil() - origin).as_uvec2().into(),
            nearness: corners.map(|corner| nearness(corner) as f32),
            thickness: (2.0 * area / (b - a).perp_dot(c - a)) as f32,
        }
    }

    /// Every pixel that the triangle touches lies within one pixel of it, across and down, so the area
    /// of that wider shape bounds their number.
    fn most_points(&self) -> usize {
        let [a, b, c] = [self.a, self.b, self.c].map(glam::Vec2::from);
        let [width, height] = self.extent.map(|length| length as usize);
        let area = ((b - a).perp_dot(c - a) / 2.0).ceil() as usize;
        (area + 2 * (width + height) + 4).min(width * height)
    }
}

/// The triangle, with its longest side `a b` and its height both at least [`LEAST_WIDTH`].
fn widened([a, b, c]: [DVec2; 3]) -> [DVec2; 3] {
    let along = (b - a).normalize_or(DVec2::X);
    let b = a + along * a.distance(b).max(LEAST_WIDTH);
    let height = along.perp_dot(c - a);
    [a, b, c + along.perp() * (LEAST_WIDTH - height).max(0.0)]
}
