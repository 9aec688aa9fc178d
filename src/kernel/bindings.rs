//! The values that have been set, and what they give each slot.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::constants::Constants;
use super::names::{Name, Names, Target};
use super::program::Program;
use super::slots::{Slot, Use};
use super::value::Source;
use super::{BindingFault, KernelError, check};

/// A value for one dispatch.
pub(super) struct Override<'a> {
    pub name: &'a Name,
    pub source: Source<'a>,
}

/// What a slot holds.
#[derive(Clone)]
enum Held {
    /// Nothing, for this reason.
    Nothing(BindingFault),
    Resources(Source<'static>),
    Constants(Constants),
}

#[derive(Clone)]
pub(super) struct Bindings {
    /// By slot.
    held: Vec<Held>,
    /// By name: the last value given, and when. A replaced shader takes its values from these.
    given: Vec<Option<(u64, Source<'static>)>>,
    clock: u64,
}

impl Bindings {
    pub fn new(program: &Program) -> Self {
        Self {
            held: vec![Held::Nothing(BindingFault::Unset); program.slots.slots.len()],
            given: vec![None; program.names.len()],
            clock: 0,
        }
    }

    /// Gives a name its value.
    ///
    /// Where entries declare the name differently, it is enough that one of them takes the value;
    /// the others are left unset. If none does, nothing changes.
    pub fn set(
        &mut self,
        program: &Program,
        name: usize,
        source: Source<'_>,
    ) -> Result<(), KernelError> {
        let (slots, Name { text, targets, .. }) = (&program.slots.slots, &program.names[name]);
        let source = source.into_owned();
        let outcomes: SmallVec<[_; 1]> = (targets.iter())
            .map(|target| self.held[target.slot].after(&slots[target.slot], target, &source))
            .collect();
        if let Some(Err(fault)) = outcomes.first()
            && outcomes.iter().all(Result::is_err)
        {
            return Err(fault.clone().of(&slots[targets[0].slot].kernel, text));
        }
        for (target, outcome) in targets.iter().zip(outcomes) {
            match (outcome, &mut self.held[target.slot]) {
                (Err(_), Held::Constants(constants)) => constants.unset(target.member),
                (outcome, held) => *held = outcome.unwrap_or_else(Held::Nothing),
            }
        }
        self.clock += 1;
        self.given[name] = Some((self.clock, source));
        Ok(())
    }

    /// The same values, set in the same order, for another program. Names that it lacks are dropped.
    pub fn carry_over(&self, from: &Names, to: &Program) -> Result<Self, KernelError> {
        let mut given: Vec<_> = (self.given.iter().enumerate())
            .filter_map(|(name, given)| Some((name, given.as_ref()?)))
            .collect();
        given.sort_by_key(|(_, (time, _))| *time);
        let mut bindings = Self::new(to);
        for (name, (_, source)) in given {
            if let Ok(name) = to.names.resolve(&from[name].text) {
                bindings.set(to, name, source.clone())?;
            }
        }
        Ok(bindings)
    }
}

impl Held {
    /// What the slot would hold with a value laid over this.
    fn after(
        &self,
        slot: &Slot,
        target: &Target,
        source: &Source<'static>,
    ) -> Result<Self, BindingFault> {
        if let Some(kind) = slot.descriptor_for(target, source) {
            check::descriptors(kind, &slot.rule, source)?;
            return Ok(Self::Resources(source.clone()));
        }
        let mut constants = self.constants(slot).into_owned();
        constants.set(slot, target.member, source)?;
        Ok(Self::Constants(constants))
    }

    #[inline]
    fn constants(&self, slot: &Slot) -> Cow<'_, Constants> {
        match self {
            Self::Constants(constants) => Cow::Borrowed(constants),
            _ => Cow::Owned(Constants::new(&slot.constants)),
        }
    }
}

/// The values that one dispatch sees: its own, over those that were set.
pub(super) struct Values<'a> {
    pub bindings: &'a Bindings,
    pub overrides: &'a [Override<'a>],
    pub slots: &'a [Slot],
    /// What errors call the kernel.
    pub kernel: &'a str,
}

impl<'a> Values<'a> {
    /// The resources in a slot, or `None` if it holds constants or nothing.
    #[inline]
    pub fn resources(&self, index: usize) -> Result<Option<&'a Source<'a>>, KernelError> {
        for Override { name, source } in self.overrides.iter().rev() {
            if let Some(target) = name.target_in(index) {
                let slot = &self.slots[index];
                let Some(kind) = slot.descriptor_for(target, source) else {
                    return Ok(None);
                };
                check::descriptors(kind, &slot.rule, source)
                    .map_err(|fault| fault.of(self.kernel, &name.text))?;
                return Ok(Some(source));
            }
        }
        Ok(match &self.bindings.held[index] {
            Held::Resources(source) => Some(source),
            _ => None,
        })
    }

    /// The constants in a slot that holds no resources, with every member that is used set.
    #[inline]
    pub fn constants(&self, uses: &Use) -> Result<Cow<'a, Constants>, KernelError> {
        let slot = &self.slots[uses.slot];
        if slot.constants.members.is_empty() {
            return Err(self.unset(uses.slot, slot.name()));
        }
        let mut constants = self.bindings.held[uses.slot].constants(slot);
        for Override { name, source } in self.overrides {
            if let Some(target) = name.target_in(uses.slot)
                && slot.descriptor_for(target, source).is_none()
            {
                constants
                    .to_mut()
                    .set(slot, target.member, source)
                    .map_err(|fault| fault.of(self.kernel, &name.text))?;
            }
        }
        match uses
            .used_members
            .iter()
            .find(|&&member| !constants.is_set(member))
        {
            Some(&member) => Err(self.unset(
                uses.slot,
                &slot.member_name(&slot.constants.members[member].name),
            )),
            None => Ok(constants),
        }
    }

    /// The resources of a descriptor that the source declares under several names.
    ///
    /// One of the names is enough. Two that differ are a mistake, most likely a repeated `binding`.
    pub fn shared_resources(
        &self,
        views: impl IntoIterator<Item = usize>,
    ) -> Result<&'a Source<'a>, KernelError> {
        let (mut found, mut last): (Option<(usize, &Source<'_>)>, _) = (None, 0);
        for view in views {
            match (found, self.resources(view)?) {
                (Some((other, earlier)), Some(source)) if !source.is_same_buffer(earlier) => {
                    let other = self.slots[other].name().to_owned();
                    return Err(BindingFault::SharesBinding { other }
                        .of(self.kernel, self.slots[view].name()));
                }
                (_, source) => found = found.or(source.map(|source| (view, source))),
            }
            last = view;
        }
        found
            .map(|(_, source)| source)
            .ok_or_else(|| self.unset(last, self.slots[last].name()))
    }

    #[cold]
    fn unset(&self, slot: usize, name: &str) -> KernelError {
        match &self.bindings.held[slot] {
            Held::Nothing(reason) => reason.clone().of(self.kernel, name),
            _ => BindingFault::Unset.of(self.kernel, name),
        }
    }
}
