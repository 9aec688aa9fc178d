//! Finds, reads and names the files that make up one shader.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::text::{directive, map_lines, normalize};
use super::{CompileError, Compiler, Result};

/// The most text that one shader may have, counting each file as often as it is included: 16 MiB.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// How deep includes may nest.
pub const MAX_INCLUDE_DEPTH: usize = 64;

/// How many `#include` lines one shader may follow.
pub const MAX_INCLUDES: usize = 10_000;

/// shaderc knows files by this and an index, since it garbles paths with colons or backslashes.
const LABEL_PREFIX: &str = "fanout-source-";

/// Where text is looked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Origin {
    /// Built in, or given to the compiler as text.
    Memory(String),
    File(PathBuf),
}

/// Every place that was looked at, with the fingerprint of what was there, if anything.
pub(super) type Inputs = BTreeMap<Origin, Option<u64>>;

impl Origin {
    /// `None` if there is no such file.
    fn read(&self, compiler: &Compiler) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Memory(name) => Ok(crate::built_in_includes()
                .iter()
                .find(|(known, _)| known == name)
                .map(|&(_, text)| text)
                .or_else(|| compiler.include_texts.get(name).map(String::as_str))
                .map(|text| text.as_bytes().to_vec())),
            Self::File(path) if path.is_file() => read_file(path).map(Some),
            Self::File(_) => Ok(None),
        }
    }

    pub fn fingerprint(&self, compiler: &Compiler) -> Result<Option<u64>> {
        Ok(self.read(compiler)?.map(|bytes| fingerprint(&bytes)))
    }

    fn beside(&self, name: &str) -> Option<Self> {
        match self {
            Self::Memory(own) => Some(Self::Memory(format!("{}/{name}", own.rsplit_once('/')?.0))),
            Self::File(path) => Some(Self::File(path.parent()?.join(name))),
        }
    }

    /// The same for every path to one file.
    fn identity(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            in_memory => in_memory.clone(),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Memory(name) => name.clone(),
            Self::File(path) => path.display().to_string(),
        }
    }
}

pub(super) fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Reads one byte more than the limit at most.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(MAX_SOURCE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .map_err(|cause| CompileError::Read {
            path: path.to_owned(),
            cause,
        })?;
    Ok(bytes)
}

pub(super) struct SourceFile {
    /// What the user calls it.
    pub name: String,
    /// `None` for text that was passed in.
    pub origin: Option<Origin>,
    /// Normalized.
    pub text: String,
}

/// The files read so far. Each is read once, so all of a shader's kernels see the same text.
#[derive(Default)]
pub(super) struct Sources {
    /// The first is the shader's own.
    pub files: Vec<SourceFile>,
    pub inputs: Inputs,
    by_identity: HashMap<Origin, usize>,
}

impl Sources {
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        let mut sources = Self::default();
        sources.add(name.to_owned(), None, text.as_bytes())?;
        Ok(sources)
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        let mut sources = Self::default();
        let (origin, bytes) = (Origin::File(path.to_owned()), read_file(path)?);
        sources
            .inputs
            .insert(origin.clone(), Some(fingerprint(&bytes)));
        sources.add(origin.name(), Some(origin), &bytes)?;
        Ok(sources)
    }

    fn add(&mut self, name: String, origin: Option<Origin>, bytes: &[u8]) -> Result<usize> {
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(CompileError::TooLarge {
                file: name,
                what: "bytes",
                limit: MAX_SOURCE_BYTES,
            });
        }
        let index = self.files.len();
        // Comments are dropped, so their encoding does not matter.
        let text = normalize(&name, &String::from_utf8_lossy(bytes))?;
        let text = if index == 0 {
            text
        } else {
            guard_once(text, index)
        };
        if let Some(origin) = &origin {
            self.by_identity.insert(origin.identity(), index);
        }
        self.files.push(SourceFile { name, origin, text });
        Ok(index)
    }

    /// The index of an included file. `beside` is the label of the including file, for `"x"` but not
    /// for `<x>`.
    pub fn find(
        &mut self,
        name: &str,
        beside: Option<&str>,
        compiler: &Compiler,
    ) -> Result<Option<usize>> {
        let name = name.replace('\\', "/");
        let neighbour = beside.and_then(|label| self.file(label)?.origin.as_ref()?.beside(&name));
        let in_folders = compiler
            .include_folders
            .iter()
            .map(|folder| Origin::File(folder.join(&name)));
        let in_memory = Origin::Memory(name.clone());
        for origin in neighbour.into_iter().chain([in_memory]).chain(in_folders) {
            if let Some(&index) = self.by_identity.get(&origin.identity()) {
                if let Entry::Vacant(other_path) = self.inputs.entry(origin) {
                    let fingerprint = other_path.key().fingerprint(compiler)?;
                    other_path.insert(fingerprint);
                }
                return Ok(Some(index));
            }
            let bytes = origin.read(compiler)?;
            self.inputs
                .insert(origin.clone(), bytes.as_ref().map(fingerprint));
            if let Some(bytes) = bytes {
                return self.add(origin.name(), Some(origin), &bytes).map(Some);
            }
        }
        Ok(None)
    }

    fn file(&self, label: &str) -> Option<&SourceFile> {
        let index: usize = label.strip_prefix(LABEL_PREFIX)?.parse().ok()?;
        self.files.get(index)
    }

    /// What the user calls the file that shaderc calls `label`.
    pub fn name_of(&self, label: &str) -> String {
        self.file(label).map_or(label, |file| &file.name).to_owned()
    }
}

/// What shaderc calls the file of this index.
pub(super) fn label(index: usize) -> String {
    format!("{LABEL_PREFIX}{index}")
}

/// Turns `#pragma once`, which shaderc ignores, into an include guard.
fn guard_once(text: String, index: usize) -> String {
    let is_once = |line: &str| directive(line) == Some(("pragma", "once"));
    if !text.lines().any(is_once) {
        return text;
    }
    let body = map_lines(&text, |line, output| {
        if is_once(line) {
            output.push_str(&format!("#define FANOUT_ONCE_{index}"));
        } else {
            output.push_str(line);
        }
    });
    format!("#ifndef FANOUT_ONCE_{index}\n#line 1\n{body}#endif\n")
}
