//! Working on a renderer's own device.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::device::Device;
use super::frame::{Semaphore, Source};
use super::{Allocator, Capabilities, Features, FrameStatus, Gpu, GpuError, Recorder, lock};
use crate::Result;

/// How the library learns that a frame is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The host signals this timeline semaphore with each frame's number.
    Timeline(vk::Semaphore),
    /// The host calls [`Gpu::frame_finished`] when a frame's fence has signalled.
    Fences,
}

/// A renderer's device, and what the renderer enabled on it.
#[derive(Clone)]
pub struct Host {
    pub(super) get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub(super) instance: vk::Instance,
    pub(super) physical_device: vk::PhysicalDevice,
    pub(super) device: vk::Device,
    pub(super) queue_family: u32,
    /// The `apiVersion` that the instance was created with. The default is 1.1.
    pub api_version: u32,
    /// The features that the host enabled. The default is none.
    pub features: Features,
    /// How frames are followed. The default is [`Progress::Fences`].
    pub progress: Progress,
    /// Whether the instance has `VK_EXT_debug_utils`, for names and labels.
    pub debug_utils: bool,
    /// The host's allocator. Without one, the library runs a gpu-allocator of its own.
    pub allocator: Option<Arc<dyn Allocator>>,
    /// The host's pipeline cache, or null. It must not be externally synchronized.
    pub pipeline_cache: vk::PipelineCache,
    /// Lowers the device's capabilities to these.
    pub ceiling: Option<Capabilities>,
}

impl Host {
    /// Describes a device whose commands go to queues of `queue_family`.
    pub fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
    ) -> Self {
        let (instance, device) = (instance.handle().as_raw(), device.handle().as_raw());
        Self::from_raw(
            entry.static_fn().get_instance_proc_addr,
            instance,
            physical_device.as_raw(),
            device,
            queue_family,
        )
    }

    /// Like [`new`](Self::new), for a host on another version of ash or on other bindings.
    pub fn from_raw(
        get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
        instance: u64,
        physical_device: u64,
        device: u64,
        queue_family: u32,
    ) -> Self {
        Self {
            get_instance_proc_addr,
            instance: Handle::from_raw(instance),
            physical_device: Handle::from_raw(physical_device),
            device: Handle::from_raw(device),
            queue_family,
            api_version: vk::API_VERSION_1_1,
            features: Features::NONE,
            progress: Progress::Fences,
            debug_utils: false,
            allocator: None,
            pipeline_cache: vk::PipelineCache::null(),
            ceiling: None,
        }
    }
}

impl Gpu {
    /// Borrows a renderer's device. The library only records on it: it never submits or waits.
    ///
    /// # Safety
    /// What `host` says is true, and its handles stay alive until [`shutdown`](Self::shutdown).
    pub unsafe fn adopt(host: Host) -> Result<Self> {
        // SAFETY: the caller's promise.
        let device = unsafe { Device::new(&host, None, 1)? };
        let source = match host.progress {
            Progress::Timeline(semaphore) => {
                Source::Semaphore(Semaphore::borrow(&device, semaphore)?)
            }
            Progress::Fences => Source::Reported,
        };
        Ok(Self::new(device, source))
    }

    /// Opens a recorder on the host's command buffer, as part of frame number `frame`.
    ///
    /// A frame may have any number of recorders, on any threads. Commands reach the command buffer
    /// at [`Recorder::finish`], and replace its compute pipeline, descriptor sets and push constants.
    ///
    /// # Safety
    /// - This `Gpu` was adopted, and `command_buffer` is of its queue family. Whenever the recorder
    ///   finishes or flushes, the buffer is recording, outside a render pass, and not in other use.
    /// - After `finish`, the buffer is submitted once, before `frame` is signalled or reported, or
    ///   else the frame is [abandoned](Self::abandon). If the recorder is dropped after a flush, the
    ///   buffer is not submitted.
    /// - Recorders that share a new buffer or image are submitted in the order in which they finished.
    pub unsafe fn record_into(
        &self,
        command_buffer: vk::CommandBuffer,
        frame: u64,
    ) -> Result<Recorder> {
        self.retire_frames()?;
        let finished = self.0.timeline.last_seen();
        if frame <= finished {
            return Err(GpuError::StaleFrame { frame, finished }.into());
        }
        Recorder::new(self, frame, self.0.take_workspace(), command_buffer)
    }

    /// Says that every frame up to `frame` is done, for a host with [`Progress::Fences`].
    ///
    /// # Safety
    /// The GPU has finished those frames, apart from any that were abandoned.
    pub unsafe fn frame_finished(&self, frame: u64) -> Result<()> {
        self.0.timeline.advance(frame);
        self.retire_frames()
    }

    /// Says that the finished recorders of `frame` will not be submitted. Their readbacks fail, what
    /// they held is let go, and new buffers and images are initialised by their next use instead.
    ///
    /// The number may be used again. Abandon the newest frame first: one that initialises an object
    /// for a later frame is refused.
    ///
    /// # Safety
    /// This `Gpu` was adopted, and none of the frame's command buffers was or will be submitted.
    pub unsafe fn abandon(&self, frame: u64) -> Result<()> {
        let mut in_flight = lock(&self.0.in_flight);
        for doomed in in_flight
            .iter()
            .filter(|flight| flight.frame.number() == frame)
        {
            for other in in_flight
                .iter()
                .filter(|flight| flight.frame.number() != frame)
            {
                if let Some(name) = doomed
                    .workspace
                    .first_uses
                    .shared_with(&other.workspace.first_uses)
                {
                    let (dependent, name) = (other.frame.number(), name.into());
                    return Err(GpuError::FrameIsReliedOn {
                        frame,
                        dependent,
                        name,
                    }
                    .into());
                }
            }
        }
        for doomed in in_flight.extract_if(.., |flight| flight.frame.number() == frame) {
            doomed.frame.abandon();
            self.0.recycle(doomed.workspace, FrameStatus::Abandoned);
        }
        Ok(())
    }

    /// Says that one of the host's own calls returned `VK_ERROR_DEVICE_LOST`. From then on, every
    /// call that needs the device gives [`GpuError::DeviceLost`].
    ///
    /// # Safety
    /// The device is lost, so no frame is still running.
    pub unsafe fn device_lost(&self) {
        self.device().mark_lost();
    }

    /// Destroys every Vulkan object and frees all memory of the library's, including those of
    /// handles that are still alive. Such handles then give [`GpuError::ShutDown`], and may be
    /// dropped after the host has destroyed its device.
    ///
    /// # Safety
    /// No frame is running or will be submitted, and no other thread is in a call to the library.
    pub unsafe fn shutdown(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.device().shut_down() };
        self.0.clear();
    }
}
