//! Writes planned commands into a Vulkan command buffer.

use std::ffi::CStr;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stages};

use super::barriers::Barrier;
use super::commands::{Command, CommandList, Groups};
use crate::gpu::Pipeline;
use crate::gpu::device::Device;

/// One side of a barrier.
pub(in crate::gpu) type Scope = (Stages, AccessFlags);

/// All that any command before or after could do.
pub(in crate::gpu) const ANY_COMMAND: Scope = (
    Stages::ALL_COMMANDS,
    AccessFlags::from_raw(AccessFlags::MEMORY_READ.as_raw() | AccessFlags::MEMORY_WRITE.as_raw()),
);

/// Writes to a command buffer that is recording, and that nothing else uses meanwhile.
pub(in crate::gpu) struct Encoder<'a> {
    device: &'a Device,
    command_buffer: vk::CommandBuffer,
}

impl<'a> Encoder<'a> {
    /// # Safety
    /// `command_buffer` is recording, outside a render pass, and in no other use. Whatever the
    /// encoder is given was checked when it was recorded, and lives until the frame is done.
    pub unsafe fn new(device: &'a Device, command_buffer: vk::CommandBuffer) -> Self {
        Self {
            device,
            command_buffer,
        }
    }

    pub fn barrier(
        &self,
        before: Scope,
        after: Scope,
        transitions: &mut [vk::ImageMemoryBarrier<'_>],
    ) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(before.1)
            .dst_access_mask(after.1);
        for transition in transitions.iter_mut() {
            (transition.src_access_mask, transition.dst_access_mask) = (before.1, after.1);
        }
        // SAFETY: see `new`.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(
                self.command_buffer,
                before.0,
                after.0,
                Default::default(),
                &[memory],
                &[],
                transitions,
            )
        };
    }

    pub fn commands(&self, list: &CommandList, barriers: &[Barrier], pipelines: &[Pipeline]) {
        let mut barriers = barriers.iter().peekable();
        let mut bound = Bound::default();
        for (index, command) in list.commands.iter().enumerate() {
            if let Some(barrier) = barriers.next_if(|barrier| barrier.before_step == index) {
                self.barrier(
                    writes_of(barrier.waits_for),
                    accesses_of(barrier.holds_back),
                    &mut [],
                );
            }
            self.command(command, list, pipelines, &mut bound);
        }
    }

    fn command<'list>(
        &self,
        command: &Command,
        list: &'list CommandList,
        pipelines: &[Pipeline],
        bound: &mut Bound<'list>,
    ) {
        let (device, target) = (&self.device.raw, self.command_buffer);
        let general = vk::ImageLayout::GENERAL;
        // SAFETY: see `new`.
        unsafe {
            match *command {
                Command::Dispatch {
                    pipeline,
                    ref sets,
                    ref push_constants,
                    groups,
                } => {
                    self.begin_label(&pipelines[pipeline].0.label);
                    self.bind(
                        &pipelines[pipeline],
                        &list.sets[sets.clone()],
                        &list.bytes[push_constants.clone()],
                        bound,
                    );
                    match groups {
                        Groups::Direct {
                            first: [0, 0, 0],
                            count: [x, y, z],
                        } => device.cmd_dispatch(target, x, y, z),
                        Groups::Direct {
                            first,
                            count: [x, y, z],
                        } => {
                            device.cmd_dispatch_base(target, first[0], first[1], first[2], x, y, z)
                        }
                        Groups::Indirect { buffer, offset } => {
                            device.cmd_dispatch_indirect(target, buffer, offset)
                        }
                    }
                    self.end_label();
                }
                Command::Fill {
                    buffer,
                    offset,
                    size,
                    value,
                } => {
                    // NVIDIA's driver can fill the wrong range unless a long fill starts at a multiple of 16.
                    let head = (offset.next_multiple_of(16) - offset).min(size);
                    for (offset, size) in [(offset, head), (offset + head, size - head)] {
                        if size > 0 {
                            device.cmd_fill_buffer(target, buffer, offset, size, value);
                        }
                    }
                }
                Command::Update {
                    buffer,
                    offset,
                    ref data,
                } => device.cmd_update_buffer(target, buffer, offset, &list.bytes[data.clone()]),
                Command::Copy { from, to, region } => {
                    device.cmd_copy_buffer(target, from, to, &[region])
                }
                Command::BufferToImage { from, to, region } => {
                    device.cmd_copy_buffer_to_image(target, from, to, general, &[region])
                }
                Command::ImageToBuffer { from, to, region } => {
                    device.cmd_copy_image_to_buffer(target, from, general, to, &[region])
                }
                Command::CopyImage { from, to, region } => {
                    device.cmd_copy_image(target, from, general, to, general, &[region])
                }
                Command::ClearImage { image, range } => device.cmd_clear_color_image(
                    target,
                    image,
                    general,
                    &Default::default(),
                    &[range],
                ),
                Command::Timestamp { pool, query } => {
                    device.cmd_write_timestamp(target, Stages::BOTTOM_OF_PIPE, pool, query)
                }
                Command::BeginLabel { ref name_with_nul } => {
                    self.begin_label(
                        CStr::from_bytes_until_nul(&list.bytes[name_with_nul.clone()])
                            .unwrap_or_default(),
                    );
                }
                Command::EndLabel => self.end_label(),
            }
        }
    }

    fn begin_label(&self, name: &CStr) {
        if let Some(debug) = &self.device.debug_utils {
            let label = vk::DebugUtilsLabelEXT::default().label_name(name);
            // SAFETY: see `new`.
            unsafe { debug.cmd_begin_debug_utils_label(self.command_buffer, &label) };
        }
    }

    fn end_label(&self) {
        if let Some(debug) = &self.device.debug_utils {
            // SAFETY: see `new`; each call follows one of `begin_label`.
            unsafe { debug.cmd_end_debug_utils_label(self.command_buffer) };
        }
    }

    /// Binds whatever differs from the last dispatch.
    fn bind<'list>(
        &self,
        pipeline: &Pipeline,
        sets: &'list [(u32, vk::DescriptorSet)],
        push_constants: &'list [u8],
        bound: &mut Bound<'list>,
    ) {
        let (device, target, compute) = (
            &self.device.raw,
            self.command_buffer,
            vk::PipelineBindPoint::COMPUTE,
        );
        let (pipeline, layout) = (pipeline.0.pipeline.raw, pipeline.0.layout.raw);
        // SAFETY: see `new`.
        unsafe {
            if bound.pipeline != pipeline {
                device.cmd_bind_pipeline(target, compute, pipeline);
                *bound = Bound::default();
            }
            for (index, entry @ &(number, set)) in sets.iter().enumerate() {
                if bound.sets.get(index) != Some(entry) {
                    device.cmd_bind_descriptor_sets(target, compute, layout, number, &[set], &[]);
                }
            }
            if bound.push_constants != push_constants {
                device.cmd_push_constants(
                    target,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push_constants,
                );
            }
        }
        *bound = Bound {
            pipeline,
            sets,
            push_constants,
        };
    }
}

#[derive(Default)]
struct Bound<'list> {
    pipeline: vk::Pipeline,
    sets: &'list [(u32, vk::DescriptorSet)],
    push_constants: &'list [u8],
}

fn writes_of(stages: Stages) -> Scope {
    (
        stages,
        accesses_of(stages).1 & (AccessFlags::SHADER_WRITE | AccessFlags::TRANSFER_WRITE),
    )
}

fn accesses_of(stages: Stages) -> Scope {
    let by_stage = [
        (
            Stages::COMPUTE_SHADER,
            AccessFlags::SHADER_READ | AccessFlags::SHADER_WRITE | AccessFlags::UNIFORM_READ,
        ),
        (
            Stages::TRANSFER,
            AccessFlags::TRANSFER_READ | AccessFlags::TRANSFER_WRITE,
        ),
        (Stages::DRAW_INDIRECT, AccessFlags::INDIRECT_COMMAND_READ),
    ];
    let present = by_stage
        .into_iter()
        .filter(|(stage, _)| stages.contains(*stage));
    (
        stages,
        present.fold(AccessFlags::empty(), |all, (_, accesses)| all | accesses),
    )
}
