//! Whether resources suit what a shader declares.

use super::BindingFault;
use super::formats;
use super::value::{Elements, Resources, Source};
use crate::gpu::{Image, ImageKind, Resource, ResourceRef};
use crate::shader::{BindingKind, ImageDimension, ImageType, ScalarKind, Struct, Type};

/// The type of the first member of a block that `FANOUT_APPEND_BUFFER` declares.
const APPEND_HEADER: &str = "fanout_AppendHeader";

const WORD_BYTES: u32 = 4;

/// Checks each resource of `source` against a descriptor's declaration.
#[inline(always)]
pub(super) fn descriptors(
    kind: &BindingKind,
    rule: &BufferRule,
    source: &Source<'_>,
) -> Result<(), BindingFault> {
    match source.resources() {
        Resources::One(resource) => descriptor(kind, rule, source, resource),
        Resources::List(resources) => list(kind, rule, source, resources),
    }
}

#[inline(never)]
fn list(
    kind: &BindingKind,
    rule: &BufferRule,
    source: &Source<'_>,
    resources: &[Resource],
) -> Result<(), BindingFault> {
    if resources.is_empty() {
        return Err(wrong_kind(kind, rule, source));
    }
    (resources.iter()).try_for_each(|resource| descriptor(kind, rule, source, resource.borrowed()))
}

#[inline(always)]
fn descriptor(
    kind: &BindingKind,
    rule: &BufferRule,
    source: &Source<'_>,
    resource: ResourceRef<'_>,
) -> Result<(), BindingFault> {
    match (kind, resource) {
        (
            BindingKind::StorageBuffer(_) | BindingKind::UniformBuffer(_),
            ResourceRef::Buffer(buffer),
        ) => rule.check(source.elements(), buffer.byte_len()),
        (BindingKind::StorageImage(declared), ResourceRef::Image(image)) => {
            storage_image(declared, image)
        }
        (BindingKind::SampledImage(declared), ResourceRef::Image(image))
        | (BindingKind::CombinedImageSampler(declared), ResourceRef::Combined(image, _)) => {
            shape_and_texel(declared, image)
        }
        (BindingKind::Sampler, ResourceRef::Sampler(_)) => Ok(()),
        _ => Err(wrong_kind(kind, rule, source)),
    }
}

#[cold]
fn wrong_kind(kind: &BindingKind, rule: &BufferRule, source: &Source<'_>) -> BindingFault {
    BindingFault::WrongKind {
        expected: describe(kind, rule),
        found: source.describe(),
    }
}

/// What an error calls the value that a descriptor takes.
pub(super) fn describe(kind: &BindingKind, rule: &BufferRule) -> &'static str {
    match kind {
        BindingKind::StorageBuffer(_) if rule.is_append => "an append buffer",
        BindingKind::StorageBuffer(_) => "a buffer",
        BindingKind::UniformBuffer(_) => "a buffer or constants",
        BindingKind::StorageImage(_) | BindingKind::SampledImage(_) => "an image",
        BindingKind::CombinedImageSampler(_) => "an image with a sampler, as `(&image, &sampler)`",
        BindingKind::Sampler => "a sampler",
        BindingKind::StorageTexelBuffer(_) | BindingKind::UniformTexelBuffer(_) => "a texel buffer",
        BindingKind::AccelerationStructure => "an acceleration structure",
    }
}

/// What a block asks of a buffer, worked out once.
#[derive(Clone, Copy, Default)]
pub(super) struct BufferRule {
    least_bytes: u32,
    /// The stride of the array that a buffer's elements stand for, if the block has one.
    stride: Option<u32>,
    /// A second size that the buffer's elements may have.
    other_size: Option<u32>,
    is_append: bool,
}

impl BufferRule {
    pub fn new(block: &Struct) -> Self {
        let least_bytes = block.size();
        let types: Vec<_> = block.members.iter().map(|member| &member.ty).collect();
        let (stride, other_size) = match types[..] {
            [
                &Type::Array {
                    stride,
                    length: None,
                    ..
                },
            ] => (Some(stride), None),
            [&Type::Array { stride, .. }] => (Some(stride), Some(least_bytes)),
            // No Rust slice has a header and then items, so such a block may be held in words.
            [
                ..,
                &Type::Array {
                    stride,
                    length: None,
                    ..
                },
            ] => (Some(stride), Some(WORD_BYTES)),
            _ => (None, None),
        };
        let is_append =
            matches!(types.first(), Some(Type::Struct(header)) if header.name == APPEND_HEADER);
        Self {
            least_bytes,
            stride,
            other_size: other_size.filter(|_| !is_append),
            is_append,
        }
    }

    #[inline]
    pub fn check(&self, elements: Elements, bytes: u64) -> Result<(), BindingFault> {
        match elements {
            Elements::Array(_) if self.is_append => {
                return Err(BindingFault::WrongKind {
                    expected: "an append buffer",
                    found: "a buffer",
                });
            }
            Elements::Append(_) if !self.is_append => {
                return Err(BindingFault::WrongKind {
                    expected: "a buffer, such as `AppendBuffer::items`",
                    found: "an append buffer",
                });
            }
            Elements::Array(size) | Elements::Append(size) => {
                if let Some(stride) = self.stride
                    && size != stride
                    && Some(size) != self.other_size
                {
                    return Err(BindingFault::Stride {
                        stride,
                        element_size: size as usize,
                    });
                }
            }
            Elements::Unknown => {}
        }
        if bytes < self.least_bytes.into() {
            return Err(BindingFault::BufferTooSmall {
                needed: self.least_bytes,
                found: bytes,
            });
        }
        Ok(())
    }
}

fn storage_image(declared: &ImageType, image: &Image) -> Result<(), BindingFault> {
    let format = image.format();
    let stored = image
        .storage_format()
        .ok_or(BindingFault::NotStorage { format })?;
    match declared.format().map(formats::qualifier) {
        Some((name, wanted)) if wanted != stored => Err(BindingFault::Format {
            expected: format!("`{name}`"),
            found: format,
        }),
        _ => shape_and_texel(declared, image),
    }
}

fn shape_and_texel(declared: &ImageType, image: &Image) -> Result<(), BindingFault> {
    let expected = match (declared.dimension, declared.arrayed) {
        _ if declared.multisampled => "multisampled",
        (ImageDimension::D2, false) => "2D",
        (ImageDimension::D2, true) => "2D array",
        (ImageDimension::D3, _) => "3D",
        (ImageDimension::Cube, false) => "cube",
        (ImageDimension::Cube, true) => "cube array",
        (ImageDimension::D1 | ImageDimension::Buffer, _) => "1D",
    };
    let found = match image.kind() {
        ImageKind::D2 => "2D",
        ImageKind::D2Array => "2D array",
        ImageKind::D3 => "3D",
        ImageKind::Cube => "cube",
    };
    if expected != found {
        return Err(BindingFault::Shape { expected, found });
    }
    if formats::texel_kind(image.format()) != declared.texel.kind {
        let expected = match declared.texel.kind {
            ScalarKind::Int => "signed integer",
            ScalarKind::Uint | ScalarKind::Bool => "unsigned integer",
            ScalarKind::Float => "float or normalised",
        };
        return Err(BindingFault::Format {
            expected: expected.to_owned(),
            found: image.format(),
        });
    }
    Ok(())
}
