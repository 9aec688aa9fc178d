//! The most records that a graph's declared limits allow, for a given input.

use super::shape::Fitted;
use crate::shader::graph::plan::ConsumerKind;

/// The most records of one queue. Counts saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct WorstCase {
    /// From inputs and earlier components.
    pub first: u64,
    /// In any one later generation.
    pub later: u64,
}

impl WorstCase {
    pub fn largest(self) -> u64 {
        self.first.max(self.later)
    }
}

/// `inputs` holds the records given to each queue.
pub(super) fn worst_cases(fitted: &Fitted, inputs: &[u64]) -> Vec<WorstCase> {
    let plan = &fitted.plan;
    let mut worst: Vec<_> = inputs
        .iter()
        .map(|&first| WorstCase { first, later: 0 })
        .collect();
    for component in &plan.components {
        let queues = component.queues.clone();
        let mut generation: Vec<_> = worst[queues.clone()]
            .iter()
            .map(|worst| worst.first)
            .collect();
        for hops_left in (0..component.hops).rev() {
            let mut next = vec![0u64; generation.len()];
            for consumer in &plan.consumers[component.consumers.clone()] {
                // Even a coalescing node may get its records one at a time.
                let groups = if matches!(consumer.kind, ConsumerKind::Broadcasting { .. }) {
                    fitted.most_units(consumer.queue)
                } else {
                    1
                };
                let launches = generation[consumer.queue - queues.start].saturating_mul(groups);
                for outlet in &consumer.outlets {
                    let total = match queues.contains(&outlet.queue) {
                        true => &mut next[outlet.queue - queues.start],
                        false => &mut worst[outlet.queue].first,
                    };
                    *total = total.saturating_add(launches.saturating_mul(outlet.worst.into()));
                }
            }
            if hops_left == 0 || next.iter().all(|&records| records == 0) {
                break;
            }
            for (worst, &records) in worst[queues.clone()].iter_mut().zip(&next) {
                worst.later = worst.later.max(records);
            }
            generation = next;
        }
    }
    worst
}
