//! The command buffers of one headless frame.

use std::sync::Arc;

use ash::vk;

use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::objects::Owned;

pub(in crate::gpu) struct CommandBuffers {
    pool: Owned<vk::CommandPool>,
    /// Gives new objects their first contents, and is submitted before `main`.
    pub(super) preamble: vk::CommandBuffer,
    pub(super) main: vk::CommandBuffer,
}

impl CommandBuffers {
    /// Begins `main`, in the buffers of a frame that is over if there are any.
    pub(super) fn open(device: &Arc<Device>, used: Option<Self>) -> Result<Self> {
        let buffers = match used {
            Some(used) => {
                // SAFETY: the frame that used the pool is over.
                device.check("vkResetCommandPool", unsafe {
                    device
                        .raw
                        .reset_command_pool(used.pool.raw, Default::default())
                })?;
                used
            }
            None => Self::create(device)?,
        };
        // SAFETY: the pool is new or was just reset.
        unsafe { begin(device, buffers.main)? };
        Ok(buffers)
    }

    fn create(device: &Arc<Device>) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(device.queue_family);
        // SAFETY: the device has this queue family.
        let pool = device.create("vkCreateCommandPool", "fanout frame", |raw| unsafe {
            raw.create_command_pool(&info, None)
        })?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool.raw)
            .command_buffer_count(2);
        // SAFETY: no other thread knows the pool yet.
        let buffers = device.check("vkAllocateCommandBuffers", unsafe {
            device.raw.allocate_command_buffers(&info)
        })?;
        Ok(Self {
            pool,
            preamble: buffers[0],
            main: buffers[1],
        })
    }
}

/// # Safety
/// `command_buffer` is in its initial state, and its pool is in no other use.
pub(super) unsafe fn begin(device: &Device, command_buffer: vk::CommandBuffer) -> Result<()> {
    let info =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
    // SAFETY: the caller's promise.
    device.check("vkBeginCommandBuffer", unsafe {
        device.raw.begin_command_buffer(command_buffer, &info)
    })
}

/// # Safety
/// `command_buffer` is recording, and its pool is in no other use.
pub(super) unsafe fn end(device: &Device, command_buffer: vk::CommandBuffer) -> Result<()> {
    // SAFETY: the caller's promise.
    device.check("vkEndCommandBuffer", unsafe {
        device.raw.end_command_buffer(command_buffer)
    })
}
