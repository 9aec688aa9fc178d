//! A kernel that has been found, and the pipelines that run it.

use std::sync::{Arc, Mutex};

use super::grid::GRID_BLOCK;
use super::program::{Identity, Program, unique_number};
use super::rewrite::{Place, Rewrite};
use super::variant::Request;
use super::{BindingFault, KernelError, check};
use crate::Result;
use crate::gpu::{self, BindingDesc, Gpu, Pipeline, PipelineDesc};
use crate::parallel::lock;
use crate::shader::{Access, Binding, BindingKind, DescriptorCount};

/// A kernel that is ready to dispatch, from [`Kernels::find`](super::Kernels::find). Cloning is cheap.
///
/// It serves the [`Kernels`](super::Kernels) that found it and that one's copies, also after their
/// shader is [replaced](super::Kernels::replace).
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Found>);

pub(super) struct Found {
    pub identity: Identity,
    /// Tells it from every other kernel.
    pub number: u64,
    pub request: Request,
    pub label: String,
    pub recipe: Recipe,
    /// Serves every dispatch that needs no adaptation.
    pub plain: Pipeline,
    adapted: Mutex<Vec<(Adaptation, Pipeline)>>,
}

/// What a dispatch's size and bindings ask of the pipeline, beyond the kernel as it is written.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Adaptation {
    pub is_folded: bool,
    /// The descriptors that are sRGB storage images.
    pub srgb_images: Vec<usize>,
    /// The length of each array of descriptors that is declared without one.
    pub array_lengths: Vec<u32>,
}

impl Adaptation {
    #[inline]
    pub fn is_needed(&self) -> bool {
        self.is_folded || !self.srgb_images.is_empty() || !self.array_lengths.is_empty()
    }
}

impl Kernel {
    pub(super) fn new(gpu: &Gpu, program: &Program, request: &Request) -> Result<Self> {
        let recipe = Recipe::new(program, request)?;
        let plain = recipe.describe(program, &Adaptation::default(), |desc| {
            Pipeline::new(gpu, desc)
        })?;
        Ok(Self(Arc::new(Found {
            identity: program.identity,
            number: unique_number(),
            request: request.clone(),
            label: program.slots.needs[recipe.entry].label.clone(),
            recipe,
            plain,
            adapted: Mutex::default(),
        })))
    }

    /// The name that it was found by.
    pub fn name(&self) -> &str {
        &self.0.request.entry
    }

    /// The threads of a workgroup along x, y and z, in the shader that it was found in.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.recipe.workgroup_size
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Kernel({})", self.0.label)
    }
}

impl Found {
    /// The pipeline for an adaptation, made once.
    pub fn adapted(
        &self,
        gpu: &Gpu,
        program: &Program,
        adaptation: &Adaptation,
    ) -> Result<Pipeline> {
        let mut adapted = lock(&self.adapted);
        if let Some((_, pipeline)) = adapted.iter().find(|(known, _)| known == adaptation) {
            return Ok(pipeline.clone());
        }
        let pipeline = self
            .recipe
            .describe(program, adaptation, |desc| Pipeline::new(gpu, desc))?;
        adapted.push((adaptation.clone(), pipeline.clone()));
        Ok(pipeline)
    }
}

/// A request, checked against its shader and with every size worked out.
pub(super) struct Recipe {
    pub entry: usize,
    pub workgroup_size: [u32; 3],
    /// Parallel to the entry's descriptors.
    pub descriptors: Vec<DescriptorShape>,
    shared_bytes: u32,
    narrow_constants: Vec<(u32, u32)>,
    wide_constants: Vec<(u32, u64)>,
    subgroup_size: Option<u32>,
    full_subgroups: bool,
}

#[derive(Clone, Copy)]
pub(super) struct DescriptorShape {
    pub kind: gpu::BindingKind,
    /// `None` for an array that takes the length of what is bound to it.
    pub count: Option<u32>,
}

impl Recipe {
    pub fn new(program: &Program, request: &Request) -> Result<Self, KernelError> {
        let entries = program.shader.entries();
        let entry = entries
            .iter()
            .position(|entry| entry.name() == request.entry)
            .ok_or_else(|| KernelError::UnknownKernel {
                shader: program.shader.name().to_owned(),
                name: request.entry.clone(),
                valid: entries
                    .iter()
                    .map(|entry| entry.name().to_owned())
                    .collect(),
            })?;
        let (interface, needs) = (entries[entry].interface(), &program.slots.needs[entry]);
        let (mut narrow_constants, mut wide_constants) = (Vec::new(), Vec::new());
        let constants = request.specialization(program, entry)?;
        for (constant, bits) in &constants {
            match constant.scalar.bytes {
                8 => wide_constants.push((constant.id, *bits)),
                4 => narrow_constants.push((constant.id, *bits as u32)),
                _ => {
                    let purpose = "a chosen specialization constant of 8 or 16 bits";
                    return Err(KernelError::CannotAdapt {
                        kernel: needs.label.clone(),
                        purpose,
                    });
                }
            }
        }
        let chosen = |id| {
            let (_, bits) = constants.iter().find(|(constant, _)| constant.id == id)?;
            Some(u32::try_from(*bits).unwrap_or(u32::MAX))
        };
        let shape = |binding: &Binding| {
            Ok(DescriptorShape {
                kind: descriptor_kind(&binding.kind)
                    .map_err(|fault| fault.of(&needs.label, binding.name()))?,
                count: match &binding.count {
                    DescriptorCount::One => Some(1),
                    DescriptorCount::Array(length) => Some(length.value(&chosen)),
                    DescriptorCount::Unbounded => None,
                },
            })
        };
        Ok(Self {
            entry,
            workgroup_size: interface
                .workgroup_size
                .each_ref()
                .map(|threads| threads.value(&chosen)),
            descriptors: (needs.descriptors.iter())
                .map(|descriptor| shape(&interface.bindings[descriptor.binding]))
                .collect::<Result<_, KernelError>>()?,
            shared_bytes: interface.shared_bytes.value(&chosen),
            narrow_constants,
            wide_constants,
            subgroup_size: request.subgroup_size,
            full_subgroups: request.full_subgroups,
        })
    }

    pub fn check(&self, gpu: &Gpu, program: &Program) -> Result<()> {
        self.describe(program, &Adaptation::default(), |desc| {
            desc.check(gpu.capabilities())
        })
    }

    /// Hands the description of a pipeline to `use_description`.
    fn describe<T>(
        &self,
        program: &Program,
        adaptation: &Adaptation,
        use_description: impl FnOnce(&PipelineDesc<'_>) -> Result<T>,
    ) -> Result<T> {
        let (entry, needs) = (
            &program.shader.entries()[self.entry],
            &program.slots.needs[self.entry],
        );
        let interface = entry.interface();
        let declared_place = |descriptor: usize| {
            let Binding { set, binding, .. } =
                interface.bindings[needs.descriptors[descriptor].binding];
            Place { set, binding }
        };
        let rewrite = Rewrite {
            srgb_images: adaptation
                .srgb_images
                .iter()
                .copied()
                .map(declared_place)
                .collect(),
            moves: (needs.descriptors.iter().enumerate())
                .map(|(index, descriptor)| (declared_place(index), descriptor.place))
                .filter(|(from, to)| from != to)
                .collect(),
            fold: adaptation
                .is_folded
                .then_some((needs.free_place, self.workgroup_size)),
        };
        let spirv = rewrite
            .apply(entry)
            .map_err(|purpose| KernelError::CannotAdapt {
                kernel: needs.label.clone(),
                purpose,
            })?;

        let mut array_lengths = adaptation.array_lengths.iter().copied();
        let binding = |name: &str, Place { set, binding }, kind, count, writes| BindingDesc {
            name: name.to_owned(),
            set,
            binding,
            kind,
            count,
            writes,
        };
        let mut bindings: Vec<_> = (needs.descriptors.iter().zip(&self.descriptors))
            .map(|(descriptor, shape)| {
                let count = shape.count.or_else(|| array_lengths.next()).unwrap_or(1);
                binding(
                    interface.bindings[descriptor.binding].name(),
                    descriptor.place,
                    shape.kind,
                    count,
                    descriptor.writes,
                )
            })
            .collect();
        if adaptation.is_folded {
            bindings.push(binding(
                GRID_BLOCK,
                needs.free_place,
                gpu::BindingKind::UniformBuffer,
                1,
                false,
            ));
        }
        let mut host_sets = program.host_layouts.clone();
        host_sets.retain(|(set, _)| needs.host_sets.contains(set));
        use_description(&PipelineDesc {
            name: entry.name(),
            spirv: &spirv,
            entry_point: entry.entry_point(),
            bindings: &bindings,
            host_sets: &host_sets,
            push_constant_bytes: interface.push_constants.as_ref().map_or(0, |block| {
                block
                    .layout
                    .size()
                    .checked_next_multiple_of(4)
                    .unwrap_or(u32::MAX)
            }),
            specialization: &self.narrow_constants,
            wide_specialization: &self.wide_constants,
            workgroup_size: self.workgroup_size,
            shared_bytes: self.shared_bytes,
            subgroup_size: self.subgroup_size,
            full_subgroups: self.full_subgroups,
            reaches_unbound_memory: interface.reference_access != Access::NONE,
        })
    }
}

fn descriptor_kind(kind: &BindingKind) -> Result<gpu::BindingKind, BindingFault> {
    Ok(match kind {
        BindingKind::StorageBuffer(_) => gpu::BindingKind::StorageBuffer,
        BindingKind::UniformBuffer(_) => gpu::BindingKind::UniformBuffer,
        BindingKind::StorageImage(_) => gpu::BindingKind::StorageImage,
        BindingKind::SampledImage(_) => gpu::BindingKind::SampledImage,
        BindingKind::CombinedImageSampler(_) => gpu::BindingKind::CombinedImageSampler,
        BindingKind::Sampler => gpu::BindingKind::Sampler,
        BindingKind::StorageTexelBuffer(_)
        | BindingKind::UniformTexelBuffer(_)
        | BindingKind::AccelerationStructure => {
            return Err(BindingFault::NeedsHostSet {
                kind: check::describe(kind, &check::BufferRule::default()),
            });
        }
    })
}
