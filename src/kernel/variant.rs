//! The choices that are made when a kernel's pipeline is.

use super::numbers::NumberList;
use super::pipelines::{Kernel, Recipe};
use super::program::Program;
use super::value::Source;
use super::{BindingFault, KernelError, Kernels, Value};
use crate::Result;
use crate::shader::{SpecializationConstant, Type};

/// Everything that tells one kernel of a shader from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub entry: String,
    constants: Vec<(ConstantKey, Result<NumberList, &'static str>)>,
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum ConstantKey {
    Name(String),
    Id(u32),
}

/// A kernel with specialization constants or subgroup requirements, from [`Kernels::variant`].
#[must_use = "a variant does nothing until `find` is called"]
#[derive(Clone)]
pub struct Variant<'a> {
    kernels: &'a Kernels,
    request: Request,
}

impl<'a> Variant<'a> {
    pub(super) fn new(kernels: &'a Kernels, entry: &str) -> Self {
        Self {
            kernels,
            request: Request {
                entry: entry.to_owned(),
                ..Request::default()
            },
        }
    }

    /// Chooses a specialization constant by name.
    pub fn constant<'v>(self, name: &str, value: impl Into<Value<'v>>) -> Self {
        self.choose(ConstantKey::Name(name.to_owned()), value.into())
    }

    /// Chooses a specialization constant by its `constant_id`, or its `local_size_x_id` or the like.
    pub fn constant_id<'v>(self, id: u32, value: impl Into<Value<'v>>) -> Self {
        self.choose(ConstantKey::Id(id), value.into())
    }

    /// Requires that every subgroup of a workgroup is full.
    pub fn full_subgroups(mut self) -> Self {
        self.request.full_subgroups = true;
        self
    }

    /// Requires subgroups of this many threads.
    pub fn subgroup_size(mut self, threads: u32) -> Self {
        self.request.subgroup_size = Some(threads);
        self
    }

    /// Makes the kernel's pipeline, unless an earlier call made it.
    ///
    /// # Errors
    ///
    /// There is no such kernel or constant, a constant has another type, or the device lacks
    /// something that the kernel needs.
    pub fn find(self) -> Result<Kernel> {
        self.kernels.program.find(&self.kernels.gpu, &self.request)
    }

    /// Gives the error that [`find`](Self::find) would give for the device's capabilities, without
    /// making a pipeline.
    pub fn check_device(&self) -> Result<()> {
        let program = &self.kernels.program;
        Recipe::new(program, &self.request)?.check(&self.kernels.gpu, program)
    }

    fn choose(mut self, key: ConstantKey, Value(source): Value<'_>) -> Self {
        let numbers = match source {
            Source::Numbers(numbers) => Ok(numbers),
            other => Err(other.describe()),
        };
        self.request
            .constants
            .retain(|(earlier, _)| *earlier != key);
        self.request.constants.push((key, numbers));
        self
    }
}

impl Request {
    /// The entry's constants that are chosen, each with its bits.
    pub fn specialization(
        &self,
        program: &Program,
        entry: usize,
    ) -> Result<Vec<(SpecializationConstant, u64)>, KernelError> {
        let constants_of = |entry: usize| {
            &program.shader.entries()[entry]
                .interface()
                .specialization_constants
        };
        let kernel = &program.slots.needs[entry].label;
        let mut chosen: Vec<(SpecializationConstant, u64)> = Vec::new();
        for (key, numbers) in &self.constants {
            let Some(constant) = constants_of(entry)
                .iter()
                .find(|constant| key.matches(constant))
            else {
                // A constant that only other entries have may have been compiled out of this one.
                let mut all = (0..program.shader.entries().len()).flat_map(constants_of);
                if all.any(|constant| key.matches(constant)) {
                    continue;
                }
                let valid = constants_of(entry).iter().map(|constant| {
                    constant
                        .name
                        .clone()
                        .unwrap_or_else(|| ConstantKey::Id(constant.id).to_string())
                });
                return Err(KernelError::UnknownName {
                    owner: format!("kernel {kernel}"),
                    name: key.to_string(),
                    valid: valid.collect(),
                });
            };
            let mut bits = [0; 8];
            let written = match numbers {
                Ok(numbers) => numbers.write(
                    &Type::Scalar(constant.scalar),
                    &mut bits[..constant.scalar.bytes.min(8) as usize],
                ),
                Err(found) => Err(BindingFault::WrongKind {
                    expected: "a number",
                    found,
                }),
            };
            written.map_err(|fault| fault.of(kernel, &key.to_string()))?;
            chosen.retain(|(earlier, _)| earlier.id != constant.id);
            chosen.push((constant.clone(), u64::from_le_bytes(bits)));
        }
        Ok(chosen)
    }
}

impl ConstantKey {
    fn matches(&self, constant: &SpecializationConstant) -> bool {
        match self {
            Self::Name(name) => constant.name.as_ref() == Some(name),
            Self::Id(id) => constant.id == *id,
        }
    }
}

impl std::fmt::Display for ConstantKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::Id(id) => write!(formatter, "constant_id = {id}"),
        }
    }
}
