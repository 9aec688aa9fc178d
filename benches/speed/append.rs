//! Appending under contention: three threads in four append to one list.

use ash::vk;
use fanout::{AppendBuffer, Buffer, Headless, Kernel, Kernels, Recorder, Shader};

use crate::harness::{Bench, Contender, FANOUT, Outcome, PLAIN, expect_same_items};
use crate::plain::Plain;

const SOURCE: &str = "#version 450
    #include <fanout/append.glsl>
    #pragma kernel Fanout size(128)
    #pragma kernel Plain size(128)
    layout(binding = 0) buffer Count { uint count; };
    layout(binding = 1) buffer Items { uint items[]; };
    FANOUT_APPEND_BUFFER(uint, list)
    void Fanout() { if (gl_GlobalInvocationID.x % 4 != 0) list_append(gl_GlobalInvocationID.x); }
    void Plain() { if (gl_GlobalInvocationID.x % 4 != 0) items[atomicAdd(count, 1)] = gl_GlobalInvocationID.x; }";

const GROUP_THREADS: u32 = 128;

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let groups = bench.size(65_535, 2_048);
    let shader = fanout::compile::source("append.comp", SOURCE)?;
    if let Some(mut workload) = bench.workload("append", "append") {
        workload.set_items(expected_items(groups).len() as u64);
        workload.measure(FANOUT, |gpu| WithFanout::new(gpu, &shader, groups));
        workload.measure(PLAIN, |gpu| Unchecked::new(gpu, &shader, groups));
    }
    Ok(())
}

fn expected_items(groups: u32) -> Vec<u32> {
    (0..groups * GROUP_THREADS)
        .filter(|thread| thread % 4 != 0)
        .collect()
}

fn check(gpu: &Headless, count: &Buffer<u32>, items: &Buffer<u32>, groups: u32) -> Outcome {
    let mut found = gpu.download(&items.slice(..gpu.download(count)?[0] as usize)?)?;
    found.sort_unstable();
    expect_same_items("items", &found, &expected_items(groups))
}

struct WithFanout {
    kernels: Kernels,
    kernel: Kernel,
    list: AppendBuffer<u32>,
    groups: u32,
}

impl WithFanout {
    fn new(gpu: &Headless, shader: &Shader, groups: u32) -> Outcome<Self> {
        let list = AppendBuffer::new(gpu, (groups * GROUP_THREADS) as usize)?;
        let mut kernels = Kernels::new(gpu, shader)?;
        kernels.set("list", &list)?;
        Ok(Self {
            kernel: kernels.find("Fanout")?,
            kernels,
            list,
            groups,
        })
    }
}

impl Contender for WithFanout {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        Ok(self.list.reset(rec)?)
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        Ok(self
            .kernels
            .dispatch(&self.kernel)
            .groups(rec, [self.groups, 1, 1])?)
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        check(gpu, self.list.counter(), self.list.items(), self.groups)
    }
}

/// One `atomicAdd` an item, with no check for room.
struct Unchecked {
    plain: Plain,
    pipeline: vk::Pipeline,
    count: Buffer<u32>,
    items: Buffer<u32>,
    groups: u32,
}

impl Unchecked {
    fn new(gpu: &Headless, shader: &Shader, groups: u32) -> Outcome<Self> {
        let (count, items) = (
            gpu.buffer(1)?,
            gpu.buffer((groups * GROUP_THREADS) as usize)?,
        );
        let mut plain = Plain::new(gpu, &[count.bytes(), items.bytes()])?;
        Ok(Self {
            pipeline: plain.pipeline(shader, "Plain", &[])?,
            plain,
            count,
            items,
            groups,
        })
    }
}

impl Contender for Unchecked {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        Ok(rec.fill(&self.count, 0)?)
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        self.plain.record(rec, |commands| {
            commands.dispatch(self.pipeline, [self.groups, 1, 1])
        })
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        check(gpu, &self.count, &self.items, self.groups)
    }
}
