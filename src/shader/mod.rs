//! A compiled shader as plain data: SPIR-V, the interface reflected from it, and its graph
//! declaration.
//!
//! A [`Shader`] comes from [`include_shader!`](crate::include_shader), from the `compile` module, or
//! from another compiler's output through [`Shader::from_spirv`].

// The build script includes this module by path, so it uses nothing else from the crate.

pub(crate) mod constants;
mod count;
pub(crate) mod counters;
mod error;
pub(crate) mod graph;
mod interface;
pub(crate) mod reflect;
mod types;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use count::Count;
pub use error::ShaderError;
pub use graph::GraphDeclaration;
pub use interface::{
    Access, Binding, BindingKind, Block, DescriptorCount, ImageDimension, ImageType, Interface,
    SpecializationConstant,
};
pub use spirv::{Capability, ImageFormat};
pub use types::{Member, Scalar, ScalarKind, Struct, Type};

use reflect::Module;

/// The largest SPIR-V module that is loaded: 64 MiB.
pub const MAX_SPIRV_BYTES: usize = 64 << 20;

/// The most kernels that one shader may hold.
pub const MAX_KERNELS: usize = 1024;

/// Names in GLSL that start with this are the library's own.
pub(crate) const LIBRARY_PREFIX: &str = "fanout_";

/// Embeds a shader that the build script compiled, by its path inside the compiled folder.
///
/// It gives a `Result<Shader, ShaderError>`. The build script calls `fanout::compile::build`.
///
/// ```ignore
/// let shader = fanout::include_shader!("paint.comp")?;
/// ```
#[macro_export]
macro_rules! include_shader {
    ($path:literal) => {{
        let name = $path;
        let bytes = ::core::include_bytes!(::core::concat!(
            ::core::env!("OUT_DIR", "call `fanout::compile::build` in build.rs first"),
            "/fanout/",
            $path,
            ".shader"
        ));
        // SAFETY: the build step wrote this file from the compiler's own output.
        unsafe { $crate::shader::Shader::from_embedded(name, bytes) }
    }};
}

/// Declares `#[repr(C)]` `Pod` structs for the records, buffer elements and blocks that a shader uses,
/// with their GLSL names and layouts. The path is as for [`include_shader!`](crate::include_shader).
///
/// ```ignore
/// fanout::include_structs!("bodies.comp");
///
/// let body = Body { mass: 1.0, ..Body::default() };
/// ```
#[macro_export]
macro_rules! include_structs {
    ($path:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR", "call `fanout::compile::build` in build.rs first"),
            "/fanout/",
            $path,
            ".rs"
        ));
    };
}

/// One compiled source file: its kernels or its graph. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shader {
    name: String,
    entries: Arc<[Entry]>,
    graph: Option<Arc<GraphDeclaration>>,
}

impl Shader {
    pub(crate) fn new(name: &str, entries: Vec<Entry>, graph: Option<GraphDeclaration>) -> Self {
        Self {
            name: name.to_owned(),
            entries: entries.into(),
            graph: graph.map(Arc::new),
        }
    }

    /// Loads a SPIR-V module from glslc, DXC, Slang or any other compiler. Each compute entry point
    /// becomes a kernel of the same name. `name` is what errors call the shader.
    ///
    /// # Errors
    ///
    /// The bytes are not SPIR-V, are cut short, have no compute entry point, or have had the names
    /// of their resources stripped.
    ///
    /// # Safety
    ///
    /// If the result is used to make a pipeline, the module must be valid for Vulkan, as `spirv-val`
    /// judges it. Only its outline is checked here, and a driver may do anything with invalid code.
    pub unsafe fn from_spirv(name: &str, bytes: &[u8]) -> Result<Self, ShaderError> {
        let spirv: Arc<[u32]> = reflect::words(name, bytes)?.into();
        let module = Module::parse(name, &spirv)?;
        let entries = module
            .entry_points()
            .iter()
            .map(|entry_point| {
                Ok(Entry {
                    name: entry_point.name.clone(),
                    entry_point: entry_point.name.clone(),
                    spirv: spirv.clone(),
                    interface: module.interface(entry_point)?,
                })
            })
            .collect::<Result<_, ShaderError>>()?;
        Ok(Self::new(name, entries, None))
    }

    /// Decodes what the build step wrote, for [`include_shader!`](crate::include_shader).
    ///
    /// # Safety
    ///
    /// `bytes` must be a file that the build step wrote.
    #[doc(hidden)]
    pub unsafe fn from_embedded(name: &str, bytes: &[u8]) -> Result<Self, ShaderError> {
        let other_version = || ShaderError::OtherVersion {
            shader: name.to_owned(),
        };
        match postcard::take_from_bytes::<&str>(bytes) {
            Ok((VERSION, rest)) => postcard::from_bytes(rest).map_err(|_| other_version()),
            _ => Err(other_version()),
        }
    }

    /// What errors call this shader: usually its file name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every entry, in the order of the source.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry of this name.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// The graph that the source declares, if it has nodes.
    pub fn graph(&self) -> Option<&GraphDeclaration> {
        self.graph.as_deref()
    }
}

/// Leads an embedded shader, since a build script and its program can depend on different versions.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One compute entry point: what a pipeline is made from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub(crate) name: String,
    pub(crate) entry_point: String,
    pub(crate) spirv: Arc<[u32]>,
    pub(crate) interface: Interface,
}

impl Entry {
    /// The name that the kernel is found by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The entry point's name inside the SPIR-V, which is `main` for GLSL.
    pub fn entry_point(&self) -> &str {
        &self.entry_point
    }

    /// The SPIR-V module.
    pub fn spirv(&self) -> &[u32] {
        &self.spirv
    }

    /// What the entry point uses and needs.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Entry")
            .field("name", &self.name)
            .field("interface", &self.interface)
            .finish_non_exhaustive()
    }
}
