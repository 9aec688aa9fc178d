//! Reads an entry point's interface out of SPIR-V. No input makes it panic or run long.

mod instructions;
mod layouts;
mod module;
mod resources;
mod sizes;
mod usage;

use spirv::StorageClass;

pub(super) use instructions::words;
pub(crate) use instructions::{Instruction, split};
pub(crate) use module::{EntryPoint, Module};
pub(crate) use usage::Usage;

use super::{Interface, ShaderError};

type Result<T> = std::result::Result<T, ShaderError>;

impl Module<'_> {
    pub(crate) fn interface(&self, entry_point: &EntryPoint) -> Result<Interface> {
        self.interface_with(entry_point, &self.usage(entry_point)?)
    }

    /// For a caller that already has the entry point's `usage`, which takes longest to work out.
    pub(crate) fn interface_with(
        &self,
        entry_point: &EntryPoint,
        usage: &Usage,
    ) -> Result<Interface> {
        let resources = self.resources(entry_point, usage)?;
        let shared_variables = self.variables.iter().filter(|variable| {
            variable.class == Some(StorageClass::Workgroup) && usage.of(variable.id).is_some()
        });
        Ok(Interface {
            bindings: resources.bindings,
            push_constants: resources.push_constants,
            specialization_constants: self.specialization_constants()?,
            unused_names: resources.unused_names,
            workgroup_size: self.workgroup_size(entry_point)?,
            shared_bytes: self.shared_bytes(shared_variables)?,
            reference_access: usage.of_references(),
            referenced_blocks: resources.referenced_blocks,
            spirv_version: self.version,
            extensions: self.extensions.clone(),
            has_control_barrier: usage.has_control_barrier,
            has_loop: usage.has_loop,
            capabilities: self.capabilities.clone(),
        })
    }
}
