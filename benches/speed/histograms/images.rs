//! Histograms of an image's channel or luminance, and of values under an automatic range.

use bytemuck::Pod;
use fanout::histogram::{Axis, Channel, ImageSamples, Samples};
use fanout::{Buffer, Format, Headless, ImageDesc};

use super::ours::Ours;
use crate::harness::{Bench, FANOUT, Outcome};

const GROUP: &str = "histogram images";
const BINS: usize = 256;
/// The input repeats after this many samples.
const PERIOD: usize = 1 << 16;

/// The bin of each sample of a period: a slow wave with a little noise, as in a photograph.
fn bins() -> impl Iterator<Item = usize> {
    (0..PERIOD).map(|index| {
        let noise = (index as u32).wrapping_mul(0x9e37_79b1) >> 28;
        (120.0 + 120.5 * (index as f64 / 700.0).sin()) as usize + noise as usize
    })
}

fn repeated<T: Pod>(
    gpu: &Headless,
    count: usize,
    value_in: impl Fn(usize) -> T,
) -> Outcome<Buffer<T>> {
    let (period, buffer) = (
        gpu.buffer_from(&Vec::from_iter(bins().map(value_in)))?,
        gpu.buffer(count)?,
    );
    gpu.run(|rec| {
        (0..count)
            .step_by(PERIOD)
            .try_for_each(|start| rec.copy(&period, &buffer.slice(start..start + PERIOD)?))
    })?;
    Ok(buffer)
}

fn texels<T: Pod>(
    gpu: &Headless,
    [width, height]: [u32; 2],
    format: Format,
    channel: Channel,
    texel_in: impl Fn(usize) -> T,
) -> Outcome<Samples<f32, 1>> {
    let image = gpu.image(&ImageDesc::new_2d(format, width, height))?;
    let buffer = repeated(gpu, (width * height) as usize, texel_in)?;
    gpu.run(|rec| rec.copy_buffer_to_image(&buffer, &image))?;
    Ok(ImageSamples::new(&image, [channel]).into())
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let gpu = bench.gpu();
    for size @ [width, height] in bench.size(vec![[2048, 1024], [16384, 8192]], vec![[2048, 1024]])
    {
        let count = (width * height) as usize;
        let mut counts = [0; BINS];
        bins().for_each(|bin| counts[bin] += (count / PERIOD) as u64);
        let mut measure =
            |name: &str, axis: Axis, samples: &dyn Fn() -> Outcome<Samples<f32, 1>>| {
                if let Some(mut workload) =
                    bench.workload(GROUP, &format!("{width}x{height} {name}"))
                {
                    let samples = samples()?;
                    workload.set_items(count as u64);
                    workload.measure(FANOUT, |gpu| {
                        Ours::new(gpu, [BINS], [axis], samples, &counts)
                    });
                }
                Outcome::Ok(())
            };
        measure("RGBA8 red", Axis::linear(0.0..=1.0), &|| {
            texels(gpu, size, Format::R8G8B8A8_UNORM, Channel::Red, |bin| {
                [bin as u8; 4]
            })
        })?;
        measure("RGBA16F log luminance", Axis::linear(-8.0..8.0), &|| {
            texels(
                gpu,
                size,
                Format::R16G16B16A16_SFLOAT,
                Channel::Log2Luminance,
                |bin| {
                    // The half float in the middle of the bin, of which an octave has 16.
                    let mantissa = (((bin % 16) as f64 + 0.5) / 16.0).exp2() - 1.0;
                    [((bin / 16 + 7) << 10) as u16 | (mantissa * 1024.0) as u16; 4]
                },
            )
        })?;
        measure("values, automatic range", Axis::automatic(), &|| {
            Ok(Samples::from(&repeated(gpu, count, |bin| bin as f32)?))
        })?;
    }
    Ok(())
}
