//! A device of the library's own, which can submit and wait.

pub(super) mod builder;
pub(super) mod command_buffers;
mod instance;
mod transfer;

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ash::vk;

use super::frame::Source;
use super::{DeviceInfo, Frame, Gpu, GpuError, HeadlessBuilder, Recorder, lock};
use crate::Result;
use command_buffers::CommandBuffers;

/// A Vulkan device of the library's own, for programs with no renderer. It derefs to [`Gpu`].
///
/// Copies of several MiB to and from it are shared among [threads](HeadlessBuilder::threads), which end
/// with the call.
///
/// ```
/// let gpu = fanout::Headless::new()?;
/// let numbers = gpu.buffer::<u32>(4)?;
/// gpu.run(|recorder| recorder.fill(&numbers.slice(2..)?, 7))?;
/// assert_eq!(gpu.download(&numbers)?, [0, 0, 7, 7]);
/// # Ok::<(), fanout::Error>(())
/// ```
#[derive(Debug)]
pub struct Headless {
    gpu: Gpu,
    queue: Mutex<Queue>,
    next_frame: AtomicU64,
    timeout: Duration,
}

#[derive(Debug)]
struct Queue {
    raw: vk::Queue,
    /// Threads may submit frames in any order, so the timeline counts submissions.
    submissions: u64,
    last_frame: Option<Frame>,
}

impl Headless {
    /// Opens the best device: a discrete GPU, then an integrated one, then one that runs on the CPU.
    ///
    /// The environment variable `FANOUT_DEVICE` picks another, by index or by part of its name.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Chooses the device, its queue, its capabilities or validation.
    pub fn builder() -> HeadlessBuilder {
        HeadlessBuilder::default()
    }

    /// Lists the devices, best first.
    pub fn devices() -> Result<Vec<DeviceInfo>> {
        Self::builder().devices()
    }

    /// Records with `record`, submits, and waits until the GPU is done.
    pub fn run<R>(&self, record: impl FnOnce(&mut Recorder) -> Result<R>) -> Result<R> {
        let mut recorder = self.record()?;
        let value = record(&mut recorder)?;
        self.wait(&self.submit(recorder)?)?;
        Ok(value)
    }

    /// Opens a recorder for the next frame.
    pub fn record(&self) -> Result<Recorder> {
        self.retire_frames()?;
        let mut workspace = self.gpu.0.take_workspace();
        let buffers = CommandBuffers::open(self.device(), workspace.command_buffers.take())?;
        let main = buffers.main;
        workspace.command_buffers = Some(buffers);
        Recorder::new(
            &self.gpu,
            self.next_frame.fetch_add(1, Ordering::Relaxed),
            workspace,
            main,
        )
    }

    /// Sends a recorder's work to the GPU, without waiting. Frames run in the order of submission.
    pub fn submit(&self, mut recorder: Recorder) -> Result<Frame> {
        let device = self.device();
        let buffers = recorder
            .workspace
            .command_buffers
            .as_ref()
            .filter(|_| Arc::ptr_eq(recorder.gpu().device(), device));
        let [preamble, main] = buffers
            .map(|buffers| [buffers.preamble, buffers.main])
            .ok_or(GpuError::WrongRecorder)?;
        recorder.close(None)?;
        // SAFETY: `record` began the buffer, and the recorder owns its pool.
        unsafe { command_buffers::end(device, main)? };

        let mut queue = lock(&self.queue);
        // If this fails, the recorder must give back its first uses before another frame is submitted.
        let mut recorder = recorder;
        let first_uses = &mut recorder.workspace.first_uses;
        let buffers: &[_] = if first_uses.undecided.is_empty() {
            &[main]
        } else {
            // SAFETY: the preamble was reset with its pool, and the lock fixes the order of frames.
            unsafe {
                command_buffers::begin(device, preamble)?;
                first_uses.record(device, preamble);
                command_buffers::end(device, preamble)?;
            }
            &[preamble, main]
        };
        self.send(&mut queue, buffers)?;
        let frame = recorder.launch(queue.submissions);
        queue.last_frame = Some(frame.clone());
        Ok(frame)
    }

    /// Waits until `frame` is done, for at most the [timeout](HeadlessBuilder::timeout).
    pub fn wait(&self, frame: &Frame) -> Result<()> {
        frame.wait(self.timeout)?;
        self.retire_frames()
    }

    /// Waits until every submitted frame is done.
    pub fn wait_idle(&self) -> Result<()> {
        let last_frame = lock(&self.queue).last_frame.clone();
        last_frame.map_or(Ok(()), |frame| self.wait(&frame))
    }

    fn send(&self, queue: &mut Queue, buffers: &[vk::CommandBuffer]) -> Result<()> {
        let device = self.device();
        let value = queue.submissions + 1;
        let info = vk::SubmitInfo::default().command_buffers(buffers);
        let submit = |info, fence| {
            // SAFETY: the queue is locked, and the buffers are complete and kept until the frame is done.
            let submitted = unsafe { device.raw.queue_submit(queue.raw, &[info], fence) };
            device.check("vkQueueSubmit", submitted)
        };
        match &self.gpu.0.timeline.source {
            Source::Semaphore(semaphore) => {
                let (semaphores, values) = ([semaphore.raw], [value]);
                let mut timeline =
                    vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
                submit(
                    info.signal_semaphores(&semaphores).push_next(&mut timeline),
                    vk::Fence::null(),
                )?;
            }
            Source::Fences(fences) => {
                let fence = lock(fences).take(device)?;
                submit(info, fence.raw)?;
                lock(fences).pending.push_back((value, fence));
            }
            Source::Reported => return Err(GpuError::WrongRecorder.into()),
        }
        queue.submissions = value;
        Ok(())
    }
}

impl Deref for Headless {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        &self.gpu
    }
}

/// Waits for the frames in flight. The device itself goes when its last buffer, image or kernel does.
impl Drop for Headless {
    fn drop(&mut self) {
        if let Err(error) = self.wait_idle() {
            log::warn!("the device did not come to rest: {error}");
        }
    }
}
