//! The histogram as its users see it.

use std::marker::PhantomData;

use super::grid::Grid;
use super::{
    Axis, Counts, HistogramError, HostSamples, Interval, Method, PendingCounts, Quantity, Sample,
    Samples, Scaling, Shading,
};
use crate::Result;
use crate::gpu::{Buffer, Gpu, Headless, Image, Recorder};
use crate::kernel::Kernels;

/// What a histogram keeps beside its counts, and how it works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistogramOptions {
    /// Keeps each cell's exact sum of weights, and so its mean. This takes 40 bytes a cell.
    pub sums: bool,
    /// Keeps each cell's least weight.
    pub minima: bool,
    /// Keeps each cell's greatest weight.
    pub maxima: bool,
    /// The most GPU memory to work in, taken only as needed: 256 MiB by default. It must be at least
    /// 1 MiB and 4 bytes a cell.
    pub scratch_bytes: u64,
    /// Fixes the way to count, for tests and measurements. By default it is chosen for each call.
    pub method: Option<Method>,
}

impl Default for HistogramOptions {
    fn default() -> Self {
        Self {
            sums: false,
            minima: false,
            maxima: false,
            scratch_bytes: 256 << 20,
            method: None,
        }
    }
}

/// Shaders whose resources are set by name, for [`Histogram::bind`].
pub trait BindByName {
    /// Sets the storage buffer of this name.
    fn bind_words(&mut self, name: &str, words: &Buffer<u32>) -> Result<()>;
}

impl BindByName for Kernels {
    fn bind_words(&mut self, name: &str, words: &Buffer<u32>) -> Result<()> {
        self.set(name, words)
    }
}

/// A histogram of single values.
pub type Histogram1d<T = f32> = Histogram<T, 1>;

/// A histogram of points.
pub type Histogram2d<T = f32> = Histogram<T, 2>;

/// A grid of 64-bit counts on the GPU, for samples of `D` values of type `T`. `D` is 1 or 2.
///
/// Calls take effect in the order in which they are made, so submit their frames in that order.
/// A call that fails records nothing.
pub struct Histogram<T, const D: usize> {
    grid: Grid,
    low_words: Buffer<u32>,
    high_words: Buffer<u32>,
    sample_type: PhantomData<T>,
}

impl<T: Sample, const D: usize> Histogram<T, D> {
    /// A histogram with this many bins along each axis. It must be cleared before it is used.
    ///
    /// # Errors
    ///
    /// An axis has no bins, or there are more than [`MAX_CELLS`](super::MAX_CELLS) cells.
    pub fn new(gpu: &Gpu, bins: [usize; D]) -> Result<Self> {
        Self::with_options(gpu, bins, &HistogramOptions::default())
    }

    /// As [`new`](Self::new), with weights or another budget.
    pub fn with_options(gpu: &Gpu, bins: [usize; D], options: &HistogramOptions) -> Result<Self> {
        const { assert!(D == 1 || D == 2, "a histogram has one or two dimensions") };
        let grid = Grid::new(gpu, &bins, T::TYPE, options)?;
        let (low_words, high_words) = grid.count_planes()?;
        Ok(Self {
            grid,
            low_words,
            high_words,
            sample_type: PhantomData,
        })
    }

    /// The number of bins along each axis.
    pub fn bins(&self) -> [usize; D] {
        std::array::from_fn(|dimension| self.grid.rooms[dimension].bins)
    }

    /// The low 32 bits of each count, row by row, for shaders to read.
    pub fn counts(&self) -> &Buffer<u32> {
        &self.low_words
    }

    /// The high 32 bits of each count.
    pub fn high_counts(&self) -> &Buffer<u32> {
        &self.high_words
    }

    /// Empties the histogram and sets its axes. New axes need no new pipeline and no new memory.
    ///
    /// # Errors
    ///
    /// An axis is automatic, or is not valid for this many bins.
    pub fn clear(&mut self, recorder: &mut Recorder, axes: [impl Into<Axis>; D]) -> Result<()> {
        let axes = self.checked(axes, Axis::check_given)?;
        self.grid.clear(recorder, axes)
    }

    /// As [`clear`](Self::clear), but fits each [automatic](Axis::automatic) axis to the samples, on
    /// the GPU. A sample with a value that is not finite is ignored. The samples are not counted.
    pub fn clear_to_fit(
        &mut self,
        recorder: &mut Recorder,
        axes: [impl Into<Axis>; D],
        samples: impl Into<Samples<T, D>>,
    ) -> Result<()> {
        let axes = self.checked(axes, Axis::check)?;
        recorder.all_or_nothing(|recorder| {
            if axes.iter().any(Axis::is_automatic) {
                self.grid.reset_extents(recorder)?;
                self.grid.measure(recorder, &samples.into().0)?;
            }
            self.grid.clear(recorder, axes)
        })
    }

    /// Adds samples.
    ///
    /// # Errors
    ///
    /// The histogram was never cleared, the samples are not valid, or they have weights while the
    /// histogram keeps none, or the reverse.
    pub fn accumulate(
        &mut self,
        recorder: &mut Recorder,
        samples: impl Into<Samples<T, D>>,
    ) -> Result<()> {
        self.grid.accumulate(recorder, &samples.into().0, None)
    }

    /// Adds samples under other axes, to lay data of another range over the same cells. The
    /// histogram keeps its own axes.
    pub fn overlay(
        &mut self,
        recorder: &mut Recorder,
        axes: [impl Into<Axis>; D],
        samples: impl Into<Samples<T, D>>,
    ) -> Result<()> {
        let axes = self.checked(axes, Axis::check_given)?;
        self.grid
            .accumulate(recorder, &samples.into().0, Some(&axes))
    }

    /// Adds samples from the host's memory, and waits. However many there are, they pass through
    /// less than 100 MiB of GPU and staging memory.
    ///
    /// If the device fails on the way, the pieces before that stay counted.
    pub fn accumulate_host<'a>(
        &mut self,
        gpu: &Headless,
        samples: impl Into<HostSamples<'a, T, D>>,
    ) -> Result<()> {
        samples.into().accumulate(gpu, &mut self.grid)
    }

    /// As [`clear_to_fit`](Self::clear_to_fit) for samples in the host's memory, and waits.
    pub fn clear_to_fit_host<'a>(
        &mut self,
        gpu: &Headless,
        axes: [impl Into<Axis>; D],
        samples: impl Into<HostSamples<'a, T, D>>,
    ) -> Result<()> {
        let axes = self.checked(axes, Axis::check)?;
        samples.into().clear_to_fit(gpu, &mut self.grid, axes)
    }

    /// Lets kernels or graph nodes add samples through `<fanout/histogram.glsl>`, where the
    /// histogram goes by `name`.
    ///
    /// # Errors
    ///
    /// The shader declares no histogram of that name, or this one keeps weights.
    pub fn bind(&mut self, shaders: &mut impl BindByName, name: &str) -> Result<()> {
        self.grid.check_weights(false)?;
        shaders.bind_words(name, &self.grid.counts)?;
        self.grid.is_fed_by_shaders = true;
        shaders.bind_words(&format!("fanout_state_of_{name}"), &self.grid.state)
    }

    /// Starts to read the histogram back as it is by then.
    pub fn read(&self, recorder: &mut Recorder) -> Result<PendingCounts<D>> {
        PendingCounts::record(&self.grid, recorder)
    }

    /// Reads the histogram back, and waits.
    pub fn download(&self, gpu: &Headless) -> Result<Counts<D>> {
        gpu.run(|recorder| self.read(recorder))?.get()
    }

    /// Writes a scaled value for each cell, row by row.
    ///
    /// # Errors
    ///
    /// `results` has another length than there are cells, or the histogram does not keep the quantity.
    pub fn scale(
        &mut self,
        recorder: &mut Recorder,
        quantity: Quantity,
        scaling: Scaling,
        results: &Buffer<f32>,
    ) -> Result<()> {
        self.grid.scale(recorder, quantity, scaling, results)
    }

    /// Writes what [`Counts::density`] gives, in floats.
    pub fn density(&mut self, recorder: &mut Recorder, results: &Buffer<f32>) -> Result<()> {
        self.grid.density(recorder, results)
    }

    /// Draws the cells over the whole of a 2D image of RGBA8 (also sRGB), RGBA16F or RGBA32F.
    /// Each pixel shows the cell under its centre.
    pub fn shade(
        &mut self,
        recorder: &mut Recorder,
        shading: &Shading,
        target: &Image,
    ) -> Result<()> {
        self.grid.shade(recorder, shading, target)
    }

    fn checked(
        &self,
        axes: [impl Into<Axis>; D],
        check: fn(&Axis, usize) -> Result<(), HistogramError>,
    ) -> Result<Vec<Axis>> {
        let axes = axes.map(Into::into);
        axes.iter()
            .zip(self.bins())
            .try_for_each(|(axis, bins)| check(axis, bins))?;
        Ok(axes.into())
    }
}

/// Metering takes samples as evenly spread within their bin, and those below and above as lying at
/// the axis's ends. NaN is left out. With no samples every result is the lower end.
impl<T: Sample> Histogram<T, 1> {
    /// Writes the value below which each percentage of the samples lies.
    ///
    /// # Errors
    ///
    /// A percentage is not within 0 to 100, or `results` has another length than `percents`.
    pub fn percentiles(
        &self,
        recorder: &mut Recorder,
        percents: &[f64],
        results: &Buffer<f32>,
    ) -> Result<()> {
        self.grid.percentiles(recorder, percents, results)
    }

    /// Writes the mean of the samples between two percentiles, such as `50.0..95.0`, to a buffer or a
    /// slice of one float.
    pub fn trimmed_mean(
        &self,
        recorder: &mut Recorder,
        percents: impl Into<Interval>,
        result: &Buffer<f32>,
    ) -> Result<()> {
        self.grid.trimmed_mean(recorder, percents.into(), result)
    }
}

impl<T: Sample, const D: usize> std::fmt::Debug for Histogram<T, D> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "Histogram({:?} bins of {})",
            self.bins(),
            T::TYPE.name()
        )
    }
}
