//! An irregular tree that doubles on each level, and a chain: the cost of a record and of a level.

use fanout::graph::Input;

use super::checksum::Checksum;
use super::peer::{Levels, Peer};
use super::runner::{Call, Solution};
use super::tree_model::{ROOT, Tree};
use super::{compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN};

const CHAIN_DEPTH: u32 = 64;

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (depths, tight_mebibytes) = bench.size((&[8, 16, 20, 23][..], 16), (&[8, 16], 1));
    for depth in depths {
        let tight = (depths.last() == Some(depth)).then_some(tight_mebibytes);
        run_one(bench, &format!("tree({depth})"), *depth, false, tight)?;
    }
    run_one(bench, "chain", CHAIN_DEPTH, true, None)
}

fn run_one(
    bench: &mut Bench<'_>,
    name: &str,
    depth: u32,
    is_chain: bool,
    tight_mebibytes: Option<u64>,
) -> Outcome {
    let gpu = bench.gpu();
    let Some(mut workload) = bench.workload("trees", name) else {
        return Ok(());
    };
    let tree = Tree::grow(depth, is_chain);
    let problem = Checksum {
        found: gpu.buffer(1)?,
        expected: tree.checksum,
    };
    workload.set_items(tree.records().into());

    let defines = [("DEPTH", depth), ("IS_CHAIN", is_chain.into())];
    let solution = Solution {
        problem: &problem,
        shader: compile(glsl!(test "tree.comp"), &defines)?,
        bind: &|graph| graph.set("checksum", &problem.found),
        inputs: &[Input::records("Grow", &[ROOT])],
        launches: &[("Grow", tree.records())],
        call: Call::Job,
    };
    solution.measure(&mut workload);
    if let Some(mebibytes) = tight_mebibytes {
        solution.measure_in(&mut workload, mebibytes);
    }

    let levels = Levels {
        shader: &compile(glsl!("tree_plain.comp"), &[])?,
        buffers: vec![problem.found.bytes()],
        constants: &[is_chain.into()],
        entries: &[ROOT],
        records_by_level: &tree.records_by_level,
    };
    workload.measure(PLAIN, |gpu| Peer::by_levels(gpu, &problem, levels));
    Ok(())
}
