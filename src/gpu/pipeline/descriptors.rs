//! Descriptor sets, found by their contents.
//!
//! Each frame in flight has a cache of its own. So no lock is needed, a set is never rewritten
//! while the GPU reads it, and stale sets can all be dropped between two frames.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;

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
    sets: FxHashMap<Box<[Descriptor]>, vk::DescriptorSet>,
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
        if let Some(&known) = self.sets.get(contents) {
            return Ok(known);
        }
        let raw = self.allocate(device, set)?;
        write(&device.raw, raw, set, contents);
        self.sets.insert(contents.into(), raw);
        Ok(raw)
    }

    /// Starts afresh if most sets went unused in the last frame. No frame may be using them.
    pub fn trim(&mut self, device: &Device) -> Result<()> {
        if self.sets.len() > 4 * std::mem::take(&mut self.lookups) + SETS_IN_A_POOL as usize / 2 {
            self.sets.clear();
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
        // SAFETY: the pool has room, and belongs to this recorder alone.
        let sets = device.check("vkAllocateDescriptorSets", unsafe {
            device.raw.allocate_descriptor_sets(&info)
        })?;
        pool.sets += 1;
        pool.used = std::array::from_fn(|kind| pool.used[kind] + needed[kind]);
        Ok(sets[0])
    }
}

fn write(device: &ash::Device, raw: vk::DescriptorSet, set: &OwnSet, contents: &[Descriptor]) {
    let (mut buffers, mut images) = (Vec::new(), Vec::new());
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
    let writes: Vec<_> = set
        .bindings
        .iter()
        .map(|binding| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(raw)
                .dst_binding(binding.binding)
                .descriptor_type(binding.kind.descriptor_type());
            let these = ..binding.count as usize;
            match binding.kind {
                BindingKind::StorageBuffer | BindingKind::UniformBuffer => {
                    write.buffer_info(buffers.split_off(these).unwrap_or_default())
                }
                _ => write.image_info(images.split_off(these).unwrap_or_default()),
            }
        })
        .collect();
    // SAFETY: the set is new, and each descriptor was checked against its binding.
    unsafe { device.update_descriptor_sets(&writes, &[]) };
}
