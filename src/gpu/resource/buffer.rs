//! Typed buffers and their slices.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use ash::{khr, vk};
use bytemuck::Pod;

use super::Identity;
use super::first_use::{Contents, FirstUse};
use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::objects::{Owned, Placement};
use crate::gpu::error::{check_feature, check_limit};
use crate::gpu::{Gpu, GpuError, MemoryRequest, MemoryUse};

/// An array of `T` on the GPU, or a slice of one. Clones and slices share the memory.
///
/// It may be dropped at any time: the memory is freed once no frame uses it.
#[repr(C)]
pub struct Buffer<T> {
    pub(in crate::gpu) object: Arc<BufferObject>,
    offset: u64,
    size: u64,
    element: PhantomData<fn() -> T>,
}

/// The less common choices for a new buffer.
#[derive(Debug, Clone, Copy)]
pub struct BufferOptions<'a> {
    /// The name shown in errors and debuggers.
    pub name: &'a str,
    /// Usage beyond storage, uniform, indirect and transfer, such as `VERTEX_BUFFER`.
    pub usage: vk::BufferUsageFlags,
    /// Whether the buffer starts as zeros. Without this, what is read before it is written is arbitrary.
    pub zeroed: bool,
}

impl Default for BufferOptions<'_> {
    fn default() -> Self {
        Self {
            name: "buffer",
            usage: vk::BufferUsageFlags::empty(),
            zeroed: true,
        }
    }
}

pub(in crate::gpu) struct BufferObject {
    pub identity: Identity,
    pub raw: vk::Buffer,
    pub usage: vk::BufferUsageFlags,
    pub first_use: FirstUse,
    /// Nothing, for a buffer of the host's.
    pub owned: Option<(Owned<vk::Buffer>, Owned<Placement>)>,
}

impl Gpu {
    /// A buffer of `len` zeros.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer_with(len, &BufferOptions::default())
    }

    /// A buffer of `len` elements, with a name or more usage flags.
    pub fn buffer_with<T: Pod>(
        &self,
        len: usize,
        options: &BufferOptions<'_>,
    ) -> Result<Buffer<T>> {
        let contents = options.zeroed.then_some(Contents::Zeros);
        Buffer::create(self.device(), len, options, MemoryUse::Device, contents)
    }

    /// A buffer that holds `data`, which the first frame to use it copies in.
    pub fn buffer_from<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        if bytes.is_empty() {
            return self.buffer(data.len());
        }
        let lease = self
            .0
            .staging
            .lease(MemoryUse::Upload, bytes.len() as u64)?;
        lease.write(0, bytes)?;
        let contents = Contents::Staged {
            lease,
            bytes: bytes.len() as u64,
        };
        Buffer::create(
            self.device(),
            data.len(),
            &BufferOptions::default(),
            MemoryUse::Device,
            Some(contents),
        )
    }

    /// Views the first `len` elements of a buffer of the host's, with no copy.
    ///
    /// # Safety
    /// `raw` is a buffer of this device, bound to memory, at least that long and created with
    /// `usage`. It stays alive until the frames that use it are done.
    pub unsafe fn wrap_buffer<T: Pod>(
        &self,
        raw: vk::Buffer,
        len: usize,
        usage: vk::BufferUsageFlags,
    ) -> Result<Buffer<T>> {
        const NAME: &str = "the host's buffer";
        let size = byte_size::<T>(NAME, len)?;
        let identity = Identity::new(self.device(), NAME);
        let object = BufferObject {
            identity,
            raw,
            usage,
            first_use: FirstUse::new(None),
            owned: None,
        };
        Ok(Buffer {
            object: Arc::new(object),
            offset: 0,
            size,
            element: PhantomData,
        })
    }
}

fn byte_size<T>(name: &str, len: usize) -> Result<u64> {
    if size_of::<T>() == 0 {
        return Err(GpuError::invalid(name, "its elements have no size"));
    }
    Ok((len as u64).saturating_mul(size_of::<T>() as u64))
}

impl<T> Buffer<T> {
    pub(super) fn create(
        device: &Arc<Device>,
        len: usize,
        options: &BufferOptions<'_>,
        memory_use: MemoryUse,
        contents: Option<Contents>,
    ) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let name = options.name;
        let size = byte_size::<T>(name, len)?;
        check_limit(
            name,
            "buffer_bytes",
            size,
            device.capabilities.limits.buffer_bytes,
        )?;

        let mut usage = options.usage
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        if device.capabilities.features.buffer_device_address {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        } else {
            check_feature(
                name,
                "buffer_device_address",
                !usage.contains(Usage::SHADER_DEVICE_ADDRESS),
            )?;
        }
        // Vulkan has no empty buffers, and clears only whole words.
        let info = vk::BufferCreateInfo::default()
            .size(size.max(1).next_multiple_of(4))
            .usage(usage);
        // SAFETY: the size is above zero and within the limit.
        let buffer = device.create("vkCreateBuffer", name, |raw| unsafe {
            raw.create_buffer(&info, None)
        })?;
        // SAFETY: the buffer is alive.
        let requirements = unsafe { device.raw.get_buffer_memory_requirements(buffer.raw) };
        let memory = device.allocate(MemoryRequest {
            name,
            requirements,
            usage: memory_use,
            linear: true,
        })?;
        // SAFETY: the memory meets the buffer's requirements.
        let bound = unsafe {
            device
                .raw
                .bind_buffer_memory(buffer.raw, memory.raw.block, memory.raw.offset)
        };
        device.check("vkBindBufferMemory", bound)?;

        let object = BufferObject {
            identity: Identity::new(device, name),
            raw: buffer.raw,
            usage,
            first_use: FirstUse::new(contents),
            owned: Some((buffer, memory)),
        };
        Ok(Self {
            object: Arc::new(object),
            offset: 0,
            size,
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        (self.size / size_of::<T>() as u64) as usize
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.size == 0
    }

    /// The size in bytes.
    pub fn byte_len(&self) -> u64 {
        self.size
    }

    /// Where this slice starts in [`raw`](Self::raw), in bytes.
    pub fn byte_offset(&self) -> u64 {
        self.offset
    }

    /// The Vulkan buffer. A frame in which the host uses it must [`keep`](crate::gpu::Recorder::keep) it.
    pub fn raw(&self) -> vk::Buffer {
        self.object.raw
    }

    /// What the buffer may be used for.
    pub fn usage(&self) -> vk::BufferUsageFlags {
        self.object.usage
    }

    /// A view of some of the elements. Commands on slices that do not overlap are independent.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        self.identity()
            .check_range("elements", start, end, self.len())?;
        let element = size_of::<T>() as u64;
        Ok(self.view(start as u64 * element, (end - start) as u64 * element))
    }

    /// The same memory as bytes.
    pub fn bytes(&self) -> Buffer<u8> {
        self.view(0, self.size)
    }

    /// Like [`bytes`](Self::bytes), without counting a reference.
    pub(crate) fn as_bytes(&self) -> &Buffer<u8> {
        // SAFETY: the struct is `repr(C)`, and `T` appears only in a marker of no size.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The same memory as elements of another type, of which it must hold a whole number.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        self.identity()
            .check_aligned("the size", self.size, size_of::<U>() as u64)?;
        Ok(self.view(0, self.size))
    }

    /// The address for a shader's buffer reference. A frame that follows the reference must
    /// [`keep`](crate::gpu::Recorder::keep) the buffer.
    pub fn device_address(&self) -> Result<u64> {
        let identity = self.identity();
        let device = &identity.device;
        device.check_alive()?;
        check_feature(
            &identity.name,
            "buffer_device_address",
            device.capabilities.features.buffer_device_address,
        )?;
        identity.check_usage(
            "SHADER_DEVICE_ADDRESS",
            self.usage()
                .contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS),
        )?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw());
        // SAFETY: the feature is on, under the name that this version has, and the buffer has the usage.
        let start = unsafe {
            if device.enabled_api_version >= vk::API_VERSION_1_2 {
                device.raw.get_buffer_device_address(&info)
            } else {
                device.check_function(
                    "VK_KHR_buffer_device_address",
                    c"vkGetBufferDeviceAddressKHR",
                )?;
                khr::buffer_device_address::Device::new(&device.instance, &device.raw)
                    .get_buffer_device_address(&info)
            }
        };
        Ok(start + self.offset)
    }

    /// The same bytes with their start moved back to a multiple of `alignment`, and how far it moved.
    pub(crate) fn aligned_down(&self, alignment: u64) -> (Buffer<u8>, u64) {
        let added = self.offset % alignment;
        let mut widened = self.bytes();
        widened.offset -= added;
        widened.size += added;
        (widened, added)
    }

    pub(in crate::gpu) fn identity(&self) -> &Identity {
        &self.object.identity
    }

    /// The `size` bytes from `offset`, which the caller has checked.
    pub(in crate::gpu) fn view<U>(&self, offset: u64, size: u64) -> Buffer<U> {
        Buffer {
            object: Arc::clone(&self.object),
            offset: self.offset + offset,
            size,
            element: PhantomData,
        }
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        self.view(0, self.size)
    }
}

/// Two buffers are equal when they view the same bytes.
impl<T> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
            && (self.offset, self.size) == (other.offset, other.size)
    }
}

impl<T> Eq for Buffer<T> {}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Buffer")
            .field("name", &self.identity().name)
            .field("bytes", &(self.offset..self.offset + self.size))
            .finish()
    }
}
