//! Buffers, images and samplers.

pub(super) mod buffer;
pub(super) mod first_use;
mod format;
pub(super) mod image;
pub(super) mod image_desc;
pub(super) mod sampler;
pub(super) mod staging;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::GpuError;
use super::device::Device;
use crate::Result;

/// What every object that a frame can hold has.
pub(super) struct Identity {
    pub device: Arc<Device>,
    pub name: String,
    /// Unlike a handle, never given to another object.
    pub id: u64,
    held_by: AtomicU64,
}

impl Identity {
    pub fn new(device: &Arc<Device>, name: &str) -> Self {
        Self {
            device: Arc::clone(device),
            name: name.into(),
            id: device.unique_id(),
            held_by: AtomicU64::new(0),
        }
    }

    /// Whether the recorder marked `holder` may not hold the object yet. Recorders that take turns
    /// get a needless yes, which only costs them a second reference.
    pub fn is_new_to(&self, holder: u64) -> bool {
        let is_new = self.held_by.load(Ordering::Relaxed) != holder;
        if is_new {
            self.held_by.store(holder, Ordering::Relaxed);
        }
        is_new
    }

    pub fn is_on(&self, device: &Arc<Device>) -> bool {
        Arc::ptr_eq(&self.device, device)
    }

    pub fn check_on(&self, device: &Arc<Device>) -> Result<()> {
        if !self.is_on(device) {
            return Err(GpuError::OtherDevice {
                name: self.name.clone(),
            }
            .into());
        }
        Ok(())
    }

    pub fn check_usage(&self, usage: &'static str, present: bool) -> Result<()> {
        if !present {
            return Err(GpuError::MissingUsage {
                name: self.name.clone(),
                usage,
            }
            .into());
        }
        Ok(())
    }

    pub fn check_aligned(&self, what: &'static str, value: u64, alignment: u64) -> Result<()> {
        if value.checked_rem(alignment) != Some(0) {
            return Err(GpuError::Misaligned {
                name: self.name.clone(),
                what,
                value,
                alignment,
            }
            .into());
        }
        Ok(())
    }

    pub fn check_size(&self, operation: &'static str, holds: u64, given: u64) -> Result<()> {
        if holds != given {
            return Err(GpuError::SizeMismatch {
                operation,
                name: self.name.clone(),
                holds,
                given,
            }
            .into());
        }
        Ok(())
    }

    pub fn check_range(
        &self,
        unit: &'static str,
        start: usize,
        end: usize,
        len: usize,
    ) -> Result<()> {
        if start > end || end > len {
            return Err(GpuError::OutOfRange {
                name: self.name.clone(),
                unit,
                start,
                end,
                len,
            }
            .into());
        }
        Ok(())
    }
}
