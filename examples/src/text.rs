//! Text files with one record a line and `#` comments.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::Outcome;

/// The most characters of a wrong value that a message repeats.
const LONGEST_QUOTE: usize = 40;
/// These look like comments, but stand where a value was lost.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];

/// The contents of a text file.
pub struct TextFile {
    path: PathBuf,
    text: String,
}

impl TextFile {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// It cannot be read.
    pub fn read(path: &Path) -> Outcome<Self> {
        let bytes = std::fs::read(path)
            .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Self {
            path: path.to_owned(),
            text: text.into_owned(),
        })
    }

    /// The lines that hold something besides a comment.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let lines = self.text.lines().flat_map(|line| line.split('\r')).zip(1..);
        lines.filter_map(|(line, number)| {
            let comment = line
                .match_indices('#')
                .map(|(start, _)| start)
                .find(|&start| {
                    !SPREADSHEET_ERRORS
                        .iter()
                        .any(|error| line[start..].starts_with(error))
                });
            let text = line[..comment.unwrap_or(line.len())].trim();
            (!text.is_empty()).then_some(Line {
                path: &self.path,
                number,
                text,
            })
        })
    }
}

/// One line of a [`TextFile`].
#[derive(Clone, Copy)]
pub struct Line<'a> {
    path: &'a Path,
    number: usize,
    /// The line without its comment.
    pub text: &'a str,
}

impl Line<'_> {
    /// A message that points to this line.
    pub fn fault(&self, fault: impl Display) -> String {
        format!("{}:{}: {fault}", self.path.display(), self.number)
    }

    /// A message that this line has `found` where `expected` should be.
    pub fn unexpected(&self, found: &str, expected: &str) -> String {
        let quote: String = found.chars().take(LONGEST_QUOTE).collect();
        self.fault(format_args!("expected {expected}, found {quote:?}"))
    }

    /// The line as exactly `N` values, which may be quoted, with spaces, commas or semicolons between them.
    ///
    /// # Errors
    ///
    /// It holds something else. The message says that `expected` should be there.
    pub fn values<T: FromStr, const N: usize>(&self, expected: &str) -> Result<[T; N], String> {
        let fields: Vec<_> = match [';', ',']
            .into_iter()
            .find(|&mark| self.text.contains(mark))
        {
            Some(mark) => self.text.trim_end_matches(mark).split(mark).collect(),
            None => self.text.split_whitespace().collect(),
        };
        let values: Option<Vec<T>> = fields
            .into_iter()
            .map(|field| field.trim().trim_matches('"').parse().ok())
            .collect();
        values
            .and_then(|values| values.try_into().ok())
            .ok_or_else(|| self.unexpected(self.text, expected))
    }
}

/// Parses a number that is neither infinite nor NaN.
///
/// # Errors
///
/// The text is something else.
pub fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f32| value.is_finite())
        .ok_or("expected a finite number")
}

/// Parses a finite number above zero.
///
/// # Errors
///
/// The text is something else.
pub fn positive(text: &str) -> Result<f32, &'static str> {
    finite(text)
        .ok()
        .filter(|&value| value > 0.0)
        .ok_or("expected a number above 0")
}
