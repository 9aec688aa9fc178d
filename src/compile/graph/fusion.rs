//! Decides which nodes share a kernel, and so which queues a graph needs.

use std::collections::{BTreeMap, BTreeSet};

use super::code::NodeCode;
use super::cycles::successors;
use super::large_records::has_large_records;
use super::reach::{Reach, reached};
use crate::shader::graph::layout::MOST_FUSED_LAUNCHES;
use crate::shader::graph::plan::{Columns, Component, Consumer, ConsumerKind, Outlet, Plan, Queue};
use crate::shader::graph::{GraphDeclaration, Launch, Output};

/// An invocation runs fused launches one after another. Beyond this many, a queue spreads them better.
const MOST_LAUNCHES_AN_INVOCATION: u64 = 64;
/// Fusing copies a node's code to each place that sends to it.
const MOST_COPIED_TOKENS: u64 = 30_000;
/// Drivers inline each function of a chain of calls in turn, at a cost that grows with its square.
const MOST_NESTED_LAUNCHES: u32 = 16;
/// Each fused launch saves and restores its sender's budgets, so the code grows with their square.
const MOST_BUDGETS_AROUND_A_LAUNCH: usize = 8;
/// An invocation may run an unrolled level's code once for each record that could be there, while its
/// neighbours have fewer. That pays only for little code.
const MOST_UNROLLED_TOKENS: u64 = 2500;
/// Fusing multiplies worst cases, for which queues must hold room.
const MOST_WORST_CASE_BYTES: u64 = 64 << 10;
/// The stack for one round of one invocation. Two rounds of sixteen invocations must fit on chip.
const MOST_STACK_BYTES_A_LAUNCH: u32 = 320;

/// What one launch can amount to, with the nodes that are fused into it.
#[derive(Clone, Default)]
struct Weight {
    launches: u64,
    /// The longest chain of launches of which each runs inside the one before.
    nesting: u32,
    tokens: u64,
    /// For each port, the most records that it queues there.
    queued: BTreeMap<usize, u64>,
    fused_nodes: BTreeSet<usize>,
}

impl Weight {
    /// The worse of two things of which one happens. The code of both is there.
    fn or(mut self, other: Self) -> Self {
        self.launches = self.launches.max(other.launches);
        self.nesting = self.nesting.max(other.nesting);
        self.tokens = self.tokens.saturating_add(other.tokens);
        for (port, records) in other.queued {
            let most = self.queued.entry(port).or_default();
            *most = records.max(*most);
        }
        self.fused_nodes.extend(other.fused_nodes);
        self
    }

    /// This, and `other` so many times over.
    fn and(mut self, other: Self, times: u64) -> Self {
        self.launches += other.launches * times;
        self.nesting = self.nesting.max(other.nesting);
        self.tokens = self.tokens.saturating_add(other.tokens);
        for (port, records) in other.queued {
            *self.queued.entry(port).or_default() += records * times;
        }
        self.fused_nodes.extend(other.fused_nodes);
        self
    }
}

pub(super) struct Fusion<'a> {
    graph: &'a GraphDeclaration,
    code: &'a [NodeCode],
    /// Whether anything may run on chip.
    fuses: bool,
    /// For each port that runs inside its senders, what one of its records amounts to.
    fused: Vec<Option<Weight>>,
}

impl<'a> Fusion<'a> {
    /// Every node has a queue, and every level a pass.
    pub fn none(graph: &'a GraphDeclaration, code: &'a [NodeCode]) -> Self {
        Self {
            graph,
            code,
            fuses: false,
            fused: vec![None; graph.ports.len()],
        }
    }

    pub fn all_that_pays(graph: &'a GraphDeclaration, code: &'a [NodeCode]) -> Self {
        let mut fusion = Self {
            fuses: true,
            ..Self::none(graph, code)
        };
        let candidates = fusion.candidates();
        let reach = Reach::new(&successors(graph, |_, port| candidates[port]));
        for port in reach
            .components()
            .into_iter()
            .flatten()
            .rev()
            .filter(|&port| candidates[port])
        {
            let nodes = &graph.ports[port].nodes;
            let mut weight = fusion.weight_of(nodes);
            weight.fused_nodes.extend(nodes);
            if fusion
                .outputs_to(port)
                .all(|output| fusion.pays(output, &weight))
            {
                fusion.fused[port] = Some(weight);
            }
        }
        fusion
    }

    pub fn is_fused(&self, port: usize) -> bool {
        self.fused[port].is_some()
    }

    fn is_threads(&self, port: usize) -> bool {
        self.graph.nodes[self.graph.ports[port].nodes[0]].launch == Launch::Thread
    }

    fn outputs_to(&self, port: usize) -> impl Iterator<Item = &'a Output> {
        let graph = self.graph;
        graph
            .outputs
            .iter()
            .filter(move |output| graph.receivers(output.to).any(|receiver| receiver == port))
    }

    /// The ports that could be called by their senders. GLSL has no recursion, so they form no cycle.
    fn candidates(&self) -> Vec<bool> {
        let ports = 0..self.graph.ports.len();
        let may_be_called =
            |port| self.is_threads(port) && self.outputs_to(port).all(|output| !output.ordered);
        let mut candidates: Vec<_> = ports.clone().map(may_be_called).collect();
        for port in ports.filter(|&port| self.graph.ports[port].starts_lap) {
            let calls = successors(self.graph, |_, port| candidates[port]);
            candidates[port] &= !reached(&calls, &calls[port])[port];
        }
        candidates
    }

    fn pays(&self, output: &Output, target: &Weight) -> bool {
        let sender = &self.graph.nodes[output.from];
        let records = u64::from(sender.budgets[output.budget]);
        let invocations = sender.launch.size().map_or(1, |size| size.iter().product());
        let bytes = |(&port, records): (&usize, &u64)| {
            records * 4 * u64::from(self.graph.ports[port].place_words())
        };
        let all_records: u64 = sender.budgets.iter().copied().map(u64::from).sum();
        let receivers = self.graph.receivers(output.to).count() as u64;
        sender.budgets.len() <= MOST_BUDGETS_AROUND_A_LAUNCH
            && target.nesting < MOST_NESTED_LAUNCHES
            && records.div_ceil(invocations.into()) * target.launches <= MOST_LAUNCHES_AN_INVOCATION
            && all_records * receivers * target.launches < MOST_FUSED_LAUNCHES.into()
            && records * target.queued.iter().map(bytes).sum::<u64>() <= MOST_WORST_CASE_BYTES
            && self.places_that_send(output).saturating_mul(target.tokens) <= MOST_COPIED_TOKENS
    }

    fn places_that_send(&self, output: &Output) -> u64 {
        let sends = &self.code[output.from].size.sends;
        sends
            .get(&self.graph.ports[output.to].name)
            .copied()
            .unwrap_or(1)
    }

    /// What one record sent along an output amounts to.
    fn weight_along(&self, output: &Output) -> Weight {
        let mut weight = self
            .graph
            .receivers(output.to)
            .fold(Weight::default(), |weight, port| {
                let queued = || Weight {
                    queued: [(port, 1)].into(),
                    ..Weight::default()
                };
                weight.and(self.fused[port].clone().unwrap_or_else(queued), 1)
            });
        weight.tokens = weight.tokens.saturating_mul(self.places_that_send(output));
        weight
    }

    /// What one launch of any of these nodes amounts to.
    fn weight_of(&self, nodes: &[usize]) -> Weight {
        let of_node = |&node: &usize| {
            let own = Weight {
                launches: 1,
                tokens: self.code[node].size.tokens,
                ..Weight::default()
            };
            self.graph.nodes[node].budgets.iter().enumerate().fold(
                own,
                |weight, (budget, &records)| {
                    let outputs = self
                        .graph
                        .outputs_of(node)
                        .filter(|(_, output)| output.budget == budget);
                    let worst = outputs
                        .map(|(_, output)| self.weight_along(output))
                        .fold(Weight::default(), Weight::or);
                    weight.and(worst, records.into())
                },
            )
        };
        let mut weight = (nodes.iter().map(of_node)).fold(Weight::default(), Weight::or);
        weight.nesting += 1;
        weight
    }

    fn has_queue(&self, port: usize) -> bool {
        let graph = self.graph;
        let takes_input = |node: &crate::shader::graph::Node| {
            node.is_entry && graph.receivers(node.port).any(|receiver| receiver == port)
        };
        !self.is_fused(port) || graph.nodes.iter().any(takes_input)
    }

    /// The nodes of each kernel of a port. Group nodes differ in size and shared memory, so each has one.
    fn roots_of(&self, port: usize) -> impl Iterator<Item = &'a [usize]> {
        let nodes = &self.graph.ports[port].nodes;
        nodes.chunks(if self.is_threads(port) {
            nodes.len()
        } else {
            1
        })
    }

    /// `suffix` tells this plan's kernels from those of another.
    pub fn plan(&self, suffix: &str) -> Plan {
        let ports: Vec<_> = (0..self.graph.ports.len())
            .filter(|&port| self.has_queue(port))
            .collect();
        let feeds = |&port: &usize| {
            let weight = self.weight_of(&self.graph.ports[port].nodes);
            weight
                .queued
                .keys()
                .filter_map(|target| ports.binary_search(target).ok())
                .collect()
        };
        let reach = Reach::new(&ports.iter().map(feeds).collect::<Vec<_>>());

        let mut plan = Plan::default();
        let mut consumers = 0;
        for members in reach.components() {
            let (first_queue, first_consumer) = (plan.queues.len(), consumers);
            for &member in &members {
                let first = consumers;
                consumers += self.roots_of(ports[member]).count();
                plan.queues.push(self.queue(
                    ports[member],
                    plan.components.len(),
                    first..consumers,
                ));
            }
            // In one lap, a record passes each queue once at most.
            let laps = self.graph.last_depth(ports[members[0]]) + 1;
            plan.components.push(Component {
                queues: first_queue..plan.queues.len(),
                consumers: first_consumer..consumers,
                hops: if reach.leads(members[0], members[0]) {
                    laps * members.len() as u32
                } else {
                    1
                },
            });
        }
        for queue in 0..plan.queues.len() {
            for roots in self.roots_of(plan.queues[queue].port) {
                self.add_consumer(&mut plan, queue, roots, suffix);
            }
        }
        plan
    }

    fn queue(&self, index: usize, component: usize, consumers: std::ops::Range<usize>) -> Queue {
        let port = &self.graph.ports[index];
        let launches = || {
            port.nodes
                .iter()
                .map(|&node| &self.graph.nodes[node].launch)
        };
        let groups = self.graph.nodes[port.nodes[0]].launch.most_groups();
        let is_even = launches()
            .all(|launch| launch.grid_field().is_none() && launch.most_groups() == groups);

        let mut count = 0;
        let mut take = |is_needed: bool, columns: u32| {
            is_needed.then(|| {
                count += columns;
                count - columns
            })
        };
        let tag = take(port.cycle.is_some() || port.array_length.is_some(), 1);
        let groups_column = take(!is_even, 2);
        let finished = take(launches().any(Launch::is_writable), 1);
        Queue {
            port: index,
            component,
            consumers,
            columns: Columns {
                count,
                tag,
                groups: groups_column,
                finished,
            },
            groups_per_record: is_even.then_some(groups),
            upstream_unit: 0,
            own_unit: 0,
        }
    }

    fn add_consumer(&self, plan: &mut Plan, queue: usize, roots: &[usize], suffix: &str) {
        let weight = self.weight_of(roots);
        let mut outlets: Vec<_> = weight
            .queued
            .iter()
            .filter_map(|(&port, &worst)| {
                Some(Outlet {
                    queue: plan.queue_of(port)?,
                    worst: worst as u32,
                })
            })
            .collect();
        outlets.sort_by_key(|outlet| outlet.queue != queue);
        let component = plan.queues[queue].component;
        for outlet in &outlets {
            let target = &mut plan.queues[outlet.queue];
            let unit = if target.component == component {
                &mut target.own_unit
            } else {
                &mut target.upstream_unit
            };
            *unit += 2 * outlet.worst;
        }

        let index = plan.queues[queue].port;
        let (port, first) = (&self.graph.ports[index], &self.graph.nodes[roots[0]]);
        let mut consumer = Consumer {
            kernel: format!(
                "{}{suffix}",
                if roots.len() == 1 {
                    &first.name
                } else {
                    &port.name
                }
            ),
            queue,
            kind: ConsumerKind::Thread,
            roots: roots.to_vec(),
            fused: weight.fused_nodes.into_iter().collect(),
            outlets,
        };
        let in_cycle_with_others = || {
            let others = self
                .graph
                .ports
                .iter()
                .filter(|other| other.cycle.is_some() && other.cycle == port.cycle);
            others.count() > 1
        };
        consumer.kind = match first.launch {
            Launch::Thread => self
                .stack_fan(plan, &consumer)
                .map_or(ConsumerKind::Thread, |fan| ConsumerKind::Recursive {
                    fan,
                    unrolls: self.unrolls(&consumer, fan, weight.tokens),
                }),
            Launch::Broadcasting { size, .. } => ConsumerKind::Broadcasting {
                threads: size.iter().product(),
            },
            Launch::Coalescing { size, batch } => ConsumerKind::Coalescing {
                threads: size.iter().product(),
                batch,
                gathers: batch > 1 && (port.array_length.is_some() || in_cycle_with_others()),
            },
        };
        plan.consumers.push(consumer);
    }

    /// Whether a recursion's last level is worth a copy of its code, which has so many `tokens`.
    fn unrolls(&self, consumer: &Consumer, fan: u32, tokens: u64) -> bool {
        fan > 1
            && consumer.outlets.len() == 1
            && tokens.saturating_mul(fan.into()) <= MOST_UNROLLED_TOKENS
            && !self.graph.ports.iter().any(has_large_records)
    }

    /// The most records that a launch adds to its own queue, if they can stay on chip instead.
    fn stack_fan(&self, plan: &Plan, consumer: &Consumer) -> Option<u32> {
        let port = plan.queues[consumer.queue].port;
        let component = plan.component_of(consumer.queue);
        let fan = consumer
            .outlets
            .first()
            .filter(|outlet| outlet.queue == consumer.queue)?
            .worst;
        let is_ordered = |node| {
            self.graph
                .outputs_of(node)
                .any(|(_, output)| output.to == port && output.ordered)
        };
        let fits = fan.saturating_mul(4 * (self.graph.ports[port].place_words() + 2))
            <= MOST_STACK_BYTES_A_LAUNCH;
        let is_alone = component.queues.len() == 1 && component.hops > 1;
        (self.fuses && is_alone && fits && !consumer.nodes().any(is_ordered)).then_some(fan)
    }
}
