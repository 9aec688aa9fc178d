//! The resources and constants that a shader's entries share, and which of them each entry uses.

use std::collections::HashMap;

use super::check::BufferRule;
use super::grid::GRID_BLOCK;
use super::names::Target;
use super::rewrite::Place;
use super::value::Source;
use crate::shader::{Binding, BindingKind, DescriptorCount, Entry, Interface, Shader, Struct};

pub(super) use crate::shader::LIBRARY_PREFIX;

/// One declaration. Entries that declare a name alike share its slot, and so its value.
pub(super) struct Slot {
    /// The name of the variable, if it has one.
    pub instance_name: Option<String>,
    /// Every name for the whole of it, most natural first.
    pub names: Vec<String>,
    /// What errors call the first kernel that uses it.
    pub kernel: String,
    /// The descriptor's kind; `None` for push constants.
    pub kind: Option<BindingKind>,
    pub rule: BufferRule,
    /// The members that can be set as constants, if there are any.
    pub constants: Struct,
    /// What its buffer references may point to.
    pub referenced_blocks: Vec<Struct>,
}

impl Slot {
    pub fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    /// The kind of descriptor that a value is meant for, or `None` if it is meant for the constants.
    #[inline]
    pub fn descriptor_for(&self, target: &Target, source: &Source<'_>) -> Option<&BindingKind> {
        let is_constant =
            target.member.is_some() || matches!(source, Source::Numbers(_) | Source::Bytes(_));
        self.kind
            .as_ref()
            .filter(|_| !is_constant || self.constants.members.is_empty())
    }

    /// The name by which the shader's code calls a member.
    pub fn member_name(&self, member: &str) -> String {
        match &self.instance_name {
            Some(instance) => format!("{instance}.{member}"),
            None => member.to_owned(),
        }
    }
}

/// An entry's use of a slot.
pub(super) struct Use {
    pub slot: usize,
    /// The constants that must be set before it runs.
    pub used_members: Vec<usize>,
}

/// A descriptor that we bind for an entry.
pub(super) struct Descriptor {
    /// `None` for the grid, which each dispatch fills.
    pub uses: Option<Use>,
    /// The slots of other declarations at the same place.
    pub other_views: Vec<usize>,
    /// Its index among the interface's bindings.
    pub binding: usize,
    /// Where it is bound, which is not where it is declared if it had to leave a host's set.
    pub place: Place,
    pub writes: bool,
}

/// What one entry needs bound.
pub(super) struct Needs {
    /// What errors call the entry.
    pub label: String,
    pub descriptors: Vec<Descriptor>,
    pub push_constants: Option<Use>,
    /// The host's descriptor sets that it uses.
    pub host_sets: Vec<u32>,
    /// A place that nothing takes.
    pub free_place: Place,
}

/// The slots of a whole shader.
#[derive(Default)]
pub(super) struct Slots {
    pub slots: Vec<Slot>,
    /// Parallel to the shader's entries.
    pub needs: Vec<Needs>,

    by_name: HashMap<String, Vec<usize>>,
}

impl Slots {
    pub fn new(shader: &Shader, host_sets: &[u32]) -> Self {
        let mut slots = Self::default();
        for entry in shader.entries() {
            let needs = slots.add_entry(shader, entry, host_sets);
            slots.needs.push(needs);
        }

        slots
    }

    fn add_entry(&mut self, shader: &Shader, entry: &Entry, host_sets: &[u32]) -> Needs {
        let interface = entry.interface();
        let mut needs = Needs {
            label: format!("`{}` of {}", entry.name(), shader.name()),
            descriptors: Vec::new(),
            push_constants: None,
            host_sets: Vec::new(),
            free_place: free_place(interface, host_sets),
        };
        for (index, binding) in interface.bindings.iter().enumerate() {
            let mut place = Place {
                set: binding.set,
                binding: binding.binding,
            };
            if host_sets.contains(&binding.set) {
                if !binding.names().any(|name| name.starts_with(LIBRARY_PREFIX)) {
                    needs.host_sets.push(binding.set);
                    continue;
                }
                place = needs.free_place;
                needs.free_place.binding = place.binding.saturating_add(1);
            }
            let uses = (binding.name() != GRID_BLOCK)
                .then(|| self.add_binding(binding, interface, &needs.label));
            let writes = binding.access.write;
            match needs
                .descriptors
                .last_mut()
                .filter(|earlier| earlier.place == place)
            {
                Some(earlier) => {
                    earlier.writes |= writes;
                    earlier.other_views.extend(uses.map(|view| view.slot));
                }
                None => needs.descriptors.push(Descriptor {
                    uses,
                    other_views: Vec::new(),
                    binding: index,
                    place,
                    writes,
                }),
            }
        }
        needs.host_sets.dedup();
        needs.push_constants = interface.push_constants.as_ref().map(|block| {
            let names = block.instance_name.iter().chain([&block.layout.name]);
            self.add(Slot {
                instance_name: block.instance_name.clone(),
                names: names.filter(|name| !name.is_empty()).cloned().collect(),
                kernel: needs.label.clone(),
                kind: None,
                rule: BufferRule::default(),
                constants: block.layout.clone(),
                referenced_blocks: interface.referenced_blocks.clone(),
            })
        });
        needs
    }

    fn add_binding(&mut self, binding: &Binding, interface: &Interface, kernel: &str) -> Use {
        let constants = match (&binding.kind, &binding.count) {
            (BindingKind::UniformBuffer(block), DescriptorCount::One) => block.clone(),
            _ => Struct {
                name: String::new(),
                members: Vec::new(),
            },
        };
        self.add(Slot {
            instance_name: binding.instance_name.clone(),
            names: binding.names().map(str::to_owned).collect(),
            kernel: kernel.to_owned(),
            kind: Some(binding.kind.clone()),
            rule: binding.block().map(BufferRule::new).unwrap_or_default(),
            constants,
            referenced_blocks: interface.referenced_blocks.clone(),
        })
    }

    /// Finds or adds the slot. Which members are used is the entry's affair, not the slot's.
    fn add(&mut self, mut slot: Slot) -> Use {
        let members = slot.constants.members.iter().enumerate();
        let used_members = members
            .filter(|(_, member)| member.used)
            .map(|(index, _)| index)
            .collect();
        let block = match &mut slot.kind {
            Some(BindingKind::StorageBuffer(block) | BindingKind::UniformBuffer(block)) => {
                Some(block)
            }
            _ => None,
        };
        for block in block.into_iter().chain([&mut slot.constants]) {
            block
                .members
                .iter_mut()
                .for_each(|member| member.used = true);
        }
        let namesakes = self.by_name.entry(slot.name().to_owned()).or_default();
        let same = namesakes.iter().copied().find(|&index| {
            let known = &self.slots[index];
            (&known.names, &known.kind, &known.constants)
                == (&slot.names, &slot.kind, &slot.constants)
        });
        let slot = same.unwrap_or_else(|| {
            namesakes.push(self.slots.len());
            self.slots.push(slot);
            self.slots.len() - 1
        });
        Use { slot, used_members }
    }
}

/// The first binding past those declared, in the first set that is not the host's.
fn free_place(interface: &Interface, host_sets: &[u32]) -> Place {
    let set = (0..)
        .find(|set| !host_sets.contains(set))
        .unwrap_or_default();
    let taken = interface
        .bindings
        .iter()
        .filter(|binding| binding.set == set);
    Place {
        set,
        binding: taken
            .map(|binding| binding.binding.saturating_add(1))
            .max()
            .unwrap_or(0),
    }
}
