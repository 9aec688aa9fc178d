//! Gives a new buffer or image its first contents, in the first frame that really runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ash::vk;

use super::Identity;
use super::buffer::BufferObject;
use super::image::ImageObject;
use super::staging::Lease;
use crate::gpu::device::Device;
use crate::gpu::record::encode::{ANY_COMMAND, Encoder};
use crate::gpu::{FrameStatus, lock};

pub(in crate::gpu) enum Contents {
    Zeros,
    Staged { lease: Lease, bytes: u64 },
}

/// The contents that an object still waits for.
pub(in crate::gpu) struct FirstUse {
    /// True until a frame that wrote the contents is done.
    pending: AtomicBool,
    /// Empty while a frame has taken on writing them.
    contents: Mutex<Option<Contents>>,
}

impl FirstUse {
    pub fn new(contents: Option<Contents>) -> Self {
        Self {
            pending: AtomicBool::new(contents.is_some()),
            contents: Mutex::new(contents),
        }
    }

    pub fn is_pending(&self) -> bool {
        self.pending.load(Ordering::Acquire)
    }
}

pub(in crate::gpu) enum NewObject {
    Buffer(Arc<BufferObject>),
    Image(Arc<ImageObject>),
}

impl NewObject {
    fn first_use(&self) -> &FirstUse {
        match self {
            Self::Buffer(buffer) => &buffer.first_use,
            Self::Image(image) => &image.first_use,
        }
    }

    fn identity(&self) -> &Identity {
        match self {
            Self::Buffer(buffer) => &buffer.identity,
            Self::Image(image) => &image.identity,
        }
    }
}

/// The new objects that one recorder uses.
#[derive(Default)]
pub(in crate::gpu) struct FirstUses {
    /// Those that nobody has yet been chosen to initialise.
    pub undecided: Vec<NewObject>,
    written_here: Vec<(NewObject, Contents)>,
    written_elsewhere: Vec<NewObject>,
}

impl FirstUses {
    /// Takes on every undecided object that no other frame has, and writes its contents.
    ///
    /// # Safety
    /// `command_buffer` is recording, and runs before any other that uses these objects.
    pub unsafe fn record(&mut self, device: &Device, command_buffer: vk::CommandBuffer) {
        let already_written = self.written_here.len();
        for object in self.undecided.drain(..) {
            let contents = lock(&object.first_use().contents).take();
            match contents {
                Some(contents) => self.written_here.push((object, contents)),
                None => self.written_elsewhere.push(object),
            }
        }
        let taken = &self.written_here[already_written..];
        if taken.is_empty() {
            return;
        }
        let mut transitions: Vec<_> = taken
            .iter()
            .filter_map(|(object, _)| match object {
                NewObject::Buffer(_) => None,
                NewObject::Image(image) => {
                    Some(image.transition(vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL))
                }
            })
            .collect();
        // SAFETY: the caller's promise; nothing has touched these objects before.
        unsafe {
            // The barrier also orders these writes after those to whatever had the memory before.
            Encoder::new(device, command_buffer).barrier(
                ANY_COMMAND,
                ANY_COMMAND,
                &mut transitions,
            );
            for (object, contents) in taken {
                write(&device.raw, command_buffer, object, contents);
            }
        }
    }

    /// The name of an object that this recorder initialises and `other` counts on.
    pub fn shared_with(&self, other: &Self) -> Option<&str> {
        let relied_on: rustc_hash::FxHashSet<u64> = other
            .written_elsewhere
            .iter()
            .map(|object| object.identity().id)
            .collect();
        let mut written = self
            .written_here
            .iter()
            .map(|(object, _)| object.identity());
        written
            .find(|identity| relied_on.contains(&identity.id))
            .map(|identity| identity.name.as_str())
    }

    /// Settles the objects if the frame ran, and otherwise leaves them to the next frame.
    pub fn release(&mut self, outcome: FrameStatus) {
        for (object, contents) in self.written_here.drain(..) {
            let first_use = object.first_use();
            if outcome == FrameStatus::Done {
                first_use.pending.store(false, Ordering::Release);
            } else {
                *lock(&first_use.contents) = Some(contents);
            }
        }
        self.undecided.clear();
        self.written_elsewhere.clear();
    }
}

/// # Safety
/// `command_buffer` is recording, and `object`, if it is an image, is in the general layout.
unsafe fn write(
    device: &ash::Device,
    command_buffer: vk::CommandBuffer,
    object: &NewObject,
    contents: &Contents,
) {
    // SAFETY: the caller's promise; our own buffers and images are all transfer targets.
    unsafe {
        match (object, contents) {
            (NewObject::Buffer(buffer), Contents::Zeros) => {
                device.cmd_fill_buffer(command_buffer, buffer.raw, 0, vk::WHOLE_SIZE, 0)
            }
            (NewObject::Buffer(buffer), Contents::Staged { lease, bytes }) => {
                let region = vk::BufferCopy::default().size(*bytes);
                device.cmd_copy_buffer(command_buffer, lease.buffer.raw(), buffer.raw, &[region]);
            }
            (NewObject::Image(image), _) => device.cmd_clear_color_image(
                command_buffer,
                image.raw,
                vk::ImageLayout::GENERAL,
                &Default::default(),
                &[image.whole_range()],
            ),
        }
    }
}
