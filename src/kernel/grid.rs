//! The size of a dispatch, and how one above the device's group limit is launched.

use bytemuck::{Pod, Zeroable};

/// The name of the uniform block through which a kernel reads its [`Grid`].
pub(super) const GRID_BLOCK: &str = "fanout_Grid";

/// The longest row of a folded launch. Its square still fits a `uint`.
const LONGEST_ROW: u32 = 65_535;

/// The true size of a dispatch, laid out as a uniform block. Mirrored in glsl/kernel/arguments.comp.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Grid {
    /// The threads asked for, or `u32::MAX` where every thread of every group is.
    threads: [u32; 3],
    first_padding: u32,
    pub groups: [u32; 3],
    second_padding: u32,
}

impl Grid {
    pub fn of_groups(groups: [u32; 3]) -> Self {
        Self {
            threads: [u32::MAX; 3],
            groups,
            ..Self::zeroed()
        }
    }

    /// The groups that cover `threads`, unless their thread ids would wrap.
    pub fn of_threads(threads: [u32; 3], workgroup_size: [u32; 3]) -> Option<Self> {
        let mut groups = [0; 3];
        for axis in 0..3 {
            groups[axis] = threads[axis].checked_next_multiple_of(workgroup_size[axis])?
                / workgroup_size[axis];
        }
        Some(Self {
            threads,
            groups,
            ..Self::zeroed()
        })
    }

    /// How to launch it under a device's limit. The error is the most groups that can be folded.
    #[inline]
    pub fn launch(&self, limit: [u32; 3]) -> Result<Launch, u32> {
        if (0..3).all(|axis| self.groups[axis] <= limit[axis]) {
            return Ok(Launch {
                groups: self.groups,
                is_folded: false,
            });
        }
        if self.groups.contains(&0) {
            return Ok(Launch {
                groups: [0; 3],
                is_folded: false,
            });
        }
        let row = longest_row(limit);
        let most = row * limit[1].min(LONGEST_ROW);
        let total = self
            .groups
            .into_iter()
            .try_fold(1, u32::checked_mul)
            .filter(|&total| total <= most)
            .ok_or(most)?;
        let rows = total.div_ceil(row);
        Ok(Launch {
            groups: [total.div_ceil(rows), rows, 1],
            is_folded: true,
        })
    }
}

pub(super) fn longest_row(limit: [u32; 3]) -> u32 {
    limit[0].min(LONGEST_ROW)
}

/// The groups that the device is asked to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Launch {
    pub groups: [u32; 3],
    /// Whether they are rows that stand for another grid, which the kernel must unfold.
    pub is_folded: bool,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;

    const FLOOR: [u32; 3] = [65_535; 3];

    #[test]
    fn a_folded_launch_covers_the_grid_within_the_limit_and_wastes_less_than_a_column() {
        let grids = (65_536u32..4_000_000, 1u32..1000, 0usize..3);
        let check = |(long, short, axis): (u32, u32, usize)| {
            let mut groups = [long, short, 1];
            groups.rotate_right(axis);
            let Launch {
                groups: [columns, rows, layers],
                is_folded,
            } = Grid::of_groups(groups).launch(FLOOR).unwrap();
            prop_assert!(is_folded && columns <= FLOOR[0] && rows <= FLOOR[1] && layers == 1);
            prop_assert!(
                (columns * rows)
                    .checked_sub(long * short)
                    .is_some_and(|spare| spare < rows)
            );
            Ok(())
        };
        TestRunner::deterministic().run(&grids, check).unwrap();
    }

    #[test]
    fn a_grid_too_large_to_fold_is_refused_unless_it_is_empty() {
        assert_eq!(
            Grid::of_groups([1 << 16, 1 << 16, 1]).launch(FLOOR),
            Err(65_535 * 65_535)
        );
        assert_eq!(
            Grid::of_groups([u32::MAX, u32::MAX, 0])
                .launch(FLOOR)
                .unwrap()
                .groups,
            [0; 3]
        );
    }
}
