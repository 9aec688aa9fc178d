//! The particles: a kernel moves them, and a graph spawns more.

use bytemuck::{Pod, Zeroable};
use fanout::graph::{Graph, Input, Report};
use fanout::{AppendBuffer, Buffer, Gpu, Kernel, Kernels, Recorder, Result, include_shader};

const MOST_PARTICLES: usize = 1 << 16;
const MOST_BURSTS: usize = 64;
const SECONDS_BETWEEN_ROCKETS: f32 = 0.28;
/// A streak is a triangle strip.
const VERTICES: u32 = 4;

/// Only the shaders look inside; binding checks the size against `particle.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Particle([u32; 12]);

pub struct Fireworks {
    kernels: Kernels,
    movement: Kernel,
    spawner: Graph,
    /// Each frame reads one list and fills the other.
    pub lists: [AppendBuffer<Particle>; 2],
    /// The list to draw.
    pub newest: usize,
    /// A `VkDrawIndirectCommand` with an instance for each particle.
    pub draw_arguments: Buffer<u32>,
    bursting: AppendBuffer<Particle>,
    rockets: u32,
    seconds_to_rocket: f32,
}

impl Fireworks {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let kernels = Kernels::new(gpu, &include_shader!("move.comp")?)?;
        Ok(Self {
            movement: kernels.find("Move")?,
            kernels,
            spawner: Graph::new(gpu, &include_shader!("spawn.comp")?)?,
            lists: [
                AppendBuffer::new(gpu, MOST_PARTICLES)?,
                AppendBuffer::new(gpu, MOST_PARTICLES)?,
            ],
            newest: 0,
            draw_arguments: gpu.buffer(4)?,
            bursting: AppendBuffer::new(gpu, MOST_BURSTS)?,
            rockets: 0,
            seconds_to_rocket: 0.0,
        })
    }

    /// Advances by `seconds`. No count ever visits the CPU.
    pub fn record(&mut self, recorder: &mut Recorder, seconds: f32) -> Result<()> {
        let (before, after) = (&self.lists[self.newest], &self.lists[1 - self.newest]);
        after.reset(recorder)?;
        self.bursting.reset(recorder)?;
        self.kernels
            .dispatch(&self.movement)
            .with("seconds", seconds)
            .with("before", before.items())
            .with("particles", after)
            .with("bursting", &self.bursting)
            .threads_from(recorder, before)?;

        self.seconds_to_rocket -= seconds;
        let mut launches = Vec::new();
        while self.seconds_to_rocket <= 0.0 {
            self.seconds_to_rocket += SECONDS_BETWEEN_ROCKETS;
            self.rockets = self.rockets.wrapping_add(1);
            launches.push(self.rockets);
        }
        self.spawner.set("particles", after)?;
        self.spawner.record_frame(
            recorder,
            &[
                Input::records("Launch", &launches),
                Input::appended("Burst", &self.bursting),
            ],
        )?;

        after.write_draw_arguments(recorder, VERTICES, &self.draw_arguments)?;
        self.newest = 1 - self.newest;
        Ok(())
    }

    /// The graph's report on a finished frame, if one has arrived.
    pub fn poll(&mut self) -> Result<Option<Report>> {
        self.spawner.poll()
    }
}
