//! What can go wrong in making or running a graph.

/// Why a graph could not be made or run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields mean")]
pub enum GraphError {
    /// The shader holds kernels.
    #[error("`{shader}` is not a graph: it has no `#pragma node`")]
    NotAGraph { shader: String },

    /// The graph's least memory does not fit one storage binding.
    #[error(
        "`{graph}` needs at least {minimum} bytes, and the device binds at most {limit}. Lower its recursion, outputs or record sizes"
    )]
    TooLargeForDevice {
        graph: String,
        minimum: u64,
        limit: u64,
    },

    /// The memory asked for is too little or too much.
    #[error("`{graph}` cannot run in {bytes} bytes: give it from {minimum} to {limit}")]
    MemoryOutOfRange {
        graph: String,
        bytes: u64,
        minimum: u64,
        limit: u64,
    },

    /// An input names something that is not an entry node.
    #[error("`{name}` is not an entry of the graph. Its entries are: {}", entries.join(", "))]
    UnknownEntry { name: String, entries: Vec<String> },

    /// No node of that name takes constants.
    #[error("no node `{name}` takes constants. Those that do are: {}", nodes.join(", "))]
    NoConstants { name: String, nodes: Vec<String> },

    /// A node array lacks a member, or that member does not take what it was given.
    #[error("`{name}` has no member {member} that takes {what}")]
    MissingMember {
        name: String,
        member: u32,
        what: &'static str,
    },

    /// The Rust type and the GLSL type differ in size.
    #[error(
        "`{name}` takes {glsl}, of {expected} bytes, and was given {given} bytes. `include_structs!` declares structs with the right padding"
    )]
    WrongSize {
        name: String,
        glsl: String,
        expected: u32,
        given: usize,
    },

    /// A record does not lie within its element, or not on 4-byte boundaries.
    #[error(
        "`{name}` cannot take {bytes} bytes at offset {offset} of elements of {stride} bytes: they must fit, and both numbers be multiples of 4"
    )]
    BadField {
        name: String,
        bytes: u32,
        offset: usize,
        stride: usize,
    },

    /// A count on the GPU was given as an empty buffer.
    #[error("the count for `{name}` is an empty buffer")]
    EmptyCount { name: String },

    /// One call was given too many inputs.
    #[error("{given} inputs in one call, and the limit is {limit}")]
    TooManyInputs { given: usize, limit: u32 },

    /// An input does not fit one storage binding.
    #[error(
        "the input for `{name}` has {bytes} bytes, and the device binds at most {limit}. Give it as several inputs"
    )]
    InputTooLarge {
        name: String,
        bytes: u64,
        limit: u64,
    },

    /// The queues belong to a job that is not known to be done.
    #[error("`{graph}` has a job: resume it until `has_job` is false, or cancel it")]
    JobInProgress { graph: String },

    /// The driver ended a loop early, so the results are wrong.
    #[error(
        "`{graph}` looped more often than this driver allows (65,535 rounds in one invocation), so its results are wrong. Split the node's work, or use a newer lavapipe"
    )]
    LoopsCut { graph: String },
}
