//! Whether a pipeline fits a device. Drivers do not check this, and know nothing of lowered capabilities.

use std::collections::HashMap;

use ash::vk;
use spirv::{Capability, Op};

use super::{BindingKind, PipelineDesc};
use crate::Result;
use crate::gpu::error::{check_feature, check_limit, check_version};
use crate::gpu::{Capabilities, GpuError};

pub(super) fn check(desc: &PipelineDesc<'_>, capabilities: &Capabilities) -> Result<()> {
    let subject = format!("`{}`", desc.name);
    check_workgroup(&subject, desc, capabilities)?;
    check_subgroups(&subject, desc, capabilities)?;
    check_bindings(&subject, desc, capabilities)?;
    check_module(&subject, desc, capabilities)
}

fn invocations(desc: &PipelineDesc<'_>) -> u64 {
    desc.workgroup_size
        .into_iter()
        .fold(1, |product, side| product.saturating_mul(side.into()))
}

fn check_workgroup(
    subject: &str,
    desc: &PipelineDesc<'_>,
    capabilities: &Capabilities,
) -> Result<()> {
    let limits = &capabilities.limits;
    if desc.workgroup_size.contains(&0) {
        return Err(GpuError::invalid(
            desc.name,
            format!("its workgroup size is {:?}", desc.workgroup_size),
        ));
    }
    check_limit(
        subject,
        "workgroup_invocations",
        invocations(desc),
        limits.workgroup_invocations,
    )?;
    for (side, limit) in desc.workgroup_size.into_iter().zip(limits.workgroup_size) {
        check_limit(subject, "workgroup_size", side, limit)?;
    }
    check_limit(
        subject,
        "shared_bytes",
        desc.shared_bytes,
        limits.shared_bytes,
    )
}

fn check_subgroups(
    subject: &str,
    desc: &PipelineDesc<'_>,
    capabilities: &Capabilities,
) -> Result<()> {
    let subgroups = &capabilities.subgroups;
    if let Some(size) = desc.subgroup_size {
        check_feature(
            subject,
            "subgroup_size_control",
            capabilities.features.subgroup_size_control,
        )?;
        let (min, max) = (subgroups.min_size, subgroups.max_size);
        if !size.is_power_of_two() || !(min..=max).contains(&size) {
            let reason = format!(
                "it asks for subgroups of {size}, but the device has powers of two from {min} to {max}"
            );
            return Err(GpuError::invalid(desc.name, reason));
        }
        check_limit(
            subject,
            "subgroups.per_workgroup",
            invocations(desc).div_ceil(size.into()),
            subgroups.per_workgroup,
        )?;
    }
    if desc.full_subgroups {
        check_feature(
            subject,
            "full_subgroups",
            capabilities.features.full_subgroups,
        )?;
        let (width, size) = (
            desc.workgroup_size[0],
            desc.subgroup_size.unwrap_or(subgroups.size),
        );
        if width.checked_rem(size) != Some(0) {
            let reason =
                format!("its workgroup width of {width} does not fill subgroups of {size}");
            return Err(GpuError::invalid(desc.name, reason));
        }
    }
    Ok(())
}

fn check_bindings(
    subject: &str,
    desc: &PipelineDesc<'_>,
    capabilities: &Capabilities,
) -> Result<()> {
    use BindingKind::*;
    let limits = &capabilities.limits;
    let counted: [(&str, &[BindingKind], u32); 5] = [
        ("storage_buffers", &[StorageBuffer], limits.storage_buffers),
        ("uniform_buffers", &[UniformBuffer], limits.uniform_buffers),
        ("storage_images", &[StorageImage], limits.storage_images),
        (
            "sampled_images",
            &[SampledImage, CombinedImageSampler],
            limits.sampled_images,
        ),
        (
            "samplers",
            &[Sampler, CombinedImageSampler],
            limits.samplers,
        ),
    ];
    for (limit, kinds, found) in counted {
        let of_kind = desc
            .bindings
            .iter()
            .filter(|binding| kinds.contains(&binding.kind));
        check_limit(
            subject,
            limit,
            of_kind.map(|binding| u64::from(binding.count)).sum::<u64>(),
            found,
        )?;
    }
    check_limit(
        subject,
        "descriptor_sets",
        desc.set_count(),
        limits.descriptor_sets,
    )?;
    check_limit(
        subject,
        "push_constant_bytes",
        desc.push_constant_bytes,
        limits.push_constant_bytes,
    )?;

    let mut taken = HashMap::new();
    for binding in desc.bindings {
        let (name, set) = (&binding.name, binding.set);
        let reason = if let Some(other) = taken.insert((set, binding.binding), name) {
            format!(
                "`{other}` and `{name}` share binding {} of set {set}",
                binding.binding
            )
        } else if desc.host_sets.iter().any(|&(number, _)| number == set) {
            format!("`{name}` is bound by name, but lies in the host's set {set}")
        } else if binding.count == 0 {
            format!("`{name}` is an array of no descriptors")
        } else {
            continue;
        };
        return Err(GpuError::invalid(desc.name, reason));
    }
    Ok(())
}

fn check_module(subject: &str, desc: &PipelineDesc<'_>, capabilities: &Capabilities) -> Result<()> {
    let [spirv::MAGIC_NUMBER, version, _, _, _, ref words @ ..] = *desc.spirv else {
        return Err(GpuError::invalid(desc.name, "its SPIR-V has no header"));
    };
    let needed = match version >> 8 {
        ..=0x0103 => vk::API_VERSION_1_1,
        0x0104 | 0x0105 => vk::API_VERSION_1_2,
        _ => vk::API_VERSION_1_3,
    };
    check_version(subject, needed, capabilities.api_version)?;

    // A module begins with its capabilities, each an instruction of two words.
    const DECLARES_CAPABILITY: u32 = 2 << 16 | Op::Capability as u32;
    let (instructions, _) = words.as_chunks();
    let declared = instructions
        .iter()
        .take_while(|&&[opcode, _]| opcode == DECLARES_CAPABILITY);
    declared
        .filter_map(|&[_, capability]| {
            need_of_capability(Capability::from_u32(capability)?, capabilities)
        })
        .try_for_each(|(feature, enabled)| check_feature(subject, feature, enabled))
}

/// The feature that a capability needs, and whether it is on. Of features that [`Capabilities`]
/// does not list, only the host knows.
fn need_of_capability(
    capability: Capability,
    capabilities: &Capabilities,
) -> Option<(&'static str, bool)> {
    use vk::SubgroupFeatureFlags as Operation;
    let features = &capabilities.features;
    let has = |operation| capabilities.subgroups.operations.contains(operation);
    Some(match capability {
        Capability::Int64 => ("int64", features.int64),
        Capability::Float64 => ("float64", features.float64),
        Capability::Int64Atomics => (
            "int64_atomics",
            features.int64_atomics || features.shared_int64_atomics,
        ),
        Capability::AtomicFloat32AddEXT => (
            "float_atomics",
            features.float_atomics || features.shared_float_atomics,
        ),
        Capability::AtomicFloat64AddEXT => ("float64_atomics", features.float64_atomics),
        Capability::PhysicalStorageBufferAddresses => {
            ("buffer_device_address", features.buffer_device_address)
        }
        Capability::RuntimeDescriptorArray | Capability::ShaderNonUniform => {
            ("descriptor_indexing", features.descriptor_indexing)
        }
        Capability::StorageImageArrayNonUniformIndexing => {
            ("storage_image_indexing", features.storage_image_indexing)
        }
        Capability::StorageImageReadWithoutFormat => (
            "storage_image_read_without_format",
            features.storage_image_read_without_format,
        ),
        Capability::StorageImageWriteWithoutFormat => (
            "storage_image_write_without_format",
            features.storage_image_write_without_format,
        ),
        Capability::GroupNonUniform => ("subgroup basics", has(Operation::BASIC)),
        Capability::GroupNonUniformVote => ("subgroup vote", has(Operation::VOTE)),
        Capability::GroupNonUniformArithmetic => {
            ("subgroup arithmetic", has(Operation::ARITHMETIC))
        }
        Capability::GroupNonUniformBallot => ("subgroup ballot", has(Operation::BALLOT)),
        Capability::GroupNonUniformShuffle => ("subgroup shuffle", has(Operation::SHUFFLE)),
        Capability::GroupNonUniformShuffleRelative => (
            "subgroup relative shuffle",
            has(Operation::SHUFFLE_RELATIVE),
        ),
        Capability::GroupNonUniformClustered => ("subgroup clusters", has(Operation::CLUSTERED)),
        Capability::GroupNonUniformQuad => ("subgroup quads", has(Operation::QUAD)),
        _ => return None,
    })
}
