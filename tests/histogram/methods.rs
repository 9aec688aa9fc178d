//! Every way to count gives the same counts, on inputs that strain each.

use fanout::Headless;
use fanout::histogram::{Histogram2d, HistogramError, HistogramOptions, Method};

use crate::{assert_same_cells, by, refill, scatter, support, tally};

/// The cell of each sample; one past the last stands for a point outside.
fn straining_cells(cells: u32, samples: u32) -> Vec<u32> {
    let stretch = samples / 6;
    Vec::from_iter(
        (0..samples).map(|index| match (index / stretch, scatter(index)) {
            (0, random) => random % cells,
            // Busy cells that share a word of narrow counters, so that carries ripple.
            (1, random) => (random % 8 * (cells.next_power_of_two() / 8) + random / 8 % 2) % cells,
            (2, _) => cells - 1,
            (3, _) => index / 50 % cells,
            (4, random) => (random % (cells * 8)).min(cells),
            (_, random) => (cells >> (random % 20)).max(1) - 1,
        }),
    )
}

fn check(gpu: &Headless, [columns, rows]: [u32; 2], samples: u32, options: &HistogramOptions) {
    let mut histogram =
        match Histogram2d::with_options(gpu, [columns as usize, rows as usize], options) {
            Err(fanout::Error::Histogram(HistogramError::MethodUnavailable { .. }))
                if support::is_at_floor() =>
            {
                return;
            }
            made => made.unwrap(),
        };
    let cells = straining_cells(columns * rows, samples);
    let points = Vec::from_iter(
        cells
            .iter()
            .map(|cell| [(cell % columns) as f32 + 0.5, (cell / columns) as f32]),
    );
    let axes = [0.0..f64::from(columns), 0.0..f64::from(rows)];
    let counts = refill(
        gpu,
        &mut histogram,
        axes,
        &gpu.buffer_from(&points).unwrap(),
    );

    let mut expected = tally(
        (columns * rows) as usize + 1,
        cells.iter().map(|&cell| cell as usize),
    );
    assert_eq!(Some(counts.above()), expected.pop());
    assert_same_cells(
        counts.cells(),
        &expected,
        &format!("{histogram:?}, {options:?}"),
    );
}

#[test]
fn narrow_counters_lose_nothing_when_they_wrap() {
    // At the floor, these have counters of 16, 10, 8, 6, 5 and 4 bits, and some that belong to no cell.
    let gpu = support::floor_gpu();
    for bins in [
        [63, 60],
        [90, 90],
        [101, 120],
        [127, 120],
        [150, 121],
        [200, 121],
    ] {
        check(&gpu, bins, 300_007, &by(Method::Shared));
    }
}

#[test]
fn merging_neighbours_loses_nothing() {
    check(&support::gpu(), [500, 300], 100_003, &by(Method::Merged));
}

#[test]
fn tiles_lose_nothing_when_buckets_overflow() {
    let gpu = support::gpu();
    check(&gpu, [64, 333], 200_003, &by(Method::Partitioned));
    check(&gpu, [1920, 1080], 200_003, &by(Method::Partitioned));
}

#[test]
fn tiles_lose_nothing_whatever_the_samples_of_a_cell() {
    // Lines of 1, 2 and 4 cells; then so few samples that most tiles get none.
    let gpu = support::gpu();
    for (bins, samples) in [
        ([20, 20], 60_001),
        ([50, 40], 60_001),
        ([50, 80], 60_001),
        ([50, 80], 12),
    ] {
        check(&gpu, bins, samples, &by(Method::Partitioned));
    }
}

#[test]
fn the_automatic_choice_is_right_between_few_samples_and_many() {
    check(
        &support::gpu(),
        [16, 15],
        100_003,
        &HistogramOptions::default(),
    );
}

#[test]
fn scratch_memory_stays_within_its_budget() {
    const BUDGET: u64 = 1200 << 10;
    let gpu = support::gpu();
    let options = HistogramOptions {
        scratch_bytes: BUDGET,
        ..by(Method::Partitioned)
    };
    check(&gpu, [64, 333], 700_001, &options);

    let options = HistogramOptions {
        scratch_bytes: BUDGET,
        maxima: true,
        ..HistogramOptions::default()
    };
    let mut histogram = fanout::histogram::Histogram1d::with_options(&gpu, [4], &options).unwrap();
    let zeros = gpu.buffer::<f32>(1_000_000).unwrap();
    let samples = fanout::histogram::Samples::from(&zeros).weighted(&zeros);
    refill(&gpu, &mut histogram, [0.0..1.0], samples.clone().count(1));
    let before = gpu.usage().bytes;
    assert_eq!(
        refill(&gpu, &mut histogram, [0.0..1.0], samples).cells(),
        [1_000_000, 0, 0, 0]
    );
    assert!(gpu.usage().bytes <= before + BUDGET + (64 << 10));
}

#[test]
fn the_largest_grid_works_at_the_floor() {
    check(
        &support::floor_gpu(),
        [4096, 4096],
        60_000,
        &HistogramOptions::default(),
    );
}

#[test]
#[ignore = "long"]
fn the_automatic_choice_is_right_for_many_samples_on_every_grid() {
    let gpu = support::gpu();
    for bins in [
        [16, 16],
        [90, 90],
        [128, 128],
        [181, 181],
        [250, 256],
        [512, 300],
        [1920, 1080],
        [4096, 4096],
    ] {
        check(&gpu, bins, 12_000_001, &HistogramOptions::default());
    }
}
