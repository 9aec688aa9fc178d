use fanout::gpu::Planned::{Barrier, Timestamp, Transfer};
use fanout::gpu::{GpuError, vk};
use fanout::{Format, ImageDesc, Result};

use crate::{assert_fails, support};

#[test]
fn the_validation_layer_catches_a_missing_barrier() -> Result<()> {
    let gpu = support::gpu();
    let (first, second) = (gpu.buffer::<u8>(64)?, gpu.buffer::<u8>(64)?);
    let mut recorder = gpu.record()?;
    // SAFETY: the commands race, but are never submitted.
    unsafe {
        recorder.raw(&[&first, &second], |device, commands| {
            device.cmd_fill_buffer(commands, first.raw(), 0, 64, 1);
            device.cmd_copy_buffer(
                commands,
                first.raw(),
                second.raw(),
                &[vk::BufferCopy::default().size(64)],
            );
        })?;
    }
    let is_caught = gpu
        .take_messages()
        .iter()
        .any(|message| message.replace('_', "-").contains("READ-AFTER-WRITE"));
    assert_eq!(is_caught, support::is_validating());
    Ok(())
}

#[test]
fn only_dependent_commands_are_parted_by_a_barrier() -> Result<()> {
    let gpu = support::gpu();
    let [a, b, c] = [gpu.buffer::<u32>(8)?, gpu.buffer(8)?, gpu.buffer(8)?];
    gpu.run(|recorder| {
        recorder.fill(&a.slice(..4)?, 1)?;
        recorder.fill(&a.slice(4..)?, 2)?;
        recorder.timestamp()?;
        assert_eq!(
            recorder.planned(),
            [Transfer, Transfer, Timestamp],
            "disjoint slices"
        );
        recorder.copy(&a, &b)?;
        assert_eq!(recorder.barrier_count(), 1, "read after write");
        recorder.copy(&a, &c)?;
        assert_eq!(recorder.barrier_count(), 1, "read after read");
        recorder.fill(&a, 3)?;
        assert_eq!(recorder.barrier_count(), 2, "write after read");
        recorder.fill(&a.slice(7..)?, 4)?;
        assert_eq!(recorder.barrier_count(), 3, "write after write");
        Ok(())
    })?;
    assert_eq!(gpu.download(&c)?, [1, 1, 1, 1, 2, 2, 2, 2]);
    assert_eq!(gpu.download(&a)?, [3, 3, 3, 3, 3, 3, 3, 4]);
    Ok(())
}

#[test]
fn mip_levels_of_one_image_are_independent() -> Result<()> {
    let gpu = support::gpu();
    let image = gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 2, 2).mips(2))?;
    gpu.run(|recorder| {
        recorder.clear_image(&image.mip(0)?)?;
        recorder.clear_image(&image.mip(1)?)?;
        recorder.clear_image(&image)?;
        assert_eq!(recorder.planned(), [Transfer, Transfer, Barrier, Transfer]);
        Ok(())
    })
}

#[test]
fn raw_commands_are_ordered_against_those_before_and_after() -> Result<()> {
    let gpu = support::gpu();
    let [a, b, c] = [gpu.buffer::<u32>(4)?, gpu.buffer(4)?, gpu.buffer(4)?];
    gpu.run(|recorder| {
        recorder.fill(&a, 5)?;
        // SAFETY: the buffers are kept, and hold at least 8 bytes.
        unsafe {
            recorder.raw(&[&b.bytes()], |device, commands| {
                device.cmd_copy_buffer(
                    commands,
                    a.raw(),
                    b.raw(),
                    &[vk::BufferCopy::default().size(8)],
                );
            })?;
        }
        recorder.copy(&b, &c)
    })?;
    assert_eq!(gpu.download(&c)?, [5, 5, 0, 0]);
    Ok(())
}

#[test]
fn a_labelled_group_that_fails_takes_back_its_commands_and_readbacks() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer_from(&[1u32, 2])?;
    let mut escaped = None;
    let kept = gpu.run(|recorder| {
        let failed = recorder.labelled("doomed", |recorder| {
            recorder.timestamp()?;
            recorder.fill(&buffer, 9)?;
            escaped = Some(recorder.read(&buffer)?);
            recorder.write(&buffer, &[])
        });
        assert_fails!(failed, GpuError::SizeMismatch { .. });
        assert_eq!(recorder.planned(), []);
        recorder.read(&buffer)
    })?;
    assert_eq!(kept.get()?, [1, 2]);
    assert_fails!(
        escaped.expect("it was recorded").get(),
        GpuError::Abandoned { .. }
    );
    Ok(())
}
