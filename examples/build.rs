//! Compiles the examples' GLSL.

fn main() {
    fanout::compile::build("shaders");
}
