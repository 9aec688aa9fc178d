//! Moves data of any size between CPU and GPU, through a bounded amount of staging memory.

use bytemuck::Pod;

use crate::Result;
use crate::gpu::resource::staging::filled_vec;
use crate::gpu::{Buffer, BufferOptions, Headless, Image, Pending, Recorder};

/// Two pieces of this size are staged at a time: the CPU copies one while the GPU copies the other.
const PIECE_BYTES: usize = 16 << 20;

impl Headless {
    /// A buffer that holds `data`.
    pub fn buffer_from<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        if size_of_val(data) <= PIECE_BYTES {
            return self.gpu.buffer_from(data);
        }
        let buffer = self.buffer_with(
            data.len(),
            &BufferOptions {
                zeroed: false,
                ..Default::default()
            },
        )?;
        self.upload(&buffer, data)?;
        Ok(buffer)
    }

    /// Replaces the contents of `buffer` with `data`, which is as long, and waits.
    pub fn upload<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) -> Result<()> {
        let data: &[u8] = bytemuck::cast_slice(data);
        buffer
            .identity()
            .check_size("upload", buffer.byte_len(), data.len() as u64)?;
        let pieces = pieces(buffer).zip(data.chunks(PIECE_BYTES));
        self.overlapped(
            pieces,
            |recorder, (piece, data)| recorder.write(&piece, data),
            |()| Ok(()),
        )
    }

    /// Waits for earlier frames, and returns the contents of `buffer`.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.gather(buffer.len(), pieces(buffer), |recorder, piece| {
            recorder.read(&piece)
        })
    }

    /// Replaces the texels of `image`, and waits. They are packed tightly: by row, then slice, then layer.
    pub fn upload_image<T: Pod>(&self, image: &Image, texels: &[T]) -> Result<()> {
        let (whole, mut texels) = (image.band()?, bytemuck::cast_slice(texels));
        image
            .identity()
            .check_size("upload_image", whole.bytes(), texels.len() as u64)?;
        let write = |recorder: &mut Recorder, band: crate::gpu::resource::image::Band| {
            recorder.write_band(
                image,
                band,
                texels
                    .split_off(..band.bytes() as usize)
                    .unwrap_or_default(),
            )
        };
        self.overlapped(whole.split(PIECE_BYTES as u64), write, |()| Ok(()))
    }

    /// Waits for earlier frames, and returns the texels of `image`, packed tightly.
    pub fn download_image<T: Pod>(&self, image: &Image) -> Result<Vec<T>> {
        let (whole, element) = (image.band()?, size_of::<T>() as u64);
        image
            .identity()
            .check_aligned("the size", whole.bytes(), element)?;
        self.gather(
            (whole.bytes() / element) as usize,
            whole.split(PIECE_BYTES as u64),
            |recorder, band| recorder.read_band(image, band),
        )
    }

    /// Joins the readbacks of `pieces` into `len` elements.
    fn gather<T: Pod, P>(
        &self,
        len: usize,
        pieces: impl IntoIterator<Item = P>,
        read: impl FnMut(&mut Recorder, P) -> Result<Pending<u8>>,
    ) -> Result<Vec<T>> {
        // SAFETY: each piece writes the start of what is left, and nothing is left in the end.
        unsafe {
            filled_vec(len, |mut rest| {
                self.overlapped(pieces, read, |pending| {
                    rest = pending.get_into(std::mem::take(&mut rest))?;
                    Ok(())
                })?;
                assert!(rest.is_empty(), "the pieces make up the whole");
                Ok(())
            })
        }
    }

    /// Runs a frame for each piece, two in flight, and hands each frame's result to `finish` in order.
    fn overlapped<P, R>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        mut record: impl FnMut(&mut Recorder, P) -> Result<R>,
        mut finish: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let mut complete = |(frame, result)| self.wait(&frame).and_then(|()| finish(result));
        let mut in_flight = None;
        for piece in pieces {
            let mut recorder = self.record()?;
            let result = record(&mut recorder, piece)?;
            in_flight
                .replace((self.submit(recorder)?, result))
                .map(&mut complete)
                .transpose()?;
        }
        in_flight.map_or(Ok(()), complete)
    }
}

fn pieces<T>(buffer: &Buffer<T>) -> impl Iterator<Item = Buffer<u8>> {
    let size = buffer.byte_len();
    (0..size)
        .step_by(PIECE_BYTES)
        .map(move |offset| buffer.view(offset, (size - offset).min(PIECE_BYTES as u64)))
}
