//! Compute pipelines, made from SPIR-V and a plain list of bindings.

mod checks;
pub(super) mod descriptors;

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::device::Device;
use super::device::objects::Owned;
use super::resource::Identity;
use super::{Capabilities, Gpu, GpuError};
use crate::Result;
use descriptors::{Descriptor, create_template};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BindingKind {
    StorageBuffer,
    UniformBuffer,
    StorageImage,
    SampledImage,
    Sampler,
    CombinedImageSampler,
}

impl BindingKind {
    const ALL: [Self; 6] = [
        Self::StorageBuffer,
        Self::UniformBuffer,
        Self::StorageImage,
        Self::SampledImage,
        Self::Sampler,
        Self::CombinedImageSampler,
    ];

    fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
            Self::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
            Self::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
            Self::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
            Self::Sampler => vk::DescriptorType::SAMPLER,
            Self::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct BindingDesc {
    pub name: String,
    pub set: u32,
    pub binding: u32,
    pub kind: BindingKind,
    /// The length of a descriptor array, or 1.
    pub count: u32,
    pub writes: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PipelineDesc<'a> {
    pub name: &'a str,
    pub spirv: &'a [u32],
    pub entry_point: &'a str,
    /// The bindings in sets that the library fills.
    pub bindings: &'a [BindingDesc],
    /// The numbers and layouts of the sets that the host fills.
    pub host_sets: &'a [(u32, vk::DescriptorSetLayout)],
    pub push_constant_bytes: u32,
    /// The ids and bits of 32-bit specialization constants.
    pub specialization: &'a [(u32, u32)],
    /// The ids and bits of 64-bit specialization constants.
    pub wide_specialization: &'a [(u32, u64)],
    /// After specialization.
    pub workgroup_size: [u32; 3],
    /// After specialization.
    pub shared_bytes: u32,
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
    /// Whether the shader follows buffer references, so that its bindings do not tell what it touches.
    pub reaches_unbound_memory: bool,
}

impl PipelineDesc<'_> {
    /// Whether a device with `capabilities` could make this pipeline.
    pub fn check(&self, capabilities: &Capabilities) -> Result<()> {
        checks::check(self, capabilities)
    }

    fn set_count(&self) -> u64 {
        let numbers = self
            .bindings
            .iter()
            .map(|binding| binding.set)
            .chain(self.host_sets.iter().map(|&(number, _)| number));
        numbers.max().map_or(0, |last| u64::from(last) + 1)
    }
}

#[derive(Clone)]
pub(crate) struct Pipeline(pub(super) Arc<PipelineObject>);

pub(super) struct PipelineObject {
    pub identity: Identity,
    /// What a debugger shows around each dispatch.
    pub label: CString,
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    /// Each binding, with the place of its first descriptor in `blank_descriptors`.
    pub bindings: Vec<(BindingDesc, usize)>,
    /// For each of `own_sets` in turn, a mark of its layout and a place for each descriptor.
    pub blank_descriptors: Vec<Descriptor>,
    pub own_sets: Vec<OwnSet>,
    /// The layouts of the empty sets between the others.
    _gaps: Vec<Owned<vk::DescriptorSetLayout>>,
    pub host_sets: Vec<u32>,
    pub push_constant_bytes: usize,
    pub reaches_unbound_memory: bool,
}

/// A descriptor set that the library fills.
pub(super) struct OwnSet {
    pub number: u32,
    pub descriptors: Range<usize>,
    bindings: Vec<BindingDesc>,
    template: Owned<vk::DescriptorUpdateTemplate>,
    layout: Owned<vk::DescriptorSetLayout>,
}

impl Pipeline {
    pub fn new(gpu: &Gpu, desc: &PipelineDesc<'_>) -> Result<Self> {
        let device = gpu.device();
        desc.check(&device.capabilities)?;

        let mut bindings: Vec<_> = desc
            .bindings
            .iter()
            .map(|binding| (binding.clone(), 0))
            .collect();
        let mut blank_descriptors = Vec::new();
        let (mut own_sets, mut gaps) = (Vec::new(), Vec::new());
        let mut set_layouts = Vec::new();
        for number in 0..desc.set_count() as u32 {
            if let Some(&(_, layout)) = desc
                .host_sets
                .iter()
                .find(|(host_number, _)| *host_number == number)
            {
                set_layouts.push(layout);
                continue;
            }
            let members: Vec<_> = desc
                .bindings
                .iter()
                .filter(|binding| binding.set == number)
                .cloned()
                .collect();
            let layout = create_set_layout(device, desc.name, &members)?;
            set_layouts.push(layout.raw);
            if members.is_empty() {
                gaps.push(layout);
                continue;
            }
            let start = blank_descriptors.len();
            blank_descriptors.push(Descriptor::layout_mark(layout.id));
            for (binding, place) in bindings
                .iter_mut()
                .filter(|(binding, _)| binding.set == number)
            {
                *place = blank_descriptors.len();
                blank_descriptors.resize(
                    *place + binding.count as usize,
                    Descriptor::layout_mark(layout.id),
                );
            }
            own_sets.push(OwnSet {
                number,
                descriptors: start..blank_descriptors.len(),
                template: create_template(device, desc.name, layout.raw, &members)?,
                bindings: members,
                layout,
            });
        }

        let push_constant_bytes = desc.push_constant_bytes.next_multiple_of(4);
        let layout = create_layout(device, desc.name, &set_layouts, push_constant_bytes)?;
        let pipeline = create_pipeline(device, desc, layout.raw)?;
        Ok(Self(Arc::new(PipelineObject {
            identity: Identity::new(device, desc.name),
            label: CString::new(desc.name).unwrap_or_default(),
            pipeline,
            layout,
            bindings,
            blank_descriptors,
            own_sets,
            _gaps: gaps,
            host_sets: desc.host_sets.iter().map(|&(number, _)| number).collect(),
            push_constant_bytes: push_constant_bytes as usize,
            reaches_unbound_memory: desc.reaches_unbound_memory || !desc.host_sets.is_empty(),
        })))
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_tuple("Pipeline")
            .field(&self.0.identity.name)
            .finish()
    }
}

fn create_set_layout(
    device: &Arc<Device>,
    name: &str,
    members: &[BindingDesc],
) -> Result<Owned<vk::DescriptorSetLayout>> {
    let bindings: Vec<_> = members
        .iter()
        .map(|member| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(member.binding)
                .descriptor_type(member.kind.descriptor_type())
                .descriptor_count(member.count)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        })
        .collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the bindings were checked to be distinct and within the limits.
    device.create("vkCreateDescriptorSetLayout", name, |raw| unsafe {
        raw.create_descriptor_set_layout(&info, None)
    })
}

fn create_layout(
    device: &Arc<Device>,
    name: &str,
    set_layouts: &[vk::DescriptorSetLayout],
    push_constant_bytes: u32,
) -> Result<Owned<vk::PipelineLayout>> {
    let range = vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
        .size(push_constant_bytes);
    let ranges = Some(range).filter(|range| range.size > 0);
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(set_layouts)
        .push_constant_ranges(ranges.as_slice());
    // SAFETY: the set layouts are alive, and the sizes were checked.
    device.create("vkCreatePipelineLayout", name, |raw| unsafe {
        raw.create_pipeline_layout(&info, None)
    })
}

fn create_pipeline(
    device: &Arc<Device>,
    desc: &PipelineDesc<'_>,
    layout: vk::PipelineLayout,
) -> Result<Owned<vk::Pipeline>> {
    let entry_point = CString::new(desc.entry_point)
        .map_err(|_| GpuError::invalid(desc.name, "its entry point's name holds a nul"))?;
    let module_info = vk::ShaderModuleCreateInfo::default().code(desc.spirv);
    // SAFETY: the SPIR-V is from our compiler, or its loader's caller has vouched for it.
    let module = device.create("vkCreateShaderModule", desc.name, |raw| unsafe {
        raw.create_shader_module(&module_info, None)
    })?;

    let narrow = desc
        .specialization
        .iter()
        .map(|(id, bits)| (*id, bytemuck::bytes_of(bits)));
    let wide = desc
        .wide_specialization
        .iter()
        .map(|(id, bits)| (*id, bytemuck::bytes_of(bits)));
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (constant_id, bytes) in wide.chain(narrow) {
        entries.push(vk::SpecializationMapEntry {
            constant_id,
            offset: data.len() as u32,
            size: bytes.len(),
        });
        data.extend_from_slice(bytes);
    }
    let specialization = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&data);

    let mut subgroup_size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    let mut stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(module.raw)
        .name(&entry_point)
        .specialization_info(&specialization);
    if desc.full_subgroups {
        stage.flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
    }
    if let Some(size) = desc.subgroup_size {
        subgroup_size.required_subgroup_size = size;
        stage = stage.push_next(&mut subgroup_size);
    }
    let info = vk::ComputePipelineCreateInfo::default()
        .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
        .stage(stage)
        .layout(layout);
    device.create("vkCreateComputePipelines", desc.name, |raw| {
        // SAFETY: the module and the layout are alive, and the description was checked.
        let created = unsafe { raw.create_compute_pipelines(device.pipeline_cache, &[info], None) };
        created
            .map(|pipelines| pipelines[0])
            .map_err(|(_, result)| result)
    })
}
