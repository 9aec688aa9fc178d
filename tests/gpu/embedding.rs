use std::sync::{Arc, Mutex};

use fanout::gpu::{Features, GpuError, HostImage, Progress, vk};
use fanout::{Format, Gpu, ImageDesc, Result};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use crate::support::host::{TestHost, describe, system_entry};
use crate::{assert_fails, support};

#[test]
fn frames_run_in_the_hosts_command_buffers_with_a_timeline_or_with_fences() -> Result<()> {
    for host in [TestHost::new(), TestHost::with_fences()] {
        let buffer = host.gpu.buffer::<u32>(1)?;
        let mut readbacks = Vec::new();
        for frame in 1..=20 {
            let (commands, pending) = host.record(frame, |recorder| {
                let before = recorder.read(&buffer)?;
                recorder.fill(&buffer, frame as u32).map(|()| before)
            })?;
            host.submit(frame, &[commands]);
            readbacks.push(pending);
        }
        host.wait_until_in_flight(0)?;
        let values = readbacks
            .iter()
            .map(|pending| Ok(pending.get()?[0]))
            .collect::<Result<Vec<_>>>()?;
        assert_eq!(values, Vec::from_iter(0..20));
        assert_fails!(
            host.run(20, |_| Ok(())),
            GpuError::StaleFrame {
                frame: 20,
                finished: 20
            }
        );
    }
    Ok(())
}

#[test]
fn only_what_the_host_says_it_enabled_is_used() {
    let host = TestHost::with(system_entry(), |host, _| {
        (host.features, host.progress) = (Features::NONE, Progress::Fences)
    });
    assert_eq!(host.gpu.capabilities().features, Features::NONE);
}

#[test]
fn a_description_that_cannot_be_true_is_refused() {
    let (owner, entry) = (support::gpu(), system_entry());
    let adopt = |adjust: fn(&mut fanout::gpu::Host)| {
        let mut host = describe(&entry, &owner);
        adjust(&mut host);
        // SAFETY: the handles are alive, and the rest is checked before it is used.
        unsafe { Gpu::adopt(host) }
    };
    assert_fails!(
        adopt(|host| host.api_version = vk::API_VERSION_1_0),
        GpuError::OldVulkan { .. }
    );
    assert_fails!(
        adopt(|host| (host.features, host.progress) =
            (Features::NONE, Progress::Timeline(vk::Semaphore::null()))),
        GpuError::MissingFeature {
            feature: "timeline_semaphore",
            ..
        }
    );
}

#[test]
fn abandoning_a_frame_leaves_first_contents_to_the_next() -> Result<()> {
    let host = TestHost::new();
    let buffer = host.gpu.buffer_from(&[4u32, 5])?;
    let image = host.gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 1, 1))?;
    let read = |recorder: &mut fanout::Recorder| {
        Ok((recorder.read(&buffer)?, recorder.read_image::<u32>(&image)?))
    };
    let ((first, _), (second, _)) = (host.record(1, read)?, host.record(2, read)?);
    assert_fails!(
        host.abandon(1, first),
        GpuError::FrameIsReliedOn {
            frame: 1,
            dependent: 2,
            ..
        }
    );
    host.abandon(2, second)?;
    host.abandon(1, first)?;
    let (numbers, texels) = host.run(1, read)?;
    assert_eq!((numbers.get()?, texels.get()?), (vec![4, 5], vec![0]));
    Ok(())
}

#[test]
fn threads_record_parts_of_one_frame() -> Result<()> {
    let host = TestHost::new();
    let (gpu, buffer) = (&host.gpu, host.gpu.buffer::<u32>(4)?);
    host.run(1, |recorder| recorder.keep(&buffer))?;
    let commands = [(); 4].map(|()| host.begin());
    let record = |part: usize| {
        // SAFETY: each thread has a command buffer and a pool of its own, and all are submitted.
        let mut recorder = unsafe { gpu.record_into(commands[part].raw, 2)? };
        recorder.fill(&buffer.slice(part..=part)?, 10 + part as u32)?;
        recorder.finish().map(drop)
    };
    std::thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|part| scope.spawn(move || record(part)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no thread panics"))
    })?;
    host.submit(2, &commands);
    assert_eq!(
        host.run(3, |recorder| recorder.read(&buffer))?.get()?,
        [10, 11, 12, 13]
    );
    Ok(())
}

#[test]
fn the_hosts_commands_can_follow_finish_before_with_no_barrier_of_their_own() -> Result<()> {
    let host = TestHost::new();
    let (ours, theirs) = (host.gpu.buffer::<u32>(2)?, host.owner.buffer::<u32>(2)?);
    host.owner.run(|recorder| recorder.keep(&theirs))?;
    let commands = host.begin();
    // SAFETY: the command buffer is recording and is submitted; both buffers hold 8 bytes.
    unsafe {
        let mut recorder = host.gpu.record_into(commands.raw, 1)?;
        recorder.fill(&ours, 6)?;
        recorder.finish_before(
            vk::PipelineStageFlags::TRANSFER,
            vk::AccessFlags::TRANSFER_READ | vk::AccessFlags::TRANSFER_WRITE,
        )?;
        host.device.cmd_copy_buffer(
            commands.raw,
            ours.raw(),
            theirs.raw(),
            &[vk::BufferCopy::default().size(8)],
        );
    }
    host.submit(1, &[commands]);
    assert_eq!(host.owner.download(&theirs)?, [6, 6]);
    Ok(())
}

#[test]
fn a_buffer_of_the_hosts_is_used_in_place_within_its_stated_usage() -> Result<()> {
    let host = TestHost::new();
    let theirs = host.owner.buffer_from(&[1u32, 2, 3])?;
    host.owner.run(|recorder| recorder.keep(&theirs))?;
    // SAFETY: the buffer has both usages, and outlives the frames.
    let wrap = |usage| unsafe { host.gpu.wrap_buffer::<u32>(theirs.raw(), 3, usage) };
    let (source, target) = (
        wrap(vk::BufferUsageFlags::TRANSFER_SRC)?,
        wrap(vk::BufferUsageFlags::TRANSFER_DST)?,
    );
    let pending = host.run(1, |recorder| {
        assert_fails!(
            recorder.fill(&source, 0),
            GpuError::MissingUsage {
                usage: "TRANSFER_DST",
                ..
            }
        );
        recorder.fill(&target.slice(1..2)?, 9)?;
        let pending = recorder.read(&source)?;
        assert_eq!(
            recorder.barrier_count(),
            1,
            "two wrappings of one buffer depend on each other"
        );
        Ok(pending)
    })?;
    assert_eq!(pending.get()?, [1, 9, 3]);
    Ok(())
}

/// The validation layer follows layouts, and would object to a wrong or missing transition.
#[test]
fn an_image_of_the_hosts_arrives_and_leaves_in_the_stated_layouts() -> Result<()> {
    use vk::ImageLayout as Layout;
    let host = TestHost::new();
    let desc = ImageDesc::new_2d(Format::R32_UINT, 2, 1);
    let theirs = host.owner.image(&desc)?;
    host.owner.run(|recorder| recorder.keep_image(&theirs))?;
    let wrap = |arrives, leaves| {
        // SAFETY: the description is true, and each frame leaves the image as the next expects it.
        unsafe {
            host.gpu.wrap_image(&HostImage {
                raw: theirs.raw(),
                desc: desc.clone().usage(theirs.usage()),
                arrives,
                leaves,
            })
        }
    };
    assert_fails!(
        wrap(Layout::GENERAL, Layout::UNDEFINED),
        GpuError::Invalid { .. }
    );

    let target = wrap(Layout::UNDEFINED, Layout::SHADER_READ_ONLY_OPTIMAL)?;
    let after_flush = host.run(1, |recorder| {
        recorder.write_image(&target, &[3u32, 4])?;
        recorder.flush()?;
        recorder.read_image::<u32>(&target)
    })?;
    assert_eq!(after_flush.get()?, [3, 4]);

    let source = wrap(Layout::SHADER_READ_ONLY_OPTIMAL, Layout::GENERAL)?;
    host.run(2, |recorder| recorder.keep_image(&source))?;
    assert_eq!(host.owner.download_image::<u32>(&theirs)?, [3, 4]);
    Ok(())
}

#[test]
fn shutdown_frees_everything_in_the_hosts_allocator_while_handles_still_live() -> Result<()> {
    let mut shared = None;
    let host = TestHost::with(system_entry(), |host, owner| {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: owner.raw_instance().clone(),
            device: owner.raw_device().clone(),
            physical_device: owner.raw_physical_device(),
            debug_settings: Default::default(),
            buffer_device_address: host.features.buffer_device_address,
            allocation_sizes: gpu_allocator::AllocationSizes::new(4 << 20, 4 << 20),
        });
        host.allocator = Some(
            shared
                .insert(Arc::new(Mutex::new(allocator.expect("an allocator"))))
                .clone(),
        );
    });
    let allocator = shared.expect("it was made");
    let allocations = || {
        allocator
            .lock()
            .expect("no panic")
            .generate_report()
            .allocations
            .len()
    };
    let gpu = host.gpu.clone();
    let (buffer, image) = (
        gpu.buffer::<u32>(4)?,
        gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 2, 2).mips(2))?,
    );
    let pending = host.run(1, |recorder| recorder.read(&buffer))?;
    assert_eq!(allocations(), 3);

    // SAFETY: the only frame is done.
    unsafe { gpu.shutdown() };
    assert_eq!((allocations(), gpu.usage().objects), (0, 0));
    assert_eq!(Arc::strong_count(&allocator), 1);
    drop(allocator);
    drop(host);
    assert_fails!(pending.get(), GpuError::ShutDown);
    assert_fails!(image.mip(1), GpuError::ShutDown);
    assert_fails!(gpu.buffer::<u32>(1), GpuError::ShutDown);
    Ok(())
}
