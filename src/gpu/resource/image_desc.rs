//! Descriptions of images, and the making of images from them.

use ash::vk;

use super::first_use::{Contents, FirstUse};
use super::image::{ImageObject, Layouts};
use super::{Identity, format};
use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::error::check_limit;
use crate::gpu::{Format, Gpu, GpuError, Image, Limits, MemoryRequest, MemoryUse};

/// How a shader addresses an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// `image2D` or `sampler2D`.
    D2,
    /// `image2DArray` or `sampler2DArray`.
    D2Array,
    /// `image3D` or `sampler3D`.
    D3,
    /// `imageCube` or `samplerCube`.
    Cube,
}

/// The shape and format of an image.
#[derive(Debug, Clone)]
pub struct ImageDesc {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) kind: ImageKind,
    pub(super) extent: [u32; 3],
    pub(super) layers: u32,
    pub(super) mips: u32,
    pub(super) usage: vk::ImageUsageFlags,
}

impl ImageDesc {
    /// A 2D image with one mip level.
    pub fn new_2d(format: Format, width: u32, height: u32) -> Self {
        let (extent, usage) = ([width, height, 1], vk::ImageUsageFlags::empty());
        Self {
            name: "image".into(),
            format,
            kind: ImageKind::D2,
            extent,
            layers: 1,
            mips: 1,
            usage,
        }
    }

    /// A 3D image with one mip level.
    pub fn new_3d(format: Format, width: u32, height: u32, depth: u32) -> Self {
        Self {
            kind: ImageKind::D3,
            extent: [width, height, depth],
            ..Self::new_2d(format, width, height)
        }
    }

    /// Six square faces with one mip level.
    pub fn new_cube(format: Format, side: u32) -> Self {
        Self {
            kind: ImageKind::Cube,
            layers: 6,
            ..Self::new_2d(format, side, side)
        }
    }

    /// Makes a 2D image an array.
    pub fn layers(self, layers: u32) -> Self {
        let kind = if self.kind == ImageKind::D2 {
            ImageKind::D2Array
        } else {
            self.kind
        };
        Self {
            kind,
            layers,
            ..self
        }
    }

    /// Sets the number of mip levels.
    pub fn mips(self, mips: u32) -> Self {
        Self { mips, ..self }
    }

    /// Adds usage flags. A new image has transfer usage anyway, and sampled and storage usage
    /// where its format allows. A host's image has only what is given here.
    pub fn usage(self, usage: vk::ImageUsageFlags) -> Self {
        Self {
            usage: self.usage | usage,
            ..self
        }
    }

    /// Sets the name shown in errors and debuggers.
    pub fn name(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    fn check_shape(&self) -> Result<()> {
        let invalid = |reason: String| Err(GpuError::invalid(&self.name, reason));
        if self.extent.contains(&0) || self.layers == 0 {
            return invalid(format!(
                "its extent is {:?} with {} layers, and none may be 0",
                self.extent, self.layers
            ));
        }
        match (self.kind, self.layers) {
            (ImageKind::D3, 2..) => {
                return invalid(format!("a 3D image has one layer, not {}", self.layers));
            }
            (ImageKind::Cube, layers) if layers != 6 => {
                return invalid(format!("a cube has six layers, not {layers}"));
            }
            _ => {}
        }
        let most_mips = self.longest_side().ilog2() + 1;
        if !(1..=most_mips).contains(&self.mips) {
            return invalid(format!(
                "its extent allows 1 to {most_mips} mip levels, not {}",
                self.mips
            ));
        }
        Ok(())
    }

    fn check_limits(&self, limits: &Limits) -> Result<()> {
        let (limit, side) = match self.kind {
            ImageKind::D3 => ("image_3d", limits.image_3d),
            _ => ("image_2d", limits.image_2d),
        };
        check_limit(&self.name, limit, self.longest_side(), side)?;
        check_limit(&self.name, "image_layers", self.layers, limits.image_layers)
    }

    fn longest_side(&self) -> u32 {
        self.extent.into_iter().fold(0, u32::max)
    }

    fn unsupported(&self, purpose: &'static str) -> crate::Error {
        GpuError::UnsupportedFormat {
            name: self.name.clone(),
            format: self.format,
            purpose,
        }
        .into()
    }
}

/// An image of the host's, and the layouts in which it comes and goes.
#[derive(Debug, Clone)]
pub struct HostImage {
    /// The image.
    pub raw: vk::Image,
    /// Its shape, and the usage that the library may make of it.
    pub desc: ImageDesc,
    /// Its layout where a recorder that uses it begins. `UNDEFINED` discards its contents.
    pub arrives: vk::ImageLayout,
    /// The layout in which each such recorder leaves it.
    pub leaves: vk::ImageLayout,
}

fn format_features(device: &Device, format: Format) -> vk::FormatFeatureFlags {
    // SAFETY: the physical device is alive.
    unsafe {
        device
            .instance
            .get_physical_device_format_properties(device.physical, format)
    }
    .optimal_tiling_features
}

/// The format through which a shader could store into an image of `format`.
fn storage_format(device: &Device, format: Format) -> Option<Format> {
    let stored = format::unorm_twin(format).unwrap_or(format);
    format_features(device, stored)
        .contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
        .then_some(stored)
}

impl Gpu {
    /// A new image of zeros, in an uncompressed colour format. Its layout is always `GENERAL`.
    pub fn image(&self, desc: &ImageDesc) -> Result<Image> {
        use vk::{
            FormatFeatureFlags as Feature, ImageCreateFlags as Flags, ImageUsageFlags as Usage,
        };
        let device = self.device();
        device.check_alive()?;
        desc.check_shape()?;
        desc.check_limits(&device.capabilities.limits)?;
        format::texel_size(desc.format).ok_or_else(|| desc.unsupported("for a new image"))?;

        let features = format_features(device, desc.format);
        let storage_format = storage_format(device, desc.format);
        let mut desc = desc
            .clone()
            .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let mut flags = if desc.kind == ImageKind::Cube {
            Flags::CUBE_COMPATIBLE
        } else {
            Flags::empty()
        };
        if features.contains(Feature::SAMPLED_IMAGE) {
            desc.usage |= Usage::SAMPLED;
        }
        if let Some(stored) = storage_format {
            desc.usage |= Usage::STORAGE;
            if stored != desc.format {
                flags |= Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE;
            }
        }

        let [width, height, depth] = desc.extent;
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(if desc.kind == ImageKind::D3 {
                vk::ImageType::TYPE_3D
            } else {
                vk::ImageType::TYPE_2D
            })
            .format(desc.format)
            .extent(vk::Extent3D {
                width,
                height,
                depth,
            })
            .mip_levels(desc.mips)
            .array_layers(desc.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(desc.usage);
        // SAFETY: the physical device is alive.
        let supported = unsafe {
            let instance = &device.instance;
            instance.get_physical_device_image_format_properties(
                device.physical,
                info.format,
                info.image_type,
                info.tiling,
                info.usage,
                flags,
            )
        };
        if supported.is_err_and(|result| result == vk::Result::ERROR_FORMAT_NOT_SUPPORTED) {
            return Err(desc.unsupported("by this device for that shape and usage"));
        }
        let bounds = device.check("vkGetPhysicalDeviceImageFormatProperties", supported)?;
        check_limit(&desc.name, "maxMipLevels", desc.mips, bounds.max_mip_levels)?;
        check_limit(
            &desc.name,
            "maxArrayLayers",
            desc.layers,
            bounds.max_array_layers,
        )?;

        let name = desc.name.as_str();
        // SAFETY: the device has said that it supports this image.
        let image = device.create("vkCreateImage", name, |raw| unsafe {
            raw.create_image(&info, None)
        })?;
        // SAFETY: the image is alive.
        let requirements = unsafe { device.raw.get_image_memory_requirements(image.raw) };
        check_limit(
            name,
            "buffer_bytes",
            requirements.size,
            device.capabilities.limits.buffer_bytes,
        )?;
        let memory = device.allocate(MemoryRequest {
            name,
            requirements,
            usage: MemoryUse::Device,
            linear: false,
        })?;
        // SAFETY: the memory meets the image's requirements.
        let bound = unsafe {
            device
                .raw
                .bind_image_memory(image.raw, memory.raw.block, memory.raw.offset)
        };
        device.check("vkBindImageMemory", bound)?;

        Image::whole(ImageObject {
            identity: Identity::new(device, name),
            raw: image.raw,
            storage_format,
            features,
            layouts: Layouts::GENERAL,
            first_use: FirstUse::new(Some(Contents::Zeros)),
            views: Default::default(),
            _owned: Some((image, memory)),
            desc,
        })
    }

    /// Uses an image of the host's, with no copy. Wrap it once and keep the result, as this makes views.
    ///
    /// An image whose only stated usage is `SAMPLED` is read in the read-only layout that it arrives
    /// in. Any other is in `GENERAL` within a recorder.
    ///
    /// # Safety
    /// `host.raw` is a single-sampled image of this device, of optimal tiling, bound to memory and as
    /// described. An sRGB image with storage usage has a mutable format. The image stays alive until
    /// the frames that use it are done, and is in `host.arrives` wherever a recorder that uses it begins.
    pub unsafe fn wrap_image(&self, host: &HostImage) -> Result<Image> {
        use vk::ImageLayout as Layout;
        let (device, desc) = (self.device(), &host.desc);
        device.check_alive()?;
        desc.check_shape()?;
        if matches!(host.leaves, Layout::UNDEFINED | Layout::PREINITIALIZED) {
            return Err(GpuError::invalid(
                &desc.name,
                format!("an image cannot leave in the layout {:?}", host.leaves),
            ));
        }
        let is_read_only = desc.usage == vk::ImageUsageFlags::SAMPLED
            && matches!(
                host.arrives,
                Layout::SHADER_READ_ONLY_OPTIMAL
                    | Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
                    | Layout::READ_ONLY_OPTIMAL
            );
        let working = if is_read_only {
            host.arrives
        } else {
            Layout::GENERAL
        };
        Image::whole(ImageObject {
            identity: Identity::new(device, &desc.name),
            raw: host.raw,
            storage_format: storage_format(device, desc.format)
                .filter(|_| desc.usage.contains(vk::ImageUsageFlags::STORAGE)),
            features: format_features(device, desc.format),
            layouts: Layouts {
                arrives: host.arrives,
                working,
                leaves: host.leaves,
            },
            first_use: FirstUse::new(None),
            views: Default::default(),
            _owned: None,
            desc: desc.clone(),
        })
    }
}
