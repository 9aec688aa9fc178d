//! A stand-in for a renderer: it owns the queue, the command buffers and the frame numbers.

use std::cell::RefCell;
use std::collections::VecDeque;

use fanout::gpu::{Gpu, Host, Progress, Recorder, ash, vk};

use super::TestGpu;

const TIMEOUT_NANOSECONDS: u64 = 120_000_000_000;

/// Uses a test device as a renderer would use its own, and lends it to the library as `gpu`.
pub struct TestHost {
    pub gpu: Gpu,
    pub device: ash::Device,
    queue: vk::Queue,
    progress: Progress,
    /// Each command buffer has its own pool, so that threads can record at once.
    spare: RefCell<Vec<Commands>>,
    in_flight: RefCell<VecDeque<(u64, vk::Fence, Vec<Commands>)>>,
    _entry: ash::Entry,
    pub owner: TestGpu,
}

/// One of the host's command buffers, in the recording state.
#[derive(Clone, Copy)]
pub struct Commands {
    pool: vk::CommandPool,
    pub raw: vk::CommandBuffer,
}

/// The system's Vulkan loader.
pub fn system_entry() -> ash::Entry {
    // SAFETY: the system's loader is trusted.
    unsafe { ash::Entry::load() }.expect("the tests need a Vulkan loader")
}

impl TestHost {
    /// A host with a timeline semaphore, where the device has them.
    pub fn new() -> Self {
        Self::with(system_entry(), |_, _| ())
    }

    /// A host that reports frames from its fences.
    pub fn with_fences() -> Self {
        Self::with(system_entry(), |host, _| host.progress = Progress::Fences)
    }

    /// A host whose description `adjust` has changed. The library calls Vulkan through `entry`.
    pub fn with(entry: ash::Entry, adjust: impl FnOnce(&mut Host, &Gpu)) -> Self {
        let owner = super::gpu();
        let device = owner.raw_device().clone();
        let mut host = describe(&entry, &owner);
        if owner.capabilities().api_version >= vk::API_VERSION_1_2
            && host.features.timeline_semaphore
        {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            // SAFETY: the feature is enabled.
            let semaphore = unsafe {
                device.create_semaphore(
                    &vk::SemaphoreCreateInfo::default().push_next(&mut kind),
                    None,
                )
            };
            host.progress = Progress::Timeline(semaphore.expect("a semaphore"));
        }
        let offered = host.progress;
        adjust(&mut host, &owner);
        let progress = host.progress;
        // SAFETY: the description is that of a live device, and an unwanted semaphore was never used.
        let (gpu, queue) = unsafe {
            if let Progress::Timeline(unwanted) = offered
                && offered != progress
            {
                device.destroy_semaphore(unwanted, None);
            }
            (
                Gpu::adopt(host).expect("an adopted device"),
                device.get_device_queue(owner.queue_family(), 0),
            )
        };
        Self {
            gpu,
            device,
            queue,
            progress,
            spare: RefCell::default(),
            in_flight: RefCell::default(),
            _entry: entry,
            owner,
        }
    }

    pub fn begin(&self) -> Commands {
        let device = &self.device;
        // SAFETY: a spare pool's frame is over, and a new one is in no use.
        unsafe {
            let commands = self.spare.borrow_mut().pop().unwrap_or_else(|| {
                let info = vk::CommandPoolCreateInfo::default()
                    .queue_family_index(self.owner.queue_family());
                let pool = device
                    .create_command_pool(&info, None)
                    .expect("a command pool");
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1);
                Commands {
                    pool,
                    raw: device
                        .allocate_command_buffers(&info)
                        .expect("a command buffer")[0],
                }
            });
            device
                .begin_command_buffer(commands.raw, &Default::default())
                .expect("a begun command buffer");
            commands
        }
    }

    /// Records one recorder's work for `frame`. The caller submits, discards or abandons the result.
    pub fn record<R>(
        &self,
        frame: u64,
        record: impl FnOnce(&mut Recorder) -> fanout::Result<R>,
    ) -> fanout::Result<(Commands, R)> {
        let commands = self.begin();
        // SAFETY: the command buffer is recording, and is discarded if this fails.
        let recorded =
            unsafe { self.gpu.record_into(commands.raw, frame) }.and_then(|mut recorder| {
                let value = record(&mut recorder)?;
                recorder.finish()?;
                Ok((commands, value))
            });
        recorded.inspect_err(|_| self.discard(commands))
    }

    /// Records and submits `frame`, and waits for it.
    pub fn run<R>(
        &self,
        frame: u64,
        record: impl FnOnce(&mut Recorder) -> fanout::Result<R>,
    ) -> fanout::Result<R> {
        let (commands, value) = self.record(frame, record)?;
        self.submit(frame, &[commands]);
        self.wait_until_in_flight(0)?;
        Ok(value)
    }

    pub fn submit(&self, frame: u64, commands: &[Commands]) {
        let buffers: Vec<_> = commands.iter().map(|commands| commands.raw).collect();
        let values = [frame];
        let mut timeline =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let mut info = vk::SubmitInfo::default().command_buffers(&buffers);
        if let Progress::Timeline(semaphore) = &self.progress {
            info = info
                .signal_semaphores(std::slice::from_ref(semaphore))
                .push_next(&mut timeline);
        }
        // SAFETY: the buffers are recording, and only this thread uses the queue.
        unsafe {
            for &buffer in &buffers {
                self.device
                    .end_command_buffer(buffer)
                    .expect("an ended command buffer");
            }
            let fence = self
                .device
                .create_fence(&Default::default(), None)
                .expect("a fence");
            self.device
                .queue_submit(self.queue, &[info], fence)
                .expect("a submission");
            self.in_flight
                .borrow_mut()
                .push_back((frame, fence, commands.to_vec()));
        }
    }

    /// Throws a command buffer away without telling the library.
    pub fn discard(&self, commands: Commands) {
        // SAFETY: the buffer was not submitted, or its frame is over.
        unsafe {
            self.device
                .reset_command_pool(commands.pool, Default::default())
        }
        .expect("a reset pool");
        self.spare.borrow_mut().push(commands);
    }

    pub fn abandon(&self, frame: u64, commands: Commands) -> fanout::Result<()> {
        // SAFETY: the frame's one command buffer is discarded below.
        unsafe { self.gpu.abandon(frame)? };
        self.discard(commands);
        Ok(())
    }

    /// Waits for the oldest frames until only `frames` are in flight.
    pub fn wait_until_in_flight(&self, frames: usize) -> fanout::Result<()> {
        while self.in_flight.borrow().len() > frames {
            let (frame, fence, commands) =
                self.in_flight.borrow_mut().pop_front().expect("a frame");
            // SAFETY: the fence was submitted, and says that the frame is done.
            unsafe {
                self.device
                    .wait_for_fences(&[fence], true, TIMEOUT_NANOSECONDS)
                    .expect("a finished frame");
                self.device.destroy_fence(fence, None);
                commands
                    .into_iter()
                    .for_each(|commands| self.discard(commands));
                match self.progress {
                    Progress::Fences => self.gpu.frame_finished(frame)?,
                    Progress::Timeline(semaphore) => {
                        // A driver may signal the fence a moment before the semaphore.
                        let (semaphores, values) = ([semaphore], [frame]);
                        let info = vk::SemaphoreWaitInfo::default()
                            .semaphores(&semaphores)
                            .values(&values);
                        self.device
                            .wait_semaphores(&info, TIMEOUT_NANOSECONDS)
                            .expect("a signalled timeline");
                        self.gpu.retire_frames()?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A test device as a host would describe it, with fences.
pub fn describe(entry: &ash::Entry, owner: &Gpu) -> Host {
    let mut host = Host::new(
        entry,
        owner.raw_instance(),
        owner.raw_physical_device(),
        owner.raw_device(),
        owner.queue_family(),
    );
    host.api_version = owner.capabilities().api_version;
    host.features = owner.capabilities().features;
    host.ceiling = Some(*owner.capabilities());
    host.debug_utils = super::is_validating();
    host
}

impl Drop for TestHost {
    fn drop(&mut self) {
        // SAFETY: nothing is destroyed until the device is idle.
        unsafe {
            self.device.device_wait_idle().expect("an idle device");
            self.gpu.shutdown();
            for (_, fence, commands) in self.in_flight.take() {
                self.device.destroy_fence(fence, None);
                self.spare.get_mut().extend(commands);
            }
            for commands in self.spare.take() {
                self.device.destroy_command_pool(commands.pool, None);
            }
            if let Progress::Timeline(semaphore) = self.progress {
                self.device.destroy_semaphore(semaphore, None);
            }
        }
    }
}
