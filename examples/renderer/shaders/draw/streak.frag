#version 450

layout(location = 0) in vec2 corner;
layout(location = 1) flat in vec3 colour;
layout(location = 0) out vec4 light;

void main() {
    float falloff = max(1.0 - dot(corner, corner), 0.0);
    light = vec4(colour * falloff * (0.6 + 0.4 * corner.x), 0.0);
}
