//! Histograms whose counts are exact, and the same on every device.
//!
//! A [`Histogram`] is cleared to its [`Axis`] values, takes [`Samples`], and is then read back as
//! [`Counts`] or used on the GPU: scaled, shaded into an image, or metered.
//!
#![doc = include_str!("../../docs/histograms.md")]

mod axis;
mod colour_map;
mod counts;
mod edge_table;
mod error;
mod feed;
mod grid;
mod host;
mod launch;
mod meter;
mod passes;
mod plan;
mod sample;
mod scaling;
mod shared_memory;
mod source;
mod state;
mod tiles;
mod typed;
mod weighing;
mod weights;

pub use axis::{Axis, Interval};
pub use colour_map::ColourMap;
pub use counts::{Counts, PendingCounts};
pub use error::HistogramError;
pub use host::HostSamples;
pub use plan::Method;
pub use sample::Sample;
pub use scaling::{Quantity, Scaling, Shading};
pub use source::{Channel, Column, ImageSamples, Samples};
pub use typed::{BindByName, Histogram, Histogram1d, Histogram2d, HistogramOptions};

/// The most cells that a histogram can have: 4096 × 4096.
pub const MAX_CELLS: usize = 1 << 24;

/// The most bins that a logarithmic axis, explicit edges, percentiles and trimmed means work with.
pub const MAX_LISTED_BINS: usize = 1 << 20;
