//! How the texels of each colour format lie in memory.

use ash::vk::Format;

/// How a channel's bits stand for a number. Mirrored in glsl/kernel/blit.comp.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Unorm,
    Srgb,
    Snorm,
    Float,
}

pub(super) struct Packing {
    pub encoding: Encoding,
    /// The lowest bit of red, green, blue and alpha.
    pub offsets: [u32; 4],
    /// The width of each of those, or zero where the format lacks it.
    pub bits: [u32; 4],
}

const RGBA: [usize; 4] = [0, 1, 2, 3];
const BGRA: [usize; 4] = [2, 1, 0, 3];

impl Packing {
    pub fn of(format: Format) -> Option<Self> {
        use Encoding::{Float, Snorm, Srgb, Unorm};
        // The channels and their widths, from the lowest bit up.
        let (encoding, order, widths): (_, _, &[u32]) = match format {
            Format::R8_UNORM => (Unorm, RGBA, &[8]),
            Format::R8_SNORM => (Snorm, RGBA, &[8]),
            Format::R8_SRGB => (Srgb, RGBA, &[8]),
            Format::R8G8_UNORM => (Unorm, RGBA, &[8; 2]),
            Format::R8G8_SNORM => (Snorm, RGBA, &[8; 2]),
            Format::R8G8_SRGB => (Srgb, RGBA, &[8; 2]),
            Format::R8G8B8A8_UNORM | Format::A8B8G8R8_UNORM_PACK32 => (Unorm, RGBA, &[8; 4]),
            Format::R8G8B8A8_SNORM | Format::A8B8G8R8_SNORM_PACK32 => (Snorm, RGBA, &[8; 4]),
            Format::R8G8B8A8_SRGB | Format::A8B8G8R8_SRGB_PACK32 => (Srgb, RGBA, &[8; 4]),
            Format::B8G8R8A8_UNORM => (Unorm, BGRA, &[8; 4]),
            Format::B8G8R8A8_SRGB => (Srgb, BGRA, &[8; 4]),
            Format::R5G6B5_UNORM_PACK16 => (Unorm, BGRA, &[5, 6, 5]),
            Format::A2B10G10R10_UNORM_PACK32 => (Unorm, RGBA, &[10, 10, 10, 2]),
            Format::A2R10G10B10_UNORM_PACK32 => (Unorm, BGRA, &[10, 10, 10, 2]),
            Format::B10G11R11_UFLOAT_PACK32 => (Float, RGBA, &[11, 11, 10]),
            Format::R16_UNORM => (Unorm, RGBA, &[16]),
            Format::R16_SNORM => (Snorm, RGBA, &[16]),
            Format::R16_SFLOAT => (Float, RGBA, &[16]),
            Format::R16G16_UNORM => (Unorm, RGBA, &[16; 2]),
            Format::R16G16_SNORM => (Snorm, RGBA, &[16; 2]),
            Format::R16G16_SFLOAT => (Float, RGBA, &[16; 2]),
            Format::R16G16B16A16_UNORM => (Unorm, RGBA, &[16; 4]),
            Format::R16G16B16A16_SNORM => (Snorm, RGBA, &[16; 4]),
            Format::R16G16B16A16_SFLOAT => (Float, RGBA, &[16; 4]),
            Format::R32_SFLOAT => (Float, RGBA, &[32]),
            Format::R32G32_SFLOAT => (Float, RGBA, &[32; 2]),
            Format::R32G32B32A32_SFLOAT => (Float, RGBA, &[32; 4]),
            _ => return None,
        };
        let mut packing = Self {
            encoding,
            offsets: [0; 4],
            bits: [0; 4],
        };
        for (channel, &width) in order.into_iter().zip(widths) {
            packing.offsets[channel] = packing.texel_bits();
            packing.bits[channel] = width;
        }
        Some(packing)
    }

    pub fn texel_bits(&self) -> u32 {
        self.bits.iter().sum()
    }
}
