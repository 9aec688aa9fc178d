//! The kernels of one shader, with the values that they share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk;

use super::bindings::Bindings;
use super::program::{Program, unique_number};
use super::{Dispatch, Kernel, KernelError, Value, Variant};
use crate::gpu::Gpu;
use crate::parallel::{self, lock};
use crate::shader::Shader;
use crate::{Error, Result};

/// The kernels of one shader, and the resources and constants that are set for all of them.
///
/// A clone keeps the values as they are now, and shares the pipelines.
#[derive(Clone)]
pub struct Kernels {
    pub(super) gpu: Gpu,
    pub(super) program: Arc<Program>,
    pub(super) bindings: Bindings,
    /// Parallel to the program's host layouts; `None` until the host gives the set.
    pub(super) host_sets: Vec<Option<vk::DescriptorSet>>,
}

/// A name that has been looked up once, from [`Kernels::handle`].
#[derive(Clone, Debug)]
pub struct Handle {
    program: u64,
    index: usize,
    name: Arc<str>,
}

/// A name in a shader: a `&str` or a [`&Handle`](Handle).
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub(super) name: &'a str,
    /// The program that the name was looked up in, and its index there.
    known: Option<(u64, usize)>,
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Self { name, known: None }
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        name.as_str().into()
    }
}

impl<'a> From<&'a Handle> for Key<'a> {
    fn from(handle: &'a Handle) -> Self {
        Self {
            name: &handle.name,
            known: Some((handle.program, handle.index)),
        }
    }
}

/// The library's own shaders on one device, by path.
#[derive(Default)]
struct Library(Mutex<HashMap<&'static str, Arc<Program>>>);

impl Kernels {
    /// Takes a shader, with nothing set. Pipelines are made later, by [`find`](Self::find).
    ///
    /// # Errors
    ///
    /// A block of constants is larger than the device can bind.
    pub fn new(gpu: &Gpu, shader: &Shader) -> Result<Self> {
        Ok(Self::of_program(
            gpu,
            Arc::new(Program::new(gpu, shader, Vec::new())?),
        ))
    }

    /// One of the library's own shaders, with nothing set. Its pipelines are made once a device.
    pub(crate) fn library<E>(
        gpu: &Gpu,
        path: &'static str,
        load: impl FnOnce() -> Result<Shader, E>,
    ) -> Result<Self>
    where
        Error: From<E>,
    {
        let library = gpu.cached::<Library>();
        let mut programs = lock(&library.0);
        let program = match programs.get(path) {
            Some(program) => program.clone(),
            None => {
                let program = Arc::new(Program::new(gpu, &load()?, Vec::new())?);
                programs.entry(path).or_insert(program).clone()
            }
        };
        Ok(Self::of_program(gpu, program))
    }

    fn of_program(gpu: &Gpu, program: Arc<Program>) -> Self {
        Self {
            gpu: gpu.clone(),
            bindings: Bindings::new(&program),
            host_sets: vec![None; program.host_layouts.len()],
            program,
        }
    }

    /// The same kernels and pipelines, with nothing set.
    pub fn unbound(&self) -> Self {
        Self::of_program(&self.gpu, self.program.clone())
    }

    /// The shader that the kernels come from.
    pub fn shader(&self) -> &Shader {
        &self.program.shader
    }

    /// Finds a kernel and makes its pipeline, unless an earlier call made it.
    ///
    /// # Errors
    ///
    /// There is no such kernel, or the device lacks something that it needs.
    pub fn find(&self, name: &str) -> Result<Kernel> {
        self.variant(name).find()
    }

    /// Begins to find a kernel with specialization constants or subgroup requirements.
    pub fn variant(&self, name: &str) -> Variant<'_> {
        Variant::new(self, name)
    }

    /// Finds several kernels, in their order. A [`Headless`](crate::Headless) device makes their
    /// pipelines on several threads.
    ///
    /// # Errors
    ///
    /// That of the first variant that [`Variant::find`] fails for.
    pub fn find_all<'a>(
        &self,
        variants: impl IntoIterator<Item = Variant<'a>>,
    ) -> Result<Vec<Kernel>> {
        let variants = Vec::from_iter(variants).into_iter();
        parallel::try_map(self.gpu.threads(), variants, Variant::find)
    }

    /// Says why the device cannot run a kernel, without making a pipeline.
    pub fn check_device(&self, name: &str) -> Result<()> {
        self.variant(name).check_device()
    }

    /// Sets a resource or a constant for every kernel, from the next dispatch on. [`Value`] lists what can be set.
    ///
    /// A block goes by its variable's name, its own name, or the name of a buffer's only member.
    /// A member of a block of constants goes by `member` or `variable.member`.
    ///
    /// # Errors
    ///
    /// The shader has no such name, or the value does not suit it. The earlier value then stays.
    pub fn set<'k, 'v>(
        &mut self,
        name: impl Into<Key<'k>>,
        value: impl Into<Value<'v>>,
    ) -> Result<()> {
        let name = self.resolve(name.into())?;
        Ok(self.bindings.set(&self.program, name, value.into().0)?)
    }

    /// Looks a name up once, for [`set`](Self::set) and [`Dispatch::with`].
    pub fn handle(&self, name: &str) -> Result<Handle> {
        Ok(Handle {
            program: self.program.identity.program,
            index: self.resolve(name.into())?,
            name: name.into(),
        })
    }

    /// Whether the shader has a resource or a constant that can be set by this name.
    pub fn has(&self, name: &str) -> bool {
        self.program.names.find(name).is_some()
    }

    /// Checks that everything a kernel uses has been set.
    pub fn check_bound(&self, kernel: &Kernel) -> Result<()> {
        self.dispatch(kernel).check_bound()
    }

    /// Begins a dispatch, which [`Dispatch::threads`], [`Dispatch::groups`] or their like records.
    #[inline]
    pub fn dispatch<'a>(&'a self, kernel: &'a Kernel) -> Dispatch<'a> {
        Dispatch::new(self, kernel)
    }

    /// Takes a new version of the shader. Frames in flight finish with the old one.
    ///
    /// Values carry over by name, and every [`Kernel`] and [`Handle`] stays valid.
    ///
    /// # Errors
    ///
    /// A kernel that was found is gone or cannot run, or a value does not suit its new declaration.
    /// The old shader then stays.
    pub fn replace(&mut self, shader: &Shader) -> Result<()> {
        self.succeed(shader, self.program.host_layouts.clone())
    }

    /// Has every kernel take descriptor set number `set` from the host, instead of binding its
    /// contents by name.
    ///
    /// Call it before [`find`](Self::find). Calling it again with the same layout, to give each
    /// frame its own set, is cheap. What a kernel does through the set cannot be seen, so such a
    /// dispatch is ordered against every other command.
    ///
    /// # Safety
    ///
    /// Both handles must belong to this device. `layout` must match what the shader declares in
    /// that set, have no dynamic buffers, and outlive these kernels and their copies. The set, and
    /// all that a kernel reaches through it, must be valid until every frame that uses it is done.
    /// Pass each of our buffers and images in it to `Recorder::keep` or `Recorder::keep_image`.
    pub unsafe fn set_host_set(
        &mut self,
        set: u32,
        layout: vk::DescriptorSetLayout,
        descriptors: vk::DescriptorSet,
    ) -> Result<()> {
        let layouts = &self.program.host_layouts;
        let position = layouts.binary_search_by_key(&set, |&(set, _)| set);
        if !layouts.contains(&(set, layout)) {
            let mut layouts = layouts.clone();
            match position {
                Ok(index) => layouts[index].1 = layout,
                Err(index) => layouts.insert(index, (set, layout)),
            }
            self.succeed(&self.program.shader.clone(), layouts)?;
        }
        match position {
            Ok(index) => self.host_sets[index] = Some(descriptors),
            Err(index) => self.host_sets.insert(index, Some(descriptors)),
        }
        self.bindings.version = unique_number();
        Ok(())
    }

    /// Another shader's kernels, with these values and host sets, and no pipeline made yet.
    pub(crate) fn carried_to(&self, shader: &Shader) -> Result<Self> {
        let program = Program::new(&self.gpu, shader, self.program.host_layouts.clone())?;
        Ok(Self {
            bindings: self.bindings.carry_over(&self.program.names, &program)?,
            program: Arc::new(program),
            ..self.clone()
        })
    }

    fn succeed(
        &mut self,
        shader: &Shader,
        host_layouts: Vec<(u32, vk::DescriptorSetLayout)>,
    ) -> Result<()> {
        let program = self.program.successor(&self.gpu, shader, host_layouts)?;
        self.bindings = self.bindings.carry_over(&self.program.names, &program)?;
        self.program = Arc::new(program);
        Ok(())
    }

    /// The index of a name in the program.
    #[inline]
    pub(super) fn index_of(&self, key: Key<'_>) -> Option<usize> {
        match key.known {
            Some((program, index)) if program == self.program.identity.program => Some(index),
            _ => self.program.names.find(key.name),
        }
    }

    fn resolve(&self, key: Key<'_>) -> Result<usize, KernelError> {
        self.index_of(key)
            .ok_or_else(|| self.program.names.refusal(key.name))
    }
}

impl std::fmt::Debug for Kernels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Kernels({})", self.program.shader.name())
    }
}
