//! The handle that everything is made from, and the frames that it has in flight.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use ash::vk;

use super::device::Device;
use super::frame::{Source, Timeline};
use super::record::workspace::Workspace;
use super::resource::staging::StagingPool;
use super::{Capabilities, Frame, FrameStatus, Usage, lock};
use crate::Result;

/// A Vulkan device as the library sees it. Clones share it, across threads too.
///
/// Get one from [`Headless`](super::Headless) or [`Gpu::adopt`].
#[derive(Clone)]
pub struct Gpu(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub device: Arc<Device>,
    pub timeline: Arc<Timeline>,
    pub staging: Arc<StagingPool>,
    pub in_flight: Mutex<Vec<InFlight>>,
    idle: Mutex<Vec<Workspace>>,
    cache: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// A frame that the GPU may be running, with all that it uses.
pub(super) struct InFlight {
    pub frame: Frame,
    pub workspace: Workspace,
}

impl Gpu {
    pub(super) fn new(device: Arc<Device>, source: Source) -> Self {
        Self(Arc::new(Shared {
            timeline: Timeline::new(&device, source),
            staging: StagingPool::new(&device),
            in_flight: Mutex::default(),
            idle: Mutex::default(),
            cache: Mutex::default(),
            device,
        }))
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.device().name
    }

    /// What the device can do, as enabled and lowered.
    pub fn capabilities(&self) -> &Capabilities {
        &self.device().capabilities
    }

    /// What the library holds on the device.
    pub fn usage(&self) -> Usage {
        self.device().usage()
    }

    /// The Vulkan device.
    pub fn raw_device(&self) -> &ash::Device {
        &self.device().raw
    }

    /// The Vulkan instance.
    pub fn raw_instance(&self) -> &ash::Instance {
        &self.device().instance
    }

    /// The physical device.
    pub fn raw_physical_device(&self) -> vk::PhysicalDevice {
        self.device().physical
    }

    /// The queue family that commands are recorded for.
    pub fn queue_family(&self) -> u32 {
        self.device().queue_family
    }

    /// Frees what finished frames were holding. Opening a recorder does this too.
    pub fn retire_frames(&self) -> Result<()> {
        self.0.retire()
    }

    /// This device's one value of type `T`. It must not hold a `Gpu`, or neither would be freed.
    pub(crate) fn cached<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut cache = lock(&self.0.cache);
        let value = cache
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()));
        Arc::clone(value).downcast().unwrap_or_default()
    }

    /// How many threads a call may spread over.
    pub(crate) fn threads(&self) -> usize {
        self.device().threads
    }

    pub(super) fn device(&self) -> &Arc<Device> {
        &self.0.device
    }
}

impl Shared {
    pub fn take_workspace(&self) -> Workspace {
        lock(&self.idle).pop().unwrap_or_default()
    }

    /// Lets go of what a frame held, and keeps its storage for a later one.
    pub fn recycle(&self, mut workspace: Workspace, outcome: FrameStatus) {
        workspace.release(outcome);
        if self.device.check_alive().is_ok() {
            lock(&self.idle).push(workspace);
        }
    }

    pub fn retire(&self) -> Result<()> {
        let finished = self.timeline.poll()?;
        let mut in_flight = lock(&self.in_flight);
        for done in in_flight.extract_if(.., |flight| {
            flight.frame.status_at(finished) == FrameStatus::Done
        }) {
            self.recycle(done.workspace, FrameStatus::Done);
            self.staging.age();
        }
        Ok(())
    }

    /// Drops every frame and every cached object, once the device is idle or lost.
    pub fn clear(&self) {
        lock(&self.in_flight).clear();
        lock(&self.idle).clear();
        lock(&self.cache).clear();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if lock(&self.in_flight).is_empty()
            || self.retire().is_err() && self.device.check_alive().is_err()
        {
            return;
        }
        let running = std::mem::take(&mut *lock(&self.in_flight));
        if !running.is_empty() {
            // Nothing is left that could free them later, and freeing them now would crash the GPU.
            log::error!(
                "the last Gpu was dropped with {} frames in flight, whose objects are leaked; call `shutdown`",
                running.len()
            );
            std::mem::forget(running);
        }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Gpu").field(&self.name()).finish()
    }
}
