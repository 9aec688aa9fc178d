//! Puts a kernel's text together from the user's source and the glue.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::{ItemKind, Outline};

/// Calls whose first argument is a name from a pragma. The name becomes part of the function's.
pub(super) const CALLS_WITH_NAME: [&str; 5] = [SEND, ASK, ASK_GROUP, HAS_MEMBER, REPORT];
pub(super) const SEND: &str = "fanout_send";
pub(super) const ASK: &str = "fanout_ask";
pub(super) const ASK_GROUP: &str = "fanout_ask_group";
pub(super) const HAS_MEMBER: &str = "fanout_has_member";
pub(super) const REPORT: &str = "fanout_report";
pub(super) const RECORD: &str = "fanout_record";

/// A workgroup runs many launches, so these built-in variables have stand-ins.
const STAND_INS: [(&str, &str); 3] = [
    ("gl_WorkGroupID", "fanout_group_id"),
    ("gl_NumWorkGroups", "fanout_group_count"),
    ("gl_GlobalInvocationID", "fanout_thread_id"),
];

/// Text in place of the user's tokens, up to and including `last`.
#[derive(Clone)]
pub(super) struct Replacement {
    pub text: String,
    pub last: usize,
}

/// Each by its first token.
pub(super) type Replacements = BTreeMap<usize, Replacement>;

/// The function that `call(name, ...)` stands for.
pub(super) fn function_for(call: &str, name: &str) -> String {
    format!("{call}_of_{name}")
}

/// The source with `head` at its start and each function cut down to a prototype, then `glue`, then
/// the functions among `items`. So the glue sees all of the user's types and functions, the user's
/// code sees all of the glue, and a kernel holds no code of other nodes.
pub(super) fn assemble(
    outline: &Outline<'_>,
    head: &str,
    glue: &str,
    items: impl IntoIterator<Item = usize>,
    replacements: &Replacements,
) -> String {
    let source = outline.source;
    let resume_at = |offset: usize| source.location(offset).directive();
    let mut text = format!(
        "{}\n{head}{}",
        &source.text[..source.start],
        resume_at(source.start)
    );
    let mut copied = source.start;
    for item in &outline.items {
        if let ItemKind::Function { body, .. } = &item.kind {
            text += &source.text[copied..outline.tokens[body.start].offset];
            copied = outline.tokens[body.end - 1].end();
            text += ";";
            text += &resume_at(copied);
        }
    }
    text += &source.text[copied..];
    text += "\n";
    text += glue;

    // The initializers of global variables stay in every kernel, and may call functions.
    let variables = (0..outline.items.len())
        .filter(|&item| matches!(outline.items[item].kind, ItemKind::Variable { .. }));
    for item in outline.reached_from(variables.chain(items)) {
        if let ItemKind::Function { .. } = outline.items[item].kind {
            text += &code(outline, outline.items[item].tokens.clone(), replacements);
        }
    }
    text + "\n"
}

/// The user's code with the graph's calls and variables renamed, on its own lines and line numbers.
pub(super) fn code(
    outline: &Outline<'_>,
    tokens: Range<usize>,
    replacements: &Replacements,
) -> String {
    let Some(last) = tokens.clone().last() else {
        return String::new();
    };
    let source = &outline.source.text;
    let mut copied = outline.tokens[tokens.start].offset;
    let mut text = outline.source.location(copied).directive();
    for index in tokens {
        let token = outline.tokens[index];
        let (replacement, last_replaced) = if let Some(given) = replacements.get(&index) {
            (given.text.clone(), given.last)
        } else if CALLS_WITH_NAME.contains(&token.text) && index + 3 <= last {
            let comma = usize::from(outline.word(index + 3) == ",");
            (
                function_for(token.text, outline.word(index + 2)) + "(",
                index + 2 + comma,
            )
        } else if let Some((_, stand_in)) = STAND_INS.iter().find(|(name, _)| *name == token.text) {
            ((*stand_in).to_owned(), index)
        } else {
            continue;
        };
        text += source.get(copied..token.offset).unwrap_or_default();
        text += &replacement;
        copied = outline.tokens[last_replaced].end();
        text.extend(source[token.offset..copied].matches('\n'));
    }
    text + &source[copied..outline.tokens[last].end()]
}
