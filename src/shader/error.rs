//! Why a shader could not be loaded.

/// Why a shader could not be loaded. In each variant, `shader` is the shader's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields mean")]
pub enum ShaderError {
    /// The bytes are something else, such as source text.
    #[error("`{shader}` is not SPIR-V: it does not begin with the number 0x07230203")]
    NotSpirv { shader: String },

    /// The module ends early.
    #[error("the SPIR-V of `{shader}` is cut short: {problem}")]
    Truncated { shader: String, problem: String },

    /// The module contradicts itself or the SPIR-V specification.
    #[error("the SPIR-V of `{shader}` is malformed: {problem}")]
    Malformed { shader: String, problem: String },

    /// The module may be valid, but its interface cannot be read.
    #[error("the SPIR-V of `{shader}` uses {feature}, which is not supported")]
    Unsupported { shader: String, feature: String },

    /// The module is past one of the loader's limits.
    #[error("the SPIR-V of `{shader}` has more than {limit} {what}")]
    TooLarge {
        shader: String,
        what: &'static str,
        limit: usize,
    },

    /// The module has only graphics or ray tracing entry points, or none.
    #[error("`{shader}` has no compute entry point")]
    NoComputeEntry { shader: String },

    /// A resource has no name to bind it by.
    #[error(
        "kernel `{kernel}` of `{shader}` has no name for {resource}: the names were stripped. \
         Compile without stripping (glslc strips under -O unless it is also given -g)"
    )]
    Stripped {
        shader: String,
        kernel: String,
        resource: String,
    },

    /// The build script and the program depend on different versions of this crate.
    #[error(
        "`{shader}` was compiled by another version of fanout: use the same one under \
         [dependencies] and [build-dependencies]"
    )]
    OtherVersion { shader: String },
}
