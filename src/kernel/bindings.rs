//! The values that have been set, and what they give each slot.

use smallvec::SmallVec;

use super::constants::Constants;
use super::names::{Name, Names, Target};
use super::program::{Program, unique_number};
use super::slots::Slot;
use super::value::Source;
use super::{BindingFault, KernelError, check};

/// What a slot holds.
#[derive(Clone)]
pub(super) enum Held {
    /// Nothing, for this reason.
    Nothing(BindingFault),
    Resources(Source<'static>),
    Constants(Constants),
}

#[derive(Clone)]
pub(super) struct Bindings {
    /// By slot.
    pub held: Vec<Held>,
    /// By name: the last value given, and when. A replaced shader takes its values from these.
    given: Vec<Option<(u64, Source<'static>)>>,
    /// Changes with anything that goes into a descriptor set. Clones that share it bind the same.
    pub version: u64,
}

impl Bindings {
    pub fn new(program: &Program) -> Self {
        Self {
            held: program.slots.slots.iter().map(Held::new).collect(),
            given: vec![None; program.names.len()],
            version: unique_number(),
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
        let outcomes: SmallVec<_, 1> = (targets.iter())
            .map(|target| self.held[target.slot].after(&slots[target.slot], target, &source))
            .collect();
        if let Some(Err(fault)) = outcomes.first()
            && outcomes.iter().all(Result::is_err)
        {
            return Err(fault.clone().of(&slots[targets[0].slot].kernel, text));
        }
        for (target, outcome) in targets.iter().zip(outcomes) {
            match (outcome, &mut self.held[target.slot]) {
                (Err(_), Held::Constants(constants)) => constants.mark(target.member, false),
                (outcome, held) => *held = outcome.unwrap_or_else(Held::Nothing),
            }
        }
        let now = unique_number();
        if targets
            .iter()
            .any(|target| slots[target.slot].kind.is_some())
        {
            self.version = now;
        }
        self.given[name] = Some((now, source));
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
            if let Some(name) = to.names.find(&from[name].text) {
                bindings.set(to, name, source.clone())?;
            }
        }
        Ok(bindings)
    }
}

impl Held {
    fn new(slot: &Slot) -> Self {
        match slot.kind {
            Some(_) => Self::Nothing(BindingFault::Unset),
            None => Self::Constants(Constants::new(&slot.constants)),
        }
    }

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
        let mut constants = match self {
            Self::Constants(constants) => constants.clone(),
            _ => Constants::new(&slot.constants),
        };
        constants.set(slot, target.member, source)?;
        Ok(Self::Constants(constants))
    }
}
