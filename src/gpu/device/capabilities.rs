//! What a device can do, as one plain value that every fast path is chosen from.

use ash::vk;

use crate::Result;
use crate::gpu::Features;
use crate::gpu::error::{check_feature, check_limit, check_version};

/// What a device can do. Results never depend on it; only speed and the largest job do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The Vulkan version in use, without its patch number.
    pub api_version: u32,
    /// Whether the device runs on the CPU, as lavapipe and SwiftShader do.
    pub is_cpu: bool,
    /// Multiprocessors, compute units, cores or CPU threads; a guess where the driver does not say.
    pub compute_units: u32,
    /// Whether an invocation's loops end silently after 65,535 iterations in all (older lavapipe).
    pub loops_are_capped: bool,
    /// Whether the queue can write timestamps.
    pub timestamps: bool,
    /// Sizes and counts.
    pub limits: Limits,
    /// The optional features that are enabled.
    pub features: Features,
    /// Subgroup sizes and operations.
    pub subgroups: Subgroups,
}

/// Subgroup sizes and operations in compute shaders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subgroups {
    /// The size that a pipeline gets unless it asks for another.
    pub size: u32,
    /// The smallest size that the device may use.
    pub min_size: u32,
    /// The largest size that the device may use.
    pub max_size: u32,
    /// The most subgroups in a workgroup that asks for a size.
    pub per_workgroup: u32,
    /// The operations that shaders may use.
    pub operations: vk::SubgroupFeatureFlags,
}

/// Declares the limits once, each with its floor and the kind of bound that it is.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $floor:expr, $bound:ident;)*) => {
        /// A device's sizes and counts.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Limits {
            const FLOOR: Self = Self { $($name: $floor,)* };

            fn lowered_to(&self, ceiling: &Self) -> Self {
                Self { $($name: $bound::weaker(self.$name, ceiling.$name),)* }
            }

            fn require(&self, needed: &Self) -> Result<()> {
                $($bound::require(stringify!($name), needed.$name, self.$name)?;)*
                Ok(())
            }
        }
    };
}

limits! {
    /// Storage buffers in one kernel.
    storage_buffers: u32 = 4, Maximum;
    /// Storage images in one kernel.
    storage_images: u32 = 4, Maximum;
    /// Uniform blocks in one kernel.
    uniform_buffers: u32 = 12, Maximum;
    /// Sampled images in one kernel.
    sampled_images: u32 = 16, Maximum;
    /// Samplers in one kernel.
    samplers: u32 = 16, Maximum;
    /// Descriptor sets in one kernel.
    descriptor_sets: u32 = 4, Maximum;
    /// Bytes of push constants.
    push_constant_bytes: u32 = 128, Maximum;
    /// Invocations in a workgroup.
    workgroup_invocations: u32 = 128, Maximum;
    /// Each side of a workgroup.
    workgroup_size: [u32; 3] = [128, 128, 64], EachAxis;
    /// Bytes of shared memory in a workgroup.
    shared_bytes: u32 = 16 << 10, Maximum;
    /// Workgroups along each side of a dispatch.
    group_count: [u32; 3] = [65_535; 3], EachAxis;
    /// Bytes in one buffer.
    buffer_bytes: u64 = 1 << 30, Maximum;
    /// Bytes in one storage binding.
    storage_range: u32 = 128 << 20, Maximum;
    /// Bytes in one uniform binding.
    uniform_range: u32 = 16 << 10, Maximum;
    /// What a storage binding's offset must be a multiple of.
    storage_alignment: u32 = 256, Alignment;
    /// What a uniform binding's offset must be a multiple of.
    uniform_alignment: u32 = 256, Alignment;
    /// Texels along a side of a 2D image.
    image_2d: u32 = 4096, Maximum;
    /// Texels along a side of a 3D image.
    image_3d: u32 = 256, Maximum;
    /// Layers in an image array.
    image_layers: u32 = 256, Maximum;
}

const SUBJECT: &str = "fanout";

/// A limit for which more is better.
struct Maximum;

impl Maximum {
    fn weaker<T: Ord>(a: T, b: T) -> T {
        a.min(b)
    }

    fn require<T: Into<u64>>(name: &'static str, needed: T, found: T) -> Result<()> {
        check_limit(SUBJECT, name, needed, found)
    }
}

/// A [`Maximum`] for each of x, y and z.
struct EachAxis;

impl EachAxis {
    fn weaker(a: [u32; 3], b: [u32; 3]) -> [u32; 3] {
        std::array::from_fn(|axis| a[axis].min(b[axis]))
    }

    fn require(name: &'static str, needed: [u32; 3], found: [u32; 3]) -> Result<()> {
        (0..3).try_for_each(|axis| Maximum::require(name, needed[axis], found[axis]))
    }
}

/// A power of two for which less is better.
struct Alignment;

impl Alignment {
    fn weaker(a: u32, b: u32) -> u32 {
        a.max(b).checked_next_power_of_two().unwrap_or(a)
    }

    fn require(limit: &'static str, needed: u32, found: u32) -> Result<()> {
        if found > needed {
            let (subject, needed, found) = (SUBJECT.into(), needed.into(), found.into());
            return Err(crate::gpu::GpuError::Limit {
                subject,
                limit,
                needed,
                found,
            }
            .into());
        }
        Ok(())
    }
}

impl Capabilities {
    /// The least that the library needs: Vulkan 1.1 with the limits of a 2022 Android phone.
    pub const FLOOR: Self = Self {
        api_version: vk::API_VERSION_1_1,
        is_cpu: false,
        compute_units: 4,
        loops_are_capped: false,
        timestamps: true,
        limits: Limits::FLOOR,
        features: Features::NONE,
        subgroups: Subgroups {
            size: 16,
            min_size: 4,
            max_size: 128,
            per_workgroup: 1,
            operations: vk::SubgroupFeatureFlags::BASIC,
        },
    };

    /// Keeps only what both `self` and `ceiling` allow.
    ///
    /// Facts that no setting changes stay as in `self`: the kind of device, its compute units and
    /// its subgroup sizes.
    pub fn lowered_to(&self, ceiling: &Self) -> Self {
        Self {
            api_version: self
                .api_version
                .min(ceiling.api_version.max(vk::API_VERSION_1_1)),
            loops_are_capped: self.loops_are_capped || ceiling.loops_are_capped,
            timestamps: self.timestamps && ceiling.timestamps,
            limits: self.limits.lowered_to(&ceiling.limits),
            features: self.features.and(&ceiling.features),
            subgroups: Subgroups {
                operations: self.subgroups.operations & ceiling.subgroups.operations,
                ..self.subgroups
            },
            ..*self
        }
    }

    /// Checks the version, limits and features against `needed`, and names the first shortfall.
    pub fn require(&self, needed: &Self) -> Result<()> {
        check_version(SUBJECT, needed.api_version, self.api_version)?;
        self.limits.require(&needed.limits)?;
        for ((feature, wanted), (_, enabled)) in needed.features.list().zip(self.features.list()) {
            check_feature(SUBJECT, feature, enabled || !wanted)?;
        }
        Ok(())
    }
}
