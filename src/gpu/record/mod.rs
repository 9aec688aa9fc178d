//! Recording: commands are listed, then planned, then written to a command buffer.

mod barriers;
pub(super) mod commands;
pub(super) mod dispatch;
pub(super) mod encode;
pub(super) mod repeat;
mod transfer;
pub(super) mod workspace;

use std::fmt;

use ash::vk;

use super::context::InFlight;
use super::{Buffer, Frame, FrameStatus, Gpu, GpuError, Image, Planned, lock};
use crate::Result;
use commands::Command;
use encode::{ANY_COMMAND, Encoder, Scope};
use workspace::Workspace;

/// Records GPU work for one frame, and places barriers between the commands that depend on each other.
///
/// A call that fails records nothing. Dropping a recorder abandons its work.
#[must_use = "a recorder does nothing until it is submitted or finished"]
pub struct Recorder {
    gpu: Gpu,
    frame: Frame,
    pub(super) workspace: Workspace,
    command_buffer: vk::CommandBuffer,
    /// Whether a barrier already parts this recorder from earlier commands.
    has_opened: bool,
    /// How many calls to `all_or_nothing` are under way.
    depth: u32,
    is_launched: bool,
}

impl Recorder {
    pub(super) fn new(
        gpu: &Gpu,
        frame: u64,
        mut workspace: Workspace,
        command_buffer: vk::CommandBuffer,
    ) -> Result<Self> {
        workspace.holder = gpu.device().unique_id();
        workspace.sets.trim(gpu.device())?;
        let frame = Frame::new(frame, &gpu.0.timeline);
        Ok(Self {
            gpu: gpu.clone(),
            frame,
            workspace,
            command_buffer,
            has_opened: false,
            depth: 0,
            is_launched: false,
        })
    }

    /// The device that is recorded for.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The frame's number.
    pub fn frame(&self) -> u64 {
        self.frame.number()
    }

    /// A handle that tells how far this recorder's work has come.
    pub fn watch(&self) -> Frame {
        self.frame.clone()
    }

    /// Gives a new buffer its first contents, and keeps it alive until the frame is done. Commands
    /// do this for their own buffers; call it for one that only the host's commands or a buffer
    /// reference reach.
    pub fn keep<T>(&mut self, buffer: &Buffer<T>) -> Result<()> {
        buffer.identity().check_on(self.gpu.device())?;
        self.workspace.hold_buffer(buffer);
        Ok(())
    }

    /// Like [`keep`](Self::keep), for an image.
    pub fn keep_image(&mut self, image: &Image) -> Result<()> {
        image.identity().check_on(self.gpu.device())?;
        self.workspace.hold_image(image);
        Ok(())
    }

    /// Records `record` under a label that debuggers show. If it fails, nothing of it is recorded.
    pub fn labelled<R>(
        &mut self,
        label: &str,
        record: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if self.gpu.device().debug_utils.is_none() {
            return self.all_or_nothing(record);
        }
        self.all_or_nothing(|recorder| {
            let name_with_nul = recorder
                .workspace
                .list
                .store(label.as_bytes(), label.len() + 1);
            recorder.push(Command::BeginLabel { name_with_nul });
            let value = record(recorder)?;
            recorder.push(Command::EndLabel);
            Ok(value)
        })
    }

    /// Runs `record`, and takes back its commands and readbacks if it fails.
    pub(crate) fn all_or_nothing<R>(
        &mut self,
        record: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let checkpoint = self.workspace.checkpoint();
        self.depth += 1;
        let result = record(self);
        self.depth -= 1;
        if result.is_err() {
            self.workspace
                .roll_back(&checkpoint, self.gpu.device().unique_id());
        }
        result
    }

    pub(super) fn push(&mut self, command: Command) {
        self.workspace.list.push(command, false);
    }

    /// The commands since the last flush, with the barriers between them.
    pub fn planned(&self) -> Vec<Planned> {
        self.workspace.list.planned(&self.workspace.pipelines)
    }

    /// The number of barriers in [`planned`](Self::planned).
    pub fn barrier_count(&self) -> usize {
        self.planned()
            .iter()
            .filter(|entry| **entry == Planned::Barrier)
            .count()
    }

    /// Writes the commands so far into the command buffer. The next ones start with a full barrier.
    pub fn flush(&mut self) -> Result<()> {
        self.encode(None)
    }

    /// Records the caller's own Vulkan commands, with a full barrier on each side.
    ///
    /// `buffers` are [kept](Self::keep). Images of the host's are in the layout that they leave in.
    ///
    /// # Safety
    /// The commands are valid, and what else they use lives until the frame is done.
    pub unsafe fn raw<R>(
        &mut self,
        buffers: &[&Buffer<u8>],
        record: impl FnOnce(&ash::Device, vk::CommandBuffer) -> R,
    ) -> Result<R> {
        buffers.iter().try_for_each(|buffer| self.keep(buffer))?;
        self.encode(Some(ANY_COMMAND))?;
        Ok(record(self.gpu.raw_device(), self.command_buffer))
    }

    /// Writes the commands into the host's command buffer, for the host to submit.
    ///
    /// Before the host's commands touch what these touched, they need a barrier from the compute
    /// shader, transfer and draw-indirect stages. [`finish_before`](Self::finish_before) adds one.
    pub fn finish(self) -> Result<Frame> {
        self.finish_with(None)
    }

    /// Like [`finish`](Self::finish), with a barrier that makes the results visible to the host's
    /// `accesses` in `stages`.
    pub fn finish_before(
        self,
        stages: vk::PipelineStageFlags,
        accesses: vk::AccessFlags,
    ) -> Result<Frame> {
        self.finish_with(Some((stages, accesses)))
    }

    fn finish_with(mut self, next: Option<Scope>) -> Result<Frame> {
        if self.workspace.command_buffers.is_some() {
            return Err(GpuError::WrongRecorder.into());
        }
        self.close(next)?;
        let done_at = self.frame();
        Ok(self.launch(done_at))
    }

    /// Writes the last commands, then the stamps that prove to the CPU that they ran.
    pub(super) fn close(&mut self, next: Option<Scope>) -> Result<()> {
        self.encode(next)?;
        if self.workspace.receipts.is_empty() {
            return Ok(());
        }
        let device = self.gpu.device();
        // SAFETY: the command buffer is recording, and the workspace holds every buffer and pool named.
        unsafe {
            let encoder = Encoder::new(device, self.command_buffer);
            if !self.has_opened {
                encoder.barrier(ANY_COMMAND, ANY_COMMAND, &mut []);
            }
            self.workspace
                .queries
                .record_copies(&device.raw, self.command_buffer);
            for receipt in &self.workspace.receipts {
                receipt.record_stamp(&device.raw, self.command_buffer);
            }
            encoder.barrier(
                ANY_COMMAND,
                (vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ),
                &mut [],
            );
        }
        Ok(())
    }

    /// Hands what the frame uses to the device, until the timeline reaches `done_at`.
    pub(super) fn launch(mut self, done_at: u64) -> Frame {
        self.is_launched = true;
        self.frame.launch(done_at);
        let flight = InFlight {
            frame: self.watch(),
            workspace: std::mem::take(&mut self.workspace),
        };
        lock(&self.gpu.0.in_flight).push(flight);
        self.watch()
    }

    /// Writes the listed commands, after a full barrier, and then a barrier to `next` if there is one.
    fn encode(&mut self, next: Option<Scope>) -> Result<()> {
        let device = self.gpu.device();
        device.check_alive()?;
        if self.depth > 0 {
            return Err(GpuError::invalid(
                "flush",
                "commands under a label must stay open to being taken back",
            ));
        }
        let workspace = &mut self.workspace;
        // SAFETY: the command buffer is recording, by the host's promise or because it is our own.
        // Each command was checked as it was listed, and the workspace holds what it uses.
        let encoder = unsafe {
            // A headless device initialises new objects at submission, when the order is known.
            if workspace.command_buffers.is_none() {
                workspace.first_uses.record(device, self.command_buffer);
            }
            workspace
                .queries
                .record_resets(&device.raw, self.command_buffer);
            Encoder::new(device, self.command_buffer)
        };

        let has_work = workspace.list.has_work()
            || workspace
                .visitors
                .iter()
                .any(|(image, layout)| *layout != image.layouts.leaves);
        let (mut arrivals, mut departures) = (Vec::new(), Vec::new());
        for (image, layout) in workspace.visitors.iter_mut().filter(|_| has_work) {
            let (working, leaves) = (image.layouts.working, image.layouts.leaves);
            arrivals.extend((*layout != working).then(|| image.transition(*layout, working)));
            departures.extend((working != leaves).then(|| image.transition(working, leaves)));
            *layout = leaves;
        }

        if has_work || next.is_some() {
            encoder.barrier(ANY_COMMAND, ANY_COMMAND, &mut arrivals);
            self.has_opened = true;
        }
        let barriers = workspace
            .planner
            .plan(&workspace.list.steps, &workspace.list.accesses);
        encoder.commands(&workspace.list, barriers, &workspace.pipelines);
        if !departures.is_empty() {
            encoder.barrier(ANY_COMMAND, ANY_COMMAND, &mut departures);
        } else if let Some(next) = next.filter(|_| has_work) {
            encoder.barrier(ANY_COMMAND, next, &mut []);
        }
        workspace.list.clear();
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if !self.is_launched {
            self.frame.abandon();
            self.gpu
                .0
                .recycle(std::mem::take(&mut self.workspace), FrameStatus::Abandoned);
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Recorder")
            .field("frame", &self.frame())
            .field("planned", &self.planned())
            .finish()
    }
}
