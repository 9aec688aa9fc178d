//! The points that the histogram workloads count, and their true counts.

use fanout::histogram::{Axis, Counts};
use fanout::kernel::Kernels;
use fanout::{Buffer, Headless};

use crate::harness::Outcome;

#[derive(Clone, Copy, PartialEq)]
pub enum Distribution {
    Uniform,
    Normal,
    Clustered,
    OneBin,
    Sorted,
    OnEdges,
}

impl Distribution {
    pub const STANDARD: [Self; 4] = [Self::Uniform, Self::Normal, Self::Clustered, Self::OneBin];

    pub fn name(self) -> &'static str {
        [
            "uniform",
            "normal",
            "clustered",
            "one bin",
            "sorted",
            "on edges",
        ][self as usize]
    }
}

/// What to count.
#[derive(Clone)]
pub struct Case {
    pub distribution: Distribution,
    pub count: usize,
    pub bins: [usize; 2],
    pub axis: Axis,
    /// The weights are uniform below this power of two.
    pub weight_scale: Option<f32>,
}

impl Case {
    pub fn square(distribution: Distribution, count: usize, side: usize) -> Self {
        Self {
            distribution,
            count,
            bins: [side; 2],
            axis: Axis::linear(0.0..1.0),
            weight_scale: None,
        }
    }

    pub fn cells(&self) -> usize {
        self.bins[0] * self.bins[1]
    }
}

/// A case's input on the GPU, and its right result.
pub struct Prepared {
    pub case: Case,
    pub points: Buffer<[f32; 2]>,
    pub weights: Buffer<f32>,
    pub counts: Vec<u64>,
    pub sums: Option<Vec<f64>>,
}

/// Room for the largest case, which each case fills anew.
pub struct Points {
    kernels: Kernels,
    points: Buffer<[f32; 2]>,
    weights: Buffer<f32>,
}

impl Points {
    pub fn new(gpu: &Headless, most: usize) -> Outcome<Self> {
        let shader = fanout::compile::source("points.comp", include_str!("shaders/points.comp"))?;
        Ok(Self {
            kernels: Kernels::new(gpu, &shader)?,
            points: gpu.buffer(most)?,
            weights: gpu.buffer(most)?,
        })
    }

    pub fn prepare(&mut self, gpu: &Headless, case: Case) -> Outcome<Prepared> {
        let (points, weights) = (
            self.points.slice(..case.count)?,
            self.weights.slice(..case.count)?,
        );
        let edges = Counts::new(
            case.bins,
            [case.axis.clone(), case.axis.clone()],
            vec![0; case.cells()],
        )?
        .edges();
        let least_float = |&edge: &f64| {
            if f64::from(edge as f32) < edge {
                (edge as f32).next_up()
            } else {
                edge as f32
            }
        };
        let totals =
            gpu.buffer::<u32>(case.cells() * if case.weight_scale.is_some() { 3 } else { 1 })?;

        let kernels = &mut self.kernels;
        kernels.set("points", &points)?;
        kernels.set("weights", &weights)?;
        kernels.set(
            "edges",
            &gpu.buffer_from(&Vec::from_iter(edges.iter().flatten().map(least_float)))?,
        )?;
        kernels.set("totals", &totals)?;
        kernels.set("distribution", case.distribution as u32)?;
        kernels.set("weight_scale", case.weight_scale.unwrap_or(0.0))?;
        kernels.set("bins", case.bins.map(|bins| bins as u32))?;
        for name in ["Generate", "Reference"] {
            gpu.run(|rec| {
                kernels
                    .dispatch(&kernels.find(name)?)
                    .threads(rec, [case.count as u32, 1, 1])
            })?;
        }

        let totals = gpu.download(&totals)?;
        let (counts, sums) = totals.split_at(case.cells());
        let (low_words, high_words) = sums.split_at(sums.len() / 2);
        let units = low_words
            .iter()
            .zip(high_words)
            .map(|(&low, &high)| (u64::from(high) << 32 | u64::from(low)) as f64);
        let sums = case.weight_scale.map(|scale| {
            units
                .map(|units| units * f64::from(scale) / f64::from(1 << 24))
                .collect()
        });
        Ok(Prepared {
            case,
            points,
            weights,
            counts: counts.iter().copied().map(u64::from).collect(),
            sums,
        })
    }
}
