//! The frame loop: two frames in flight, followed by fences.

use ash::{Device, vk};
use fanout::gpu::Filter;
use fanout::stats::Snapshot;
use fanout::{Image, Recorder};

use crate::Outcome;
use crate::cleanup::Cleanup;
use crate::context::Context;
use crate::draw::StreakPass;
use crate::fireworks::Fireworks;
use crate::post::{Post, PostImages};
use crate::target::Target;

pub const FRAMES_IN_FLIGHT: u64 = 2;
pub const TIMEOUT_NANOSECONDS: u64 = 60_000_000_000;

struct FrameSlot {
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

/// A swapchain image, with the semaphores that guard it.
pub struct Screen<'a> {
    pub image: &'a Image,
    pub acquired: vk::Semaphore,
    pub drawn: vk::Semaphore,
}

pub struct Renderer {
    fireworks: Fireworks,
    post: Post,
    post_images: PostImages,
    target: Target,
    pass: StreakPass,
    slots: Vec<FrameSlot>,
    /// The number of the last frame that was submitted.
    pub frame: u64,
    /// The graph's statistics, over the frames that have been heard from.
    pub statistics: Snapshot,
    _cleanup: Cleanup,
    /// It comes last, to be dropped last.
    pub context: Context,
}

impl Renderer {
    pub fn new(context: Context, size: [u32; 2]) -> Outcome<Self> {
        let (device, gpu) = (&context.device, &context.gpu);
        // fanout checks the size against the device's limits, before the renderer's own image is made.
        let post_images = PostImages::new(gpu, size)?;
        let fireworks = Fireworks::new(gpu)?;
        let pass = StreakPass::new(device, &fireworks)?;
        let target = Target::new(&context, pass.render_pass, size)?;
        let mut cleanup = Cleanup::default();
        let slots = (0..FRAMES_IN_FLIGHT)
            .map(|_| create_slot(&context, &mut cleanup))
            .collect::<Outcome<_>>()?;
        let (post, statistics) = (Post::new(gpu)?, Snapshot::default());
        Ok(Self {
            fireworks,
            post,
            post_images,
            target,
            pass,
            slots,
            frame: 0,
            statistics,
            _cleanup: cleanup,
            context,
        })
    }

    pub fn resize(&mut self, size: [u32; 2]) -> Outcome {
        self.post_images = PostImages::new(&self.context.gpu, size)?;
        self.wait_idle()?;
        self.target = Target::new(&self.context, self.pass.render_pass, size)?;
        Ok(())
    }

    /// Waits until the next frame's slot is free, and takes the statistics that have arrived.
    pub fn wait_for_slot(&mut self) -> Outcome {
        let fence = self.next_slot().fence;
        // SAFETY: the fence is that of the frame which last had the slot, and frames finish in order.
        unsafe {
            self.context
                .device
                .wait_for_fences(&[fence], true, TIMEOUT_NANOSECONDS)?;
            self.context
                .gpu
                .frame_finished((self.frame + 1).saturating_sub(FRAMES_IN_FLIGHT))?;
        }
        self.collect_statistics()
    }

    pub fn wait_idle(&mut self) -> Outcome {
        // SAFETY: an idle device has finished every frame.
        unsafe {
            self.context.device.device_wait_idle()?;
            self.context.gpu.frame_finished(self.frame)?;
        }
        self.collect_statistics()
    }

    /// Records and submits a frame, after [`wait_for_slot`](Self::wait_for_slot). `last` may record
    /// more on the finished picture.
    pub fn draw<R>(
        &mut self,
        seconds: f32,
        screen: Option<Screen<'_>>,
        last: impl FnOnce(&mut Recorder, &Image) -> fanout::Result<R>,
    ) -> Outcome<R> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let &FrameSlot {
            pool,
            commands,
            fence,
        } = self.next_slot();
        let (device, gpu, frame) = (&self.context.device, &self.context.gpu, self.frame + 1);
        // SAFETY: the slot's last frame is done. The command buffer is submitted once below, and
        // after an error the program ends without submitting it.
        unsafe {
            device.reset_command_pool(pool, Default::default())?;
            device.begin_command_buffer(
                commands,
                &vk::CommandBufferBeginInfo::default()
                    .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT),
            )?;

            let mut recorder = gpu.record_into(commands, frame)?;
            self.fireworks.record(&mut recorder, seconds)?;
            recorder.finish_before(
                Stage::DRAW_INDIRECT | Stage::VERTEX_SHADER,
                Access::INDIRECT_COMMAND_READ | Access::SHADER_READ,
            )?;

            self.pass
                .record(device, commands, &self.target, &self.fireworks);

            let mut recorder = gpu.record_into(commands, frame)?;
            let picture = &self.post_images.picture;
            self.post.record(
                &mut recorder,
                &self.target.light,
                &self.post_images,
                seconds,
            )?;
            if let Some(screen) = &screen {
                self.post
                    .blitter
                    .blit(&mut recorder, picture, screen.image, Filter::NEAREST)?;
            }
            let result = last(&mut recorder, picture)?;
            recorder.finish()?;

            device.end_command_buffer(commands)?;
            let mut submit =
                vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            if let Some(screen) = &screen {
                submit = submit
                    .wait_semaphores(std::slice::from_ref(&screen.acquired))
                    .wait_dst_stage_mask(&[Stage::COLOR_ATTACHMENT_OUTPUT])
                    .signal_semaphores(std::slice::from_ref(&screen.drawn));
            }
            device.reset_fences(&[fence])?;
            device.queue_submit(self.context.queue, &[submit], fence)?;
            self.frame = frame;
            Ok(result)
        }
    }

    fn next_slot(&self) -> &FrameSlot {
        &self.slots[(self.frame % FRAMES_IN_FLIGHT) as usize]
    }

    fn collect_statistics(&mut self) -> Outcome {
        while let Some(report) = self.fireworks.poll()? {
            for finding in &report.findings {
                eprintln!("frame {}: {finding}", report.frame);
            }
            self.statistics.accumulate(&report.statistics)?;
        }
        Ok(())
    }
}

impl Drop for Renderer {
    fn drop(&mut self) {
        // A wait that fails means a lost device, which is as safe to tear down.
        let _ = self.wait_idle();
    }
}

fn create_slot(context: &Context, cleanup: &mut Cleanup) -> Outcome<FrameSlot> {
    let device = &context.device;
    let pool_info =
        vk::CommandPoolCreateInfo::default().queue_family_index(context.gpu.queue_family());
    let fence_info = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
    // SAFETY: the device has this queue family.
    unsafe {
        let pool = cleanup.own(
            device,
            device.create_command_pool(&pool_info, None)?,
            Device::destroy_command_pool,
        );
        let commands = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1),
        )?[0];
        let fence = cleanup.own(
            device,
            device.create_fence(&fence_info, None)?,
            Device::destroy_fence,
        );
        Ok(FrameSlot {
            pool,
            commands,
            fence,
        })
    }
}
