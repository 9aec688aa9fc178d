//! GPU work graphs, per-node statistics, exact histograms and compute kernels for any Vulkan renderer.
//!
//! | to | start at |
//! |---|---|
//! | get a device | [`Headless`], or [`Gpu::adopt`] in a renderer |
//! | load GLSL that `build.rs` compiled | [`include_shader!`] and [`include_structs!`] |
//! | run a work graph | [`graph`] |
//! | run a compute shader | [`kernel`] |
//! | bin samples | [`histogram`] |
//! | count in your own shaders | [`stats`] |

#[cfg(feature = "compile")]
pub mod compile;

pub mod gpu;

pub mod graph;

pub mod histogram;

pub mod kernel;

pub mod shader;

pub mod stats;

mod error;
mod parallel;

/// The crate whose `Pod` trait marks what a buffer can hold.
pub use bytemuck;
pub use error::{Error, Result};
pub use gpu::{Buffer, Format, Gpu, Headless, Image, ImageDesc, Recorder};
pub use graph::{Graph, Input};
pub use histogram::{Histogram1d, Histogram2d};
pub use kernel::{AppendBuffer, Kernel, Kernels};
pub use shader::Shader;

/// The name and text of each include that is built in, as the build script listed them.
#[cfg(feature = "compile")]
fn built_in_includes() -> &'static [(&'static str, &'static str)] {
    include!(concat!(env!("OUT_DIR"), "/built_in.rs"))
}

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
mod kernels_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/shaders.md")]
mod shaders_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/testing.md")]
mod testing_page {}
