//! A fixed set of readback buffers for data that comes every frame.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::{Receipt, is_early};
use crate::gpu::resource::staging::MappedBuffer;
use crate::gpu::{Buffer, Gpu, GpuError, MemoryUse, Recorder, lock};
use crate::{Error, Result};

/// More slots than any renderer has frames in flight.
const MOST_SLOTS: usize = 4096;

/// One host-visible buffer for each frame slot. It never waits, and never overwrites unread data.
pub struct ReadbackRing<T> {
    buffers: Vec<(MappedBuffer, Buffer<T>)>,
    /// For each slot, the frame that it was last given to, until it is read.
    receipts: Mutex<Vec<Option<Arc<Receipt>>>>,
    skipped: AtomicU64,
}

/// A slot of a [`ReadbackRing`], given to one frame to fill.
#[derive(Debug, Clone)]
pub struct Slot<T> {
    index: usize,
    buffer: Buffer<T>,
}

impl<T> Slot<T> {
    /// The slot's place in the ring.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The buffer to copy into, or to bind to a kernel, in this frame. Write all of it: it is not cleared.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }
}

/// What one frame wrote to a [`ReadbackRing`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Readback<T> {
    /// The frame's number.
    pub frame: u64,
    /// The slot that it wrote.
    pub slot: usize,
    /// The data.
    pub data: Vec<T>,
}

impl<T: Pod> ReadbackRing<T> {
    /// A ring of `slots` buffers of `len` elements. One slot more than the frames in flight is enough.
    pub fn new(gpu: &Gpu, len: usize, slots: usize) -> Result<Self> {
        if !(1..=MOST_SLOTS).contains(&slots) {
            return Err(GpuError::invalid(
                "readback ring",
                format!("it has 1 to {MOST_SLOTS} slots, not {slots}"),
            ));
        }
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        let buffers = (0..slots).map(|_| {
            let mapped = MappedBuffer::new(gpu.device(), MemoryUse::Readback, bytes)?;
            let typed = mapped.buffer.cast()?;
            Ok((mapped, typed))
        });
        Ok(Self {
            buffers: buffers.collect::<Result<_>>()?,
            receipts: Mutex::new(vec![None; slots]),
            skipped: AtomicU64::new(0),
        })
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.buffers.len()
    }

    /// How many times [`claim`](Self::claim) or [`record`](Self::record) found the ring full.
    pub fn skipped(&self) -> u64 {
        self.skipped.load(Ordering::Relaxed)
    }

    /// Copies `buffer` into a free slot, and returns the slot; or counts a skip if there is none.
    pub fn record(&self, recorder: &mut Recorder, buffer: &Buffer<T>) -> Result<Option<usize>> {
        recorder.all_or_nothing(|recorder| {
            let slot = self.claim(recorder)?;
            slot.map(|slot| recorder.copy(buffer, slot.buffer()).map(|()| slot.index))
                .transpose()
        })
    }

    /// Gives a free slot to the recorder's frame, or counts a skip if there is none.
    pub fn claim(&self, recorder: &mut Recorder) -> Result<Option<Slot<T>>> {
        let mut receipts = lock(&self.receipts);
        let mut free = receipts.iter().position(Option::is_none);
        for (index, receipt) in receipts.iter().enumerate() {
            if free.is_none() && occupant(receipt)?.is_none() {
                free = Some(index);
            }
        }
        if free.is_none() {
            self.skipped.fetch_add(1, Ordering::Relaxed);
        }
        free.map(|index| self.give(recorder, index, &mut receipts[index]))
            .transpose()
    }

    /// Gives slot `index` to the recorder's frame. It must not be in flight or unread.
    pub fn claim_slot(&self, recorder: &mut Recorder, index: usize) -> Result<Slot<T>> {
        self.check_index(index)?;
        let receipt = &mut lock(&self.receipts)[index];
        if let Some(frame) = occupant(receipt)? {
            return Err(GpuError::SlotBusy { slot: index, frame }.into());
        }
        self.give(recorder, index, receipt)
    }

    /// Takes the data out of slot `index`, or says at once why it cannot.
    pub fn read(&self, index: usize) -> Result<Readback<T>> {
        self.check_index(index)?;
        self.take(index, &mut lock(&self.receipts)[index])
    }

    /// Takes the data of the oldest finished frame, if there is one.
    pub fn poll(&self) -> Result<Option<Readback<T>>> {
        let mut receipts = lock(&self.receipts);
        let mut order: Vec<_> = receipts
            .iter()
            .flatten()
            .map(|receipt| (receipt.frame.number(), receipt.stamp))
            .zip(filled(&receipts))
            .collect();
        order.sort_unstable();
        for (_, index) in order {
            match self.take(index, &mut receipts[index]) {
                Err(Error::Gpu(GpuError::Abandoned { .. })) => receipts[index] = None,
                // A frame that is still open may stay so, and must not hold up those after it.
                Err(Error::Gpu(GpuError::NeverSubmitted { .. })) => {}
                Err(Error::Gpu(GpuError::NotReady { .. })) => break,
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    fn give(
        &self,
        recorder: &mut Recorder,
        index: usize,
        receipt: &mut Option<Arc<Receipt>>,
    ) -> Result<Slot<T>> {
        let (mapped, buffer) = &self.buffers[index];
        buffer.identity().check_on(recorder.gpu().device())?;
        *receipt = Some(recorder.promise(mapped.clone(), None));
        Ok(Slot {
            index,
            buffer: buffer.clone(),
        })
    }

    fn take(&self, slot: usize, receipt: &mut Option<Arc<Receipt>>) -> Result<Readback<T>> {
        let held = receipt.as_ref().ok_or(GpuError::SlotEmpty { slot })?;
        let readback = Readback {
            frame: held.frame.number(),
            slot,
            data: held.redeem()?.to_vec(self.buffers[slot].1.len())?,
        };
        *receipt = None;
        Ok(readback)
    }

    fn check_index(&self, slot: usize) -> Result<()> {
        if slot >= self.slots() {
            return Err(GpuError::SlotOutOfRange {
                slot,
                slots: self.slots(),
            }
            .into());
        }
        Ok(())
    }
}

fn filled(receipts: &[Option<Arc<Receipt>>]) -> impl Iterator<Item = usize> {
    (0..receipts.len()).filter(|&index| receipts[index].is_some())
}

/// The frame whose data a slot holds or waits for.
fn occupant(receipt: &Option<Arc<Receipt>>) -> Result<Option<u64>> {
    let Some(receipt) = receipt else {
        return Ok(None);
    };
    match receipt.redeem() {
        Err(Error::Gpu(GpuError::Abandoned { .. })) => Ok(None),
        Err(error) if !is_early(&error) => Err(error),
        _ => Ok(Some(receipt.frame.number())),
    }
}

impl<T> fmt::Debug for ReadbackRing<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ReadbackRing")
            .field("slots", &self.buffers.len())
            .field("skipped", &self.skipped)
            .finish()
    }
}
