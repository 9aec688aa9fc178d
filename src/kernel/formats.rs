//! How image formats look from inside a shader.

use ash::vk::Format;

use crate::shader::{ImageFormat, ScalarKind};

/// A format qualifier as GLSL spells it, and the one Vulkan format that it stands for.
pub(super) fn qualifier(format: ImageFormat) -> (&'static str, Format) {
    match format {
        ImageFormat::Rgba32f => ("rgba32f", Format::R32G32B32A32_SFLOAT),
        ImageFormat::Rgba16f => ("rgba16f", Format::R16G16B16A16_SFLOAT),
        ImageFormat::R32f => ("r32f", Format::R32_SFLOAT),
        ImageFormat::Rgba8 => ("rgba8", Format::R8G8B8A8_UNORM),
        ImageFormat::Rgba8Snorm => ("rgba8_snorm", Format::R8G8B8A8_SNORM),
        ImageFormat::Rg32f => ("rg32f", Format::R32G32_SFLOAT),
        ImageFormat::Rg16f => ("rg16f", Format::R16G16_SFLOAT),
        ImageFormat::R11fG11fB10f => ("r11f_g11f_b10f", Format::B10G11R11_UFLOAT_PACK32),
        ImageFormat::R16f => ("r16f", Format::R16_SFLOAT),
        ImageFormat::Rgba16 => ("rgba16", Format::R16G16B16A16_UNORM),
        ImageFormat::Rgb10A2 => ("rgb10_a2", Format::A2B10G10R10_UNORM_PACK32),
        ImageFormat::Rg16 => ("rg16", Format::R16G16_UNORM),
        ImageFormat::Rg8 => ("rg8", Format::R8G8_UNORM),
        ImageFormat::R16 => ("r16", Format::R16_UNORM),
        ImageFormat::R8 => ("r8", Format::R8_UNORM),
        ImageFormat::Rgba16Snorm => ("rgba16_snorm", Format::R16G16B16A16_SNORM),
        ImageFormat::Rg16Snorm => ("rg16_snorm", Format::R16G16_SNORM),
        ImageFormat::Rg8Snorm => ("rg8_snorm", Format::R8G8_SNORM),
        ImageFormat::R16Snorm => ("r16_snorm", Format::R16_SNORM),
        ImageFormat::R8Snorm => ("r8_snorm", Format::R8_SNORM),
        ImageFormat::Rgba32i => ("rgba32i", Format::R32G32B32A32_SINT),
        ImageFormat::Rgba16i => ("rgba16i", Format::R16G16B16A16_SINT),
        ImageFormat::Rgba8i => ("rgba8i", Format::R8G8B8A8_SINT),
        ImageFormat::R32i => ("r32i", Format::R32_SINT),
        ImageFormat::Rg32i => ("rg32i", Format::R32G32_SINT),
        ImageFormat::Rg16i => ("rg16i", Format::R16G16_SINT),
        ImageFormat::Rg8i => ("rg8i", Format::R8G8_SINT),
        ImageFormat::R16i => ("r16i", Format::R16_SINT),
        ImageFormat::R8i => ("r8i", Format::R8_SINT),
        ImageFormat::Rgba32ui => ("rgba32ui", Format::R32G32B32A32_UINT),
        ImageFormat::Rgba16ui => ("rgba16ui", Format::R16G16B16A16_UINT),
        ImageFormat::Rgba8ui => ("rgba8ui", Format::R8G8B8A8_UINT),
        ImageFormat::R32ui => ("r32ui", Format::R32_UINT),
        ImageFormat::Rgb10a2ui => ("rgb10_a2ui", Format::A2B10G10R10_UINT_PACK32),
        ImageFormat::Rg32ui => ("rg32ui", Format::R32G32_UINT),
        ImageFormat::Rg16ui => ("rg16ui", Format::R16G16_UINT),
        ImageFormat::Rg8ui => ("rg8ui", Format::R8G8_UINT),
        ImageFormat::R16ui => ("r16ui", Format::R16_UINT),
        ImageFormat::R8ui => ("r8ui", Format::R8_UINT),
        ImageFormat::R64ui => ("r64ui", Format::R64_UINT),
        ImageFormat::R64i => ("r64i", Format::R64_SINT),
        ImageFormat::Unknown => ("unknown", Format::UNDEFINED),
    }
}

/// The kind of number that a shader reads from an image of this format.
pub(super) fn texel_kind(format: Format) -> ScalarKind {
    match format {
        Format::R8_UINT
        | Format::R8G8_UINT
        | Format::R8G8B8_UINT
        | Format::B8G8R8_UINT
        | Format::R8G8B8A8_UINT
        | Format::B8G8R8A8_UINT
        | Format::R16_UINT
        | Format::R16G16_UINT
        | Format::R16G16B16_UINT
        | Format::R16G16B16A16_UINT
        | Format::R32_UINT
        | Format::R32G32_UINT
        | Format::R32G32B32_UINT
        | Format::R32G32B32A32_UINT
        | Format::R64_UINT
        | Format::R64G64_UINT
        | Format::R64G64B64_UINT
        | Format::R64G64B64A64_UINT
        | Format::A8B8G8R8_UINT_PACK32
        | Format::A2R10G10B10_UINT_PACK32
        | Format::A2B10G10R10_UINT_PACK32
        | Format::S8_UINT => ScalarKind::Uint,
        Format::R8_SINT
        | Format::R8G8_SINT
        | Format::R8G8B8_SINT
        | Format::B8G8R8_SINT
        | Format::R8G8B8A8_SINT
        | Format::B8G8R8A8_SINT
        | Format::R16_SINT
        | Format::R16G16_SINT
        | Format::R16G16B16_SINT
        | Format::R16G16B16A16_SINT
        | Format::R32_SINT
        | Format::R32G32_SINT
        | Format::R32G32B32_SINT
        | Format::R32G32B32A32_SINT
        | Format::R64_SINT
        | Format::R64G64_SINT
        | Format::R64G64B64_SINT
        | Format::R64G64B64A64_SINT
        | Format::A8B8G8R8_SINT_PACK32
        | Format::A2R10G10B10_SINT_PACK32
        | Format::A2B10G10R10_SINT_PACK32 => ScalarKind::Int,
        _ => ScalarKind::Float,
    }
}
