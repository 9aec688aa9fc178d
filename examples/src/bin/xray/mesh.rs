//! A triangle mesh, and how it is placed in the picture.

use examples::Outcome;
use glam::{DVec2, DVec3, Vec3Swizzles};

/// The share of the picture's width or height that the mesh fills.
const FILL: f64 = 0.9;
/// A side of the mesh must show this many times the surface of its front to be chosen instead.
const SIDE_ADVANTAGE: f64 = 4.0;

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<DVec3>,
    pub triangles: Vec<[usize; 3]>,
}

impl Mesh {
    pub fn corners(&self) -> impl Iterator<Item = [DVec3; 3]> {
        self.triangles
            .iter()
            .map(|triangle| triangle.map(|index| self.vertices[index]))
    }

    /// The centre and the half size of the box around the triangles.
    pub fn bounds(&self) -> (DVec3, DVec3) {
        let (low, high) = self
            .corners()
            .flatten()
            .fold((DVec3::MAX, DVec3::MIN), |(low, high), point| {
                (low.min(point), high.max(point))
            });
        (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0)
    }

    /// Moves the mesh into a picture of `size`: x and y are then pixels, and z grows towards the viewer.
    ///
    /// It is seen from the front, along z, unless it is nearly edge-on from there.
    pub fn fit_into(&mut self, size: DVec2) -> Outcome {
        let (centre, radii) = self.bounds();
        self.transform(|point| (point - centre) / radii.max_element());

        self.triangles.retain(|triangle| {
            area_vector(triangle.map(|index| self.vertices[index])).length() > 0.0
        });
        if self.triangles.is_empty() {
            return Err(
                "the mesh has no surface: the corners of every face lie on one line".into(),
            );
        }
        let shown: DVec3 = self
            .corners()
            .map(|corners| area_vector(corners).abs())
            .sum();
        if shown.x.max(shown.y) > SIDE_ADVANTAGE * shown.z {
            self.transform(|point| match shown.x > shown.y {
                true => DVec3::new(-point.z, point.y, point.x),
                false => DVec3::new(point.x, -point.z, point.y),
            });
        }

        let (centre, radii) = self.bounds();
        let scale = FILL * (size / 2.0 / radii.xy()).min_element();
        self.transform(|point| {
            (point - centre) * DVec3::new(scale, -scale, scale) + (size / 2.0).extend(0.0)
        });
        Ok(())
    }

    pub fn transform(&mut self, transform: impl Fn(DVec3) -> DVec3) {
        for vertex in &mut self.vertices {
            *vertex = transform(*vertex);
        }
    }
}

/// The triangle's normal, as long as its area.
pub fn area_vector([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a) / 2.0
}
