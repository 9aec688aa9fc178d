use fanout::Result;
use fanout::gpu::{GpuError, Readback, ReadbackRing};

use crate::support::host::TestHost;
use crate::{assert_fails, support};

#[test]
fn a_slot_that_cannot_be_read_says_why_and_never_gives_old_data() -> Result<()> {
    let host = TestHost::with_fences();
    let buffer = host.gpu.buffer_from(&[7u32])?;
    let ring = ReadbackRing::new(&host.gpu, 1, 1)?;
    assert_fails!(ring.read(1), GpuError::SlotOutOfRange { slot: 1, slots: 1 });
    assert_fails!(ring.read(0), GpuError::SlotEmpty { slot: 0 });

    let (commands, ()) = host.record(1, |recorder| {
        ring.record(recorder, &buffer)?;
        assert_fails!(ring.read(0), GpuError::NeverSubmitted { frame: 1 });
        assert_fails!(
            ring.claim_slot(recorder, 0),
            GpuError::SlotBusy { slot: 0, frame: 1 }
        );
        Ok(())
    })?;
    host.submit(1, &[commands]);
    assert_fails!(ring.read(0), GpuError::NotReady { frame: 1 });
    host.wait_until_in_flight(0)?;
    assert_eq!(
        ring.read(0)?,
        Readback {
            frame: 1,
            slot: 0,
            data: vec![7]
        }
    );
    assert_fails!(ring.read(0), GpuError::SlotEmpty { slot: 0 });

    let (commands, _) = host.record(2, |recorder| ring.record(recorder, &buffer))?;
    host.abandon(2, commands)?;
    assert_fails!(ring.read(0), GpuError::Abandoned { frame: 2 });
    Ok(())
}

#[test]
fn a_frame_that_the_timeline_passed_without_running_is_known_by_its_stamp() -> Result<()> {
    let host = TestHost::new();
    let buffer = host.gpu.buffer_from(&[7u32])?;
    let ring = ReadbackRing::new(&host.gpu, 1, 1)?;
    let read_both = |recorder: &mut fanout::Recorder| {
        ring.record(recorder, &buffer)
            .and_then(|_| recorder.read(&buffer))
    };
    assert_eq!(host.run(1, read_both)?.get()?, ring.read(0)?.data);

    let (commands, pending) = host.record(2, read_both)?;
    host.discard(commands);
    host.run(3, |_| Ok(()))?;
    assert_fails!(ring.read(0), GpuError::Abandoned { frame: 2 });
    assert_fails!(pending.is_ready(), GpuError::Abandoned { frame: 2 });
    assert_eq!(
        host.run(4, |recorder| ring.record(recorder, &buffer))?,
        Some(0)
    );
    Ok(())
}

#[test]
fn a_full_ring_skips_and_counts_and_gives_its_frames_oldest_first() -> Result<()> {
    let gpu = support::gpu();
    let ring = ReadbackRing::<u32>::new(&gpu, 2, 2)?;
    let frame = |value| {
        gpu.run(|recorder| {
            ring.claim(recorder)?
                .map(|slot| recorder.fill(slot.buffer(), value).map(|()| slot.index()))
                .transpose()
        })
    };
    let next =
        || Ok::<_, fanout::Error>(ring.poll()?.map(|readback| (readback.frame, readback.data)));
    assert_eq!(
        [frame(10)?, frame(20)?, frame(30)?],
        [Some(0), Some(1), None]
    );
    assert_eq!(next()?, Some((1, vec![10, 10])));
    assert_eq!(frame(40)?, Some(0));
    assert_eq!(
        [next()?, next()?, next()?],
        [Some((2, vec![20, 20])), Some((4, vec![40, 40])), None]
    );
    assert_eq!(ring.skipped(), 1);
    Ok(())
}

#[test]
fn a_call_that_fails_leaves_its_slot_free() -> Result<()> {
    let gpu = support::gpu();
    let ring = ReadbackRing::<u32>::new(&gpu, 2, 1)?;
    let buffer = gpu.buffer_from(&[1, 2, 3])?;
    gpu.run(|recorder| {
        assert_fails!(
            ring.record(recorder, &buffer),
            GpuError::SizeMismatch { .. }
        );
        ring.record(recorder, &buffer.slice(1..)?)
    })?;
    assert_eq!(ring.read(0)?.data, [2, 3]);
    assert_fails!(
        ReadbackRing::<u32>::new(&gpu, 2, 0),
        GpuError::Invalid { .. }
    );
    Ok(())
}

#[test]
fn a_pending_readback_keeps_its_data_while_later_frames_read_too() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer_from(&[1u32])?;
    let mut recorder = gpu.record()?;
    let first = recorder.read(&buffer)?;
    assert!(!first.is_ready()?);
    gpu.wait(&gpu.submit(recorder)?)?;
    gpu.upload(&buffer, &[2])?;
    assert_eq!(
        (gpu.download(&buffer)?, first.is_ready()?, first.get()?),
        (vec![2], true, vec![1])
    );
    Ok(())
}
