//! The top-level items of preprocessed GLSL: enough to know which code each node reaches.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::rewrite::CALLS_WITH_NAME;
use crate::compile::Result;
use crate::compile::preprocessed::Preprocessed;
use crate::compile::text::{is_identifier, is_word_character};

/// A declaration with one of these outside its brackets does not make a private variable.
const NOT_PRIVATE: &[&str] = &[
    "const",
    "shared",
    "uniform",
    "buffer",
    "in",
    "out",
    "precision",
    "layout",
];

/// A word, a number or a single symbol.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }
}

/// All ranges are of tokens.
pub(super) enum ItemKind {
    /// From the return type to the closing brace.
    Function {
        parameters: Range<usize>,
        body: Range<usize>,
    },
    /// A global that each invocation has its own copy of. The item's tokens are its initializer, `=` included.
    Variable {
        ty: Range<usize>,
        dimensions: Range<usize>,
    },
    Shared,
}

pub(super) struct Item<'a> {
    pub name: &'a str,
    pub tokens: Range<usize>,
    pub kind: ItemKind,
}

pub(super) struct Outline<'a> {
    pub source: &'a Preprocessed,
    pub tokens: Vec<Token<'a>>,
    pub items: Vec<Item<'a>>,
    /// For an opening bracket, the index of its closing one. For any other token, its own.
    closers: Vec<usize>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Outline<'a> {
    pub fn new(source: &'a Preprocessed) -> Result<Self> {
        let tokens = tokenize(&source.text);
        let mut outline = Self {
            closers: match_brackets(source, &tokens)?,
            source,
            tokens,
            items: Vec::new(),
            by_name: HashMap::new(),
        };
        outline.find_items();
        for (index, item) in outline.items.iter().enumerate() {
            outline.by_name.entry(item.name).or_default().push(index);
        }
        Ok(outline)
    }

    /// The token's text, or nothing past the end.
    pub fn word(&self, token: usize) -> &'a str {
        self.tokens.get(token).map_or("", |token| token.text)
    }

    /// The tokens with a space between each two. It suits types, which have no longer operators.
    pub fn spell(&self, tokens: Range<usize>) -> String {
        let words: Vec<_> = tokens.map(|token| self.word(token)).collect();
        words.join(" ")
    }

    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The items that a token names. A field after a dot names none, nor does a target or a gauge.
    pub fn referred_to(&self, token: usize) -> &[usize] {
        let before = |distance| {
            token
                .checked_sub(distance)
                .map_or("", |token| self.word(token))
        };
        if before(1) == "." || CALLS_WITH_NAME.contains(&before(2)) {
            return &[];
        }
        self.named(self.word(token))
    }

    /// `roots` and every item that they use, directly or not.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(item) = pending.pop() {
            if reached.insert(item) {
                pending.extend(self.code_of(item).flat_map(|token| self.referred_to(token)));
            }
        }
        reached
    }

    /// The tokens of an item that run: a function's body, or a variable's initializer.
    pub fn code_of(&self, item: usize) -> Range<usize> {
        match &self.items[item].kind {
            ItemKind::Function { body, .. } => body.clone(),
            _ => self.items[item].tokens.clone(),
        }
    }

    /// The tokens of a range that are outside its brackets, and the opening brackets.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&token| {
            Some(self.closers.get(token)? + 1)
        })
        .take_while(move |&token| token < range.end)
    }

    /// The tokens inside the bracket that `open` opens.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.closers[open]
    }

    /// The arguments of the call that a token names, or `None` if it is not called.
    pub fn arguments(&self, function: usize) -> Option<Vec<Range<usize>>> {
        (self.word(function + 1) == "(").then(|| self.list(self.inside(function + 1)))
    }

    /// Whether a name is a parameter or a local variable where it stands, and so hides a global.
    pub fn is_local(&self, token: usize) -> bool {
        let Some(function) = self.items.iter().find(|item| item.tokens.contains(&token)) else {
            return false;
        };
        let mut at = function.tokens.start;
        while at <= token {
            if let Some(end) = self.scope_end(at).filter(|&end| end < token) {
                at = end;
            } else if self.word(at) == self.word(token) && self.is_declared_at(at) {
                return true;
            }
            at += 1;
        }
        false
    }

    /// The last token of the block or `for` loop that starts here.
    fn scope_end(&self, start: usize) -> Option<usize> {
        match self.word(start) {
            "{" => Some(self.closers[start]),
            "for" => {
                let mut rest = self.outermost(start..self.tokens.len());
                let last = rest.find(|&token| matches!(self.word(token), "{" | ";"))?;
                Some(self.closers[last])
            }
            _ => None,
        }
    }

    /// Whether a name follows a type, or a comma in a list of variables.
    fn is_declared_at(&self, name: usize) -> bool {
        let follows_type = |name: usize| {
            let before = self.word(name.wrapping_sub(1));
            is_identifier(self.word(name))
                && is_identifier(before)
                && !matches!(before, "return" | "else" | "do" | "case")
        };
        let is_listed = || {
            let statement =
                (0..name).rfind(|&token| matches!(self.word(token), ";" | "{" | "}" | "for"));
            let start = statement.map_or(0, |token| {
                token + 1 + usize::from(self.word(token) == "for")
            });
            let outermost: Vec<_> = self.outermost(start..name + 1).collect();
            outermost.last() == Some(&name) && outermost.into_iter().any(follows_type)
        };
        follows_type(name) || (self.word(name.wrapping_sub(1)) == "," && is_listed())
    }

    /// Splits a range at the commas outside its brackets. An empty range has no parts.
    pub fn list(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self
            .outermost(range.clone())
            .filter(|&token| self.word(token) == ",");
        let mut start = range.start;
        let ends = commas.chain((!range.is_empty()).then_some(range.end));
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end)
            .collect()
    }

    /// Splits `type name [dimensions] = initializer` at the name and at the `=`, or gives `None` if
    /// there is no name.
    pub fn declarator(&self, range: Range<usize>) -> Option<(usize, usize)> {
        let equals = self
            .outermost(range.clone())
            .find(|&token| self.word(token) == "=");
        let end = equals.unwrap_or(range.end);
        let name = self
            .outermost(range.start..end)
            .filter(|&token| self.word(token) != "[")
            .last()?;
        is_identifier(self.word(name)).then_some((name, end))
    }

    fn find_items(&mut self) {
        let (mut start, mut parameters) = (0, None);
        let outermost: Vec<_> = self.outermost(0..self.tokens.len()).collect();
        let mut is_initializer = false;
        for token in outermost {
            match (self.word(token), parameters) {
                ("=", _) => is_initializer = true,
                ("(", _) => parameters = Some(token),
                ("{", Some(open))
                    if !is_initializer && open > start && self.closers[open] + 1 == token =>
                {
                    let end = self.closers[token] + 1;
                    self.items.push(Item {
                        name: self.word(open - 1),
                        tokens: start..end,
                        kind: ItemKind::Function {
                            parameters: self.inside(open),
                            body: token..end,
                        },
                    });
                    (start, parameters) = (end, None);
                }
                (";", _) => {
                    self.add_variables(start..token);
                    (start, parameters, is_initializer) = (token + 1, None, false);
                }
                _ => {}
            }
        }
    }

    fn add_variables(&mut self, declaration: Range<usize>) {
        let words: Vec<_> = self
            .outermost(declaration.clone())
            .map(|token| self.word(token))
            .collect();
        let is_shared = words.contains(&"shared");
        if !is_shared && words.iter().any(|word| NOT_PRIVATE.contains(word)) {
            return;
        }
        let mut ty = None;
        for part in self.list(declaration.clone()) {
            // A prototype, or a struct with no variable, ends in a bracket.
            let Some((name, equals)) = self.declarator(part.clone()) else {
                return;
            };
            let defines_struct = words.first() == Some(&"struct");
            let first_type = if defines_struct {
                part.start + 1..part.start + 2
            } else {
                part.start..name
            };
            let ty = ty.get_or_insert(first_type).clone();
            let kind = if is_shared {
                ItemKind::Shared
            } else {
                ItemKind::Variable {
                    ty,
                    dimensions: name + 1..equals,
                }
            };
            self.items.push(Item {
                name: self.word(name),
                tokens: equals..part.end,
                kind,
            });
        }
    }
}

/// Leaves out directives, and the insides of strings.
fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        let length = match first {
            '#' => rest.find('\n'),
            '"' => string_length(rest),
            _ if is_word_character(first) => rest.find(|character| !is_word_character(character)),
            _ => Some(first.len_utf8()),
        };
        let length = length.unwrap_or(rest.len());
        if first != '#' && !first.is_whitespace() {
            tokens.push(Token {
                text: &rest[..length],
                offset,
            });
        }
        offset += length;
    }
    tokens
}

fn string_length(text: &str) -> Option<usize> {
    let mut is_escaped = true;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    Some(end? + 1)
}

fn match_brackets(source: &Preprocessed, tokens: &[Token<'_>]) -> Result<Vec<usize>> {
    let unmatched = |index: usize, what: &str| {
        let token = tokens[index];
        source
            .location(token.offset)
            .error(format!("this `{}` {what}", token.text))
    };
    let mut closers: Vec<_> = (0..tokens.len()).collect();
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let opener = match token.text {
            "(" | "[" | "{" => {
                open.push(index);
                continue;
            }
            ")" => "(",
            "]" => "[",
            "}" => "{",
            _ => continue,
        };
        match open.pop() {
            Some(start) if tokens[start].text == opener => closers[start] = index,
            Some(start) if tokens[start].text != "{" => {
                return Err(unmatched(start, "is never closed"));
            }
            _ => return Err(unmatched(index, "closes nothing")),
        }
    }
    open.last().map_or(Ok(closers), |&start| {
        Err(unmatched(start, "is never closed"))
    })
}
