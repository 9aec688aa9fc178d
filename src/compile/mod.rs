//! GLSL to shaders.
