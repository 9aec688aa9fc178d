//! Brings GLSL, however it was saved, to one plain form.

use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

use super::{Diagnostic, Result};

/// Stands for a character that GLSL does not have, followed by its code in hexadecimal. It is a
/// mistake only if it survives preprocessing, since a dead `#if` may hold anything.
pub(super) const FOREIGN_CHARACTER: &str = "fanout_foreign_character_";

/// Removes comments and any byte order mark, ends lines with `\n`, and puts each directive on one
/// line. Every line keeps its number.
pub(super) fn normalize(file: &str, text: &str) -> Result<String> {
    let mistake = |line, message: &str| Diagnostic {
        file: file.to_owned(),
        line,
        message: message.to_owned(),
    };
    if text.contains('\0') {
        let message = "this holds zero bytes, so it is UTF-16 or not text. Save it as UTF-8";
        return Err(mistake(None, message).into());
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut scanner = Scanner {
        rest: text.chars().peekable(),
        is_utf8: !text.contains(char::REPLACEMENT_CHARACTER),
        line_number: 1,
        line: String::new(),
        line_start: None,
        held_newlines: 0,
        output: String::with_capacity(text.len()),
    };
    match scanner.scan() {
        Ok(()) => Ok(scanner.output),
        Err((line, message)) => Err(mistake(Some(line), message).into()),
    }
}

type Scanned = std::result::Result<(), (u32, &'static str)>;

struct Scanner<'a> {
    rest: Peekable<Chars<'a>>,
    is_utf8: bool,
    line_number: u32,
    line: String,
    /// The first character of `line` that is not white space.
    line_start: Option<char>,
    /// Line ends that were passed inside `line`, and are written after it.
    held_newlines: usize,
    output: String,
}

impl Scanner<'_> {
    fn scan(&mut self) -> Scanned {
        while let Some(character) = self.rest.next() {
            match character {
                '\n' => self.end_line(),
                '\\' if self.eat('\n') => self.hold_newline(),
                '/' if self.eat('/') => self.skip_line_comment()?,
                '/' if self.eat('*') => self.skip_block_comment()?,
                '"' => self.copy_quoted('"', '"'),
                '<' if self.is_include_path_next() => self.copy_quoted('<', '>'),
                // This takes in the spaces that web pages and Japanese input methods leave.
                _ if character.is_whitespace() => self.line.push(' '),
                '!'..='~' => self.push(character),
                _ => {
                    self.line_start.get_or_insert(character);
                    let code = u32::from(character);
                    let _ = write!(self.line, " {FOREIGN_CHARACTER}{code:x} ");
                }
            }
        }
        self.end_line();
        Ok(())
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.next_if_eq(&expected).is_some()
    }

    fn push(&mut self, character: char) {
        self.line_start.get_or_insert(character);
        self.line.push(character);
    }

    fn is_include_path_next(&self) -> bool {
        self.line.trim_end().ends_with("include") && directive(&self.line) == Some(("include", ""))
    }

    fn hold_newline(&mut self) {
        self.line_number += 1;
        self.held_newlines += 1;
    }

    fn end_line(&mut self) {
        self.hold_newline();
        self.output.push_str(&self.line);
        self.output.push_str(&"\n".repeat(self.held_newlines));
        self.line.clear();
        (self.line_start, self.held_newlines) = (None, 0);
    }

    fn copy_quoted(&mut self, open: char, close: char) {
        self.push(open);
        let mut is_escaped = false;
        while let Some(character) = self.rest.next_if(|&next| next != '\n') {
            self.push(character);
            if character == close && !is_escaped {
                break;
            }
            is_escaped = character == '\\' && !is_escaped;
        }
    }

    fn skip_line_comment(&mut self) -> Scanned {
        let mut previous = ' ';
        while let Some(character) = self.rest.next_if(|&next| next != '\n') {
            if character == '\\' && self.eat('\n') {
                // In Shift JIS, Big5 and GBK, a character's second byte can be that of a backslash.
                if !self.is_utf8 && !previous.is_ascii() {
                    let message = "this file is not UTF-8, so it is unclear whether the comment \
                                   ends in a backslash and takes in the next line. Save it as UTF-8";
                    return Err((self.line_number, message));
                }
                self.hold_newline();
            }
            previous = character;
        }
        Ok(())
    }

    fn skip_block_comment(&mut self) -> Scanned {
        let first_line = self.line_number;
        self.line.push(' ');
        while let Some(character) = self.rest.next() {
            match character {
                '*' if self.eat('/') => return Ok(()),
                '\n' if self.line_start == Some('#') => self.hold_newline(),
                '\n' => self.end_line(),
                _ => {}
            }
        }
        Err((first_line, "this comment has no `*/` to end it"))
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_word_character)
}

/// The word at the start of `text`, which may be empty, and the rest without surrounding space.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let end = text.find(|character| !is_word_character(character));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim())
}

/// The name of the directive on a normalized line, and what follows it.
pub(super) fn directive(line: &str) -> Option<(&str, &str)> {
    line.trim_start().strip_prefix('#').map(split_word)
}

/// Rewrites normalized text a line at a time.
pub(super) fn map_lines(text: &str, mut rewrite: impl FnMut(&str, &mut String)) -> String {
    let mut output = String::with_capacity(text.len());
    for line in text.lines() {
        rewrite(line, &mut output);
        output.push('\n');
    }
    output
}
