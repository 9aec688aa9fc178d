//! Fills, copies, uploads and readbacks.

use ash::vk;
use bytemuck::Pod;

use super::commands::Command;
use crate::Result;
use crate::gpu::resource::image::Band;
use crate::gpu::{Buffer, GpuError, Image, ImageKind, MemoryUse, Pending, Recorder};

/// Writes up to this size travel in the command buffer itself.
const INLINE_BYTES: usize = 1024;
/// Small uploads of a frame share staging buffers of this size.
const UPLOAD_CHUNK: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Source,
    Target,
}

impl Recorder {
    /// Sets every 32-bit word of `buffer` to `value`.
    pub fn fill<T>(&mut self, buffer: &Buffer<T>, value: u32) -> Result<()> {
        self.check_buffer(buffer, Role::Target)?;
        let (offset, size) = (buffer.byte_offset(), buffer.byte_len());
        buffer
            .identity()
            .check_aligned("the offset of a fill", offset, 4)?;
        buffer
            .identity()
            .check_aligned("the size of a fill", size, 4)?;
        if size > 0 {
            self.workspace.touch_buffer(buffer, true);
            self.push(Command::Fill {
                buffer: buffer.raw(),
                offset,
                size,
                value,
            });
        }
        Ok(())
    }

    /// Replaces the contents of `buffer` with `data`, which is as long. Slice the buffer to write a part.
    pub fn write<T: Pod>(&mut self, buffer: &Buffer<T>, data: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        self.check_buffer(buffer, Role::Target)?;
        buffer
            .identity()
            .check_size("write", buffer.byte_len(), bytes.len() as u64)?;
        if bytes.len() > INLINE_BYTES
            || !(buffer.byte_offset() | buffer.byte_len()).is_multiple_of(4)
        {
            let staged = self.constants(bytes)?;
            return self.copy(&staged, &buffer.bytes());
        }
        if !bytes.is_empty() {
            self.workspace.touch_buffer(buffer, true);
            let data = self.workspace.list.store(bytes, bytes.len());
            self.push(Command::Update {
                buffer: buffer.raw(),
                offset: buffer.byte_offset(),
                data,
            });
        }
        Ok(())
    }

    /// Copies `from` into `to`, which is as long and does not overlap it.
    pub fn copy<T>(&mut self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        self.check_buffer(from, Role::Source)?;
        self.check_buffer(to, Role::Target)?;
        let region = vk::BufferCopy {
            src_offset: from.byte_offset(),
            dst_offset: to.byte_offset(),
            size: from.byte_len(),
        };
        to.identity()
            .check_size("copy", to.byte_len(), region.size)?;
        if from.raw() == to.raw() && region.src_offset.abs_diff(region.dst_offset) < region.size {
            return Err(GpuError::Overlap {
                name: to.identity().name.clone(),
            }
            .into());
        }
        if region.size > 0 {
            self.workspace.touch_buffer(from, false);
            self.workspace.touch_buffer(to, true);
            self.push(Command::Copy {
                from: from.raw(),
                to: to.raw(),
                region,
            });
        }
        Ok(())
    }

    /// Reads `buffer` as it is at this point of the frame, without waiting.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Pending<T>> {
        self.read_with(buffer.len(), |recorder, target| {
            recorder.copy(buffer, target)
        })
    }

    /// Sets every mip level and layer of `image` to zeros.
    pub fn clear_image(&mut self, image: &Image) -> Result<()> {
        self.check_image(image, Role::Target)?;
        self.workspace.touch_image(image, image.mips(), true);
        self.push(Command::ClearImage {
            image: image.raw(),
            range: image.range(),
        });
        Ok(())
    }

    /// Replaces the texels of `image`. They are packed tightly: by row, then slice, then layer.
    pub fn write_image<T: Pod>(&mut self, image: &Image, texels: &[T]) -> Result<()> {
        self.write_band(image, image.band()?, bytemuck::cast_slice(texels))
    }

    /// Reads the texels of `image`, packed as for [`write_image`](Self::write_image), without waiting.
    pub fn read_image<T: Pod>(&mut self, image: &Image) -> Result<Pending<T>> {
        self.read_band(image, image.band()?)
    }

    /// Copies tightly packed texels into `image`.
    pub fn copy_buffer_to_image<T>(&mut self, from: &Buffer<T>, to: &Image) -> Result<()> {
        self.copy_band(to, to.band()?, Role::Target, from)
    }

    /// Copies the texels of `image` into a buffer of exactly their size.
    pub fn copy_image_to_buffer<T>(&mut self, from: &Image, to: &Buffer<T>) -> Result<()> {
        self.copy_band(from, from.band()?, Role::Source, to)
    }

    /// Copies the bits of `from` into `to`, which has the same shape and texel size.
    pub fn copy_image(&mut self, from: &Image, to: &Image) -> Result<()> {
        let (source, target) = (
            self.check_image(from, Role::Source)?,
            self.check_image(to, Role::Target)?,
        );
        let shape = |image: &Image| {
            (
                image.extent(),
                image.layers(),
                image.texel_size(),
                image.kind() == ImageKind::D3,
            )
        };
        if shape(from) != shape(to) {
            return Err(GpuError::invalid(
                "copy_image",
                format!("{from:?} and {to:?} differ in shape or texel size"),
            ));
        }
        if from.raw() == to.raw()
            && from.span(1).start.abs_diff(to.span(1).start) < from.layers().into()
        {
            return Err(GpuError::Overlap {
                name: to.identity().name.clone(),
            }
            .into());
        }
        let region = vk::ImageCopy::default()
            .src_subresource(source.region.image_subresource)
            .dst_subresource(target.region.image_subresource)
            .extent(source.region.image_extent);
        self.workspace.touch_image(from, 1, false);
        self.workspace.touch_image(to, 1, true);
        self.push(Command::CopyImage {
            from: from.raw(),
            to: to.raw(),
            region,
        });
        Ok(())
    }

    /// Puts `bytes` where this frame's commands can bind or copy them, with no command and no barrier.
    pub(crate) fn constants(&mut self, bytes: &[u8]) -> Result<Buffer<u8>> {
        let limits = &self.gpu.capabilities().limits;
        let alignment = limits
            .uniform_alignment
            .max(limits.storage_alignment)
            .max(16);
        let (workspace, size) = (&mut self.workspace, bytes.len() as u64);
        let mut offset = workspace.uploaded.next_multiple_of(alignment.into());
        if workspace
            .uploads
            .last()
            .is_none_or(|chunk| offset + size > chunk.buffer.byte_len())
        {
            workspace.uploads.push(
                self.gpu
                    .0
                    .staging
                    .lease(MemoryUse::Upload, size.max(UPLOAD_CHUNK))?,
            );
            offset = 0;
        }
        workspace.uploaded = offset + size;
        let chunk = &workspace.uploads[workspace.uploads.len() - 1];
        chunk.write(offset, bytes)?;
        Ok(chunk.buffer.view(offset, size))
    }

    pub(in crate::gpu) fn write_band(
        &mut self,
        image: &Image,
        band: Band,
        texels: &[u8],
    ) -> Result<()> {
        image
            .identity()
            .check_size("write_image", band.bytes(), texels.len() as u64)?;
        let staged = self.constants(texels)?;
        self.copy_band(image, band, Role::Target, &staged)
    }

    pub(in crate::gpu) fn read_band<T: Pod>(
        &mut self,
        image: &Image,
        band: Band,
    ) -> Result<Pending<T>> {
        let element = size_of::<T>() as u64;
        image
            .identity()
            .check_aligned("the size", band.bytes(), element)?;
        self.read_with((band.bytes() / element) as usize, |recorder, target| {
            recorder.copy_band(image, band, Role::Source, target)
        })
    }

    /// Copies between an image, which has `role`, and a buffer.
    fn copy_band<T>(
        &mut self,
        image: &Image,
        band: Band,
        role: Role,
        buffer: &Buffer<T>,
    ) -> Result<()> {
        let into_image = role == Role::Target;
        self.check_image(image, role)?;
        self.check_buffer(
            buffer,
            if into_image {
                Role::Source
            } else {
                Role::Target
            },
        )?;
        buffer
            .identity()
            .check_size("a copy of texels", buffer.byte_len(), band.bytes())?;
        buffer.identity().check_aligned(
            "the offset of texels",
            buffer.byte_offset(),
            band.texel_size.max(4),
        )?;
        self.workspace.touch_buffer(buffer, !into_image);
        self.workspace.touch_image(image, 1, into_image);
        let region = band.region.buffer_offset(buffer.byte_offset());
        self.push(match role {
            Role::Source => Command::ImageToBuffer {
                from: image.raw(),
                to: buffer.raw(),
                region,
            },
            Role::Target => Command::BufferToImage {
                from: buffer.raw(),
                to: image.raw(),
                region,
            },
        });
        Ok(())
    }

    fn check_buffer<T>(&self, buffer: &Buffer<T>, role: Role) -> Result<()> {
        buffer.identity().check_on(self.gpu.device())?;
        let (flag, name) = match role {
            Role::Source => (vk::BufferUsageFlags::TRANSFER_SRC, "TRANSFER_SRC"),
            Role::Target => (vk::BufferUsageFlags::TRANSFER_DST, "TRANSFER_DST"),
        };
        buffer
            .identity()
            .check_usage(name, buffer.usage().contains(flag))
    }

    fn check_image(&self, image: &Image, role: Role) -> Result<Band> {
        image.identity().check_on(self.gpu.device())?;
        let (flag, name) = match role {
            Role::Source => (vk::ImageUsageFlags::TRANSFER_SRC, "TRANSFER_SRC"),
            Role::Target => (vk::ImageUsageFlags::TRANSFER_DST, "TRANSFER_DST"),
        };
        image
            .identity()
            .check_usage(name, image.usage().contains(flag))?;
        image.band()
    }
}
