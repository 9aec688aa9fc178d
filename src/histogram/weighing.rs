//! Records the passes that add weights.

use super::feed::{Feed, Job};
use super::grid::{Grid, library};
use super::launch::Launch;
use super::shared_memory;
use super::source::{Strip, Window};
use crate::Result;
use crate::gpu::{Buffer, Recorder};
use crate::kernel::Raw;

/// Mirrors `CELL_SAMPLES` in `glsl/histogram/sources.glsl`.
const CELL_SAMPLES: u32 = 3;

/// When the weights are added, which decides how a sample with a bad one is kept out of the counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weighing {
    /// Before the count, from what [`Grid::list_cells`] wrote.
    FromList,
    /// In one kernel, if there is one band.
    WhileCounting,
    AfterCount,
}

impl Grid {
    /// Writes each sample's cell to the list, and returns the cells as samples.
    pub fn list_cells(
        &self,
        recorder: &mut Recorder,
        feed: &Feed<'_>,
        cell_list: &Buffer<u32>,
    ) -> Result<Feed<'static>> {
        let launch = Launch::large(self.gpu.capabilities()).with_batch(self.batch());
        let feed = feed.unpacked();
        let kernels = library!(self, "histogram/list_cells.comp")?;
        let kernel = feed.locating_variant(self, &kernels, &launch).find()?;
        feed.dispatch(self, &kernels, &kernel)
            .with("cell_list", cell_list)
            .groups(recorder, feed.groups(&launch))?;

        let column = Strip::of_words(cell_list);
        let cells = Feed::of_columns(self, &[column], &(0..feed.samples()), feed.job)?;
        Ok(Feed {
            sample_type: CELL_SAMPLES,
            may_carry: feed.may_carry,
            ..cells
        })
    }

    /// Adds the weights to every band.
    pub fn weigh(
        &self,
        recorder: &mut Recorder,
        feed: &Feed<'_>,
        weights: &Window,
        weighing: Weighing,
    ) -> Result<()> {
        let device = self.gpu.capabilities();
        let (entry, launch) = match weighing {
            Weighing::FromList => ("Listed", Launch::weighing(device, feed.samples())),
            Weighing::WhileCounting => (
                feed.entry(),
                Launch::singly(device, self.is_tuned_for_cpu()),
            ),
            Weighing::AfterCount => (feed.entry(), Launch::weighing(device, feed.samples())),
        };
        let kernels = library!(self, "histogram/weigh.comp")?;
        let kernel = self
            .planes
            .specialize(feed.singly_variant(self, &kernels, entry, &launch))
            .constant("COUNTS", weighing == Weighing::WhileCounting)
            .constant("USES_CACHE", !self.is_tuned_for_cpu())
            .constant(
                "CACHE_SLOTS",
                shared_memory::digit_cache_slots(device, &launch) as u32,
            )
            .find()?;
        for band in &self.bands {
            let job = Job {
                band_start: band.cells.start as u32,
                band_cells: band.cells.len() as u32,
                first_weight_word: weights.first_word,
                weight_stride: weights.stride_words,
                ..feed.job
            };
            Feed {
                job,
                ..feed.clone()
            }
            .dispatch_singly(self, &kernels, &kernel)
            .with("sample_weights", Raw(&weights.bytes))
            .with("weight_words", &band.words)
            .with("weight_digits", Raw(&band.words))
            .groups(recorder, feed.groups(&launch))?;
        }
        Ok(())
    }
}
