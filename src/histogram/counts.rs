//! A histogram on the host, and its way there.

use super::grid::{Grid, count_cells};
use super::sample::SampleType;
use super::state::{Header, LOOP_FAULT, SAMPLE_TYPE_FAULT, SUM_FAULT};
use super::weights::{CellWeights, Planes};
use super::{Axis, HistogramError};
use crate::Result;
use crate::gpu::{Pending, Recorder};

/// A histogram on the host. Every list of cells runs row by row, the lowest row first.
///
/// Each sample that was given is [`binned`](Self::binned), [`outside`](Self::outside),
/// [`nan`](Self::nan), or among the [`non_finite_weights`](Self::non_finite_weights).
#[derive(Clone, Debug, PartialEq)]
pub struct Counts<const D: usize> {
    bins: [usize; D],
    axes: [Axis; D],
    cells: Vec<u64>,
    above: u64,
    below: u64,
    nan: u64,
    non_finite_weights: u64,
    weights: CellWeights,
}

impl<const D: usize> Counts<D> {
    /// Takes counts that were made elsewhere, to scale them.
    ///
    /// # Errors
    ///
    /// An axis is automatic or not valid, or `cells` does not suit `bins`.
    pub fn new(bins: [usize; D], axes: [impl Into<Axis>; D], cells: Vec<u64>) -> Result<Self> {
        HistogramError::check_length("the list of counts", count_cells(&bins)?, cells.len())?;
        let axes = axes.map(Into::into);
        for (axis, bins) in axes.iter().zip(bins) {
            axis.check_given(bins)?;
        }
        let weights = CellWeights::default();
        Ok(Self {
            bins,
            axes,
            cells,
            above: 0,
            below: 0,
            nan: 0,
            non_finite_weights: 0,
            weights,
        })
    }

    /// The number of bins along each axis.
    pub fn bins(&self) -> [usize; D] {
        self.bins
    }

    /// The count of each cell.
    pub fn cells(&self) -> &[u64] {
        &self.cells
    }

    /// The samples in all cells.
    pub fn binned(&self) -> u64 {
        self.cells
            .iter()
            .fold(0, |total, &count| total.saturating_add(count))
    }

    /// The samples with a value below its axis, and none that is NaN.
    pub fn below(&self) -> u64 {
        self.below
    }

    /// The samples with a value above its axis, and none that is below or NaN.
    pub fn above(&self) -> u64 {
        self.above
    }

    /// The samples below and above.
    pub fn outside(&self) -> u64 {
        self.below + self.above
    }

    /// The samples with a value that is NaN.
    pub fn nan(&self) -> u64 {
        self.nan
    }

    /// The samples that lie in a cell, but were left out because their weight is NaN or infinite.
    pub fn non_finite_weights(&self) -> u64 {
        self.non_finite_weights
    }

    /// The lower and the upper end of each axis; for an automatic one, those that were found.
    pub fn ranges(&self) -> [[f64; 2]; D] {
        self.axes
            .each_ref()
            .map(|axis| [axis.interval().low, axis.interval().high])
    }

    /// The edges of each axis, one more than it has bins. Those of a linear axis are rounded.
    pub fn edges(&self) -> [Vec<f64>; D] {
        std::array::from_fn(|dimension| self.axes[dimension].list_edges(self.bins[dimension]))
    }

    /// Each count divided by the greatest. Zeros, if all counts are zero.
    pub fn scaled_to_peak(&self) -> Vec<f32> {
        let peak = self.cells.iter().fold(1, |peak, &count| count.max(peak)) as f64;
        self.cells
            .iter()
            .map(|&count| (count as f64 / peak) as f32)
            .collect()
    }

    /// Each cell's share of the binned samples, divided by its width or area, so that the whole
    /// integrates to 1. A bin with no width counts as 1 wide. Zeros, if all counts are zero.
    pub fn density(&self) -> Vec<f64> {
        let binned = self.binned().max(1) as f64;
        let mut density = Vec::from_iter(self.cells.iter().map(|&count| count as f64 / binned));
        let mut cells_per_bin = 1;
        for (axis, bins) in self.axes.iter().zip(self.bins) {
            let widths = axis.widths(bins);
            for (run, &width) in density.chunks_mut(cells_per_bin).zip(widths.iter().cycle()) {
                run.iter_mut()
                    .for_each(|value| *value /= if width > 0.0 { width } else { 1.0 });
            }
            cells_per_bin *= bins;
        }
        density
    }

    /// Each cell's exact sum of weights, rounded to `f64`, if sums are kept.
    pub fn sums(&self) -> Option<&[f64]> {
        self.weights.sums.as_deref()
    }

    /// Each cell's mean weight, if sums are kept. An empty cell has none.
    pub fn means(&self) -> Option<Vec<Option<f64>>> {
        let mean = |(&sum, &count): (&f64, &u64)| (count > 0).then(|| sum / count as f64);
        Some(self.sums()?.iter().zip(&self.cells).map(mean).collect())
    }

    /// Each cell's least weight, if minima are kept. An empty cell has none.
    pub fn minima(&self) -> Option<&[Option<f32>]> {
        self.weights.minima.as_deref()
    }

    /// Each cell's greatest weight, if maxima are kept. An empty cell has none.
    pub fn maxima(&self) -> Option<&[Option<f32>]> {
        self.weights.maxima.as_deref()
    }
}

/// [`Counts`] on their way to the host, from [`Histogram::read`](super::Histogram::read).
pub struct PendingCounts<const D: usize> {
    header: Pending<Header>,
    low_words: Pending<u32>,
    /// Left on the GPU while they must all be zero.
    high_words: Option<Pending<u32>>,
    bands: Vec<Pending<u32>>,
    planes: Planes,
    bins: [usize; D],
    axes: [Axis; D],
    sample_type: SampleType,
    clear_serial: u32,
}

impl<const D: usize> PendingCounts<D> {
    pub(super) fn record(grid: &Grid, recorder: &mut Recorder) -> Result<Self> {
        grid.check_cleared()?;
        let (low_words, high_words) = grid.count_planes()?;
        recorder.labelled("read histogram", |recorder| {
            Ok(Self {
                header: recorder.read(&grid.state.slice(Header::WORDS)?.cast()?)?,
                low_words: recorder.read(&low_words)?,
                high_words: grid
                    .may_carry(0)
                    .then(|| recorder.read(&high_words))
                    .transpose()?,
                bands: grid
                    .bands
                    .iter()
                    .map(|band| recorder.read(&band.words))
                    .collect::<Result<_>>()?,
                planes: grid.planes,
                bins: std::array::from_fn(|dimension| grid.rooms[dimension].bins),
                axes: std::array::from_fn(|dimension| grid.axes[dimension].clone()),
                sample_type: grid.sample_type,
                clear_serial: grid.clear_serial,
            })
        })
    }

    /// Whether the frame is done. It never waits.
    pub fn is_ready(&self) -> Result<bool> {
        self.header.is_ready()
    }

    /// The counts. It never waits.
    ///
    /// # Errors
    ///
    /// The frame is not done or was abandoned, or the GPU found that the counts are not whole.
    pub fn get(&self) -> Result<Counts<D>> {
        let header = self.header.get()?[0];
        self.check(&header)?;
        let mut cells = Vec::from_iter(self.low_words.get()?.into_iter().map(u64::from));
        if let Some(high_words) = &self.high_words {
            cells
                .iter_mut()
                .zip(high_words.get()?)
                .for_each(|(count, high)| *count |= u64::from(high) << 32);
        }
        let mut weights = CellWeights::default();
        for band in &self.bands {
            self.planes.decode(&band.get()?, &mut weights);
        }
        let axes = std::array::from_fn(|dimension| match &self.axes[dimension] {
            axis if axis.is_automatic() => header.fitted_axis(dimension, self.sample_type),
            axis => axis.clone(),
        });
        let [above, below, nan, non_finite_weights] = header
            .unbinned
            .map(|[low, high]| u64::from(high) << 32 | u64::from(low));
        Ok(Counts {
            bins: self.bins,
            axes,
            cells,
            above,
            below,
            nan,
            non_finite_weights,
            weights,
        })
    }

    fn check(&self, header: &Header) -> Result<(), HistogramError> {
        if header.clear_serial != self.clear_serial {
            Err(HistogramError::NotCleared)
        } else if header.faults & SAMPLE_TYPE_FAULT != 0 {
            Err(HistogramError::ShaderSampleType {
                dimensions: D,
                sample_type: self.sample_type.name(),
            })
        } else if header.faults & LOOP_FAULT != 0 {
            Err(HistogramError::LoopEndedEarly)
        } else if header.faults & SUM_FAULT != 0 {
            Err(HistogramError::SumOverflow)
        } else {
            Ok(())
        }
    }
}
