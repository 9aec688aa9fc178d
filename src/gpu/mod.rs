//! The device, its memory, frames and readback.
//!
//! There are two ways in. [`Headless`] makes a device of its own, and can submit and wait.
//! [`Gpu::adopt`] borrows a renderer's device, and only records. Both hand out a [`Recorder`].
//!
#![doc = include_str!("../../docs/embedding.md")]

mod context;
mod device;
mod error;
mod frame;
mod headless;
mod host;
mod loader;
mod pipeline;
mod readback;
mod record;
mod resource;

pub use ash::vk::{Filter, Format, SamplerAddressMode as AddressMode};
pub use ash::{self, vk};

pub use context::Gpu;
pub use device::Usage;
pub use device::capabilities::{Capabilities, Limits, Subgroups};
pub use device::features::{FeatureRequest, Features};
pub use device::memory::{Allocator, AllocatorError, Memory, MemoryRequest, MemoryUse};
pub use error::{BindingFault, GpuError};
pub use frame::{Frame, FrameStatus};
pub use headless::Headless;
pub use headless::builder::{DeviceInfo, HeadlessBuilder, QueueChoice};
pub use host::{Host, Progress};
pub use readback::Pending;
pub use readback::ring::{Readback, ReadbackRing, Slot};
pub use readback::timestamp::Timestamp;
pub use record::Recorder;
pub use record::commands::Planned;
pub use resource::buffer::{Buffer, BufferOptions};
pub use resource::image::Image;
pub use resource::image_desc::{HostImage, ImageDesc, ImageKind};
pub use resource::sampler::{Sampler, SamplerDesc};

pub(crate) use pipeline::{BindingDesc, BindingKind, Pipeline, PipelineDesc};
pub(crate) use record::dispatch::{Dispatch, Grid, Resource, ResourceRef};
pub(crate) use record::repeat::RepeatKey;

use crate::parallel::lock;
