//! A work graph on a device: making it, and giving it resources and constants.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::NoUninit;

use super::growth::{Forecast, Growth};
use super::input::{Feed, records_by_queue};
use super::reports::Reports;
use super::run::{Job, KnownSchedule};
use super::schedule::Effort;
use super::services::Services;
use super::shape::Fitted;
use super::storage::{Once, Storage, constants_start};
use super::sweeps::find_kernels;
use super::{GraphError, GraphOptions, Input, MemoryNeeds, Timing};
use crate::Result;
use crate::gpu::{Buffer, Capabilities, Gpu};
use crate::kernel::{Handle, Kernel, Kernels, Key, Value};
use crate::shader::graph::{Element, Node};
use crate::shader::{DescriptorCount, Shader};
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
    pub(super) frame_schedule: Option<KnownSchedule>,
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

    /// Another graph of the same shader, with its own memory, so that both can have work at once. It
    /// shares the pipelines, and starts with the resources and constants that this one has now.
    ///
    /// # Errors
    ///
    /// As for [`with_options`](Self::with_options).
    pub fn instance(&self, options: GraphOptions) -> Result<Self> {
        Ok(Self::assemble(&self.gpu, self.kernels.clone(), options)?.with_constants_of(self))
    }

    fn assemble(gpu: &Gpu, kernels: Kernels, options: GraphOptions) -> Result<Self> {
        let fitted = Fitted::new(gpu.capabilities(), kernels.shader(), options.timing)?;
        let growth = Growth::new(&fitted, options.memory)?;
        let constants = Arc::new(vec![
            0;
            (fitted.layout.reports - constants_start(&fitted))
                as usize
        ]);
        // Further sets and arrays of descriptors may be the host's, whose layout is not known yet.
        let mut bindings = kernels
            .shader()
            .entries()
            .iter()
            .flat_map(|entry| &entry.interface().bindings);
        let is_plain =
            bindings.all(|binding| binding.set == 0 && binding.count == DescriptorCount::One);
        Ok(Self {
            gpu: gpu.clone(),
            found: is_plain
                .then(|| find_kernels(&kernels, &fitted, options.statistics))
                .transpose()?
                .map(Arc::from),
            kernels,
            services: Services::new(gpu, fitted.plan.consumers.len())?,
            storage: Storage::new(
                gpu,
                &fitted,
                growth.starting_capacities(&fitted),
                growth.fixed_bytes(),
                constants.clone(),
            )?,
            growth,
            reports: Reports::new(gpu, &fitted, options.reports_in_flight)?,
            constants,
            job: None,
            cleanup: Once::Done,
            serial: 0,
            sweeps: 0,
            job_passes: vec![0; fitted.plan.components.len()],
            frame_effort: Effort::full(&fitted),
            frame_schedule: None,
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
        let forecast = Forecast::new(
            fitted,
            records_by_queue(fitted, &Feed::all(fitted, inputs)?),
        );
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
    pub fn set<'k, 'v>(
        &mut self,
        name: impl Into<Key<'k>>,
        value: impl Into<Value<'v>>,
    ) -> Result<()> {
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

    /// Has the nodes take a descriptor set from the host.
    ///
    /// # Errors
    ///
    /// The device cannot make the nodes' pipelines with this layout.
    ///
    /// # Safety
    ///
    /// As for [`Kernels::set_host_set`].
    pub unsafe fn set_host_set(
        &mut self,
        set: u32,
        layout: vk::DescriptorSetLayout,
        descriptors: vk::DescriptorSet,
    ) -> Result<()> {
        // SAFETY: the caller promises what this call needs.
        unsafe { self.kernels.set_host_set(set, layout, descriptors) }
    }

    /// Sets the constants of a node, from the next run on. `name` is a node or an array, and `member` is 0
    /// outside an array. `T` has the constants' `std430` layout.
    ///
    /// # Errors
    ///
    /// No such node or member takes constants, or they have another size.
    pub fn set_constants<T: NoUninit>(
        &mut self,
        name: &str,
        member: u32,
        constants: &T,
    ) -> Result<()> {
        let graph = &self.fitted.graph;
        let takers = || {
            graph
                .nodes
                .iter()
                .enumerate()
                .filter_map(|(index, node)| Some((index, node, node.constants.as_ref()?)))
        };
        let mut named = takers()
            .filter(|(_, node, _)| node.name == name || graph.ports[node.port].name == name)
            .peekable();
        if named.peek().is_none() {
            let nodes = takers().map(|(_, node, _)| node.name.clone()).collect();
            return Err(GraphError::NoConstants {
                name: name.to_owned(),
                nodes,
            }
            .into());
        }
        let missing = || GraphError::MissingMember {
            name: name.to_owned(),
            member,
            what: "constants",
        };
        let (index, node, element) = named
            .find(|(_, node, _)| node.has_member(member))
            .ok_or_else(missing)?;
        if size_of::<T>() != element.stride as usize {
            let glsl = format!("`{}`", element.glsl);
            return Err(GraphError::WrongSize {
                name: name.to_owned(),
                glsl,
                expected: element.stride,
                given: size_of::<T>(),
            }
            .into());
        }
        let first = constant_words(&self.fitted, index).start
            + ((member - node.member_span().start) * element.words()) as usize;
        let words = &mut Arc::make_mut(&mut self.constants)[first..][..element.words() as usize];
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
        let mut next = Self::assemble(
            &self.gpu,
            self.kernels.carried_to(shader)?,
            self.options.clone(),
        )?;
        next.services.left_over = self.services.left_over.clone();
        *self = next.with_constants_of(self);
        Ok(())
    }

    /// Copies the constants of each node that both graphs declare alike.
    fn with_constants_of(mut self, other: &Self) -> Self {
        for (theirs, node) in other.fitted.graph.nodes.iter().enumerate() {
            let is_alike = |own: &Node| {
                (&own.name, &own.constants, own.member_span())
                    == (&node.name, &node.constants, node.member_span())
            };
            if let Some(own) = self.fitted.graph.nodes.iter().position(is_alike) {
                let words = &other.constants[constant_words(&other.fitted, theirs)];
                Arc::make_mut(&mut self.constants)[constant_words(&self.fitted, own)]
                    .copy_from_slice(words);
            }
        }
        self
    }
}

/// Where the constants of all of a node's members lie among those of all nodes.
fn constant_words(fitted: &Fitted, index: usize) -> Range<usize> {
    let node = &fitted.graph.nodes[index];
    let start = (fitted.layout.constants[index] - constants_start(fitted)) as usize;
    start
        ..start
            + node.member_span().len() * node.constants.as_ref().map_or(0, Element::words) as usize
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Graph({})", self.fitted.name)
    }
}

impl crate::histogram::BindByName for Graph {
    fn bind_words(&mut self, name: &str, words: &Buffer<u32>) -> Result<()> {
        self.set(name, words)
    }
}
