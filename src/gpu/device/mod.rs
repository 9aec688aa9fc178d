//! The logical device: its functions, its facts and the objects made on it.

pub(super) mod capabilities;
pub(super) mod features;
pub(super) mod memory;
pub(super) mod objects;
pub(super) mod probe;

use std::any::Any;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ash::prelude::VkResult;
use ash::{ext, vk};

use super::error::{check_feature, vulkan_error};
use super::{Capabilities, GpuError, Host, Progress, lock};
use crate::Result;
use objects::Registry;

/// What the library holds on a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Vulkan objects and allocations that are alive.
    pub objects: usize,
    /// Bytes in those allocations.
    pub bytes: u64,
    /// Objects and allocations ever made. A steady frame leaves this as it is.
    pub created: u64,
}

/// How a queue's timestamps turn into time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Clock {
    pub nanoseconds_per_tick: f64,
    pub valid_bits: u32,
}

pub(super) struct Device {
    pub raw: ash::Device,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
    pub name: String,
    pub capabilities: Capabilities,
    /// The version before lowering, which decides the names of entry points.
    pub enabled_api_version: u32,
    pub pipeline_cache: vk::PipelineCache,
    pub debug_utils: Option<ext::debug_utils::Device>,
    pub clock: Clock,
    pub non_coherent_atom: u64,
    /// How many threads a call may spread over: one on a host's device, where we start none.
    pub threads: usize,
    registry: Mutex<Registry>,
    next_id: AtomicU64,
    lost: AtomicBool,
    shut_down: AtomicBool,
    /// Destroys a headless device. It comes last, to drop after the allocator.
    _owner: Option<Box<dyn Any + Send + Sync>>,
}

impl Device {
    /// # Safety
    /// What `host` says is true.
    pub unsafe fn new(
        host: &Host,
        owner: Option<Box<dyn Any + Send + Sync>>,
        threads: usize,
    ) -> Result<Arc<Self>> {
        let loader = ash::StaticFn {
            get_instance_proc_addr: host.get_instance_proc_addr,
        };
        // SAFETY: the handles are alive and belong together.
        let (instance, raw, mut capabilities, properties, families) = unsafe {
            let instance = ash::Instance::load(&loader, host.instance);
            let raw = ash::Device::load(instance.fp_v1_0(), host.device);
            let supported =
                Capabilities::supported(&instance, host.physical_device, host.api_version)?;
            let properties = instance.get_physical_device_properties(host.physical_device);
            let families =
                instance.get_physical_device_queue_family_properties(host.physical_device);
            (instance, raw, supported, properties, families)
        };
        let name = probe::device_name(&properties);
        let family = families
            .get(host.queue_family as usize)
            .filter(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or_else(|| GpuError::NoQueue {
                device: name.clone(),
                wanted: format!("compute queue family {}", host.queue_family),
            })?;

        let enabled_api_version = capabilities.api_version;
        capabilities.require(&Capabilities::FLOOR)?;
        capabilities.features = capabilities.features.and(&host.features);
        capabilities.timestamps &= family.timestamp_valid_bits > 0;
        if let Progress::Timeline(_) = host.progress {
            check_feature(
                "`Progress::Timeline`",
                "timeline_semaphore",
                capabilities.features.timeline_semaphore,
            )?;
        }
        if let Some(ceiling) = &host.ceiling {
            capabilities = capabilities.lowered_to(ceiling);
        }

        let debug_utils = host
            .debug_utils
            .then(|| ext::debug_utils::Device::new(&instance, &raw));
        let allocator = match &host.allocator {
            Some(allocator) => Arc::clone(allocator),
            None => {
                let addresses = capabilities.features.buffer_device_address;
                Arc::new(memory::own_allocator(
                    &instance,
                    host.physical_device,
                    &raw,
                    addresses,
                )?)
            }
        };
        let device = Self {
            raw,
            instance,
            physical: host.physical_device,
            queue_family: host.queue_family,
            name,
            capabilities,
            enabled_api_version,
            pipeline_cache: host.pipeline_cache,
            debug_utils,
            clock: Clock {
                nanoseconds_per_tick: properties.limits.timestamp_period.into(),
                valid_bits: family.timestamp_valid_bits,
            },
            non_coherent_atom: properties.limits.non_coherent_atom_size,
            threads,
            registry: Mutex::new(Registry::new(allocator)),
            next_id: AtomicU64::new(1),
            lost: AtomicBool::new(false),
            shut_down: AtomicBool::new(false),
            _owner: owner,
        };
        if host.debug_utils {
            device.check_function("VK_EXT_debug_utils", c"vkCmdBeginDebugUtilsLabelEXT")?;
        }
        Ok(Arc::new(device))
    }

    /// Refuses an extension that the host claimed but did not enable, on which ash would panic.
    pub fn check_function(&self, extension: &'static str, name: &CStr) -> Result<()> {
        // SAFETY: the device is alive.
        let found = unsafe {
            self.instance
                .get_device_proc_addr(self.raw.handle(), name.as_ptr())
        };
        check_feature("the `Host` as described", extension, found.is_some())
    }

    /// A number above zero that this device gives out once.
    pub fn unique_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Turns a Vulkan result into ours, and remembers a lost device.
    pub fn check<T>(&self, call: &'static str, result: VkResult<T>) -> Result<T> {
        result.map_err(|result| {
            if result == vk::Result::ERROR_DEVICE_LOST {
                self.mark_lost();
            }
            vulkan_error(call, result)
        })
    }

    pub fn check_alive(&self) -> Result<()> {
        if self.shut_down.load(Ordering::Acquire) {
            Err(GpuError::ShutDown.into())
        } else if self.lost.load(Ordering::Acquire) {
            Err(GpuError::DeviceLost.into())
        } else {
            Ok(())
        }
    }

    pub fn mark_lost(&self) {
        self.lost.store(true, Ordering::Release);
    }

    pub fn usage(&self) -> Usage {
        lock(&self.registry).usage()
    }

    /// # Safety
    /// The GPU has finished with every object, and no other thread is using one.
    pub unsafe fn shut_down(&self) {
        self.shut_down.store(true, Ordering::Release);
        // SAFETY: the caller's promise.
        unsafe { lock(&self.registry).destroy_all(&self.raw) };
    }
}
