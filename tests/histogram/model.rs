//! The rule for a sample's bin, in exact arithmetic.

use fanout::histogram::Sample;
use num_bigint::BigInt;

/// Of a point's two places, a greater one that is not a bin holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Bin(usize),
    Above,
    Below,
    Nan,
}

/// The number in units of 2⁻¹⁰⁷⁴, of which every finite `f64` is a multiple.
pub fn exact(value: f64) -> BigInt {
    let (biased, fraction) = (
        (value.to_bits() >> 52) & 0x7ff,
        value.to_bits() & ((1 << 52) - 1),
    );
    let magnitude = BigInt::from(fraction | u64::from(biased != 0) << 52) << (biased.max(1) - 1);
    if value < 0.0 { -magnitude } else { magnitude }
}

pub struct Rule {
    pub low: f64,
    pub high: f64,
    pub is_closed: bool,
    pub bins: usize,
    /// `None` on a linear axis.
    pub edges: Option<Vec<f64>>,
}

impl Rule {
    pub fn place(&self, sample: f64) -> Place {
        if sample.is_nan() {
            Place::Nan
        } else if sample < self.low {
            Place::Below
        } else if sample > self.high || (sample == self.high && !self.is_closed) {
            Place::Above
        } else if self.low == self.high {
            Place::Bin(0)
        } else if sample == self.high {
            Place::Bin(self.bins - 1)
        } else if let Some(edges) = &self.edges {
            Place::Bin(edges.partition_point(|&edge| edge <= sample) - 1)
        } else {
            let low = exact(self.low);
            let bin = (exact(sample) - &low) * self.bins / (exact(self.high) - &low);
            Place::Bin(bin.try_into().unwrap())
        }
    }

    /// The rank of the first sample at or past the edge, or of the last sample if there is none.
    pub fn first_rank_from<T: Ranked>(&self, edge: usize) -> u32 {
        let (mut low, mut high) = (*T::RANKS.start(), *T::RANKS.end());
        while low < high {
            let middle = low + (high - low) / 2;
            let place = self.place(T::of_rank(middle).into());
            if place != Place::Below && place >= Place::Bin(edge) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        low
    }
}

/// A sample type whose values are numbered in increasing order.
pub trait Ranked: Sample + Into<f64> + std::fmt::Debug {
    /// The ranks of all values but NaN.
    const RANKS: std::ops::RangeInclusive<u32> = 0..=u32::MAX;
    const ODDITIES: &[Self];

    fn of_rank(rank: u32) -> Self;
}

impl Ranked for f32 {
    const RANKS: std::ops::RangeInclusive<u32> = 0x007f_ffff..=0xff80_0000;
    const ODDITIES: &[Self] = &[
        0.0,
        -0.0,
        1e-45,
        -1e-45,
        f32::MIN_POSITIVE,
        f32::MAX,
        f32::MIN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
        -f32::NAN,
    ];

    fn of_rank(rank: u32) -> Self {
        Self::from_bits(if rank >> 31 == 1 {
            rank ^ 1 << 31
        } else {
            !rank
        })
    }
}

impl Ranked for i32 {
    const ODDITIES: &[Self] = &[0, -1, 1, i32::MIN, i32::MAX];

    fn of_rank(rank: u32) -> Self {
        Self::MIN.wrapping_add_unsigned(rank)
    }
}

impl Ranked for u32 {
    const ODDITIES: &[Self] = &[0, 1, 1 << 31, u32::MAX];

    fn of_rank(rank: u32) -> Self {
        rank
    }
}
