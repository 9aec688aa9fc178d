//! Running one contender frame after frame.

use std::time::{Duration, Instant};

use fanout::gpu::{Headless, Recorder};
use serde::{Deserialize, Serialize};

use super::Outcome;
use super::clocks::Clocks;

/// Enough for queues to grow to their steady size.
const WARM_UP: Budget = Budget {
    least: 4,
    most: 4,
    time: Duration::ZERO,
};

const STEADY: Budget = Budget {
    least: 5,
    most: 101,
    time: Duration::from_millis(250),
};

/// No workload should come near these, so a contender that passes one fails and lets the others run.
const LONGEST_GPU_FRAME: Duration = Duration::from_secs(2);
const LONGEST_CPU_FRAME: Duration = Duration::from_secs(30);

/// One way to do a workload.
pub trait Contender {
    /// Records what comes before each frame and is not timed, such as clearing the result.
    fn prepare(&mut self, _rec: &mut Recorder) -> Outcome {
        Ok(())
    }

    /// Records the timed work.
    fn record(&mut self, rec: &mut Recorder) -> Outcome;

    /// Asked when a submission is done. On `false`, `record` is called again and the times add up.
    fn is_finished(&mut self) -> Outcome<bool> {
        Ok(true)
    }

    /// Fails unless the last frame's result is right. Called after the first frame and the last.
    fn check(&mut self, gpu: &Headless) -> Outcome;
}

/// What is known of a contender besides its steady time on the GPU.
#[derive(Clone, Serialize, Deserialize)]
pub struct Details {
    /// The median CPU time to record a steady frame into a command buffer.
    pub record_us: f64,
    pub first_frame_us: f64,
    /// The CPU time to create its buffers and pipelines.
    pub setup_ms: f64,
    /// The GPU memory that it alone holds after its steady frames.
    pub bytes: u64,
    /// The most submissions that a steady frame took.
    pub submissions: u32,
    pub frames: usize,
}

struct Budget {
    least: usize,
    most: usize,
    time: Duration,
}

#[derive(Default)]
struct FrameTimes {
    gpu: Duration,
    record: Duration,
    submissions: u32,
}

/// The median GPU time of steady frames, and the details.
pub fn measure<C: Contender>(
    gpu: &Headless,
    clocks: Option<&Clocks>,
    create: impl FnOnce(&Headless) -> Outcome<C>,
) -> Outcome<(Duration, Details)> {
    let start = Instant::now();
    let mut contender = create(gpu)?;
    let setup = start.elapsed();

    clocks.map_or(Ok(()), |clocks| clocks.raise(gpu))?;
    let first = run_frame(gpu, clocks, &mut contender)?;
    contender.check(gpu)?;
    run_frames(gpu, clocks, &mut contender, &WARM_UP)?;
    clocks.map_or(Ok(()), |clocks| clocks.raise(gpu))?;
    let steady = run_frames(gpu, clocks, &mut contender, &STEADY)?;
    contender.check(gpu)?;
    let bytes_with_contender = settled_bytes(gpu)?;
    drop(contender);
    let bytes = bytes_with_contender.saturating_sub(settled_bytes(gpu)?);

    let details = Details {
        record_us: microseconds(median(steady.iter().map(|frame| frame.record))),
        first_frame_us: microseconds(first.gpu),
        setup_ms: setup.as_secs_f64() * 1e3,
        bytes,
        submissions: steady
            .iter()
            .map(|frame| frame.submissions)
            .max()
            .unwrap_or(0),
        frames: steady.len(),
    };
    Ok((median(steady.iter().map(|frame| frame.gpu)), details))
}

/// The GPU memory in use, after an empty frame has let the device free what was dropped.
fn settled_bytes(gpu: &Headless) -> Outcome<u64> {
    gpu.run(|_| Ok(()))?;
    Ok(gpu.usage().bytes)
}

fn run_frames(
    gpu: &Headless,
    clocks: Option<&Clocks>,
    contender: &mut impl Contender,
    budget: &Budget,
) -> Outcome<Vec<FrameTimes>> {
    let (start, mut frames) = (Instant::now(), Vec::new());
    while frames.len() < budget.least || frames.len() < budget.most && start.elapsed() < budget.time
    {
        frames.push(run_frame(gpu, clocks, contender)?);
    }
    Ok(frames)
}

fn run_frame(
    gpu: &Headless,
    clocks: Option<&Clocks>,
    contender: &mut impl Contender,
) -> Outcome<FrameTimes> {
    // A submission of its own keeps the barrier after it out of the timed region.
    let mut rec = gpu.record()?;
    contender.prepare(&mut rec)?;
    clocks.map_or(Ok(()), |clocks| clocks.hold(&mut rec))?;
    gpu.submit(rec)?;

    let longest = if gpu.capabilities().is_cpu {
        LONGEST_CPU_FRAME
    } else {
        LONGEST_GPU_FRAME
    };
    let mut times = FrameTimes::default();
    while times.submissions == 0 || !contender.is_finished()? {
        if times.gpu > longest {
            let FrameTimes {
                gpu, submissions, ..
            } = times;
            return Err(
                format!("not finished after {submissions} submissions and {gpu:.1?}").into(),
            );
        }
        let mut rec = gpu.record()?;
        let recording = Instant::now();
        let start = rec.timestamp()?;
        contender.record(&mut rec)?;
        let end = rec.timestamp()?;
        rec.flush()?;
        times.record += recording.elapsed();

        gpu.wait(&gpu.submit(rec)?)?;
        times.gpu += end.since(&start)?;
        times.submissions += 1;
    }
    Ok(times)
}

pub fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
