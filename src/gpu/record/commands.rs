//! Recorded work as plain data.

use std::ops::Range;

use ash::vk;

use super::barriers::{Access, Planner, Step};
use super::repeat::{Bindings, Repeats};
use crate::gpu::Pipeline;

/// An entry of a recorder's plan, from [`Recorder::planned`](crate::gpu::Recorder::planned).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Planned {
    /// A global barrier.
    Barrier,
    /// A dispatch of the kernel with this name.
    Dispatch(String),
    /// A fill, a clear or a copy.
    Transfer,
    /// A timestamp.
    Timestamp,
}

/// Ranges and indices point into the [`CommandList`].
pub(in crate::gpu) enum Command {
    Dispatch {
        pipeline: usize,
        sets: Range<usize>,
        push_constants: Range<usize>,
        groups: Groups,
    },
    Fill {
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        value: u32,
    },
    Update {
        buffer: vk::Buffer,
        offset: u64,
        data: Range<usize>,
    },
    Copy {
        from: vk::Buffer,
        to: vk::Buffer,
        region: vk::BufferCopy,
    },
    BufferToImage {
        from: vk::Buffer,
        to: vk::Image,
        region: vk::BufferImageCopy,
    },
    ImageToBuffer {
        from: vk::Image,
        to: vk::Buffer,
        region: vk::BufferImageCopy,
    },
    CopyImage {
        from: vk::Image,
        to: vk::Image,
        region: vk::ImageCopy,
    },
    ClearImage {
        image: vk::Image,
        range: vk::ImageSubresourceRange,
    },
    Timestamp {
        pool: vk::QueryPool,
        query: u32,
    },
    BeginLabel {
        name_with_nul: Range<usize>,
    },
    EndLabel,
}

#[derive(Clone, Copy)]
pub(in crate::gpu) enum Groups {
    Direct { first: [u32; 3], count: [u32; 3] },
    Indirect { buffer: vk::Buffer, offset: u64 },
}

impl Command {
    fn stages(&self) -> vk::PipelineStageFlags {
        use vk::PipelineStageFlags as Stages;
        match self {
            Self::Dispatch {
                groups: Groups::Direct { .. },
                ..
            } => Stages::COMPUTE_SHADER,
            Self::Dispatch { .. } => Stages::COMPUTE_SHADER | Stages::DRAW_INDIRECT,
            Self::Timestamp { .. } | Self::BeginLabel { .. } | Self::EndLabel => Stages::empty(),
            _ => Stages::TRANSFER,
        }
    }
}

#[derive(Default)]
pub(in crate::gpu) struct CommandList {
    pub commands: Vec<Command>,
    /// One for each command.
    pub steps: Vec<Step>,
    pub accesses: Vec<Access>,
    pub bytes: Vec<u8>,
    pub sets: Vec<(u32, vk::DescriptorSet)>,
    pub repeats: Repeats,
}

impl CommandList {
    /// Adds a command that makes the accesses listed since the last one.
    pub fn push(&mut self, command: Command, shares_pass: bool) {
        self.steps.push(Step {
            stages: command.stages(),
            accesses_end: self.accesses.len(),
            shares_pass,
        });
        self.commands.push(command);
    }

    #[inline]
    pub fn push_dispatch(
        &mut self,
        bound: &Bindings,
        groups: Groups,
        push_constants: &[u8],
        shares_pass: bool,
    ) {
        let command = Command::Dispatch {
            pipeline: bound.pipeline,
            sets: bound.sets.clone(),
            push_constants: self.store(push_constants, bound.push_constant_bytes),
            groups,
        };
        self.push(command, shares_pass);
    }

    /// Keeps `data`, padded with zeros to `len`.
    pub fn store(&mut self, data: &[u8], len: usize) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(data);
        self.bytes.resize(start + len, 0);
        start..start + len
    }

    /// Whether any command reads or writes memory.
    pub fn has_work(&self) -> bool {
        self.steps.iter().any(|step| !step.stages.is_empty())
    }

    /// Takes back all but the first `len` commands.
    pub fn truncate(&mut self, len: usize) {
        self.repeats.clear();
        self.commands.truncate(len);
        self.steps.truncate(len);
        self.accesses
            .truncate(self.steps.last().map_or(0, |step| step.accesses_end));
    }

    pub fn clear(&mut self) {
        self.truncate(0);
        self.bytes.clear();
        self.sets.clear();
    }

    pub fn planned(&self, pipelines: &[Pipeline]) -> Vec<Planned> {
        let mut planner = Planner::default();
        let mut barriers = planner.plan(&self.steps, &self.accesses).iter().peekable();
        let mut planned = Vec::new();
        for (index, command) in self.commands.iter().enumerate() {
            planned.extend(
                barriers
                    .next_if(|barrier| barrier.before_step == index)
                    .map(|_| Planned::Barrier),
            );
            planned.extend(match command {
                Command::Dispatch { pipeline, .. } => Some(Planned::Dispatch(
                    pipelines[*pipeline].0.identity.name.clone(),
                )),
                Command::Timestamp { .. } => Some(Planned::Timestamp),
                Command::BeginLabel { .. } | Command::EndLabel => None,
                _ => Some(Planned::Transfer),
            });
        }
        planned
    }
}
