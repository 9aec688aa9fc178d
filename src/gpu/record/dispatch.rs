//! The dispatch command: its checks, its descriptor sets and what it touches.

use ash::vk;

use super::barriers::Access;
use super::commands::Groups;
use super::repeat::{Bindings, RepeatKey};
use crate::Result;
use crate::gpu::error::check_limit;
use crate::gpu::pipeline::descriptors::Descriptor;
use crate::gpu::resource::Identity;
use crate::gpu::{
    BindingDesc, BindingFault, BindingKind, Buffer, GpuError, Image, Pipeline, Recorder, Sampler,
};

/// What one descriptor points to.
#[derive(Debug, Clone)]
pub(crate) enum Resource {
    Buffer(Buffer<u8>),
    Image(Image),
    Sampler(Sampler),
    Combined(Image, Sampler),
}

/// A [`Resource`] that is borrowed, so that a dispatch counts no references.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ResourceRef<'a> {
    Buffer(&'a Buffer<u8>),
    Image(&'a Image),
    Sampler(&'a Sampler),
    Combined(&'a Image, &'a Sampler),
}

impl Resource {
    #[inline]
    pub fn borrowed(&self) -> ResourceRef<'_> {
        match self {
            Self::Buffer(buffer) => ResourceRef::Buffer(buffer),
            Self::Image(image) => ResourceRef::Image(image),
            Self::Sampler(sampler) => ResourceRef::Sampler(sampler),
            Self::Combined(image, sampler) => ResourceRef::Combined(image, sampler),
        }
    }
}

impl ResourceRef<'_> {
    pub fn into_owned(self) -> Resource {
        match self {
            Self::Buffer(buffer) => Resource::Buffer(buffer.clone()),
            Self::Image(image) => Resource::Image(image.clone()),
            Self::Sampler(sampler) => Resource::Sampler(sampler.clone()),
            Self::Combined(image, sampler) => Resource::Combined(image.clone(), sampler.clone()),
        }
    }
}

/// The workgroups of a dispatch.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Grid<'a> {
    Groups([u32; 3]),
    /// `gl_WorkGroupID` starts at `first`. The sum must be within the limit, as Vulkan demands.
    Based {
        first: [u32; 3],
        count: [u32; 3],
    },
    /// Three words at the start of the buffer.
    Indirect(&'a Buffer<u8>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Dispatch<'a> {
    pub pipeline: &'a Pipeline,
    pub grid: Grid<'a>,
    /// Cut or padded with zeros to the pipeline's size.
    pub push_constants: &'a [u8],
    /// In the order of the pipeline's description.
    pub host_sets: &'a [vk::DescriptorSet],
    /// Whether no barrier may part this from the dispatch before it. One that any member of a pass
    /// needs goes before the whole pass.
    pub shares_pass: bool,
    /// Lets [`Recorder::repeat`] record it again.
    pub repeat_key: Option<RepeatKey>,
}

impl Recorder {
    /// Records a dispatch. `resources` come in the order of the pipeline's bindings, arrays flattened.
    pub(crate) fn dispatch<'a>(
        &mut self,
        dispatch: &Dispatch<'_>,
        resources: impl IntoIterator<Item = ResourceRef<'a>>,
    ) -> Result<()> {
        self.all_or_nothing(|recorder| {
            let pipeline = &*dispatch.pipeline.0;
            pipeline.identity.check_on(recorder.gpu.device())?;
            let groups = recorder.groups(&pipeline.identity.name, dispatch.grid)?;

            let first_access = recorder.workspace.list.accesses.len();
            let mut resources = resources.into_iter();
            recorder
                .workspace
                .descriptors
                .clone_from(&pipeline.blank_descriptors);
            for (binding, first_place) in &pipeline.bindings {
                for place in *first_place..first_place + binding.count as usize {
                    let described = resources
                        .next()
                        .ok_or(BindingFault::Unbound)
                        .and_then(|resource| recorder.describe(binding, resource));
                    recorder.workspace.descriptors[place] =
                        described.map_err(|fault| GpuError::Binding {
                            pipeline: pipeline.identity.name.clone(),
                            binding: binding.name.clone(),
                            fault,
                        })?;
                }
            }
            recorder.push_dispatch(dispatch, groups, first_access)
        })
    }

    fn push_dispatch(
        &mut self,
        dispatch: &Dispatch<'_>,
        groups: Groups,
        first_access: usize,
    ) -> Result<()> {
        let (pipeline, workspace) = (&*dispatch.pipeline.0, &mut self.workspace);
        if dispatch.host_sets.len() != pipeline.host_sets.len() {
            let reason = format!(
                "it takes {} of the host's sets, not {}",
                pipeline.host_sets.len(),
                dispatch.host_sets.len()
            );
            return Err(GpuError::invalid(&pipeline.identity.name, reason));
        }
        let first_set = workspace.list.sets.len();
        for set in &pipeline.own_sets {
            let raw = workspace.sets.get(
                self.gpu.device(),
                set,
                &workspace.descriptors[set.descriptors.clone()],
            )?;
            workspace.list.sets.push((set.number, raw));
        }
        workspace.list.sets.extend(
            pipeline
                .host_sets
                .iter()
                .copied()
                .zip(dispatch.host_sets.iter().copied()),
        );
        if pipeline.reaches_unbound_memory {
            workspace.list.accesses.push(Access::EVERYTHING);
        }
        let bound = Bindings {
            pipeline: workspace.hold_pipeline(dispatch.pipeline),
            push_constant_bytes: pipeline.push_constant_bytes,
            sets: first_set..workspace.list.sets.len(),
            accesses: first_access..workspace.list.accesses.len(),
        };
        workspace.list.push_dispatch(
            &bound,
            groups,
            dispatch.push_constants,
            dispatch.shares_pass,
        );
        if let Some(key) = dispatch.repeat_key {
            workspace.list.repeats.remember(key, bound);
        }
        Ok(())
    }

    pub(super) fn groups(&mut self, name: &str, grid: Grid<'_>) -> Result<Groups> {
        let (first, count) = match grid {
            Grid::Groups(count) => ([0; 3], count),
            Grid::Based { first, count } => (first, count),
            Grid::Indirect(arguments) => return self.indirect_groups(arguments),
        };
        if count.contains(&0) {
            // It stays in the list, since the next dispatch may share its pass.
            return Ok(Groups::Direct {
                first: [0; 3],
                count: [0; 3],
            });
        }
        let limit = self.gpu.capabilities().limits.group_count;
        for axis in 0..3 {
            check_limit(
                name,
                "group_count",
                u64::from(first[axis]) + u64::from(count[axis]),
                limit[axis],
            )?;
        }
        Ok(Groups::Direct { first, count })
    }

    fn indirect_groups(&mut self, arguments: &Buffer<u8>) -> Result<Groups> {
        const BYTES: u64 = size_of::<vk::DispatchIndirectCommand>() as u64;
        let identity = arguments.identity();
        identity.check_on(self.gpu.device())?;
        identity.check_usage(
            "INDIRECT_BUFFER",
            arguments
                .usage()
                .contains(vk::BufferUsageFlags::INDIRECT_BUFFER),
        )?;
        identity.check_aligned("the offset", arguments.byte_offset(), 4)?;
        identity.check_size("indirect dispatch", arguments.byte_len().min(BYTES), BYTES)?;
        self.workspace
            .touch_buffer(&arguments.view::<u8>(0, BYTES), false);
        Ok(Groups::Indirect {
            buffer: arguments.raw(),
            offset: arguments.byte_offset(),
        })
    }

    /// Checks `resource` against `binding`, and notes what the dispatch does to it.
    #[inline]
    fn describe(
        &mut self,
        binding: &BindingDesc,
        resource: ResourceRef<'_>,
    ) -> Result<Descriptor, BindingFault> {
        use BindingKind::*;
        match (binding.kind, resource) {
            (StorageBuffer | UniformBuffer, ResourceRef::Buffer(buffer)) => {
                self.describe_buffer(binding, buffer)
            }
            (StorageImage | SampledImage, ResourceRef::Image(image)) => {
                self.describe_image(binding, Some(image), None)
            }
            (Sampler, ResourceRef::Sampler(sampler)) => {
                self.describe_image(binding, None, Some(sampler))
            }
            (CombinedImageSampler, ResourceRef::Combined(image, sampler)) => {
                self.describe_image(binding, Some(image), Some(sampler))
            }
            (StorageBuffer | UniformBuffer, _) => Err(BindingFault::WrongKind {
                expected: "a buffer",
            }),
            (StorageImage | SampledImage, _) => Err(BindingFault::WrongKind {
                expected: "an image",
            }),
            (Sampler, _) => Err(BindingFault::WrongKind {
                expected: "a sampler",
            }),
            (CombinedImageSampler, _) => Err(BindingFault::WrongKind {
                expected: "an image with a sampler",
            }),
        }
    }

    #[inline]
    fn describe_buffer(
        &mut self,
        binding: &BindingDesc,
        buffer: &Buffer<u8>,
    ) -> Result<Descriptor, BindingFault> {
        use vk::BufferUsageFlags as Usage;
        self.check_owner(buffer.identity())?;
        let limits = &self.gpu.capabilities().limits;
        let (flag, usage, alignment, limit) = match binding.kind {
            BindingKind::UniformBuffer => (
                Usage::UNIFORM_BUFFER,
                "UNIFORM_BUFFER",
                limits.uniform_alignment,
                limits.uniform_range,
            ),
            _ => (
                Usage::STORAGE_BUFFER,
                "STORAGE_BUFFER",
                limits.storage_alignment,
                limits.storage_range,
            ),
        };
        // Vulkan has no empty bindings, but one byte holds no element either.
        let (offset, range) = if buffer.is_empty() {
            (0, 1)
        } else {
            (buffer.byte_offset(), buffer.byte_len())
        };
        if !buffer.usage().contains(flag) {
            return Err(BindingFault::MissingUsage { usage });
        }
        if offset & (u64::from(alignment) - 1) != 0 {
            return Err(BindingFault::Misaligned { offset, alignment });
        }
        if range > limit.into() {
            return Err(BindingFault::TooLarge {
                bytes: range,
                limit,
            });
        }
        self.workspace.touch_buffer(buffer, binding.writes);
        Ok(Descriptor::buffer(
            buffer.identity().id,
            buffer.raw(),
            offset,
            range,
        ))
    }

    #[inline(never)]
    fn describe_image(
        &mut self,
        binding: &BindingDesc,
        image: Option<&Image>,
        sampler: Option<&Sampler>,
    ) -> Result<Descriptor, BindingFault> {
        let (mut view, mut layout) = (None, vk::ImageLayout::UNDEFINED);
        if let Some(image) = image {
            self.check_owner(image.identity())?;
            let (found, usage, mips) = match binding.kind {
                BindingKind::StorageImage => (image.storage_view, "STORAGE", 1),
                _ => (image.sampled_view, "SAMPLED", image.mips()),
            };
            view = Some(found.ok_or(BindingFault::MissingUsage { usage })?);
            if sampler.is_some_and(|sampler| sampler.0.is_linear) && !image.can_be_filtered() {
                return Err(BindingFault::CannotFilter {
                    format: image.format(),
                });
            }
            layout = image.object.layouts.working;
            self.workspace.touch_image(image, mips, binding.writes);
        }
        if let Some(sampler) = sampler {
            self.check_owner(&sampler.0.identity)?;
            self.workspace.hold_sampler(sampler);
        }
        let (sampler, sampler_id) = sampler
            .map(|sampler| (sampler.raw(), sampler.0.identity.id))
            .unwrap_or_default();
        Ok(Descriptor::image(view, layout, sampler, sampler_id))
    }

    fn check_owner(&self, identity: &Identity) -> Result<(), BindingFault> {
        identity
            .is_on(self.gpu.device())
            .then_some(())
            .ok_or(BindingFault::OtherDevice)
    }
}
