//! How many invocations a kernel gets, and how many samples each takes at once.

use crate::gpu::Capabilities;

/// Mirrors `SLOTS` in `glsl/histogram/job.glsl`.
pub(super) const BATCH: usize = 8;
/// For each invocation. A sample takes fewer than 120 laps of all loops together, of the 65,535 that
/// a capped driver allows.
pub(super) const MOST_SAMPLES_WHERE_CAPPED: usize = 512;
/// Every device has workgroups of this size.
pub(super) const SMALL_GROUP: usize = 128;
pub(super) const THREADS_PER_UNIT: usize = 1024;

const LARGE_GROUP: usize = 1024;
const CPU_GROUPS_PER_UNIT: usize = 4;
const CPU_EDGE_GROUP: usize = 16;
/// How many times over the direct method may fill the device with workgroups.
const SINGLE_WAVES: usize = 2;
/// The longest `STRETCH` of `glsl/histogram/singly.glsl`.
const LONG_STRETCH: usize = 32;
/// With fewer for each invocation, long stretches would leave some of the device idle.
const LEAST_LONG_STRETCHES: usize = 8;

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
    pub resident_groups: usize,
    pub loops_are_capped: bool,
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

    pub fn block_samples(&self) -> usize {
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
