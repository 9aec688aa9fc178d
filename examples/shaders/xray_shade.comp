// Turns the surface in each cell into a picture: brighter where there is more, warmer where it is near.
#version 450
#include <fanout/threads.glsl>

layout(std430) readonly buffer NearAreas { float near_areas[]; };
layout(std430) readonly buffer FarAreas { float far_areas[]; };
layout(std430) buffer Exposure {
    int sum_of_logarithms;
    uint covered_cells;
};
layout(rgba8) uniform image2D picture;
layout(push_constant) uniform Grid { ivec2 cells; };

// A logarithm is summed in these steps, which keeps 2048 × 2048 of them within 31 bits.
const float STEPS_PER_STOP = 16.0;
const float MOST_STOPS = 30.0;

const vec3 BACKGROUND = vec3(0.0009, 0.0015, 0.004);
const vec3 FAR_COLOUR = vec3(0.01, 0.55, 0.9);
const vec3 MIDDLE_COLOUR = vec3(0.10, 0.17, 1.2);
const vec3 NEAR_COLOUR = vec3(1.5, 0.16, 0.10);
// How bright a cell of typical thickness is, and how fast thicker ones get brighter.
const float KEY = 0.18;
const float CONTRAST = 2.4;

vec2 areas_in(ivec2 cell) {
    ivec2 inside = clamp(cell, ivec2(0), cells - 1);
    int index = inside.y * cells.x + inside.x;
    return vec2(near_areas[index], far_areas[index]);
}

vec2 areas_at(vec2 position) {
    ivec2 cell = ivec2(floor(position - 0.5));
    vec2 blend = position - 0.5 - vec2(cell);
    vec2 upper = mix(areas_in(cell), areas_in(cell + ivec2(1, 0)), blend.x);
    vec2 lower = mix(areas_in(cell + ivec2(0, 1)), areas_in(cell + ivec2(1, 1)), blend.x);
    return mix(upper, lower, blend.y);
}

// Finds the typical thickness: the geometric mean over the cells that hold any surface.
#pragma kernel Meter size(8, 8)
void Meter() {
    vec2 areas = areas_in(ivec2(gl_GlobalInvocationID.xy));
    float stops = log2(max(areas.x + areas.y, 1e-30));
    if (!fanout_in_bounds() || stops < -MOST_STOPS) return;
    atomicAdd(sum_of_logarithms, int(round(min(stops, MOST_STOPS) * STEPS_PER_STOP)));
    atomicAdd(covered_cells, 1u);
}

#pragma kernel Shade size(8, 8)
void Shade() {
    if (!fanout_in_bounds()) return;
    vec2 position = (vec2(gl_GlobalInvocationID.xy) + 0.5) * vec2(cells) / vec2(imageSize(picture));
    // Outlines are far thinner than a pixel, and look like rope unless they are softened.
    vec2 areas = 0.25 * (areas_at(position + vec2(0.25, 0.25)) + areas_at(position + vec2(-0.25, 0.25))
                       + areas_at(position + vec2(0.25, -0.25)) + areas_at(position + vec2(-0.25, -0.25)));
    float area = max(areas.x + areas.y, 1e-30);

    float typical = exp2(float(sum_of_logarithms) / (STEPS_PER_STOP * float(max(covered_cells, 1u))));
    float relative = area / typical;
    // The square root keeps a single layer visible beside heavy overdraw.
    float light = KEY * (pow(relative, CONTRAST) + 0.1 * sqrt(relative));
    float nearness = areas.x / area;
    vec3 colour = mix(mix(FAR_COLOUR, MIDDLE_COLOUR, smoothstep(0.3, 0.6, nearness)), NEAR_COLOUR, smoothstep(0.55, 0.85, nearness));
    vec3 exposed = light * colour;
    imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(BACKGROUND + exposed / (1.0 + exposed), 1.0));
}
