//! Collects and checks everything that one dispatch binds. Nothing here touches a device.

use std::ops::Range;

use ash::vk;
use smallvec::SmallVec;

use super::bindings::Held;
use super::names::{Name, Target};
use super::pipelines::{Adaptation, DescriptorShape, Found};
use super::slots::{Descriptor, Needs, Slot, Use};
use super::value::{Resources, Source};
use super::{BindingFault, KernelError, Kernels, check, constants};
use crate::gpu::{BindingKind, Buffer, ResourceRef};

/// A value for one dispatch.
pub(super) struct Override<'a> {
    pub name: &'a Name,
    pub target: &'a Target,
    pub source: Source<'a>,
}

/// What a dispatch binds, in the pipeline's order.
#[derive(Default)]
pub(super) struct Gathered<'a> {
    /// `None` stands for the next of `uniforms`, which has no buffer yet.
    pub resources: SmallVec<Option<ResourceRef<'a>>, 8>,
    /// Every block of constants, end to end.
    pub bytes: SmallVec<u8, 128>,
    /// Ranges of `bytes`. `None` stands for the grid.
    pub uniforms: SmallVec<Option<Range<usize>>, 2>,
    pub push_constants: Range<usize>,
    /// The buffers that constants point to.
    pub references: Vec<&'a Buffer<u8>>,
    pub host_sets: SmallVec<vk::DescriptorSet, 2>,
    pub adaptation: Adaptation,
}

impl<'a> Gathered<'a> {
    pub fn add_uniform(&mut self, bytes: Option<Range<usize>>) {
        self.resources.push(None);
        self.uniforms.push(bytes);
    }

    #[inline]
    fn add_resources(
        &mut self,
        descriptor: usize,
        shape: DescriptorShape,
        source: &'a Source<'a>,
    ) -> Result<(), BindingFault> {
        let is_srgb = |resource| {
            shape.kind == BindingKind::StorageImage
                && matches!(resource, ResourceRef::Image(image) if image.is_srgb())
        };
        let (found, srgb_images) = match source.resources() {
            Resources::One(resource) => {
                self.resources.push(Some(resource));
                (1, usize::from(is_srgb(resource)))
            }
            Resources::List(list) => {
                self.resources
                    .extend(list.iter().map(|resource| Some(resource.borrowed())));
                (
                    list.len(),
                    list.iter()
                        .filter(|resource| is_srgb(resource.borrowed()))
                        .count(),
                )
            }
        };
        match shape.count.map(|count| count as usize) {
            Some(expected) if expected != found => {
                return Err(BindingFault::ArrayLength { expected, found });
            }
            Some(_) => {}
            None => self
                .adaptation
                .array_lengths
                .push(u32::try_from(found).unwrap_or(u32::MAX)),
        }
        if srgb_images == found {
            self.adaptation.srgb_images.push(descriptor);
        } else if srgb_images > 0 {
            return Err(BindingFault::MixedColourSpaces);
        }
        Ok(())
    }
}

/// The values that one dispatch sees: its own, over those that were set.
pub(super) struct Values<'a> {
    kernels: &'a Kernels,
    shapes: &'a [DescriptorShape],
    needs: &'a Needs,
    slots: &'a [Slot],
    held: &'a [Held],
    overrides: &'a [Override<'a>],
}

impl<'a> Values<'a> {
    #[inline]
    pub fn new(kernels: &'a Kernels, kernel: &'a Found, overrides: &'a [Override<'a>]) -> Self {
        let slots = &kernels.program.slots;
        Self {
            kernels,
            shapes: &kernel.recipe.descriptors,
            needs: &slots.needs[kernel.recipe.entry],
            slots: &slots.slots,
            held: &kernels.bindings.held,
            overrides,
        }
    }

    pub fn gather(&self, gathered: &mut Gathered<'a>) -> Result<(), KernelError> {
        for (index, (descriptor, shape)) in
            self.needs.descriptors.iter().zip(self.shapes).enumerate()
        {
            let Some(uses) = &descriptor.uses else {
                gathered.add_uniform(None);
                continue;
            };
            let source = if descriptor.other_views.is_empty() {
                self.resources(uses.slot)?
            } else {
                Some(self.shared_resources(uses, descriptor)?)
            };
            if let Some(source) = source {
                gathered
                    .add_resources(index, *shape, source)
                    .map_err(|fault| self.error(fault, self.slots[uses.slot].name()))?;
            } else {
                let bytes = self.constants(uses, gathered)?;
                gathered.add_uniform(Some(bytes));
            }
        }
        for (&(set, _), descriptors) in self
            .kernels
            .program
            .host_layouts
            .iter()
            .zip(&self.kernels.host_sets)
        {
            if self.needs.host_sets.contains(&set) {
                let unset = || self.error(BindingFault::Unset, &format!("set = {set}"));
                gathered.host_sets.push(descriptors.ok_or_else(unset)?);
            }
        }
        self.gather_push_constants(gathered)
    }

    /// Whether the descriptors are all as they were set, with only push constants given anew.
    #[inline]
    pub fn binds_only_what_was_set(&self) -> bool {
        self.overrides
            .iter()
            .all(|given| self.slots[given.target.slot].kind.is_none())
    }

    #[inline]
    pub fn gather_push_constants(&self, gathered: &mut Gathered<'a>) -> Result<(), KernelError> {
        if let Some(uses) = &self.needs.push_constants {
            gathered.push_constants = self.constants(uses, gathered)?;
        }
        Ok(())
    }

    /// The resources in a slot, or `None` if it holds constants or nothing.
    #[inline(always)]
    fn resources(&self, index: usize) -> Result<Option<&'a Source<'a>>, KernelError> {
        let Some(Override {
            name,
            target,
            source,
        }) = self
            .overrides
            .iter()
            .rfind(|given| given.target.slot == index)
        else {
            return Ok(match &self.held[index] {
                Held::Resources(source) => Some(source),
                _ => None,
            });
        };
        let slot = &self.slots[index];
        let Some(kind) = slot.descriptor_for(target, source) else {
            return Ok(None);
        };
        check::descriptors(kind, &slot.rule, source)
            .map_err(|fault| self.error(fault, &name.text))?;
        Ok(Some(source))
    }

    /// The resources of a descriptor that the source declares under several names.
    ///
    /// One of the names is enough. Two that differ are a mistake, most likely a repeated `binding`.
    #[inline(never)]
    fn shared_resources(
        &self,
        uses: &Use,
        descriptor: &Descriptor,
    ) -> Result<&'a Source<'a>, KernelError> {
        let mut found: Option<(usize, &Source<'_>)> = None;
        for &view in [uses.slot].iter().chain(&descriptor.other_views) {
            match (found, self.resources(view)?) {
                (Some((other, earlier)), Some(source)) if !source.is_same_buffer(earlier) => {
                    let other = self.slots[other].name().to_owned();
                    return Err(self.error(
                        BindingFault::SharesBinding { other },
                        self.slots[view].name(),
                    ));
                }
                (_, source) => found = found.or(source.map(|source| (view, source))),
            }
        }
        found
            .map(|(_, source)| source)
            .ok_or_else(|| self.unset(uses.slot, None))
    }

    /// Adds the bytes of a slot that holds no resources, and returns where they lie.
    fn constants(
        &self,
        uses: &Use,
        gathered: &mut Gathered<'a>,
    ) -> Result<Range<usize>, KernelError> {
        let slot = &self.slots[uses.slot];
        if slot.constants.members.is_empty() {
            return Err(self.unset(uses.slot, None));
        }
        let start = gathered.bytes.len();
        let is_set: &[bool] = if let Held::Constants(held) = &self.held[uses.slot] {
            gathered.bytes.extend_from_slice_copy(&held.bytes);
            for (_, buffer) in &held.references {
                gathered.references.push(buffer);
            }
            &held.is_set
        } else {
            gathered
                .bytes
                .resize(start + constants::block_bytes(&slot.constants), 0);
            &[]
        };
        let block = &mut gathered.bytes[start..];
        let is_for_block = |given: &&Override<'_>| {
            given.target.slot == uses.slot
                && slot.descriptor_for(given.target, &given.source).is_none()
        };
        for Override {
            name,
            target,
            source,
        } in self.overrides.iter().filter(is_for_block)
        {
            let written = constants::write_block(slot, target.member, source, block);
            if let Some(buffer) = written.map_err(|fault| self.error(fault, &name.text))? {
                gathered.references.push(buffer);
            }
        }
        for &member in &uses.used_members {
            let sets_it =
                |given: &Override<'_>| given.target.member.is_none_or(|index| index == member);
            if is_set.get(member) != Some(&true)
                && !self.overrides.iter().filter(is_for_block).any(sets_it)
            {
                return Err(self.unset(uses.slot, Some(member)));
            }
        }
        Ok(start..start + block.len())
    }

    #[cold]
    fn unset(&self, index: usize, member: Option<usize>) -> KernelError {
        let slot = &self.slots[index];
        let fault = match &self.held[index] {
            Held::Nothing(reason) => reason.clone(),
            _ => BindingFault::Unset,
        };
        match member {
            Some(member) => self.error(
                fault,
                &slot.member_name(&slot.constants.members[member].name),
            ),
            None => self.error(fault, slot.name()),
        }
    }

    #[cold]
    fn error(&self, fault: BindingFault, name: &str) -> KernelError {
        fault.of(&self.needs.label, name)
    }
}
