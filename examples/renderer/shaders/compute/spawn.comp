#version 450
#include <fanout/append.glsl>
#include <fanout/graph.glsl>
#include "particle.glsl"

const float tau = 6.2831853;

// A patch of the sphere of directions: its corner and side, in the unit square that maps onto it.
struct Shell { vec2 position, corner; float side; uint seed; };

FANOUT_APPEND_BUFFER(Particle, particles)

// Advances `state`, and gives a number from 0 to 1.
float random(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint mixed = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return float((mixed ^ (mixed >> 22)) >> 8) / 16777216.0;
}

#pragma node Launch thread entry
void Launch(uint number) {
    // Steps of the golden ratio keep each rocket away from the last few.
    uint state = number * 2654435761u;
    vec2 position = vec2(1.3 * (float(state >> 8) / 16777216.0 - 0.5), 0.0);
    vec2 velocity = vec2(random(state) * 0.2 - 0.1, 0.5 + 0.28 * random(state));
    particles_append(Particle(position, velocity, vec3(9.0, 5.0, 2.0), 1.3, state | 1u, 0.0, vec2(0.0)));
}

#pragma node Burst thread entry
#pragma output Burst -> Divide max(1)
void Burst(Particle rocket) {
    fanout_send(Divide, Shell(rocket.position, vec2(0.0), 1.0, rocket.seed));
}

// Quarters a patch until it is as fine as its rocket asks, so that sparks fly evenly in all directions.
#pragma node Divide thread recursion(8)
#pragma output Divide -> Divide max(4)
#pragma output Divide -> Spark max(1)
void Divide(Shell shell) {
    uint levels = 4 + (shell.seed >> 8) % 2;
    if (fanout_depth() == levels) {
        fanout_send(Spark, shell);
        return;
    }
    float side = shell.side / 2.0;
    for (uint quarter = 0; quarter < 4; ++quarter) {
        fanout_send(Divide, Shell(shell.position, shell.corner + side * vec2(quarter & 1u, quarter >> 1), side, shell.seed));
    }
}

#pragma node Spark thread
void Spark(Shell shell) {
    uint of_rocket = shell.seed;
    uint of_spark = shell.seed ^ (uint(shell.corner.x * 256.0) * 7919u + uint(shell.corner.y * 256.0) * 104729u);
    vec2 place = shell.corner + shell.side * vec2(random(of_spark), random(of_spark));
    float height = 2.0 * place.y - 1.0;
    vec2 direction = vec2(sqrt(1.0 - height * height) * cos(tau * place.x), height);

    bool is_inner = random(of_spark) < 0.3;
    float hue = random(of_rocket) + (is_inner ? 0.2 : 0.0);
    vec3 colour = pow(0.55 + 0.45 * cos(tau * (hue + vec3(0.0, 0.33, 0.67))), vec3(2.2));
    float speed = (0.3 + 0.3 * random(of_rocket)) * (is_inner ? 0.5 : 1.0);
    float seconds = 1.2 + 0.9 * random(of_spark);
    particles_append(Particle(shell.position, speed * direction, 3.0 * colour, seconds, 0u, 1.9, vec2(0.0)));
}
