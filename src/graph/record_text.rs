//! A record as text, with its field names.

use crate::shader::{Scalar, ScalarKind, Type};

/// A longer array is cut short.
const SHOWN_ELEMENTS: u32 = 16;

/// `bytes` start with a value of type `ty`.
pub(super) fn show(ty: &Type, bytes: &[u8]) -> String {
    let from = |offset: u32| bytes.get(offset as usize..).unwrap_or_default();
    let list = |count: u32, item: &dyn Fn(u32) -> String| {
        let shown = (0..count.min(SHOWN_ELEMENTS)).map(item);
        let rest = (count > SHOWN_ELEMENTS).then(|| format!("and {} more", count - SHOWN_ELEMENTS));
        shown.chain(rest).collect::<Vec<_>>().join(", ")
    };
    match ty {
        Type::Scalar(scalar) => number(*scalar, bytes),
        Type::Vector { scalar, length } => format!(
            "({})",
            list(*length, &|index| number(
                *scalar,
                from(index * scalar.bytes)
            ))
        ),
        Type::Matrix {
            scalar,
            columns,
            rows,
            stride,
            ..
        } => {
            let column = Type::Vector {
                scalar: *scalar,
                length: *rows,
            };
            format!(
                "({})",
                list(*columns, &|index| show(&column, from(index * stride)))
            )
        }
        Type::Array {
            element,
            length,
            stride,
        } => format!(
            "[{}]",
            list(length.unwrap_or(0), &|index| show(
                element,
                from(index * stride)
            ))
        ),
        Type::Struct(layout) => {
            let fields = layout.members.iter().map(|member| {
                format!("{}: {}", member.name, show(&member.ty, from(member.offset)))
            });
            format!(
                "{} {{ {} }}",
                layout.name,
                fields.collect::<Vec<_>>().join(", ")
            )
        }
        Type::Reference { .. } => format!("{:#x}", bits(8, bytes)),
    }
}

fn bits(size: u32, bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .take(size as usize)
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn number(scalar: Scalar, bytes: &[u8]) -> String {
    let bits = bits(scalar.bytes, bytes);
    let unused = 64 - 8 * scalar.bytes;
    match (scalar.kind, scalar.bytes) {
        (ScalarKind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
        (ScalarKind::Float, 8) => format!("{:?}", f64::from_bits(bits)),
        (ScalarKind::Float, _) => format!("{bits:#06x}"),
        (ScalarKind::Int, _) => ((bits << unused).cast_signed() >> unused).to_string(),
        _ => bits.to_string(),
    }
}
