//! Samples from images, and metering them.

use fanout::Format;
use fanout::histogram::{Axis, Channel, Histogram1d, Histogram2d, ImageSamples, Method};

use crate::support::image_of;
use crate::{assert_close, by, refill, scatter, support, tally};

#[test]
fn a_masked_region_gives_only_its_texels() {
    const WIDTH: u32 = 203;
    let gpu = support::gpu();
    let texels = Vec::from_iter((0..WIDTH * 101).map(|index| scatter(index).to_le_bytes()));
    let mask = Vec::from_iter((0..WIDTH * 101).map(|index| u8::from(index % 3 == 0)));
    let image = image_of(&gpu, Format::R8G8B8A8_UNORM, WIDTH, &texels);
    let samples = ImageSamples::new(&image, [Channel::Blue, Channel::Alpha])
        .region([5, 7], [190, 93])
        .mask(&image_of(&gpu, Format::R8_UNORM, WIDTH, &mask));
    let counts = refill(
        &gpu,
        &mut Histogram2d::<f32>::with_options(&gpu, [4, 2], &by(Method::Shared)).unwrap(),
        [0.0..=1.0, 0.0..=1.0],
        samples,
    );

    let indices = (7..100).flat_map(|y| (5..195).map(move |x| y * WIDTH as usize + x));
    let cells = indices
        .filter(|&index| mask[index] != 0)
        .map(|index| texels[index][3] / 128 * 4 + texels[index][2] / 64);
    assert_eq!(
        (counts.cells(), counts.outside()),
        (&tally(8, cells.map(usize::from))[..], 0)
    );
}

#[test]
fn an_integer_image_is_fitted_and_counted_exactly() {
    let gpu = support::gpu();
    let image = image_of(
        &gpu,
        Format::R32_UINT,
        3,
        &[u32::MAX, u32::MAX - 1, u32::MAX - 3],
    );
    let mut histogram = Histogram1d::<u32>::new(&gpu, [3]).unwrap();
    let counts = refill(
        &gpu,
        &mut histogram,
        [Axis::automatic()],
        ImageSamples::new(&image, [Channel::Red]),
    );
    assert_eq!(counts.cells(), [1, 0, 2]);
}

#[test]
fn black_meters_as_the_lower_end_and_darkening_never_raises_the_mean() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::<f32>::new(&gpu, [64]).unwrap();
    let result = gpu.buffer::<f32>(1).unwrap();
    let mut mean_of = |greys: &[f32]| {
        let texels = Vec::from_iter(greys.iter().map(|&grey| [grey, grey, grey, 1.0]));
        let image = image_of(&gpu, Format::R32G32B32A32_SFLOAT, 4, &texels);
        refill(
            &gpu,
            &mut histogram,
            [-8.0..8.0],
            ImageSamples::new(&image, [Channel::Log2Luminance]),
        );
        gpu.run(|rec| histogram.trimmed_mean(rec, 10.0..90.0, &result))
            .unwrap();
        gpu.download(&result).unwrap()[0]
    };
    assert_eq!(mean_of(&[0.0; 16]), -8.0);
    assert_close(&[mean_of(&[f32::INFINITY; 16])], &[8.0]);
    assert_close(&[mean_of(&[4.3; 16])], &[2.125]);

    let mut greys = Vec::from_iter((0..16).map(|index| 3f32.powi(index - 7)));
    let mut mean = mean_of(&greys);
    for step in 0..40 {
        greys[scatter(step) as usize % 16] *= if step % 3 == 0 { 0.0 } else { 0.2 };
        let darker = mean_of(&greys);
        assert!(
            darker <= mean,
            "step {step} raised the mean from {mean} to {darker}"
        );
        mean = darker;
    }
}
