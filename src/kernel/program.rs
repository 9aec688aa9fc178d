//! A shader on a device: its names, and the kernels found in it so far.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use super::BindingFault;
use super::names::Names;
use super::pipelines::Kernel;
use super::slots::Slots;
use super::variant::Request;
use crate::Result;
use crate::gpu::Gpu;
use crate::parallel::{self, lock};
use crate::shader::Shader;

/// A number that no other call in this process gives.
pub(super) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Tells programs apart without keeping them alive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Identity {
    pub program: u64,
    /// Shared with the programs that this one replaces.
    pub lineage: u64,
}

pub(super) struct Program {
    pub identity: Identity,
    pub shader: Shader,
    pub slots: Slots,
    pub names: Names,
    /// The layouts of the descriptor sets that the host binds, by set.
    pub host_layouts: Vec<(u32, vk::DescriptorSetLayout)>,
    kernels: Mutex<HashMap<Request, Kernel>>,
}

impl Program {
    pub fn new(
        gpu: &Gpu,
        shader: &Shader,
        host_layouts: Vec<(u32, vk::DescriptorSetLayout)>,
    ) -> Result<Self> {
        let program = unique_number();
        let host_sets: Vec<_> = host_layouts.iter().map(|&(set, _)| set).collect();
        let slots = Slots::new(shader, &host_sets);
        // Constants are held on the host before any pipeline is checked, so their size is bounded here.
        let limit = gpu.capabilities().limits.uniform_range;
        for slot in &slots.slots {
            let bytes = slot.constants.size();
            if bytes > limit.min(u32::MAX - 3) {
                return Err(BindingFault::BlockTooLarge { bytes, limit }
                    .of(&slot.kernel, slot.name())
                    .into());
            }
        }
        Ok(Self {
            identity: Identity {
                program,
                lineage: program,
            },
            shader: shader.clone(),
            names: Names::new(shader, &slots, &host_sets),
            slots,
            host_layouts,
            kernels: Mutex::default(),
        })
    }

    /// A program to take this one's place, with every kernel that was found in this one ready.
    pub fn successor(
        &self,
        gpu: &Gpu,
        shader: &Shader,
        host_layouts: Vec<(u32, vk::DescriptorSetLayout)>,
    ) -> Result<Self> {
        let mut successor = Self::new(gpu, shader, host_layouts)?;
        successor.identity.lineage = self.identity.lineage;
        let mut found = Vec::from_iter(lock(&self.kernels).values().cloned());
        // In the order in which they were made, so that a faulty shader always gives the same error.
        found.sort_unstable_by_key(|kernel| kernel.0.number);
        parallel::try_map(gpu.threads(), found.iter(), |kernel| {
            successor.find(gpu, &kernel.0.request)
        })?;
        Ok(successor)
    }

    /// The kernel for a request, made once.
    pub fn find(&self, gpu: &Gpu, request: &Request) -> Result<Kernel> {
        let kernels = || lock(&self.kernels);
        if let Some(kernel) = kernels().get(request) {
            return Ok(kernel.clone());
        }
        // Made outside the lock, so that threads can compile different kernels at once.
        let kernel = Kernel::new(gpu, self, request)?;
        Ok(kernels().entry(request.clone()).or_insert(kernel).clone())
    }
}
