//! Kernels that count into a [`Stats`].

use fanout::Result;
use fanout::gpu::{Headless, Recorder};
use fanout::kernel::Kernels;
use fanout::stats::{Snapshot, Stats};

pub struct Counter {
    pub stats: Stats,
    kernels: Kernels,
}

impl Counter {
    pub fn new(gpu: &Headless, stats: Result<Stats>) -> Self {
        let stats = stats.unwrap();
        let shader = fanout::compile::source("count.comp", include_str!("shaders/count.comp"));
        let mut kernels = Kernels::new(gpu, &shader.unwrap()).unwrap();
        kernels.set(Stats::BINDING, stats.buffer()).unwrap();
        Self { stats, kernels }
    }

    /// Runs one thread of the kernel for each input.
    pub fn record(&self, rec: &mut Recorder, kernel: &str, inputs: &[[u32; 2]]) -> Result<()> {
        let buffer = rec.gpu().buffer_from(inputs)?;
        self.stats.begin(rec)?;
        self.kernels
            .dispatch(&self.kernels.find(kernel)?)
            .with("inputs", &buffer)
            .groups(rec, [inputs.len() as u32, 1, 1])
    }

    /// Records `Walk` and a readback.
    pub fn walk(&self, rec: &mut Recorder, inputs: &[[u32; 2]]) -> Result<Option<usize>> {
        self.record(rec, "Walk", inputs)?;
        self.stats.read_back(rec)
    }

    /// Runs a whole frame and reads it.
    pub fn frame(&self, gpu: &Headless, kernel: &str, inputs: &[[u32; 2]]) -> Result<Snapshot> {
        let slot = gpu.run(|rec| {
            self.record(rec, kernel, inputs)?;
            self.stats.read_back(rec)
        })?;
        self.stats.read(slot.unwrap())
    }
}
