//! The renderer's own instance, device and allocator, which it lends to fanout.

use std::ffi::c_char;
use std::sync::{Arc, Mutex};

use ash::{khr, vk};
use fanout::gpu::{Capabilities, FeatureRequest, Gpu, Host};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use crate::Outcome;
use crate::cleanup::Cleanup;

const API_VERSION: u32 = vk::API_VERSION_1_1;

/// Anything that can be presented to.
pub trait Window: HasDisplayHandle + HasWindowHandle {}

impl<T: HasDisplayHandle + HasWindowHandle> Window for T {}

pub struct Context {
    pub gpu: Gpu,
    pub allocator: Arc<Mutex<Allocator>>,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub physical: vk::PhysicalDevice,
    pub instance: ash::Instance,
    pub surfaces: khr::surface::Instance,
    /// Null without a window.
    pub surface: vk::SurfaceKHR,
    _cleanup: Cleanup,
    _entry: ash::Entry,
}

impl Context {
    /// `window` must outlive the context.
    pub fn new(window: Option<&dyn Window>) -> Outcome<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and is kept until all else is destroyed.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| format!("no Vulkan loader was found: {error}"))?;
        let mut cleanup = Cleanup::default();
        let instance = create_instance(&entry, window)?;
        // SAFETY: here and below, `cleanup` destroys each object after those that were made from it.
        cleanup.defer(instance.clone(), |instance| unsafe {
            instance.destroy_instance(None)
        });

        let surfaces = khr::surface::Instance::new(&entry, &instance);
        let mut surface = vk::SurfaceKHR::null();
        if let Some(window) = window {
            let (display, window) = (
                window.display_handle()?.as_raw(),
                window.window_handle()?.as_raw(),
            );
            // SAFETY: the window outlives the surface.
            surface =
                unsafe { ash_window::create_surface(&entry, &instance, display, window, None)? };
            // SAFETY: see above.
            cleanup.defer(surfaces.clone(), move |surfaces| unsafe {
                surfaces.destroy_surface(surface, None)
            });
        }
        let presents = |physical, family| {
            // SAFETY: the surface, if there is one, is alive.
            let ask = || unsafe {
                surfaces.get_physical_device_surface_support(physical, family, surface)
            };
            window.is_none() || ask() == Ok(true)
        };
        let (physical, family) = choose_device(&instance, presents)?;

        // SAFETY: the instance listed this device.
        let supported = unsafe { Capabilities::supported(&instance, physical, API_VERSION)? };
        supported.require(&Capabilities::FLOOR)?;
        let device = create_device(&instance, physical, family, &supported, window.is_some())?;
        // SAFETY: see above.
        cleanup.defer(device.clone(), |device| unsafe {
            device.destroy_device(None)
        });

        let allocator = Arc::new(Mutex::new(Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: supported.features.buffer_device_address,
            allocation_sizes: Default::default(),
        })?));

        let mut host = Host::new(&entry, &instance, physical, &device, family);
        host.api_version = API_VERSION;
        host.features = supported.features;
        host.ceiling = examples::is_on("FANOUT_FLOOR").then_some(Capabilities::FLOOR);
        host.allocator = Some(allocator.clone());
        // SAFETY: the host describes the device just made, which lives until after `shutdown`.
        let (gpu, queue) = unsafe { (Gpu::adopt(host)?, device.get_device_queue(family, 0)) };
        Ok(Self {
            gpu,
            allocator,
            device,
            queue,
            physical,
            instance,
            surfaces,
            surface,
            _cleanup: cleanup,
            _entry: entry,
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the renderer that owns this context has waited for the device.
        unsafe { self.gpu.shutdown() };
    }
}

fn create_instance(entry: &ash::Entry, window: Option<&dyn Window>) -> Outcome<ash::Instance> {
    let extensions: &[*const c_char] = match window {
        Some(window) => {
            ash_window::enumerate_required_extensions(window.display_handle()?.as_raw())?
        }
        None => &[],
    };
    let application = vk::ApplicationInfo::default()
        .application_name(c"renderer")
        .api_version(API_VERSION);
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(extensions);
    // SAFETY: everything that the info points to outlives the call.
    Ok(unsafe { entry.create_instance(&info, None) }
        .map_err(|error| format!("no Vulkan driver could be started: {error}"))?)
}

/// The best device, and its queue family, that can draw, compute and present.
fn choose_device(
    instance: &ash::Instance,
    presents: impl Fn(vk::PhysicalDevice, u32) -> bool,
) -> Outcome<(vk::PhysicalDevice, u32)> {
    use vk::PhysicalDeviceType as Kind;
    // SAFETY: the instance is alive, and lists the devices that are asked about.
    unsafe {
        let usable = instance
            .enumerate_physical_devices()?
            .into_iter()
            .filter_map(|physical| {
                let mut families =
                    (0..).zip(instance.get_physical_device_queue_family_properties(physical));
                let (family, _) = families.find(|(index, family)| {
                    family
                        .queue_flags
                        .contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
                        && presents(physical, *index)
                })?;
                Some((physical, family))
            });
        let best = usable.min_by_key(|&(physical, _)| {
            match instance
                .get_physical_device_properties(physical)
                .device_type
            {
                Kind::DISCRETE_GPU => 0,
                Kind::CPU => 2,
                _ => 1,
            }
        });
        Ok(best.ok_or("no Vulkan device can draw here")?)
    }
}

/// Creates the device with the renderer's needs and fanout's wishes.
fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
    supported: &Capabilities,
    presents: bool,
) -> Outcome<ash::Device> {
    let mut request = FeatureRequest::new(&supported.features, supported.api_version);
    let extensions = request
        .extensions()
        .into_iter()
        .chain(presents.then_some(khr::swapchain::NAME));
    let extensions: Vec<_> = extensions.map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(family)
        .queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions);
    // SAFETY: the device supports all that is asked for.
    Ok(unsafe { instance.create_device(physical, &request.add_to(info), None)? })
}
