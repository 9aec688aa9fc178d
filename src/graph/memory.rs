//! How large each queue is, and where it lies.

use super::shape::Fitted;
use super::worst_case::WorstCase;
use super::{GraphError, Memory, MemoryNeeds};
use crate::shader::graph::layout::{LARGEST_WINDOW, TILE_RECORDS};
use crate::shader::graph::plan::Queue;

/// What a graph takes before it has seen any work, unless its minimum is more.
pub(super) const STARTING_BYTES: u64 = 3 << 20;
/// Beyond the bare minimum, a queue has room for this many launches at each of a few levels, so that
/// even the least memory does not run one launch a pass.
const LEAST_LAUNCHES: u64 = 32;
const LEAST_SLACK_BYTES: u64 = 256 << 10;

/// The places of each queue.
pub(super) type Capacities = Vec<u64>;

/// The room that a queue should have, in records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Demand {
    /// For what inputs and earlier components add.
    pub first_room: u64,
    /// For a generation's children, and for that generation meanwhile.
    pub own_room: u64,
    pub held: u64,
}

/// Where a queue lies in the buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Placement {
    pub capacity: u32,
    /// The index of place 0 in an array of records that starts at word 0.
    pub records: u32,
    /// The first word of the first column.
    pub columns: u32,
}

impl Fitted {
    fn queues(&self) -> impl Iterator<Item = (usize, &Queue)> {
        self.plan.queues.iter().enumerate()
    }

    pub fn place_words(&self, queue: usize) -> u64 {
        self.graph.ports[self.plan.queues[queue].port]
            .place_words()
            .into()
    }

    /// How many times a queue keeps each record.
    pub fn copies(&self, queue: usize) -> u64 {
        1 + u64::from(self.plan.queues[queue].columns.finished.is_some())
    }

    /// A whole number of bytes for each place, which covers the sums of its tile too.
    fn place_bytes(&self, queue: usize) -> u64 {
        let columns = self.plan.queues[queue].columns;
        4 * (self.place_words(queue) * self.copies(queue) + u64::from(columns.count))
            + u64::from(columns.groups.is_some())
    }

    /// The size of a buffer that holds these queues, with room to align each and for its last tile.
    pub fn bytes(&self, capacities: &[u64]) -> u64 {
        let queues = capacities.iter().enumerate().map(|(queue, &capacity)| {
            capacity
                .saturating_mul(self.place_bytes(queue))
                .saturating_add(4 * self.place_words(queue) + 12)
        });
        queues.fold(4 * u64::from(self.layout.end), u64::saturating_add) & !3
    }

    /// Lays the queues out after the control words. They must fit a binding.
    pub fn place(&self, capacities: &[u64]) -> Vec<Placement> {
        let mut next = u64::from(self.layout.end);
        let placements = self
            .queues()
            .zip(capacities)
            .map(|((index, queue), &capacity)| {
                let words = self.place_words(index);
                let records = next.div_ceil(words);
                let columns = (records + capacity * self.copies(index)) * words;
                let tiles = queue
                    .columns
                    .groups
                    .map_or(0, |_| capacity.div_ceil(TILE_RECORDS.into()));
                next = columns + capacity * u64::from(queue.columns.count) + 2 * tiles;
                Placement {
                    capacity: capacity as u32,
                    records: records as u32,
                    columns: columns as u32,
                }
            });
        placements.collect()
    }

    pub fn finishes_on_chip(&self, queue: usize) -> bool {
        self.stack_of(queue)
            .is_some_and(|stack| stack.finishes_on_chip)
    }

    /// Whether a queue's own records can run out of room.
    pub fn waits_for_growth(&self, queue: usize) -> bool {
        self.reserve(queue).is_some()
    }

    /// The places that let one launch run in each later generation, or `None` if none are needed.
    fn reserve(&self, queue: usize) -> Option<u64> {
        let later = u64::from(self.plan.component_of(queue).hops - 1);
        (later > 0 && !self.finishes_on_chip(queue))
            .then(|| later * u64::from(self.plan.queues[queue].own_unit))
    }

    /// The room that inputs and earlier components have. A cycle keeps half for its own records.
    pub fn first_room(&self, queue: usize, capacity: u64) -> u64 {
        self.reserve(queue)
            .map_or(capacity, |reserve| (capacity - reserve) / 2)
    }

    /// The part of that room which inputs may fill. Earlier components need its second half.
    pub fn input_room(&self, queue: usize, capacity: u64) -> u64 {
        self.first_room(queue, capacity) / self.input_share(queue)
    }

    pub fn input_share(&self, queue: usize) -> u64 {
        if self.plan.queues[queue].upstream_unit == 0 {
            1
        } else {
            2
        }
    }

    fn capacity_for(&self, queue: usize, demand: Demand) -> u64 {
        let first_room = demand
            .first_room
            .max(self.plan.queues[queue].upstream_unit.max(2).into());
        match self.reserve(queue) {
            None => first_room.max(demand.held.saturating_add(demand.own_room)),
            Some(reserve) => {
                let own = demand
                    .held
                    .saturating_add(demand.own_room.saturating_mul(2));
                reserve.saturating_add(first_room.saturating_mul(2).max(own))
            }
        }
    }

    pub fn capacities_for(&self, demand: impl Fn(usize) -> Demand) -> Capacities {
        self.queues()
            .map(|(queue, _)| self.capacity_for(queue, demand(queue)))
            .collect()
    }

    pub fn minimum(&self) -> Capacities {
        let capacities = self.queues().map(|(index, queue)| {
            let levels = u64::from(self.plan.component_of(index).hops.min(16));
            let unit = u64::from(queue.upstream_unit.max(queue.own_unit).max(2));
            let affordable =
                LEAST_SLACK_BYTES / self.plan.queues.len() as u64 / self.place_bytes(index);
            self.capacity_for(index, Demand::default())
                + (LEAST_LAUNCHES * levels * unit).min(affordable)
        });
        capacities.collect()
    }

    /// The room in which `teams` workgroups of each of a queue's senders can all run.
    fn room_to_run(&self, index: usize, teams: impl Fn(usize) -> u64) -> Demand {
        let queue = &self.plan.queues[index];
        let mut demand = Demand::default();
        for (sender, (consumer, shape)) in self.plan.consumers.iter().zip(&self.shapes).enumerate()
        {
            if consumer.outlets.iter().any(|outlet| outlet.queue == index) {
                let launches = match shape.stack {
                    Some(stack) if consumer.queue == index => stack.ring_size.div_ceil(stack.fan),
                    Some(_) => shape.lanes,
                    None if self.one_step => shape.largest_step,
                    None => 2 * shape.grain,
                };
                let (room, unit) =
                    match self.plan.queues[consumer.queue].component == queue.component {
                        true => (&mut demand.own_room, queue.own_unit),
                        false => (&mut demand.first_room, queue.upstream_unit),
                    };
                *room = (teams(sender) * u64::from(launches) * u64::from(unit)).max(*room);
            }
        }
        demand
    }

    /// The minimum, with an equal share for each queue of what is left of `bytes`.
    fn shared_evenly(&self, bytes: u64) -> Capacities {
        let minimum = self.minimum();
        let share = bytes.saturating_sub(self.bytes(&minimum) + 3) / minimum.len() as u64;
        minimum
            .iter()
            .enumerate()
            .map(|(queue, least)| least + share / self.place_bytes(queue))
            .collect()
    }

    /// What the queues would like to be before any work is seen.
    pub fn starting_wish(&self, memory: Memory) -> Capacities {
        match memory {
            Memory::Fixed(bytes) => self.shared_evenly(bytes),
            _ => self.shared_evenly(STARTING_BYTES.max(self.bytes(&self.minimum()) + (512 << 10))),
        }
    }

    /// Enough for the input, and for a few records from each of its records in every other queue.
    pub fn wish_for_input(&self, inputs: &[u64], worst: &[WorstCase]) -> Capacities {
        let likely = 2 * inputs.iter().sum::<u64>();
        self.capacities_for(|queue| {
            let first = worst[queue].first.min(inputs[queue] + likely);
            let later = worst[queue].later.min(likely);
            Demand {
                first_room: first * self.input_share(queue),
                own_room: later,
                held: first,
            }
        })
    }

    /// The queues with which no launch can wait, or `None` if one pass could not hold the work anyway.
    pub fn certain(&self, worst: &[WorstCase]) -> Option<Capacities> {
        let fits_a_pass = |(queue, _)| {
            let records = if self.finishes_on_chip(queue) {
                worst[queue].first
            } else {
                worst[queue].largest()
            };
            records.saturating_mul(self.most_units(queue)) <= LARGEST_WINDOW.into()
        };
        if !self.queues().all(fits_a_pass) {
            return None;
        }
        // With a fixed grid, one workgroup can do all the work. With one step each, none may be turned away.
        let teams = |sender: usize| {
            if self.one_step {
                self.shapes[sender].teams.into()
            } else {
                1
            }
        };
        let capacities = self.capacities_for(|queue| {
            let (worst, to_run) = (worst[queue], self.room_to_run(queue, teams));
            let first_room = to_run.first_room.max(worst.first * self.input_share(queue));
            match self.finishes_on_chip(queue) {
                true => Demand {
                    first_room,
                    ..Demand::default()
                },
                false => Demand {
                    first_room,
                    own_room: to_run.own_room.max(2 * worst.later),
                    held: worst.largest(),
                },
            }
        });
        Some(larger_of(&capacities, &self.minimum()))
    }

    /// From `floor` towards `wish`, as far as `budget` allows. `floor` must fit it.
    pub fn within(&self, floor: &[u64], wish: &[u64], budget: u64) -> Capacities {
        let wish: Capacities = larger_of(floor, wish)
            .into_iter()
            .map(|places| places.min(u32::MAX.into()))
            .collect();
        let (least, most) = (self.bytes(floor), self.bytes(&wish));
        if most <= budget {
            return wish;
        }
        // `bytes` rounds down to whole words.
        let spare = u128::from(budget.saturating_sub(least + 3));
        let scaled = floor.iter().zip(&wish).map(|(floor, wish)| {
            floor + (u128::from(wish - floor) * spare / u128::from(most + 3 - least)) as u64
        });
        scaled.collect()
    }

    pub fn needs(&self) -> Result<MemoryNeeds, GraphError> {
        let (minimum, limit) = (self.bytes(&self.minimum()), self.binding_bytes);
        if minimum > limit {
            return Err(GraphError::TooLargeForDevice {
                graph: self.name.clone(),
                minimum,
                limit,
            });
        }
        let to_run = self.capacities_for(|queue| {
            self.room_to_run(queue, |sender| self.shapes[sender].teams.into())
        });
        let recommended = self.bytes(&larger_of(&to_run, &self.starting_wish(Memory::default())));
        Ok(MemoryNeeds {
            minimum,
            recommended: recommended.min(limit),
        })
    }

    /// The most bytes that a choice of memory allows.
    pub fn budget(&self, memory: Memory) -> Result<u64, GraphError> {
        let (minimum, limit) = (self.needs()?.minimum, self.binding_bytes);
        match memory {
            Memory::Minimum => Ok(minimum),
            Memory::UpTo(bytes) => Ok(bytes.clamp(minimum, limit) & !3),
            Memory::Fixed(bytes) if (minimum..=limit).contains(&bytes) => Ok(bytes & !3),
            Memory::Fixed(bytes) => Err(GraphError::MemoryOutOfRange {
                graph: self.name.clone(),
                bytes,
                minimum,
                limit,
            }),
        }
    }
}

pub(super) fn larger_of(a: &[u64], b: &[u64]) -> Capacities {
    a.iter().zip(b).map(|(&a, &b)| a.max(b)).collect()
}

pub(super) fn covers(capacities: &[u64], wanted: &[u64]) -> bool {
    capacities
        .iter()
        .zip(wanted)
        .all(|(has, wants)| has >= wants)
}
