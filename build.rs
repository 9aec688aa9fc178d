//! Compiles the library's own GLSL, with the same code that users' build scripts call.

#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
#[path = "src/compile/mod.rs"]
mod compile;

#[path = "src/parallel.rs"]
mod parallel;

#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
#[path = "src/shader/mod.rs"]
mod shader;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

/// The folders of `glsl/` whose files any shader can include, as `<folder/file>`.
const BUILT_IN_FOLDERS: [&str; 2] = ["fanout", "graph"];

static BUILT_IN_INCLUDES: OnceLock<Vec<(&str, &str)>> = OnceLock::new();

/// The name and text of each built-in include. The library's twin of this function is generated.
fn built_in_includes() -> &'static [(&'static str, &'static str)] {
    BUILT_IN_INCLUDES.get().map_or(&[], Vec::as_slice)
}

fn main() -> Result<(), Box<dyn Error>> {
    let glsl = Path::new("glsl");
    let mut includes = Vec::new();
    let mut table = String::new();
    for name in compile::files_under(glsl, "glsl")? {
        let folder = name.split('/').next().unwrap_or_default();
        if BUILT_IN_FOLDERS.contains(&folder) {
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/glsl/\", {name:?})");
            writeln!(table, "({name:?}, include_str!({path})),")?;
            let text = fs::read_to_string(glsl.join(&name))?;
            includes.push((&*name.leak(), &*text.leak()));
        }
    }
    BUILT_IN_INCLUDES.get_or_init(|| includes);

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    fs::write(out_dir.join("built_in.rs"), format!("&[\n{table}]\n"))?;
    compile::build(glsl);
    Ok(())
}
