//! Samples that users' kernels add themselves.

use fanout::Headless;
use fanout::histogram::{Axis, Histogram1d, Histogram2d, HistogramError, Method};
use fanout::kernel::Kernels;

use crate::{by, support, upload};

fn kernels(gpu: &Headless) -> Kernels {
    Kernels::new(
        gpu,
        &fanout::compile::source("add.comp", include_str!("shaders/add.comp")).unwrap(),
    )
    .unwrap()
}

#[test]
fn a_kernel_adds_to_two_histograms() {
    let gpu = support::floor_gpu();
    let mut kernels = kernels(&gpu);
    let mut heat = Histogram2d::<f32>::new(&gpu, [3, 2]).unwrap();
    let mut numbers = Histogram1d::<i32>::new(&gpu, [2]).unwrap();
    heat.bind(&mut kernels, "heat").unwrap();
    numbers.bind(&mut kernels, "numbers").unwrap();
    gpu.run(|rec| {
        heat.clear(rec, [Axis::linear(0.0..3.0), Axis::linear(0.0..=2.0)])?;
        numbers.clear(rec, [Axis::edges([-10.0, 0.0, 50.0])])?;
        kernels
            .dispatch(&kernels.find("AddBoth")?)
            .groups(rec, [3, 1, 1])
    })
    .unwrap();
    let (heat, counts) = (
        heat.download(&gpu).unwrap(),
        numbers.download(&gpu).unwrap(),
    );
    assert_eq!(
        (heat.cells(), heat.above()),
        (&[16, 16, 16, 32, 32, 32][..], 48)
    );
    assert_eq!(
        (counts.cells(), counts.below(), counts.above()),
        (&[10, 50][..], 90, 42)
    );

    gpu.run(|rec| {
        kernels
            .dispatch(&kernels.find("AddWrongType")?)
            .groups(rec, [1; 3])
    })
    .unwrap();
    let expected = HistogramError::ShaderSampleType {
        dimensions: 1,
        sample_type: "i32",
    };
    assert!(
        matches!(numbers.download(&gpu), Err(fanout::Error::Histogram(error)) if error == expected)
    );
}

/// Where shaders add samples, a count may be anything, so this can start one near its limit.
#[test]
fn counts_carry_into_their_high_words_and_clear_again() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu);
    let points = upload(&gpu, [[0.5f32, 0.5], [1.5, 0.5]].repeat(5000));
    for method in [Method::Direct, Method::Shared] {
        let options = by(method);
        let mut histogram = Histogram2d::with_options(&gpu, [2, 1], &options).unwrap();
        histogram.bind(&mut kernels, "heat").unwrap();
        for _ in 0..2 {
            gpu.run(|rec| {
                histogram.clear(rec, [0.0..2.0, 0.0..1.0])?;
                rec.write(histogram.counts(), &[u32::MAX - 4994, 7])?;
                histogram.accumulate(rec, &points)
            })
            .unwrap();
            assert_eq!(
                histogram.download(&gpu).unwrap().cells(),
                [4_294_967_301, 5007]
            );
        }
    }
}
