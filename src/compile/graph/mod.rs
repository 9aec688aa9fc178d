//! Compiles a file that declares a work graph.

use super::Result;
use super::preprocessed::Preprocessed;
use super::unit::Unit;
use crate::shader::Shader;

/// `source` has at least one pragma that is not `kernel`.
pub(super) fn compile(unit: &Unit<'_>, _source: &Preprocessed) -> Result<Shader> {
    Err(unit.error("work graphs cannot be compiled yet"))
}
