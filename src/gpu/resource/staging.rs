//! Buffers that the CPU can reach, and a pool of them.

use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, Weak};

use ash::vk;
use bytemuck::Pod;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::gpu::device::Device;
use crate::gpu::device::objects::Placement;
use crate::gpu::{Buffer, BufferOptions, GpuError, MemoryUse, lock};
use crate::parallel;

const STAMP_BYTES: u64 = size_of::<u64>() as u64;
/// The most that the pool keeps unused.
const IDLE_BYTES: u64 = 128 << 20;
/// How many frames a buffer may go unused before the pool frees it.
const IDLE_FRAMES: u64 = 64;
/// A long copy gets a thread for each part of this size, which takes far longer to copy than a
/// thread does to start.
const BYTES_FOR_A_THREAD: usize = 2 << 20;

/// A mapped buffer. One for readback ends in a word that the GPU stamps to show that it wrote it.
#[derive(Clone)]
pub(in crate::gpu) struct MappedBuffer {
    /// The bytes before the stamp.
    pub buffer: Buffer<u8>,
}

impl MappedBuffer {
    pub fn new(device: &Arc<Device>, usage: MemoryUse, bytes: u64) -> Result<Self> {
        let is_stamped = usage == MemoryUse::Readback;
        let options = BufferOptions {
            name: if is_stamped { "readback" } else { "upload" },
            ..Default::default()
        };
        let padded = if is_stamped {
            bytes.saturating_add(2 * STAMP_BYTES)
        } else {
            bytes
        };
        let whole = Buffer::<u8>::create(
            device,
            usize::try_from(padded).unwrap_or(usize::MAX),
            &options,
            usage,
            None,
        )?;
        let mapped = Self {
            buffer: whole.view(0, bytes),
        };
        mapped.mapping()?;
        if is_stamped {
            mapped.write(mapped.stamp_offset(), &0u64.to_ne_bytes())?;
        }
        Ok(mapped)
    }

    pub fn stamp_offset(&self) -> u64 {
        self.buffer.byte_len().next_multiple_of(STAMP_BYTES)
    }

    pub fn stamp(&self) -> Result<u64> {
        self.read_u64(self.stamp_offset())
    }

    /// Reads a number that a finished frame wrote.
    pub fn read_u64(&self, offset: u64) -> Result<u64> {
        self.with_bytes(offset, size_of::<u64>(), bytemuck::pod_read_unaligned)
    }

    /// Writes bytes that no frame in flight uses.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (placement, start) = self.mapping()?;
        self.assert_inside(offset, bytes.len());
        // SAFETY: the range lies in a live mapping, and belongs to the caller alone.
        let target = unsafe {
            std::slice::from_raw_parts_mut(start.add(offset as usize).cast().as_ptr(), bytes.len())
        };
        copy(bytes, target, self.device().threads);
        if let Some(range) = self.incoherent_range(placement, offset, bytes.len()) {
            // SAFETY: the range is mapped, and made of whole atoms.
            self.device().check("vkFlushMappedMemoryRanges", unsafe {
                self.device().raw.flush_mapped_memory_ranges(&[range])
            })?;
        }
        Ok(())
    }

    /// Reads `len` elements that a finished frame wrote.
    pub fn to_vec<T: Pod>(&self, len: usize) -> Result<Vec<T>> {
        // SAFETY: `read` writes every byte that it is given, unless it fails.
        unsafe { filled_vec(len, |bytes| self.read(bytes)) }
    }

    /// Fills `target` with the first bytes, which a finished frame wrote.
    pub fn read(&self, target: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.with_bytes(0, target.len(), |bytes| {
            copy(bytes, target, self.device().threads)
        })
    }

    fn with_bytes<R>(&self, offset: u64, len: usize, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let (placement, start) = self.mapping()?;
        self.assert_inside(offset, len);
        if let Some(range) = self.incoherent_range(placement, offset, len) {
            // SAFETY: the range is mapped, and made of whole atoms.
            let invalidated =
                unsafe { self.device().raw.invalidate_mapped_memory_ranges(&[range]) };
            self.device()
                .check("vkInvalidateMappedMemoryRanges", invalidated)?;
        }
        // SAFETY: the range lies in a live mapping, which the GPU has finished writing.
        Ok(read(unsafe {
            std::slice::from_raw_parts(start.add(offset as usize).as_ptr(), len)
        }))
    }

    fn assert_inside(&self, offset: u64, len: usize) {
        debug_assert!(offset + len as u64 <= self.stamp_offset() + STAMP_BYTES);
    }

    fn device(&self) -> &Device {
        &self.buffer.identity().device
    }

    fn mapping(&self) -> Result<(&Placement, NonNull<u8>)> {
        self.device().check_alive()?;
        let placement = self
            .buffer
            .object
            .owned
            .as_ref()
            .map(|(_, memory)| &memory.raw);
        placement
            .and_then(|placement| Some((placement, placement.mapped?)))
            .ok_or_else(|| {
                let (name, bytes) = (self.buffer.identity().name.clone(), self.buffer.byte_len());
                GpuError::Allocation {
                    name,
                    bytes,
                    cause: "the allocator gave memory that is not mapped".into(),
                }
                .into()
            })
    }

    fn incoherent_range(
        &self,
        placement: &Placement,
        offset: u64,
        len: usize,
    ) -> Option<vk::MappedMemoryRange<'static>> {
        let atom = self.device().non_coherent_atom;
        (!placement.coherent && len > 0).then(|| {
            let (start, end) = (
                offset - offset % atom,
                (offset + len as u64).next_multiple_of(atom),
            );
            vk::MappedMemoryRange::default()
                .memory(placement.block)
                .offset(placement.offset + start)
                .size(end - start)
        })
    }
}

/// One core alone neither fills the bus nor brings in new pages as fast as the GPU copies.
fn copy(source: &[u8], target: &mut [MaybeUninit<u8>], threads: usize) {
    let copy_part = |(source, target): (&[u8], &mut [MaybeUninit<u8>])| {
        // SAFETY: any bytes are valid as bytes that may be uninitialised.
        target.copy_from_slice(unsafe {
            std::slice::from_raw_parts(source.as_ptr().cast(), source.len())
        });
        Ok::<_, Infallible>(())
    };
    let threads = threads.min(source.len() / BYTES_FOR_A_THREAD).max(1);
    let part = source.len().div_ceil(threads).max(1);
    let Ok(_) = parallel::try_map(
        threads,
        source.chunks(part).zip(target.chunks_mut(part)),
        copy_part,
    );
}

/// A list of `len` elements, whose memory is not cleared before `fill` writes it.
///
/// # Safety
/// `fill` writes every byte, unless it fails.
pub(in crate::gpu) unsafe fn filled_vec<T: Pod>(
    len: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<()>,
) -> Result<Vec<T>> {
    let mut data = Vec::<T>::with_capacity(len);
    // SAFETY: the list has room for this many bytes. They are then written, and any make a `Pod`.
    unsafe {
        fill(std::slice::from_raw_parts_mut(
            data.as_mut_ptr().cast(),
            len * size_of::<T>(),
        ))?;
        data.set_len(len);
    }
    Ok(data)
}

/// A buffer on loan from the pool. Whoever holds it keeps it until the GPU has finished with it.
pub(in crate::gpu) struct Lease {
    mapped: MappedBuffer,
    usage: MemoryUse,
    pool: Weak<StagingPool>,
}

impl Deref for Lease {
    type Target = MappedBuffer;

    fn deref(&self) -> &MappedBuffer {
        &self.mapped
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else {
            return;
        };
        let mut idle = lock(&pool.idle);
        let (bytes, now) = (self.buffer.byte_len(), idle.frames);
        if idle.bytes + bytes <= IDLE_BYTES {
            idle.bytes += bytes;
            idle.buffers
                .entry((self.usage, bytes))
                .or_default()
                .push((self.mapped.clone(), now));
        }
    }
}

pub(in crate::gpu) struct StagingPool {
    device: Arc<Device>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// By use and size, each with the frame count at which it came back.
    buffers: FxHashMap<(MemoryUse, u64), Vec<(MappedBuffer, u64)>>,
    bytes: u64,
    frames: u64,
}

impl StagingPool {
    pub fn new(device: &Arc<Device>) -> Arc<Self> {
        Arc::new(Self {
            device: Arc::clone(device),
            idle: Mutex::default(),
        })
    }

    /// A buffer of at least `bytes`.
    pub fn lease(self: &Arc<Self>, usage: MemoryUse, bytes: u64) -> Result<Lease> {
        let bytes = size_class(bytes);
        let mut idle = lock(&self.idle);
        let mapped = match idle.buffers.get_mut(&(usage, bytes)).and_then(Vec::pop) {
            Some((mapped, _)) => {
                idle.bytes -= bytes;
                mapped
            }
            None => {
                drop(idle);
                MappedBuffer::new(&self.device, usage, bytes)?
            }
        };
        Ok(Lease {
            mapped,
            usage,
            pool: Arc::downgrade(self),
        })
    }

    /// Counts a finished frame, and now and then frees what has gone unused.
    pub fn age(&self) {
        let idle = &mut *lock(&self.idle);
        idle.frames += 1;
        if !idle.frames.is_multiple_of(IDLE_FRAMES) {
            return;
        }
        idle.buffers.retain(|&(_, bytes), buffers| {
            let stale = buffers
                .extract_if(.., |(_, since)| idle.frames - *since > IDLE_FRAMES)
                .count();
            idle.bytes -= stale as u64 * bytes;
            !buffers.is_empty()
        });
    }
}

/// Rounds up so that near sizes share buffers: to a power of two while that wastes little.
fn size_class(bytes: u64) -> u64 {
    const STEP: u64 = 16 << 20;
    if bytes <= STEP {
        bytes.max(256).next_power_of_two()
    } else {
        bytes.checked_next_multiple_of(STEP).unwrap_or(bytes)
    }
}
