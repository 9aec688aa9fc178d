//! A work graph as its GLSL declares it.

use serde::{Deserialize, Serialize};

/// The nodes and outputs of a work graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphDeclaration {}
