//! `fanout`'s histogram as a contender: a frame clears it and adds the samples.

use fanout::histogram::{Axis, Histogram, HistogramOptions, Samples};
use fanout::{Headless, Recorder};

use super::points::Prepared;
use crate::harness::{Contender, Outcome, expect_equal, expect_same_items};

pub struct Ours<'a, const D: usize> {
    histogram: Histogram<f32, D>,
    axes: [Axis; D],
    samples: Samples<f32, D>,
    given: u64,
    counts: &'a [u64],
    sums: Option<&'a [f64]>,
}

impl<'a, const D: usize> Ours<'a, D> {
    /// Every one of the samples must fall in a cell.
    pub fn new(
        gpu: &Headless,
        bins: [usize; D],
        axes: [Axis; D],
        samples: Samples<f32, D>,
        counts: &'a [u64],
    ) -> Outcome<Self> {
        Ok(Self {
            histogram: Histogram::new(gpu, bins)?,
            axes,
            samples,
            given: counts.iter().sum(),
            counts,
            sums: None,
        })
    }
}

impl<'a> Ours<'a, 2> {
    /// `samples` are the input's points in any layout.
    pub fn of_case(
        gpu: &Headless,
        input: &'a Prepared,
        samples: impl Into<Samples<f32, 2>>,
    ) -> Outcome<Self> {
        let (case, sums) = (&input.case, input.sums.as_deref());
        let options = HistogramOptions {
            sums: sums.is_some(),
            ..HistogramOptions::default()
        };
        Ok(Self {
            histogram: Histogram::with_options(gpu, case.bins, &options)?,
            axes: [case.axis.clone(), case.axis.clone()],
            samples: if sums.is_some() {
                samples.into().weighted(&input.weights)
            } else {
                samples.into()
            },
            given: case.count as u64,
            counts: &input.counts,
            sums,
        })
    }
}

impl<const D: usize> Contender for Ours<'_, D> {
    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        self.histogram
            .clear_to_fit(rec, self.axes.clone(), &self.samples)?;
        Ok(self.histogram.accumulate(rec, &self.samples)?)
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        let found = self.histogram.download(gpu)?;
        expect_same_items("counts", found.cells(), self.counts)?;
        expect_same_items(
            "sums",
            found.sums().unwrap_or_default(),
            self.sums.unwrap_or_default(),
        )?;
        expect_equal(
            "samples accounted for",
            found.binned() + found.outside(),
            self.given,
        )
    }
}
