//! The layout of what a histogram keeps beside its counts: a header, two axes, and their tables.
//!
//! The GLSL side is `glsl/fanout/histogram_state.glsl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::edge_table::{EdgeTable, Hints};
use super::sample::SampleType;
use super::{Axis, MAX_LISTED_BINS};

pub(super) const LOOP_FAULT: u32 = 1;
pub(super) const SAMPLE_TYPE_FAULT: u32 = 2;
pub(super) const SUM_FAULT: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Header {
    /// Above, below, NaN and bad weight, each as a low and a high word.
    pub unbinned: [[u32; 2]; 4],
    /// For each axis, the complement of the least finite key and the greatest finite key.
    pub extents: [[u32; 2]; 2],
    pub clear_serial: u32,
    pub faults: u32,
    sample_type: u32,
    dimensions: u32,
    high_words_start: u32,
    has_carried: u32,
    gpu_sample_count: u32,
    partition_blocks: u32,
    tile_groups_started: u32,
}

const WORD: usize = size_of::<u32>();
const AXIS_WORDS: usize = 20;
const TABLES_START: usize = Header::WORDS.end.next_multiple_of(4) + 2 * AXIS_WORDS;

impl Header {
    pub const WORDS: Range<usize> = words_at(0, size_of::<Self>());
    pub const EXTENTS: Range<usize> = words_at(std::mem::offset_of!(Self, extents), 4 * WORD);

    /// The linear axis that the GPU fitted to the samples.
    pub fn fitted_axis(&self, dimension: usize, sample_type: SampleType) -> Axis {
        let [inverted_least, greatest] = self.extents[dimension];
        if !inverted_least > greatest {
            return Axis::linear(Axis::automatic().interval());
        }
        Axis::linear(sample_type.value_of(!inverted_least)..=sample_type.value_of(greatest))
    }
}

const fn words_at(offset: usize, bytes: usize) -> Range<usize> {
    offset / WORD..(offset + bytes) / WORD
}

/// What `set_axes.comp` is told of one axis.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct AxisRequest {
    low: f64,
    high: f64,
    /// The kind in 4 bits; then a listed axis's hint shift and search steps in 6, and its last hint.
    small_fields: u32,
    bins: u32,
    keys_start: u32,
    first_key: u32,
    rounded_ends: [f32; 2],
    width: f32,
    lead: f32,
    edge_step: u32,
    reachable_edges: u32,
    hint_origin: u32,
    /// 0 leaves the counts as they are.
    pub clear_serial: u32,
}

const HALF_OPEN: u32 = 0;
const CLOSED: u32 = 1;
const AUTOMATIC: u32 = 2;
const LISTED: u32 = 3;

/// The room of one axis among the tables: its keys, then its spans and hints if it can be listed.
#[derive(Clone, Copy)]
pub(super) struct AxisRoom {
    start: usize,
    pub bins: usize,
}

impl AxisRoom {
    /// The room of each axis, and the words of the whole state.
    pub fn lay_out(bins: &[usize]) -> (Vec<Self>, usize) {
        let mut end = 0;
        let rooms = Vec::from_iter(bins.iter().map(|&bins| {
            let room = Self { start: end, bins };
            end = if bins <= MAX_LISTED_BINS {
                room.hints_start() + Hints::capacity(bins)
            } else {
                room.spans_start()
            };
            room
        }));
        (rooms, TABLES_START + end)
    }

    /// Where the words from [`request`](Self::request) go in the state.
    pub fn first_word(&self) -> usize {
        TABLES_START + self.start
    }

    /// The bits of a guess below its bin number, as `set_axes.comp` finds them.
    pub fn fraction_bits(&self) -> u32 {
        (f32::MANTISSA_DIGITS - 1).saturating_sub(self.bins.next_power_of_two().ilog2())
    }

    fn spans_start(&self) -> usize {
        self.start + self.bins + 1
    }

    fn hints_start(&self) -> usize {
        self.spans_start() + 2 * self.bins
    }

    /// The request for a checked axis, and the words that the host must write for it.
    pub fn request(&self, axis: &Axis, sample_type: SampleType) -> (AxisRequest, Vec<u32>) {
        let interval = axis.interval();
        let first_key = sample_type.first_key_from(interval.low, false);
        let first_sample = first_key.map_or(f64::INFINITY, |key| sample_type.value_of(key));
        let request = AxisRequest {
            low: interval.low,
            high: interval.high,
            small_fields: match (axis.is_automatic(), interval.is_closed) {
                (true, _) => AUTOMATIC,
                (false, true) => CLOSED,
                (false, false) => HALF_OPEN,
            },
            bins: self.bins as u32,
            keys_start: self.start as u32,
            first_key: first_key.unwrap_or(u32::MAX),
            rounded_ends: [interval.low, interval.high]
                .map(|end| (end as f32).clamp(f32::MIN, f32::MAX)),
            width: (interval.high - interval.low) as f32,
            lead: (first_sample - interval.low).abs() as f32,
            ..AxisRequest::default()
        };
        if !axis.is_listed() {
            // An automatic axis has no width yet, and so no step.
            let request = AxisRequest {
                edge_step: sample_type.even_step(interval, self.bins).unwrap_or(0),
                reachable_edges: request.bins + 1,
                ..request
            };
            return (request, Vec::new());
        }
        let EdgeTable {
            keys,
            reachable_edges,
            spans,
            hints,
        } = EdgeTable::new(axis, self.bins, sample_type);
        let last_hint = hints.first_bins.len() as u32 - 1;
        let request = AxisRequest {
            small_fields: LISTED | hints.shift << 4 | hints.search_steps << 10 | last_hint << 16,
            hint_origin: hints.origin,
            reachable_edges,
            ..request
        };
        (
            request,
            [&keys, bytemuck::cast_slice(&spans), &hints.first_bins].concat(),
        )
    }
}
