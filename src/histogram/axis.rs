//! Where the bins of one dimension lie.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::{HistogramError, MAX_LISTED_BINS};

/// A range of `f64`: `low..high` leaves `high` out, and `low..=high` puts it in the last bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) is_closed: bool,
}

impl From<Range<f64>> for Interval {
    fn from(range: Range<f64>) -> Self {
        Self {
            low: range.start,
            high: range.end,
            is_closed: false,
        }
    }
}

impl From<RangeInclusive<f64>> for Interval {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self {
            low: *range.start(),
            high: *range.end(),
            is_closed: true,
        }
    }
}

impl Interval {
    pub(super) fn check(&self) -> Result<(), HistogramError> {
        let Self { low, high, .. } = *self;
        let is_valid = low.is_finite() && high.is_finite() && low < high;
        if is_valid {
            Ok(())
        } else {
            Err(HistogramError::Range { low, high })
        }
    }
}

/// Where the bins of one dimension lie. A Rust range converts to a linear axis.
///
/// An axis is checked when it is given to a histogram, which knows the number of bins.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis(pub(super) Spacing);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Spacing {
    Linear(Interval),
    Log(Interval),
    Explicit { edges: Arc<[f64]>, is_closed: bool },
    Automatic,
}

impl<R: Into<Interval>> From<R> for Axis {
    fn from(range: R) -> Self {
        Self::linear(range)
    }
}

impl Axis {
    /// Bins of equal width. A sample `x` falls in bin ⌊(x − low) × bins / (high − low)⌋, computed
    /// exactly.
    pub fn linear(range: impl Into<Interval>) -> Self {
        Self(Spacing::Linear(range.into()))
    }

    /// Bins of equal ratio, over a range above zero. Samples are compared exactly with the edges
    /// that [`Counts::edges`](super::Counts::edges) reports.
    pub fn log(range: impl Into<Interval>) -> Self {
        Self(Spacing::Log(range.into()))
    }

    /// Bins between increasing edges, one more than there are bins. The last edge is left out.
    pub fn edges(edges: impl Into<Arc<[f64]>>) -> Self {
        Self(Spacing::Explicit {
            edges: edges.into(),
            is_closed: false,
        })
    }

    /// As [`edges`](Self::edges), but the last edge belongs to the last bin.
    pub fn closed_edges(edges: impl Into<Arc<[f64]>>) -> Self {
        Self(Spacing::Explicit {
            edges: edges.into(),
            is_closed: true,
        })
    }

    /// A linear, closed axis from the least to the greatest finite sample, for
    /// [`Histogram::clear_to_fit`](super::Histogram::clear_to_fit).
    ///
    /// Constant data falls in bin 0. With no finite sample the range is `0.0..=0.0`.
    pub fn automatic() -> Self {
        Self(Spacing::Automatic)
    }

    pub(super) fn is_automatic(&self) -> bool {
        self.0 == Spacing::Automatic
    }

    /// Whether the host lists the edges. The GPU finds those of the other axes.
    pub(super) fn is_listed(&self) -> bool {
        matches!(self.0, Spacing::Log(_) | Spacing::Explicit { .. })
    }

    /// As [`check`](Self::check), where there are no samples to fit an axis to.
    pub(super) fn check_given(&self, bins: usize) -> Result<(), HistogramError> {
        if self.is_automatic() {
            Err(HistogramError::NothingToFit)
        } else {
            self.check(bins)
        }
    }

    pub(super) fn check(&self, bins: usize) -> Result<(), HistogramError> {
        if self.is_listed() && bins > MAX_LISTED_BINS {
            return Err(HistogramError::TooManyBins {
                job: "a logarithmic or explicit axis",
                bins,
            });
        }
        match &self.0 {
            Spacing::Automatic => Ok(()),
            Spacing::Log(Interval { low, .. }) if *low <= 0.0 => {
                Err(HistogramError::LogRange { low: *low })
            }
            Spacing::Linear(interval) | Spacing::Log(interval) => interval.check(),
            Spacing::Explicit { edges, .. } => {
                HistogramError::check_length("the list of edges", bins + 1, edges.len())?;
                let mut previous = f64::NEG_INFINITY;
                for (index, &value) in edges.iter().enumerate() {
                    if !value.is_finite() || value <= previous {
                        return Err(HistogramError::Edge { index, value });
                    }
                    previous = value;
                }
                Ok(())
            }
        }
    }

    /// The ends of a checked axis. An automatic one has those of no samples.
    pub(super) fn interval(&self) -> Interval {
        match &self.0 {
            Spacing::Linear(interval) | Spacing::Log(interval) => *interval,
            Spacing::Explicit { edges, is_closed } => Interval {
                low: edges[0],
                high: edges[edges.len() - 1],
                is_closed: *is_closed,
            },
            Spacing::Automatic => (0.0..=0.0).into(),
        }
    }

    /// The `bins + 1` edges of a checked axis.
    pub(super) fn list_edges(&self, bins: usize) -> Vec<f64> {
        let Interval { low, high, .. } = self.interval();
        let edge_at = match &self.0 {
            Spacing::Explicit { edges, .. } => return edges.to_vec(),
            Spacing::Log(_) => log_edge,
            Spacing::Linear(_) | Spacing::Automatic => linear_edge,
        };
        let mut edges = vec![low; bins + 1];
        for index in 1..bins {
            // Rounding must not turn close edges around.
            edges[index] =
                edge_at(low, high, index as f64, bins as f64).clamp(edges[index - 1], high);
        }
        edges[bins] = high;
        edges
    }

    /// The width of each bin of a checked axis.
    pub(super) fn widths(&self, bins: usize) -> Vec<f64> {
        if self.is_listed() {
            return self
                .list_edges(bins)
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .collect();
        }
        let Interval { low, high, .. } = self.interval();
        vec![(high / 2.0 - low / 2.0) / bins as f64 * 2.0; bins]
    }
}

fn linear_edge(low: f64, high: f64, index: f64, bins: f64) -> f64 {
    let edge = (low * (bins - index) + high * index) / bins;
    if edge.is_finite() {
        edge
    } else {
        low / bins * (bins - index) + high / bins * index
    }
}

/// An edge within rounding error of an `f32` is that `f32`, so that 8 and 1000 start their bins on
/// an axis of octaves or decades.
fn log_edge(low: f64, high: f64, index: f64, bins: f64) -> f64 {
    const ROUNDING_ERROR: f64 = 1e-13;
    let edge = linear_edge(low.ln(), high.ln(), index, bins).exp();
    let short = f64::from(edge as f32);
    if (short - edge).abs() <= edge * ROUNDING_ERROR {
        short
    } else {
        edge
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decades_and_octaves_are_exact_edges() {
        let decades = Axis::log(1.0..1e9).list_edges(9);
        assert_eq!(
            decades,
            Vec::from_iter((0..=9).map(|power| f64::from(10u32.pow(power))))
        );
        let octaves = Axis::log(1.0 / 1024.0..1024.0).list_edges(20);
        assert_eq!(
            octaves,
            Vec::from_iter((0..=20).map(|power| f64::from(1 << power) / 1024.0))
        );
    }

    #[test]
    fn the_widest_range_has_finite_edges() {
        let edges = Axis::linear(f64::MIN..f64::MAX).list_edges(2);
        assert_eq!(edges, [f64::MIN, 0.0, f64::MAX]);
    }
}
