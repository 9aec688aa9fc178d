//! A long run with three frames in flight, objects that come and go, and frames that are abandoned.

use std::collections::{BTreeMap, VecDeque};

use fanout::gpu::{GpuError, Pending, ReadbackRing, Usage};
use fanout::stats::{Gauge, Layout, Stats};
use fanout::{Buffer, Format, ImageDesc, Kernel, Kernels, Recorder, Result};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::job::{Job, compiled};
use crate::support::gpu_error;
use crate::support::host::TestHost;

const FRAMES: u64 = 10_000;
const IN_FLIGHT: usize = 3;

struct Scene {
    random: TestRng,
    kernels: Kernels,
    stamp: Kernel,
    stats: Stats,
    ring: ReadbackRing<u32>,
    /// Buffers that are replaced at random, each with the value that it was made with.
    sources: Vec<(Buffer<u32>, u32)>,
}

impl Scene {
    fn new(host: &TestHost) -> Result<Self> {
        let gpu = &host.gpu;
        let stats = Stats::new(gpu, Layout::new("soak", [], [Gauge::new("frame", 0)])?)?;
        let mut kernels = Kernels::new(
            gpu,
            &compiled("stamp.comp", include_str!("shaders/stamp.comp")),
        )?;
        kernels.set(Stats::BINDING, stats.buffer())?;
        Ok(Self {
            random: TestRng::from_seed(RngAlgorithm::XorShift, &[7; 16]),
            stamp: kernels.find("Stamp")?,
            kernels,
            stats,
            ring: ReadbackRing::new(gpu, 2, IN_FLIGHT + 1)?,
            sources: (0..8)
                .map(|_| Ok((gpu.buffer(1)?, 0)))
                .collect::<Result<_>>()?,
        })
    }

    /// Returns a readback, and what it and the frame's slot of the ring must hold.
    fn record(&mut self, recorder: &mut Recorder) -> Result<(Pending<u32>, [u32; 2])> {
        let (gpu, frame) = (recorder.gpu().clone(), recorder.frame() as u32);
        let (replaced, used) = (
            self.random.random_range(0..16),
            self.random.random_range(0..8),
        );
        if let Some(source) = self.sources.get_mut(replaced) {
            *source = match self.random.random_range(0..2000) {
                len @ 1..1000 => (gpu.buffer(len)?, 0),
                len => (gpu.buffer_from(&vec![frame; len + 1])?, frame),
            };
        } else if replaced == 15 {
            recorder.clear_image(&gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 16, 16))?)?;
        }
        let (source, value) = &self.sources[used];
        let slot = self
            .ring
            .claim(recorder)?
            .expect("the ring has a slot to spare");
        self.stats.begin(recorder)?;
        let dispatch = self
            .kernels
            .dispatch(&self.stamp)
            .with("source", source)
            .with("target", slot.buffer());
        dispatch.with("frame", frame).groups(recorder, [1, 1, 1])?;
        self.stats.read_back(recorder)?;
        Ok((recorder.read(slot.buffer())?, [frame, *value]))
    }
}

fn soak(host: &TestHost, frames: u64) -> Result<()> {
    let (mut scene, mut job) = (Scene::new(host)?, Job::new(&host.gpu)?);
    let (mut in_flight, mut expected) = (VecDeque::new(), BTreeMap::new());
    let (mut abandoned, mut counted) = (0, 0);
    let mut usages: Vec<Usage> = Vec::new();
    for frame in 1..=frames {
        let has_job = scene.random.random_range(0..100) == 0 || frame <= 4;
        let (commands, ((pending, values), results)) = host.record(frame, |recorder| {
            Ok((
                scene.record(recorder)?,
                has_job.then(|| job.record(recorder)).transpose()?,
            ))
        })?;
        if scene.random.random_range(0..10) == 0 {
            host.abandon(frame, commands)?;
            assert!(matches!(
                gpu_error(pending.get()),
                GpuError::Abandoned { .. }
            ));
            abandoned += 1;
        } else {
            host.submit(frame, &[commands]);
            in_flight.push_back((pending, values, results));
            expected.insert(frame, values);
        }

        let still_running = if frame == frames { 0 } else { IN_FLIGHT - 1 };
        host.wait_until_in_flight(still_running)?;
        for (pending, values, results) in
            in_flight.drain(..in_flight.len().saturating_sub(still_running))
        {
            assert_eq!(pending.get()?, values);
            results.map(|results| job.check(&results)).transpose()?;
        }
        while let Some(readback) = scene.ring.poll()? {
            assert_eq!(
                expected
                    .pop_first()
                    .map(|(frame, values)| (frame, values.to_vec())),
                Some((readback.frame, readback.data))
            );
        }
        while let Some(finished) = scene.stats.poll()? {
            assert_eq!(
                finished.snapshot.gauge_peak("frame").map(u64::from),
                Some(finished.frame)
            );
            counted += 1;
        }
        usages.push(host.gpu.usage());
    }

    assert!(expected.is_empty() && abandoned > frames / 20);
    assert_eq!(counted, frames - abandoned);
    let peaks = |usages: &[Usage]| {
        usages.iter().fold((0, 0), |(objects, bytes), usage| {
            (usage.objects.max(objects), usage.bytes.max(bytes))
        })
    };
    let (early, late) = usages.split_at(usages.len() / 2);
    let ((early_objects, early_bytes), (late_objects, late_bytes)) = (peaks(early), peaks(late));
    assert!(
        late_objects <= early_objects + 16,
        "objects grew from {early_objects} to {late_objects}"
    );
    assert!(
        late_bytes <= early_bytes + (256 << 10),
        "memory grew from {early_bytes} to {late_bytes} bytes"
    );
    Ok(())
}

#[test]
fn over_ten_thousand_frames_every_readback_is_its_own_frames_and_memory_is_flat() -> Result<()> {
    soak(&TestHost::new(), FRAMES)
}

#[test]
fn the_same_holds_for_a_host_with_fences() -> Result<()> {
    soak(&TestHost::with_fences(), FRAMES / 10)
}

#[test]
fn everything_may_be_dropped_before_its_frame_has_even_been_submitted() -> Result<()> {
    let host = TestHost::new();
    let (commands, picture) = host.record(1, |recorder| {
        Scene::new(&host)?.record(recorder).map(drop)?;
        Ok(Job::new(&host.gpu)?.record(recorder)?.picture)
    })?;
    host.gpu.retire_frames()?;
    let held = host.gpu.usage().objects;
    host.submit(1, &[commands]);
    host.wait_until_in_flight(0)?;
    assert_eq!(picture.get()?, Job::picture());
    assert!(host.gpu.usage().objects < held);
    Ok(())
}
