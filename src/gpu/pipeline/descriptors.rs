//! Descriptor sets, found by their contents.
//!
//! Each frame in flight has a cache of its own. So no lock is needed, a set is never rewritten
//! while the GPU reads it, and stale sets can all be dropped between two frames.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{BindingKind, OwnSet};
use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::objects::Owned;
use crate::gpu::resource::image::View;

const SETS_IN_A_POOL: u32 = 256;
const DESCRIPTORS_OF_A_KIND: u32 = 1024;

/// One entry of a set. It holds ids beside handles, as a driver may give a freed handle out again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::gpu) enum Descriptor {
    /// Leads a set's entries, to tell sets of different layouts apart.
    Layout(u64),
    Buffer {
        id: u64,
        raw: vk::Buffer,
        offset: u64,
        range: u64,
    },
    Image {
        view: Option<View>,
        layout: vk::ImageLayout,
        sampler: vk::Sampler,
        sampler_id: u64,
    },
}

/// A list that stays off the heap for the sets of most kernels.
type Few<T> = SmallVec<[T; 8]>;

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
            .is_some_and(|(_, range)| self.contents[range.clone()] == *contents)
    }

    fn find_or_write(
        &mut self,
        device: &Arc<Device>,
        set: &OwnSet,
        contents: &[Descriptor],
    ) -> Result<usize> {
        let hash = FxBuildHasher.hash_one(contents);
        if let Some(&known) = self.by_hash.get(&hash)
            && self.holds(known, contents)
        {
            return Ok(known);
        }
        let raw = self.allocate(device, set)?;
        write(&device.raw, raw, set, contents);
        let (index, start) = (self.sets.len(), self.contents.len());
        self.contents.extend_from_slice(contents);
        self.sets.push((raw, start..self.contents.len()));
        self.by_hash.insert(hash, index);
        Ok(index)
    }

    /// Starts afresh if most sets went unused in the last frame. No frame may be using them.
    pub fn trim(&mut self, device: &Device) -> Result<()> {
        if self.sets.len() > 4 * std::mem::take(&mut self.lookups) + SETS_IN_A_POOL as usize / 2 {
            self.sets.clear();
            self.contents.clear();
            self.by_hash.clear();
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
        }
        Ok(())
    }

    fn allocate(&mut self, device: &Arc<Device>, set: &OwnSet) -> Result<vk::DescriptorSet> {
        device.check_alive()?;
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

fn write(device: &ash::Device, raw: vk::DescriptorSet, set: &OwnSet, contents: &[Descriptor]) {
    let (mut buffers, mut images) = (Few::new(), Few::new());
    for descriptor in contents {
        match *descriptor {
            Descriptor::Layout(_) => {}
            Descriptor::Buffer {
                raw, offset, range, ..
            } => buffers.push(vk::DescriptorBufferInfo {
                buffer: raw,
                offset,
                range,
            }),
            Descriptor::Image {
                view,
                layout,
                sampler,
                ..
            } => images.push(vk::DescriptorImageInfo {
                sampler,
                image_view: view.map(|view| view.raw).unwrap_or_default(),
                image_layout: layout,
            }),
        }
    }
    let (mut buffers, mut images) = (buffers.as_slice(), images.as_slice());
    let mut writes = Few::new();
    for binding in &set.bindings {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(raw)
            .dst_binding(binding.binding)
            .descriptor_type(binding.kind.descriptor_type());
        let these = ..binding.count as usize;
        writes.push(match binding.kind {
            BindingKind::StorageBuffer | BindingKind::UniformBuffer => {
                write.buffer_info(buffers.split_off(these).unwrap_or_default())
            }
            _ => write.image_info(images.split_off(these).unwrap_or_default()),
        });
    }
    // SAFETY: the set is new, and each descriptor was checked against its binding.
    unsafe { device.update_descriptor_sets(&writes, &[]) };
}
