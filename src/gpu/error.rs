use std::time::Duration;

use ash::vk;

use super::AllocatorError;

/// What went wrong with the device, a resource, a command or a readback.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message names its fields")]
pub enum GpuError {
    #[error("no Vulkan driver was found ({cause}); install your GPU's driver, or lavapipe")]
    NoDriver { cause: String },
    #[error("no Vulkan device was found; install your GPU's driver, or lavapipe")]
    NoDevice,
    #[error("there is no Vulkan device `{wanted}`; the devices are: {}", .available.join(", "))]
    UnknownDevice {
        wanted: String,
        available: Vec<String>,
    },
    #[error("{device} has no {wanted}")]
    NoQueue { device: String, wanted: String },
    #[error("validation was asked for, but VK_LAYER_KHRONOS_validation is not installed")]
    NoValidationLayer,
    #[error("{subject} needs Vulkan {}, but the device has {}", version(*.needed), version(*.found))]
    OldVulkan {
        subject: String,
        needed: u32,
        found: u32,
    },
    #[error("{subject} needs the feature `{feature}`, which the device has not enabled")]
    MissingFeature {
        subject: String,
        feature: &'static str,
    },
    #[error("{subject} needs {needed} for the limit `{limit}`, but the device has {found}")]
    Limit {
        subject: String,
        limit: &'static str,
        needed: u64,
        found: u64,
    },
    #[error("`{name}` is not valid: {reason}")]
    Invalid { name: String, reason: String },
    #[error("binding `{binding}` of `{pipeline}`: {fault}")]
    Binding {
        pipeline: String,
        binding: String,
        fault: BindingFault,
    },

    #[error("could not allocate {bytes} bytes for `{name}`: {cause}")]
    Allocation {
        name: String,
        bytes: u64,
        cause: AllocatorError,
    },
    #[error("{call} failed with {result:?}")]
    Vulkan {
        call: &'static str,
        result: vk::Result,
    },
    #[error("the Vulkan device was lost")]
    DeviceLost,
    #[error("frame {frame} did not finish within {waited:?}")]
    Timeout { frame: u64, waited: Duration },
    #[error("the Gpu has been shut down")]
    ShutDown,

    #[error("`{name}` belongs to another Gpu")]
    OtherDevice { name: String },
    #[error("{start}..{end} is out of range for the {len} {unit} of `{name}`")]
    OutOfRange {
        name: String,
        unit: &'static str,
        start: usize,
        end: usize,
        len: usize,
    },
    #[error("{operation}: `{name}` holds {holds} bytes, but {given} are to be moved")]
    SizeMismatch {
        operation: &'static str,
        name: String,
        holds: u64,
        given: u64,
    },
    #[error("{what} of `{name}` is {value} bytes, which is not a multiple of {alignment}")]
    Misaligned {
        name: String,
        what: &'static str,
        value: u64,
        alignment: u64,
    },
    #[error("a copy within `{name}` overlaps itself")]
    Overlap { name: String },
    #[error("`{name}` lacks the usage {usage}")]
    MissingUsage { name: String, usage: &'static str },
    #[error("the format {format:?} of `{name}` is not supported {purpose}")]
    UnsupportedFormat {
        name: String,
        format: vk::Format,
        purpose: &'static str,
    },

    #[error(
        "frame {frame} cannot be recorded: frames up to {finished} are done, and numbers start at 1"
    )]
    StaleFrame { frame: u64, finished: u64 },
    #[error("frame {frame} initialises `{name}` for frame {dependent}; abandon that one first")]
    FrameIsReliedOn {
        frame: u64,
        dependent: u64,
        name: String,
    },
    #[error(
        "a recorder from `Headless::record` ends in that device's `submit`, and one from `Gpu::record_into` in `finish`"
    )]
    WrongRecorder,
    #[error("frame {frame} has not finished on the GPU")]
    NotReady { frame: u64 },
    #[error("frame {frame} has not been submitted")]
    NeverSubmitted { frame: u64 },
    #[error("frame {frame} was abandoned")]
    Abandoned { frame: u64 },
    #[error("slot {slot} is out of range for a ring of {slots}")]
    SlotOutOfRange { slot: usize, slots: usize },
    #[error("slot {slot} is empty: nothing was recorded into it, or it has been read")]
    SlotEmpty { slot: usize },
    #[error("slot {slot} still holds frame {frame}, which has not been read")]
    SlotBusy { slot: usize, frame: u64 },
}

/// Why a resource cannot serve a binding.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message names its fields")]
pub enum BindingFault {
    #[error("nothing is bound")]
    Unbound,
    #[error("it takes {expected}")]
    WrongKind { expected: &'static str },
    #[error("the resource lacks the usage {usage}")]
    MissingUsage { usage: &'static str },
    #[error("the offset {offset} is not a multiple of {alignment} bytes")]
    Misaligned { offset: u64, alignment: u32 },
    #[error("{bytes} bytes are bound, but the device allows {limit}")]
    TooLarge { bytes: u64, limit: u32 },
    #[error("this device cannot sample {format:?} with a linear filter")]
    CannotFilter { format: vk::Format },
    #[error("the resource belongs to another Gpu")]
    OtherDevice,
}

impl GpuError {
    pub(super) fn invalid(name: &str, reason: impl Into<String>) -> crate::Error {
        Self::Invalid {
            name: name.into(),
            reason: reason.into(),
        }
        .into()
    }
}

fn version(packed: u32) -> String {
    format!(
        "{}.{}",
        vk::api_version_major(packed),
        vk::api_version_minor(packed)
    )
}

/// Refuses `needed` above `found`.
pub(super) fn check_limit(
    subject: &str,
    limit: &'static str,
    needed: impl Into<u64>,
    found: impl Into<u64>,
) -> crate::Result<()> {
    let (needed, found) = (needed.into(), found.into());
    if needed > found {
        return Err(GpuError::Limit {
            subject: subject.into(),
            limit,
            needed,
            found,
        }
        .into());
    }
    Ok(())
}

/// Refuses a feature that is not `enabled`.
pub(super) fn check_feature(
    subject: &str,
    feature: &'static str,
    enabled: bool,
) -> crate::Result<()> {
    if !enabled {
        return Err(GpuError::MissingFeature {
            subject: subject.into(),
            feature,
        }
        .into());
    }
    Ok(())
}

/// Refuses a Vulkan version below `needed`.
pub(super) fn check_version(subject: &str, needed: u32, found: u32) -> crate::Result<()> {
    if needed > found {
        return Err(GpuError::OldVulkan {
            subject: subject.into(),
            needed,
            found,
        }
        .into());
    }
    Ok(())
}

/// Names the call that failed, and gives a lost device its own error.
pub(super) fn vulkan_error(call: &'static str, result: vk::Result) -> crate::Error {
    match result {
        vk::Result::ERROR_DEVICE_LOST => GpuError::DeviceLost.into(),
        result => GpuError::Vulkan { call, result }.into(),
    }
}
