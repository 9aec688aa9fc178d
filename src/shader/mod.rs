//! A compiled shader as plain data.

pub(crate) mod counters;
