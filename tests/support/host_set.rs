//! A descriptor set that the host owns.

use fanout::gpu::vk;
use fanout::{Buffer, Headless};

/// Binding 0 is an array of storage buffers, of one word each.
pub struct HostSet<'a> {
    gpu: &'a Headless,
    pub layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    pub set: vk::DescriptorSet,
}

impl<'a> HostSet<'a> {
    pub fn new(gpu: &'a Headless, buffers: &[Buffer<u32>]) -> Self {
        let (device, ty, descriptor_count) = (
            gpu.raw_device(),
            vk::DescriptorType::STORAGE_BUFFER,
            buffers.len() as u32,
        );
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(descriptor_count)
            .stage_flags(vk::ShaderStageFlags::ALL)];
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count,
        }];
        let ranges: Vec<_> = buffers
            .iter()
            .map(|buffer| {
                vk::DescriptorBufferInfo::default()
                    .buffer(buffer.raw())
                    .range(4)
            })
            .collect();
        // SAFETY: the pool has room for the one set, whose one binding is written whole.
        unsafe {
            let layout = device
                .create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
                .expect("the device has memory");
            let pool = device
                .create_descriptor_pool(
                    &vk::DescriptorPoolCreateInfo::default()
                        .max_sets(1)
                        .pool_sizes(&sizes),
                    None,
                )
                .expect("the device has memory");
            let set = device
                .allocate_descriptor_sets(
                    &vk::DescriptorSetAllocateInfo::default()
                        .descriptor_pool(pool)
                        .set_layouts(&[layout]),
                )
                .expect("the device has memory")[0];
            device.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .descriptor_type(ty)
                    .buffer_info(&ranges)],
                &[],
            );
            Self {
                gpu,
                layout,
                pool,
                set,
            }
        }
    }
}

impl Drop for HostSet<'_> {
    fn drop(&mut self) {
        // SAFETY: every frame has been waited for.
        unsafe {
            self.gpu
                .raw_device()
                .destroy_descriptor_pool(self.pool, None);
            self.gpu
                .raw_device()
                .destroy_descriptor_set_layout(self.layout, None);
        }
    }
}
