//! A directed graph, read from an edge list and laid out for the GPU.

use std::path::Path;

use examples::Outcome;
use examples::text::TextFile;

use crate::Vertex;

pub const UNREACHED: u32 = u32::MAX;

pub struct Network {
    /// The file's number for each vertex, in ascending order. They may be far apart.
    numbers: Vec<u64>,
    pub vertices: Vec<Vertex>,
    /// Where each edge leads. The edges of a vertex lie together.
    pub targets: Vec<u32>,
}

impl Network {
    pub fn read(path: &Path) -> Outcome<Self> {
        let file = TextFile::read(path)?;
        let edges = file
            .lines()
            .map(|line| line.values("an edge as two whole numbers, such as `3 28`"));
        let mut edges: Vec<[u64; 2]> = edges.collect::<Result<_, _>>()?;
        if edges.is_empty() {
            return Err(format!("`{}` has no edges", path.display()).into());
        }
        if i32::try_from(edges.len()).is_err() {
            return Err(format!(
                "`{}` has {} edges, and the limit is {}",
                path.display(),
                edges.len(),
                i32::MAX
            )
            .into());
        }
        edges.sort_unstable();
        let mut numbers = edges.as_flattened().to_vec();
        numbers.sort_unstable();
        numbers.dedup();

        let vertices = numbers.iter().map(|&number| {
            let first = edges.partition_point(|&[from, _]| from < number);
            let count = edges[first..]
                .iter()
                .take_while(|&&[from, _]| from == number)
                .count();
            Vertex {
                first_edge: first as u32,
                edge_count: count as u32,
                distance: UNREACHED,
            }
        });
        let targets = edges
            .iter()
            .map(|&[_, to]| numbers.partition_point(|&number| number < to) as u32);
        Ok(Self {
            vertices: vertices.collect(),
            targets: targets.collect(),
            numbers,
        })
    }

    /// The index of the vertex that has this number in the file.
    pub fn index_of(&self, number: u64) -> Option<usize> {
        self.numbers.binary_search(&number).ok()
    }
}
