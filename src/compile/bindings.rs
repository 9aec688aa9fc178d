//! Gives every descriptor a binding number, and drops shared variables that a kernel does not use.
//!
//! shaderc numbers only the descriptors that it thinks live, and leaves the others at 0, even one
//! that the SPIR-V still uses in a branch on a `const bool`. To tell those from a true 0, it is asked
//! to add [`BASE`] to every number that it knows.

use std::collections::{HashMap, HashSet};

use shaderc::{CompileOptions, ResourceKind};
use spirv::{Decoration, Op, StorageClass};

use super::Result;
use crate::shader::reflect::{Instruction, Module, Usage, split};

const BASE: u32 = 1 << 14;

pub(super) fn number_automatically(options: &mut CompileOptions<'_>) {
    options.set_auto_bind_uniforms(true);
    for kind in [
        ResourceKind::Image,
        ResourceKind::Sampler,
        ResourceKind::Texture,
        ResourceKind::Buffer,
        ResourceKind::StorageBuffer,
        ResourceKind::UnorderedAccessView,
    ] {
        options.set_binding_base(kind, BASE);
    }
}

/// Turns shaderc's output into the final module. Ids and code stay, so the usage holds for both.
pub(super) fn finish(shader: &str, words: &[u32]) -> Result<(Vec<u32>, Usage)> {
    let module = Module::parse(shader, words)?;
    let numbers = final_numbers(&module)?;
    // Validation layers count these against the device's limit, used or not.
    let usage = module.usage(&module.entry_points()[0])?;
    let unused_shared: HashSet<u32> = module
        .variables
        .iter()
        .filter(|variable| variable.class == Some(StorageClass::Workgroup))
        .map(|variable| variable.id)
        .filter(|&id| usage.of(id).is_none())
        .collect();

    let (header, instructions) = split(shader, words)?;
    let mut finished = header.to_vec();
    for instruction in instructions {
        match (instruction.op, instruction.operands) {
            (Some(Op::Name | Op::Decorate), [id, ..]) | (Some(Op::Variable), [_, id, ..])
                if unused_shared.contains(id) => {}
            (Some(Op::Decorate), &[id, decoration, number])
                if decoration == Decoration::Binding as u32 =>
            {
                let operands = &[id, decoration, numbers.get(&id).copied().unwrap_or(number)];
                Instruction {
                    operands,
                    ..instruction
                }
                .write_to(&mut finished);
            }
            _ => instruction.write_to(&mut finished),
        }
    }
    Ok((finished, usage))
}

/// The binding number of each descriptor variable.
fn final_numbers(module: &Module<'_>) -> Result<HashMap<u32, u32>> {
    let mut descriptors = Vec::new();
    let mut reserved = HashSet::new();
    for variable in module
        .variables
        .iter()
        .filter(|variable| variable.is_descriptor())
    {
        let set = module
            .decoration(variable.id, Decoration::DescriptorSet)
            .unwrap_or(0);
        let given = module
            .decoration(variable.id, Decoration::Binding)
            .unwrap_or(0);
        // shaderc neither shifts nor reserves the numbers of acceleration structures.
        let is_unshifted = given < BASE && module.is_acceleration_structure(variable)?;
        if is_unshifted {
            let number = reserved.insert((set, given)).then_some(given);
            descriptors.push((variable.id, set, number, true));
        } else {
            descriptors.push((variable.id, set, given.checked_sub(BASE), false));
        }
    }
    for (_, set, number, is_unshifted) in &mut descriptors {
        *number = number.filter(|&number| *is_unshifted || !reserved.contains(&(*set, number)));
    }

    let taken: HashSet<_> = descriptors
        .iter()
        .filter_map(|&(_, set, number, _)| Some((set, number?)))
        .collect();
    let mut free_by_set = HashMap::new();
    let numbers = descriptors.into_iter().filter_map(|(id, set, number, _)| {
        let free = free_by_set.entry(set).or_insert(0..);
        Some((
            id,
            number.or_else(|| free.find(|&number| !taken.contains(&(set, number))))?,
        ))
    });
    Ok(numbers.collect())
}
