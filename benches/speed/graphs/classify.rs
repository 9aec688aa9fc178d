//! Items sorted among 100 materials, each of which has a shader of its own.

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;
use fanout::shader::Shader;

use super::peer::{Peer, longest_row};
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_same_items};
use crate::plain::Plain;

const MATERIALS: u32 = 100;
/// The words of `Bin` in the peer's shader, and the items that one of its groups sorts.
const BIN_WORDS: u32 = 7;
const ITEMS_PER_GROUP: u32 = 2048;

struct Items {
    /// Each is an index and a value.
    items: Buffer<[u32; 2]>,
    shaded: Buffer<u32>,
    expected: Vec<u32>,
}

impl Items {
    fn new(gpu: &Headless, count: u32) -> Outcome<Self> {
        let items = Vec::from_iter((0..count).map(|index| [index, pcg(index)]));
        let shade =
            |&[_, value]: &[u32; 2]| pcg(value.wrapping_mul(2 * (pcg(value) % MATERIALS) + 3));
        Ok(Self {
            items: gpu.buffer_from(&items)?,
            shaded: gpu.buffer(items.len())?,
            expected: items.iter().map(shade).collect(),
        })
    }

    fn peer(&self, gpu: &Headless, shader: &Shader) -> Outcome<Peer<'_>> {
        let bins = gpu.buffer::<u32>((MATERIALS * BIN_WORDS) as usize)?;
        let sorted = gpu.buffer::<[u32; 2]>(self.items.len())?;
        let buffers = [
            self.shaded.bytes(),
            self.items.bytes(),
            bins.bytes(),
            sorted.bytes(),
        ];
        let mut plain = Plain::new(gpu, &buffers)?;
        let mut pipeline =
            |kernel, material| plain.pipeline(shader, kernel, &[longest_row(gpu), material]);
        let groups = (self.items.len() as u32).div_ceil(ITEMS_PER_GROUP);
        let sort = [
            (pipeline("Count", 0)?, groups),
            (pipeline("Offsets", 0)?, 1),
            (pipeline("Scatter", 0)?, groups),
        ];
        let materials = (0..MATERIALS).map(|material| pipeline("Shade", material));
        let materials = materials.collect::<Outcome<Vec<_>>>()?;
        Ok(Peer::new(self, plain, move |commands| {
            for (step, groups) in sort {
                commands.dispatch(step, [groups, 1, 1]);
                commands.barrier_before_indirect();
            }
            for (material, &shade) in (0..).zip(&materials) {
                commands.dispatch_indirect(shade, &bins, material * BIN_WORDS);
            }
        }))
    }
}

impl Problem for Items {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        rec.keep(&self.items)?;
        Ok(rec.fill(&self.shaded, 0)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_same_items("shaded", &gpu.download(&self.shaded)?, &self.expected)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, count) = (bench.gpu(), bench.size(8 << 20, 1 << 17));
    let Some(mut workload) = bench.workload(GROUP, "classify") else {
        return Ok(());
    };
    let problem = Items::new(gpu, count)?;
    workload.set_items(count.into());

    Solution {
        problem: &problem,
        shader: compile(glsl!("classify.comp"), &[])?,
        bind: &|graph| graph.set("shaded", &problem.shaded),
        inputs: &[Input::buffer("Classify", &problem.items)],
        launches: &[("Shade", count)],
        call: Call::Job,
    }
    .measure(&mut workload);

    let shader = compile(glsl!("classify_plain.comp"), &[])?;
    workload.measure(PLAIN, |gpu| problem.peer(gpu, &shader));
    Ok(())
}
