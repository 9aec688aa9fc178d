//! GPU work graphs, per-node statistics, exact histograms and compute kernels for any Vulkan renderer.

#[cfg(feature = "compile")]
pub mod compile;

pub mod gpu;

pub mod graph;

pub mod histogram;

pub mod kernel;

pub mod shader;

pub mod stats;

mod error;

pub use error::{Error, Result};
pub use gpu::{Buffer, Format, Gpu, Headless, Image, ImageDesc, Recorder};
pub use shader::Shader;
