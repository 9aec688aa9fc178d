//! The passes of a sweep: one visit to every component that can have work, senders first.

use super::shape::Fitted;
use super::worst_case::WorstCase;
use crate::shader::graph::layout::PASS_BITS;

/// A pass's number must fit its field, and leave the largest value of a group index unused.
const LONGEST_SWEEP: u32 = (1 << PASS_BITS) - 2;
/// The passes that a job starts with for each cycle, until it has learnt better.
const FIRST_GUESS: u32 = 32;
/// A job's calls grow to about this many passes, which is a few milliseconds when they are empty.
const JOB_PASSES: u32 = 512;

/// One component's part in one pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Turn {
    /// The pass of the sweep. Turns of one pass do not depend on each other.
    pub pass: u32,
    pub component: usize,
    /// The component's own count of its passes.
    pub number: u32,
    /// Whether the component has no later pass in the sweep.
    pub is_last: bool,
}

impl Turn {
    /// What the kernels are told, as `generation.glsl` reads it.
    pub fn word(&self) -> u32 {
        self.number | u32::from(self.is_last) << PASS_BITS | (self.pass + 1) << (PASS_BITS + 1)
    }
}

/// How much one call records.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Effort {
    /// For each component, its passes in a sweep.
    pub passes: Vec<u32>,
    pub sweeps: u32,
}

impl Effort {
    /// All that a run can need when it has room.
    pub fn full(fitted: &Fitted) -> Self {
        Self {
            passes: (0..fitted.plan.components.len())
                .map(|component| fitted.passes_for(component))
                .collect(),
            sweeps: 1,
        }
    }

    /// A job's first call. `used` holds the passes that each component had work in before, or 0.
    pub fn likely(fitted: &Fitted, used: &[u32]) -> Self {
        let mut effort = Self::full(fitted);
        for (passes, &used) in effort.passes.iter_mut().zip(used) {
            *passes = (*passes).min(if used == 0 {
                FIRST_GUESS
            } else {
                used + used / 8 + 1
            });
        }
        effort.spread_as_before(fitted, used);
        effort
    }

    /// Gives each recursion that finishes on chip the passes that it last had a use for. Any number is
    /// enough, but one that could be large keeps a second, lest one workgroup be left with all of it.
    pub fn spread_as_before(&mut self, fitted: &Fitted, used: &[u32]) {
        for (index, component) in fitted.plan.components.iter().enumerate() {
            if used[index] > 0 && fitted.finishes_on_chip(component.queues.start) {
                let most = fitted.passes_for(index);
                self.passes[index] = used[index].clamp(if most > 2 { 2 } else { 1 }, most);
            }
        }
    }

    /// The next call of a job that did not finish. `busy` holds the passes that each component had work in.
    pub fn redoubled(&self, fitted: &Fitted, busy: &[u32]) -> Self {
        let passes = self
            .passes
            .iter()
            .zip(busy)
            .enumerate()
            .map(|(index, (&passes, &busy))| {
                let component = &fitted.plan.components[index];
                if component.hops == 1 || fitted.finishes_on_chip(component.queues.start) {
                    passes
                } else if busy >= passes {
                    (2 * passes).min(JOB_PASSES)
                } else {
                    busy + 1
                }
            });
        let passes: Vec<_> = passes.collect();
        let is_longer = passes
            .iter()
            .zip(&self.passes)
            .any(|(now, before)| now > before);
        let sweeps = if is_longer {
            self.sweeps
        } else {
            2 * self.sweeps
        };
        Self {
            sweeps: sweeps.min(JOB_PASSES / passes.iter().sum::<u32>()).max(1),
            passes,
        }
    }
}

/// What one call records.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Schedule {
    /// The turns of one sweep, by pass.
    pub turns: Vec<Turn>,
    pub sweeps: u32,
    /// Whether each component has all the passes that the effort asks for.
    pub is_whole: bool,
}

impl Schedule {
    pub fn new(fitted: &Fitted, worst: &[WorstCase], effort: &Effort, max_passes: u32) -> Self {
        let has_work = |component: usize| {
            worst[fitted.plan.components[component].queues.clone()]
                .iter()
                .any(|worst| worst.first > 0)
        };
        let sweep = |most: u32| {
            let passes = effort
                .passes
                .iter()
                .enumerate()
                .map(|(component, &passes)| {
                    if has_work(component) {
                        passes.min(most)
                    } else {
                        0
                    }
                });
            turns(fitted, passes)
        };
        let longest = max_passes.min(LONGEST_SWEEP);
        let mut turns = sweep(longest.max(1));
        let is_whole =
            length(&turns) <= longest && effort.passes.iter().all(|&passes| passes <= longest);
        if length(&turns) > longest {
            let cycles = effort
                .passes
                .iter()
                .filter(|&&passes| passes > 1)
                .count()
                .max(1) as u32;
            turns = sweep(1 + longest.saturating_sub(length(&sweep(1))) / cycles);
        }
        let sweeps = effort.sweeps.min(max_passes / length(&turns).max(1)).max(1);
        Self {
            turns,
            sweeps,
            is_whole,
        }
    }

    /// The passes of nodes in all sweeps.
    pub fn passes(&self) -> u32 {
        self.sweeps * length(&self.turns)
    }
}

fn length(turns: &[Turn]) -> u32 {
    turns.last().map_or(0, |turn| turn.pass + 1)
}

/// Starts each component as soon as all that send to it have had their passes.
fn turns(fitted: &Fitted, passes: impl Iterator<Item = u32>) -> Vec<Turn> {
    let plan = &fitted.plan;
    let mut starts = vec![0; plan.components.len()];
    let mut turns = Vec::new();
    for (index, (component, passes)) in plan
        .components
        .iter()
        .zip(passes)
        .enumerate()
        .filter(|(_, (_, passes))| *passes > 0)
    {
        let start = starts[index];
        turns.extend((0..passes).map(|number| Turn {
            pass: start + number,
            component: index,
            number,
            is_last: number + 1 == passes,
        }));
        for outlet in plan.consumers[component.consumers.clone()]
            .iter()
            .flat_map(|consumer| &consumer.outlets)
        {
            let target = &mut starts[plan.queues[outlet.queue].component];
            *target = (start + passes).max(*target);
        }
    }
    turns.sort_by_key(|turn| turn.pass);
    turns
}

/// The workgroups of a consumer in a turn: as many as the device holds, or as the work can use.
pub(super) fn teams(fitted: &Fitted, worst: &[WorstCase], consumer: usize, turn: &Turn) -> u32 {
    let (shape, queue) = (
        &fitted.shapes[consumer],
        fitted.plan.consumers[consumer].queue,
    );
    let records = match shape.stack {
        Some(stack) if stack.finishes_on_chip && turn.number == 0 => worst[queue].first,
        _ => worst[queue].largest(),
    };
    let rows = records
        .saturating_mul(fitted.most_units(queue))
        .div_ceil(shape.grain.into());
    rows.clamp(1, shape.teams.into()) as u32
}
