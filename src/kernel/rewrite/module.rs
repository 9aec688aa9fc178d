//! A SPIR-V module, split into the sections that a rewrite adds to.

use spirv::{Decoration, Op, StorageClass};

use super::Place;
use crate::shader::reflect;

/// The number that names a type, a value or a function.
pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;
const VERSION_WORD: usize = 1;
const BOUND_WORD: usize = 3;
const VERSION_1_4: u32 = 0x0001_0400;

/// The instructions that may stand before the first type.
const PREAMBLE: [Op; 21] = [
    Op::Capability,
    Op::Extension,
    Op::ExtInstImport,
    Op::MemoryModel,
    Op::EntryPoint,
    Op::ExecutionMode,
    Op::ExecutionModeId,
    Op::String,
    Op::Source,
    Op::SourceContinued,
    Op::SourceExtension,
    Op::Name,
    Op::MemberName,
    Op::ModuleProcessed,
    Op::Decorate,
    Op::DecorateId,
    Op::DecorateString,
    Op::MemberDecorate,
    Op::MemberDecorateString,
    Op::DecorationGroup,
    Op::GroupDecorate,
];

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    /// Kept as a number, so that instructions newer than this crate pass through.
    opcode: u32,
    pub operands: Vec<u32>,
}

impl Instruction {
    pub fn new(op: Op, operands: &[u32]) -> Self {
        Self {
            opcode: op as u32,
            operands: operands.to_vec(),
        }
    }

    pub fn op(&self) -> Op {
        Op::from_u32(self.opcode).unwrap_or(Op::Nop)
    }

    /// The operation and its operands, for matching.
    pub fn parts(&self) -> (Op, &[u32]) {
        (self.op(), &self.operands)
    }
}

pub(super) struct Module {
    header: [u32; HEADER_WORDS],
    /// Capabilities, entry points, names and decorations.
    pub preamble: Vec<Instruction>,
    /// Types, constants and global variables.
    pub globals: Vec<Instruction>,
    pub functions: Vec<Instruction>,
}

impl Module {
    /// Returns `None` if the words are not a whole module.
    pub fn parse(words: &[u32]) -> Option<Self> {
        let (header, instructions) = reflect::split("", words).ok()?;
        let mut preamble: Vec<_> = instructions
            .iter()
            .map(|instruction| Instruction {
                opcode: instruction.opcode,
                operands: instruction.operands.to_vec(),
            })
            .collect();
        let functions = preamble.split_off(preamble.iter().position(|i| i.op() == Op::Function)?);
        let globals =
            preamble.split_off(preamble.iter().position(|i| !PREAMBLE.contains(&i.op()))?);
        Some(Self {
            header: *header,
            preamble,
            globals,
            functions,
        })
    }

    pub fn assemble(&self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for instruction in self
            .preamble
            .iter()
            .chain(&self.globals)
            .chain(&self.functions)
        {
            let (opcode, operands) = (instruction.opcode, &instruction.operands);
            reflect::Instruction {
                opcode,
                op: None,
                operands,
            }
            .write_to(&mut words);
        }
        words
    }

    /// Whether an entry point lists every global variable that it uses, or only inputs and outputs.
    pub fn interface_lists_all_globals(&self) -> bool {
        self.header[VERSION_WORD] >= VERSION_1_4
    }

    pub fn new_id(&mut self) -> Id {
        let id = self.header[BOUND_WORD];
        self.header[BOUND_WORD] = id.saturating_add(1);
        id
    }

    /// Declares a type that is distinct from every other.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.globals
            .push(Instruction::new(op, &[&[id], operands].concat()));
        id
    }

    /// Finds or declares a type, since SPIR-V forbids a second declaration of the simple ones.
    pub fn shared_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let declared = self.globals.iter().find_map(|global| match global.parts() {
            (found, [id, rest @ ..]) if found == op && rest == operands => Some(*id),
            _ => None,
        });
        declared.unwrap_or_else(|| self.new_type(op, operands))
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.shared_type(Op::TypePointer, &[class as u32, pointee])
    }

    /// The type that a pointer type points to.
    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        self.globals.iter().find_map(|global| match global.parts() {
            (Op::TypePointer, &[id, _, pointee]) if id == pointer => Some(pointee),
            _ => None,
        })
    }

    /// Declares a constant or a global variable.
    pub fn global(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let (id, instruction) = self.with_result(op, result_type, operands);
        self.globals.push(instruction);
        id
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let pointer = self.pointer_type(class, pointee);
        self.global(Op::Variable, pointer, &[class as u32])
    }

    /// Appends an instruction that has a result to the functions.
    pub fn value(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let (id, instruction) = self.with_result(op, result_type, operands);
        self.functions.push(instruction);
        id
    }

    /// Appends an instruction, as given, to the functions.
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.functions.push(Instruction::new(op, operands));
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        let operands = [&[target, decoration as u32], operands].concat();
        self.preamble
            .push(Instruction::new(Op::Decorate, &operands));
    }

    /// The ids that carry a decoration with this value.
    pub fn decorated(&self, decoration: Decoration, value: u32) -> Vec<Id> {
        let wanted = [decoration as u32, value];
        self.preamble
            .iter()
            .filter_map(|instruction| match instruction.parts() {
                (Op::Decorate, [target, rest @ ..]) if *rest == wanted => Some(*target),
                _ => None,
            })
            .collect()
    }

    /// Takes a decoration off an id.
    pub fn undecorate(&mut self, target: Id, decoration: Decoration) {
        self.preamble.retain(|instruction| {
            instruction.op() != Op::Decorate
                || !instruction
                    .operands
                    .starts_with(&[target, decoration as u32])
        });
    }

    /// The variables at a place in the descriptor sets.
    pub fn variables_at(&self, place: Place) -> Vec<Id> {
        let mut variables = self.decorated(Decoration::Binding, place.binding);
        let in_set = self.decorated(Decoration::DescriptorSet, place.set);
        variables.retain(|variable| in_set.contains(variable));
        variables
    }

    /// Gives a variable its place in the descriptor sets.
    pub fn place(&mut self, variable: Id, place: Place) {
        for (decoration, value) in [
            (Decoration::DescriptorSet, place.set),
            (Decoration::Binding, place.binding),
        ] {
            self.undecorate(variable, decoration);
            self.decorate(variable, decoration, &[value]);
        }
    }

    fn with_result(&mut self, op: Op, result_type: Id, operands: &[u32]) -> (Id, Instruction) {
        let id = self.new_id();
        (
            id,
            Instruction::new(op, &[&[result_type, id], operands].concat()),
        )
    }
}

/// A string as SPIR-V stores it: terminated, and padded to whole words.
pub(super) fn string_words(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (index % 4 * 8);
    }
    words
}
