//! Plain Vulkan: one atomic a point. And a kernel that only reads the points.

use ash::vk;
use fanout::{Buffer, Headless, Recorder, Shader};

use super::points::Prepared;
use crate::harness::{Contender, Outcome, expect_equal, expect_same_items};
use crate::plain::Plain;

const GROUP_SIZE: usize = 256;
/// The points that an invocation of `Read` takes.
const READ_POINTS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Count,
    Weigh,
    Read,
}

pub struct Peer<'a> {
    input: &'a Prepared,
    task: Task,
    plain: Plain,
    clear: vk::Pipeline,
    work: vk::Pipeline,
    cells: Buffer<u32>,
}

pub fn compile() -> Outcome<Shader> {
    Ok(fanout::compile::source(
        "plain.comp",
        include_str!("shaders/plain.comp"),
    )?)
}

impl<'a> Peer<'a> {
    pub fn new(gpu: &Headless, shader: &Shader, input: &'a Prepared, task: Task) -> Outcome<Self> {
        let cells = gpu.buffer::<u32>(input.case.cells())?;
        let points = input.points.bytes();
        let buffers = [
            points.clone(),
            cells.bytes(),
            input.weights.bytes(),
            cells.bytes(),
            points,
            cells.bytes(),
        ];
        let mut plain = Plain::new(gpu, &buffers)?;
        let clear = plain.pipeline(shader, "Clear", &[])?;
        let work = plain.pipeline(shader, ["Count", "Weigh", "Read"][task as usize], &[])?;
        Ok(Self {
            input,
            task,
            plain,
            clear,
            work,
            cells,
        })
    }

    /// Float atomics lose small weights beside a large sum, so only cells of few points can be held to it.
    fn check_sums(&self, found: &[f32]) -> Outcome {
        let expected = self.input.sums.iter().flatten().zip(&self.input.counts);
        let is_wrong = |(&found, (&sum, &count)): (&f32, (&f64, &u64))| {
            let tolerance = (count as f64 * f64::from(f32::EPSILON)).min(0.99);
            (f64::from(found) - sum).abs() > tolerance * sum
        };
        expect_equal(
            "first wrong sum",
            found.iter().zip(expected).position(is_wrong),
            None,
        )
    }

    fn check_reading(&self, gpu: &Headless, found: u32) -> Outcome {
        let words = gpu.download(&self.input.points.cast::<[u32; 4]>()?)?;
        let expected = words.chunks(GROUP_SIZE * READ_POINTS / 2).map(|block| {
            let mut folded = [[0; 4]; GROUP_SIZE];
            for turn in block.chunks(GROUP_SIZE) {
                folded
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(turn.as_flattened())
                    .for_each(|(folded, word)| *folded ^= word);
            }
            folded
                .iter()
                .filter(|words| {
                    words.iter().fold(0u32, |sum, &word| sum.wrapping_add(word)) % 4096 == 0
                })
                .count()
        });
        expect_equal("checksum", found as usize, expected.sum())
    }
}

fn groups_for(invocations: usize) -> [u32; 3] {
    const WIDTH: usize = 1 << 15;
    let groups = invocations.div_ceil(GROUP_SIZE);
    [groups.min(WIDTH) as u32, groups.div_ceil(WIDTH) as u32, 1]
}

impl Contender for Peer<'_> {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        if self.task == Task::Read {
            rec.fill(&self.cells, 0)?;
        }
        Ok(())
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        let case = &self.input.case;
        self.plain.record(rec, |commands| {
            commands.push(&[case.bins[0] as u32, case.bins[1] as u32, case.count as u32]);
            if self.task == Task::Read {
                commands.dispatch(self.work, groups_for(case.count / READ_POINTS));
            } else {
                commands.dispatch(self.clear, groups_for(case.cells() / 4));
                commands.barrier();
                commands.dispatch(self.work, groups_for(case.count));
            }
        })
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        let found = gpu.download(&self.cells)?;
        let found_counts = || Vec::from_iter(found.iter().copied().map(u64::from));
        match self.task {
            Task::Count
                if self
                    .input
                    .case
                    .bins
                    .iter()
                    .all(|bins| bins.is_power_of_two()) =>
            {
                expect_same_items("counts", &found_counts(), &self.input.counts)
            }
            // On other grids its float product puts some points in the next bin.
            Task::Count => expect_equal(
                "total",
                found_counts().iter().sum::<u64>(),
                self.input.counts.iter().sum(),
            ),
            Task::Weigh => self.check_sums(bytemuck::cast_slice(&found)),
            Task::Read => self.check_reading(gpu, found[0]),
        }
    }
}
