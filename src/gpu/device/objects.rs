//! Ownership of Vulkan objects. Each is destroyed when its owner drops or at shutdown, whichever
//! comes first.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};

use super::{Device, Usage};
use crate::Result;
use crate::gpu::loader::searching_list;
use crate::gpu::{Allocator, GpuError, Memory, MemoryRequest, MemoryUse, lock};

enum Object {
    Handle(vk::ObjectType, u64),
    Memory(Memory, u64),
}

/// Every live object of a device, oldest first.
pub(super) struct Registry {
    objects: BTreeMap<u64, Object>,
    allocator: Option<Arc<dyn Allocator>>,
    bytes: u64,
    created: u64,
}

impl Registry {
    pub(super) fn new(allocator: Arc<dyn Allocator>) -> Self {
        Self {
            objects: BTreeMap::new(),
            allocator: Some(allocator),
            bytes: 0,
            created: 0,
        }
    }

    pub(super) fn usage(&self) -> Usage {
        Usage {
            objects: self.objects.len(),
            bytes: self.bytes,
            created: self.created,
        }
    }

    /// # Safety
    /// The GPU has finished with every object.
    pub(super) unsafe fn destroy_all(&mut self, device: &ash::Device) {
        while let Some((_, object)) = self.objects.pop_last() {
            // SAFETY: the caller's promise.
            unsafe { self.destroy(device, object) };
        }
        self.allocator = None;
    }

    /// # Safety
    /// The GPU has finished with `object`.
    unsafe fn destroy(&mut self, device: &ash::Device, object: Object) {
        match object {
            Object::Memory(memory, bytes) => {
                self.bytes -= bytes;
                if let Some(allocator) = &self.allocator {
                    allocator.free(memory);
                }
            }
            // SAFETY: the handle is of this device and of the type recorded with it.
            Object::Handle(kind, raw) => unsafe {
                use vk::ObjectType as Kind;
                match kind {
                    Kind::BUFFER => device.destroy_buffer(Handle::from_raw(raw), None),
                    Kind::IMAGE => device.destroy_image(Handle::from_raw(raw), None),
                    Kind::IMAGE_VIEW => device.destroy_image_view(Handle::from_raw(raw), None),
                    Kind::SAMPLER => device.destroy_sampler(Handle::from_raw(raw), None),
                    Kind::SHADER_MODULE => {
                        device.destroy_shader_module(Handle::from_raw(raw), None)
                    }
                    Kind::PIPELINE => device.destroy_pipeline(Handle::from_raw(raw), None),
                    Kind::PIPELINE_LAYOUT => {
                        device.destroy_pipeline_layout(Handle::from_raw(raw), None)
                    }
                    Kind::DESCRIPTOR_SET_LAYOUT => {
                        device.destroy_descriptor_set_layout(Handle::from_raw(raw), None)
                    }
                    Kind::DESCRIPTOR_POOL => {
                        device.destroy_descriptor_pool(Handle::from_raw(raw), None)
                    }
                    Kind::DESCRIPTOR_UPDATE_TEMPLATE => {
                        device.destroy_descriptor_update_template(Handle::from_raw(raw), None)
                    }
                    Kind::COMMAND_POOL => device.destroy_command_pool(Handle::from_raw(raw), None),
                    Kind::QUERY_POOL => device.destroy_query_pool(Handle::from_raw(raw), None),
                    Kind::SEMAPHORE => device.destroy_semaphore(Handle::from_raw(raw), None),
                    Kind::FENCE => device.destroy_fence(Handle::from_raw(raw), None),
                    other => log::error!("a Vulkan object of type {other:?} cannot be destroyed"),
                }
            },
        }
    }
}

/// Owns a Vulkan object. A frame that uses the object holds its owner until the frame is done.
pub(in crate::gpu) struct Owned<H> {
    pub raw: H,
    /// Unlike a handle, never given to another object.
    pub id: u64,
    device: Arc<Device>,
}

impl<H> Drop for Owned<H> {
    fn drop(&mut self) {
        let mut registry = lock(&self.device.registry);
        if let Some(object) = registry.objects.remove(&self.id) {
            // SAFETY: no frame holds this owner any more.
            unsafe { registry.destroy(&self.device.raw, object) };
        }
    }
}

/// Where a resource's memory lies.
pub(in crate::gpu) struct Placement {
    pub block: vk::DeviceMemory,
    pub offset: u64,
    pub mapped: Option<NonNull<u8>>,
    pub coherent: bool,
}

// SAFETY: a Vulkan mapping may be used from any thread.
unsafe impl Send for Placement {}
// SAFETY: as above; whoever uses the pointer answers for races.
unsafe impl Sync for Placement {}

impl Device {
    /// Makes an object with `create`, and takes charge of it.
    pub(in crate::gpu) fn create<H: Handle + Copy>(
        self: &Arc<Self>,
        call: &'static str,
        name: &str,
        create: impl FnOnce(&ash::Device) -> VkResult<H>,
    ) -> Result<Owned<H>> {
        self.check_alive()?;
        let raw = self.check(call, create(&self.raw))?;
        let owned = self.register(raw, Object::Handle(H::TYPE, raw.as_raw()));
        if let (Some(debug), Ok(name)) = (&self.debug_utils, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default()
                .object_handle(raw)
                .object_name(&name);
            // SAFETY: the object is alive, and no other thread knows it yet.
            let named = searching_list(|| unsafe { debug.set_debug_utils_object_name(&info) });
            self.check("vkSetDebugUtilsObjectNameEXT", named)?;
        }
        Ok(owned)
    }

    pub(in crate::gpu) fn allocate(
        self: &Arc<Self>,
        mut request: MemoryRequest<'_>,
    ) -> Result<Owned<Placement>> {
        if request.usage != MemoryUse::Device {
            // Flushes and invalidations work in whole atoms, which must not reach a neighbour.
            let requirements = &mut request.requirements;
            requirements.alignment = requirements.alignment.max(self.non_coherent_atom);
            requirements.size = requirements.size.next_multiple_of(self.non_coherent_atom);
        }
        let bytes = request.requirements.size;
        let allocator = lock(&self.registry)
            .allocator
            .clone()
            .ok_or(GpuError::ShutDown)?;
        let memory = allocator
            .allocate(&request)
            .map_err(|cause| GpuError::Allocation {
                name: request.name.into(),
                bytes,
                cause,
            })?;
        let Memory {
            block,
            offset,
            mapped,
            coherent,
            ..
        } = memory;
        Ok(self.register(
            Placement {
                block,
                offset,
                mapped,
                coherent,
            },
            Object::Memory(memory, bytes),
        ))
    }

    fn register<H>(self: &Arc<Self>, raw: H, object: Object) -> Owned<H> {
        let id = self.unique_id();
        let mut registry = lock(&self.registry);
        if let Object::Memory(_, bytes) = object {
            registry.bytes += bytes;
        }
        registry.created += 1;
        registry.objects.insert(id, object);
        Owned {
            raw,
            id,
            device: Arc::clone(self),
        }
    }
}
