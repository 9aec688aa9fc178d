//! Samples in the host's memory, which reach the GPU a piece at a time.

use std::collections::VecDeque;

use super::grid::Grid;
use super::source::Source;
use super::{Axis, HistogramError, Sample, Samples};
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Headless, Recorder};

/// At most 24 MiB, with weights.
const SAMPLES_PER_PIECE: usize = 1 << 21;
/// The host copies one piece while the GPU counts the one before.
const PIECES_IN_FLIGHT: usize = 2;

/// Samples of `D` values of type `T` in the host's memory. A slice of values or of pairs converts to this.
#[derive(Clone, Copy)]
pub struct HostSamples<'a, T, const D: usize> {
    values: Values<'a, T, D>,
    weights: Option<&'a [f32]>,
}

#[derive(Clone, Copy)]
enum Values<'a, T, const D: usize> {
    Interleaved(&'a [[T; D]]),
    Columns([&'a [T]; D]),
}

impl<'a, T: Sample> From<&'a [T]> for HostSamples<'a, T, 1> {
    fn from(values: &'a [T]) -> Self {
        Self::columns([values])
    }
}

impl<'a, T: Sample> From<&'a [[T; 2]]> for HostSamples<'a, T, 2> {
    fn from(points: &'a [[T; 2]]) -> Self {
        Self::interleaved(points)
    }
}

impl<'a, T: Sample, const D: usize> HostSamples<'a, T, D> {
    /// One sample in each element.
    pub fn interleaved(samples: &'a [[T; D]]) -> Self {
        Self {
            values: Values::Interleaved(samples),
            weights: None,
        }
    }

    /// One column for each dimension, all equally long.
    pub fn columns(columns: [&'a [T]; D]) -> Self {
        Self {
            values: Values::Columns(columns),
            weights: None,
        }
    }

    /// Gives each sample a weight, for a histogram that keeps sums, minima or maxima.
    #[must_use]
    pub fn weighted(self, weights: &'a [f32]) -> Self {
        Self {
            weights: Some(weights),
            ..self
        }
    }

    /// Returns the number of samples.
    fn check(&self, grid: &Grid) -> Result<usize, HistogramError> {
        grid.check_weights(self.weights.is_some())?;
        let lengths = match self.values {
            Values::Interleaved(samples) => [samples.len(); D],
            Values::Columns(columns) => columns.map(<[T]>::len),
        };
        for length in lengths.into_iter().chain(self.weights.map(<[f32]>::len)) {
            HistogramError::check_length("each column, like the first,", lengths[0], length)?;
        }
        Ok(lengths[0])
    }

    pub(super) fn accumulate(&self, gpu: &Headless, grid: &mut Grid) -> Result<()> {
        grid.check_cleared()?;
        self.for_each_piece(gpu, self.check(grid)?, |recorder, piece| {
            grid.accumulate(recorder, piece, None)
        })
    }

    /// Clears the histogram to checked axes.
    pub(super) fn clear_to_fit(
        &self,
        gpu: &Headless,
        grid: &mut Grid,
        axes: Vec<Axis>,
    ) -> Result<()> {
        let samples = self.check(grid)?;
        if axes.iter().any(Axis::is_automatic) {
            gpu.run(|recorder| grid.reset_extents(recorder))?;
            // The old range is gone, so counts under it must not be read if a piece fails.
            grid.axes.clear();
            let unweighted = Self {
                weights: None,
                ..*self
            };
            unweighted.for_each_piece(gpu, samples, |recorder, piece| {
                grid.measure(recorder, piece)
            })?;
        }
        gpu.run(|recorder| grid.clear(recorder, axes))
    }

    fn for_each_piece(
        &self,
        gpu: &Headless,
        samples: usize,
        mut record: impl FnMut(&mut Recorder, &Source) -> Result<()>,
    ) -> Result<()> {
        let capacity = samples.min(SAMPLES_PER_PIECE);
        let options = BufferOptions {
            name: "histogram samples",
            zeroed: false,
            ..BufferOptions::default()
        };
        let values = gpu.buffer_with::<T>(D * capacity, &options)?;
        let weights = gpu.buffer_with::<f32>(self.weights.map_or(0, |_| capacity), &options)?;

        let mut frames = VecDeque::new();
        for start in (0..samples).step_by(SAMPLES_PER_PIECE) {
            if frames.len() == PIECES_IN_FLIGHT {
                frames
                    .pop_front()
                    .map_or(Ok(()), |frame| gpu.wait(&frame))?;
            }
            let range = start..samples.min(start + SAMPLES_PER_PIECE);
            let mut recorder = gpu.record()?;
            let mut piece: Samples<T, D> = match self.values {
                Values::Interleaved(samples) => Samples::interleaved(&upload(
                    &mut recorder,
                    &values.cast()?,
                    0,
                    &samples[range.clone()],
                )?),
                Values::Columns(columns) => {
                    let upload = |dimension: usize| {
                        upload(
                            &mut recorder,
                            &values,
                            dimension * capacity,
                            &columns[dimension][range.clone()],
                        )
                    };
                    let buffers = (0..D).map(upload).collect::<Result<Vec<_>>>()?;
                    Samples::columns(std::array::from_fn(|dimension| &buffers[dimension]))
                }
            };
            if let Some(host_weights) = self.weights {
                piece = piece.weighted(&upload(&mut recorder, &weights, 0, &host_weights[range])?);
            }
            record(&mut recorder, &piece.0)?;
            frames.push_back(gpu.submit(recorder)?);
        }
        frames.iter().try_for_each(|frame| gpu.wait(frame))
    }
}

/// Returns the part of the buffer that was written.
fn upload<T: bytemuck::Pod>(
    recorder: &mut Recorder,
    buffer: &Buffer<T>,
    start: usize,
    data: &[T],
) -> Result<Buffer<T>> {
    let part = buffer.slice(start..start + data.len())?;
    recorder.write(&part, data)?;
    Ok(part)
}
