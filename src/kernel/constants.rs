//! The bytes of a block of push constants or uniforms, as they are set member by member.

use super::BindingFault;
use super::check::BufferRule;
use super::slots::Slot;
use super::value::Source;
use crate::gpu::{Buffer, ResourceRef};
use crate::shader::{Struct, Type};

/// A Rust struct that mirrors a GLSL one may be padded to this alignment, which is a `vec4`'s.
const TAIL_ALIGNMENT: usize = 16;

#[derive(Clone)]
pub(super) struct Constants {
    pub bytes: Vec<u8>,
    /// One flag for each member.
    pub is_set: Vec<bool>,
    /// The buffers that members point to, by member.
    pub references: Vec<(usize, Buffer<u8>)>,
}

impl Constants {
    pub fn new(layout: &Struct) -> Self {
        Self {
            bytes: vec![0; block_bytes(layout)],
            is_set: vec![false; layout.members.len()],
            references: Vec::new(),
        }
    }

    /// Sets one member, or the whole block. After an error the bytes may be partly written.
    pub fn set(
        &mut self,
        slot: &Slot,
        member: Option<usize>,
        source: &Source<'_>,
    ) -> Result<(), BindingFault> {
        let reference = write_block(slot, member, source, &mut self.bytes)?;
        self.mark(member, true);
        self.references.extend(member.zip(reference.cloned()));
        Ok(())
    }

    /// Marks one member, or the whole block, as set or not, and forgets what it pointed to.
    pub fn mark(&mut self, member: Option<usize>, is_set: bool) {
        match member {
            Some(index) => self.is_set[index] = is_set,
            None => self.is_set.fill(is_set),
        }
        self.references
            .retain(|(holder, _)| member.is_some_and(|index| index != *holder));
    }
}

pub(super) fn block_bytes(layout: &Struct) -> usize {
    (layout.size() as usize).next_multiple_of(4)
}

/// Writes one member, or the whole block, into the block's bytes. Returns the buffer that it now
/// points to, if it is a reference.
#[inline]
pub(super) fn write_block<'a>(
    slot: &Slot,
    member: Option<usize>,
    source: &'a Source<'_>,
    block: &mut [u8],
) -> Result<Option<&'a Buffer<u8>>, BindingFault> {
    let layout = &slot.constants;
    let Some(member) = member.map(|index| &layout.members[index]) else {
        let out = &mut block[..layout.size() as usize];
        match source {
            Source::Bytes(bytes) => copy_bytes(bytes, out)?,
            _ => write(&Type::Struct(layout.clone()), source, out)?,
        }
        return Ok(None);
    };
    let out = &mut block[member.offset as usize..][..member.ty.size() as usize];
    if let Type::Reference { pointee } = &member.ty
        && let Some(ResourceRef::Buffer(buffer)) = source.only_resource()
    {
        if let Some(pointee) = slot
            .referenced_blocks
            .iter()
            .find(|block| block.name == *pointee)
        {
            BufferRule::new(pointee).check(source.elements(), buffer.byte_len())?;
        }
        let address = buffer
            .device_address()
            .map_err(|_| BindingFault::NoAddress)?;
        out.copy_from_slice(&address.to_le_bytes());
        return Ok(Some(buffer));
    }
    write(&member.ty, source, out).map(|()| None)
}

#[inline]
fn write(ty: &Type, source: &Source<'_>, out: &mut [u8]) -> Result<(), BindingFault> {
    match source {
        Source::Numbers(numbers) => numbers.write(ty, out),
        Source::Bytes(bytes) if matches!(ty, Type::Struct(_)) || bytes.len() == out.len() => {
            copy_bytes(bytes, out)
        }
        Source::Bytes(bytes) => Err(BindingFault::Size {
            expected: ty.size(),
            found: bytes.len(),
        }),
        _ => Err(BindingFault::WrongKind {
            expected: "numbers or bytes",
            found: source.describe(),
        }),
    }
}

/// Copies a struct, less any padding after its last member.
fn copy_bytes(bytes: &[u8], out: &mut [u8]) -> Result<(), BindingFault> {
    let is_padded = || {
        [8, TAIL_ALIGNMENT]
            .iter()
            .any(|&alignment| out.len().next_multiple_of(alignment) == bytes.len())
    };
    if bytes.len() != out.len() && !is_padded() {
        return Err(BindingFault::Size {
            expected: out.len() as u32,
            found: bytes.len(),
        });
    }
    out.copy_from_slice(&bytes[..out.len()]);
    Ok(())
}
