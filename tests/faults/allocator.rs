//! An allocator such as a host might write, with faults to order.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use fanout::Gpu;
use fanout::gpu::{Allocator, AllocatorError, Memory, MemoryRequest, MemoryUse, ash, vk};

use crate::driver;
use crate::support::host::TestHost;

/// What the CPU gets to see of a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Mapping {
    Coherent,
    /// A copy that stands for a CPU cache: only flushes and invalidations reach the block.
    Cached,
    Missing,
}

/// Gives each request a block of its own.
pub struct TestAllocator {
    device: ash::Device,
    types: Vec<vk::MemoryType>,
    flags: vk::MemoryAllocateFlags,
    mapping: Mapping,
    blocks: Mutex<Vec<Block>>,
    /// Counts down with each request. The one that finds it at 1 fails.
    pub countdown: AtomicUsize,
}

struct Block {
    memory: vk::DeviceMemory,
    mapped_at: usize,
    cache: Vec<u8>,
}

impl TestAllocator {
    /// A host that lends its device with this allocator, through the intercepting loader.
    pub fn host(mapping: Mapping) -> (TestHost, Arc<Self>) {
        let mut allocator = None;
        let host = TestHost::with(driver::entry(), |host, owner| {
            host.allocator = Some(allocator.insert(Self::new(owner, mapping)).clone())
        });
        (host, allocator.expect("it was made"))
    }

    fn new(owner: &Gpu, mapping: Mapping) -> Arc<Self> {
        // SAFETY: the device is alive.
        let properties = unsafe {
            owner
                .raw_instance()
                .get_physical_device_memory_properties(owner.raw_physical_device())
        };
        let has_addresses = owner.capabilities().features.buffer_device_address;
        Arc::new(Self {
            device: owner.raw_device().clone(),
            types: properties.memory_types_as_slice().to_vec(),
            flags: if has_addresses {
                vk::MemoryAllocateFlags::DEVICE_ADDRESS
            } else {
                Default::default()
            },
            mapping,
            blocks: Mutex::default(),
            countdown: AtomicUsize::new(0),
        })
    }

    pub fn live_blocks(&self) -> usize {
        self.blocks.lock().expect("no panic").len()
    }

    /// Moves a range from the cache to the block for a flush, and back for an invalidation.
    pub fn synchronize(&self, range: &vk::MappedMemoryRange<'_>, is_flush: bool) {
        let mut blocks = self.blocks.lock().expect("no panic");
        let block = blocks
            .iter_mut()
            .find(|block| block.memory == range.memory)
            .expect("a block of this allocator");
        let cached = &mut block.cache[range.offset as usize..][..range.size as usize];
        // SAFETY: the mapping is as long as the cache.
        let mapped = unsafe {
            std::slice::from_raw_parts_mut(
                (block.mapped_at + range.offset as usize) as *mut u8,
                cached.len(),
            )
        };
        if is_flush {
            mapped.copy_from_slice(cached)
        } else {
            cached.copy_from_slice(mapped)
        }
    }
}

// SAFETY: each piece is a whole block of a type that the request allows.
unsafe impl Allocator for TestAllocator {
    fn allocate(&self, request: &MemoryRequest<'_>) -> Result<Memory, AllocatorError> {
        use vk::MemoryPropertyFlags as Property;
        if self
            .countdown
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(1)
            })
            == Ok(1)
        {
            return Err("the test's allocator is out of memory".into());
        }
        let is_mapped = request.usage != MemoryUse::Device && self.mapping != Mapping::Missing;
        let wanted = if is_mapped {
            Property::HOST_VISIBLE | Property::HOST_COHERENT
        } else {
            Property::empty()
        };
        let fits = |&index: &usize| {
            request.requirements.memory_type_bits >> index & 1 == 1
                && self.types[index].property_flags.contains(wanted)
        };
        let index = (0..self.types.len())
            .find(fits)
            .ok_or("no memory type fits")?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(self.flags);
        let size = request.requirements.size;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(index as u32)
            .push_next(&mut flags);
        // SAFETY: the type exists, and is host-visible if it is mapped.
        let (memory, mut mapped) = unsafe {
            let memory = self.device.allocate_memory(&info, None)?;
            let mapped = is_mapped
                .then(|| self.device.map_memory(memory, 0, size, Default::default()))
                .transpose()?;
            (
                memory,
                mapped.and_then(|pointer| NonNull::new(pointer.cast::<u8>())),
            )
        };
        let mut block = Block {
            memory,
            mapped_at: mapped.map_or(0, |pointer| pointer.as_ptr() as usize),
            cache: Vec::new(),
        };
        if is_mapped && self.mapping == Mapping::Cached {
            block.cache = vec![0xcd; size as usize];
            mapped = NonNull::new(block.cache.as_mut_ptr());
        }
        self.blocks.lock().expect("no panic").push(block);
        Ok(Memory {
            block: memory,
            offset: 0,
            mapped,
            coherent: self.mapping == Mapping::Coherent,
            token: Box::new(()),
        })
    }

    fn free(&self, memory: Memory) {
        self.blocks
            .lock()
            .expect("no panic")
            .retain(|block| block.memory != memory.block);
        // SAFETY: the library has finished with the block.
        unsafe { self.device.free_memory(memory.block, None) };
    }
}
