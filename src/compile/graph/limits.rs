//! The largest graph that compiles.

use crate::compile::Result;
use crate::compile::error::Location;

pub(super) const MOST_NODES: u32 = 1024;
/// A member and a depth share one word.
pub(super) const MOST_MEMBERS: u32 = 1 << 16;
pub(super) const MOST_RECURSION: u32 = 4096;
pub(super) const MOST_OUTPUTS: u32 = 1024;
pub(super) const MOST_OUTPUT_RECORDS: u32 = 4096;
pub(super) const MOST_RECORD_BYTES: u32 = 32 << 10;
pub(super) const MOST_GROUPS: u32 = (1 << 24) - 1;
pub(super) const MOST_BATCH: u32 = 1024;
/// For all nodes and members together.
pub(super) const MOST_CONSTANT_BYTES: u32 = 64 << 20;
/// A cycle's kernels, times its nodes, times its levels. Each takes a few words of memory.
pub(super) const MOST_SAVED_GENERATIONS: u32 = 1 << 24;

pub(super) fn within(location: &Location, what: &str, value: u64, limit: u32) -> Result<()> {
    if value > limit.into() {
        return Err(location.error(format!("{what} is {value}, and the limit is {limit}")));
    }
    Ok(())
}
