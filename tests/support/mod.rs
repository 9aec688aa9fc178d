//! Devices for tests. Each runs under the validation layer, and any message from it fails the test.
//!
//! `FANOUT_TEST_FLOOR=1` lowers every device to the floor, with fences in place of a timeline.
//! `FANOUT_TEST_VALIDATION=0` is for a machine with no validation layer.

#![allow(
    dead_code,
    reason = "each test binary uses its own part of this module"
)]

pub mod host;
pub mod host_set;

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use fanout::gpu::{Capabilities, Format, GpuError, Headless, HeadlessBuilder, Image, ImageDesc};

/// The default device. Declare it first, so that it outlives what is made from it.
pub fn gpu() -> TestGpu {
    gpu_with(|builder| builder)
}

/// A device lowered to the floor.
pub fn floor_gpu() -> TestGpu {
    gpu_with(at_floor)
}

/// A device with further choices.
pub fn gpu_with(choose: impl FnOnce(HeadlessBuilder) -> HeadlessBuilder) -> TestGpu {
    try_gpu_with(choose).unwrap_or_else(|error| panic!("the tests need a Vulkan device: {error}"))
}

/// Like [`gpu_with`], for tests of what happens when there is no such device.
pub fn try_gpu_with(
    choose: impl FnOnce(HeadlessBuilder) -> HeadlessBuilder,
) -> fanout::Result<TestGpu> {
    let messages = Messages::default();
    let mut builder = choose(Headless::builder());
    if is_at_floor() {
        builder = at_floor(builder);
    }
    if is_validating() {
        let heard = Arc::clone(&messages.0);
        builder = builder.validation(move |message| {
            heard
                .lock()
                .expect("no listener panics")
                .push(message.into())
        });
    }
    Ok(TestGpu {
        headless: builder.build()?,
        messages,
    })
}

/// Whether this run lowers every device to the floor.
pub fn is_at_floor() -> bool {
    std::env::var_os("FANOUT_TEST_FLOOR").is_some_and(|value| value == "1")
}

/// Whether this run has the validation layer.
pub fn is_validating() -> bool {
    std::env::var_os("FANOUT_TEST_VALIDATION").is_none_or(|value| value != "0")
}

/// The [`GpuError`] that a call must have failed with.
#[track_caller]
pub fn gpu_error<T>(result: fanout::Result<T>) -> GpuError {
    match result {
        Err(fanout::Error::Gpu(error)) => error,
        Err(other) => panic!("expected a GpuError, got: {other}"),
        Ok(_) => panic!("expected a GpuError, but the call succeeded"),
    }
}

/// A 2D image that holds `texels` in rows of `width`.
pub fn image_of<T: bytemuck::Pod>(
    gpu: &Headless,
    format: Format,
    width: u32,
    texels: &[T],
) -> Image {
    let image = gpu
        .image(&ImageDesc::new_2d(
            format,
            width,
            texels.len() as u32 / width,
        ))
        .expect("the device makes the image");
    gpu.upload_image(&image, texels)
        .expect("the texels fill the image");
    image
}

fn at_floor(builder: HeadlessBuilder) -> HeadlessBuilder {
    builder.lower(|capabilities| *capabilities = Capabilities::FLOOR)
}

/// Derefs to [`Headless`].
pub struct TestGpu {
    headless: Headless,
    /// Drops after the device, and so also hears of objects that were leaked.
    messages: Messages,
}

impl TestGpu {
    /// Takes the validation messages so far, for a test that provokes some.
    pub fn take_messages(&self) -> Vec<String> {
        self.messages.take()
    }
}

impl Deref for TestGpu {
    type Target = Headless;

    fn deref(&self) -> &Headless {
        &self.headless
    }
}

#[derive(Default)]
struct Messages(Arc<Mutex<Vec<String>>>);

impl Messages {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().expect("no listener panics"))
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        let messages = self.take();
        for message in messages.iter().take(5) {
            eprintln!("validation: {message}\n");
        }
        if !std::thread::panicking() {
            assert!(
                messages.is_empty(),
                "the validation layer gave {} messages",
                messages.len()
            );
            // The instance holds the listener for as long as the device lives.
            assert_eq!(
                Arc::strong_count(&self.0),
                1,
                "the device was leaked, or something made from it outlives it"
            );
        }
    }
}
