//! All that one recorder holds until its frame is done. The storage then serves a later recorder.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::barriers::{Access, Planner};
use super::commands::CommandList;
use crate::gpu::headless::command_buffers::CommandBuffers;
use crate::gpu::pipeline::descriptors::{Descriptor, SetCache};
use crate::gpu::readback::Receipt;
use crate::gpu::readback::timestamp::Queries;
use crate::gpu::resource::buffer::BufferObject;
use crate::gpu::resource::first_use::{FirstUses, NewObject};
use crate::gpu::resource::image::{ImageObject, Layouts};
use crate::gpu::resource::staging::Lease;
use crate::gpu::{Buffer, FrameStatus, Image, Pipeline, Sampler};

#[derive(Default)]
pub(in crate::gpu) struct Workspace {
    pub list: CommandList,
    pub planner: Planner,
    pub sets: SetCache,
    /// The descriptors of the dispatch being recorded.
    pub descriptors: Vec<Descriptor>,
    pub queries: Queries,
    /// Only a headless device has command buffers of its own.
    pub command_buffers: Option<CommandBuffers>,

    /// Marks the objects that this recorder already holds.
    pub holder: u64,
    held: Vec<Arc<dyn Send + Sync>>,
    pub pipelines: Vec<Pipeline>,
    pub first_uses: FirstUses,
    /// Images that change layout, each with the layout that it has between flushes.
    pub visitors: Vec<(Arc<ImageObject>, vk::ImageLayout)>,
    pub receipts: Vec<Arc<Receipt>>,
    pub uploads: Vec<Lease>,
    /// The bytes taken from the last of `uploads`.
    pub uploaded: u64,
}

/// A point in a recording to go back to.
pub(super) struct Checkpoint {
    commands: usize,
    first_uses: usize,
    visitors: usize,
    receipts: usize,
    queries: usize,
}

impl Workspace {
    #[inline]
    pub fn hold_buffer<T>(&mut self, buffer: &Buffer<T>) {
        if buffer.object.identity.is_new_to(self.holder) {
            self.hold_new_buffer(&buffer.object);
        }
    }

    #[inline(never)]
    fn hold_new_buffer(&mut self, object: &Arc<BufferObject>) {
        self.held.push(object.clone());
        if object.first_use.is_pending() {
            let object = NewObject::Buffer(Arc::clone(object));
            self.first_uses.undecided.push(object);
        }
    }

    pub fn hold_image(&mut self, image: &Image) {
        let object = &image.object;
        if object.identity.is_new_to(self.holder) {
            self.held.push(object.clone());
            if object.first_use.is_pending() {
                self.first_uses
                    .undecided
                    .push(NewObject::Image(Arc::clone(object)));
            }
            let Layouts {
                arrives,
                working,
                leaves,
            } = object.layouts;
            if (arrives, leaves) != (working, working)
                && self
                    .visitors
                    .iter()
                    .all(|(known, _)| known.raw != object.raw)
            {
                self.visitors.push((Arc::clone(object), arrives));
            }
        }
    }

    pub fn hold_sampler(&mut self, sampler: &Sampler) {
        if sampler.0.identity.is_new_to(self.holder) {
            self.held.push(sampler.0.clone());
        }
    }

    /// Returns the pipeline's index in `pipelines`.
    pub fn hold_pipeline(&mut self, pipeline: &Pipeline) -> usize {
        const RECENT: usize = 8;
        let mut recent = self.pipelines.iter().enumerate().rev().take(RECENT);
        let known = recent
            .find(|(_, known)| Arc::ptr_eq(&known.0, &pipeline.0))
            .map(|(index, _)| index);
        known.unwrap_or_else(|| {
            self.pipelines.push(pipeline.clone());
            self.pipelines.len() - 1
        })
    }

    /// Notes that the next command reads or writes `buffer`.
    #[inline]
    pub fn touch_buffer<T>(&mut self, buffer: &Buffer<T>, writes: bool) {
        self.hold_buffer(buffer);
        let start = buffer.byte_offset();
        self.list.accesses.push(Access::new(
            buffer.raw().as_raw(),
            start..start + buffer.byte_len(),
            writes,
        ));
    }

    /// Notes that the next command reads or writes the first `mips` levels of `image`.
    pub fn touch_image(&mut self, image: &Image, mips: u32, writes: bool) {
        self.hold_image(image);
        self.list
            .accesses
            .push(Access::new(image.raw().as_raw(), image.span(mips), writes));
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            commands: self.list.commands.len(),
            first_uses: self.first_uses.undecided.len(),
            visitors: self.visitors.len(),
            receipts: self.receipts.len(),
            queries: self.queries.len(),
        }
    }

    /// Takes back all since `checkpoint`. A new `holder` mark makes objects be noted afresh.
    pub(super) fn roll_back(&mut self, checkpoint: &Checkpoint, holder: u64) {
        self.holder = holder;
        self.list.truncate(checkpoint.commands);
        self.first_uses.undecided.truncate(checkpoint.first_uses);
        self.visitors.truncate(checkpoint.visitors);
        self.queries.truncate(checkpoint.queries);
        for receipt in self.receipts.drain(checkpoint.receipts..) {
            receipt.withdraw();
        }
    }

    /// Lets go of everything, as the frame is done or will never run.
    pub fn release(&mut self, outcome: FrameStatus) {
        self.list.clear();
        self.queries.truncate(0);
        self.first_uses.release(outcome);
        self.held.clear();
        self.pipelines.clear();
        self.visitors.clear();
        self.receipts.clear();
        self.uploads.clear();
    }
}
