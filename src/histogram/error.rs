//! What can go wrong with a histogram.

use super::{MAX_CELLS, MAX_LISTED_BINS, Method, Quantity};

/// A mistake in a histogram's size, axes, samples or use.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HistogramError {
    /// An axis has no bins, or the grid has too many cells.
    #[error("a histogram of {bins:?} bins cannot be made; it needs 1 to {MAX_CELLS} cells")]
    Bins {
        /// The bins asked for, along each axis.
        bins: Vec<usize>,
    },
    /// The job works bin by bin, and is offered for fewer bins.
    #[error("{job} can have at most {MAX_LISTED_BINS} bins, not {bins}")]
    TooManyBins {
        /// What was asked for.
        job: &'static str,
        /// The bins of the axis.
        bins: usize,
    },
    /// A range is reversed, empty, or has an end that is NaN or infinite.
    #[error("the range {low:?} to {high:?} cannot be binned; give finite ends, the lower first")]
    Range {
        /// The first end given.
        low: f64,
        /// The second end given.
        high: f64,
    },
    /// A logarithmic range reaches zero.
    #[error("a logarithmic axis cannot start at {low:?}; start above 0")]
    LogRange {
        /// The lower end given.
        low: f64,
    },
    /// An explicit edge is not finite, or not above the one before.
    #[error("edge {index} is {value:?}; each edge must be finite and above the one before")]
    Edge {
        /// The edge's place in the list.
        index: usize,
        /// Its value.
        value: f64,
    },
    /// A list or a buffer has another length than its job needs.
    #[error("{what} must have {expected} items, not {found}")]
    Length {
        /// What was measured.
        what: &'static str,
        /// The right length.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// An automatic axis was given where there are no samples to fit it to.
    #[error("an automatic axis needs samples to fit; pass it to `clear_to_fit`")]
    NothingToFit,
    /// The histogram has no axes yet, or the frame that was to set them never ran.
    #[error("the histogram was not cleared, or the frame that cleared it was abandoned; clear it")]
    NotCleared,
    /// More samples were asked for than a buffer holds.
    #[error("the count {count} is past the end of a buffer that holds {available} samples")]
    CountPastEnd {
        /// The count given.
        count: usize,
        /// The samples that the buffer holds.
        available: usize,
    },
    /// A column does not consist of whole, aligned 32-bit values.
    #[error(
        "a column cannot start at byte {offset} with a stride of {stride}; \
         both must be multiples of 4, and the stride above 0"
    )]
    ColumnAlignment {
        /// The first value's place in the Vulkan buffer, in bytes.
        offset: u64,
        /// The bytes from one value to the next.
        stride: usize,
    },
    /// A field reaches past the end of its struct.
    #[error("a field at byte {offset} does not fit in a struct of {size} bytes")]
    FieldOutside {
        /// The field's offset.
        offset: usize,
        /// The struct's size.
        size: usize,
    },
    /// An image region reaches outside the image or its mask.
    #[error("the region of {size:?} at {origin:?} reaches outside the {what} of {extent:?}")]
    Region {
        /// `image` or `mask`.
        what: &'static str,
        /// The region's first texel.
        origin: [u32; 2],
        /// The region's width and height.
        size: [u32; 2],
        /// The width and height of the image or the mask.
        extent: [u32; 2],
    },
    /// Samples from an image were given a count or weights.
    #[error("samples from an image take a region and a mask, not a count or weights")]
    ImageAsBuffer,
    /// Luminance is a float, but the histogram takes integers.
    #[error("luminance needs a histogram of f32 samples")]
    IntegerLuminance,
    /// Weighted samples were given to a histogram that keeps only counts.
    #[error("the samples have weights, but the histogram keeps no sums, minima or maxima")]
    UnexpectedWeights,
    /// Samples without weights were given to a histogram that keeps weights.
    #[error("the histogram keeps weights, so every sample needs one")]
    MissingWeights,
    /// A quantity was asked for that the histogram was not made to keep.
    #[error(
        "the histogram does not keep what {quantity:?} needs; ask for it in `HistogramOptions`"
    )]
    NotKept {
        /// The quantity asked for.
        quantity: Quantity,
    },
    /// The chosen method cannot count this grid on this device.
    #[error("the method {method:?} cannot count {cells} cells on this device; leave it automatic")]
    MethodUnavailable {
        /// The method chosen.
        method: Method,
        /// The cells of the grid.
        cells: usize,
    },
    /// The budget for scratch memory is too small to work in.
    #[error("{bytes} bytes of scratch memory are too few; give at least {least}")]
    ScratchTooSmall {
        /// The budget given.
        bytes: u64,
        /// The least budget for this grid.
        least: u64,
    },
    /// A percentile is not within 0 to 100.
    #[error("{percent:?} is not a percentile; give a value from 0 to 100")]
    Percentile {
        /// The value given.
        percent: f64,
    },
    /// A colour map has too few or too many stops.
    #[error("a colour map needs 1 to {most} stops, not {stops}")]
    ColourStops {
        /// The stops given.
        stops: usize,
        /// The most that a map can have.
        most: usize,
    },
    /// A shader added samples of another type, or with another number of dimensions.
    #[error("a shader added samples that are not {dimensions}D {sample_type}; they were left out")]
    ShaderSampleType {
        /// The histogram's dimensions.
        dimensions: usize,
        /// The histogram's sample type.
        sample_type: &'static str,
    },
    /// A cell's sum passed 2¹⁶³, which is 2³⁵ times the greatest `f32`.
    #[error("a cell's sum of weights passed 2^163")]
    SumOverflow,
    /// The driver ended a shader's loop before it was done.
    #[error("the driver ended a loop early, so the counts are incomplete; update the driver")]
    LoopEndedEarly,
}

impl HistogramError {
    /// Fails unless `found` is `expected`.
    pub(super) fn check_length(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if found == expected {
            Ok(())
        } else {
            Err(Self::Length {
                what,
                expected,
                found,
            })
        }
    }
}
