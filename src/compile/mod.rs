//! GLSL to [`Shader`]s, in a build script or while the program runs.
//!
//! This module needs the `compile` feature, which links shaderc. In `build.rs`, [`build`] compiles a
//! folder for [`include_shader!`](crate::include_shader) to embed. [`source`] and [`file()`] compile
//! at run time, and a [`Compiler`] adds defines and include folders to any of them.
//!
//! ```
//! let shader = fanout::compile::source("double.comp", "
//!     #version 450
//!     buffer Numbers { uint numbers[]; };
//!
//!     #pragma kernel Double size(64)
//!     void Double() { numbers[gl_GlobalInvocationID.x] *= 2; }
//! ")?;
//! assert_eq!(shader.entries()[0].name(), "Double");
//! # Ok::<(), fanout::Error>(())
//! ```

// The build script includes this module by path, so of the crate it uses only `shader` and
// `built_in_includes`.

mod bindings;
mod cursor;
mod error;
mod folder;
mod graph;
mod kernels;
mod pragma;
mod preprocessed;
mod sources;
mod structs;
mod text;
mod unit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use error::{CompileError, Diagnostic};
pub use folder::BuildReport;
#[allow(unused_imports, reason = "the crate's build script uses it")]
pub(crate) use folder::files_under;
pub use sources::{MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_SOURCE_BYTES};

use crate::shader::Shader;
use unit::Unit;

type Result<T> = std::result::Result<T, CompileError>;

/// Compiles every `.comp` file under `folder`, from a build script. See [`Compiler::build`].
pub fn build(folder: impl AsRef<Path>) {
    Compiler::new().build(folder);
}

/// Compiles GLSL text. See [`Compiler::source`].
pub fn source(name: &str, text: &str) -> Result<Shader> {
    Compiler::new().source(name, text)
}

/// Compiles a GLSL file. See [`Compiler::file`].
pub fn file(path: impl AsRef<Path>) -> Result<Shader> {
    Compiler::new().file(path)
}

/// Defines and include folders to compile with. The output is for Vulkan 1.1.
#[derive(Clone, Debug, Default, Hash)]
pub struct Compiler {
    defines: Vec<(String, String)>,
    include_folders: Vec<PathBuf>,
    include_texts: BTreeMap<String, String>,
}

impl Compiler {
    /// A compiler with no defines, and only the built-in `<fanout/...>` includes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Defines a macro before the first line of each shader. It replaces an earlier one of that name.
    #[must_use]
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.defines.retain(|(earlier, _)| earlier != name);
        self.defines.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds a folder to search for includes. `#include "x"` looks beside the including file first.
    #[must_use]
    pub fn include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    /// Offers `text` to `#include "name"` and `#include <name>`, ahead of the include folders.
    #[must_use]
    pub fn include_text(mut self, name: &str, text: &str) -> Self {
        self.include_texts.insert(name.to_owned(), text.to_owned());
        self
    }

    /// Compiles GLSL text. `name` is what errors call it.
    ///
    /// # Errors
    ///
    /// The GLSL or a pragma has a mistake, an include is missing, or the source is past a limit.
    pub fn source(&self, name: &str, text: &str) -> Result<Shader> {
        Unit::from_text(self, name, text)?.compile()
    }

    /// Compiles a GLSL file.
    ///
    /// # Errors
    ///
    /// As for [`source`](Self::source), or the file cannot be read.
    pub fn file(&self, path: impl AsRef<Path>) -> Result<Shader> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or(path.as_os_str());
        Unit::from_file(self, &name.to_string_lossy(), path)?.compile()
    }
}
