//! Statistics of a hand-written layout: the buffer that shaders count in, and its readback.

use std::sync::Arc;

use super::{Layout, Snapshot, StatsError};
use crate::Result;
use crate::gpu::{Buffer, Gpu, Readback, ReadbackRing, Recorder, Slot};
use crate::kernel::{Kernel, Kernels};

/// The node count and the gauge count, which `stats.glsl` finds everything else by.
const HEADER_WORDS: usize = 2;
/// What the words after the gauges are about. Each holds the highest unknown index used, plus one.
const UNKNOWN_INDEX_WORDS: [&str; 2] = ["node", "gauge"];

/// A snapshot, and the frame that read it back.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameSnapshot {
    /// The frame's number.
    pub frame: u64,
    /// All that was counted since the readback before.
    pub snapshot: Snapshot,
}

/// Collects statistics from plain kernels, and from a host's own pipelines.
///
/// Shaders count through `#include <fanout/stats.glsl>`. A graph collects its own, and needs none
/// of this.
pub struct Stats {
    layout: Arc<Layout>,
    buffer: Buffer<u32>,
    ring: ReadbackRing<u32>,
    kernels: Kernels,
    drain: Kernel,
}

impl Stats {
    /// The name that `stats.glsl` gives its buffer.
    pub const BINDING: &str = "stats_buffer";

    /// Enough slots for three frames in flight and one that waits to be read.
    pub const DEFAULT_SLOTS: usize = 4;

    /// Statistics with [`Self::DEFAULT_SLOTS`] readback slots.
    ///
    /// # Errors
    /// The layout is too large for one storage binding, or memory ran out.
    pub fn new(gpu: &Gpu, layout: impl Into<Arc<Layout>>) -> Result<Self> {
        Self::with_slots(gpu, layout, Self::DEFAULT_SLOTS)
    }

    /// Statistics of which `slots` readbacks can be in flight or unread at once.
    ///
    /// # Errors
    /// As [`Self::new`], or `slots` is 0.
    pub fn with_slots(gpu: &Gpu, layout: impl Into<Arc<Layout>>, slots: usize) -> Result<Self> {
        let layout = layout.into();
        let drained_words = layout.word_count() + UNKNOWN_INDEX_WORDS.len();
        let words = initial_words(&layout, drained_words);
        let (bytes, limit) = (
            size_of_val(&*words),
            gpu.capabilities().limits.storage_range,
        );
        if bytes > limit as usize {
            let layout = layout.name().to_owned();
            return Err(StatsError::TooLarge {
                layout,
                bytes,
                limit,
            }
            .into());
        }
        let buffer = gpu.buffer_from(&words)?;
        let mut kernels = Kernels::library(gpu, "stats/drain.comp", || {
            crate::include_shader!("stats/drain.comp")
        })?;
        kernels.set("source", &buffer)?;
        kernels.set("first_word", HEADER_WORDS)?;
        kernels.set("word_count", drained_words)?;
        Ok(Self {
            ring: ReadbackRing::new(gpu, drained_words, slots)?,
            drain: kernels.find("Drain")?,
            kernels,
            buffer,
            layout,
        })
    }

    /// The names and limits.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// The storage buffer that shaders count in. Bind it to [`Self::BINDING`].
    pub fn buffer(&self) -> &Buffer<u32> {
        &self.buffer
    }

    /// Makes the buffer ready for the host's own pipelines, and keeps it alive for this frame.
    ///
    /// It discards no counts. A dispatch through [`Kernels`](crate::kernel::Kernels) does the same
    /// by itself.
    ///
    /// # Errors
    /// The recorder belongs to another device.
    pub fn begin(&self, recorder: &mut Recorder) -> Result<()> {
        recorder.keep(&self.buffer)
    }

    /// Moves the counts into a free slot, starts again from zero, and returns the slot.
    ///
    /// If every slot is in flight or unread, this returns `None` and adds one to
    /// [`Self::skipped`]. The counts then come with the next readback.
    ///
    /// # Errors
    /// The recorder belongs to another device, or memory ran out.
    pub fn read_back(&self, recorder: &mut Recorder) -> Result<Option<usize>> {
        recorder.all_or_nothing(|recorder| {
            let Some(slot) = self.ring.claim(recorder)? else {
                return Ok(None);
            };
            self.drain_into(recorder, &slot)?;
            Ok(Some(slot.index()))
        })
    }

    /// As [`Self::read_back`], into a slot of the host's choice, such as its frame index.
    ///
    /// # Errors
    /// The slot is out of range, in flight or unread. The counts stay where they are.
    pub fn read_back_into(&self, recorder: &mut Recorder, slot: usize) -> Result<()> {
        recorder.all_or_nothing(|recorder| {
            let slot = self.ring.claim_slot(recorder, slot)?;
            self.drain_into(recorder, &slot)
        })
    }

    /// Reads a slot and frees it. This never waits.
    ///
    /// # Errors
    /// The slot is out of range or empty; its frame is not done, not submitted or abandoned; or a
    /// shader used a node or gauge that the layout lacks.
    pub fn read(&self, slot: usize) -> Result<Snapshot> {
        Ok(self.decode(self.ring.read(slot)?)?.snapshot)
    }

    /// Reads and frees the oldest slot whose frame is done, if there is one. This never waits.
    ///
    /// # Errors
    /// The device was lost, or a shader used a node or gauge that the layout lacks.
    pub fn poll(&self) -> Result<Option<FrameSnapshot>> {
        let readback = self.ring.poll()?;
        readback.map(|readback| self.decode(readback)).transpose()
    }

    /// How many readbacks found no free slot.
    pub fn skipped(&self) -> u64 {
        self.ring.skipped()
    }

    fn drain_into(&self, recorder: &mut Recorder, slot: &Slot<u32>) -> Result<()> {
        self.kernels
            .dispatch(&self.drain)
            .with("slot", slot.buffer())
            .threads(recorder, [slot.buffer().len() as u32, 1, 1])
    }

    fn decode(&self, readback: Readback<u32>) -> Result<FrameSnapshot> {
        let snapshot = Snapshot::from_words(self.layout.clone(), [&readback.data[..]])?;
        let unknown = readback.data.iter().skip(self.layout.word_count());
        if let Some((&word, kind)) = unknown
            .zip(UNKNOWN_INDEX_WORDS)
            .find(|(word, _)| **word > 0)
        {
            let (index, counted) = (word - 1, Box::new(snapshot));
            return Err(StatsError::UnknownIndex {
                kind,
                index,
                counted,
            }
            .into());
        }
        Ok(FrameSnapshot {
            frame: readback.frame,
            snapshot,
        })
    }
}

impl std::fmt::Debug for Stats {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Stats")
            .field("layout", &self.layout)
            .finish_non_exhaustive()
    }
}

/// The buffer as `stats.glsl` declares it: the header, zeroed counters, and each node's limits.
fn initial_words(layout: &Layout, drained_words: usize) -> Vec<u32> {
    let header: [usize; HEADER_WORDS] = [layout.nodes().len(), layout.gauges().len()];
    let limits = (layout.nodes().iter()).flat_map(|node| [node.max_outputs, node.max_recursion]);
    (header.into_iter().map(|count| count as u32))
        .chain(std::iter::repeat_n(0, drained_words))
        .chain(limits)
        .collect()
}
