//! The glue that calls the user's functions.

use super::glue::{Glue, is_among, records};
use super::glue_calls::grid_of;
use super::outline::ItemKind;
use super::rewrite::{self, Replacements};
use crate::shader::counters::{DEEPEST_RECURSION, LAUNCHES, PEAK_REQUESTED_OUTPUTS};
use crate::shader::graph::Launch;
use crate::shader::graph::layout::NONE;

impl Glue<'_> {
    pub(super) fn launch_header(&self, node: usize) -> String {
        let record = if self.stays_queued(node) {
            "uint"
        } else {
            self.record_type(self.graph.nodes[node].port)
        };
        format!(
            "void fanout_launch_{node}({record} fanout_value, uint fanout_index, uint fanout_own_depth, uint fanout_levels)"
        )
    }

    /// One function for each node of the kernel, which runs and counts one launch.
    pub(super) fn launches(&self) -> String {
        let mut nodes: Vec<_> = self.consumer.nodes().collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes.into_iter().map(|node| self.launch(node)).collect()
    }

    fn launch(&self, index: usize) -> String {
        let node = &self.graph.nodes[index];
        let is_group = node.launch != Launch::Thread;
        let [launches, requested, depth] = [LAUNCHES, PEAK_REQUESTED_OUTPUTS, DEEPEST_RECURSION]
            .map(|counter| self.tallies.of_counter(index, counter));
        // `broadcasting.glsl` counts a record's groups all at once.
        let launches = match node.launch {
            Launch::Broadcasting { .. } => NONE,
            _ => launches,
        };
        let (port, last_depth) = (node.port, self.graph.last_depth(node.port));
        let header = self.launch_header(index);
        let for_each_budget = |function: &str, sum: &str| -> String {
            (0..node.budgets.len())
                .map(|budget| format!("{function}({sum}, {});\n", self.budget(index, budget)))
                .collect()
        };
        let count_requests = for_each_budget("fanout_count_requests", "fanout_requests");
        let count_excess = for_each_budget("fanout_count_excess", "fanout_excess");
        let (freshen_globals, restore_globals) = self.globals(index);
        let (name, arguments) = (&node.name, self.arguments(index).join(", "));
        // Reading a group's record again lets the driver skip the parts that the node does not use.
        let (leave_group, offender) = if is_group {
            ("fanout_leave_group();", self.queued_record())
        } else {
            ("", "fanout_value".to_owned())
        };
        let keep = self.keep_offender(port, "findLSB(fanout_first)", &offender);
        format!(
            "{header} {{
                FanoutNode fanout_node = FanoutNode({index}u, {port}u, {is_group}, {last_depth}u, {launches}u, {requested}u, {depth}u);
                FanoutLaunch fanout_outer = fanout_begin_launch(fanout_node, fanout_index, fanout_own_depth, fanout_levels);
                {freshen_globals}
                {name}({arguments});
                {restore_globals}
                {leave_group}
                FanoutRequests fanout_requests = FanoutRequests(0u, false);
                {count_requests}
                if (fanout_count_launch(fanout_requests)) {{
                    FanoutExcess fanout_excess = FanoutExcess(0u, 0u, false);
                    {count_excess}
                    for (uint fanout_first = fanout_count_refusals(fanout_excess); fanout_first != 0u; fanout_first &= fanout_first - 1u) {{
                        {keep}
                    }}
                }}
                fanout_launch = fanout_outer;
            }}\n"
        )
    }

    /// A group's record, as it was sent.
    fn queued_record(&self) -> String {
        format!(
            "{}[fanout_input.records + fanout_input_place]",
            records(self.port)
        )
    }

    fn own_record(&self, node: usize) -> String {
        if self.stays_queued(node) {
            self.queued_record()
        } else {
            "fanout_value".to_owned()
        }
    }

    fn arguments(&self, index: usize) -> Vec<String> {
        let node = &self.graph.nodes[index];
        let first = match node.launch {
            Launch::Coalescing { .. } => Some("fanout_group_records".to_owned()),
            _ => self.context.signatures[index]
                .record_parameter
                .map(|_| self.own_record(index)),
        };
        let constants = node.constants.as_ref().map(|constants| {
            let base = self.context.layout.constants[index] / constants.words();
            format!(
                "fanout_constants_{index}[{base}u + fanout_index - {}u]",
                node.member_span().start
            )
        });
        first.into_iter().chain(constants).collect()
    }

    /// An invocation runs many launches, some inside others. These statements give a launch the global
    /// variables that it would have alone, and give the launch around it its own back.
    fn globals(&self, node: usize) -> (String, String) {
        let outline = self.context.outline;
        let (mut freshen, mut restore) = (String::new(), String::new());
        for &index in &self.context.code[node].items {
            let item = &outline.items[index];
            let ItemKind::Variable { ty, dimensions } = &item.kind else {
                continue;
            };
            let (name, ty) = (item.name, outline.spell(ty.clone()));
            let dimensions = rewrite::code(outline, dimensions.clone(), &Replacements::new());
            freshen += &format!("{ty} fanout_outer_{index} {dimensions} = {name};\n");
            if !item.tokens.is_empty() {
                let initializer = rewrite::code(outline, item.tokens.clone(), &Replacements::new());
                freshen += &format!(
                    "{ty} fanout_fresh_{index} {dimensions} {initializer};\n{name} = fanout_fresh_{index};\n"
                );
            }
            restore += &format!("{name} = fanout_outer_{index};\n");
        }
        (freshen, restore)
    }

    /// The functions that the launch mode's `main` calls.
    pub(super) fn run(&self) -> String {
        let (root, node) = (self.consumer.roots[0], self.root());
        let is_mine = if self.graph.ports[self.port].nodes.len() == 1 {
            "true".to_owned()
        } else {
            is_among(&node.members)
        };
        let is_mine = format!("bool fanout_is_mine(uint fanout_index) {{ return {is_mine}; }}\n");
        let launch = |node: usize| {
            format!(
                "fanout_launch_{node}(fanout_value, fanout_index, fanout_tag_depth(fanout_own_tag), fanout_levels);"
            )
        };
        let (others, statement) = match node.launch {
            Launch::Thread => (String::new(), self.for_member(self.port, launch)),
            Launch::Coalescing { .. } => (is_mine, launch(root)),
            Launch::Broadcasting { .. } => {
                let (grid, _) = grid_of(&node.launch, &self.own_record(root));
                (
                    format!(
                        "{is_mine}uvec3 fanout_grid_of(FANOUT_RECORD fanout_value) {{ return {grid}; }}\n"
                    ),
                    launch(root),
                )
            }
        };
        let member = if self.graph.ports[self.port].array_length.is_some() {
            "fanout_tag_member(fanout_own_tag)"
        } else {
            "0u"
        };
        format!(
            "{others}void fanout_run(FANOUT_RECORD fanout_value, uint fanout_own_tag, uint fanout_levels) {{
                if (fanout_team_size == 0u) {{ fanout_mark_views(); }}
                uint fanout_index = {member};
                {statement}
            }}\n"
        )
    }
}
