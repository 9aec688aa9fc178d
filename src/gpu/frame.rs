//! Frames as numbers on a timeline.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ash::{khr, vk};

use super::device::Device;
use super::device::objects::Owned;
use super::{GpuError, lock};
use crate::Result;

/// How far a [`Frame`] has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameStatus {
    /// Its recorder is still open.
    Recording,
    /// It was submitted, or handed to the host to submit.
    InFlight,
    /// The GPU has finished it.
    Done,
    /// It will never run.
    Abandoned,
}

/// The work of one [`Recorder`](super::Recorder), to ask after without waiting.
#[derive(Clone)]
pub struct Frame(Arc<FrameState>);

struct FrameState {
    number: u64,
    timeline: Arc<Timeline>,
    /// The timeline's value once the frame is done, or one of the two marks below.
    done_at: AtomicU64,
}

const RECORDING: u64 = u64::MAX;
const ABANDONED: u64 = u64::MAX - 1;

impl Frame {
    pub(super) fn new(number: u64, timeline: &Arc<Timeline>) -> Self {
        Self(Arc::new(FrameState {
            number,
            timeline: Arc::clone(timeline),
            done_at: AtomicU64::new(RECORDING),
        }))
    }

    /// The frame's number.
    pub fn number(&self) -> u64 {
        self.0.number
    }

    /// How far the frame has come. It never waits.
    pub fn status(&self) -> Result<FrameStatus> {
        let timeline = &self.0.timeline;
        timeline.device.check_alive()?;
        match self.status_at(timeline.last_seen()) {
            FrameStatus::InFlight => Ok(self.status_at(timeline.poll()?)),
            settled => Ok(settled),
        }
    }

    pub(super) fn status_at(&self, finished: u64) -> FrameStatus {
        match self.0.done_at.load(Ordering::Acquire) {
            RECORDING => FrameStatus::Recording,
            ABANDONED => FrameStatus::Abandoned,
            value if value <= finished => FrameStatus::Done,
            _ => FrameStatus::InFlight,
        }
    }

    /// Gives the error that says why the frame's results cannot be read, unless they can.
    pub(super) fn check_done(&self) -> Result<()> {
        let frame = self.number();
        match self.status()? {
            FrameStatus::Done => Ok(()),
            FrameStatus::Recording => Err(GpuError::NeverSubmitted { frame }.into()),
            FrameStatus::InFlight => Err(GpuError::NotReady { frame }.into()),
            FrameStatus::Abandoned => Err(GpuError::Abandoned { frame }.into()),
        }
    }

    pub(super) fn wait(&self, timeout: Duration) -> Result<()> {
        if self.status()? == FrameStatus::InFlight
            && !self
                .0
                .timeline
                .wait(self.0.done_at.load(Ordering::Acquire), timeout)?
        {
            return Err(GpuError::Timeout {
                frame: self.number(),
                waited: timeout,
            }
            .into());
        }
        self.check_done()
    }

    pub(super) fn launch(&self, done_at: u64) {
        self.0.done_at.store(done_at, Ordering::Release);
    }

    pub(super) fn abandon(&self) {
        self.0.done_at.store(ABANDONED, Ordering::Release);
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Frame")
            .field(&self.number())
            .finish()
    }
}

/// One counter of finished work, backed by a timeline semaphore, by fences or by the host's word.
pub(super) struct Timeline {
    device: Arc<Device>,
    finished: AtomicU64,
    pub source: Source,
}

pub(super) enum Source {
    Semaphore(Semaphore),
    Fences(Mutex<Fences>),
    Reported,
}

pub(super) struct Semaphore {
    pub raw: vk::Semaphore,
    functions: khr::timeline_semaphore::DeviceFn,
    _owned: Option<Owned<vk::Semaphore>>,
}

pub(super) type Fence = Arc<Owned<vk::Fence>>;

#[derive(Default)]
pub(super) struct Fences {
    pub pending: VecDeque<(u64, Fence)>,
    signalled: Vec<Fence>,
}

impl Semaphore {
    pub fn create(device: &Arc<Device>) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the feature is enabled.
        let owned = device.create("vkCreateSemaphore", "fanout frames", |raw| unsafe {
            raw.create_semaphore(&info, None)
        })?;
        let borrowed = Self::borrow(device, owned.raw)?;
        Ok(Self {
            _owned: Some(owned),
            ..borrowed
        })
    }

    pub fn borrow(device: &Device, raw: vk::Semaphore) -> Result<Self> {
        let functions = if device.enabled_api_version >= vk::API_VERSION_1_2 {
            let core = device.raw.fp_v1_2();
            khr::timeline_semaphore::DeviceFn {
                get_semaphore_counter_value_khr: core.get_semaphore_counter_value,
                wait_semaphores_khr: core.wait_semaphores,
                signal_semaphore_khr: core.signal_semaphore,
            }
        } else {
            // Vulkan 1.1 has these functions under their KHR names only.
            device.check_function("VK_KHR_timeline_semaphore", c"vkWaitSemaphoresKHR")?;
            khr::timeline_semaphore::Device::new(&device.instance, &device.raw)
                .fp()
                .clone()
        };
        Ok(Self {
            raw,
            functions,
            _owned: None,
        })
    }
}

impl Fences {
    /// An unsignalled fence for the next submission.
    pub fn take(&mut self, device: &Arc<Device>) -> Result<Fence> {
        // A fence that another thread still waits on must not be reset.
        if let Some(index) = self
            .signalled
            .iter()
            .position(|fence| Arc::strong_count(fence) == 1)
        {
            let fence = self.signalled.swap_remove(index);
            // SAFETY: the fence has signalled, and nothing else holds it.
            device.check("vkResetFences", unsafe {
                device.raw.reset_fences(&[fence.raw])
            })?;
            return Ok(fence);
        }
        let info = vk::FenceCreateInfo::default();
        // SAFETY: the default info is valid.
        device
            .create("vkCreateFence", "fanout frame", |raw| unsafe {
                raw.create_fence(&info, None)
            })
            .map(Arc::new)
    }
}

impl Timeline {
    pub fn new(device: &Arc<Device>, source: Source) -> Arc<Self> {
        Arc::new(Self {
            device: Arc::clone(device),
            finished: AtomicU64::new(0),
            source,
        })
    }

    pub fn last_seen(&self) -> u64 {
        self.finished.load(Ordering::Acquire)
    }

    pub fn advance(&self, finished: u64) {
        self.finished.fetch_max(finished, Ordering::AcqRel);
    }

    /// The newest finished value, without waiting.
    pub fn poll(&self) -> Result<u64> {
        let device = &self.device;
        device.check_alive()?;
        match &self.source {
            Source::Semaphore(semaphore) => {
                let mut value = 0;
                let read = semaphore.functions.get_semaphore_counter_value_khr;
                // SAFETY: the semaphore is a live timeline semaphore of this device.
                let result = unsafe { read(device.raw.handle(), semaphore.raw, &mut value) };
                device.check("vkGetSemaphoreCounterValue", result.result())?;
                // Some drivers answer a lost device with the largest value, and no error.
                if value == u64::MAX {
                    device.mark_lost();
                    return Err(GpuError::DeviceLost.into());
                }
                self.advance(value);
            }
            Source::Fences(fences) => {
                let mut fences = lock(fences);
                while let Some((value, fence)) = fences.pending.front().cloned() {
                    // SAFETY: the fence is alive.
                    if !device.check("vkGetFenceStatus", unsafe {
                        device.raw.get_fence_status(fence.raw)
                    })? {
                        break;
                    }
                    self.advance(value);
                    fences.pending.pop_front();
                    fences.signalled.push(fence);
                }
            }
            Source::Reported => {}
        }
        Ok(self.last_seen())
    }

    /// Waits for `value`, and says whether it came in time.
    fn wait(&self, value: u64, timeout: Duration) -> Result<bool> {
        let device = &self.device;
        let nanoseconds = u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX);
        let (call, result) = match &self.source {
            Source::Semaphore(semaphore) => {
                let (semaphores, values) = ([semaphore.raw], [value]);
                let info = vk::SemaphoreWaitInfo::default()
                    .semaphores(&semaphores)
                    .values(&values);
                // SAFETY: the semaphore is a live timeline semaphore of this device.
                let result = unsafe {
                    (semaphore.functions.wait_semaphores_khr)(
                        device.raw.handle(),
                        &info,
                        nanoseconds,
                    )
                };
                ("vkWaitSemaphores", result.result())
            }
            Source::Fences(fences) => {
                let pending = lock(fences)
                    .pending
                    .iter()
                    .find(|(signals, _)| *signals == value)
                    .cloned();
                // SAFETY: the fence was submitted, and is not reset while it is held here.
                let wait = |(_, fence): (u64, Fence)| unsafe {
                    device.raw.wait_for_fences(&[fence.raw], true, nanoseconds)
                };
                ("vkWaitForFences", pending.map_or(Ok(()), wait))
            }
            Source::Reported => return Ok(self.last_seen() >= value),
        };
        if result == Err(vk::Result::TIMEOUT) {
            return Ok(false);
        }
        device.check(call, result).map(|()| true)
    }
}
