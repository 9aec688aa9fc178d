//! The types of buffer contents and constants, with their memory layout.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a scalar's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ScalarKind {
    /// A specialization constant that is true or false. In a block, a `bool` is a `uint`.
    Bool,
    /// A signed integer.
    Int,
    /// An unsigned integer.
    Uint,
    /// A floating-point number.
    Float,
}

/// A single number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scalar {
    /// What its bits mean.
    pub kind: ScalarKind,
    /// Its size: 1, 2, 4 or 8.
    pub bytes: u32,
}

/// A type as it lies in memory. It displays as GLSL spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// A single number.
    Scalar(Scalar),
    /// Numbers side by side.
    Vector {
        /// The type of each.
        scalar: Scalar,
        /// How many there are.
        length: u32,
    },
    /// A matrix.
    Matrix {
        /// The type of each element.
        scalar: Scalar,
        /// The number of columns.
        columns: u32,
        /// The number of rows.
        rows: u32,
        /// The bytes from one column to the next, or from one row to the next if `row_major`.
        stride: u32,
        /// Whether a row's elements lie side by side, rather than a column's.
        row_major: bool,
    },
    /// An array.
    Array {
        /// The type of each element.
        element: Box<Type>,
        /// The length before any specialization, or `None` if it runs to the end of the buffer.
        length: Option<u32>,
        /// The bytes from one element to the next.
        stride: u32,
    },
    /// A struct.
    Struct(Struct),
    /// A buffer reference: a 64-bit device address.
    Reference {
        /// The name of the type it points to. Blocks are in
        /// [`Interface::referenced_blocks`](super::Interface::referenced_blocks).
        pointee: String,
    },
}

impl Type {
    /// The bytes that a value spans. Padding after a struct's last member is left out, and an array
    /// that runs to the end of the buffer counts as empty.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.bytes,
            Self::Vector { scalar, length } => scalar.bytes.saturating_mul(*length),
            Self::Matrix {
                columns,
                rows,
                stride,
                row_major,
                ..
            } => stride.saturating_mul(if *row_major { *rows } else { *columns }),
            Self::Array { length, stride, .. } => stride.saturating_mul(length.unwrap_or(0)),
            Self::Struct(layout) => layout.size(),
            Self::Reference { .. } => 8,
        }
    }
}

/// A struct or a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    /// The type's name.
    pub name: String,
    /// The members, in the order declared.
    pub members: Vec<Member>,
}

impl Struct {
    /// The offset at which the last member ends.
    pub fn size(&self) -> u32 {
        let end = |member: &Member| member.offset.saturating_add(member.ty.size());
        self.members.iter().map(end).max().unwrap_or(0)
    }

    /// The member of this name.
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The last member and its stride, if it is an array that runs to the end of the buffer.
    pub fn runtime_array(&self) -> Option<(&Member, u32)> {
        let last = self.members.last()?;
        match last.ty {
            Type::Array {
                length: None,
                stride,
                ..
            } => Some((last, stride)),
            _ => None,
        }
    }
}

/// A member of a struct or a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Its name. HLSL compilers leave the array inside a structured buffer without one.
    pub name: String,
    /// Its distance in bytes from the start of the struct.
    pub offset: u32,
    /// Its type.
    pub ty: Type,
    /// Whether the entry point may touch it. Only a block's own members are ever marked unused.
    pub used: bool,
}

impl Scalar {
    /// What GLSL writes before `vec` and `mat`.
    fn prefix(self) -> String {
        let letter = match (self.kind, self.bytes) {
            (ScalarKind::Float, 4) => return String::new(),
            (ScalarKind::Float, 8) => return "d".to_owned(),
            (ScalarKind::Float, _) => 'f',
            (ScalarKind::Bool, _) => 'b',
            (ScalarKind::Int, _) => 'i',
            (ScalarKind::Uint, _) => 'u',
        };
        match self.bytes {
            4 => letter.to_string(),
            bytes => format!("{letter}{}", bytes.saturating_mul(8)),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.kind {
            ScalarKind::Bool => "bool",
            ScalarKind::Int => "int",
            ScalarKind::Uint => "uint",
            ScalarKind::Float => "float",
        };
        match (self.kind, self.bytes) {
            (ScalarKind::Float, 8) => formatter.write_str("double"),
            (_, 4) => formatter.write_str(word),
            (_, bytes) => write!(formatter, "{word}{}_t", bytes.saturating_mul(8)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(formatter),
            Self::Vector { scalar, length } => write!(formatter, "{}vec{length}", scalar.prefix()),
            Self::Matrix {
                scalar,
                columns,
                rows,
                ..
            } => {
                write!(formatter, "{}mat{columns}", scalar.prefix())?;
                if rows != columns {
                    write!(formatter, "x{rows}")?;
                }
                Ok(())
            }
            Self::Array { .. } => {
                // GLSL writes the outermost length first.
                let (mut inner, mut lengths) = (self, String::new());
                while let Self::Array {
                    element, length, ..
                } = inner
                {
                    lengths += &length.map_or("[]".to_owned(), |length| format!("[{length}]"));
                    inner = element;
                }
                write!(formatter, "{inner}{lengths}")
            }
            Self::Struct(Struct { name, .. }) | Self::Reference { pointee: name } => {
                formatter.write_str(name)
            }
        }
    }
}
