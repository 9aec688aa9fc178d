//! Records the passes that go over samples: measuring and counting.

use std::ops::Range;

use super::feed::{Feed, Job};
use super::grid::{Grid, library};
use super::launch::{BATCH, Launch};
use super::plan::{self, Plan};
use super::shared_memory::Counters;
use super::source::{Origin, Source, Strip};
use super::state::Header;
use super::tiles::{Shuffle, Tiles};
use super::weighing::Weighing;
use super::{Axis, HistogramError};
use crate::Result;
use crate::gpu::{Buffer, Recorder};
use crate::kernel::{Bytes, Kernels, Raw, Variant};

/// Starts the partition buffer at an offset that every device can bind.
const SCRATCH_GRAIN: usize = 64;

impl Grid {
    /// A CPU gains nothing from batches and caches. It runs the kernels as a GPU does only to try out
    /// a method that was asked for.
    pub fn is_tuned_for_cpu(&self) -> bool {
        self.gpu.capabilities().is_cpu && self.method.is_none()
    }

    pub fn batch(&self) -> usize {
        if self.is_tuned_for_cpu() { 1 } else { BATCH }
    }

    /// Begins to find a kernel that goes over batches.
    pub fn batched_variant<'a>(
        &self,
        kernels: &'a Kernels,
        entry: &str,
        launch: &Launch,
    ) -> Variant<'a> {
        let keeps_loops = self.gpu.capabilities().is_cpu && launch.batch > 1;
        self.variant(kernels, entry, launch.group_size)
            .constant("BATCH", launch.batch as u32)
            .constant("KEEPS_LOOPS", u32::from(keeps_loops))
    }

    /// Specializes a kernel that includes `locate.glsl`, where arithmetic bounds its speed.
    fn with_fraction_bits<'a>(&self, variant: Variant<'a>) -> Variant<'a> {
        let names = ["X_FRACTION_BITS", "Y_FRACTION_BITS"];
        names
            .iter()
            .zip(&self.rooms)
            .fold(variant, |variant, (name, room)| {
                variant.constant(name, room.fraction_bits())
            })
    }

    /// Forgets the extents that automatic axes are fitted to.
    pub fn reset_extents(&self, recorder: &mut Recorder) -> Result<()> {
        recorder.fill(&self.state.slice(Header::EXTENTS)?, 0)
    }

    /// Widens the extents to hold the samples.
    pub fn measure(&self, recorder: &mut Recorder, source: &Source) -> Result<()> {
        let samples = source.check(self.sample_type)?;
        let kernels = library!(self, "histogram/measure.comp")?;
        let launch = Launch::large(self.gpu.capabilities()).with_batch(self.batch());
        let size = self.pass_size(source, samples, usize::MAX);
        recorder.labelled("measure samples", |recorder| {
            self.for_each_pass(recorder, source, samples, size, |recorder, feed, _| {
                let kernel = feed.variant(self, &kernels, &launch).find()?;
                feed.dispatch(self, &kernels, &kernel)
                    .groups(recorder, feed.groups(&launch))
            })
        })
    }

    /// Checks the samples against this histogram, and returns the most that there may be.
    pub fn check_source(&self, source: &Source) -> Result<usize, HistogramError> {
        self.check_weights(source.weights.is_some())?;
        source.check(self.sample_type)
    }

    pub fn check_weights(&self, are_given: bool) -> Result<(), HistogramError> {
        match (are_given, self.bands.is_empty()) {
            (true, true) => Err(HistogramError::UnexpectedWeights),
            (false, false) => Err(HistogramError::MissingWeights),
            _ => Ok(()),
        }
    }

    /// Adds the samples, under other checked axes if there are any.
    pub fn accumulate(
        &mut self,
        recorder: &mut Recorder,
        source: &Source,
        overlay: Option<&[Axis]>,
    ) -> Result<()> {
        self.check_cleared()?;
        let samples = self.check_source(source)?;
        let binding_words =
            self.gpu.capabilities().limits.storage_range as usize / size_of::<u32>();
        let lists_cells =
            source.weights.is_some() && !plan::weighs_without_list(self.gpu.capabilities());
        let list_limit = lists_cells.then(|| {
            (self.scratch_budget_words / 2).min(binding_words) / SCRATCH_GRAIN * SCRATCH_GRAIN
        });
        let plan = self.plan(
            source,
            samples,
            self.scratch_budget_words - list_limit.unwrap_or(0),
        );
        let size = self.pass_size(
            source,
            samples,
            plan.samples_per_pass()
                .min(list_limit.unwrap_or(usize::MAX)),
        );

        let list_words = list_limit.map_or(0, |_| size.next_multiple_of(SCRATCH_GRAIN));
        let scratch = self.scratch(list_words + plan.scratch_words(size))?;
        let (cell_list, partition) = (scratch.slice(..list_words)?, scratch.slice(list_words..)?);
        let searches = overlay.unwrap_or(&self.axes).iter().any(Axis::is_listed)
            || self
                .rooms
                .iter()
                .any(|room| room.bins > plan::MOST_GUESSED_BINS);
        let may_carry = self.may_carry(samples);
        recorder.labelled("accumulate histogram", |recorder| {
            overlay.map_or(Ok(()), |axes| self.set_axes(recorder, axes, None))?;
            self.for_each_pass(recorder, source, samples, size, |recorder, feed, range| {
                let feed = Feed {
                    searches,
                    may_carry,
                    ..feed
                };
                let count = |recorder: &mut Recorder, feed: &Feed<'_>| {
                    self.count_by(recorder, feed, &plan, &partition)
                };
                let Some(weights) = &source.weights else {
                    return count(recorder, &feed);
                };
                let weights = weights.window(range, &self.gpu.capabilities().limits)?;
                if lists_cells {
                    let cells = self.list_cells(recorder, &feed, &cell_list)?;
                    self.weigh(recorder, &cells, &weights, Weighing::FromList)?;
                    count(recorder, &cells)
                } else if matches!(plan, Plan::Direct) && self.bands.len() == 1 {
                    self.weigh(recorder, &feed, &weights, Weighing::WhileCounting)
                } else {
                    count(recorder, &feed)?;
                    self.weigh(recorder, &feed, &weights, Weighing::AfterCount)
                }
            })?;
            overlay.map_or(Ok(()), |_| self.set_axes(recorder, &self.axes, None))
        })?;
        self.most_samples = self.most_samples.saturating_add(samples as u64);
        Ok(())
    }

    fn plan(&self, source: &Source, samples: usize, scratch_words: usize) -> Plan {
        let device = self.gpu.capabilities();
        let chosen = self
            .method
            .and_then(|method| Plan::of(method, device, self.cells, scratch_words));
        match chosen.unwrap_or_else(|| Plan::choose(device, self.cells, samples, scratch_words)) {
            Plan::Direct | Plan::Partitioned(_) if matches!(source.origin, Origin::Image(_)) => {
                Plan::for_image(device, self.cells)
            }
            plan => plan,
        }
    }

    fn pass_size(&self, source: &Source, samples: usize, limit: usize) -> usize {
        let size = plan::pass_size(
            samples,
            source
                .samples_per_binding(&self.gpu.capabilities().limits)
                .min(limit),
        );
        match &source.origin {
            Origin::Image(texels) => size.next_multiple_of(texels.size[0].max(1) as usize),
            Origin::Buffers(_) => size,
        }
    }

    fn for_each_pass<'a>(
        &self,
        recorder: &mut Recorder,
        source: &'a Source,
        samples: usize,
        pass_size: usize,
        mut record: impl FnMut(&mut Recorder, Feed<'a>, &Range<usize>) -> Result<()>,
    ) -> Result<()> {
        if let Some(counter) = &source.gpu_count {
            self.take_count(recorder, counter)?;
        }
        for start in (0..samples).step_by(pass_size) {
            let range = start..samples.min(start + pass_size);
            let job = Job {
                sample_limit: range.len() as u32,
                samples_before: u32::try_from(start).unwrap_or(u32::MAX),
                count_is_on_gpu: source.gpu_count.is_some().into(),
                cell_count: self.cells as u32,
                ..Job::default()
            };
            let feed = match &source.origin {
                Origin::Buffers(columns) => Feed::of_columns(self, columns, &range, job)?,
                Origin::Image(texels) => Feed::of_texels(self, texels, &range, job),
            };
            record(recorder, feed, &range)?;
        }
        Ok(())
    }

    fn take_count(&self, recorder: &mut Recorder, counter: &Strip) -> Result<()> {
        let window = counter.window(&(0..1), &self.gpu.capabilities().limits)?;
        let kernels = library!(self, "histogram/take_count.comp")?;
        let kernel = self.variant(&kernels, "main", 1).find()?;
        self.dispatch(&kernels, &kernel)
            .with("counter_words", Raw(&window.bytes))
            .with("counter_word", window.first_word)
            .groups(recorder, [1; 3])
    }

    fn count_by(
        &self,
        recorder: &mut Recorder,
        feed: &Feed<'_>,
        plan: &Plan,
        partition: &Buffer<u32>,
    ) -> Result<()> {
        match *plan {
            Plan::Direct => self.count_singly(recorder, feed),
            Plan::Merged => self.count(recorder, feed, None, self.batch()),
            Plan::Shared {
                counters,
                in_batches,
            } => {
                let batch = if in_batches { self.batch() } else { 1 };
                self.count(recorder, feed, Some(counters), batch)
            }
            Plan::Partitioned(tiles) => {
                self.count_by_tiles(recorder, feed.clone(), &tiles, partition)
            }
        }
    }

    fn count_singly(&self, recorder: &mut Recorder, feed: &Feed<'_>) -> Result<()> {
        let kernels = library!(self, "histogram/count_singly.comp")?;
        let launch = Launch::singly(self.gpu.capabilities(), self.is_tuned_for_cpu());
        let kernel = feed
            .singly_variant(self, &kernels, feed.entry(), &launch)
            .find()?;
        feed.dispatch_singly(self, &kernels, &kernel)
            .groups(recorder, feed.groups(&launch))
    }

    fn count(
        &self,
        recorder: &mut Recorder,
        feed: &Feed<'_>,
        counters: Option<Counters>,
        batch: usize,
    ) -> Result<()> {
        let device = self.gpu.capabilities();
        let launch = if counters.is_some() {
            Launch::large(device)
        } else {
            Launch::small(device)
        };
        let launch = launch.with_batch(batch);
        let kernels = library!(self, "histogram/count.comp")?;
        let counter_bytes = counters.map_or(0, |counters| counters.bytes());
        let mut variant = feed.adding(
            self,
            feed.locating_variant(self, &kernels, &launch),
            counter_bytes,
        );
        if let Some(counters) = counters {
            variant = with_counters(self.with_fraction_bits(variant), counters)
                .constant("IN_SHARED_MEMORY", true);
        }
        feed.dispatch(self, &kernels, &variant.find()?)
            .groups(recorder, feed.groups(&launch))
    }

    fn count_by_tiles(
        &self,
        recorder: &mut Recorder,
        mut feed: Feed<'_>,
        tiles: &Tiles,
        partition: &Buffer<u32>,
    ) -> Result<()> {
        let shuffle = tiles.shuffle(feed.samples());
        feed.job = Job {
            block_capacity: tiles.block_capacity(feed.samples()) as u32,
            tile_count: tiles.count as u32,
            cell_factor: shuffle.cell_factor,
            line_factor: shuffle.line_factor,
            unshuffle_factor: shuffle.unshuffle_factor,
            ..feed.job
        };

        let kernels = library!(self, "histogram/partition.comp")?;
        let variant = self.with_fraction_bits(feed.locating_variant(self, &kernels, &tiles.launch));
        let variant = feed.adding(self, variant, tiles.bucket_bytes());
        let kernel = with_tiles(variant, tiles, &shuffle)
            .constant("AVOIDS_SHIFTS", true)
            .constant("BATCHES_PER_ROUND", tiles.batches_per_round as u32)
            .find()?;
        feed.dispatch(self, &kernels, &kernel)
            .with("bucket_quads", Raw(partition))
            .groups(recorder, feed.groups(&tiles.launch))?;

        let kernels = library!(self, "histogram/count_tiles.comp")?;
        let variant = self.batched_variant(&kernels, "main", &tiles.counting_launch());
        let variant = feed.adding(self, variant, tiles.counters.bytes());
        let kernel = with_counters(with_tiles(variant, tiles, &shuffle), tiles.counters).find()?;
        self.dispatch(&kernels, &kernel)
            .with("Job", Bytes(&feed.job))
            .with("bucket_quads", Raw(partition))
            .groups(recorder, [tiles.count as u32, tiles.shares() as u32, 1])
    }
}

fn with_counters(variant: Variant<'_>, counters: Counters) -> Variant<'_> {
    variant
        .constant("COUNTER_BITS", counters.bits as u32)
        .constant("COUNTER_WORDS", counters.words as u32)
}

fn with_tiles<'a>(variant: Variant<'a>, tiles: &Tiles, shuffle: &Shuffle) -> Variant<'a> {
    variant
        .constant("TILE_BITS", tiles.count.ilog2())
        .constant("NUMBER_BITS", tiles.cells.ilog2())
        .constant("LINE_CELLS", shuffle.line_cells as u32)
        .constant("BUCKET_SLOTS", tiles.bucket_slots as u32)
}
