//! Tasks whose grids run from 0 to 10,000 groups, with a heavy tail: a test of balance.

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::graph::Input;
use fanout::shader::Shader;

use super::peer::{Peer, longest_row};
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{GROUP, Problem, compile, glsl};
use crate::harness::{Bench, Outcome, PLAIN, expect_same_items};
use crate::plain::Plain;

const MOST_GROUPS: u32 = 10_000;
const GROUP_SIZE: u32 = 64;
/// The words of `State` in the peer's shader, and the size of its `List` kernel.
const STATE_WORDS: usize = 5;
const LIST_GROUP_SIZE: u32 = 256;

struct Tasks {
    /// Each is an index and a number of groups.
    tasks: Buffer<[u32; 2]>,
    launches: u32,
    sums: Buffer<u32>,
    expected: Vec<u32>,
}

/// A Pareto distribution of shape 1.1: half the tasks have no group, and the mean is near 5.6.
fn groups_of(task: u32) -> u32 {
    let uniform = (f64::from(pcg(!task)) + 1.0) / 2f64.powi(32);
    (uniform.powf(-1.0 / 1.1) as u32 - 1).min(MOST_GROUPS)
}

fn sum_of(task: u32, groups: u32) -> u32 {
    let seed = pcg(task);
    let values = (0..groups * GROUP_SIZE).map(|thread| pcg(seed.wrapping_add(thread)));
    let marks = groups * (groups + 1) / 2;
    values
        .filter(|value| value % 1024 == 0)
        .fold(marks, u32::wrapping_add)
}

impl Tasks {
    fn new(gpu: &Headless, count: u32) -> Outcome<Self> {
        let tasks = Vec::from_iter((0..count).map(|task| [task, groups_of(task)]));
        Ok(Self {
            tasks: gpu.buffer_from(&tasks)?,
            launches: tasks.iter().map(|[_, groups]| groups).sum(),
            sums: gpu.buffer(tasks.len())?,
            expected: tasks
                .iter()
                .map(|&[task, groups]| sum_of(task, groups))
                .collect(),
        })
    }

    fn peer(&self, gpu: &Headless, shader: &Shader) -> Outcome<Peer<'_>> {
        let state = gpu.buffer::<u32>(STATE_WORDS)?;
        let launches = gpu.buffer::<[u32; 2]>(self.launches as usize)?;
        let buffers = [
            self.sums.bytes(),
            self.tasks.bytes(),
            state.bytes(),
            launches.bytes(),
        ];
        let mut plain = Plain::new(gpu, &buffers)?;
        let mut pipeline = |kernel| plain.pipeline(shader, kernel, &[longest_row(gpu)]);
        let (list, prepare, work) = (pipeline("List")?, pipeline("Prepare")?, pipeline("Work")?);
        let list_groups = (self.tasks.len() as u32).div_ceil(LIST_GROUP_SIZE);
        Ok(Peer::new(self, plain, move |commands| {
            commands.dispatch(list, [list_groups, 1, 1]);
            commands.barrier();
            commands.dispatch(prepare, [1, 1, 1]);
            commands.barrier_before_indirect();
            commands.dispatch_indirect(work, &state, 0);
        }))
    }
}

impl Problem for Tasks {
    fn clear(&self, rec: &mut Recorder) -> Outcome {
        rec.keep(&self.tasks)?;
        Ok(rec.fill(&self.sums, 0)?)
    }

    fn check(&self, gpu: &Headless) -> Outcome {
        expect_same_items("sums", &gpu.download(&self.sums)?, &self.expected)
    }
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, count) = (bench.gpu(), bench.size(1 << 20, 1 << 13));
    let Some(mut workload) = bench.workload(GROUP, "uneven broadcast") else {
        return Ok(());
    };
    let problem = Tasks::new(gpu, count)?;
    workload.set_items(problem.launches.into());

    Solution {
        problem: &problem,
        shader: compile(glsl!("broadcast.comp"), &[])?,
        bind: &|graph| graph.set("sums", &problem.sums),
        inputs: &[Input::buffer("Work", &problem.tasks)],
        launches: &[("Work", problem.launches)],
        call: Call::Job,
    }
    .measure(&mut workload);

    let shader = compile(glsl!("broadcast_plain.comp"), &[])?;
    workload.measure(PLAIN, |gpu| problem.peer(gpu, &shader));
    Ok(())
}
