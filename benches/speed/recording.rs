//! The CPU time to record a dispatch with three bindings and a push constant, up to and including
//! the Vulkan calls. Each dispatch depends on the one before, so each has a barrier.

use std::time::{Duration, Instant};

use ash::vk;
use fanout::kernel::Key;
use fanout::{Buffer, Headless, Kernels, Recorder, Shader};

use crate::harness::{Bench, FANOUT, Outcome, PLAIN, expect_same_items};
use crate::plain::Plain;

const SOURCE: &str = "#version 450
    #pragma kernel Add size(1)
    layout(binding = 0) readonly buffer Left { uint left[]; };
    layout(binding = 1) readonly buffer Right { uint right[]; };
    layout(binding = 2) buffer Sum { uint sum[]; };
    layout(push_constant) uniform Settings { uint amount; };
    void Add() { sum[0] += left[0] + right[0] + amount; }";

const NAMES: [&str; 4] = ["left", "right", "sum", "amount"];
const DISPATCHES: usize = 500;
const FRAMES: usize = 40;
/// The contenders take turns, so that a change in the CPU's speed meets them all.
const ROUNDS: usize = 3;
/// Every device can bind a cell that starts at a multiple of this many words.
const CELL_WORDS: usize = 64;

/// How bindings change. A dispatch binds three cells in a row.
#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    /// Every dispatch binds the same cells.
    Unchanged,
    /// Each dispatch binds other cells, and each frame repeats the last.
    Recurring,
    /// No dispatch binds what an earlier one did.
    Fresh,
}

impl Pattern {
    fn first_cell(self, frame: usize, dispatch: usize) -> usize {
        match self {
            Self::Unchanged => 0,
            Self::Recurring => dispatch,
            Self::Fresh => frame * DISPATCHES + dispatch,
        }
    }
}

type TimeFrames<'a> = &'a dyn Fn() -> Outcome<Vec<Duration>>;

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let (gpu, shader) = (bench.gpu(), fanout::compile::source("add.comp", SOURCE)?);
    for (name, pattern) in [
        ("record, unchanged bindings", Pattern::Unchanged),
        ("record, recurring bindings", Pattern::Recurring),
        ("record, fresh bindings", Pattern::Fresh),
    ] {
        let Some(mut workload) = bench.workload("recording", name) else {
            continue;
        };
        let job = Job::new(gpu, &shader, pattern)?;
        workload.set_items(DISPATCHES as u64);
        let contenders: [(&str, TimeFrames<'_>); 4] = [
            (FANOUT, &|| job.with_fanout(true)),
            ("fanout, by name", &|| job.with_fanout(false)),
            (PLAIN, &|| job.with_ash(pattern == Pattern::Unchanged)),
            ("plain Vulkan, sets kept", &|| job.with_ash(true)),
        ];
        let contenders = &contenders[..3 + usize::from(pattern == Pattern::Recurring)];
        let mut times = vec![Vec::new(); contenders.len()];
        for _ in 0..ROUNDS {
            for ((_, time_frames), times) in contenders.iter().zip(&mut times) {
                times.extend(time_frames()?);
            }
        }
        for ((name, _), times) in contenders.iter().zip(times) {
            workload.add_times(name, times);
        }
    }
    Ok(())
}

struct Job<'a> {
    gpu: &'a Headless,
    shader: &'a Shader,
    pattern: Pattern,
    words: Buffer<u32>,
    cells: Vec<Buffer<u32>>,
}

impl<'a> Job<'a> {
    fn new(gpu: &'a Headless, shader: &'a Shader, pattern: Pattern) -> Outcome<Self> {
        let cell_count = pattern.first_cell(FRAMES - 1, DISPATCHES - 1) + 3;
        let words = gpu.buffer(cell_count * CELL_WORDS)?;
        let cells = (0..cell_count).map(|cell| words.slice(cell * CELL_WORDS..=cell * CELL_WORDS));
        Ok(Self {
            gpu,
            shader,
            pattern,
            cells: cells.collect::<Result<_, _>>()?,
            words,
        })
    }

    /// Times the recording of each frame, runs it, and checks the cells at the end.
    fn time(
        &self,
        mut record: impl FnMut(&mut Recorder, usize) -> Outcome,
    ) -> Outcome<Vec<Duration>> {
        self.gpu.run(|recorder| recorder.fill(&self.words, 0))?;
        let mut expected = vec![0u32; self.cells.len()];
        let mut times = Vec::new();
        for frame in 0..FRAMES {
            let start = Instant::now();
            let mut recorder = self.gpu.record()?;
            record(&mut recorder, frame)?;
            recorder.flush()?;
            times.push(start.elapsed());
            self.gpu.wait(&self.gpu.submit(recorder)?)?;
            for dispatch in 0..DISPATCHES {
                let cells = &mut expected[self.pattern.first_cell(frame, dispatch)..][..3];
                cells[2] = cells
                    .iter()
                    .fold(dispatch as u32, |sum, &cell| sum.wrapping_add(cell));
            }
        }
        let found = Vec::from_iter(
            self.gpu
                .download(&self.words)?
                .into_iter()
                .step_by(CELL_WORDS),
        );
        expect_same_items("cells", &found, &expected)?;
        Ok(times)
    }

    fn with_fanout(&self, uses_handles: bool) -> Outcome<Vec<Duration>> {
        let mut kernels = Kernels::new(self.gpu, self.shader)?;
        let add = kernels.find("Add")?;
        let handles = NAMES
            .iter()
            .map(|name| kernels.handle(name))
            .collect::<Result<Vec<_>, _>>()?;
        let [left, right, sum, amount] = std::array::from_fn(|index| {
            if uses_handles {
                Key::from(&handles[index])
            } else {
                Key::from(NAMES[index])
            }
        });
        for (name, cell) in [left, right, sum].into_iter().zip(&self.cells) {
            kernels.set(name, cell)?;
        }
        self.time(|recorder, frame| {
            for index in 0..DISPATCHES {
                let dispatch = kernels.dispatch(&add).with(amount, index as u32);
                if self.pattern == Pattern::Unchanged {
                    dispatch.groups(recorder, [1, 1, 1])?;
                } else {
                    let cells = &self.cells[self.pattern.first_cell(frame, index)..];
                    dispatch
                        .with(left, &cells[0])
                        .with(right, &cells[1])
                        .with(sum, &cells[2])
                        .groups(recorder, [1, 1, 1])?;
                }
            }
            Ok(())
        })
    }

    /// Writes a set for each dispatch from a pool that each frame resets, or with `keeps_sets`, only
    /// in the first frame. The pipeline is bound once, and a set only when it changes.
    fn with_ash(&self, keeps_sets: bool) -> Outcome<Vec<Duration>> {
        let mut plain = Plain::new(
            self.gpu,
            &Vec::from_iter(self.cells[..3].iter().map(Buffer::bytes)),
        )?;
        let pipeline = plain.pipeline(self.shader, "Add", &[])?;
        let (set_layout, layout) = plain.layouts();
        let ranges = Vec::from_iter(self.cells.iter().map(|cell| {
            vk::DescriptorBufferInfo::default()
                .buffer(cell.raw())
                .offset(cell.byte_offset())
                .range(cell.byte_len())
        }));
        let (device, ty) = (self.gpu.raw_device(), vk::DescriptorType::STORAGE_BUFFER);
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count: 3 * DISPATCHES as u32,
        }];
        let pool_info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(DISPATCHES as u32)
            .pool_sizes(&sizes);
        // SAFETY: the device is alive, and the counts are above zero.
        let pool = unsafe { device.create_descriptor_pool(&pool_info, None)? };
        let (set_layouts, mut sets) = ([set_layout; DISPATCHES], Vec::new());
        let set_info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&set_layouts);
        let (point, stage) = (
            vk::PipelineBindPoint::COMPUTE,
            vk::PipelineStageFlags::COMPUTE_SHADER,
        );
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE)];

        // SAFETY: each frame is waited for before the pool is reset or destroyed, a set is written
        // before it is bound, and the commands reach only `words`.
        unsafe {
            let times = self.time(|recorder, frame| {
                let writes_sets = frame == 0 || !keeps_sets;
                if writes_sets {
                    device.reset_descriptor_pool(pool, Default::default())?;
                    sets = device.allocate_descriptor_sets(&set_info)?;
                }
                Ok(recorder.raw(&[&self.words.bytes()], |device, commands| {
                    device.cmd_bind_pipeline(commands, point, pipeline);
                    for (index, &set) in sets.iter().enumerate() {
                        if index == 0 || self.pattern != Pattern::Unchanged {
                            if writes_sets {
                                let ranges = &ranges[self.pattern.first_cell(frame, index)..][..3];
                                let write = vk::WriteDescriptorSet::default()
                                    .dst_set(set)
                                    .descriptor_type(ty)
                                    .buffer_info(ranges);
                                device.update_descriptor_sets(&[write], &[]);
                            }
                            device.cmd_bind_descriptor_sets(
                                commands,
                                point,
                                layout,
                                0,
                                &[set],
                                &[],
                            );
                        }
                        if index > 0 {
                            device.cmd_pipeline_barrier(
                                commands,
                                stage,
                                stage,
                                Default::default(),
                                &barrier,
                                &[],
                                &[],
                            );
                        }
                        device.cmd_push_constants(
                            commands,
                            layout,
                            vk::ShaderStageFlags::COMPUTE,
                            0,
                            &(index as u32).to_ne_bytes(),
                        );
                        device.cmd_dispatch(commands, 1, 1, 1);
                    }
                })?)
            });
            device.destroy_descriptor_pool(pool, None);
            times
        }
    }
}
