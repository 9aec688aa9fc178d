//! The error that every fallible call returns.

use std::fmt;

/// What went wrong, by the module that noticed it.
///
/// `Debug` gives the same message as `Display`, since that is what `main` and `unwrap` print.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device, a resource, a command or a readback failed.
    #[error(transparent)]
    Gpu(#[from] crate::gpu::GpuError),

    /// A work graph could not be made or run.
    #[error(transparent)]
    Graph(#[from] crate::graph::GraphError),

    /// GLSL could not be compiled.
    #[cfg(feature = "compile")]
    #[error(transparent)]
    Compile(#[from] crate::compile::CompileError),

    /// A mistake in finding, binding or dispatching a kernel.
    #[error(transparent)]
    Kernel(#[from] crate::kernel::KernelError),

    /// A mistake in the size, axes, samples or use of a histogram.
    #[error(transparent)]
    Histogram(#[from] crate::histogram::HistogramError),

    /// A shader could not be loaded.
    #[error(transparent)]
    Shader(#[from] crate::shader::ShaderError),

    /// A mistake in a statistics layout, or in combining snapshots.
    #[error(transparent)]
    Stats(#[from] crate::stats::StatsError),
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;
