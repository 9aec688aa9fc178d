//! A graph's one buffer, and the tables in it that the host writes.

use std::sync::Arc;

use super::memory::{Capacities, Placement};
use super::shape::Fitted;
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Frame, FrameStatus, Gpu, Recorder};
use crate::shader::graph::layout::{self, TABLE_WORDS};

/// Something that must be recorded once, and again if its frame is abandoned.
#[derive(Clone, Default)]
pub(super) enum Once {
    #[default]
    Done,
    Due,
    RecordedIn(Frame),
}

impl Once {
    /// Whether it has to be recorded now, in which case it counts as recorded.
    pub fn take(&mut self, recorder: &Recorder) -> Result<bool> {
        let is_due = match self {
            Self::Done => false,
            Self::Due => true,
            Self::RecordedIn(frame) => match frame.status()? {
                // A host may still abandon a frame that it has finished.
                FrameStatus::InFlight => return Ok(false),
                FrameStatus::Done => false,
                FrameStatus::Recording | FrameStatus::Abandoned => true,
            },
        };
        *self = if is_due {
            Self::RecordedIn(recorder.watch())
        } else {
            Self::Done
        };
        Ok(is_due)
    }
}

/// Cloning is cheap, so a call changes a clone and keeps it only if all went well.
#[derive(Clone)]
pub(super) struct Storage {
    pub buffer: Buffer<u32>,
    pub capacities: Arc<Capacities>,
    pub placements: Arc<[Placement]>,
    /// The words from the end of the tables to the reports.
    constants: Arc<Vec<u32>>,
    /// Whether a cycle that runs out of room should wait for the queues to grow.
    will_grow: bool,
    upload: Once,
}

impl Storage {
    /// The buffer has `bytes`, or more if the queues need it.
    pub fn new(
        gpu: &Gpu,
        fitted: &Fitted,
        capacities: Capacities,
        bytes: u64,
        constants: Arc<Vec<u32>>,
    ) -> Result<Self> {
        let words = bytes.max(fitted.bytes(&capacities)) / 4;
        let buffer = gpu.buffer_with(
            words as usize,
            &BufferOptions {
                name: &fitted.name,
                ..BufferOptions::default()
            },
        )?;
        Ok(Self {
            buffer,
            placements: fitted.place(&capacities).into(),
            capacities: capacities.into(),
            constants,
            will_grow: false,
            upload: Once::Due,
        })
    }

    /// Gives the queues other sizes. They must be empty.
    pub fn resize(
        &mut self,
        recorder: &mut Recorder,
        fitted: &Fitted,
        capacities: Capacities,
    ) -> Result<()> {
        if fitted.bytes(&capacities) > self.buffer.byte_len() {
            return self.move_to(recorder, fitted, capacities, 0).map(drop);
        }
        self.placements = fitted.place(&capacities).into();
        (self.capacities, self.upload) = (capacities.into(), Once::Due);
        Ok(())
    }

    /// Moves the control words to a new buffer, and gives the old storage.
    pub fn move_to(
        &mut self,
        recorder: &mut Recorder,
        fitted: &Fitted,
        capacities: Capacities,
        bytes: u64,
    ) -> Result<Self> {
        let new = Self::new(
            recorder.gpu(),
            fitted,
            capacities,
            bytes,
            self.constants.clone(),
        )?;
        let control = ..fitted.layout.end as usize;
        recorder.copy(&self.buffer.slice(control)?, &new.buffer.slice(control)?)?;
        Ok(std::mem::replace(self, new))
    }

    /// Grows queues that hold records. Each must keep its size or at least double, so that the old
    /// places fit at both ends of the new.
    pub fn grow_with_records(
        &mut self,
        recorder: &mut Recorder,
        fitted: &Fitted,
        capacities: Capacities,
    ) -> Result<()> {
        let old = self.move_to(recorder, fitted, capacities, 0)?;
        for (queue, (from, to)) in old
            .placements
            .iter()
            .zip(self.placements.iter())
            .enumerate()
        {
            // The first word and the words for each place of every array that a queue has.
            let arrays = |placement: Placement| {
                let (words, capacity) = (
                    fitted.place_words(queue) as usize,
                    placement.capacity as usize,
                );
                let records = (0..fitted.copies(queue) as usize).map(move |copy| {
                    (
                        (placement.records as usize + copy * capacity) * words,
                        words,
                    )
                });
                let columns = 0..fitted.plan.queues[queue].columns.count as usize;
                records.chain(
                    columns.map(move |column| (placement.columns as usize + column * capacity, 1)),
                )
            };
            let (places, added) = (
                from.capacity as usize,
                (to.capacity - from.capacity) as usize,
            );
            for ((source, words), (target, _)) in arrays(*from).zip(arrays(*to)) {
                let source = old.buffer.slice(source..source + places * words)?;
                for start in
                    std::iter::once(target).chain((added > 0).then_some(target + added * words))
                {
                    recorder.copy(&source, &self.buffer.slice(start..start + places * words)?)?;
                }
            }
        }
        Ok(())
    }

    pub fn use_constants(&mut self, constants: &Arc<Vec<u32>>) {
        if !Arc::ptr_eq(&self.constants, constants) {
            (self.constants, self.upload) = (constants.clone(), Once::Due);
        }
    }

    pub fn promise_growth(&mut self, will_grow: bool) {
        if self.will_grow != will_grow {
            (self.will_grow, self.upload) = (will_grow, Once::Due);
        }
    }

    /// Writes the tables and the constants, unless the GPU is sure to have them.
    pub fn upload(&mut self, recorder: &mut Recorder, fitted: &Fitted) -> Result<()> {
        if !self.upload.take(recorder)? {
            return Ok(());
        }
        let mut words: Vec<u32> = (0..fitted.plan.consumers.len())
            .flat_map(|consumer| self.table(fitted, consumer))
            .collect();
        words.extend(self.constants.iter());
        recorder.write(
            &self
                .buffer
                .slice(fitted.layout.tables as usize..fitted.layout.reports as usize)?,
            &words,
        )
    }

    fn table(&self, fitted: &Fitted, consumer: usize) -> [u32; TABLE_WORDS as usize] {
        let index = fitted.plan.consumers[consumer].queue;
        let (queue, placement, peers) = (
            &fitted.plan.queues[index],
            self.placements[index],
            &fitted.plan.component_of(index).consumers,
        );
        let mut table = [0; TABLE_WORDS as usize];
        for (entry, value) in [
            (layout::TABLE_CAPACITY, placement.capacity),
            (layout::TABLE_RECORDS, placement.records),
            (layout::TABLE_COLUMNS, placement.columns),
            (
                layout::TABLE_FIRST_ROOM,
                fitted.first_room(index, placement.capacity.into()) as u32,
            ),
            (layout::TABLE_UPSTREAM_UNIT, queue.upstream_unit),
            (layout::TABLE_OWN_UNIT, queue.own_unit),
            (layout::TABLE_KEEPER, queue.keeper() as u32),
            (layout::TABLE_FIRST_PEER, peers.start as u32),
            (layout::TABLE_END_PEER, peers.end as u32),
            (layout::TABLE_SAVED, fitted.layout.saved[consumer]),
            (layout::TABLE_WILL_GROW, self.will_grow.into()),
            (layout::TABLE_STEP, fitted.shapes[consumer].largest_step),
        ] {
            table[entry as usize] = value;
        }
        table
    }
}

/// The first word of the nodes' constants.
pub(super) fn constants_start(fitted: &Fitted) -> u32 {
    fitted.layout.tables + fitted.plan.consumers.len() as u32 * TABLE_WORDS
}
