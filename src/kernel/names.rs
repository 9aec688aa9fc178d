//! What each name in a shader stands for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::slots::{LIBRARY_PREFIX, Slot, Slots};
use super::{BindingFault, KernelError};
use crate::shader::{BindingKind, Shader};

/// Where a value goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Target {
    pub slot: usize,
    /// The member of a block of constants, or `None` for the whole slot.
    pub member: Option<usize>,
}

/// How directly a name means something. Where one name has several meanings, the first wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The name that the shader's code uses.
    Own,
    Block,
    /// A member, without the name of its block's variable.
    BareMember,
    /// Declared, but not ours to set.
    Refused,
    /// Declared, but used by no entry.
    Unused,
}

pub(super) struct Name {
    pub text: String,
    /// More than one if entries declare it differently; none if no entry uses it.
    pub targets: Vec<Target>,
    rank: Rank,
    /// The own names of the things that it could mean.
    meanings: Vec<String>,
    refusal: Option<KernelError>,
}

/// Every name of a shader.
pub(super) struct Names {
    shader: String,
    names: Vec<Name>,
    positions: FxHashMap<Box<str>, usize>,
}

impl Names {
    pub fn new(shader: &Shader, slots: &Slots, host_sets: &[u32]) -> Self {
        let mut found = Found::default();
        for (index, slot) in slots.slots.iter().enumerate() {
            found.add_slot(slot, index);
        }
        for (entry, needs) in shader.entries().iter().zip(&slots.needs) {
            let interface = entry.interface();
            for binding in interface
                .bindings
                .iter()
                .filter(|binding| host_sets.contains(&binding.set))
            {
                let members = binding.block().into_iter().flat_map(|block| &block.members);
                for name in binding
                    .names()
                    .chain(members.map(|member| member.name.as_str()))
                {
                    found.refuse(
                        name,
                        &needs.label,
                        BindingFault::InHostSet { set: binding.set },
                    );
                }
            }
            for name in interface
                .specialization_constants
                .iter()
                .filter_map(|constant| constant.name.as_ref())
            {
                found.refuse(name, &needs.label, BindingFault::Specialization);
            }
            for name in &interface.unused_names {
                found.at_rank(name, Rank::Unused);
            }
        }
        let mut names: Vec<_> = found.0.into_values().collect();
        for name in names.iter_mut().filter(|name| name.meanings.len() > 1) {
            name.refusal = Some(KernelError::AmbiguousName {
                shader: shader.name().to_owned(),
                name: name.text.clone(),
                meanings: name.meanings.clone(),
            });
        }
        Self {
            shader: shader.name().to_owned(),
            positions: (names.iter().map(|name| name.text.as_str().into()))
                .zip(0..)
                .collect(),
            names,
        }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The index of a name that can be set.
    #[inline]
    pub fn find(&self, text: &str) -> Option<usize> {
        self.declared(text)
            .filter(|&index| self.names[index].refusal.is_none())
    }

    /// Why [`find`](Self::find) gives nothing for a name.
    #[cold]
    pub fn refusal(&self, text: &str) -> KernelError {
        let refusal = self
            .declared(text)
            .and_then(|index| self.names[index].refusal.clone());
        refusal.unwrap_or_else(|| self.unknown(text))
    }

    #[inline]
    fn declared(&self, text: &str) -> Option<usize> {
        self.position(text).or_else(|| self.unused_member(text))
    }

    #[inline]
    fn position(&self, text: &str) -> Option<usize> {
        self.positions.get(text).copied()
    }

    /// Unused names are known only one by one, so `block.member` is taken apart.
    #[cold]
    fn unused_member(&self, text: &str) -> Option<usize> {
        let unused = |part| {
            self.position(part)
                .filter(|&index| self.names[index].rank == Rank::Unused)
        };
        let (block, member) = text.split_once('.')?;
        unused(member).and(unused(block))
    }

    fn unknown(&self, text: &str) -> KernelError {
        let listed = self
            .names
            .iter()
            .filter(|name| matches!(name.rank, Rank::Own | Rank::Unused));
        let mut valid: Vec<_> = listed
            .map(|name| name.text.clone())
            .filter(|name| !name.starts_with(LIBRARY_PREFIX))
            .collect();
        valid.sort();
        KernelError::UnknownName {
            owner: self.shader.clone(),
            name: text.to_owned(),
            valid,
        }
    }
}

impl std::ops::Index<usize> for Names {
    type Output = Name;

    fn index(&self, index: usize) -> &Name {
        &self.names[index]
    }
}

#[derive(Default)]
struct Found(BTreeMap<String, Name>);

impl Found {
    fn add_slot(&mut self, slot: &Slot, position: usize) {
        let whole = Target {
            slot: position,
            member: None,
        };
        // A block of constants without a variable is known to the code only by its members.
        let has_own_name = slot.instance_name.is_some() || slot.constants.members.is_empty();
        for (index, name) in slot.names.iter().enumerate() {
            let rank = if index == 0 && has_own_name {
                Rank::Own
            } else {
                Rank::Block
            };
            self.add(name, rank, slot.name(), whole);
        }
        if let Some(BindingKind::StorageBuffer(block) | BindingKind::UniformBuffer(block)) =
            &slot.kind
            && slot.constants.members.is_empty()
        {
            match block.members.as_slice() {
                [only] => self.add(&only.name, Rank::BareMember, slot.name(), whole),
                members => members.iter().for_each(|member| {
                    let buffer = slot.name().to_owned();
                    self.refuse(
                        &member.name,
                        &slot.kernel,
                        BindingFault::InBuffer { buffer },
                    );
                }),
            }
        }
        for (index, member) in slot.constants.members.iter().enumerate() {
            let target = Target {
                member: Some(index),
                ..whole
            };
            let own_name = slot.member_name(&member.name);
            self.add(&own_name, Rank::Own, &own_name, target);
            self.add(&member.name, Rank::BareMember, &own_name, target);
        }
    }

    fn add(&mut self, text: &str, rank: Rank, meaning: &str, target: Target) {
        if let Some(name) = self.at_rank(text, rank) {
            if !name.targets.contains(&target) {
                name.targets.push(target);
            }
            if !name.meanings.iter().any(|known| known == meaning) {
                name.meanings.push(meaning.to_owned());
            }
        }
    }

    fn refuse(&mut self, text: &str, kernel: &str, fault: BindingFault) {
        if let Some(name) = self.at_rank(text, Rank::Refused) {
            name.refusal.get_or_insert_with(|| fault.of(kernel, text));
        }
    }

    /// The name's record, unless it already has a more direct meaning.
    fn at_rank(&mut self, text: &str, rank: Rank) -> Option<&mut Name> {
        if text.is_empty() {
            return None;
        }
        let fresh = || Name {
            text: text.to_owned(),
            targets: Vec::new(),
            rank,
            meanings: Vec::new(),
            refusal: None,
        };
        let name = self.0.entry(text.to_owned()).or_insert_with(fresh);
        if rank < name.rank {
            *name = fresh();
        }
        (name.rank == rank).then_some(name)
    }
}
