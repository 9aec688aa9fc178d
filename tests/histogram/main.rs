//! Histograms, checked against exact arithmetic.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod errors;
mod exactness;
mod frames;
mod images;
mod methods;
mod model;
mod scaling;
mod shaders;
mod sources;
mod weights;

use fanout::histogram::{Axis, Counts, Histogram, HistogramOptions, Method, Sample, Samples};
use fanout::{Buffer, Headless};

/// Clears the histogram, fitting any automatic axis, adds the samples and reads it back.
fn refill<T: Sample, const D: usize>(
    gpu: &Headless,
    histogram: &mut Histogram<T, D>,
    axes: [impl Into<Axis>; D],
    samples: impl Into<Samples<T, D>>,
) -> Counts<D> {
    let samples = samples.into();
    let pending = gpu.run(|rec| {
        histogram.clear_to_fit(rec, axes, &samples)?;
        histogram.accumulate(rec, &samples)?;
        histogram.read(rec)
    });
    pending.unwrap().get().unwrap()
}

fn count_values<T: Sample>(
    gpu: &Headless,
    values: &[T],
    axis: impl Into<Axis>,
    bins: usize,
) -> Counts<1> {
    refill(
        gpu,
        &mut Histogram::new(gpu, [bins]).unwrap(),
        [axis],
        &gpu.buffer_from(values).unwrap(),
    )
}

fn by(method: Method) -> HistogramOptions {
    HistogramOptions {
        method: Some(method),
        ..HistogramOptions::default()
    }
}

fn keeping_weights() -> HistogramOptions {
    HistogramOptions {
        sums: true,
        minima: true,
        maxima: true,
        ..HistogramOptions::default()
    }
}

fn upload<T: bytemuck::Pod>(gpu: &Headless, items: impl IntoIterator<Item = T>) -> Buffer<T> {
    gpu.buffer_from(&Vec::from_iter(items)).unwrap()
}

/// The same scattered numbers on every run.
fn scatter(index: u32) -> u32 {
    let mixed = (index ^ (index >> 16)).wrapping_mul(0x45d9_f3b5);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x9e37_79b1);
    mixed ^ (mixed >> 16)
}

/// The counts of samples whose cells are known.
fn tally(cells: usize, samples: impl IntoIterator<Item = usize>) -> Vec<u64> {
    let mut counts = vec![0; cells];
    samples.into_iter().for_each(|cell| counts[cell] += 1);
    counts
}

/// Names the first difference, where `assert_eq!` would print millions of cells.
#[track_caller]
fn assert_same_cells(found: &[u64], expected: &[u64], context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    if found != expected {
        let cell = found
            .iter()
            .zip(expected)
            .position(|(found, expected)| found != expected)
            .unwrap();
        panic!(
            "{context}: cell {cell} holds {}, not {}",
            found[cell], expected[cell]
        );
    }
}

#[track_caller]
fn assert_close<T: Into<f64> + Copy + std::fmt::Debug>(found: &[T], expected: &[f64]) {
    let is_close =
        |(&found, &expected): (&T, &f64)| (found.into() - expected).abs() <= 1e-5 * expected.abs();
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}
