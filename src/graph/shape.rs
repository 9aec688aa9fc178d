//! Fits a compiled graph to a device: which plan, and what size of workgroup, grid and stack.

use super::{GraphError, Timing};
use crate::gpu::Capabilities;
use crate::shader::graph::layout::{
    ALL_LEVELS, ControlLayout, LARGEST_STEP, STACK_SIZE_ID, TEAM_SIZE_ID,
};
use crate::shader::graph::plan::{Consumer, ConsumerKind, Plan};
use crate::shader::{GraphDeclaration, Shader};

/// The invocations and workgroups that one compute unit of a GPU is taken to hold.
const UNIT_INVOCATIONS: u32 = 2048;
const UNIT_GROUPS: u32 = 32;
/// And its shared memory, in multiples of what one workgroup may have.
const UNIT_SHARED_MULTIPLE: u32 = 2;

/// The workgroup sizes to try for a recursive node: on a CPU, and at most on a GPU.
const CPU_STACK_LANES: u32 = 64;
const MOST_STACK_LANES: u32 = 256;
/// The descendants of one record that a pass may have to run before the work is spread. More would take
/// deeper stacks, which leave room for fewer invocations to hide each other's waits.
const MOST_DESCENDANTS: u32 = 256;
/// The links of a chain that one invocation runs in a pass where loops are capped.
const CAPPED_CHAIN: u32 = 1024;

/// How one consumer's kernel runs on the device.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    /// The invocations of a workgroup.
    pub lanes: u32,
    /// The workgroups that the device holds at once.
    pub teams: u32,
    /// The units of work that give a workgroup something to do.
    pub grain: u32,
    /// The most units of a step.
    pub largest_step: u32,
    pub stack: Option<Stack>,
}

/// The on-chip stacks of a recursive thread node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stack {
    /// The records of all stacks together, and of each invocation's but the first.
    pub size: u32,
    pub rows: u32,
    /// The most records that one launch pushes.
    pub fan: u32,
    /// Whether any record can run to its end with no room in any queue.
    pub finishes_on_chip: bool,
    /// The levels between two spreadings of the work.
    pub pass_levels: u32,
    /// The levels that the last pass has stacks for. The deepest push nothing.
    pub last_levels: u32,
}

/// A graph's plan on one device.
#[derive(Debug)]
pub(super) struct Fitted {
    pub name: String,
    pub graph: GraphDeclaration,
    pub plan: Plan,
    pub layout: ControlLayout,
    /// One for each consumer.
    pub shapes: Vec<Shape>,
    /// Whether the driver caps loops, so that each workgroup takes one step of an indirect dispatch.
    pub one_step: bool,
    /// Whether no two kernels share a pass, so that each can be timed.
    pub runs_one_at_a_time: bool,
    /// The most bytes of one storage binding.
    pub binding_bytes: u64,
}

impl Fitted {
    pub fn new(
        capabilities: &Capabilities,
        shader: &Shader,
        timing: Timing,
    ) -> Result<Self, GraphError> {
        let name = shader.name().to_owned();
        let graph = shader.graph().ok_or_else(|| GraphError::NotAGraph {
            shader: name.clone(),
        })?;
        let one_step = capabilities.loops_are_capped;
        // A loop budget is an invocation's, so there a node that loops must have it all.
        let repeats_a_loop = |consumer: &Consumer| {
            let repeats = !consumer.fused.is_empty()
                || matches!(consumer.kind, ConsumerKind::Recursive { .. });
            repeats && loops(graph, consumer)
        };
        let runs_apart = timing == Timing::Nodes
            || (one_step && graph.fused.consumers.iter().any(repeats_a_loop));
        let plan = graph
            .apart
            .as_ref()
            .filter(|_| runs_apart)
            .unwrap_or(&graph.fused);
        let shape = |consumer| Shape::new(capabilities, shader, graph, plan, consumer);
        Ok(Self {
            name,
            graph: graph.clone(),
            plan: plan.clone(),
            layout: ControlLayout::new(graph, plan),
            shapes: plan.consumers.iter().map(shape).collect(),
            one_step,
            runs_one_at_a_time: timing == Timing::Nodes,
            binding_bytes: capabilities.limits.storage_range.into(),
        })
    }

    /// The stack of a queue's consumer. A queue with one is alone in its component.
    pub fn stack_of(&self, queue: usize) -> Option<Stack> {
        self.shapes[self.plan.queues[queue].keeper()].stack
    }

    pub fn queue_name(&self, queue: usize) -> &str {
        &self.graph.ports[self.plan.queues[queue].port].name
    }

    /// The most units of work that one record of a queue holds.
    pub fn most_units(&self, queue: usize) -> u64 {
        let nodes = &self.graph.ports[self.plan.queues[queue].port].nodes;
        nodes
            .iter()
            .map(|&node| self.graph.nodes[node].launch.most_groups())
            .fold(1, u32::max)
            .into()
    }

    /// The passes in which a component is sure to finish, given room.
    pub fn passes_for(&self, component: usize) -> u32 {
        let component = &self.plan.components[component];
        component.hops.div_ceil(
            self.stack_of(component.queues.start)
                .map_or(1, |stack| stack.pass_levels),
        )
    }
}

fn most_lanes(capabilities: &Capabilities) -> u32 {
    capabilities
        .limits
        .workgroup_invocations
        .min(capabilities.limits.workgroup_size[0])
}

fn loops(graph: &GraphDeclaration, consumer: &Consumer) -> bool {
    consumer.nodes().any(|node| graph.nodes[node].loops)
}

impl Shape {
    fn new(
        capabilities: &Capabilities,
        shader: &Shader,
        graph: &GraphDeclaration,
        plan: &Plan,
        consumer: &Consumer,
    ) -> Self {
        let shared_bytes = |stack_size: u32| {
            let chosen = |id| match id {
                STACK_SIZE_ID => Some(stack_size),
                TEAM_SIZE_ID => Some(MOST_STACK_LANES),
                _ => None,
            };
            shader
                .entry(&consumer.kernel)
                .map_or(0, |entry| entry.interface().shared_bytes.value(&chosen))
        };

        let mut stack = None;
        // The units of the largest step: with no cap on loops, with one, and for a node that loops.
        let (lanes, grain, steps) = match consumer.kind {
            ConsumerKind::Thread => {
                let lanes =
                    most_lanes(capabilities).min(if capabilities.is_cpu { 128 } else { 256 });
                (lanes, lanes, [LARGEST_STEP, 16 * lanes, lanes])
            }
            ConsumerKind::Recursive { fan, unrolls } => {
                let record_bytes = (shared_bytes(2) - shared_bytes(1)).max(1);
                let records = capabilities
                    .limits
                    .shared_bytes
                    .saturating_sub(shared_bytes(1))
                    / record_bytes;
                let levels = plan.component_of(consumer.queue).hops;
                let (lanes, fitted) = Stack::fit(
                    capabilities,
                    (fan, unrolls),
                    levels,
                    records,
                    consumer.outlets.len() == 1,
                );
                stack = Some(fitted);
                (lanes, 1, [LARGEST_STEP, lanes, lanes])
            }
            ConsumerKind::Broadcasting { threads } => (threads, 1, [LARGEST_STEP, 32, 1]),
            ConsumerKind::Coalescing {
                threads,
                batch,
                gathers: false,
            } => (threads, batch, [LARGEST_STEP, 16 * batch, batch]),
            // Each invocation sorts 32 records at most, and any of them may be a batch by itself.
            ConsumerKind::Coalescing {
                threads,
                batch,
                gathers: true,
            } => {
                let sorted = (32 * threads).min(1024);
                (threads, batch, [sorted, sorted.min(128), 1])
            }
        };
        let largest_step = match (capabilities.loops_are_capped, loops(graph, consumer)) {
            (false, _) => steps[0],
            (true, false) => steps[1],
            (true, true) => steps[2],
        };
        let grain = grain.min(largest_step);

        let by_shared = UNIT_SHARED_MULTIPLE * capabilities.limits.shared_bytes
            / shared_bytes(stack.map_or(1, |stack| stack.size)).max(1);
        let per_unit = if capabilities.is_cpu {
            1
        } else {
            (UNIT_INVOCATIONS / lanes)
                .min(by_shared)
                .clamp(1, UNIT_GROUPS)
        };
        Self {
            lanes,
            teams: capabilities
                .compute_units
                .saturating_mul(per_unit)
                .clamp(1, 32_768),
            grain,
            largest_step: largest_step / grain * grain,
            stack,
        }
    }
}

impl Stack {
    /// Chooses a workgroup size and stacks of at most `records` in all, for a recursion of `levels`.
    fn fit(
        capabilities: &Capabilities,
        (fan, unrolls): (u32, bool),
        levels: u32,
        records: u32,
        sends_only_to_itself: bool,
    ) -> (u32, Self) {
        let pass_levels = match fan {
            1 if capabilities.loops_are_capped => CAPPED_CHAIN,
            1 => levels,
            _ => MOST_DESCENDANTS.ilog(fan).clamp(1, ALL_LEVELS - 3),
        };
        let pass_levels = pass_levels.min(levels);
        // Going down, each level leaves all its children but one behind.
        let rows_for = |levels: u32| 1 + (fan - 1) * levels;
        let finishes_on_chip = sends_only_to_itself
            && !capabilities.loops_are_capped
            && rows_for(levels) <= (records / 3).min(256);
        let rows = rows_for(pass_levels) + u32::from(finishes_on_chip && pass_levels == 1);
        let first_rows = if finishes_on_chip {
            rows_for(levels).max(rows)
        } else {
            rows
        };
        let size = |lanes: u32| (lanes * rows + first_rows).next_multiple_of(4);
        let most_lanes = if capabilities.is_cpu {
            CPU_STACK_LANES
        } else {
            MOST_STACK_LANES.min(most_lanes(capabilities))
        };
        // Whole subgroups, if they fit. Of sizes that fill a unit equally well, the largest evens out best.
        let sizes =
            (1..=most_lanes).filter(|lanes| lanes.is_power_of_two() || lanes.is_multiple_of(32));
        let resident = |&lanes: &u32| {
            (
                lanes >= 32,
                lanes * (UNIT_SHARED_MULTIPLE * records / size(lanes)).min(UNIT_GROUPS),
            )
        };
        let fitting = sizes.filter(|&lanes| size(lanes) <= records);
        let lanes = if capabilities.is_cpu {
            fitting.max()
        } else {
            fitting.max_by_key(resident)
        }
        .unwrap_or(1);
        (
            lanes,
            Self {
                size: size(lanes),
                rows,
                fan,
                finishes_on_chip,
                pass_levels,
                last_levels: pass_levels + 1 + u32::from(unrolls),
            },
        )
    }
}
