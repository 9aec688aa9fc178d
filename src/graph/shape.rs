//! Fits a compiled graph to a device: which plan, and what size of workgroup, grid and stack.

use super::{GraphError, Timing};
use crate::gpu::Capabilities;
use crate::shader::graph::layout::{ControlLayout, LARGEST_STEP, RING_SIZE_ID};
use crate::shader::graph::plan::{Consumer, ConsumerKind, Plan};
use crate::shader::{GraphDeclaration, Shader};

/// The invocations and workgroups that one compute unit of a GPU is taken to hold.
const UNIT_INVOCATIONS: u32 = 2048;
const UNIT_GROUPS: u32 = 32;
/// And its shared memory, in multiples of what one workgroup may have.
const UNIT_SHARED_MULTIPLE: u32 = 2;
/// It hands that out in pieces of this many bytes.
const SHARED_GRAIN: u32 = 256;

/// The workgroup of thread nodes. A wider one gains nothing, and is slower with large records.
const THREAD_LANES: u32 = 128;
/// The largest workgroup of a recursive node on a CPU, and on a GPU.
const CPU_STACK_LANES: u32 = 64;
const GPU_STACK_LANES: u32 = 256;
/// The same for a node with little code. It needs few registers, so two such workgroups fit a unit, and
/// the wider one runs a small recursion in fewer rounds.
const GPU_STACK_LANES_FOR_LITTLE_CODE: u32 = 512;
/// The descendants of one record that a pass may have to run, where its levels are fixed.
const MOST_DESCENDANTS: u32 = 256;
/// Where a recursion finishes on chip: the records that one workgroup runs in the time that a further
/// pass takes, as a power of 2, and the most passes to spread the rest over.
const UNSPREAD_BITS: u32 = 11;
const MOST_SPREADING_PASSES: u32 = 6;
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

/// The on-chip stack of a recursive thread node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stack {
    /// The entries that a workgroup keeps in shared memory.
    pub ring_size: u32,
    /// The most records that one launch pushes.
    pub fan: u32,
    /// Whether any record can run to its end with no room in any queue.
    pub finishes_on_chip: bool,
    /// If not, the levels that it runs in a pass.
    pub pass_levels: u32,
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

    /// The passes in which a component is sure to finish, given room, and to spread its work.
    pub fn passes_for(&self, component: usize) -> u32 {
        let component = &self.plan.components[component];
        let shape = &self.shapes[component.consumers.start];
        match shape.stack {
            None => component.hops,
            Some(stack) if !stack.finishes_on_chip => component.hops.div_ceil(stack.pass_levels),
            Some(stack) => {
                // A pass multiplies the records by a workgroup's invocations at least.
                let bits = (component.hops - 1) * stack.fan.next_power_of_two().ilog2();
                let spreading = bits
                    .saturating_sub(UNSPREAD_BITS)
                    .div_ceil(shape.lanes.ilog2().max(1));
                (1 + spreading).min(MOST_SPREADING_PASSES)
            }
        }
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
        let shared_bytes = |ring_size: u32| {
            let chosen = |id| (id == RING_SIZE_ID).then_some(ring_size);
            shader
                .entry(&consumer.kernel)
                .map_or(0, |entry| entry.interface().shared_bytes.value(&chosen))
        };

        let mut stack = None;
        // The units of the largest step: with no cap on loops, with one, and for a node that loops.
        let (lanes, grain, steps) = match consumer.kind {
            ConsumerKind::Thread => {
                let lanes = most_lanes(capabilities).min(THREAD_LANES);
                (lanes, lanes, [LARGEST_STEP, 16 * lanes, lanes])
            }
            ConsumerKind::Recursive { fan, unrolls } => {
                // Rings are whole fours of entries, and their padding repeats with every eight.
                let entry_bytes = ((shared_bytes(16) - shared_bytes(8)) / 8).max(1);
                let beside = |size: u32| shared_bytes(size).saturating_sub(size * entry_bytes);
                let other_bytes = beside(4).max(beside(8));
                let entries_in =
                    |bytes: u32| bytes.saturating_sub(other_bytes) / entry_bytes / 4 * 4;
                let levels = plan.component_of(consumer.queue).hops;
                let widest = match (capabilities.is_cpu, unrolls) {
                    (true, _) => CPU_STACK_LANES,
                    (false, false) => GPU_STACK_LANES,
                    (false, true) => GPU_STACK_LANES_FOR_LITTLE_CODE,
                };
                let (lanes, fitted) = Stack::fit(
                    capabilities,
                    widest,
                    fan,
                    levels,
                    entries_in,
                    consumer.outlets.len() == 1,
                );
                stack = Some(fitted);
                (lanes, 1, [fitted.largest_step(lanes); 3])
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
            / shared_bytes(stack.map_or(1, |stack| stack.ring_size)).max(1);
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

/// The entries that let one invocation go down so many levels: each leaves all its children but one behind.
fn path_size(fan: u32, levels: u32) -> u32 {
    1 + (fan - 1) * levels
}

impl Stack {
    /// Where the ring is all that there is, a step is one round, and leaves the levels below it their share.
    fn largest_step(&self, lanes: u32) -> u32 {
        match self.fan {
            _ if self.finishes_on_chip => LARGEST_STEP,
            1 => lanes,
            fan => {
                let spare = self
                    .ring_size
                    .saturating_sub(path_size(fan, self.pass_levels));
                (spare / (fan * self.pass_levels)).clamp(1, lanes)
            }
        }
    }

    /// Chooses a workgroup size up to `widest` and a ring for a recursion of `levels`. `entries_in` gives the ring that
    /// fits so many bytes of shared memory.
    fn fit(
        capabilities: &Capabilities,
        widest: u32,
        fan: u32,
        levels: u32,
        entries_in: impl Fn(u32) -> u32,
        sends_only_to_itself: bool,
    ) -> (u32, Self) {
        let pass_levels = match fan {
            1 if capabilities.loops_are_capped => CAPPED_CHAIN,
            1 => levels,
            _ => MOST_DESCENDANTS.ilog(fan).max(1),
        }
        .min(levels);
        let bytes = capabilities.limits.shared_bytes;
        let finishes_on_chip = sends_only_to_itself
            && !capabilities.loops_are_capped
            && path_size(fan, levels) <= (entries_in(bytes) / 3).min(256);
        let path = path_size(
            fan,
            if finishes_on_chip {
                levels
            } else {
                pass_levels
            },
        );
        // A round's children must fit. With no cellar below it, the ring also holds those that wait.
        let rounds = if finishes_on_chip || fan == 1 { 1 } else { 2 };
        let needed = |lanes: u32| (lanes * fan * rounds + path).max(2 * path);

        let mut halvings = (0..=widest.min(most_lanes(capabilities)).ilog2())
            .rev()
            .map(|bits| 1 << bits);
        let lanes = halvings
            .find(|&lanes| needed(lanes) <= entries_in(bytes))
            .unwrap_or(1);
        // As many workgroups as can share the memory, and then as large a ring as each can have.
        let most_sharers = UNIT_INVOCATIONS / UNIT_SHARED_MULTIPLE / lanes;
        let mut sizes = (1..=most_sharers)
            .rev()
            .map(|sharers| entries_in(bytes / sharers / SHARED_GRAIN * SHARED_GRAIN));
        let ring_size = match fan {
            // A chain never has more entries, and its queue keeps room for a whole ring.
            1 => needed(lanes).next_multiple_of(4),
            _ => sizes
                .find(|&size| size >= needed(lanes))
                .unwrap_or(entries_in(bytes)),
        };
        (
            lanes,
            Self {
                ring_size,
                fan,
                finishes_on_chip,
                pass_levels,
            },
        )
    }
}
