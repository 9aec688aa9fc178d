//! A work graph on a device: making it, and giving it resources and constants.

use std::sync::Arc;

use ash::vk;
use bytemuck::NoUninit;

use super::growth::{Forecast, Growth};
use super::input::{Feed, records_by_queue};
use super::reports::Reports;
use super::run::Job;
use super::schedule::Effort;
use super::services::Services;
use super::shape::Fitted;
use super::storage::{Once, Storage, constants_start};
use super::sweeps::find_kernels;
use super::{GraphError, GraphOptions, Input, MemoryNeeds, Timing};
use crate::Result;
use crate::gpu::{Buffer, Capabilities, Gpu};
use crate::kernel::{Handle, Kernel, Kernels, Key, Value};
use crate::shader::Shader;
use crate::stats::Layout;

/// A work graph, ready to run on one device. It runs one job or one frame's work at a time.
pub struct Graph {
    pub(super) gpu: Gpu,
    pub(super) options: GraphOptions,
    pub(super) fitted: Arc<Fitted>,
    pub(super) kernels: Kernels,
    /// The pipeline of each consumer, made by the first call that needs it if the host binds a set.
    pub(super) found: Option<Arc<[Kernel]>>,
    pub(super) services: Services,
    pub(super) storage: Storage,
    pub(super) growth: Growth,
    pub(super) reports: Reports,
    /// The nodes' constants, as the next run gets them.
    pub(super) constants: Arc<Vec<u32>>,
    pub(super) job: Option<Job>,
    /// Dropping what a cancelled job left in the queues.
    pub(super) cleanup: Once,
    /// The number of the last run, and the sweeps recorded so far. Both wrap.
    pub(super) serial: u32,
    pub(super) sweeps: u32,
    /// For each component, the passes that the last job had work in.
    pub(super) job_passes: Vec<u32>,
    /// What a frame's work records. It rises when work is left and the queues cannot grow.
    pub(super) frame_effort: Effort,
}

impl Graph {
    /// Loads a graph with the default options, and makes its pipelines.
    ///
    /// # Errors
    ///
    /// The shader is not a graph, or the device lacks something that it needs.
    pub fn new(gpu: &Gpu, shader: &Shader) -> Result<Self> {
        Self::with_options(gpu, shader, GraphOptions::default())
    }

    /// Loads a graph, and makes its pipelines.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), or the memory is outside the graph's range.
    pub fn with_options(gpu: &Gpu, shader: &Shader, options: GraphOptions) -> Result<Self> {
        Self::assemble(gpu, Kernels::new(gpu, shader)?, options)
    }

    fn assemble(gpu: &Gpu, kernels: Kernels, options: GraphOptions) -> Result<Self> {
        let fitted = Fitted::new(gpu.capabilities(), kernels.shader(), options.timing)?;
        let growth = Growth::new(&fitted, options.memory)?;
        let constants = Arc::new(vec![0; (fitted.layout.reports - constants_start(&fitted)) as usize]);
        // Resources outside the graph's own set may be the host's, whose layout is not known yet.
        let sets = kernels.shader().entries().iter().flat_map(|entry| &entry.interface().bindings).map(|binding| binding.set);
        let has_one_set = sets.clone().min() == sets.max();
        Ok(Self {
            gpu: gpu.clone(),
            found: has_one_set.then(|| find_kernels(&kernels, &fitted, options.statistics)).transpose()?.map(Arc::from),
            kernels,
            services: Services::new(gpu)?,
            storage: Storage::new(gpu, &fitted, growth.starting_capacities(&fitted), growth.fixed_bytes(), constants.clone())?,
            growth,
            reports: Reports::new(gpu, &fitted, options.reports_in_flight)?,
            constants,
            job: None,
            cleanup: Once::Done,
            serial: 0,
            sweeps: 0,
            job_passes: vec![0; fitted.plan.components.len()],
            frame_effort: Effort::full(&fitted),
            fitted: Arc::new(fitted),
            options,
        })
    }

    /// The memory that a graph takes on a device, known before it is made.
    ///
    /// # Errors
    ///
    /// The shader is not a graph, or the device cannot bind its minimum.
    pub fn memory_needs(capabilities: &Capabilities, shader: &Shader) -> Result<MemoryNeeds> {
        Ok(Fitted::new(capabilities, shader, Timing::Off)?.needs()?)
    }

    /// The [`Memory::Fixed`](super::Memory::Fixed) size with which a frame's work on these inputs is sure to
    /// finish, whatever the nodes do within their limits. `None` if the device can bind no such size, or if
    /// [`GraphOptions::max_passes`] is too low.
    ///
    /// # Errors
    ///
    /// An input does not suit its entry node.
    pub fn memory_for_one_submission(&self, inputs: &[Input<'_>]) -> Result<Option<u64>> {
        let fitted = &self.fitted;
        let forecast = Forecast::new(fitted, records_by_queue(fitted, &Feed::all(fitted, inputs)?));
        let has_passes = self.schedule(&forecast, &Effort::full(fitted)).is_whole;
        let bytes = forecast.certain.map(|certain| fitted.bytes(&certain));
        Ok(bytes.filter(|&bytes| has_passes && bytes <= fitted.binding_bytes))
    }

    /// The bytes of the graph's buffer now.
    pub fn memory(&self) -> u64 {
        self.storage.buffer.byte_len()
    }

    /// The nodes and gauges that the graph's statistics count.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.reports.layout
    }

    /// One word for later shaders to read: 1 if the last call left work, and 0 if it did not.
    pub fn left_over_flag(&self) -> &Buffer<u32> {
        &self.services.left_over
    }

    /// The calls that got no report of their own, because too many were in flight.
    pub fn skipped_reports(&self) -> u64 {
        self.reports.ring.skipped()
    }

    /// Sets a resource or a constant for every node, from the next run on, as [`Kernels::set`] does.
    ///
    /// # Errors
    ///
    /// The graph has no such name, or the value does not suit it.
    pub fn set<'k, 'v>(&mut self, name: impl Into<Key<'k>>, value: impl Into<Value<'v>>) -> Result<()> {
        self.kernels.set(name, value)
    }

    /// Looks a name up once, for [`set`](Self::set).
    ///
    /// # Errors
    ///
    /// The graph has no such name.
    pub fn handle(&self, name: &str) -> Result<Handle> {
        self.kernels.handle(name)
    }

    /// Has the nodes take a descriptor set from the host. The graph's own binding is in set 0, unless
    /// `#pragma graph set(n)` names another.
    ///
    /// # Errors
    ///
    /// The device cannot make the nodes' pipelines with this layout.
    ///
    /// # Safety
    ///
    /// As for [`Kernels::set_host_set`].
    pub unsafe fn set_host_set(&mut self, set: u32, layout: vk::DescriptorSetLayout, descriptors: vk::DescriptorSet) -> Result<()> {
        // SAFETY: the caller promises what this call needs.
        unsafe { self.kernels.set_host_set(set, layout, descriptors) }
    }

    /// Sets the constants of a node, from the next run on. `name` is a node or an array, and `member` is 0
    /// outside an array. `T` has the constants' `std430` layout.
    ///
    /// # Errors
    ///
    /// No such node or member takes constants, or they have another size.
    pub fn set_constants<T: NoUninit>(&mut self, name: &str, member: u32, constants: &T) -> Result<()> {
        let graph = &self.fitted.graph;
        let takers = || graph.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node, node.constants.as_ref()?)));
        let mut named = takers().filter(|(_, node, _)| node.name == name || graph.ports[node.port].name == name).peekable();
        if named.peek().is_none() {
            let nodes = takers().map(|(_, node, _)| node.name.clone()).collect();
            return Err(GraphError::NoConstants { name: name.to_owned(), nodes }.into());
        }
        let missing = || GraphError::MissingMember { name: name.to_owned(), member, what: "constants" };
        let (index, node, element) = named.find(|(_, node, _)| node.has_member(member)).ok_or_else(missing)?;
        if size_of::<T>() != element.stride as usize {
            let glsl = format!("`{}`", element.glsl);
            return Err(GraphError::WrongSize { name: name.to_owned(), glsl, expected: element.stride, given: size_of::<T>() }.into());
        }
        let first = self.fitted.layout.constants[index] - constants_start(&self.fitted) + (member - node.member_span().start) * element.words();
        let words = &mut Arc::make_mut(&mut self.constants)[first as usize..][..element.words() as usize];
        bytemuck::cast_slice_mut(words).copy_from_slice(bytemuck::bytes_of(constants));
        Ok(())
    }

    /// Takes a new version of the graph. Frames in flight finish with the old one, whose unread reports
    /// are dropped. Resources and constants carry over by name, where the new graph has them.
    ///
    /// # Errors
    ///
    /// There is a job, the new graph cannot run, or a value does not suit its new declaration. The old
    /// graph then stays.
    pub fn replace(&mut self, shader: &Shader) -> Result<()> {
        self.require_no_job()?;
        let mut next = Self::assemble(&self.gpu, self.kernels.carried_to(shader)?, self.options.clone())?;
        next.services.left_over = self.services.left_over.clone();
        let words_of = |graph: &Self, node: usize| {
            let (declared, start) = (&graph.fitted.graph.nodes[node], graph.fitted.layout.constants[node] - constants_start(&graph.fitted));
            start as usize..start as usize + declared.member_span().len() * declared.constants.as_ref().map_or(0, |element| element.words() as usize)
        };
        for (old_index, old) in self.fitted.graph.nodes.iter().enumerate() {
            let is_same = |new: &crate::shader::graph::Node| (&new.name, &new.constants, new.member_span()) == (&old.name, &old.constants, old.member_span());
            if let Some(new_index) = next.fitted.graph.nodes.iter().position(is_same) {
                let target = words_of(&next, new_index);
                Arc::make_mut(&mut next.constants)[target].copy_from_slice(&self.constants[words_of(self, old_index)]);
            }
        }
        *self = next;
        Ok(())
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Graph({})", self.fitted.name)
    }
}
