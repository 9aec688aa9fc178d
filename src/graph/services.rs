//! The library's own kernels around a graph's passes: feeding, preparing and settling.

use bytemuck::{Pod, Zeroable};

use super::input::{Feed, unpadded_bytes};
use super::schedule::Turn;
use super::shape::Fitted;
use crate::gpu::{Buffer, Gpu, Recorder};
use crate::kernel::{Bytes, Dispatch, Kernel, Kernels, Raw};
use crate::shader::graph::Launch;
use crate::shader::graph::layout::{
    ControlLayout, FEED_RECORDS, INPUT_WORDS, MEMORY_BINDING, NONE, OFFENCE_GRID_TOO_LARGE,
    TILE_RECORDS, UNEVEN_GRIDS,
};
use crate::{Result, include_shader};

/// The workgroup size of `settle.comp`. Each invocation moves four words.
const SETTLE_LANES: u32 = 128;

/// The push constants of `feed.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FeedConstants {
    tables: u32,
    reports: u32,
    serial: u32,
    input_state: u32,
    keeper: u32,
    quota: u32,
    source_length: u32,
    count_word: u32,
    source_first: u32,
    source_stride: u32,
    record_words: u32,
    copied_words: u32,
    node: u32,
    port: u32,
    member: u32,
    counters: u32,
    grid_offence: u32,
    tag_column: u32,
    groups_column: u32,
    finished_column: u32,
    grid_word: u32,
    grid_dimensions: u32,
    largest_grid: [u32; 3],
}

/// The push constants of `prepare.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PrepareConstants {
    tables: u32,
    reports: u32,
    pass: u32,
    keeper: u32,
    indirect_consumers: u32,
    groups_per_record: u32,
    groups_column: u32,
    columns: u32,
}

/// The push constants of `settle.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SettleConstants {
    tables: u32,
    reports: u32,
    serial: u32,
    consumers: u32,
    first_input_state: u32,
    inputs: u32,
    discards: u32,
    first_counter_word: u32,
    report_words: u32,
}

struct Service {
    kernels: Kernels,
    kernel: Kernel,
}

impl Service {
    fn new(kernels: Kernels, entry: &str) -> Result<Self> {
        Ok(Self {
            kernel: kernels.find(entry)?,
            kernels,
        })
    }

    fn dispatch<'a>(&'a self, memory: &'a Buffer<u32>) -> Dispatch<'a> {
        self.kernels
            .dispatch(&self.kernel)
            .with(MEMORY_BINDING, memory)
            .with("fanout_quads", Raw(memory))
    }
}

pub(super) struct Services {
    feed: Service,
    prepare: Service,
    settle: Service,
    settle_and_report: Service,
    /// Holds 1 if the last run left work, and 0 if it did not.
    pub left_over: Buffer<u32>,
    /// The grid of each consumer, where passes are indirect.
    pub arguments: Buffer<u32>,
    /// Bound where a feed has no source or no count.
    pub nothing: Buffer<u32>,
}

/// What the services need to know of the run that they serve.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub fitted: &'a Fitted,
    pub memory: &'a Buffer<u32>,
    pub serial: u32,
    pub statistics: bool,
}

/// Puts a dispatch in the pass of the one before, unless it is the first of its pass.
pub(super) fn sharing<'a>(dispatch: Dispatch<'a>, is_first: &mut bool) -> Dispatch<'a> {
    if std::mem::take(is_first) {
        dispatch
    } else {
        dispatch.same_pass()
    }
}

impl Services {
    pub fn new(gpu: &Gpu, consumers: usize) -> Result<Self> {
        let settle = Kernels::library(gpu, "graph/settle.comp", || {
            include_shader!("graph/settle.comp")
        })?;
        Ok(Self {
            feed: Service::new(
                Kernels::library(gpu, "graph/feed.comp", || {
                    include_shader!("graph/feed.comp")
                })?,
                "main",
            )?,
            prepare: Service::new(
                Kernels::library(gpu, "graph/prepare.comp", || {
                    include_shader!("graph/prepare.comp")
                })?,
                "main",
            )?,
            settle: Service::new(settle.clone(), "Settle")?,
            settle_and_report: Service::new(settle, "SettleAndReport")?,
            left_over: gpu.buffer(1)?,
            arguments: gpu.buffer(3 * consumers)?,
            nothing: gpu.buffer(1)?,
        })
    }

    /// Feeds at most `quota` records of input `index`, whose records are in `source`.
    pub fn feed(
        &self,
        recorder: &mut Recorder,
        run: Run<'_>,
        (index, feed): (usize, &Feed<'_>),
        source: &Buffer<u8>,
        quota: u32,
    ) -> Result<()> {
        let Fitted {
            graph,
            plan,
            layout,
            ..
        } = run.fitted;
        let (queue, launch) = (&plan.queues[feed.queue], &graph.nodes[feed.node].launch);
        let alignment = recorder
            .gpu()
            .capabilities()
            .limits
            .storage_alignment
            .into();
        let (source, skipped_bytes) = source.aligned_down(alignment);
        let count = feed
            .count
            .as_ref()
            .map(|count| count.aligned_down(alignment));
        let constants = FeedConstants {
            tables: layout.tables,
            reports: layout.reports,
            serial: run.serial,
            input_state: layout.inputs + index as u32 * INPUT_WORDS,
            keeper: queue.keeper() as u32,
            quota,
            source_length: feed.records,
            count_word: count
                .as_ref()
                .map_or(NONE, |(_, skipped_bytes)| (skipped_bytes / 4) as u32),
            source_first: (skipped_bytes / 4) as u32 + feed.first_word,
            source_stride: feed.stride_words,
            record_words: graph.ports[queue.port].place_words(),
            copied_words: unpadded_bytes(run.fitted, queue.port) / 4,
            node: feed.node as u32,
            port: queue.port as u32,
            member: feed.member,
            counters: if run.statistics {
                layout.shards + ControlLayout::counter(feed.node, 0)
            } else {
                NONE
            },
            grid_offence: layout.offence(OFFENCE_GRID_TOO_LARGE),
            tag_column: queue.columns.tag.unwrap_or(NONE),
            groups_column: queue.columns.groups.unwrap_or(NONE),
            finished_column: queue.columns.finished.unwrap_or(NONE),
            grid_word: launch.grid_field().map_or(0, |field| field.word),
            grid_dimensions: launch.grid_field().map_or(0, |field| field.dimensions),
            largest_grid: if let Launch::Broadcasting { grid, .. } = launch {
                *grid
            } else {
                [1; 3]
            },
        };
        let nothing = self.nothing.as_bytes();
        sharing(self.feed.dispatch(run.memory), &mut (index == 0))
            .with("source", Raw(&source))
            .with(
                "given_count",
                Raw(count.as_ref().map_or(nothing, |(count, _)| count)),
            )
            .with("Feed", Bytes(&constants))
            .groups(recorder, [quota.div_ceil(FEED_RECORDS).max(1), 1, 1])
    }

    /// Readies a queue of at most `records` for a turn, if it needs that.
    pub fn prepare(
        &self,
        recorder: &mut Recorder,
        run: Run<'_>,
        index: usize,
        turn: &Turn,
        records: u64,
        is_first: &mut bool,
    ) -> Result<()> {
        let Fitted {
            plan,
            layout,
            one_step,
            ..
        } = run.fitted;
        let queue = &plan.queues[index];
        let groups = match queue.groups_per_record {
            Some(_) if !one_step => return Ok(()),
            Some(_) => 1,
            None => {
                // `records` is a worst case, and workgroups that find no tile delay the rest. So there is
                // one for each compute unit, or enough for none to pass a cap on loops.
                let tiles = records.div_ceil(TILE_RECORDS.into()) as u32;
                tiles
                    .min(recorder.gpu().capabilities().compute_units)
                    .max(tiles / 1024)
                    .max(1)
            }
        };
        let constants = PrepareConstants {
            tables: layout.tables,
            reports: layout.reports,
            pass: turn.word(),
            keeper: queue.keeper() as u32,
            indirect_consumers: if *one_step {
                queue.consumers.len() as u32
            } else {
                0
            },
            groups_per_record: queue.groups_per_record.unwrap_or(UNEVEN_GRIDS),
            groups_column: queue.columns.groups.unwrap_or(NONE),
            columns: queue.columns.count,
        };
        sharing(self.prepare.dispatch(run.memory), is_first)
            .with("arguments", &self.arguments)
            .with("Prepare", Bytes(&constants))
            .groups(recorder, [groups, 1, 1])
    }

    /// Ends a sweep that had so many `inputs`, and moves the counters to `report` if there is one.
    pub fn settle(
        &self,
        recorder: &mut Recorder,
        run: Run<'_>,
        inputs: usize,
        discards: bool,
        report: Option<&Buffer<u32>>,
    ) -> Result<()> {
        let Fitted { plan, layout, .. } = run.fitted;
        let constants = SettleConstants {
            tables: layout.tables,
            reports: layout.reports,
            serial: run.serial,
            consumers: plan.consumers.len() as u32,
            first_input_state: layout.inputs,
            inputs: inputs as u32,
            discards: discards.into(),
            first_counter_word: layout.shards - layout.reports,
            report_words: layout.end - layout.reports,
        };
        let movers = report.map_or(0, |_| {
            (layout.end - layout.shards).div_ceil(4 * SETTLE_LANES)
        });
        let dispatch = match report {
            Some(report) => self
                .settle_and_report
                .dispatch(run.memory)
                .with("report", Raw(report)),
            None => self.settle.dispatch(run.memory),
        };
        dispatch
            .with("left_over", &self.left_over)
            .with("Settling", Bytes(&constants))
            .groups(recorder, [1 + movers, 1, 1])
    }
}
