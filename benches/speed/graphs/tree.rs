//! An irregular tree that doubles on each level, and a chain: the cost of a record and of a level.

use fanout::gpu::{Buffer, Headless, Recorder};

use super::peer::{Levels, Peer};
use super::tree_model::{ROOT, Tree};
use super::{Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_equal};

const CHAIN_DEPTH: u32 = 64;

struct Checksum {
    found: Buffer<u32>,
    expected: u32,
}

impl Problem for Checksum {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        Ok(rec.fill(&self.found, 0)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_equal("checksum", gpu.download(&self.found)?[0], self.expected)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    for &depth in bench.size(&[8, 16, 20, 23][..], &[8, 16]) {
        run_one(bench, &format!("tree({depth})"), depth, false)?;
    }
    run_one(bench, "chain", CHAIN_DEPTH, true)
}

fn run_one(bench: &mut Bench<'_>, name: &str, depth: u32, is_chain: bool) -> Outcome {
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

    let levels = Levels {
        shader: &compile(glsl!("tree_plain.comp"))?,
        buffers: vec![problem.found.bytes()],
        constants: &[is_chain.into()],
        entries: &[ROOT],
        records_by_level: &tree.records_by_level,
    };
    workload.measure(PLAIN, |gpu| Peer::by_levels(gpu, &problem, levels));
    Ok(())
}
