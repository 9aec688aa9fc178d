//! Compiles the kernels and the graph with fanout, and the renderer's own shaders with shaderc.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use shaderc::{CompileOptions, Compiler, ResolvedInclude, ShaderKind};

fn main() -> Result<(), Box<dyn Error>> {
    fanout::compile::build("shaders/compute");

    println!("cargo::rerun-if-changed=shaders");
    let (sources, outputs) = (
        Path::new("shaders/draw"),
        PathBuf::from(env::var("OUT_DIR")?),
    );
    let mut options = CompileOptions::new()?;
    options.set_include_callback(|name, _, _, _| {
        let content = fs::read_to_string(sources.join(name)).map_err(|error| error.to_string())?;
        Ok(ResolvedInclude {
            resolved_name: name.into(),
            content,
        })
    });
    for (name, stage) in [
        ("streak.vert", ShaderKind::Vertex),
        ("streak.frag", ShaderKind::Fragment),
    ] {
        let text = fs::read_to_string(sources.join(name))?;
        let spirv =
            Compiler::new()?.compile_into_spirv(&text, stage, name, "main", Some(&options))?;
        fs::write(outputs.join(format!("{name}.spv")), spirv.as_binary_u8())?;
    }
    Ok(())
}
