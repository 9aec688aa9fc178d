//! Colours for the values from 0 to 1.

use std::sync::Arc;

use super::HistogramError;
use crate::Result;

const MOST_STOPS: usize = 4096;

/// Evenly spaced colours in linear RGBA, the first for 0 and the last for 1, and one for empty cells.
#[derive(Clone, Debug, PartialEq)]
pub struct ColourMap {
    /// The colour of empty cells, then the stops.
    pub(super) colours: Arc<[[f32; 4]]>,
}

impl ColourMap {
    /// A map through these stops. Empty cells take the first.
    ///
    /// # Errors
    ///
    /// There are no stops, or more than 4096.
    pub fn new(stops: &[[f32; 4]]) -> Result<Self> {
        if !(1..=MOST_STOPS).contains(&stops.len()) {
            return Err(HistogramError::ColourStops {
                stops: stops.len(),
                most: MOST_STOPS,
            }
            .into());
        }
        Ok(Self::through(stops))
    }

    fn through(stops: &[[f32; 4]]) -> Self {
        Self {
            colours: stops.iter().take(1).chain(stops).copied().collect(),
        }
    }

    /// Black to white, in proportion to the value.
    pub fn grey() -> Self {
        Self::through(&[[0.0, 0.0, 0.0, 1.0], [1.0; 4]])
    }

    /// Black through violet, red and orange to pale yellow, in about even steps of lightness.
    pub fn fire() -> Self {
        Self::through(&[
            [0.0, 0.0, 0.0, 1.0],
            [0.012, 0.004, 0.055, 1.0],
            [0.085, 0.008, 0.150, 1.0],
            [0.260, 0.018, 0.135, 1.0],
            [0.520, 0.042, 0.070, 1.0],
            [0.820, 0.140, 0.018, 1.0],
            [0.970, 0.350, 0.008, 1.0],
            [1.0, 0.660, 0.080, 1.0],
            [1.0, 0.980, 0.620, 1.0],
        ])
    }

    /// Black through deep blue and cyan to white, in about even steps of lightness.
    pub fn ice() -> Self {
        Self::through(&[
            [0.0, 0.0, 0.0, 1.0],
            [0.003, 0.010, 0.045, 1.0],
            [0.006, 0.036, 0.150, 1.0],
            [0.010, 0.095, 0.310, 1.0],
            [0.025, 0.195, 0.480, 1.0],
            [0.075, 0.350, 0.640, 1.0],
            [0.220, 0.550, 0.780, 1.0],
            [0.520, 0.770, 0.900, 1.0],
            [1.0; 4],
        ])
    }

    /// The same map, with another colour for the cells that hold no sample.
    #[must_use]
    pub fn with_empty(&self, colour: [f32; 4]) -> Self {
        Self {
            colours: [colour].iter().chain(&self.colours[1..]).copied().collect(),
        }
    }
}
