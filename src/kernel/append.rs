//! Buffers that kernels append to and consume from.

use ash::vk::BufferUsageFlags;
use bytemuck::{Pod, Zeroable};

use super::grid::{self, Grid};
use super::{KernelError, Kernels, Raw};
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Gpu, Pending, Recorder};

/// Where the items start. Mirrors `FANOUT_APPEND_ITEMS_OFFSET` in glsl/fanout/append.glsl.
const ITEMS_OFFSET: usize = 256;

/// Mirrors `fanout_AppendHeader` in glsl/fanout/append.glsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    count: u32,
    overflows: [u32; 2],
    underflows: [u32; 2],
}

/// A list that kernels append to and consume from, with its count on the GPU. Cloning is cheap.
///
/// It is set to a `FANOUT_APPEND_BUFFER` from `<fanout/append.glsl>`, and takes one binding. It
/// starts empty. An append when it is full, or a consume when it is empty, is refused and counted.
#[derive(Clone)]
pub struct AppendBuffer<T> {
    whole: Buffer<u8>,
    header: Buffer<Header>,
    counter: Buffer<u32>,
    items: Buffer<T>,
    /// A `Grid` and then a launch, for a dispatch with a thread for each item.
    plan: Buffer<u8>,
}

/// How full an [`AppendBuffer`] is, and what it has refused since it was last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppendCount {
    /// The items held.
    pub count: usize,
    /// The appends refused because it was full.
    pub overflows: u64,
    /// The consumes refused because it was empty.
    pub underflows: u64,
}

/// The contents of an [`AppendBuffer`].
#[derive(Clone, Debug, PartialEq)]
pub struct Appended<T> {
    /// The items held, in no promised order.
    pub items: Vec<T>,
    /// The appends refused because it was full.
    pub overflows: u64,
    /// The consumes refused because it was empty.
    pub underflows: u64,
}

impl<T: Pod> AppendBuffer<T> {
    /// Makes an empty buffer with room for `capacity` items.
    pub fn new(gpu: &Gpu, capacity: usize) -> Result<Self> {
        Self::with_options(gpu, capacity, &BufferOptions::default())
    }

    /// Makes an empty buffer with a debug name or extra usage flags. It always starts zeroed.
    pub fn with_options(gpu: &Gpu, capacity: usize, options: &BufferOptions<'_>) -> Result<Self> {
        let limit = Self::largest_capacity(gpu);
        if capacity > limit {
            return Err(KernelError::CapacityTooLarge { capacity, limit }.into());
        }
        let options = BufferOptions {
            zeroed: true,
            ..*options
        };
        let whole = gpu.buffer_with::<u8>(ITEMS_OFFSET + capacity * size_of::<T>(), &options)?;
        Ok(Self {
            header: whole.slice(..size_of::<Header>())?.cast()?,
            counter: whole.slice(..size_of::<u32>())?.cast()?,
            items: whole.slice(ITEMS_OFFSET..)?.cast()?,
            plan: gpu.buffer(size_of::<Grid>() + size_of::<[u32; 4]>())?,
            whole,
        })
    }

    /// The most items that one append buffer can hold on this device.
    pub fn largest_capacity(gpu: &Gpu) -> usize {
        // GLSL gives an array's length as an `int`, and some drivers work its bytes out as one too.
        let bytes = gpu.capabilities().limits.storage_range.min(i32::MAX as u32) as usize;
        bytes.saturating_sub(ITEMS_OFFSET) / size_of::<T>().max(1)
    }

    /// The most items that it holds.
    pub fn capacity(&self) -> usize {
        self.items.len()
    }

    /// The room for items, as a plain buffer. The items held are at its start.
    pub fn items(&self) -> &Buffer<T> {
        &self.items
    }

    /// The count, as a buffer of one word. Copy it into any indirect command, or bind it.
    pub fn counter(&self) -> &Buffer<u32> {
        &self.counter
    }

    /// Empties the buffer and forgets its refusals.
    pub fn reset(&self, recorder: &mut Recorder) -> Result<()> {
        recorder.fill(&self.header, 0)
    }

    /// Makes the first `count` of [`items`](Self::items) the items held.
    pub fn set_count(&self, recorder: &mut Recorder, count: usize) -> Result<()> {
        let capacity = self.capacity();
        if count > capacity {
            return Err(KernelError::CountAboveCapacity { count, capacity }.into());
        }
        recorder.fill(&self.counter, count as u32)
    }

    /// Makes `items` the items held.
    pub fn write(&self, recorder: &mut Recorder, items: &[T]) -> Result<()> {
        recorder.all_or_nothing(|recorder| {
            self.set_count(recorder, items.len())?;
            recorder.write(&self.items.slice(..items.len())?, items)
        })
    }

    /// Reads the count and the refusals back, without blocking.
    pub fn read_count(&self, recorder: &mut Recorder) -> Result<PendingCount> {
        Ok(PendingCount {
            header: recorder.read(&self.header)?,
            capacity: self.capacity(),
        })
    }

    /// Reads the items and the refusals back, without blocking. The whole capacity is copied.
    pub fn read(&self, recorder: &mut Recorder) -> Result<PendingItems<T>> {
        recorder.all_or_nothing(|recorder| {
            Ok(PendingItems {
                count: self.read_count(recorder)?,
                items: recorder.read(&self.items)?,
            })
        })
    }

    /// Writes a `VkDispatchIndirectCommand` with a group for every `items_per_group` items, rounded up.
    ///
    /// # Errors
    ///
    /// A full buffer would need more groups than the device allows, or `arguments` is too short.
    pub fn write_dispatch_arguments(
        &self,
        recorder: &mut Recorder,
        items_per_group: u32,
        arguments: &Buffer<u32>,
    ) -> Result<()> {
        let (capacity, limit) = (
            self.capacity(),
            recorder.gpu().capabilities().limits.group_count[0],
        );
        if items_per_group == 0 || capacity.div_ceil(items_per_group as usize) > limit as usize {
            return Err(KernelError::ArgumentsAboveLimit {
                capacity,
                items_per_group,
                limit,
            }
            .into());
        }
        self.write_arguments(recorder, &[0, 1, 1], 0, items_per_group, arguments)
    }

    /// Writes a `VkDrawIndirectCommand` that draws an instance of `vertex_count` vertices for each item.
    ///
    /// With a zero in the fifth word of `arguments`, it is also the `VkDrawIndexedIndirectCommand`
    /// for that many indices.
    pub fn write_draw_arguments(
        &self,
        recorder: &mut Recorder,
        vertex_count: u32,
        arguments: &Buffer<u32>,
    ) -> Result<()> {
        self.write_arguments(recorder, &[vertex_count, 0, 0, 0], 1, 1, arguments)
    }

    /// Writes `words`, with the number of groups of items in place of the one at `counted_word`.
    fn write_arguments(
        &self,
        recorder: &mut Recorder,
        words: &[u32],
        counted_word: u32,
        items_per_group: u32,
        arguments: &Buffer<u32>,
    ) -> Result<()> {
        if arguments.len() < words.len() {
            return Err(KernelError::ArgumentsTooShort {
                needed: words.len(),
                found: arguments.len(),
            }
            .into());
        }
        let mut pattern = [0; 4];
        pattern[..words.len()].copy_from_slice(words);
        let kernels = self.argument_kernels(recorder.gpu(), items_per_group)?;
        let kernel = kernels.find("WriteArguments")?;
        let arguments = arguments.slice(..words.len())?;
        let write = |recorder: &mut Recorder, target: &Buffer<u32>| {
            (kernels.dispatch(&kernel))
                .with("arguments", target)
                .with("pattern", pattern)
                .with("pattern_length", words.len())
                .with("counted_word", counted_word)
                .groups(recorder, [1, 1, 1])
        };
        let alignment = recorder
            .gpu()
            .capabilities()
            .limits
            .storage_alignment
            .into();
        if arguments.byte_offset().is_multiple_of(alignment)
            && arguments.usage().contains(BufferUsageFlags::STORAGE_BUFFER)
        {
            return write(recorder, &arguments);
        }
        // Commands are often packed closer than a binding's offset may be. Those are copied in.
        recorder.all_or_nothing(|recorder| {
            let staged = self.plan.slice(..size_of_val(words))?.cast()?;
            write(recorder, &staged)?;
            recorder.copy(&staged, &arguments)
        })
    }

    /// Writes the grid of a thread for each item, and the indirect arguments that launch it.
    pub(super) fn write_grid(
        &self,
        recorder: &mut Recorder,
        group_width: u32,
        is_folded: bool,
    ) -> Result<(Buffer<u8>, Buffer<u8>)> {
        let limit = recorder.gpu().capabilities().limits.group_count;
        let kernels = self.argument_kernels(recorder.gpu(), group_width)?;
        (kernels.dispatch(&kernels.find("WriteGrid")?))
            .with("plan", Raw(&self.plan))
            .with(
                "longest_row",
                if is_folded {
                    grid::longest_row(limit)
                } else {
                    limit[0]
                },
            )
            .groups(recorder, [1, 1, 1])?;
        Ok((
            self.plan.slice(..size_of::<Grid>())?,
            self.plan.slice(size_of::<Grid>()..)?,
        ))
    }

    fn argument_kernels(&self, gpu: &Gpu, items_per_group: u32) -> Result<Kernels> {
        let mut kernels = Kernels::library(gpu, "kernel/arguments.comp", || {
            crate::include_shader!("kernel/arguments.comp")
        })?;
        kernels.set("count", &self.counter)?;
        kernels.set("capacity", self.capacity())?;
        kernels.set("items_per_group", items_per_group)?;
        Ok(kernels)
    }

    /// The header and the items: what a pipeline of the host's binds to a `FANOUT_APPEND_BUFFER`.
    pub fn buffer(&self) -> &Buffer<u8> {
        &self.whole
    }
}

impl<T: Pod> std::fmt::Debug for AppendBuffer<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("AppendBuffer")
            .field("capacity", &self.capacity())
            .finish_non_exhaustive()
    }
}

/// The count of an [`AppendBuffer`], on its way to the host.
pub struct PendingCount {
    header: Pending<Header>,
    capacity: usize,
}

impl PendingCount {
    /// Whether its frame is done.
    pub fn is_ready(&self) -> Result<bool> {
        self.header.is_ready()
    }

    /// The count. It never blocks: while the frame is not done, it gives an error.
    pub fn get(&self) -> Result<AppendCount> {
        let header = self.header.get()?.pop().unwrap_or_else(Header::zeroed);
        let wide = |[low, high]: [u32; 2]| u64::from(high) << 32 | u64::from(low);
        Ok(AppendCount {
            count: self.capacity.min(header.count as usize),
            overflows: wide(header.overflows),
            underflows: wide(header.underflows),
        })
    }
}

/// The contents of an [`AppendBuffer`], on their way to the host.
pub struct PendingItems<T> {
    count: PendingCount,
    items: Pending<T>,
}

impl<T: Pod> PendingItems<T> {
    /// Whether its frame is done.
    pub fn is_ready(&self) -> Result<bool> {
        self.count.is_ready()
    }

    /// The contents. It never blocks: while the frame is not done, it gives an error.
    pub fn get(&self) -> Result<Appended<T>> {
        let AppendCount {
            count,
            overflows,
            underflows,
        } = self.count.get()?;
        let mut items = self.items.get()?;
        items.truncate(count);
        Ok(Appended {
            items,
            overflows,
            underflows,
        })
    }
}
