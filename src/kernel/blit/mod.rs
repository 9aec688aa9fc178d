//! Copies one image into another, with scaling and conversion, on any queue that can compute.

mod packing;

use ash::vk::{Format, ImageUsageFlags as Usage};

use super::{Dispatch, KernelError, Kernels, formats};
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Filter, Gpu, Image, ImageDesc, ImageKind, Recorder};
use crate::shader::ScalarKind;
use packing::Packing;

/// Copies of sources that cannot be sampled are kept for this many sizes and formats.
const KEPT_COPIES: usize = 4;

/// A binding may start at any multiple of this many words, on every device.
const ALIGNMENT_WORDS: usize = 64;

/// Copies images with scaling and conversion, as `vkCmdBlitImage` does, but on a compute-only queue too.
///
/// Colour is mixed in linear light, so sRGB sources and targets convert correctly. A target that
/// cannot be a storage image, or a source that cannot be sampled, goes through memory that the
/// blitter keeps for the next frame.
#[derive(Debug)]
pub struct Blitter {
    kernels: Kernels,
    packed: Option<Buffer<u32>>,
    /// The most recently used is last.
    source_copies: Vec<Image>,
}

impl Blitter {
    /// Makes a blitter, which takes memory only once a blit needs it.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let kernels = Kernels::library(gpu, "kernel/blit.comp", || {
            crate::include_shader!("kernel/blit.comp")
        })?;
        Ok(Self {
            kernels,
            packed: None,
            source_copies: Vec::new(),
        })
    }

    /// Stretches the first mip level of `source` over that of `target`, layer by layer.
    ///
    /// # Errors
    ///
    /// The images differ in their layers or in being 3D, or one has a format that cannot be converted.
    pub fn blit(
        &mut self,
        recorder: &mut Recorder,
        source: &Image,
        target: &Image,
        filter: Filter,
    ) -> Result<()> {
        let is_volume = |image: &Image| image.kind() == ImageKind::D3;
        if source.layers() != target.layers() || is_volume(source) != is_volume(target) {
            return Err(refusal(
                "to",
                target,
                "it must have as many layers as the source, and be 3D only if that is",
            ));
        }
        if ![Filter::NEAREST, Filter::LINEAR].contains(&filter) {
            return Err(refusal(
                "from",
                source,
                "the filter must be NEAREST or LINEAR",
            ));
        }
        recorder.labelled("blit", |recorder| {
            let can_copy = source.usage().contains(Usage::TRANSFER_SRC)
                && target.usage().contains(Usage::TRANSFER_DST);
            if can_copy && (source.format(), source.extent()) == (target.format(), target.extent())
            {
                return recorder.copy_image(source, target);
            }
            if formats::texel_kind(source.format()) != ScalarKind::Float {
                return Err(refusal(
                    "from",
                    source,
                    "integers cannot be scaled or converted",
                ));
            }
            (0..source.layers()).try_for_each(|layer| {
                let (source, target) = (source.mip(0)?.layer(layer)?, target.layer(layer)?);
                self.scale(recorder, &source, &target, filter)
            })
        })
    }

    /// Scales one plane or one volume.
    fn scale(
        &mut self,
        recorder: &mut Recorder,
        source: &Image,
        target: &Image,
        filter: Filter,
    ) -> Result<()> {
        let source = self.sampled(recorder, source)?;
        let is_volume = source.kind() == ImageKind::D3;
        let store = match target.storage_format().filter(|_| !is_volume) {
            Some(Format::R8G8B8A8_UNORM) => Some(("StoreRgba8", "rgba8_target")),
            Some(Format::R16G16B16A16_SFLOAT) => Some(("StoreRgba16f", "rgba16f_target")),
            Some(Format::R32G32B32A32_SFLOAT) => Some(("StoreRgba32f", "rgba32f_target")),
            Some(Format::R32_SFLOAT) => Some(("StoreR32f", "r32f_target")),
            _ => None,
        };
        let scaling = Scaling {
            source: &source,
            target,
            filter,
        };
        let Some((kernel, target_name)) = store else {
            return self.pack(recorder, &scaling);
        };
        let kernel = self.kernels.find(kernel)?;
        scaling
            .bind(self.kernels.dispatch(&kernel))
            .with(target_name, target)
            .threads(recorder, target.extent())
    }

    /// Encodes the target's texels into a buffer, and copies that into it.
    fn pack(&mut self, recorder: &mut Recorder, scaling: &Scaling<'_>) -> Result<()> {
        let target = scaling.target;
        let packing = Packing::of(target.format())
            .ok_or_else(|| refusal("to", target, "it is not a plain colour format"))?;
        let bytes = target
            .extent()
            .map(|side| side as usize)
            .iter()
            .product::<usize>()
            * (packing.texel_bits() / 8) as usize;
        let words = bytes.div_ceil(4);
        let packed = match &self.packed {
            Some(packed) if packed.len() >= words => packed,
            _ => {
                let options = BufferOptions {
                    name: "blit texels",
                    zeroed: false,
                    ..BufferOptions::default()
                };
                self.packed
                    .insert(recorder.gpu().buffer_with(words, &options)?)
            }
        };
        let kernel = self.kernels.find(if target.kind() == ImageKind::D3 {
            "PackVolume"
        } else {
            "PackPlane"
        })?;
        let binding_words = recorder
            .gpu()
            .capabilities()
            .limits
            .storage_range
            .min(i32::MAX as u32) as usize
            / 4;
        let band_words = (binding_words / ALIGNMENT_WORDS).max(1) * ALIGNMENT_WORDS;
        for first_word in (0..words).step_by(band_words) {
            let band = packed.slice(first_word..words.min(first_word + band_words))?;
            (scaling.bind(self.kernels.dispatch(&kernel)))
                .with("packed_words", &band)
                .with("first_word", first_word)
                .with("encoding", packing.encoding as u32)
                .with("channel_offsets", packing.offsets)
                .with("channel_bits", packing.bits)
                .with("texel_bits", packing.texel_bits())
                .threads(recorder, [band.len() as u32, 1, 1])?;
        }
        recorder.copy_buffer_to_image(&packed.bytes().slice(..bytes)?, target)
    }

    /// The image itself if it can be sampled, or else a copy of it that can.
    fn sampled(&mut self, recorder: &mut Recorder, image: &Image) -> Result<Image> {
        if image.can_be_sampled() {
            return Ok(image.clone());
        }
        let shape = |image: &Image| (image.format(), image.kind(), image.extent());
        let [width, height, depth] = image.extent();
        let copy =
            match self
                .source_copies
                .iter()
                .position(|copy| shape(copy) == shape(image))
            {
                Some(index) => self.source_copies.remove(index),
                None if image.kind() == ImageKind::D3 => recorder
                    .gpu()
                    .image(&ImageDesc::new_3d(image.format(), width, height, depth))?,
                None => recorder
                    .gpu()
                    .image(&ImageDesc::new_2d(image.format(), width, height))?,
            };
        if self.source_copies.len() == KEPT_COPIES {
            self.source_copies.remove(0);
        }
        self.source_copies.push(copy.clone());
        recorder.copy_image(image, &copy)?;
        Ok(copy)
    }
}

/// What every blit kernel is told.
struct Scaling<'a> {
    source: &'a Image,
    target: &'a Image,
    filter: Filter,
}

impl<'a> Scaling<'a> {
    fn bind(&self, dispatch: Dispatch<'a>) -> Dispatch<'a> {
        dispatch
            .with(
                if self.source.kind() == ImageKind::D3 {
                    "volume"
                } else {
                    "plane"
                },
                self.source,
            )
            .with("source_size", self.source.extent())
            .with("target_size", self.target.extent())
            .with("interpolates", self.filter == Filter::LINEAR)
    }
}

fn refusal(role: &'static str, image: &Image, reason: &'static str) -> crate::Error {
    KernelError::CannotBlit {
        role,
        format: image.format(),
        reason,
    }
    .into()
}
