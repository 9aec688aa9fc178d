//! What can go wrong in finding, binding and dispatching a kernel.

use ash::vk::Format;

/// A mistake in finding, binding or dispatching a kernel. Nothing has been recorded or changed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum KernelError {
    #[error("{shader} has no kernel `{name}`; it has {}", list(valid))]
    UnknownKernel {
        shader: String,
        name: String,
        valid: Vec<String>,
    },
    #[error("{owner} has nothing named `{name}`; it has {}", list(valid))]
    UnknownName {
        owner: String,
        name: String,
        valid: Vec<String>,
    },
    #[error(
        "in {shader}, `{name}` could mean any of {}; use one of those names",
        list(meanings)
    )]
    AmbiguousName {
        shader: String,
        name: String,
        meanings: Vec<String>,
    },
    #[error("kernel {kernel}: `{binding}` {fault}")]
    Binding {
        kernel: String,
        binding: String,
        fault: BindingFault,
    },
    #[error("kernel {kernel} was found in another `Kernels` than this one, which is of {shader}")]
    ForeignKernel { kernel: String, shader: String },
    #[error(
        "kernel {kernel}: {threads:?} threads, rounded up to workgroups of {workgroup_size:?}, are more than a `uint` can number"
    )]
    TooManyThreads {
        kernel: String,
        threads: [u32; 3],
        workgroup_size: [u32; 3],
    },
    #[error("kernel {kernel}: {groups:?} groups are more than the limit of {limit} in all")]
    TooManyGroups {
        kernel: String,
        groups: [u32; 3],
        limit: u32,
    },
    #[error("kernel {kernel} cannot be adapted to {purpose}")]
    CannotAdapt {
        kernel: String,
        purpose: &'static str,
    },
    #[error(
        "an append buffer of {capacity} items is too large: one binding holds {limit} of them on this device"
    )]
    CapacityTooLarge { capacity: usize, limit: usize },
    #[error("a count of {count} is more than the append buffer's capacity of {capacity}")]
    CountAboveCapacity { count: usize, capacity: usize },
    #[error("indirect arguments take {needed} words, but the buffer has {found}")]
    ArgumentsTooShort { needed: usize, found: usize },
    #[error(
        "{capacity} items at {items_per_group} a group do not fit the device's limit of {limit} groups; `Dispatch::threads_from` has no such limit"
    )]
    ArgumentsAboveLimit {
        capacity: usize,
        items_per_group: u32,
        limit: u32,
    },
    #[error("cannot blit {role} an image of format {format:?}: {reason}")]
    CannotBlit {
        role: &'static str,
        format: Format,
        reason: &'static str,
    },
}

/// Why a value does not suit the name that it was given for. Its text follows that name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum BindingFault {
    #[error("is used but has not been set")]
    Unset,
    #[error("takes {expected}, but was given {found}")]
    WrongKind {
        expected: &'static str,
        found: &'static str,
    },
    #[error(
        "has elements {stride} bytes apart, but the buffer's elements are {element_size} bytes each"
    )]
    Stride { stride: u32, element_size: usize },
    #[error("needs at least {needed} bytes, but the buffer has {found}")]
    BufferTooSmall { needed: u32, found: u64 },
    #[error("is a block of {bytes} bytes, above the device's limit of {limit}")]
    BlockTooLarge { bytes: u32, limit: u32 },
    #[error("is {expected} bytes, but was given {found}")]
    Size { expected: u32, found: usize },
    #[error("is a `{expected}`, but was given {found}")]
    WrongType { expected: String, found: String },
    #[error("holds `{expected}` values, and {value} does not fit in one")]
    OutOfRange { expected: String, value: String },
    #[error("is an array of {expected} descriptors, but was given {found}")]
    ArrayLength { expected: usize, found: usize },
    #[error("is declared for {expected} texels, but the image's format is {found:?}")]
    Format { expected: String, found: Format },
    #[error(
        "is a storage image, which this image of format {format:?} cannot be; write another image and blit it to this one"
    )]
    NotStorage { format: Format },
    #[error("takes a {expected} image, but was given a {found} one")]
    Shape {
        expected: &'static str,
        found: &'static str,
    },
    #[error("was given both sRGB and linear images, and one array is converted as a whole")]
    MixedColourSpaces,
    #[error("is {kind}, which can be bound only through the host's descriptor set")]
    NeedsHostSet { kind: &'static str },
    #[error("is part of the buffer `{buffer}`, which is set as a whole")]
    InBuffer { buffer: String },
    #[error(
        "has the same set and binding numbers as `{other}`, and the two were given different values"
    )]
    SharesBinding { other: String },
    #[error("is in descriptor set {set}, which the host binds")]
    InHostSet { set: u32 },
    #[error("is a specialization constant; choose it with `Variant::constant`")]
    Specialization,
    #[error("is a buffer reference, and the buffer has no device address")]
    NoAddress,
}

fn list(names: &[String]) -> String {
    if names.is_empty() {
        return "none".to_owned();
    }
    let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    quoted.join(", ")
}

impl BindingFault {
    #[cold]
    pub(super) fn of(self, kernel: &str, binding: &str) -> KernelError {
        KernelError::Binding {
            kernel: kernel.to_owned(),
            binding: binding.to_owned(),
            fault: self,
        }
    }
}
