//! Bad input is named, and records nothing.

use fanout::Format;
use fanout::histogram::{
    Axis, Channel, ColourMap, Column, Histogram1d, Histogram2d, HistogramOptions, HostSamples,
    ImageSamples, Method, Quantity, Samples, Scaling,
};

use crate::support::image_of;
use crate::{keeping_weights, support, upload};

#[track_caller]
fn assert_names<T>(result: fanout::Result<T>, text: &str) {
    match result {
        Err(fanout::Error::Histogram(error)) => {
            assert!(error.to_string().contains(text), "{error}")
        }
        Err(error) => panic!("not a histogram's error: {error}"),
        Ok(_) => panic!("no error about {text:?}"),
    }
}

#[test]
fn a_bad_size_or_option_is_named() {
    let gpu = support::gpu();
    assert_names(Histogram1d::<f32>::new(&gpu, [0]), "[0] bins");
    assert_names(
        Histogram2d::<f32>::new(&gpu, [4097, 4096]),
        "[4097, 4096] bins",
    );
    assert_names(
        Histogram2d::<f32>::new(&gpu, [usize::MAX, 2]),
        "cannot be made",
    );
    let with = |options| Histogram2d::<f32>::with_options(&gpu, [1024; 2], &options);
    assert_names(
        with(HistogramOptions {
            method: Some(Method::Shared),
            ..Default::default()
        }),
        "Shared",
    );
    assert_names(
        with(HistogramOptions {
            scratch_bytes: 100,
            ..Default::default()
        }),
        "100 bytes",
    );
    assert_names(ColourMap::new(&[]), "not 0");
}

#[test]
fn a_bad_axis_is_named() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::<f32>::new(&gpu, [2]).unwrap();
    let mut rec = gpu.record().unwrap();
    for (axis, text) in [
        (Axis::linear(2.0..1.0), "2.0 to 1.0"),
        (Axis::linear(1.0..=1.0), "1.0 to 1.0"),
        (Axis::linear(f64::NAN..1.0), "NaN to 1.0"),
        (Axis::log(1.0..f64::INFINITY), "1.0 to inf"),
        (Axis::log(-0.5..1.0), "start at -0.5"),
        (Axis::edges([]), "3 items, not 0"),
        (Axis::edges([0.0, 2.0, 2.0]), "edge 2 is 2.0"),
        (Axis::edges([0.0, f64::NAN, 2.0]), "edge 1 is NaN"),
        (Axis::automatic(), "clear_to_fit"),
    ] {
        assert_names(histogram.clear(&mut rec, [axis]), text);
    }
    let mut long = Histogram1d::<f32>::new(&gpu, [2_000_000]).unwrap();
    assert_names(long.clear(&mut rec, [Axis::log(1.0..2.0)]), "not 2000000");
    assert_names(histogram.read(&mut rec), "not cleared");
    assert!(rec.planned().is_empty());
}

#[test]
fn bad_samples_and_bad_queries_are_named() {
    let gpu = support::gpu();
    let (three, four) = (upload(&gpu, [0f32; 3]), upload(&gpu, [0f32; 4]));
    let image = image_of(&gpu, Format::R32_SFLOAT, 2, &[0f32; 4]);
    let texels = ImageSamples::new(&image, [Channel::Red]);
    let mut plain = Histogram1d::<f32>::new(&gpu, [2]).unwrap();
    let mut weighted = Histogram1d::<f32>::with_options(&gpu, [2], &keeping_weights()).unwrap();
    let mut integers = Histogram1d::<u32>::new(&gpu, [2]).unwrap();
    assert_names(gpu.run(|rec| plain.accumulate(rec, &three)), "not cleared");
    gpu.run(|rec| {
        plain
            .clear(rec, [0.0..1.0])
            .and(weighted.clear(rec, [0.0..1.0]))
    })
    .unwrap();
    assert_names(
        weighted.accumulate_host(&gpu, HostSamples::columns([&[0.0; 3]]).weighted(&[0.0])),
        "3 items, not 1",
    );

    let rec = &mut gpu.record().unwrap();
    for (samples, text) in [
        (
            Samples::from(&three).count(4),
            "count 4 is past the end of a buffer that holds 3",
        ),
        (
            Samples::from(&three).counted_by(&upload(&gpu, [])),
            "a counter must have 1",
        ),
        (Samples::from(&three).weighted(&three), "keeps no sums"),
        (Samples::columns([Column::strided(&three, 2, 4)]), "byte 2"),
        (
            Samples::columns([Column::strided(&three, 0, 0)]),
            "stride of 0",
        ),
        (
            Samples::columns([Column::field(&three, 4)]),
            "field at byte 4",
        ),
        (
            texels.clone().region([1, u32::MAX], [1, 2]).into(),
            "outside the image",
        ),
        (
            texels
                .clone()
                .mask(&image_of(&gpu, Format::R8_UNORM, 1, &[0u8]))
                .into(),
            "outside the mask",
        ),
        (Samples::from(texels).count(1), "not a count"),
    ] {
        assert_names(plain.accumulate(rec, samples), text);
    }
    assert_names(weighted.accumulate(rec, &three), "every sample needs one");
    assert_names(
        weighted.accumulate(rec, Samples::from(&three).weighted(&four)),
        "3 items, not 4",
    );
    assert_names(
        integers.clear_to_fit(
            rec,
            [Axis::automatic()],
            ImageSamples::new(&image, [Channel::Luminance]),
        ),
        "f32",
    );
    assert_names(
        plain.scale(rec, Quantity::Count, Scaling::Peak, &three),
        "2 items, not 3",
    );
    assert_names(
        plain.scale(
            rec,
            Quantity::Mean,
            Scaling::Peak,
            &three.slice(..2).unwrap(),
        ),
        "Mean",
    );
    assert_names(plain.percentiles(rec, &[1.0, 2.0, 100.5], &three), "100.5");
    assert_names(
        plain.trimmed_mean(rec, 90.0..10.0, &three.slice(..1).unwrap()),
        "90.0 to 10.0",
    );
    assert!(rec.planned().is_empty());
}
