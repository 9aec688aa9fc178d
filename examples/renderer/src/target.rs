//! The renderer's own HDR image, which it draws into and then lends to fanout.

use ash::{Device, vk};
use fanout::gpu::HostImage;
use fanout::{Image, ImageDesc};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme};

use crate::Outcome;
use crate::cleanup::Cleanup;
use crate::context::Context;

pub const LIGHT_FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
pub const LIGHT_LAYOUT: vk::ImageLayout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;

pub struct Target {
    pub size: [u32; 2],
    pub framebuffer: vk::Framebuffer,
    /// The same image, as fanout sees it.
    pub light: Image,
    _cleanup: Cleanup,
}

impl Target {
    pub fn new(context: &Context, render_pass: vk::RenderPass, size: [u32; 2]) -> Outcome<Self> {
        let (device, [width, height]) = (&context.device, size);
        let mut cleanup = Cleanup::default();
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(LIGHT_FORMAT)
            .extent(vk::Extent3D {
                width,
                height,
                depth: 1,
            })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: every device supports such an image, the caller has checked its size, and the
        // render pass leaves it in the layout stated. It is destroyed only when the device is idle.
        unsafe {
            let raw = cleanup.own(
                device,
                device.create_image(&info, None)?,
                Device::destroy_image,
            );
            let allocation = context
                .allocator
                .lock()
                .map_err(|error| error.to_string())?
                .allocate(&AllocationCreateDesc {
                    name: "light",
                    requirements: device.get_image_memory_requirements(raw),
                    location: MemoryLocation::GpuOnly,
                    linear: false,
                    allocation_scheme: AllocationScheme::GpuAllocatorManaged,
                })?;
            let (block, offset) = (allocation.memory(), allocation.offset());
            cleanup.defer(context.allocator.clone(), |allocator| {
                if let Ok(Err(error)) = allocator
                    .lock()
                    .map(|mut allocator| allocator.free(allocation))
                {
                    eprintln!("the light image's memory was not freed: {error}");
                }
            });
            device.bind_image_memory(raw, block, offset)?;

            let whole = vk::ImageSubresourceRange::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .level_count(1)
                .layer_count(1);
            let info = vk::ImageViewCreateInfo::default()
                .image(raw)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(LIGHT_FORMAT)
                .subresource_range(whole);
            let views = [cleanup.own(
                device,
                device.create_image_view(&info, None)?,
                Device::destroy_image_view,
            )];
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass)
                .attachments(&views)
                .width(width)
                .height(height)
                .layers(1);
            let framebuffer = cleanup.own(
                device,
                device.create_framebuffer(&info, None)?,
                Device::destroy_framebuffer,
            );

            let desc = ImageDesc::new_2d(LIGHT_FORMAT, width, height)
                .usage(usage)
                .name("light");
            let light = context.gpu.wrap_image(&HostImage {
                raw,
                desc,
                arrives: LIGHT_LAYOUT,
                leaves: LIGHT_LAYOUT,
            })?;
            Ok(Self {
                size,
                framebuffer,
                light,
                _cleanup: cleanup,
            })
        }
    }
}
