//! One shader on its way through shaderc.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use shaderc::{CompilationArtifact, CompileOptions, IncludeType, ResolvedInclude, ShaderKind};

use super::preprocessed::Preprocessed;
use super::sources::{Inputs, Sources, label};
use super::text::{directive, is_identifier, map_lines};
use super::{
    CompileError, Compiler, Diagnostic, MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_SOURCE_BYTES, Result,
    bindings, graph, kernels, pragma,
};
use crate::parallel::{self, lock};
use crate::shader::reflect::Module;
use crate::shader::{Entry, Shader};

/// Kept for the life of the process, because shaderc's tables of built-in functions are slow to make.
static SHADERC: LazyLock<shaderc::Result<shaderc::Compiler>> =
    LazyLock::new(shaderc::Compiler::new);

const DEFAULT_VERSION: &str = "#version 450";

/// A source file, with what it includes.
pub(super) struct Unit<'a> {
    /// The shader's name.
    pub name: String,
    compiler: &'a Compiler,
    sources: Mutex<Sources>,
    /// The files whose declarations are in the preprocessed text.
    preprocessed_files: Mutex<HashSet<usize>>,
    warnings: Mutex<Vec<Diagnostic>>,
}

/// The includes that one run of shaderc has followed.
#[derive(Default)]
struct Includes {
    /// The files that are open, outermost first.
    open: Vec<usize>,
    count: usize,
    bytes: usize,
    failure: Option<CompileError>,
}

impl<'a> Unit<'a> {
    pub fn from_text(compiler: &'a Compiler, name: &str, text: &str) -> Result<Self> {
        Self::new(compiler, name, Sources::from_text(name, text)?)
    }

    pub fn from_file(compiler: &'a Compiler, name: &str, path: &Path) -> Result<Self> {
        Self::new(compiler, name, Sources::from_file(path)?)
    }

    fn new(compiler: &'a Compiler, name: &str, sources: Sources) -> Result<Self> {
        let is_one_line = |text: &str| {
            text.bytes()
                .all(|byte| matches!(byte, b' '..=b'~' | b'\t') && byte != b'\\')
        };
        let mut defines = compiler.defines.iter();
        if let Some((name, value)) =
            defines.find(|(name, value)| !is_identifier(name) || !is_one_line(value))
        {
            let (name, value) = (name.clone(), value.clone());
            return Err(CompileError::InvalidDefine { name, value });
        }
        Ok(Self {
            name: name.to_owned(),
            compiler,
            sources: Mutex::new(sources),
            preprocessed_files: Mutex::default(),
            warnings: Mutex::default(),
        })
    }

    pub fn compile(&self) -> Result<Shader> {
        let source = self.preprocess()?;
        if source
            .pragmas
            .iter()
            .all(|pragma| pragma.keyword == pragma::KERNEL)
        {
            kernels::compile(self, &source)
        } else {
            graph::compile(self, &source)
        }
    }

    pub fn into_inputs_and_warnings(self) -> (Inputs, Vec<Diagnostic>) {
        let mut warnings = std::mem::take(&mut *lock(&self.warnings));
        // Kernels finish in any order, and each repeats the warnings about the code that they share.
        warnings.sort_by_cached_key(|warning| {
            (warning.file.clone(), warning.line, warning.message.clone())
        });
        warnings.dedup();
        (std::mem::take(&mut lock(&self.sources).inputs), warnings)
    }

    /// An error about the source as a whole.
    pub fn error(&self, message: impl Into<String>) -> CompileError {
        CompileError::from(Diagnostic {
            file: lock(&self.sources).name_of(&label(0)),
            line: None,
            message: message.into(),
        })
    }

    fn preprocess(&self) -> Result<Preprocessed> {
        let unexpanded = RefCell::new(Vec::new());
        let mark = |text: &str| pragma::mark(text, &mut unexpanded.borrow_mut());
        let text = mark(&self.own_text(""));
        let output = self.run(
            &|index, text| {
                lock(&self.preprocessed_files).insert(index);
                mark(text)
            },
            |shaderc, options| shaderc.preprocess(&text, &label(0), "main", Some(options)),
        )?;
        let file_of = |label: &str| lock(&self.sources).name_of(label);
        Preprocessed::parse(&output.as_text(), &label(0), &unexpanded.borrow(), file_of)
    }

    /// Compiles the source as it was written, between two pieces of glue.
    pub fn compile_between(&self, entry: &str, before: &str, after: &str) -> Result<Entry> {
        let text = pragma::remove(&self.own_text(before)) + after;
        self.compile_entry(entry, &text, &|_, text| pragma::remove(text))
    }

    /// Compiles preprocessed text with glue spliced into it.
    ///
    /// The glue may include built-in files. One whose declarations are already in the user's text
    /// gives only its macros, which preprocessing took away.
    pub fn compile_spliced(&self, entry: &str, text: &str) -> Result<Entry> {
        self.compile_entry(entry, text, &|index, text| {
            let is_declared = lock(&self.preprocessed_files).contains(&index);
            map_lines(text, |line, output| {
                if !is_declared || directive(line).is_some() {
                    output.push_str(line);
                }
            })
        })
    }

    fn compile_entry(
        &self,
        entry: &str,
        text: &str,
        rewrite: &dyn Fn(usize, &str) -> String,
    ) -> Result<Entry> {
        let output = self.run(rewrite, |shaderc, options| {
            shaderc.compile_into_spirv(text, ShaderKind::Compute, &label(0), "main", Some(options))
        })?;
        let warnings = self.diagnostics(&output.get_warning_messages(), "warning");
        lock(&self.warnings).extend(warnings);
        let (spirv, usage) = bindings::finish(&self.name, output.as_binary())?;
        let module = Module::parse(&self.name, &spirv)?;
        let entry_point = &module.entry_points()[0];
        Ok(Entry {
            name: entry.to_owned(),
            entry_point: entry_point.name.clone(),
            interface: module.interface_with(entry_point, &usage)?,
            spirv: spirv.as_slice().into(),
        })
    }

    /// The shader's own file, with the compiler's defines and `glue` after its `#version`.
    fn own_text(&self, glue: &str) -> String {
        let sources = lock(&self.sources);
        let text = &sources.files[0].text;
        let first_line = text.trim_start().lines().next().unwrap_or_default();
        let (version, body) = match directive(first_line) {
            Some(("version", _)) => (first_line, text.replacen(first_line, "", 1)),
            _ => (DEFAULT_VERSION, text.clone()),
        };
        let mut head = format!("{version}\n");
        for (name, value) in &self.compiler.defines {
            let _ = writeln!(head, "#define {name} {value}");
        }
        format!("{head}{glue}\n#line 1 \"{}\"\n{body}", label(0))
    }

    /// Calls shaderc. `rewrite` is given the index and text of each file that is included.
    fn run(
        &self,
        rewrite: &dyn Fn(usize, &str) -> String,
        call: impl FnOnce(
            &shaderc::Compiler,
            &CompileOptions<'_>,
        ) -> shaderc::Result<CompilationArtifact>,
    ) -> Result<CompilationArtifact> {
        let failed = |error: &shaderc::Error| CompileError::Shaderc(error.to_string());
        let includes = RefCell::new(Includes::default());
        let mut options = CompileOptions::new().map_err(|error| failed(&error))?;
        options.set_target_env(
            shaderc::TargetEnv::Vulkan,
            shaderc::EnvVersion::Vulkan1_1 as u32,
        );
        bindings::number_automatically(&mut options);
        options.set_include_callback(|name, kind, requester, depth| {
            let mut includes = includes.borrow_mut();
            if includes.failure.is_none() {
                let beside = (kind == IncludeType::Relative).then_some(requester);
                match self.include(&mut includes, name, beside, depth) {
                    Ok(Some(index)) => {
                        let text = lock(&self.sources).files[index].text.clone();
                        return Ok(ResolvedInclude {
                            resolved_name: label(index),
                            content: rewrite(index, &text),
                        });
                    }
                    Ok(None) => {}
                    Err(error) => includes.failure = Some(error),
                }
            }
            Err("cannot find the file".to_owned())
        });
        let result = call(SHADERC.as_ref().map_err(failed)?, &options);
        if let Some(failure) = includes.take().failure {
            return Err(failure);
        }
        result.map_err(|error| match &error {
            shaderc::Error::CompilationError(_, messages) => {
                let diagnostics = self.diagnostics(messages, "error");
                if diagnostics.is_empty() {
                    self.error(messages.trim())
                } else {
                    CompileError::Source(diagnostics)
                }
            }
            _ => failed(&error),
        })
    }

    /// Finds an include, and holds the shader to the limits.
    fn include(
        &self,
        includes: &mut Includes,
        name: &str,
        beside: Option<&str>,
        depth: usize,
    ) -> Result<Option<usize>> {
        let mut sources = lock(&self.sources);
        let Some(index) = sources.find(name, beside, self.compiler)? else {
            return Ok(None);
        };
        includes.open.truncate(depth.saturating_sub(1));
        includes.open.push(index);
        includes.count += 1;
        includes.bytes += sources.files[index].text.len();

        let bytes = includes.bytes + sources.files[0].text.len();
        let limits = [
            (depth, MAX_INCLUDE_DEPTH, "levels of nested includes"),
            (includes.count, MAX_INCLUDES, "includes"),
            (bytes, MAX_SOURCE_BYTES, "bytes with its includes"),
        ];
        let Some((_, limit, what)) = limits.into_iter().find(|(value, limit, _)| value > limit)
        else {
            return Ok(Some(index));
        };
        // Guarded files may include each other, so a repeat is a loop only once a limit is passed.
        let name = |&index: &usize| sources.files[index].name.clone();
        Err(match first_cycle(&includes.open) {
            Some(cycle) => CompileError::IncludeLoop {
                files: cycle.iter().map(name).collect(),
            },
            None => CompileError::TooLarge {
                file: name(&0),
                what,
                limit,
            },
        })
    }

    /// Reads shaderc's `file:line: severity: message` lines. Only the first about a line is kept, as
    /// the others follow from it.
    fn diagnostics(&self, messages: &str, severity: &str) -> Vec<Diagnostic> {
        let sources = lock(&self.sources);
        let separator = format!(": {severity}: ");
        let mut diagnostics: Vec<_> = messages
            .lines()
            .filter_map(|line| {
                let (place, message) = line.split_once(&separator)?;
                let numbered = place.rsplit_once(':');
                let numbered = numbered.and_then(|(label, line)| Some((label, line.parse().ok()?)));
                let message = message.strip_prefix("'' :").unwrap_or(message);
                Some(Diagnostic {
                    file: sources.name_of(numbered.map_or(place, |(label, _)| label)),
                    line: numbered.map(|(_, line)| line),
                    message: message.split_whitespace().collect::<Vec<_>>().join(" "),
                })
            })
            .collect();
        diagnostics.dedup_by(|later, first| (&later.file, later.line) == (&first.file, first.line));
        diagnostics
    }
}

/// Compiles a shader's kernels side by side, with no more threads than Cargo gives a build script.
pub(super) fn compile_each<K: Sync>(
    kernels: &[K],
    compile: impl Fn(&K) -> Result<Entry> + Sync,
) -> Result<Vec<Entry>> {
    let jobs = std::env::var("NUM_JOBS")
        .ok()
        .and_then(|jobs| jobs.parse().ok());
    let threads = parallel::cores().min(jobs.unwrap_or(usize::MAX));
    parallel::try_map(threads, kernels.iter(), compile)
}

/// From the first item that comes again, to where it does.
fn first_cycle(items: &[usize]) -> Option<&[usize]> {
    items.iter().enumerate().find_map(|(end, item)| {
        let start = items[..end].iter().position(|earlier| earlier == item)?;
        Some(&items[start..=end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glue_can_include_again_what_the_user_included() {
        let shared = "#pragma once\n#define FIRST words[0]\nbuffer Words { uint words[]; };";
        let compiler = Compiler::new().include_text("shared.glsl", shared);
        let unit = Unit::from_text(&compiler, "graph", "#include <shared.glsl>").unwrap();
        let text =
            unit.preprocess().unwrap().text + "#include <shared.glsl>\nvoid main() { FIRST += 1; }";
        let entry = unit.compile_spliced("main", &text).unwrap();
        assert_eq!(entry.interface.bindings[0].name(), "words");
    }
}
