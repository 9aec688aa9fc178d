//! Facts about image formats.

use ash::vk::{Format, ImageAspectFlags};

/// The bytes in a texel of an uncompressed colour format whose texels are a power of two in size.
pub(super) fn texel_size(format: Format) -> Option<u32> {
    // Vulkan numbers these formats by layout, so each range is one layout in all its number types.
    const LAYOUTS: [(Format, Format, u32); 12] = [
        (
            Format::R4G4B4A4_UNORM_PACK16,
            Format::A1R5G5B5_UNORM_PACK16,
            2,
        ),
        (Format::R8_UNORM, Format::R8_SRGB, 1),
        (Format::R8G8_UNORM, Format::R8G8_SRGB, 2),
        (Format::R8G8B8A8_UNORM, Format::A2B10G10R10_SINT_PACK32, 4),
        (Format::R16_UNORM, Format::R16_SFLOAT, 2),
        (Format::R16G16_UNORM, Format::R16G16_SFLOAT, 4),
        (Format::R16G16B16A16_UNORM, Format::R16G16B16A16_SFLOAT, 8),
        (Format::R32_UINT, Format::R32_SFLOAT, 4),
        (Format::R32G32_UINT, Format::R32G32_SFLOAT, 8),
        (Format::R32G32B32A32_UINT, Format::R32G32B32A32_SFLOAT, 16),
        (Format::R64_UINT, Format::R64_SFLOAT, 8),
        (
            Format::B10G11R11_UFLOAT_PACK32,
            Format::E5B9G9R9_UFLOAT_PACK32,
            4,
        ),
    ];
    LAYOUTS
        .iter()
        .find(|(first, last, _)| (*first..=*last).contains(&format))
        .map(|&(.., bytes)| bytes)
}

/// The format that holds the same bits as an uncompressed sRGB one, with no conversion.
pub(super) fn unorm_twin(format: Format) -> Option<Format> {
    match format {
        Format::R8_SRGB => Some(Format::R8_UNORM),
        Format::R8G8_SRGB => Some(Format::R8G8_UNORM),
        Format::R8G8B8A8_SRGB => Some(Format::R8G8B8A8_UNORM),
        Format::B8G8R8A8_SRGB => Some(Format::B8G8R8A8_UNORM),
        Format::A8B8G8R8_SRGB_PACK32 => Some(Format::A8B8G8R8_UNORM_PACK32),
        _ => None,
    }
}

pub(super) fn aspects(format: Format) -> ImageAspectFlags {
    match format {
        Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => {
            ImageAspectFlags::DEPTH
        }
        Format::S8_UINT => ImageAspectFlags::STENCIL,
        Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
            ImageAspectFlags::DEPTH | ImageAspectFlags::STENCIL
        }
        _ => ImageAspectFlags::COLOR,
    }
}
