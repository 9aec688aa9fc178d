//! Destroys the renderer's own Vulkan objects in the reverse order of their creation.

use ash::vk;

/// Its owner must wait for the GPU before dropping it.
#[derive(Default)]
pub struct Cleanup(Vec<Box<dyn FnOnce()>>);

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);

impl Cleanup {
    /// Passes `value` to `destroy` when this is dropped.
    pub fn defer<T: 'static>(&mut self, value: T, destroy: impl FnOnce(T) + 'static) {
        self.0.push(Box::new(|| destroy(value)));
    }

    /// Takes charge of an object of `device`, and hands it back.
    pub fn own<H: Copy + 'static>(
        &mut self,
        device: &ash::Device,
        handle: H,
        destroy: Destroy<H>,
    ) -> H {
        // SAFETY: the GPU has finished with the object, and its device is destroyed after it.
        self.defer(device.clone(), move |device| unsafe {
            destroy(&device, handle, None)
        });
        handle
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.0.drain(..).rev().for_each(|destroy| destroy());
    }
}
