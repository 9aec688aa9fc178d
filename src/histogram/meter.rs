//! Percentiles and trimmed means of a 1D histogram, on the GPU.

use bytemuck::{Pod, Zeroable};

use super::grid::{Grid, library};
use super::launch::SMALL_GROUP;
use super::{HistogramError, Interval, MAX_LISTED_BINS};
use crate::Result;
use crate::gpu::{Buffer, Recorder};
use crate::kernel::{Bytes, Raw};

const FRACTIONS_PER_QUERY: usize = 24;

/// Mirrors `Query` in `glsl/histogram/meter.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Query {
    first_result: u32,
    fractions: [u32; FRACTIONS_PER_QUERY],
}

/// A share of the samples, in units of 2⁻³¹.
fn fraction_of(percent: f64) -> Result<u32, HistogramError> {
    if !(0.0..=100.0).contains(&percent) {
        return Err(HistogramError::Percentile { percent });
    }
    Ok((percent / 100.0 * f64::from(1u32 << 31)) as u32)
}

impl Grid {
    pub fn percentiles(
        &self,
        recorder: &mut Recorder,
        percents: &[f64],
        results: &Buffer<f32>,
    ) -> Result<()> {
        HistogramError::check_length(
            "the buffer for the percentiles",
            percents.len(),
            results.len(),
        )?;
        let fractions = percents
            .iter()
            .map(|&percent| fraction_of(percent))
            .collect::<Result<Vec<_>, _>>()?;
        recorder.labelled("histogram percentiles", |recorder| {
            for (index, fractions) in fractions.chunks(FRACTIONS_PER_QUERY).enumerate() {
                let first = index * FRACTIONS_PER_QUERY;
                self.query(
                    recorder,
                    "Percentile",
                    fractions,
                    &results.slice(first..first + fractions.len())?,
                )?;
            }
            Ok(())
        })
    }

    pub fn trimmed_mean(
        &self,
        recorder: &mut Recorder,
        percents: Interval,
        result: &Buffer<f32>,
    ) -> Result<()> {
        HistogramError::check_length("the buffer for the mean", 1, result.len())?;
        let fractions = [fraction_of(percents.low)?, fraction_of(percents.high)?];
        percents.check()?;
        // Ends closer than one unit keep the same place, whose value is then the mean.
        let entry = if fractions[0] == fractions[1] {
            "Percentile"
        } else {
            "TrimmedMean"
        };
        recorder.labelled("histogram trimmed mean", |recorder| {
            self.query(recorder, entry, &fractions, result)
        })
    }

    /// One workgroup for each result.
    fn query(
        &self,
        recorder: &mut Recorder,
        entry: &str,
        fractions: &[u32],
        results: &Buffer<f32>,
    ) -> Result<()> {
        self.check_cleared()?;
        if self.cells > MAX_LISTED_BINS {
            return Err(HistogramError::TooManyBins {
                job: "a histogram that is metered",
                bins: self.cells,
            }
            .into());
        }
        // A result may lie anywhere in a block of the user's constants.
        let (bytes, lead) = results
            .bytes()
            .aligned_down(self.gpu.capabilities().limits.storage_alignment.into());
        let mut query = Query {
            first_result: (lead as usize / size_of::<f32>()) as u32,
            ..Query::zeroed()
        };
        query.fractions[..fractions.len()].copy_from_slice(fractions);
        let kernels = library!(self, "histogram/meter.comp")?;
        let kernel = self.variant(&kernels, entry, SMALL_GROUP).find()?;
        self.dispatch(&kernels, &kernel)
            .with("Query", Bytes(&query))
            .with("results", Raw(&bytes))
            .groups(recorder, [results.len() as u32, 1, 1])
    }
}
