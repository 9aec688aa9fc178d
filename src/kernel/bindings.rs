//! The values that have been set, and what they give each slot.

use std::borrow::Cow;

use super::constants::Constants;
use super::names::{Names, Target};
use super::program::Program;
use super::slots::{Slot, Use};
use super::value::Source;
use super::{BindingFault, KernelError, check};

/// A value for one dispatch, with the index of its name.
pub(super) type Override<'a> = (usize, Source<'a>);

/// What a slot holds.
#[derive(Clone)]
enum Held {
    /// Nothing, for this reason.
    Nothing(BindingFault),
    Resources(Source<'static>),
    Constants(Constants),
}

/// What a dispatch binds for a slot.
pub(super) enum Supply<'a> {
    Resources(&'a Source<'a>),
    Constants(Cow<'a, Constants>),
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
        let slots = &program.slots.slots;
        let targets = &program.names[name].targets;
        let source = source.into_owned();
        let outcomes: smallvec::SmallVec<[_; 1]> = (targets.iter())
            .map(|target| {
                let mut supply = self.supply(target.slot).ok();
                apply(&mut supply, &slots[target.declared_by], target, &source)?;
                Ok(match supply {
                    Some(Supply::Constants(constants)) => Held::Constants(constants.into_owned()),
                    _ => Held::Resources(source.clone()),
                })
            })
            .collect::<smallvec::SmallVec<[Result<Held, BindingFault>; 1]>>();
        if let Some(Err(fault)) = outcomes.first()
            && outcomes.iter().all(Result::is_err)
        {
            return Err(fault.clone().of(
                &slots[targets[0].declared_by].kernel,
                &program.names[name].text,
            ));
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

    /// What a kernel gets for a slot, once a dispatch's own values are laid over those that were set.
    #[inline]
    pub fn resolve<'a>(
        &'a self,
        program: &Program,
        kernel: &str,
        uses: &Use,
        overrides: &'a [Override<'a>],
    ) -> Result<Supply<'a>, KernelError> {
        let slots = &program.slots.slots;
        let held = self.supply(uses.slot);
        let reason = held.as_ref().err().copied();
        let mut supply = held.ok();
        for (name, source) in overrides {
            let name = &program.names[*name];
            for target in name
                .targets
                .iter()
                .filter(|target| target.slot == uses.slot)
            {
                apply(&mut supply, &slots[target.declared_by], target, source)
                    .map_err(|fault| fault.of(kernel, &name.text))?;
            }
        }
        let slot = &slots[uses.slot];
        let unset_member = match &supply {
            Some(Supply::Resources(_)) => None,
            Some(Supply::Constants(constants)) => uses
                .used_members
                .iter()
                .find(|&&member| !constants.is_set(member)),
            None => uses.used_members.first(),
        };
        match (supply, unset_member) {
            (Some(supply), None) => Ok(supply),
            (supply, member) => {
                let fault = reason
                    .filter(|_| supply.is_none())
                    .cloned()
                    .unwrap_or(BindingFault::Unset);
                Err(match slot.constants.as_ref().zip(member) {
                    Some((layout, &member)) => {
                        fault.of(kernel, &slot.member_name(&layout.members[member].name))
                    }
                    None => fault.of(kernel, slot.name()),
                })
            }
        }
    }

    #[inline]
    fn supply(&self, slot: usize) -> Result<Supply<'_>, &BindingFault> {
        match &self.held[slot] {
            Held::Nothing(reason) => Err(reason),
            Held::Resources(source) => Ok(Supply::Resources(source)),
            Held::Constants(constants) => Ok(Supply::Constants(Cow::Borrowed(constants))),
        }
    }
}

/// Checks a value against its declaration, and lays it over what a slot has so far.
#[inline]
fn apply<'a>(
    supply: &mut Option<Supply<'a>>,
    slot: &Slot,
    target: &Target,
    source: &'a Source<'a>,
) -> Result<(), BindingFault> {
    let is_constant =
        target.member.is_some() || matches!(source, Source::Numbers(_) | Source::Bytes(_));
    match (&slot.constants, &slot.kind) {
        (Some(layout), kind) if is_constant || kind.is_none() => {
            if !matches!(supply, Some(Supply::Constants(_))) {
                *supply = Some(Supply::Constants(Cow::Owned(Constants::new(layout))));
            }
            if let Some(Supply::Constants(constants)) = supply {
                constants
                    .to_mut()
                    .set(slot, layout, target.member, source)?;
            }
        }
        (_, Some(kind)) => {
            check::descriptors(kind, &slot.rule, source)?;
            *supply = Some(Supply::Resources(source));
        }
        (_, None) => {}
    }
    Ok(())
}
