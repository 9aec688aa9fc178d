//! Compute kernels: find one by name, bind by name, and dispatch.
//!
//! [`Kernels`] holds a shader's kernels and the values that they share. [`AppendBuffer`] is a list
//! that grows on the GPU, and [`Blitter`] scales and converts images.

mod append;
mod bindings;
mod blit;
mod check;
mod constants;
mod dispatch;
mod error;
mod formats;
mod gather;
mod grid;
mod kernels;
mod names;
mod numbers;
mod pipelines;
mod program;
mod rewrite;
mod slots;
mod value;
mod variant;

pub use append::{AppendBuffer, AppendCount, Appended, PendingCount, PendingItems};
pub use blit::Blitter;
pub use dispatch::Dispatch;
pub use error::{BindingFault, KernelError};
pub use kernels::{Handle, Kernels, Key};
pub use numbers::Numbers;
pub use pipelines::Kernel;
pub use value::{Bytes, Raw, Value};
pub use variant::Variant;
