//! Meters an HDR image and tone-maps it, in one frame with no readback between the two.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use examples::{Outcome, say};
use fanout::histogram::{Channel, ImageSamples};
use fanout::{Format, Headless, Histogram1d, Image, ImageDesc, Kernels};

const SCENE_SIZE: [u32; 2] = [960, 540];
/// The base-2 logarithms of luminance that are told apart, in steps of an eighth of a stop.
const STOPS: std::ops::Range<f64> = -24.0..24.0;
const BINS: usize = 48 * 8;
/// The darkest and the brightest pixels do not sway the exposure.
const METERED_PERCENTILES: std::ops::Range<f64> = 10.0..90.0;

/// Meters an HDR image and tone-maps it.
#[derive(Parser)]
struct Arguments {
    /// A Radiance .hdr file [default: a scene made in code]
    file: Option<PathBuf>,
    /// Makes the built-in scene brighter or darker; the picture stays the same
    #[arg(long, default_value_t = 0, allow_negative_numbers = true, conflicts_with = "file",
          value_parser = clap::value_parser!(i32).range(-16..=16))]
    stops: i32,
    /// The PNG file to write
    #[arg(long, default_value = "exposure.png")]
    out: PathBuf,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    examples::run(|| run(&arguments))
}

fn run(arguments: &Arguments) -> Outcome {
    let gpu = examples::gpu()?;
    let mut kernels = Kernels::new(&gpu, &fanout::include_shader!("exposure.comp")?)?;
    let scene = match &arguments.file {
        Some(path) => load_scene(&gpu, path)?,
        None => paint_scene(&gpu, &kernels, arguments.stops)?,
    };
    let [width, height, _] = scene.extent();
    let picture = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, width, height))?;
    let mean = gpu.buffer::<f32>(1)?;
    let mut histogram = Histogram1d::<f32>::new(&gpu, [BINS])?;
    kernels.set("scene", &scene)?;
    kernels.set("picture", &picture)?;
    kernels.set("Meter", &mean)?;
    let tone_map = kernels.find("ToneMap")?;

    gpu.run(|recorder| {
        histogram.clear(recorder, [STOPS])?;
        histogram.accumulate(
            recorder,
            ImageSamples::new(&scene, [Channel::Log2Luminance]),
        )?;
        histogram.trimmed_mean(recorder, METERED_PERCENTILES, &mean)?;
        kernels
            .dispatch(&tone_map)
            .threads(recorder, scene.extent())
    })?;

    examples::write_png(
        &arguments.out,
        width,
        height,
        &gpu.download_image::<[u8; 4]>(&picture)?,
    )?;
    say!("device: {}", gpu.name());
    say!("metered log2 luminance: {:.2}", gpu.download(&mean)?[0]);
    say!("wrote {}", arguments.out.display());
    Ok(())
}

fn new_scene(gpu: &Headless, [width, height]: [u32; 2]) -> fanout::Result<Image> {
    gpu.image(&ImageDesc::new_2d(
        Format::R32G32B32A32_SFLOAT,
        width,
        height,
    ))
}

fn load_scene(gpu: &Headless, path: &Path) -> Outcome<Image> {
    let decode = || -> Outcome<_> {
        let mut reader = image::ImageReader::open(path)?;
        reader.set_format(image::ImageFormat::Hdr);
        Ok(reader.decode()?.into_rgba32f())
    };
    let texels = decode()
        .map_err(|error| format!("cannot read {} as a Radiance file: {error}", path.display()))?;
    let scene = new_scene(gpu, texels.dimensions().into())?;
    gpu.upload_image::<[f32; 4]>(&scene, bytemuck::cast_slice(&texels))?;
    Ok(scene)
}

fn paint_scene(gpu: &Headless, kernels: &Kernels, stops: i32) -> Outcome<Image> {
    let scene = new_scene(gpu, SCENE_SIZE)?;
    let paint = kernels.find("PaintScene")?;
    let dispatch = kernels
        .dispatch(&paint)
        .with("scene", &scene)
        .with("brightness", 2f32.powi(stops));
    gpu.run(|recorder| dispatch.threads(recorder, scene.extent()))?;
    Ok(scene)
}
