//! The optional features that the library can use, and how each is asked of Vulkan.

use std::ffi::CStr;
use std::ptr;

use ash::{ext, khr, vk};

/// Declares each feature once, with the Vulkan feature struct and the members that it stands for.
macro_rules! features {
    ($($name:ident: $group:ident [$($member:ident),+] $doc:literal;)*) => {
        /// Optional features. None is needed; each opens a fast path or a kind of shader.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Features {
            $(
                #[doc = $doc]
                #[doc = concat!("\n\nIn Vulkan:", $(" `", stringify!($member), "`",)+ ".")]
                pub $name: bool,
            )*
        }

        impl Features {
            /// No feature.
            pub const NONE: Self = Self { $($name: false,)* };

            /// Every feature that the library would like.
            pub const ALL: Self = Self { $($name: true,)* };

            /// The features that are in both.
            pub fn and(&self, other: &Self) -> Self {
                Self { $($name: self.$name && other.$name,)* }
            }

            /// Each feature's name, and whether it is on.
            pub fn list(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
                [$((stringify!($name), self.$name),)*].into_iter()
            }
        }

        impl FeatureRequest {
            /// Asks for `features` on a device used as Vulkan `api_version`.
            pub fn new(features: &Features, api_version: u32) -> Self {
                let mut request = Self { api_version, ..Self::default() };
                $(if features.$name {
                    $(request.$group.$member = vk::TRUE;)+
                    request.groups.push(stringify!($group));
                })*
                request
            }

            fn features(&self) -> Features {
                Features { $($name: $(self.$group.$member == vk::TRUE)&&+,)* }
            }
        }
    };
}

features! {
    timeline_semaphore: timeline [timeline_semaphore] "Frames can be followed without fences.";
    subgroup_size_control: size_control [subgroup_size_control] "A pipeline can choose its subgroup size.";
    full_subgroups: size_control [compute_full_subgroups] "A pipeline can ask that every lane of a subgroup runs.";
    int64: core [shader_int64] "64-bit integers in shaders.";
    float64: core [shader_float64] "64-bit floats in shaders.";
    int64_atomics: integer_atomics [shader_buffer_int64_atomics] "64-bit integer atomics on buffers.";
    shared_int64_atomics: integer_atomics [shader_shared_int64_atomics] "64-bit integer atomics on shared memory.";
    float_atomics: real_atomics [shader_buffer_float32_atomics, shader_buffer_float32_atomic_add] "`atomicAdd` of 32-bit floats on buffers.";
    shared_float_atomics: real_atomics [shader_shared_float32_atomics, shader_shared_float32_atomic_add] "`atomicAdd` of 32-bit floats on shared memory.";
    float64_atomics: real_atomics [shader_buffer_float64_atomics, shader_buffer_float64_atomic_add] "`atomicAdd` of 64-bit floats on buffers.";
    buffer_device_address: address [buffer_device_address] "Buffer references in shaders.";
    descriptor_indexing: indexing [
        runtime_descriptor_array,
        descriptor_binding_partially_bound,
        shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing
    ] "Descriptor arrays of any length, and any index into those of textures or storage buffers.";
    storage_image_indexing: indexing [shader_storage_image_array_non_uniform_indexing] "Any index into an array of storage images.";
    scalar_block_layout: scalar [scalar_block_layout] "`layout(scalar)` blocks.";
    storage_image_read_without_format: core [shader_storage_image_read_without_format] "Reading a storage image whose format the shader does not state.";
    storage_image_write_without_format: core [shader_storage_image_write_without_format] "Writing a storage image whose format the shader does not state.";
}

/// A version that no device reaches, for extensions that are not part of Vulkan 1.3.
const NEVER: u32 = u32::MAX;

/// Declares each feature struct once, with its extension and the version that took it in.
macro_rules! groups {
    ($($group:ident: $type:ident, $extension:expr, $promoted:expr;)*) => {
        /// [`Features`] as the extensions and structs of a `VkDeviceCreateInfo`.
        ///
        /// Vulkan forbids these structs beside `VkPhysicalDeviceVulkan12Features` and its kin. A
        /// host that uses those sets the members that each field of [`Features`] names instead.
        #[derive(Debug, Default)]
        pub struct FeatureRequest {
            /// The Vulkan 1.0 features. Turn on the host's own here.
            pub core: vk::PhysicalDeviceFeatures,
            api_version: u32,
            groups: Vec<&'static str>,
            $($group: vk::$type<'static>,)*
        }

        impl FeatureRequest {
            /// The device extensions to enable.
            pub fn extensions(&self) -> Vec<&'static CStr> {
                let mut extensions = Vec::new();
                $(if self.groups.contains(&stringify!($group)) && self.api_version < $promoted {
                    extensions.push($extension);
                })*
                extensions
            }

            /// Sets `info`'s enabled features to [`core`](Self::core), and chains the other structs.
            pub fn add_to<'a>(&'a mut self, mut info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
                $(if self.groups.contains(&stringify!($group)) {
                    self.$group.p_next = ptr::null_mut();
                    info = info.push_next(&mut self.$group);
                })*
                info.enabled_features(&self.core)
            }
        }

        impl Features {
            /// What `physical` supports.
            ///
            /// # Safety
            /// `physical` belongs to `instance`, and both have Vulkan `api_version`, at least 1.1.
            pub(super) unsafe fn supported(
                instance: &ash::Instance,
                physical: vk::PhysicalDevice,
                api_version: u32,
                has_extension: impl Fn(&CStr) -> bool,
            ) -> Self {
                let mut answer = FeatureRequest::default();
                let mut query = vk::PhysicalDeviceFeatures2::default();
                $(if api_version >= $promoted || has_extension($extension) {
                    query = query.push_next(&mut answer.$group);
                })*
                // SAFETY: only structs that the device knows are chained.
                unsafe { instance.get_physical_device_features2(physical, &mut query) };
                answer.core = query.features;
                answer.features()
            }
        }
    };
}

groups! {
    timeline: PhysicalDeviceTimelineSemaphoreFeatures, khr::timeline_semaphore::NAME, vk::API_VERSION_1_2;
    size_control: PhysicalDeviceSubgroupSizeControlFeatures, ext::subgroup_size_control::NAME, vk::API_VERSION_1_3;
    integer_atomics: PhysicalDeviceShaderAtomicInt64Features, khr::shader_atomic_int64::NAME, vk::API_VERSION_1_2;
    real_atomics: PhysicalDeviceShaderAtomicFloatFeaturesEXT, ext::shader_atomic_float::NAME, NEVER;
    address: PhysicalDeviceBufferDeviceAddressFeatures, khr::buffer_device_address::NAME, vk::API_VERSION_1_2;
    indexing: PhysicalDeviceDescriptorIndexingFeatures, ext::descriptor_indexing::NAME, vk::API_VERSION_1_2;
    scalar: PhysicalDeviceScalarBlockLayoutFeatures, ext::scalar_block_layout::NAME, vk::API_VERSION_1_2;
}
