//! Changes to a kernel's SPIR-V, so that it means what its source says under any dispatch.

mod fold;
mod module;
mod srgb;

use std::borrow::Cow;

use crate::shader::Entry;
use module::Module;

/// Where a descriptor is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub set: u32,
    pub binding: u32,
}

/// The changes to make.
pub(super) struct Rewrite {
    /// Storage images that hold sRGB texels.
    pub srgb_images: Vec<Place>,
    /// Descriptors to move, from one place to another.
    pub moves: Vec<(Place, Place)>,
    /// Where a kernel that is launched folded finds its true grid, and its workgroup size.
    pub fold: Option<(Place, [u32; 3])>,
}

impl Rewrite {
    /// The changed module, or what it could not be adapted to.
    pub fn apply<'a>(&self, entry: &'a Entry) -> Result<Cow<'a, [u32]>, &'static str> {
        if self.srgb_images.is_empty() && self.moves.is_empty() && self.fold.is_none() {
            return Ok(entry.spirv().into());
        }
        let mut module =
            Module::parse(entry.spirv()).ok_or("this dispatch: its SPIR-V is malformed")?;
        if !self.srgb_images.is_empty() {
            srgb::convert(&mut module, &self.srgb_images)
                .ok_or("its sRGB storage images: each load and store must move a `vec4`, and serve either sRGB or linear images")?;
        }
        for &(from, to) in &self.moves {
            for variable in module.variables_at(from) {
                module.place(variable, to);
            }
        }
        if let Some((place, workgroup_size)) = self.fold {
            fold::fold(&mut module, entry.entry_point(), workgroup_size, place)
                .ok_or("a grid above the group limit: its SPIR-V is malformed")?;
        }
        Ok(module.assemble().into())
    }
}
