//! Lays Rust numbers out as a GLSL type.

use bytemuck::{Pod, pod_read_unaligned};
use smallvec::SmallVec;

use super::BindingFault;
use crate::shader::{Scalar, ScalarKind, Type};

mod sealed {
    pub trait Sealed {
        const SCALAR: crate::shader::Scalar;
    }
}

/// An integer, a float, or arrays of them nested to any depth.
///
/// They fill a constant's components in memory order (a matrix by columns, unless it is
/// `row_major`), and GLSL's padding is added. An integer suits any integer type that holds its
/// value, and a float suits `float` and `double`.
pub trait Numbers: sealed::Sealed + Pod {}

macro_rules! numbers {
    ($kind:ident: $($number:ty),+) => {$(
        impl sealed::Sealed for $number {
            const SCALAR: Scalar = Scalar { kind: ScalarKind::$kind, bytes: size_of::<Self>() as u32 };
        }
        impl Numbers for $number {}
    )+};
}
numbers!(Uint: u8, u16, u32, u64, usize);
numbers!(Int: i8, i16, i32, i64);
numbers!(Float: f32, f64);

impl<N: Numbers, const LENGTH: usize> sealed::Sealed for [N; LENGTH] {
    const SCALAR: Scalar = N::SCALAR;
}
impl<N: Numbers, const LENGTH: usize> Numbers for [N; LENGTH] {}

const ADDRESS: Scalar = Scalar {
    kind: ScalarKind::Uint,
    bytes: 8,
};

/// Scalars of one type, side by side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NumberList {
    scalar: Scalar,
    bytes: SmallVec<u8, 16>,
}

impl NumberList {
    #[inline]
    pub fn new<N: Numbers>(numbers: &[N]) -> Self {
        Self {
            scalar: N::SCALAR,
            bytes: SmallVec::from(bytemuck::try_cast_slice(numbers).unwrap_or_default()),
        }
    }

    pub fn from_bool(value: bool) -> Self {
        let mut list = Self::new(&[u32::from(value)]);
        list.scalar.kind = ScalarKind::Bool;
        list
    }

    /// Writes the numbers into `out`, which is `ty.size()` bytes long.
    #[inline]
    pub fn write(&self, ty: &Type, out: &mut [u8]) -> Result<(), BindingFault> {
        if let Type::Scalar(scalar) | Type::Vector { scalar, .. } = ty
            && *scalar == self.scalar
            && out.len() == self.bytes.len()
        {
            out.copy_from_slice(&self.bytes);
            return Ok(());
        }
        self.write_each(ty, out)
    }

    fn write_each(&self, ty: &Type, out: &mut [u8]) -> Result<(), BindingFault> {
        let mut given = self.bytes.chunks_exact(self.scalar.bytes as usize);
        let mut fault = None;
        let all_written = for_each_scalar(ty, 0, &mut |scalar, offset| {
            let place = out.get_mut(offset..offset + scalar.bytes as usize)?;
            convert(self.scalar, given.next()?, scalar, place)?
                .map_err(|error| fault = Some(error))
                .ok()
        });
        match all_written {
            Some(()) if given.next().is_none() => Ok(()),
            _ => Err(fault.unwrap_or_else(|| BindingFault::WrongType {
                expected: ty.to_string(),
                found: self.describe(),
            })),
        }
    }

    fn describe(&self) -> String {
        let Scalar { kind, bytes } = self.scalar;
        let name = match kind {
            ScalarKind::Bool => "bool".to_owned(),
            ScalarKind::Int => format!("i{}", bytes * 8),
            ScalarKind::Uint => format!("u{}", bytes * 8),
            ScalarKind::Float => format!("f{}", bytes * 8),
        };
        format!("{} × {name}", self.bytes.len() / bytes as usize)
    }
}

/// Visits each scalar with its offset, until `visit` returns `None`.
fn for_each_scalar(
    ty: &Type,
    offset: usize,
    visit: &mut dyn FnMut(Scalar, usize) -> Option<()>,
) -> Option<()> {
    let at = |index: u32, stride: u32| offset + index as usize * stride as usize;
    match *ty {
        Type::Scalar(scalar) => visit(scalar, offset),
        Type::Reference { .. } => visit(ADDRESS, offset),
        Type::Vector { scalar, length } => {
            (0..length).try_for_each(|index| visit(scalar, at(index, scalar.bytes)))
        }
        Type::Matrix {
            scalar,
            columns,
            rows,
            stride,
            row_major,
        } => {
            let (lines, length) = if row_major {
                (rows, columns)
            } else {
                (columns, rows)
            };
            (0..lines).try_for_each(|line| {
                for_each_scalar(&Type::Vector { scalar, length }, at(line, stride), visit)
            })
        }
        Type::Array {
            ref element,
            length,
            stride,
        } => (0..length?).try_for_each(|index| for_each_scalar(element, at(index, stride), visit)),
        Type::Struct(ref layout) => layout
            .members
            .iter()
            .try_for_each(|member| for_each_scalar(&member.ty, at(1, member.offset), visit)),
    }
}

/// Converts one scalar. `None` means that no value of type `from` would suit.
fn convert(
    from: Scalar,
    given: &[u8],
    to: Scalar,
    out: &mut [u8],
) -> Option<Result<(), BindingFault>> {
    use ScalarKind::{Bool, Float, Int, Uint};
    let out_of_range = |value: String| {
        Some(Err(BindingFault::OutOfRange {
            expected: to.to_string(),
            value,
        }))
    };
    match (from.kind, to.kind) {
        _ if from == to => out.copy_from_slice(given),
        (Float, Float) if (from.bytes, to.bytes) == (4, 8) => {
            out.copy_from_slice(&f64::from(pod_read_unaligned::<f32>(given)).to_le_bytes());
        }
        (Float, Float) if (from.bytes, to.bytes) == (8, 4) => {
            let value: f64 = pod_read_unaligned(given);
            if value.is_finite() && (value as f32).is_infinite() {
                return out_of_range(format!("{value:e}"));
            }
            out.copy_from_slice(&(value as f32).to_le_bytes());
        }
        // In a block, a `bool` is reflected as a `uint`.
        (Int | Uint, Int | Uint) | (Bool, Uint) => {
            let value = integer(from.kind, given);
            out.copy_from_slice(value.to_le_bytes().get(..out.len())?);
            if integer(to.kind, out) != value {
                return out_of_range(value.to_string());
            }
        }
        _ => return None,
    }
    Some(Ok(()))
}

fn integer(kind: ScalarKind, bytes: &[u8]) -> i128 {
    let is_negative = kind == ScalarKind::Int && bytes.last().is_some_and(|top| top & 0x80 != 0);
    bytes
        .iter()
        .rev()
        .fold(-i128::from(is_negative), |value, &byte| {
            value << 8 | i128::from(byte)
        })
}
