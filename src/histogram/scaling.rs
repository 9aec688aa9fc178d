//! Turns a histogram into floats or a picture, on the GPU.

use super::grid::{Grid, library};
use super::launch::SMALL_GROUP;
use super::{ColourMap, HistogramError};
use crate::Result;
use crate::gpu::{Buffer, Format, Image, Recorder};
use crate::kernel::{Dispatch, Kernel, Kernels, Raw};

// These mirror `glsl/histogram/summary.glsl`.
const SUMMARY_WORDS: usize = 4;
const LEVELS: usize = 16384;
const CELLS_PER_INVOCATION: usize = 16;

/// The value that is taken from each cell. An empty cell gives 0 in every [`Scaling`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quantity {
    /// The number of samples.
    #[default]
    Count,
    /// The sum of the weights.
    Sum,
    /// The mean weight, from the sum.
    Mean,
    /// The least weight.
    Minimum,
    /// The greatest weight.
    Maximum,
}

/// How the cells' values are brought into 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scaling {
    /// The values as they are.
    Unscaled,
    /// Each value divided by the greatest magnitude. Negative values stay negative.
    #[default]
    Peak,
    /// Linearly from the least value of a cell that holds samples to the greatest.
    Range,
    /// ln(1 + value) / ln(1 + greatest). If there are negative values, all are first raised by the least.
    Log,
    /// The share of the cells with samples whose value is no greater, so that every colour is used
    /// about equally. Values are told apart in 16,384 nearly logarithmic steps.
    Equalized,
}

/// How [`Histogram::shade`](super::Histogram::shade) colours the cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Shading {
    /// The value to show. By default the count.
    pub quantity: Quantity,
    /// Where a value lies in the colour map. By default [`Scaling::Log`].
    pub scaling: Scaling,
    /// By default [`ColourMap::fire`].
    pub colours: ColourMap,
    /// Puts the lowest y in the image's first row, as for screen coordinates. By default y goes up.
    pub lowest_row_at_top: bool,
}

impl Default for Shading {
    fn default() -> Self {
        Self {
            quantity: Quantity::Count,
            scaling: Scaling::Log,
            colours: ColourMap::fire(),
            lowest_row_at_top: false,
        }
    }
}

impl Grid {
    pub fn scale(
        &mut self,
        recorder: &mut Recorder,
        quantity: Quantity,
        scaling: Scaling,
        results: &Buffer<f32>,
    ) -> Result<()> {
        self.write_floats(recorder, "Scale", quantity, scaling, results)
    }

    pub fn density(&mut self, recorder: &mut Recorder, results: &Buffer<f32>) -> Result<()> {
        self.write_floats(
            recorder,
            "Density",
            Quantity::Count,
            Scaling::Unscaled,
            results,
        )
    }

    fn write_floats(
        &mut self,
        recorder: &mut Recorder,
        entry: &str,
        quantity: Quantity,
        scaling: Scaling,
        results: &Buffer<f32>,
    ) -> Result<()> {
        HistogramError::check_length(
            "the buffer for the cells' values",
            self.cells,
            results.len(),
        )?;
        let kernels = library!(self, "histogram/scale.comp")?;
        let kernel = self
            .variant(&kernels, entry, SMALL_GROUP)
            .constant("SCALING", scaling as u32)
            .find()?;
        recorder.labelled("scale histogram", |recorder| {
            let summary = self.summarise(recorder, quantity, scaling)?;
            self.dispatch_on(&summary, &kernels, &kernel)
                .with("results", results)
                .threads(recorder, cell_threads(self.cells))
        })
    }

    pub fn shade(
        &mut self,
        recorder: &mut Recorder,
        shading: &Shading,
        target: &Image,
    ) -> Result<()> {
        let entry = match target.storage_format() {
            Some(Format::R16G16B16A16_SFLOAT) => "ShadeRgba16f",
            Some(Format::R32G32B32A32_SFLOAT) => "ShadeRgba32f",
            _ => "ShadeRgba8",
        };
        let kernels = library!(self, "histogram/scale.comp")?;
        let kernel = self
            .variant(&kernels, entry, SMALL_GROUP)
            .constant("SCALING", shading.scaling as u32)
            .constant("LOWEST_ROW_AT_TOP", shading.lowest_row_at_top)
            .find()?;
        recorder.labelled("shade histogram", |recorder| {
            let summary = self.summarise(recorder, shading.quantity, shading.scaling)?;
            let colours = recorder.constants(bytemuck::cast_slice(&shading.colours.colours))?;
            let [width, height, _] = target.extent();
            self.dispatch_on(&summary, &kernels, &kernel)
                .with("colours", Raw(&colours))
                .with("target", target)
                .threads(recorder, [width, height, 1])
        })
    }

    /// Returns scratch memory that holds the cells' values and their summary.
    fn summarise(
        &mut self,
        recorder: &mut Recorder,
        quantity: Quantity,
        scaling: Scaling,
    ) -> Result<Buffer<u32>> {
        self.check_cleared()?;
        if !self.planes.keeps(quantity) {
            return Err(HistogramError::NotKept { quantity }.into());
        }
        let summary = self.scratch(SUMMARY_WORDS + LEVELS + self.cells)?;
        let levels = if scaling == Scaling::Equalized {
            LEVELS
        } else {
            0
        };
        recorder.fill(&summary.slice(..SUMMARY_WORDS + levels)?, 0)?;

        let kernels = library!(self, "histogram/summarise.comp")?;
        let variant = |entry| self.variant(&kernels, entry, SMALL_GROUP);
        let run = |recorder: &mut Recorder, entry, threads| {
            self.dispatch_on(&summary, &kernels, &variant(entry).find()?)
                .threads(recorder, threads)
        };
        if quantity == Quantity::Count {
            run(recorder, "EvaluateCounts", cell_threads(self.cells))?;
        } else {
            let kernel = self
                .planes
                .specialize(variant("EvaluateWeights"))
                .constant("QUANTITY", quantity as u32)
                .find()?;
            for band in &self.bands {
                self.dispatch_on(&summary, &kernels, &kernel)
                    .with("band_start", band.cells.start as u32)
                    .with("band_cells", band.cells.len() as u32)
                    .with("weight_words", &band.words)
                    .threads(recorder, cell_threads(band.cells.len()))?;
            }
        }
        if scaling == Scaling::Equalized {
            run(recorder, "CountLevels", cell_threads(self.cells))?;
            run(recorder, "AccumulateLevels", [SMALL_GROUP as u32, 1, 1])?;
        }
        Ok(summary)
    }

    /// Begins a dispatch of a kernel that includes `summary.glsl`, over every cell.
    fn dispatch_on<'a>(
        &'a self,
        summary: &'a Buffer<u32>,
        kernels: &'a Kernels,
        kernel: &'a Kernel,
    ) -> Dispatch<'a> {
        let columns = self.rooms[0].bins;
        self.dispatch(kernels, kernel)
            .with("Summary", summary)
            .with("band_cells", self.cells as u32)
            .with("columns", columns as u32)
            .with("rows", (self.cells / columns) as u32)
    }
}

fn cell_threads(cells: usize) -> [u32; 3] {
    [cells.div_ceil(CELLS_PER_INVOCATION) as u32, 1, 1]
}
