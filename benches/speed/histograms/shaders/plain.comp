// The usual hand-written histogram: one invocation and one atomic a point. And the read limit.
#version 450
#ifdef WEIGHTED
#extension GL_EXT_shader_atomic_float : require
#endif
#pragma kernel Clear size(256)
#pragma kernel Count size(256)
#pragma kernel Weigh size(256) define(WEIGHTED = 1)
#pragma kernel Read size(256)

layout(binding = 0) readonly buffer Points { vec2 points[]; };
layout(binding = 1) buffer Counts { uint counts[]; };
layout(binding = 2) readonly buffer Weights { float weights[]; };
layout(binding = 3) buffer Sums { float sums[]; };
layout(binding = 4) readonly buffer PointPairs { uvec4 point_pairs[]; };
layout(binding = 5) writeonly buffer CountQuads { uvec4 count_quads[]; };

layout(push_constant) uniform Settings {
    uvec2 bins;
    uint point_count;
};

uint flat_index() {
    return gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 256u + gl_GlobalInvocationID.x;
}

bool find_cell(uint index, out uint cell) {
    if (index >= point_count) return false;
    uvec2 bin = uvec2(ivec2(floor(points[index] * vec2(bins))));
    cell = bin.y * bins.x + bin.x;
    return all(lessThan(bin, bins));
}

void Clear() {
    if (flat_index() < bins.x * bins.y / 4u) count_quads[flat_index()] = uvec4(0u);
}

void Count() {
    uint cell;
    if (find_cell(flat_index(), cell)) atomicAdd(counts[cell], 1u);
}

void Weigh() {
#ifdef WEIGHTED
    uint cell;
    if (find_cell(flat_index(), cell)) atomicAdd(sums[cell], weights[flat_index()]);
#endif
}

// Each invocation folds 16 points into one word. One in 4096 adds that up, and no compiler knows which.
void Read() {
    uint first = flat_index() / 256u * 2048u + gl_LocalInvocationIndex;
    uvec4 folded = uvec4(0u);
    for (uint turn = 0u; turn < 8u; turn++) folded ^= point_pairs[first + turn * 256u];
    uint word = folded.x + folded.y + folded.z + folded.w;
    if (word % 4096u == 0u) atomicAdd(counts[0], 1u);
}
