//! Carries our pragmas through shaderc's preprocessor.
//!
//! That preprocessor expands no macro in a pragma and drops its spaces. So each of ours goes in as
//! plain tokens between two markers: those in a dead `#if` vanish, and the rest come out expanded.

use std::fmt::Write;

use super::cursor::Cursor;
use super::error::Location;
use super::text::{FOREIGN_CHARACTER, directive, is_word_character, map_lines, split_word};

/// The pragma that declares a kernel. A file with any other of [`KEYWORDS`] is a graph.
pub(super) const KERNEL: &str = "kernel";

/// The words after `#pragma` that are ours.
const KEYWORDS: &[&str] = &[KERNEL, "node", "output", "gauge"];

/// Followed by an index into the list of [`Unexpanded`] parts.
pub(super) const START_MARKER: &str = "fanout_pragma_start_";
pub(super) const END_MARKER: &str = "fanout_pragma_end";

/// One of our pragmas that is in force.
#[derive(Clone, Debug)]
pub(super) struct Pragma {
    pub keyword: &'static str,
    /// What follows the keyword, with macros expanded, less any `define(...)`.
    pub tokens: Vec<String>,
    /// The text inside each `define(...)`, as it was written.
    pub defines: Vec<String>,
    pub location: Location,
}

impl Pragma {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.tokens, &self.location)
    }
}

/// The parts of a pragma in which macros must not be expanded.
pub(super) struct Unexpanded {
    pub keyword: &'static str,
    pub defines: Vec<String>,
}

/// The keyword and the rest of a line that is one of our pragmas.
fn ours(line: &str) -> Option<(&'static str, &str)> {
    let ("pragma", rest) = directive(line)? else {
        return None;
    };
    let (word, rest) = split_word(rest);
    let keyword = KEYWORDS.iter().find(|&&keyword| keyword == word)?;
    Some((keyword, rest))
}

/// Readies normalized text for preprocessing, and adds to `unexpanded` for each pragma of ours.
pub(super) fn mark(text: &str, unexpanded: &mut Vec<Unexpanded>) -> String {
    map_lines(text, |line, output| match (ours(line), directive(line)) {
        (Some((keyword, rest)), _) => {
            let (rest, defines) = take_defines(rest);
            let index = unexpanded.len();
            let _ = write!(output, "{START_MARKER}{index} {rest} {END_MARKER}");
            unexpanded.push(Unexpanded { keyword, defines });
        }
        // As a name, a foreign character would go unreported, and hide the real name after it.
        (None, Some(("define" | "pragma", rest))) if rest.starts_with(FOREIGN_CHARACTER) => {
            output.push_str(rest)
        }
        (None, Some(("pragma", rest))) if rest.contains(FOREIGN_CHARACTER) => {}
        // The preprocessor garbles a pragma with strings or operators, and none of those has an effect.
        (None, Some(("pragma", rest))) if !rest.chars().all(is_plain_in_pragma) => {}
        (None, Some(("include", _))) => output.push_str(line),
        (None, _) => protect_escapes(line, output),
    })
}

/// Empties the lines of our pragmas.
pub(super) fn remove(text: &str) -> String {
    map_lines(text, |line, output| {
        if ours(line).is_none() {
            output.push_str(line);
        }
    })
}

fn is_plain_in_pragma(character: char) -> bool {
    is_word_character(character) || " ()".contains(character)
}

/// The preprocessor writes out strings with their escapes resolved, so they go in escaped twice.
fn protect_escapes(line: &str, output: &mut String) {
    let (mut is_in_string, mut is_escaped) = (false, false);
    for character in line.chars() {
        match character {
            '"' if !is_escaped => is_in_string = !is_in_string,
            '"' | '\\' if is_in_string => output.push('\\'),
            _ => {}
        }
        is_escaped = is_in_string && character == '\\' && !is_escaped;
        output.push(character);
    }
}

/// Splits off the inside of each `define(...)`. One that is never closed stays in the text.
fn take_defines(mut text: &str) -> (String, Vec<String>) {
    let (mut kept, mut defines) = (String::new(), Vec::new());
    while let Some(start) = text.find(is_word_character) {
        let (word, rest) = split_word(&text[start..]);
        kept.push_str(&text[..start]);
        text = &text[start + word.len()..];
        if word == "define" && rest.starts_with('(') {
            let Some(end) = closing_parenthesis(rest) else {
                kept.push_str(word);
                break;
            };
            defines.push(rest[1..end].to_owned());
            kept.push(' ');
            text = &rest[end + 1..];
        } else {
            kept.push_str(word);
        }
    }
    (kept + text, defines)
}

/// Where the parenthesis that opens `text` is closed.
fn closing_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0
    })
}
