//! Asks a physical device what it can do.

use std::ffi::CStr;

use ash::{amd, arm, ext, nv, vk};

use crate::Result;
use crate::gpu::error::{check_version, vulkan_error};
use crate::gpu::{Capabilities, Features, Limits, Subgroups};

/// The first lavapipe seen to run loops of any length.
const LAVAPIPE_WITHOUT_LOOP_CAP: u32 = vk::make_api_version(0, 26, 2, 0);

impl Capabilities {
    /// What a physical device supports, for a host to choose from before it creates its device.
    ///
    /// `api_version` is the one that the instance was created with.
    ///
    /// # Safety
    /// `instance` is alive, and `physical` belongs to it.
    pub unsafe fn supported(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        api_version: u32,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for both handles.
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let api_version = without_patch(api_version.min(properties.api_version));
        check_version(&device_name(&properties), vk::API_VERSION_1_1, api_version)?;

        // SAFETY: as above.
        let extensions = unsafe { instance.enumerate_device_extension_properties(physical) }
            .map_err(|result| vulkan_error("vkEnumerateDeviceExtensionProperties", result))?;
        let has = |name: &CStr| {
            extensions
                .iter()
                .any(|found| found.extension_name_as_c_str() == Ok(name))
        };

        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut allocation = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut buffer =
            vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut radeon = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        let mut mali = vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::default();
        let mut query = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut subgroup)
            .push_next(&mut allocation);
        if api_version >= vk::API_VERSION_1_3 {
            query = query.push_next(&mut buffer);
        }
        if api_version >= vk::API_VERSION_1_3 || has(ext::subgroup_size_control::NAME) {
            query = query.push_next(&mut sizes);
        }
        if has(nv::shader_sm_builtins::NAME) {
            query = query.push_next(&mut nvidia);
        }
        if has(amd::shader_core_properties2::NAME) {
            query = query.push_next(&mut radeon);
        }
        if has(arm::shader_core_builtins::NAME) {
            query = query.push_next(&mut mali);
        }
        // SAFETY: the device has Vulkan 1.1, and only structs that it knows are chained.
        let mut features = unsafe {
            instance.get_physical_device_properties2(physical, &mut query);
            Features::supported(instance, physical, api_version, has)
        };
        features.subgroup_size_control &= sizes
            .required_subgroup_size_stages
            .contains(vk::ShaderStageFlags::COMPUTE);

        let is_cpu = properties.device_type == vk::PhysicalDeviceType::CPU;
        let is_lavapipe = is_cpu && properties.vendor_id == vk::VendorId::MESA.as_raw() as u32;
        let reported_units = [
            nvidia.shader_sm_count,
            radeon.active_compute_unit_count,
            mali.shader_core_count,
        ];
        Ok(Self {
            api_version,
            is_cpu,
            compute_units: reported_units
                .into_iter()
                .find(|&units| units > 0)
                .unwrap_or_else(|| guess_compute_units(properties.device_type)),
            loops_are_capped: is_lavapipe && properties.driver_version < LAVAPIPE_WITHOUT_LOOP_CAP,
            timestamps: properties.limits.timestamp_period > 0.0,
            limits: limits(
                &properties.limits,
                allocation
                    .max_memory_allocation_size
                    .min(buffer.max_buffer_size),
            ),
            features,
            subgroups: subgroups(&subgroup, &sizes),
        })
    }
}

pub(in crate::gpu) fn device_name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties
        .device_name_as_c_str()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn without_patch(version: u32) -> u32 {
    vk::make_api_version(
        0,
        vk::api_version_major(version),
        vk::api_version_minor(version),
        0,
    )
}

fn guess_compute_units(kind: vk::PhysicalDeviceType) -> u32 {
    match kind {
        vk::PhysicalDeviceType::CPU => crate::parallel::cores() as u32,
        vk::PhysicalDeviceType::DISCRETE_GPU => 32,
        _ => 8,
    }
}

fn subgroups(
    basic: &vk::PhysicalDeviceSubgroupProperties,
    sizes: &vk::PhysicalDeviceSubgroupSizeControlProperties,
) -> Subgroups {
    let size = basic.subgroup_size;
    let known = sizes.max_subgroup_size > 0;
    Subgroups {
        size,
        min_size: if known { sizes.min_subgroup_size } else { size },
        max_size: if known { sizes.max_subgroup_size } else { size },
        per_workgroup: sizes.max_compute_workgroup_subgroups,
        operations: basic.supported_operations,
    }
}

fn limits(device: &vk::PhysicalDeviceLimits, buffer_bytes: u64) -> Limits {
    Limits {
        storage_buffers: device.max_per_stage_descriptor_storage_buffers,
        storage_images: device.max_per_stage_descriptor_storage_images,
        uniform_buffers: device.max_per_stage_descriptor_uniform_buffers,
        sampled_images: device.max_per_stage_descriptor_sampled_images,
        samplers: device.max_per_stage_descriptor_samplers,
        descriptor_sets: device.max_bound_descriptor_sets,
        push_constant_bytes: device.max_push_constants_size,
        workgroup_invocations: device.max_compute_work_group_invocations,
        workgroup_size: device.max_compute_work_group_size,
        shared_bytes: device.max_compute_shared_memory_size,
        group_count: device.max_compute_work_group_count,
        buffer_bytes,
        storage_range: device.max_storage_buffer_range,
        uniform_range: device.max_uniform_buffer_range,
        storage_alignment: device.min_storage_buffer_offset_alignment as u32,
        uniform_alignment: device.min_uniform_buffer_offset_alignment as u32,
        image_2d: device.max_image_dimension2_d,
        image_3d: device.max_image_dimension3_d,
        image_layers: device.max_image_array_layers,
    }
}
