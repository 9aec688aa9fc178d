//! Images, and views of their mip levels and layers.

use std::collections::hash_map::Entry;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk;
use rustc_hash::FxHashMap;

use super::first_use::FirstUse;
use super::{Identity, format};
use crate::Result;
use crate::gpu::device::objects::{Owned, Placement};
use crate::gpu::{Format, GpuError, ImageDesc, ImageKind, lock};

/// An image on the GPU, or a view of part of one. Clones and views share the memory.
///
/// Sampling sees all of a view's mip levels. Storage bindings, copies and readbacks see its first.
/// It may be dropped at any time: the memory is freed once no frame uses it.
#[derive(Clone)]
pub struct Image {
    pub(in crate::gpu) object: Arc<ImageObject>,
    part: Part,
    pub(in crate::gpu) sampled_view: Option<View>,
    pub(in crate::gpu) storage_view: Option<View>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Part {
    kind: ImageKind,
    first_mip: u32,
    mips: u32,
    first_layer: u32,
    layers: u32,
}

#[derive(Debug, Clone, Copy)]
pub(in crate::gpu) struct View {
    pub raw: vk::ImageView,
    pub id: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::gpu) struct Layouts {
    pub arrives: vk::ImageLayout,
    pub working: vk::ImageLayout,
    pub leaves: vk::ImageLayout,
}

impl Layouts {
    pub const GENERAL: Self = Self {
        arrives: vk::ImageLayout::GENERAL,
        working: vk::ImageLayout::GENERAL,
        leaves: vk::ImageLayout::GENERAL,
    };
}

type Views = FxHashMap<(Part, vk::ImageUsageFlags), Owned<vk::ImageView>>;

pub(in crate::gpu) struct ImageObject {
    pub identity: Identity,
    pub raw: vk::Image,
    pub layouts: Layouts,
    pub first_use: FirstUse,
    pub(super) desc: ImageDesc,
    pub(super) storage_format: Option<Format>,
    pub(super) features: vk::FormatFeatureFlags,
    pub(super) views: Mutex<Views>,
    /// Nothing, for an image of the host's.
    pub(super) _owned: Option<(Owned<vk::Image>, Owned<Placement>)>,
}

impl ImageObject {
    /// Moves the whole image between layouts. The caller adds the access masks.
    pub fn transition(
        &self,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .image(self.raw)
            .old_layout(from)
            .new_layout(to)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .subresource_range(self.whole_range())
    }

    pub fn whole_range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(format::aspects(self.desc.format))
            .level_count(self.desc.mips)
            .layer_count(self.desc.layers)
    }

    fn range(&self, part: Part) -> vk::ImageSubresourceRange {
        // A view has one aspect, and of depth and stencil a kernel wants depth.
        let aspects = format::aspects(self.desc.format);
        let depth = vk::ImageAspectFlags::DEPTH;
        vk::ImageSubresourceRange {
            aspect_mask: if aspects.contains(depth) {
                depth
            } else {
                aspects
            },
            base_mip_level: part.first_mip,
            level_count: part.mips,
            base_array_layer: part.first_layer,
            layer_count: part.layers,
        }
    }

    fn view(&self, part: Part, format: Format, usage: vk::ImageUsageFlags) -> Result<View> {
        let mut views = lock(&self.views);
        let view = match views.entry((part, usage)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                // An sRGB view must not inherit the storage usage that only its twin supports.
                let mut only = vk::ImageViewUsageCreateInfo::default().usage(usage);
                let info = vk::ImageViewCreateInfo::default()
                    .image(self.raw)
                    .view_type(match part.kind {
                        ImageKind::D2 => vk::ImageViewType::TYPE_2D,
                        ImageKind::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
                        ImageKind::D3 => vk::ImageViewType::TYPE_3D,
                        ImageKind::Cube => vk::ImageViewType::CUBE,
                    })
                    .format(format)
                    .subresource_range(self.range(part))
                    .push_next(&mut only);
                // SAFETY: the part lies in the image, which has the usage in this format.
                let create = |raw: &ash::Device| unsafe { raw.create_image_view(&info, None) };
                vacant.insert(self.identity.device.create(
                    "vkCreateImageView",
                    &self.identity.name,
                    create,
                )?)
            }
        };
        Ok(View {
            raw: view.raw,
            id: view.id,
        })
    }
}

impl Image {
    pub(super) fn whole(object: ImageObject) -> Result<Self> {
        let ImageDesc {
            kind, mips, layers, ..
        } = object.desc;
        Self::of(
            Arc::new(object),
            Part {
                kind,
                first_mip: 0,
                mips,
                first_layer: 0,
                layers,
            },
        )
    }

    fn of(object: Arc<ImageObject>, part: Part) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let sampled_format = object
            .desc
            .usage
            .contains(Usage::SAMPLED)
            .then_some(object.desc.format);
        let sampled_view = sampled_format
            .map(|format| object.view(part, format, Usage::SAMPLED))
            .transpose()?;
        let first_mip = Part { mips: 1, ..part };
        let storage_view = object
            .storage_format
            .map(|format| object.view(first_mip, format, Usage::STORAGE))
            .transpose()?;
        Ok(Self {
            object,
            part,
            sampled_view,
            storage_view,
        })
    }

    /// A view of one mip level.
    pub fn mip(&self, level: u32) -> Result<Self> {
        self.check_index("mip levels", level, self.part.mips)?;
        Self::of(
            Arc::clone(&self.object),
            Part {
                first_mip: self.part.first_mip + level,
                mips: 1,
                ..self.part
            },
        )
    }

    /// A 2D view of one layer of an array, or one face of a cube.
    pub fn layer(&self, layer: u32) -> Result<Self> {
        self.check_index("layers", layer, self.part.layers)?;
        let kind = if self.part.kind == ImageKind::D3 {
            ImageKind::D3
        } else {
            ImageKind::D2
        };
        Self::of(
            Arc::clone(&self.object),
            Part {
                kind,
                first_layer: self.part.first_layer + layer,
                layers: 1,
                ..self.part
            },
        )
    }

    fn check_index(&self, unit: &'static str, index: u32, len: u32) -> Result<()> {
        self.identity().check_range(
            unit,
            index as usize,
            (index as usize).saturating_add(1),
            len as usize,
        )
    }

    /// The format that sampling and copies see.
    pub fn format(&self) -> Format {
        self.object.desc.format
    }

    /// The format that a storage binding sees, if the image can be one. For sRGB it is the UNORM
    /// format with the same bits.
    pub fn storage_format(&self) -> Option<Format> {
        self.object.storage_format
    }

    /// Whether the format is an uncompressed sRGB one.
    pub fn is_srgb(&self) -> bool {
        format::unorm_twin(self.format()).is_some()
    }

    /// The bytes in a texel, for an uncompressed colour format.
    pub fn texel_size(&self) -> Option<u32> {
        format::texel_size(self.format())
    }

    /// How a shader addresses the image.
    pub fn kind(&self) -> ImageKind {
        self.part.kind
    }

    /// The width, height and depth of the first mip level of this view.
    pub fn extent(&self) -> [u32; 3] {
        self.object
            .desc
            .extent
            .map(|side| (side >> self.part.first_mip).max(1))
    }

    /// The number of layers.
    pub fn layers(&self) -> u32 {
        self.part.layers
    }

    /// The number of mip levels.
    pub fn mips(&self) -> u32 {
        self.part.mips
    }

    /// What the image may be used for.
    pub fn usage(&self) -> vk::ImageUsageFlags {
        self.object.desc.usage
    }

    /// Whether a shader can sample the image.
    pub fn can_be_sampled(&self) -> bool {
        self.sampled_view.is_some()
    }

    /// Whether a shader can sample the image with a linear filter.
    pub fn can_be_filtered(&self) -> bool {
        self.can_be_sampled()
            && self
                .object
                .features
                .contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
    }

    /// The Vulkan image. A frame in which the host uses it must [keep](crate::gpu::Recorder::keep_image) it.
    pub fn raw(&self) -> vk::Image {
        self.object.raw
    }

    /// A Vulkan view for sampling, if the image can be sampled.
    pub fn raw_view(&self) -> Option<vk::ImageView> {
        self.sampled_view.map(|view| view.raw)
    }

    pub(in crate::gpu) fn identity(&self) -> &Identity {
        &self.object.identity
    }

    pub(in crate::gpu) fn range(&self) -> vk::ImageSubresourceRange {
        self.object.range(self.part)
    }

    /// A span that covers the first `mips` levels of the view, with subresources numbered by level,
    /// then by layer.
    pub(in crate::gpu) fn span(&self, mips: u32) -> Range<u64> {
        let layers = u64::from(self.object.desc.layers);
        let start = u64::from(self.part.first_mip) * layers + u64::from(self.part.first_layer);
        start..start + u64::from(mips - 1) * layers + u64::from(self.part.layers)
    }

    /// The whole of the first mip level.
    pub(in crate::gpu) fn band(&self) -> Result<Band> {
        let texel_size = self
            .texel_size()
            .ok_or_else(|| GpuError::UnsupportedFormat {
                name: self.identity().name.clone(),
                format: self.format(),
                purpose: "for copies",
            })?;
        let [width, height, depth] = self.extent();
        let region = vk::BufferImageCopy::default()
            .image_extent(vk::Extent3D {
                width,
                height,
                depth,
            })
            .image_subresource(vk::ImageSubresourceLayers {
                aspect_mask: vk::ImageAspectFlags::COLOR,
                mip_level: self.part.first_mip,
                base_array_layer: self.part.first_layer,
                layer_count: self.part.layers,
            });
        Ok(Band {
            region,
            texel_size: texel_size.into(),
        })
    }
}

/// Whole rows of an image, which are contiguous in a tightly packed copy of it.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Band {
    pub region: vk::BufferImageCopy,
    pub texel_size: u64,
}

impl Band {
    pub fn bytes(&self) -> u64 {
        let vk::Extent3D {
            width,
            height,
            depth,
        } = self.region.image_extent;
        [
            width,
            height,
            depth,
            self.region.image_subresource.layer_count,
        ]
        .map(u64::from)
        .iter()
        .product::<u64>()
            * self.texel_size
    }

    /// Cuts the band, in order, into bands of at most `bytes`, or of one row.
    pub fn split(self, bytes: u64) -> Vec<Self> {
        if self.bytes() <= bytes {
            return vec![self];
        }
        let vk::Extent3D {
            width,
            height,
            depth,
        } = self.region.image_extent;
        let rows = (bytes / (u64::from(width) * self.texel_size)).clamp(1, height.into()) as u32;
        let mut bands = Vec::new();
        for layer in 0..self.region.image_subresource.layer_count {
            for z in 0..depth {
                for y in (0..height).step_by(rows as usize) {
                    let mut region = self.region;
                    region.image_subresource.base_array_layer += layer;
                    region.image_subresource.layer_count = 1;
                    region.image_offset = vk::Offset3D {
                        x: 0,
                        y: y as i32,
                        z: z as i32,
                    };
                    region.image_extent = vk::Extent3D {
                        width,
                        height: rows.min(height - y),
                        depth: 1,
                    };
                    bands.push(Self { region, ..self });
                }
            }
        }
        bands
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Image")
            .field("name", &self.identity().name)
            .field("format", &self.format())
            .field("extent", &self.extent())
            .field("part", &self.part)
            .finish()
    }
}
