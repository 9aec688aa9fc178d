use std::time::Duration;

use fanout::gpu::{FrameStatus, GpuError, ReadbackRing};
use fanout::{Format, ImageDesc, Result};

use crate::{assert_fails, support};

#[test]
fn a_frame_tells_how_far_it_has_come() -> Result<()> {
    for gpu in [support::gpu(), support::floor_gpu()] {
        let (kept, dropped) = (gpu.record()?, gpu.record()?);
        let (first, second) = (kept.watch(), dropped.watch());
        assert_eq!((first.number(), second.number()), (1, 2));
        assert_eq!(first.status()?, FrameStatus::Recording);
        assert_fails!(gpu.wait(&first), GpuError::NeverSubmitted { frame: 1 });
        drop(dropped);
        gpu.wait(&gpu.submit(kept)?)?;
        assert_eq!(
            (first.status()?, second.status()?),
            (FrameStatus::Done, FrameStatus::Abandoned)
        );
        assert_fails!(gpu.wait(&second), GpuError::Abandoned { frame: 2 });
    }
    Ok(())
}

#[test]
fn first_contents_come_with_the_first_frame_to_be_submitted() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer_from(&[1u32, 2])?;
    let (mut abandoned, mut late, mut early) = (gpu.record()?, gpu.record()?, gpu.record()?);
    abandoned.fill(&buffer, 8)?;
    abandoned.flush()?;
    let pending = late.read(&buffer)?;
    early.write(&buffer.slice(1..)?, &[3])?;
    drop(abandoned);
    gpu.submit(early)?;
    gpu.wait(&gpu.submit(late)?)?;
    assert_eq!(pending.get()?, [1, 3]);
    Ok(())
}

#[test]
fn a_dropped_object_lives_until_its_frame_is_done_and_no_longer() -> Result<()> {
    let gpu = support::gpu();
    gpu.run(|_| Ok(()))?;
    let before = gpu.usage();
    let mut recorder = gpu.record()?;
    recorder.fill(&gpu.buffer::<u32>(1 << 18)?, 1)?;
    recorder.clear_image(&gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 512, 512))?)?;
    let frame = gpu.submit(recorder)?;
    assert!(gpu.usage().bytes >= before.bytes + (2 << 20));
    gpu.wait(&frame)?;
    assert_eq!(
        (gpu.usage().objects, gpu.usage().bytes),
        (before.objects, before.bytes)
    );
    Ok(())
}

#[test]
fn a_steady_frame_creates_nothing() -> Result<()> {
    for gpu in [support::gpu(), support::floor_gpu()] {
        let buffer = gpu.buffer::<u32>(1000)?;
        let ring = ReadbackRing::new(&gpu, 1000, 2)?;
        let mut created = Vec::new();
        for value in 0..6 {
            let pending = gpu.run(|recorder| {
                recorder.timestamp()?;
                recorder.write(&buffer, &[value; 1000])?;
                ring.record(recorder, &buffer)?;
                recorder.read(&buffer)
            })?;
            assert_eq!(
                ring.poll()?.map(|readback| readback.data),
                Some(pending.get()?)
            );
            created.push(gpu.usage().created);
        }
        assert_eq!(created, [created[0]; 6]);
    }
    Ok(())
}

#[test]
fn staging_memory_that_goes_unused_is_given_back() -> Result<()> {
    let gpu = support::gpu();
    gpu.download(&gpu.buffer::<u32>(1 << 20)?)?;
    assert!(gpu.usage().bytes >= 4 << 20);
    for _ in 0..130 {
        gpu.run(|_| Ok(()))?;
    }
    assert_eq!(gpu.usage().bytes, 0);
    Ok(())
}

#[test]
fn threads_record_and_submit_in_parallel() -> Result<()> {
    for gpu in [support::gpu(), support::floor_gpu()] {
        let shared = gpu.buffer::<u32>(4)?;
        let work = |thread: usize| -> Result<()> {
            let mine = shared.slice(thread..=thread)?;
            for value in 1..=25 {
                let before = gpu.run(|recorder| {
                    let before = recorder.read(&mine)?;
                    recorder.fill(&mine, value).map(|()| before)
                })?;
                assert_eq!(before.get()?, [value - 1]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..4)
                .map(|thread| scope.spawn(move || work(thread)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("no thread panics"))
        })?;
        assert_eq!(gpu.download(&shared)?, [25; 4]);
    }
    Ok(())
}

#[test]
fn timestamps_are_in_order_and_readable_only_once_their_frame_is_done() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer::<u32>(1 << 20)?;
    let mut recorder = gpu.record()?;
    let mut stamps = vec![recorder.timestamp()?];
    recorder.fill(&buffer, 1)?;
    recorder.flush()?;
    // More than one query pool holds.
    for _ in 0..200 {
        stamps.push(recorder.timestamp()?);
    }
    assert_fails!(stamps[1].since(&stamps[0]), GpuError::NeverSubmitted { .. });
    gpu.wait(&gpu.submit(recorder)?)?;
    let times = stamps
        .iter()
        .map(|stamp| stamp.since(&stamps[0]))
        .collect::<Result<Vec<_>>>()?;
    assert!(times.is_sorted() && times[1] > Duration::ZERO, "{times:?}");
    assert_eq!(stamps[0].since(&stamps[1])?, Duration::ZERO);
    Ok(())
}
