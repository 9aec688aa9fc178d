//! The statistics that one kernel gathers on chip.

use super::code::NodeCode;
use crate::shader::counters::{
    self, DEEPEST_RECURSION, INPUT_RECORDS, LAUNCHES, PEAK_REQUESTED_OUTPUTS,
};
use crate::shader::graph::layout::{ControlLayout, NONE};
use crate::shader::graph::plan::Consumer;
use crate::shader::graph::{GraphDeclaration, Launch};

/// The offset in a shard of each sum and each peak.
///
/// What follows from other counts is left to the host: a node's output records are the sum over its
/// outputs, and a thread node's input records are its launches.
pub(super) struct Tallies {
    pub sums: Vec<u32>,
    pub peaks: Vec<u32>,
}

impl Tallies {
    pub fn new(
        graph: &GraphDeclaration,
        code: &[NodeCode],
        layout: &ControlLayout,
        consumer: &Consumer,
    ) -> Self {
        let (mut sums, mut peaks) = (Vec::new(), Vec::new());
        for index in consumer.nodes() {
            let node = &graph.nodes[index];
            let counter =
                |is_kept: bool, counter| is_kept.then(|| ControlLayout::counter(index, counter));
            sums.extend(counter(true, LAUNCHES));
            sums.extend(counter(node.launch != Launch::Thread, INPUT_RECORDS));
            peaks.extend(counter(!node.budgets.is_empty(), PEAK_REQUESTED_OUTPUTS));
            peaks.extend(counter(graph.last_depth(node.port) > 0, DEEPEST_RECURSION));
            peaks.extend(
                code[index]
                    .gauges
                    .iter()
                    .map(|&gauge| gauge_word(graph, gauge)),
            );
            for (output, edge) in graph.outputs_of(index) {
                sums.push(output_word(layout, output));
                // A record with an empty grid is never queued, so its sender counts it as consumed.
                let targets = graph
                    .receivers(edge.to)
                    .flat_map(|port| &graph.ports[port].nodes);
                let targets =
                    targets.filter(|&&target| graph.nodes[target].launch.grid_field().is_some());
                sums.extend(targets.map(|&target| ControlLayout::counter(target, INPUT_RECORDS)));
            }
        }
        for words in [&mut sums, &mut peaks] {
            words.sort_unstable();
            words.dedup();
        }
        Self { sums, peaks }
    }

    /// The index of the tally for a word of the shard, or `NONE` if the kernel keeps none.
    pub fn of_word(&self, word: u32) -> u32 {
        let peak = || Some(self.sums.len() + self.peaks.binary_search(&word).ok()?);
        self.sums
            .binary_search(&word)
            .ok()
            .or_else(peak)
            .map_or(NONE, |index| index as u32)
    }

    pub fn of_counter(&self, node: usize, counter: usize) -> u32 {
        self.of_word(ControlLayout::counter(node, counter))
    }
}

pub(super) fn output_word(layout: &ControlLayout, output: usize) -> u32 {
    layout.output_counts + 2 * output as u32
}

pub(super) fn gauge_word(graph: &GraphDeclaration, gauge: usize) -> u32 {
    counters::word_count(graph.nodes.len(), gauge) as u32
}
