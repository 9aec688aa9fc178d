//! The mesh that is shown when none is given: a chambered shell.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3};

use crate::mesh::Mesh;

const TURNS: f64 = 4.5;
/// How many times wider each turn is than the one before.
const GROWTH: f64 = 2.9;
const CHAMBERS_PER_TURN: f64 = 17.0;
/// The turns at the mouth that have no chambers.
const LIVING_ROOM: f64 = 0.2;
const RIBS_PER_TURN: f64 = 102.0;
/// The side of a quad, in pixels, at which the facets cannot be seen.
const QUAD_PIXELS: f64 = 4.0;

/// The shell, with as many triangles as a picture `pixels` across needs.
pub fn mesh(pixels: u32) -> Mesh {
    let mut mesh = Mesh::default();
    // The mouth is about half as wide as the picture, and all that lies behind it is smaller.
    let steps = |length: f64, turn: f64| {
        (length * GROWTH.powf(turn).sqrt() * f64::from(pixels) / QUAD_PIXELS)
            .ceil()
            .max(6.0) as usize
    };

    for index in 0..(2.0 * TURNS) as u32 {
        let end = -0.5 * f64::from(index);
        let turn = |along: f64| end - 0.5 * along;
        add_sheet(
            &mut mesh,
            [steps(3.2, end), steps(1.2, end)],
            |along, around| shell(turn(along), ribs(turn(along), around), around),
        );
        // The tube that links the chambers.
        add_sheet(
            &mut mesh,
            [steps(0.6, end), steps(0.1, end)],
            |along, around| shell(turn(along) - LIVING_ROOM, 0.05, around),
        );
    }
    for index in 0..((TURNS - LIVING_ROOM) * CHAMBERS_PER_TURN) as u32 {
        let wall = -LIVING_ROOM - f64::from(index) / CHAMBERS_PER_TURN;
        add_sheet(
            &mut mesh,
            [steps(0.12, wall), steps(0.6, wall)],
            |outwards, around| {
                let turn = wall + 0.042 * outwards.powi(2);
                shell(turn, outwards, around)
            },
        );
    }
    // The lip of the mouth.
    add_sheet(
        &mut mesh,
        [steps(1.2, 0.0), steps(0.06, 0.0)],
        |around, across| {
            let (sine, cosine) = (TAU * across).sin_cos();
            shell(0.0007 * sine, ribs(0.0, around) + 0.01 * cosine, around)
        },
    );

    let pose =
        DQuat::from_rotation_x(-0.16) * DQuat::from_rotation_y(0.2) * DQuat::from_rotation_z(-0.2);
    mesh.transform(|point| pose * point);
    mesh
}

/// A point in the shell's tube. `turn` is 0 at the mouth and negative behind it, `outwards` is 1 on the
/// tube's wall, and `around` goes round the tube from 0 to 1.
fn shell(turn: f64, outwards: f64, around: f64) -> DVec3 {
    // At this radius each turn rests on the one before.
    let radius = outwards * (GROWTH - 1.0) / (GROWTH + 1.0);
    let (sideways, radial) = (TAU * around).sin_cos();
    let (sine, cosine) = (TAU * turn).sin_cos();
    let distance = 1.0 + radius * radial;
    GROWTH.powf(turn) * DVec3::new(distance * cosine, distance * sine, 0.8 * radius * sideways)
}

/// The wall's distance from the middle of the tube: 1, with ripples that sweep back over the flanks.
fn ribs(turn: f64, around: f64) -> f64 {
    let sweep = 0.02 * (TAU * around).cos();
    1.0 + 0.014 * (TAU * RIBS_PER_TURN * (turn + sweep)).sin()
}

/// Adds a surface that is given over the unit square.
fn add_sheet(mesh: &mut Mesh, [rows, columns]: [usize; 2], point: impl Fn(f64, f64) -> DVec3) {
    for row in 0..=rows {
        for column in 0..=columns {
            let here = mesh.vertices.len();
            mesh.vertices.push(point(
                row as f64 / rows as f64,
                column as f64 / columns as f64,
            ));
            if row > 0 && column > 0 {
                let above = here - columns - 1;
                mesh.triangles
                    .extend([[above - 1, above, here], [above - 1, here, here - 1]]);
            }
        }
    }
}
