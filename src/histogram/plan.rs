//! Chooses how to count, from the grid, the number of samples and the device. No choice changes a count.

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
    /// Each workgroup counts in shared memory. For grids of up to 65,536 cells, or fewer where
    /// shared memory is small.
    Shared,
    /// Samples are sorted into tiles, and each tile is counted in shared memory. For many samples on
    /// a large grid. It needs five storage buffers in a stage, and scratch memory.
    Partitioned,
}

/// Mirrors `SLOTS` in `glsl/histogram/job.glsl`.
pub(super) const BATCH: usize = 8;
/// Keeps every index and every workgroup's totals within 31 bits.
const MOST_SAMPLES_PER_PASS: usize = 1 << 30;
/// For each invocation. A sample takes fewer than 120 laps of all loops together, of the 65,535 that
/// a capped driver allows.
const MOST_SAMPLES_WHERE_CAPPED: usize = 512;
/// Every device has workgroups of this size.
pub(super) const SMALL_GROUP: usize = 128;

const LARGE_GROUP: usize = 1024;
const THREADS_PER_UNIT: usize = 1024;
/// How many times over the direct method may fill the device with workgroups.
const SINGLE_WAVES: usize = 2;
const CPU_GROUPS_PER_UNIT: usize = 4;
/// More would leave room for too few workgroups on a compute unit.
const MOST_COUNTER_BYTES: usize = 32 << 10;
const LEAST_COUNTERS: usize = 1024;
const MOST_BUCKET_BYTES: usize = 42 << 10;
pub(super) const CELL_CACHE_SLOTS: usize = 251;
const DIGIT_CACHE_BYTES_PER_UNIT: usize = 48 << 10;
const DIGIT_SLOT_BYTES: usize = 12;
const UNLISTED_WEIGHING_BINDINGS: u32 = 7;
/// The longest `STRETCH` of `glsl/histogram/singly.glsl`.
const LONG_STRETCH: usize = 32;
/// With fewer for each invocation, long stretches would leave some of the device idle.
const LEAST_LONG_STRETCHES: usize = 8;
const CACHE_SLOT_BYTES: usize = 8;
/// The shared variables that are too small to name.
const SPARE_SHARED_BYTES: usize = 256;
/// Below this, fetching the longer kernel costs more than shared counters save.
const LEAST_SHARED_SAMPLES: usize = 1 << 15;
/// Counters must save more atomics than clearing and flushing them costs.
const SAMPLES_PER_COUNTER: usize = 8;
const SAMPLES_PER_NARROW_COUNTER: usize = 32;
/// Below this, the partition's two further barriers cost more than it saves.
const LEAST_PARTITIONED_SAMPLES: usize = 1 << 21;
/// More tiles mean smaller buckets, which must keep more room spare.
const PREFERRED_TILES: usize = 128;
const LEAST_TILES: usize = 16;
/// An entry of a bucket has 16 bits, and one value for none.
const MOST_TILE_CELLS: usize = 1 << 15;
/// The entries of one 16-byte store.
const BUCKET_GRAIN: usize = 8;
const PARTITION_BINDINGS: u32 = 5;

/// Past this, a guess on a linear axis is not trusted to a bin. Only speed depends on it.
pub(super) const MOST_GUESSED_BINS: usize = 1 << 17;

const MOST_CELLS_OF_CPU_KERNEL_CLEAR: usize = 256;
const CPU_EDGE_GROUP: usize = 16;

/// Whether the kernel that sets the axes also zeroes the counts. A fill costs one more barrier, but a
/// CPU fills many times faster than it runs a kernel.
pub(super) fn clears_by_kernel(device: &Capabilities, cells: usize) -> bool {
    !device.is_cpu || cells <= MOST_CELLS_OF_CPU_KERNEL_CLEAR
}

/// The size of the workgroups that find edges. A CPU pays in full for each invocation that is idle.
pub(super) fn edge_group_size(device: &Capabilities) -> usize {
    if device.is_cpu {
        CPU_EDGE_GROUP
    } else {
        SMALL_GROUP
    }
}

/// The size of a kernel's workgroups, and how many of them fill the device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Launch {
    pub group_size: usize,
    /// The samples that an invocation takes at once.
    pub batch: usize,
    resident_groups: usize,
    loops_are_capped: bool,
}

impl Launch {
    /// The largest workgroups that pay, so that the fewest copies of shared memory are flushed.
    pub fn large(device: &Capabilities) -> Self {
        let limit = device
            .limits
            .workgroup_invocations
            .min(device.limits.workgroup_size[0]);
        Self::of_size(
            device,
            if device.is_cpu {
                SMALL_GROUP
            } else {
                LARGE_GROUP.min(1 << limit.ilog2())
            },
        )
    }

    /// Small workgroups, which spread few samples over the whole device.
    pub fn small(device: &Capabilities) -> Self {
        Self::of_size(device, SMALL_GROUP)
    }

    fn of_size(device: &Capabilities, group_size: usize) -> Self {
        let per_unit = if device.is_cpu {
            CPU_GROUPS_PER_UNIT
        } else {
            (THREADS_PER_UNIT / group_size).max(1)
        };
        let resident_groups = (device.compute_units as usize).max(1) * per_unit;
        Self {
            group_size,
            batch: BATCH,
            resident_groups,
            loops_are_capped: device.loops_are_capped,
        }
    }

    /// For a kernel that takes one sample at a time, whose batch is its stretch.
    pub fn singly(device: &Capabilities, in_stretches: bool) -> Self {
        let launch = Self::small(device);
        if in_stretches {
            return launch.with_batch(LONG_STRETCH);
        }
        Self {
            batch: 1,
            resident_groups: SINGLE_WAVES * launch.resident_groups,
            ..launch
        }
    }

    /// As [`singly`](Self::singly), but with large workgroups, which share a large cache.
    pub fn weighing(device: &Capabilities, samples: usize) -> Self {
        let launch = Self::large(device);
        let has_many =
            samples >= LEAST_LONG_STRETCHES * LONG_STRETCH * launch.resident_invocations();
        launch.with_batch(if has_many || device.is_cpu {
            LONG_STRETCH
        } else {
            1
        })
    }

    pub fn resident_invocations(&self) -> usize {
        self.resident_groups * self.group_size
    }

    pub fn with_batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    fn block_samples(&self) -> usize {
        self.group_size * self.batch
    }

    pub fn groups(&self, samples: usize) -> usize {
        let blocks = samples.div_ceil(self.block_samples());
        let least = if self.loops_are_capped {
            blocks.div_ceil(MOST_SAMPLES_WHERE_CAPPED / self.batch)
        } else {
            0
        };
        self.resident_groups.min(blocks).max(least)
    }
}

/// A workgroup's counters in shared memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Counters {
    pub bits: usize,
    pub words: usize,
}

impl Counters {
    /// The widest that fit.
    fn fitting(device: &Capabilities, cells: usize) -> Option<Self> {
        let room = shared_room(device).min(MOST_COUNTER_BYTES) / size_of::<u32>();
        // Few sizes mean few pipelines.
        let cells = cells.next_power_of_two().max(LEAST_COUNTERS);
        [32, 16, 8, 4]
            .map(|bits| Self {
                bits,
                words: cells * bits / 32,
            })
            .into_iter()
            .find(|counters| counters.words <= room)
    }
}

/// The shared memory left beside the cache of busy cells.
fn shared_room(device: &Capabilities) -> usize {
    device.limits.shared_bytes as usize - CELL_CACHE_SLOTS * CACHE_SLOT_BYTES - SPARE_SHARED_BYTES
}

/// The slots of the cache of sums' digits: as many as fit in the workgroup's share of a compute unit.
pub(super) fn digit_cache_slots(device: &Capabilities, launch: &Launch) -> usize {
    let share = DIGIT_CACHE_BYTES_PER_UNIT * launch.group_size / THREADS_PER_UNIT;
    let bytes = share.min(device.limits.shared_bytes as usize - SPARE_SHARED_BYTES);
    prime_up_to(bytes / DIGIT_SLOT_BYTES)
}

/// A prime number of slots keeps the cells of a column apart, whatever the grid's width.
fn prime_up_to(limit: usize) -> usize {
    let is_prime =
        |number: &usize| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    (2..=limit).rev().find(is_prime).unwrap_or(1)
}

/// Whether one kernel can find a sample's cell and add its weight, with one atomic for a digit.
pub(super) fn weighs_without_list(device: &Capabilities) -> bool {
    device.features.int64
        && device.features.int64_atomics
        && device.limits.storage_buffers >= UNLISTED_WEIGHING_BINDINGS
}

/// How a grid is partitioned. `glsl/histogram/tiles.glsl` describes the buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiles {
    pub count: usize,
    pub counters: Counters,
    pub bucket_slots: usize,
    pub batches_per_round: usize,
    pub launch: Launch,
    /// The most samples whose blocks fit in the scratch memory.
    samples_per_pass: usize,
}

impl Tiles {
    fn fitting(device: &Capabilities, cells: usize, scratch_words: usize) -> Option<Self> {
        if device.limits.storage_buffers < PARTITION_BINDINGS {
            return None;
        }
        let padded_cells = cells.next_power_of_two().max(LEAST_TILES * LEAST_TILES);
        let tile_counts = (LEAST_TILES.ilog2()..padded_cells.ilog2()).map(|bits| 1 << bits);
        let (count, counters) = tile_counts
            .filter(|count| padded_cells / count <= MOST_TILE_CELLS)
            .find_map(|count| {
                let counters = Counters::fitting(device, padded_cells / count)?;
                (counters.bits == 32 || count >= PREFERRED_TILES).then_some((count, counters))
            })?;

        let mut launch = Launch::large(device);
        let room = shared_room(device)
            .saturating_sub(count * 2 * size_of::<u32>())
            .min(MOST_BUCKET_BYTES);
        let slots_for = |batches: usize| {
            // One and a half standard deviations to spare leave about 1 sample in 100 without a slot.
            let mean = (batches * launch.block_samples()).div_ceil(count);
            (mean + mean.isqrt() * 3 / 2).next_multiple_of(BUCKET_GRAIN)
        };
        let batches_per_round = (1..)
            .take_while(|&batches| count * slots_for(batches) * size_of::<u16>() <= room)
            .last()?;
        let bucket_slots = slots_for(batches_per_round);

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
            counters,
            bucket_slots,
            batches_per_round,
            launch,
            samples_per_pass,
        })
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

/// A [`Method`] with its sizes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Plan {
    Direct,
    Merged,
    Shared(Counters),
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
            Method::Shared => Counters::fitting(device, cells).map(Self::Shared),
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
            let per_counter = if counters.bits == 32 {
                SAMPLES_PER_COUNTER
            } else {
                SAMPLES_PER_NARROW_COUNTER
            };
            return if samples >= LEAST_SHARED_SAMPLES.max(cells * per_counter) {
                Self::Shared(counters)
            } else {
                Self::Direct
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
        Counters::fitting(device, cells).map_or(Self::Merged, Self::Shared)
    }

    pub fn samples_per_pass(&self) -> usize {
        match self {
            Self::Partitioned(tiles) => tiles.samples_per_pass,
            Self::Direct | Self::Merged | Self::Shared(_) => usize::MAX,
        }
    }

    pub fn scratch_words(&self, samples: usize) -> usize {
        match self {
            Self::Partitioned(tiles) => tiles.scratch_words(samples),
            Self::Direct | Self::Merged | Self::Shared(_) => 0,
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
        let bits = [64, 128, 181, 256, 257]
            .map(|side| Counters::fitting(&large_gpu(), side * side).map(|fit| fit.bits));
        assert_eq!(bits, [Some(32), Some(16), Some(8), Some(4), None]);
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
