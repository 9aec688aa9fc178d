//! The plain Vulkan side of a graph workload.

use bytemuck::Pod;
use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::shader::Shader;

use super::Problem;
use crate::harness::{Contender, Outcome, expect_equal};
use crate::plain::{Commands, Plain};

/// The words of `State` in `levels.glsl`, and where it keeps the total.
const LEVEL_STATE_WORDS: usize = 6;
const RECORD_TOTAL_WORD: usize = 3;

/// Hand-written commands that solve a problem.
pub struct Peer<'a> {
    problem: &'a dyn Problem,
    plain: Plain,
    commands: Box<dyn Fn(&mut Commands<'_>) + 'a>,
    /// Where the peer counts its records, and how many there should be.
    record_total: Option<(Buffer<u32>, u32)>,
}

/// An expansion that `levels.glsl` runs one level at a time.
pub struct Levels<'a, Record> {
    pub shader: &'a Shader,
    /// The buffers before `FIRST_BINDING`.
    pub buffers: Vec<Buffer<u8>>,
    /// Specialization constants 1, 2, …
    pub constants: &'a [u32],
    pub entries: &'a [Record],
    /// Sizes the queues exactly, which flatters the peer's memory.
    pub records_by_level: &'a [u32],
}

impl<'a> Peer<'a> {
    pub fn new(
        problem: &'a dyn Problem,
        plain: Plain,
        commands: impl Fn(&mut Commands<'_>) + 'a,
    ) -> Self {
        Self {
            problem,
            plain,
            commands: Box::new(commands),
            record_total: None,
        }
    }

    pub fn by_levels<Record: Pod>(
        gpu: &Headless,
        problem: &'a dyn Problem,
        levels: Levels<'_, Record>,
    ) -> Outcome<Self> {
        let entry_count = levels.entries.len() as u32;
        let last_level = levels.records_by_level.len() as u32 - 1;
        let capacity = levels.records_by_level.iter().copied().max().unwrap_or(0);
        let state = gpu.buffer::<u32>(LEVEL_STATE_WORDS)?;
        let queues = gpu.buffer::<Record>((entry_count + 2 * capacity) as usize)?;
        gpu.upload(&queues.slice(..levels.entries.len())?, levels.entries)?;

        let mut buffers = levels.buffers;
        buffers.extend([state.bytes(), queues.bytes(), queues.bytes()]);
        let mut plain = Plain::new(gpu, &buffers)?;
        let constants = [&[longest_row(gpu)], levels.constants].concat();
        let prepare = plain.pipeline(levels.shader, "Prepare", &constants)?;
        let expand = plain.pipeline(levels.shader, "Expand", &constants)?;

        let total = state.slice(RECORD_TOTAL_WORD..=RECORD_TOTAL_WORD)?;
        let queue = move |level: u32| entry_count + level % 2 * capacity;
        let mut peer = Self::new(problem, plain, move |commands| {
            for level in 0..=last_level {
                let input = if level == 0 { 0 } else { queue(level) };
                commands.push(&[
                    level,
                    last_level,
                    entry_count,
                    input,
                    queue(level + 1),
                    capacity,
                ]);
                commands.dispatch(prepare, [1, 1, 1]);
                commands.barrier_before_indirect();
                commands.dispatch_indirect(expand, &state, 0);
                if level < last_level {
                    commands.barrier();
                }
            }
        });
        peer.record_total = Some((total, levels.records_by_level.iter().sum()));
        Ok(peer)
    }

    /// Adds the shader's `PrepareFinish`, and then its `Finish` on the grid that this left in `grid`.
    pub fn then_finish(
        mut self,
        gpu: &Headless,
        shader: &Shader,
        grid: Buffer<u32>,
    ) -> Outcome<Self> {
        let mut pipeline = |kernel| self.plain.pipeline(shader, kernel, &[longest_row(gpu)]);
        let (prepare, finish) = (pipeline("PrepareFinish")?, pipeline("Finish")?);
        let earlier = self.commands;
        self.commands = Box::new(move |commands| {
            earlier(commands);
            commands.barrier();
            commands.dispatch(prepare, [1, 1, 1]);
            commands.barrier_before_indirect();
            commands.dispatch_indirect(finish, &grid, 0);
        });
        Ok(self)
    }
}

/// Specialization constant 0 of every shader that includes `grid.glsl`.
pub fn longest_row(gpu: &Headless) -> u32 {
    gpu.capabilities().limits.group_count[0]
}

impl Contender for Peer<'_> {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        self.problem.clear(rec)
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        self.plain.record(rec, &self.commands)
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        if let Some((total, expected)) = &self.record_total {
            expect_equal("record count", gpu.download(total)?[0], *expected)?;
        }
        self.problem.check(gpu)
    }
}
