//! Descriptor sets, found by their contents.
//!
//! Each frame in flight has a cache of its own. So no lock is needed, a set is never rewritten
//! while the GPU reads it, and stale sets can be given new contents, or freed, between two frames.

use std::hash::BuildHasher;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, Handle};
use bytemuck::{Pod, Zeroable};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{BindingDesc, BindingKind, OwnSet};
use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::objects::Owned;
use crate::gpu::resource::image::View;

const SETS_IN_A_POOL: u32 = 256;
const DESCRIPTORS_OF_A_KIND: u32 = 1024;

/// One entry of a set.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(in crate::gpu) struct Descriptor {
    /// Tell objects apart, as a driver may give a freed handle out again.
    ids: [u64; 2],
    /// A `VkDescriptorBufferInfo` or a `VkDescriptorImageInfo`, which the driver reads in place.
    info: [u64; 3],
}

impl Descriptor {
    /// Leads a set's entries, to tell sets of different layouts apart.
    pub fn layout_mark(id: u64) -> Self {
        Self {
            ids: [id, 0],
            info: [0; 3],
        }
    }

    pub fn buffer(id: u64, raw: vk::Buffer, offset: u64, range: u64) -> Self {
        Self {
            ids: [id, 0],
            info: [raw.as_raw(), offset, range],
        }
    }

    pub fn image(
        view: Option<View>,
        layout: vk::ImageLayout,
        sampler: vk::Sampler,
        sampler_id: u64,
    ) -> Self {
        let (view, view_id) = view.map(|view| (view.raw, view.id)).unwrap_or_default();
        let padded_layout = bytemuck::cast([layout.as_raw(), 0]);
        Self {
            ids: [view_id, sampler_id],
            info: [sampler.as_raw(), view.as_raw(), padded_layout],
        }
    }
}

/// Tells the driver how to fill a set from a layout's mark and then the descriptors of `bindings`.
pub(super) fn create_template(
    device: &Arc<Device>,
    name: &str,
    layout: vk::DescriptorSetLayout,
    bindings: &[BindingDesc],
) -> Result<Owned<vk::DescriptorUpdateTemplate>> {
    let mut next_place = 1;
    let entries = Vec::from_iter(bindings.iter().map(|binding| {
        let place = next_place;
        next_place += binding.count as usize;
        vk::DescriptorUpdateTemplateEntry::default()
            .dst_binding(binding.binding)
            .descriptor_count(binding.count)
            .descriptor_type(binding.kind.descriptor_type())
            .offset(place * size_of::<Descriptor>() + offset_of!(Descriptor, info))
            .stride(size_of::<Descriptor>())
    }));
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .descriptor_update_entries(&entries)
        .template_type(vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET)
        .descriptor_set_layout(layout);
    // SAFETY: the layout was made from these bindings, of which there is at least one.
    device.create("vkCreateDescriptorUpdateTemplate", name, |raw| unsafe {
        raw.create_descriptor_update_template(&info, None)
    })
}

fn words(contents: &[Descriptor]) -> &[u64] {
    bytemuck::cast_slice(contents)
}

type Counts = [u32; BindingKind::ALL.len()];

struct Pool {
    owned: Owned<vk::DescriptorPool>,
    capacity: Counts,
    used: Counts,
    sets: u32,
}

impl Pool {
    fn new(device: &Arc<Device>, at_least: Counts) -> Result<Self> {
        let capacity = at_least.map(|count| count.max(DESCRIPTORS_OF_A_KIND));
        let sizes = BindingKind::ALL.map(|kind| vk::DescriptorPoolSize {
            ty: kind.descriptor_type(),
            descriptor_count: capacity[kind as usize],
        });
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(SETS_IN_A_POOL)
            .pool_sizes(&sizes);
        // SAFETY: every count is above zero.
        let owned = device.create("vkCreateDescriptorPool", "fanout sets", |raw| unsafe {
            raw.create_descriptor_pool(&info, None)
        })?;
        Ok(Self {
            owned,
            capacity,
            used: Counts::default(),
            sets: 0,
        })
    }

    fn has_room(&self, needed: Counts) -> bool {
        self.sets < SETS_IN_A_POOL
            && (0..needed.len()).all(|kind| needed[kind] <= self.capacity[kind] - self.used[kind])
    }
}

#[derive(Default)]
pub(in crate::gpu) struct SetCache {
    /// In the order in which they were made, each with its range of `contents`.
    sets: Vec<(vk::DescriptorSet, Range<usize>)>,
    contents: Vec<Descriptor>,
    /// Indices into `sets`. Contents that share a hash only cost each other a new set.
    by_hash: FxHashMap<u64, usize>,
    /// The set after the last one asked for. A frame mostly asks in the order of the one before.
    expected: usize,
    /// Sets whose contents were forgotten, by the id of their layout. They are written again.
    spare: FxHashMap<u64, Vec<vk::DescriptorSet>>,
    pools: Vec<Pool>,
    /// The pools before this one are full.
    open_pool: usize,
    lookups: usize,
}

impl SetCache {
    /// A set of `set`'s layout that holds `contents`.
    pub fn get(
        &mut self,
        device: &Arc<Device>,
        set: &OwnSet,
        contents: &[Descriptor],
    ) -> Result<vk::DescriptorSet> {
        self.lookups += 1;
        let index = if self.holds(self.expected, contents) {
            self.expected
        } else {
            self.find_or_write(device, set, contents)?
        };
        self.expected = index + 1;
        Ok(self.sets[index].0)
    }

    fn holds(&self, index: usize, contents: &[Descriptor]) -> bool {
        self.sets
            .get(index)
            .is_some_and(|(_, range)| words(&self.contents[range.clone()]) == words(contents))
    }

    fn find_or_write(
        &mut self,
        device: &Arc<Device>,
        set: &OwnSet,
        contents: &[Descriptor],
    ) -> Result<usize> {
        let hash = FxBuildHasher.hash_one(words(contents));
        if let Some(&known) = self.by_hash.get(&hash)
            && self.holds(known, contents)
        {
            return Ok(known);
        }
        device.check_alive()?;
        let raw = match self.spare.get_mut(&set.layout.id).and_then(Vec::pop) {
            Some(raw) => raw,
            None => self.allocate(device, set)?,
        };
        // SAFETY: no frame uses the set, the template is for its layout and for these contents, and
        // each descriptor was checked against its binding.
        unsafe {
            device.raw.update_descriptor_set_with_template(
                raw,
                set.template.raw,
                contents.as_ptr().cast(),
            )
        };
        let (index, start) = (self.sets.len(), self.contents.len());
        self.contents.extend_from_slice(contents);
        self.sets.push((raw, start..self.contents.len()));
        self.by_hash.insert(hash, index);
        Ok(index)
    }

    /// Forgets every set's contents if most went unused in the last frame. No frame may be using them.
    pub fn trim(&mut self, device: &Device) -> Result<()> {
        if self.sets.len() <= 4 * std::mem::take(&mut self.lookups) + SETS_IN_A_POOL as usize / 2 {
            return Ok(());
        }
        // Spares that nothing has asked for since the last time may be of layouts that are gone.
        let are_spares_stale = self.spare.values().map(Vec::len).sum::<usize>() > self.sets.len();
        for (raw, range) in self.sets.drain(..) {
            let [layout, _] = self.contents[range.start].ids;
            self.spare.entry(layout).or_default().push(raw);
        }
        self.spare
            .retain(|_, sets| !are_spares_stale && !sets.is_empty());
        self.contents.clear();
        self.by_hash.clear();
        if are_spares_stale {
            self.reset_pools(device)?;
        }
        Ok(())
    }

    fn reset_pools(&mut self, device: &Device) -> Result<()> {
        self.open_pool = 0;
        for pool in &mut self.pools {
            // SAFETY: the frame that used these sets is over.
            let reset = unsafe {
                device
                    .raw
                    .reset_descriptor_pool(pool.owned.raw, Default::default())
            };
            device.check("vkResetDescriptorPool", reset)?;
            (pool.used, pool.sets) = (Counts::default(), 0);
        }
        Ok(())
    }

    fn allocate(&mut self, device: &Arc<Device>, set: &OwnSet) -> Result<vk::DescriptorSet> {
        let mut needed = Counts::default();
        for binding in &set.bindings {
            needed[binding.kind as usize] += binding.count;
        }
        while self
            .pools
            .get(self.open_pool)
            .is_some_and(|pool| !pool.has_room(needed))
        {
            self.open_pool += 1;
        }
        if self.open_pool == self.pools.len() {
            self.pools.push(Pool::new(device, needed)?);
        }
        let pool = &mut self.pools[self.open_pool];
        let layouts = [set.layout.raw];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.owned.raw)
            .set_layouts(&layouts);
        let mut raw = vk::DescriptorSet::null();
        // SAFETY: the pool has room, and belongs to this recorder alone. One layout gives one set.
        // The function is called directly, since ash's wrapper allocates a `Vec` for the answer.
        let allocated = unsafe {
            (device.raw.fp_v1_0().allocate_descriptor_sets)(device.raw.handle(), &info, &mut raw)
        };
        device.check("vkAllocateDescriptorSets", allocated.result())?;
        pool.sets += 1;
        pool.used = std::array::from_fn(|kind| pool.used[kind] + needed[kind]);
        Ok(raw)
    }
}
