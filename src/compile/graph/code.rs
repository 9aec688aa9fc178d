//! What the code of each node does, and whether its pragmas allow it.

use std::collections::{BTreeMap, BTreeSet};

use super::declare::{find_port, record_name, unknown};
use super::large_records::{StoredSend, has_large_records};
use super::outline::{ItemKind, Outline};
use super::rewrite::{ASK, ASK_GROUP, CALLS_WITH_NAME, HAS_MEMBER, RECORD, REPORT, SEND};
use crate::compile::error::Location;
use crate::compile::{CompileError, Result};
use crate::shader::graph::{GraphDeclaration, Launch};

/// What has a meaning only in a workgroup.
const GROUP_WORDS: &[&str] = &[
    "barrier",
    "controlBarrier",
    "memoryBarrierShared",
    "groupMemoryBarrier",
    "gl_WorkGroupID",
    "gl_NumWorkGroups",
    "gl_WorkGroupSize",
    "gl_LocalInvocationID",
    "gl_LocalInvocationIndex",
    "gl_GlobalInvocationID",
    "gl_NumSubgroups",
    "gl_SubgroupID",
    ASK_GROUP,
    RECORD,
    LAST_GROUP,
];
const LAST_GROUP: &str = "fanout_last_group";
/// Defined by `counters.glsl`, for one array of counters only.
const COUNTER_FUNCTION: &str = "fanout_add_count";

/// The code that one node reaches.
#[derive(Default)]
pub(super) struct NodeCode {
    /// The functions and variables, as items of the outline.
    pub items: BTreeSet<usize>,
    pub loops: bool,
    pub uses_shared_memory: bool,
    /// Whether its invocations use shared memory, or wait for each other.
    pub cooperates: bool,
    pub asks: bool,
    pub asks_as_group: bool,
    /// The ports whose members it asks about, and the gauges that it reports to.
    pub queried_ports: BTreeSet<usize>,
    pub gauges: BTreeSet<usize>,
    pub size: InlinedSize,
    /// Whether it calls `fanout_record`, and may not write there.
    pub reads_in_place: bool,
    /// Each by its call's token.
    pub stored_sends: BTreeMap<usize, StoredSend>,
}

impl NodeCode {
    /// Whether the kernel that runs would hide or garble some mistakes in this code.
    pub fn needs_checking(&self) -> bool {
        self.reads_in_place || !self.stored_sends.is_empty()
    }
}

/// About how large a function is once the driver has inlined the user's functions into it.
#[derive(Clone, Default)]
pub(super) struct InlinedSize {
    pub tokens: u64,
    /// For each target's name, the places that send to it.
    pub sends: BTreeMap<String, u64>,
}

/// Reads the code of every node. `functions` holds the item of each.
pub(super) fn read_nodes(
    graph: &GraphDeclaration,
    outline: &Outline<'_>,
    functions: &[usize],
) -> Result<Vec<NodeCode>> {
    for (name, message) in [
        (
            COUNTER_FUNCTION,
            "a graph keeps its own statistics: use `#pragma gauge` instead of <fanout/stats.glsl>",
        ),
        (
            "main",
            "a graph has no `main`: the compiler writes one for each node",
        ),
    ] {
        if let Some(&item) = outline.named(name).first() {
            let token = outline.tokens.get(outline.items[item].tokens.start);
            return Err(outline
                .source
                .location(token.map_or(0, |token| token.offset))
                .error(message));
        }
    }
    let sizes = inlined_sizes(outline);
    let read = |(node, &function): (usize, &usize)| {
        let items = outline.reached_from([function]);
        let mut reader = Reader {
            graph,
            outline,
            node,
            code: NodeCode::default(),
        };
        // Large records are copied by loops.
        let targets = graph.outputs_of(node).map(|(_, output)| output.to);
        reader.code.loops = targets
            .chain([graph.nodes[node].port])
            .any(|port| has_large_records(&graph.ports[port]));
        for token in items.iter().flat_map(|&item| outline.code_of(item)) {
            reader.read(token)?;
        }
        Ok(NodeCode {
            items,
            size: sizes[function].clone(),
            ..reader.code
        })
    };
    functions.iter().enumerate().map(read).collect()
}

/// A function that is defined after its caller counts as empty, which is near enough.
fn inlined_sizes(outline: &Outline<'_>) -> Vec<InlinedSize> {
    let mut sizes: Vec<InlinedSize> = Vec::new();
    for item in 0..outline.items.len() {
        let mut size = InlinedSize {
            tokens: outline.code_of(item).len() as u64,
            sends: BTreeMap::new(),
        };
        let mut add_sends = |target: &str, places: u64| {
            let total: &mut u64 = size.sends.entry(target.to_owned()).or_default();
            *total = total.saturating_add(places);
        };
        for token in outline.code_of(item) {
            if outline.word(token) == SEND {
                add_sends(outline.word(token + 2), 1);
            }
            let callee = outline
                .referred_to(token)
                .first()
                .filter(|_| outline.word(token + 1) == "(");
            if let Some(callee) = callee.and_then(|&callee| sizes.get(callee)) {
                size.tokens = size.tokens.saturating_add(callee.tokens);
                callee
                    .sends
                    .iter()
                    .for_each(|(target, &places)| add_sends(target, places));
            }
        }
        sizes.push(size);
    }
    sizes
}

struct Reader<'a> {
    graph: &'a GraphDeclaration,
    outline: &'a Outline<'a>,
    node: usize,
    code: NodeCode,
}

impl Reader<'_> {
    fn location(&self, token: usize) -> Location {
        self.outline
            .source
            .location(self.outline.tokens[token].offset)
    }

    fn error(&self, token: usize, message: &str) -> CompileError {
        self.location(token).error(format!(
            "node `{}` {message}",
            self.graph.nodes[self.node].name
        ))
    }

    fn read(&mut self, token: usize) -> Result<()> {
        let word = self.outline.word(token);
        let node = &self.graph.nodes[self.node];
        let is_shared = |&item: &usize| matches!(self.outline.items[item].kind, ItemKind::Shared);
        let names_shared = self.outline.referred_to(token).iter().any(is_shared);
        let uses_shared =
            names_shared && node.launch == Launch::Thread && !self.outline.is_local(token);
        let is_field = token > 0 && self.outline.word(token - 1) == ".";
        let is_group_word = GROUP_WORDS.contains(&word) && !is_field;
        if node.launch == Launch::Thread && (uses_shared || is_group_word) {
            let what = if uses_shared {
                "the shared variable "
            } else {
                ""
            };
            let message = format!(
                "uses {what}`{word}`, but a thread node has no workgroup. Make it broadcasting or coalescing"
            );
            return Err(self.error(token, &message));
        }
        // A name in lower case may be an overload of a built-in function, such as `reflect`.
        let calls_itself = word == node.name
            && word.starts_with(char::is_uppercase)
            && self.outline.word(token + 1) == "("
            && self.outline.word(token.saturating_sub(1)) != "void";
        if calls_itself {
            let message = format!(
                "calls itself, which GLSL does not allow. Recurse with `{SEND}({word}, ...)`"
            );
            return Err(self.error(token, &message));
        }
        self.code.loops |= matches!(word, "for" | "while");
        self.code.uses_shared_memory |= names_shared;
        self.code.cooperates |= names_shared
            || word.starts_with("subgroup")
            || (is_group_word && !word.starts_with("gl_") && word != RECORD);
        self.code.asks |= word == ASK;
        self.code.asks_as_group |= word == ASK_GROUP;
        match word {
            LAST_GROUP if !node.launch.is_writable() => {
                Err(self.error(token, "calls `fanout_last_group`, but is not `writable`"))
            }
            RECORD => self.read_record_call(token),
            _ if CALLS_WITH_NAME.contains(&word) => self.read_call(token),
            _ => Ok(()),
        }
    }

    fn read_record_call(&mut self, token: usize) -> Result<()> {
        let node = &self.graph.nodes[self.node];
        self.code.reads_in_place = !node.launch.is_writable();
        if self.graph.ports[node.port].record.is_none() {
            return Err(self.error(
                token,
                "calls `fanout_record`, but has empty records. Add `record(Type)`",
            ));
        }
        let (parameters, form) = match node.launch {
            Launch::Coalescing { .. } => (1, "index"),
            _ => (0, ""),
        };
        if self.outline.arguments(token).map(|given| given.len()) != Some(parameters) {
            return Err(self.error(
                token,
                &format!("must write this call as `{RECORD}({form})`"),
            ));
        }
        Ok(())
    }

    fn read_call(&mut self, token: usize) -> Result<()> {
        let (graph, outline) = (self.graph, self.outline);
        let call = outline.word(token);
        let arguments = outline.arguments(token).unwrap_or_default();
        if arguments.first().is_none_or(|name| name.len() != 1) {
            return Err(self.error(
                token,
                &format!("must give `{call}` a name from a pragma as its first argument"),
            ));
        }
        let name = outline.word(token + 2);
        let parameters = if call == REPORT {
            let gauges = graph.gauges.iter().map(|gauge| gauge.name.as_str());
            let gauge = gauges.clone().position(|gauge| gauge == name);
            self.code.gauges.insert(
                gauge.ok_or_else(|| unknown(&self.location(token), "gauge", name, gauges))?,
            );
            vec!["value"]
        } else {
            self.read_target(token, name)?
        };
        if arguments.len() != 1 + parameters.len() {
            let form: Vec<_> = std::iter::once(name).chain(parameters).collect();
            return Err(self.error(
                token,
                &format!("must write this call as `{call}({})`", form.join(", ")),
            ));
        }
        Ok(())
    }

    /// Checks a call's target, and gives the names of the call's other parameters.
    fn read_target(&mut self, token: usize, name: &str) -> Result<Vec<&'static str>> {
        let graph = self.graph;
        let index = find_port(graph, &self.location(token), name)?;
        let port = &graph.ports[index];
        let call = self.outline.word(token);
        if call == HAS_MEMBER {
            self.code.queried_ports.insert(index);
            return Ok(vec!["member"]);
        }
        if !graph
            .outputs_of(self.node)
            .any(|(_, output)| output.to == index)
        {
            let from = &graph.nodes[self.node].name;
            return Err(self.error(
                token,
                &format!("has no output to `{name}`. Add `#pragma output {from} -> {name} max(n)`"),
            ));
        }
        if call != SEND {
            return Ok(vec!["count"]);
        }
        let given = self.outline.arguments(token).unwrap_or_default().len();
        if port.record.is_none() && given == 2 + usize::from(port.array_length.is_some()) {
            let message = format!(
                "sends a record to `{name}`, whose records are empty. Declare `record(Type)` on `{name}`, or send none"
            );
            return Err(self.error(token, &message));
        }
        if has_large_records(port) {
            let stored = StoredSend::find(self.outline, token, index);
            self.code
                .stored_sends
                .extend(stored.map(|stored| (token, stored)));
        }
        Ok(port
            .array_length
            .map(|_| "member")
            .into_iter()
            .chain(port.record.as_ref().map(|_| "record"))
            .collect())
    }
}

/// Rewords the compiler's complaints about what the glue defines, in the kernel of node `root`.
pub(super) fn explain(
    graph: &GraphDeclaration,
    root: usize,
    mut error: CompileError,
) -> CompileError {
    let CompileError::Source(diagnostics) = &mut error else {
        return error;
    };
    for diagnostic in diagnostics {
        if diagnostic
            .message
            .contains("\"fanout_input_records_block\"")
        {
            diagnostic.message = format!(
                "node `{}` writes to its record, which only a `writable` broadcasting node may do",
                graph.nodes[root].name
            );
        }
        let quoted = diagnostic.message.split('\'').nth(1).unwrap_or_default();
        let Some((call, name)) = quoted
            .split_once("_of_")
            .filter(|(call, _)| CALLS_WITH_NAME.contains(call))
        else {
            continue;
        };
        let port = graph
            .ports
            .iter()
            .find(|port| port.name == name && call == SEND);
        diagnostic.message = match port.and_then(|port| port.record.as_ref()) {
            Some(record) => format!(
                "mismatched record type: `{name}` takes {}",
                record_name(Some(record))
            ),
            None => format!("`{call}({name}, ...)` takes a `uint`"),
        };
    }
    error
}
