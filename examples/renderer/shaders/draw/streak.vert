#version 450
#include "../compute/particle.glsl"

layout(std430, binding = 0) readonly buffer Particles { Particle particles[]; };
layout(push_constant) uniform View { vec2 size; };

layout(location = 0) out vec2 corner;
layout(location = 1) flat out vec3 colour;

// One quad for each particle, stretched along the way that it came.
void main() {
    Particle particle = particles[gl_InstanceIndex];
    corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0;
    colour = particle.colour * (particle.seed == 0 ? smoothstep(0.0, 1.2, particle.seconds_left) : 1.0);

    float radius = max(0.0022, 1.2 / size.y);
    vec2 trail = 0.05 * particle.velocity;
    vec2 along = normalize(trail + vec2(0.0, 1e-6));
    vec2 position = particle.position - trail + corner.x * (trail + radius * along) + corner.y * radius * vec2(-along.y, along.x);
    gl_Position = vec4(2.0 * position.x * size.y / size.x, 1.0 - 2.0 * position.y, 0.0, 1.0);
}
