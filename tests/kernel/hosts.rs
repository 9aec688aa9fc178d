//! Kernels and blits on a renderer's own device, buffers and images.

use fanout::gpu::{Filter, HostImage, ReadbackRing, vk};
use fanout::kernel::{BindingFault, Blitter};
use fanout::{Format, Image, ImageDesc};

use crate::images::assert_near;
use crate::support::host::TestHost;
use crate::support::image_of;
use crate::{fault, kernels};

/// One of the renderer's images, of which the library may make only this use.
fn lend(host: &TestHost, image: &Image, usage: vk::ImageUsageFlags) -> Image {
    let [width, height, _] = image.extent();
    let desc = ImageDesc::new_2d(image.format(), width, height).usage(usage);
    let (arrives, leaves) = (vk::ImageLayout::GENERAL, vk::ImageLayout::GENERAL);
    // SAFETY: the description is true, and the caller keeps `image` until its frames are done.
    unsafe {
        host.gpu.wrap_image(&HostImage {
            raw: image.raw(),
            desc,
            arrives,
            leaves,
        })
    }
    .unwrap()
}

#[test]
fn a_kernel_writes_the_hosts_buffer_in_place() {
    let host = TestHost::new();
    let theirs = host.owner.buffer_from(&[1u32, 2, 3]).unwrap();
    host.owner.run(|recorder| recorder.keep(&theirs)).unwrap();
    // SAFETY: the buffer is as described, and outlives the frame.
    let wrapped = unsafe { host.gpu.wrap_buffer::<u32>(theirs.raw(), 3, theirs.usage()) }.unwrap();
    let source = "layout(local_size_x = 3) in; buffer Values { uint values[]; }; void main() { values[gl_LocalInvocationIndex] *= 7; }";
    let kernels = kernels(&host.gpu, source);
    let main = kernels.find("main").unwrap();
    host.run(1, |recorder| {
        kernels
            .dispatch(&main)
            .with("values", &wrapped)
            .groups(recorder, [1; 3])
    })
    .unwrap();
    assert_eq!(host.owner.download(&theirs).unwrap(), [7, 14, 21]);
}

/// Such an image is what a swapchain gives: sRGB, and good only for transfers.
#[test]
fn an_image_that_can_be_neither_sampled_nor_stored_is_halved_in_linear_light_through_blits() {
    let host = TestHost::with_fences();
    let theirs = image_of(
        &host.owner,
        Format::B8G8R8A8_SRGB,
        2,
        &[[188u8, 255, 0, 255]; 4],
    );
    let screen = lend(
        &host,
        &theirs,
        vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
    );
    let small = host
        .gpu
        .image(&ImageDesc::new_2d(Format::R16G16B16A16_SFLOAT, 1, 1))
        .unwrap();
    let source = "
        layout(local_size_x = 1) in;
        layout(rgba16f) uniform image2D canvas;
        void main() { imageStore(canvas, ivec2(0), imageLoad(canvas, ivec2(0)) * vec4(0.5, 0.5, 0.5, 1)); }";
    let (mut kernels, mut blitter) = (kernels(&host.gpu, source), Blitter::new(&host.gpu).unwrap());
    assert_eq!(
        fault(kernels.set("canvas", &screen), "canvas"),
        BindingFault::NotStorage {
            format: screen.format()
        }
    );
    let main = kernels.find("main").unwrap();
    host.run(1, |recorder| {
        blitter.blit(recorder, &screen, &small, Filter::LINEAR)?;
        kernels
            .dispatch(&main)
            .with("canvas", &small)
            .groups(recorder, [1; 3])?;
        blitter.blit(recorder, &small, &screen, Filter::LINEAR)
    })
    .unwrap();
    assert_near(
        &host.owner.download_image(&theirs).unwrap(),
        &[137, 188, 0, 255].repeat(4),
    );
}

#[test]
fn a_kernels_image_comes_back_through_the_ring_and_a_kernel_can_write_a_slot_itself() {
    let host = TestHost::new();
    let source = "
        layout(local_size_x = 1) in;
        layout(r32ui) uniform uimage2D canvas;
        buffer Slot { uint slot; };
        void main() { imageStore(canvas, ivec2(0), uvec4(5)); slot = 6; }";
    let kernels = kernels(&host.gpu, source);
    let main = kernels.find("main").unwrap();
    let canvas = host
        .gpu
        .image(&ImageDesc::new_2d(Format::R32_UINT, 1, 1))
        .unwrap();
    let ring = ReadbackRing::<u32>::new(&host.gpu, 1, 2).unwrap();
    host.run(1, |recorder| {
        let slots = [ring.claim_slot(recorder, 0)?, ring.claim_slot(recorder, 1)?];
        kernels
            .dispatch(&main)
            .with("canvas", &canvas)
            .with("slot", slots[1].buffer())
            .groups(recorder, [1; 3])?;
        recorder.copy_image_to_buffer(&canvas, slots[0].buffer())?;
        assert!(ring.poll()?.is_none());
        Ok(())
    })
    .unwrap();
    assert_eq!([0, 1].map(|slot| ring.read(slot).unwrap().data), [[5], [6]]);
}
