//! Copies of a small recursive node's code, which run its last levels as plain calls.
//!
//! Most of a recursion's records are on its last levels, and a call costs far less than a trip through
//! the stack. GLSL has no recursion, so each of those levels needs functions of its own. Copy 1 runs the
//! last level, and each further copy calls the one before.

use std::collections::BTreeSet;

use super::glue::Glue;
use super::outline::ItemKind;
use super::rewrite::{self, Replacements, SEND, function_for};
use crate::compile::text::is_word_character;
use crate::shader::graph::plan::ConsumerKind;

const PUSH: &str = "fanout_push";
const RUN: &str = "fanout_run";

impl Glue<'_> {
    pub(super) fn unrolled_levels(&self) -> u32 {
        match self.consumer.kind {
            ConsumerKind::Recursive { unrolled, .. } => unrolled,
            _ => 0,
        }
    }

    /// What the stack calls for a record on one of the unrolled levels.
    pub(super) fn unrolled_entry(&self) -> String {
        in_copy(RUN, self.unrolled_levels())
    }

    /// All the copies. They go after the rest of the kernel.
    pub(super) fn unrolled_copies(&self) -> String {
        if self.unrolled_levels() == 0 {
            return String::new();
        }
        let outline = self.context.outline;
        let items: BTreeSet<_> = self
            .consumer
            .nodes()
            .flat_map(|node| &self.context.code[node].items)
            .copied()
            .collect();
        let sends = |item: usize| {
            outline
                .code_of(item)
                .any(|token| outline.word(token) == SEND)
        };
        let mut names: BTreeSet<_> = [PUSH, RUN].map(str::to_owned).into();
        let (mut prototypes, mut functions) = (String::new(), String::new());
        for item in items
            .into_iter()
            .filter(|&item| outline.reached_from([item]).into_iter().any(sends))
        {
            let item = &outline.items[item];
            if let ItemKind::Function { body, .. } = &item.kind {
                names.insert(item.name.to_owned());
                prototypes +=
                    &(rewrite::code(outline, item.tokens.start..body.start, &Replacements::new())
                        + ";\n");
                functions += &rewrite::code(outline, item.tokens.clone(), &Replacements::new());
            }
        }
        for node in self.consumer.nodes() {
            names.insert(format!("fanout_launch_{node}"));
            prototypes += &(self.launch_header(node) + ";\n");
        }
        for port in self.targets() {
            names.insert(function_for(SEND, &self.graph.ports[port].name));
            prototypes += &self.send(port, None);
        }

        let text = format!("{prototypes}{functions}\n{}{}", self.launches(), self.run());
        let copy = |level: u32| {
            let push = match level {
                1 => String::new(),
                // A constant depth lets the driver drop the last level's sends.
                2 => format!(
                    "{}(record, fanout_tag(member, fanout_last_depth), 1u);",
                    in_copy(RUN, 1)
                ),
                _ => format!(
                    "{}(record, fanout_tag(member, depth), 1u);",
                    in_copy(RUN, level - 1)
                ),
            };
            let header = format!(
                "void {}(FANOUT_RECORD record, uint member, uint depth)",
                in_copy(PUSH, level)
            );
            format!("{header} {{ {push} }}\n{}", renamed(&text, &names, level))
        };
        (1..=self.unrolled_levels()).map(copy).collect()
    }
}

fn in_copy(name: &str, level: u32) -> String {
    format!("fanout_unrolled{level}_{}", name.trim_start_matches('_'))
}

/// `text` with each of `names` changed to its name in a copy, except as a field.
fn renamed(text: &str, names: &BTreeSet<String>, level: u32) -> String {
    let mut copy = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_word_character(character)) {
        let word = piece.trim_end_matches(|character| !is_word_character(character));
        if names.contains(word) && !copy.trim_end().ends_with('.') {
            copy += &in_copy(word, level);
            copy += &piece[word.len()..];
        } else {
            copy += piece;
        }
    }
    copy
}
