//! Records a schedule: for each sweep the inputs, the passes of the nodes, and the settling.

use std::sync::Arc;

use super::input::{Feed, Source, quota};
use super::schedule::{Schedule, Turn, teams};
use super::seed::seed;
use super::services::{Run, Services, sharing};
use super::shape::Fitted;
use super::storage::Storage;
use super::worst_case::WorstCase;
use crate::Result;
use crate::gpu::{Buffer, Recorder, Timestamp};
use crate::kernel::{Kernel, Kernels};
use crate::shader::graph::layout::{self, MEMORY_BINDING};

/// Makes the pipeline of each consumer.
pub(super) fn find_kernels(
    kernels: &Kernels,
    fitted: &Fitted,
    statistics: bool,
) -> Result<Vec<Kernel>> {
    let consumers = fitted.plan.consumers.iter().zip(&fitted.shapes);
    let variants = consumers.map(|(consumer, shape)| {
        let mut variant = kernels
            .variant(&consumer.kernel)
            .constant_id(layout::TEAM_SIZE_ID, shape.lanes)
            .constant_id(layout::STATISTICS_ID, statistics)
            .constant_id(layout::ONE_STEP_ID, fitted.one_step)
            .constant_id(layout::RESIDENT_TEAMS_ID, shape.teams)
            .constant_id(layout::LARGEST_STEP_ID, shape.largest_step);
        if let Some(stack) = shape.stack {
            variant = variant
                .constant_id(layout::FINISHES_ON_CHIP_ID, stack.finishes_on_chip)
                .constant_id(layout::RING_SIZE_ID, stack.ring_size)
                .constant_id(layout::MOST_LEVELS_ID, stack.pass_levels);
        }
        variant
    });
    kernels.find_all(variants)
}

/// What a stretch of GPU time was spent on.
#[derive(Clone, Debug)]
pub(super) enum Stage {
    Input,
    /// The consumers of one pass.
    Nodes(Arc<[usize]>),
    Settling,
}

/// A timestamp before the first stage, and one after each.
pub(super) struct Timeline {
    pub start: Timestamp,
    pub stages: Vec<(Stage, Timestamp)>,
}

/// One call's worth of a run.
pub(super) struct Sweeps<'a> {
    pub run: Run<'a>,
    pub services: &'a Services,
    pub storage: &'a Storage,
    pub kernels: &'a Kernels,
    pub found: &'a [Kernel],
    pub feeds: &'a [Feed<'a>],
    pub worst: &'a [WorstCase],
    pub schedule: &'a Schedule,
    /// The sweeps that earlier calls recorded.
    pub sweeps_before: u32,
    pub is_first_call: bool,
    /// Whether work that is left at the end is dropped.
    pub discards: bool,
    pub timeline: Option<Timeline>,
}

impl Sweeps<'_> {
    pub fn record(
        mut self,
        recorder: &mut Recorder,
        report: Option<&Buffer<u32>>,
    ) -> Result<Option<Timeline>> {
        let mut sources = Vec::new();
        for sweep in 0..self.schedule.sweeps {
            let starts_run = self.is_first_call && sweep == 0;
            if !(starts_run && seed(recorder, self.run.fitted, self.storage, self.feeds)?) {
                self.feed(
                    recorder,
                    &mut sources,
                    self.sweeps_before.wrapping_add(sweep),
                )?;
            }
            self.mark(recorder, || Stage::Input)?;
            for turns in self.schedule.turns.chunk_by(|a, b| a.pass == b.pass) {
                self.record_pass(recorder, turns)?;
            }
            let is_last = sweep + 1 == self.schedule.sweeps;
            self.services.settle(
                recorder,
                self.run,
                self.feeds.len(),
                is_last && self.discards,
                report.filter(|_| is_last),
            )?;
            self.mark(recorder, || Stage::Settling)?;
        }
        Ok(self.timeline)
    }

    /// `sources` holds the buffer of each feed, from the first sweep that needs it.
    fn feed(
        &self,
        recorder: &mut Recorder,
        sources: &mut Vec<Buffer<u8>>,
        sweep: u32,
    ) -> Result<()> {
        for (index, feed) in self.feeds.iter().enumerate() {
            if sources.len() == index {
                sources.push(match &feed.source {
                    Source::Host(bytes) if bytes.is_empty() => self.services.nothing.bytes(),
                    Source::Host(bytes) => recorder.constants(bytes)?,
                    Source::Device(buffer) => buffer.clone(),
                });
            }
            let room = self
                .run
                .fitted
                .input_room(feed.queue, self.storage.capacities[feed.queue]);
            let quota = quota(self.feeds, index, room, sweep);
            self.services
                .feed(recorder, self.run, (index, feed), &sources[index], quota)?;
        }
        Ok(())
    }

    fn mark(&mut self, recorder: &mut Recorder, stage: impl FnOnce() -> Stage) -> Result<()> {
        if let Some(timeline) = &mut self.timeline {
            timeline.stages.push((stage(), recorder.timestamp()?));
        }
        Ok(())
    }

    fn record_pass(&mut self, recorder: &mut Recorder, turns: &[Turn]) -> Result<()> {
        let plan = &self.run.fitted.plan;
        let mut is_first = true;
        for turn in turns {
            for queue in plan.components[turn.component].queues.clone() {
                let records = self.worst[queue]
                    .largest()
                    .min(self.storage.capacities[queue]);
                self.services
                    .prepare(recorder, self.run, queue, turn, records, &mut is_first)?;
            }
        }
        let consumers = || {
            turns.iter().flat_map(|turn| {
                plan.components[turn.component]
                    .consumers
                    .clone()
                    .map(move |consumer| (consumer, turn))
            })
        };
        let mut is_first = true;
        for (consumer, turn) in consumers() {
            recorder.labelled(&plan.consumers[consumer].kernel, |recorder| {
                self.dispatch(recorder, consumer, turn, &mut is_first)
            })?;
            if self.run.fitted.runs_one_at_a_time {
                is_first = true;
                self.mark(recorder, || Stage::Nodes([consumer].into()))?;
            }
        }
        if !self.run.fitted.runs_one_at_a_time {
            self.mark(recorder, || {
                Stage::Nodes(consumers().map(|(consumer, _)| consumer).collect())
            })?;
        }
        Ok(())
    }

    fn dispatch(
        &self,
        recorder: &mut Recorder,
        consumer: usize,
        turn: &Turn,
        is_first: &mut bool,
    ) -> Result<()> {
        let memory = self.run.memory;
        let dispatch = sharing(
            self.kernels
                .dispatch(&self.found[consumer])
                .with(MEMORY_BINDING, memory),
            is_first,
        );
        if self.run.fitted.one_step {
            return dispatch.indirect(
                recorder,
                &self
                    .services
                    .arguments
                    .slice(3 * consumer..3 * consumer + 3)?,
            );
        }
        // The push constants are the user's, so the pass word travels as the index of the first group.
        let word = turn.word();
        dispatch.first_group([0, word & 0xFFFF, word >> 16]).groups(
            recorder,
            [teams(self.run.fitted, self.worst, consumer, turn), 1, 1],
        )
    }
}
