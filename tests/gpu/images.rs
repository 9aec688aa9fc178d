use fanout::gpu::{GpuError, ImageKind};
use fanout::{Format, ImageDesc, Result};

use crate::{assert_fails, support};

fn counting(len: u32) -> Vec<u32> {
    (1..=len).collect()
}

#[test]
fn images_of_every_kind_start_as_zeros_and_make_the_round_trip() -> Result<()> {
    let gpu = support::gpu();
    let cases = [
        (ImageDesc::new_2d(Format::R8G8B8A8_UNORM, 5, 3), 15),
        (ImageDesc::new_2d(Format::R8G8B8A8_SRGB, 5, 3).layers(2), 30),
        (ImageDesc::new_2d(Format::R8_UNORM, 6, 2), 3),
        (ImageDesc::new_3d(Format::R32G32B32A32_UINT, 2, 3, 4), 96),
        (ImageDesc::new_cube(Format::R32_UINT, 2), 24),
    ];
    for (desc, words) in cases {
        let image = gpu.image(&desc)?;
        assert_eq!(gpu.download_image::<u32>(&image)?, vec![0; words as usize]);
        gpu.upload_image(&image, &counting(words))?;
        assert_eq!(gpu.download_image::<u32>(&image)?, counting(words));
    }
    Ok(())
}

#[test]
fn a_view_reaches_only_its_mip_level_and_layer() -> Result<()> {
    let gpu = support::gpu();
    let image = gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 5, 2).layers(2).mips(3))?;
    let view = image.mip(1)?.layer(1)?;
    assert_eq!(
        (view.extent(), view.kind(), image.mip(2)?.extent()),
        ([2, 1, 1], ImageKind::D2, [1, 1, 1])
    );
    gpu.run(|recorder| {
        recorder.write_image(&view, &[7u32, 8])?;
        recorder.write_image(&image.mip(2)?, &[5u32, 6])?;
        recorder.clear_image(&image.layer(0)?)
    })?;
    assert_eq!(gpu.download_image::<u32>(&image)?, [0; 20]);
    assert_eq!(gpu.download_image::<u32>(&image.mip(1)?)?, [0, 0, 7, 8]);
    assert_eq!(gpu.download_image::<u32>(&image.mip(2)?)?, [0, 6]);
    Ok(())
}

#[test]
fn an_srgb_image_is_stored_to_through_its_unorm_twin() -> Result<()> {
    let gpu = support::gpu();
    let image = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, 1, 1))?;
    assert!(image.is_srgb() && image.can_be_filtered());
    assert_eq!(image.storage_format(), Some(Format::R8G8B8A8_UNORM));
    Ok(())
}

#[test]
fn texels_travel_between_buffers_and_images() -> Result<()> {
    let gpu = support::gpu();
    let (source, target) = (gpu.buffer_from(&counting(8))?, gpu.buffer::<u32>(8)?);
    let first = gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 3, 2))?;
    let second = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_UNORM, 3, 2))?;
    gpu.run(|recorder| {
        recorder.copy_buffer_to_image(&source.slice(2..)?, &first)?;
        recorder.copy_image(&first, &second)?;
        recorder.copy_image_to_buffer(&second, &target.slice(1..7)?)
    })?;
    assert_eq!(gpu.download(&target)?, [0, 3, 4, 5, 6, 7, 8, 0]);
    Ok(())
}

#[test]
fn an_image_larger_than_the_staging_memory_is_moved_in_bands() -> Result<()> {
    let gpu = support::gpu();
    let image = gpu.image(&ImageDesc::new_2d(Format::R32G32B32A32_UINT, 1031, 1025).layers(2))?;
    let mut texels = vec![0u32; 1031 * 1025 * 2 * 4];
    for index in (0..texels.len()).step_by(997) {
        texels[index] = index as u32;
    }
    gpu.upload_image(&image, &texels)?;
    assert!(gpu.download_image::<u32>(&image)? == texels);
    assert!(
        gpu.run(|recorder| recorder.read_image::<u32>(&image))?
            .get()?
            == texels
    );
    Ok(())
}

#[test]
fn bad_images_and_copies_are_refused() -> Result<()> {
    let gpu = support::floor_gpu();
    let desc = |width, height| ImageDesc::new_2d(Format::R32_UINT, width, height);
    assert_fails!(gpu.image(&desc(0, 4)), GpuError::Invalid { .. });
    assert_fails!(gpu.image(&desc(4, 4).mips(4)), GpuError::Invalid { reason, .. } if reason.contains("1 to 3"));
    assert_fails!(
        gpu.image(&desc(4097, 1)),
        GpuError::Limit {
            limit: "image_2d",
            needed: 4097,
            found: 4096,
            ..
        }
    );
    assert_fails!(
        gpu.image(&ImageDesc::new_3d(Format::R32_UINT, 2, 2, 2).layers(2)),
        GpuError::Invalid { .. }
    );
    assert_fails!(
        gpu.image(&ImageDesc::new_2d(Format::BC7_SRGB_BLOCK, 4, 4)),
        GpuError::UnsupportedFormat { .. }
    );

    let (image, wider) = (gpu.image(&desc(2, 2))?, gpu.image(&desc(4, 1))?);
    assert_fails!(image.mip(1), GpuError::OutOfRange { .. });
    assert_fails!(
        gpu.upload_image(&image, &[0u32; 5]),
        GpuError::SizeMismatch {
            holds: 16,
            given: 20,
            ..
        }
    );
    assert_fails!(
        gpu.download_image::<[u8; 3]>(&image),
        GpuError::Misaligned { .. }
    );
    assert_fails!(
        gpu.run(|recorder| recorder.copy_image(&image, &wider)),
        GpuError::Invalid { .. }
    );
    assert_fails!(
        gpu.run(|recorder| recorder.copy_image(&image, &image)),
        GpuError::Overlap { .. }
    );
    Ok(())
}
