//! Reads specialization constants, and the sizes that may depend on them.

use spirv::{Decoration, ExecutionMode, Op};

use super::module::Variable;
use super::{EntryPoint, Module, Result};
use crate::shader::count::Operator;
use crate::shader::{Count, SpecializationConstant};

/// A type's place in shared memory.
struct Footprint {
    alignment: u32,
    bytes: Count,
}

impl Module<'_> {
    pub(super) fn specialization_constants(&self) -> Result<Vec<SpecializationConstant>> {
        let mut constants = Vec::new();
        for &result in &self.specialization_constants {
            let Some(id) = self.decoration(result, Decoration::SpecId) else {
                continue;
            };
            let definition = self.visit(result, 0)?;
            constants.push(SpecializationConstant {
                id,
                name: Some(self.name(result, None)?).filter(|name| !name.is_empty()),
                scalar: self.scalar(self.operand(definition, 0)?)?,
                default_bits: match *definition.operands {
                    [_, _, low] => u64::from(low),
                    [_, _, low, high] => u64::from(high) << 32 | u64::from(low),
                    _ => u64::from(definition.op == Some(Op::SpecConstantTrue)),
                },
            });
        }
        // `local_size_x_id = 0` and a named `constant_id = 0` are two declarations of one constant.
        constants.sort_by_key(|constant| (constant.id, constant.name.is_none()));
        constants.dedup_by(|later, first| later.id == first.id && later.name.is_none());
        Ok(constants)
    }

    pub(super) fn workgroup_size(&self, entry_point: &EntryPoint) -> Result<[Count; 3]> {
        let from_ids = |x, y, z| Ok([self.count(x, 0)?, self.count(y, 0)?, self.count(z, 0)?]);
        // A constant that is marked as the workgroup size overrides the execution mode.
        let constant = self.workgroup_size_constant;
        if let Some(constant) = constant.and_then(|id| self.definition(id))
            && let &[_, _, x, y, z] = constant.operands
        {
            return from_ids(x, y, z);
        }
        for instruction in &self.execution_modes {
            if let &[function, mode, x, y, z] = instruction.operands
                && function == entry_point.function
            {
                match ExecutionMode::from_u32(mode) {
                    Some(ExecutionMode::LocalSize) => return Ok([x, y, z].map(Count::fixed)),
                    Some(ExecutionMode::LocalSizeId) => return from_ids(x, y, z),
                    _ => {}
                }
            }
        }
        Err(self.malformed(format!("`{}` has no workgroup size", entry_point.name)))
    }

    /// The value of an integer or boolean constant.
    pub(super) fn count(&self, id: u32, depth: usize) -> Result<Count> {
        let definition = self.visit(id, depth)?;
        let value = match (definition.op, definition.operands) {
            (Some(Op::Constant | Op::SpecConstant), &[_, _, value] | &[_, _, value, 0]) => value,
            (Some(Op::ConstantTrue | Op::SpecConstantTrue), _) => 1,
            (Some(Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull), _) => 0,
            (Some(Op::SpecConstantOp), &[_, _, opcode, composite, index])
                if opcode == Op::CompositeExtract as u32 =>
            {
                let composite = self.visit(composite, depth)?;
                if !matches!(
                    composite.op,
                    Some(Op::ConstantComposite | Op::SpecConstantComposite)
                ) {
                    return Err(self.unsupported("a size computed by vector arithmetic"));
                }
                let part = self.operand(composite, (index as usize).saturating_add(2))?;
                return self.count(part, depth + 1);
            }
            (Some(Op::SpecConstantOp), [_, _, opcode, operands @ ..]) => {
                let operands = operands.iter().map(|&id| self.count(id, depth + 1));
                return self.computed(Operator::Spirv(*opcode), operands.collect::<Result<_>>()?);
            }
            _ => return Err(self.malformed(format!("the size %{id} is not a 32-bit integer"))),
        };
        Ok(match self.decoration(id, Decoration::SpecId) {
            Some(constant_id) => Count::constant(constant_id, value),
            None => Count::fixed(value),
        })
    }

    fn computed(&self, operator: Operator, operands: Vec<Count>) -> Result<Count> {
        Count::computed(operator, operands)
            .ok_or_else(|| self.unsupported(format!("a size computed by {operator:?}")))
    }

    pub(super) fn shared_bytes<'v>(
        &self,
        variables: impl Iterator<Item = &'v Variable>,
    ) -> Result<Count> {
        let fields = variables.map(|variable| self.footprint(self.pointee(variable)?, 0));
        self.end_to_end(fields.collect::<Result<_>>()?)
    }

    fn end_to_end(&self, fields: Vec<Footprint>) -> Result<Count> {
        let operands = fields
            .into_iter()
            .flat_map(|field| [Count::fixed(field.alignment), field.bytes]);
        self.computed(Operator::Fields, operands.collect())
    }

    /// Rounds the size up to the alignment.
    fn padded(&self, field: Footprint) -> Result<Footprint> {
        let alignment = field.alignment;
        let bytes = Count::fixed(0);
        let bytes = self.end_to_end(vec![field, Footprint { alignment, bytes }])?;
        Ok(Footprint { alignment, bytes })
    }

    fn footprint(&self, id: u32, depth: usize) -> Result<Footprint> {
        let definition = self.visit(id, depth)?;
        let plain = |alignment, bytes| {
            let bytes = Count::fixed(bytes);
            Ok(Footprint { alignment, bytes })
        };
        let repeated = |element, length| {
            let Footprint { alignment, bytes } =
                self.padded(self.footprint(element, depth + 1)?)?;
            let bytes = self.computed(Operator::Product, vec![bytes, length])?;
            Ok(Footprint { alignment, bytes })
        };
        match (definition.op, definition.operands) {
            (Some(Op::TypeVector), &[_, component, length @ 2..=4]) => {
                let bytes = self.scalar(component)?.bytes;
                plain(bytes * length.next_power_of_two(), bytes * length)
            }
            (Some(Op::TypeMatrix), &[_, column, count]) => repeated(column, Count::fixed(count)),
            (Some(Op::TypeArray), &[_, element, length]) => {
                repeated(element, self.count(length, depth + 1)?)
            }
            (Some(Op::TypeStruct), [_, members @ ..]) => {
                let fields = members.iter().map(|&id| self.footprint(id, depth + 1));
                let fields: Vec<_> = fields.collect::<Result<_>>()?;
                let alignment = fields.iter().map(|field| field.alignment).fold(1, u32::max);
                let bytes = self.end_to_end(fields)?;
                self.padded(Footprint { alignment, bytes })
            }
            (Some(Op::TypePointer), _) => plain(8, 8),
            _ => {
                let bytes = self.scalar(id)?.bytes;
                plain(bytes, bytes)
            }
        }
    }
}
