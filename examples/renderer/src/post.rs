//! From the drawn light to the picture: glow, metering and tone mapping.

use fanout::gpu::{Filter, Sampler, SamplerDesc};
use fanout::histogram::{Channel, Histogram1d, ImageSamples};
use fanout::kernel::Blitter;
use fanout::{
    Buffer, Format, Gpu, Image, ImageDesc, Kernel, Kernels, Recorder, Result, include_shader,
};

/// How long the eye takes to get most of the way to a new brightness.
const ADAPTATION_SECONDS: f32 = 0.5;

pub struct Post {
    kernels: Kernels,
    blur: Kernel,
    adapt: Kernel,
    develop: Kernel,
    pub blitter: Blitter,
    sampler: Sampler,
    luminances: Histogram1d,
    metered: Buffer<f32>,
}

/// The images whose size follows the window's. Old ones may be dropped while frames still use them.
pub struct PostImages {
    half: Image,
    quarter: [Image; 2],
    glow: Image,
    pub picture: Image,
}

impl PostImages {
    pub fn new(gpu: &Gpu, [width, height]: [u32; 2]) -> Result<Self> {
        let light = |divisor| {
            gpu.image(&ImageDesc::new_2d(
                Format::R16G16B16A16_SFLOAT,
                width.div_ceil(divisor),
                height.div_ceil(divisor),
            ))
        };
        Ok(Self {
            half: light(2)?,
            quarter: [light(4)?, light(4)?],
            glow: light(1)?,
            picture: gpu
                .image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, width, height).name("picture"))?,
        })
    }
}

impl Post {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut kernels = Kernels::new(gpu, &include_shader!("post.comp")?)?;
        let metered = gpu.buffer(1)?;
        kernels.set("metered", &metered)?;
        kernels.set("adapted", &gpu.buffer::<f32>(1)?)?;
        Ok(Self {
            blur: kernels.find("Blur")?,
            adapt: kernels.find("Adapt")?,
            develop: kernels.find("Develop")?,
            kernels,
            blitter: Blitter::new(gpu)?,
            sampler: gpu.sampler(SamplerDesc::NEAREST)?,
            luminances: Histogram1d::new(gpu, [128])?,
            metered,
        })
    }

    /// Turns `light` into `images.picture`.
    pub fn record(
        &mut self,
        recorder: &mut Recorder,
        light: &Image,
        images: &PostImages,
        seconds: f32,
    ) -> Result<()> {
        recorder.labelled("glow", |recorder| self.record_glow(recorder, light, images))?;
        recorder.labelled("exposure", |recorder| {
            self.record_exposure(recorder, &images.half, seconds)
        })?;
        self.kernels
            .dispatch(&self.develop)
            .with("source", (light, &self.sampler))
            .with("glow", (&images.glow, &self.sampler))
            .with("picture", &images.picture)
            .threads(recorder, images.picture.extent())
    }

    fn record_glow(
        &mut self,
        recorder: &mut Recorder,
        light: &Image,
        images: &PostImages,
    ) -> Result<()> {
        let [small, spare] = &images.quarter;
        self.blitter
            .blit(recorder, light, &images.half, Filter::LINEAR)?;
        self.blitter
            .blit(recorder, &images.half, small, Filter::LINEAR)?;
        for (source, blurred, direction) in [(small, spare, [1, 0]), (spare, small, [0, 1])] {
            self.kernels
                .dispatch(&self.blur)
                .with("source", (source, &self.sampler))
                .with("blurred", blurred)
                .with("direction", direction)
                .threads(recorder, blurred.extent())?;
        }
        self.blitter
            .blit(recorder, small, &images.glow, Filter::LINEAR)
    }

    fn record_exposure(
        &mut self,
        recorder: &mut Recorder,
        light: &Image,
        seconds: f32,
    ) -> Result<()> {
        self.luminances.clear(recorder, [-12.0..8.0])?;
        self.luminances
            .accumulate(recorder, ImageSamples::new(light, [Channel::Log2Luminance]))?;
        // Most of the sky is empty, so meter its brighter part.
        self.luminances
            .trimmed_mean(recorder, 85.0..99.0, &self.metered)?;
        let blend = 1.0 - (-seconds / ADAPTATION_SECONDS).exp();
        self.kernels
            .dispatch(&self.adapt)
            .with("blend", blend)
            .groups(recorder, [1, 1, 1])
    }
}
