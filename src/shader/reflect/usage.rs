//! Finds which variables an entry point uses, and whether it reads or writes them.
//!
//! A pointer or an image handle is derived from others: by indexing, by loading a handle, or by
//! being passed to a function. Each access is noted on the id that the instruction names, then
//! carried back along those derivations to the variables.

use std::collections::{HashMap, HashSet};

use spirv::{Op, StorageClass};

use super::{EntryPoint, Instruction, Module, Result};
use crate::shader::{Access, Struct};

/// Stands for all memory behind buffer references. No real id is zero.
const REFERENCED_MEMORY: u32 = 0;

/// Opcodes from here on belong to extensions.
const FIRST_EXTENSION_OPCODE: u32 = 4096;

#[derive(Default)]
pub(crate) struct Usage {
    accesses: HashMap<u32, Access>,
    /// The ids that each pointer or handle may be derived from.
    sources: HashMap<u32, Vec<u32>>,
    /// The ids that are used other than by picking one member.
    used_whole: HashSet<u32>,
    picked_members: HashSet<(u32, u32)>,
    /// Every value that is stored to memory.
    stored: Vec<u32>,
    pub(super) has_control_barrier: bool,
    pub(super) has_loop: bool,
}

impl Usage {
    /// `None` if the variable is not used.
    pub fn of(&self, variable: u32) -> Option<Access> {
        self.accesses.get(&variable).copied()
    }

    pub(super) fn of_references(&self) -> Access {
        self.of(REFERENCED_MEMORY).unwrap_or_default()
    }

    pub(super) fn mark_unused_members(&self, variable: u32, block: &mut Struct) {
        if !self.used_whole.contains(&variable) {
            for (index, member) in (0..).zip(&mut block.members) {
                member.used = self.picked_members.contains(&(variable, index));
            }
        }
    }

    fn note(&mut self, id: u32, access: Access) {
        self.used_whole.insert(id);
        self.raise(id, access);
    }

    /// Returns whether this is news.
    fn raise(&mut self, id: u32, access: Access) -> bool {
        let before = self.of(id);
        let after = before.unwrap_or_default() | access;
        self.accesses.insert(id, after);
        before != Some(after)
    }

    fn note_all(&mut self, ids: &[u32], access: Access) {
        for &id in ids {
            self.note(id, access);
        }
    }

    fn derive(&mut self, id: u32, source: u32) {
        self.sources.entry(id).or_default().push(source);
        self.note(source, Access::NONE);
    }

    fn derive_member(&mut self, id: u32, source: u32, member: u32) {
        self.sources.entry(id).or_default().push(source);
        self.picked_members.insert((source, member));
        self.raise(source, Access::NONE);
    }

    /// An id is queued only when its access grows, so at most three times.
    fn carry_back(&mut self) {
        let sources = std::mem::take(&mut self.sources);
        let mut pending: Vec<u32> = self.accesses.keys().copied().collect();
        while let Some(id) = pending.pop() {
            let access = self.of(id).unwrap_or_default();
            for &source in sources.get(&id).into_iter().flatten() {
                if self.raise(source, access) {
                    pending.push(source);
                }
            }
        }
    }
}

/// What a value of some type can lead to.
#[derive(PartialEq)]
enum Leads {
    Nowhere,
    ToVariable,
    ToReferencedMemory,
}

impl Module<'_> {
    pub fn usage(&self, entry_point: &EntryPoint) -> Result<Usage> {
        let mut usage = Usage::default();
        let mut reached = HashSet::from([entry_point.function]);
        let mut pending = vec![entry_point.function];
        let missing = |id| self.truncated(format!("it ends before function %{id}"));
        while let Some(id) = pending.pop() {
            for &instruction in &self.functions.get(&id).ok_or_else(|| missing(id))?.body {
                self.trace_result(instruction, &mut usage);
                self.trace_access(instruction, &mut usage);
                match (instruction.op, instruction.operands) {
                    (Some(Op::FunctionCall), &[_, _, callee, ref arguments @ ..]) => {
                        let function =
                            self.functions.get(&callee).ok_or_else(|| missing(callee))?;
                        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
                            usage.derive(parameter, argument);
                        }
                        if reached.insert(callee) {
                            pending.push(callee);
                        }
                    }
                    (Some(Op::ReturnValue), &[value]) => usage.derive(id, value),
                    (Some(Op::ControlBarrier), _) => usage.has_control_barrier = true,
                    (Some(Op::LoopMerge), _) => usage.has_loop = true,
                    _ => {}
                }
            }
        }
        // A pointer or handle that is kept in a variable is lost from sight, so assume the worst.
        let variables: HashSet<u32> = self.variables.iter().map(|variable| variable.id).collect();
        for value in std::mem::take(&mut usage.stored) {
            let is_derived = usage
                .sources
                .get(&value)
                .is_some_and(|sources| !sources.contains(&REFERENCED_MEMORY));
            if is_derived || variables.contains(&value) {
                usage.note(value, Access::READ_WRITE);
            }
        }
        usage.carry_back();
        Ok(usage)
    }

    fn leads(&self, type_id: u32) -> Leads {
        let Some(definition) = self.definition(type_id) else {
            return Leads::Nowhere;
        };
        match (definition.op, definition.operands) {
            (Some(Op::TypePointer), &[_, class, _])
                if class == StorageClass::PhysicalStorageBuffer as u32 =>
            {
                Leads::ToReferencedMemory
            }
            (Some(Op::TypePointer | Op::TypeImage | Op::TypeSampledImage), _) => Leads::ToVariable,
            _ => Leads::Nowhere,
        }
    }

    /// Notes where a new pointer or handle comes from.
    fn trace_result(&self, instruction: Instruction<'_>, usage: &mut Usage) {
        let (Some(op), &[result_type, result, ref inputs @ ..]) =
            (instruction.op, instruction.operands)
        else {
            return;
        };
        let (sources, step) = match op {
            Op::Load
            | Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::ImageTexelPointer
            | Op::Image
            | Op::CopyObject
            | Op::Bitcast
            | Op::ConvertUToPtr
            | Op::CompositeExtract
            | Op::FunctionParameter
            | Op::FunctionCall => (&inputs[..inputs.len().min(1)], 1),
            Op::SampledImage | Op::Select => (inputs, 1),
            Op::Phi => (inputs, 2),
            _ => return,
        };
        match self.leads(result_type) {
            Leads::Nowhere => {}
            Leads::ToReferencedMemory => usage.derive(result, REFERENCED_MEMORY),
            Leads::ToVariable => {
                if let (Op::AccessChain | Op::InBoundsAccessChain, &[base, index, ..]) =
                    (op, inputs)
                    && let Some(index) = self.definition(index)
                    && let (Some(Op::Constant), &[_, _, member]) = (index.op, index.operands)
                {
                    return usage.derive_member(result, base, member);
                }
                for &source in sources.iter().step_by(step) {
                    usage.derive(result, source);
                }
            }
        }
    }

    /// Notes what an instruction does to memory.
    fn trace_access(&self, instruction: Instruction<'_>, usage: &mut Usage) {
        let Some(op) = instruction.op else {
            return usage.note_all(instruction.operands, Access::READ_WRITE);
        };
        let (id, access) = match (op, instruction.operands) {
            // Loading an image's handle does not read its texels.
            (Op::Load, &[result_type, ..]) if self.leads(result_type) == Leads::ToVariable => {
                return;
            }
            (
                Op::Load
                | Op::AtomicLoad
                | Op::ImageRead
                | Op::ImageSparseRead
                | Op::CooperativeMatrixLoadKHR
                | Op::CooperativeMatrixLoadNV,
                &[_, _, source, ..],
            ) => (source, Access::READ),
            (Op::Store, &[target, value, ..]) => {
                usage.stored.push(value);
                (target, Access::WRITE)
            }
            (
                Op::AtomicStore
                | Op::ImageWrite
                | Op::CooperativeMatrixStoreKHR
                | Op::CooperativeMatrixStoreNV,
                &[target, ..],
            ) => (target, Access::WRITE),
            (Op::CopyMemory | Op::CopyMemorySized, &[target, source, ..]) => {
                usage.note(source, Access::READ);
                (target, Access::WRITE)
            }
            (Op::ArrayLength, &[_, _, buffer, ..]) => (buffer, Access::NONE),
            (op, &[_, _, target, ..]) if is_atomic_update(op) => (target, Access::READ_WRITE),
            (Op::ExtInst, &[_, _, set, number, _, output])
                if !self.non_semantic_sets.contains(&set) && has_output_pointer(number) =>
            {
                (output, Access::WRITE)
            }
            // Of an extension's instruction, assume the worst for every operand.
            (op, operands) if op as u32 >= FIRST_EXTENSION_OPCODE => {
                return usage.note_all(operands, Access::READ_WRITE);
            }
            _ => return,
        };
        usage.note(id, access);
    }
}

fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

/// `modf` and `frexp` write their second result through a pointer.
fn has_output_pointer(number: u32) -> bool {
    number == spirv::GlslStd450Op::Modf as u32 || number == spirv::GlslStd450Op::Frexp as u32
}
