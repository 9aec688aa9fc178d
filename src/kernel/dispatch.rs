//! Records one dispatch.

use std::borrow::Cow;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::gather::{Gathered, Override, Values};
use super::grid::Grid;
use super::names::Name;
use super::pipelines::Found;
use super::{AppendBuffer, BindingFault, Kernel, KernelError, Kernels, Key, Value};
use crate::Result;
use crate::gpu::{self, Buffer, Recorder, RepeatKey, ResourceRef};

/// Few dispatches have more values of their own, so the list seldom has to grow.
const USUAL_OVERRIDES: usize = 8;

/// One dispatch in the making, from [`Kernels::dispatch`].
///
/// The call that takes a recorder checks everything, and records nothing if it fails. It is ordered
/// after the earlier commands that wrote what it uses or use what it writes, and after no others.
#[must_use = "a dispatch is recorded by `threads`, `groups` or their like"]
pub struct Dispatch<'a> {
    kernels: &'a Kernels,
    kernel: &'a Kernel,
    /// On the heap, since a builder that held them inline costs more to move than this to allocate.
    overrides: Vec<Override<'a>>,
    /// The first name that could not be looked up.
    bad_name: Option<Box<KernelError>>,
    first_group: Option<[u32; 3]>,
    shares_pass: bool,
}

/// How many groups run, and where the kernel learns its true size.
struct Size<'a> {
    launch: gpu::Grid<'a>,
    is_folded: bool,
    grid: GridSource<'a>,
}

enum GridSource<'a> {
    Host(Grid),
    Device(&'a Buffer<u8>),
}

impl<'a> Dispatch<'a> {
    #[inline]
    pub(super) fn new(kernels: &'a Kernels, kernel: &'a Kernel) -> Self {
        Self {
            kernels,
            kernel,
            overrides: Vec::new(),
            bad_name: None,
            first_group: None,
            shares_pass: false,
        }
    }

    /// Sets a resource or a constant for this dispatch alone, as [`Kernels::set`] does for all.
    #[inline(always)]
    pub fn with<'k>(mut self, name: impl Into<Key<'k>>, value: impl Into<Value<'a>>) -> Self {
        let key = name.into();
        let Some(index) = self.kernels.index_of(key) else {
            self.note_bad_name(key.name);
            return self;
        };
        let name = &self.kernels.program.names[index];
        match &name.targets[..] {
            [target] if self.overrides.len() < self.overrides.capacity() => {
                let Value(source) = value.into();
                self.overrides.push(Override {
                    name,
                    target,
                    source,
                });
            }
            _ => self.add_overrides(name, value.into()),
        }
        self
    }

    /// Kept out of line, so that [`with`](Self::with) is only a few stores.
    #[inline(never)]
    fn add_overrides(&mut self, name: &'a Name, Value(source): Value<'a>) {
        if self.overrides.capacity() == 0 {
            self.overrides = Vec::with_capacity(USUAL_OVERRIDES);
        }
        if let Some((target, others)) = name.targets.split_last() {
            for target in others {
                let source = source.clone();
                self.overrides.push(Override {
                    name,
                    target,
                    source,
                });
            }
            self.overrides.push(Override {
                name,
                target,
                source,
            });
        }
    }

    #[cold]
    fn note_bad_name(&mut self, name: &str) {
        let names = &self.kernels.program.names;
        self.bad_name
            .get_or_insert_with(|| Box::new(names.refusal(name)));
    }

    /// Numbers the groups of [`groups`](Self::groups) from `first`. The last one must be within the
    /// device's group limit.
    pub(crate) fn first_group(mut self, first: [u32; 3]) -> Self {
        self.first_group = Some(first);
        self
    }

    /// Puts no barrier between this dispatch and the one before, though they use the same memory:
    /// for kernels that only add to it atomically, or that touch different parts.
    pub fn same_pass(mut self) -> Self {
        self.shares_pass = true;
        self
    }

    /// Runs this many workgroups along x, y and z, also where that is above the device's limit.
    pub fn groups(self, recorder: &mut Recorder, groups: [u32; 3]) -> Result<()> {
        let kernel = self.current_kernel()?;
        self.direct(recorder, &kernel.0, Grid::of_groups(groups))
    }

    /// Runs enough workgroups for this many threads along x, y and z.
    ///
    /// The last groups may hold threads to spare, which `fanout_in_bounds()` from
    /// `<fanout/threads.glsl>` tells from the rest.
    pub fn threads(self, recorder: &mut Recorder, threads: [u32; 3]) -> Result<()> {
        let kernel = self.current_kernel()?;
        self.direct(recorder, &kernel.0, thread_grid(&kernel.0, threads)?)
    }

    /// Runs a thread along x for each item that `items` holds by then, with no readback.
    pub fn threads_from<T: Pod>(
        mut self,
        recorder: &mut Recorder,
        items: &AppendBuffer<T>,
    ) -> Result<()> {
        // The count is read by a dispatch of its own, which this one has to wait for.
        self.shares_pass = false;
        let kernel = self.current_kernel()?;
        let largest = thread_grid(&kernel.0, [items.capacity() as u32, 1, 1])?;
        let is_folded = self.launch(&kernel.0, &largest)?.is_folded;
        recorder.all_or_nothing(|recorder| {
            let (grid, arguments) =
                items.write_grid(recorder, kernel.workgroup_size()[0], is_folded)?;
            let size = Size {
                launch: gpu::Grid::Indirect(&arguments),
                is_folded,
                grid: GridSource::Device(&grid),
            };
            self.record(recorder, &kernel.0, &size)
        })
    }

    /// Runs as many workgroups as the three words at the start of `arguments` say by then. Each
    /// must be within the device's group limit.
    pub fn indirect<T: Pod>(self, recorder: &mut Recorder, arguments: &Buffer<T>) -> Result<()> {
        let (needed, found) = (size_of::<[u32; 3]>() as u32, arguments.byte_len());
        if found < needed.into() {
            let fault = BindingFault::BufferTooSmall { needed, found };
            return Err(fault.of(&self.kernel.0.label, "arguments").into());
        }
        let grid = GridSource::Host(Grid::of_groups([0; 3]));
        let size = Size {
            launch: gpu::Grid::Indirect(arguments.as_bytes()),
            is_folded: false,
            grid,
        };
        self.record(recorder, &self.current_kernel()?.0, &size)
    }

    pub(super) fn check_bound(&self) -> Result<()> {
        let kernel = self.current_kernel()?;
        Ok(self.values(&kernel.0)?.gather(&mut Gathered::default())?)
    }

    /// The kernel as the present shader has it.
    #[inline]
    fn current_kernel(&self) -> Result<Cow<'a, Kernel>> {
        let (program, found) = (&self.kernels.program, &self.kernel.0);
        if found.identity == program.identity {
            Ok(Cow::Borrowed(self.kernel))
        } else if found.identity.lineage == program.identity.lineage {
            program
                .find(&self.kernels.gpu, &found.request)
                .map(Cow::Owned)
        } else {
            Err(KernelError::ForeignKernel {
                kernel: found.label.clone(),
                shader: program.shader.name().to_owned(),
            }
            .into())
        }
    }

    #[inline]
    fn launch(&self, kernel: &Found, grid: &Grid) -> Result<super::grid::Launch, KernelError> {
        grid.launch(self.kernels.gpu.capabilities().limits.group_count)
            .map_err(|limit| KernelError::TooManyGroups {
                kernel: kernel.label.clone(),
                groups: grid.groups,
                limit,
            })
    }

    fn direct(&self, recorder: &mut Recorder, kernel: &Found, grid: Grid) -> Result<()> {
        let (launch, is_folded) = match self.first_group {
            Some(first) => (
                gpu::Grid::Based {
                    first,
                    count: grid.groups,
                },
                false,
            ),
            None => self
                .launch(kernel, &grid)
                .map(|launch| (gpu::Grid::Groups(launch.groups), launch.is_folded))?,
        };
        self.record(
            recorder,
            kernel,
            &Size {
                launch,
                is_folded,
                grid: GridSource::Host(grid),
            },
        )
    }

    fn record(&self, recorder: &mut Recorder, kernel: &Found, size: &Size<'_>) -> Result<()> {
        let values = self.values(kernel)?;
        let repeat_key = (!size.is_folded && values.binds_only_what_was_set())
            .then_some(RepeatKey([kernel.number, self.kernels.bindings.version]));
        if let Some(earlier) = repeat_key.and_then(|key| recorder.repeatable(key)) {
            let mut gathered = Gathered::default();
            values.gather_push_constants(&mut gathered)?;
            if gathered.references.is_empty() {
                return recorder.repeat(
                    &earlier,
                    &kernel.request.entry,
                    size.launch,
                    &gathered.bytes,
                    self.shares_pass,
                );
            }
        }
        let mut gathered = Gathered::default();
        values.gather(&mut gathered)?;
        if size.is_folded {
            gathered.adaptation.is_folded = true;
            gathered.add_uniform(None);
        }
        let adapted;
        let pipeline = if gathered.adaptation.is_needed() {
            adapted = kernel.adapted(
                &self.kernels.gpu,
                &self.kernels.program,
                &gathered.adaptation,
            )?;
            &adapted
        } else {
            &kernel.plain
        };
        let command = gpu::Dispatch {
            pipeline,
            grid: size.launch,
            push_constants: &gathered.bytes[gathered.push_constants.clone()],
            host_sets: &gathered.host_sets,
            shares_pass: self.shares_pass,
            // The grid that a kernel reads differs from one dispatch to the next.
            repeat_key: repeat_key.filter(|_| !gathered.uniforms.contains(&None)),
        };
        let resources = gathered.resources.iter();
        if gathered.uniforms.is_empty() && gathered.references.is_empty() {
            return recorder.dispatch(&command, resources.map_while(|resource| *resource));
        }
        recorder.all_or_nothing(|recorder| {
            gathered
                .references
                .iter()
                .try_for_each(|buffer| recorder.keep(buffer))?;
            let uniforms = (gathered.uniforms.iter())
                .map(|range| match (range, &size.grid) {
                    (Some(range), _) => recorder.constants(&gathered.bytes[range.clone()]),
                    (None, GridSource::Host(grid)) => recorder.constants(bytemuck::bytes_of(grid)),
                    (None, GridSource::Device(grid)) => Ok((*grid).clone()),
                })
                .collect::<Result<SmallVec<_, 2>>>()?;
            let mut uniforms = uniforms.iter().map(ResourceRef::Buffer);
            recorder.dispatch(
                &command,
                resources.map_while(|resource| resource.or_else(|| uniforms.next())),
            )
        })
    }

    #[inline]
    fn values<'v>(&'v self, kernel: &'v Found) -> Result<Values<'v>, KernelError> {
        match &self.bad_name {
            Some(error) => Err((**error).clone()),
            None => Ok(Values::new(self.kernels, kernel, &self.overrides)),
        }
    }
}

fn thread_grid(kernel: &Found, threads: [u32; 3]) -> Result<Grid, KernelError> {
    let workgroup_size = kernel.recipe.workgroup_size;
    Grid::of_threads(threads, workgroup_size).ok_or_else(|| KernelError::TooManyThreads {
        kernel: kernel.label.clone(),
        threads,
        workgroup_size,
    })
}
