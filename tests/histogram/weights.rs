//! Sums, means, minima and maxima.

use fanout::Headless;
use fanout::histogram::{
    Counts, Histogram1d, HistogramOptions, Method, Quantity, Samples, Scaling,
};
use num_bigint::BigInt;

use crate::model::exact;
use crate::{assert_close, keeping_weights, refill, scatter, support, upload};

fn weigh(gpu: &Headless, histogram: &mut Histogram1d, samples: &[(f32, f32)]) -> Counts<1> {
    let values = upload(gpu, samples.iter().map(|sample| sample.0));
    let weights = upload(gpu, samples.iter().map(|sample| sample.1));
    refill(
        gpu,
        histogram,
        [0.0..1.0],
        Samples::from(&values).weighted(&weights),
    )
}

/// Weights are added with the count, after it, or from a list of cells where 64-bit atomics are missing.
fn on_every_path(storage_range: u32, check: impl Fn(&Headless, &HistogramOptions)) {
    for (method, has_wide_atomics) in [
        (None, true),
        (Some(Method::Direct), true),
        (Some(Method::Merged), true),
        (None, false),
        (Some(Method::Merged), false),
    ] {
        let gpu = support::gpu_with(|builder| {
            builder.lower(move |device| {
                device.limits.storage_range = storage_range;
                device.features.int64_atomics &= has_wide_atomics;
            })
        });
        check(
            &gpu,
            &HistogramOptions {
                method,
                ..keeping_weights()
            },
        );
    }
}

#[test]
fn a_tiny_weight_keeps_its_precision_beside_a_large_one() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::with_options(&gpu, [2], &keeping_weights()).unwrap();
    let counts = weigh(
        &gpu,
        &mut histogram,
        &[(0.25, 1.0), (0.75, 1e-10), (0.75, f32::NAN)],
    );
    assert_eq!(counts.non_finite_weights(), 1);
    assert_eq!(counts.sums().unwrap(), [1.0, f64::from(1e-10f32)]);
}

#[test]
fn each_quantity_is_kept_and_bad_weights_are_counted_apart() {
    on_every_path(u32::MAX, check_each_quantity);
}

fn check_each_quantity(gpu: &Headless, options: &HistogramOptions) {
    let mut histogram = Histogram1d::with_options(gpu, [3], options).unwrap();
    weigh(gpu, &mut histogram, &[(0.5, 99.0)]);
    let samples = [
        (0.1, 3.0),
        (0.1, -8.0),
        (0.9, 0.5),
        (0.5, f32::NAN),
        (0.1, f32::INFINITY),
        (2.0, f32::NAN),
    ];
    let counts = weigh(gpu, &mut histogram, &samples);
    assert_eq!(
        (
            counts.cells(),
            counts.non_finite_weights(),
            counts.outside()
        ),
        (&[2, 0, 1][..], 2, 1)
    );
    assert_eq!(counts.sums().unwrap(), [-5.0, 0.0, 0.5]);
    assert_eq!(counts.means().unwrap(), [Some(-2.5), None, Some(0.5)]);
    assert_eq!(counts.minima().unwrap(), [Some(-8.0), None, Some(0.5)]);
    assert_eq!(counts.maxima().unwrap(), [Some(3.0), None, Some(0.5)]);

    let results = gpu.buffer(3).unwrap();
    for (quantity, scaling, expected) in [
        (Quantity::Sum, Scaling::Peak, [-1.0, 0.0, 0.1]),
        (Quantity::Mean, Scaling::Unscaled, [-2.5, 0.0, 0.5]),
        (Quantity::Minimum, Scaling::Unscaled, [-8.0, 0.0, 0.5]),
        (Quantity::Maximum, Scaling::Range, [1.0, 0.0, 0.0]),
    ] {
        gpu.run(|rec| histogram.scale(rec, quantity, scaling, &results))
            .unwrap();
        assert_close(&gpu.download(&results).unwrap(), &expected);
    }
}

#[test]
fn a_bad_weight_is_counted_once_across_bindings() {
    on_every_path(30_000, |gpu, options| {
        let mut histogram = Histogram1d::with_options(gpu, [1000], options).unwrap();
        let samples = [
            (0.0, f32::NAN),
            (0.9999, f32::INFINITY),
            (0.9999, 2.0),
            (-1.0, f32::NAN),
        ];
        let counts = weigh(gpu, &mut histogram, &samples);
        assert_eq!(
            (counts.binned(), counts.non_finite_weights(), counts.below()),
            (1, 2, 1)
        );
        assert_eq!((counts.cells()[999], counts.sums().unwrap()[999]), (1, 2.0));
    });
}

#[test]
fn sums_of_any_floats_are_exact() {
    on_every_path(u32::MAX, check_sums_of_any_floats);
}

#[test]
fn sums_of_any_floats_are_exact_across_bindings() {
    on_every_path(150_000, check_sums_of_any_floats);
}

fn check_sums_of_any_floats(gpu: &Headless, options: &HistogramOptions) {
    const BINS: usize = 4096;
    let mut histogram = Histogram1d::with_options(gpu, [BINS], options).unwrap();
    let mut sums = vec![BigInt::ZERO; BINS];
    let samples = Vec::from_iter((0..50_000).map(|index| {
        let bin = (scatter(index) as usize % BINS) >> (index % 3 * 6);
        // Each cell has weights of about one size, which cancel and carry, or of all sizes.
        let exponent = if bin.is_multiple_of(5) {
            scatter(!index) % 255
        } else {
            (bin as u32 * 7 + index % 3) % 255
        };
        let weight = f32::from_bits(scatter(index + (1 << 20)) & 0x807f_ffff | exponent << 23);
        sums[bin] += exact(weight.into());
        (bin as f32 / BINS as f32, weight)
    }));
    let counts = weigh(gpu, &mut histogram, &samples);
    for (bin, (&found, expected)) in counts.sums().unwrap().iter().zip(&sums).enumerate() {
        assert!(
            ((exact(found) - expected) << 50u8).magnitude() <= expected.magnitude(),
            "bin {bin}: {found}"
        );
    }

    let results = gpu.buffer(BINS).unwrap();
    gpu.run(|rec| histogram.scale(rec, Quantity::Sum, Scaling::Unscaled, &results))
        .unwrap();
    for (found, &sum) in gpu
        .download(&results)
        .unwrap()
        .into_iter()
        .zip(counts.sums().unwrap())
    {
        // A device may flush denormals.
        if sum.abs() > 1e-37 {
            assert_close(&[found], &[sum.clamp(f32::MIN.into(), f32::MAX.into())]);
        }
    }
}

#[test]
#[ignore = "long"]
fn a_hundred_million_small_weights_are_not_lost_beside_a_large_one() {
    let gpu = support::gpu();
    let options = HistogramOptions {
        sums: true,
        ..HistogramOptions::default()
    };
    let mut histogram = Histogram1d::with_options(&gpu, [1], &options).unwrap();
    weigh(&gpu, &mut histogram, &[(0.5, 1.0)]);
    let small = gpu.buffer::<f32>(100_000_000).unwrap();
    gpu.run(|rec| {
        rec.fill(&small, 1e-12f32.to_bits())?;
        histogram.accumulate(rec, Samples::from(&small).weighted(&small))
    })
    .unwrap();
    let sum = histogram.download(&gpu).unwrap().sums().unwrap()[0];
    assert!(
        (sum - (1.0 + 1e8 * f64::from(1e-12f32))).abs() < 1e-15,
        "{sum}"
    );
}
