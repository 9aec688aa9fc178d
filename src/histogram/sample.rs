//! The types that a sample can have, and their keys: `u32`s in the order of the values.

use bytemuck::Pod;

use super::Interval;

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

    /// The bits of the distance between edges, if every edge is a sample and a GPU can step to it
    /// from the first without rounding. Only on such an axis do many samples lie on edges.
    pub(super) fn even_step(
        self,
        Interval { low, high, .. }: Interval,
        bins: usize,
    ) -> Option<u32> {
        let width = high - low;
        let unit = if self == Self::F32 {
            // Every multiple of the unit up to this size is a float, and none is denormal.
            let size = width.max(-low).max(high);
            let exponent = (size.to_bits() >> 52) as i32 - 1023;
            (-90..120)
                .contains(&exponent)
                .then(|| 2f64.powi(exponent - 23))?
        } else {
            (low >= self.value_of(0) && high < self.value_of(u32::MAX)).then_some(1.0)?
        };
        let is_even =
            low % unit == 0.0 && high % unit == 0.0 && width % (unit * bins as f64) == 0.0;
        let step = width / bins as f64;
        is_even.then(|| match self {
            Self::F32 => (step as f32).to_bits(),
            Self::I32 | Self::U32 => step as u32,
        })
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

#[cfg(test)]
mod tests {
    use super::SampleType::{F32, I32, U32};

    #[test]
    fn an_axis_is_even_only_if_every_edge_is_a_sample() {
        let float_step =
            |low, high, bins| F32.even_step((low..high).into(), bins).map(f32::from_bits);
        assert_eq!(float_step(-3.0, 27.0, 40), Some(0.75));
        assert_eq!(float_step(0.0, 1.0, 10), None);
        assert_eq!(float_step(16_777_215.0, 16_777_217.0, 2), None);
        assert_eq!(float_step(0.0, 2f64.powi(-140), 2), None);
        assert_eq!(I32.even_step((-6.0..6.0).into(), 4), Some(3));
        assert_eq!(I32.even_step((-6.0..6.0).into(), 8), None);
        assert_eq!(U32.even_step((-6.0..6.0).into(), 4), None);
        assert_eq!(U32.even_step((0.0..4_294_967_296.0).into(), 4), None);
    }
}
