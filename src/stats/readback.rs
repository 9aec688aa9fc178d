//! Moving counter words to the host and resetting them, in one dispatch.

use crate::Result;
use crate::gpu::{Buffer, Gpu, ReadbackRing, Recorder, Slot};
use crate::kernel::{Kernel, Kernels};

/// A ring of slots, each of which takes a fixed number of words from a buffer and zeroes them.
pub(crate) struct WordReadback {
    ring: ReadbackRing<u32>,
    word_count: usize,
    kernels: Kernels,
    drain: Kernel,
}

impl WordReadback {
    pub(crate) fn new(gpu: &Gpu, word_count: usize, slots: usize) -> Result<Self> {
        let kernels = Kernels::library(gpu, "stats/drain.comp", || {
            crate::include_shader!("stats/drain.comp")
        })?;
        Ok(Self {
            ring: ReadbackRing::new(gpu, word_count, slots)?,
            word_count,
            drain: kernels.find("Drain")?,
            kernels,
        })
    }

    /// Where the slots are read, and the skips counted.
    pub(crate) fn ring(&self) -> &ReadbackRing<u32> {
        &self.ring
    }

    /// Drains the words from `first_word` on into a free slot, and returns the slot's index.
    ///
    /// A full ring records nothing, so the words go on counting until a later call takes them.
    pub(crate) fn record(
        &self,
        rec: &mut Recorder,
        source: &Buffer<u32>,
        first_word: usize,
    ) -> Result<Option<usize>> {
        rec.all_or_nothing(|rec| {
            let Some(slot) = self.ring.claim(rec)? else {
                return Ok(None);
            };
            self.drain(rec, source, first_word, &slot)?;
            Ok(Some(slot.index()))
        })
    }

    /// Drains the words from `first_word` on into the given slot, which must be free.
    pub(crate) fn record_into(
        &self,
        rec: &mut Recorder,
        source: &Buffer<u32>,
        first_word: usize,
        slot: usize,
    ) -> Result<()> {
        rec.all_or_nothing(|rec| {
            let slot = self.ring.claim_slot(rec, slot)?;
            self.drain(rec, source, first_word, &slot)
        })
    }

    fn drain(
        &self,
        rec: &mut Recorder,
        source: &Buffer<u32>,
        first_word: usize,
        slot: &Slot<u32>,
    ) -> Result<()> {
        // Binding little more than the range keeps both numbers small, whatever the buffer's size.
        let alignment = rec.gpu().capabilities().limits.storage_alignment as usize;
        let lead_in = first_word % alignment.div_ceil(size_of::<u32>());
        let range = source.slice(first_word - lead_in..first_word + self.word_count)?;
        let word_count = self.word_count as u32;
        self.kernels
            .dispatch(&self.drain)
            .with("source", &range)
            .with("slot", slot.buffer())
            .with("first_word", lead_in as u32)
            .with("word_count", word_count)
            .threads(rec, [word_count, 1, 1])
    }
}
