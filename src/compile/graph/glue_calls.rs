//! The glue behind what a node calls: `fanout_send` and its kin, written for each target.

use std::collections::BTreeSet;

use super::declare::members_of;
use super::glue::{Glue, is_among, records};
use super::large_records::{StoredSend, store};
use super::rewrite::{ASK, ASK_GROUP, HAS_MEMBER, REPORT, SEND, function_for};
use super::tallies::{gauge_word, output_word};
use crate::shader::counters::INPUT_RECORDS;
use crate::shader::graph::layout::NONE;
use crate::shader::graph::plan::ConsumerKind;
use crate::shader::graph::{GraphDeclaration, Launch};

impl Glue<'_> {
    pub(super) fn calls(&self) -> String {
        let code = || self.consumer.nodes().map(|node| &self.context.code[node]);
        let mut text: String = self
            .consumer
            .fused
            .iter()
            .map(|&node| self.launch_header(node) + ";\n")
            .collect();
        for gauge in code()
            .flat_map(|code| &code.gauges)
            .collect::<BTreeSet<_>>()
        {
            let function = function_for(REPORT, &self.graph.gauges[*gauge].name);
            let tally = self.tallies.of_word(gauge_word(self.graph, *gauge));
            text += &format!(
                "void {function}(uint fanout_value) {{ fanout_tally_peak({tally}u, fanout_value); }}\n"
            );
        }
        let queried = code().flat_map(|code| code.queried_ports.iter().copied());
        for port in queried.chain(self.targets()).collect::<BTreeSet<_>>() {
            let function = function_for(HAS_MEMBER, &self.graph.ports[port].name);
            let is_member = is_among(&members_of(self.graph, port));
            text += &format!("bool {function}(uint fanout_index) {{ return {is_member}; }}\n");
        }
        for port in self.targets() {
            text += &self.output_to(port);
            text += &self.asks(port);
            text += &self.send(port, None);
        }
        for stored in self.stored_sends() {
            let function = self.send(stored.port, Some(stored));
            text += &format!(
                "#define fanout_value {}\n{function}#undef fanout_value\n",
                stored.source
            );
        }
        text
    }

    /// A function that gives the output from the node under way to a port.
    fn output_to(&self, port: usize) -> String {
        let mut text = format!("FanoutOutput fanout_output_{port}() {{\n");
        let outputs = self
            .consumer
            .nodes()
            .flat_map(|node| self.graph.outputs_of(node));
        let mut outputs = outputs.filter(|(_, output)| output.to == port).peekable();
        while let Some((index, output)) = outputs.next() {
            if outputs.peek().is_some() {
                text += &format!("if (fanout_launch.node.index == {}u) ", output.from);
            }
            let budget = self.budget(output.from, output.budget);
            let stays = self.graph.stays_in_cycle(output);
            let laps = self.laps(index);
            let is_sole = self.sole_output(output.from, output.budget).is_some();
            let tally = if is_sole {
                NONE
            } else {
                self.output_tally(index)
            };
            text += &format!("return FanoutOutput({budget}, {stays}, {laps}, {tally}u);\n");
        }
        text + "}\n"
    }

    /// An expression for one of a node's budgets.
    pub(super) fn budget(&self, node: usize, budget: usize) -> String {
        let most = self.graph.nodes[node].budgets[budget];
        let sole = self.sole_output(node, budget);
        let (laps, tally) = sole.map_or((false, NONE), |output| {
            (self.laps(output), self.output_tally(output))
        });
        format!("FanoutBudget({budget}u, {most}u, {laps}, {tally}u)")
    }

    /// Whether a record sent along an output is one level deeper.
    fn laps(&self, output: usize) -> bool {
        let output = &self.graph.outputs[output];
        self.graph.stays_in_cycle(output) && self.graph.ports[output.to].starts_lap
    }

    fn output_tally(&self, output: usize) -> u32 {
        self.tallies
            .of_word(output_word(&self.context.layout, output))
    }

    /// The output that has a budget of a thread node to itself.
    fn sole_output(&self, node: usize, budget: usize) -> Option<usize> {
        let mut outputs = self
            .graph
            .outputs_of(node)
            .filter(|(_, output)| output.budget == budget);
        let is_thread = self.graph.nodes[node].launch == Launch::Thread;
        outputs
            .next()
            .filter(|_| is_thread && outputs.next().is_none())
            .map(|(index, _)| index)
    }

    fn asks(&self, port: usize) -> String {
        let ask = |call: &str, hold: &str| {
            let function = function_for(call, &self.graph.ports[port].name);
            format!(
                "uint {function}(uint fanout_count) {{ return {hold}(fanout_output_{port}(), fanout_count); }}\n"
            )
        };
        let asks_as_group = self.context.code[self.consumer.roots[0]].asks_as_group;
        ask(ASK, "fanout_hold")
            + &if asks_as_group {
                ask(ASK_GROUP, "fanout_hold_for_group")
            } else {
                String::new()
            }
    }

    pub(super) fn send(&self, index: usize, stored: Option<&StoredSend>) -> String {
        let port = &self.graph.ports[index];
        let mut parameters = Vec::new();
        let mut body = format!("FanoutOutput fanout_along = fanout_output_{index}();\n");
        match port.array_length {
            Some(_) => parameters.push("uint fanout_index".to_owned()),
            None => body += "const uint fanout_index = 0u;\n",
        }
        match &port.record {
            Some(_) if stored.is_some() => parameters.push("uint fanout_element".to_owned()),
            Some(record) => parameters.push(format!("{} fanout_value", record.glsl)),
            None => body += "const uint fanout_value = 0u;\n",
        }

        let reject_if = |condition: String, kind: &str| {
            let keep = self.keep_offender(index, kind, "fanout_value");
            format!(
                "if ({condition}) {{
                    if (fanout_reject(fanout_along, {kind}, {index}u, fanout_index)) {{
                        {keep}
                    }}
                    return false;
                }}\n"
            )
        };
        if port.array_length.is_some() {
            let is_missing = format!("!{}(fanout_index)", function_for(HAS_MEMBER, &port.name));
            body += &reject_if(is_missing, "FANOUT_OFFENCE_MISSING_MEMBER");
        }
        for receiver in self.graph.receivers(index) {
            body += &format!("uint fanout_groups_{receiver} = 1u;\n");
            if self.has_uneven_grids(receiver) {
                body += &self.for_member(receiver, |node| {
                    format!(
                        "fanout_groups_{receiver} = {};",
                        groups_of(self.graph, node)
                    )
                });
                body += &reject_if(
                    format!("fanout_groups_{receiver} == fanout_none"),
                    "FANOUT_OFFENCE_GRID_TOO_LARGE",
                );
            }
        }
        body += "if (!fanout_grant(fanout_along)) { return false; }\n";
        body += "uint fanout_next_depth = fanout_depth_along(fanout_along);\n";
        body.extend(
            self.graph
                .receivers(index)
                .map(|receiver| self.deliver(receiver)),
        );
        format!(
            "bool {}({}) {{\n{body}return true;\n}}\n",
            stored.map_or_else(|| function_for(SEND, &port.name), StoredSend::function),
            parameters.join(", ")
        )
    }

    /// A statement that stores `value`, a record of a port, as the first offender of its kind.
    pub(super) fn keep_offender(&self, index: usize, kind: &str, value: &str) -> String {
        let port = &self.graph.ports[index];
        let place = format!("fanout_offender({kind}, {}u)", port.place_words());
        store(port, &records(index), &place, value)
    }

    fn has_uneven_grids(&self, port: usize) -> bool {
        let plan = self.context.plan;
        plan.queue_of(port)
            .is_some_and(|queue| plan.queues[queue].groups_per_record.is_none())
    }

    /// Statements that hand a granted record to a port: by a call, on the stack, or through a queue.
    fn deliver(&self, port: usize) -> String {
        if self.context.fusion.is_fused(port) {
            return self.for_member(port, |node| {
                format!("fanout_launch_{node}(fanout_value, fanout_index, fanout_next_depth, fanout_launch.levels);")
            });
        }
        if port == self.port && matches!(self.consumer.kind, ConsumerKind::Recursive { .. }) {
            return "fanout_push(fanout_value, fanout_index, fanout_next_depth);\n".to_owned();
        }

        let Some(enqueue) = self.send_to_queue(port) else {
            return String::new();
        };
        let consume = self.for_member(port, |node| {
            format!(
                "fanout_tally({}u, 1u);",
                self.tallies.of_counter(node, INPUT_RECORDS)
            )
        });
        let otherwise = if self.has_uneven_grids(port) {
            consume
        } else {
            String::new()
        };
        format!("if (fanout_groups_{port} != 0u) {{\n{enqueue}}} else {{\n{otherwise}}}\n")
    }
}

/// Expressions for the grid of a broadcasting node's record `value`, and for its maximum.
pub(super) fn grid_of(launch: &Launch, value: &str) -> (String, String) {
    let [x, y, z] = match launch {
        Launch::Broadcasting { grid, .. } => *grid,
        _ => [1; 3],
    };
    let largest = format!("uvec3({x}u, {y}u, {z}u)");
    let grid = launch.grid_field().map_or(largest.clone(), |field| {
        let member = field
            .name
            .as_ref()
            .map(|name| format!(".{name}"))
            .unwrap_or_default();
        format!(
            "uvec3({value}{member}{})",
            ", 1u".repeat(3 - field.dimensions as usize)
        )
    });
    (grid, largest)
}

fn groups_of(graph: &GraphDeclaration, node: usize) -> String {
    let (grid, largest) = grid_of(&graph.nodes[node].launch, "fanout_value");
    format!("fanout_groups_in({grid}, {largest})")
}
