//! Sizes that may depend on specialization constants.

use serde::{Deserialize, Serialize};
use spirv::Op;

/// A size that may depend on specialization constants: a workgroup's width, an array's length, or
/// the bytes of shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count(Expression);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Expression {
    Fixed(u32),
    Constant { id: u32, default: u32 },
    Computed(Operator, Vec<Count>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Operator {
    /// The opcode of an `OpSpecConstantOp`, which wraps as the shader's arithmetic does.
    Spirv(u32),
    /// Multiplies sizes. This and the next saturate, so that a huge size never passes for a small one.
    Product,
    /// Lays fields end to end. The operands alternate: an alignment, then a size.
    Fields,
}

impl Count {
    /// The value when no specialization constant is chosen.
    pub fn default_value(&self) -> u32 {
        self.value(&|_| None)
    }

    /// The value, given the bits chosen for each specialization constant id, if any.
    pub fn value(&self, chosen: &dyn Fn(u32) -> Option<u32>) -> u32 {
        match &self.0 {
            Expression::Fixed(value) => *value,
            Expression::Constant { id, default } => chosen(*id).unwrap_or(*default),
            Expression::Computed(operator, operands) => {
                let values: Vec<_> = operands.iter().map(|count| count.value(chosen)).collect();
                // `computed` accepts only operators that have a value.
                operator.apply(&values).unwrap_or(u32::MAX)
            }
        }
    }

    /// The id of the specialization constant that this is, if it is exactly one.
    pub fn specialization_id(&self) -> Option<u32> {
        match self.0 {
            Expression::Constant { id, .. } => Some(id),
            _ => None,
        }
    }

    pub(super) fn fixed(value: u32) -> Self {
        Self(Expression::Fixed(value))
    }

    pub(super) fn constant(id: u32, default: u32) -> Self {
        Self(Expression::Constant { id, default })
    }

    /// `None` if the operator is unknown or takes another number of operands.
    pub(super) fn computed(operator: Operator, operands: Vec<Self>) -> Option<Self> {
        let defaults: Vec<_> = operands.iter().map(Self::default_value).collect();
        let default = operator.apply(&defaults)?;
        let is_fixed = |count: &Self| matches!(count.0, Expression::Fixed(_));
        Some(if operands.iter().all(is_fixed) {
            Self::fixed(default)
        } else {
            Self(Expression::Computed(operator, operands))
        })
    }
}

impl Operator {
    fn apply(self, values: &[u32]) -> Option<u32> {
        match self {
            Self::Product => Some(values.iter().copied().fold(1, u32::saturating_mul)),
            Self::Fields => Some(values.as_chunks::<2>().0.iter().fold(0u32, |end, field| {
                let start = end.checked_next_multiple_of(field[0]).unwrap_or(u32::MAX);
                start.saturating_add(field[1])
            })),
            Self::Spirv(opcode) => match (Op::from_u32(opcode)?, values) {
                (Op::UConvert | Op::SConvert, &[value]) => Some(value),
                (Op::SNegate, &[value]) => Some(value.wrapping_neg()),
                (Op::Not, &[value]) => Some(!value),
                (Op::LogicalNot, &[value]) => Some(u32::from(value == 0)),
                (Op::Select, &[condition, yes, no]) => Some(if condition != 0 { yes } else { no }),
                (op, &[left, right]) => binary(op, left, right),
                _ => None,
            },
        }
    }
}

/// SPIR-V leaves division by zero and overlong shifts undefined; here they give zero.
fn binary(op: Op, left: u32, right: u32) -> Option<u32> {
    let (signed_left, signed_right) = (left.cast_signed(), right.cast_signed());
    let signed = |result: Option<i32>| result.unwrap_or(0).cast_unsigned();
    Some(match op {
        Op::IAdd => left.wrapping_add(right),
        Op::ISub => left.wrapping_sub(right),
        Op::IMul => left.wrapping_mul(right),
        Op::UDiv => left.checked_div(right).unwrap_or(0),
        Op::UMod => left.checked_rem(right).unwrap_or(0),
        Op::SDiv => signed(signed_left.checked_div(signed_right)),
        Op::SRem => signed(signed_left.checked_rem(signed_right)),
        Op::SMod => signed(signed_left.checked_rem(signed_right).map(|remainder| {
            let has_other_sign = remainder != 0 && (remainder < 0) != (signed_right < 0);
            remainder + if has_other_sign { signed_right } else { 0 }
        })),
        Op::ShiftLeftLogical => left.checked_shl(right).unwrap_or(0),
        Op::ShiftRightLogical => left.checked_shr(right).unwrap_or(0),
        Op::ShiftRightArithmetic => signed(signed_left.checked_shr(right)),
        Op::BitwiseAnd | Op::LogicalAnd => left & right,
        Op::BitwiseOr | Op::LogicalOr => left | right,
        Op::BitwiseXor => left ^ right,
        Op::IEqual | Op::LogicalEqual => u32::from(left == right),
        Op::INotEqual | Op::LogicalNotEqual => u32::from(left != right),
        Op::ULessThan => u32::from(left < right),
        Op::ULessThanEqual => u32::from(left <= right),
        Op::UGreaterThan => u32::from(left > right),
        Op::UGreaterThanEqual => u32::from(left >= right),
        Op::SLessThan => u32::from(signed_left < signed_right),
        Op::SLessThanEqual => u32::from(signed_left <= signed_right),
        Op::SGreaterThan => u32::from(signed_left > signed_right),
        Op::SGreaterThanEqual => u32::from(signed_left >= signed_right),
        _ => return None,
    })
}
