// Makes the points of each distribution, and counts them the slow and sure way.
// benches/cuda/histogram.cu draws from the first four distributions too.
#version 450
#pragma kernel Generate size(256)
#pragma kernel Reference size(256)
#include <fanout/threads.glsl>

layout(std430) buffer Points { vec2 points[]; };
// Multiples of 2^-24 below 1, times `weight_scale`.
layout(std430) buffer Weights { float weights[]; };
// The least float at or past each edge: those of x, then those of y.
layout(std430) readonly buffer Edges { float edges[]; };
// For each cell: its count, then the low and the high word of its weights' sum in units of 2^-24.
layout(std430) buffer Totals { uint totals[]; };

layout(push_constant) uniform Settings {
    uint distribution;
    float weight_scale;
    uvec2 bins;
};

// Mirror `Distribution` in points.rs.
const uint UNIFORM = 0u, NORMAL = 1u, CLUSTERED = 2u, ONE_BIN = 3u, SORTED = 4u, ON_EDGES = 5u;

uint pcg(uint value) {
    value = value * 747796405u + 2891336453u;
    value = ((value >> ((value >> 28) + 4u)) ^ value) * 277803737u;
    return (value >> 22) ^ value;
}

float next_unit(inout uint state) {
    state = pcg(state);
    return ldexp(float(state >> 8), -24);
}

vec2 next_pair(inout uint state) {
    float first = next_unit(state);
    return vec2(first, next_unit(state));
}

vec2 next_normal(inout uint state) {
    vec2 pair = next_pair(state);
    return sqrt(max(-2.0 * log(1.0 - pair.x), 0.0)) * vec2(cos(6.2831853 * pair.y), sin(6.2831853 * pair.y));
}

void Generate() {
    if (!fanout_in_bounds()) return;
    uint index = gl_GlobalInvocationID.x;
    uint state = index;
    vec2 point = next_pair(state);
    if (distribution == NORMAL) {
        point = 0.5 + 0.1 * next_normal(state);
    } else if (distribution == CLUSTERED) {
        uint peak = uint(64.0 * point.x * point.x * point.x);
        point = 0.1 + 0.8 * next_pair(peak) + 0.004 * next_normal(state);
    } else if (distribution == ONE_BIN) {
        point = vec2(0.3, 0.7);
    } else if (distribution == SORTED) {
        // Along 1024 rows, one after the other.
        uint row_points = uint(points.length()) / 1024u;
        point = vec2(float(index % row_points) / float(row_points), (float(index / row_points) + point.y) / 1024.0);
    } else if (distribution == ON_EDGES) {
        point = floor(point * 64.0) / 64.0;
    }
    points[index] = point;
    weights[index] = weight_scale * next_unit(state);
}

int find_bin(float value, uint first_edge, uint bin_count) {
    int passed = 0;
    for (int stride = 1 << findMSB(bin_count + 1u); stride != 0; stride >>= 1) {
        if (passed + stride <= bin_count + 1u && edges[first_edge + passed + stride - 1] <= value) passed += stride;
    }
    return passed - 1;
}

void Reference() {
    if (!fanout_in_bounds()) return;
    vec2 point = points[gl_GlobalInvocationID.x];
    uvec2 bin = uvec2(find_bin(point.x, 0u, bins.x), find_bin(point.y, bins.x + 1u, bins.y));
    if (any(greaterThanEqual(bin, bins))) return;
    uint cell = bin.y * bins.x + bin.x;
    atomicAdd(totals[cell], 1u);
    if (weight_scale == 0.0) return;
    uint cells = bins.x * bins.y;
    uint units = uint(ldexp(weights[gl_GlobalInvocationID.x], 24 - findMSB(uint(weight_scale))));
    if (atomicAdd(totals[cells + cell], units) > ~units) atomicAdd(totals[2u * cells + cell], 1u);
}
