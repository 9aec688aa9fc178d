//! Reads descriptors and push constants.

use spirv::{Decoration, Dim, Op, StorageClass};

use super::layouts::Layouts;
use super::module::Variable;
use super::usage::Usage;
use super::{EntryPoint, Module, Result};
use crate::shader::count::Operator;
use crate::shader::{
    Access, Binding, BindingKind, Block, Count, DescriptorCount, ImageDimension, ImageType,
    ShaderError, Struct,
};

/// The value of `OpTypeImage`'s `Sampled` operand for an image that is used without a sampler.
const STORAGE_IMAGE: u32 = 2;

#[derive(Default)]
pub(super) struct Resources {
    pub bindings: Vec<Binding>,
    pub push_constants: Option<Block>,
    pub unused_names: Vec<String>,
    pub referenced_blocks: Vec<Struct>,
}

impl Variable {
    pub fn is_descriptor(&self) -> bool {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        matches!(self.class, Some(StorageBuffer | Uniform | UniformConstant))
    }
}

impl Module<'_> {
    pub(super) fn resources(&self, entry_point: &EntryPoint, usage: &Usage) -> Result<Resources> {
        let stripped = |resource| ShaderError::Stripped {
            shader: self.shader.to_owned(),
            kernel: entry_point.name.clone(),
            resource,
        };
        let mut layouts = Layouts::new(self);
        let mut resources = Resources::default();
        for variable in &self.variables {
            let is_push_constant = variable.class == Some(StorageClass::PushConstant);
            if !is_push_constant && !variable.is_descriptor() {
                continue;
            }
            let Some(access) = usage.of(variable.id) else {
                resources.unused_names.extend(self.names_of(variable)?);
                continue;
            };
            if is_push_constant {
                let mut layout = layouts.block(self.pointee(variable)?)?;
                usage.mark_unused_members(variable.id, &mut layout);
                if layout.members.iter().any(|member| member.name.is_empty()) {
                    return Err(stripped("its push constants".to_owned()));
                }
                resources.push_constants = Some(Block {
                    instance_name: self.instance_name(variable)?,
                    layout,
                });
            } else {
                let mut binding = self.binding(variable, access, &mut layouts)?;
                if let BindingKind::UniformBuffer(block) | BindingKind::StorageBuffer(block) =
                    &mut binding.kind
                    && binding.count == DescriptorCount::One
                {
                    usage.mark_unused_members(variable.id, block);
                }
                if binding.name().is_empty() {
                    let Binding { set, binding, .. } = binding;
                    return Err(stripped(format!("binding {binding} of set {set}")));
                }
                resources.bindings.push(binding);
            }
        }
        resources
            .bindings
            .sort_by_key(|binding| (binding.set, binding.binding));
        resources.unused_names.sort();
        resources.unused_names.dedup();
        resources.referenced_blocks = layouts.referenced_blocks()?;
        Ok(resources)
    }

    #[allow(dead_code, reason = "unused without the `compile` feature")]
    pub fn is_acceleration_structure(&self, variable: &Variable) -> Result<bool> {
        let (element, _) = self.descriptors(variable)?;
        Ok(self.visit(element, 0)?.op == Some(Op::TypeAccelerationStructureKHR))
    }

    fn instance_name(&self, variable: &Variable) -> Result<Option<String>> {
        Ok(Some(self.name(variable.id, None)?).filter(|name| !name.is_empty()))
    }

    /// The names of a variable, of its block, and of that block's members.
    fn names_of(&self, variable: &Variable) -> Result<Vec<String>> {
        let (element, _) = self.descriptors(variable)?;
        let mut names = vec![self.name(variable.id, None)?];
        if let Some(members) = self.members(element)? {
            names.push(self.name(element, None)?);
            for member in members {
                names.push(self.name(element, Some(member))?);
            }
        }
        names.retain(|name| !name.is_empty());
        Ok(names)
    }

    /// The indices of a type's members, if it is a struct.
    fn members(&self, id: u32) -> Result<Option<std::ops::Range<u32>>> {
        let definition = self.visit(id, 0)?;
        let count = definition.operands.len().saturating_sub(1) as u32;
        Ok((definition.op == Some(Op::TypeStruct)).then_some(0..count))
    }

    /// The type of one descriptor, and how many the variable holds.
    fn descriptors(&self, variable: &Variable) -> Result<(u32, DescriptorCount)> {
        let mut element = self.pointee(variable)?;
        let mut lengths = Vec::new();
        let mut is_unbounded = false;
        for depth in 0.. {
            let definition = self.visit(element, depth)?;
            match definition.op {
                Some(Op::TypeArray) => lengths.push(self.count(self.operand(definition, 2)?, 0)?),
                Some(Op::TypeRuntimeArray) => is_unbounded = true,
                _ => break,
            }
            element = self.operand(definition, 1)?;
        }
        let count = match lengths.len() {
            _ if is_unbounded => Some(DescriptorCount::Unbounded),
            0 | 1 => lengths.pop().map(DescriptorCount::Array),
            _ => Count::computed(Operator::Product, lengths).map(DescriptorCount::Array),
        };
        Ok((element, count.unwrap_or(DescriptorCount::One)))
    }

    fn binding(
        &self,
        variable: &Variable,
        access: Access,
        layouts: &mut Layouts<'_, '_>,
    ) -> Result<Binding> {
        let (element, count) = self.descriptors(variable)?;
        let is_old_storage_block = self.decoration(element, Decoration::BufferBlock).is_some();
        let kind = match variable.class {
            Some(StorageClass::UniformConstant) => self.opaque_kind(element)?,
            Some(StorageClass::Uniform) if !is_old_storage_block => {
                BindingKind::UniformBuffer(layouts.block(element)?)
            }
            _ => BindingKind::StorageBuffer(layouts.block(element)?),
        };
        let access = match kind {
            BindingKind::StorageBuffer(_)
            | BindingKind::StorageImage(_)
            | BindingKind::StorageTexelBuffer(_) => Access::new(
                access.read && !self.is_wholly(variable, element, Decoration::NonReadable)?,
                access.write && !self.is_wholly(variable, element, Decoration::NonWritable)?,
            ),
            _ => Access::READ,
        };
        let number = |which| {
            self.decoration(variable.id, which).ok_or_else(|| {
                self.malformed(format!("%{} has no {which:?} decoration", variable.id))
            })
        };
        Ok(Binding {
            set: number(Decoration::DescriptorSet)?,
            binding: number(Decoration::Binding)?,
            instance_name: self.instance_name(variable)?,
            kind,
            count,
            access,
        })
    }

    /// Whether the variable has a decoration, itself or on every member of its block.
    fn is_wholly(&self, variable: &Variable, element: u32, which: Decoration) -> Result<bool> {
        let on_every_member = self.members(element)?.is_some_and(|mut members| {
            members.all(|member| self.member_decoration(element, member, which).is_some())
        });
        Ok(on_every_member || self.decoration(variable.id, which).is_some())
    }

    fn opaque_kind(&self, id: u32) -> Result<BindingKind> {
        let definition = self.visit(id, 0)?;
        let (image_id, has_sampler) = match definition.op {
            Some(Op::TypeSampler) => return Ok(BindingKind::Sampler),
            Some(Op::TypeAccelerationStructureKHR) => {
                return Ok(BindingKind::AccelerationStructure);
            }
            Some(Op::TypeSampledImage) => (self.operand(definition, 1)?, true),
            Some(Op::TypeImage) => (id, false),
            other => return Err(self.unsupported(format!("a descriptor of type {other:?}"))),
        };
        let &[
            _,
            texel,
            dimension,
            _,
            arrayed,
            multisampled,
            sampled,
            format,
            ..,
        ] = self.visit(image_id, 0)?.operands
        else {
            return Err(self.malformed(format!("%{image_id} is not an image type")));
        };
        let image = ImageType {
            dimension: match Dim::from_u32(dimension) {
                Some(Dim::Dim1D) => ImageDimension::D1,
                Some(Dim::Dim2D) => ImageDimension::D2,
                Some(Dim::Dim3D) => ImageDimension::D3,
                Some(Dim::DimCube) => ImageDimension::Cube,
                Some(Dim::DimBuffer) => ImageDimension::Buffer,
                _ => return Err(self.unsupported(format!("image dimension number {dimension}"))),
            },
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            texel: self.scalar(texel)?,
            format,
        };
        Ok(match (image.dimension, sampled == STORAGE_IMAGE) {
            (ImageDimension::Buffer, true) => BindingKind::StorageTexelBuffer(image),
            (ImageDimension::Buffer, false) => BindingKind::UniformTexelBuffer(image),
            (_, true) => BindingKind::StorageImage(image),
            (_, false) if has_sampler => BindingKind::CombinedImageSampler(image),
            (_, false) => BindingKind::SampledImage(image),
        })
    }
}
