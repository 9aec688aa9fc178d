//! Uploads and readbacks, from the call until the data has arrived.

use fanout::{Format, Headless, ImageDesc};

use super::staging::{Resource, Staging};
use super::time_steady;
use crate::harness::{Bench, FANOUT, Outcome, PLAIN, expect_same_items};

const MEMCPY: &str = "memcpy";

const BUFFERS: [(&str, usize); 6] = [
    ("4 B", 4),
    ("4 KiB", 4 << 10),
    ("256 KiB", 256 << 10),
    ("2.5 MiB", 2560 << 10),
    ("25 MiB", 25 << 20),
    ("256 MiB", 256 << 20),
];
const IMAGES: [[u32; 2]; 3] = [[192, 108], [1920, 1080], [4096, 4096]];

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let gpu = bench.gpu();
    for (name, bytes) in &BUFFERS[..bench.size(6, 5)] {
        let buffer = gpu.buffer(bytes / 4)?;
        upload(bench, name, Resource::Buffer(&buffer))?;
        download(bench, name, Resource::Buffer(&buffer))?;
    }
    for &[width, height] in &IMAGES[..bench.size(3, 2)] {
        let image = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_UNORM, width, height))?;
        let name = format!("{width} × {height} image");
        upload(bench, &name, Resource::Image(&image))?;
        download(bench, &name, Resource::Image(&image))?;
    }
    Ok(())
}

fn upload(bench: &mut Bench<'_>, name: &str, target: Resource<'_>) -> Outcome {
    let gpu = bench.gpu();
    let Some(mut workload) = bench.workload("upload", &format!("upload {name}")) else {
        return Ok(());
    };
    let data = target.test_data();
    workload.set_items(size_of_val(&*data) as u64);
    let mut staging = Staging::new(gpu, data.len())?;

    target.clear(gpu)?;
    workload.add_times(FANOUT, time_steady(|| target.upload(gpu, &data))?.0);
    expect_same_items("words", &staging.download(target)?, &data)?;

    target.clear(gpu)?;
    workload.add_times(PLAIN, time_steady(|| staging.upload(target, &data))?.0);
    let mut copy = target.download(gpu)?;
    expect_same_items("words", &copy, &data)?;

    let (times, ()) = time_steady(|| {
        std::hint::black_box(&mut copy).copy_from_slice(&data);
        Ok(())
    })?;
    workload.add_times(MEMCPY, times);
    Ok(())
}

/// Each contender gives a new `Vec`, and so pays for its pages.
fn download(bench: &mut Bench<'_>, name: &str, source: Resource<'_>) -> Outcome {
    let gpu = bench.gpu();
    let Some(mut workload) = bench.workload("download", &format!("download {name}")) else {
        return Ok(());
    };
    let data = source.test_data();
    workload.set_items(size_of_val(&*data) as u64);
    source.upload(gpu, &data)?;
    let mut staging = Staging::new(gpu, data.len())?;
    let mut measure = |contender, call: &mut dyn FnMut() -> Outcome<Vec<u32>>| {
        let (times, found) = time_steady(call)?;
        workload.add_times(contender, times);
        expect_same_items("words", &found, &data)
    };
    measure(FANOUT, &mut || source.download(gpu))?;
    measure(PLAIN, &mut || staging.download(source))?;
    measure(MEMCPY, &mut || Ok(data.clone()))
}

impl Resource<'_> {
    /// A word for each element or texel. All differ, and none is zero.
    fn test_data(self) -> Vec<u32> {
        let words = match self {
            Self::Buffer(buffer) => buffer.len() as u32,
            Self::Image(image) => image.extent().iter().product(),
        };
        Vec::from_iter((1..words + 1).map(|index| index.wrapping_mul(0x9E37_79B9)))
    }

    fn clear(self, gpu: &Headless) -> Outcome {
        Ok(gpu.run(|rec| match self {
            Self::Buffer(buffer) => rec.fill(buffer, 0),
            Self::Image(image) => rec.clear_image(image),
        })?)
    }

    fn upload(self, gpu: &Headless, data: &[u32]) -> Outcome {
        Ok(match self {
            Self::Buffer(buffer) => gpu.upload(buffer, data),
            Self::Image(image) => gpu.upload_image(image, data),
        }?)
    }

    fn download(self, gpu: &Headless) -> Outcome<Vec<u32>> {
        Ok(match self {
            Self::Buffer(buffer) => gpu.download(buffer),
            Self::Image(image) => gpu.download_image(image),
        }?)
    }
}
