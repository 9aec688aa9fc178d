//! Where device memory comes from: gpu-allocator, or any allocator of the host's.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Mutex;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use crate::gpu::{GpuError, lock};

/// Why an [`Allocator`] failed.
pub type AllocatorError = Box<dyn std::error::Error + Send + Sync>;

/// A source of device memory. It is implemented for `Mutex<gpu_allocator::vulkan::Allocator>`.
///
/// # Safety
/// Memory that is returned belongs to the adopted device, meets the request, and serves nothing
/// else until it is freed. With [`Features::buffer_device_address`](crate::gpu::Features) on, it is
/// allocated with `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
pub unsafe trait Allocator: Send + Sync {
    /// Finds memory for one buffer or image.
    fn allocate(&self, request: &MemoryRequest<'_>) -> Result<Memory, AllocatorError>;

    /// Takes back memory that the GPU has finished with.
    fn free(&self, memory: Memory);
}

/// Who reads and writes a piece of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemoryUse {
    /// Only the GPU.
    Device,
    /// The CPU writes and the GPU reads. It must be mapped.
    Upload,
    /// The GPU writes and the CPU reads. It must be mapped.
    Readback,
}

/// What an [`Allocator`] is asked for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct MemoryRequest<'a> {
    /// The resource's debug name.
    pub name: &'a str,
    /// Size, alignment and memory types. Mapped memory comes in whole non-coherent atoms.
    pub requirements: vk::MemoryRequirements,
    /// Who reads and writes it.
    pub usage: MemoryUse,
    /// True for a buffer, false for an image of optimal tiling.
    pub linear: bool,
}

/// What an [`Allocator`] answers.
#[derive(Debug)]
pub struct Memory {
    /// The block that holds the piece.
    pub block: vk::DeviceMemory,
    /// Where the piece starts in the block.
    pub offset: u64,
    /// Where the piece starts for the CPU, if it is mapped.
    pub mapped: Option<NonNull<u8>>,
    /// Whether it is host-coherent. If not, the library flushes and invalidates it.
    pub coherent: bool,
    /// Whatever the allocator needs in order to free it.
    pub token: Box<dyn Any + Send>,
}

// SAFETY: a Vulkan mapping may be used from any thread.
unsafe impl Send for Memory {}

// SAFETY: gpu-allocator hands out disjoint pieces that meet the requirements.
unsafe impl Allocator for Mutex<gpu_allocator::vulkan::Allocator> {
    fn allocate(&self, request: &MemoryRequest<'_>) -> Result<Memory, AllocatorError> {
        let allocation = lock(self).allocate(&AllocationCreateDesc {
            name: request.name,
            requirements: request.requirements,
            location: match request.usage {
                MemoryUse::Device => MemoryLocation::GpuOnly,
                MemoryUse::Upload => MemoryLocation::CpuToGpu,
                MemoryUse::Readback => MemoryLocation::GpuToCpu,
            },
            linear: request.linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        Ok(Memory {
            // SAFETY: the block is only bound at the offset given, and never freed or mapped here.
            block: unsafe { allocation.memory() },
            offset: allocation.offset(),
            mapped: allocation.mapped_ptr().map(NonNull::cast),
            coherent: allocation
                .memory_properties()
                .contains(vk::MemoryPropertyFlags::HOST_COHERENT),
            token: Box::new(allocation),
        })
    }

    fn free(&self, memory: Memory) {
        if let Ok(allocation) = memory.token.downcast::<Allocation>()
            && let Err(error) = lock(self).free(*allocation)
        {
            log::error!("gpu-allocator could not free memory: {error}");
        }
    }
}

/// A gpu-allocator whose blocks start small, since a guest should not take 256 MiB to begin with.
pub(super) fn own_allocator(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
    device: &ash::Device,
    buffer_device_address: bool,
) -> crate::Result<impl Allocator + use<>> {
    const MIB: u64 = 1 << 20;
    let allocator = gpu_allocator::vulkan::Allocator::new(&AllocatorCreateDesc {
        instance: instance.clone(),
        device: device.clone(),
        physical_device,
        debug_settings: Default::default(),
        buffer_device_address,
        allocation_sizes: AllocationSizes::new(4 * MIB, 4 * MIB)
            .with_max_device_memblock_size(64 * MIB)
            .with_max_host_memblock_size(32 * MIB),
    });
    allocator
        .map(Mutex::new)
        .map_err(|error| GpuError::invalid("allocator", error.to_string()))
}
