//! Records a dispatch again without checking or looking up its descriptors again.

use std::ops::Range;

use crate::Result;
use crate::gpu::{Grid, Recorder};

/// How many different dispatches can be repeated at a time.
const REMEMBERED: usize = 16;

/// The caller's name for a pipeline together with everything in its descriptor sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RepeatKey(pub [u64; 2]);

/// What a dispatch binds. The index and the ranges point into the recorder's lists.
#[derive(Clone)]
pub(crate) struct Bindings {
    pub(super) pipeline: usize,
    pub(super) push_constant_bytes: usize,
    pub(super) sets: Range<usize>,
    pub(super) accesses: Range<usize>,
}

/// The latest dispatches that were given a key.
#[derive(Default)]
pub(in crate::gpu) struct Repeats {
    known: Vec<(RepeatKey, Bindings)>,
    /// The entry to be replaced next, once there is no room.
    oldest: usize,
}

impl Repeats {
    pub fn remember(&mut self, key: RepeatKey, bound: Bindings) {
        if self.known.len() < REMEMBERED {
            self.known.push((key, bound));
        } else {
            self.known[self.oldest] = (key, bound);
            self.oldest = (self.oldest + 1) % REMEMBERED;
        }
    }

    pub fn clear(&mut self) {
        self.known.clear();
    }
}

impl Recorder {
    /// What an earlier dispatch with this key bound, if that is still known.
    #[inline]
    pub(crate) fn repeatable(&self, key: RepeatKey) -> Option<Bindings> {
        let mut known = self.workspace.list.repeats.known.iter();
        known
            .find(|(known, _)| *known == key)
            .map(|(_, bound)| bound.clone())
    }

    /// Records a dispatch of the pipeline `name` that binds what [`repeatable`](Self::repeatable) has just given.
    pub(crate) fn repeat(
        &mut self,
        bound: &Bindings,
        name: &str,
        grid: Grid<'_>,
        push_constants: &[u8],
        shares_pass: bool,
    ) -> Result<()> {
        let groups = self.groups(name, grid)?;
        let list = &mut self.workspace.list;
        list.accesses.extend_from_within(bound.accesses.clone());
        list.push_dispatch(bound, groups, push_constants, shares_pass);
        Ok(())
    }
}
