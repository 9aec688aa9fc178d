//! The swapchain, whose images fanout fills and leaves ready to present.

use ash::{Device, khr, vk};
use fanout::gpu::HostImage;
use fanout::{Image, ImageDesc};

use crate::Outcome;
use crate::cleanup::Cleanup;
use crate::context::Context;
use crate::renderer::{FRAMES_IN_FLIGHT, Renderer, Screen, TIMEOUT_NANOSECONDS};

const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::TRANSFER_DST;

/// Wait for the device before dropping it.
pub struct Swapchain {
    pub size: [u32; 2],
    functions: khr::swapchain::Device,
    raw: vk::SwapchainKHR,
    /// Each image, with the semaphore that says it is drawn.
    images: Vec<(Image, vk::Semaphore)>,
    /// One for each frame in flight.
    acquired: Vec<vk::Semaphore>,
    _cleanup: Cleanup,
}

impl Swapchain {
    /// A swapchain for the window as it is now, or none while it has no area.
    pub fn new(context: &Context, window_size: [u32; 2]) -> Outcome<Option<Self>> {
        let Some(info) = describe(context, window_size)? else {
            return Ok(None);
        };
        let (device, vk::Extent2D { width, height }) = (&context.device, info.image_extent);
        let functions = khr::swapchain::Device::new(&context.instance, device);
        let mut cleanup = Cleanup::default();
        // SAFETY: the surface supports the info and has no other swapchain. The images are as
        // described, and their old contents are never wanted.
        unsafe {
            let raw = functions.create_swapchain(&info, None)?;
            cleanup.defer(functions.clone(), move |functions| {
                functions.destroy_swapchain(raw, None)
            });
            let mut semaphore = || -> Outcome<_> {
                Ok(cleanup.own(
                    device,
                    device.create_semaphore(&Default::default(), None)?,
                    Device::destroy_semaphore,
                ))
            };
            let acquired = (0..FRAMES_IN_FLIGHT)
                .map(|_| semaphore())
                .collect::<Outcome<_>>()?;

            let desc = ImageDesc::new_2d(info.image_format, width, height)
                .usage(USAGE)
                .name("screen");
            let (arrives, leaves) = (vk::ImageLayout::UNDEFINED, vk::ImageLayout::PRESENT_SRC_KHR);
            let wrap = |raw| {
                Ok((
                    context.gpu.wrap_image(&HostImage {
                        raw,
                        desc: desc.clone(),
                        arrives,
                        leaves,
                    })?,
                    semaphore()?,
                ))
            };
            let images = functions
                .get_swapchain_images(raw)?
                .into_iter()
                .map(wrap)
                .collect::<Outcome<_>>()?;
            Ok(Some(Self {
                size: [width, height],
                functions,
                raw,
                images,
                acquired,
                _cleanup: cleanup,
            }))
        }
    }

    /// Draws and presents a frame. Returns whether the swapchain still suits the window.
    pub fn show(&self, renderer: &mut Renderer, seconds: f32) -> Outcome<bool> {
        renderer.wait_for_slot()?;
        let acquired = self.acquired[(renderer.frame % FRAMES_IN_FLIGHT) as usize];
        // SAFETY: the frame that last waited on the semaphore is done.
        let index = match unsafe {
            self.functions.acquire_next_image(
                self.raw,
                TIMEOUT_NANOSECONDS,
                acquired,
                vk::Fence::null(),
            )
        } {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(false),
            acquisition => acquisition?.0,
        };
        let (ref image, drawn) = self.images[index as usize];
        renderer.draw(
            seconds,
            Some(Screen {
                image,
                acquired,
                drawn,
            }),
            |_, _| Ok(()),
        )?;

        let (waits, swapchains, indices) = ([drawn], [self.raw], [index]);
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the frame signals the semaphore, and leaves the image in the layout for presenting.
        match unsafe { self.functions.queue_present(renderer.context.queue, &info) } {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok(false),
            is_suboptimal => Ok(!is_suboptimal?),
        }
    }
}

fn describe(
    context: &Context,
    [width, height]: [u32; 2],
) -> Outcome<Option<vk::SwapchainCreateInfoKHR<'static>>> {
    // SAFETY: the device can present to the surface.
    let (surface, formats) = unsafe {
        (
            context
                .surfaces
                .get_physical_device_surface_capabilities(context.physical, context.surface)?,
            context
                .surfaces
                .get_physical_device_surface_formats(context.physical, context.surface)?,
        )
    };
    let size_is_ours_to_choose = surface.current_extent.width == u32::MAX;
    let extent = if size_is_ours_to_choose {
        vk::Extent2D { width, height }
    } else {
        surface.current_extent
    };
    if extent.width == 0 || extent.height == 0 {
        return Ok(None);
    }
    let is_srgb = |offer: &vk::SurfaceFormatKHR| {
        matches!(
            offer.format,
            vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB
        )
    };
    let format = formats
        .into_iter()
        .find(is_srgb)
        .ok_or("the window offers no sRGB format")?;
    if !surface.supported_usage_flags.contains(USAGE) {
        return Err("the window's images cannot be copied into".into());
    }
    let most_images = if surface.max_image_count == 0 {
        u32::MAX
    } else {
        surface.max_image_count
    };
    let info = vk::SwapchainCreateInfoKHR::default()
        .surface(context.surface)
        .min_image_count((surface.min_image_count + 1).min(most_images))
        .image_format(format.format)
        .image_color_space(format.color_space)
        .image_extent(extent)
        .image_array_layers(1)
        .image_usage(USAGE)
        .pre_transform(surface.current_transform)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO)
        .clipped(true);
    Ok(Some(info))
}
