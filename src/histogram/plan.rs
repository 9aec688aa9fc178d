//! Chooses how to count, from the grid, the number of samples and the device. No choice changes a count.

use super::launch::Launch;
use super::shared_memory::Counters;
use super::tiles::Tiles;
use crate::gpu::Capabilities;

/// A way to count. The counts are the same whichever is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// One atomic in memory for each sample. For few samples, and for CPU devices.
    Direct,
    /// As `Direct`, but neighbouring samples of one cell share an atomic. For images, and for many
    /// samples where no other method fits.
    Merged,
    /// Each workgroup counts in shared memory. For grids of up to 90,112 cells, or fewer where
    /// shared memory is small.
    Shared,
    /// Samples are sorted into tiles, and each tile is counted in shared memory. For many samples on
    /// a large grid. It needs five storage buffers in a stage, and scratch memory.
    Partitioned,
}

/// Keeps every index and every workgroup's totals within 31 bits.
const MOST_SAMPLES_PER_PASS: usize = 1 << 30;
/// Below this, fetching the longer kernel costs more than shared counters are sure to save.
const LEAST_SHARED_SAMPLES: usize = 80_000;
/// Counters must save more atomics than clearing and flushing them costs.
const SAMPLES_PER_COUNTER: usize = 20;
/// For each invocation. Below this, the shorter kernel that has no batches is done sooner.
const LEAST_BATCHED_SAMPLES: usize = 4;
/// Below this, the partition's further pass costs more than it saves.
const LEAST_PARTITIONED_SAMPLES: usize = 3 << 20;
const MOST_CELLS_OF_CPU_KERNEL_CLEAR: usize = 256;
const UNLISTED_WEIGHING_BINDINGS: u32 = 7;

/// Past this, a guess on a linear axis is not trusted to a bin. Only speed depends on it.
pub(super) const MOST_GUESSED_BINS: usize = 1 << 17;

/// Whether the kernel that sets the axes also zeroes the counts. A fill costs one more barrier, but a
/// CPU fills many times faster than it runs a kernel.
pub(super) fn clears_by_kernel(device: &Capabilities, cells: usize) -> bool {
    !device.is_cpu || cells <= MOST_CELLS_OF_CPU_KERNEL_CLEAR
}

/// Whether one kernel can find a sample's cell and add its weight, with one atomic for a digit.
pub(super) fn weighs_without_list(device: &Capabilities) -> bool {
    device.features.int64
        && device.features.int64_atomics
        && device.limits.storage_buffers >= UNLISTED_WEIGHING_BINDINGS
}

/// A [`Method`] with its sizes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Plan {
    Direct,
    Merged,
    Shared {
        counters: Counters,
        in_batches: bool,
    },
    Partitioned(Tiles),
}

impl Plan {
    /// The plan for a method, if it can count this grid on this device.
    pub fn of(
        method: Method,
        device: &Capabilities,
        cells: usize,
        scratch_words: usize,
    ) -> Option<Self> {
        match method {
            Method::Direct => Some(Self::Direct),
            Method::Merged => Some(Self::Merged),
            Method::Shared => Counters::fitting(device, cells).map(Self::shared_in_batches),
            Method::Partitioned => {
                Tiles::fitting(device, cells, scratch_words).map(Self::Partitioned)
            }
        }
    }

    /// The plan that is expected to be fastest.
    pub fn choose(
        device: &Capabilities,
        cells: usize,
        samples: usize,
        scratch_words: usize,
    ) -> Self {
        if device.is_cpu {
            return Self::Direct;
        }
        if let Some(counters) = Counters::fitting(device, cells) {
            if samples < LEAST_SHARED_SAMPLES.max(cells * SAMPLES_PER_COUNTER) {
                return Self::Direct;
            }
            let has_many =
                samples >= LEAST_BATCHED_SAMPLES * Launch::large(device).resident_invocations();
            return Self::Shared {
                counters,
                in_batches: has_many || counters.are_narrow(),
            };
        }
        let least = LEAST_PARTITIONED_SAMPLES.max(cells / 4);
        match Tiles::fitting(device, cells, scratch_words) {
            _ if samples < least => Self::Direct,
            Some(tiles) if tiles.samples_per_pass >= least => Self::Partitioned(tiles),
            _ => Self::Merged,
        }
    }

    /// The plan for texels, which no kernel takes singly or into tiles.
    pub fn for_image(device: &Capabilities, cells: usize) -> Self {
        Counters::fitting(device, cells).map_or(Self::Merged, Self::shared_in_batches)
    }

    fn shared_in_batches(counters: Counters) -> Self {
        Self::Shared {
            counters,
            in_batches: true,
        }
    }

    pub fn samples_per_pass(&self) -> usize {
        match self {
            Self::Partitioned(tiles) => tiles.samples_per_pass,
            Self::Direct | Self::Merged | Self::Shared { .. } => usize::MAX,
        }
    }

    pub fn scratch_words(&self, samples: usize) -> usize {
        match self {
            Self::Partitioned(tiles) => tiles.scratch_words(samples),
            Self::Direct | Self::Merged | Self::Shared { .. } => 0,
        }
    }
}

/// The size of passes of about equal size, none above `limit`. Where it can be, it is a multiple of
/// four, so that each pass starts at a 16-byte boundary if the first does.
pub(super) fn pass_size(samples: usize, limit: usize) -> usize {
    let limit = limit.min(MOST_SAMPLES_PER_PASS);
    if samples <= limit || limit < 4 {
        return samples.clamp(1, limit);
    }
    samples
        .div_ceil(samples.div_ceil(limit / 4 * 4))
        .next_multiple_of(4)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SCRATCH_WORDS: usize = 64 << 20;

    fn large_gpu() -> Capabilities {
        let mut device = Capabilities::FLOOR;
        device.is_cpu = false;
        device.compute_units = 100;
        device.limits.storage_buffers = 8;
        device.limits.storage_range = u32::MAX;
        device.limits.shared_bytes = 48 << 10;
        device.limits.workgroup_invocations = 1024;
        device.limits.workgroup_size = [1024, 1024, 64];
        device
    }

    #[test]
    fn counters_narrow_as_the_grid_grows() {
        let bits = [106, 128, 181, 200, 230, 256, 300, 301]
            .map(|side| Counters::fitting(&large_gpu(), side * side).map(|fit| fit.bits));
        assert_eq!(
            bits,
            [
                Some(32),
                Some(16),
                Some(10),
                Some(8),
                Some(6),
                Some(5),
                Some(4),
                None
            ]
        );
    }

    #[test]
    fn a_small_grid_takes_shared_counters_and_then_batches_as_the_samples_grow() {
        let batches = |side: usize, samples| match Plan::choose(
            &large_gpu(),
            side * side,
            samples,
            SCRATCH_WORDS,
        ) {
            Plan::Shared { in_batches, .. } => Some(in_batches),
            _ => None,
        };
        let counts = [50_000, 400_000, 1_000_000];
        assert_eq!(
            counts.map(|samples| batches(64, samples)),
            [None, Some(false), Some(true)]
        );
        assert_eq!(
            counts.map(|samples| batches(128, samples)),
            [None, Some(true), Some(true)]
        );
    }

    #[test]
    fn a_large_grid_is_partitioned_only_for_many_samples_and_above_the_floor() {
        let choose = |device, samples| Plan::choose(device, 1 << 24, samples, SCRATCH_WORDS);
        let gpu = large_gpu();
        assert!(matches!(choose(&gpu, 1 << 27), Plan::Partitioned(_)));
        assert!(matches!(choose(&gpu, 1000), Plan::Direct));
        assert!(matches!(
            choose(&Capabilities::FLOOR, 1 << 27),
            Plan::Merged
        ));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_shuffle_is_undone_by_its_inverse(cells in 1..=1usize << 24, shift in 0..30usize, place: u32) {
            let tiles = Tiles::fitting(&large_gpu(), cells, SCRATCH_WORDS).unwrap();
            let shuffle = tiles.shuffle(1usize << shift);
            let line_start = |cell: u32| cell & !(shuffle.line_cells as u32 - 1);
            let cell = place % cells as u32;
            let shuffled = line_start(cell).wrapping_mul(shuffle.line_factor).wrapping_add(cell * shuffle.cell_factor) / shuffle.cell_factor;
            let restored = line_start(shuffled).wrapping_mul(shuffle.unshuffle_factor) + (shuffled - line_start(shuffled));
            prop_assert_eq!(restored as usize % (tiles.count * tiles.cells), cell as usize);
        }

        #[test]
        fn every_pass_fits_the_scratch_whatever_the_sample_count(
            cells in 1..=1usize << 24,
            scratch_words in 1usize << 18..=SCRATCH_WORDS,
            samples in 1..u32::MAX as usize,
            shift in 0..32,
            loops_are_capped: bool,
        ) {
            let mut device = large_gpu();
            device.loops_are_capped = loops_are_capped;
            let plan = Plan::of(Method::Partitioned, &device, cells, scratch_words).unwrap();
            let size = pass_size(samples >> shift, plan.samples_per_pass());
            prop_assert!(size <= plan.samples_per_pass());
            prop_assert!(plan.scratch_words(size) <= scratch_words);
            prop_assert!(plan.scratch_words(size.div_ceil(3)) <= plan.scratch_words(size));
        }
    }
}
