#version 450
#include <fanout/append.glsl>
#include <fanout/threads.glsl>
#include "particle.glsl"

const vec2 gravity = vec2(0.0, -0.22);

layout(push_constant) uniform Step { float seconds; };
layout(std430) readonly buffer Before { Particle before[]; };
FANOUT_APPEND_BUFFER(Particle, particles)
FANOUT_APPEND_BUFFER(Particle, bursting)

#pragma kernel Move size(64)
void Move() {
    if (!fanout_in_bounds()) return;
    Particle particle = before[gl_GlobalInvocationID.x];
    particle.velocity += (gravity - particle.drag * particle.velocity) * seconds;
    particle.position += particle.velocity * seconds;
    particle.seconds_left -= seconds;
    if (particle.seconds_left > 0.0) {
        particles_append(particle);
    } else if (particle.seed != 0) {
        bursting_append(particle);
    }
}
