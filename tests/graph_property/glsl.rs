//! Writes a blueprint as GLSL.

use crate::blueprint::{Access, Blueprint, Budget, Grid, Mode, Node, Record, Request, port_name};

pub const GAUGE: &str = "Highest";
/// A longer payload is filled and checked by a loop.
const LONGEST_UNROLLED_PAYLOAD: u32 = 11;

pub fn source(blueprint: &Blueprint) -> String {
    let mut text = format!(
        "#version 450\n{}\n#pragma gauge {GAUGE} capacity(1000000)\n",
        include_str!("rules.glsl")
    );
    for (index, port) in blueprint
        .ports
        .iter()
        .enumerate()
        .filter(|(_, port)| port.shares.is_none())
    {
        text += &record_functions(index, port.record);
    }
    for (index, node) in blueprint.nodes.iter().enumerate() {
        let writer = NodeWriter {
            blueprint,
            node,
            index,
        };
        text += &[
            "\n".to_owned(),
            writer.pragmas(),
            writer.senders(),
            writer.function(),
        ]
        .concat();
    }
    text
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// Runs `statement` for each `name` below `count`, which is at most `most`.
fn repeat(loops: bool, name: &str, count: &str, most: u32, statement: &str) -> String {
    if loops {
        return format!(
            "    for (uint {name} = 0u; {name} < {count}; ++{name}) {{ {statement} }}\n"
        );
    }
    let round = |round| {
        format!("    if ({round}u < {count}) {{ const uint {name} = {round}u; {statement} }}\n")
    };
    (0..most).map(round).collect()
}

/// A struct, a function that makes one from a key, and one that gives the key back if it is intact.
fn record_functions(port: usize, record: Record) -> String {
    let Record::Struct {
        dimensions,
        spread,
        payload,
    } = record
    else {
        return String::new();
    };
    let grid = ["uint", "uvec2", "uvec3"][dimensions - 1];
    let each_word = |statement| {
        repeat(
            payload > LONGEST_UNROLLED_PAYLOAD,
            "word",
            &format!("{payload}u"),
            payload,
            statement,
        )
    };
    format!(
        "\nstruct Record{port} {{ {grid} grid; uint key; uint payload[{payload}]; }};
Record{port} make{port}(uint key) {{
    Record{port} record;
    record.grid = {grid}(grid_for(key, uvec3({})));
    record.key = key;
{}    return record;
}}
uint key_of(Record{port} record) {{
    uint damage = 0u;
{}    return record.key + damage;
}}\n",
        list(spread),
        each_word("record.payload[word] = payload_word(key, word);"),
        each_word("damage |= record.payload[word] ^ payload_word(record.key, word);"),
    )
}

struct NodeWriter<'a> {
    blueprint: &'a Blueprint,
    node: &'a Node,
    index: usize,
}

impl NodeWriter<'_> {
    fn record_type(&self) -> Option<String> {
        let port = &self.blueprint.ports[self.node.port];
        match port.record {
            Record::Empty => None,
            Record::Key => Some("uint".to_owned()),
            Record::Struct { .. } => {
                Some(format!("Record{}", port.shares.unwrap_or(self.node.port)))
            }
        }
    }

    fn pragmas(&self) -> String {
        let (node, port) = (self.node, &self.blueprint.ports[self.node.port]);
        let record = self
            .record_type()
            .map(|name| format!(" record({name})"))
            .unwrap_or_default();
        let mode = match node.mode {
            Mode::Thread => "thread".to_owned(),
            Mode::Coalescing { size, batch } => {
                format!("coalescing size({}) batch({batch}){record}", list(size))
            }
            Mode::Broadcasting { size, grid, access } => {
                let grid = match grid {
                    Grid::Fixed(grid) => format!("grid({})", list(grid)),
                    Grid::FromRecord { largest } => {
                        format!("grid(grid) max_grid({})", list(largest))
                    }
                };
                let access = match access {
                    Access::Parameter => "",
                    Access::InPlace => &record,
                    Access::Writable => " writable",
                };
                format!("broadcasting size({}) {grid}{access}", list(size))
            }
        };
        let name = match port.array_length {
            None => format!("{} {mode}", node.name),
            Some(length) if node.members.len() == length as usize => {
                format!("{}[{length}] {mode}", node.name)
            }
            Some(length) => format!(
                "{} {mode} array({}[{length}]) members({})",
                node.name,
                port_name(node.port),
                list(&node.members)
            ),
        };
        let options = [
            node.is_entry.then(|| " entry".to_owned()),
            port.declares_recursion
                .then(|| format!(" recursion({})", port.last_depth())),
            node.has_constants.then(|| " constants(uvec2)".to_owned()),
            port.shares
                .map(|source| format!(" shares({})", port_name(source))),
        ];
        let outputs = node.budgets.iter().map(|budget| {
            let targets = list(budget.targets.iter().copied().map(port_name));
            let ordered = if budget.ordered { " ordered" } else { "" };
            format!(
                "#pragma output {} -> {targets} max({}){ordered}\n",
                node.name,
                budget.most * node.mode.batch()
            )
        });
        let options: String = options.into_iter().flatten().collect();
        format!(
            "#pragma node {name}{options}\n{}",
            outputs.collect::<String>()
        )
    }

    /// An expression that is `of(target)` for the target of a budget that `choice` picks.
    fn for_target(budget: &Budget, choice: &str, of: impl Fn(usize) -> String) -> String {
        match budget.targets[..] {
            [first, second] => format!(
                "(({choice} >> 20 & 1u) == 0u ? {} : {})",
                of(first),
                of(second)
            ),
            _ => of(budget.targets[0]),
        }
    }

    /// For each budget, a function that sends one record and says whether it was accepted.
    fn senders(&self) -> String {
        let function = |(number, budget): (usize, &Budget)| {
            let send = Self::for_target(budget, "choice", |target| self.send(budget, target));
            format!(
                "bool send_{}_{number}(uint choice, uint key) {{\n    return {send};\n}}\n",
                self.index
            )
        };
        self.node.budgets.iter().enumerate().map(function).collect()
    }

    fn send(&self, budget: &Budget, target: usize) -> String {
        let (port, name) = (&self.blueprint.ports[target], port_name(target));
        let addresses = port.addresses();
        let member = port.array_length.map(|_| {
            let members = list(addresses.iter().map(|member| format!("{member}u")));
            format!("uint[]({members})[(key >> 4) % {}u]", addresses.len())
        });
        let record = match port.record {
            Record::Empty => None,
            Record::Key => Some("key".to_owned()),
            Record::Struct { .. } => Some(format!("make{target}(key)")),
        };
        let mut guards = String::new();
        if let Some(member) = member.as_ref().filter(|_| budget.is_careful) {
            guards += &format!("fanout_has_member({name}, {member}) && ");
        }
        if budget.is_careful && self.blueprint.starts_lap(self.node.port, target) {
            guards += "fanout_remaining_levels() != 0u && ";
        }
        format!(
            "{guards}fanout_send({})",
            list([Some(name), member, record].into_iter().flatten())
        )
    }

    fn function(&self) -> String {
        let (node, index) = (self.node, self.index);
        let (first_parameter, record) = match node.mode {
            Mode::Coalescing { .. } => (Some("uint records".to_owned()), "fanout_record(place)"),
            Mode::Broadcasting {
                access: Access::InPlace,
                ..
            } => (None, "fanout_record()"),
            _ => (
                self.record_type().map(|name| format!("{name} record")),
                "record",
            ),
        };
        let mut key = match self.blueprint.ports[node.port].record {
            Record::Empty => "0u".to_owned(),
            Record::Key => record.to_owned(),
            Record::Struct { .. } => format!("key_of({record})"),
        };
        if node.has_constants {
            key += " + constants.x + 3u * constants.y";
        }
        let body = match node.mode {
            Mode::Thread => format!(
                "    atomicAdd(tallies[{index}].launches, 1u);\n{}    visit({index}u, carried);\n",
                self.act(&key)
            ),
            Mode::Broadcasting { .. } => self.group_body(&key, "1u"),
            Mode::Coalescing { batch: 1, .. } => {
                "    const uint place = 0u;\n".to_owned()
                    + &self.group_body(&key, "uint(records == 1u)")
            }
            Mode::Coalescing { batch, .. } => self.batch_body(&key, batch),
        };
        let parameters = first_parameter
            .into_iter()
            .chain(node.has_constants.then(|| "uvec2 constants".to_owned()));
        format!("void {}({}) {{\n{body}}}\n", node.name, list(parameters))
    }

    /// A batch of the wrong size is not counted, which the host then sees.
    fn batch_body(&self, key: &str, batch: u32) -> String {
        let (index, invocations) = (self.index, self.node.mode.invocations());
        let one_record = format!(
            "\n    uint place = gl_LocalInvocationIndex + turn * {invocations}u;\n{}    visit({index}u, seed);\n   ",
            self.act(key)
        );
        let turns = format!("share(records, gl_LocalInvocationIndex, {invocations}u)");
        format!(
            "    if (gl_LocalInvocationIndex == 0u) atomicAdd(tallies[{index}].launches, uint(records - 1u < {batch}u));\n{}",
            repeat(self.node.loops, "turn", &turns, 1, &one_record)
        )
    }

    fn group_body(&self, key: &str, launches: &str) -> String {
        let (index, last) = (self.index, self.node.mode.invocations() - 1);
        let mut body = format!(
            "    if (gl_LocalInvocationIndex == 0u) atomicAdd(tallies[{index}].launches, {launches});\n"
        );
        body += &self.act(&format!(
            "{key} + weigh(gl_WorkGroupID) + 77u * weigh(gl_NumWorkGroups)"
        ));
        body += "    uint own = carried + weigh(gl_GlobalInvocationID);\n";
        body += &if self.node.cooperates {
            format!(
                "    if (gl_LocalInvocationIndex == 0u) group_sum = 0u;
    barrier();
    atomicAdd(group_sum, hash(own));
    barrier();
    if (gl_LocalInvocationIndex == {last}u) visit({index}u, group_sum);\n"
            )
        } else {
            format!("    visit({index}u, own);\n")
        };
        if matches!(
            self.node.mode,
            Mode::Broadcasting {
                access: Access::Writable,
                ..
            }
        ) {
            body += &format!(
                "    if (gl_LocalInvocationIndex == {last}u) atomicAdd(fanout_record().key, seed);
    if (fanout_last_group() && gl_LocalInvocationIndex == 0u) visit({index}u, fanout_record().key);\n"
            );
        }
        body
    }

    /// What the node does for one record, or one group of a record.
    fn act(&self, key: &str) -> String {
        let (node, index) = (self.node, self.index);
        let mut text = format!("    uint seed = seed_of({index}u, {key});\n    carried += seed;\n");
        if node.reports_gauge {
            text += &format!("    fanout_report({GAUGE}, seed >> 12);\n");
        }
        if !node.budgets.is_empty() {
            text += "    uint accepted = 0u, roll, count, rounds;\n";
            text.extend(
                node.budgets
                    .iter()
                    .enumerate()
                    .map(|(number, budget)| self.request(number, budget)),
            );
            text += &format!("    atomicAdd(tallies[{index}].accepted, accepted);\n");
        }
        text
    }

    fn request(&self, number: usize, budget: &Budget) -> String {
        let (Budget { most, excess, .. }, mode) = (budget, self.node.mode);
        let (sender, senders) = if mode.acts_as_group() {
            ("gl_LocalInvocationIndex", mode.invocations())
        } else {
            ("0u", 1)
        };
        let share = |count: &str| format!("share({count}, {sender}, {senders}u)");
        let ask = |call: &str, count: &str| {
            Self::for_target(budget, "roll", |target| {
                format!("{call}({}, {count})", port_name(target))
            })
        };
        let (rounds, choice) = match budget.request {
            Request::Send => (share("count"), "key"),
            Request::Ask => (ask("fanout_ask", &share("count")), "roll"),
            Request::AskGroup => (share(&ask("fanout_ask_group", "count")), "roll"),
        };
        let alike = if mode.acts_as_group() {
            format!("count > {most}u")
        } else {
            "false".to_owned()
        };
        let send = format!(
            "uint key = child_key(roll, {sender} + round * {senders}u, {alike}); accepted += uint(send_{}_{number}({choice}, key));",
            self.index
        );
        format!(
            "    roll = hash(seed + {number}u);\n    count = wanted(roll, {most}u, {excess}u);\n    rounds = {rounds};\n{}",
            repeat(
                self.node.loops,
                "round",
                "rounds",
                (most + excess).div_ceil(senders),
                &send
            )
        )
    }
}
