//! Samplers.

use std::fmt;
use std::sync::Arc;

use ash::vk;

use super::Identity;
use crate::Result;
use crate::gpu::device::objects::Owned;
use crate::gpu::{AddressMode, Filter, Gpu, GpuError};

/// How a shader samples an image.
#[derive(Clone)]
pub struct Sampler(pub(in crate::gpu) Arc<SamplerObject>);

/// The common kinds of sampler. For any other, make it in Vulkan and use [`Gpu::wrap_sampler`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SamplerDesc {
    /// `NEAREST` or `LINEAR`, between texels and between mip levels.
    pub filter: Filter,
    /// What lies outside the image.
    pub address: AddressMode,
}

impl SamplerDesc {
    /// Blends neighbouring texels, and clamps to the edge.
    pub const LINEAR: Self = Self {
        filter: Filter::LINEAR,
        address: AddressMode::CLAMP_TO_EDGE,
    };
    /// Takes the nearest texel, and clamps to the edge.
    pub const NEAREST: Self = Self {
        filter: Filter::NEAREST,
        ..Self::LINEAR
    };
}

pub(in crate::gpu) struct SamplerObject {
    pub identity: Identity,
    pub raw: vk::Sampler,
    /// False for a sampler of the host's, whose filter is not known.
    pub is_linear: bool,
    _owned: Option<Owned<vk::Sampler>>,
}

const NAME: &str = "sampler";

impl Gpu {
    /// A new sampler.
    pub fn sampler(&self, desc: SamplerDesc) -> Result<Sampler> {
        let mipmap_mode = match desc.filter {
            Filter::NEAREST => vk::SamplerMipmapMode::NEAREST,
            Filter::LINEAR => vk::SamplerMipmapMode::LINEAR,
            other => {
                return Err(GpuError::invalid(
                    NAME,
                    format!("the filter {other:?} needs an extension"),
                ));
            }
        };
        if !(AddressMode::REPEAT..=AddressMode::CLAMP_TO_BORDER).contains(&desc.address) {
            return Err(GpuError::invalid(
                NAME,
                format!("the address mode {:?} needs an extension", desc.address),
            ));
        }
        let info = vk::SamplerCreateInfo::default()
            .min_filter(desc.filter)
            .mag_filter(desc.filter)
            .mipmap_mode(mipmap_mode)
            .address_mode_u(desc.address)
            .address_mode_v(desc.address)
            .address_mode_w(desc.address)
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: every value is one that Vulkan 1.0 has.
        let owned = self
            .device()
            .create("vkCreateSampler", NAME, |raw| unsafe {
                raw.create_sampler(&info, None)
            })?;
        Ok(self.sampler_of(owned.raw, desc.filter == Filter::LINEAR, Some(owned)))
    }

    /// Uses a sampler of the host's.
    ///
    /// # Safety
    /// `raw` is a sampler of this device, and stays alive until the frames that use it are done.
    pub unsafe fn wrap_sampler(&self, raw: vk::Sampler) -> Sampler {
        self.sampler_of(raw, false, None)
    }

    fn sampler_of(
        &self,
        raw: vk::Sampler,
        is_linear: bool,
        owned: Option<Owned<vk::Sampler>>,
    ) -> Sampler {
        Sampler(Arc::new(SamplerObject {
            identity: Identity::new(self.device(), NAME),
            raw,
            is_linear,
            _owned: owned,
        }))
    }
}

impl Sampler {
    /// The Vulkan sampler.
    pub fn raw(&self) -> vk::Sampler {
        self.0.raw
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Sampler").field(&self.raw()).finish()
    }
}
