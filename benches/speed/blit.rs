//! Halving an image with a linear filter, beside `vkCmdBlitImage` where the queue has that.

use ash::vk;
use fanout::gpu::Filter;
use fanout::kernel::Blitter;
use fanout::{Format, Headless, Image, ImageDesc, Recorder};

use crate::harness::{Bench, Contender, FANOUT, Outcome, PLAIN};

pub const FIRST_LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

/// A storage image, and a swapchain's usual format, which is none.
const TARGETS: [(&str, Format); 2] = [
    ("RGBA", Format::R8G8B8A8_UNORM),
    ("BGRA sRGB", Format::B8G8R8A8_SRGB),
];

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let gpu = bench.gpu();
    for [width, height] in [[192, 108], bench.size([1920, 1080], [608, 342])] {
        for (name, format) in TARGETS {
            let name = format!("blit to {width} × {height} {name}");
            let Some(mut workload) = bench.workload("blit", &name) else {
                continue;
            };
            let images = &Images::new(gpu, &ImageDesc::new_2d(format, width, height))?;
            workload.set_items((width * height).into());
            workload.measure(FANOUT, |gpu| {
                let blitter = Some(Blitter::new(gpu)?);
                Ok(Halving { images, blitter })
            });
            if has_graphics(gpu) {
                let blitter = None;
                workload.measure(PLAIN, |_| Ok(Halving { images, blitter }));
            }
        }
    }
    Ok(())
}

fn has_graphics(gpu: &Headless) -> bool {
    // SAFETY: the physical device is this instance's.
    let families = unsafe {
        gpu.raw_instance()
            .get_physical_device_queue_family_properties(gpu.raw_physical_device())
    };
    let flags = families[gpu.queue_family() as usize].queue_flags;
    flags.contains(vk::QueueFlags::GRAPHICS)
}

struct Images {
    source: Image,
    target: Image,
    expected: Vec<u8>,
}

impl Images {
    fn new(gpu: &Headless, target: &ImageDesc) -> Outcome<Self> {
        let target = gpu.image(target)?;
        let [width, height, _] = target.extent();
        // Dark values are left out, as sRGB magnifies a filter's rounding there.
        let texel = |x: u32, y: u32| {
            ((y * 2 * width + x).wrapping_mul(0x9E37_79B9) | 0x4040_4040).to_le_bytes()
        };
        let desc = ImageDesc::new_2d(Format::R8G8B8A8_UNORM, 2 * width, 2 * height);
        let source = gpu.image(&desc)?;
        let texels = (0..2 * height).flat_map(|y| (0..2 * width).map(move |x| texel(x, y)));
        gpu.upload_image(&source, &Vec::from_iter(texels))?;

        let is_bgra_srgb = target.format() == Format::B8G8R8A8_SRGB;
        let srgb_of_sum = Vec::from_iter((0..=4 * 255).map(|sum| {
            (255.0 * (1.055 * (f64::from(sum) / 1020.0).powf(1.0 / 2.4) - 0.055)).round() as u8
        }));
        let mut expected = Vec::new();
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (2 * x, 2 * y))) {
            let four = [
                texel(x, y),
                texel(x + 1, y),
                texel(x, y + 1),
                texel(x + 1, y + 1),
            ];
            let sum = |channel: usize| -> usize {
                four.iter().map(|texel| usize::from(texel[channel])).sum()
            };
            expected.extend((0..4).map(|channel| match channel {
                0..3 if is_bgra_srgb => srgb_of_sum[sum(2 - channel)],
                _ => ((sum(channel) + 2) / 4) as u8,
            }));
        }
        Ok(Self {
            source,
            target,
            expected,
        })
    }
}

struct Halving<'a> {
    images: &'a Images,
    /// `None` for the peer.
    blitter: Option<Blitter>,
}

impl Contender for Halving<'_> {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        Ok(rec.clear_image(&self.images.target)?)
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        let Images { source, target, .. } = self.images;
        if let Some(blitter) = &mut self.blitter {
            return Ok(blitter.blit(rec, source, target, Filter::LINEAR)?);
        }
        let corners = |image: &Image| {
            let [x, y, z] = image.extent().map(|size| size as i32);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z }]
        };
        let region = [vk::ImageBlit::default()
            .src_subresource(FIRST_LAYER)
            .src_offsets(corners(source))
            .dst_subresource(FIRST_LAYER)
            .dst_offsets(corners(target))];
        let (from, to, layout) = (source.raw(), target.raw(), vk::ImageLayout::GENERAL);
        // SAFETY: the queue has graphics, every device can blit these formats, and both images
        // have been used, so they are in the general layout.
        unsafe {
            rec.raw(&[], |device, commands| {
                device.cmd_blit_image(commands, from, layout, to, layout, &region, Filter::LINEAR)
            })?;
        }
        Ok(())
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        let found = gpu.download_image::<u8>(&self.images.target)?;
        let mut pairs = found.iter().zip(&self.images.expected).enumerate();
        match pairs.find(|(_, (found, expected))| found.abs_diff(**expected) > 1) {
            Some((index, (found, expected))) => {
                Err(format!("wrong byte {index}: {found}, expected {expected}").into())
            }
            None => Ok(()),
        }
    }
}
