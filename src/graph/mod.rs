//! Work graphs.
