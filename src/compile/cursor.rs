//! Reads the words, symbols and constant expressions of a pragma.

use super::error::Location;
use super::text::{is_identifier, is_word_character};
use super::{CompileError, Result};

/// How deep parentheses and signs may nest in an expression.
const MAX_NESTING: usize = 64;

type Operation = fn(i64, i64) -> Option<i64>;

/// The binary operators, loosest first. Each gives `None` where it has no value.
const PRECEDENCE: [&[(&str, Operation)]; 6] = [
    &[("|", |left, right| Some(left | right))],
    &[("^", |left, right| Some(left ^ right))],
    &[("&", |left, right| Some(left & right))],
    &[
        ("<<", |left, right| {
            left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?)
        }),
        (">>", |left, right| left.checked_shr(right.try_into().ok()?)),
    ],
    &[("+", i64::checked_add), ("-", i64::checked_sub)],
    &[
        ("*", i64::checked_mul),
        ("/", i64::checked_div),
        ("%", i64::checked_rem),
    ],
];

/// Splits text into words, numbers and single symbols.
pub(super) fn tokenize(mut text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else {
            return tokens;
        };
        let word_end = text.find(|character| !is_word_character(character));
        let (token, rest) = text.split_at(word_end.unwrap_or(text.len()).max(first.len_utf8()));
        tokens.push(token.to_owned());
        text = rest;
    }
}

/// A place in a pragma's tokens. Its errors point at the pragma's line.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    tokens: &'a [String],
    location: &'a Location,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [String], location: &'a Location) -> Self {
        Self { tokens, location }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.tokens.first().map(String::as_str)
    }

    pub fn is_at_end(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn error(&self, message: impl Into<String>) -> CompileError {
        self.location.error(message)
    }

    /// An error that says what should have come next, and what did.
    pub fn expected(&self, what: &str) -> CompileError {
        match self.peek() {
            Some(found) => self.error(format!("expected {what}, found `{found}`")),
            None => self.error(format!("expected {what}, but the pragma ends")),
        }
    }

    /// Steps over `text` if it comes next: a word, a symbol, or symbols such as `->`.
    pub fn eat(&mut self, text: &str) -> bool {
        let rest = self.tokens.strip_prefix(tokenize(text).as_slice());
        self.tokens = rest.unwrap_or(self.tokens);
        rest.is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    /// Reads an identifier. `what` describes it, as in "the kernel's name".
    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        match self.tokens.split_first() {
            Some((word, rest)) if is_identifier(word) => {
                self.tokens = rest;
                Ok(word)
            }
            _ => Err(self.expected(what)),
        }
    }

    /// Reads a constant expression whose value fits a `u32`.
    pub fn integer(&mut self) -> Result<u32> {
        let value = self.binary(0, 0)?;
        u32::try_from(value)
            .map_err(|_| self.error(format!("{value} is not between 0 and {}", u32::MAX)))
    }

    /// Reads `(`, whatever `inside` reads, and `)`.
    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Reads `(x)`, `(x, y)` or `(x, y, z)`. What is left out is 1, and none may be 0.
    pub fn extent(&mut self) -> Result<[u32; 3]> {
        self.parenthesized(|cursor| {
            let mut extent = [cursor.integer()?, 1, 1];
            for length in &mut extent[1..] {
                if cursor.eat(",") {
                    *length = cursor.integer()?;
                }
            }
            if extent.contains(&0) {
                return Err(cursor.error("a size must be at least 1 in each dimension"));
            }
            Ok(extent)
        })
    }

    fn binary(&mut self, level: usize, nesting: usize) -> Result<i64> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return self.operand(nesting);
        };
        let mut left = self.binary(level + 1, nesting)?;
        while let Some((symbol, operation)) = operators.iter().find(|(symbol, _)| self.eat(symbol))
        {
            let right = self.binary(level + 1, nesting)?;
            left = operation(left, right)
                .ok_or_else(|| self.error(format!("cannot compute {left} {symbol} {right}")))?;
        }
        Ok(left)
    }

    fn operand(&mut self, nesting: usize) -> Result<i64> {
        if nesting > MAX_NESTING {
            return Err(self.error(format!("an expression nests more than {MAX_NESTING} deep")));
        }
        if self.eat("-") {
            return Ok(self.operand(nesting + 1)?.saturating_neg());
        }
        if self.eat("uint") || self.eat("int") || self.peek() == Some("(") {
            return self.parenthesized(|cursor| cursor.binary(0, nesting + 1));
        }
        match self.peek() {
            Some(name) if is_identifier(name) => Err(self.error(format!(
                "`{name}` is not a number. A pragma sees the macros defined above it, but no `const`"
            ))),
            token => {
                let value = token.and_then(literal).ok_or_else(|| self.expected("a whole number"))?;
                self.tokens = &self.tokens[1..];
                Ok(value.into())
            }
        }
    }
}

/// The value of an integer as GLSL writes it: decimal, octal or hexadecimal.
fn literal(token: &str) -> Option<u32> {
    let token = token.to_ascii_lowercase();
    let digits = token.strip_suffix('u').unwrap_or(&token);
    match digits.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None if digits.starts_with('0') => u32::from_str_radix(digits, 8).ok(),
        None => digits.parse().ok(),
    }
}
