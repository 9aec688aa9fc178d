//! The types that a sample can have, and their keys: `u32`s in the order of the values.

use bytemuck::Pod;

const SIGN_BIT: u32 = 1 << 31;

/// `f32`, `i32` or `u32`.
pub trait Sample: Pod + Send + Sync + sealed::Typed {}

pub(super) use sealed::SampleType;

mod sealed {
    /// Mirrored in `glsl/fanout/histogram_state.glsl`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum SampleType {
        F32,
        I32,
        U32,
    }

    pub trait Typed {
        const TYPE: SampleType;
    }
}

macro_rules! sample_types {
    ($($rust:ty => $variant:ident),*) => {$(
        impl Sample for $rust {}

        impl sealed::Typed for $rust {
            const TYPE: SampleType = SampleType::$variant;
        }
    )*};
}
sample_types!(f32 => F32, i32 => I32, u32 => U32);

impl SampleType {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::I32 => "i32",
            Self::U32 => "u32",
        }
    }

    /// The key of the least sample at or above `edge`, or strictly above it, if there is one.
    pub(super) fn first_key_from(self, edge: f64, strictly: bool) -> Option<u32> {
        if self == Self::F32 {
            let nearest = edge as f32;
            let is_short = f64::from(nearest) < edge || (strictly && f64::from(nearest) == edge);
            let bits = if is_short { nearest.next_up() } else { nearest }.to_bits();
            return Some(if bits >= SIGN_BIT {
                bits.wrapping_neg()
            } else {
                bits | SIGN_BIT
            });
        }
        let integer = if strictly {
            edge.floor() + 1.0
        } else {
            edge.ceil()
        };
        let key = integer - self.value_of(0);
        (key <= f64::from(u32::MAX)).then_some(key as u32)
    }

    /// The sample that has this key.
    pub(super) fn value_of(self, key: u32) -> f64 {
        match self {
            Self::F32 if key < SIGN_BIT => f32::from_bits(key.wrapping_neg()).into(),
            Self::F32 => f32::from_bits(key ^ SIGN_BIT).into(),
            Self::I32 => (key ^ SIGN_BIT).cast_signed().into(),
            Self::U32 => key.into(),
        }
    }
}
