//! Results on their way from the GPU to the CPU. Nothing here waits.

pub(super) mod ring;
pub(super) mod timestamp;

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use bytemuck::Pod;

use super::resource::staging::{Lease, MappedBuffer};
use super::{Buffer, Frame, GpuError, MemoryUse, Recorder};
use crate::{Error, Result};

/// A frame's promise to fill a readback buffer.
pub(super) struct Receipt {
    frame: Frame,
    mapped: MappedBuffer,
    /// What the GPU writes after the data. A later frame moves the timeline past one that was never
    /// submitted, so the timeline alone does not prove that the data is this frame's.
    stamp: u64,
    is_withdrawn: AtomicBool,
    _lease: Option<Lease>,
}

impl Receipt {
    /// Marks the promise as made by a call that failed.
    pub fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::Release);
    }

    /// # Safety
    /// `command_buffer` is recording.
    pub unsafe fn record_stamp(&self, device: &ash::Device, command_buffer: vk::CommandBuffer) {
        let (buffer, offset) = (self.mapped.buffer.raw(), self.mapped.stamp_offset());
        // SAFETY: the caller's promise; the stamp's place is aligned and lies in the buffer.
        unsafe {
            device.cmd_update_buffer(command_buffer, buffer, offset, &self.stamp.to_ne_bytes())
        };
    }

    /// The buffer, once it holds what this frame wrote.
    fn redeem(&self) -> Result<&MappedBuffer> {
        if !self.is_withdrawn.load(Ordering::Acquire) {
            self.frame.check_done()?;
            if self.mapped.stamp()? == self.stamp {
                return Ok(&self.mapped);
            }
        }
        Err(GpuError::Abandoned {
            frame: self.frame.number(),
        }
        .into())
    }
}

/// Whether `error` only says to ask again later.
fn is_early(error: &Error) -> bool {
    matches!(
        error,
        Error::Gpu(GpuError::NotReady { .. } | GpuError::NeverSubmitted { .. })
    )
}

impl Recorder {
    fn promise(&mut self, mapped: MappedBuffer, lease: Option<Lease>) -> Arc<Receipt> {
        let stamp = self.gpu().device().unique_id();
        let receipt = Arc::new(Receipt {
            frame: self.watch(),
            mapped,
            stamp,
            is_withdrawn: AtomicBool::new(false),
            _lease: lease,
        });
        self.workspace.receipts.push(Arc::clone(&receipt));
        receipt
    }

    fn promise_pooled(&mut self, bytes: u64) -> Result<Arc<Receipt>> {
        let lease = self.gpu().0.staging.lease(MemoryUse::Readback, bytes)?;
        Ok(self.promise(lease.clone(), Some(lease)))
    }

    /// Reads back the `len` elements that `fill` puts in the buffer that it is given.
    pub(crate) fn read_with<T: Pod>(
        &mut self,
        len: usize,
        fill: impl FnOnce(&mut Self, &Buffer<T>) -> Result<()>,
    ) -> Result<Pending<T>> {
        self.all_or_nothing(|recorder| {
            let bytes = len as u64 * size_of::<T>() as u64;
            let receipt = recorder.promise_pooled(bytes)?;
            fill(recorder, &receipt.mapped.buffer.view(0, bytes))?;
            Ok(Pending {
                receipt,
                len,
                element: PhantomData,
            })
        })
    }
}

/// Data that can be read once its frame is done.
#[must_use = "the data is read with `get`"]
pub struct Pending<T> {
    receipt: Arc<Receipt>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Pending<T> {
    /// The data, or at once an error that says why not: [`GpuError::NotReady`],
    /// [`GpuError::NeverSubmitted`] or [`GpuError::Abandoned`].
    pub fn get(&self) -> Result<Vec<T>> {
        self.receipt.redeem()?.to_vec(self.len)
    }

    /// Whether [`get`](Self::get) would give the data now. An error means that it never will.
    pub fn is_ready(&self) -> Result<bool> {
        match self.receipt.redeem() {
            Ok(_) => Ok(true),
            Err(error) if is_early(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The frame that writes the data.
    pub fn frame(&self) -> &Frame {
        &self.receipt.frame
    }

    /// Copies the data to the start of `target`, and returns the rest of `target`.
    pub(super) fn get_into<'a>(
        &self,
        target: &'a mut [MaybeUninit<u8>],
    ) -> Result<&'a mut [MaybeUninit<u8>]> {
        let (head, rest) = target.split_at_mut(self.len * size_of::<T>());
        self.receipt.redeem()?.read(head)?;
        Ok(rest)
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Pending")
            .field("frame", &self.receipt.frame.number())
            .field("len", &self.len)
            .finish()
    }
}
