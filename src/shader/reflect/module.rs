//! A SPIR-V module split into instructions and indexed by id.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use super::{Instruction, Result, split};
use crate::shader::{MAX_KERNELS, ShaderError};

/// How deep types and constant expressions may nest.
const MAX_DEPTH: usize = 128;

/// The budget for walking types, in which a byte of a name is one step. Types can share parts, so
/// their trees can be exponentially larger than the module.
const MAX_STEPS: usize = 1 << 22;
const STEPS_PER_VISIT: usize = 16;

/// Each entry point's interface takes a pass over the module.
const MAX_WORDS_READ: usize = 1 << 28;

pub(crate) struct EntryPoint {
    pub name: String,
    pub function: u32,
}

/// A variable outside any function.
pub(crate) struct Variable {
    pub id: u32,
    pub class: Option<StorageClass>,
    pub(super) pointer_type: u32,
}

#[derive(Default)]
pub(super) struct Function<'a> {
    pub parameters: Vec<u32>,
    pub body: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub(super) shader: &'a str,
    pub(super) version: (u8, u8),
    pub(super) capabilities: Vec<u32>,
    pub(super) extensions: Vec<String>,
    /// Instruction sets that hold only debug information and the like.
    pub(super) non_semantic_sets: HashSet<u32>,
    pub(super) execution_modes: Vec<Instruction<'a>>,
    pub(super) specialization_constants: Vec<u32>,
    pub(super) workgroup_size_constant: Option<u32>,
    pub(super) functions: HashMap<u32, Function<'a>>,
    pub variables: Vec<Variable>,
    entry_points: Vec<EntryPoint>,
    /// Types and constants.
    definitions: HashMap<u32, Instruction<'a>>,
    /// By id and member.
    names: HashMap<(u32, Option<u32>), String>,
    /// The first operand, by id, member and decoration.
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
    steps: Cell<usize>,
}

impl<'a> Module<'a> {
    pub fn parse(shader: &'a str, words: &'a [u32]) -> Result<Self> {
        let mut module = Self {
            shader,
            ..Self::default()
        };
        let (header, instructions) = split(shader, words)?;
        let [_, major, minor, _] = header[1].to_be_bytes();
        module.version = (major, minor);

        let mut instructions = instructions.into_iter();
        while let Some(instruction) = instructions.next() {
            if instruction.op == Some(Op::Function) {
                let id = module.operand(instruction, 1)?;
                let function = module.read_function(&mut instructions)?;
                module.functions.insert(id, function);
            } else {
                module.index(instruction)?;
            }
        }
        if module.functions.is_empty() {
            return Err(module.truncated("it ends before its first function"));
        }
        if module.entry_points.is_empty() {
            let shader = shader.to_owned();
            return Err(ShaderError::NoComputeEntry { shader });
        }
        if module.entry_points.len().saturating_mul(words.len()) > MAX_WORDS_READ {
            return Err(
                module.too_large("words, counted once for each entry point", MAX_WORDS_READ)
            );
        }
        Ok(module)
    }

    fn read_function(
        &self,
        instructions: &mut impl Iterator<Item = Instruction<'a>>,
    ) -> Result<Function<'a>> {
        let mut function = Function::default();
        for instruction in instructions {
            match instruction.op {
                Some(Op::FunctionEnd) => return Ok(function),
                Some(Op::FunctionParameter) => {
                    function.parameters.push(self.operand(instruction, 1)?);
                }
                _ => {}
            }
            function.body.push(instruction);
        }
        Err(self.truncated("it ends inside a function"))
    }

    fn index(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let Some(op) = instruction.op else {
            return Ok(());
        };
        let first = |values: &[u32]| values.first().copied().unwrap_or(0);
        match (op, instruction.operands) {
            (Op::Capability, &[capability]) => self.capabilities.push(capability),
            (Op::Extension, name) => self.extensions.push(string(name)),
            (Op::ExtInstImport, [id, name @ ..]) if string(name).starts_with("NonSemantic.") => {
                self.non_semantic_sets.insert(*id);
            }
            (Op::EntryPoint, [model, function, name @ ..])
                if *model == ExecutionModel::GLCompute as u32 =>
            {
                if self.entry_points.len() == MAX_KERNELS {
                    return Err(self.too_large("entry points", MAX_KERNELS));
                }
                self.entry_points.push(EntryPoint {
                    name: string(name),
                    function: *function,
                });
            }
            (Op::ExecutionMode | Op::ExecutionModeId, _) => self.execution_modes.push(instruction),
            (Op::Name, [id, name @ ..]) => {
                self.names.insert((*id, None), string(name));
            }
            (Op::MemberName, [id, member, name @ ..]) => {
                self.names.insert((*id, Some(*member)), string(name));
            }
            (Op::Decorate, [id, decoration, values @ ..]) => {
                let value = first(values);
                self.decorations.insert((*id, None, *decoration), value);
                if *decoration == Decoration::BuiltIn as u32
                    && value == spirv::BuiltIn::WorkgroupSize as u32
                {
                    self.workgroup_size_constant = Some(*id);
                }
            }
            (Op::MemberDecorate, [id, member, decoration, values @ ..]) => {
                self.decorations
                    .insert((*id, Some(*member), *decoration), first(values));
            }
            (Op::DecorationGroup, _) => return Err(self.unsupported("decoration groups")),
            (Op::UntypedVariableKHR, _) => return Err(self.unsupported("untyped pointers")),
            (Op::Variable, &[pointer_type, id, class, ..]) => self.variables.push(Variable {
                id,
                class: StorageClass::from_u32(class),
                pointer_type,
            }),
            (Op::TypeForwardPointer, _) => {}
            (op, &[id, ..]) if op.is_type() => {
                self.definitions.insert(id, instruction);
            }
            (op, &[_, id, ..]) if op.is_constant() => {
                self.definitions.insert(id, instruction);
                if matches!(
                    op,
                    Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
                ) {
                    self.specialization_constants.push(id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The compute entry points. There is at least one.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    pub fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        let key = (id, None, decoration as u32);
        self.decorations.get(&key).copied()
    }

    pub(super) fn member_decoration(&self, id: u32, member: u32, which: Decoration) -> Option<u32> {
        let key = (id, Some(member), which as u32);
        self.decorations.get(&key).copied()
    }

    /// The name of an id or of one of its members. It is empty if there is none.
    pub(super) fn name(&self, id: u32, member: Option<u32>) -> Result<String> {
        let name = self.names.get(&(id, member)).map_or("", String::as_str);
        self.spend(name.len())?;
        Ok(name.to_owned())
    }

    /// A type or a constant, for a walk that is `depth` levels into a tree of them.
    pub(super) fn visit(&self, id: u32, depth: usize) -> Result<Instruction<'a>> {
        if depth > MAX_DEPTH {
            return Err(self.too_large("levels of nested types or constants", MAX_DEPTH));
        }
        self.spend(STEPS_PER_VISIT)?;
        self.definition(id)
            .ok_or_else(|| self.malformed(format!("%{id} is not a type or a constant")))
    }

    pub(super) fn definition(&self, id: u32) -> Option<Instruction<'a>> {
        self.definitions.get(&id).copied()
    }

    /// The type of a variable's contents.
    pub(super) fn pointee(&self, variable: &Variable) -> Result<u32> {
        self.operand(self.visit(variable.pointer_type, 0)?, 2)
    }

    pub(super) fn operand(&self, instruction: Instruction<'_>, index: usize) -> Result<u32> {
        instruction.operands.get(index).copied().ok_or_else(|| {
            let opcode = instruction.opcode;
            self.malformed(format!("an instruction with opcode {opcode} is too short"))
        })
    }

    fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MAX_STEPS {
            return Err(self.too_large("parts in its types", MAX_STEPS / STEPS_PER_VISIT));
        }
        Ok(())
    }

    pub(super) fn truncated(&self, problem: impl Into<String>) -> ShaderError {
        ShaderError::Truncated {
            shader: self.shader.to_owned(),
            problem: problem.into(),
        }
    }

    pub(super) fn malformed(&self, problem: impl Into<String>) -> ShaderError {
        ShaderError::Malformed {
            shader: self.shader.to_owned(),
            problem: problem.into(),
        }
    }

    pub(super) fn unsupported(&self, feature: impl Into<String>) -> ShaderError {
        ShaderError::Unsupported {
            shader: self.shader.to_owned(),
            feature: feature.into(),
        }
    }

    fn too_large(&self, what: &'static str, limit: usize) -> ShaderError {
        ShaderError::TooLarge {
            shader: self.shader.to_owned(),
            what,
            limit,
        }
    }
}

/// The string at the start of `words`, which ends at its first zero byte.
fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
