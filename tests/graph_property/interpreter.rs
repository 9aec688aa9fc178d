//! Runs a blueprint on the CPU, by the rules in `docs/graphs.md`.

use std::collections::{BTreeMap, HashSet};

use fanout::graph::Offence;
use fanout::stats::NodeCounters;

use crate::blueprint::{Access, Blueprint, Budget, Grid, Mode, Record, Request, constants_of};
use crate::rules::{self, FIRST_CARRIED, hash, sum, weigh};
use crate::workload::Workload;

/// What a run must give.
#[derive(Debug, Default)]
pub struct Expected {
    /// For each node. A batch is taken to hold one record.
    pub counters: Vec<NodeCounters>,
    /// For each node, the number of its visits and their checksum.
    pub visits: Vec<[u32; 2]>,
    /// The records from each node to each port.
    pub outputs: BTreeMap<(usize, usize), u64>,
    pub gauge_peak: u32,
    /// Each kind of offence, with each node that commits it.
    pub offences: HashSet<(Offence, usize)>,
    /// A measure of the run's length.
    pub work: u64,
}

#[derive(Clone, Copy)]
struct Delivery {
    node: usize,
    member: u32,
    depth: u32,
    key: u32,
}

/// `None` if the run takes more than `most_work`.
pub fn run(blueprint: &Blueprint, workload: &Workload, most_work: u64) -> Option<Expected> {
    let nodes = blueprint.nodes.len();
    let expected = Expected {
        counters: vec![NodeCounters::default(); nodes],
        visits: vec![[0; 2]; nodes],
        ..Expected::default()
    };
    let mut interpreter = Interpreter {
        blueprint,
        activity: workload.activity,
        pending: Vec::new(),
        expected,
    };
    interpreter.feed(workload);
    while let Some(delivery) = interpreter.pending.pop() {
        interpreter.consume(delivery);
        if interpreter.expected.work > most_work {
            return None;
        }
    }
    Some(interpreter.expected)
}

struct Interpreter<'a> {
    blueprint: &'a Blueprint,
    activity: u32,
    pending: Vec<Delivery>,
    expected: Expected,
}

impl Interpreter<'_> {
    fn feed(&mut self, workload: &Workload) {
        let blueprint = self.blueprint;
        for input in &workload.inputs {
            for node in blueprint.receivers(blueprint.nodes[input.node].port, input.member) {
                let count = input
                    .gpu_count
                    .map_or(input.keys.len(), |count| count as usize);
                self.expected.counters[node].refused_outputs +=
                    count.saturating_sub(input.keys.len()) as u64;
                for &key in input.keys.iter().take(count) {
                    if self.grid_of(node, key).is_some() {
                        self.pending.push(Delivery {
                            node,
                            member: input.member,
                            depth: 0,
                            key,
                        });
                    } else {
                        self.refuse(node, 1, Offence::GridTooLarge);
                    }
                }
            }
        }
    }

    /// `None` if the grid is too large.
    fn grid_of(&self, node: usize, key: u32) -> Option<[u32; 3]> {
        let node = &self.blueprint.nodes[node];
        match node.mode {
            Mode::Broadcasting {
                grid: Grid::Fixed(grid),
                ..
            } => Some(grid),
            Mode::Broadcasting {
                grid: Grid::FromRecord { largest },
                ..
            } => {
                let grid = self.blueprint.ports[node.port].record.grid(key);
                (grid.contains(&0) || (0..3).all(|axis| grid[axis] <= largest[axis]))
                    .then_some(grid)
            }
            _ => Some([1; 3]),
        }
    }

    fn refuse(&mut self, node: usize, records: u32, offence: Offence) {
        self.expected.counters[node].refused_outputs += u64::from(records);
        self.expected.offences.insert((offence, node));
    }

    fn visit(&mut self, node: usize, value: u32) {
        let [visits, checksum] = &mut self.expected.visits[node];
        (*visits, *checksum) = (*visits + 1, checksum.wrapping_add(hash(value)));
    }

    fn consume(&mut self, delivery: Delivery) {
        let index = delivery.node;
        let node = &self.blueprint.nodes[index];
        let port = &self.blueprint.ports[node.port];
        self.expected.counters[index].input_records += 1;
        self.expected.work += 1;

        let [first, second] = constants_of(index, delivery.member)
            .filter(|_| node.has_constants)
            .unwrap_or_default();
        let key = sum([
            if port.record == Record::Empty {
                0
            } else {
                delivery.key
            },
            first,
            second.wrapping_mul(3),
        ]);
        let seed_of = |key| {
            rules::seed_of(
                index,
                key,
                delivery.member,
                delivery.depth,
                port.last_depth() - delivery.depth,
            )
        };
        if !node.mode.acts_as_group() {
            let seed = seed_of(key);
            self.launch(delivery, seed);
            return self.visit(
                index,
                if node.mode.batch() == 1 {
                    sum([FIRST_CARRIED, seed])
                } else {
                    seed
                },
            );
        }

        let grid = self
            .grid_of(index, delivery.key)
            .expect("it was checked when it was sent");
        let mut written_key = delivery.key;
        for group in cells(grid) {
            let seed = seed_of(sum([key, weigh(group), 77 * weigh(grid)]));
            self.launch(delivery, seed);
            self.visit_as_group(index, group, seed);
            written_key = written_key.wrapping_add(seed);
        }
        if matches!(
            node.mode,
            Mode::Broadcasting {
                access: Access::Writable,
                ..
            }
        ) && !grid.contains(&0)
        {
            self.visit(index, written_key);
        }
    }

    fn visit_as_group(&mut self, index: usize, group: [u32; 3], seed: u32) {
        let node = &self.blueprint.nodes[index];
        let size = node.mode.size();
        let global_id =
            |local: [u32; 3]| [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]);
        let values = cells(size).map(|local| sum([FIRST_CARRIED, seed, weigh(global_id(local))]));
        if node.cooperates {
            self.visit(index, values.map(hash).fold(0, u32::wrapping_add));
        } else {
            values.for_each(|value| self.visit(index, value));
        }
        self.expected.work += 1 + u64::from(node.mode.invocations() / 8);
    }

    fn launch(&mut self, delivery: Delivery, seed: u32) {
        let node = &self.blueprint.nodes[delivery.node];
        if node.reports_gauge {
            self.expected.gauge_peak = self.expected.gauge_peak.max(seed >> 12);
        }
        let mut launch = Launch {
            delivery,
            requested: 0,
            is_too_deep: false,
        };
        for (number, budget) in (0..).zip(&node.budgets) {
            self.request(&mut launch, budget, hash(seed.wrapping_add(number)));
        }
        if launch.is_too_deep {
            self.expected
                .offences
                .insert((Offence::TooDeep, delivery.node));
        }
        let counters = &mut self.expected.counters[delivery.node];
        counters.launches += 1;
        counters.refused_recursions += u64::from(launch.is_too_deep);
        counters.peak_requested_outputs = counters.peak_requested_outputs.max(launch.requested);
        counters.deepest_recursion = counters.deepest_recursion.max(delivery.depth);
    }

    fn request(&mut self, launch: &mut Launch, budget: &Budget, roll: u32) {
        let blueprint = self.blueprint;
        let Delivery {
            node: sender,
            depth,
            ..
        } = launch.delivery;
        let node = &blueprint.nodes[sender];
        let target_of =
            |choice: u32| budget.targets[(choice as usize >> 20 & 1) % budget.targets.len()];
        let is_too_deep = |target| {
            blueprint.starts_lap(node.port, target) && depth == blueprint.ports[target].last_depth()
        };
        let wanted = rules::wanted(roll, budget.most, budget.excess, self.activity);

        let asks_first = budget.request != Request::Send;
        let mut count = wanted;
        if asks_first {
            launch.requested += wanted;
            if wanted > 0 && is_too_deep(target_of(roll)) {
                launch.is_too_deep = true;
                return;
            }
            if wanted > budget.most {
                self.refuse(sender, wanted - budget.most, Offence::TooManyOutputs);
                count = budget.most;
            }
        }

        let mut accepted = 0;
        for child in 0..count {
            let key = rules::child_key(roll, child, budget.is_contested(node.mode, wanted));
            let target = target_of(if asks_first { roll } else { key });
            let addresses = blueprint.ports[target].addresses();
            let member = addresses[(key as usize >> 4) % addresses.len()];
            let receivers: Vec<_> = blueprint.receivers(target, member).collect();
            if budget.is_careful && (receivers.is_empty() || is_too_deep(target)) {
                continue;
            }
            launch.requested += u32::from(!asks_first);
            if receivers.is_empty() {
                self.refuse(sender, 1, Offence::MissingMember);
            } else if receivers
                .iter()
                .any(|&receiver| self.grid_of(receiver, key).is_none())
            {
                self.refuse(sender, 1, Offence::GridTooLarge);
            } else if is_too_deep(target) {
                launch.is_too_deep = true;
            } else if accepted == budget.most {
                self.refuse(sender, 1, Offence::TooManyOutputs);
            } else {
                accepted += 1;
                self.expected.counters[sender].output_records += 1;
                *self.expected.outputs.entry((sender, target)).or_default() += 1;
                let lap = u32::from(blueprint.starts_lap(node.port, target));
                let depth = if blueprint.stays_in_cycle(node.port, target) {
                    depth + lap
                } else {
                    0
                };
                self.pending
                    .extend(receivers.into_iter().map(|node| Delivery {
                        node,
                        member,
                        depth,
                        key,
                    }));
            }
        }
    }
}

struct Launch {
    delivery: Delivery,
    requested: u32,
    is_too_deep: bool,
}

fn cells([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..x * y * z).map(move |cell| [cell % x, cell / x % y, cell / (x * y)])
}
