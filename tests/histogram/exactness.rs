//! Random axes, with samples on and beside their edges, against exact arithmetic.

use std::cell::RefCell;

use fanout::Headless;
use fanout::gpu::Capabilities;
use fanout::histogram::{Axis, Counts, Histogram, HistogramOptions, Interval, Method, Samples};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::model::{Place, Ranked, Rule};
use crate::{assert_same_cells, refill, scatter, support, tally};

/// Enough for the largest workgroup to take whole blocks by guessing and the rest by searching.
const LEAST_SAMPLES: usize = 9000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Spacing {
    Linear,
    /// Linear, with a whole number of some power of two between edges.
    Even,
    Log,
    Explicit,
    Automatic,
}

#[derive(Clone, Debug)]
struct AxisCase {
    spacing: Spacing,
    low: f64,
    high: f64,
    is_closed: bool,
    seed: u32,
}

fn bound() -> impl Strategy<Value = f64> {
    prop_oneof![
        3 => (-300..300).prop_map(|tenths| f64::from(tenths) / 10.0),
        2 => (-5000..5000).prop_map(f64::from),
        2 => (-1.0..1.0, -160..140).prop_map(|(mantissa, exponent)| mantissa * 2f64.powi(exponent)),
        2 => -6e9..6e9,
        1 => proptest::num::f64::NORMAL | proptest::num::f64::SUBNORMAL | proptest::num::f64::POSITIVE | proptest::num::f64::NEGATIVE,
        2 => prop::sample::select(&[0.0, 1.0, -1.0, 3e38, -3e38, f64::MAX, f64::MIN, 4294967295.0, 4294967296.0, -2147483648.0][..]),
    ]
}

fn axis_case() -> impl Strategy<Value = AxisCase> {
    let deep_zoom = (bound(), -56..0)
        .prop_map(|(low, exponent)| (low, low + low.abs() * 1.37 * 2f64.powi(exponent)));
    let ends = prop_oneof![3 => (bound(), bound()), 1 => deep_zoom];
    let spacing = prop_oneof![5 => Just(Spacing::Linear), 3 => Just(Spacing::Even), 1 => Just(Spacing::Log), 1 => Just(Spacing::Explicit), 2 => Just(Spacing::Automatic)];
    (spacing, ends, any::<bool>(), any::<u32>())
        .prop_map(|(spacing, (first, second), is_closed, seed)| {
            let (first, second) = if spacing == Spacing::Log {
                (first.abs(), second.abs())
            } else {
                (first, second)
            };
            AxisCase {
                spacing,
                low: first.min(second),
                high: first.max(second),
                is_closed,
                seed,
            }
        })
        .prop_filter("a valid range", |case| {
            case.low < case.high
                && case.high.is_finite()
                && (case.spacing != Spacing::Log || case.low > 0.0)
        })
}

impl AxisCase {
    /// The axis, its rule, and samples that try it.
    fn realise<T: Ranked>(&self, bins: usize) -> (Axis, Rule, Vec<T>) {
        let Self {
            low,
            high,
            is_closed,
            ..
        } = *self;
        let interval = self.interval(low, high);
        let mut rule = Rule {
            low,
            high,
            is_closed,
            bins,
            edges: None,
        };
        let axis = match self.spacing {
            Spacing::Linear => Axis::linear(interval),
            Spacing::Even => {
                (rule.low, rule.high) = self.even_ends(bins);
                Axis::linear(self.interval(rule.low, rule.high))
            }
            Spacing::Log => {
                let [edges] = Counts::new([bins], [Axis::log(interval)], vec![0; bins])
                    .unwrap()
                    .edges();
                rule.edges = Some(edges);
                Axis::log(interval)
            }
            Spacing::Explicit => {
                let edges = self.uneven_edges(bins);
                (rule.low, rule.high, rule.edges) = (edges[0], edges[bins], Some(edges.clone()));
                if is_closed {
                    Axis::closed_edges(edges)
                } else {
                    Axis::edges(edges)
                }
            }
            Spacing::Automatic => {
                let ends = [0, bins].map(|edge| {
                    T::of_rank(
                        rule.first_rank_from::<T>(edge)
                            .clamp(T::RANKS.start() + 1, T::RANKS.end() - 1),
                    )
                });
                rule = Rule {
                    low: ends[0].into(),
                    high: ends[1].into(),
                    is_closed: true,
                    ..rule
                };
                let mut samples = self.samples::<T>(&rule);
                samples.retain(|&sample| {
                    !sample.into().is_finite() || (rule.low..=rule.high).contains(&sample.into())
                });
                return (Axis::automatic(), rule, [&ends[..], &samples].concat());
            }
        };
        let samples = self.samples(&rule);
        (axis, rule, samples)
    }

    fn interval(&self, low: f64, high: f64) -> Interval {
        if self.is_closed {
            (low..=high).into()
        } else {
            (low..high).into()
        }
    }

    /// Some have every edge on a sample, and some just fail to.
    fn even_ends(&self, bins: usize) -> (f64, f64) {
        let random = |index: u32| scatter(self.seed ^ index) as usize;
        let unit = [1.0, 1.0, 256.0, 0.125, 2f64.powi(-100), 2f64.powi(90)][random(1) % 6];
        let step = (1 + random(2) % 7) as f64;
        let width = step * bins as f64;
        let last_whole_float = f64::from(1 << f32::MANTISSA_DIGITS);
        let low = [
            0.0,
            -step,
            -width,
            12_345.0,
            last_whole_float - width - 1.0,
            last_whole_float - 1.0,
        ][random(3) % 6];
        (low * unit, (low + width) * unit)
    }

    fn uneven_edges(&self, bins: usize) -> Vec<f64> {
        let (low, high) = (
            self.low.clamp(-1e300, 1e300),
            self.high.clamp(-1e300, 1e300),
        );
        let mut previous = f64::MIN;
        Vec::from_iter((0..=bins).map(|index| {
            let share = (index as f64 / bins as f64)
                .powi(1 + self.seed as i32 % 4 * (self.seed as i32 % 4));
            previous = (low + (high - low) * share).max(previous.next_up());
            previous
        }))
    }

    fn samples<T: Ranked>(&self, rule: &Rule) -> Vec<T> {
        let random = |index: u32| scatter(self.seed.wrapping_add(index));
        let some_edges = (0..5).map(|index| random(index) as usize % (rule.bins + 1));
        let mut samples = T::ODDITIES.to_vec();
        for edge in [0, rule.bins / 2, rule.bins].into_iter().chain(some_edges) {
            let rank = rule.first_rank_from::<T>(edge);
            // Further out, the guess stops consulting the edge.
            let steps = [
                -40,
                -17,
                -9,
                -5,
                -3,
                -2,
                -1,
                0,
                1,
                2,
                3,
                5,
                9,
                17,
                40,
                random(rank) as i32 >> 14,
            ];
            let ranks = steps.map(|step| {
                rank.saturating_add_signed(step)
                    .clamp(*T::RANKS.start(), *T::RANKS.end())
            });
            samples.extend(ranks.map(T::of_rank));
        }
        samples
    }
}

fn check_case<T: Ranked, const D: usize>(
    gpu: &Headless,
    histogram: &mut Histogram<T, D>,
    cases: &[AxisCase; D],
) {
    let bins = histogram.bins();
    let axes: [_; D] =
        std::array::from_fn(|dimension| cases[dimension].realise::<T>(bins[dimension]));
    // Each value meets another axis's first finite ones, which pins an automatic range, and a random one.
    let mut points = Vec::<[T; D]>::new();
    for (dimension, (_, _, values)) in axes.iter().enumerate() {
        for (index, &value) in values.iter().enumerate() {
            for pick in [0, scatter(index as u32) as usize] {
                let other = |other: usize| axes[other].2[pick % axes[other].2.len()];
                points.push(std::array::from_fn(|at| {
                    if at == dimension { value } else { other(at) }
                }));
            }
        }
    }
    let places = Vec::from_iter(points.iter().map(|point| {
        let places: [_; D] =
            std::array::from_fn(|dimension| axes[dimension].1.place(point[dimension].into()));
        match places[..] {
            [Place::Bin(column), Place::Bin(row)] => Place::Bin(row * bins[0] + column),
            _ => places.into_iter().max().unwrap(),
        }
    }));

    let copies = LEAST_SAMPLES.div_ceil(points.len());
    let buffer = gpu.buffer_from(&points.repeat(copies)).unwrap();
    let counts = refill(
        gpu,
        histogram,
        axes.each_ref().map(|axis| axis.0.clone()),
        Samples::interleaved(&buffer),
    );

    let places = places.repeat(copies);
    let cells = places.iter().filter_map(|place| {
        if let Place::Bin(cell) = place {
            Some(*cell)
        } else {
            None
        }
    });
    assert_same_cells(
        counts.cells(),
        &tally(bins.iter().product(), cells),
        &format!("{histogram:?}"),
    );
    let apart = [Place::Below, Place::Above, Place::Nan]
        .map(|kind| places.iter().filter(|&&place| place == kind).count() as u64);
    assert_eq!([counts.below(), counts.above(), counts.nan()], apart);
    assert_eq!(
        counts.ranges(),
        axes.each_ref().map(|(_, rule, _)| [rule.low, rule.high])
    );
}

fn check<T: Ranked, const D: usize>(
    gpu: &Headless,
    method: impl Into<Option<Method>>,
    grids: &[[usize; D]],
    cases: u32,
) {
    let method = method.into();
    for &bins in grids {
        let options = HistogramOptions {
            method,
            ..HistogramOptions::default()
        };
        let histogram = RefCell::new(Histogram::<T, D>::with_options(gpu, bins, &options).unwrap());
        let rng_seed = RngSeed::Fixed(
            u64::from(cases) + bins[0] as u64 + method.map_or(9, |method| method as u64),
        );
        let config = ProptestConfig {
            cases,
            rng_seed,
            failure_persistence: None,
            max_shrink_iters: 0,
            ..Default::default()
        };
        let outcome = TestRunner::new(config).run(&prop::array::uniform(axis_case()), |cases| {
            check_case(gpu, &mut histogram.borrow_mut(), &cases);
            Ok(())
        });
        outcome.unwrap();
    }
}

fn check_every_method(gpu: &Headless, cases: u32) {
    check::<f32, 2>(gpu, Method::Shared, &[[1, 1], [10, 100]], cases);
    check::<f32, 2>(gpu, Method::Direct, &[[4096, 3]], cases);
    check::<f32, 2>(gpu, None, &[[4096, 3]], cases);
    check::<f32, 2>(gpu, Method::Merged, &[[3, 4096]], cases);
    if gpu.capabilities().limits.storage_buffers > Capabilities::FLOOR.limits.storage_buffers {
        check::<f32, 2>(gpu, Method::Partitioned, &[[64, 333]], cases);
    }
}

fn check_every_type(gpu: &Headless, cases: u32) {
    let grids = [[1], [2], [7], [256], [1000]];
    // A CPU has a kernel of its own, unless a method is asked for.
    for method in [None, Some(Method::Direct), Some(Method::Merged)] {
        check::<f32, 1>(gpu, method, &grids, cases);
        check::<i32, 1>(gpu, method, &grids, cases);
        check::<u32, 1>(gpu, method, &grids, cases);
        // The most bins that a guess is trusted with, and more.
        check::<f32, 1>(gpu, method, &[[1 << 17], [300_007]], cases / 2);
    }
}

#[test]
fn every_method_is_exact() {
    check_every_method(&support::gpu(), 12);
}

#[test]
fn every_method_is_exact_at_the_floor() {
    // Partitioning needs one more storage buffer than the floor has, and nothing else.
    let roomier_floor = support::gpu_with(|builder| {
        builder.lower(|device| {
            let storage_buffers = device.limits.storage_buffers;
            *device = Capabilities::FLOOR;
            device.limits.storage_buffers = storage_buffers;
        })
    });
    check_every_method(&roomier_floor, 5);
}

#[test]
fn every_sample_type_is_exact() {
    check_every_type(&support::gpu(), 4);
}

#[test]
#[ignore = "long"]
fn every_method_is_exact_on_hundreds_of_axes() {
    check_every_method(&support::gpu(), 120);
}

#[test]
#[ignore = "long"]
fn every_sample_type_is_exact_on_thousands_of_axes() {
    check_every_type(&support::gpu(), 150);
}

#[test]
#[ignore = "long"]
fn integer_points_are_exact_on_hundreds_of_axes() {
    let gpu = support::gpu();
    check::<i32, 2>(&gpu, Method::Shared, &[[31, 17]], 150);
    check::<u32, 2>(&gpu, Method::Shared, &[[128, 128]], 150);
}
