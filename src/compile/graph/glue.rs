//! The text that joins the scheduler's GLSL to the user's functions, for one kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::code::NodeCode;
use super::fusion::Fusion;
use super::large_records::{StoredSend, has_large_records};
use super::outline::Outline;
use super::rewrite;
use super::signature::Signature;
use super::tallies::Tallies;
use crate::shader::counters::{INPUT_RECORDS, LAUNCHES};
use crate::shader::graph::layout::{ControlLayout, NONE, TEAM_SIZE_ID, UNEVEN_GRIDS};
use crate::shader::graph::plan::{Consumer, ConsumerKind, Plan};
use crate::shader::graph::{GraphDeclaration, Launch, Node};

/// What the kernels of one plan have in common.
pub(super) struct PlanContext<'a> {
    pub graph: &'a GraphDeclaration,
    pub outline: &'a Outline<'a>,
    pub signatures: &'a [Signature<'a>],
    pub code: &'a [NodeCode],
    pub fusion: &'a Fusion<'a>,
    pub plan: &'a Plan,
    pub layout: ControlLayout,
    pub binding: u32,
}

/// What a kernel's text is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Only for its errors: records are read-only unless declared writable, and all are sent by value.
    Checking,
    Running,
}

pub(super) struct Glue<'a> {
    pub purpose: Purpose,
    pub context: &'a PlanContext<'a>,
    pub graph: &'a GraphDeclaration,
    pub consumer: &'a Consumer,
    /// The port of the consumer's queue.
    pub port: usize,
    pub tallies: Tallies,
    index: usize,
}

impl<'a> Glue<'a> {
    /// The whole text of a consumer's kernel.
    pub fn kernel(context: &'a PlanContext<'a>, index: usize, purpose: Purpose) -> String {
        let consumer = &context.plan.consumers[index];
        let glue = Self {
            purpose,
            context,
            graph: context.graph,
            consumer,
            port: context.plan.queues[consumer.queue].port,
            tallies: Tallies::new(context.graph, context.code, &context.layout, consumer),
            index,
        };
        let (mode, size) = glue.mode();
        let text = [
            glue.macros(),
            glue.constants(),
            glue.views(),
            "#include <graph/node_kernel.glsl>\n".to_owned(),
            glue.stage(),
            glue.calls(),
            glue.launches(),
            glue.run(),
            format!("#include <graph/{mode}.glsl>\n"),
        ];
        let functions = consumer.nodes().map(|node| context.signatures[node].item);
        rewrite::assemble(
            context.outline,
            &format!("layout({size}) in;"),
            &text.concat(),
            functions,
            &glue
                .stored_sends()
                .flat_map(StoredSend::replacements)
                .collect(),
        ) + &glue.last_level()
    }

    /// The sends of the kernel's nodes that get a function of their own.
    pub fn stored_sends(&self) -> impl Iterator<Item = &'a StoredSend> + use<'a> {
        let nodes = self
            .consumer
            .nodes()
            .filter(|_| self.purpose == Purpose::Running);
        let sends: BTreeMap<_, _> = nodes
            .flat_map(|node| &self.context.code[node].stored_sends)
            .collect();
        sends.into_values()
    }

    /// Whether a group node's record is too large to be handed to its launch. The glue then passes a
    /// word that nothing reads.
    pub fn stays_queued(&self, node: usize) -> bool {
        let node = &self.graph.nodes[node];
        node.launch != Launch::Thread && has_large_records(&self.graph.ports[node.port])
    }

    pub fn root(&self) -> &'a Node {
        &self.graph.nodes[self.consumer.roots[0]]
    }

    /// The file with the kernel's `main`, and its workgroup size.
    fn mode(&self) -> (&'static str, String) {
        let mode = match self.consumer.kind {
            ConsumerKind::Thread => "thread",
            ConsumerKind::Recursive { .. } => "recursive",
            ConsumerKind::Broadcasting { .. } => "broadcasting",
            ConsumerKind::Coalescing { .. } => "coalescing",
        };
        let size = match self.root().launch.size() {
            Some([x, y, z]) => {
                format!("local_size_x = {x}, local_size_y = {y}, local_size_z = {z}")
            }
            None => format!("local_size_x_id = {}", TEAM_SIZE_ID),
        };
        (mode, size)
    }

    /// The most budgets that one of the kernel's nodes has. GLSL has no empty arrays.
    fn budgets(&self) -> usize {
        self.consumer
            .nodes()
            .map(|node| self.graph.nodes[node].budgets.len())
            .fold(1, usize::max)
    }

    fn macros(&self) -> String {
        let (root, root_code) = (self.root(), &self.context.code[self.consumer.roots[0]]);
        let budgets = self.budgets();
        let (record, array_name) = if self.stays_queued(self.consumer.roots[0]) {
            ("uint", "fanout_words".to_owned())
        } else {
            (self.record_type(self.port), records(self.port))
        };
        let mut macros = vec![
            format!("FANOUT_RECORD {record}"),
            format!("FANOUT_RECORDS {array_name}"),
            format!("FANOUT_SUMS {}", self.tallies.sums.len()),
            format!(
                "FANOUT_TALLIES {}",
                self.tallies.sums.len() + self.tallies.peaks.len()
            ),
            format!("FANOUT_OUTLETS {}", self.consumer.outlets.len()),
            format!("FANOUT_BUDGETS {budgets}"),
            format!("FANOUT_NO_REQUESTS {}", array(vec![0; budgets])),
        ];
        let mut define = |is_set: bool, text: &str| macros.extend(is_set.then(|| text.to_owned()));
        let is_group = root.launch != Launch::Thread;
        define(is_group, "FANOUT_GROUP");
        define(is_group && !root.budgets.is_empty(), "FANOUT_GROUP_SENDS");
        define(
            self.consumer
                .nodes()
                .any(|node| self.context.code[node].asks),
            "FANOUT_ASKS",
        );
        define(root_code.asks_as_group, "FANOUT_GROUP_ASKS");
        define(root_code.cooperates, "FANOUT_GROUP_COOPERATES");
        define(root.launch.is_writable(), "FANOUT_WRITABLE");
        let loops = self
            .consumer
            .nodes()
            .any(|node| self.context.code[node].loops);
        let recurses = matches!(self.consumer.kind, ConsumerKind::Recursive { .. });
        define(!loops && !recurses, "FANOUT_EVEN_UNITS");
        if let Some(spots) = self.stage_spots() {
            define(true, &format!("FANOUT_STAGE {spots}u"));
        }
        match self.consumer.kind {
            ConsumerKind::Thread => {}
            ConsumerKind::Recursive { fan, unrolls } => {
                define(unrolls, "FANOUT_UNROLLS");
                define(fan > 1 && !unrolls, "FANOUT_HEAVY_RECURSION");
                define(true, &format!("FANOUT_FAN {fan}u"));
                define(
                    self.graph.ports[self.port].array_length.is_some(),
                    "FANOUT_STACK_HAS_MEMBERS",
                );
            }
            ConsumerKind::Broadcasting { .. } => define(
                true,
                "fanout_record() fanout_input_records[fanout_record_index(0u)]",
            ),
            ConsumerKind::Coalescing { batch, gathers, .. } => {
                define(
                    true,
                    "fanout_record(i) fanout_input_records[fanout_record_index(uint(i))]",
                );
                define(true, &format!("FANOUT_BATCH {batch}u"));
                define(gathers, "FANOUT_GATHERS");
            }
        }
        macros
            .iter()
            .map(|text| format!("#define {text}\n"))
            .collect()
    }

    fn constants(&self) -> String {
        let PlanContext { plan, layout, .. } = self.context;
        let queue = &plan.queues[self.consumer.queue];
        let component = plan.component_of(self.consumer.queue);
        let root_tally = |counter| self.tallies.of_counter(self.consumer.roots[0], counter);
        let numbers = [
            ("consumer_index", self.index as u32),
            ("keeper", queue.keeper() as u32),
            ("first_peer", component.consumers.start as u32),
            ("end_peer", component.consumers.end as u32),
            ("saved", layout.saved[self.index]),
            ("hops", component.hops),
            ("last_depth", self.graph.last_depth(self.port)),
            (
                "groups_per_record",
                queue.groups_per_record.unwrap_or(UNEVEN_GRIDS),
            ),
            ("columns", queue.columns.count),
            ("tag_column", queue.columns.tag.unwrap_or(NONE)),
            ("groups_column", queue.columns.groups.unwrap_or(NONE)),
            ("finished_column", queue.columns.finished.unwrap_or(NONE)),
            ("tables", layout.tables),
            ("reports", layout.reports),
            ("offences", layout.offences),
            ("offence_words", layout.offence_words),
            ("shards", layout.shards),
            ("shard_count", layout.shard_count),
            ("shard_words", layout.shard_words),
            ("records_tally", root_tally(INPUT_RECORDS)),
            ("launches_tally", root_tally(LAUNCHES)),
        ];
        let numbers: String = numbers
            .iter()
            .map(|(name, value)| format!("const uint fanout_{name} = {value}u;\n"))
            .collect();
        let keepers = self
            .consumer
            .outlets
            .iter()
            .map(|outlet| plan.queues[outlet.queue].keeper() as u32);
        // GLSL has no empty arrays.
        let keepers = array(keepers.chain([NONE]));
        let words = array(self.tallies.sums.iter().chain(&self.tallies.peaks).copied());
        format!(
            "{numbers}const uint fanout_outlet_queues[] = {keepers};\nconst uint fanout_tally_words[] = {words};\n"
        )
    }

    /// The ports that the kernel's nodes have outputs to.
    pub fn targets(&self) -> BTreeSet<usize> {
        let outputs = self
            .consumer
            .nodes()
            .flat_map(|node| self.graph.outputs_of(node));
        outputs.map(|(_, output)| output.to).collect()
    }

    /// An empty record is passed around as a `uint` that nothing reads.
    pub fn record_type(&self, port: usize) -> &'a str {
        self.graph.ports[port]
            .record
            .as_ref()
            .map_or("uint", |record| &record.glsl)
    }

    /// A statement that runs `statement(node)` for the node of a port that has `fanout_index`, which
    /// must be one of its members.
    pub fn for_member(&self, port: usize, statement: impl Fn(usize) -> String) -> String {
        let nodes = &self.graph.ports[port].nodes;
        if let [node] = nodes[..] {
            return statement(node) + "\n";
        }
        let (mut cases, mut ranges) = (String::new(), String::new());
        for &node in nodes {
            match &self.graph.nodes[node].members[..] {
                [only] if only.len() == 1 => {
                    cases += &format!("case {}u: {{ {} }} break;\n", only.start, statement(node))
                }
                members => {
                    ranges += &format!(
                        "if ({}) {{ {} }} else\n",
                        is_among(members),
                        statement(node)
                    )
                }
            }
        }
        format!("switch (fanout_index) {{\n{cases}default: {ranges}{{}} break;\n}}\n")
    }
}

/// The name of the array of a port's records.
pub(super) fn records(port: usize) -> String {
    format!("fanout_records_{port}")
}

/// An expression for whether `fanout_index` is in one of the ranges.
pub(super) fn is_among(ranges: &[Range<u32>]) -> String {
    let tests: Vec<_> = ranges
        .iter()
        .map(|range| format!("fanout_index - {}u < {}u", range.start, range.len()))
        .collect();
    tests.join(" || ")
}

fn array(values: impl IntoIterator<Item = u32>) -> String {
    let values: Vec<_> = values
        .into_iter()
        .map(|value| format!("{value}u"))
        .collect();
    format!("uint[]({})", values.join(", "))
}
