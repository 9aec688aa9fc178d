//! Compiles the library's own GLSL.

fn main() {}
