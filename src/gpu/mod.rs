//! The device, its memory, frames and readback.
