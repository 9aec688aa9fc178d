//! Scaling and converting images.

use bytemuck::Pod;
use fanout::gpu::{Filter, Format, ImageDesc, QueueChoice};
use fanout::kernel::{Blitter, KernelError};
use fanout::{Headless, Image};

use crate::images::assert_near;
use crate::support::image_of;
use crate::{kernel_error, support};

fn blit<T: Pod>(
    gpu: &Headless,
    source: &Image,
    target: ImageDesc,
    filter: Filter,
) -> fanout::Result<Vec<T>> {
    let target = gpu.image(&target)?;
    gpu.run(|recorder| Blitter::new(gpu)?.blit(recorder, source, &target, filter))?;
    gpu.download_image(&target)
}

#[test]
fn scaling_samples_at_texel_centres_and_clamps_at_the_edges() {
    let gpu = support::gpu_with(|builder| builder.queue(QueueChoice::Compute));
    let source = image_of(&gpu, Format::R32_SFLOAT, 2, &[0f32, 4.0, 8.0, 12.0]);
    let scaled = |width, height, filter| {
        blit::<f32>(
            &gpu,
            &source,
            ImageDesc::new_2d(Format::R32_SFLOAT, width, height),
            filter,
        )
        .unwrap()
    };
    assert_eq!(
        scaled(4, 2, Filter::LINEAR),
        [0.0, 1.0, 3.0, 4.0, 8.0, 9.0, 11.0, 12.0]
    );
    assert_eq!(
        scaled(4, 2, Filter::NEAREST),
        [0.0, 0.0, 4.0, 4.0, 8.0, 8.0, 12.0, 12.0]
    );
    assert_eq!(scaled(1, 1, Filter::LINEAR), [6.0]);
    assert_eq!(scaled(2, 2, Filter::LINEAR), [0.0, 4.0, 8.0, 12.0]);
}

#[test]
fn srgb_is_mixed_in_linear_light_whether_or_not_the_target_can_be_a_storage_image() {
    let gpu = support::gpu();
    let source = image_of(
        &gpu,
        Format::R8G8B8A8_SRGB,
        2,
        &[[188u8, 255, 0, 200], [0; 4]],
    );
    let halved = |format| {
        blit::<[u8; 4]>(
            &gpu,
            &source,
            ImageDesc::new_2d(format, 1, 1),
            Filter::LINEAR,
        )
        .unwrap()[0]
    };
    assert_near(&halved(Format::R8G8B8A8_SRGB), &[137, 188, 0, 100]);
    assert_near(&halved(Format::B8G8R8A8_SRGB), &[0, 188, 137, 100]);
    assert_near(&halved(Format::B8G8R8A8_UNORM), &[0, 128, 64, 100]);
}

/// The device's own sampling of each format is the judge of how it was packed.
#[test]
fn every_target_format_reads_back_as_the_colour_that_was_written() {
    let gpu = support::gpu();
    let colours: Vec<[f32; 4]> = (0..9)
        .map(|index| [index as f32 / 8.0, 0.25, 0.875, 1.0 / 3.0])
        .collect();
    let source = image_of(&gpu, Format::R32G32B32A32_SFLOAT, 3, &colours);
    for (format, channels, tolerance) in [
        (Format::R8_UNORM, 1, 0.003),
        (Format::R8G8_SNORM, 2, 0.005),
        (Format::B8G8R8A8_SRGB, 4, 0.006),
        // Half a step of 5 bits, and half a step of the 8 bits that a sampler may widen them to.
        (Format::R5G6B5_UNORM_PACK16, 3, 0.5 / 31.0 + 0.5 / 255.0),
        (Format::A2B10G10R10_UNORM_PACK32, 4, 0.001),
        (Format::B10G11R11_UFLOAT_PACK32, 3, 0.0),
        (Format::R16_SFLOAT, 1, 0.0),
        (Format::R16G16B16A16_SFLOAT, 4, 0.001),
        (Format::R32G32_SFLOAT, 2, 0.0),
    ] {
        let packed = gpu.image(&ImageDesc::new_2d(format, 3, 3)).unwrap();
        gpu.run(|recorder| Blitter::new(&gpu)?.blit(recorder, &source, &packed, Filter::LINEAR))
            .unwrap();
        let seen = blit::<[f32; 4]>(
            &gpu,
            &packed,
            ImageDesc::new_2d(source.format(), 3, 3),
            Filter::NEAREST,
        )
        .unwrap();
        for (seen, written) in seen.iter().zip(&colours) {
            assert!(
                (0..channels).all(|c| (seen[c] - written[c]).abs() <= tolerance),
                "{format:?}: {seen:?} for {written:?}"
            );
        }
    }
}

#[test]
fn a_target_larger_than_one_binding_is_written_whole_and_a_steady_blit_creates_nothing() {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.storage_range = 512)
    });
    let texels: Vec<[u8; 4]> = (0..33 * 17u32)
        .map(|index| (index * 7_654_321).to_le_bytes())
        .collect();
    let source = image_of(&gpu, Format::R8G8B8A8_UNORM, 33, &texels);
    let target = gpu
        .image(&ImageDesc::new_2d(Format::B8G8R8A8_UNORM, 33, 17))
        .unwrap();
    let mut blitter = Blitter::new(&gpu).unwrap();
    let mut frame = || {
        gpu.run(|recorder| blitter.blit(recorder, &source, &target, Filter::LINEAR))
            .unwrap();
        gpu.usage().created
    };
    assert_eq!([frame(), frame()][1], frame());
    let swapped: Vec<_> = texels.iter().map(|&[r, g, b, a]| [b, g, r, a]).collect();
    assert_eq!(gpu.download_image::<[u8; 4]>(&target).unwrap(), swapped);
}

#[test]
fn layers_scale_apart_and_volumes_scale_in_depth() {
    let gpu = support::gpu();
    let format = Format::R32_SFLOAT;
    for (from, to, expected) in [
        (
            ImageDesc::new_2d(format, 2, 1).layers(2),
            ImageDesc::new_2d(format, 1, 1).layers(2),
            vec![2.0, 10.0],
        ),
        (
            ImageDesc::new_3d(format, 2, 1, 2),
            ImageDesc::new_3d(format, 2, 1, 1),
            vec![4.0, 8.0],
        ),
    ] {
        let source = gpu.image(&from).unwrap();
        gpu.upload_image(&source, &[0f32, 4.0, 8.0, 12.0]).unwrap();
        assert_eq!(
            blit::<f32>(&gpu, &source, to, Filter::LINEAR).unwrap(),
            expected
        );
    }
}

#[test]
fn a_mip_chain_is_built_level_by_level() {
    let gpu = support::gpu();
    let pyramid = gpu
        .image(&ImageDesc::new_2d(Format::R32_SFLOAT, 4, 4).mips(3))
        .unwrap();
    let mut blitter = Blitter::new(&gpu).unwrap();
    gpu.run(|recorder| {
        recorder.write_image(
            &pyramid.mip(0)?,
            &std::array::from_fn::<_, 16, _>(|index| index as f32),
        )?;
        (0..2).try_for_each(|level| {
            blitter.blit(
                recorder,
                &pyramid.mip(level)?,
                &pyramid.mip(level + 1)?,
                Filter::LINEAR,
            )
        })
    })
    .unwrap();
    assert_eq!(
        gpu.download_image::<f32>(&pyramid.mip(2).unwrap()).unwrap(),
        [7.5]
    );
}

#[test]
fn integers_are_copied_but_never_scaled_and_shapes_must_agree() {
    let gpu = support::gpu();
    let integers = image_of(&gpu, Format::R32_UINT, 2, &[u32::MAX, 7]);
    let floats = image_of(&gpu, Format::R32_SFLOAT, 1, &[1f32]);
    assert_eq!(
        blit::<u32>(
            &gpu,
            &integers,
            ImageDesc::new_2d(Format::R32_UINT, 2, 1),
            Filter::NEAREST
        )
        .unwrap(),
        [u32::MAX, 7]
    );
    for (source, target) in [
        (&integers, ImageDesc::new_2d(Format::R32_SFLOAT, 4, 1)),
        (&floats, ImageDesc::new_2d(Format::R32_UINT, 1, 1)),
        (
            &floats,
            ImageDesc::new_2d(Format::R32_SFLOAT, 1, 1).layers(2),
        ),
    ] {
        assert!(matches!(
            kernel_error(blit::<u32>(&gpu, source, target, Filter::NEAREST)),
            KernelError::CannotBlit { .. }
        ));
    }
}
