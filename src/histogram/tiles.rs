//! The sizes of the partitioned method: its tiles, their buckets, and its passes.

use super::launch::{BATCH, Launch, MOST_SAMPLES_WHERE_CAPPED, SMALL_GROUP};
use super::shared_memory::{self, Counters};
use crate::gpu::Capabilities;

const BINDINGS: u32 = 5;
/// More tiles mean smaller buckets, which must keep more room spare.
const PREFERRED_TILES: usize = 128;
const LEAST_TILES: usize = 16;
/// An entry of a bucket has 16 bits, and one value for none.
const MOST_TILE_CELLS: usize = 1 << 15;
const MOST_COUNTER_BYTES: usize = 32 << 10;
const MOST_BUCKET_BYTES: usize = 42 << 10;
/// A bucket's cursor and its padding.
const BUCKET_OVERHEAD_BYTES: usize = 8;
/// The entries of one 16-byte store.
const BUCKET_GRAIN: usize = 8;
/// A bucket's spare room, in tenths of a standard deviation of its length. The least leaves about
/// 1 sample in 100 without a slot.
const LEAST_SPARE_TENTHS: usize = 15;
const MOST_SPARE_TENTHS: usize = 25;
/// A long line is flushed in one access to memory, but a busy one overfills its tile's bucket. So
/// lines shorten as the samples of a cell grow, down to one cell at this many.
const BUSY_CELL_SAMPLES: usize = 64;
const MOST_LINE_CELLS: usize = 8;

/// How a grid is partitioned. `glsl/histogram/tiles.glsl` describes the buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiles {
    pub count: usize,
    pub cells: usize,
    pub counters: Counters,
    pub bucket_slots: usize,
    pub batches_per_round: usize,
    pub launch: Launch,
    /// The most samples whose blocks fit in the scratch memory.
    pub samples_per_pass: usize,
}

/// How lines of neighbouring cells are dealt to tiles.
pub(super) struct Shuffle {
    pub line_cells: usize,
    pub cell_factor: u32,
    pub line_factor: u32,
    pub unshuffle_factor: u32,
}

impl Tiles {
    pub fn fitting(device: &Capabilities, cells: usize, scratch_words: usize) -> Option<Self> {
        if device.limits.storage_buffers < BINDINGS {
            return None;
        }
        let padded_cells = cells.next_power_of_two().max(LEAST_TILES * LEAST_TILES);
        let tile_counts = (LEAST_TILES.ilog2()..padded_cells.ilog2()).map(|bits| 1 << bits);
        let (count, counters) = tile_counts
            .filter(|count| padded_cells / count <= MOST_TILE_CELLS)
            .find_map(|count| {
                let counters = Counters::within(device, MOST_COUNTER_BYTES, padded_cells / count)?;
                (!counters.are_narrow() || count >= PREFERRED_TILES).then_some((count, counters))
            })?;

        let mut launch = Launch::large(device);
        let room = shared_memory::room(device)
            .saturating_sub(count * BUCKET_OVERHEAD_BYTES)
            .min(count * launch.group_size * BUCKET_GRAIN * size_of::<u16>())
            .min(MOST_BUCKET_BYTES);
        let most_slots = room / (count * size_of::<u16>()) / BUCKET_GRAIN * BUCKET_GRAIN;
        let slots_for = |batches: usize, spare_tenths: usize| {
            let mean = (batches * launch.block_samples()).div_ceil(count);
            (mean + mean.isqrt() * spare_tenths / 10).next_multiple_of(BUCKET_GRAIN)
        };
        let batches_per_round = (1..)
            .take_while(|&batches| slots_for(batches, LEAST_SPARE_TENTHS) <= most_slots)
            .last()?;
        let bucket_slots = slots_for(batches_per_round, MOST_SPARE_TENTHS).min(most_slots);

        // Each workgroup writes at most one block a round, and one as it ends.
        let bound_words =
            scratch_words.min(device.limits.storage_range as usize / size_of::<u32>());
        let blocks = bound_words / (count * bucket_slots / 2);
        launch.resident_groups = launch.resident_groups.min(blocks / 2);
        let mut batches = (blocks.checked_div(launch.resident_groups)? - 1) * batches_per_round;
        if launch.loops_are_capped {
            batches = batches.min(MOST_SAMPLES_WHERE_CAPPED / BATCH);
        }
        let samples_per_pass = batches * launch.block_samples() * launch.resident_groups;
        Some(Self {
            count,
            cells: padded_cells / count,
            counters,
            bucket_slots,
            batches_per_round,
            launch,
            samples_per_pass,
        })
    }

    /// The shared memory that sorting takes.
    pub fn bucket_bytes(&self) -> usize {
        self.count * (self.bucket_slots * size_of::<u16>() + BUCKET_OVERHEAD_BYTES)
    }

    /// The shuffle for a pass over this many samples.
    pub fn shuffle(&self, samples: usize) -> Shuffle {
        let padded_cells = self.count * self.cells;
        let line_cells = (BUSY_CELL_SAMPLES * padded_cells)
            .div_ceil(samples.next_power_of_two())
            .clamp(1, MOST_LINE_CELLS);
        // Steps of the golden ratio spread the lines of any row, column or lattice over all tiles.
        let factor = 0x9e37_79b9_u32 >> (32 - (padded_cells / line_cells).ilog2()) | 1;
        // Each step of Newton's method doubles the bits of the inverse that are right.
        let refine =
            |inverse: u32, _| inverse.wrapping_mul(2u32.wrapping_sub(factor.wrapping_mul(inverse)));
        let cell_factor = 1 << (32 - padded_cells.ilog2());
        Shuffle {
            line_cells,
            cell_factor,
            line_factor: (factor - 1) * cell_factor,
            unshuffle_factor: (0..4).fold(factor, refine),
        }
    }

    /// Where tiles take turns on a compute unit, two small workgroups let one count while the other
    /// flushes.
    pub fn counting_launch(&self) -> Launch {
        let take_turns = self.count > self.launch.resident_groups;
        let group_size = self.launch.group_size / if take_turns { 2 } else { 1 };
        Launch {
            group_size: group_size.max(SMALL_GROUP),
            ..self.launch
        }
    }

    /// The most blocks that a pass over this many samples writes.
    pub fn block_capacity(&self, samples: usize) -> usize {
        let groups = self.launch.groups(samples);
        let batches = samples
            .div_ceil(self.launch.block_samples())
            .div_ceil(groups.max(1));
        groups * (batches / self.batches_per_round + 1)
    }

    pub fn scratch_words(&self, samples: usize) -> usize {
        self.block_capacity(samples) * self.count * self.bucket_slots / 2
    }

    /// The workgroups that count each tile.
    pub fn shares(&self) -> usize {
        (self.launch.resident_groups / self.count).max(1)
    }
}
