//! A compiled shader as plain data.
