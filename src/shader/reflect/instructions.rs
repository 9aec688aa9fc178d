//! SPIR-V's binary form: bytes, words and instructions.

use spirv::Op;

use super::Result;
use crate::shader::{MAX_SPIRV_BYTES, ShaderError};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub opcode: u32,
    /// `None` for an opcode newer than this crate.
    pub op: Option<Op>,
    pub operands: &'a [u32],
}

impl Instruction<'_> {
    #[allow(dead_code, reason = "unused without the `compile` feature")]
    pub fn write_to(self, words: &mut Vec<u32>) {
        words.push((self.operands.len() as u32 + 1) << 16 | self.opcode);
        words.extend_from_slice(self.operands);
    }
}

/// Splits a file into words, in whichever byte order its magic number shows.
pub(crate) fn words(shader: &str, bytes: &[u8]) -> Result<Vec<u32>> {
    let shader = shader.to_owned();
    if bytes.len() > MAX_SPIRV_BYTES {
        return Err(ShaderError::TooLarge {
            shader,
            what: "bytes",
            limit: MAX_SPIRV_BYTES,
        });
    }
    let (words, rest) = bytes.as_chunks::<4>();
    let decode = match words.first() {
        Some(&magic) if magic == spirv::MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(&magic) if magic == spirv::MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ => return Err(ShaderError::NotSpirv { shader }),
    };
    if !rest.is_empty() {
        let problem = format!("its {} bytes are not a whole number of words", bytes.len());
        return Err(ShaderError::Truncated { shader, problem });
    }
    Ok(words.iter().copied().map(decode).collect())
}

/// Splits a module into its header and its instructions.
pub(crate) fn split<'a>(
    shader: &str,
    words: &'a [u32],
) -> Result<(&'a [u32; HEADER_WORDS], Vec<Instruction<'a>>)> {
    let ends_inside = |part| ShaderError::Truncated {
        shader: shader.to_owned(),
        problem: format!("it ends inside {part}"),
    };
    let (header, mut rest) = words
        .split_first_chunk()
        .ok_or_else(|| ends_inside("its header"))?;
    let mut instructions = Vec::new();
    while let Some((&head, tail)) = rest.split_first() {
        let Some(operand_count) = ((head >> 16) as usize).checked_sub(1) else {
            return Err(ShaderError::Malformed {
                shader: shader.to_owned(),
                problem: "an instruction has a length of zero".to_owned(),
            });
        };
        let operands;
        (operands, rest) = tail
            .split_at_checked(operand_count)
            .ok_or_else(|| ends_inside("an instruction"))?;
        let opcode = head & 0xffff;
        let op = Op::from_u32(opcode);
        instructions.push(Instruction {
            opcode,
            op,
            operands,
        });
    }
    Ok((header, instructions))
}
