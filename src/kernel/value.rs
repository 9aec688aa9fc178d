//! The things that can be set by name.

use std::borrow::Cow;

use bytemuck::{NoUninit, Pod};

use super::AppendBuffer;
use super::numbers::{NumberList, Numbers};
use crate::gpu::{Buffer, Image, Resource, ResourceRef, Sampler};

/// Anything that [`Kernels::set`](super::Kernels::set) and [`Dispatch::with`](super::Dispatch::with) take.
///
/// | GLSL | Rust |
/// |---|---|
/// | `buffer` block, `uniform` block, buffer reference | `&Buffer<T>`, or [`Raw`] |
/// | `FANOUT_APPEND_BUFFER` | `&AppendBuffer<T>` |
/// | `image2D`, `texture2D` and their like | `&Image` |
/// | `sampler` | `&Sampler` |
/// | `sampler2D` and its like | `(&Image, &Sampler)` |
/// | an array of descriptors | `&[Buffer<T>]`, `&[Image]`, `&[Sampler]`, `(&[Image], &Sampler)` |
/// | a scalar, vector, matrix or array | `bool`, [`Numbers`], or a slice of them |
/// | a struct, or a whole block of constants | [`Bytes`] |
pub struct Value<'a>(pub(super) Source<'a>);

/// Binds a buffer to a block whatever the size of its elements.
pub struct Raw<'a, T>(pub &'a Buffer<T>);

/// Sets constants from a `#[repr(C)]` value, or a slice of them, that has the GLSL layout.
pub struct Bytes<'a, T: ?Sized>(pub &'a T);

#[derive(Clone)]
pub(super) enum Source<'a> {
    Borrowed(ResourceRef<'a>, Elements),
    Owned(Vec<Resource>, Elements),
    Numbers(NumberList),
    Bytes(Cow<'a, [u8]>),
}

/// One resource is told from a list, since it is the common case and needs no loop.
pub(super) enum Resources<'a> {
    One(ResourceRef<'a>),
    List(&'a [Resource]),
}

/// What is known of a buffer's contents.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Elements {
    Unknown,
    /// An array with elements of this size.
    Array(u32),
    /// An append buffer with items of this size.
    Append(u32),
}

impl Source<'_> {
    pub fn into_owned(self) -> Source<'static> {
        match self {
            Self::Borrowed(resource, elements) => {
                Source::Owned(vec![resource.into_owned()], elements)
            }
            Self::Owned(resources, elements) => Source::Owned(resources, elements),
            Self::Numbers(numbers) => Source::Numbers(numbers),
            Self::Bytes(bytes) => Source::Bytes(bytes.into_owned().into()),
        }
    }

    /// The resources, of which constants have none.
    #[inline]
    pub fn resources(&self) -> Resources<'_> {
        match self {
            Self::Borrowed(resource, _) => Resources::One(*resource),
            Self::Owned(resources, _) => match resources.as_slice() {
                [only] => Resources::One(only.borrowed()),
                others => Resources::List(others),
            },
            Self::Numbers(_) | Self::Bytes(_) => Resources::List(&[]),
        }
    }

    pub fn only_resource(&self) -> Option<ResourceRef<'_>> {
        match self.resources() {
            Resources::One(resource) => Some(resource),
            Resources::List(_) => None,
        }
    }

    pub fn is_same_buffer(&self, other: &Source<'_>) -> bool {
        matches!(
            (self.only_resource(), other.only_resource()),
            (Some(ResourceRef::Buffer(one)), Some(ResourceRef::Buffer(other))) if one == other
        )
    }

    #[inline]
    pub fn elements(&self) -> Elements {
        match self {
            Self::Borrowed(_, elements) | Self::Owned(_, elements) => *elements,
            Self::Numbers(_) | Self::Bytes(_) => Elements::Unknown,
        }
    }

    /// What an error calls this.
    pub fn describe(&self) -> &'static str {
        let first = match self.resources() {
            Resources::One(resource) => Some(resource),
            Resources::List(resources) => resources.first().map(Resource::borrowed),
        };
        match (self, first) {
            (Self::Numbers(_), _) => "numbers",
            (Self::Bytes(_), _) => "bytes",
            _ if matches!(self.elements(), Elements::Append(_)) => "an append buffer",
            (_, Some(ResourceRef::Buffer(_))) => "a buffer",
            (_, Some(ResourceRef::Image(_))) => "an image",
            (_, Some(ResourceRef::Sampler(_))) => "a sampler",
            (_, Some(ResourceRef::Combined(..))) => "an image with a sampler",
            (_, None) => "an empty list",
        }
    }
}

impl<'a> Value<'a> {
    #[inline]
    fn one(resource: ResourceRef<'a>, elements: Elements) -> Self {
        Self(Source::Borrowed(resource, elements))
    }

    fn list<T>(items: &[T], elements: Elements, resource: impl Fn(&T) -> Resource) -> Self {
        Self(Source::Owned(
            items.iter().map(resource).collect(),
            elements,
        ))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Value<'a> {
    #[inline]
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::one(
            ResourceRef::Buffer(buffer.as_bytes()),
            Elements::Array(size_of::<T>() as u32),
        )
    }
}

impl<'a, T: Pod> From<Raw<'a, T>> for Value<'a> {
    #[inline]
    fn from(Raw(buffer): Raw<'a, T>) -> Self {
        Self::one(ResourceRef::Buffer(buffer.as_bytes()), Elements::Unknown)
    }
}

impl<'a, T: Pod> From<&'a AppendBuffer<T>> for Value<'a> {
    #[inline]
    fn from(buffer: &'a AppendBuffer<T>) -> Self {
        Self::one(
            ResourceRef::Buffer(buffer.buffer()),
            Elements::Append(size_of::<T>() as u32),
        )
    }
}

impl<'a> From<&'a Image> for Value<'a> {
    #[inline]
    fn from(image: &'a Image) -> Self {
        Self::one(ResourceRef::Image(image), Elements::Unknown)
    }
}

impl<'a> From<&'a Sampler> for Value<'a> {
    #[inline]
    fn from(sampler: &'a Sampler) -> Self {
        Self::one(ResourceRef::Sampler(sampler), Elements::Unknown)
    }
}

impl<'a> From<(&'a Image, &'a Sampler)> for Value<'a> {
    #[inline]
    fn from((image, sampler): (&'a Image, &'a Sampler)) -> Self {
        Self::one(ResourceRef::Combined(image, sampler), Elements::Unknown)
    }
}

impl<T: Pod> From<&[Buffer<T>]> for Value<'_> {
    #[inline]
    fn from(buffers: &[Buffer<T>]) -> Self {
        Self::list(buffers, Elements::Array(size_of::<T>() as u32), |buffer| {
            Resource::Buffer(buffer.bytes())
        })
    }
}

impl From<&[Image]> for Value<'_> {
    #[inline]
    fn from(images: &[Image]) -> Self {
        Self::list(images, Elements::Unknown, |image| {
            Resource::Image(image.clone())
        })
    }
}

impl From<&[Sampler]> for Value<'_> {
    #[inline]
    fn from(samplers: &[Sampler]) -> Self {
        Self::list(samplers, Elements::Unknown, |sampler| {
            Resource::Sampler(sampler.clone())
        })
    }
}

impl From<(&[Image], &Sampler)> for Value<'_> {
    #[inline]
    fn from((images, sampler): (&[Image], &Sampler)) -> Self {
        Self::list(images, Elements::Unknown, |image| {
            Resource::Combined(image.clone(), sampler.clone())
        })
    }
}

impl<N: Numbers> From<N> for Value<'_> {
    #[inline]
    fn from(numbers: N) -> Self {
        Self(Source::Numbers(NumberList::new(&[numbers])))
    }
}

impl<N: Numbers> From<&[N]> for Value<'_> {
    #[inline]
    fn from(numbers: &[N]) -> Self {
        Self(Source::Numbers(NumberList::new(numbers)))
    }
}

impl From<bool> for Value<'_> {
    #[inline]
    fn from(value: bool) -> Self {
        Self(Source::Numbers(NumberList::from_bool(value)))
    }
}

impl<'a, T: NoUninit> From<Bytes<'a, T>> for Value<'a> {
    #[inline]
    fn from(Bytes(value): Bytes<'a, T>) -> Self {
        Self(Source::Bytes(bytemuck::bytes_of(value).into()))
    }
}

impl<'a, T: Pod> From<Bytes<'a, [T]>> for Value<'a> {
    #[inline]
    fn from(Bytes(values): Bytes<'a, [T]>) -> Self {
        // The cast fails only for elements of no size, which have no bytes.
        Self(Source::Bytes(
            bytemuck::try_cast_slice(values).unwrap_or_default().into(),
        ))
    }
}
