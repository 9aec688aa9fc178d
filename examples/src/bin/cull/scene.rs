//! Objects with bounding spheres, and a tree of boxes over them.

use std::path::Path;

use examples::Outcome;
use examples::text::TextFile;
use glam::Vec3;

use crate::{Bounds, Object};

/// `GROUP_OBJECTS` in `cull.comp`.
const LEAF_OBJECTS: usize = 32;
/// So many fit the smallest storage binding that a device may have.
const MOST_OBJECTS: usize = 1 << 22;
/// Sums of a few such values stay finite.
const LARGEST_VALUE: f32 = 1e30;

pub struct Scene {
    pub objects: Vec<Object>,
    /// The root is first.
    pub boxes: Vec<Bounds>,
}

impl Scene {
    pub fn read(path: &Path) -> Outcome<Self> {
        const EXPECTED: &str = "a sphere as `x y z radius`";
        let file = TextFile::read(path)?;
        let spheres =
            file.lines().map(|line| {
                let sphere: [f32; 4] = line.values(EXPECTED)?;
                match sphere.iter().all(|value| value.abs() <= LARGEST_VALUE) && sphere[3] >= 0.0 {
                    true => Ok(sphere),
                    false => Err(line
                        .unexpected(line.text, "numbers within 1e30, and a radius of 0 or more")),
                }
            });
        let spheres: Vec<_> = spheres.collect::<Result<_, _>>()?;
        match spheres.len() {
            1..=MOST_OBJECTS => Ok(Self::new(spheres)),
            count => Err(format!(
                "`{}` has {count} spheres, and must have 1 to {MOST_OBJECTS}",
                path.display()
            )
            .into()),
        }
    }

    /// A quarter of a million trees on rolling hills around the origin.
    pub fn forest() -> Self {
        let spots = (-256..256)
            .flat_map(|row| (-256..256).map(move |column| (4.0 * column as f32, 4.0 * row as f32)));
        Self::new(spots.map(|(x, z)| {
            [
                x,
                8.0 * ((x / 70.0).sin() + (z / 50.0).sin()) - 20.0,
                z,
                1.5,
            ]
        }))
    }

    fn new(spheres: impl IntoIterator<Item = [f32; 4]>) -> Self {
        let object = |([x, y, z, radius], instance): ([f32; 4], u32)| Object {
            centre: [x, y, z],
            radius,
            instance,
            ..Default::default()
        };
        let mut objects: Vec<_> = spheres.into_iter().zip(0..).map(object).collect();
        let mut boxes = vec![Bounds::around(&objects, 0)];
        let mut next = 0;
        while let Some(&Bounds {
            first_object,
            object_count,
            radii,
            ..
        }) = boxes.get(next)
        {
            let inside = &mut objects[first_object as usize..][..object_count as usize];
            if inside.len() > LEAF_OBJECTS {
                let (axis, half) = (Vec3::from(radii).max_position(), inside.len() / 2);
                inside.select_nth_unstable_by(half, |one, other| {
                    one.centre[axis].total_cmp(&other.centre[axis])
                });
                boxes[next].first_child = boxes.len() as u32;
                boxes.push(Bounds::around(&inside[..half], first_object));
                boxes.push(Bounds::around(&inside[half..], first_object + half as u32));
            }
            next += 1;
        }
        Self { objects, boxes }
    }
}

impl Bounds {
    fn around(objects: &[Object], first_object: u32) -> Self {
        let (low, high) = objects
            .iter()
            .fold((Vec3::MAX, Vec3::MIN), |(low, high), object| {
                let centre = Vec3::from(object.centre);
                (
                    low.min(centre - object.radius),
                    high.max(centre + object.radius),
                )
            });
        // The margin covers the rounding of a large box, which would otherwise cut off small objects at its edge.
        let radii = (high - low) / 2.0 + 4.0 * f32::EPSILON * low.abs().max(high.abs());
        Self {
            centre: low.midpoint(high).into(),
            first_object,
            radii: radii.into(),
            object_count: objects.len() as u32,
            ..Default::default()
        }
    }
}
