//! The graph of the example `shortest_paths`, on a generated network some tens of hops across.

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;
use fanout::kernel::AppendBuffer;

use super::peer::{Levels, Peer};
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_same_items};

const SOURCE: u32 = 0;
const UNREACHED: u32 = u32::MAX;
/// The vertices lie on a ring, and an edge spans at most this share of it.
const RING_IN_HOPS: u32 = 64;
/// Room for the widest frontier, but not for the worst case of every workgroup at once.
const TIGHT_MEBIBYTES: u64 = 64;

/// Its first edge, its number of edges and its distance.
type Vertex = [u32; 3];

struct Network {
    /// With only the source reached.
    start: Buffer<Vertex>,
    vertices: Buffer<Vertex>,
    targets: Buffer<u32>,
    expected: Vec<Vertex>,
    vertices_by_distance: Vec<u32>,
}

impl Network {
    /// Each vertex has 2 to 30 edges.
    fn new(gpu: &Headless, count: u32) -> Outcome<Self> {
        let reach = count / RING_IN_HOPS;
        let (mut vertices, mut targets) = (Vec::new(), Vec::new());
        for vertex in 0..count {
            let (first, edges) = (targets.len() as u32, 2 + pcg(!vertex) % 29);
            vertices.push([first, edges, if vertex == SOURCE { 0 } else { UNREACHED }]);
            let target = |edge| (vertex + count - reach + pcg(edge) % (2 * reach)) % count;
            targets.extend((first..first + edges).map(target));
        }
        Ok(Self {
            start: gpu.buffer_from(&vertices)?,
            vertices: gpu.buffer(vertices.len())?,
            targets: gpu.buffer_from(&targets)?,
            vertices_by_distance: search(&mut vertices, &targets),
            expected: vertices,
        })
    }
}

/// Fills in the distances, and gives the number of vertices at each.
fn search(vertices: &mut [Vertex], targets: &[u32]) -> Vec<u32> {
    let (mut frontier, mut counts) = (vec![SOURCE], Vec::new());
    while !frontier.is_empty() {
        counts.push(frontier.len() as u32);
        for vertex in std::mem::take(&mut frontier) {
            let [first, edges, distance] = vertices[vertex as usize];
            for &target in &targets[first as usize..][..edges as usize] {
                let [.., known] = &mut vertices[target as usize];
                if *known == UNREACHED {
                    *known = distance + 1;
                    frontier.push(target);
                }
            }
        }
    }
    counts
}

impl Problem for Network {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        rec.keep(&self.targets)?;
        Ok(rec.copy(&self.start, &self.vertices)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_same_items("vertices", &gpu.download(&self.vertices)?, &self.expected)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, count) = (bench.gpu(), bench.size(1 << 20, 1 << 14));
    let Some(mut workload) = bench.workload(GROUP, "shortest paths") else {
        return Ok(());
    };
    let problem = Network::new(gpu, count)?;
    workload.set_items(problem.targets.len() as u64);

    // Only paths far longer than these are deferred.
    let deferred = AppendBuffer::<[u32; 2]>::new(gpu, 1)?;
    let solution = Solution {
        problem: &problem,
        shader: compile(glsl!(example "shortest_paths.comp"), &[])?,
        bind: &|graph| {
            graph.set("vertices", &problem.vertices)?;
            graph.set("targets", &problem.targets)?;
            graph.set("deferred", &deferred)
        },
        inputs: &[Input::records("Visit", &[[SOURCE, 0]])],
        // A vertex may be reached the long way first, so the launches vary.
        launches: &[],
        call: Call::Job,
    };
    solution.measure(&mut workload);
    solution.measure_in(&mut workload, TIGHT_MEBIBYTES);

    let levels = Levels {
        shader: &compile(glsl!("shortest_paths_plain.comp"), &[])?,
        buffers: vec![problem.vertices.bytes(), problem.targets.bytes()],
        constants: &[],
        entries: &[SOURCE],
        records_by_level: &problem.vertices_by_distance,
    };
    workload.measure(PLAIN, |gpu| Peer::by_levels(gpu, &problem, levels));
    Ok(())
}
