//! Compute kernels: bind by name and dispatch.
