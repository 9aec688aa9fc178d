//! What an entry point uses and needs.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};
use spirv::{Capability, ImageFormat};

use super::{Count, Scalar, Struct};

/// What an entry point, and the functions that it calls, use and need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The descriptors that it uses, ordered by set and binding. Two entries have the same numbers
    /// if the source declares one descriptor under two types.
    pub bindings: Vec<Binding>,
    /// The push constants, if it uses any.
    pub push_constants: Option<Block>,
    /// Every specialization constant of the module, ordered by id.
    pub specialization_constants: Vec<SpecializationConstant>,
    /// The names of resources and constants that the source declares and this entry does not use.
    pub unused_names: Vec<String>,
    /// The threads of a workgroup, along x, y and z.
    pub workgroup_size: [Count; 3],
    /// The shared memory of a workgroup, laid out by the std430 rules as Vulkan's limit counts it.
    pub shared_bytes: Count,
    /// What it does through buffer references, which no binding shows.
    pub reference_access: Access,
    /// The blocks that buffer references in its bindings and push constants lead to.
    pub referenced_blocks: Vec<Struct>,
    /// The module's SPIR-V version, as major and minor.
    pub spirv_version: (u8, u8),
    /// The SPIR-V extensions that the module declares.
    pub extensions: Vec<String>,
    /// Whether threads wait for each other at a `barrier()`.
    pub has_control_barrier: bool,
    /// Whether it holds a loop.
    pub has_loop: bool,
    pub(super) capabilities: Vec<u32>,
}

impl Interface {
    /// The capabilities that the module declares, less any that are newer than this crate.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.capabilities
            .iter()
            .filter_map(|&number| Capability::from_u32(number))
    }

    /// The first binding that has `name` among its [`names`](Binding::names).
    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings
            .iter()
            .find(|binding| binding.names().any(|known| known == name))
    }
}

/// A descriptor, or an array of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set's number.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// The variable's name. It is `None` for a block whose members are global names.
    pub instance_name: Option<String>,
    /// What is bound.
    pub kind: BindingKind,
    /// How many are bound.
    pub count: DescriptorCount,
    /// What the code does to the contents. It is [`Access::NONE`] if it only asks for their size.
    pub access: Access,
}

impl Binding {
    /// The layout of a buffer's contents. Its name is the block's name.
    pub fn block(&self) -> Option<&Struct> {
        match &self.kind {
            BindingKind::StorageBuffer(block) | BindingKind::UniformBuffer(block) => Some(block),
            _ => None,
        }
    }

    /// Every name that stands for the whole binding, most natural first: the variable's name, the
    /// only member of a storage block that has no variable name, and the block's name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let only_member = match (&self.instance_name, &self.kind) {
            (None, BindingKind::StorageBuffer(block)) => match block.members.as_slice() {
                [member] => Some(member.name.as_str()),
                _ => None,
            },
            _ => None,
        };
        let block_name = self.block().map(|block| block.name.as_str());
        [self.instance_name.as_deref(), only_member, block_name]
            .into_iter()
            .flatten()
            .filter(|name| !name.is_empty())
    }

    /// The first of its [`names`](Self::names).
    pub fn name(&self) -> &str {
        self.names().next().unwrap_or_default()
    }
}

/// The Vulkan descriptor type of a binding, with what the shader expects of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BindingKind {
    /// A `buffer` block.
    StorageBuffer(Struct),
    /// A `uniform` block.
    UniformBuffer(Struct),
    /// An `image2D` or its like.
    StorageImage(ImageType),
    /// A `texture2D` or its like.
    SampledImage(ImageType),
    /// A `sampler2D` or its like.
    CombinedImageSampler(ImageType),
    /// A `sampler`.
    Sampler,
    /// An `imageBuffer`.
    StorageTexelBuffer(ImageType),
    /// A `textureBuffer` or `samplerBuffer`.
    UniformTexelBuffer(ImageType),
    /// An `accelerationStructureEXT`.
    AccelerationStructure,
}

/// How many descriptors a binding holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DescriptorCount {
    /// It is not an array.
    One,
    /// An array of this length.
    Array(Count),
    /// An array whose length the descriptor set decides.
    Unbounded,
}

/// What a shader expects of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageType {
    /// Its shape.
    pub dimension: ImageDimension,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples a texel.
    pub multisampled: bool,
    /// The type of a texel's components as the shader sees them.
    pub texel: Scalar,
    pub(super) format: u32,
}

impl ImageType {
    /// The format in the declaration's `layout`, if it names one.
    pub fn format(&self) -> Option<ImageFormat> {
        ImageFormat::from_u32(self.format).filter(|&format| format != ImageFormat::Unknown)
    }
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageDimension {
    /// A row of texels.
    D1,
    /// A rectangle.
    D2,
    /// A volume.
    D3,
    /// Six square faces.
    Cube,
    /// A texel buffer.
    Buffer,
}

/// A block of push constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Block {
    /// The variable's name. It is `None` if the members are global names.
    pub instance_name: Option<String>,
    /// The block's name and members.
    pub layout: Struct,
}

/// A constant that is chosen when the pipeline is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpecializationConstant {
    /// Its `constant_id`.
    pub id: u32,
    /// Its name. One that only `local_size_x_id` or its like declares has none.
    pub name: Option<String>,
    /// Its type.
    pub scalar: Scalar,
    /// The bits of the value that it has if none is chosen.
    pub default_bits: u64,
}

/// What code does to some memory. An atomic operation both reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Whether it may read.
    pub read: bool,
    /// Whether it may write.
    pub write: bool,
}

impl Access {
    /// Neither reads nor writes.
    pub const NONE: Self = Self::new(false, false);
    /// Only reads.
    pub const READ: Self = Self::new(true, false);
    /// Only writes.
    pub const WRITE: Self = Self::new(false, true);
    /// Reads and writes.
    pub const READ_WRITE: Self = Self::new(true, true);

    pub(super) const fn new(read: bool, write: bool) -> Self {
        Self { read, write }
    }
}

impl BitOr for Access {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::new(self.read || other.read, self.write || other.write)
    }
}

impl BitOrAssign for Access {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
