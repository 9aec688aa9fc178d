//! Reads the faces of a Wavefront OBJ file as triangles.

use std::path::Path;

use earcut::Earcut;
use examples::Outcome;
use examples::text::{Line, TextFile};
use glam::DVec3;

use crate::mesh::Mesh;

pub fn read(path: &Path) -> Outcome<Mesh> {
    let file = TextFile::read(path)?;
    let mut mesh = Mesh::default();
    // A face may name vertices that come after it.
    let mut faces = Vec::new();
    let mut corners = Vec::new();

    let mut lines = file.lines();
    while let Some(line) = lines.next() {
        let mut statement = line.text.to_owned();
        while statement.ends_with('\\') {
            statement.pop();
            statement.extend([" ", lines.next().map_or("", |next| next.text)]);
        }
        let mut words = statement.split_whitespace();
        match words.next() {
            Some("v") => mesh.vertices.push(vertex(line, words)?),
            Some("f") => {
                let first = corners.len();
                for word in words {
                    corners.push(corner(line, word, mesh.vertices.len())?);
                }
                faces.push((line, first..corners.len()));
            }
            _ => {}
        }
    }
    if faces.is_empty() {
        return Err(format!(
            "`{}` is not an OBJ mesh: it has no faces, which are lines such as `f 1 2 3`",
            path.display()
        )
        .into());
    }
    for (line, range) in faces {
        add_face(&mut mesh, &corners[range]).map_err(|fault| line.fault(fault))?;
    }
    Ok(mesh)
}

/// A weight or a colour may follow the coordinates.
fn vertex<'a>(line: Line<'_>, mut words: impl Iterator<Item = &'a str>) -> Result<DVec3, String> {
    let mut coordinate = || {
        let word = words
            .next()
            .ok_or_else(|| line.fault("a vertex needs three coordinates"))?;
        let value = word.parse().ok().filter(|value: &f64| value.is_finite());
        value.ok_or_else(|| line.unexpected(word, "a finite number such as -1.5"))
    };
    Ok(DVec3::new(coordinate()?, coordinate()?, coordinate()?))
}

/// The vertex index in `vertex/texture/normal`. The file counts from 1, or back from -1.
fn corner(line: Line<'_>, word: &str, vertices_so_far: usize) -> Result<usize, String> {
    let index = match word
        .split_once('/')
        .map_or(word, |(vertex, _)| vertex)
        .parse::<isize>()
    {
        Ok(number @ 1..) => Some(number.unsigned_abs() - 1),
        Ok(number @ ..=-1) => vertices_so_far.checked_add_signed(number),
        _ => None,
    };
    index.ok_or_else(|| line.unexpected(word, "a vertex number, counted from 1 or back from -1"))
}

fn add_face(mesh: &mut Mesh, corners: &[usize]) -> Result<(), String> {
    if let Some(index) = corners.iter().find(|&&index| index >= mesh.vertices.len()) {
        return Err(format!(
            "the face uses vertex {}, and the file has {}",
            index + 1,
            mesh.vertices.len()
        ));
    }
    match *corners {
        [] | [_] | [_, _] => {
            return Err(format!(
                "a face needs three vertices, and this has {}",
                corners.len()
            ));
        }
        [a, b, c] => mesh.triangles.push([a, b, c]),
        _ => {
            let outline: Vec<_> = corners.iter().map(|&index| mesh.vertices[index]).collect();
            let order = triangulate(&outline);
            mesh.triangles.extend(
                order
                    .as_chunks::<3>()
                    .0
                    .iter()
                    .map(|triangle| [0, 1, 2].map(|at| corners[triangle[at]])),
            );
        }
    }
    Ok(())
}

/// Three indices for each triangle of a polygon, which may be concave.
fn triangulate(outline: &[DVec3]) -> Vec<usize> {
    let size = outline
        .iter()
        .map(|&point| (point - outline[0]).abs().max_element())
        .fold(0.0, f64::max);
    let points: Vec<_> = outline
        .iter()
        .map(|&point| (point - outline[0]) / size)
        .collect();
    let normal: DVec3 = points.windows(2).map(|pair| pair[0].cross(pair[1])).sum();
    let mut order = Vec::new();
    match normal
        .try_normalize()
        .map(|normal| normal.any_orthonormal_pair())
    {
        Some((across, up)) => Earcut::new().earcut(
            points
                .iter()
                .map(|point| [point.dot(across), point.dot(up)]),
            &[],
            &mut order,
        ),
        // It lies in no one plane, so any cut is as good as another.
        None => order.extend((2..outline.len()).flat_map(|last| [0, last - 1, last])),
    }
    order
}
