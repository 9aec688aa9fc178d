//! How a histogram keeps its weights. Mirrors `glsl/histogram/weights.glsl`.

use std::ops::Range;

use super::sample::SampleType;
use super::{HistogramOptions, Quantity};
use crate::Result;
use crate::gpu::{Buffer, BufferOptions, Gpu};
use crate::kernel::Variant;

const SUM_DIGITS: usize = 5;
const LOWEST_DIGIT_EXPONENT: i32 = -156;
const NO_PLANE: u32 = u32::MAX;

/// The first plane of each thing that is kept. A plane has a word for each cell of a band.
#[derive(Clone, Copy)]
pub(super) struct Planes {
    sum: Option<usize>,
    minimum: Option<usize>,
    maximum: Option<usize>,
    count: usize,
}

/// The weights of as many cells as one binding holds.
pub(super) struct Band {
    pub cells: Range<usize>,
    pub words: Buffer<u32>,
}

/// The weights of every cell, on the host. A list is `None` unless it is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct CellWeights {
    pub sums: Option<Vec<f64>>,
    pub minima: Option<Vec<Option<f32>>>,
    pub maxima: Option<Vec<Option<f32>>>,
}

impl Planes {
    pub fn new(options: &HistogramOptions) -> Self {
        let mut count = 0;
        let mut place = |is_kept: bool, planes: usize| {
            is_kept.then(|| {
                count += planes;
                count - planes
            })
        };
        let (sum, minimum, maximum) = (
            place(options.sums, 2 * SUM_DIGITS),
            place(options.minima, 1),
            place(options.maxima, 1),
        );
        Self {
            sum,
            minimum,
            maximum,
            count,
        }
    }

    pub fn keeps(&self, quantity: Quantity) -> bool {
        match quantity {
            Quantity::Count => true,
            Quantity::Sum | Quantity::Mean => self.sum.is_some(),
            Quantity::Minimum => self.minimum.is_some(),
            Quantity::Maximum => self.maximum.is_some(),
        }
    }

    /// None, if no weights are kept.
    pub fn allocate(&self, gpu: &Gpu, cells: usize) -> Result<Vec<Band>> {
        // Every device can allocate this much at once, and a word's index stays far below 2³².
        const MOST_BAND_BYTES: usize = 1 << 30;
        let room = MOST_BAND_BYTES.min(gpu.capabilities().limits.storage_range as usize)
            / size_of::<u32>();
        let Some(band_cells) = room.checked_div(self.count) else {
            return Ok(Vec::new());
        };
        let options = BufferOptions {
            name: "histogram weights",
            zeroed: false,
            ..BufferOptions::default()
        };
        let band_from = |start: usize| {
            let cells = start..cells.min(start + band_cells);
            Ok(Band {
                words: gpu.buffer_with(cells.len() * self.count, &options)?,
                cells,
            })
        };
        (0..cells).step_by(band_cells).map(band_from).collect()
    }

    pub fn specialize<'a>(&self, variant: Variant<'a>) -> Variant<'a> {
        let index = |plane: Option<usize>| plane.map_or(NO_PLANE, |plane| plane as u32);
        variant
            .constant("KEEPS_SUMS", self.sum.is_some())
            .constant("MINIMUM_PLANE", index(self.minimum))
            .constant("MAXIMUM_PLANE", index(self.maximum))
    }

    /// Appends the cells of a band that was read back.
    pub fn decode(&self, words: &[u32], weights: &mut CellWeights) {
        let cells = words.len() / self.count;
        let plane = |index: usize| &words[index * cells..][..cells];
        if self.sum.is_some() {
            let sums = weights.sums.get_or_insert_default();
            let start = sums.len();
            sums.resize(start + cells, 0.0);
            for place in 0..SUM_DIGITS {
                let unit = 2f64.powi(LOWEST_DIGIT_EXPONENT + 64 * place as i32);
                let (digits, _) = words[2 * place * cells..].as_chunks();
                for (sum, &[low, high]) in sums[start..].iter_mut().zip(digits) {
                    let digit = i64::from(high.cast_signed()) << 32 | i64::from(low);
                    *sum += digit as f64 * unit;
                }
            }
        }
        let extreme =
            |word: u32, key: u32| (word != 0).then(|| SampleType::F32.value_of(key) as f32);
        if let Some(index) = self.minimum {
            weights
                .minima
                .get_or_insert_default()
                .extend(plane(index).iter().map(|&word| extreme(word, !word)));
        }
        if let Some(index) = self.maximum {
            weights
                .maxima
                .get_or_insert_default()
                .extend(plane(index).iter().map(|&word| extreme(word, word)));
        }
    }
}
