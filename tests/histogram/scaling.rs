//! Scaling, shading and percentiles on the GPU.

use fanout::histogram::{Axis, ColourMap, Histogram1d, Histogram2d, Quantity, Scaling, Shading};
use fanout::{Format, Headless, ImageDesc};

use crate::{assert_close, refill, support, upload};

/// A histogram over `0..bins` that holds these counts.
fn holding(gpu: &Headless, counts: &[usize]) -> Histogram1d {
    let values = counts
        .iter()
        .enumerate()
        .flat_map(|(bin, &count)| vec![bin as f32; count]);
    let mut histogram = Histogram1d::new(gpu, [counts.len()]).unwrap();
    refill(
        gpu,
        &mut histogram,
        [0.0..counts.len() as f64],
        &upload(gpu, values),
    );
    histogram
}

fn scaled(gpu: &Headless, counts: &[usize], scaling: Scaling) -> Vec<f32> {
    let (mut histogram, results) = (
        holding(gpu, counts),
        upload(gpu, vec![f32::NAN; counts.len()]),
    );
    gpu.run(|rec| histogram.scale(rec, Quantity::Count, scaling, &results))
        .unwrap();
    gpu.download(&results).unwrap()
}

#[test]
fn each_scaling_follows_its_formula_and_gives_zeros_for_no_samples() {
    let gpu = support::gpu();
    assert_eq!(scaled(&gpu, &[0, 41], Scaling::Peak), [0.0, 1.0]);
    for (scaling, expected) in [
        (Scaling::Unscaled, [3.0, 0.0, 15.0, 3.0, 255.0]),
        (
            Scaling::Peak,
            [3.0 / 255.0, 0.0, 15.0 / 255.0, 3.0 / 255.0, 1.0],
        ),
        (Scaling::Range, [0.0, 0.0, 12.0 / 252.0, 0.0, 1.0]),
        (Scaling::Log, [0.25, 0.0, 0.5, 0.25, 1.0]),
        (Scaling::Equalized, [0.5, 0.0, 0.75, 0.5, 1.0]),
    ] {
        assert_close(&scaled(&gpu, &[3, 0, 15, 3, 255], scaling), &expected);
        assert_eq!(scaled(&gpu, &[0, 0], scaling), [0.0; 2]);
    }
}

#[test]
fn density_on_the_gpu_agrees_with_the_host() {
    let gpu = support::gpu();
    let mut histogram = Histogram2d::new(&gpu, [70, 50]).unwrap();
    let results = gpu.buffer(70 * 50).unwrap();
    let points = upload(
        &gpu,
        (0..5000).map(|index| [(index % 97) as f32, (index % 89) as f32]),
    );
    for axes in [
        [Axis::automatic(), Axis::log(0.5..50.0)],
        [Axis::linear(-2.0..-1.0), Axis::automatic()],
    ] {
        let counts = refill(&gpu, &mut histogram, axes, &points);
        gpu.run(|rec| histogram.density(rec, &results)).unwrap();
        assert_close(&gpu.download(&results).unwrap(), &counts.density());
    }
}

#[test]
fn shading_puts_each_cell_in_its_place_and_colour() {
    let gpu = support::gpu();
    let mut histogram = Histogram2d::new(&gpu, [2, 2]).unwrap();
    refill(
        &gpu,
        &mut histogram,
        [0.0..2.0, 0.0..2.0],
        &upload(&gpu, [[0.0f32, 0.0], [0.0, 0.0], [1.0, 1.0]]),
    );
    let colours = ColourMap::grey().with_empty([1.0, 0.0, 0.0, 0.0]);
    let mut shading = Shading {
        scaling: Scaling::Peak,
        colours,
        ..Shading::default()
    };
    let mut reds_and_alphas = |format, width, shading: &Shading| {
        let image = gpu.image(&ImageDesc::new_2d(format, width, 2)).unwrap();
        gpu.run(|rec| histogram.shade(rec, shading, &image))
            .unwrap();
        // Halves may round either way.
        Vec::from_iter(
            gpu.download_image::<[u8; 4]>(&image)
                .unwrap()
                .iter()
                .map(|texel| (texel[0].div_ceil(4), texel[3])),
        )
    };
    let (empty, full) = ((64, 0), (64, 255));
    assert_eq!(
        reds_and_alphas(Format::R8G8B8A8_SRGB, 2, &shading),
        [empty, (47, 255), full, empty]
    );
    shading.lowest_row_at_top = true;
    let half = (32, 255);
    assert_eq!(
        reds_and_alphas(Format::R8G8B8A8_UNORM, 4, &shading),
        [full, full, empty, empty, empty, empty, half, half]
    );
}

#[test]
fn percentiles_interpolate_within_bins_and_skip_empty_ones() {
    let gpu = support::gpu();
    let mut counts = vec![0; 1000];
    (counts[10], counts[500], counts[900]) = (10, 20, 10);
    let histogram = holding(&gpu, &counts);
    let percents = [0.0, 12.5, 25.0, 50.0, 87.5, 100.0].repeat(5);
    let results = gpu.buffer(percents.len() + 1).unwrap();
    gpu.run(|rec| {
        histogram.percentiles(rec, &percents, &results.slice(..percents.len())?)?;
        histogram.trimmed_mean(rec, 12.5..75.0, &results.slice(percents.len()..)?)
    })
    .unwrap();
    let mean = (5.0 * 10.75 + 20.0 * 500.5) / 25.0;
    let expected = [
        [10.0, 10.5, 11.0, 500.5, 900.5, 901.0].repeat(5),
        vec![mean],
    ]
    .concat();
    assert_close(&gpu.download(&results).unwrap(), &expected);
}

#[test]
fn metering_takes_samples_outside_as_the_ends_and_none_as_the_lower_end() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    let results = gpu.buffer(3).unwrap();
    for (values, expected) in [
        (vec![-5.0, 50.0, 1e9, f32::NAN], [1.0, 55.0, 100.0]),
        (vec![], [1.0; 3]),
    ] {
        refill(
            &gpu,
            &mut histogram,
            [Axis::log(1.0..100.0)],
            &upload(&gpu, values),
        );
        gpu.run(|rec| histogram.percentiles(rec, &[10.0, 50.0, 90.0], &results))
            .unwrap();
        assert_close(&gpu.download(&results).unwrap(), &expected);
    }
}
