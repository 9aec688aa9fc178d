//! Keeps a GPU at its full clocks.
//!
//! A GPU slows down while the host prepares and checks, and frames of a few microseconds with a wait
//! after each are too little load to bring it back.

use std::cell::Cell;
use std::time::{Duration, Instant};

use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::kernel::{Kernel, Kernels};

use super::Outcome;

/// Arithmetic alone, so it leaves the caches as they are and its time follows the clock.
const SPIN: &str = "
    writeonly buffer Sink { uint sink; };
    #pragma kernel Spin size(128)
    void Spin() {
        uint value = gl_GlobalInvocationID.x;
        for (uint round = 0; round < 16384; round++) value = value * 747796405u ^ value >> 15;
        if (value == 1) sink = value;
    }";

const SPINS_A_PROBE: u32 = 16;
/// How long the first warm-up looks for the full speed, and how long a later one waits for it.
const PATIENCE: Duration = Duration::from_millis(600);
const TOLERANCE: f64 = 1.01;

pub struct Clocks {
    kernels: Kernels,
    spin: Kernel,
    sink: Buffer<u32>,
    fastest_probe: Cell<Option<Duration>>,
}

impl Clocks {
    /// `None` for a CPU device, which needs no such help.
    pub fn of(gpu: &Headless) -> Outcome<Option<Self>> {
        if gpu.capabilities().is_cpu {
            return Ok(None);
        }
        let kernels = Kernels::new(gpu, &fanout::compile::source("spin.comp", SPIN)?)?;
        Ok(Some(Self {
            spin: kernels.find("Spin")?,
            kernels,
            sink: gpu.buffer(1)?,
            fastest_probe: Cell::new(None),
        }))
    }

    /// Keeps the device busy for about as long as the host takes to record and submit a frame.
    pub fn hold(&self, rec: &mut Recorder) -> Outcome {
        let groups = [rec.gpu().capabilities().compute_units, 1, 1];
        let spin = self.kernels.dispatch(&self.spin).with("sink", &self.sink);
        Ok(spin.groups(rec, groups)?)
    }

    /// Loads the device until it is as fast as it has ever been.
    pub fn raise(&self, gpu: &Headless) -> Outcome {
        let (start, goal) = (Instant::now(), self.fastest_probe.get());
        while start.elapsed() < PATIENCE {
            let time = self.probe(gpu)?;
            let fastest = self.fastest_probe.get().map_or(time, |best| best.min(time));
            self.fastest_probe.set(Some(fastest));
            if goal.is_some_and(|goal| time <= goal.mul_f64(TOLERANCE)) {
                break;
            }
        }
        Ok(())
    }

    fn probe(&self, gpu: &Headless) -> Outcome<Duration> {
        let mut rec = gpu.record()?;
        let start = rec.timestamp()?;
        (0..SPINS_A_PROBE).try_for_each(|_| self.hold(&mut rec))?;
        let end = rec.timestamp()?;
        gpu.wait(&gpu.submit(rec)?)?;
        Ok(end.since(&start)?)
    }
}
