//! The system's Vulkan loader, which every instance and device of the process shares.

use std::sync::{OnceLock, PoisonError, RwLock};

use super::GpuError;

/// Stands for the loader's list of instances and devices. Older loaders and some drivers crash or hang
/// when one thread changes it while another changes or searches it, though Vulkan allows that.
static LIST: RwLock<()> = RwLock::new(());

/// The loader stays loaded, as unloading it would unload drivers that other threads are starting.
pub(super) fn entry() -> Result<ash::Entry, GpuError> {
    static ENTRY: OnceLock<ash::Entry> = OnceLock::new();
    if let Some(entry) = ENTRY.get() {
        return Ok(entry.clone());
    }
    // SAFETY: the system's Vulkan loader is trusted.
    let entry = unsafe { ash::Entry::load() }.map_err(|error| GpuError::NoDriver {
        cause: error.to_string(),
    })?;
    Ok(ENTRY.get_or_init(|| entry).clone())
}

/// Makes a call that loads drivers, or makes or destroys an instance or a device.
pub(super) fn changing_list<T>(call: impl FnOnce() -> T) -> T {
    let _alone = LIST.write().unwrap_or_else(PoisonError::into_inner);
    call()
}

/// Makes a call for which the loader looks a device up.
pub(super) fn searching_list<T>(call: impl FnOnce() -> T) -> T {
    let _with_other_searches = LIST.read().unwrap_or_else(PoisonError::into_inner);
    call()
}
