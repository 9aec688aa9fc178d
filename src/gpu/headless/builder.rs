//! Choosing and creating a headless device.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ash::vk;

use super::instance::{Instance, Listener};
use super::{Headless, Queue};
use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::probe::device_name;
use crate::gpu::error::vulkan_error;
use crate::gpu::frame::{Semaphore, Source};
use crate::gpu::loader::{self, changing_list};
use crate::gpu::{Capabilities, FeatureRequest, Gpu, GpuError, Host};
use crate::parallel;

const DEVICE_VARIABLE: &str = "FANOUT_DEVICE";
const NEWEST_VERSION: u32 = vk::API_VERSION_1_3;

/// A device that [`Headless`] could open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its place in the list, best first.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// Discrete, integrated, virtual or CPU.
    pub kind: vk::PhysicalDeviceType,
}

/// The queue family that a headless device works on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum QueueChoice {
    /// A family without graphics if there is one, as it can be faster; otherwise any with compute.
    #[default]
    Compute,
    /// A family with graphics too, as most renderers use.
    Graphics,
}

type Lowering = Box<dyn Fn(&mut Capabilities)>;

/// The choices for a [`Headless`] device.
#[must_use]
pub struct HeadlessBuilder {
    device: Option<String>,
    queue: QueueChoice,
    lowerings: Vec<Lowering>,
    listener: Option<Listener>,
    debug_labels: bool,
    timeout: Duration,
    threads: Option<usize>,
    entry: Option<ash::Entry>,
}

impl Default for HeadlessBuilder {
    fn default() -> Self {
        Self {
            device: None,
            queue: QueueChoice::default(),
            lowerings: Vec::new(),
            listener: None,
            debug_labels: false,
            timeout: Duration::from_secs(600),
            threads: None,
            entry: None,
        }
    }
}

impl HeadlessBuilder {
    /// Picks a device by its index in [`Headless::devices`], or by part of its name in any case.
    pub fn device(self, index_or_name: impl Into<String>) -> Self {
        Self {
            device: Some(index_or_name.into()),
            ..self
        }
    }

    /// Picks the queue family.
    pub fn queue(self, queue: QueueChoice) -> Self {
        Self { queue, ..self }
    }

    /// Lowers the device's capabilities. Whatever `lower` tries to raise stays as it was.
    ///
    /// `.lower(|capabilities| *capabilities = Capabilities::FLOOR)` behaves as the weakest phone does.
    pub fn lower(mut self, lower: impl Fn(&mut Capabilities) + 'static) -> Self {
        self.lowerings.push(Box::new(lower));
        self
    }

    /// Turns on the Khronos validation layer with synchronization validation, and passes each of its
    /// warnings and errors to `listener`, which must not panic.
    pub fn validation(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
            ..self
        }
    }

    /// Names objects and labels passes, for a debugger or profiler. Validation does this too.
    pub fn debug_labels(self) -> Self {
        Self {
            debug_labels: true,
            ..self
        }
    }

    /// Sets how long a wait may take before it gives [`GpuError::Timeout`]. The default is ten minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how many threads, the caller's included, may share a long copy or the making of several
    /// pipelines. With 0 or 1, none is started. The default is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// Uses this Vulkan loader in place of the system's.
    pub fn entry(self, entry: ash::Entry) -> Self {
        Self {
            entry: Some(entry),
            ..self
        }
    }

    /// Opens the device.
    pub fn build(self) -> Result<Headless> {
        let mut instance = self.instance(NEWEST_VERSION)?;
        let (mut physical, mut info, mut capabilities) = self.choose(&instance)?;
        if capabilities.api_version < instance.api_version.min(vk::API_VERSION_1_2) {
            // Only an older instance makes drivers and layers hold us to the older version.
            instance = self.instance(capabilities.api_version)?;
            (physical, info, capabilities) = self.choose(&instance)?;
        }
        let queue_family = self.queue_family(&instance, physical, &info)?;
        let owner = OwnedDevice::new(instance, physical, queue_family, &capabilities)?;

        let mut host = Host::new(
            &owner.instance.entry,
            &owner.instance.raw,
            physical,
            &owner.raw,
            queue_family,
        );
        host.api_version = capabilities.api_version;
        host.features = capabilities.features;
        host.debug_utils = owner.instance.has_debug_utils;
        host.ceiling = Some(capabilities);
        let threads = self.threads.unwrap_or_else(parallel::cores);
        // SAFETY: the host describes the device just made, which has one queue of this family.
        let (queue, device) = unsafe {
            (
                owner.raw.get_device_queue(queue_family, 0),
                Device::new(&host, Some(Box::new(owner)), threads)?,
            )
        };
        let source = match capabilities.features.timeline_semaphore {
            true => Source::Semaphore(Semaphore::create(&device)?),
            false => Source::Fences(Mutex::default()),
        };
        Ok(Headless {
            gpu: Gpu::new(device, source),
            queue: Mutex::new(Queue {
                raw: queue,
                submissions: 0,
                last_frame: None,
            }),
            next_frame: AtomicU64::new(1),
            timeout: self.timeout,
        })
    }

    pub(super) fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(list(&self.instance(NEWEST_VERSION)?)?
            .into_iter()
            .map(|(_, info)| info)
            .collect())
    }

    fn instance(&self, newest_version: u32) -> Result<Instance> {
        let entry = match &self.entry {
            Some(entry) => entry.clone(),
            None => loader::entry()?,
        };
        Instance::new(
            entry,
            newest_version,
            self.debug_labels,
            self.listener.clone(),
        )
    }

    /// The first wanted device that reaches the floor.
    fn choose(
        &self,
        instance: &Instance,
    ) -> Result<(vk::PhysicalDevice, DeviceInfo, Capabilities)> {
        let mut devices = list(instance)?;
        let wanted = self
            .device
            .clone()
            .or_else(|| std::env::var(DEVICE_VARIABLE).ok())
            .filter(|wanted| !wanted.is_empty());
        let mut refusal = GpuError::NoDevice.into();
        if let Some(wanted) = wanted.filter(|_| !devices.is_empty()) {
            let available = devices
                .iter()
                .map(|(_, info)| format!("{}: {}", info.index, info.name))
                .collect();
            match wanted.parse::<usize>() {
                Ok(index) if index < devices.len() => devices = vec![devices.swap_remove(index)],
                // A longer number, such as 4090, is part of a name.
                Ok(..100) => devices.clear(),
                _ => devices
                    .retain(|(_, info)| info.name.to_lowercase().contains(&wanted.to_lowercase())),
            }
            refusal = GpuError::UnknownDevice { wanted, available }.into();
        }
        for (physical, info) in devices {
            // SAFETY: the instance listed this device.
            let supported =
                unsafe { Capabilities::supported(&instance.raw, physical, instance.api_version) };
            match supported
                .and_then(|supported| supported.require(&Capabilities::FLOOR).map(|()| supported))
            {
                Ok(supported) => return Ok((physical, info, self.lowered(supported))),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    fn lowered(&self, supported: Capabilities) -> Capabilities {
        self.lowerings
            .iter()
            .fold(supported, |capabilities, lower| {
                let mut ceiling = capabilities;
                lower(&mut ceiling);
                capabilities.lowered_to(&ceiling)
            })
    }

    fn queue_family(
        &self,
        instance: &Instance,
        physical: vk::PhysicalDevice,
        info: &DeviceInfo,
    ) -> Result<u32> {
        // SAFETY: the instance listed this device.
        let families = unsafe {
            instance
                .raw
                .get_physical_device_queue_family_properties(physical)
        };
        let find = |with_graphics: bool| {
            families.iter().position(|family| {
                family.queue_flags.contains(vk::QueueFlags::COMPUTE)
                    && family.queue_flags.contains(vk::QueueFlags::GRAPHICS) == with_graphics
            })
        };
        let (found, wanted) = match self.queue {
            QueueChoice::Compute => (find(false).or_else(|| find(true)), "compute queue"),
            QueueChoice::Graphics => (find(true), "queue for both graphics and compute"),
        };
        found.map(|index| index as u32).ok_or_else(|| {
            GpuError::NoQueue {
                device: info.name.clone(),
                wanted: wanted.into(),
            }
            .into()
        })
    }
}

fn list(instance: &Instance) -> Result<Vec<(vk::PhysicalDevice, DeviceInfo)>> {
    use vk::PhysicalDeviceType as Kind;
    // SAFETY: the instance is alive.
    let physicals = match changing_list(|| unsafe { instance.raw.enumerate_physical_devices() }) {
        // This is how the loader says that its drivers found no hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        listed => listed.map_err(|result| vulkan_error("vkEnumeratePhysicalDevices", result))?,
    };
    // SAFETY: the instance listed each device.
    let properties = |physical| unsafe { instance.raw.get_physical_device_properties(physical) };
    let mut devices: Vec<_> = physicals
        .into_iter()
        .map(|physical| (physical, properties(physical)))
        .collect();
    let preference = [
        Kind::DISCRETE_GPU,
        Kind::INTEGRATED_GPU,
        Kind::VIRTUAL_GPU,
        Kind::OTHER,
        Kind::CPU,
    ];
    devices.sort_by_key(|(_, properties)| {
        preference
            .iter()
            .position(|&kind| kind == properties.device_type)
    });
    let numbered = devices.into_iter().enumerate();
    Ok(numbered
        .map(|(index, (physical, properties))| {
            (
                physical,
                DeviceInfo {
                    index,
                    name: device_name(&properties),
                    kind: properties.device_type,
                },
            )
        })
        .collect())
}

struct OwnedDevice {
    raw: ash::Device,
    instance: Instance,
}

impl OwnedDevice {
    fn new(
        instance: Instance,
        physical: vk::PhysicalDevice,
        queue_family: u32,
        capabilities: &Capabilities,
    ) -> Result<Self> {
        let mut request = FeatureRequest::new(&capabilities.features, capabilities.api_version);
        // SAFETY: the instance listed this device.
        let supported = unsafe { instance.raw.get_physical_device_features(physical) };
        // Users' shaders may count on these, which phones at the floor have too.
        request.core = vk::PhysicalDeviceFeatures {
            shader_int16: supported.shader_int16,
            shader_storage_image_extended_formats: supported.shader_storage_image_extended_formats,
            shader_uniform_buffer_array_dynamic_indexing: supported
                .shader_uniform_buffer_array_dynamic_indexing,
            shader_sampled_image_array_dynamic_indexing: supported
                .shader_sampled_image_array_dynamic_indexing,
            shader_storage_buffer_array_dynamic_indexing: supported
                .shader_storage_buffer_array_dynamic_indexing,
            shader_storage_image_array_dynamic_indexing: supported
                .shader_storage_image_array_dynamic_indexing,
            ..request.core
        };
        let extensions: Vec<_> = request
            .extensions()
            .into_iter()
            .map(std::ffi::CStr::as_ptr)
            .collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let info = request.add_to(
            vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions),
        );
        // SAFETY: the device supports every feature and extension asked for.
        let raw = changing_list(|| unsafe { instance.raw.create_device(physical, &info, None) })
            .map_err(|result| vulkan_error("vkCreateDevice", result))?;
        Ok(Self { raw, instance })
    }
}

impl Drop for OwnedDevice {
    fn drop(&mut self) {
        // SAFETY: every object of the device holds this owner, so none is left.
        changing_list(|| unsafe { self.raw.destroy_device(None) });
    }
}
