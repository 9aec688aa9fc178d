//! How a workgroup's shared memory is divided between counters and caches.

use super::launch::{Launch, THREADS_PER_UNIT};
use crate::gpu::Capabilities;
use crate::shader::constants::glsl_constant;

const COUNTER_GRAIN: usize = glsl_constant(
    include_str!("../../glsl/histogram/counters.glsl"),
    "COUNTER_GRAIN",
) as usize;
/// Seven would be no wider than eight.
const COUNTERS_PER_WORD: [usize; 7] = [1, 2, 3, 4, 5, 6, 8];
const MOST_COUNTER_BYTES: usize = 44 << 10;
const LEAST_CELL_SLOTS: usize = 251;
const MOST_CELL_SLOTS: usize = 1021;
const CELL_SLOT_BYTES: usize = 8;
const DIGIT_CACHE_BYTES_PER_UNIT: usize = 48 << 10;
const DIGIT_SLOT_BYTES: usize = 12;
/// The shared variables that are too small to name.
const SPARE_BYTES: usize = 320;

/// A workgroup's counters in shared memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Counters {
    pub bits: usize,
    pub words: usize,
}

impl Counters {
    /// The widest that fit.
    pub fn fitting(device: &Capabilities, cells: usize) -> Option<Self> {
        Self::within(device, MOST_COUNTER_BYTES, cells)
    }

    /// The widest that fit, and take at most `bytes`.
    pub fn within(device: &Capabilities, bytes: usize, cells: usize) -> Option<Self> {
        let most_words = room(device).min(bytes) / size_of::<u32>();
        COUNTERS_PER_WORD.into_iter().find_map(|per_word| {
            let least = cells.div_ceil(per_word).next_multiple_of(COUNTER_GRAIN);
            // A power of two makes the division that finds a narrow counter's word a shift.
            let preferred = if per_word == 1 {
                least
            } else {
                least.next_power_of_two()
            };
            let words = [preferred, least]
                .into_iter()
                .find(|&words| words <= most_words)?;
            Some(Self {
                bits: 32 / per_word,
                words,
            })
        })
    }

    pub fn are_narrow(&self) -> bool {
        self.bits < 32
    }

    pub fn bytes(&self) -> usize {
        self.words * size_of::<u32>()
    }
}

/// The bytes left beside the smallest cache of busy cells.
pub(super) fn room(device: &Capabilities) -> usize {
    device.limits.shared_bytes as usize - LEAST_CELL_SLOTS * CELL_SLOT_BYTES - SPARE_BYTES
}

/// The slots of the cache of busy cells, in a kernel that takes `other_bytes` of the [`room`].
pub(super) fn cell_cache_slots(device: &Capabilities, other_bytes: usize) -> usize {
    let more = (room(device) - other_bytes) / CELL_SLOT_BYTES;
    prime_up_to(MOST_CELL_SLOTS.min(LEAST_CELL_SLOTS + more))
}

/// The slots of the cache of sums' digits: as many as fit in the workgroup's share of a compute unit.
pub(super) fn digit_cache_slots(device: &Capabilities, launch: &Launch) -> usize {
    let share = DIGIT_CACHE_BYTES_PER_UNIT * launch.group_size / THREADS_PER_UNIT;
    let bytes = share.min(device.limits.shared_bytes as usize - SPARE_BYTES);
    prime_up_to(bytes / DIGIT_SLOT_BYTES)
}

/// A prime number of slots keeps the cells of a column apart, whatever the grid's width.
fn prime_up_to(limit: usize) -> usize {
    let is_prime =
        |number: &usize| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    (2..=limit).rev().find(is_prime).unwrap_or(1)
}
