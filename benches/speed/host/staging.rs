//! The plain Vulkan way to move data: a mapped buffer that is kept, one copy, and a fence.

use ash::vk;
use fanout::{Buffer, Headless, Image};

use crate::harness::Outcome;

/// What is uploaded to or read back. An image is in the general layout.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Buffer(&'a Buffer<u32>),
    Image(&'a Image),
}

pub struct Staging<'a> {
    device: &'a ash::Device,
    queue: vk::Queue,
    words: usize,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u32,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl<'a> Staging<'a> {
    /// Room for so many `words` in the host's memory, which is cached if the device offers that.
    pub fn new(gpu: &'a Headless, words: usize) -> Outcome<Self> {
        let device = gpu.raw_device();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer_info = vk::BufferCreateInfo::default()
            .size(4 * words as u64)
            .usage(usage);
        let pool_info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.queue_family());
        // SAFETY: the device is alive and has one queue of this family, and the memory is of a
        // type that the buffer allows and the host can map.
        unsafe {
            let buffer = device.create_buffer(&buffer_info, None)?;
            let needs = device.get_buffer_memory_requirements(buffer);
            let memory_info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(host_memory_type(gpu, needs.memory_type_bits)?);
            let memory = device.allocate_memory(&memory_info, None)?;
            device.bind_buffer_memory(buffer, memory, 0)?;
            let pool = device.create_command_pool(&pool_info, None)?;
            let commands_info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            Ok(Self {
                device,
                queue: device.get_device_queue(gpu.queue_family(), 0),
                words,
                buffer,
                memory,
                mapped: (device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?).cast(),
                pool,
                commands: device.allocate_command_buffers(&commands_info)?[0],
                fence: device.create_fence(&Default::default(), None)?,
            })
        }
    }

    /// `target` is as large as this.
    pub fn upload(&mut self, target: Resource<'_>, data: &[u32]) -> Outcome {
        // SAFETY: the mapping is this long, and no submission is running.
        unsafe { std::slice::from_raw_parts_mut(self.mapped, self.words) }.copy_from_slice(data);
        let (device, commands, staged) = (self.device, self.commands, self.buffer);
        // SAFETY: `submit` has begun the command buffer, and the sizes are equal.
        self.submit(|| unsafe {
            match target {
                Resource::Buffer(buffer) => {
                    device.cmd_copy_buffer(commands, staged, buffer.raw(), &[whole_buffer(buffer)])
                }
                Resource::Image(image) => device.cmd_copy_buffer_to_image(
                    commands,
                    staged,
                    image.raw(),
                    vk::ImageLayout::GENERAL,
                    &[whole_image(image)],
                ),
            }
        })
    }

    /// `source` is as large as this.
    pub fn download(&mut self, source: Resource<'_>) -> Outcome<Vec<u32>> {
        let (device, commands, staged) = (self.device, self.commands, self.buffer);
        // SAFETY: `submit` has begun the command buffer, and the sizes are equal.
        self.submit(|| unsafe {
            match source {
                Resource::Buffer(buffer) => {
                    device.cmd_copy_buffer(commands, buffer.raw(), staged, &[whole_buffer(buffer)])
                }
                Resource::Image(image) => device.cmd_copy_image_to_buffer(
                    commands,
                    image.raw(),
                    vk::ImageLayout::GENERAL,
                    staged,
                    &[whole_image(image)],
                ),
            }
        })?;
        // SAFETY: the mapping is this long and coherent, and the copy has finished.
        Ok(unsafe { std::slice::from_raw_parts(self.mapped, self.words) }.to_vec())
    }

    /// Runs a copy after all earlier work, and waits until the host can see what it wrote.
    fn submit(&mut self, record_copy: impl FnOnce()) -> Outcome {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (device, commands) = (self.device, [self.commands]);
        let begin_info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the last submission was waited for, and no other thread uses the queue.
        unsafe {
            let barrier = |before, after, accesses| {
                let memory = [vk::MemoryBarrier::default()
                    .src_access_mask(Access::MEMORY_WRITE)
                    .dst_access_mask(accesses)];
                let flags = Default::default();
                device.cmd_pipeline_barrier(commands[0], before, after, flags, &memory, &[], &[]);
            };
            device.reset_command_pool(self.pool, Default::default())?;
            device.begin_command_buffer(commands[0], &begin_info)?;
            let transfers = Access::TRANSFER_READ | Access::TRANSFER_WRITE;
            barrier(Stage::ALL_COMMANDS, Stage::TRANSFER, transfers);
            record_copy();
            barrier(Stage::TRANSFER, Stage::HOST, Access::HOST_READ);
            device.end_command_buffer(commands[0])?;
            let submission = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(self.queue, &[submission], self.fence)?;
            device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(device.reset_fences(&[self.fence])?)
        }
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // SAFETY: every submission was waited for.
        unsafe {
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

fn host_memory_type(gpu: &Headless, allowed: u32) -> Outcome<u32> {
    use vk::MemoryPropertyFlags as Flags;
    // SAFETY: the physical device is this instance's.
    let memory = unsafe {
        gpu.raw_instance()
            .get_physical_device_memory_properties(gpu.raw_physical_device())
    };
    let find = |wanted| {
        (0..memory.memory_type_count).find(|&index| {
            let flags = memory.memory_types[index as usize].property_flags;
            allowed & 1 << index != 0 && flags.contains(wanted)
        })
    };
    let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let found = find(coherent | Flags::HOST_CACHED).or_else(|| find(coherent));
    Ok(found.ok_or("no memory is host-coherent")?)
}

fn whole_buffer(buffer: &Buffer<u32>) -> vk::BufferCopy {
    assert_eq!(buffer.byte_offset(), 0);
    vk::BufferCopy::default().size(buffer.byte_len())
}

fn whole_image(image: &Image) -> vk::BufferImageCopy {
    let [width, height, depth] = image.extent();
    vk::BufferImageCopy::default()
        .image_subresource(crate::blit::FIRST_LAYER)
        .image_extent(vk::Extent3D {
            width,
            height,
            depth,
        })
}
