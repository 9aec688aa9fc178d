//! Chooses the sizes of a graph's queues from run to run.

use std::sync::Arc;

use super::memory::{Capacities, STARTING_BYTES, covers};
use super::shape::Fitted;
use super::worst_case::{WorstCase, worst_cases};
use super::{GraphError, Memory};

/// All that follows from the number of records given to each queue.
#[derive(Debug)]
pub(super) struct Forecast {
    pub inputs: Vec<u64>,
    pub worst: Vec<WorstCase>,
    /// The sizes with which one submission is certain.
    pub certain: Option<Capacities>,
    likely: Capacities,
}

impl Forecast {
    pub fn new(fitted: &Fitted, inputs: Vec<u64>) -> Self {
        let worst = worst_cases(fitted, &inputs);
        Self {
            certain: fitted.certain(&worst),
            likely: fitted.wish_for_input(&inputs, &worst),
            worst,
            inputs,
        }
    }
}

#[derive(Debug)]
pub(super) struct Growth {
    memory: Memory,
    pub budget: u64,
    minimum: Capacities,
    /// The largest that each queue has asked to be.
    wish: Capacities,
    /// The last input's, since the next is usually the same.
    forecast: Option<Arc<Forecast>>,
}

impl Growth {
    pub fn new(fitted: &Fitted, memory: Memory) -> Result<Self, GraphError> {
        Ok(Self {
            memory,
            budget: fitted.budget(memory)?,
            minimum: fitted.minimum(),
            wish: fitted.starting_wish(memory),
            forecast: None,
        })
    }

    /// The size of the buffer if that does not follow from the queues, or else 0.
    pub fn fixed_bytes(&self) -> u64 {
        if matches!(self.memory, Memory::UpTo(_)) {
            0
        } else {
            self.budget
        }
    }

    pub fn starting_capacities(&self, fitted: &Fitted) -> Capacities {
        fitted.within(&self.minimum, &self.wish, self.budget)
    }

    pub fn forecast(&mut self, fitted: &Fitted, inputs: Vec<u64>) -> Arc<Forecast> {
        let known = self
            .forecast
            .take()
            .filter(|forecast| forecast.inputs == inputs);
        self.forecast
            .insert(known.unwrap_or_else(|| Arc::new(Forecast::new(fitted, inputs))))
            .clone()
    }

    /// Raises the wish for each queue that wants more, by half at least, so that growth is rare.
    pub fn ask_for(&mut self, capacities: &[u64]) {
        for (wish, &wanted) in self.wish.iter_mut().zip(capacities) {
            if wanted > *wish {
                *wish = wanted.max(*wish + *wish / 2).min(u32::MAX.into());
            }
        }
    }

    /// The sizes for the next run, if they differ from `current`.
    pub fn before_run(
        &mut self,
        fitted: &Fitted,
        forecast: &Forecast,
        current: &[u64],
        must_finish: bool,
    ) -> Option<Capacities> {
        self.ask_for(&forecast.likely);
        // Certainty is taken where the memory is there anyway, or is little beside what the work is likely to need.
        let affordable = match self.memory {
            Memory::UpTo(_) => (4 * fitted.bytes(&forecast.likely))
                .max(fitted.bytes(current))
                .max(STARTING_BYTES)
                .min(self.budget),
            _ => self.budget,
        };
        let certain = forecast
            .certain
            .as_ref()
            .filter(|certain| must_finish && fitted.bytes(certain) <= affordable);
        let floor = certain.unwrap_or(&self.minimum);
        if covers(current, floor) && covers(current, &self.wish) {
            return None;
        }
        // Queues that have not asked for anything give way to a small certain size.
        let wish_bytes = fitted.bytes(&self.wish);
        let budget = if covers(current, &self.wish) || wish_bytes <= STARTING_BYTES {
            affordable.max(wish_bytes)
        } else {
            self.budget
        };
        Some(fitted.within(floor, &self.wish, budget.min(self.budget)))
            .filter(|next| next != current)
    }

    /// Whether the queues have about all the memory that they may have.
    pub fn is_spent(&self, fitted: &Fitted, current: &[u64]) -> bool {
        fitted.bytes(current) >= self.budget - self.budget / 8
    }

    /// Whether every queue can still double, so that a job may count on growth.
    pub fn has_room_to_grow(&self, fitted: &Fitted, current: &[u64]) -> bool {
        let has_cycle = (0..current.len()).any(|queue| fitted.waits_for_growth(queue));
        has_cycle && self.fixed_bytes() == 0 && 2 * fitted.bytes(current) <= self.budget
    }

    /// Larger sizes for queues that hold a job's records: each as it is, or at least twice that.
    pub fn during_job(&self, fitted: &Fitted, current: &[u64]) -> Option<Capacities> {
        let doubled = current
            .iter()
            .zip(&self.wish)
            .map(|(&has, &wish)| if wish > has { 2 * has } else { has });
        let doubled: Capacities = doubled.collect();
        if self.fixed_bytes() != 0 || doubled == current || fitted.bytes(&doubled) > self.budget {
            return None;
        }
        Some(fitted.within(&doubled, &self.wish, self.budget))
    }
}
