//! Reads the words that `settle.comp` sends back.

use std::sync::Arc;

use super::memory::{Capacities, Demand, covers, larger_of};
use super::shape::Fitted;
use super::sweeps::{Stage, Timeline};
use super::{Offence, Offender, OutputCount, PassTime, QueueReport, record_text};
use crate::Result;
use crate::shader::counters::count_at;
use crate::shader::graph::Launch;
use crate::shader::graph::layout::{self, QUEUE_REPORT_WORDS, REPORT_QUEUES};
use crate::stats::{Finding, Gauge, Layout, Node, Snapshot};

/// A queue that ran out of room does not know how much more it needs.
const GROWTH_WHEN_FULL: u64 = 4;

/// The statistics that a graph's declaration implies.
pub(super) fn statistics_layout(fitted: &Fitted) -> Result<Arc<Layout>> {
    let graph = &fitted.graph;
    let nodes = graph.nodes.iter().map(|node| {
        let limits = Node::new(&node.name).max_outputs(node.budgets.iter().sum());
        limits
            .warn_outputs(node.warn_outputs)
            .max_recursion(graph.last_depth(node.port))
    });
    let gauges = graph.gauges.iter().map(|gauge| {
        Gauge::new(&gauge.name, gauge.capacity)
            .warn_percent(gauge.warn_percent.unwrap_or(Gauge::DEFAULT_WARN_PERCENT))
    });
    Ok(Arc::new(Layout::new(&fitted.name, nodes, gauges)?))
}

/// One slot of the readback ring.
pub(super) struct Readout<'a> {
    pub fitted: &'a Fitted,
    pub words: &'a [u32],
    /// The sizes that the queues had.
    pub capacities: &'a [u64],
}

impl Readout<'_> {
    pub fn serial(&self) -> u32 {
        self.words[layout::RUN_SERIAL as usize]
    }

    pub fn is_finished(&self) -> bool {
        self.words[layout::RUN_UNFINISHED as usize] == 0
    }

    pub fn loops_were_cut(&self) -> bool {
        self.words[layout::REPORT_LOOPS_CUT as usize] != 0
    }

    /// The words from an offset in the graph's buffer on.
    fn from(&self, word: u32) -> &[u32] {
        &self.words[(word - self.fitted.layout.reports) as usize..]
    }

    fn queue_words(&self, queue: usize) -> &[u32] {
        &self.words[REPORT_QUEUES as usize
            + self.fitted.plan.queues[queue].keeper() * QUEUE_REPORT_WORDS as usize..]
    }

    fn of_queue(&self, queue: usize, word: u32) -> u64 {
        self.queue_words(queue)[word as usize].into()
    }

    fn shards(&self) -> impl Iterator<Item = &[u32]> {
        let layout = &self.fitted.layout;
        self.from(layout.shards)
            .chunks_exact(layout.shard_words as usize)
    }

    pub fn outputs(&self) -> Vec<OutputCount> {
        let graph = &self.fitted.graph;
        let counts = graph.outputs.iter().enumerate().map(|(index, output)| {
            let word = self.fitted.layout.output_counts as usize + 2 * index;
            OutputCount {
                from: graph.nodes[output.from].name.clone(),
                to: graph.ports[output.to].name.clone(),
                records: self
                    .shards()
                    .map(|shard| count_at(shard, word))
                    .fold(0, u64::saturating_add),
            }
        });
        counts.collect()
    }

    /// Adds up the shards, and fills in the counters that follow from others.
    pub fn statistics(&self, layout: &Arc<Layout>, outputs: &[OutputCount]) -> Result<Snapshot> {
        let mut total = Snapshot::from_words(layout.clone(), self.shards())?;
        for (counters, node) in total
            .counters_mut()
            .iter_mut()
            .zip(&self.fitted.graph.nodes)
        {
            counters.output_records = outputs[node.outputs.clone()]
                .iter()
                .map(|output| output.records)
                .fold(0, u64::saturating_add);
            if node.launch == Launch::Thread {
                counters.input_records = counters.launches;
            }
        }
        Ok(total)
    }

    pub fn offenders(&self) -> Vec<Offender> {
        let kinds = [
            (layout::OFFENCE_TOO_MANY, Offence::TooManyOutputs),
            (layout::OFFENCE_TOO_DEEP, Offence::TooDeep),
            (layout::OFFENCE_MISSING_MEMBER, Offence::MissingMember),
            (layout::OFFENCE_GRID_TOO_LARGE, Offence::GridTooLarge),
        ];
        let graph = &self.fitted.graph;
        let offender = |(kind, offence)| {
            let start = self.fitted.layout.offence(kind);
            let word = |word: u32| self.from(start)[word as usize];
            let node = graph
                .nodes
                .get(word(layout::OFFENCE_NODE).checked_sub(1)? as usize)?;
            let port = graph.ports.get(word(layout::OFFENCE_PORT) as usize)?;
            let record = port
                .record
                .as_ref()
                .map_or("an empty record".to_owned(), |record| {
                    let words = self
                        .from((start + layout::OFFENCE_RECORD).next_multiple_of(record.words()));
                    record_text::show(&record.ty, bytemuck::cast_slice(words))
                });
            let member = port
                .array_length
                .map(|_| format!("[{}]", word(layout::OFFENCE_MEMBER)))
                .unwrap_or_default();
            Some(Offender {
                offence,
                node: node.name.clone(),
                depth: word(layout::OFFENCE_DEPTH),
                addressee: port.name.clone() + &member,
                record,
            })
        };
        kinds.into_iter().filter_map(offender).collect()
    }

    pub fn queues(&self) -> Vec<QueueReport> {
        let queues = self
            .capacities
            .iter()
            .enumerate()
            .map(|(queue, &capacity)| QueueReport {
                name: self.fitted.queue_name(queue).to_owned(),
                capacity,
                peak: self.of_queue(queue, layout::QUEUE_PEAK),
                left_over: self.of_queue(queue, layout::QUEUE_LEFT)
                    + count_at(self.queue_words(queue), layout::QUEUE_UNFED as usize),
                waits: count_at(self.queue_words(queue), layout::QUEUE_WAITS as usize),
            });
        queues.collect()
    }

    /// One finding for each queue whose records were dropped.
    pub fn dropped(&self, queues: &[QueueReport]) -> Vec<Finding> {
        let dropped = queues
            .iter()
            .zip(&self.fitted.plan.queues)
            .filter(|(report, _)| report.left_over > 0);
        let first_node = |port: usize| self.fitted.graph.ports[port].nodes[0];
        dropped
            .map(|(report, queue)| {
                Finding::work_left_over(first_node(queue.port), &report.name, report.left_over)
            })
            .collect()
    }

    /// For each component, the passes of a sweep up to the last in which it had work.
    pub fn busy_passes(&self) -> Vec<u32> {
        let of_queue = |queue| self.of_queue(queue, layout::QUEUE_BUSY_PASSES) as u32;
        self.fitted
            .plan
            .components
            .iter()
            .map(|component| component.queues.clone().map(of_queue).fold(0, u32::max))
            .collect()
    }

    /// The sizes that would have served better, or `None` if these did well.
    pub fn wish(&self) -> Option<Capacities> {
        let wish = self.fitted.capacities_for(|index| {
            let queue = &self.fitted.plan.queues[index];
            let largest = self.of_queue(index, layout::QUEUE_LARGEST);
            // Records may fill half of the room, and the next frame may have more of them.
            let roomy = if self.fitted.finishes_on_chip(index) {
                largest + largest / 4
            } else {
                2 * largest + largest / 2
            };
            let wanted = |word, unit: u32| self.of_queue(index, word) * u64::from(unit);
            let unfed = count_at(self.queue_words(index), layout::QUEUE_UNFED as usize);
            let unfed = if unfed == 0 {
                0
            } else {
                (unfed + largest) * self.fitted.input_share(index)
            };
            let is_cyclic = self.fitted.plan.component_of(index).hops > 1;
            let first_room = if queue.upstream_unit == 0 || is_cyclic {
                0
            } else {
                roomy
            };
            let own_room = if is_cyclic { roomy } else { 0 };
            Demand {
                first_room: first_room
                    .max(unfed)
                    .max(wanted(layout::QUEUE_WANTED_UPSTREAM, queue.upstream_unit)),
                own_room: own_room.max(wanted(layout::QUEUE_WANTED_OWN, queue.own_unit)),
                held: largest.min(own_room),
            }
        });
        let when_full = self.capacities.iter().enumerate().map(|(queue, capacity)| {
            capacity * GROWTH_WHEN_FULL * self.of_queue(queue, layout::QUEUE_FILLED)
        });
        let wish = larger_of(&wish, &when_full.collect::<Vec<_>>());
        (!covers(self.capacities, &wish)).then(|| larger_of(&wish, self.capacities))
    }
}

pub(super) fn times(fitted: &Fitted, timeline: &Timeline) -> Result<Vec<PassTime>> {
    let mut before = &timeline.start;
    let times = timeline.stages.iter().map(|(stage, after)| {
        let mut nodes: Vec<_> = match stage {
            Stage::Nodes(consumers) => consumers
                .iter()
                .flat_map(|&consumer| fitted.plan.consumers[consumer].nodes())
                .collect(),
            _ => Vec::new(),
        };
        nodes.sort_unstable();
        nodes.dedup();
        let nodes: Vec<_> = nodes
            .into_iter()
            .map(|node| fitted.graph.nodes[node].name.clone())
            .collect();
        let name = match stage {
            Stage::Input => "input".to_owned(),
            Stage::Nodes(_) => nodes.join(" + "),
            Stage::Settling => "settling".to_owned(),
        };
        let before = std::mem::replace(&mut before, after);
        Ok(PassTime {
            name,
            nodes,
            start: before.since(&timeline.start)?,
            duration: after.since(before)?,
        })
    });
    times.collect()
}
