//! A source after preprocessing, and the pragmas that were in force in it.

use super::Result;
use super::cursor::tokenize;
use super::error::Location;
use super::pragma::{END_MARKER, Pragma, START_MARKER, Unexpanded};
use super::text::{FOREIGN_CHARACTER, directive, split_word};

/// GLSL with its includes resolved, its macros expanded and its comments gone.
pub(super) struct Preprocessed {
    /// Its only directives are `#version`, `#extension`, `#line` and pragmas that are not ours.
    /// Spacing is shaderc's, which splits `->` and may join `)` to a word.
    pub text: String,
    /// Ours, in order.
    pub pragmas: Vec<Pragma>,
    /// The offset just after the `#version` line: the first place for glue.
    pub start: usize,
    /// The offset, the index into `files` and the number of each line.
    lines: Vec<(usize, usize, u32)>,
    /// What the user and shaderc call a file.
    files: Vec<(String, String)>,
}

impl Preprocessed {
    /// Takes the markers out of shaderc's output. `file_of` turns a label into the user's name.
    pub fn parse(
        output: &str,
        root_label: &str,
        unexpanded: &[Unexpanded],
        file_of: impl Fn(&str) -> String,
    ) -> Result<Self> {
        let file = |label: &str| (file_of(label), label.to_owned());
        let mut this = Self {
            text: String::with_capacity(output.len()),
            pragmas: Vec::new(),
            start: 0,
            lines: Vec::new(),
            files: vec![file(root_label)],
        };
        let mut number = 1u32;
        for line in output.lines() {
            this.lines
                .push((this.text.len(), this.files.len() - 1, number));
            number = number.saturating_add(1);
            this.push_line(line, unexpanded)?;
            match directive(line) {
                Some(("version", _)) => this.start = this.text.len(),
                Some(("line", rest)) => {
                    let (next_number, rest) = split_word(rest);
                    number = next_number.parse().unwrap_or(number);
                    this.files.extend(rest.split('"').nth(1).map(file));
                }
                _ => {}
            }
        }
        Ok(this)
    }

    fn push_line(&mut self, line: &str, unexpanded: &[Unexpanded]) -> Result<()> {
        let offset = self.text.len();
        if let Some((_, rest)) = line.split_once(FOREIGN_CHARACTER) {
            let code = u32::from_str_radix(split_word(rest).0, 16).unwrap_or_default();
            let character = char::from_u32(code).unwrap_or_default();
            return Err(self.location(offset).error(format!(
                "the character {character:?} (U+{code:04X}) is allowed only in a comment"
            )));
        }
        if let Some((before, marked)) = line.split_once(START_MARKER) {
            let location = self.location(offset);
            let (index, rest) = split_word(marked);
            let parts = index
                .parse()
                .ok()
                .and_then(|index: usize| unexpanded.get(index));
            let (Some(parts), Some(rest), "") =
                (parts, rest.strip_suffix(END_MARKER), before.trim())
            else {
                return Err(location.error("a macro's arguments run into or out of this pragma"));
            };
            self.pragmas.push(Pragma {
                keyword: parts.keyword,
                tokens: tokenize(rest),
                defines: parts.defines.clone(),
                location,
            });
        } else {
            self.text.push_str(line);
        }
        self.text.push('\n');
        Ok(())
    }

    /// The user's file and line for an offset into the text.
    pub fn location(&self, offset: usize) -> Location {
        let lines_before = self.lines.partition_point(|&(start, ..)| start <= offset);
        let (_, file, line) = self.lines[..lines_before]
            .last()
            .copied()
            .unwrap_or((0, 0, 1));
        let (file, label) = self.files[file].clone();
        Location { file, label, line }
    }
}
