//! A copy of a small recursive node's code, which runs its last level as plain calls.
//!
//! Half or more of a recursion's records are on its last level, and a call costs less than a trip through
//! the stack. GLSL has no recursion, so that level needs functions of its own. A second such level loses
//! more to invocations that idle than it saves.

use std::collections::BTreeSet;

use super::glue::Glue;
use super::outline::ItemKind;
use super::rewrite::{self, Replacements, SEND, function_for};
use crate::compile::text::is_word_character;
use crate::shader::graph::plan::ConsumerKind;

/// Starts each name in the copy. `stack.glsl` calls its `fanout_run`, and defines its `fanout_push`.
const PREFIX: &str = "fanout_last_level_";

impl Glue<'_> {
    /// The copy, if the kernel has one. It goes after the rest of the kernel.
    pub(super) fn last_level(&self) -> String {
        if !matches!(
            self.consumer.kind,
            ConsumerKind::Recursive { unrolls: true, .. }
        ) {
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
        let mut names: BTreeSet<_> = ["fanout_push", "fanout_run"].map(str::to_owned).into();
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
        renamed(
            &format!("{prototypes}{functions}\n{}{}", self.launches(), self.run()),
            &names,
        )
    }
}

/// `text` with each of `names` changed to its name in the copy, except as a field.
fn renamed(text: &str, names: &BTreeSet<String>) -> String {
    let mut copy = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_word_character(character)) {
        let word = piece.trim_end_matches(|character| !is_word_character(character));
        if names.contains(word) && !copy.trim_end().ends_with('.') {
            // GLSL reserves names with two underscores in a row.
            copy += if word.starts_with('_') {
                PREFIX.trim_end_matches('_')
            } else {
                PREFIX
            };
        }
        copy += piece;
    }
    copy
}
