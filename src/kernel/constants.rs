//! The bytes of a block of push constants or uniforms, as they are set member by member.

use smallvec::{SmallVec, smallvec};

use super::BindingFault;
use super::check::BufferRule;
use super::slots::Slot;
use super::value::Source;
use crate::gpu::{Buffer, ResourceRef};
use crate::shader::{Struct, Type};

/// A Rust struct that mirrors a GLSL one may be padded to this alignment, which is a `vec4`'s.
const TAIL_ALIGNMENT: usize = 16;

pub(super) struct Constants {
    bytes: SmallVec<[u8; 128]>,
    /// One flag for each member.
    is_set: SmallVec<[bool; 32]>,
    /// The buffers that members point to, by member.
    references: Vec<(usize, Buffer<u8>)>,
}

impl Clone for Constants {
    // The derived one would copy byte by byte, and a dispatch that sets a constant pays for it.
    fn clone(&self) -> Self {
        Self {
            bytes: SmallVec::from_slice(&self.bytes),
            is_set: SmallVec::from_slice(&self.is_set),
            references: self.references.clone(),
        }
    }
}

impl Constants {
    pub fn new(layout: &Struct) -> Self {
        Self {
            bytes: smallvec![0; layout.size().next_multiple_of(4) as usize],
            is_set: smallvec![false; layout.members.len()],
            references: Vec::new(),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_set(&self, member: usize) -> bool {
        self.is_set[member]
    }

    pub fn references(&self) -> impl Iterator<Item = &Buffer<u8>> {
        self.references.iter().map(|(_, buffer)| buffer)
    }

    /// Sets one member, or the whole block. After an error the bytes may be partly written.
    pub fn set(
        &mut self,
        slot: &Slot,
        member: Option<usize>,
        source: &Source<'_>,
    ) -> Result<(), BindingFault> {
        let layout = &slot.constants;
        let Some(index) = member else {
            let out = &mut self.bytes[..layout.size() as usize];
            match source {
                Source::Bytes(bytes) => copy_bytes(bytes, out)?,
                _ => write(&Type::Struct(layout.clone()), source, out)?,
            }
            self.is_set.fill(true);
            self.references.clear();
            return Ok(());
        };
        self.unset(member);
        let member = &layout.members[index];
        let out = &mut self.bytes[member.offset as usize..][..member.ty.size() as usize];
        if let (Type::Reference { pointee }, Some(ResourceRef::Buffer(buffer))) =
            (&member.ty, source.only_resource())
        {
            if let Some(block) = slot
                .referenced_blocks
                .iter()
                .find(|block| block.name == *pointee)
            {
                BufferRule::new(block).check(source.elements(), buffer.byte_len())?;
            }
            let address = buffer
                .device_address()
                .map_err(|_| BindingFault::NoAddress)?;
            out.copy_from_slice(&address.to_le_bytes());
            self.references.push((index, buffer.clone()));
        } else {
            write(&member.ty, source, out)?;
        }
        self.is_set[index] = true;
        Ok(())
    }

    /// Forgets one member, or the whole block.
    pub fn unset(&mut self, member: Option<usize>) {
        match member {
            Some(index) => self.is_set[index] = false,
            None => self.is_set.fill(false),
        }
        self.references
            .retain(|(holder, _)| member.is_some_and(|index| index != *holder));
    }
}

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
