//! Turns SPIR-V types into layout trees.

use std::collections::BTreeSet;

use spirv::{Decoration, Op};

use super::{Module, Result};
use crate::shader::{Member, Scalar, ScalarKind, Struct, Type};

/// SPIR-V puts a matrix's layout on the struct member that holds it, even through arrays.
#[derive(Clone, Copy, Default)]
struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// Reads types, and keeps track of the blocks that buffer references in them point to.
pub(super) struct Layouts<'m, 'a> {
    module: &'m Module<'a>,
    seen_pointees: BTreeSet<u32>,
    unread_pointees: Vec<u32>,
}

impl<'m, 'a> Layouts<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            seen_pointees: BTreeSet::new(),
            unread_pointees: Vec::new(),
        }
    }

    pub fn block(&mut self, id: u32) -> Result<Struct> {
        match self.read(id, MatrixLayout::default(), 0)? {
            Type::Struct(block) => Ok(block),
            other => Err(self.module.malformed(format!("a block has type {other}"))),
        }
    }

    /// The blocks that the types read so far lead to, directly or not.
    pub fn referenced_blocks(mut self) -> Result<Vec<Struct>> {
        let mut blocks = Vec::new();
        while let Some(id) = self.unread_pointees.pop() {
            if let Type::Struct(block) = self.read(id, MatrixLayout::default(), 0)? {
                blocks.push(block);
            }
        }
        Ok(blocks)
    }

    fn read(&mut self, id: u32, matrix: MatrixLayout, depth: usize) -> Result<Type> {
        let module = self.module;
        let definition = module.visit(id, depth)?;
        Ok(match (definition.op, definition.operands) {
            (Some(Op::TypeVector), &[_, component, length]) => Type::Vector {
                scalar: module.scalar(component)?,
                length,
            },
            (Some(Op::TypeMatrix), &[_, column, columns]) => {
                let column = module.visit(column, depth)?;
                Type::Matrix {
                    scalar: module.scalar(module.operand(column, 1)?)?,
                    columns,
                    rows: module.operand(column, 2)?,
                    stride: matrix.stride,
                    row_major: matrix.row_major,
                }
            }
            (Some(Op::TypeArray | Op::TypeRuntimeArray), &[_, element, ref length @ ..]) => {
                let length = length.first().map(|&length| module.count(length, 0));
                let stride = module.decoration(id, Decoration::ArrayStride);
                Type::Array {
                    element: Box::new(self.read(element, matrix, depth + 1)?),
                    length: length.transpose()?.map(|count| count.default_value()),
                    stride: stride
                        .filter(|&stride| stride > 0)
                        .ok_or_else(|| module.malformed(format!("array %{id} has no stride")))?,
                }
            }
            (Some(Op::TypeStruct), [_, members @ ..]) => Type::Struct(Struct {
                name: module.name(id, None)?,
                members: (0..)
                    .zip(members)
                    .map(|(index, &member_type)| self.member(id, index, member_type, depth + 1))
                    .collect::<Result<_>>()?,
            }),
            (Some(Op::TypePointer), &[_, _, pointee]) => {
                if self.seen_pointees.insert(pointee) {
                    self.unread_pointees.push(pointee);
                }
                Type::Reference {
                    pointee: module.name(pointee, None)?,
                }
            }
            _ => Type::Scalar(module.scalar(id)?),
        })
    }

    fn member(&mut self, owner: u32, index: u32, type_id: u32, depth: usize) -> Result<Member> {
        let module = self.module;
        let decoration = |which| module.member_decoration(owner, index, which);
        let matrix = MatrixLayout {
            stride: decoration(Decoration::MatrixStride).unwrap_or(0),
            row_major: decoration(Decoration::RowMajor).is_some(),
        };
        Ok(Member {
            name: module.name(owner, Some(index))?,
            offset: decoration(Decoration::Offset).ok_or_else(|| {
                module.malformed(format!("member {index} of %{owner} has no offset"))
            })?,
            ty: self.read(type_id, matrix, depth)?,
            used: true,
        })
    }
}

impl Module<'_> {
    pub(super) fn scalar(&self, id: u32) -> Result<Scalar> {
        let definition = self.visit(id, 0)?;
        let (kind, bits) = match (definition.op, definition.operands) {
            (Some(Op::TypeBool), _) => (ScalarKind::Bool, 32),
            (Some(Op::TypeInt), &[_, bits, 0]) => (ScalarKind::Uint, bits),
            (Some(Op::TypeInt), &[_, bits, _]) => (ScalarKind::Int, bits),
            (Some(Op::TypeFloat), &[_, bits, ..]) => (ScalarKind::Float, bits),
            _ => return Err(self.malformed(format!("%{id} is not a type that memory can hold"))),
        };
        if !matches!(bits, 8 | 16 | 32 | 64) {
            return Err(self.unsupported(format!("numbers of {bits} bits")));
        }
        let bytes = bits / 8;
        Ok(Scalar { kind, bytes })
    }
}
