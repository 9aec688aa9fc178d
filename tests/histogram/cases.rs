//! Inputs with known answers.

use fanout::histogram::{
    Axis, Counts, Histogram1d, Histogram2d, HistogramOptions, Method, Samples,
};

use crate::{by, count_values, refill, support, upload};

#[test]
fn single_values_fall_where_exact_arithmetic_puts_them() {
    let gpu = support::gpu();
    let bin_of = |value: f32, axis: std::ops::Range<f64>, bins| {
        let counts = count_values(&gpu, &[value], axis, bins);
        assert_eq!(counts.binned() + counts.below(), 1);
        counts.cells().iter().position(|&count| count == 1)
    };
    assert_eq!(bin_of(0.999_999_94, -1.0..1.0, 4), Some(3));
    assert_eq!(bin_of(-1e-8, -1.0..1.0, 2), Some(0));
    assert_eq!(bin_of(-0.0, -1.0..1.0, 2), Some(1));
    assert_eq!(bin_of(0.7, 0.0..1.0, 10), Some(6));
    assert_eq!(bin_of(1.0, -3e38..3e38, 4), Some(2));
    assert_eq!(
        bin_of(-24.357_913_67_f64 as f32, -24.357_913_5..0.0, 10),
        None
    );

    let counts = count_values(&gpu, &[f32::NAN, 0.75], 0.0..1.0, 2);
    assert_eq!(
        (counts.cells(), counts.nan(), counts.outside()),
        (&[0, 1][..], 1, 0)
    );
}

#[test]
fn points_off_the_grid_are_counted_apart() {
    let gpu = support::gpu();
    let mut histogram = Histogram2d::new(&gpu, [2, 2]).unwrap();
    let odd = upload(
        &gpu,
        [[0.0, f32::NAN], [f32::NAN, 0.0], [f32::INFINITY, 0.5]],
    );
    let counts = refill(&gpu, &mut histogram, [0.0..1.0, 0.0..1.0], &odd);
    assert_eq!((counts.binned(), counts.nan(), counts.outside()), (0, 2, 1));

    let corners = upload(&gpu, [[0.0f32, 0.0], [1.0, 1.0]]);
    let closed = refill(&gpu, &mut histogram, [0.0..=1.0, 0.0..=1.0], &corners);
    assert_eq!((closed.cells(), closed.outside()), (&[1, 0, 0, 1][..], 0));
    let half_open = refill(&gpu, &mut histogram, [0.0..1.0, 0.0..1.0], &corners);
    assert_eq!(
        (half_open.cells(), half_open.outside()),
        (&[1, 0, 0, 0][..], 1)
    );
}

#[test]
fn integers_on_edges_fill_each_bin_once() {
    let gpu = support::gpu();
    for bins in [100, 65_536] {
        let values = Vec::from_iter((0..bins).map(|value| value as f32));
        assert!(
            count_values(&gpu, &values, 0.0..bins as f64, bins)
                .cells()
                .iter()
                .all(|&count| count == 1)
        );
    }
}

#[test]
fn a_run_of_samples_on_and_just_before_edges_is_exact_by_every_kernel() {
    const BINS: usize = 40;
    let gpu = support::gpu();
    let edges = (0..=BINS).map(|edge| 0.75 * edge as f32 - 3.0);
    let values = Vec::from_iter(edges.flat_map(|edge| [edge.next_down(), edge]));
    let values = upload(&gpu, values.repeat(200));
    for options in [
        HistogramOptions::default(),
        by(Method::Direct),
        by(Method::Shared),
    ] {
        let mut histogram = Histogram1d::with_options(&gpu, [BINS], &options).unwrap();
        let mut expected = [400; BINS];
        let counts = refill(&gpu, &mut histogram, [-3.0..27.0], &values);
        assert_eq!(
            (counts.cells(), counts.below(), counts.above()),
            (&expected[..], 200, 200)
        );
        expected[BINS - 1] += 200;
        let counts = refill(&gpu, &mut histogram, [-3.0..=27.0], &values);
        assert_eq!(
            (counts.cells(), counts.below(), counts.above()),
            (&expected[..], 200, 0)
        );
    }
}

#[test]
fn the_greatest_integer_stays_below_an_edge_just_past_it() {
    let gpu = support::gpu();
    let values = upload(&gpu, [i32::MAX; 64]);
    for method in [Method::Direct, Method::Merged] {
        let mut histogram = Histogram1d::with_options(&gpu, [2], &by(method)).unwrap();
        assert_eq!(
            refill(&gpu, &mut histogram, [763.0..4_294_967_295.0], &values).cells(),
            [64, 0]
        );
    }
}

#[test]
fn automatic_ranges_take_no_samples_and_constant_ones() {
    let gpu = support::gpu();
    assert_eq!(
        count_values::<f32>(&gpu, &[], Axis::automatic(), 3).cells(),
        [0, 0, 0]
    );
    let constant = count_values(
        &gpu,
        &[2.5, f32::INFINITY, 2.5, f32::NAN],
        Axis::automatic(),
        3,
    );
    assert_eq!(
        (constant.cells(), constant.ranges()),
        (&[2, 0, 0][..], [[2.5, 2.5]])
    );
    assert_eq!((constant.above(), constant.nan()), (1, 1));
}

#[test]
fn one_more_sample_than_a_float_counts_is_counted_and_summed() {
    const SAMPLES: usize = (1 << 24) + 1;
    let gpu = support::gpu();
    let ones = gpu.buffer::<f32>(SAMPLES).unwrap();
    gpu.run(|rec| rec.fill(&ones, 1f32.to_bits())).unwrap();
    let mut plain = Histogram1d::new(&gpu, [1]).unwrap();
    assert_eq!(
        refill(&gpu, &mut plain, [0.0..2.0], &ones).cells(),
        [SAMPLES as u64]
    );

    let options = HistogramOptions {
        sums: true,
        ..HistogramOptions::default()
    };
    let mut weighted = Histogram1d::with_options(&gpu, [1], &options).unwrap();
    let counts = refill(
        &gpu,
        &mut weighted,
        [0.0..2.0],
        Samples::from(&ones).weighted(&ones),
    );
    assert_eq!(
        (counts.cells(), counts.sums()),
        (&[SAMPLES as u64][..], Some(&[SAMPLES as f64][..]))
    );
}

#[test]
#[ignore = "long"]
fn a_count_passes_32_bits_over_many_calls() {
    let gpu = support::gpu();
    let zeros = gpu.buffer::<f32>(1 << 26).unwrap();
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    refill(
        &gpu,
        &mut histogram,
        [-1.0..1.0],
        Samples::from(&zeros).count(5),
    );
    for _ in 0..64 {
        gpu.run(|rec| histogram.accumulate(rec, &zeros)).unwrap();
    }
    assert_eq!(
        histogram.download(&gpu).unwrap().cells(),
        [0, 4_294_967_301]
    );
}

#[test]
fn fourteen_million_bins_hold_every_sample_and_nothing_else() {
    const BINS: usize = 14_234_160;
    let gpu = support::gpu();
    let values = upload(&gpu, (0..822_702u32).map(|index| index as f32 * 17.25));
    let mut histogram = Histogram1d::new(&gpu, [BINS]).unwrap();
    let counts = refill(&gpu, &mut histogram, [0.0..BINS as f64], &values);
    assert_eq!((counts.binned(), counts.outside()), (822_702, 0));
    assert!((0..822_702u32).all(|index| counts.cells()[(index as f32 * 17.25) as usize] == 1));
    assert!(gpu.download(histogram.high_counts()).unwrap() == vec![0; BINS]);
}

#[test]
fn counts_on_the_host_scale_to_the_peak_and_to_a_density() {
    let counts =
        |cells: [u64; 2]| Counts::new([2], [Axis::edges([0.0, 1.0, 5.0])], cells.into()).unwrap();
    assert_eq!(counts([0, 41]).scaled_to_peak(), [0.0, 1.0]);
    assert_eq!(counts([1, 3]).density(), [0.25, 0.1875]);
    assert_eq!(
        (counts([0, 0]).scaled_to_peak(), counts([0, 0]).density()),
        (vec![0.0; 2], vec![0.0; 2])
    );

    let grid = Counts::new(
        [2, 2],
        [Axis::linear(0.0..4.0), Axis::edges([0.0, 1.0, 3.0])],
        vec![1, 1, 2, 4],
    )
    .unwrap();
    assert_eq!(grid.density(), [0.0625, 0.0625, 0.0625, 0.125]);
}
