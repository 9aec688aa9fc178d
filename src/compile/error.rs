//! Why GLSL could not be compiled.

use std::path::PathBuf;
use std::{fmt, io};

use crate::shader::ShaderError;

/// Why GLSL could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields mean")]
pub enum CompileError {
    /// Mistakes in the GLSL or its pragmas. There is at least one.
    #[error("{}", lines(.0))]
    Source(Vec<Diagnostic>),

    /// A file or folder could not be read.
    #[error("cannot read `{}`: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },

    /// The build step could not write its output.
    #[error("cannot write `{}`: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },

    /// Files include each other without end. The last of `files` is the first again.
    #[error("includes go round in a loop: {}. Add `#pragma once` or an include guard", files.join(" -> "))]
    IncludeLoop { files: Vec<String> },

    /// The source is past one of this module's limits.
    #[error("`{file}` has more than {limit} {what}")]
    TooLarge {
        file: String,
        what: &'static str,
        limit: usize,
    },

    /// A [`define`](super::Compiler::define) that GLSL cannot express.
    #[error("cannot define {name:?} as {value:?}: a macro is a name and one line of ASCII text")]
    InvalidDefine { name: String, value: String },

    /// The GLSL compiled, but its interface could not be read.
    #[error(transparent)]
    Shader(#[from] ShaderError),

    /// shaderc itself failed.
    #[error("shaderc failed: {0}")]
    Shaderc(String),
}

impl CompileError {
    /// The mistakes in the source, with their places. Other kinds of error have none.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Source(diagnostics) => diagnostics,
            _ => &[],
        }
    }
}

fn lines(diagnostics: &[Diagnostic]) -> String {
    let lines: Vec<_> = diagnostics.iter().map(Diagnostic::to_string).collect();
    lines.join("\n")
}

/// A message about a place in the source. It displays as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file's path, or the name given to the text.
    pub file: String,
    /// The line, counted from 1, unless the message is about the whole file.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}:{line}: {}", self.file, self.message),
            None => write!(formatter, "{}: {}", self.file, self.message),
        }
    }
}

impl From<Diagnostic> for CompileError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Source(vec![diagnostic])
    }
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Location {
    /// What the user calls the file.
    pub file: String,
    /// What shaderc calls it.
    pub label: String,
    pub line: u32,
}

impl Location {
    pub fn error(&self, message: impl Into<String>) -> CompileError {
        CompileError::from(Diagnostic {
            file: self.file.clone(),
            line: Some(self.line),
            message: message.into(),
        })
    }

    /// Text after which the compiler believes that it is here. It starts and ends a line.
    pub fn directive(&self) -> String {
        format!("\n#line {} \"{}\"\n", self.line, self.label)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}
