//! Where samples come from on the GPU.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::launch::BATCH;
use super::sample::SampleType;
use super::{HistogramError, Sample};
use crate::Result;
use crate::gpu::{Buffer, Image, Limits};
use crate::kernel::AppendBuffer;
use crate::shader::constants::glsl_constant;

const VALUE_BYTES: usize = size_of::<u32>();
/// The bytes of the widest load.
const QUAD_BYTES: usize = 4 * VALUE_BYTES;
/// What a team of invocations loads at once.
const LEAST_PACKED_SAMPLES: usize =
    BATCH * glsl_constant(include_str!("../../glsl/histogram/sources.glsl"), "TEAM") as usize;

/// Evenly spaced values of type `T` in a buffer. A `&Buffer<T>` converts to one.
#[derive(Clone)]
pub struct Column<T>(Strip, PhantomData<T>);

impl<T: Sample> Column<T> {
    /// The field at `offset` in each element, as `std::mem::offset_of!` gives it.
    pub fn field<S: Pod>(buffer: &Buffer<S>, offset: usize) -> Self {
        let mut column = Self::strided(buffer, offset, size_of::<S>());
        column.0.is_field = true;
        column
    }

    /// Values that start at byte `offset` and lie `stride` bytes apart, as far as the buffer goes.
    pub fn strided<S: Pod>(buffer: &Buffer<S>, offset: usize, stride: usize) -> Self {
        Self(
            Strip {
                bytes: buffer.bytes(),
                offset,
                stride,
                is_field: false,
            },
            PhantomData,
        )
    }
}

impl<T: Sample> From<&Buffer<T>> for Column<T> {
    fn from(buffer: &Buffer<T>) -> Self {
        Self::field(buffer, 0)
    }
}

/// Samples of `D` values of type `T`, with their count and weights.
///
/// A reference to a [`Buffer`] or an [`AppendBuffer`] of values or of pairs converts to this, and so
/// does [`ImageSamples`]. Samples are checked when they are given to a histogram.
#[derive(Clone)]
pub struct Samples<T, const D: usize>(pub(super) Source, PhantomData<T>);

impl<T: Sample, const D: usize> Samples<T, D> {
    fn new(origin: Origin) -> Self {
        Self(
            Source {
                origin,
                count: None,
                gpu_count: None,
                weights: None,
            },
            PhantomData,
        )
    }

    /// One sample in each element.
    pub fn interleaved(buffer: &Buffer<[T; D]>) -> Self {
        Self::columns(std::array::from_fn(|dimension| {
            Column::field(buffer, dimension * VALUE_BYTES)
        }))
    }

    /// One column for each dimension. They must be equally long, unless [`count`](Self::count) says
    /// how much of them to take.
    pub fn columns(columns: [impl Into<Column<T>>; D]) -> Self {
        Self::new(Origin::Buffers(
            columns.into_iter().map(|column| column.into().0).collect(),
        ))
    }

    /// Takes only the first `count` samples.
    #[must_use]
    pub fn count(mut self, count: usize) -> Self {
        self.0.count = Some(count);
        self
    }

    /// Takes only as many samples as the first word of `counter` says by then, and no more than
    /// there are. [`AppendBuffer::counter`] is such a word.
    #[must_use]
    pub fn counted_by(mut self, counter: &Buffer<u32>) -> Self {
        self.0.gpu_count = Some(Column::from(counter).0);
        self
    }

    /// Gives each sample a weight, for a histogram that keeps sums, minima or maxima.
    #[must_use]
    pub fn weighted(mut self, weights: impl Into<Column<f32>>) -> Self {
        self.0.weights = Some(weights.into().0);
        self
    }
}

impl<T: Sample, const D: usize> From<&Self> for Samples<T, D> {
    fn from(samples: &Self) -> Self {
        samples.clone()
    }
}

impl<T: Sample> From<&Buffer<T>> for Samples<T, 1> {
    fn from(values: &Buffer<T>) -> Self {
        Self::columns([values])
    }
}

impl<T: Sample> From<&Buffer<[T; 2]>> for Samples<T, 2> {
    fn from(points: &Buffer<[T; 2]>) -> Self {
        Self::interleaved(points)
    }
}

impl<T: Sample> From<&AppendBuffer<T>> for Samples<T, 1> {
    fn from(values: &AppendBuffer<T>) -> Self {
        Self::from(values.items()).counted_by(values.counter())
    }
}

impl<T: Sample> From<&AppendBuffer<[T; 2]>> for Samples<T, 2> {
    fn from(points: &AppendBuffer<[T; 2]>) -> Self {
        Self::from(points.items()).counted_by(points.counter())
    }
}

/// The value that a texel gives. Colour is linear, also from an sRGB image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The first component.
    Red,
    /// The second component.
    Green,
    /// The third component.
    Blue,
    /// The fourth component.
    Alpha,
    /// Rec. 709 luminance. It is computed in floats, so its last bit can differ between devices.
    Luminance,
    /// The base-2 logarithm of the luminance. Black lies below every range.
    Log2Luminance,
}

/// The texels of a 2D image, with one [`Channel`] for each dimension.
///
/// `f32` samples come from float and normalised formats, `i32` and `u32` from integer formats.
#[derive(Clone)]
pub struct ImageSamples<const D: usize>(Texels);

impl<const D: usize> ImageSamples<D> {
    /// Every texel of an image that can be sampled.
    pub fn new(image: &Image, channels: [Channel; D]) -> Self {
        let [width, height, _] = image.extent();
        Self(Texels {
            image: image.clone(),
            channels: channels.into(),
            origin: [0; 2],
            size: [width, height],
            mask: None,
        })
    }

    /// Takes only the rectangle of `size` whose first texel is `origin`.
    #[must_use]
    pub fn region(mut self, origin: [u32; 2], size: [u32; 2]) -> Self {
        (self.0.origin, self.0.size) = (origin, size);
        self
    }

    /// Takes only the texels where the red of `mask` is above zero. Its format must give the same type
    /// of sample as the image's, as `R8_UNORM` does for any float or normalised image.
    #[must_use]
    pub fn mask(mut self, mask: &Image) -> Self {
        self.0.mask = Some(mask.clone());
        self
    }
}

impl<T: Sample, const D: usize> From<ImageSamples<D>> for Samples<T, D> {
    fn from(texels: ImageSamples<D>) -> Self {
        Self::new(Origin::Image(texels.0))
    }
}

/// [`Samples`] without their type.
#[derive(Clone)]
pub(super) struct Source {
    pub origin: Origin,
    count: Option<usize>,
    pub gpu_count: Option<Strip>,
    pub weights: Option<Strip>,
}

#[derive(Clone)]
pub(super) enum Origin {
    Buffers(Vec<Strip>),
    Image(Texels),
}

impl Source {
    /// Checks everything that the host can, and returns the most samples that there may be.
    pub fn check(&self, sample_type: SampleType) -> Result<usize, HistogramError> {
        let columns = match &self.origin {
            Origin::Buffers(columns) => columns,
            Origin::Image(_)
                if self.count.is_some() || self.gpu_count.is_some() || self.weights.is_some() =>
            {
                return Err(HistogramError::ImageAsBuffer);
            }
            Origin::Image(texels) => return texels.check(sample_type),
        };
        if let Some(counter) = &self.gpu_count {
            HistogramError::check_length("a counter", 1, counter.check()?.min(1))?;
        }
        let count = self.count.map_or_else(|| columns[0].check(), Ok)?;
        for column in columns.iter().chain(&self.weights) {
            let available = column.check()?;
            if self.count.is_none() {
                HistogramError::check_length("each column, like the first,", count, available)?;
            } else if count > available {
                return Err(HistogramError::CountPastEnd { count, available });
            }
        }
        Ok(count)
    }

    /// The most samples that fit in one binding of each column.
    pub fn samples_per_binding(&self, limits: &Limits) -> usize {
        let Origin::Buffers(columns) = &self.origin else {
            return usize::MAX;
        };
        let room = limits.storage_range as usize - binding_alignment(limits) - QUAD_BYTES;
        columns
            .iter()
            .chain(&self.weights)
            .map(|column| (room / column.stride).max(1))
            .min()
            .unwrap_or(usize::MAX)
    }
}

fn binding_alignment(limits: &Limits) -> usize {
    QUAD_BYTES.max(limits.storage_alignment as usize)
}

/// A [`Column`] without its type.
#[derive(Clone)]
pub(super) struct Strip {
    bytes: Buffer<u8>,
    offset: usize,
    stride: usize,
    is_field: bool,
}

/// Part of a column, in a range that can be bound.
#[derive(Clone)]
pub(super) struct Window {
    pub bytes: Buffer<u8>,
    pub first_word: u32,
    pub stride_words: u32,
}

impl Strip {
    pub fn of_words(words: &Buffer<u32>) -> Self {
        Column::from(words).0
    }

    /// Returns the number of values.
    fn check(&self) -> Result<usize, HistogramError> {
        let Self { offset, stride, .. } = *self;
        if self.is_field && offset.saturating_add(VALUE_BYTES) > stride {
            return Err(HistogramError::FieldOutside {
                offset,
                size: stride,
            });
        }
        let start = self.bytes.byte_offset().saturating_add(offset as u64);
        if stride == 0
            || !stride.is_multiple_of(VALUE_BYTES)
            || !start.is_multiple_of(VALUE_BYTES as u64)
        {
            return Err(HistogramError::ColumnAlignment {
                offset: start,
                stride,
            });
        }
        let after_first = self
            .bytes
            .len()
            .checked_sub(offset.saturating_add(VALUE_BYTES));
        Ok(after_first.map_or(0, |bytes| bytes / stride + 1))
    }

    /// The values in `range`, which is not empty.
    pub fn window(&self, range: &Range<usize>, limits: &Limits) -> Result<Window> {
        self.wide_window(range, 1, limits)
    }

    fn wide_window(&self, range: &Range<usize>, values: usize, limits: &Limits) -> Result<Window> {
        let start = self.offset + range.start * self.stride;
        let end = self.offset + (range.end - 1) * self.stride + values * VALUE_BYTES;
        let (bytes, lead) = self
            .bytes
            .slice(start..end)?
            .aligned_down(binding_alignment(limits) as u64);
        Ok(Window {
            bytes,
            first_word: lead as u32 / VALUE_BYTES as u32,
            stride_words: (self.stride / VALUE_BYTES) as u32,
        })
    }

    /// One window over all the columns, if they fill it and can be loaded 16 bytes at a time.
    pub fn packed_window(
        columns: &[Self],
        range: &Range<usize>,
        limits: &Limits,
    ) -> Result<Option<Window>> {
        let first = &columns[0];
        let is_packed = columns.iter().enumerate().all(|(dimension, column)| {
            let place = |strip: &Self| {
                (
                    strip.bytes.raw(),
                    strip.bytes.byte_offset(),
                    strip.bytes.len(),
                )
            };
            place(column) == place(first)
                && column.offset == first.offset + dimension * VALUE_BYTES
                && column.stride == columns.len() * VALUE_BYTES
        });
        let window = (is_packed && range.len() >= LEAST_PACKED_SAMPLES)
            .then(|| first.wide_window(range, columns.len(), limits))
            .transpose()?;
        Ok(window.filter(|window| window.first_word % 4 == 0))
    }
}

/// [`ImageSamples`] without their dimensions.
#[derive(Clone)]
pub(super) struct Texels {
    pub image: Image,
    pub channels: Vec<Channel>,
    pub origin: [u32; 2],
    pub size: [u32; 2],
    pub mask: Option<Image>,
}

impl Texels {
    /// Returns the number of texels.
    fn check(&self, sample_type: SampleType) -> Result<usize, HistogramError> {
        let is_luminance =
            |channel| matches!(channel, &Channel::Luminance | &Channel::Log2Luminance);
        if sample_type != SampleType::F32 && self.channels.iter().any(is_luminance) {
            return Err(HistogramError::IntegerLuminance);
        }
        let Self { origin, size, .. } = *self;
        for (what, image) in [("image", Some(&self.image)), ("mask", self.mask.as_ref())] {
            let Some([width, height, _]) = image.map(Image::extent) else {
                continue;
            };
            if origin[0].saturating_add(size[0]) > width
                || origin[1].saturating_add(size[1]) > height
            {
                return Err(HistogramError::Region {
                    what,
                    origin,
                    size,
                    extent: [width, height],
                });
            }
        }
        Ok(size[0] as usize * size[1] as usize)
    }
}
